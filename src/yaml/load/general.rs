//! The whole of YAML, from the events of a port of libyaml, from which kustomize's own parser descends.

mod dialect;

use std::sync::Arc;

use base64::Engine;
use libyaml_safer::{Event, EventData, Mark, Parser, ScalarStyle};
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;

use super::{Dialect, MAX_ALIASED_VALUES, MAX_DEPTH, Origin, place_under_key, position};
use crate::trace::{Action, Cause, Code, OrAt, Place, Problem, Result, nearest};
use crate::yaml::dollars::Dollars;
use crate::yaml::{Entry, Key, Node, Pen, Scalar, Style, Tag};

/// How many bytes may be read again in one document, as each respelling starts it over.
const MAX_REREAD_BYTES: usize = 16 << 20;

pub(super) fn parse(text: &str, origin: Origin, dialect: Dialect) -> Result<Vec<Node>> {
    check_characters(text, origin)?;
    // The parser panics on some texts that end without a newline.
    let padded = !text.ends_with('\n');
    let mut text = if padded { format!("{text}\n") } else { text.to_owned() };
    let mut reread = 0;
    loop {
        let mut parser = Parser::new();
        parser.set_input(text.as_bytes());
        let mut composer = Composer {
            parser,
            text: &text,
            lines: text.split('\n').collect(),
            padded,
            dialect,
            respelled: reread > 0,
            failure: None,
            origin,
            anchors: FxHashMap::default(),
            aliased_nodes: 0,
        };
        let documents = composer.documents();
        reread += text.len();
        let failure = composer.failure.filter(|_| reread < MAX_REREAD_BYTES);
        match failure.and_then(|error| dialect::respell(&text, &error, !dialect.is_of_kustomize())) {
            Some(respelled) => text = respelled,
            None => return documents,
        }
    }
}

fn check_characters(text: &str, origin: Origin) -> Result<()> {
    let refused = |c: char| (c.is_control() && !"\t\n\r\u{85}".contains(c)) || matches!(c, '\u{fffe}' | '\u{ffff}');
    let Some((offset, c)) = text.char_indices().find(|(_, c)| refused(*c)) else { return Ok(()) };
    let (line, column) = position(&text[..offset]);
    Err(Problem::error(Code::ControlCharacter, format!("YAML cannot hold the control character U+{:04X}", c as u32))
        .at(origin.place(line, column))
        .hint("remove it, or write it as an escape inside double quotes"))
}

struct Composer<'a> {
    parser: Parser<&'a [u8]>,
    text: &'a str,
    lines: Vec<&'a str>,
    /// Whether the final newline is ours.
    padded: bool,
    dialect: Dialect,
    respelled: bool,
    failure: Option<libyaml_safer::Error>,
    origin: Origin,
    anchors: FxHashMap<String, Node>,
    aliased_nodes: usize,
}

impl Composer<'_> {
    fn documents(&mut self) -> Result<Vec<Node>> {
        if let Some(error) = dialect::tag_before_comma(self.text) {
            return Err(self.syntax_error(&error));
        }
        let mut documents = Vec::new();
        loop {
            match self.next()?.data {
                EventData::DocumentStart { .. } => {
                    let event = self.next()?;
                    documents.push(self.node(event, 0, false)?);
                    if self.dialect.is_of_kustomize() {
                        return Ok(documents);
                    }
                }
                EventData::StreamEnd => return Ok(documents),
                _ => {}
            }
        }
    }

    fn next(&mut self) -> Result<Event> {
        self.parser.parse().map_err(|error| {
            let problem = self.syntax_error(&error);
            self.failure = Some(error);
            problem
        })
    }

    /// Refuses what YAML allows and kustomize does not.
    fn check_scalar(&self, value: &str, style: ScalarStyle, [start, end]: [Mark; 2], in_flow: bool) -> Result<()> {
        let source = || self.text.get(start.index as usize..end.index as usize).unwrap_or_default();
        let escapes_slash = || source().split("\\\\").any(|part| part.contains("\\/"));
        let (message, hint) = match style {
            _ if !self.dialect.is_of_kustomize() => return Ok(()),
            ScalarStyle::Plain if in_flow && value.contains('?') => {
                ("inside brackets, a value with a `?` needs quotes", "put it in quotes")
            }
            ScalarStyle::DoubleQuoted if value.contains('/') && escapes_slash() => {
                ("kustomize does not know the escape \\/", "write a plain /")
            }
            _ => return Ok(()),
        };
        Err(Problem::error(Code::YamlSyntax, message).at(self.place(start)).hint(hint))
    }

    fn place(&self, mark: Mark) -> Option<Place> {
        self.origin.place(mark.line as u32, mark.column as u32)
    }

    fn node(&mut self, event: Event, depth: usize, in_flow: bool) -> Result<Node> {
        let at = self.place(event.start_mark);
        if depth > MAX_DEPTH {
            return Err(too_deep(at));
        }
        let (anchor, node) = match event.data {
            EventData::Alias { anchor } => return self.alias(&anchor, at, depth),
            EventData::Scalar { anchor, tag, value, style, .. } => {
                self.check_scalar(&value, style, [event.start_mark, event.end_mark], in_flow)?;
                let value = if self.respelled { dialect::restore(&value) } else { value };
                let scalar = self.scalar(value, style, event.start_mark, event.end_mark, in_flow);
                (anchor, Node::scalar(with_tag(scalar, tag.as_deref()).or_at(at)?, at))
            }
            EventData::SequenceStart { anchor, style, .. } => {
                (anchor, Node::list(self.items(depth, style == libyaml_safer::SequenceStyle::Flow)?, at))
            }
            EventData::MappingStart { anchor, style, .. } => {
                (anchor, Node::map(self.entries(depth, style == libyaml_safer::MappingStyle::Flow)?, at))
            }
            _ => return Err(Problem::error(Code::YamlSyntax, "a value is missing here").at(at)),
        };
        if let Some(anchor) = anchor {
            self.anchors.insert(anchor, node.clone());
        }
        Ok(node)
    }

    fn scalar(&self, mut value: String, style: ScalarStyle, start: Mark, end: Mark, in_flow: bool) -> Scalar {
        let style = match style {
            // Kustomize prints a value that was left out inside braces as an empty string.
            ScalarStyle::Plain if in_flow && value.is_empty() => return Scalar::new("", Tag::Null, Style::Single),
            ScalarStyle::SingleQuoted => return Scalar::new(value, Tag::Str, Style::Single),
            ScalarStyle::DoubleQuoted => return Scalar::new(value, Tag::Str, Style::Double),
            ScalarStyle::Literal => Style::Literal,
            ScalarStyle::Folded => Style::Folded,
            _ if in_flow => return Scalar::in_brackets(value),
            _ => return Scalar::plain(value),
        };
        let own_lines = self.lines.get(start.line as usize + 1..).unwrap_or_default();
        let first_line = value.split('\n').zip(own_lines).find(|(line, _)| !line.is_empty());
        let spaces = |line: &str| line.len() - line.trim_start_matches(' ').len();
        let indent = first_line.map_or(0, |(line, source)| spaces(source).saturating_sub(spaces(line)));
        if self.padded && end.index as usize >= self.text.len() {
            let last_line = self.lines[self.lines.len() - 2];
            let keeps_all = self.lines.get(start.line as usize).is_some_and(|header| {
                header.chars().skip(start.column as usize).take_while(|c| *c != '#').any(|c| c == '+')
            });
            let in_block = last_line.len() > indent && last_line.bytes().take(indent).all(|byte| byte == b' ');
            if (in_block || keeps_all) && value.ends_with('\n') {
                value.pop();
            }
        }
        let is_own = |(line, source): (&str, &&str)| line.is_empty() || source.get(indent..) == Some(line);
        let keeps_lines = style == Style::Literal || value.split('\n').zip(own_lines).all(is_own);
        let indent = if keeps_lines { u16::try_from(indent).unwrap_or(0) } else { 0 };
        let dollars = if keeps_lines { Dollars::default() } else { Dollars::of(&value, own_lines.iter().copied()) };
        Scalar { indent, dollars, ..Scalar::new(value, Tag::Str, style) }
    }

    fn items(&mut self, depth: usize, in_flow: bool) -> Result<Vec<Node>> {
        let mut items = Vec::new();
        loop {
            match self.next()? {
                Event { data: EventData::SequenceEnd, .. } => return Ok(items),
                event => items.push(self.node(event, depth + 1, in_flow)?),
            }
        }
    }

    fn entries(&mut self, depth: usize, in_flow: bool) -> Result<Vec<Entry>> {
        let mut entries = Vec::new();
        let mut merges = Vec::new();
        loop {
            let key = match self.next()? {
                Event { data: EventData::MappingEnd, .. } => break,
                event => self.node(event, depth + 1, in_flow)?,
            };
            let event = self.next()?;
            let mut value = self.node(event, depth + 1, in_flow)?;
            let Some(scalar) = key.as_scalar() else {
                return Err(Problem::error(Code::KeyNotString, format!("{} is used as a key", key.kind_name()))
                    .at(key.at)
                    .hint("quote a value that starts with `{` or `[`, such as a {{ template }}"));
            };
            if scalar.text != "<<" || scalar.style != Style::Plain {
                place_under_key(&mut value, key.at);
                entries.push(Entry { key: Key::of(scalar.clone(), key.at), value });
            } else if merges.is_empty() || self.dialect.merges_in_order() {
                let overwritten = if self.dialect.merges_in_order() { entries.len() } else { 0 };
                merges.push((value, key.at, overwritten));
            } else {
                return Err(Problem::error(Code::DuplicateKey, "the merge key << appears twice in one map")
                    .at(key.at)
                    .hint("merge several maps with one list, as in `<<: [*a, *b]`"));
            }
        }
        // The last merge key wins, so it goes first.
        let mut merged = FxHashSet::default();
        for (maps, at, overwritten) in merges.iter().rev() {
            inherit(&mut entries, maps, *at, *overwritten, &mut merged)?;
        }
        Ok(entries)
    }

    fn alias(&mut self, name: &str, at: Option<Place>, depth: usize) -> Result<Node> {
        let Some(node) = self.anchors.get(name) else {
            return Err(Problem::error(
                Code::YamlSyntax,
                format!("the alias *{name} has no finished anchor before it"),
            )
            .at(at)
            .hints(nearest(name, self.anchors.keys()).iter().map(|near| format!("did you mean *{near}?")))
            .hint("an anchor holds only in its own document; quote a value that starts with `*`"));
        };
        let (size, height) = node.measure();
        self.aliased_nodes += size;
        if depth + height > MAX_DEPTH {
            return Err(too_deep(at));
        }
        if self.aliased_nodes > MAX_ALIASED_VALUES {
            return Err(Problem::error(Code::Limit, format!("aliases expand to over {MAX_ALIASED_VALUES} values"))
                .at(at)
                .hint("look for anchors that are built from many aliases of one another"));
        }
        Ok(copied(node, &Arc::new(Cause { entry: at, detail: name.into(), ..Cause::of(Action::Alias) })))
    }

    fn syntax_error(&self, error: &libyaml_safer::Error) -> Problem {
        let said = error.problem();
        let context = error.context().unwrap_or_default();
        // These two are noticed far from their cause.
        let began_wrong = said.contains("expected ':'") || said.contains("end of stream");
        let mark = if began_wrong { error.context_mark() } else { error.problem_mark() }.unwrap_or_default();
        let last_line = self.lines.len().saturating_sub(2);
        let line = (mark.line as usize).min(last_line);
        let on_tab = self.lines[line].chars().nth(mark.column as usize) == Some('\t') || said.contains("tab");
        let (message, hint) = match said {
            _ if self.lines[line].starts_with("<<<<<<< ") => ("this is a merge conflict", "resolve it"),
            _ if self.lines[line].trim_start_matches(' ').starts_with('\u{a0}') => {
                ("a no-break space (U+00A0) is used to indent", "type the indent again, with plain spaces")
            }
            _ if context.contains("alias") || context.contains("anchor") => {
                ("a value that starts with `*` or `&` is read as an alias or an anchor", "quote it")
            }
            _ if on_tab => ("a tab is used to indent", "indent with spaces"),
            _ if said.contains("mapping values") => {
                ("a `: ` is not allowed here", "check this line's indent, or quote a value that contains `: `")
            }
            _ if said.contains("expected ':'") => ("this key has no `:`", "write `key: value`, or indent the line"),
            _ if said.contains("end of stream") => ("this quote is never closed", "add the closing quote"),
            _ if said.contains("expected key") || said.contains("'-' indicator") => {
                ("this does not line up with the entries above it", "give siblings the same indent, and check quotes")
            }
            _ if said.contains("expected ','") => {
                ("a bracket is not closed, or a comma is missing", "check the brackets")
            }
            _ if said.contains("cannot start any token") => ("a value cannot start with this character", "quote it"),
            _ if said.contains("escape") => (said, "double the backslash, or use single quotes"),
            _ => (said, "check the indent and the quotes around this place"),
        };
        let at = self.origin.place(line as u32, mark.column as u32);
        let began = error.context_mark().filter(|began| began.line != mark.line).and_then(|began| self.place(began));
        let role = context.trim_start_matches("while parsing ").trim_start_matches("while scanning ");
        Problem::error(Code::YamlSyntax, message)
            .at(at)
            .related(began, format!("inside {role} that starts here"))
            .hint(hint)
    }
}

fn too_deep(at: Option<Place>) -> Problem {
    Problem::error(Code::Limit, format!("maps and lists are nested over {MAX_DEPTH} deep"))
        .at(at)
        .hint("look for brackets that are never closed")
}

fn with_tag(scalar: Scalar, tag: Option<&str>) -> Result<Scalar> {
    let Some(tag) = tag.filter(|tag| *tag != "!") else { return Ok(scalar) };
    let tag = match tag.strip_prefix("tag:yaml.org,2002:") {
        Some("int") => Tag::Int,
        Some("float") => Tag::Float,
        Some("bool") => Tag::Bool,
        Some("null") => Tag::Null,
        Some("timestamp") => Tag::Timestamp,
        Some("merge") => return Ok(scalar),
        Some("binary") => {
            let packed: String = scalar.text.split_whitespace().collect();
            let bytes = base64::engine::general_purpose::STANDARD.decode(packed);
            let invalid =
                |_| Problem::error(Code::YamlSyntax, "this is not base64").hint("correct it, or remove !!binary");
            return Ok(Scalar::new(String::from_utf8_lossy(&bytes.map_err(invalid)?), Tag::Str, Style::Double));
        }
        _ if scalar.style == Style::Plain => return Ok(Scalar::new(scalar.text, Tag::Str, Style::Double)),
        _ => return Ok(Scalar { tag: Tag::Str, ..scalar }),
    };
    Ok(Scalar::new(scalar.text, tag, Style::Plain))
}

/// A copy whose leaves say how they got here. Their places stay at the anchor, which is where to edit them.
fn copied(node: &Node, cause: &Arc<Cause>) -> Node {
    let pen = Pen::new(cause.clone());
    let stamp = &mut |leaf: &Node| Some(pen.record(Some(leaf.clone()), leaf.clone(), &[]));
    node.map_scalars(stamp).unwrap_or_else(|| node.clone())
}

/// Adds what a merge key brings, but for the keys that are `merged` already. Earlier maps win over later ones, and the
/// map's own keys win, but for the first `overwritten` of them.
fn inherit(
    entries: &mut Vec<Entry>,
    maps: &Node,
    at: Option<Place>,
    overwritten: usize,
    merged: &mut FxHashSet<SmolStr>,
) -> Result<()> {
    for map in if maps.is_list() { maps.items() } else { std::slice::from_ref(maps) } {
        if !map.is_map() {
            return Err(Problem::error(
                Code::YamlSyntax,
                format!("the merge key << takes maps, not {}", map.kind_name()),
            )
            .at(at)
            .hint("write `<<: *anchor`, where the anchor is on a map"));
        }
        for entry in map.entries().iter().filter(|entry| merged.insert(entry.key.text.clone())) {
            let brought = || Entry { key: entry.key.clone(), value: as_merged(&entry.value, at) };
            match entries.iter().rposition(|own| own.key.text == entry.key.text) {
                Some(own) if own < overwritten => entries[own] = brought(),
                Some(_) => {}
                None => entries.push(brought()),
            }
        }
    }
    Ok(())
}

/// `<<: *anchor` is one step to a reader, so the alias's step becomes the merge's.
fn as_merged(node: &Node, at: Option<Place>) -> Node {
    let restamp = &mut |leaf: &Node| {
        let write = leaf.write.as_ref()?;
        let cause = Arc::new(Cause { action: Action::MergeKey, entry: at, ..Cause::clone(&write.cause) });
        Some(Pen::new(cause).record(write.before.clone(), leaf.clone(), &[]))
    };
    node.map_scalars(restamp).unwrap_or_else(|| node.clone())
}
