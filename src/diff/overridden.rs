//! Edits that a later line overrides. They show in the histories of equal values, and in what was dropped.

use std::sync::Arc;

use super::fields::Walk;
use super::pairing::{self, Matcher, Pair};
use super::{Change, FieldChange, ObjectChange, Origin, OverriddenEdit, Sides, blame};
use crate::objects::{Object, RemovedObject, Schema, ShapeId};
use crate::render::Output;
use crate::trace::{Action, Cause, Place};
use crate::yaml::{FieldPath, Node, Removal, Segment, Value};

/// Whether two trees have the same values, now and at every earlier step. Places are left out: lines shift.
pub(super) fn same_throughout(a: &Node, b: &Node) -> bool {
    let same_now = match (&a.value, &b.value) {
        _ if a.shares(b) => true,
        (Value::Scalar(a), Value::Scalar(b)) => a.same_value(b),
        (Value::Map(_), Value::Map(_)) => {
            all_pairs(a.entries(), b.entries(), |a, b| a.key.text == b.key.text && same_throughout(&a.value, &b.value))
                && same_removals(a, b)
        }
        (Value::List(_), Value::List(_)) => all_pairs(a.items(), b.items(), same_throughout) && same_removals(a, b),
        _ => false,
    };
    same_now
        && match (&a.write, &b.write) {
            (Some(a), Some(b)) if Arc::ptr_eq(a, b) => true,
            _ => match (overwritten(a), overwritten(b)) {
                (Some(a), Some(b)) => same_throughout(a, b),
                (a, b) => a.is_none() && b.is_none(),
            },
        }
}

/// What a node replaced, unless its children and removals tell that story.
fn overwritten(node: &Node) -> Option<&Node> {
    let before = node.write.as_ref()?.before.as_ref()?;
    (!(node.is_map() && before.is_map() || node.is_list() && before.is_list())).then_some(before)
}

pub(super) fn all_pairs<T>(a: &[T], b: &[T], same: impl Fn(&T, &T) -> bool) -> bool {
    a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b))
}

fn same_removals(a: &Node, b: &Node) -> bool {
    all_pairs(a.removals(), b.removals(), |a, b| a.segment == b.segment && same_throughout(&a.node, &b.node))
}

pub(super) fn same_removal(a: &Removal, b: &Removal) -> bool {
    a.segment == b.segment && same_instruction(&a.cause, &b.cause)
}

fn same_instruction(a: &Cause, b: &Cause) -> bool {
    a.action == b.action && a.layer == b.layer
}

impl Walk<'_> {
    /// Looks at the past of one field. Its children are the walk's own business.
    pub(super) fn find_overridden(&mut self, old: &Node, new: &Node, shape: Option<ShapeId>) {
        self.overridden.extend(in_history(old, new, &self.path));
        let mut matcher = Matcher::new(old.removals(), new.removals());
        // An item keeps its value when one before it comes or goes, and not its position.
        let item = |removal: &Removal| matches!(removal.segment, Segment::Index(_)).then_some(removal.cause.layer);
        matcher.round(item, |a, b| a.node.same_value(&b.node).then_some(1.0));
        matcher.round(|removal| Some((&removal.segment, removal.cause.layer)), |_, _| Some(1.0));
        for pair in matcher.finish() {
            let (was, is) = match pair {
                Pair::Both(was, is) => (Some(&old.removals()[was]), Some(&new.removals()[is])),
                Pair::Before(was) => (Some(&old.removals()[was]), None),
                Pair::After(is) => (None, Some(&new.removals()[is])),
            };
            let hides_an_edit = match (was, is) {
                (None, Some(is)) => !holds(old, is),
                (Some(was), None) => !holds(new, was) && self.still_applies(&was.cause),
                _ => true,
            };
            if let Some(removal) = is.or(was).filter(|_| hides_an_edit) {
                let mut dropped = Walk::new(self.object, self.path.join(removal.segment.clone()), Sides::Versions);
                let shape = match &removal.segment {
                    Segment::Key(key) => Schema::builtin().field(shape, key),
                    _ => shape,
                };
                dropped.field(was.map(|was| &was.node), is.map(|is| &is.node), shape);
                self.overridden.extend(dropped.hidden_by(removal.at));
            }
        }
    }

    fn still_applies(&self, cause: &Cause) -> bool {
        self.object.stages().iter().flat_map(|stage| &stage.causes).any(|other| same_instruction(cause, other))
    }

    /// All that it found, as edits to something that the line `by` drops.
    fn hidden_by(self, by: Option<Place>) -> Vec<OverriddenEdit> {
        self.fields.into_iter().map(|edit| OverriddenEdit { edit, by, kept: None }).chain(self.overridden).collect()
    }
}

/// Whether one side has the child that the other side dropped, so that the drop is no secret.
fn holds(parent: &Node, removal: &Removal) -> bool {
    match removal.segment {
        Segment::Index(_) => parent.items().iter().any(|item| item.same_value(&removal.node)),
        _ => removal.segment.find(parent).is_some(),
    }
}

/// The histories end with the same writes, and differ before those.
fn in_history(old: &Node, new: &Node, path: &FieldPath) -> Option<OverriddenEdit> {
    let olds = oldest_first(old);
    let news = oldest_first(new);
    let shared_end = olds.iter().rev().zip(news.iter().rev()).take_while(|(a, b)| blame::same_write(a, b)).count();
    let later = &news[news.len() - shared_end..];
    // Of several lines that override it, the last is the one to edit. A prefix or a variable only builds on that.
    let sets_it = |node: &&&Node| {
        let action = node.last_step().action();
        action == Action::Image || !blame::only_rewrites(action)
    };
    let by: &Node = later.iter().rfind(sets_it).or(later.first())?;
    let olds = &olds[..olds.len() - shared_end];
    let news = &news[..news.len() - shared_end];
    let start = olds.iter().zip(news).take_while(|(a, b)| a.same_value(b)).count();
    // A side with no write of its own here keeps the value that it had.
    let before = olds.get(start).or(olds.last()).copied();
    let after = news.get(start).or(news.last()).copied();
    let origin = match (before, after) {
        (Some(before), Some(after)) if before.same_value(after) => return None,
        (Some(before), _) if start >= news.len() => Origin::gone(before.at),
        (Some(before), Some(after)) => blame::of_change(before, after),
        (_, after) => Origin::now(after?.at),
    };
    let edit =
        FieldChange { path: path.clone(), before: before.cloned(), after: after.cloned(), origin, reordered: false };
    Some(OverriddenEdit { edit, by: by.at, kept: Some(by.clone()) })
}

fn oldest_first(node: &Node) -> Vec<&Node> {
    let mut versions: Vec<_> = std::iter::successors(Some(node), |node| overwritten(node)).collect();
    versions.reverse();
    versions
}

/// Edits to objects that a patch deletes on both sides.
pub(super) fn in_deleted_objects(before: &Output, after: &Output) -> Vec<ObjectChange> {
    // Local configuration is there to be read by other objects, and is not overridden by anything.
    let is_deleted = |removed: &&RemovedObject| {
        removed.object.root().dig(&["metadata", "annotations", "config.kubernetes.io/local-config"]).is_none()
    };
    let deletions: Vec<_> = after.removed.iter().filter(is_deleted).collect();
    let olds: Vec<Object> = before.removed.iter().filter(is_deleted).map(|removed| removed.object.clone()).collect();
    let news: Vec<Object> = deletions.iter().map(|removed| removed.object.clone()).collect();
    let edited = |(old, new): (usize, usize)| {
        let by = deletions[new].at.or(deletions[new].cause.entry);
        let overridden = Walk::over(&olds[old], &news[new], Sides::Versions).hidden_by(by);
        let change = ObjectChange::new(Change::Overridden, &news[new], overridden.first()?.edit.origin);
        Some(ObjectChange { before: Some(olds[old].clone()), overridden, ..change })
    };
    pairing::pair(&olds, &news).iter().filter_map(Pair::both).filter_map(edited).collect()
}
