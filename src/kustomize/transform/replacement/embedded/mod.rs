//! Replacing inside a string that holds JSON or YAML.

mod read;
mod write;

use super::Value;
use super::matcher::Matcher;
use crate::kustomize::kyaml_path;
use crate::trace::{Code, Problem, Result};
use crate::yaml::{Dialect, Node, Pen, Scalar, check_printable, go_json, load_embedded};

/// If the path runs on into such a string, replaces there, and gives the positions of the string.
pub fn replace(root: &mut Node, matcher: &Matcher, value: &Value, pen: &mut Pen) -> Result<Option<Vec<usize>>> {
    let holds_text = |length: usize| {
        let way = kyaml_path::lookup(root, &matcher.parts[..length]).ok()??;
        root.at_positions(&way)?.as_str().map(|_| (length, way))
    };
    let Some((length, way)) = (1..matcher.parts.len()).find_map(holds_text) else { return Ok(None) };
    let Some(slot) = root.at_positions_mut(&way) else { return Ok(None) };
    let is_yaml = || load_embedded(slot, Dialect::FirstDocument).is_ok();
    let Some((mut inner, mut look)) = is_yaml().then(|| read::read(slot.text())).flatten() else { return Ok(None) };
    if inner.as_scalar().is_some() && !inner.is_null() {
        return Ok(None);
    }
    let found = matcher.find_from(&mut inner, length, &mut Pen::new(pen.cause().clone()));
    let found = found.map_err(|problem| problem.at(matcher.path.at).related(slot.at, "the text that it leads into"))?;
    if found.is_empty() {
        return Err(Problem::error(
            Code::Replacement,
            format!("the text in this field has no {}", matcher.parts[length..].join(".")),
        )
        .at(matcher.path.at)
        .related(slot.at, "the field")
        .hint(kyaml_path::missing_hint(&inner, &matcher.parts[length..])));
    }
    for way in found.iter().flatten() {
        let Some(field) = inner.at_positions_mut(way) else { continue };
        if let Some(scalar) = field.as_scalar() {
            *field = Node::scalar(Scalar { text: value.node.text().into(), ..scalar.clone() }, None);
        } else {
            *field = value.node.clone();
            if let Some(old) = look.at(way) {
                let read::Look { key, above, below, .. } = std::mem::take(old);
                *old = read::Look { key, above, below, ..Default::default() };
            }
        }
    }
    let original = slot.text();
    let mut text = write::write(&inner, &look);
    if original.trim_start().starts_with(['{', '[']) {
        // Nothing is replaced where the value does not fit the type of the old one.
        let data = load_embedded(&Node::string(text, None), Dialect::FirstDocument).ok().and_then(|mut all| all.pop());
        let Some(data) = data.filter(|data| check_printable(data).is_ok()) else { return Ok(None) };
        text = go_json(&data, if original.contains('\n') && original.contains("  ") { 2 } else { 0 });
    }
    let tag = slot.as_scalar().map_or(crate::yaml::Tag::Str, |scalar| scalar.tag);
    *slot = pen.text_over(Some(slot), &text, tag, value.node.at, value.source.as_slice());
    Ok(Some(way))
}
