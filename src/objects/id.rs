//! What makes an object the one it is.

use std::fmt;

use smol_str::SmolStr;

use super::builtin_schema::is_cluster_scoped;
use crate::yaml::Node;

/// Group, version and kind. As a filter, an empty part matches anything.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Gvk {
    pub group: SmolStr,
    pub version: SmolStr,
    pub kind: SmolStr,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Id {
    pub gvk: Gvk,
    /// As written, so possibly empty.
    pub namespace: SmolStr,
    pub name: SmolStr,
    /// Only built-in kinds are known to be: any other counts as namespaced.
    pub cluster_scoped: bool,
}

impl Gvk {
    pub fn new(api_version: &str, kind: &str) -> Self {
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        Self { group: group.into(), version: version.into(), kind: kind.into() }
    }

    pub fn api_version(&self) -> String {
        if self.group.is_empty() { self.version.to_string() } else { format!("{}/{}", self.group, self.version) }
    }

    pub fn selects(&self, other: &Gvk) -> bool {
        let fits = |wanted: &SmolStr, found: &SmolStr| wanted.is_empty() || wanted == found;
        fits(&self.kind, &other.kind) && fits(&self.group, &other.group) && fits(&self.version, &other.version)
    }
}

impl Id {
    /// The [`Self::scope`] of a cluster-scoped object. Kustomize's selectors see this very text.
    pub const CLUSTER: &str = "_non_namespaceable_";

    pub fn new(gvk: Gvk, namespace: &str, name: &str) -> Self {
        Self { cluster_scoped: is_cluster_scoped(&gvk), gvk, namespace: namespace.into(), name: name.into() }
    }

    pub fn of(root: &Node) -> Self {
        let [api_version, kind, namespace, name] = Self::parts(root);
        Self::new(Gvk::new(api_version, kind), namespace, name)
    }

    /// Becomes the identity of `root`, and tells whether its type changed.
    pub(super) fn follow(&mut self, root: &Node) -> bool {
        let [api_version, kind, namespace, name] = Self::parts(root);
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        let Gvk { group: own_group, version: own_version, kind: own_kind } = &self.gvk;
        if own_kind != kind || own_group != group || own_version != version {
            *self = Self::of(root);
            return true;
        }
        for (own, new) in [(&mut self.namespace, namespace), (&mut self.name, name)] {
            if own != new {
                *own = new.into();
            }
        }
        false
    }

    fn parts(root: &Node) -> [&str; 4] {
        let metadata = |key| root.text_at(&["metadata", key]);
        [root.text_at(&["apiVersion"]), root.text_at(&["kind"]), metadata("namespace"), metadata("name")]
    }

    /// The namespace in effect: `default` where none is written.
    pub fn scope(&self) -> &str {
        match self.namespace.as_str() {
            _ if self.cluster_scoped => Self::CLUSTER,
            "" => "default",
            namespace => namespace,
        }
    }

    /// Whether both name one object in a cluster.
    pub fn is(&self, other: &Id) -> bool {
        self.name == other.name && self.gvk == other.gvk && self.scope() == other.scope()
    }

    /// `Kind/name`.
    pub fn label(&self) -> SmolStr {
        smol_str::format_smolstr!("{}/{}", self.gvk.kind, self.name)
    }
}

/// `Kind/name`, or `Kind/namespace/name` where a namespace is written.
impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.namespace.as_str() {
            "" => write!(f, "{}/{}", self.gvk.kind, self.name),
            namespace => write!(f, "{}/{namespace}/{}", self.gvk.kind, self.name),
        }
    }
}
