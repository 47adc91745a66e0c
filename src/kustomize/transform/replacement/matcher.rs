//! Finding, and making, the fields that a replacement's target path names.

use crate::kustomize::fields::Text;
use crate::kustomize::kyaml_path::{self, item_choice, wrong_container};
use crate::objects::Pattern;
use crate::trace::{Code, Problem, Result};
use crate::yaml::{Dialect, Key, Node, Pen, Scalar, Style, Tag, inline, load_embedded};

pub struct Matcher<'a> {
    pub path: &'a Text,
    pub parts: Vec<String>,
    /// The value to be written, where missing fields are made: the last of them takes its shape.
    create: Option<&'a Node>,
}

/// The positions of a field from the root down. `None` for a field made under a null, which kustomize loses unnoticed.
pub type Found = Option<Vec<usize>>;

impl<'a> Matcher<'a> {
    pub fn new(path: &'a Text, create: bool, value: &'a Node) -> Self {
        Self { path, parts: kyaml_path::split(path), create: create.then_some(value) }
    }

    pub fn find(&self, root: &mut Node, pen: &mut Pen) -> Result<Vec<Found>> {
        self.find_from(root, 0, pen)
    }

    /// A field that was found, unless it was only just made and so has no past.
    pub fn unless_made(field: &Node) -> Option<&Node> {
        let is_blank = field.as_scalar().is_some_and(|scalar| {
            scalar.text.is_empty()
                && (scalar.tag == Tag::Unset || (scalar.tag, scalar.style) == (Tag::Str, Style::Plain))
        });
        Some(field).filter(|_| !is_blank || field.write.is_some())
    }

    /// Follows the path from its part number `first`.
    pub fn find_from(&self, root: &mut Node, first: usize, pen: &mut Pen) -> Result<Vec<Found>> {
        kyaml_path::check_length(self.parts.len(), self.path.at)?;
        let mut found = Vec::new();
        self.walk(root, &self.parts[first..], &mut Vec::new(), &mut found, pen)?;
        Ok(found)
    }

    fn walk(
        &self,
        node: &mut Node,
        parts: &[String],
        way: &mut Vec<usize>,
        found: &mut Vec<Found>,
        pen: &mut Pen,
    ) -> Result<()> {
        let Some((part, rest)) = parts.split_first() else {
            found.push(Some(way.clone()));
            return Ok(());
        };
        let index = part.parse::<usize>().ok();
        let choice = item_choice(part)?;
        let wants_list = index.is_some() || choice.is_some() || part == "*";
        if node.is_null() {
            found.extend((self.create.is_some() && !wants_list).then_some(None));
            return Ok(());
        }
        // Only a path that `embedded` passed over gets here. Kustomize follows it into the text, and writes to a copy.
        if node.as_scalar().is_some()
            && let Some(mut inner) =
                load_embedded(node, Dialect::FirstDocument)?.pop().filter(|inner| inner.as_scalar().is_none())
        {
            let mut lost = Vec::new();
            self.walk(&mut inner, parts, &mut Vec::new(), &mut lost, &mut Pen::new(pen.cause().clone()))?;
            found.extend(lost.iter().map(|_| None));
            return Ok(());
        }
        if if wants_list { !node.is_list() } else { !node.is_map() } {
            return Err(wrong_container(part, node, wants_list));
        }
        let mut enter = |node: &mut Node, at: usize, found: &mut Vec<Found>, pen: &mut Pen| {
            way.push(at);
            let result = node.child_mut(at).map_or(Ok(()), |child| self.walk(child, rest, way, found, pen));
            way.pop();
            result
        };
        let length = node.items().len();
        match (index, choice) {
            (Some(index), _) => {
                if let Some(made) = self.make(rest, pen).filter(|_| index == length) {
                    append(node, made, pen);
                } else if index >= length {
                    return Err(Problem::error(
                        Code::FieldPath,
                        format!("the list has {length} items, so no item {index}"),
                    )
                    .related(node.at, "the list")
                    .hint("items are counted from 0"));
                }
                enter(node, index, found, pen)
            }
            (_, Some((key, wanted))) => {
                let pattern = Pattern::anywhere(wanted)?;
                let fits = |item: &Node| {
                    (if key.is_empty() { Some(item) } else { item.get(key) })
                        .is_some_and(|own| pattern.matches(&as_written(own)))
                };
                let before = found.len();
                for at in 0..length {
                    if fits(&node.items()[at]) {
                        enter(node, at, found, pen)?;
                    }
                }
                if found.len() > before || self.create.is_none() {
                    return Ok(());
                }
                let text = Node::scalar(Scalar::new(wanted, Tag::Unset, Style::Plain), self.path.at);
                let item = if key.is_empty() { text } else { Node::map_of([(key, text)], self.path.at) };
                if !fits(&item) {
                    return Err(Problem::error(
                        Code::FieldPath,
                        format!("no item fits {part}, and one made from it would not either"),
                    )
                    .hint("with `create`, choose the item by plain text"));
                }
                append(node, pen.fresh(item), pen);
                enter(node, length, found, pen)
            }
            _ if wants_list => (0..length).try_for_each(|at| enter(node, at, found, pen)),
            _ => {
                if node.get(part).is_none()
                    && let Some(mut made) = self.make(rest, pen)
                {
                    // An empty map is written in braces, and there kustomize quotes an empty value.
                    let in_braces = node.is_leaf() && node.write.is_none();
                    if in_braces
                        && made.as_scalar().is_some()
                        && self.create.is_some_and(|value| value.text().is_empty())
                    {
                        made = Node::scalar(Scalar::string(""), made.at);
                    }
                    pen.attach(node, Key::untyped(part.as_str(), self.path.at), made);
                }
                node.position(part).map_or(Ok(()), |at| enter(node, at, found, pen))
            }
        }
    }

    /// An empty node of the shape that the rest of the path needs. A scalar gets its history once it has a value.
    fn make(&self, rest: &[String], pen: &mut Pen) -> Option<Node> {
        let value = self.create?;
        let at = self.path.at;
        let is_list = rest.first().map_or(value.is_list(), |next| {
            next.parse::<usize>().is_ok() || (next.starts_with('[') && next.ends_with(']'))
        });
        Some(match is_list {
            true => pen.fresh(Node::list(Vec::new(), at)),
            false if rest.is_empty() && !value.is_map() => Node::scalar(Scalar::new("", Tag::Unset, Style::Plain), at),
            false => pen.fresh(Node::map(Vec::new(), at)),
        })
    }
}

fn append(list: &mut Node, item: Node, pen: &mut Pen) {
    let items = list.items().iter().cloned().chain([item]).collect();
    pen.rearrange(list, items, &[]);
}

/// Kustomize matches an item against its YAML, quotes included.
fn as_written(node: &Node) -> String {
    match node.as_scalar() {
        Some(scalar) if scalar.style == Style::Single => format!("'{}'", scalar.text),
        Some(scalar) if scalar.style == Style::Double => format!("\"{}\"", scalar.text),
        Some(scalar) => scalar.text.to_string(),
        None => inline(node),
    }
}
