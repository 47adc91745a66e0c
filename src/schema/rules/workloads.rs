//! The controllers that make pods, and those that scale them.

use super::pods::mounts_have_volumes;
use super::{at_least_one, at_most_one, given, integer, later, misspelling, require};
use crate::schema::faults::{Faults, is_unknown};
use crate::schema::{Release, schedule};
use crate::yaml::Node;

/// The `spec` of a Deployment, StatefulSet, DaemonSet or ReplicaSet.
pub fn controller<'a>(spec: &'a Node, _: Release, faults: &mut Faults<'a>) {
    let Some(template) = given(spec, "template") else { return };
    mounts_have_volumes(template, spec.items_at(&["volumeClaimTemplates"]), faults);
    if let Some(selector) = given(spec, "selector") {
        selects_template(selector, template, faults);
    }
    let Some(pod) = template.get("spec") else { return };
    if let Some(policy) = given(pod, "restartPolicy").filter(|policy| ["Never", "OnFailure"].contains(&policy.text())) {
        faults.invalid(policy, "only a Job or a Pod takes a `restartPolicy` other than Always");
    }
    if let Some(deadline) = given(pod, "activeDeadlineSeconds") {
        faults.invalid(deadline, "only a Job or a Pod takes `activeDeadlineSeconds`");
    }
}

fn selects_template<'a>(selector: &'a Node, template: &'a Node, faults: &mut Faults<'a>) {
    if selector.children().all(Node::is_empty) {
        faults.invalid(selector.children().next().unwrap_or(selector), "the selector is empty");
        return;
    }
    let labels = template.dig(&["metadata", "labels"]);
    let label = |key: &str| labels.and_then(|labels| labels.get(key));
    for entry in selector.get("matchLabels").map_or(&[][..], Node::entries) {
        let key = &entry.key.text;
        match label(key) {
            _ if is_unknown(key) || is_unknown(entry.value.text()) => {}
            Some(value) if value.text() == entry.value.text() || is_unknown(value.text()) => {}
            Some(value) => {
                let (blamed, other) = later(value, &entry.value);
                faults.invalid(blamed, format!("the selector and the pod template differ in the label `{key}`"));
                faults.related(other.at, "the other value");
            }
            None => {
                let holder = labels.or(template.get("metadata")).unwrap_or(template);
                let message = format!("the selector asks for the label `{key}`, which the pod template lacks");
                if entry.value.write.is_some() {
                    faults.invalid(&entry.value, message).related(holder.at, "the template's labels");
                } else if let Some(near) = misspelling(holder, key) {
                    faults.invalid_key(near, message).related(entry.value.at, "the selector");
                } else {
                    faults.lacks(holder, &[key], message).related(entry.value.at, "the selector");
                }
            }
        }
    }
    for expression in selector.items_at(&["matchExpressions"]) {
        let value = label(expression.text_at(&["key"])).map(Node::text);
        let values = expression.items_at(&["values"]);
        let is_listed = values.iter().any(|listed| Some(listed.text()) == value);
        let holds = match expression.text_at(&["operator"]) {
            _ if values.iter().map(Node::text).chain(value).any(is_unknown) => true,
            "In" => is_listed,
            "NotIn" => !is_listed,
            "Exists" => value.is_some(),
            "DoesNotExist" => value.is_none(),
            _ => true,
        };
        if !holds {
            faults.invalid(expression, "the pod template's labels do not meet this part of the selector");
        }
    }
}

pub fn strategy<'a>(strategy: &'a Node, _: Release, faults: &mut Faults<'a>) {
    if let Some((kind, settings)) = strategy.get("type").zip(given(strategy, "rollingUpdate"))
        && ["Recreate", "OnDelete"].contains(&kind.text())
    {
        let (blamed, other) = later(settings, kind);
        faults.invalid(blamed, "`rollingUpdate` goes only with the type RollingUpdate");
        faults.related(other.at, "the other one").hint("in a patch, write `rollingUpdate: null`");
    }
}

pub fn rolling_update<'a>(settings: &'a Node, _: Release, faults: &mut Faults<'a>) {
    let zero = |key| settings.get(key).filter(|value| ["0", "0%"].contains(&value.text()));
    if let Some((surge, unavailable)) = zero("maxSurge").zip(zero("maxUnavailable")) {
        faults.invalid(later(unavailable, surge).0, "`maxSurge` and `maxUnavailable` cannot both be 0");
    }
}

pub fn job<'a>(spec: &'a Node, _: Release, faults: &mut Faults<'a>) {
    let Some(template) = given(spec, "template") else { return };
    mounts_have_volumes(template, &[], faults);
    let selector = spec.get("selector").filter(|selector| !selector.children().all(Node::is_empty));
    if let Some(selector) = selector.filter(|_| spec.text_at(&["manualSelector"]) == "true") {
        selects_template(selector, template, faults);
    }
    let Some(pod) = given(template, "spec") else { return };
    match given(pod, "restartPolicy") {
        None => _ = faults.missing(pod, "restartPolicy").hint("a Job takes Never or OnFailure"),
        Some(policy) if policy.text() == "Always" => {
            faults.invalid(policy, "a Job's `restartPolicy` must be Never or OnFailure");
        }
        Some(_) => {}
    }
}

pub fn cron_job<'a>(spec: &'a Node, _: Release, faults: &mut Faults<'a>) {
    if let Some(node) = given(spec, "schedule")
        && let Some(reason) = schedule::fault(node.text())
    {
        faults.invalid(node, "`schedule` is not a valid schedule").hint(reason);
    }
}

pub fn disruption_budget<'a>(spec: &'a Node, _: Release, faults: &mut Faults<'a>) {
    at_most_one(spec, &["minAvailable", "maxUnavailable"], faults);
}

pub fn autoscaler<'a>(spec: &'a Node, _: Release, faults: &mut Faults<'a>) {
    let Some((least, most)) = spec.get("minReplicas").zip(spec.get("maxReplicas")) else { return };
    if integer(least).zip(integer(most)).is_some_and(|(least, most)| least > most) {
        let (blamed, other) = later(least, most);
        faults.invalid(blamed, "`minReplicas` is above `maxReplicas`").related(other.at, "the other bound");
    }
}

pub fn metric<'a>(metric: &'a Node, _: Release, faults: &mut Faults<'a>) {
    let sources = ["containerResource", "external", "object", "pods", "resource"];
    if let Some(source) = sources.iter().find(|source| source.eq_ignore_ascii_case(metric.text_at(&["type"]))) {
        require(metric, source, faults);
    }
}

pub fn metric_target<'a>(target: &'a Node, _: Release, faults: &mut Faults<'a>) {
    at_least_one(target, &["averageUtilization", "averageValue", "value"], faults);
}
