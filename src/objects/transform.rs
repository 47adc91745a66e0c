//! The transforms that operators apply to their packages, offered after any renderer.

use rustc_hash::FxHashSet;

use crate::objects::Object;
use crate::trace::{Action, Cause, Code, FileId, Problem, Result};
use crate::yaml::fields::invalid;
use crate::yaml::{Key, Node, Pen};

/// Each holds its value as it is written, which is the line that Why names.
#[derive(Clone, Debug)]
pub enum Transform {
    PrivateRegistry(Node),
    ImagePullSecret(Node),
    Labels(Node),
    /// For the namespaced objects that have none.
    Namespace(Node),
    /// kapp's `--into-ns` and `--map-ns`: for the namespaced objects in `from`, or for all of them.
    MoveNamespace {
        from: Option<String>,
        to: Node,
    },
}

impl Transform {
    /// In the order in which an operator applies them.
    pub const KEYS: [&str; 4] = ["privateRegistry", "imagePullSecret", "labels", "namespace"];

    /// `None` if `key` names no transform.
    pub fn read(key: &str, value: &Node) -> Result<Option<Self>> {
        let text = |value: &Node| match value.as_scalar() {
            Some(_) => Ok(Node::string(value.as_str().unwrap_or_default(), value.at)),
            None => Err(invalid(value, format!("this is {}, and {key} needs a string", value.kind_name()))),
        };
        Ok(Some(match key {
            "privateRegistry" => Self::PrivateRegistry(text(value)?),
            "imagePullSecret" => Self::ImagePullSecret(text(value)?),
            "namespace" => Self::Namespace(text(value)?),
            "labels" if value.is_map() => {
                let labels = value.entries().iter().map(|entry| Ok((entry.key.text.clone(), text(&entry.value)?)));
                Self::Labels(Node::map_of(labels.collect::<Result<Vec<_>>>()?, value.at))
            }
            "labels" => return Err(invalid(value, format!("labels is {}, and a map is needed", value.kind_name()))),
            _ => return Ok(None),
        }))
    }

    pub fn apply(&self, objects: &mut [Object], layer: FileId) -> Result<()> {
        let (action, detail, value) = match self {
            Self::PrivateRegistry(value) => (Action::Image, "privateRegistry", value),
            Self::ImagePullSecret(value) => (Action::Transform, "imagePullSecret", value),
            Self::Labels(value) => (Action::Label, "", value),
            Self::Namespace(value) => (Action::Namespace, "", value),
            Self::MoveNamespace { to, .. } => (Action::Namespace, "kapp", to),
        };
        if value.is_leaf() && value.text().is_empty() {
            return Ok(());
        }
        let cluster_kinds = cluster_scoped_custom_kinds(objects.iter().map(Object::root));
        let mut pen = Pen::new(Cause::detailed(action, layer, value.at, detail));
        for object in objects {
            let id = object.id().clone();
            let is_namespaced =
                !id.cluster_scoped && !cluster_kinds.contains(&format!("{}/{}", id.gvk.group, id.gvk.kind));
            let is_moved = match self {
                Self::Namespace(_) => id.namespace.is_empty(),
                Self::MoveNamespace { from, .. } => from.as_ref().is_none_or(|from| *from == id.namespace),
                _ => false,
            };
            let edited = object.edit(&mut pen, |root, pen| {
                match self {
                    Self::PrivateRegistry(registry) => return move_images(root, registry, pen),
                    Self::ImagePullSecret(name) => {
                        if let Some(pod) = pod_spec(root) {
                            let secrets = Node::list(vec![Node::map_of([("name", name.clone())], name.at)], name.at);
                            pen.put(pod, Key::new("imagePullSecrets", name.at), secrets);
                        }
                    }
                    Self::Labels(labels) => {
                        let metadata = pen.open_map(root, "metadata", labels.at);
                        if let Some(own) = metadata.and_then(|metadata| pen.open_map(metadata, "labels", labels.at)) {
                            labels
                                .entries()
                                .iter()
                                .for_each(|label| pen.put(own, label.key.clone(), label.value.clone()));
                        }
                    }
                    _ if is_namespaced && is_moved => {
                        if let Some(metadata) = pen.open_map(root, "metadata", value.at) {
                            pen.put(metadata, Key::new("namespace", value.at), value.clone());
                        }
                    }
                    _ => {}
                }
                Ok(())
            });
            edited.map_err(|problem| problem.through(value.at))?;
        }
        Ok(())
    }
}

/// `group/Kind` of each definition among `documents` that says so. For any other custom kind, only the cluster knows.
pub fn cluster_scoped_custom_kinds<'a>(documents: impl IntoIterator<Item = &'a Node>) -> FxHashSet<String> {
    let definitions = documents.into_iter().filter(|root| root.text_at(&["kind"]) == "CustomResourceDefinition");
    let specs = definitions.filter_map(|root| root.get("spec")).filter(|spec| spec.text_at(&["scope"]) == "Cluster");
    specs.map(|spec| format!("{}/{}", spec.text_at(&["group"]), spec.text_at(&["names", "kind"]))).collect()
}

fn pod_spec_keys(root: &Node) -> Option<&'static [&'static str]> {
    match root.text_at(&["kind"]) {
        "Deployment" | "DaemonSet" | "StatefulSet" | "Job" => Some(&["spec", "template", "spec"]),
        "CronJob" => Some(&["spec", "jobTemplate", "spec", "template", "spec"]),
        _ => None,
    }
}

fn pod_spec(root: &mut Node) -> Option<&mut Node> {
    root.dig_mut(pod_spec_keys(root)?)
}

fn move_images(root: &mut Node, registry: &Node, pen: &mut Pen) -> Result<()> {
    let Some(keys) = pod_spec_keys(root) else { return Ok(()) };
    let at = root.at;
    let id = crate::objects::Id::of(root);
    let Some(pod) = root.dig_mut(keys).filter(|pod| pod.get("containers").is_some_and(Node::is_list)) else {
        return Err(Problem::error(Code::NoContainers, format!("{id} has no list of containers to take images from"))
            .at(at)
            .hint(format!("it belongs at {}.containers", keys.join("."))));
    };
    for key in ["containers", "initContainers"] {
        let containers = pod.get_mut(key).map(Node::items_mut).unwrap_or_default();
        for image in containers.iter_mut().filter_map(|container| container.get_mut("image")) {
            pen.set(image, Node::string(in_registry(image.text(), registry.text()), registry.at));
        }
    }
    Ok(())
}

/// Up to two leading parts go, whether or not the first is a host.
fn in_registry(image: &str, registry: &str) -> String {
    format!("{registry}/{}", image.splitn(3, '/').last().unwrap_or(image))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_image_keeps_what_follows_its_second_slash() {
        let moved = ["cache:7", "acme/cache:7", "hub.example/acme/cache@sha256:1", "hub.example/acme/db/cache:7"];
        assert_eq!(
            moved.map(|image| in_registry(image, "r/m")),
            ["r/m/cache:7", "r/m/cache:7", "r/m/cache@sha256:1", "r/m/db/cache:7"]
        );
    }
}
