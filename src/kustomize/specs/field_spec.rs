//! One field spec, and the walk to the fields that it names.

use std::borrow::Cow;
use std::sync::Arc;

use smol_str::SmolStr;

use crate::kustomize::fields::Fields;
use crate::kustomize::kyaml_path::{check_length, split_escaped};
use crate::objects::Gvk;
use crate::trace::{Code, Place, Problem, Result};
use crate::yaml::{Key, Node, Pen, Value};

/// A path such as `spec/containers[]/image`, for the kinds that `gvk` selects. Lists on the way are entered.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FieldSpec {
    pub gvk: Gvk,
    pub path: SmolStr,
    pub create: bool,
    /// `None` for a built-in spec.
    pub at: Option<Place>,
    parts: Arc<[Part]>,
}

#[derive(Debug, PartialEq, Eq)]
struct Part {
    key: SmolStr,
    /// Written with `[]`: never created, though a null there becomes an empty list.
    is_list: bool,
    is_key: bool,
}

/// Whether a visit makes the fields that are missing, where the spec allows it.
#[derive(Clone, Copy)]
pub enum Create {
    Never,
    /// With this place for the maps on the way.
    At(Option<Place>),
}

/// Given a field's value, or `None` for a field to be made; gives the value to put there, or `None` to leave it.
/// It writes with the pen itself, so the value that it gives already has its history.
type Visitor<'a> = dyn FnMut(Option<&Node>, &mut Pen) -> Result<Option<Node>> + 'a;

enum PathPart<'a> {
    Field(Option<&'a Node>),
    /// An empty map or list on the way, in the place of a null or of nothing.
    Make(Option<&'a Node>, Node),
}

type Steps<'a> = dyn FnMut(PathPart) -> Result<Option<Node>> + 'a;

impl FieldSpec {
    pub fn new(gvk: Gvk, path: &str, create: bool, at: Option<Place>) -> Self {
        let part = |text: Cow<str>| {
            let key = text.strip_suffix("[]").unwrap_or(&text).trim();
            Part { key: key.into(), is_list: text.ends_with("[]"), is_key: Self::can_name(key) }
        };
        Self { gvk, path: path.into(), create, at, parts: split_escaped(path, '/').into_iter().map(part).collect() }
    }

    /// Whether a path can hold this key. Kustomize takes some for the choice of an item, which it then refuses.
    pub fn can_name(key: &str) -> bool {
        !(matches!(key, "-" | "*") || key.parse::<i64>().is_ok() || (key.starts_with('[') && key.ends_with(']')))
    }

    pub(super) fn for_kind(&self, gvk: Gvk) -> Self {
        Self { gvk, ..self.clone() }
    }

    pub(in crate::kustomize) fn list(fields: Fields, key: &str) -> Result<Vec<Self>> {
        let entries = fields.children(key, &["group", "version", "kind", "path", "create"])?;
        entries
            .iter()
            .map(|entry| Ok(Self::new(entry.gvk()?, &entry.string("path")?, entry.flag("create")?, entry.at())))
            .collect()
    }

    /// The keys of its path.
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.parts.iter().map(|part| part.key.as_str())
    }

    /// Calls `visit` with each field that exists, and its positions from the root down. It does not look at the kind.
    pub fn find<'a>(&self, root: &'a Node, visit: &mut dyn FnMut(&[usize], &'a Node)) {
        fn go<'a>(node: &'a Node, parts: &[Part], way: &mut Vec<usize>, visit: &mut dyn FnMut(&[usize], &'a Node)) {
            let Some((part, rest)) = parts.split_first() else { return visit(way, node) };
            let keyed = node.entries().iter().enumerate().find(|(_, entry)| entry.key.text == part.key);
            let items = node.items().iter().enumerate().map(|(at, item)| (at, item, parts));
            for (at, child, parts) in keyed.map(|(at, entry)| (at, &entry.value, rest)).into_iter().chain(items) {
                way.push(at);
                go(child, parts, way, visit);
                way.pop();
            }
        }
        go(root, &self.parts, &mut Vec::new(), visit);
    }

    /// Lets `visit` rewrite each field. Only the paths to the fields that it rewrites are copied.
    pub fn rewrite(&self, root: &mut Node, create: Create, pen: &mut Pen, visit: &mut Visitor) -> Result<()> {
        let create = if self.create { create } else { Create::Never };
        self.run(root, create, &mut |step| match step {
            PathPart::Field(field) => visit(field, pen),
            PathPart::Make(old, new) => Ok(Some(pen.over(old, new))),
        })
    }

    /// Like [`Self::rewrite`] for the fields that exist, where `visit` brings its own pens.
    pub fn map_existing(&self, root: &mut Node, visit: &mut dyn FnMut(&Node) -> Result<Option<Node>>) -> Result<()> {
        self.run(root, Create::Never, &mut |step| match step {
            PathPart::Field(field) => field.map_or(Ok(None), &mut *visit),
            PathPart::Make(_, empty_list) => Ok(Some(empty_list)),
        })
    }

    fn run(&self, root: &mut Node, create: Create, steps: &mut Steps) -> Result<()> {
        check_length(self.parts.len(), self.at)?;
        if let Some(new) = self.walk(root, &self.parts, create, steps)? {
            *root = new;
        }
        Ok(())
    }

    fn walk(&self, node: &Node, parts: &[Part], create: Create, steps: &mut Steps) -> Result<Option<Node>> {
        let Some((part, rest)) = parts.split_first() else { return steps(PathPart::Field(Some(node))) };
        match &node.value {
            Value::Scalar(_) if node.is_null() => Ok(None),
            Value::Scalar(_) => {
                Err(Problem::error(Code::FieldNotAMap, format!("{} leads through {}", self.path, node.kind_name()))
                    .at(node.at)
                    .related(self.at, "the field spec")
                    .hint(format!("a map with `{}` is expected here", part.key)))
            }
            Value::List(_) => {
                let mut new: Option<Node> = None;
                for (at, item) in node.items().iter().enumerate() {
                    if let Some(item) = self.walk(item, parts, create, steps)? {
                        new.get_or_insert_with(|| node.clone()).items_mut()[at] = item;
                    }
                }
                Ok(new)
            }
            Value::Map(_) if part.key.is_empty() => {
                Err(Problem::error(Code::FieldSpecPath, "a field spec's path has an empty part")
                    .at(self.at)
                    .hint("write it as in spec/template/metadata"))
            }
            Value::Map(_) if !part.is_key => {
                Err(Problem::error(Code::FieldSpecPath, format!("a field spec's path cannot hold `{}`", part.key))
                    .at(self.at)
                    .related(node.at, "it gets as far as this map")
                    .hint("a path goes through every item of a list: leave the index out, or use a replacement"))
            }
            Value::Map(_) => {
                let child = self.walk_child(node.get(&part.key), part, rest, create, steps)?;
                Ok(child.map(|child| {
                    let mut new = node.clone();
                    new.graft(Key::new(part.key.clone(), child.at), child);
                    new
                }))
            }
        }
    }

    fn walk_child(
        &self,
        child: Option<&Node>,
        part: &Part,
        rest: &[Part],
        create: Create,
        steps: &mut Steps,
    ) -> Result<Option<Node>> {
        let made = match (child, create) {
            (Some(child), _) if !child.is_null() => return self.walk(child, rest, create, steps),
            (Some(null), _) if part.is_list => Node::list(Vec::new(), null.at),
            (None, _) if part.is_list => return Ok(None),
            (child, Create::Never) => return child.map_or(Ok(None), |null| self.walk(null, rest, create, steps)),
            (_, Create::At(_)) if rest.is_empty() => return steps(PathPart::Field(None)),
            (_, Create::At(at)) => Node::map(Vec::new(), at),
        };
        let Some(made) = steps(PathPart::Make(child, made))? else { return Ok(None) };
        Ok(Some(self.walk(&made, rest, create, steps)?.unwrap_or(made)))
    }
}
