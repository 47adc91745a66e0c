//! Printing trees, byte for byte as kustomize does: sorted keys, lists flush with their key, lines folded past 80.

mod layout;
mod order;
mod strings;

pub use layout::{Layout, PlacedField};
pub use order::sorted_entries;
use rayon::prelude::*;
use strings::Output;
pub use strings::style_for;

use super::{Node, Segment, Typed, Value};

/// A longer key is written after `? `.
const LONGEST_SIMPLE_KEY: usize = 128;

/// One document, ending in a newline.
pub fn emit(node: &Node) -> String {
    Emitter::run(node, &mut ())
}

/// Each of several documents, printed in parallel. Joined by `---` lines they make a stream.
pub fn emit_all<'a>(nodes: impl IndexedParallelIterator<Item = &'a Node>) -> Vec<String> {
    // The large ones, such as CRDs, stand together, and would otherwise all go to one thread.
    nodes.with_max_len(1).map(emit).collect()
}

/// A value on one line, for messages and tables. Strings are quoted only where bare text would mislead.
pub fn inline(node: &Node) -> String {
    let join = |parts: Vec<String>| parts.join(", ");
    match &node.value {
        Value::List(_) => format!("[{}]", join(node.items().iter().map(inline).collect())),
        Value::Map(_) => {
            let pairs = sorted_entries(node).into_iter().map(|e| format!("{}: {}", e.key.text, inline(&e.value)));
            format!("{{{}}}", join(pairs.collect()))
        }
        Value::Scalar(scalar) => match scalar.typed() {
            Typed::Str(text)
                if super::Scalar::needs_quotes(&text) || text.trim() != text || text.contains(char::is_control) =>
            {
                serde_json::Value::from(text).to_string()
            }
            other => other.to_text().into_owned(),
        },
    }
}

/// Hears where each child starts and ends in the text.
trait Observer {
    const LISTENS: bool;
    fn enter(&mut self, segment: Segment, node: &Node, offset: usize);
    fn leave(&mut self, offset: usize);
}

impl Observer for () {
    const LISTENS: bool = false;
    fn enter(&mut self, _: Segment, _: &Node, _: usize) {}
    fn leave(&mut self, _: usize) {}
}

struct Emitter<'a, O> {
    out: Output,
    observer: &'a mut O,
}

impl<O: Observer> Emitter<'_, O> {
    fn run(node: &Node, observer: &mut O) -> String {
        let mut emitter = Emitter { out: Output::default(), observer };
        emitter.node(node, if node.is_leaf() { 2 } else { 0 });
        emitter.out.start_line(0);
        emitter.out.text
    }

    /// Writes a node that starts at the current position, its later lines at `indent`.
    fn node(&mut self, node: &Node, indent: usize) {
        match &node.value {
            Value::Scalar(scalar) => match scalar.typed() {
                Typed::Str(text) => self.out.string(&text, indent, false),
                other => self.out.text.push_str(&other.to_text()),
            },
            Value::Map(_) if node.is_leaf() => self.out.text.push_str("{}"),
            Value::List(_) if node.is_leaf() => self.out.text.push_str("[]"),
            Value::Map(_) => self.map(node, indent),
            Value::List(_) => self.list(node.items(), indent),
        }
    }

    fn map(&mut self, node: &Node, indent: usize) {
        for (index, entry) in sorted_entries(node).into_iter().enumerate() {
            if index > 0 {
                self.out.start_line(indent);
            }
            let key = &entry.key.text;
            let value = &entry.value;
            if O::LISTENS {
                self.observer.enter(Segment::Key(key.clone()), value, self.out.text.len());
            }
            if key.len() > LONGEST_SIMPLE_KEY || key.contains(strings::is_break) {
                self.out.text.push_str("? ");
                self.out.string(key, indent + 2, false);
                self.out.start_line(indent);
                self.out.text.push_str(": ");
                self.node(value, indent + 2);
            } else {
                self.out.string(key, indent + 2, true);
                self.out.text.push(':');
                let inner = if value.items().is_empty() { indent + 2 } else { indent };
                if value.is_leaf() {
                    self.out.text.push(' ')
                } else {
                    self.out.start_line(inner)
                }
                self.node(value, inner);
            }
            self.observer.leave(self.out.text.len());
        }
    }

    fn list(&mut self, items: &[Node], indent: usize) {
        let mut segments = if O::LISTENS { super::item_segments(items) } else { Vec::new() }.into_iter();
        for (index, item) in items.iter().enumerate() {
            if index > 0 {
                self.out.start_line(indent);
            }
            if let Some(segment) = segments.next() {
                self.observer.enter(segment, item, self.out.text.len());
            }
            self.out.text.push_str("- ");
            self.node(item, indent + 2);
            self.observer.leave(self.out.text.len());
        }
    }
}
