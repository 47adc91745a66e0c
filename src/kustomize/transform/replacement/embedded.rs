//! Replacing inside a string that holds JSON or YAML.

use super::Value;
use super::matcher::Matcher;
use crate::kustomize::kustomization::unsupported;
use crate::kustomize::kyaml_path;
use crate::trace::Result;
use crate::yaml::{Dialect, Node, Pen, go_json, load_embedded};

/// If the path runs on into such a string, replaces there, and gives the positions of the string.
pub fn replace(root: &mut Node, matcher: &Matcher, value: &Value, pen: &mut Pen) -> Result<Option<Vec<usize>>> {
    let holds_text = |length: usize| {
        let way = kyaml_path::lookup(root, &matcher.parts[..length]).ok()??;
        root.at_positions(&way)?.as_str().map(|_| (length, way))
    };
    let Some((length, way)) = (1..matcher.parts.len()).find_map(holds_text) else { return Ok(None) };
    let Some(slot) = root.at_positions_mut(&way) else { return Ok(None) };
    let Some(mut inner) = load_embedded(slot, Dialect::FirstDocument).ok().and_then(|mut all| all.pop()) else {
        return Ok(None);
    };
    let found = matcher.find_from(&mut inner, length, &mut Pen::new(pen.cause().clone())).unwrap_or_default();
    if found.is_empty() {
        return Ok(None);
    }
    for way in found.iter().flatten() {
        if let Some(field) = inner.at_positions_mut(way) {
            *field = match field.as_scalar() {
                Some(scalar) => {
                    Node::scalar(crate::yaml::Scalar { text: value.node.text().into(), ..scalar.clone() }, None)
                }
                None => value.node.clone(),
            };
        }
    }
    let original = slot.text();
    if !original.trim_start().starts_with(['{', '[']) {
        return Err(unsupported("a replacement inside embedded YAML", matcher.path.at));
    }
    let text = go_json(&inner, if original.contains('\n') && original.contains("  ") { 2 } else { 0 });
    *slot = pen.text_over(Some(slot), &text, crate::yaml::Tag::Str, value.node.at, value.source.as_slice());
    Ok(Some(way))
}
