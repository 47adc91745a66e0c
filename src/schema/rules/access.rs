//! Roles and their bindings.

use super::{at_most_one, given, require};
use crate::schema::Release;
use crate::schema::faults::{Faults, Subject};
use crate::schema::syntax::{Syntax, check_choice};
use crate::yaml::Node;

pub fn policy_rule<'a>(rule: &'a Node, _: Release, faults: &mut Faults<'a>) {
    if given(rule, "nonResourceURLs").is_some() {
        return at_most_one(rule, &["nonResourceURLs", "resources"], faults);
    }
    require(rule, "apiGroups", faults);
    require(rule, "resources", faults);
}

pub fn subject<'a>(subject: &'a Node, _: Release, faults: &mut Faults<'a>) {
    let group = given(subject, "apiGroup");
    match subject.text_at(&["kind"]) {
        "ServiceAccount" => {
            if let Some(name) = subject.get("name") {
                Syntax::Subdomain.check(name, Subject::Field("name"), faults);
            }
            if let Some(group) = group {
                faults.invalid(group, "a ServiceAccount takes no `apiGroup`");
            }
        }
        _ => {
            if let Some(group) = group {
                check_choice(group, "rbac.authorization.k8s.io", Subject::Field("apiGroup"), faults);
            }
        }
    }
}

pub fn cluster_binding<'a>(binding: &'a Node, _: Release, faults: &mut Faults<'a>) {
    if let Some(kind) = binding.dig(&["roleRef", "kind"]).filter(|kind| kind.text() == "Role") {
        faults.invalid(kind, "a ClusterRoleBinding can refer only to a ClusterRole");
    }
    for subject in binding.items_at(&["subjects"]) {
        if subject.text_at(&["kind"]) == "ServiceAccount" {
            require(subject, "namespace", faults);
        }
    }
}
