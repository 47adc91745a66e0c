//! Names, annotations and selectors.

use super::{given, require};
use crate::objects::Object;
use crate::schema::Release;
use crate::schema::faults::{Faults, Subject};
use crate::schema::syntax::{Syntax, check_length};
use crate::yaml::Node;

const MAX_ANNOTATION_BYTES: usize = 256 * 1024;

pub fn name_syntax(builtin_kind: &str) -> Syntax {
    match builtin_kind {
        "Namespace" | "StatefulSet" => Syntax::Label,
        "Service" => Syntax::ServiceName,
        "Role"
        | "ClusterRole"
        | "RoleBinding"
        | "ClusterRoleBinding"
        | "APIService"
        | "PodDisruptionBudget"
        | "CertificateSigningRequest"
        | "CSIDriver"
        | "Event"
        | "IPAddress" => Syntax::PathSegment,
        _ => Syntax::Subdomain,
    }
}

/// The name and namespace of a whole object.
pub fn identity<'a>(object: &'a Object, syntax: Syntax, is_namespaced: bool, faults: &mut Faults<'a>) {
    let Some(metadata) = given(object.root(), "metadata") else {
        if faults.misshapen() == 0 {
            faults.missing(object.root(), "metadata");
        }
        return;
    };
    if let Some(namespace) = metadata.get("namespace").filter(|_| is_namespaced) {
        Syntax::Label.check(namespace, Subject::Field("namespace"), faults);
    }
    let Some(name) = given(metadata, "name") else {
        match given(metadata, "generateName") {
            Some(start) if !syntax.accepts(&format!("{}0", start.text())) && start.text().len() < 63 => {
                faults.invalid(start, "`generateName` is not the start of a valid name");
            }
            // The server makes up the name of a LimitRange.
            None if faults.misshapen() == 0 && object.kind() != "LimitRange" => _ = faults.missing(metadata, "name"),
            _ => {}
        }
        return;
    };
    syntax.check(name, Subject::Field("name"), faults);
    // A Job's name becomes a label of its pods, and a CronJob adds 11 characters to name each Job.
    match (object.id().gvk.group.as_str(), object.kind()) {
        ("batch", "Job") if object.root().text_at(&["spec", "manualSelector"]) != "true" => {
            check_length(name, 63, Subject::Field("name"), faults);
        }
        ("batch", "CronJob") => check_length(name, 52, Subject::Field("name"), faults),
        _ => {}
    }
}

pub fn annotations_fit<'a>(metadata: &'a Node, _: Release, faults: &mut Faults<'a>) {
    let Some(annotations) = metadata.get("annotations") else { return };
    let size: usize = annotations.entries().iter().map(|entry| entry.key.text.len() + entry.value.text().len()).sum();
    if size > MAX_ANNOTATION_BYTES {
        let largest = annotations.children().max_by_key(|value| value.text().len()).unwrap_or(annotations);
        faults.invalid(largest, format!("the annotations take {size} bytes, and the limit is {MAX_ANNOTATION_BYTES}"));
    }
}

pub fn requirement<'a>(requirement: &'a Node, _: Release, faults: &mut Faults<'a>) {
    match (requirement.text_at(&["operator"]), given(requirement, "values")) {
        ("In" | "NotIn" | "Gt" | "Lt", _) => require(requirement, "values", faults),
        (operator @ ("Exists" | "DoesNotExist"), Some(values)) => {
            faults.invalid(values, format!("the operator {operator} takes no `values`"));
        }
        _ => {}
    }
}
