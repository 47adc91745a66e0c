//! The grammars of `--set` and its relatives.

use super::values::{self, merge, over, quoted};
use crate::template::stack;
use crate::trace::{Action, Code, Place, Problem, Result};
use crate::yaml::{Key, Node, Pen, Scalar, Segment, Value};

const MAX_INDEX: usize = 65_536;
const MAX_LEVELS: usize = 30;

#[derive(Clone, Debug)]
pub enum SetGrammar {
    /// `--set`: integers, booleans and null have their types.
    Typed,
    /// `--set-string`.
    Strings,
    /// `--set-json`.
    Json,
    /// `--set-literal`: one assignment, with no escapes.
    Literal,
    /// The text is only a path, and this is its value: the content of a file, for `--set-file`.
    PathOf(Node),
}

pub(super) fn apply(mut values: Node, grammar: &SetGrammar, text: &Node) -> Result<Node> {
    let action = if matches!(grammar, SetGrammar::Json) { Action::Value } else { Action::Set };
    let pen = values::pen(action, text.at.map(|at| at.file));
    let mut parser = Parser { rest: text.text(), text, grammar, pen };
    if matches!(grammar, SetGrammar::Json) && parser.rest.trim_start().starts_with('{') {
        return Ok(merge(values, &parser.json()?));
    }
    while !parser.rest.is_empty() {
        let at = parser.place();
        let path = parser.path()?;
        let value = parser.value()?;
        assign(&mut values, &path, value, at).map_err(|fault| parser.invalid(fault))?;
    }
    Ok(values)
}

struct Parser<'a> {
    rest: &'a str,
    text: &'a Node,
    grammar: &'a SetGrammar,
    pen: Pen,
}

impl Parser<'_> {
    fn invalid(&self, message: &str) -> Problem {
        Problem::error(Code::InvalidValues, message).at(self.place()).hint("write it like a.b=1,c[0]=x,d={y,z}")
    }

    /// A text that is the whole of its line has columns of its own.
    fn place(&self) -> Option<Place> {
        let done = &self.text.text()[..self.text.text().len() - self.rest.len()];
        let at = self.text.at?;
        Some(if at.column == 1 { Place { column: 1 + done.chars().count() as u32, ..at } } else { at })
    }

    fn eat(&mut self, c: char) -> bool {
        self.rest.strip_prefix(c).map(|rest| self.rest = rest).is_some()
    }

    /// The text before the first of `stops` that has no backslash.
    fn until(&mut self, stops: &str) -> String {
        let mut text = String::new();
        let mut chars = self.rest.chars();
        while !chars.as_str().starts_with(|c| stops.contains(c)) {
            match chars.next() {
                Some('\\') if !matches!(self.grammar, SetGrammar::Literal) => text.extend(chars.next()),
                Some(c) => text.push(c),
                None => break,
            }
        }
        self.rest = chars.as_str();
        text
    }

    fn path(&mut self) -> Result<Vec<Segment>> {
        let mut path = Vec::new();
        loop {
            let stops = if matches!(self.grammar, SetGrammar::Literal) { "=[." } else { "=[.," };
            path.push(Segment::Key(self.until(stops).into()));
            while self.eat('[') {
                let index = self.until("]").parse().ok().filter(|index| *index <= MAX_INDEX && self.eat(']'));
                path.push(Segment::Index(index.ok_or_else(|| self.invalid("this is not an index of a list"))?));
            }
            if path.len() > MAX_LEVELS + 1 {
                return Err(self.invalid("this path is too long"));
            }
            if self.eat('=') || (self.rest.is_empty() && matches!(self.grammar, SetGrammar::PathOf(_))) {
                return Ok(path);
            }
            if !self.eat('.') {
                return Err(self.invalid("this key has no value"));
            }
        }
    }

    fn value(&mut self) -> Result<Node> {
        let at = self.place();
        let value = match self.grammar {
            SetGrammar::PathOf(value) => return Ok(stack(value, None, &self.pen)),
            SetGrammar::Literal => {
                let text = std::mem::take(&mut self.rest);
                self.leaf(quoted(text), at)
            }
            SetGrammar::Json => self.json()?,
            _ if self.rest.starts_with('{') => {
                self.eat('{');
                let mut items = vec![self.scalar(",}")];
                while self.eat(',') {
                    items.push(self.scalar(",}"));
                }
                if !self.eat('}') {
                    return Err(self.invalid("this list is never closed"));
                }
                Node::list(items, at)
            }
            _ => self.scalar(","),
        };
        self.eat(',');
        Ok(value)
    }

    fn scalar(&mut self, stops: &str) -> Node {
        let at = self.place();
        let text = self.until(stops);
        let word = text.to_ascii_lowercase();
        let scalar = match text.parse::<i64>() {
            _ if !matches!(self.grammar, SetGrammar::Typed) => quoted(&text),
            _ if matches!(word.as_str(), "true" | "false" | "null" | "0") => Scalar::plain(word),
            Ok(number) if !text.starts_with('0') => Scalar::plain(number.to_string()),
            _ => quoted(&text),
        };
        self.leaf(scalar, at)
    }

    fn leaf(&self, scalar: Scalar, at: Option<Place>) -> Node {
        self.with_history(Node::scalar(scalar, at))
    }

    /// What was known of the whole text, such as that it is a secret, holds for each value in it.
    fn with_history(&self, leaf: Node) -> Node {
        let inherited = stack(&Node { write: self.text.write.clone(), ..leaf.clone() }, None, &self.pen);
        let is_marked = inherited.last_step().cause.is_some_and(|cause| cause.action == self.pen.cause().action);
        if is_marked { inherited } else { self.pen.record(Some(inherited), leaf, &[]) }
    }

    fn json(&mut self) -> Result<Node> {
        self.rest = self.rest.trim_start();
        let at = self.place();
        if self.rest.is_empty() || self.rest.starts_with(',') {
            return Ok(self.leaf(Scalar::plain("null"), at));
        }
        let mut stream = serde_json::Deserializer::from_str(self.rest).into_iter::<serde_json::Value>();
        let json = stream.next().and_then(|json| json.ok()).ok_or_else(|| self.invalid("this is not JSON"))?;
        self.rest = self.rest[stream.byte_offset()..].trim_start();
        let tree = crate::yaml::from_json(&json, at);
        let mut stamp = |leaf: &Node| {
            let is_string = leaf.as_scalar().is_some_and(|scalar| scalar.tag == crate::yaml::Tag::Str);
            let value = if is_string { Value::Scalar(quoted(leaf.text())) } else { leaf.value.clone() };
            Some(self.with_history(Node { value, ..leaf.clone() }))
        };
        Ok(tree.map_scalars(&mut stamp).unwrap_or(tree))
    }
}

/// The error says what is wrong with the path.
fn assign(node: &mut Node, path: &[Segment], value: Node, at: Option<Place>) -> Result<(), &'static str> {
    let Some((segment, rest)) = path.split_first() else {
        *node = over(&value, node).filter(|_| node.at.is_some()).unwrap_or(value);
        return Ok(());
    };
    let fresh = || match rest.first() {
        Some(Segment::Key(_)) => Node::map(Vec::new(), at),
        Some(_) => Node::list(Vec::new(), at),
        None => Node::null(None),
    };
    let mut dropped = fresh();
    let child = match segment {
        Segment::Index(index) if node.is_list() => {
            let mut items = node.items().to_vec();
            items.resize(items.len().max(index + 1), Node::null(at));
            let is_replaced =
                items[*index].is_null() || (matches!(rest.first(), Some(Segment::Key(_))) && !items[*index].is_map());
            if is_replaced {
                items[*index] = fresh();
            }
            *node = Node::list(items, node.at);
            node.child_mut(*index)
        }
        // Helm reads on below an empty key, and stores nothing.
        Segment::Key(key) if key.is_empty() && node.is_map() => Some(&mut dropped),
        Segment::Key(key) if node.is_map() => {
            if node.get(key).is_none() {
                node.graft(Key::new(key.clone(), at), fresh());
            }
            node.get_mut(key)
        }
        _ => None,
    };
    let child = child.ok_or("this path leads through a value of another type")?;
    assign(child, rest, value, at)?;
    match (segment, rest.first()) {
        (Segment::Key(_), Some(Segment::Key(_))) if child.is_empty() => Err("this path has an empty key"),
        _ => Ok(()),
    }
}
