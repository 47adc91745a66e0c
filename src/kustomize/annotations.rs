//! Kustomize keeps its bookkeeping in an object's annotations. We keep it in typed fields, and mimic here what that
//! habit does to the object: annotation values become strings, and an empty map of them vanishes.

use std::sync::Arc;

use smol_str::SmolStr;

use super::metadata::{BuildMetadata, ORIGIN, TRANSFORMATIONS};
use crate::objects::{Gvk, Id, Lineage, Object, RemovedObject};
use crate::trace::{Action, Cause, Code, Problem, Result};
use crate::yaml::{Entry, Key, Node, Scalar, Style, Tag, Value};

pub const PATH: [&str; 2] = ["metadata", "annotations"];
pub const LOCAL_CONFIG: &str = "config.kubernetes.io/local-config";
const INTERNAL_PREFIX: &str = "internal.config.kubernetes.io/";
pub const NEEDS_HASH: &str = "internal.config.kubernetes.io/needsHashSuffix";
const FROM_HELM: &str = "internal.config.kubernetes.io/helm-generated";

/// The annotations that number a function's input, each with the number of the first item.
const POSITIONS: [(&str, usize); 5] = [
    ("config.kubernetes.io/index", 0),
    ("internal.config.kubernetes.io/index", 0),
    ("internal.config.kubernetes.io/annotations-migration-resource-id", 0),
    ("internal.config.kubernetes.io/id", 1),
    ("config.k8s.io/id", 1),
];

/// The annotations that kustomize takes for its own, and so removes from the output.
#[rustfmt::skip]
const INTERNAL: &[&str] = &[
    "previousKinds", "previousNames", "previousNamespaces", "prefixes", "suffixes", "allowNameChange", "allowKindChange",
    "refBy", "generatorBehavior", "needsHashSuffix", "path", "index", "seqindent", "id", "helm-generated",
    "annotations-migration-resource-id",
];
const OLD_INTERNAL: &[&str] = &["config.kubernetes.io/path", "config.kubernetes.io/index", "config.k8s.io/id"];

/// Notes an object's identity before a step that may change it.
pub fn remember_id(object: &mut Object) -> Result<()> {
    if object.name().is_empty() && !object.lineage().past_ids.is_empty() {
        return Err(lost_identity(object));
    }
    object.remember_id();
    if object.root().dig(&PATH).is_some_and(Node::is_empty) {
        stringify(object);
    }
    Ok(())
}

fn lost_identity(object: &Object) -> Problem {
    let culprit = object.stages().last().and_then(|stage| stage.causes.last()?.entry);
    Problem::error(Code::NotAnObject, format!("{} has lost its kind or its name", object.original_id()))
        .at(culprit)
        .related(object.place(), "the object")
        .hint("a patch or replacement must leave kind and metadata.name in place")
}

/// Whether kustomize would have hidden annotations on it by now.
pub fn has_bookkeeping(object: &Object) -> bool {
    let lineage = object.lineage();
    lineage.generated || !lineage.past_ids.is_empty()
}

/// Why its name gets a hash, if it does. Kustomize's own mark for that works when a user writes it, too.
pub fn hash_cause(object: &Object) -> Option<Arc<Cause>> {
    let own = object.lineage().hash.clone();
    let Some(mark) = object.root().dig(&PATH).and_then(|all| all.get(NEEDS_HASH)) else { return own };
    let step = mark.last_step();
    if mark.text() == "enabled" {
        return own.or_else(|| Some(Cause::new(Action::NameHash, object.layer_of(&step), mark.at)));
    }
    // After these two, kustomize puts its own mark back.
    own.filter(|_| matches!(step.action(), Action::Generated | Action::JsonPatch))
}

/// A step replaced the whole map of annotations, and with it all that kustomize knew of the object's past.
pub fn lose_bookkeeping(object: &mut Object) {
    let lineage = object.lineage_mut();
    *lineage = Lineage { var_names: std::mem::take(&mut lineage.var_names), ..Lineage::default() };
}

pub fn stringify(object: &mut Object) {
    let mut root = object.root().clone();
    if stringify_at(&mut root, &PATH) {
        object.respell(root);
    }
}

/// Makes every value of a map the string of its own text, and drops the map if it is empty. Tells whether it did anything.
pub fn stringify_at(root: &mut Node, path: &[&str]) -> bool {
    let is_joined = join_repeated(root, path).is_some();
    stringify_map(root, path) || is_joined
}

/// Kustomize clears the first map of this key and writes its entries into the next. `None` if there is only one.
fn join_repeated(root: &mut Node, path: &[&str]) -> Option<()> {
    let (key, parent) = path.split_last()?;
    let count = root.dig(parent)?.entries().iter().filter(|entry| entry.key.text == *key).count();
    if count < 2 {
        return None;
    }
    let parent = root.dig_mut(parent)?;
    for _ in 1..count {
        let first = parent.discard(key)?;
        let next = parent.get_mut(key)?;
        if !next.is_map() {
            *next = Node::map(Vec::new(), next.at);
        }
        first.entries().iter().for_each(|entry| next.graft(entry.key.clone(), entry.value.clone()));
    }
    Some(())
}

fn stringify_map(root: &mut Node, path: &[&str]) -> bool {
    let (Some(map), Some((key, parent))) = (root.dig(path), path.split_last()) else { return false };
    if map.entries().is_empty() {
        return root.dig_mut(parent).and_then(|parent| parent.discard(key)).is_some();
    }
    let settled =
        |node: &Node| node.as_scalar().is_some_and(|scalar| scalar.tag == Tag::Str && scalar.style != Style::Folded);
    let repeated = |at: usize| map.position(&map.entries()[at].key.text) != Some(at);
    if map.entries().iter().enumerate().all(|(at, entry)| settled(&entry.value) && !repeated(at)) {
        return false;
    }
    let mut strings = Node { write: map.write.clone(), ..Node::map(Vec::new(), map.at) };
    for Entry { key, value } in map.entries() {
        let string = Node { value: Value::Scalar(Scalar::string(value.text())), ..value.clone() };
        strings.graft(key.clone(), if settled(value) { value.clone() } else { string });
    }
    root.dig_mut(path).map(|slot| *slot = strings).is_some()
}

/// The last touch before printing.
pub fn finish(object: &mut Object, wanted: BuildMetadata) {
    let Some(metadata) = object.root().get("metadata") else {
        // Only an empty list has none.
        let mut root = object.root().clone();
        root.graft(Key::new("metadata", root.at), Node::map(Vec::new(), root.at));
        return object.respell(root);
    };
    let Some(annotations) = metadata.get("annotations") else { return };
    let unwanted = |key: &&str| {
        key.strip_prefix(INTERNAL_PREFIX).is_some_and(|name| INTERNAL.contains(&name))
            || OLD_INTERNAL.contains(key)
            || (*key == ORIGIN && !wanted.origins)
            || (*key == TRANSFORMATIONS && !wanted.transformations)
    };
    let mut root = object.root().clone();
    let mut changed = false;
    for key in annotations.entries().iter().map(|entry| entry.key.text.as_str()).filter(unwanted) {
        changed |= root.dig_mut(&PATH).and_then(|annotations| annotations.discard(key)).is_some();
    }
    if stringify_at(&mut root, &PATH) || changed {
        object.respell(root);
    }
}

/// The objects to print, and those that are marked as local configuration.
pub fn split_off_local(objects: Vec<Object>) -> Result<(Vec<Object>, Vec<RemovedObject>)> {
    let mut kept = Vec::with_capacity(objects.len());
    let mut local = Vec::new();
    for object in objects {
        // A gap among an object's past names crashes kustomize.
        let has_gap = object.lineage().was_nameless && !object.lineage().past_ids.is_empty();
        if has_gap || object.kind().is_empty() || (object.name().is_empty() && !object.kind().ends_with("List")) {
            return Err(lost_identity(&object));
        }
        match object.root().dig(&PATH).and_then(|map| map.get(LOCAL_CONFIG)).filter(|mark| mark.text() != "false") {
            Some(mark) => {
                let step = mark.last_step();
                let cause = Cause::detailed(step.action(), object.layer_of(&step), mark.at, "local-config");
                local.push(RemovedObject { at: mark.at, cause, object });
            }
            None => kept.push(object),
        }
    }
    Ok((kept, local))
}

/// Sets an annotation with no record, as bookkeeping is set.
pub fn set(root: &mut Node, key: &str, text: &str) {
    let Some(metadata) = root.get_mut("metadata") else { return };
    let mut all =
        metadata.get("annotations").filter(|all| all.is_map()).cloned().unwrap_or(Node::map(Vec::new(), None));
    all.graft(Key::new(key, None), Node::string(text, None));
    metadata.graft(Key::new("annotations", None), all);
}

/// Helm's output is marked, so that `namespace` leaves it alone.
pub fn mark_from_helm(object: &mut Object) {
    let mut root = object.root().clone();
    set(&mut root, FROM_HELM, "true");
    object.respell(root);
}

pub fn is_from_helm(object: &Object) -> bool {
    object.root().text_at(&["metadata", "annotations", FROM_HELM]) == "true"
}

/// Numbers an item of a function's input, in every spelling that functions look for.
pub fn set_position(item: &mut Node, index: usize) {
    for (key, first) in POSITIONS {
        set(item, key, &(index + first).to_string());
    }
}

/// An object as kustomize shows it to a program, with its lineage in annotations.
pub fn with_lineage(object: &Object) -> Node {
    let mut root = object.root().clone();
    let lineage = object.lineage();
    stringify_at(&mut root, &PATH);
    let past = |part: fn(&Id) -> &str| lineage.past_ids.iter().map(part).collect::<Vec<_>>().join(",");
    let notes = [
        ("previousKinds", past(|id| &id.gvk.kind)),
        ("previousNames", past(|id| &id.name)),
        ("previousNamespaces", past(Id::scope)),
        ("prefixes", lineage.prefixes.join(",")),
        ("suffixes", lineage.suffixes.join(",")),
        ("generatorBehavior", if lineage.generated { "unspecified" } else { "" }.into()),
        ("needsHashSuffix", if lineage.hash.is_some() { "enabled" } else { "" }.into()),
    ];
    for (name, text) in notes.iter().filter(|(_, text)| !text.is_empty()) {
        set(&mut root, &format!("{INTERNAL_PREFIX}{name}"), text);
    }
    root
}

/// Takes the bookkeeping out of what a program printed. What the program dropped is lost, as it is to kustomize.
pub fn take_lineage(root: &mut Node, hash: impl FnOnce() -> Arc<Cause>) -> Lineage {
    let gvk = Id::of(root).gvk;
    let mut take = |key: &str| root.dig_mut(&PATH).and_then(|all| all.discard(key));
    POSITIONS.iter().for_each(|(key, _)| drop(take(key)));
    let mut list = |name: &str| -> Vec<SmolStr> {
        take(&format!("{INTERNAL_PREFIX}{name}"))
            .map_or_else(Vec::new, |list| list.text().split(',').map(Into::into).collect())
    };
    let past = list("previousKinds").into_iter().zip(list("previousNamespaces")).zip(list("previousNames"));
    let lineage = Lineage {
        past_ids: past
            .map(|((kind, namespace), name)| Id::new(Gvk { kind, ..gvk.clone() }, &namespace, &name))
            .collect(),
        prefixes: list("prefixes"),
        suffixes: list("suffixes"),
        generated: !list("generatorBehavior").is_empty(),
        hash: (list("needsHashSuffix") == ["enabled"]).then(hash),
        ..Lineage::default()
    };
    stringify_at(root, &PATH);
    lineage
}
