//! What differs between two renders, by object and by field, and why.
//!
//! A [`Diff`] holds real values, secrets included: show it through [`view`], which masks them.

mod blame;
mod change;
mod edits;
mod embedded;
mod fields;
mod followers;
mod inclusion;
mod items;
mod overridden;
mod pairing;
mod risks;
mod rows;
mod switches;
#[cfg(test)]
mod tests;
pub mod view;

use std::cell::LazyCell;

pub use blame::line_of_text;
pub use change::{Change, Counts, Diff, FieldChange, Follower, ObjectChange, Origin, OverriddenEdit};
pub use edits::{ChangePart, Edit, EditEffect, ObjectAt, TargetDiff, edits, mark_bases};
pub use embedded::inside;
use fields::Walk;
use inclusion::Inclusions;
use pairing::{Pair, unhashed};
use rayon::prelude::*;
pub use risks::{Risk, RiskCode, new_faults};
use rows::RowSides;
use switches::switch_of;

use crate::objects::Object;
use crate::render::{ApplyPolicy, Output};
use crate::trace::Place;

/// How two renders are related.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sides {
    /// One target at two times. Edits that a later line overrides are reported as overridden.
    Versions,
    /// Two targets, or two engines: only what they print counts.
    Targets,
}

pub fn compare(before: &Output, after: &Output, sides: Sides) -> Diff {
    let pairs = pairing::pair(&before.objects, &after.objects);
    let change_of = |pair: &Pair| match *pair {
        Pair::Both(old, new) => changed(&before.objects[old], &after.objects[new], sides),
        Pair::Before(old) => Some(ObjectChange::new(Change::Removed, &before.objects[old], Origin::default())),
        Pair::After(new) => Some(ObjectChange::new(Change::Added, &after.objects[new], Origin::default())),
    };
    let mut objects: Vec<_> = pairs.par_iter().with_min_len(256).filter_map(change_of).collect();
    blame_presence(&mut objects, before, after);
    let equal = pairs.len() - objects.iter().filter(|object| object.change != Change::Overridden).count();
    let policy = ApplyPolicy::between(before.apply_policy, after.apply_policy);
    objects.iter_mut().for_each(|change| change.risks = risks::of(change, policy));
    followers::fold(&mut objects);
    if sides == Sides::Versions {
        objects.extend(overridden::in_deleted_objects(before, after));
    }
    Diff { objects, equal, first_moved: first_moved(&pairs).map(|new| after.objects[new].id().clone()) }
}

fn changed(old: &Object, new: &Object, sides: Sides) -> Option<ObjectChange> {
    if old.shares(new) {
        return None;
    }
    let Walk { mut fields, overridden, .. } = Walk::over(old, new, sides);
    blame::credit_name_hash(&mut fields);
    let (change, origin) = match (fields.first(), overridden.first()) {
        (Some(field), _) if sides == Sides::Versions && is_another_object(old, new) => {
            (Change::Recreated, field.origin)
        }
        (Some(field), _) => (Change::Changed, field.origin),
        (None, Some(overridden)) => (Change::Overridden, overridden.edit.origin),
        (None, None) => return None,
    };
    Some(ObjectChange { before: Some(old.clone()), fields, overridden, ..ObjectChange::new(change, new, origin) })
}

/// A new hash is the usual way for a generated object to change, and is no news of its own.
fn is_another_object(old: &Object, new: &Object) -> bool {
    fn identity(object: &Object) -> [&str; 4] {
        [&object.id().gvk.group, object.kind(), object.id().scope(), unhashed(object.name())]
    }
    identity(old) != identity(new)
}

/// Finds the edit that brings each added object, and the one that drops each removed object.
fn blame_presence(changes: &mut [ObjectChange], before: &Output, after: &Output) {
    let in_before = LazyCell::new(|| Inclusions::new(before, after));
    let in_after = LazyCell::new(|| Inclusions::new(after, before));
    let rows_before = LazyCell::new(|| RowSides::new(before, after));
    let rows_after = LazyCell::new(|| RowSides::new(after, before));
    for change in changes {
        let object = &change.object;
        let rows = match change.change {
            Change::Added => &*rows_after,
            Change::Removed => &*rows_before,
            _ => continue,
        };
        if let Some(origin) = rows.as_ref().and_then(|rows| rows.origin(object, change.change)) {
            change.origin = origin;
            continue;
        }
        change.origin = match change.change {
            Change::Added => match (deletion_of(object, before), switch_of(object, before)) {
                (Some(deletion), _) => Origin::gone(deletion),
                (None, Some(switch)) => switches::origin(before, switch.off, switch.on),
                (None, None) => Origin::now(in_after.entry_for(object).or(object.place())),
            },
            Change::Removed => match (deletion_of(object, after), switch_of(object, after)) {
                (Some(deletion), _) => Origin::now(deletion),
                (None, Some(switch)) => switches::origin(before, switch.on, switch.off),
                (None, None) => Origin::gone(in_before.entry_for(object).or(object.place())),
            },
            _ => continue,
        };
    }
}

/// The line by which `output` drops its own copy of `object`, if it does so.
fn deletion_of(object: &Object, output: &Output) -> Option<Option<Place>> {
    let is_it =
        |other: &Object| other.birth().layer == object.birth().layer && other.original_id() == object.original_id();
    let deletion = output.removed.iter().find(|removed| is_it(&removed.object))?;
    Some(deletion.at.or(deletion.cause.entry))
}

/// The first object of the new side that does not follow the same objects as before.
fn first_moved(pairs: &[Pair]) -> Option<usize> {
    let kept: Vec<_> = pairs.iter().filter_map(Pair::both).collect();
    let mut old_order: Vec<_> = kept.iter().map(|(old, _)| *old).collect();
    old_order.sort_unstable();
    kept.iter().zip(old_order).find(|((old, _), expected)| old != expected).map(|((_, new), _)| *new)
}
