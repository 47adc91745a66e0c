//! The changes of many targets, grouped by the line that caused them.

use std::hash::{Hash, Hasher};

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashSet, FxHasher};

use super::pairing::unhashed;
use super::{Change, Diff, FieldChange, ObjectChange, Origin};
use crate::render::{Target, Via};
use crate::trace::Place;
use crate::yaml::{FieldPath, Node};

/// How many changed objects of a target are asked which layers they came through.
const SAMPLED_OBJECTS: usize = 64;

/// One target of a review.
#[derive(Clone, Copy)]
pub struct TargetDiff<'a> {
    pub target: &'a Target,
    pub diff: &'a Diff,
    /// Another target is built on it, so that it is not deployed as it is.
    pub is_base: bool,
    /// It is new or deleted as a whole, which is then the cause of all that it holds.
    pub is_whole: bool,
}

/// An edited line, and all that it did.
#[derive(Clone, Debug)]
pub struct Edit {
    pub origin: Origin,
    /// Set where the edit is a whole target that came or went.
    pub is_whole_target: bool,
    pub effects: Vec<EditEffect>,
}

/// One change, made alike to any number of objects.
#[derive(Clone, Debug)]
pub struct EditEffect {
    /// What it is, in the first of `objects`.
    pub part: ChangePart,
    /// Deployed targets first. Where there are any, those of bases are left out.
    pub objects: Vec<ObjectAt>,
    pub in_bases: Vec<ObjectAt>,
}

/// A part of an [`ObjectChange`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChangePart {
    /// It is added or removed.
    Whole,
    Field(usize),
    Overridden(usize),
}

/// Positions among the targets, and among that target's changed objects.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ObjectAt {
    pub target: usize,
    pub object: usize,
}

impl ObjectAt {
    pub fn of<'a>(self, targets: &[TargetDiff<'a>]) -> &'a ObjectChange {
        &targets[self.target].diff.objects[self.object]
    }
}

/// Marks as bases also the folders whose objects another target took in, as a controller does with what it deploys.
pub fn mark_bases(targets: &mut [TargetDiff]) {
    let mut layers = FxHashSet::default();
    for own in targets.iter() {
        let stages = own.diff.objects.iter().take(SAMPLED_OBJECTS).flat_map(|change| change.object.stages());
        let files: FxHashSet<_> = stages.map(|stage| stage.layer).collect();
        let dirs = files.into_iter().map(|file| file.dir());
        layers.extend(dirs.filter(|dir| own.target.via != Via::Itself || own.target.path != *dir));
    }
    for own in targets {
        own.is_base |= own.target.via == Via::Itself && layers.contains(own.target.path.as_path());
    }
}

#[derive(PartialEq, Eq, Hash)]
enum EditKey {
    Line(Origin),
    WholeTarget(usize),
}

/// The edits, in the order of their files and lines. Whole targets come last.
pub fn edits(targets: &[TargetDiff]) -> Vec<Edit> {
    let mut all: IndexMap<EditKey, IndexMap<u64, EditEffect, FxBuildHasher>, FxBuildHasher> = IndexMap::default();
    let mut order: Vec<_> = (0..targets.len()).collect();
    order.sort_by_key(|target| targets[*target].is_base);
    for target in order {
        let TargetDiff { diff, is_base, is_whole, .. } = targets[target];
        for (object, change) in diff.objects.iter().enumerate() {
            for (part, origin, sameness) in parts(change) {
                let key = if is_whole { EditKey::WholeTarget(target) } else { EditKey::Line(edited_line(origin)) };
                let effects = all.entry(key).or_default();
                // What a base shows is the same news as its overlays', under other names.
                let mut deployed =
                    effects.values_mut().take_while(|it| is_base && !targets[it.objects[0].target].is_base);
                if let Some(first) = deployed.find(|effect| !matches!(effect.part, ChangePart::Overridden(_))) {
                    first.in_bases.push(ObjectAt { target, object });
                    continue;
                }
                let new = || EditEffect { part, objects: Vec::new(), in_bases: Vec::new() };
                effects.entry(sameness).or_insert_with(new).objects.push(ObjectAt { target, object });
            }
        }
    }
    let edit = |(key, effects): (EditKey, IndexMap<_, _, _>)| Edit {
        origin: if let EditKey::Line(origin) = key { origin } else { Origin::default() },
        is_whole_target: matches!(key, EditKey::WholeTarget(_)),
        effects: effects.into_values().collect(),
    };
    let mut edits: Vec<_> = all.into_iter().map(edit).collect();
    edits.sort_by_key(|edit| (edit.origin.place().is_none(), edit.origin.place()));
    edits
}

/// Where a line is gone and an older one shows through, the edit is the one that is gone.
fn edited_line(origin: Origin) -> Origin {
    let whole_line = |place: Option<Place>| place.map(|place| Place { column: 0, ..place });
    if origin.gone.is_some() { Origin::gone(whole_line(origin.gone)) } else { Origin::now(whole_line(origin.now)) }
}

/// Each part with its cause, and a number that equal changes share.
fn parts(change: &ObjectChange) -> impl Iterator<Item = (ChangePart, Origin, u64)> {
    let whole = change.before.is_none().then(|| {
        let sameness = hash(|hasher| (change.change.name(), change.object.original_id()).hash(hasher));
        (ChangePart::Whole, change.origin, sameness)
    });
    // A name that only has a new hash differs in every target, and tells nothing that the content does not.
    let own_name = FieldPath::of_keys(&["metadata", "name"]);
    let has_new_hash = change.change == Change::Changed
        && change.fields.len() > 1
        && change.before.as_ref().is_some_and(|old| unhashed(old.name()) == unhashed(change.object.name()));
    let fields = change.fields.iter().enumerate().filter(move |(_, field)| !has_new_hash || field.path != own_name);
    let fields =
        fields.map(|(at, field)| (ChangePart::Field(at), field.origin, hash(|hasher| hash_field(field, hasher))));
    let overridden = change.overridden.iter().enumerate().map(|(at, overridden)| {
        let sameness = hash(|hasher| {
            hash_field(&overridden.edit, hasher);
            overridden.by.hash(hasher);
        });
        (ChangePart::Overridden(at), overridden.edit.origin, sameness)
    });
    whole.into_iter().chain(fields).chain(overridden)
}

fn hash(write: impl FnOnce(&mut FxHasher)) -> u64 {
    let mut hasher = FxHasher::default();
    write(&mut hasher);
    hasher.finish()
}

fn hash_field(field: &FieldChange, hasher: &mut FxHasher) {
    field.path.hash(hasher);
    for value in [&field.before, &field.after] {
        value.is_some().hash(hasher);
        value.iter().for_each(|value| hash_value(value, hasher));
    }
}

fn hash_value(node: &Node, hasher: &mut FxHasher) {
    (node.kind_name(), node.text(), node.children().count()).hash(hasher);
    node.entries().iter().for_each(|entry| entry.key.text.hash(hasher));
    node.children().for_each(|child| hash_value(child, hasher));
}
