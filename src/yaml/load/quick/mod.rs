//! A reader for the YAML that nearly all manifests are written in, several times faster than the general parser.
//!
//! It never reports an error. At an anchor, a tag, an odd tab or anything else that it is not sure of, it returns
//! `None`, and the general parser reads the document instead. A property test holds the two to the same trees.

mod flow;
mod scalars;

use std::cell::Cell;
use std::ops::Range;

use super::{Deferred, MAX_DEPTH, Origin, SCHEMA_KEY, place_under_key};
use crate::files::File;
use crate::trace::Place;
use crate::yaml::printable::note_if_plainly_printable;
use crate::yaml::{Entry, Key, Node, Scalar, check_printable};

/// The longest key that the general parser is sure to accept.
const LONGEST_KEY: usize = 1000;

/// The whole lines of a file that hold one block map.
#[derive(Debug)]
pub(super) struct Span {
    bytes: Range<usize>,
    /// The number of its first line, counted from the origin.
    line: u32,
}

/// The one document in `text`; `Some(None)` if it holds only comments. With the file that `text` is a part of, schemas
/// are deferred.
pub(super) fn parse(text: &str, origin: Origin, defer_in: Option<&File>) -> Option<Option<Node>> {
    let mut reader = Reader { defer_in, ..Reader::new(text, origin) };
    if has_odd_characters(text, reader.ascii) {
        return None;
    }
    reader.skip_to_content()?;
    if reader.indent == Some(0) && reader.rest().starts_with(b"---\n") {
        reader.position += 3;
        reader.finish_line()?;
    }
    if reader.indent.is_none() {
        return Some(None);
    }
    let root = reader.block(None, 0)?;
    reader.indent.is_none().then_some(Some(root))
}

/// The map that [`parse`] deferred.
pub(super) fn parse_again(file: &[u8], span: &Span, origin: Origin) -> Option<Node> {
    let text = str::from_utf8(&file[span.bytes.clone()]).ok()?;
    let mut reader = Reader { line: span.line, ..Reader::new(text, origin) };
    reader.skip_to_content()?;
    reader.block(None, 0)
}

fn has_odd_characters(text: &str, ascii: bool) -> bool {
    let control = |byte: u8| (byte < b' ' && byte != b'\n' && byte != b'\t') | (byte == 0x7f);
    let odd = |c| matches!(c, '\u{80}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}');
    let odd_at = |at: usize| text[at..].starts_with(odd);
    text.bytes().fold(false, |found, byte| found | control(byte))
        || (!ascii && memchr::memchr3_iter(0xc2, 0xe2, 0xef, text.as_bytes()).any(odd_at))
}

struct Reader<'a> {
    text: &'a str,
    bytes: &'a [u8],
    ascii: bool,
    origin: Origin,
    defer_in: Option<&'a File>,
    position: usize,
    line: u32,
    line_start: usize,
    /// The last position whose column was counted, and that column, so that a long line is counted only once.
    counted: Cell<(usize, usize)>,
    /// The indent of the line whose first token is next; `None` at the end.
    indent: Option<usize>,
    /// The children of every open map and list, so that each is allocated once at its final size.
    entries: Vec<Entry>,
    items: Vec<Node>,
    scratch: String,
    has_non_ascii_escape: bool,
}

impl<'a> Reader<'a> {
    fn new(text: &'a str, origin: Origin) -> Self {
        Self {
            text,
            bytes: text.as_bytes(),
            ascii: text.is_ascii(),
            origin,
            defer_in: None,
            position: 0,
            line: 0,
            line_start: 0,
            counted: Cell::default(),
            indent: None,
            entries: Vec::new(),
            items: Vec::new(),
            scratch: String::new(),
            has_non_ascii_escape: false,
        }
    }

    fn rest(&self) -> &[u8] {
        &self.bytes[self.position..]
    }

    /// The byte at `offset`. The text reads as if newlines followed it.
    fn byte(&self, offset: usize) -> u8 {
        self.bytes.get(offset).copied().unwrap_or(b'\n')
    }

    fn peek(&self) -> u8 {
        self.byte(self.position)
    }

    fn blank_at(&self, offset: usize) -> bool {
        matches!(self.byte(offset), b' ' | b'\n' | b'\t')
    }

    fn at_dash(&self) -> bool {
        self.peek() == b'-' && self.blank_at(self.position + 1)
    }

    fn spaces_at(&self, offset: usize) -> usize {
        self.bytes[offset..].iter().take_while(|byte| **byte == b' ').count()
    }

    fn line_end(&self, from: usize) -> usize {
        memchr::memchr(b'\n', &self.bytes[from..]).map_or(self.bytes.len(), |end| from + end)
    }

    fn skip_spaces(&mut self) {
        self.position += self.spaces_at(self.position);
    }

    fn place(&self) -> Option<Place> {
        let column = if self.ascii { self.position - self.line_start } else { self.count_column() };
        self.origin.place(self.line, column as u32)
    }

    fn count_column(&self) -> usize {
        let (from, known) = match self.counted.get() {
            (position, column) if (self.line_start..=self.position).contains(&position) => (position, column),
            _ => (self.line_start, 0),
        };
        let column = known + self.text[from..self.position].chars().count();
        self.counted.set((self.position, column));
        column
    }

    /// Steps over the newline at `end`.
    fn start_line_after(&mut self, end: usize) {
        self.position = (end + 1).min(self.bytes.len());
        self.line_start = self.position;
        self.line += 1;
    }

    /// From the start of a line, passes blank lines and comments.
    fn skip_to_content(&mut self) -> Option<()> {
        loop {
            self.skip_spaces();
            match self.bytes.get(self.position) {
                None => break self.indent = None,
                Some(b'\n') => self.start_line_after(self.position),
                Some(b'#') => self.start_line_after(self.line_end(self.position)),
                Some(b'\t') => return None,
                Some(_) => break self.indent = Some(self.position - self.line_start),
            }
        }
        Some(())
    }

    /// Passes spaces, and tells whether at most a comment is left on the line.
    fn at_line_end(&mut self) -> bool {
        self.skip_spaces();
        self.peek() == b'\n' || (self.peek() == b'#' && self.bytes[self.position - 1] == b' ')
    }

    fn finish_line(&mut self) -> Option<()> {
        self.at_line_end().then_some(())?;
        let end = if self.peek() == b'\n' { self.position } else { self.line_end(self.position) };
        self.start_line_after(end);
        self.skip_to_content()
    }

    /// Any node that starts a line or follows a dash, inside a parent at the given indent.
    fn block(&mut self, parent: Option<usize>, depth: usize) -> Option<Node> {
        (depth < MAX_DEPTH).then_some(())?;
        let column = self.position - self.line_start;
        let at = self.place();
        if self.at_dash() {
            return self.list(column, depth);
        }
        match self.key() {
            Some(key) => self.map(key, column, at, depth),
            None => self.value(parent?, depth),
        }
    }

    fn map(&mut self, mut key: Key, column: usize, at: Option<Place>, depth: usize) -> Option<Node> {
        let first = self.entries.len();
        loop {
            let mut value = if self.at_line_end() {
                self.finish_line()?;
                match self.indent {
                    Some(indent) if indent > column => match self.defer_in {
                        Some(file) if key.text == SCHEMA_KEY => self.schema(file, column, depth + 1)?,
                        _ => self.block(Some(column), depth + 1)?,
                    },
                    Some(indent) if indent == column && self.at_dash() => self.list(column, depth + 1)?,
                    _ => Node::scalar(Scalar::plain(""), None),
                }
            } else {
                self.value(column, depth + 1)?
            };
            place_under_key(&mut value, key.at);
            self.entries.push(Entry { key, value });
            match self.indent {
                Some(indent) if indent == column => key = self.key()?,
                Some(indent) if indent > column => return None,
                _ => return Some(self.close_map(first, at)),
            }
        }
    }

    /// Reads a block that starts its line, and keeps only its place in `file` if it is a sound block map.
    fn schema(&mut self, file: &File, parent: usize, depth: usize) -> Option<Node> {
        let start = self.line_start;
        let line = self.line;
        let is_in_brackets = self.peek() == b'{';
        let node = self.block(Some(parent), depth)?;
        if is_in_brackets || !node.is_map() || check_printable(&node).is_err() {
            return Some(node);
        }
        let end = if self.indent.is_some() { self.line_start } else { self.bytes.len() };
        let offset = self.bytes.as_ptr().addr() - file.bytes.as_ptr().addr();
        let span = Span { bytes: offset + start..offset + end, line };
        Some(Node::deferred(Deferred::new(file.clone(), span, self.origin), node.at))
    }

    fn list(&mut self, column: usize, depth: usize) -> Option<Node> {
        let first = self.items.len();
        let at = self.place();
        loop {
            self.position += 1;
            if self.at_line_end() {
                self.finish_line()?;
                self.indent.filter(|indent| *indent > column)?;
            }
            let item = self.block(Some(column), depth + 1)?;
            self.items.push(item);
            match self.indent {
                Some(indent) if indent == column && self.at_dash() => {}
                Some(indent) if indent > column => return None,
                _ => return Some(self.close_list(first, at)),
            }
        }
    }

    /// The map of the entries from `first` on.
    fn close_map(&mut self, first: usize, at: Option<Place>) -> Node {
        let map = Node::map(self.entries.drain(first..).collect(), at);
        self.noted_if_printable(map)
    }

    fn close_list(&mut self, first: usize, at: Option<Place>) -> Node {
        let list = Node::list(self.items.drain(first..).collect(), at);
        self.noted_if_printable(list)
    }

    /// It costs far less to check a node now than to walk back to it later.
    fn noted_if_printable(&self, node: Node) -> Node {
        if !self.has_non_ascii_escape {
            note_if_plainly_printable(&node);
        }
        node
    }

    /// Reads `key:`, or stays put if there is none.
    fn key(&mut self) -> Option<Key> {
        let start = self.position;
        let line = self.line;
        let line_start = self.line_start;
        let at = self.place();
        let scalar = if matches!(self.peek(), b'"' | b'\'') { self.quoted() } else { self.plain_key() };
        let closed = self.peek() == b':' && matches!(self.byte(self.position + 1), b' ' | b'\n');
        match scalar.filter(|_| closed && self.line == line && self.position - start < LONGEST_KEY) {
            Some(scalar) => {
                self.position += 1;
                Some(Key::of(scalar, at))
            }
            None => {
                (self.position, self.line, self.line_start) = (start, line, line_start);
                None
            }
        }
    }

    /// A scalar or a collection in brackets, and the rest of its line.
    fn value(&mut self, parent: usize, depth: usize) -> Option<Node> {
        let at = self.place();
        let node = match self.peek() {
            b'|' | b'>' => return Some(Node::scalar(self.block_scalar(parent)?, at)),
            b'[' | b'{' | b'"' | b'\'' => self.flow(depth)?,
            _ => Node::scalar(self.plain(parent)?, at),
        };
        self.finish_line()?;
        Some(node)
    }
}
