//! Finding the few fields that matter among many, without building a path for the rest.

use crate::trace::{Action, Place};
use crate::yaml::{Node, Value};

/// Whether a node is a text that may hold a reference or an escape.
pub fn has_dollar(node: &Node) -> bool {
    memchr::memchr(b'$', node.text().as_bytes()).is_some()
}

/// Visits nodes in source order, parents first, each with its positions among its ancestors' children.
/// It does not go below a key named `skipped`.
pub fn scan<'a>(root: &'a Node, skipped: Option<&str>, visit: &mut impl FnMut(&[usize], &'a Node)) {
    fn go<'a>(node: &'a Node, at: &mut Vec<usize>, skipped: Option<&str>, visit: &mut impl FnMut(&[usize], &'a Node)) {
        visit(at, node);
        let mut step = |position, child| {
            at.push(position);
            go(child, at, skipped, visit);
            at.pop();
        };
        match &node.value {
            Value::Scalar(_) => {}
            Value::List(_) => node.items().iter().enumerate().for_each(|(position, item)| step(position, item)),
            Value::Map(map) => {
                let entries = map.entries().iter().enumerate();
                for (position, entry) in entries.filter(|(_, entry)| Some(entry.key.text.as_str()) != skipped) {
                    step(position, &entry.value);
                }
            }
        }
    }
    go(root, &mut Vec::new(), skipped, visit);
}

/// Where a part of a text is first written: see [`place_at`].
pub fn place_in(node: &Node, part: &str) -> Option<Place> {
    place_at(node, node.text().find(part))
}

/// Where the first reference is written that was filled in to make `after`, if the text has lines of its own.
pub fn place_of_filling(before: &Node, after: &Node) -> Option<Place> {
    let same = before.text().bytes().zip(after.text().bytes()).take_while(|(old, new)| old == new).count();
    let reference = before.text().as_bytes().get(..=same)?.iter().rposition(|byte| *byte == b'$');
    place_at(before, reference).filter(|place| Some(*place) != before.at)
}

/// Where an offset into a text is written: its own line in a block or a generator's file, else the text's start.
pub fn place_at(node: &Node, offset: Option<usize>) -> Option<Place> {
    let at = node.at?;
    let scalar = node.as_scalar()?;
    let is_generated = || node.versions().any(|version| version.last_step().action() == Action::Generated);
    let is_file = (at.line, at.column) == (1, 1) && is_generated();
    let is_as_written = at.line > 0 && node.last_step().action() != Action::Replacement;
    let in_folded_block =
        offset.filter(|_| is_as_written).and_then(|offset| scalar.dollars.position(&scalar.text, offset));
    if let Some((lines, column)) = in_folded_block {
        return Some(Place::new(at.file, at.line + lines, column));
    }
    let is_block = scalar.indent > 0 && is_as_written;
    let Some(offset) = offset.filter(|_| is_file || is_block) else { return Some(at) };
    let before = &scalar.text[..offset];
    let lines = before.matches('\n').count();
    let columns = before.rsplit('\n').next()?.chars().count();
    let (line, column) = if is_file { (1, 1) } else { (at.line + 1, u32::from(scalar.indent) + 1) };
    Some(Place::new(at.file, line + lines as u32, column + columns as u32))
}
