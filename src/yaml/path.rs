//! Field paths, as in `spec.containers[name=web].ports[0]` and `metadata.labels["a.b/c"]`.

use std::fmt;

use rustc_hash::FxHashSet;
use smol_str::SmolStr;

use super::{Node, Value};
use crate::trace::{Code, Problem, Result};

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Segment {
    Key(SmolStr),
    Index(usize),
    /// The first item whose `key` has this text.
    Match {
        key: SmolStr,
        value: SmolStr,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FieldPath(pub Vec<Segment>);

impl Segment {
    /// The position of the child that this segment names, among `node.children()`.
    pub fn position(&self, node: &Node) -> Option<usize> {
        match self {
            Self::Key(key) => node.position(key),
            Self::Index(index) => (*index < node.items().len()).then_some(*index),
            Self::Match { key, value } if key == "name" => node.position_of_name(value),
            Self::Match { key, value } => {
                node.items().iter().position(|item| item.get(key).is_some_and(|found| found.text() == value))
            }
        }
    }

    pub fn find<'a>(&self, node: &'a Node) -> Option<&'a Node> {
        let index = self.position(node)?;
        node.items().get(index).or_else(|| Some(&node.entries().get(index)?.value))
    }
}

/// How each item of a list is addressed: by name if all have names of their own, else by index.
pub fn item_segments(items: &[Node]) -> Vec<Segment> {
    let mut seen = FxHashSet::default();
    let by_name = items.iter().map(|item| {
        let name = &item.get("name")?.as_scalar()?.text;
        (!name.is_empty() && seen.insert(name)).then(|| Segment::Match { key: "name".into(), value: name.clone() })
    });
    by_name.collect::<Option<_>>().unwrap_or_else(|| (0..items.len()).map(Segment::Index).collect())
}

/// Visits `root` and everything below it, parents first. `visit` returns whether to go into a node.
pub fn walk<'a>(root: &'a Node, visit: &mut impl FnMut(&FieldPath, &'a Node) -> bool) {
    fn go<'a>(node: &'a Node, path: &mut FieldPath, visit: &mut impl FnMut(&FieldPath, &'a Node) -> bool) {
        if !visit(path, node) {
            return;
        }
        let mut step = |segment, child| {
            path.0.push(segment);
            go(child, path, visit);
            path.0.pop();
        };
        match &node.value {
            Value::Map(map) => map.entries().iter().for_each(|e| step(Segment::Key(e.key.text.clone()), &e.value)),
            Value::List(list) => item_segments(&list.items).into_iter().zip(&list.items).for_each(|(s, i)| step(s, i)),
            Value::Scalar(_) => {}
        }
    }
    go(root, &mut FieldPath::default(), visit);
}

/// Visits every scalar and every empty map or list, in source order.
pub fn walk_leaves<'a>(root: &'a Node, mut visit: impl FnMut(&FieldPath, &'a Node)) {
    walk(root, &mut |path, node| {
        if node.is_leaf() {
            visit(path, node);
        }
        true
    });
}

/// Like [`walk_leaves`], for those that have been written since they were loaded.
pub fn walk_written_leaves<'a>(root: &'a Node, mut visit: impl FnMut(&FieldPath, &'a Node)) {
    walk(root, &mut |path, node| {
        if node.write.is_some() && node.is_leaf() {
            visit(path, node);
        }
        node.as_deferred().is_none()
    });
}

impl FieldPath {
    pub fn of_keys(keys: &[&str]) -> Self {
        Self(keys.iter().map(|key| Segment::Key((*key).into())).collect())
    }

    /// The path that follows these positions down from `root`.
    pub fn of_positions(root: &Node, positions: &[usize]) -> Self {
        let mut node = root;
        let segments = positions.iter().map_while(|index| {
            let segment = match node.entries().get(*index) {
                Some(entry) => Segment::Key(entry.key.text.clone()),
                None => item_segments(node.items()).into_iter().nth(*index)?,
            };
            node = node.children().nth(*index)?;
            Some(segment)
        });
        Self(segments.collect())
    }

    pub fn parse(text: &str) -> Result<Self> {
        Self::parse_with(text, |_| None)
    }

    /// Like [`Self::parse`], where `[web]` is short for `[name=web]`.
    pub fn parse_short(text: &str) -> Result<Self> {
        Self::parse_with(text, |name| {
            (!name.is_empty()).then(|| Segment::Match { key: "name".into(), value: name.into() })
        })
    }

    /// `of_word` reads brackets that hold no index, no quotes and no `=`.
    fn parse_with(text: &str, of_word: fn(&str) -> Option<Segment>) -> Result<Self> {
        let mut segments = Vec::new();
        let mut rest = text.strip_prefix('.').unwrap_or(text);
        while !rest.is_empty() {
            let Some((segment, tail)) = parse_segment(rest, segments.is_empty(), of_word) else {
                return Err(Problem::error(
                    Code::FieldSyntax,
                    format!("cannot read the field path {text} from {rest}"),
                )
                .hint(r#"write spec.containers[name=web].image, spec.ports[0] or metadata.labels["a.b/c"]"#));
            };
            segments.push(segment);
            rest = tail;
        }
        Ok(Self(segments))
    }

    pub fn join(&self, segment: Segment) -> Self {
        Self(self.0.iter().cloned().chain([segment]).collect())
    }

    pub fn find<'a>(&self, root: &'a Node) -> Option<&'a Node> {
        self.0.iter().try_fold(root, |node, segment| segment.find(node))
    }

    pub fn find_mut<'a>(&self, root: &'a mut Node) -> Option<&'a mut Node> {
        self.0.iter().try_fold(root, |node, segment| node.child_mut(segment.position(node)?))
    }
}

fn parse_segment(text: &str, first: bool, of_word: fn(&str) -> Option<Segment>) -> Option<(Segment, &str)> {
    let Some(inside) = text.strip_prefix('[') else {
        let text = if first { text } else { text.strip_prefix('.')? };
        let (key, rest) = text.split_at(text.find(['.', '[']).unwrap_or(text.len()));
        return (!key.is_empty()).then(|| (Segment::Key(key.into()), rest));
    };
    if let Some((key, rest)) = parse_quoted(inside) {
        return Some((Segment::Key(key.into()), rest.strip_prefix(']')?));
    }
    let (head, rest) = inside.split_at(inside.find(['=', ']'])?);
    let Some(rest) = rest.strip_prefix('=') else {
        return Some((head.parse().ok().map(Segment::Index).or_else(|| of_word(head))?, &rest[1..]));
    };
    let (value, rest) = match parse_quoted(rest) {
        Some((value, rest)) => (value.into(), rest.strip_prefix(']')?),
        None => rest.split_once(']').map(|(value, rest)| (value.into(), rest))?,
    };
    Some((Segment::Match { key: head.into(), value }, rest))
}

fn parse_quoted(text: &str) -> Option<(String, &str)> {
    if let Some(inside) = text.strip_prefix('\'') {
        return inside.split_once('\'').map(|(value, rest)| (value.to_owned(), rest));
    }
    text.starts_with('"').then_some(())?;
    let mut strings = serde_json::Deserializer::from_str(text).into_iter::<String>();
    Some((strings.next()?.ok()?, &text[strings.byte_offset()..]))
}

fn is_bare_key(key: &str) -> bool {
    !key.is_empty() && key.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '-' | '$'))
}

impl fmt::Display for Segment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let quoted = |text: &str| serde_json::Value::from(text);
        match self {
            Self::Key(key) if is_bare_key(key) => f.write_str(key),
            Self::Key(key) => write!(f, "[{}]", quoted(key)),
            Self::Index(index) => write!(f, "[{index}]"),
            Self::Match { key, value } if value.contains(|c: char| "]\"'".contains(c) || c.is_control()) => {
                write!(f, "[{key}={}]", quoted(value))
            }
            Self::Match { key, value } => write!(f, "[{key}={value}]"),
        }
    }
}

impl fmt::Display for FieldPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, segment) in self.0.iter().enumerate() {
            let dot = index > 0 && matches!(segment, Segment::Key(key) if is_bare_key(key));
            write!(f, "{}{segment}", if dot { "." } else { "" })?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn noise(random: &mut fastrand::Rng) -> String {
        let pieces = ["a", "b-c", ".", "[", "]", "=", "\"", "'", "\\", "0", "é", " ", "\n", "/"];
        (0..random.usize(..6)).map(|_| pieces[random.usize(..pieces.len())]).collect()
    }

    #[test]
    fn the_documented_forms_parse() {
        for text in ["spec.containers[name=web].image", "spec.ports[0]", r#"metadata.labels["a.io/name"]"#] {
            assert_eq!(FieldPath::parse(text).unwrap().to_string(), text);
        }
        assert!(FieldPath::parse("spec..a").is_err());
        assert!(FieldPath::parse("spec[x").is_err());
    }

    #[test]
    fn any_path_reads_back_as_printed_and_any_text_is_safe() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..5000 {
            let segment = |random: &mut fastrand::Rng| match random.u8(..3) {
                0 => Segment::Key(noise(random).into()),
                1 => Segment::Index(random.usize(..20)),
                _ => Segment::Match { key: "name".into(), value: noise(random).into() },
            };
            let path = FieldPath((0..random.usize(..4)).map(|_| segment(&mut random)).collect());
            assert_eq!(FieldPath::parse(&path.to_string()).unwrap(), path);
            if let Err(problem) = FieldPath::parse(&noise(&mut random)) {
                assert_eq!(problem.code, Code::FieldSyntax);
            }
        }
    }
}
