//! The Applications and ApplicationSets among some objects, and their names in targets.

use std::hash::{DefaultHasher, Hash, Hasher};

use rustc_hash::FxHashMap;

use crate::kustomize::is_kustomization_file;
use crate::objects::Object;
use crate::trace::FileId;
use crate::yaml::Node;
use crate::yaml::fields::section;

pub const GROUP: &str = "argoproj.io";
pub const APPLICATION: &str = "Application";
pub const SET: &str = "ApplicationSet";

#[derive(Clone)]
pub struct Member {
    pub object: Object,
    /// The NAME of `ENTRY:NAME`.
    pub name: String,
    /// Equal for two versions that are written alike, on the same lines.
    pub fingerprint: u64,
}

impl Member {
    /// Where two of one name lie in different namespaces, the later is `NAMESPACE/NAME`.
    pub fn all_in(objects: &[Object]) -> Vec<Self> {
        let mut first_namespaces = FxHashMap::default();
        let mut members = Vec::new();
        for object in objects.iter().filter(|object| is_member(object) && !object.name().is_empty()) {
            let namespace = &object.id().namespace;
            let mut name = object.name().to_owned();
            if *first_namespaces.entry((object.kind(), object.name())).or_insert(namespace) != namespace {
                name = format!("{namespace}/{name}");
            }
            if object.kind() == SET {
                name = format!("{SET}/{name}");
            }
            let mut object = object.clone();
            if is_kustomization_file(object.birth().layer.path()) {
                let printed = object.root().as_printed();
                if !printed.shares(object.root()) {
                    object.respell(printed);
                }
            }
            members.push(Self { fingerprint: fingerprint([object.root()]), object, name });
        }
        members
    }

    pub fn is_set(&self) -> bool {
        self.object.kind() == SET
    }

    pub fn spec(&self) -> &Node {
        section(self.object.root(), "spec")
    }

    /// The file that its writes are credited to.
    pub fn layer(&self) -> FileId {
        self.object.place().map_or(self.object.birth().layer, |place| place.file)
    }

    /// The spelling that no other renderer has.
    pub fn full_name(&self) -> String {
        if self.is_set() { self.name.clone() } else { format!("{APPLICATION}/{}", self.name) }
    }

    pub fn answers_to(&self, typed: &str) -> bool {
        let id = self.object.id();
        let kindless = typed.strip_prefix(id.gvk.kind.as_str()).and_then(|rest| rest.strip_prefix('/'));
        let Some(rest) = kindless.or((!self.is_set()).then_some(typed)) else { return false };
        typed == self.name || rest == self.name || rest.split_once('/') == Some((&id.namespace, &id.name))
    }
}

fn is_member(object: &Object) -> bool {
    matches!(object.kind(), APPLICATION | SET) && object.id().gvk.group == GROUP
}

/// A hash of all that a render takes from these trees: their values, and the lines in their histories.
pub fn fingerprint<'a>(trees: impl IntoIterator<Item = &'a Node>) -> u64 {
    let mut hasher = DefaultHasher::new();
    let mut pending: Vec<&Node> = trees.into_iter().collect();
    while let Some(node) = pending.pop() {
        (node.text(), node.kind_name(), node.at, node.children().count()).hash(&mut hasher);
        node.entries().iter().for_each(|entry| (&entry.key.text, entry.key.at).hash(&mut hasher));
        pending.extend(node.children());
        if node.as_scalar().is_some() {
            let step = node.last_step();
            step.cause.map(|cause| cause.entry).hash(&mut hasher);
            step.sources.iter().for_each(|source| (source.node.text(), source.node.at).hash(&mut hasher));
            pending.extend(node.printed_documents().unwrap_or_default());
            pending.extend(step.before.filter(|before| before.as_scalar().is_some()));
        }
    }
    hasher.finish()
}

/// One hash of several inputs.
pub fn hash_of(inputs: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    inputs.hash(&mut hasher);
    hasher.finish()
}
