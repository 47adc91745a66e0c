//! Renders with an edit in memory, and compares every target that reads an edited file.

use std::collections::VecDeque;
use std::fmt;

use rustc_hash::FxHashMap;

use super::candidates::Candidate;
use super::value::{existing_part, with_value};
use super::{Planner, Proposal, Wish};
use crate::explain::across::{counterpart_of, unrenamed};
use crate::files::PathSearch;
use crate::objects::{Id, Object};
use crate::render::{Output, Render, Target};
use crate::trace::{Action, Place, Problem, Severity, count};
use crate::workspace::render_all;
use crate::yaml::{FieldPath, Node, Segment, Source};

/// How many copies of copies count as following from the field.
const DEEPEST_SOURCE: usize = 8;

/// Why an edit is not offered. It reads on from "an edit that …".
pub enum Refusal {
    Breaks(Target, Problem),
    /// The field ends up with another value, written there.
    Loses(Option<Place>),
    AlsoChanges(Target, String),
    Reaches(Vec<Target>),
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Breaks(target, problem) => write!(f, "would break {target}: {}", problem.message),
            Self::Loses(Some(place)) => {
                write!(f, "would leave the field with another value, from {}", Place { column: 0, ..*place })
            }
            Self::Loses(None) => write!(f, "would not give the field that value"),
            Self::AlsoChanges(target, what) => write!(f, "would also change {what} in {target}"),
            Self::Reaches(targets) => match &targets[..] {
                [first, others @ ..] if !others.is_empty() => {
                    write!(f, "would also reach {first} and {}", count(others.len(), "other"))
                }
                _ => write!(f, "would also reach {}", String::from_iter(targets.iter().map(Target::to_string))),
            },
        }
    }
}

impl Planner<'_> {
    pub(super) fn prove(&self, wish: &Wish, candidate: &Candidate) -> Result<Proposal, Refusal> {
        let edit = &candidate.edit;
        let files = edit.applied_to(self.files);
        let mut renders = render_all(self.session, &files, std::slice::from_ref(&wish.target));
        let before = self.render_of(&wish.target).ok_or(Refusal::Loses(None))?;
        check_target(wish, before, &renders[0])?;

        // A new file may land in a folder that something takes in whole.
        let mut search = PathSearch::new(|path| {
            edit.files
                .iter()
                .any(|file| file.path == path || (file.before.is_none() && file.path.parent() == Some(path)))
        });
        let readers =
            self.renders.iter().copied().filter(|other| other.target != wish.target && search.finds_in(&other.reads));
        let (readers, unproved): (Vec<_>, Vec<_>) = readers.partition(|other| other.outcome.is_ok());
        renders.extend(render_all(self.session, &files, &Vec::from_iter(readers.iter().map(|own| own.target.clone()))));
        let mut reach = vec![wish.target.clone()];
        for (before, after) in readers.iter().zip(&renders[1..]) {
            let changes = match self.is_deployed_by(&wish.object, &after.target) {
                true => check_deployed(before, after)?,
                false => check_other(wish, candidate, before, after)?,
            };
            if changes {
                reach.push(after.target.clone());
            }
        }
        Ok(Proposal {
            edit: edit.clone(),
            summary: candidate.summary.clone(),
            layer: candidate.layer,
            is_own: candidate.is_own,
            is_local: self.strangers(wish, &reach).is_empty(),
            unproved: unproved.iter().map(|render| render.target.clone()).collect(),
            renders,
            reach,
        })
    }
}

/// The wished target must get exactly the value, and nothing else but what follows from it.
fn check_target(wish: &Wish, before: &Render, after: &Render) -> Result<(), Refusal> {
    let pairs = changed_pairs(before, after)?;
    let (_, new) = pairs.iter().find(|(old, _)| old.shares(&wish.object)).ok_or(Refusal::Loses(None))?;
    let expected = with_value(wish.object.root(), &wish.field.0, wish.value.as_ref()).ok_or(Refusal::Loses(None))?;
    let field = existing_part(if wish.value.is_some() { &expected } else { wish.object.root() }, &wish.field);
    let is_wished = |path: &FieldPath| path.0.starts_with(&field.0) || field.0.starts_with(&path.0);
    for (path, wanted, value) in differences(&expected, new.root()) {
        let written = value.and_then(unrenamed).filter(|_| wish.is_as_written);
        if is_wished(&path) && !written.zip(wanted).is_some_and(|(written, wanted)| written.same_value(wanted)) {
            return Err(Refusal::Loses(field.find(new.root()).and_then(|value| value.at)));
        }
    }
    for (old, new) in pairs {
        let is_subject = old.shares(&wish.object);
        let mut found = differences(if is_subject { &expected } else { old.root() }, new.root());
        found.retain(|(path, ..)| !is_subject || !is_wished(path));
        only_followers(wish, found, old.id(), &after.target)?;
    }
    Ok(())
}

/// Another target may change in the same field, in the object through which the value is passed, or in the one that
/// holds the rewritten line. Tells whether it changes at all.
fn check_other(wish: &Wish, candidate: &Candidate, before: &Render, after: &Render) -> Result<bool, Refusal> {
    let objects = before.outcome.as_ref().map_or(&[][..], |output| &output.objects);
    let is_copy_of = |old: &Object, model: &Object| {
        (old.kind() == model.kind() && old.place() == model.place() && born(old) == born(model))
            || counterpart_of(model, objects).is_some_and(|counterpart| counterpart.shares(old))
    };
    let mut changes = false;
    for (old, new) in changed_pairs(before, after)? {
        let mut found = differences(old.root(), new.root());
        changes |= !found.is_empty();
        if found.is_empty() || candidate.through.as_ref().is_some_and(|through| is_copy_of(old, through)) {
            continue;
        }
        if let Some(place) = candidate.rewritten.filter(|place| old.place().is_some_and(|own| own.file == place.file)) {
            found.retain(|(_, old, _)| !old.is_some_and(|old| spans(old, place)));
        }
        if is_copy_of(old, &wish.object) {
            let field = existing_part(old.root(), &wish.field);
            let grown = existing_part(new.root(), &wish.field);
            let field = if grown.0.len() > field.0.len() { grown } else { field };
            found.retain(|(path, ..)| !path.0.starts_with(&field.0) && !field.0.starts_with(&path.0));
        }
        only_followers(wish, found, old.id(), &after.target)?;
    }
    Ok(changes)
}

/// What the edited object deploys may change in any way, as long as it renders. Tells whether it changes.
fn check_deployed(before: &Render, after: &Render) -> Result<bool, Refusal> {
    let new = &sound_output(before, after)?.objects;
    let old = before.outcome.as_ref().map_or(&[][..], |output| &output.objects);
    Ok(old.len() != new.len() || old.iter().zip(new).any(|(old, new)| !old.root().same_value(new.root())))
}

/// The output with the edit, unless that fails or has an error that it had not before.
fn sound_output<'a>(before: &Render, after: &'a Render) -> Result<&'a Output, Refusal> {
    let breaks = |problem: &Problem| Refusal::Breaks(after.target.clone(), problem.clone());
    let output = after.outcome.as_ref().map_err(breaks)?;
    let known = before.outcome.as_ref().map_or(&[][..], |output| &output.findings);
    let is_new_error = |problem: &&Problem| {
        problem.severity == Severity::Error && known.iter().all(|old| old.message != problem.message)
    };
    output.findings.iter().find(is_new_error).map_or(Ok(output), |problem| Err(breaks(problem)))
}

/// Whether a value is written at a place, or is a block of text around it.
fn spans(value: &Node, place: Place) -> bool {
    let more_lines = if value.text().contains('\n') { value.text().lines().count() as u32 } else { 0 };
    value.at.is_some_and(|at| at.file == place.file && (at.line..=at.line + more_lines).contains(&place.line))
}

fn only_followers(wish: &Wish, found: Vec<Difference>, object: &Id, target: &Target) -> Result<(), Refusal> {
    let is_checksum = |node: Option<&Node>| {
        node.is_some_and(|own| own.text().len() == 64 && own.text().bytes().all(|byte| byte.is_ascii_hexdigit()))
    };
    for (path, old, new) in found {
        let is_expected =
            (is_checksum(old) && is_checksum(new)) || new.is_some_and(|new| follows(wish, new, DEEPEST_SOURCE));
        if !is_expected {
            return Err(Refusal::AlsoChanges(target.clone(), format!("{path} of {}", object.label())));
        }
    }
    Ok(())
}

/// Whether a value is a hashed name, a reference that follows a name, or a copy of the wished field.
fn follows(wish: &Wish, value: &Node, depth: usize) -> bool {
    let renames = wish.field.0.first() == Some(&Segment::Key("metadata".into())) && wish.field.0.len() == 2;
    let is_wished = |source: &Source| {
        source.object.split('/').next() == Some(wish.object.kind())
            && source.field.0.last() == wish.field.0.last()
            && wish.value.as_ref().is_some_and(|wished| wished.same_value(&source.node))
    };
    match value.last_step().action() {
        Action::NameHash | Action::NameReference => true,
        Action::Namespace if renames => true,
        _ => value
            .versions()
            .flat_map(|version| version.last_step().sources)
            .any(|source| is_wished(source) || (depth > 0 && follows(wish, &source.node, depth - 1))),
    }
}

fn born(object: &Object) -> [&str; 3] {
    let root = &object.birth().root;
    [root.text_at(&["kind"]), root.text_at(&["metadata", "namespace"]), root.text_at(&["metadata", "name"])]
}

/// Each object that may differ, with what it has become. An edit may rename one, but must add or drop none.
fn changed_pairs<'a>(before: &'a Render, after: &'a Render) -> Result<Vec<(&'a Object, &'a Object)>, Refusal> {
    let output = sound_output(before, after)?;
    let old = before.outcome.as_ref().map_or(&[][..], |output| &output.objects);
    if old.len() != output.objects.len() {
        return Err(Refusal::AlsoChanges(after.target.clone(), "which objects there are".into()));
    }
    let mut news: FxHashMap<&Id, VecDeque<usize>> = FxHashMap::default();
    output.objects.iter().enumerate().for_each(|(index, new)| news.entry(new.id()).or_default().push_back(index));
    let counterparts: Vec<_> = old.iter().map(|old| news.get_mut(old.id())?.pop_front()).collect();
    let mut renamed: Vec<_> = news.into_values().flatten().collect();
    renamed.sort_unstable();
    let mut pairs = Vec::new();
    for (old, counterpart) in old.iter().zip(counterparts) {
        let counterpart = counterpart.unwrap_or_else(|| {
            let same_birth = renamed.iter().position(|new| born(&output.objects[*new]) == born(old));
            renamed.remove(same_birth.unwrap_or(0))
        });
        pairs.extend(Some((old, &output.objects[counterpart])).filter(|(old, new)| !old.root().shares(new.root())));
    }
    Ok(pairs)
}

/// A field, with its old value and its new one.
type Difference<'a> = (FieldPath, Option<&'a Node>, Option<&'a Node>);

/// Items are compared by position, since their order is part of the output.
fn differences<'a>(old: &'a Node, new: &'a Node) -> Vec<Difference<'a>> {
    fn go<'a>(old: Option<&'a Node>, new: Option<&'a Node>, path: FieldPath, found: &mut Vec<Difference<'a>>) {
        match old.zip(new) {
            Some((old, new)) if old.same_value(new) => {}
            Some((old, new)) if old.is_map() && new.is_map() => {
                let added = new.entries().iter().filter(|entry| old.get(&entry.key.text).is_none());
                for key in old.entries().iter().chain(added).map(|entry| &entry.key.text) {
                    go(old.get(key), new.get(key), path.join(Segment::Key(key.clone())), found);
                }
            }
            Some((old, new)) if old.is_list() && new.is_list() && old.items().len() == new.items().len() => {
                for (index, (old, new)) in old.items().iter().zip(new.items()).enumerate() {
                    go(Some(old), Some(new), path.join(Segment::Index(index)), found);
                }
            }
            _ => found.push((path, old, new)),
        }
    }
    let mut found = Vec::new();
    go(Some(old), Some(new), FieldPath::default(), &mut found);
    found
}
