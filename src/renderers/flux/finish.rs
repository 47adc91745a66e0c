//! What the controllers do to objects on their way to the API server.

use base64::Engine;

use super::scope::Scope;
use super::{config, key, substitute};
use crate::objects::Object;
use crate::trace::{Action, Cause, Code, Problem, Result};
use crate::yaml::{Key, Node, Pen};

pub fn drop_kustomize_files(objects: &mut Vec<Object>) {
    objects.retain(|object| object.kind() != "Kustomization" || object.id().gvk.group != "kustomize.config.k8s.io");
}

pub fn check_decryption(scope: &Scope, kustomization: &Object, objects: &[Object]) {
    if key::spec(kustomization).text_at(&["decryption", "provider"]).is_empty() {
        for secret in objects.iter().filter(|object| config::is_secret(object) && config::is_encrypted(object)) {
            let message = format!("{} is encrypted with SOPS, and Flux is not told to decrypt it", secret.id());
            let problem = Problem::error(Code::FluxNotDecrypted, message).at(key::place(secret.root(), "sops"));
            scope.report(
                problem.related(kustomization.place(), "deployed here").hint("set spec.decryption.provider: sops"),
            );
        }
    }
}

/// Sets `GROUP/name` and `GROUP/namespace` to those of `owner`.
pub fn label_owner(objects: &mut [Object], owner: &Object, group: &str) -> Result<()> {
    let metadata = key::section(owner.root(), "metadata");
    let labels = [("name", owner.name()), ("namespace", owner.id().scope())]
        .map(|(field, value)| (format!("{group}/{field}"), Node::string(value, key::place(metadata, field))));
    let mut pen = Pen::new(Cause::detailed(Action::Label, key::layer(owner), owner.place(), "Flux's owner label"));
    set_metadata(objects, &mut pen, "labels", &Node::map_of(labels, owner.place()))
}

pub fn set_common_metadata(objects: &mut [Object], owner: &Object) -> Result<()> {
    let common = key::section(key::spec(owner), "commonMetadata");
    [("labels", Action::Label), ("annotations", Action::Annotation)].into_iter().try_for_each(|(field, action)| {
        let mut pen = Pen::new(Cause::detailed(action, key::layer(owner), common.at, "commonMetadata"));
        set_metadata(objects, &mut pen, field, key::section(common, field))
    })
}

fn set_metadata(objects: &mut [Object], pen: &mut Pen, field: &str, pairs: &Node) -> Result<()> {
    objects.iter_mut().filter(|_| !pairs.entries().is_empty()).try_for_each(|object| {
        object.edit(pen, |root, pen| {
            if let Some(map) = root.get_mut("metadata").and_then(|metadata| pen.open_map(metadata, field, pairs.at)) {
                pairs.entries().iter().for_each(|entry| pen.put(map, entry.key.clone(), entry.value.clone()));
            }
            Ok(())
        })
    })
}

/// The defaults that Flux fills in so that server-side apply sees no change where there is none.
pub fn normalize(objects: &mut [Object], owner: &Object) -> Result<()> {
    let pen = |detail| Pen::new(Cause::detailed(Action::Normalized, key::layer(owner), owner.place(), detail));
    let mut protocol = pen("the default protocol");
    let mut encode = pen("stringData becomes data");
    let mut status = pen("status is never applied");
    for object in objects {
        let pod: Option<&[&str]> = match (object.id().gvk.group.as_str(), object.kind()) {
            ("", "Pod") => Some(&["spec"]),
            ("apps", "Deployment" | "StatefulSet" | "DaemonSet" | "ReplicaSet") | ("batch", "Job") => {
                Some(&["spec", "template", "spec"])
            }
            ("batch", "CronJob") => Some(&["spec", "jobTemplate", "spec", "template", "spec"]),
            _ => None,
        };
        let is_service = object.kind() == "Service" && object.id().gvk.group.is_empty();
        object.edit(&mut protocol, |root, pen| {
            let holders = match pod {
                Some(pod) => root.dig_mut(pod).and_then(|pod| pod.get_mut("containers")).map(Node::items_mut),
                None if is_service => root.get_mut("spec").map(std::slice::from_mut),
                None => None,
            };
            let ports =
                holders.into_iter().flatten().filter_map(|holder| holder.get_mut("ports")).flat_map(Node::items_mut);
            for port in ports.filter(|port| key::text(port, "protocol").is_none()) {
                let at = port.at;
                pen.put(port, Key::new("protocol", at), Node::string("TCP", at));
            }
            Ok(())
        })?;
        if config::is_secret(object) && !config::is_encrypted(object) {
            object.edit(&mut encode, |root, pen| Ok(encode_string_data(root, pen)))?;
        }
        if object.kind() != "CustomResourceDefinition" {
            object.edit(&mut status, |root, pen| Ok(pen.remove(root, "status", None)))?;
        }
    }
    Ok(())
}

/// A value that still holds an unknown `${NAME}` stays readable where it is.
fn encode_string_data(root: &mut Node, pen: &mut Pen) -> Option<()> {
    let plain = root.get("stringData")?.clone();
    let movable = |value: &Node| value.as_scalar().is_some() && substitute::require_known(value).is_ok();
    for entry in plain.entries().iter().filter(|entry| movable(&entry.value)) {
        let encoded = base64::engine::general_purpose::STANDARD.encode(entry.value.as_str().unwrap_or(""));
        let data = pen.open_map(root, "data", plain.at)?;
        data.graft(entry.key.clone(), entry.value.clone());
        pen.put(data, entry.key.clone(), Node::string(encoded, entry.value.at));
        root.get_mut("stringData")?.discard(&entry.key.text);
    }
    if root.get("stringData")?.is_empty() {
        pen.remove(root, "stringData", plain.at);
    }
    Some(())
}
