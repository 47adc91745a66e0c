//! Where the built-in kinds keep their pods.

use crate::objects::Object;
use crate::yaml::Node;

/// The keys that lead to the part with a pod's `metadata` and `spec`, and that part. For a Pod it is the whole object.
pub fn pod_template(object: &Object) -> Option<(&'static [&'static str], &Node)> {
    let keys: &[&str] = match (object.id().gvk.group.as_str(), object.kind()) {
        ("", "Pod") => &[],
        ("batch", "CronJob") => &["spec", "jobTemplate", "spec", "template"],
        ("", "ReplicationController")
        | ("batch", "Job")
        | ("apps" | "extensions", "Deployment" | "StatefulSet" | "DaemonSet" | "ReplicaSet") => &["spec", "template"],
        _ => return None,
    };
    Some((keys, object.root().dig(keys)?))
}

/// The init containers of a pod's `spec`, and then the others.
pub fn containers(spec: &Node) -> impl Iterator<Item = &Node> {
    spec.items_at(&["initContainers"]).iter().chain(spec.items_at(&["containers"]))
}
