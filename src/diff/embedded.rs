//! Changes inside a string that holds JSON or YAML.

use super::fields::Walk;
use super::{FieldChange, Sides};
use crate::objects::Object;
use crate::yaml::{Dialect, FieldPath, Node, load_embedded};

/// The fields that differ between two such strings of `object`, with paths from the top of the string. None if either
/// is plain text.
pub fn inside(object: &Object, before: &Node, after: &Node) -> Vec<FieldChange> {
    let Some((old, new)) = document(before).and_then(|old| Some((old, document(after)?))) else { return Vec::new() };
    let mut walk = Walk::new(object, FieldPath::default(), Sides::Targets);
    walk.field(Some(&old), Some(&new), None);
    walk.fields
}

fn document(string: &Node) -> Option<Node> {
    let text = string.as_str()?.trim();
    if !text.starts_with(['{', '[']) && !text.contains('\n') {
        return None;
    }
    let mut documents = load_embedded(string, Dialect::Standard).ok()?;
    let document = if documents.len() == 1 { documents.pop()? } else { Node::list(documents, None) };
    (!document.is_leaf()).then_some(document)
}
