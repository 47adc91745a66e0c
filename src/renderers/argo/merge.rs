//! Laying one tree over another: maps merge, and anything else replaces what was there.

use crate::yaml::{Node, Pen};

#[derive(Clone, Copy, PartialEq)]
pub enum Blank {
    /// As in a JSON merge patch.
    NullDeletes,
    Overrides,
    /// An empty text, list or map leaves what was there.
    IsSkipped,
}

/// A value of `over` that has no history yet is recorded by `pen`, after the value that it replaces.
pub fn merged(base: &Node, over: &Node, blank: Blank, pen: &Pen) -> Node {
    if !base.is_map() || !over.is_map() {
        if over.as_scalar().is_none() || over.write.is_some() {
            return over.clone();
        }
        return pen.record(Some(base.clone()), over.clone(), &[]);
    }
    let mut result = base.clone();
    for entry in over.entries() {
        let is_blank = entry.value.is_empty() || entry.value.as_str() == Some("");
        if blank == Blank::NullDeletes && entry.value.is_null() {
            result.discard(&entry.key.text);
        } else if !(blank == Blank::IsSkipped && is_blank) {
            let old = base.get(&entry.key.text);
            let value = old.map_or_else(|| entry.value.clone(), |old| merged(old, &entry.value, blank, pen));
            result.graft(entry.key.clone(), value);
        }
    }
    result
}
