//! The fields that the server lets nobody change once an object exists.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::quantity::Quantity;
use crate::objects::Object;
use crate::yaml::{FieldPath, Node};

/// When a difference in a field is refused.
#[derive(Clone, Copy, PartialEq)]
enum Fixed {
    Always,
    /// The cluster fills it in when it is left out, so a first value may only pin what is there.
    OnceWritten,
    /// The same, and the cluster keeps it when it is taken away.
    WhileWritten,
    /// It can only grow.
    Growing,
}

/// Kinds, their fields, and when those are fixed. Several kinds or fields have spaces between them.
const FIXED: &[(&str, &str, Fixed)] = &[
    ("Deployment ReplicaSet DaemonSet StatefulSet Job", "spec.selector", Fixed::Always),
    ("StatefulSet", "spec.serviceName spec.volumeClaimTemplates spec.podManagementPolicy", Fixed::Always),
    ("Job", "spec.template spec.completionMode spec.completions spec.podFailurePolicy", Fixed::Always),
    ("RoleBinding ClusterRoleBinding", "roleRef", Fixed::Always),
    ("Service", "spec.clusterIP", Fixed::WhileWritten),
    ("Secret", "type", Fixed::Always),
    ("PersistentVolumeClaim", "spec.accessModes spec.volumeMode spec.selector", Fixed::Always),
    ("PersistentVolumeClaim", "spec.storageClassName spec.volumeName", Fixed::OnceWritten),
    ("PersistentVolumeClaim", "spec.resources.requests.storage", Fixed::Growing),
    ("PersistentVolume", "spec.nfs spec.hostPath spec.local spec.csi.driver spec.csi.volumeHandle", Fixed::Always),
    ("PersistentVolume", "spec.csi.volumeAttributes spec.csi.fsType spec.csi.readOnly spec.volumeMode", Fixed::Always),
    ("StorageClass", "provisioner parameters reclaimPolicy volumeBindingMode", Fixed::Always),
    ("PriorityClass", "value preemptionPolicy", Fixed::Always),
    ("IngressClass", "spec.controller", Fixed::Always),
    ("RuntimeClass", "handler", Fixed::Always),
    ("CustomResourceDefinition", "spec.scope spec.names.kind", Fixed::Always),
];

/// Writing one of these changes nothing, in the fields above and inside them.
const DEFAULTS: &[(&str, &str)] = &[
    ("apiGroup", "rbac.authorization.k8s.io"),
    ("apiVersion", "v1"),
    ("completionMode", "NonIndexed"),
    ("completions", "1"),
    ("defaultMode", "420"),
    ("defaultMode", "0644"),
    ("dnsPolicy", "ClusterFirst"),
    ("hostIPC", "false"),
    ("hostNetwork", "false"),
    ("hostPID", "false"),
    ("kind", "PersistentVolumeClaim"),
    ("podManagementPolicy", "OrderedReady"),
    ("preemptionPolicy", "PreemptLowerPriority"),
    ("protocol", "TCP"),
    ("readOnly", "false"),
    ("reclaimPolicy", "Delete"),
    ("restartPolicy", "Always"),
    ("schedulerName", "default-scheduler"),
    ("stdin", "false"),
    ("terminationGracePeriodSeconds", "30"),
    ("terminationMessagePath", "/dev/termination-log"),
    ("terminationMessagePolicy", "File"),
    ("tty", "false"),
    ("type", "Opaque"),
    ("volumeBindingMode", "Immediate"),
    ("volumeMode", "Filesystem"),
];

/// The fields for which the server would refuse to turn `old` into `new`, each with the reason.
pub fn refused_updates(old: &Object, new: &Object) -> Vec<(FieldPath, String)> {
    let kind = new.kind();
    let rows = FIXED.iter().filter(|(kinds, ..)| kinds.split(' ').any(|listed| listed == kind));
    let mut refused = Vec::new();
    for (_, fields, fixed) in rows.filter(|_| super::is_builtin(&new.id().gvk)) {
        for field in fields.split(' ') {
            let keys: Vec<_> = field.split('.').collect();
            if is_refused(old.root(), new.root(), &keys, *fixed) {
                let verb = if *fixed == Fixed::Growing { "shrink" } else { "change" };
                refused.push((FieldPath::of_keys(&keys), format!("{field} cannot {verb} once the {kind} exists")));
            }
        }
    }
    let holds_data = new.id().gvk.group.is_empty() && ["ConfigMap", "Secret"].contains(&kind);
    if holds_data && old.root().text_at(&["immutable"]) == "true" {
        let has_same_data = stored_data(old) == stored_data(new);
        for key in ["data", "binaryData", "stringData", "immutable"] {
            let is_respelled = has_same_data && ["data", "stringData"].contains(&key);
            if !is_respelled && !stores_same(key, old.root().get(key), new.root().get(key)) {
                refused.push((FieldPath::of_keys(&[key]), format!("{key} cannot change, as the {kind} is immutable")));
            }
        }
    }
    refused
}

/// Its `data`, with `stringData` written into that.
fn stored_data(object: &Object) -> BTreeMap<&str, String> {
    let entries = |key| object.root().get(key).map(Node::entries).unwrap_or_default().iter();
    let written = entries("data").map(|entry| (entry.key.text.as_str(), entry.value.text().to_owned()));
    written
        .chain(entries("stringData").map(|entry| (entry.key.text.as_str(), STANDARD.encode(entry.value.text()))))
        .collect()
}

fn is_refused(old_root: &Node, new_root: &Node, keys: &[&str], fixed: Fixed) -> bool {
    let key = keys.last().copied().unwrap_or_default();
    let old = old_root.dig(keys).filter(|node| !node.is_null());
    let new = new_root.dig(keys).filter(|node| !node.is_null());
    if stores_same(key, old, new) {
        return false;
    }
    let spec_says = |root: &Node, key, value| root.text_at(&["spec", key]) == value;
    match (fixed, key) {
        // An indexed Job may be scaled, and a suspended one that never ran may be given other nodes.
        (_, "completions") => !spec_says(new_root, "completionMode", "Indexed"),
        (_, "template") if spec_says(old_root, "suspend", "true") => {
            let containers = |template: Option<&Node>| template?.dig(&["spec", "containers"]).cloned();
            !stores_same("containers", containers(old).as_ref(), containers(new).as_ref())
        }
        (_, "clusterIP") if [old_root, new_root].iter().any(|root| spec_says(root, "type", "ExternalName")) => false,
        (Fixed::Always, _) => true,
        (Fixed::OnceWritten, _) => old.is_some(),
        (Fixed::WhileWritten, _) => {
            let is_written = |node: Option<&Node>| node.is_some_and(|node| !node.text().is_empty());
            is_written(new) && (is_written(old) || new.is_some_and(|new| new.text() == "None"))
        }
        (Fixed::Growing, _) => {
            old.and_then(Quantity::of).zip(new.and_then(Quantity::of)).is_some_and(|(old, new)| new < old)
        }
    }
}

/// Whether the server stores both values of the field `key` alike: it drops what is empty, fills in defaults and
/// respells quantities.
pub fn stores_same(key: &str, old: Option<&Node>, new: Option<&Node>) -> bool {
    let (old, new) = match (old.filter(|node| !node.is_null()), new.filter(|node| !node.is_null())) {
        (Some(old), Some(new)) => (old, new),
        (Some(only), None) | (None, Some(only)) => return is_default(key, only),
        (None, None) => return true,
    };
    if old.same_value(new) {
        return true;
    }
    if old.is_map() && new.is_map() {
        let mut keys = old.entries().iter().chain(new.entries()).map(|entry| entry.key.text.as_str());
        return match key {
            "requests" | "limits" => keys.all(|key| old.get(key).map(Quantity::of) == new.get(key).map(Quantity::of)),
            _ if has_free_keys(key) => false,
            _ => keys.all(|key| match key {
                "status" => true,
                "imagePullPolicy" => pull_policy(old) == pull_policy(new),
                _ => stores_same(key, old.get(key), new.get(key)),
            }),
        };
    }
    let mut pairs = old.items().iter().zip(new.items());
    old.is_list()
        && new.is_list()
        && old.items().len() == new.items().len()
        && pairs.all(|(old, new)| stores_same("", Some(old), Some(new)))
}

/// That of a container, whose default depends on its image.
fn pull_policy(container: &Node) -> &str {
    let name = container.text_at(&["image"]).rsplit('/').next().unwrap_or_default();
    let is_latest = !name.contains(':') || name.split('@').next().is_some_and(|tagged| tagged.ends_with(":latest"));
    match container.text_at(&["imagePullPolicy"]) {
        "" if is_latest => "Always",
        "" => "IfNotPresent",
        written => written,
    }
}

fn is_default(key: &str, node: &Node) -> bool {
    match node.as_str() {
        Some(text) => text.is_empty() || DEFAULTS.contains(&(key, text)),
        None if has_free_keys(key) => node.is_empty(),
        None => node.items().is_empty() && node.entries().iter().all(|entry| is_default(&entry.key.text, &entry.value)),
    }
}

fn has_free_keys(key: &str) -> bool {
    [
        "labels",
        "annotations",
        "matchLabels",
        "nodeSelector",
        "data",
        "binaryData",
        "stringData",
        "parameters",
        "volumeAttributes",
    ]
    .contains(&key)
}
