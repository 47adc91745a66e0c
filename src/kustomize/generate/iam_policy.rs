//! The IAMPolicyGenerator plugin: a service account that is tied to one in Google Cloud.

use super::{Generated, Generator};
use crate::kustomize::fields::{Fields, Text};
use crate::kustomize::layer::Layer;
use crate::objects::Object;
use crate::trace::{Action, Code, Problem, Result};
use crate::yaml::{Node, Scalar};

pub struct IamPolicy(Node);

impl IamPolicy {
    pub fn parse(fields: Fields) -> Result<Self> {
        let invalid = |message: &str| Problem::error(Code::PluginSettings, message);
        let cloud = fields.text("cloud")?.unwrap_or_default();
        if cloud.as_str() != "gke" {
            return Err(invalid("the only cloud that this generator knows is gke")
                .at(cloud.at)
                .hint("write `cloud: gke`"));
        }
        let part = |section, key| -> Result<Option<Text>> {
            Ok(fields.child(section, &[])?.map(|section| section.text(key)).transpose()?.flatten())
        };
        let name = part("kubernetesService", "name")?
            .ok_or_else(|| invalid("the service account has no name").hint("add kubernetesService.name"))?;
        let account = part("serviceAccount", "name")?.unwrap_or_default();
        let project = part("serviceAccount", "projectId")?.unwrap_or_default();
        let address = Node::string(format!("{account}@{project}.iam.gserviceaccount.com"), account.at);

        let at = fields.at();
        let bare = |text: Text| Node::scalar(Scalar::plain(text.value), text.at);
        let annotations = Node::map_of([("iam.gke.io/gcp-service-account", address)], at);
        let namespace = part("kubernetesService", "namespace")?.map(|namespace| ("namespace", bare(namespace)));
        let metadata =
            Node::map_of([("annotations", annotations), ("name", bare(name))].into_iter().chain(namespace), at);
        let word = |text| Node::string(text, at);
        Ok(Self(Node::map_of(
            [("apiVersion", word("v1")), ("kind", word("ServiceAccount")), ("metadata", metadata)],
            at,
        )))
    }
}

impl Generator for IamPolicy {
    fn generate(&self, layer: &Layer) -> Result<Vec<Generated>> {
        let root = layer.pen(Action::Generated, self.0.at).fresh(self.0.clone());
        Ok(vec![Generated::new(Object::new(root, layer.kustomization.file))])
    }
}
