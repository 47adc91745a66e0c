//! Between nodes and JSON.

use serde_json::Value as Json;

use super::emit::style_for;
use super::{Node, Scalar, Style, Tag, Typed, Value, number, sorted_entries};
use crate::trace::Place;

/// The printed value of a node, with keys in output order.
pub fn to_json(node: &Node) -> Json {
    match &node.value {
        Value::Map(_) => sorted_entries(node).iter().map(|e| (e.key.text.to_string(), to_json(&e.value))).collect(),
        Value::List(_) => node.items().iter().map(to_json).collect(),
        Value::Scalar(scalar) => match scalar.typed() {
            Typed::Null => Json::Null,
            Typed::Bool(value) => value.into(),
            Typed::Int(value) => serde_json::Number::from_i128(value).map_or(Json::Null, Json::Number),
            Typed::Float(value) => value.into(),
            Typed::Str(text) => text.into(),
        },
    }
}

/// A tree whose nodes all have the place `at`.
pub fn from_json(json: &Json, at: Option<Place>) -> Node {
    match json {
        Json::Object(map) => Node::map_of(map.iter().map(|(key, value)| (key.as_str(), from_json(value, at))), at),
        Json::Array(items) => Node::list(items.iter().map(|item| from_json(item, at)).collect(), at),
        Json::String(text) => Node::string(text.as_str(), at),
        other => Node::scalar(Scalar::plain(other.to_string()), at),
    }
}

/// JSON text as Go writes it: keys in byte order, and `<`, `>` and `&` escaped. An `indent` of 0 is compact.
pub fn go_json(node: &Node, indent: usize) -> String {
    let mut out = String::new();
    write_node(&mut out, node, indent, 0);
    out
}

fn write_node(out: &mut String, node: &Node, indent: usize, depth: usize) {
    let (brackets, mut children): (_, Vec<_>) = match &node.value {
        Value::Map(map) => (['{', '}'], map.entries().iter().map(|e| (Some(e.key.text.as_str()), &e.value)).collect()),
        Value::List(list) => (['[', ']'], list.items.iter().map(|item| (None, item)).collect()),
        Value::Scalar(scalar) => {
            return match scalar.typed() {
                _ if scalar.is_negative_zero() => out.push_str("-0"),
                Typed::Str(text) => write_string(out, &text),
                Typed::Float(value) => out.push_str(&number::format_json_float(value)),
                other => out.push_str(&other.to_text()),
            };
        }
    };
    children.sort_by_key(|(key, _)| *key);
    let new_line = |out: &mut String, depth: usize| {
        if indent > 0 {
            out.push('\n');
            out.extend(std::iter::repeat_n(' ', indent * depth));
        }
    };
    out.push(brackets[0]);
    for (index, (key, child)) in children.iter().enumerate() {
        if index > 0 {
            out.push(',');
        }
        new_line(out, depth + 1);
        if let Some(key) = key {
            write_string(out, key);
            out.push_str(if indent > 0 { ": " } else { ":" });
        }
        write_node(out, child, indent, depth + 1);
    }
    if !children.is_empty() {
        new_line(out, depth);
    }
    out.push(brackets[1]);
}

fn write_string(out: &mut String, text: &str) {
    out.push('"');
    for c in text.chars() {
        match c {
            '"' => out.push_str("\\\""),
            '\\' => out.push_str("\\\\"),
            '\n' => out.push_str("\\n"),
            '\r' => out.push_str("\\r"),
            '\t' => out.push_str("\\t"),
            '\u{8}' => out.push_str("\\b"),
            '\u{c}' => out.push_str("\\f"),
            '\0'..' ' | '<' | '>' | '&' | '\u{2028}' | '\u{2029}' => out.push_str(&format!("\\u{:04x}", c as u32)),
            _ => out.push(c),
        }
    }
    out.push('"');
}

/// Kustomize sends objects through JSON in three ways. Each keeps places and histories, and loses the author's quotes
/// and spellings. Later steps can tell, since a patched field keeps its quotes and a replacement copies text.
impl Node {
    /// As printed and read back.
    pub fn through_json(&self) -> Node {
        self.respelled(printed)
    }

    /// As a JSON patch leaves it: every number has been a float.
    pub fn through_json_patch(&self) -> Node {
        self.respelled(|scalar| match scalar.tag {
            _ if scalar.is_negative_zero() => Some(Scalar::plain("-0")),
            Tag::Int | Tag::Float => match scalar.try_typed()? {
                Typed::Int(whole) => Some(Scalar::from_typed(&Typed::Float(whole as f64))),
                _ => printed(scalar),
            },
            _ => printed(scalar),
        })
    }

    /// As JSON text that is read as YAML, which is how the items of a list are taken out: every string has quotes.
    pub fn as_json_text(&self) -> Node {
        self.respelled(|scalar| match scalar.try_typed()? {
            _ if scalar.tag == Tag::Str => Some(Scalar::new(scalar.text.clone(), Tag::Str, Style::Double)),
            _ if scalar.is_negative_zero() => Some(Scalar::plain("-0")),
            _ if scalar.tag == Tag::Null => Some(Scalar::plain("null")),
            Typed::Str(text) => Some(Scalar::new(text, Tag::Str, Style::Double)),
            Typed::Float(value) => Some(Scalar::plain(number::format_json_float(value))),
            other => Some(Scalar::from_typed(&other)),
        })
    }

    /// With each field holding a value of its own, as after any trip through JSON.
    pub fn unshared(&self) -> Node {
        self.respelled(|_| None)
    }

    fn respelled(&self, respell: impl Fn(&Scalar) -> Option<Scalar>) -> Node {
        let changed = self.map_scalars(&mut |node| {
            let old = node.as_scalar()?;
            let new = respell(old).or_else(|| old.shared.then(|| Scalar { shared: false, ..old.clone() }));
            let new = new.filter(|new| new != old)?;
            Some(Node { value: Value::Scalar(new), ..node.clone() })
        });
        changed.unwrap_or_else(|| self.clone())
    }
}

/// `None` where it is known to stay as it is.
fn printed(scalar: &Scalar) -> Option<Scalar> {
    let stays = || match scalar.style {
        Style::Plain => style_for(&scalar.text) == Style::Plain,
        style => style == Style::Literal && scalar.text.contains('\n'),
    };
    if scalar.tag == Tag::Str && stays() {
        return None;
    }
    let mut new = Scalar::from_typed(&scalar.try_typed()?);
    if new.tag == Tag::Str {
        new.style = style_for(&new.text);
    }
    Some(new)
}
