//! JSON patches (RFC 6902), with the leniencies of the library that kustomize uses.

use crate::kustomize::annotations;
use crate::kustomize::fields::as_json;
use crate::kustomize::kyaml_path::check_length;
use crate::objects::Object;
use crate::trace::{Code, OrAt, Place, Problem, Result, nearest};
use crate::yaml::{FieldPath, Key, Node, Pen, Source, check_printable};

pub struct JsonPatch {
    pub at: Option<Place>,
    operations: Vec<Node>,
}

/// The last part of a pointer, in the map or list that the parts before it lead to.
struct Slot {
    parent: Vec<usize>,
    key: String,
}

impl JsonPatch {
    /// Only the shape is checked here. A bad operation is a fault only once it is applied to an object.
    pub fn parse(document: Option<&Node>) -> Result<Self> {
        let Some(list) = document else { return Ok(Self { at: None, operations: Vec::new() }) };
        let odd = if list.is_list() {
            list.items().iter().find(|item| !item.is_map() && !item.is_null())
        } else {
            Some(list)
        };
        if let Some(odd) = odd {
            return Err(Problem::error(
                Code::PatchSyntax,
                format!("a JSON patch is a list of operations, and this is {}", odd.kind_name()),
            )
            .at(odd.at)
            .hint("write `- op: replace`, then `path:` and `value:`"));
        }
        Ok(Self {
            at: list.at,
            operations: list.items().iter().map(|item| as_json(item).through_json_patch()).collect(),
        })
    }

    pub fn is_empty(&self) -> bool {
        self.operations.is_empty()
    }

    /// Whether it is there only to assert something.
    pub fn only_tests(&self) -> bool {
        self.operations.iter().all(|operation| operation.text_at(&["op"]) == "test")
    }

    pub fn apply(&self, object: &mut Object, pen: &mut Pen) -> Result<()> {
        check_printable(object.root())?;
        let mut root = object.root().through_json_patch();
        // Kustomize's hidden annotations are there for a patch to add to.
        if annotations::has_bookkeeping(object)
            && root.dig(&annotations::PATH).is_none_or(Node::is_null)
            && let Some(metadata) = root.get_mut("metadata")
        {
            metadata.graft(Key::new("annotations", self.at), Node::map(Vec::new(), self.at));
        }
        object.respell(root);
        let label = object.id().label();
        object.edit(pen, |root, pen| {
            self.operations.iter().try_for_each(|operation| run(operation, root, &label, pen).or_at(operation.at))
        })?;
        annotations::stringify(object);
        Ok(())
    }
}

fn run(operation: &Node, root: &mut Node, label: &str, pen: &mut Pen) -> Result<()> {
    let pointer = |key: &str| {
        operation.get(key).filter(|pointer| pointer.as_str().is_some()).ok_or_else(|| {
            Problem::error(Code::PatchSyntax, format!("this operation has no `{key}`"))
                .hint(format!("add one, as in `{key}: /spec/replicas`"))
        })
    };
    let value = || operation.get("value").cloned().unwrap_or_else(|| Node::null(operation.at));
    match operation.text_at(&["op"]) {
        "add" => add(root, pointer("path")?, label, value(), None, pen),
        "remove" => remove(root, pointer("path")?, label, pen),
        "replace" if pointer("path")?.text().is_empty() && value().is_map() => {
            pen.set(root, value());
            Ok(())
        }
        "replace" => {
            let path = pointer("path")?;
            let (parent, key) = open(root, path, label)?;
            match existing(parent, &key, path, label)?.and_then(|at| parent.child_mut(at)) {
                Some(old) => pen.set(old, value()),
                None => pen.put(parent, Key::new(key, path.at), value()),
            }
            Ok(())
        }
        verb @ ("move" | "copy") => {
            let from = pointer("from")?;
            let source = read(root, from, label)?;
            source.as_ref().map_or(Ok(()), Source::check_copyable)?;
            if verb == "move" {
                remove(root, from, label, pen)?;
            }
            let value = source.as_ref().map_or_else(|| Node::null(operation.at), |source| source.node.clone());
            add(root, pointer("path")?, label, value, source.as_ref(), pen)
        }
        "test" => {
            let path = pointer("path")?;
            let found = if path.text().is_empty() {
                Some(root.clone())
            } else {
                read(root, path, label)?.map(|source| source.node)
            };
            if found.as_ref().map_or(value().is_null(), |found| found.same_value(&value())) {
                return Ok(());
            }
            Err(Problem::error(Code::PatchTest, format!("{label} fails this test of {}", path.text()))
                .related(found.and_then(|found| found.at), "its value")
                .hint("the object has changed since the patch was written: update the test and the paths after it"))
        }
        other => Err(Problem::error(Code::PatchSyntax, format!("`{other}` is not an operation"))
            .at(operation.get("op").and_then(|op| op.at))
            .hint("op is one of add, remove, replace, move, copy and test")),
    }
}

fn add(root: &mut Node, path: &Node, label: &str, value: Node, source: Option<&Source>, pen: &mut Pen) -> Result<()> {
    let (parent, key) = open(root, path, label)?;
    let mut written = |old: Option<&Node>| match source {
        Some(source) => pen.copy_over(old, source),
        None => pen.over(old, value.clone()),
    };
    if parent.is_map() {
        let new = written(parent.get(&key));
        parent.graft(Key::new(key, path.at), new);
        return Ok(());
    }
    let mut items = parent.items().to_vec();
    let at = if key == "-" { Some(items.len()) } else { index(&key, items.len() + 1) };
    items.insert(at.ok_or_else(|| missing(parent, &key, path, label))?, written(None));
    pen.rearrange(parent, items, &[]);
    Ok(())
}

fn remove(root: &mut Node, path: &Node, label: &str, pen: &mut Pen) -> Result<()> {
    let (parent, key) = open(root, path, label)?;
    let at = existing(parent, &key, path, label)?.ok_or_else(|| missing(parent, &key, path, label))?;
    if parent.is_map() {
        pen.remove(parent, &key, path.at)
    } else {
        pen.remove_item(parent, at, path.at)
    };
    Ok(())
}

/// A key that is missing from a map reads as nothing, which is no fault.
fn read(root: &Node, path: &Node, label: &str) -> Result<Option<Source>> {
    let Slot { parent: mut way, key } = locate(root, path, label)?;
    let parent = root.at_positions(&way).unwrap_or(root);
    Ok(existing(parent, &key, path, label)?.and_then(|at| {
        way.push(at);
        Some(Source {
            object: label.into(),
            field: FieldPath::of_positions(root, &way),
            node: root.at_positions(&way)?.clone(),
        })
    }))
}

fn locate(root: &Node, path: &Node, label: &str) -> Result<Slot> {
    let mut keys: Vec<String> =
        path.text().split('/').skip(1).map(|part| part.replace("~1", "/").replace("~0", "~")).collect();
    check_length(keys.len(), path.at)?;
    let Some(key) = keys.pop() else {
        return Err(Problem::error(Code::PatchPath, "a path starts with /")
            .at(path.at)
            .hint("write it as in /spec/replicas"));
    };
    let mut node = root;
    let mut parent = Vec::new();
    for key in &keys {
        let child = existing(node, key, path, label)?.and_then(|at| Some((at, node.children().nth(at)?)));
        let (at, child) =
            child.filter(|(_, child)| child.as_scalar().is_none()).ok_or_else(|| missing(node, key, path, label))?;
        parent.push(at);
        node = child;
    }
    Ok(Slot { parent, key })
}

/// The map or list that holds a pointer's last part, and that part.
fn open<'a>(root: &'a mut Node, path: &Node, label: &str) -> Result<(&'a mut Node, String)> {
    let Slot { parent, key } = locate(root, path, label)?;
    let parent = root
        .at_positions_mut(&parent)
        .ok_or_else(|| Problem::error(Code::PatchPath, "this path leads nowhere").at(path.at))?;
    Ok((parent, key))
}

/// The position of a child. An index that is out of range is a fault; a key that is missing is not.
fn existing(parent: &Node, key: &str, path: &Node, label: &str) -> Result<Option<usize>> {
    if parent.is_list() {
        return index(key, parent.items().len()).map(Some).ok_or_else(|| missing(parent, key, path, label));
    }
    Ok(parent.position(key))
}

/// A negative index counts from the end.
fn index(key: &str, length: usize) -> Option<usize> {
    let index: isize = key.parse().ok()?;
    if index < 0 { length.checked_add_signed(index) } else { Some(index.unsigned_abs()).filter(|at| *at < length) }
}

fn missing(parent: &Node, key: &str, path: &Node, label: &str) -> Problem {
    let keys = || parent.entries().iter().map(|entry| entry.key.text.as_str());
    let rest = path.text().split_once(&format!("/{key}/")).map(|(_, rest)| format!("{key}/{rest}"));
    let in_metadata = ["/labels/", "/annotations/", "/matchLabels/", "/nodeSelector/"]
        .iter()
        .any(|map| path.text().contains(&format!("{map}{key}/")));
    let hint = match rest.filter(|rest| in_metadata || keys().any(|own| own.contains('/') && rest.starts_with(own))) {
        _ if !path.text().starts_with('/') => format!("a path starts with /, as in /{}", path.text()),
        Some(rest) => format!("a / inside a key is written ~1: {}", rest.replace('/', "~1")),
        None if parent.is_list() => {
            format!("the list's length is {}, and items count from 0; `-` is the end, for add", parent.items().len())
        }
        None if parent.get(key).is_some() => format!("`{key}` holds no map or list: add the whole of it instead"),
        None => match nearest(key, keys()).first() {
            Some(near) => format!("did you mean `{near}`?"),
            None => "a JSON patch makes no parents: add the missing one first, or use a strategic merge patch".into(),
        },
    };
    Problem::error(Code::PatchPath, format!("{label} has no `{key}` on the path {}", path.text()))
        .at(path.at)
        .related(parent.at, "the path gets as far as here")
        .hint(hint)
}
