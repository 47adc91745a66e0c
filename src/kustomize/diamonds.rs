//! An object that arrives twice.

use super::layer::Layer;
use super::state::State;
use crate::objects::{Object, duplicate};
use crate::trace::{Place, Result};

/// `second` has the identity of the object at `holder`. `entries` are the two that bring them in.
pub fn join(
    _layer: &Layer,
    state: &mut State,
    holder: usize,
    second: &Object,
    entries: [Option<Place>; 2],
) -> Result<()> {
    let first_entry = entries[0].filter(|first| Some(*first) != entries[1]);
    Err(duplicate(&state.objects[holder], second)
        .at(entries[1])
        .related(first_entry, "the first arrives through this entry"))
}
