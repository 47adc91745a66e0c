//! The values that a user gives, layer by layer. Each leaf remembers those that it replaced.

use std::sync::Arc;

use super::{HelmContext, SetGrammar, set};
use crate::files::File;
use crate::template::stack;
use crate::trace::{Action, Cause, Code, FileId, Place, Problem, Result};
use crate::yaml::{self, Dialect, Key, Node, Pen, Scalar, Tag, Typed, Value};

/// One layer of a release's values.
#[derive(Clone, Debug)]
pub enum Values {
    /// As `--values` takes it.
    File(File),
    /// A map that stands in some other file, such as a HelmRelease's `values`. Its leaves keep their histories.
    Tree(Node),
    /// Assignments such as `a.b=1,c[0]=x`. The node is a string, whose history each value gets.
    Set(SetGrammar, Node),
}

impl Values {
    /// The file that stands for this layer in histories.
    pub(super) fn file(&self) -> Option<FileId> {
        match self {
            Self::File(file) => Some(file.id),
            Self::Tree(node) | Self::Set(_, node) => node.at.map(|at| at.file),
        }
    }
}

/// All layers as one map, without any chart's defaults.
pub fn merged_values(context: HelmContext, layers: &[Values]) -> Result<Node> {
    let mut merged = Node::map(Vec::new(), None);
    for layer in layers {
        merged = match layer {
            Values::File(file) => {
                merge(merged, &context.cache.values.parsed(file.id, file, || read(file, Action::Value))?)
            }
            Values::Tree(tree) => merge(merged, &stamped(tree, &pen(Action::Value, layer.file()))?),
            Values::Set(grammar, text) => set::apply(merged, grammar, text)?,
        };
    }
    Ok(merged)
}

pub(super) fn pen(action: Action, layer: Option<FileId>) -> Pen {
    Pen::new(Arc::new(Cause { layer, ..Cause::of(action) }))
}

/// A values file. Each of its documents wins over the one before.
pub(super) fn read(file: &File, action: Action) -> Result<Node> {
    let pen = pen(action, Some(file.id));
    let mut merged = Node::map(Vec::new(), Some(Place::whole_file(file.id)));
    for document in yaml::load(file, Dialect::Standard)? {
        merged = merge(merged, &stamped(&document, &pen)?);
    }
    Ok(merged)
}

/// A map of values whose every leaf starts its history with the step of `pen`.
pub(super) fn stamped(tree: &Node, pen: &Pen) -> Result<Node> {
    if !tree.is_map() && !tree.is_null() {
        return Err(Problem::error(
            Code::InvalidValues,
            format!("values must be a map, and this is {}", tree.kind_name()),
        )
        .at(tree.at)
        .hint("write `key: value` lines"));
    }
    let shared = pen.record(None, Node::null(None), &[]).write;
    Ok(rebuilt(tree, &|leaf| match leaf.write {
        None => Node { write: shared.clone(), ..leaf.clone() },
        Some(_) if leaf.versions().all(|version| version.write.is_some()) => leaf.clone(),
        Some(_) => stack(leaf, None, pen),
    }))
}

/// A tree as it is after a trip through JSON: every key is a string, and of two equal keys the last stays.
pub(super) fn with_string_keys(tree: &Node) -> Node {
    rebuilt(tree, &Node::clone)
}

fn rebuilt(node: &Node, leaf: &dyn Fn(&Node) -> Node) -> Node {
    if node.is_leaf() {
        return leaf(node);
    }
    let mut copy = Node::list(node.items().iter().map(|item| rebuilt(item, leaf)).collect(), None);
    if node.is_map() {
        copy = Node::map(Vec::with_capacity(node.entries().len()), None);
        for entry in node.entries() {
            copy.graft(Key::new(entry.key.as_setting(), entry.key.at), rebuilt(&entry.value, leaf));
        }
    }
    Node { value: copy.value, ..node.clone() }
}

/// Maps merge key by key, and anything else replaces what is below it.
pub(super) fn merge(mut below: Node, above: &Node) -> Node {
    if below.is_leaf() && above.is_map() && !above.is_leaf() {
        return above.clone();
    }
    for entry in above.entries() {
        let value = match below.get(&entry.key.text) {
            Some(old) if old.is_map() && entry.value.is_map() => merge(old.clone(), &entry.value),
            Some(old) => over(&entry.value, old).unwrap_or_else(|| entry.value.clone()),
            None => entry.value.clone(),
        };
        below.graft(entry.key.clone(), value);
    }
    below
}

/// `above`, with `below` at the start of its history. `None` where there is nothing to add.
pub(super) fn over(above: &Node, below: &Node) -> Option<Node> {
    if above.is_leaf() {
        let is_known = above.versions().any(|version| version.at == below.at);
        return (!is_known).then(|| stack(above, Some(below.clone()), &pen(Action::Value, above.at.map(|at| at.file))));
    }
    // A list replaces another whole, and each item what stood at its position.
    let mut list = Some(above.clone()).filter(|_| above.is_list() && !above.shares(below))?;
    for (item, old) in
        list.items_mut().iter_mut().zip(below.items()).filter(|(item, old)| item.is_leaf() && old.is_leaf())
    {
        *item = over(item, old).unwrap_or_else(|| item.clone());
    }
    Some(list)
}

/// Values as Helm has them.
pub(super) fn to_json(node: &Node) -> serde_json::Value {
    match &node.value {
        Value::Map(_) => {
            node.entries().iter().map(|entry| (entry.key.text.to_string(), to_json(&entry.value))).collect()
        }
        Value::List(_) => node.items().iter().map(to_json).collect(),
        Value::Scalar(scalar) => match scalar.typed_as_setting() {
            Typed::Str(text) => text.into(),
            typed => yaml::to_json(&Node::scalar(Scalar::from_typed(&typed), None)),
        },
    }
}

/// A string that is one by any version of YAML.
pub fn quoted(text: &str) -> Scalar {
    Scalar::new(text, Tag::Str, yaml::Style::Double)
}
