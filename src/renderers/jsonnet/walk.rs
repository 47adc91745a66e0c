//! From the evaluator's result to objects, by kubecfg's walk.

use std::slice;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::host::Host;
use super::protocol::{Field, Spot, Value};
use crate::objects::Object;
use crate::template::stack;
use crate::trace::{Action, Cause, Code, FileId, Place, Problem, Result};
use crate::vars::Use;
use crate::yaml::{FieldPath, Node, Pen, Scalar, Segment, Typed, walk_leaves};

#[derive(Default)]
pub struct Found {
    pub objects: Vec<Object>,
    pub findings: Vec<Problem>,
    /// Each with the name of the external variable.
    pub uses: Vec<(String, Use)>,
}

/// Who reads the result. Tanka keeps objects that share a name, since a namespace may yet part them.
#[derive(Clone, Copy, PartialEq)]
pub enum Reader {
    Kubecfg,
    Tanka,
}

/// The values that the evaluator sent, as a tree with places.
pub fn tree(host: &Host, fields: &[Field]) -> Node {
    Walk::new(host, Reader::Kubecfg).tree(&mut fields.iter(), None)
}

pub struct Walk<'a> {
    host: &'a Host<'a>,
    reader: Reader,
    /// Stands for the cause of an override until [`Self::stamp`] knows the object.
    overriding: Arc<Cause>,
    /// The variables that the definition at a place reads.
    variables: FxHashMap<Place, &'a [(String, Spot)]>,
    /// Where among the found objects each identity is.
    positions: FxHashMap<[smol_str::SmolStr; 4], usize>,
    found: Found,
}

impl<'a> Walk<'a> {
    pub fn new(host: &'a Host<'a>, reader: Reader) -> Self {
        Self {
            host,
            reader,
            overriding: Arc::new(Cause::of(Action::MergePatch)),
            variables: FxHashMap::default(),
            positions: FxHashMap::default(),
            found: Found::default(),
        }
    }

    pub fn objects(mut self, result: &Node) -> Result<Found> {
        self.visit(result, &FieldPath::default())?;
        Ok(self.found)
    }

    /// Reads one value and all below it. `item` is what a tool put at this position of a list.
    pub fn tree(&mut self, fields: &mut slice::Iter<'a, Field>, item: Option<&'a Node>) -> Node {
        let Some(field) = fields.next() else { return Node::null(None) };
        let of_tool = field.traced.and_then(|traced| self.host.traced_maps.get(traced.map)?.get(&field.key));
        let is_overridden = field.traced.is_some_and(|traced| traced.is_overridden);
        let standing = of_tool.filter(|_| !is_overridden).or(item);
        let known = field.at.and_then(|spot| self.host.written_place(spot));
        let at = known.unwrap_or(Place::whole_file(self.host.entry()));
        let container_at = standing.and_then(|node| node.at).or(Some(at));
        match field.value {
            Value::List(count) => {
                let items =
                    (0..count).map(|index| self.tree(fields, standing.and_then(|list| list.items().get(index))));
                Node::list(items.collect(), container_at)
            }
            Value::Map(count) => {
                let entry =
                    |_| (fields.as_slice().first().map_or("", |next| next.key.as_str()), self.tree(fields, None));
                Node::map_of((0..count).map(entry).collect::<Vec<_>>(), container_at)
            }
            _ => {
                self.variables.extend((!field.variables.is_empty()).then_some((at, field.variables.as_slice())));
                let pen = Pen::new(self.overriding.clone());
                let constants = field.overridden.iter().map(|(value, spot)| scalar(value, self.host.place(*spot)));
                let earlier =
                    of_tool.filter(|node| is_overridden && node.is_leaf()).cloned().into_iter().chain(constants);
                let earlier = earlier.reduce(|before, node| pen.record(Some(before), node, &[]));
                let mut leaf = scalar(&field.value, Some(at));
                if let Some(made) = standing.filter(|made| item.is_none() || made.same_value(&leaf)) {
                    leaf = Node { value: leaf.value, at: made.at, write: made.write.clone() };
                }
                if earlier.is_some() { stack(&leaf, earlier, &pen) } else { leaf }
            }
        }
    }

    fn visit(&mut self, node: &Node, path: &FieldPath) -> Result<()> {
        let has = |key| node.get(key).is_some_and(|value| !value.is_null());
        let below = |key: &str| path.join(Segment::Key(key.into()));
        if has("kind") && has("apiVersion") {
            // Tanka's inline environment is a wrapper, and never reaches a cluster.
            if node.text_at(&["apiVersion"]).starts_with("tanka.dev/") && node.text_at(&["kind"]) == "Environment" {
                return node.get("data").map_or(Ok(()), |data| self.visit(data, &below("data")));
            }
            let Some(items) = node.get("items").filter(|items| items.is_list()) else { return self.emit(node, path) };
            let path = below("items");
            return (0..)
                .zip(items.items())
                .try_for_each(|(index, item)| self.emit(item, &path.join(Segment::Index(index))));
        }
        if node.as_scalar().is_some() && !node.is_null() {
            return Err(not_an_object(node, path));
        }
        let mut entries = node.entries().iter().filter(|entry| entry.key.text != "__ksonnet");
        let visited = entries.try_for_each(|entry| self.visit(&entry.value, &below(&entry.key.text)));
        if let (Err(_), Some((present, missing))) =
            (&visited, [("kind", "apiVersion"), ("apiVersion", "kind")].into_iter().find(|(key, _)| has(key)))
        {
            let message = format!("{} has {present} but no {missing}", spelled(path));
            return Err(Problem::error(Code::NotAnObject, message).at(node.at).hint(format!("add {missing}")));
        }
        visited?;
        (0..).zip(node.items()).try_for_each(|(index, item)| self.visit(item, &path.join(Segment::Index(index))))
    }

    fn emit(&mut self, node: &Node, path: &FieldPath) -> Result<()> {
        if !node.is_map() {
            return Err(not_an_object(node, path));
        }
        let is_string = |node: &Node| matches!(node.as_scalar().map(Scalar::typed), Some(Typed::Str(_)));
        let sections =
            ["labels", "annotations"].into_iter().filter_map(|key| Some((key, node.dig(&["metadata", key])?)));
        let mut strings = Vec::from(["apiVersion", "kind"].map(|key| (key.to_owned(), node.get(key).unwrap_or(node))));
        for (key, section) in sections {
            strings
                .extend(section.entries().iter().map(|entry| (format!("{} in {key}", entry.key.text), &entry.value)));
        }
        if let Some((name, value)) = strings.into_iter().find(|(_, value)| !is_string(value)) {
            return Err(Problem::error(Code::NotAString, format!("{name} of {} must be a string", spelled(path)))
                .at(value.at)
                .hint("quote it, or use std.toString"));
        }

        let mut root = self.stamp(node, &spelled(path), &mut FxHashMap::default());
        // The layer that defines an object is the one that says what it is, wherever the field that holds it stands.
        let kind = root.get("kind").and_then(|kind| kind.versions().last()?.write.clone());
        root.write = kind.or(root.write);
        let object = Object::new(root, self.host.entry());
        let id = object.id();
        if id.name.is_empty() {
            let problem = Problem::warning(
                Code::MissingName,
                format!("the {} at {} has no metadata.name", id.gvk.kind, spelled(path)),
            );
            self.found.findings.push(problem.at(node.at).hint("a cluster refuses to apply it"));
        } else if self.reader == Reader::Kubecfg {
            let key = [&id.gvk.group, &id.gvk.kind, &id.namespace, &id.name].map(Clone::clone);
            if let Some(first) = self.found.objects.get(*self.positions.entry(key).or_insert(self.found.objects.len()))
            {
                let first_path = first.root().last_step().cause.map(|cause| cause.detail.clone()).unwrap_or_default();
                return match first.root().same_value(node) {
                    true => Ok(()),
                    false => Err(Problem::error(Code::DuplicateObject, format!("there are two of {id} that differ"))
                        .at(node.at)
                        .related(first.place(), format!("the first, at {first_path}"))
                        .hint(format!("rename or remove it, or the one at {}", spelled(path)))),
                };
            }
        }
        if !self.variables.is_empty() {
            walk_leaves(node, |field, leaf| {
                for (name, spot) in leaf.at.and_then(|at| self.variables.get(&at)).copied().unwrap_or_default() {
                    self.found.uses.push((name.clone(), Use::new(id.clone(), field.clone(), self.host.place(*spot))));
                }
            });
        }
        self.found.objects.push(object);
        Ok(())
    }

    /// Gives every write below `node` its cause: the file that defines it, the entry, and the object's path.
    fn stamp(&self, node: &Node, path: &str, causes: &mut FxHashMap<(Action, FileId), Arc<Cause>>) -> Node {
        let mut stamped = node.clone();
        for (index, child) in node.children().enumerate() {
            stamped.child_mut(index).into_iter().for_each(|slot| *slot = self.stamp(child, path, causes));
        }
        let step = node.last_step();
        let entry = self.host.entry();
        let before = step.before.map(|before| self.stamp(before, path, causes));
        if let Some(of_tool) = step.cause.filter(|cause| **cause != self.overriding) {
            return Pen::new(of_tool.clone()).record(before, stamped, step.sources);
        }
        let layer = node.at.map_or(entry, |at| at.file);
        let cause = causes
            .entry((step.action(), layer))
            .or_insert_with(|| Cause::detailed(step.action(), layer, Some(Place::whole_file(entry)), path));
        Pen::new(cause.clone()).record(before, stamped, &[])
    }
}

fn scalar(value: &Value, at: Option<Place>) -> Node {
    let typed = match value {
        Value::Text(text) => return Node::string(text.as_str(), at),
        Value::Bool(value) => Typed::Bool(*value),
        Value::Number(bits) => Typed::number(f64::from_bits(*bits)),
        _ => Typed::Null,
    };
    Node::scalar(Scalar::from_typed(&typed), at)
}

/// As kubecfg spells it: `$.db[0]`.
fn spelled(path: &FieldPath) -> String {
    let path = path.to_string();
    if path.is_empty() || path.starts_with('[') { format!("${path}") } else { format!("$.{path}") }
}

fn not_an_object(node: &Node, path: &FieldPath) -> Problem {
    Problem::error(
        Code::NotAnObject,
        format!("{} is {}, where objects are looked for", spelled(path), node.kind_name()),
    )
    .at(node.at)
    .hint("if it is only a parameter, hide it by writing :: after its name")
}
