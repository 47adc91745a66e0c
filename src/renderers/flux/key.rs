//! How Flux objects name one another, and small readers for their specs.

use std::fmt;
use std::path::{Path, PathBuf};

use smol_str::SmolStr;

use crate::files::normalize;
use crate::objects::Object;
use crate::trace::FileId;
use crate::yaml::Node;
pub use crate::yaml::fields::{is_true, items, place, section, text};

/// The namespace of Flux itself, and the name of the source and Kustomization that bootstrap makes.
pub const SYSTEM: &str = "flux-system";
pub const KUSTOMIZE_GROUP: &str = "kustomize.toolkit.fluxcd.io";
pub const HELM_GROUP: &str = "helm.toolkit.fluxcd.io";

/// An object in the cluster. An empty name stands for all of a kind in the namespace.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Key {
    pub kind: SmolStr,
    pub namespace: SmolStr,
    pub name: SmolStr,
}

impl Key {
    pub fn new(kind: &str, namespace: &str, name: &str) -> Self {
        Self { kind: kind.into(), namespace: namespace.into(), name: name.into() }
    }

    pub fn of(object: &Object) -> Self {
        Self::new(object.kind(), object.id().scope(), object.name())
    }

    /// What a `{kind, name, namespace}` inside `holder` refers to.
    pub fn referred(reference: &Node, holder: &Object) -> Self {
        let namespace = text(reference, "namespace").unwrap_or(holder.id().scope());
        Self::new(reference.text_at(&["kind"]), namespace, reference.text_at(&["name"]))
    }

    /// The NAME of `ENTRY:NAME`. It depends on no other object, so that adding one renames nothing.
    pub fn member_name(&self) -> String {
        match (self.kind.as_str(), self.namespace.as_str()) {
            ("Kustomization", SYSTEM) => self.name.to_string(),
            ("Kustomization", namespace) => format!("{namespace}/{}", self.name),
            _ => self.to_string(),
        }
    }

    /// Every way to type it, the most exact first.
    pub fn spellings(&self) -> [String; 4] {
        let Self { kind, namespace, name } = self;
        [self.to_string(), format!("{namespace}/{name}"), format!("{kind}/{name}"), name.to_string()]
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}/{}", self.kind, self.namespace, self.name)
    }
}

pub fn is_kustomization(object: &Object) -> bool {
    object.kind() == "Kustomization" && object.id().gvk.group == KUSTOMIZE_GROUP
}

/// Whether Flux applies its output directly, so that this may hold more of Flux's objects.
pub fn deploys_objects(object: &Object) -> bool {
    is_kustomization(object) || super::operator::is_set(object)
}

pub fn is_release(object: &Object) -> bool {
    object.kind() == "HelmRelease" && object.id().gvk.group == HELM_GROUP
}

pub fn spec(object: &Object) -> &Node {
    section(object.root(), "spec")
}

/// The file that a Flux object's writes are credited to.
pub fn layer(object: &Object) -> FileId {
    object.place().map_or(object.birth().layer, |place| place.file)
}

/// `path` below `root`. As in Flux, neither `..` nor a leading `/` leads out.
pub fn clamp(root: &Path, path: &str) -> PathBuf {
    root.iter().chain(normalize(&Path::new("/").join(path)).iter().skip(1)).collect()
}
