//! What the blocks that a template skipped would have printed, as far as their own text tells.

use std::ops::Range;
use std::sync::Arc;

use smol_str::SmolStr;

use super::history::Historian;
use super::origin::Derivation;
use super::positions::{Positions, indent_at};
use super::text::Part;
use super::{Document, Trace, TracedText};
use crate::trace::{Condition, Omission, Place};
use crate::yaml::{FieldPath, Node, Segment, item_segments};

/// A block that a condition left out.
#[derive(Clone, Debug)]
pub struct Skipped {
    document: Arc<Document>,
    range: Range<usize>,
    pub condition: Arc<Condition>,
}

impl Skipped {
    /// The block as it is written.
    pub fn text(&self) -> &str {
        &self.document.text[self.range.clone()]
    }

    /// The action that opens it, whose later operands may not have been read either.
    pub fn action(&self) -> &str {
        let before = &self.document.text[..self.range.start];
        before.rfind("{{").map_or("", |start| &before[start..])
    }

    /// The kinds of the whole objects in it, each with its line.
    pub fn kinds(&self) -> impl Iterator<Item = (&str, Option<Place>)> {
        let text = self.text();
        let starts = memchr::memmem::find_iter(text.as_bytes(), "kind: ");
        starts.filter(|at| self.document.text[..self.range.start + at].ends_with('\n')).filter_map(|at| {
            let kind = text[at + "kind: ".len()..].lines().next()?.trim().trim_matches(['"', '\'']);
            kind.chars().all(char::is_alphanumeric).then(|| (kind, self.document.place(self.range.start + at)))
        })
    }
}

/// The outermost keys or items of a block.
struct Outline<'a> {
    indent: usize,
    are_items: bool,
    names: Vec<&'a str>,
}

impl Trace {
    /// How many conditions have been tested so far, for [`Self::skipped_between`].
    pub fn mark(&self) -> usize {
        self.guards.len()
    }

    /// The blocks that were left out between two marks because of some input.
    pub fn skipped_between(&self, marks: Range<usize>) -> Vec<Skipped> {
        let mut seen = rustc_hash::FxHashSet::default();
        let skipped = marks.filter_map(|index| {
            let range = &self.guards[index].skipped;
            // A block in a loop may be left out for a different value in each turn.
            let tested = self.guards[index].tested.and_then(|tested| match self.derivation(tested) {
                Some(Derivation::Missing(parent, _)) => parent.input(),
                _ => tested.input(),
            });
            if range.is_empty() || !seen.insert((range.start, tested)) {
                return None;
            }
            let (placed, start) = self.document_at(range.start).filter(|(placed, _)| placed.pieces.is_empty())?;
            let condition = Arc::new(self.condition_of(index as u32)?);
            Some(Skipped { document: placed.document.clone(), range: start..start + range.len(), condition })
        });
        skipped.collect()
    }

    fn outline(&self, guard: u32) -> Option<Outline<'_>> {
        let range = &self.guards[guard as usize].skipped;
        let (placed, start) = self.document_at(range.start)?;
        let whole = placed.document.text.as_str();
        let text = whole.get(start..start + range.len())?;
        // A trimming action has eaten the white space that comes before the first line.
        let line_start = whole[..start].trim_end_matches(' ').len();
        let text = if line_start == 0 || whole[..line_start].ends_with('\n') {
            &whole[line_start..start + text.len()]
        } else {
            text.split_once('\n')?.1
        };
        let mut outline = Outline { indent: usize::MAX, are_items: false, names: Vec::new() };
        for line in text.lines() {
            let indent = line.bytes().take_while(|byte| *byte == b' ').count();
            if indent > outline.indent {
                continue;
            }
            let Some((name, is_item)) = name_of(&line[indent..]) else { continue };
            if indent < outline.indent || (outline.are_items && !is_item) {
                outline = Outline { indent, are_items: is_item, names: Vec::new() };
            }
            if is_item == outline.are_items && !outline.names.contains(&name) {
                outline.names.push(name);
            }
        }
        (!outline.names.is_empty()).then_some(outline)
    }
}

/// The key that starts a line, or the name of the item that does, and whether it is an item.
fn name_of(line: &str) -> Option<(&str, bool)> {
    let is_plain = |name: &str| {
        !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_./".contains(&byte))
    };
    if let Some(item) = line.strip_prefix("- ") {
        let name = item.strip_prefix("name: ").map(|name| name.trim().trim_matches('"'));
        return Some((name.filter(|name| is_plain(name)).unwrap_or(""), true));
    }
    let (key, after) = line.split_once(':')?;
    let key = key.trim_matches('"');
    (is_plain(key) && (after.is_empty() || after.starts_with([' ', '\r', '{']))).then_some((key, false))
}

impl Historian<'_> {
    /// The fields that were left out of a document, whose places are still those of the output.
    pub fn omissions(&mut self, document: &Node, range: Range<usize>, positions: &Positions) -> Vec<Omission> {
        let mut omissions = Vec::new();
        let text: &TracedText = self.text;
        for (within, piece) in text.pieces_in(range) {
            let Part::Skipped(more_indent) = piece.part else { continue };
            let Some(outline) = self.trace.outline(piece.guard) else { continue };
            let condition = self.condition(piece.guard);
            let is_own = condition != self.condition(self.trace.guards[piece.guard as usize].outer);
            let Some(condition) = condition.filter(|_| is_own) else { continue };
            let indent = outline.indent + more_indent as usize;
            let under = holder(document, within.start, indent, outline.are_items, positions);
            let under: Arc<str> = under.to_string().into();
            let omission =
                |name| Omission { under: under.clone(), name: SmolStr::new(name), condition: condition.clone() };
            omissions.extend(outline.names.into_iter().map(omission));
        }
        omissions
    }
}

/// The path of the map or list that a line with this indent would have joined at `offset`.
fn holder(root: &Node, offset: usize, indent: usize, is_item: bool, positions: &Positions) -> FieldPath {
    let mut path = FieldPath::default();
    let mut node = root;
    loop {
        let entries = node.entries();
        let entry = entries[..entries.partition_point(|entry| positions.offset(entry.key.at) < offset)].last();
        let item = node.items().partition_point(|item| positions.offset(item.at) < offset).checked_sub(1);
        match (entry, item) {
            (Some(entry), _) if indent_at(entry.key.at) < indent + usize::from(is_item) => {
                path.0.push(Segment::Key(entry.key.text.clone()));
                node = &entry.value;
            }
            (_, Some(index)) if indent_at(node.items()[index].at) <= indent => {
                path.0.push(item_segments(node.items()).swap_remove(index));
                node = &node.items()[index];
            }
            _ => return path,
        }
    }
}
