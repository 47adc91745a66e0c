//! Edits to YAML text that leave the rest of it as it is: comments, order, quotes, indent and line ends.

use std::ops::Range;

use tree_sitter::{Node as Parsed, Parser};

use super::spelling::Manner;
use super::value::nested;
use crate::trace::Place;
use crate::yaml::{Node, Segment};

/// A value, and where its text is.
struct Span {
    /// Without its anchor and tag, and without comments after it.
    range: Range<usize>,
    shape: Shape,
    in_brackets: bool,
    children: Vec<Child>,
}

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Scalar,
    /// A scalar of the lines below a `|` or `>`.
    Block,
    Map,
    List,
}

struct Child {
    /// Empty for an item of a list.
    key: String,
    /// The key with its colon, or the dash.
    lead: Range<usize>,
    value: Option<Span>,
}

/// Writes `value` at `path` in the document whose top stands at `top`, or in the first. What is missing on the way is
/// added, and an index that is a list's length appends. The document may lie in a block of text, as a patch does.
pub fn put(text: &str, top: Option<Place>, path: &[Segment], value: &Node) -> Option<String> {
    let Some(top) = top.and_then(|top| offset_of(text, top)) else {
        let documents = parse(text, 0..text.len())?;
        let Some(first) = documents.first() else {
            let start = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
            let document = Manner::default().document(&nested(path, value.clone()));
            return Some(splice(text, text.len()..text.len(), &format!("{start}{document}")));
        };
        return Writer::new(text, first).put(first, path, value);
    };
    let document = document_around(text, top)?;
    Writer::new(text, &document).put(&document, path, value)
}

/// Writes `value` in place of the scalar that stands at `place`.
pub fn replace(text: &str, place: Place, value: &Node) -> Option<String> {
    let offset = offset_of(text, place)?;
    let document = document_around(text, offset)?;
    let mut parent = &document;
    loop {
        let holds = |child: &&Child| (child.lead.start..=child.end()).contains(&offset);
        let child = parent.children.iter().rfind(holds)?;
        match &child.value {
            Some(span) if !span.children.is_empty() => parent = span,
            _ => return Some(Writer::new(text, &document).overwrite(parent, child, value)),
        }
    }
}

pub fn offset_of(text: &str, place: Place) -> Option<usize> {
    let line = place.known_line()? as usize;
    let mark = if text.starts_with('\u{feff}') { '\u{feff}'.len_utf8() } else { 0 };
    let start = if line == 1 { mark } else { text.match_indices('\n').nth(line - 2)?.0 + 1 };
    Some(start + text[start..].char_indices().nth(place.column.saturating_sub(1) as usize)?.0)
}

/// `new` takes the line ends of `text`.
pub fn splice(text: &str, range: Range<usize>, new: &str) -> String {
    // At the very end of a file, a block of text would lose its last line break.
    let ends_in_block = range.end == text.len() && !new.ends_with('\n') && new.lines().any(|line| line.ends_with('|'));
    let new = if ends_in_block { format!("{new}\n") } else { new.to_owned() };
    let new = if text.contains("\r\n") { new.replace('\n', "\r\n") } else { new };
    format!("{}{new}{}", &text[..range.start], &text[range.end..])
}

/// The innermost document that holds an offset.
fn document_around(text: &str, offset: usize) -> Option<Span> {
    let mut range = 0..text.len();
    loop {
        let document = parse(text, range)?.into_iter().find(|document| offset <= document.range.end)?;
        match document.block_around(text, offset) {
            Some(body) => range = body,
            None => return Some(document),
        }
    }
}

fn parse(text: &str, mut range: Range<usize>) -> Option<Vec<Span>> {
    range.start += if text[range.clone()].starts_with('\u{feff}') { '\u{feff}'.len_utf8() } else { 0 };
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_yaml::LANGUAGE.into()).ok()?;
    let tree = parser.parse(&text[range.clone()], None).filter(|tree| !tree.root_node().has_error())?;
    let reader = Reader { text, start: range.start };
    Some(parts(tree.root_node()).filter_map(|document| reader.span(document, false)).collect())
}

fn parts(node: Parsed<'_>) -> impl Iterator<Item = Parsed<'_>> {
    let children: Vec<_> = node.named_children(&mut node.walk()).collect();
    children.into_iter().filter(|child| !["comment", "anchor", "tag"].contains(&child.kind()))
}

struct Reader<'a> {
    text: &'a str,
    /// Where the parsed part starts in it.
    start: usize,
}

impl Reader<'_> {
    fn span(&self, node: Parsed, in_brackets: bool) -> Option<Span> {
        let shape = match node.kind() {
            "document" | "block_node" | "flow_node" => return self.span(parts(node).last()?, in_brackets),
            "block_mapping" | "flow_mapping" => Shape::Map,
            "block_sequence" | "flow_sequence" => Shape::List,
            "block_scalar" => Shape::Block,
            _ => Shape::Scalar,
        };
        let in_brackets = in_brackets || node.kind().starts_with("flow");
        let mut range = self.range(node);
        let children: Vec<_> = match shape {
            Shape::Map | Shape::List => parts(node).map(|part| self.child(part, in_brackets)).collect(),
            Shape::Scalar | Shape::Block => Vec::new(),
        };
        range.end = match children.last() {
            Some(last) if !in_brackets => last.end(),
            _ => range.start + self.text[range.clone()].trim_end().len(),
        };
        Some(Span { range, shape, in_brackets, children })
    }

    fn child(&self, node: Parsed, in_brackets: bool) -> Child {
        let start = self.range(node).start;
        let Some(key) = node.child_by_field_name("key").map(|key| self.range(key)) else {
            let has_dash = node.kind() == "block_sequence_item";
            let value = if has_dash { parts(node).last() } else { Some(node) };
            let value = value.and_then(|value| self.span(value, in_brackets));
            return Child { key: String::new(), lead: start..start + usize::from(has_dash), value };
        };
        let colon = self.text[key.end..].find(':').map_or(key.end, |at| key.end + at + 1);
        let value = node.child_by_field_name("value").and_then(|value| self.span(value, in_brackets));
        Child { key: unquoted(&self.text[key]).to_owned(), lead: start..colon, value }
    }

    fn range(&self, node: Parsed) -> Range<usize> {
        self.start + node.start_byte()..self.start + node.end_byte()
    }
}

fn unquoted(text: &str) -> &str {
    text.trim_matches(['"', '\''])
}

impl Child {
    fn end(&self) -> usize {
        self.value.as_ref().map_or(self.lead.end, |value| value.range.end)
    }
}

impl Span {
    /// The lines of the block of text that holds an offset.
    fn block_around(&self, text: &str, offset: usize) -> Option<Range<usize>> {
        if self.shape != Shape::Block {
            return self
                .children
                .iter()
                .filter_map(|child| child.value.as_ref())
                .find_map(|own| own.block_around(text, offset));
        }
        let body = self.range.start + text[self.range.clone()].find('\n')? + 1..self.range.end;
        body.contains(&offset).then_some(body)
    }

    /// The first key at any depth whose value is a block map or list of this shape, with that value.
    fn first_nested(&self, shape: Shape) -> Option<(&Child, &Span)> {
        self.children.iter().find_map(|child| {
            let value = child.value.as_ref().filter(|value| !value.in_brackets)?;
            if self.shape == Shape::Map && value.shape == shape {
                Some((child, value))
            } else {
                value.first_nested(shape)
            }
        })
    }
}

struct Writer<'a> {
    text: &'a str,
    manner: Manner,
}

impl<'a> Writer<'a> {
    fn new(text: &'a str, document: &Span) -> Self {
        let mut writer = Self { text, manner: Manner::default() };
        let step = |shape| {
            let (key, value) = document.first_nested(shape)?;
            writer.column(value.range.start).checked_sub(writer.column(key.lead.start))
        };
        let dash_step = step(Shape::List).unwrap_or(0);
        let step = step(Shape::Map).unwrap_or(dash_step).max(2);
        let is_json = document.in_brackets && text[document.range.clone()].contains("\":");
        writer.manner = Manner { step, dash_step, is_json };
        writer
    }

    fn put(&self, parent: &Span, path: &[Segment], value: &Node) -> Option<String> {
        let (segment, rest) = path.split_first()?;
        if (parent.shape == Shape::Map) != matches!(segment, Segment::Key(_))
            || matches!(parent.shape, Shape::Scalar | Shape::Block)
        {
            return None;
        }
        let Some(child) = self.find(parent, segment) else {
            let is_beyond_end = matches!(segment, Segment::Index(index) if *index != parent.children.len());
            return (!is_beyond_end).then(|| self.append(parent, &nested(path, value.clone())));
        };
        match &child.value {
            Some(span) if !rest.is_empty() && !span.children.is_empty() => self.put(span, rest, value),
            _ => Some(self.overwrite(parent, child, &nested(rest, value.clone()))),
        }
    }

    fn find<'s>(&self, parent: &'s Span, segment: &Segment) -> Option<&'s Child> {
        match segment {
            Segment::Key(key) => parent.children.iter().find(|child| child.key == *key),
            Segment::Index(index) => parent.children.get(*index),
            Segment::Match { key, value } => parent.children.iter().find(|item| {
                let field =
                    item.value.as_ref().and_then(|item| self.find(item, &Segment::Key(key.clone()))?.value.as_ref());
                field.is_some_and(|field| unquoted(&self.text[field.range.clone()]) == value)
            }),
        }
    }

    fn overwrite(&self, parent: &Span, child: &Child, value: &Node) -> String {
        let old = child.value.as_ref().filter(|old| old.shape == Shape::Scalar);
        if let Some((old, new)) =
            old.zip(value.as_scalar()).filter(|(_, new)| parent.in_brackets || !new.text.contains('\n'))
        {
            let spelled = self.manner.in_place_of(&self.text[old.range.clone()], new, parent.in_brackets);
            return splice(self.text, old.range.clone(), &spelled);
        }
        let column = self.column(child.lead.start);
        let new = match parent.shape {
            Shape::List if parent.in_brackets => self.manner.flow(value),
            _ if parent.in_brackets => format!(" {}", self.manner.flow(value)),
            Shape::List => format!(" {}", self.manner.item(value, column + 2)),
            _ => self.manner.after_key(value, column),
        };
        // A comment after the old value stays on the line of its key.
        let end = if new.contains('\n') && !parent.in_brackets { self.end_of_line(child.end()) } else { child.end() };
        let (first, others) = new.split_at(new.find('\n').unwrap_or(new.len()));
        splice(self.text, child.lead.end..end, &format!("{first}{}{others}", &self.text[child.end()..end]))
    }

    /// `addition` is a map or list with the one child to add.
    fn append(&self, parent: &Span, addition: &Node) -> String {
        let Some(last) = parent.children.last() else {
            return splice(self.text, parent.range.clone(), &self.manner.flow(addition));
        };
        if parent.in_brackets {
            let spelled = self.manner.flow(addition);
            let is_stacked = self.text[parent.range.start..last.lead.start].contains('\n');
            let gap = if is_stacked { format!("\n{}", " ".repeat(self.column(last.lead.start))) } else { " ".into() };
            return splice(self.text, last.end()..last.end(), &format!(",{gap}{}", &spelled[1..spelled.len() - 1]));
        }
        let column = self.column(last.lead.start);
        let is_spaced = self.text[..last.lead.start].trim_end_matches(' ').replace('\r', "").ends_with("\n\n");
        let blank = if is_spaced && (parent.children.len() > 1) { "\n" } else { "" };
        let end = self.end_of_line(last.end());
        splice(self.text, end..end, &format!("\n{blank}{}{}", " ".repeat(column), self.manner.item(addition, column)))
    }

    fn column(&self, offset: usize) -> usize {
        self.text[..offset].chars().rev().take_while(|c| !matches!(c, '\n' | '\u{feff}')).count()
    }

    fn end_of_line(&self, offset: usize) -> usize {
        self.text[offset..].find(['\r', '\n']).map_or(self.text.len(), |at| offset + at)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::trace::FileId;
    use crate::yaml::{FieldPath, load_text};

    fn with(text: &str, field: &str, value: &str) -> String {
        put(text, None, &FieldPath::parse(field).unwrap().0, &Node::string(value, None)).unwrap()
    }

    #[test]
    fn a_value_is_replaced_in_its_quotes_and_before_its_comment() {
        assert_eq!(with("a:  &x 'b' # why\nc: d\n", "a", "it's"), "a:  &x 'it''s' # why\nc: d\n");
        assert_eq!(with("a: b # why\nc: d\n", "a", "one\ntwo\n"), "a: | # why\n  one\n  two\nc: d\n");
        assert_eq!(with("a: |\n  old\nc: d\n", "a", "new"), "a: new\nc: d\n");
        assert_eq!(with("\u{feff}a: [b, c]", "a[1]", "x,y"), "\u{feff}a: [b, \"x,y\"]");
    }

    #[test]
    fn what_is_missing_is_added_in_the_manner_of_the_file() {
        let text = "a:\r\n    - name: x # one\r\n# end\r\n";
        assert_eq!(
            with(text, "a[name=y].b", "c"),
            text.replace("one\r\n", "one\r\n    - name: \"y\"\r\n      b: c\r\n")
        );
        assert_eq!(with("a: 1\n\nb: []\n", "c.d", "e"), "a: 1\n\nb: []\n\nc:\n  d: e\n");
        assert_eq!(with("b: []\n", "b[0]", "e"), "b:\n- e\n");
        assert_eq!(with("{\"a\": {\"b\": 1}}\n", "a.c", "d"), "{\"a\": {\"b\": 1, \"c\": \"d\"}}\n");
        assert_eq!(with("# nothing yet", "a", "b"), "# nothing yet\na: b\n");
    }

    #[test]
    fn a_patch_inside_a_block_is_edited_where_it_stands() {
        let text = "patches:\n- patch: |-\n    spec:\n      a: 1\n  target: {}\n";
        let place = |line, column| Place::new(FileId::new("/k"), line, column);
        let value = Node::string("x", None);
        assert_eq!(replace(text, place(4, 10), &value).unwrap(), text.replace('1', "x"));
        let added = put(text, Some(place(3, 5)), &FieldPath::of_keys(&["spec", "b"]).0, &value).unwrap();
        assert_eq!(added, text.replace("1\n", "1\n      b: x\n"));
    }

    #[test]
    fn any_text_reads_back_as_itself() {
        let pieces = [
            "a", " ", "\n", ": ", "#", "'", "\"", "-", "---", "{", "]", ",", "*", "&", "!", "|", "\\", "\t", "\r",
            "\u{85}", "\u{2028}", "1", "no", "~", "é", "%",
        ];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..600 {
            let value: String = (0..random.usize(0..5)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            for text in ["a:\n  b: old\nc: d\n", "a: {b: 'old'}\nc: d\n", "a:\n  x: 1\nc: d\n"] {
                let edited = with(text, "a.b", &value);
                let root = load_text(FileId::new("/k"), &edited).unwrap().remove(0);
                assert!(root.dig(&["a", "b"]).unwrap().same_value(&Node::string(&value, None)), "{edited}");
                assert_eq!(root.text_at(&["c"]), "d");
            }
        }
    }
}
