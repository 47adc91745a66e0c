//! ConfigMaps, Secrets, storage and quotas.

use super::{at_most_one, given, misspelling, require, resource_names};
use crate::schema::Release;
use crate::schema::faults::Faults;
use crate::schema::quantity::Quantity;
use crate::yaml::Node;

const QUOTA_RESOURCES: &str = "cpu memory ephemeral-storage requests.cpu requests.memory requests.storage \
    requests.ephemeral-storage limits.cpu limits.memory limits.ephemeral-storage pods services services.nodeports \
    services.loadbalancers replicationcontrollers resourcequotas secrets configmaps persistentvolumeclaims";
const MAX_DATA_BYTES: usize = 1024 * 1024;

pub fn config_map<'a>(root: &'a Node, _: Release, faults: &mut Faults<'a>) {
    data_fits(root, "data", "binaryData", faults);
    for entry in root.get("binaryData").map_or(&[][..], Node::entries) {
        if root.dig(&["data", &entry.key.text]).is_some() {
            faults.invalid_key(entry, format!("`{}` is in both `data` and `binaryData`", entry.key.text));
        }
    }
}

pub fn secret<'a>(root: &'a Node, _: Release, faults: &mut Faults<'a>) {
    data_fits(root, "stringData", "data", faults);
    let has = |key: &&str| ["data", "stringData"].iter().any(|holder| root.dig(&[holder, key]).is_some());
    let keys: &[&str] = match root.text_at(&["type"]) {
        "kubernetes.io/tls" => &["tls.crt", "tls.key"],
        "kubernetes.io/dockerconfigjson" => &[".dockerconfigjson"],
        "kubernetes.io/dockercfg" => &[".dockercfg"],
        "kubernetes.io/ssh-auth" => &["ssh-privatekey"],
        "kubernetes.io/basic-auth" if !has(&"password") => &["username"],
        _ => &[],
    };
    let holder = root.get("data").or(root.get("stringData")).unwrap_or(root);
    for key in keys.iter().filter(|key| !has(key)) {
        faults.lacks(holder, &[key], format!("a Secret of this type needs the key `{key}`"));
    }
}

fn data_fits<'a>(root: &'a Node, plain: &str, encoded: &str, faults: &mut Faults<'a>) {
    let values = |key| root.get(key).into_iter().flat_map(Node::children);
    let decoded_size = |value: &Node| value.text().bytes().filter(|byte| !b"\r\n=".contains(byte)).count() * 3 / 4;
    let size = values(plain).map(|value| value.text().len()).chain(values(encoded).map(decoded_size)).sum::<usize>();
    if size > MAX_DATA_BYTES {
        let largest = values(plain).chain(values(encoded)).max_by_key(|value| value.text().len()).unwrap_or(root);
        faults.invalid(largest, format!("the data takes {size} bytes, and the limit is {MAX_DATA_BYTES}"));
    }
}

pub fn claim<'a>(spec: &'a Node, _: Release, faults: &mut Faults<'a>) {
    let Some(resources) = given(spec, "resources") else { return };
    let Some(requests) = given(resources, "requests") else { return require(resources, "requests", faults) };
    has_size(requests, faults);
}

pub fn volume<'a>(spec: &'a Node, _: Release, faults: &mut Faults<'a>) {
    if let Some(capacity) = given(spec, "capacity") {
        has_size(capacity, faults);
    }
    let maps = spec.entries().iter().filter(|entry| entry.value.is_map()).map(|entry| entry.key.text.as_str());
    let sources: Vec<_> = maps.filter(|key| !["capacity", "claimRef", "nodeAffinity"].contains(key)).collect();
    match sources[..] {
        [] => _ = faults.lacks(spec, &[], "a volume needs a source, such as `csi` or `nfs`".into()),
        ["local"] => require(spec, "nodeAffinity", faults),
        _ => at_most_one(spec, &sources, faults),
    }
}

pub fn quota<'a>(spec: &'a Node, _: Release, faults: &mut Faults<'a>) {
    if let Some(amounts) = spec.get("hard") {
        resource_names(amounts, &Vec::from_iter(QUOTA_RESOURCES.split(' ')), faults);
    }
}

pub fn limits<'a>(item: &'a Node, _: Release, faults: &mut Faults<'a>) {
    let standard = ["cpu", "memory", "storage", "ephemeral-storage"];
    item.children().for_each(|amounts| resource_names(amounts, &standard, faults));
}

fn has_size<'a>(amounts: &'a Node, faults: &mut Faults<'a>) {
    match given(amounts, "storage") {
        None => match misspelling(amounts, "storage") {
            Some(entry) => _ = faults.invalid_key(entry, "the size goes under `storage`"),
            None => _ = faults.missing(amounts, "storage"),
        },
        Some(size) if Quantity::of(size).is_some_and(|size| !size.is_positive() && !size.is_negative()) => {
            faults.invalid(size, "`storage` must be above 0");
        }
        Some(_) => {}
    }
}
