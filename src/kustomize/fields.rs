//! Reading a kustomization's fields, or a plugin's, as typed values that keep their places.

use std::fmt;
use std::ops::Deref;

use smol_str::SmolStr;

use crate::objects::{Criterion, Gvk, Selector, SelectorField};
use crate::trace::{Code, Place, Problem, Result, nearest};
use crate::yaml::{Entry, Key, Node, Scalar, Typed, Value, check_keys};

/// A string, and where it is written.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Text {
    pub value: SmolStr,
    pub at: Option<Place>,
}

impl Deref for Text {
    type Target = SmolStr;

    fn deref(&self) -> &SmolStr {
        &self.value
    }
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.value.fmt(f)
    }
}

impl Text {
    pub fn node(&self) -> Node {
        Node::string(self.value.clone(), self.at)
    }
}

/// Kustomize is strict about some files and lax about others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rigour {
    /// A kustomization: no unknown fields, and a string must be written as one.
    Strict,
    /// A `configurations` file: no unknown or repeated fields, but a number will do for a string.
    KnownFields,
    /// A plugin's settings or a replacement file.
    Lax,
}

#[derive(Clone, Copy)]
pub struct Fields<'a> {
    pub node: &'a Node,
    pub rigour: Rigour,
}

/// Field names match in any case, and of a repeated one the last counts.
pub fn lookup<'a>(node: &'a Node, key: &str) -> Option<&'a Node> {
    let entry = node.entries().iter().rfind(|entry| entry.key.text.eq_ignore_ascii_case(key))?;
    Some(&entry.value).filter(|value| !value.is_null())
}

impl<'a> Fields<'a> {
    /// `name` says what the map is, for messages.
    pub fn new(node: &'a Node, name: &str, known: &[&str], rigour: Rigour) -> Result<Self> {
        if !node.is_map() && !node.is_null() {
            let problem = wrong_type(node, name, "a map");
            if node.text().ends_with(".yaml") && known.contains(&"path") {
                return Err(problem.hint(format!("write `path: {}`", node.text())));
            }
            return Err(problem.hint(format!("its fields are {}", known.join(", "))));
        }
        let unknown =
            node.entries().iter().find(|entry| !known.iter().any(|key| entry.key.text.eq_ignore_ascii_case(key)));
        if let Some(key) = unknown.map(|entry| &entry.key).filter(|_| rigour != Rigour::Lax) {
            let hint = match nearest(&key.text, known.iter().copied()).first() {
                Some(near) => format!("did you mean `{near}`?"),
                None if key.text == "spec" => "a Flux Kustomization is a manifest: give its file another name".into(),
                None if known.contains(&"pairs") => "labels go under `pairs:`".into(),
                None => format!("check its indent; the fields here are {}", known.join(", ")),
            };
            return Err(Problem::error(Code::UnknownField, format!("{name} has no field `{}`", key.text))
                .at(key.at)
                .hint(hint));
        }
        if rigour == Rigour::KnownFields {
            check_keys(node.entries())?;
        }
        Ok(Self { node, rigour })
    }

    pub fn at(&self) -> Option<Place> {
        self.node.at
    }

    /// A field that is present and not null.
    pub fn node(&self, key: &str) -> Option<&'a Node> {
        lookup(self.node, key)
    }

    /// A string that is present and not empty.
    pub fn text(&self, key: &str) -> Result<Option<Text>> {
        Ok(self.node(key).map(|node| self.as_text(node, key)).transpose()?.filter(|text| !text.is_empty()))
    }

    /// A string, empty where it is missing.
    pub fn string(&self, key: &str) -> Result<SmolStr> {
        Ok(self.text(key)?.unwrap_or_default().value)
    }

    pub fn texts(&self, key: &str) -> Result<Vec<Text>> {
        self.list(key)?.iter().map(|item| self.as_text(item, key)).collect()
    }

    pub fn flag(&self, key: &str) -> Result<bool> {
        self.node(key).map_or(Ok(false), |node| match setting(node) {
            Some(Typed::Bool(value)) => Ok(value),
            _ => Err(wrong_type(node, key, "true or false").hint("write it without quotes")),
        })
    }

    pub fn integer(&self, key: &str) -> Result<i64> {
        self.node(key).map_or(Ok(0), |node| {
            let whole = setting(node)
                .and_then(|value| if let Typed::Int(value) = value { i64::try_from(value).ok() } else { None });
            whole.ok_or_else(|| wrong_type(node, key, "a whole number").hint("write it without quotes"))
        })
    }

    /// A map of strings, sorted by key.
    pub fn pairs(&self, key: &str) -> Result<Vec<(Text, Text)>> {
        let Some(node) = self.node(key) else { return Ok(Vec::new()) };
        if !node.is_map() {
            return Err(wrong_type(node, key, "a map").hint("write `key: value` lines, with no dashes"));
        }
        let mut pairs = Vec::with_capacity(node.entries().len());
        for entry in node.entries().iter().rev() {
            let name = Text { value: entry.key.as_setting(), at: entry.key.at };
            pairs.push((name, self.as_text(&entry.value, &entry.key.text)?));
        }
        pairs.sort_by(|a, b| a.0.value.cmp(&b.0.value));
        pairs.dedup_by(|later, first| later.0.value == first.0.value);
        Ok(pairs)
    }

    pub fn child(&self, key: &str, known: &[&str]) -> Result<Option<Self>> {
        self.node(key).map(|node| Self::new(node, key, known, self.rigour)).transpose()
    }

    pub fn children(&self, key: &str, known: &[&str]) -> Result<Vec<Self>> {
        let items = self.list(key)?;
        let name = if items.is_empty() { String::new() } else { format!("an entry of {key}") };
        items.iter().map(|item| Self::new(item, &name, known, self.rigour)).collect()
    }

    pub fn list(&self, key: &str) -> Result<&'a [Node]> {
        match self.node(key) {
            Some(node) if !node.is_list() => Err(wrong_type(node, key, "a list").hint("start each entry with `- `")),
            node => Ok(node.map(Node::items).unwrap_or_default()),
        }
    }

    pub fn gvk(&self) -> Result<Gvk> {
        let own = self.of_identity();
        Ok(Gvk { group: own.string("group")?, version: own.string("version")?, kind: own.string("kind")? })
    }

    /// For the fields that say which object is meant, where no file may have a number for a string.
    pub fn of_identity(self) -> Self {
        Self { rigour: Rigour::Strict, ..self }
    }

    /// These fields as a selector: see [`SELECTOR`].
    pub fn selector(&self) -> Result<Selector> {
        let mut criteria = Vec::new();
        for field in SelectorField::ALL {
            let own = if SelectorField::IDENTITY.contains(&field) { self.of_identity() } else { *self };
            criteria.extend(own.text(field.key())?.map(|text| Criterion::new(field, &text, text.at)).transpose()?);
        }
        Ok(Selector { criteria, at: self.at() })
    }

    pub fn as_text(&self, node: &Node, name: &str) -> Result<Text> {
        let value = match setting(node) {
            Some(Typed::Null) => SmolStr::default(),
            Some(Typed::Str(_)) => node.as_scalar().map(|scalar| scalar.text.clone()).unwrap_or_default(),
            // Kustomize keeps only the digits of a 32-bit float.
            Some(Typed::Float(value)) if self.rigour != Rigour::Strict => {
                Typed::Float((value as f32).to_string().parse().unwrap_or(value)).to_text().into()
            }
            Some(other) if self.rigour != Rigour::Strict => other.to_text().into(),
            Some(_) => {
                return Err(wrong_type(node, name, "a string").hint(format!("put it in quotes: \"{}\"", node.text())));
            }
            None => {
                return Err(wrong_type(node, name, "a string").hint(match name {
                    "literals" => "write KEY=value, in quotes if it holds `: `",
                    _ => "check the indent; text of several lines needs `|` before it",
                }));
            }
        };
        Ok(Text { value, at: node.at })
    }
}

pub const SELECTOR: &[&str] = &["group", "version", "kind", "name", "namespace", "labelSelector", "annotationSelector"];

/// A tree as it is once read as YAML 1.1 and turned into JSON: a bare `off` is false, and of a repeated key the last counts.
pub fn as_json(node: &Node) -> Node {
    match &node.value {
        Value::Scalar(scalar) if scalar.is_negative_zero() => node.clone(),
        Value::Scalar(scalar) => Node::scalar(Scalar::from_typed(&scalar.typed_as_setting()), node.at).through_json(),
        Value::List(_) => Node::list(node.items().iter().map(as_json).collect(), node.at),
        Value::Map(_) => {
            let mut map = Node::map(Vec::new(), node.at);
            node.entries()
                .iter()
                .for_each(|Entry { key, value }| map.graft(Key::new(key.as_setting(), key.at), as_json(value)));
            map
        }
    }
}

fn setting(node: &Node) -> Option<Typed<'_>> {
    node.as_scalar().map(|scalar| scalar.typed_as_setting())
}

fn wrong_type(node: &Node, name: &str, wanted: &str) -> Problem {
    let found = match setting(node) {
        Some(Typed::Bool(_)) => "a boolean",
        Some(Typed::Int(_) | Typed::Float(_)) => "a number",
        _ => node.kind_name(),
    };
    Problem::error(Code::WrongType, format!("{name} must be {wanted}, and this reads as {found}")).at(node.at)
}
