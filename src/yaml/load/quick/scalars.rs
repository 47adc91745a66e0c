//! Plain, quoted and block scalars.

use super::Reader;
use crate::yaml::dollars::Dollars;
use crate::yaml::{Scalar, Style, Tag};

impl Reader<'_> {
    /// Whether a plain scalar starts here, beyond doubt.
    pub(super) fn starts_plain(&self) -> bool {
        match self.peek() {
            b'-' | b'.' if self.position == self.line_start => false,
            b'-' => !self.blank_at(self.position + 1),
            b'?' | b':' | b',' | b'[' | b']' | b'{' | b'}' | b'#' | b'&' | b'*' | b'!' | b'|' | b'>' => false,
            b'\'' | b'"' | b'%' | b'@' | b'`' | b'\t' | b'\n' => false,
            _ => true,
        }
    }

    /// Reads up to the first `: ` on the line.
    pub(super) fn plain_key(&mut self) -> Option<Scalar> {
        self.starts_plain().then_some(())?;
        let start = self.position;
        loop {
            match self.peek() {
                b':' if self.blank_at(self.position + 1) => break,
                b'\n' | b'\t' | b'#' => return None,
                _ => self.position += 1,
            }
        }
        let key = self.text[start..self.position].trim_end_matches(' ');
        (key != "<<").then(|| Scalar::plain(key))
    }

    /// A plain value, over as many lines as are indented past `parent`.
    pub(super) fn plain(&mut self, parent: usize) -> Option<Scalar> {
        self.starts_plain().then_some(())?;
        let text = self.text;
        let first = &text[self.plain_line()?];
        let mut joined = false;
        while let Some(breaks) = self.continue_plain(parent)? {
            if !std::mem::replace(&mut joined, true) {
                first.clone_into(&mut self.scratch);
            }
            self.fold(breaks);
            let line = self.plain_line()?;
            self.scratch.push_str(&text[line]);
        }
        Some(Scalar::plain(if joined { &self.scratch } else { first }))
    }

    /// Reads to the end of the line or to its comment, and gives the bytes without trailing spaces.
    fn plain_line(&mut self) -> Option<std::ops::Range<usize>> {
        let start = self.position;
        let mut end = self.line_end(start);
        for at in memchr::memchr3_iter(b':', b'#', b'\t', &self.bytes[start..end]).map(|at| start + at) {
            match self.bytes[at] {
                b'#' if self.bytes[at - 1] == b' ' => {
                    end = at;
                    break;
                }
                b'#' => {}
                b':' if !self.blank_at(at + 1) => {}
                _ => return None,
            }
        }
        self.position = end;
        Some(start..start + self.text[start..end].trim_end_matches(' ').len())
    }

    /// Moves to the next line of a plain scalar, if it has one, and counts the line breaks on the way.
    fn continue_plain(&mut self, parent: usize) -> Option<Option<usize>> {
        let mut end = self.position;
        let mut breaks = 0;
        while self.bytes.get(end) == Some(&b'\n') {
            breaks += 1;
            let indent = self.spaces_at(end + 1);
            let first = end + 1 + indent;
            match self.byte(first) {
                b'\n' => end = first,
                b'\t' => return None,
                byte if byte == b'#' || indent <= parent => break,
                _ => {
                    (self.line_start, self.position) = (end + 1, first);
                    self.line += breaks as u32;
                    return Some(Some(breaks));
                }
            }
        }
        Some(None)
    }

    /// One line break becomes a space; of several, the first is dropped.
    fn fold(&mut self, breaks: usize) {
        if breaks == 1 { self.scratch.push(' ') } else { self.push_breaks(breaks - 1) }
    }

    fn push_breaks(&mut self, count: usize) {
        self.scratch.extend(std::iter::repeat_n('\n', count));
    }

    pub(super) fn quoted(&mut self) -> Option<Scalar> {
        let quote = self.peek();
        let (style, escape) = if quote == b'"' { (Style::Double, b'\\') } else { (Style::Single, quote) };
        self.position += 1;
        self.scratch.clear();
        loop {
            let stop = self.position + memchr::memchr3(quote, escape, b'\n', self.rest())?;
            let run = &self.text[self.position..stop];
            self.position = stop;
            match (self.bytes[stop], self.byte(stop + 1)) {
                (b'\n', _) => {
                    self.scratch.push_str(run.trim_end_matches([' ', '\t']));
                    let breaks = self.skip_breaks()?;
                    self.fold(breaks);
                }
                (b'\\', next) => {
                    self.scratch.push_str(run);
                    self.position += 1;
                    if next == b'\n' {
                        let breaks = self.skip_breaks()?;
                        self.push_breaks(breaks.checked_sub(1)?);
                    } else {
                        self.escape(next)?;
                    }
                }
                (b'\'', b'\'') => {
                    self.scratch.push_str(run);
                    self.scratch.push('\'');
                    self.position += 2;
                }
                _ => {
                    self.scratch.push_str(run);
                    self.position += 1;
                    return Some(Scalar::new(self.scratch.as_str(), Tag::Str, style));
                }
            }
        }
    }

    /// Inside quotes, passes line breaks and the indents after them.
    fn skip_breaks(&mut self) -> Option<usize> {
        let mut breaks = 0;
        while self.bytes.get(self.position) == Some(&b'\n') {
            breaks += 1;
            self.start_line_after(self.position);
            self.skip_spaces();
        }
        (self.peek() != b'\t' && self.position > self.line_start).then_some(breaks)
    }

    fn escape(&mut self, letter: u8) -> Option<()> {
        self.position += 1;
        let c = match letter {
            b'n' => '\n',
            b't' => '\t',
            b'r' => '\r',
            b'"' | b'\\' | b' ' => letter.into(),
            b'u' => {
                let digits = self.text.get(self.position..self.position + 4).filter(|hex| !hex.starts_with('+'))?;
                self.position += 4;
                char::from_u32(u32::from_str_radix(digits, 16).ok()?)?
            }
            _ => return None,
        };
        self.has_non_ascii_escape |= c > '~';
        self.scratch.push(c);
        Some(())
    }

    /// Reads the digit in a block's header that says how far it is indented.
    fn indent_digit(&mut self) -> Option<usize> {
        let digit = Some(self.peek()).filter(|digit| (b'1'..=b'9').contains(digit))?;
        self.position += 1;
        Some(usize::from(digit - b'0'))
    }

    /// A `|` or `>` block, up to the first token after it.
    pub(super) fn block_scalar(&mut self, parent: usize) -> Option<Scalar> {
        let style = if self.peek() == b'|' { Style::Literal } else { Style::Folded };
        self.position += 1;
        let digit_first = self.indent_digit();
        let chomp = Some(self.peek()).filter(|sign| matches!(sign, b'+' | b'-'));
        self.position += usize::from(chomp.is_some());
        let stated = digit_first.or_else(|| self.indent_digit()).map(|digit| parent + digit);
        self.at_line_end().then_some(())?;
        self.start_line_after(self.line_end(self.position));
        let indent = stated.unwrap_or(self.spaces_at(self.position));
        (stated.is_some() || (indent > parent && !self.blank_at(self.position + indent))).then_some(())?;

        self.scratch.clear();
        let first_line = self.position;
        let mut breaks = 0;
        let mut foldable = false;
        let mut has_folded = false;
        while self.position < self.bytes.len() {
            let start = self.position + self.spaces_at(self.position).min(indent);
            let end = self.line_end(start);
            if end > start {
                if start - self.position < indent {
                    break;
                }
                let follows_text = std::mem::replace(&mut foldable, style == Style::Folded && !self.blank_at(start));
                if follows_text && foldable {
                    has_folded = true;
                    self.fold(breaks);
                } else {
                    self.push_breaks(breaks);
                }
                self.scratch.push_str(&self.text[start..end]);
                breaks = 0;
            }
            breaks += usize::from(end < self.bytes.len());
            self.start_line_after(end);
        }
        (!self.scratch.is_empty()).then_some(())?;
        self.push_breaks(match chomp {
            Some(b'+') => breaks,
            Some(_) => 0,
            None => breaks.min(1),
        });
        self.skip_to_content()?;
        let indent = if has_folded { 0 } else { u16::try_from(indent).ok()? };
        let dollars =
            if has_folded { Dollars::of(&self.scratch, self.text[first_line..].lines()) } else { Dollars::default() };
        Some(Scalar { indent, dollars, ..Scalar::new(self.scratch.as_str(), Tag::Str, style) })
    }
}
