//! Pods, their containers and their volumes.

use super::{at_most_one, exactly_one, given, integer, later, resource_names, unique};
use crate::schema::faults::{Faults, Subject, is_unknown};
use crate::schema::quantity::Quantity;
use crate::schema::syntax::report_choice;
use crate::schema::{Release, containers};
use crate::trace::nearest;
use crate::yaml::Node;

/// From this release on, a variable's name may hold any printable character but `=`.
const FREE_VARIABLE_NAMES: Release = Release(32);
const CONTAINER_RESOURCES: [&str; 3] = ["cpu", "memory", "ephemeral-storage"];
const POD_FIELDS: [&str; 12] = [
    "metadata.name",
    "metadata.namespace",
    "metadata.uid",
    "metadata.labels",
    "metadata.annotations",
    "spec.nodeName",
    "spec.serviceAccountName",
    "status.hostIP",
    "status.hostIPs",
    "status.podIP",
    "status.podIPs",
    "spec.host",
];

pub fn pod<'a>(pod: &'a Node, _: Release, faults: &mut Faults<'a>) {
    mounts_have_volumes(pod, &[], faults);
}

/// `claims` are a StatefulSet's claim templates, each of which makes a volume.
pub fn mounts_have_volumes<'a>(template: &'a Node, claims: &'a [Node], faults: &mut Faults<'a>) {
    let Some(spec) = template.get("spec") else { return };
    let declared = spec.items_at(&["volumes"]).iter().map(|volume| volume.text_at(&["name"]));
    let names: Vec<_> = declared.chain(claims.iter().map(|claim| claim.text_at(&["metadata", "name"]))).collect();
    if names.iter().any(|name| name.is_empty() || is_unknown(name)) {
        return;
    }
    let mounts = containers(spec).flat_map(|container| container.items_at(&["volumeMounts"]));
    for name in mounts.filter_map(|mount| given(mount, "name")).filter(|name| !names.contains(&name.text())) {
        faults.invalid(name, "the pod has no volume of this name");
        let mut removals = spec.removals().iter().chain(spec.get("volumes").map_or(&[][..], Node::removals));
        let is_it = |volume: &Node| volume.text_at(&["name"]) == name.text();
        let deletion = removals.rfind(|removal| is_it(&removal.node) || removal.node.items().iter().any(is_it));
        faults.related(deletion.and_then(|removal| removal.at), "this takes the volume away");
        if let Some(near) = nearest(name.text(), &names).first() {
            faults.hint(format!("did you mean `{near}`?"));
        }
    }
}

pub fn spec<'a>(spec: &'a Node, _: Release, faults: &mut Faults<'a>) {
    unique(containers(spec), "name", "containers", faults);
    unique(spec.items_at(&["volumes"]), "name", "volumes", faults);
    if spec.text_at(&["dnsPolicy"]) == "None" {
        super::require(spec, "dnsConfig", faults);
    }
    for container in spec.items_at(&["initContainers"]).iter().filter(|own| given(own, "restartPolicy").is_none()) {
        for key in ["lifecycle", "livenessProbe", "readinessProbe", "startupProbe"] {
            if let Some(field) = given(container, key) {
                faults.invalid(field, format!("an init container takes `{key}` only with `restartPolicy: Always`"));
            }
        }
    }
}

pub fn container<'a>(container: &'a Node, _: Release, faults: &mut Faults<'a>) {
    unique(container.items_at(&["ports"]), "name", "ports", faults);
    unique(container.items_at(&["volumeMounts"]), "mountPath", "mounts", faults);
    for probe in ["livenessProbe", "startupProbe"] {
        let threshold = container.dig(&[probe, "successThreshold"]);
        if let Some(threshold) = threshold.filter(|threshold| integer(threshold) > Some(1)) {
            faults.invalid(threshold, format!("the `successThreshold` of a `{probe}` must be 1"));
        }
    }
}

pub fn variable<'a>(variable: &'a Node, release: Release, faults: &mut Faults<'a>) {
    at_most_one(variable, &["value", "valueFrom"], faults);
    let Some(name) = given(variable, "name") else { return };
    let text = name.text();
    if release >= FREE_VARIABLE_NAMES {
        if text.contains(|c: char| c == '=' || !(' '..='~').contains(&c)) {
            faults.invalid(name, "a variable's name takes only printable ASCII, and no `=`");
        }
    } else if text.starts_with(|c: char| c.is_ascii_digit())
        || text.contains(|c: char| !c.is_ascii_alphanumeric() && !"-._".contains(c))
    {
        faults.invalid(name, "a variable's name takes only letters, digits, `-`, `.` and `_`, with no digit first");
    }
}

pub fn variable_source<'a>(source: &'a Node, _: Release, faults: &mut Faults<'a>) {
    exactly_one(source, &["configMapKeyRef", "secretKeyRef", "fieldRef", "resourceFieldRef", "fileKeyRef"], faults);
}

pub fn variables_source<'a>(source: &'a Node, _: Release, faults: &mut Faults<'a>) {
    exactly_one(source, &["configMapRef", "secretRef"], faults);
}

pub fn field_selector<'a>(selector: &'a Node, _: Release, faults: &mut Faults<'a>) {
    let Some(path) = given(selector, "fieldPath") else { return };
    let is_one_key = ["metadata.labels['", "metadata.annotations['"].iter().any(|start| path.text().starts_with(start));
    let is_known = POD_FIELDS.contains(&path.text()) || (is_one_key && path.text().ends_with("']"));
    if !is_known {
        // The last is an old spelling, which is not offered.
        report_choice(path, POD_FIELDS[..POD_FIELDS.len() - 1].to_vec(), Subject::Field("fieldPath"), faults);
    }
}

pub fn resource_selector<'a>(selector: &'a Node, _: Release, faults: &mut Faults<'a>) {
    let Some(resource) = given(selector, "resource") else { return };
    let (side, name) = resource.text().split_once('.').unwrap_or_default();
    let is_known = CONTAINER_RESOURCES.contains(&name) || name.starts_with("hugepages-");
    if !is_known || !["limits", "requests"].contains(&side) {
        faults.invalid(resource, "`resource` must be a limit or a request, such as limits.cpu or requests.memory");
    }
}

pub fn handler<'a>(handler: &'a Node, _: Release, faults: &mut Faults<'a>) {
    exactly_one(handler, &["exec", "httpGet", "tcpSocket", "grpc", "sleep"], faults);
}

pub fn resources<'a>(resources: &'a Node, _: Release, faults: &mut Faults<'a>) {
    resources.children().for_each(|amounts| resource_names(amounts, &CONTAINER_RESOURCES, faults));
    for entry in resources.get("requests").map_or(&[][..], Node::entries) {
        let Some(limit) = resources.dig(&["limits", &entry.key.text]) else { continue };
        if Quantity::of(&entry.value).zip(Quantity::of(limit)).is_some_and(|(request, limit)| request > limit) {
            let (blamed, other) = later(&entry.value, limit);
            let role = if std::ptr::eq(other, limit) { "the limit" } else { "the request" };
            faults.invalid(blamed, format!("the request for {} is above its limit", entry.key.text));
            faults.related(other.at, role);
        }
    }
}

pub fn security<'a>(context: &'a Node, _: Release, faults: &mut Faults<'a>) {
    if let Some((privileged, escalation)) = context.get("privileged").zip(context.get("allowPrivilegeEscalation"))
        && privileged.text() == "true"
        && escalation.text() == "false"
    {
        let (blamed, other) = later(privileged, escalation);
        faults.invalid(blamed, "a privileged container cannot have `allowPrivilegeEscalation: false`");
        faults.related(other.at, "the other setting");
    }
}

pub fn toleration<'a>(toleration: &'a Node, _: Release, faults: &mut Faults<'a>) {
    if toleration.text_at(&["operator"]) != "Exists" {
        super::require(toleration, "key", faults);
    } else if let Some(value) = given(toleration, "value") {
        faults.invalid(value, "the operator Exists takes no `value`");
    }
    if given(toleration, "tolerationSeconds").is_some() && toleration.text_at(&["effect"]) != "NoExecute" {
        let blamed = toleration.get("effect").unwrap_or(toleration);
        faults.invalid(blamed, "`tolerationSeconds` needs `effect: NoExecute`");
    }
}

pub fn volume<'a>(volume: &'a Node, _: Release, faults: &mut Faults<'a>) {
    let keys = volume.entries().iter().map(|entry| entry.key.text.as_str());
    at_most_one(volume, &keys.filter(|key| *key != "name").collect::<Vec<_>>(), faults);
}
