//! Printed text that knows which field each line shows.

use std::ops::Range;

use super::{Emitter, Observer};
use crate::yaml::{FieldPath, Node, Segment};

/// A map entry or list item, and where it was printed.
#[derive(Clone, Debug)]
pub struct PlacedField {
    pub segment: Segment,
    pub node: Node,
    /// An index into [`Layout::fields`].
    pub parent: Option<usize>,
    /// Its lines, counted from 0, those of its children included.
    pub lines: Range<usize>,
    /// Its bytes, from its key or dash on.
    pub bytes: Range<usize>,
}

#[derive(Clone, Debug, Default)]
pub struct Layout {
    /// What [`super::emit`] gives.
    pub text: String,
    /// Every field in printed order, parents before children.
    pub fields: Vec<PlacedField>,
    line_starts: Vec<usize>,
}

#[derive(Default)]
struct Recorder {
    fields: Vec<PlacedField>,
    open: Option<usize>,
}

impl Observer for Recorder {
    const LISTENS: bool = true;

    fn enter(&mut self, segment: Segment, node: &Node, offset: usize) {
        let parent = self.open.replace(self.fields.len());
        self.fields.push(PlacedField { segment, node: node.clone(), parent, lines: 0..0, bytes: offset..offset });
    }

    fn leave(&mut self, offset: usize) {
        if let Some(field) = self.open.map(|index| &mut self.fields[index]) {
            field.bytes.end = offset;
            self.open = field.parent;
        }
    }
}

impl Layout {
    pub fn new(root: &Node) -> Self {
        let mut recorder = Recorder::default();
        let text = Emitter::run(root, &mut recorder);
        let ends = memchr::memchr_iter(b'\n', text.as_bytes()).map(|end| end + 1);
        let line_starts: Vec<usize> = std::iter::once(0).chain(ends).collect();
        let mut fields = recorder.fields;
        let mut first = 0;
        for field in &mut fields {
            first += line_starts[first + 1..].iter().take_while(|start| **start <= field.bytes.start).count();
            let more = line_starts[first + 1..].iter().take_while(|start| **start < field.bytes.end).count();
            field.lines = first..first + 1 + more;
        }
        Self { text, fields, line_starts }
    }

    pub fn line_count(&self) -> usize {
        self.line_starts.len().saturating_sub(1)
    }

    /// The bytes of a line, without its newline; empty past the end.
    pub fn line_range(&self, line: usize) -> Range<usize> {
        match self.line_starts.get(line..line + 2) {
            Some([start, next]) => *start..next - 1,
            _ => self.text.len()..self.text.len(),
        }
    }

    pub fn line(&self, line: usize) -> &str {
        &self.text[self.line_range(line)]
    }

    /// The innermost field on a line, as an index into [`Self::fields`].
    pub fn field_at(&self, line: usize) -> Option<usize> {
        self.fields.partition_point(|field| field.lines.start <= line).checked_sub(1)
    }

    pub fn path(&self, field: usize) -> FieldPath {
        let chain = std::iter::successors(self.fields.get(field), |field| self.fields.get(field.parent?));
        let mut segments: Vec<_> = chain.map(|field| field.segment.clone()).collect();
        segments.reverse();
        FieldPath(segments)
    }

    /// The field at `path`, or the deepest one that exists on the way to it.
    pub fn closest(&self, path: &FieldPath) -> Option<usize> {
        let mut found: Option<usize> = None;
        for segment in &path.0 {
            let start = found.map_or(0, |index| index + 1);
            let end = found.map_or(usize::MAX, |index| self.fields[index].bytes.end);
            let below = (start..self.fields.len()).take_while(|index| self.fields[*index].bytes.start < end);
            let mut children = below.filter(|index| self.fields[*index].parent == found);
            let child = match (segment, found) {
                (Segment::Key(_), _) | (_, None) => children.find(|index| self.fields[*index].segment == *segment),
                (_, Some(parent)) => segment.position(&self.fields[parent].node).and_then(|at| children.nth(at)),
            };
            match child {
                Some(child) => found = Some(child),
                None => break,
            }
        }
        found
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::trace::FileId;
    use crate::yaml::load_text;

    #[test]
    fn every_line_knows_its_field() {
        let root = load_text(FileId::new("t"), "z: |\n  a\n  b\nl:\n- name: x\n  image: i\n- name: y2\n").unwrap();
        let layout = Layout::new(&root[0]);
        let paths: Vec<_> =
            (0..layout.line_count()).map(|line| layout.path(layout.field_at(line).unwrap()).to_string()).collect();
        assert_eq!(paths, ["l", "l[name=x].image", "l[name=x].name", "l[name=y2].name", "z", "z", "z"]);
        let found = layout.closest(&FieldPath::parse("l[1].missing").unwrap()).unwrap();
        assert_eq!(layout.fields[found].lines, 3..4);
    }
}
