//! Strings whose pieces know where they came from.

use std::borrow::Cow;
use std::ops::Range;

use super::{Data, GoValue, Origin};

/// Go's strings may hold bytes that are not UTF-8. Each of those is kept as the private character this far above it.
const STRAY_BYTES: u32 = 0x10_fe00;

/// A template's output, or a string made from several values.
#[derive(Clone, Debug, Default)]
pub struct TracedText {
    string: String,
    pub(super) pieces: Vec<Piece>,
}

/// A run of bytes that starts where the one before ends. An empty one stands for an empty value or a skipped block.
#[derive(Clone, Copy, Debug)]
pub(super) struct Piece {
    pub end: u32,
    pub origin: Origin,
    pub part: Part,
    /// The position of the action that printed it; 0 until one does.
    pub site: u32,
    /// The innermost condition or call under which it was printed.
    pub guard: u32,
}

/// What a piece is of its origin.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Part {
    /// Its very text, from this offset on.
    From(u32),
    /// Its value in another spelling.
    Whole,
    /// The key or dash that leads to it.
    Key,
    /// Nothing: the guard left out a block here, which would have been indented by this much more.
    Skipped(u32),
}

impl Piece {
    pub fn of(origin: Origin, part: Part) -> Self {
        Self { end: 0, origin, part, site: 0, guard: 0 }
    }

    /// The same piece without its first bytes.
    pub fn advanced(self, by: usize) -> Self {
        match self.part {
            Part::From(offset) => Self { part: Part::From(offset + by as u32), ..self },
            _ => self,
        }
    }
}

/// A string with a line break after it, and the origins that it had.
pub fn with_line_break(string: &GoValue) -> GoValue {
    let mut text = TracedText::default();
    text.append(string);
    text.pad("\n");
    text.into()
}

impl TracedText {
    pub fn as_str(&self) -> &str {
        &self.string
    }

    pub(super) fn len(&self) -> usize {
        self.string.len()
    }

    pub(super) fn push(&mut self, text: &str, piece: Piece) {
        self.string.push_str(text);
        self.pieces.push(Piece { end: self.string.len() as u32, ..piece });
    }

    /// Adds text that spells a value.
    pub(super) fn push_from(&mut self, text: &str, origin: Origin) {
        self.push(text, Piece::of(origin, Part::Whole));
    }

    /// Adds an indent, a quote or the like, which has no origin.
    pub(super) fn pad(&mut self, text: &str) {
        match self.pieces.last() {
            _ if text.is_empty() => {}
            Some(last) if last.origin == Origin::NONE && last.part == Part::Whole => self.extend_last(text),
            _ => self.push_from(text, Origin::NONE),
        }
    }

    /// Adds text that belongs with what was added last.
    pub(super) fn extend_last(&mut self, text: &str) {
        self.string.push_str(text);
        if let Some(last) = self.pieces.last_mut() {
            last.end = self.string.len() as u32;
        }
    }

    pub(super) fn append(&mut self, string: &GoValue) {
        self.append_part(string, 0..string.str().len());
    }

    pub(super) fn append_part(&mut self, string: &GoValue, range: Range<usize>) {
        match &string.data {
            Data::Text(text) => self.append_text(text, range),
            _ => self.push(&string.str()[range.clone()], Piece::of(string.origin, Part::From(range.start as u32))),
        }
    }

    fn append_text(&mut self, text: &TracedText, range: Range<usize>) {
        let base = self.string.len();
        self.string.push_str(&text.string[range.clone()]);
        for (within, piece) in text.pieces_in(range.clone()) {
            // An empty piece on the border goes with what follows it.
            if within.start < range.end || range.end == text.len() {
                self.pieces.push(Piece { end: (base + within.end - range.start) as u32, ..piece });
            }
        }
    }

    /// The pieces that overlap a range, cut to it, and the empty ones on its borders.
    pub(super) fn pieces_in(&self, range: Range<usize>) -> impl Iterator<Item = (Range<usize>, Piece)> {
        pieces_in(&self.pieces, range)
    }

    /// The piece that holds the byte at `offset`, from that byte on.
    pub(super) fn piece_at(&self, offset: usize) -> Option<Piece> {
        piece_at(&self.pieces, offset)
    }

    /// Whether the value at `offset` was printed in one piece with its key or dash, as `toYaml` prints it.
    pub(super) fn is_encoded_at(&self, offset: usize) -> bool {
        let index = self.pieces.partition_point(|piece| piece.end as usize <= offset);
        self.pieces.get(index).is_some_and(|piece| piece.part == Part::Whole) && start_of(&self.pieces, index) < offset
    }

    /// Drops every occurrence of `unwanted`, and keeps the memory of what stood there.
    pub fn without(self, unwanted: &str) -> Self {
        let mut kept = Self::default();
        let mut done = 0;
        for at in memchr::memmem::find_iter(self.string.as_bytes(), unwanted) {
            kept.append_text(&self, done..at);
            if let Some(piece) = self.piece_at(at) {
                kept.push("", piece);
            }
            done = at + unwanted.len();
        }
        if done == 0 {
            return self;
        }
        kept.append_text(&self, done..self.len());
        kept
    }
}

pub(super) fn pieces_in(pieces: &[Piece], range: Range<usize>) -> impl Iterator<Item = (Range<usize>, Piece)> {
    let first = pieces.partition_point(|piece| (piece.end as usize) < range.start);
    let bounds = move |index: usize| start_of(pieces, index)..pieces[index].end as usize;
    let reached = (first..pieces.len()).map(move |index| (bounds(index), pieces[index]));
    reached.take_while(move |(own, _)| own.start <= range.end).filter_map(move |(own, piece)| {
        let within = own.start.max(range.start)..own.end.min(range.end);
        (own.is_empty() || !within.is_empty()).then(|| (within.clone(), piece.advanced(within.start - own.start)))
    })
}

pub(super) fn piece_at(pieces: &[Piece], offset: usize) -> Option<Piece> {
    let index = pieces.partition_point(|piece| piece.end as usize <= offset);
    Some(pieces.get(index)?.advanced(offset - start_of(pieces, index)))
}

fn start_of(pieces: &[Piece], index: usize) -> usize {
    index.checked_sub(1).map_or(0, |before| pieces[before].end as usize)
}

/// A part of a string, with its origins. Go cuts by bytes, even inside a character.
pub(super) fn slice(string: &GoValue, range: Range<usize>) -> GoValue {
    if range.len() == string.str().len() {
        return string.clone();
    }
    if string.str().get(range.clone()).is_none() || range.is_empty() {
        return GoValue::of_bytes(&string.str().as_bytes()[range]);
    }
    let mut text = TracedText::default();
    text.append_part(string, range);
    text.into()
}

/// [`slice`] for a `part` that was borrowed from the string.
pub(super) fn slice_of(string: &GoValue, part: &str) -> GoValue {
    let start = part.as_ptr().addr() - string.str().as_ptr().addr();
    slice(string, start..start + part.len())
}

/// Any bytes as a string from which [`bytes_of`] gets them back.
pub fn text_of_bytes(bytes: &[u8]) -> Cow<'_, str> {
    if let Ok(text) = str::from_utf8(bytes) {
        return text.into();
    }
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().filter_map(|byte| char::from_u32(STRAY_BYTES + u32::from(*byte))));
    }
    text.into()
}

pub(super) fn stray_byte(c: char) -> Option<u8> {
    u8::try_from((c as u32).checked_sub(STRAY_BYTES)?).ok()
}

pub fn bytes_of(text: &str) -> Cow<'_, [u8]> {
    if memchr::memchr(0xf4, text.as_bytes()).is_none() {
        return text.as_bytes().into();
    }
    let mut bytes = Vec::new();
    for c in text.chars() {
        match stray_byte(c) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend(c.encode_utf8(&mut [0; 4]).bytes()),
        }
    }
    bytes.into()
}

/// A string's lines as a list, without the break that ends the last.
pub fn lines_of(string: &GoValue) -> GoValue {
    let text = string.str().strip_suffix('\n').unwrap_or(string.str());
    let lines = text.split('\n').filter(|_| string.is_true());
    GoValue::strings(lines.map(|line| super::evaluate::adopt(slice_of(string, line), string.origin)))
        .with_origin(string.origin)
}
