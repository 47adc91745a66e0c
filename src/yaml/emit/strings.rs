//! Choosing a string's style, and writing it.

use std::borrow::Cow;

use crate::yaml::{Scalar, Style, number};

/// A line is folded at the first space past this column.
const WIDTH: usize = 80;

#[derive(Default)]
pub struct Output {
    pub text: String,
    line_start: usize,
}

pub fn is_break(c: char) -> bool {
    matches!(c, '\n' | '\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

/// Tabs and everything past the basic plane, emoji included, count as unprintable.
fn is_printable(c: char) -> bool {
    matches!(c, '\n' | ' '..='~' | '\u{a0}'..='\u{fffd}') && c != '\u{feff}'
}

impl Output {
    /// Moves to `indent` on a fresh line, unless a literal block has just ended one.
    pub fn start_line(&mut self, indent: usize) {
        if self.text.len() > self.line_start {
            self.line_break('\n');
        }
        const SPACES: &str = "                                                                ";
        for _ in 0..indent / SPACES.len() {
            self.text.push_str(SPACES);
        }
        self.text.push_str(&SPACES[..indent % SPACES.len()]);
    }

    pub fn string(&mut self, text: &str, indent: usize, is_key: bool) {
        let simple = is_simple(text);
        let text = if simple { text.into() } else { fold_next_lines(text) };
        match choose_style(&text, simple) {
            Style::Plain if is_key => self.text.push_str(&text),
            Style::Plain if simple => self.ascii_words(&text, indent),
            Style::Plain => self.flow(&text, indent, Style::Plain, true),
            Style::Literal => self.literal(&text, indent),
            style => {
                let mark = if style == Style::Single { '\'' } else { '"' };
                self.text.push(mark);
                self.flow(&text, indent, style, !is_key);
                self.text.push(mark);
            }
        }
    }

    fn line_break(&mut self, c: char) {
        self.text.push(c);
        self.line_start = self.text.len();
    }

    fn column(&self) -> usize {
        let line = &self.text[self.line_start..];
        if line.is_ascii() { line.len() } else { line.chars().count() }
    }

    /// [`Self::flow`] for plain ASCII, which is nearly all text, a line at a time.
    fn ascii_words(&mut self, mut text: &str, indent: usize) {
        if self.text.len() - self.line_start + text.len() > WIDTH {
            let mut column = self.column();
            while let Some(space) = lone_space_from(text.as_bytes(), (WIDTH + 1).saturating_sub(column)) {
                self.text.push_str(&text[..space]);
                self.start_line(indent);
                (text, column) = (&text[space + 1..], indent);
            }
        }
        self.text.push_str(text);
    }

    /// Writes plain or quoted text, folding it at spaces.
    fn flow(&mut self, text: &str, indent: usize, style: Style, may_fold: bool) {
        let escape_all = text.starts_with('\u{feff}');
        let mut column = self.column();
        let mut previous = None;
        let mut chars = text.chars().peekable();
        while let Some(c) = chars.next() {
            let next = chars.peek().copied();
            let start = self.text.len();
            let inner = previous.is_some_and(|previous| previous != ' ') && next.is_some();
            if style == Style::Double && (escape_all || !is_printable(c) || is_break(c) || matches!(c, '"' | '\\')) {
                self.escape(c);
                column += self.text.len() - start;
            } else if c == ' ' && may_fold && inner && column > WIDTH && (next != Some(' ') || style == Style::Double) {
                self.start_line(indent);
                column = indent;
                if next == Some(' ') {
                    self.text.push('\\');
                    column += 1;
                }
            } else if is_break(c) {
                self.line_break(c);
                column = 0;
            } else {
                if column == 0 && previous.is_some() {
                    self.start_line(indent);
                    column = indent;
                }
                if style == Style::Single && c == '\'' {
                    self.text.push('\'');
                    column += 1;
                }
                self.text.push(c);
                column += 1;
            }
            previous = Some(c);
        }
    }

    fn escape(&mut self, c: char) {
        let letter = match c {
            '\0' => '0',
            '\u{7}' => 'a',
            '\u{8}' => 'b',
            '\t' => 't',
            '\n' => 'n',
            '\u{b}' => 'v',
            '\u{c}' => 'f',
            '\r' => 'r',
            '\u{1b}' => 'e',
            '"' | '\\' => c,
            '\u{85}' => 'N',
            '\u{a0}' => '_',
            '\u{2028}' => 'L',
            '\u{2029}' => 'P',
            ..='\u{ff}' => return self.text.push_str(&format!("\\x{:02X}", c as u32)),
            ..='\u{ffff}' => return self.text.push_str(&format!("\\u{:04X}", c as u32)),
            _ => return self.text.push_str(&format!("\\U{:08X}", c as u32)),
        };
        self.text.extend(['\\', letter]);
    }

    fn literal(&mut self, text: &str, indent: usize) {
        self.text.push('|');
        if text.starts_with(|c| c == ' ' || is_break(c)) {
            self.text.push('2');
        }
        match text.strip_suffix(is_break) {
            None => self.text.push('-'),
            Some(rest) if rest.is_empty() || rest.ends_with(is_break) => self.text.push('+'),
            Some(_) => {}
        }
        self.line_break('\n');
        if is_simple_lines(text) {
            text.split_inclusive('\n').for_each(|line| self.literal_line(line, indent));
        } else {
            text.split_inclusive(is_break).for_each(|line| self.literal_line(line, indent));
        }
    }

    fn literal_line(&mut self, line: &str, indent: usize) {
        if !line.starts_with(is_break) {
            self.start_line(indent);
        }
        self.text.push_str(line);
        if line.ends_with(is_break) {
            self.line_start = self.text.len();
        }
    }
}

fn lone_space_from(text: &[u8], from: usize) -> Option<usize> {
    (from.max(1)..text.len().saturating_sub(1))
        .find(|&at| text[at] == b' ' && text[at - 1] != b' ' && text[at + 1] != b' ')
}

/// The style in which a string is printed.
pub fn style_for(text: &str) -> Style {
    choose_style(text, is_simple(text))
}

/// Whether the text is all printable ASCII on one line. With no early exit, the loop is vectorised.
fn is_simple(text: &str) -> bool {
    !text.bytes().fold(false, |odd, byte| odd | !(b' '..=b'~').contains(&byte))
}

/// Whether the text is all printable ASCII and newlines.
fn is_simple_lines(text: &str) -> bool {
    !text.bytes().fold(false, |odd, byte| odd | (byte != b'\n' && !(b' '..=b'~').contains(&byte)))
}

fn choose_style(text: &str, simple: bool) -> Style {
    if !simple && is_simple_lines(text) {
        let mut line_ends = memchr::memchr_iter(b'\n', text.as_bytes()).chain([text.len()]);
        return if line_ends.any(|end| text[..end].ends_with(' ')) { Style::Double } else { Style::Literal };
    }
    if !simple {
        let pairs = || text.chars().zip(text.chars().skip(1));
        if !text.chars().all(is_printable) || pairs().any(|(a, b)| a == ' ' && is_break(b)) {
            return Style::Double;
        }
        if text.contains('\n') {
            return if text.ends_with(' ') { Style::Double } else { Style::Literal };
        }
        if text.contains(is_break) {
            return if pairs().any(|(a, b)| is_break(a) && b == ' ') { Style::Double } else { Style::Single };
        }
    }
    if Scalar::needs_quotes(text) || number::is_sexagesimal(text) {
        Style::Double
    } else if looks_like_syntax(text.as_bytes()) {
        Style::Single
    } else {
        Style::Plain
    }
}

fn looks_like_syntax(text: &[u8]) -> bool {
    let at_an_end = matches!(
        text,
        [b' ' | b'#' | b',' | b'[' | b']' | b'{' | b'}' | b'&' | b'*' | b'!' | b'|' | b'>' | b'\'' | b'"', ..]
            | [b'%' | b'@' | b'`', ..]
            | [b'-' | b'?']
            | [b'-' | b'?', b' ', ..]
            | [b'-', b'-', b'-', ..]
            | [b'.', b'.', b'.', ..]
            | [.., b' ' | b':']
    );
    at_an_end
        || memchr::memchr2_iter(b':', b'#', text).any(|at| text[if text[at] == b':' { at + 1 } else { at - 1 }] == b' ')
}

/// On its way out kustomize reads U+0085 as a line break inside quotes, and folds it away.
fn fold_next_lines(text: &str) -> Cow<'_, str> {
    if !text.contains('\u{85}') {
        return text.into();
    }
    let is_gap = |c| c == ' ' || c == '\u{85}';
    let mut folded = String::new();
    let mut rest = text;
    while let Some(at) = rest.find('\u{85}') {
        folded.push_str(rest[..at].trim_end_matches(' '));
        let after = rest[at..].trim_start_matches(is_gap);
        match rest[at..rest.len() - after.len()].matches('\u{85}').count() {
            1 => folded.push(' '),
            breaks => folded.push_str(&"\n".repeat(breaks - 1)),
        }
        rest = after;
    }
    (folded + rest).into()
}
