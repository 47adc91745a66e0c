//! Finding the few fields that matter among many, without building a path for the rest.

use crate::trace::Place;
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

/// Where a part of a text is written: its own line in a literal block, else the start of the text.
pub fn place_in(node: &Node, part: &str) -> Option<Place> {
    let at = node.at?;
    let block = node.as_scalar().filter(|scalar| scalar.indent > 0 && at.line > 0);
    let exact = block.and_then(|scalar| {
        let before = &scalar.text[..scalar.text.find(part)?];
        let (lines, columns) = (before.matches('\n').count(), before.rsplit('\n').next()?.chars().count());
        Some(Place::new(at.file, at.line + 1 + lines as u32, u32::from(scalar.indent) + 1 + columns as u32))
    });
    exact.or(Some(at))
}
