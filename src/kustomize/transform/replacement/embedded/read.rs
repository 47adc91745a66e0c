//! Reading embedded YAML with all that kustomize keeps of its looks: comments, quotes, brackets, anchors and tags.

use libyaml_safer::{Event, EventData, MappingStyle, Mark, Parser, ScalarStyle, SequenceStyle};

use crate::yaml::{Entry, Key, MAX_DEPTH, Node, Scalar, Style, Tag};

/// How a node is written. Its children are in the order of the node's own.
#[derive(Default)]
pub struct Look {
    pub anchor: Option<String>,
    pub tag: Option<String>,
    pub alias: Option<String>,
    pub in_brackets: bool,
    /// The key that holds it.
    pub key: Option<(Scalar, Box<Look>)>,
    /// The comments above, beside and below its key or dash.
    pub above: Vec<String>,
    pub beside: Option<String>,
    pub below: Vec<String>,
    pub children: Vec<Look>,
}

impl Look {
    pub fn at(&mut self, way: &[usize]) -> Option<&mut Self> {
        way.iter().try_fold(self, |look, at| look.children.get_mut(*at))
    }
}

/// An entry or item of a block, in the order of the text.
struct Line {
    way: Vec<usize>,
    start: Mark,
    /// The end of the last token before the next entry or item.
    end: Mark,
    is_item: bool,
    /// Whether its value is left out, or is a block of further entries or items.
    opens: bool,
    /// Where a comment beside it would start, if not after `end`: on the first line of a `|` or `>` block.
    header: Option<Mark>,
}

struct Reader<'a> {
    parser: Parser<&'a [u8]>,
    lines: Vec<Line>,
}

/// Aliases are not expanded. `None` if the text is no YAML, or has keys that are not scalars.
pub fn read(text: &str) -> Option<(Node, Look)> {
    let text = format!("{}\n", text.replace("\r\n", "\n").trim_end_matches('\n'));
    let mut reader = Reader { parser: Parser::new(), lines: Vec::new() };
    reader.parser.set_input(text.as_bytes());
    let first = std::iter::from_fn(|| reader.parser.parse().ok()).nth(2)?;
    let (node, mut look) = reader.node(first, &mut Vec::new(), false)?;
    attach_comments(&text, &reader.lines, &mut look);
    Some((node, look))
}

impl Reader<'_> {
    fn node(&mut self, event: Event, way: &mut Vec<usize>, in_brackets: bool) -> Option<(Node, Look)> {
        let mut look = Look::default();
        let is_map = matches!(event.data, EventData::MappingStart { .. });
        let node = match event.data {
            EventData::Alias { anchor } => {
                look.alias = Some(anchor);
                Node::string("", None)
            }
            EventData::Scalar { anchor, tag, value, style, .. } => {
                (look.anchor, look.tag) = (anchor, tag);
                if let (ScalarStyle::Literal | ScalarStyle::Folded, Some(line)) = (style, self.lines.last_mut()) {
                    line.header = Some(event.start_mark);
                }
                if let Some(line) = self.lines.last_mut().filter(|_| value.is_empty() && style == ScalarStyle::Plain) {
                    line.opens |= !in_brackets;
                }
                Node::scalar(scalar(value, style), None)
            }
            EventData::MappingStart { anchor, tag, style, .. } => {
                (look.anchor, look.tag, look.in_brackets) = (anchor, tag, style == MappingStyle::Flow);
                return self.children(is_map, look, way, in_brackets);
            }
            EventData::SequenceStart { anchor, tag, style, .. } => {
                (look.anchor, look.tag, look.in_brackets) = (anchor, tag, style == SequenceStyle::Flow);
                return self.children(is_map, look, way, in_brackets);
            }
            _ => return None,
        };
        self.reached(event.end_mark);
        Some((node, look))
    }

    fn children(
        &mut self,
        is_map: bool,
        mut look: Look,
        way: &mut Vec<usize>,
        in_brackets: bool,
    ) -> Option<(Node, Look)> {
        let in_brackets = in_brackets || look.in_brackets;
        if let Some(line) = self.lines.last_mut().filter(|_| !in_brackets) {
            line.opens = true;
        }
        let mut entries = Vec::new();
        let mut items = Vec::new();
        loop {
            let mut event = self.parser.parse().ok().filter(|_| way.len() < MAX_DEPTH)?;
            if matches!(event.data, EventData::MappingEnd | EventData::SequenceEnd) {
                if in_brackets {
                    self.reached(event.end_mark);
                }
                return Some((if is_map { Node::map(entries, None) } else { Node::list(items, None) }, look));
            }
            way.push(look.children.len());
            if !in_brackets {
                let start = event.start_mark;
                let end = event.start_mark;
                self.lines.push(Line { way: way.clone(), start, end, is_item: !is_map, opens: false, header: None });
            }
            let mut key = None;
            if is_map {
                let (node, own) = self.node(event, way, true)?;
                key = Some((node.as_scalar()?.clone(), Box::new(own)));
                event = self.parser.parse().ok()?;
            }
            let (value, own) = self.node(event, way, in_brackets)?;
            way.pop();
            match &key {
                Some((key, _)) => entries.push(Entry { key: Key::new(key.text.clone(), None), value }),
                None => items.push(value),
            }
            look.children.push(Look { key, ..own });
        }
    }

    fn reached(&mut self, end: Mark) {
        if let Some(line) = self.lines.last_mut() {
            line.end = end;
        }
    }
}

fn scalar(text: String, style: ScalarStyle) -> Scalar {
    let style = match style {
        ScalarStyle::SingleQuoted => Style::Single,
        ScalarStyle::DoubleQuoted => Style::Double,
        ScalarStyle::Literal => Style::Literal,
        ScalarStyle::Folded => Style::Folded,
        _ => return Scalar::plain(text),
    };
    Scalar::new(text, Tag::Str, style)
}

/// Gives each comment to an entry or item. One that follows a value closely and has a blank line after it, or that
/// is indented deeper than what comes next, is below the earlier entry; any other is above the next.
fn attach_comments(text: &str, lines: &[Line], root: &mut Look) {
    let source: Vec<&str> = text.lines().collect();
    let after = |mark: Mark| {
        source.get(mark.line as usize).map_or(String::new(), |line| line.chars().skip(mark.column as usize).collect())
    };
    let indent = |line: &str| line.len() - line.trim_start().len();
    // An item starts at its dash.
    let column = |line: &Line| (line.start.column as usize).saturating_sub(if line.is_item { 2 } else { 0 });
    for index in 0..=lines.len() {
        let previous = index.checked_sub(1).map(|at| &lines[at]);
        let next = lines.get(index);
        if previous.zip(next).is_some_and(|(previous, next)| previous.start.line == next.start.line) {
            continue;
        }
        let mut first = 0;
        if let Some(previous) = previous {
            let rest = after(previous.header.unwrap_or(previous.end));
            if let (Some(at), Some(look)) = (rest.find('#'), root.at(&previous.way)) {
                look.beside = Some(rest[at..].into());
            }
            first = previous.end.line as usize + usize::from(previous.header.is_none() || previous.end.column > 0);
        }
        let gap = source.get(first..next.map_or(source.len(), |next| next.start.line as usize)).unwrap_or_default();
        let is_comment = |line: &&str| line.trim_start().starts_with('#');
        let gap =
            if next.is_none() { gap.split(|line| line.starts_with("---")).next().unwrap_or_default() } else { gap };
        let mut rest: Vec<&str> =
            gap.iter().copied().filter(|line| is_comment(line) || line.trim().is_empty()).collect();
        let mut is_close = true;
        while let Some(previous) = previous.filter(|previous| !previous.opens) {
            let blank = rest.iter().take_while(|line| !is_comment(line)).count();
            let Some(depth) = rest.get(blank).map(|line| indent(line)) else { break };
            let aligned =
                |line: &&&str| is_comment(line) && (indent(line) == depth || indent(line) >= column(previous));
            let end = blank + rest[blank..].iter().take_while(aligned).count();
            let stands_apart = rest.get(end).map_or(next.is_none(), |line| !is_comment(line));
            let is_deeper = next.is_some_and(|next| depth > column(next));
            if !(is_deeper || (is_close && blank == 0 && stands_apart)) {
                break;
            }
            let encloses = |line: &&Line| previous.way.starts_with(&line.way) && !(line.is_item && line.opens);
            let owner = lines[..index].iter().rev().filter(encloses).find(|line| column(line) <= depth);
            if let Some(look) = root.at(&owner.unwrap_or(previous).way) {
                look.below.extend(rest[blank..end].iter().map(|line| line.trim_start().to_owned()));
            }
            rest.drain(..end);
            is_close = false;
        }
        let mut comments: Vec<String> =
            rest.iter().skip_while(|line| !is_comment(line)).map(|line| line.trim_start().into()).collect();
        comments.dedup_by(|later, earlier| later.is_empty() && earlier.is_empty());
        if previous.is_some() {
            comments.pop_if(|last| last.is_empty());
        }
        match next.and_then(|next| root.at(&next.way)) {
            Some(look) => look.above = comments,
            None => root.below = comments,
        }
    }
}
