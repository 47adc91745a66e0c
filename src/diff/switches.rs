//! Which value of a chart turns an object on or off.

use super::Origin;
use crate::objects::Object;
use crate::render::Output;
use crate::trace::{Observation, Place};
use crate::yaml::walk_leaves;

/// Where one value is written on the side that prints an object, and on the side that leaves it out.
pub(super) struct Switch {
    pub on: Option<Place>,
    pub off: Option<Place>,
}

/// The value that a condition of the object's template reads, and that differs in `other`, which lacks the object.
pub(super) fn switch_of(object: &Object, other: &Output) -> Option<Switch> {
    let birth = object.birth().root.last_step();
    let met = birth.cause.iter().flat_map(|cause| &cause.condition).flat_map(|condition| condition.chain());
    let read: Vec<&Observation> = met.flat_map(|condition| &condition.found).collect();
    if read.is_empty() {
        return None;
    }

    let template = object.place()?.file;
    let left_out = other.releases.iter().flat_map(|release| release.left_out(object.kind()));
    let conditions = left_out.filter(|own| own.at.is_some_and(|at| at.file == template)).map(|own| own.condition);
    for condition in conditions {
        for off in condition.found.iter().filter(|found| found.is_setting) {
            if let Some(on) = read.iter().find(|on| on.name == off.name && on.state != off.state) {
                return Some(Switch { on: on.at, off: off.at });
            }
        }
    }
    None
}

/// The edit that moved a value from the line `old` of `before` to the line `new`.
pub(super) fn origin(before: &Output, old: Option<Place>, new: Option<Place>) -> Origin {
    let Some(new) = new else { return Origin::gone(old) };
    // A value that the old side had overridden shows again, so the edit is that the override went.
    let mut was_overridden = false;
    for release in &before.releases {
        walk_leaves(&release.values, |_, leaf| {
            let is_below = |at: Place| at.file == new.file && Some(at.file) != old.map(|old| old.file);
            was_overridden |= leaf.at == old && leaf.versions().filter_map(|own| own.at).any(is_below);
        });
    }
    if was_overridden { Origin::gone(old) } else { Origin::now(Some(new)) }
}
