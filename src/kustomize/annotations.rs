//! Kustomize keeps its bookkeeping in an object's annotations. We keep it in typed fields, and mimic here what that
//! habit does to the object: annotation values become strings, and an empty map of them vanishes.

use super::metadata::{BuildMetadata, ORIGIN, TRANSFORMATIONS};
use crate::objects::{Lineage, Object, RemovedObject};
use crate::trace::{Cause, Problem, Result};
use crate::yaml::{Entry, Node, Scalar, Style, Tag, Value};

pub const PATH: [&str; 2] = ["metadata", "annotations"];
const LOCAL_CONFIG: &str = "config.kubernetes.io/local-config";

/// The annotations that kustomize takes for its own, and so removes from the output.
#[rustfmt::skip]
const INTERNAL: &[&str] = &[
    "previousKinds", "previousNames", "previousNamespaces", "prefixes", "suffixes", "allowNameChange", "allowKindChange",
    "refBy", "generatorBehavior", "needsHashSuffix", "path", "index", "seqindent", "id", "helm-generated",
    "annotations-migration-resource-id",
];
const OLD_INTERNAL: &[&str] = &["config.kubernetes.io/path", "config.kubernetes.io/index", "config.k8s.io/id"];

/// Notes an object's identity before a step that may change it.
pub fn remember_id(object: &mut Object) {
    object.remember_id();
    stringify(object);
}

/// Whether kustomize would have hidden annotations on it by now.
pub fn has_bookkeeping(object: &Object) -> bool {
    let lineage = object.lineage();
    lineage.generated || !lineage.past_ids.is_empty()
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
    let (Some(map), Some((key, parent))) = (root.dig(path), path.split_last()) else { return false };
    if map.entries().is_empty() {
        return root.dig_mut(parent).and_then(|parent| parent.discard(key)).is_some();
    }
    let settled =
        |node: &Node| node.as_scalar().is_some_and(|scalar| scalar.tag == Tag::Str && scalar.style != Style::Folded);
    let repeated = |at: usize| map.entries()[at + 1..].iter().any(|later| later.key.text == map.entries()[at].key.text);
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
    let Some(annotations) = object.root().dig(&PATH) else { return };
    let unwanted = |key: &&str| {
        key.strip_prefix("internal.config.kubernetes.io/").is_some_and(|name| INTERNAL.contains(&name))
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
    let (mut kept, mut local) = (Vec::with_capacity(objects.len()), Vec::new());
    for object in objects {
        if object.kind().is_empty() || (object.name().is_empty() && !object.kind().ends_with("List")) {
            let culprit = object.stages().last().and_then(|stage| stage.causes.last()?.entry);
            return Err(Problem::error(
                "not-an-object",
                format!("{} has lost its kind or its name", object.original_id()),
            )
            .at(culprit)
            .related(object.place(), "the object")
            .hint("a patch or replacement must leave kind and metadata.name in place"));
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
