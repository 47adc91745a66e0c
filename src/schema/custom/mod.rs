//! Custom resources, held to the schema of their CRD.

mod values;
mod walk;

use smol_str::SmolStr;
pub use walk::validate;

use super::Fault;
use crate::objects::Gvk;
use crate::trace::{Code, Problem};
use crate::yaml::{FieldPath, Node};

/// A CustomResourceDefinition.
#[derive(Clone, Debug)]
pub struct Definition {
    pub group: SmolStr,
    pub kind: SmolStr,
    spec: Node,
}

/// The schema of one version of a custom kind.
#[derive(Clone, Debug)]
pub struct CustomSchema {
    pub root: Node,
    pub is_namespaced: bool,
    /// Whether `status` is a subresource, which an apply does not set.
    ignores_status: bool,
}

impl Definition {
    /// `None` for any other object, and for a patch of a CRD, which lacks the names or the schemas.
    pub fn of(root: &Node) -> Option<Self> {
        if root.text_at(&["kind"]) != "CustomResourceDefinition" {
            return None;
        }
        let spec = root.get("spec")?;
        spec.items_at(&["versions"]).first()?.dig(&["schema", "openAPIV3Schema"])?;
        let kind = spec.dig(&["names", "kind"])?.text().into();
        Some(Self { group: spec.get("group")?.text().into(), kind, spec: spec.clone() })
    }

    /// Whether both are one definition, as several targets render it.
    pub fn shares(&self, other: &Self) -> bool {
        self.spec.get("versions").zip(other.spec.get("versions")).is_some_and(|(own, other)| own.shares(other))
    }

    /// `None` if that version is not served.
    pub fn schema(&self, version: &str) -> Option<CustomSchema> {
        let served = self.served().find(|served| served.text_at(&["name"]) == version)?;
        Some(CustomSchema {
            root: served.dig(&["schema", "openAPIV3Schema"])?.clone(),
            is_namespaced: self.spec.text_at(&["scope"]) != "Cluster",
            ignores_status: served.dig(&["subresources", "status"]).is_some_and(Node::is_map),
        })
    }

    /// The fault of an object whose version is not served.
    pub fn unserved(&self, gvk: &Gvk, object: &Node) -> Fault {
        let served: Vec<_> = self.served().map(|version| version.text_at(&["name"])).collect();
        let problem =
            Problem::warning(Code::RemovedApi, format!("the CRD of {} does not serve {}", gvk.kind, gvk.api_version()))
                .at(object.get("apiVersion").and_then(|node| node.at))
                .related(self.spec.get("versions").and_then(|versions| versions.at), "its versions")
                .hints((!served.is_empty()).then(|| format!("use {}", served.join(" or "))));
        Fault { field: FieldPath::of_keys(&["apiVersion"]), problem }
    }

    fn served(&self) -> impl Iterator<Item = &Node> {
        self.spec.items_at(&["versions"]).iter().filter(|version| version.text_at(&["served"]) == "true")
    }
}

impl CustomSchema {
    /// A JSON schema that was taken out of a CRD, as the catalogs for kubeconform hold them.
    pub fn of_json_schema(root: Node) -> Self {
        Self { root, is_namespaced: true, ignores_status: true }
    }
}
