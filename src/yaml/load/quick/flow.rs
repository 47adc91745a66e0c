//! Maps and lists in brackets.

use super::{LONGEST_KEY, MAX_DEPTH, Reader, place_under_key};
use crate::yaml::{Entry, Key, Node, Scalar};

impl Reader<'_> {
    pub(super) fn flow(&mut self, depth: usize) -> Option<Node> {
        (depth < MAX_DEPTH).then_some(())?;
        let at = self.place();
        match self.peek() {
            b'[' => {
                let first = self.items.len();
                self.members(b']', |reader| reader.flow(depth + 1).map(|item| reader.items.push(item)))?;
                Some(self.close_list(first, at))
            }
            b'{' => {
                let first = self.entries.len();
                self.members(b'}', |reader| reader.flow_entry(depth + 1).map(|entry| reader.entries.push(entry)))?;
                Some(self.close_map(first, at))
            }
            _ => Some(Node::scalar(self.flow_scalar()?, at)),
        }
    }

    fn members(&mut self, close: u8, mut member: impl FnMut(&mut Self) -> Option<()>) -> Option<()> {
        self.position += 1;
        self.skip_gap()?;
        while self.peek() != close {
            member(self)?;
            self.skip_gap()?;
            if self.peek() != close {
                (self.peek() == b',').then_some(())?;
                self.position += 1;
                self.skip_gap()?;
            }
        }
        self.position += 1;
        Some(())
    }

    fn flow_entry(&mut self, depth: usize) -> Option<Entry> {
        let start = self.position;
        let line = self.line;
        let at = self.place();
        let key = self.flow_scalar().filter(|key| key.text != "<<")?;
        (self.peek() == b':' && self.line == line && self.position - start < LONGEST_KEY).then_some(())?;
        self.position += 1;
        self.skip_gap()?;
        let mut value = self.flow(depth)?;
        place_under_key(&mut value, at);
        Some(Entry { key: Key::of(key, at), value })
    }

    fn flow_scalar(&mut self) -> Option<Scalar> {
        if matches!(self.peek(), b'"' | b'\'') {
            return self.quoted();
        }
        self.starts_plain().then_some(())?;
        let start = self.position;
        loop {
            match self.peek() {
                b',' | b']' | b'}' | b'\n' => break,
                b':' if self.blank_at(self.position + 1) => break,
                b':' if b",?[]{}".contains(&self.byte(self.position + 1)) => return None,
                b'[' | b'{' | b'?' | b'#' | b'\t' => return None,
                _ => self.position += 1,
            }
        }
        Some(Scalar::in_brackets(self.text[start..self.position].trim_end_matches(' ')))
    }

    fn skip_gap(&mut self) -> Option<()> {
        if self.at_line_end() {
            self.finish_line()?;
            self.indent?;
        }
        Some(())
    }
}
