//! Reading YAML into trees whose nodes know their places.
//!
//! A file is cut into documents, which are read in parallel. Each goes to [`quick`], which knows the everyday part of
//! YAML and gives up at anything else, and then to [`general`], which decides what is valid.

mod deferred;
mod general;
mod quick;
mod split;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::sync::atomic::{AtomicUsize, Ordering};

pub use deferred::{Deferred, SCHEMA_KEY};
use rayon::prelude::*;

use super::{Node, Scalar, Value};
use crate::files::File;
use crate::trace::{Code, FileId, Place, Problem, Result};

/// The deepest nesting of maps and lists in a document.
pub const MAX_DEPTH: usize = 250;
/// How many lines, commas and dashes a text may have. Each can start a value, and a value takes some 100 bytes.
const MAX_VALUES: usize = 2_000_000;
/// How many values aliases may add to one text.
const MAX_ALIASED_VALUES: usize = 200_000;
/// Below this size, handing documents to other threads costs more than it saves.
const PARALLEL_BYTES: usize = 32 << 10;

/// Whose way of reading a stream is followed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dialect {
    /// As Helm and kubectl read it. A merge key overwrites the keys above it, and may come twice.
    Standard,
    /// As the YAML specification has it: like `Standard`, but a map's own keys win over a merge key.
    Specification,
    /// As kustomize reads resources: only `---` lines divide, and text after `...` is dropped.
    Resources,
    /// As kustomize reads its own settings: all after the first document is ignored, and merge keys are as in `Standard`.
    FirstDocument,
}

impl Dialect {
    fn is_of_kustomize(self) -> bool {
        matches!(self, Self::Resources | Self::FirstDocument)
    }

    fn merges_in_order(self) -> bool {
        matches!(self, Self::Standard | Self::FirstDocument)
    }
}

/// Turns positions in a text into places in a file.
#[derive(Clone, Copy)]
enum Origin {
    /// The text starts after this many lines, and each of its lines after this many columns.
    Shifted { file: FileId, lines: u32, columns: u32 },
    /// The text's lines are not the file's, so all of it gets one place.
    Pinned(Option<Place>),
}

impl Origin {
    /// For a line and column counted from 0.
    fn place(self, line: u32, column: u32) -> Option<Place> {
        match self {
            Self::Shifted { file, lines, columns } => Some(Place::new(file, lines + line + 1, columns + column + 1)),
            Self::Pinned(place) => place,
        }
    }

    fn after_lines(self, more: u32) -> Self {
        match self {
            Self::Shifted { file, lines, columns } => Self::Shifted { file, lines: lines + more, columns },
            pinned => pinned,
        }
    }
}

/// A file's documents, without the empty ones.
pub fn load(file: &File, dialect: Dialect) -> Result<Vec<Node>> {
    let origin = Origin::Shifted { file: file.id, lines: 0, columns: 0 };
    match decode(file)? {
        // Kustomize looks for `---` before it decodes, so in UTF-16 it finds none.
        Cow::Owned(text) if dialect == Dialect::Resources => parse(&text, origin, Dialect::FirstDocument),
        text => parse(&text, origin, dialect),
    }
}

/// Like [`load`], for trees that are kept long: their schemas are [`Deferred`].
pub fn load_deferring(file: &File, dialect: Dialect) -> Result<Vec<Node>> {
    let origin = Origin::Shifted { file: file.id, lines: 0, columns: 0 };
    match decode(file)? {
        Cow::Borrowed(text) => parse_within(text, origin, dialect, MAX_VALUES, Some(file)),
        Cow::Owned(_) => load(file, dialect),
    }
}

/// The first document of a file that may be ten times as large as others. It is read on this thread alone.
pub fn load_large(file: &File) -> Result<Option<Node>> {
    let origin = Origin::Shifted { file: file.id, lines: 0, columns: 0 };
    Ok(parse_within(&decode(file)?, origin, Dialect::FirstDocument, 10 * MAX_VALUES, None)?.into_iter().next())
}

/// The documents of a text that is the whole of `file`.
pub fn load_text(file: FileId, text: &str) -> Result<Vec<Node>> {
    parse(text, Origin::Shifted { file, lines: 0, columns: 0 }, Dialect::Standard)
}

/// The documents inside a string. Those of a block get their own lines in the file that holds it, and those that a
/// template printed get the histories that it gave them.
pub fn load_embedded(node: &Node, dialect: Dialect) -> Result<Vec<Node>> {
    let origin = match (node.as_scalar(), node.at) {
        (Some(scalar), Some(at)) if scalar.indent > 0 => {
            Origin::Shifted { file: at.file, lines: at.line, columns: scalar.indent.into() }
        }
        _ => Origin::Pinned(node.at),
    };
    let mut documents = parse(node.text(), origin, dialect)?;
    for document in &mut documents {
        if let Some(indented) = with_outer_indent(document, node) {
            *document = indented;
        }
    }
    let are_these = |printed: &&[Node]| {
        printed.len() == documents.len() && printed.iter().zip(&documents).all(|(own, other)| own.same_value(other))
    };
    let printed = node.printed_documents().filter(are_these).map(<[Node]>::to_vec);
    Ok(printed.unwrap_or(documents))
}

/// A block inside a block is indented by both, and one inside any other string has no lines in the file.
fn with_outer_indent(document: &Node, holder: &Node) -> Option<Node> {
    let outer = holder.as_scalar()?.indent;
    document.map_scalars(&mut |leaf| {
        let block = leaf.as_scalar().filter(|scalar| scalar.indent > 0)?;
        let indent = if outer > 0 { block.indent.saturating_add(outer) } else { 0 };
        Some(Node { value: Value::Scalar(Scalar { indent, ..block.clone() }), ..leaf.clone() })
    })
}

fn parse(text: &str, origin: Origin, dialect: Dialect) -> Result<Vec<Node>> {
    parse_within(text, origin, dialect, MAX_VALUES, None)
}

/// Schemas are deferred if `defer_in` names the file that `text` is borrowed from.
fn parse_within(
    text: &str,
    origin: Origin,
    dialect: Dialect,
    limit: usize,
    defer_in: Option<&File>,
) -> Result<Vec<Node>> {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let has_returns = memchr::memchr(b'\r', text.as_bytes()).is_some();
    let text: Cow<str> = if has_returns { text.replace("\r\n", "\n").into() } else { text.into() };
    check_size(&text, origin, limit)?;
    let defer_in = defer_in.filter(|_| !has_returns);
    let pieces = split::pieces(&text, origin, dialect)?;
    let aliased = AtomicUsize::new(0);
    let read = |&(piece, origin): &(&str, Origin)| match quick::parse(piece, origin, defer_in) {
        Some(document) => Ok(Vec::from_iter(document)),
        None => {
            check_aliased(aliased.load(Ordering::Relaxed), origin)?;
            let documents = general::parse(piece, origin, dialect)?;
            let own: usize = documents.iter().map(aliased_values).sum();
            check_aliased(aliased.fetch_add(own, Ordering::Relaxed) + own, origin).map(|()| documents)
        }
    };
    let read: Vec<Result<Vec<Node>>> = match text.len() {
        ..PARALLEL_BYTES => pieces.iter().map(read).collect(),
        _ => pieces.par_iter().with_max_len(1).map(read).collect(),
    };
    let mut documents = Vec::with_capacity(read.len());
    for piece in read {
        documents.extend(piece?.into_iter().filter(|document| !document.is_null()));
    }
    Ok(documents)
}

fn check_size(text: &str, origin: Origin, limit: usize) -> Result<()> {
    let bytes = text.as_bytes();
    let marks =
        || memchr::memchr3_iter(b'\n', b',', b'[', bytes).count() + memchr::memmem::find_iter(bytes, "- -").count();
    if text.len() > limit && marks() > limit {
        return Err(Problem::error(Code::Limit, format!("this file has over {limit} lines and list items"))
            .at(origin.place(0, 0))
            .hint("split it into smaller files"));
    }
    Ok(())
}

/// With the maps and lists around them. In a tree that was just loaded, only aliased values have a history.
fn aliased_values(node: &Node) -> usize {
    let below: usize = node.children().map(aliased_values).sum();
    below + if node.write.is_some() || below > 0 { node.weight() } else { 0 }
}

fn check_aliased(values: usize, origin: Origin) -> Result<()> {
    if values <= MAX_ALIASED_VALUES {
        return Ok(());
    }
    Err(Problem::error(Code::Limit, format!("aliases expand to over {MAX_ALIASED_VALUES} values"))
        .at(origin.place(0, 0))
        .hint("look for anchors that are built from many aliases of one another"))
}

/// Borrows UTF-8, and converts UTF-16 that has a byte order mark.
fn decode(file: &File) -> Result<Cow<'_, str>> {
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        let (pairs, rest) = bytes.as_chunks();
        let text = String::from_utf16(&pairs.iter().copied().map(unit).collect::<Vec<_>>());
        text.ok().filter(|_| rest.is_empty()).map(Cow::Owned).ok_or(0)
    };
    let decoded = match file.bytes.as_slice() {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        bytes => str::from_utf8(bytes).map(Cow::Borrowed).map_err(|error| error.valid_up_to()),
    };
    decoded.map_err(|offset| {
        let (line, column) = position(&String::from_utf8_lossy(&file.bytes[..offset]));
        Problem::error(Code::Encoding, "this is not valid UTF-8 or UTF-16 text")
            .at(Place::new(file.id, line + 1, column + 1))
            .hint("save the file as UTF-8")
    })
}

/// The line and column, from 0, that follow `text`.
fn position(text: &str) -> (u32, u32) {
    let last_line = text.rsplit('\n').next().unwrap_or_default();
    (text.matches('\n').count() as u32, last_line.chars().count() as u32)
}

/// A map or list is placed at its key, and so is a value that was left out.
fn place_under_key(value: &mut Node, key: Option<Place>) {
    if value.write.is_none() && (value.as_scalar().is_none() || value.is_null() && value.text().is_empty()) {
        value.at = key;
    }
}
