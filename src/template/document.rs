//! A text whose offsets can be turned into places.

use std::sync::OnceLock;

use smol_str::SmolStr;

use crate::trace::{FileId, Place};

/// The text of a template, or of a file that a template reads.
#[derive(Debug)]
pub struct Document {
    /// `None` for text that was put together while a template ran.
    pub file: Option<FileId>,
    pub text: SmolStr,
    lines: OnceLock<Lines>,
}

/// Where the lines of a text start.
#[derive(Debug)]
pub(super) struct Lines {
    starts: Vec<u32>,
    is_ascii: bool,
}

impl Lines {
    pub fn of(text: &str) -> Self {
        let ends = memchr::memchr_iter(b'\n', text.as_bytes()).map(|end| end as u32 + 1);
        Self { starts: std::iter::once(0).chain(ends).collect(), is_ascii: text.is_ascii() }
    }

    /// The line and column, from 1.
    pub fn position(&self, text: &str, offset: usize) -> (u32, u32) {
        let line = self.starts.partition_point(|start| *start as usize <= offset);
        let start = self.starts[line - 1] as usize;
        let column =
            if self.is_ascii { offset - start } else { text[start..text.floor_char_boundary(offset)].chars().count() };
        (line as u32, column as u32 + 1)
    }

    pub fn offset(&self, text: &str, place: Place) -> usize {
        let Some(start) = self.starts.get(place.line.saturating_sub(1) as usize) else { return text.len() };
        let start = *start as usize;
        let column = place.column.saturating_sub(1) as usize;
        if self.is_ascii {
            return text.len().min(start + column);
        }
        text[start..].char_indices().nth(column).map_or(text.len(), |(at, _)| start + at)
    }
}

impl Document {
    pub fn new(file: Option<FileId>, text: impl Into<SmolStr>) -> Self {
        Self { file, text: text.into(), lines: OnceLock::new() }
    }

    pub(super) fn place(&self, offset: usize) -> Option<Place> {
        let file = self.file?;
        let (line, column) = self.lines.get_or_init(|| Lines::of(&self.text)).position(&self.text, offset);
        Some(Place::new(file, line, column))
    }
}
