//! Differences, as plain data.

use std::fmt;

use super::Risk;
use super::overridden::all_pairs;
use crate::objects::{Id, Object};
use crate::trace::Place;
use crate::yaml::{FieldPath, Node};

#[derive(Clone, Debug, Default)]
pub struct Diff {
    /// In the order of the output. An object whose only changes follow a rename is among that one's followers.
    pub objects: Vec<ObjectChange>,
    /// How many objects print the same on both sides.
    pub equal: usize,
    /// Where the two sides start to print their shared objects in a different order.
    pub first_moved: Option<Id>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    Added,
    Removed,
    Changed,
    /// Its name, namespace or kind changed, so a cluster deletes it and creates another.
    Recreated,
    /// Edited, but a later line overrides every edit.
    Overridden,
}

#[derive(Clone, Debug)]
pub struct ObjectChange {
    pub change: Change,
    /// As it is now; for a removed one, as it was.
    pub object: Object,
    /// As it was, if it is on both sides.
    pub before: Option<Object>,
    /// What brings or drops the object, or else the cause of its first change.
    pub origin: Origin,
    pub fields: Vec<FieldChange>,
    /// A changed object can have overridden edits too.
    pub overridden: Vec<OverriddenEdit>,
    pub followers: Vec<Follower>,
    /// With those of the followers that have no entry of their own.
    pub risks: Vec<Risk>,
}

/// The line behind a change.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Origin {
    /// On the new side.
    pub now: Option<Place>,
    /// A line of the old side that no longer takes part: a deleted field, or a patch that stopped applying.
    pub gone: Option<Place>,
}

#[derive(Clone, Debug)]
pub struct FieldChange {
    pub path: FieldPath,
    pub before: Option<Node>,
    pub after: Option<Node>,
    pub origin: Origin,
    /// A list's items changed places: `before` and `after` list their keys.
    pub reordered: bool,
}

/// An edit that reached the target and left no trace in its output.
#[derive(Clone, Debug)]
pub struct OverriddenEdit {
    pub edit: FieldChange,
    /// The line that overrides it.
    pub by: Option<Place>,
    /// What that line puts in its place; `None` where it drops the field.
    pub kept: Option<Node>,
}

/// A reference that changed only because the object that it names was renamed.
#[derive(Clone, Debug)]
pub struct Follower {
    pub object: Object,
    pub field: FieldChange,
}

/// Objects, by their [`Change`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    pub added: usize,
    pub changed: usize,
    pub recreated: usize,
    pub removed: usize,
    pub overridden: usize,
}

impl Diff {
    /// Whether nothing changed and nothing was overridden.
    pub fn is_empty(&self) -> bool {
        self.objects.is_empty()
    }

    pub fn counts(&self) -> Counts {
        let count = |change| self.objects.iter().filter(|object| object.change == change).count();
        Counts {
            added: count(Change::Added),
            changed: count(Change::Changed),
            recreated: count(Change::Recreated),
            removed: count(Change::Removed),
            overridden: count(Change::Overridden),
        }
    }

    pub fn risks(&self) -> impl Iterator<Item = &Risk> {
        self.objects.iter().flat_map(|object| &object.risks)
    }

    /// Whether both change the same fields of the same objects in the same way, and override nothing.
    pub fn repeats(&self, other: &Diff) -> bool {
        let same_value = |a: &Option<Node>, b: &Option<Node>| match (a, b) {
            (Some(a), Some(b)) => a.same_value(b),
            _ => a.is_none() && b.is_none(),
        };
        let same_field = |a: &FieldChange, b: &FieldChange| {
            (&a.path, a.origin) == (&b.path, b.origin)
                && same_value(&a.before, &b.before)
                && same_value(&a.after, &b.after)
        };
        all_pairs(&self.objects, &other.objects, |a, b| {
            (a.change, a.origin, a.object.original_id()) == (b.change, b.origin, b.object.original_id())
                && a.overridden.len() + b.overridden.len() == 0
                && a.followers.len() == b.followers.len()
                && all_pairs(&a.fields, &b.fields, same_field)
        })
    }

    /// The first line that overrides an edit.
    pub fn overridden_by(&self) -> Option<Place> {
        self.objects.iter().flat_map(|object| &object.overridden).find_map(|overridden| overridden.by)
    }
}

impl Change {
    /// The `change` of JSON output: part of the public interface.
    pub fn name(self) -> &'static str {
        match self {
            Self::Added => "added",
            Self::Removed => "removed",
            Self::Changed | Self::Recreated => "changed",
            Self::Overridden => "masked",
        }
    }
}

impl ObjectChange {
    pub(super) fn new(change: Change, object: &Object, origin: Origin) -> Self {
        let (fields, overridden, followers) = Default::default();
        Self { change, object: object.clone(), before: None, origin, fields, overridden, followers, risks: Vec::new() }
    }
}

impl Origin {
    pub(super) fn now(place: Option<Place>) -> Self {
        Self { now: place, gone: None }
    }

    pub(super) fn gone(place: Option<Place>) -> Self {
        Self { now: None, gone: place }
    }

    /// The one place to name.
    pub fn place(self) -> Option<Place> {
        self.now.or(self.gone)
    }
}

impl Counts {
    /// Whether the printed objects differ.
    pub fn differs(self) -> bool {
        self.added + self.changed + self.recreated + self.removed > 0
    }
}

/// `1 added, 2 changed`, or `no change`.
impl fmt::Display for Counts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let all = [
            (self.added, "added"),
            (self.changed, "changed"),
            (self.recreated, "recreated"),
            (self.removed, "removed"),
            (self.overridden, "overridden"),
        ];
        let parts: Vec<_> = all.iter().filter(|(n, _)| *n > 0).map(|(n, word)| format!("{n} {word}")).collect();
        if parts.is_empty() { f.write_str("no change") } else { f.write_str(&parts.join(", ")) }
    }
}
