//! Webhooks and the definitions of custom resources.

use super::{exactly_one, given, later, require, unique};
use crate::schema::Release;
use crate::schema::faults::{Faults, is_unknown};
use crate::yaml::Node;

pub fn webhook_client<'a>(client: &'a Node, _: Release, faults: &mut Faults<'a>) {
    exactly_one(client, &["service", "url"], faults);
    if let Some(path) = client
        .dig(&["service", "path"])
        .filter(|path| path.as_str().is_some_and(|path| !path.is_empty() && !path.starts_with('/')))
    {
        faults.invalid(path, "`path` must start with a slash");
    }
}

pub fn webhooks<'a>(configuration: &'a Node, _: Release, faults: &mut Faults<'a>) {
    let webhooks = configuration.items_at(&["webhooks"]);
    unique(webhooks, "name", "webhooks", faults);
    for webhook in webhooks {
        if let Some(name) = given(webhook, "name").filter(|name| name.text().split('.').count() < 3) {
            faults.invalid(name, "a webhook's name needs three parts, as in check.example.com");
        }
        if let Some(effects) = given(webhook, "sideEffects").filter(|node| ["Some", "Unknown"].contains(&node.text())) {
            faults.invalid(effects, "`sideEffects` must be one of None, NoneOnDryRun");
        }
    }
}

pub fn definition<'a>(root: &'a Node, _: Release, faults: &mut Faults<'a>) {
    let Some(spec) = given(root, "spec") else { return };
    if let Some((plural, group)) = spec.dig(&["names", "plural"]).zip(given(spec, "group"))
        && let Some(name) = root.dig(&["metadata", "name"])
        && let wanted = format!("{}.{}", plural.text(), group.text())
        && name.text() != wanted
        && !is_unknown(&wanted)
    {
        let (blamed, _) = later(later(name, group).0, plural);
        faults.invalid(blamed, "a CRD's name must be its plural, a dot and its group");
    }
    let Some(versions) = given(spec, "versions") else { return };
    unique(versions.items(), "name", "versions", faults);
    if versions.items().iter().filter(|version| version.text_at(&["storage"]) == "true").count() != 1 {
        let blamed = if let [only] = versions.items() { only } else { versions };
        faults.invalid(blamed, "exactly one version must have `storage: true`");
    }
    for schema in versions.items().iter().filter_map(|version| version.dig(&["schema", "openAPIV3Schema"])) {
        structural(schema, faults);
    }
}

/// Each field of a CRD's schema says its type, and each list the type of its items.
fn structural<'a>(schema: &'a Node, faults: &mut Faults<'a>) {
    let is_set = |key| schema.text_at(&[key]) == "true";
    match schema.text_at(&["type"]) {
        "" if !is_set("x-kubernetes-int-or-string") && !is_set("x-kubernetes-preserve-unknown-fields") => {
            faults.missing(schema, "type");
        }
        "array" => require(schema, "items", faults),
        _ => {}
    }
    let fields = schema.get("properties").into_iter().flat_map(Node::children);
    let others = ["items", "additionalProperties"].into_iter().filter_map(|key| schema.get(key));
    fields.chain(others.filter(|other| other.is_map())).for_each(|child| structural(child, faults));
}
