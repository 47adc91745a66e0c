//! What differs between two renders, by object and by field, and why.
//!
//! A [`Diff`] holds real values, secrets included: show it through [`view`], which masks them.

mod blame;
mod change;
mod embedded;
mod fields;
mod followers;
mod items;
mod overridden;
mod pairing;
mod risks;
#[cfg(test)]
mod tests;
pub mod view;

pub use change::{Change, Counts, Diff, FieldChange, Follower, ObjectChange, Origin, OverriddenEdit};
pub use embedded::inside;
use fields::Walk;
use pairing::Pair;
use rayon::prelude::*;
pub use risks::{Risk, RiskCode};

use crate::objects::Object;
use crate::render::Output;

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
        Pair::Before(old) => Some(removed(&before.objects[old], after)),
        Pair::After(new) => Some(added(&after.objects[new])),
    };
    let mut objects: Vec<_> = pairs.par_iter().with_min_len(256).filter_map(change_of).collect();
    let equal = pairs.len() - objects.iter().filter(|object| object.change != Change::Overridden).count();
    objects.iter_mut().for_each(|change| change.risks = risks::of(change));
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
        (Some(field), _) => (Change::Changed, field.origin),
        (None, Some(overridden)) => (Change::Overridden, overridden.edit.origin),
        (None, None) => return None,
    };
    Some(ObjectChange { before: Some(old.clone()), fields, overridden, ..ObjectChange::new(change, new, origin) })
}

fn added(new: &Object) -> ObjectChange {
    ObjectChange::new(Change::Added, new, Origin::now(new.place()))
}

fn removed(old: &Object, after: &Output) -> ObjectChange {
    let is_it = |other: &Object| other.birth().layer == old.birth().layer && other.original_id() == old.original_id();
    let origin = match after.removed.iter().find(|removed| is_it(&removed.object)) {
        Some(deletion) => Origin::now(deletion.at.or(deletion.cause.entry)),
        None => Origin::gone(old.place()),
    };
    ObjectChange::new(Change::Removed, old, origin)
}

/// The first object of the new side that does not follow the same objects as before.
fn first_moved(pairs: &[Pair]) -> Option<usize> {
    let kept: Vec<_> = pairs.iter().filter_map(Pair::both).collect();
    let mut old_order: Vec<_> = kept.iter().map(|(old, _)| *old).collect();
    old_order.sort_unstable();
    kept.iter().zip(old_order).find(|((old, _), expected)| old != expected).map(|((_, new), _)| *new)
}
