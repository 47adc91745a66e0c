//! Reading a text as YAML, and finding the bytes of each node again.

use std::ops::Range;

use super::document::Lines;
use crate::trace::{FileId, Place, Result};
use crate::yaml::{self, Node, Style};

/// The file of places that only count lines and columns in some text.
pub(super) fn scratch_file() -> FileId {
    FileId::new("<template output>")
}

/// A part of a text. Offsets count from the start of the whole.
pub(super) struct Positions<'a> {
    pub text: &'a str,
    start: usize,
    lines: Lines,
}

impl<'a> Positions<'a> {
    pub fn new(text: &'a str, start: usize) -> Self {
        Self { text, start, lines: Lines::of(text) }
    }

    pub fn load(&self) -> Result<Vec<Node>> {
        yaml::load_text(scratch_file(), self.text)
    }

    pub fn offset(&self, place: Option<Place>) -> usize {
        self.start + place.map_or(0, |place| self.lines.offset(self.text, place))
    }

    /// The whole line of a place.
    pub fn line(&self, place: Place) -> Range<usize> {
        let start = self.lines.offset(self.text, Place { column: 1, ..place });
        self.start + start..self.start + self.line_end(start)
    }

    fn line_end(&self, from: usize) -> usize {
        memchr::memchr(b'\n', &self.text.as_bytes()[from..]).map_or(self.text.len(), |end| from + end)
    }

    /// The bytes of a scalar or an empty map or list, whose key or dash is indented by `indent`.
    pub fn of_leaf(&self, node: &Node, indent: usize) -> Range<usize> {
        let start = self.offset(node.at) - self.start;
        let rest = &self.text[start..];
        let range = match node.as_scalar() {
            Some(scalar)
                if scalar.style == Style::Plain
                    && !scalar.text.is_empty()
                    && rest.starts_with(scalar.text.as_str()) =>
            {
                start..start + scalar.text.len()
            }
            Some(scalar) if matches!(scalar.style, Style::Single | Style::Double) && rest.starts_with(['"', '\'']) => {
                start..start + quoted_length(rest.as_bytes())
            }
            // These are placed at their key, if they have one.
            Some(scalar) if scalar.text.is_empty() && scalar.style == Style::Plain => {
                let end = self.line_end(start);
                self.text[start..end].find(':').map_or(start, |colon| start + colon + 1)..end
            }
            None => match rest.find(['{', '[']) {
                Some(open) => start + open..start + open + 1,
                None => start..start,
            },
            Some(_) => start..self.end_of_indented(start, indent),
        };
        self.start + range.start..self.start + range.end
    }

    fn end_of_indented(&self, start: usize, indent: usize) -> usize {
        let mut end = self.line_end(start);
        let mut next = end + 1;
        while next < self.text.len() {
            let line = &self.text[next..self.line_end(next)];
            let spaces = line.bytes().take_while(|byte| *byte == b' ').count();
            if !line[spaces..].trim_start().is_empty() {
                if spaces <= indent {
                    break;
                }
                end = next + line.len();
            }
            next += line.len() + 1;
        }
        end
    }
}

fn quoted_length(bytes: &[u8]) -> usize {
    let quote = bytes[0];
    let mut at = 1;
    while let Some(byte) = bytes.get(at) {
        match *byte {
            b'\\' if quote == b'"' => at += 1,
            b'\'' if quote == b'\'' && bytes.get(at + 1) == Some(&b'\'') => at += 1,
            byte if byte == quote => return at + 1,
            _ => {}
        }
        at += 1;
    }
    bytes.len()
}

/// The indent of what stands at a place.
pub(super) fn indent_at(place: Option<Place>) -> usize {
    place.map_or(0, |place| place.column.saturating_sub(1) as usize)
}
