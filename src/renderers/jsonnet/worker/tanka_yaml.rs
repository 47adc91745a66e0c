//! YAML as Tanka's `manifestYamlFromJson` prints it: indented by four, and never folded.

use crate::template::pretty_string;
use crate::yaml::{Node, Typed, inline, sorted_entries};

const INDENT: usize = 4;

pub fn manifest(root: &Node) -> String {
    let mut text = String::new();
    write(root, if root.is_leaf() { INDENT } else { 0 }, &mut text);
    text
}

/// Writes a value that starts at the current position, and ends its last line.
fn write(node: &Node, indent: usize, text: &mut String) {
    if node.is_leaf() {
        let leaf = match node.as_scalar().map(|scalar| scalar.typed()) {
            Some(Typed::Str(string)) => match pretty_string(&string, indent) {
                block if block.starts_with("|2") => format!("|{INDENT}{}", &block[2..]),
                other => other,
            },
            Some(Typed::Int(number)) => Typed::Float(number as f64).to_text().into_owned(),
            _ => inline(node),
        };
        text.extend([leaf.strip_suffix('\n').unwrap_or(&leaf), "\n"]);
    }
    let margin = |index: usize| " ".repeat(if index > 0 { indent } else { 0 });
    for (index, item) in node.items().iter().enumerate() {
        *text += &format!("{}- ", margin(index));
        write(item, indent + 2, text);
    }
    let inner = (indent + 1).next_multiple_of(INDENT);
    for (index, entry) in sorted_entries(node).iter().enumerate() {
        let gap = if entry.value.is_leaf() { " ".into() } else { format!("\n{}", " ".repeat(inner)) };
        *text += &format!("{}{}:{gap}", margin(index), pretty_string(&entry.key.text, 0));
        write(&entry.value, inner, text);
    }
}
