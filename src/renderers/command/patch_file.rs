//! The patch file of Flux v1's `patchUpdated`, applied by the rules of Kubernetes, not those of kustomize.

use std::path::Path;

use rustc_hash::FxHashMap;

use super::flux_v1::identity;
use crate::files::{Entry, Files, ReadError, normalize, resolve};
use crate::objects::{Id, Schema, ShapeId, strategic_merge};
use crate::render::{Job, Output};
use crate::trace::{Action, Cause, Code, FileId, OrAt, Problem, Result, nearest};
use crate::yaml::{Entry as MapEntry, Node, Pen};

const ORDER: &str = "$setElementOrder/";
const DELETE: &str = "$deleteFromPrimitiveList/";
const RETAIN: &str = "$retainKeys";

/// Patches `output` with the file that `name` names in `dir`.
pub fn read(job: &Job, dir: &Path, name: &Node) -> Result<Vec<Node>> {
    let path = normalize(&dir.join(name.text()));
    if job.files.entry(&path) == Entry::Missing {
        // Flux makes the file on its first release, though not its folder.
        let folder = path.parent().unwrap_or(dir);
        return resolve(job.files, folder)
            .map(|_| Vec::new())
            .map_err(|error: ReadError| error.problem(folder).at(name.at));
    }
    let file = job.read_in_repository(&path).or_at(name.at)?;
    Ok(job.manifests(&file).through(name.at)?.objects)
}

pub fn apply(patches: Vec<Node>, name: &Node, layer: FileId, output: &mut Output) -> Result<()> {
    let positions: FxHashMap<_, _> = output.objects.iter().map(|object| identity(object.id())).zip(0..).collect();
    let mut patched = FxHashMap::default();
    for patch in patches {
        let id = Id::of(&patch);
        let Some(&position): Option<&usize> = positions.get(&identity(&id)) else {
            let near = nearest(&id.to_string(), output.objects.iter().map(|object| object.id().to_string()));
            return Err(Problem::error(Code::PatchTargetMissing, format!("the generators print no {id} to patch"))
                .at(patch.at)
                .through(name.at)
                .hints(near.first().map(|near| format!("did you mean {near}?")))
                .hint("a patch names its object as it is printed, namespace and prefixes included"));
        };
        if let Some(first) = patched.insert(position, patch.at) {
            let problem = Problem::error(Code::DuplicateObject, format!("there are two patches for {id}"));
            return Err(problem.at(patch.at).related(first, "the first").hint("merge them into one"));
        }
        let mut pen = Pen::new(Cause::detailed(Action::MergePatch, layer, name.at, "patchFile"));
        output.objects[position].edit(&mut pen, |root, pen| merge(root, &patch, pen)).through(name.at)?;
    }
    Ok(())
}

fn merge(root: &mut Node, patch: &Node, pen: &mut Pen) -> Result<()> {
    let no_schema = Schema::default();
    let shape = Schema::builtin().shape_of(root);
    let schema = if shape.is_some() { Schema::builtin() } else { &no_schema };

    // These only say which object is meant.
    let mut changes = without_directives(patch);
    changes.discard("kind");
    if changes.text_at(&["apiVersion"]) == root.text_at(&["apiVersion"]) {
        changes.discard("apiVersion");
    }
    if let Some(metadata) = changes.get_mut("metadata") {
        metadata.discard("name");
        metadata.discard("namespace");
    }

    let Some(mut merged) = strategic_merge(root, &changes, schema, pen)? else {
        return Err(Problem::error(Code::PatchDirective, "a Flux v1 patch cannot delete a whole object").at(patch.at));
    };
    Directives { schema, pen }.follow(&mut merged, root, patch, shape);
    *root = merged;
    Ok(())
}

fn without_directives(node: &Node) -> Node {
    if node.is_list() {
        return Node::list(node.items().iter().map(without_directives).collect(), node.at);
    }
    let is_directive =
        |entry: &&MapEntry| [ORDER, DELETE, RETAIN].iter().any(|start| entry.key.text.starts_with(start));
    let kept = node.entries().iter().filter(|entry| !is_directive(entry));
    let entries = kept.map(|entry| MapEntry { key: entry.key.clone(), value: without_directives(&entry.value) });
    if node.is_map() { Node::map(entries.collect(), node.at) } else { node.clone() }
}

/// What Kubernetes does in a merge and kustomize does not.
struct Directives<'a> {
    schema: &'a Schema,
    pen: &'a mut Pen,
}

impl Directives<'_> {
    fn follow(&mut self, merged: &mut Node, old: &Node, patch: &Node, shape: Option<ShapeId>) {
        for MapEntry { key, value } in patch.entries() {
            let names = |text: &str| value.items().iter().any(|item| item.text() == text);
            if key.text == RETAIN {
                for entry in old.entries().iter().filter(|entry| !names(&entry.key.text)) {
                    self.pen.remove(merged, &entry.key.text, key.at);
                }
            } else if let Some(list) = key.text.strip_prefix(DELETE).and_then(|name| merged.get_mut(name)) {
                while let Some(index) = list.items().iter().position(|item| names(item.text())) {
                    self.pen.remove_item(list, index, key.at);
                }
            } else {
                let name = key.text.strip_prefix(ORDER).unwrap_or(&key.text);
                let (Some(old), Some(merged)) = (old.get(name), merged.get_mut(name)) else { continue };
                let shape = self.schema.field(shape, name);
                match self.schema.merge_keys(shape) {
                    Some(keys) => {
                        let order = patch.get(&format!("{ORDER}{name}")).unwrap_or(value);
                        let items = patch.get(name).map(Node::items).unwrap_or_default();
                        self.follow_list(merged, old, items, order, keys.first().map(|key| key.as_str()), shape);
                    }
                    None => self.follow(merged, old, value, shape),
                }
            }
        }
    }

    /// Items that `order` names come in that order. Each other item stays before those that it was before.
    fn follow_list(
        &mut self,
        list: &mut Node,
        old: &Node,
        patch: &[Node],
        order: &Node,
        key: Option<&str>,
        shape: Option<ShapeId>,
    ) {
        let name = |item: &Node| key.map_or(item.text(), |key| item.text_at(&[key])).to_owned();
        let position = |among: &[Node], item: &Node| among.iter().position(|other| name(other) == name(item));
        let mut items = list.items().to_vec();
        for item in &mut items {
            if let (Some(was), Some(wanted)) = (position(old.items(), item), position(patch, item)) {
                self.follow(item, &old.items()[was], &patch[wanted], shape);
            }
        }
        let (mut named, mut others): (Vec<_>, Vec<_>) =
            items.into_iter().partition(|item| position(order.items(), item).is_some());
        named.sort_by_key(|item| position(order.items(), item));
        others.sort_by_key(|item| position(old.items(), item));
        let mut others = others.into_iter().peekable();
        let mut arranged = Vec::new();
        for item in named {
            let was = position(old.items(), &item);
            arranged.extend(std::iter::from_fn(|| others.next_if(|other| position(old.items(), other) < was)));
            arranged.push(item);
        }
        arranged.extend(others);
        self.pen.note_change();
        self.pen.rearrange(list, arranged, &[]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::yaml::{inline, load_text};

    fn patched(api_version: &str, spec: &str, patch: &str) -> String {
        let pod = |spec| {
            let text = format!("apiVersion: {api_version}\nkind: Pod\nmetadata: {{name: p}}\nspec: {spec}\n");
            load_text(FileId::new("file"), &text).unwrap().remove(0)
        };
        let mut root = pod(spec);
        let mut pen = Pen::new(Cause::new(Action::MergePatch, FileId::new("flux"), None));
        merge(&mut root, &pod(patch), &mut pen).unwrap();
        inline(root.get("spec").unwrap())
    }

    #[test]
    fn a_patched_item_stays_where_it_was_unless_an_order_is_given() {
        let spec = "{containers: [{name: a}, {name: b}]}";
        let item = "containers: [{name: b, image: x}]";
        assert_eq!(patched("v1", spec, &format!("{{{item}}}")), "{containers: [{name: a}, {image: x, name: b}]}");
        let ordered = format!("{{$setElementOrder/containers: [{{name: b}}, {{name: a}}], {item}}}");
        assert_eq!(patched("v1", spec, &ordered), "{containers: [{image: x, name: b}, {name: a}]}");
    }

    #[test]
    fn a_custom_kind_gets_a_json_merge_patch() {
        let merged = patched("x.example/v1", "{containers: [{name: a}], a: 1}", "{containers: [{name: b}], a: null}");
        assert_eq!(merged, "{containers: [{name: b}]}");
    }
}
