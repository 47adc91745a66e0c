//! Values as YAML text, in the manner of the file that they go into. Whatever a string holds, it stays one string.

use crate::yaml::{Node, Scalar, Typed, Value};

#[derive(Clone, Copy)]
pub struct Manner {
    /// The columns by which a map's keys stand further in than its own key.
    pub step: usize,
    /// The same for the dashes of a list.
    pub dash_step: usize,
    /// Whether every key and string is in double quotes.
    pub is_json: bool,
}

impl Default for Manner {
    fn default() -> Self {
        Self { step: 2, dash_step: 0, is_json: false }
    }
}

impl Manner {
    /// A whole document, with its last line end.
    pub fn document(self, root: &Node) -> String {
        self.item(root, 0) + "\n"
    }

    /// What follows the colon of a key that stands at `column`.
    pub fn after_key(self, value: &Node, column: usize) -> String {
        let inner = column + if value.is_list() { self.dash_step } else { self.step };
        if value.is_leaf() {
            return format!(" {}", self.leaf(value, column));
        }
        format!("\n{}{}", " ".repeat(inner), self.item(value, inner))
    }

    /// A value that starts at `column`, with no indent before its first line.
    pub fn item(self, value: &Node, column: usize) -> String {
        if value.is_leaf() {
            return self.leaf(value, column.saturating_sub(2));
        }
        let entries = value.entries().iter().map(|entry| self.entry(&entry.key.text, &entry.value, column));
        let items = value.items().iter().map(|item| format!("- {}", self.item(item, column + 2)));
        entries.chain(items).collect::<Vec<_>>().join(&format!("\n{}", " ".repeat(column)))
    }

    pub fn entry(self, key: &str, value: &Node, column: usize) -> String {
        format!("{}:{}", self.string(key, false), self.after_key(value, column))
    }

    /// A value on one line, inside brackets.
    pub fn flow(self, value: &Node) -> String {
        match &value.value {
            Value::Scalar(scalar) => self.scalar(scalar, true),
            Value::List(_) => {
                format!("[{}]", Vec::from_iter(value.items().iter().map(|item| self.flow(item))).join(", "))
            }
            Value::Map(_) => {
                let entries = value.entries().iter().map(|entry| self.flow_entry(&entry.key.text, &entry.value));
                format!("{{{}}}", Vec::from_iter(entries).join(", "))
            }
        }
    }

    pub fn flow_entry(self, key: &str, value: &Node) -> String {
        format!("{}: {}", self.string(key, true), self.flow(value))
    }

    /// A scalar in place of `old`, whose quotes it keeps.
    pub fn in_place_of(self, old: &str, value: &Scalar, in_brackets: bool) -> String {
        match value.typed() {
            Typed::Str(text) if old.starts_with('\'') && text.chars().all(is_visible) => {
                format!("'{}'", text.replace('\'', "''"))
            }
            Typed::Str(text) if old.starts_with('"') => quoted(&text),
            _ => self.scalar(value, in_brackets),
        }
    }

    /// Several lines become a block below the key or dash at `column`.
    fn leaf(self, value: &Node, column: usize) -> String {
        let Some(scalar) = value.as_scalar() else { return self.flow(value) };
        let Typed::Str(text) = scalar.typed() else { return self.scalar(scalar, false) };
        let is_tidy = |line: &str| line.chars().all(is_visible) && !line.ends_with(' ');
        if !text.contains('\n')
            || !text.split('\n').all(is_tidy)
            || text.starts_with([' ', '\n'])
            || text.ends_with("\n\n")
        {
            return self.string(&text, false);
        }
        let indent = " ".repeat(column + self.step);
        let lines = text.lines().map(|line| if line.is_empty() { "\n".into() } else { format!("\n{indent}{line}") });
        format!("|{}{}", if text.ends_with('\n') { "" } else { "-" }, String::from_iter(lines))
    }

    fn scalar(self, scalar: &Scalar, in_brackets: bool) -> String {
        match scalar.typed() {
            Typed::Str(text) => self.string(&text, in_brackets),
            other => other.to_text().into_owned(),
        }
    }

    fn string(self, text: &str, in_brackets: bool) -> String {
        let is_safe =
            |c: char| c.is_alphanumeric() || "-_./=+@ ".contains(c) || (!in_brackets && ":,()$*%~".contains(c));
        let is_sexagesimal = text.contains(':') && text.chars().all(|c| c.is_ascii_digit() || ":._".contains(c));
        let is_plain = (text.starts_with(|c: char| c.is_alphanumeric() || "/._$".contains(c))
            || text.starts_with("--"))
            && !text.starts_with("---")
            && !text.starts_with("...")
            && text.chars().all(is_safe)
            && !text.ends_with([' ', ':'])
            && !text.contains(": ")
            && !is_sexagesimal
            && !Scalar::needs_quotes(text);
        if is_plain && !self.is_json { text.to_owned() } else { quoted(text) }
    }
}

/// Whether YAML takes the character as it is. It breaks lines at some that Rust does not count as controls.
fn is_visible(c: char) -> bool {
    !c.is_control() && !matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

fn quoted(text: &str) -> String {
    let escape = |c: char| if is_visible(c) { c.to_string() } else { format!("\\u{:04x}", u32::from(c)) };
    serde_json::Value::from(text).to_string().chars().map(escape).collect()
}
