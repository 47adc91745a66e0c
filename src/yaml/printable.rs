//! The faults that only show when a tree is printed.

use std::sync::atomic::Ordering;

use rustc_hash::FxHashMap;

use super::{Entry, Node, Scalar, Style, Tag, Value};
use crate::trace::{Code, Place, Problem, Result};

/// Refuses what kustomize cannot print: a repeated key, a key that is no string, a value that does not fit its type.
pub fn check_printable(node: &Node) -> Result<()> {
    let Some(notes) = node.notes() else {
        return node.as_scalar().map_or(Ok(()), |scalar| check_scalar(scalar, node));
    };
    if notes.printable.load(Ordering::Relaxed) {
        return Ok(());
    }
    check_keys(node.entries())?;
    node.children().try_for_each(check_printable)?;
    notes.printable.store(true, Ordering::Relaxed);
    Ok(())
}

/// Spares a later [`check_printable`] its walk, for a map or list that was just read from text with no odd character.
pub(super) fn note_if_plainly_printable(node: &Node) {
    const NARROW: usize = 16;
    let is_printable = |child: &Node| match &child.value {
        Value::Scalar(scalar) if scalar.tag == Tag::Str => !scalar.text.starts_with('\t'),
        Value::Scalar(scalar) => scalar.try_typed().is_some(),
        _ => child.notes().is_some_and(|notes| notes.printable.load(Ordering::Relaxed)),
    };
    let entries = node.entries();
    let is_new_string = |(index, Entry { key, .. }): (usize, &Entry)| {
        key.tag == Tag::Str && entries[..index].iter().all(|earlier| earlier.key.text != key.text)
    };
    let keys_are_sound = if entries.len() < NARROW {
        entries.iter().enumerate().all(is_new_string)
    } else {
        check_keys(entries).is_ok()
    };
    if let Some(notes) = node.notes().filter(|_| keys_are_sound && node.children().all(is_printable)) {
        notes.printable.store(true, Ordering::Relaxed);
    }
}

/// Refuses a repeated key, and one that is no string.
pub fn check_keys(entries: &[Entry]) -> Result<()> {
    let mut seen = FxHashMap::default();
    for (index, Entry { key, .. }) in entries.iter().enumerate() {
        if !matches!(key.tag, Tag::Str | Tag::Unset) {
            return Err(Problem::error(Code::KeyNotString, format!("the key {} is {}", key.text, key.tag.noun()))
                .at(key.at)
                .hint(format!("keys must be strings: write \"{}\"", key.text)));
        }
        check_characters(&key.text, key.at)?;
        let first = match entries.len() {
            ..16 => entries[..index].iter().map(|entry| &entry.key).find(|first| first.text == key.text),
            _ => seen.insert(key.text.as_str(), key),
        };
        if let Some(first) = first {
            return Err(Problem::error(Code::DuplicateKey, format!("the key {} appears twice in one map", key.text))
                .at(key.at)
                .related(first.at, "first written here")
                .hint("remove one, or add a missing `-` or `---` between them"));
        }
    }
    Ok(())
}

fn check_scalar(scalar: &Scalar, node: &Node) -> Result<()> {
    if scalar.text.starts_with('\t') && is_unreadable_block(scalar) {
        return Err(Problem::error(
            Code::LeadingTab,
            "kustomize cannot print several lines of text that start with a tab",
        )
        .at(node.at)
        .hint("start the text with something else, such as a blank line"));
    }
    if scalar.tag == Tag::Str || scalar.try_typed().is_some() {
        return check_characters(&scalar.text, node.at);
    }
    if Tag::of(&scalar.text) == Tag::Float && [Tag::Float, Tag::Unset].contains(&scalar.tag) {
        return Err(Problem::error(Code::ValueNotJson, "infinity and not-a-number have no form in JSON")
            .at(node.at)
            .hint("quote the value to make it a string"));
    }
    let step = node.last_step();
    let message = format!("the field is {}, and this value is {}", scalar.tag.noun(), Tag::of(&scalar.text).noun());
    Err(Problem::error(Code::ValueWrongType, message)
        .at(node.at)
        .related(step.cause.and_then(|cause| cause.entry), "written by this entry")
        .related(step.before.and_then(|before| before.at), "the field got its type here")
        .hint("a replaced field keeps its type: give it a placeholder of the new value's type"))
}

/// Kustomize writes such text as a block and reads it back, and then takes the tab for part of the indent.
fn is_unreadable_block(Scalar { text, style, .. }: &Scalar) -> bool {
    let needs_escape = |c: char| (c.is_control() && c != '\t' && c != '\n') || c > '\u{fffd}' || c == '\u{feff}';
    let is_block = matches!(style, Style::Literal | Style::Folded) || (*style == Style::Plain && text.contains('\n'));
    is_block && !(text.ends_with(' ') || text.contains(" \n") || text.contains(needs_escape))
}

fn check_characters(text: &str, at: Option<Place>) -> Result<()> {
    if !text.bytes().fold(false, |found, byte| found | (byte >= 0x7f)) {
        return Ok(());
    }
    let refused = |c: &char| matches!(c, '\u{7f}'..='\u{84}' | '\u{86}'..='\u{9f}' | '\u{fffe}' | '\u{ffff}');
    let Some((offset, c)) = text.char_indices().find(|(_, c)| refused(c)) else { return Ok(()) };
    // A value that starts at the very top of its file is that file, so its lines are the file's.
    let at = at.map(|at| match (at.line, at.column) {
        (1, 1) => {
            let line = text[..offset].rsplit('\n').next().unwrap_or_default();
            Place::new(at.file, text[..offset].matches('\n').count() as u32 + 1, line.chars().count() as u32 + 1)
        }
        _ => at,
    });
    Err(Problem::error(Code::ControlCharacter, format!("the control character U+{:04X} cannot be printed", c as u32))
        .at(at)
        .hint("it often comes from text that was converted between encodings twice: remove or retype it"))
}
