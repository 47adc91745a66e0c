//! The data of ConfigMaps and Secrets, as the controllers would read it from the cluster.

use base64::Engine;

use super::key;
use crate::objects::Object;
use crate::trace::{Action, Place};
use crate::vars::unknown_in;
use crate::yaml::{FieldPath, Node, Source};

/// One key of a ConfigMap or Secret, or of `substitute`.
pub struct Datum {
    pub name: String,
    pub at: Option<Place>,
    pub source: Source,
    /// The plain text, or why only the cluster has it.
    pub value: Result<Node, String>,
}

pub fn is_secret(object: &Object) -> bool {
    object.kind() == "Secret" && object.id().gvk.group.is_empty()
}

pub fn is_encrypted(object: &Object) -> bool {
    object.root().dig(&["sops", "mac"]).is_some()
}

pub fn data(object: &Object) -> Vec<Datum> {
    let fields: &[&str] = if is_secret(object) { &["data", "stringData"] } else { &["data"] };
    let mut data: Vec<_> = fields.iter().flat_map(|field| data_at(object, &[field])).collect();
    // An encrypted env file carries its own bookkeeping as further keys.
    if data.iter().any(|datum| datum.name == "sops_mac") {
        data.retain(|datum| !datum.name.starts_with("sops_"));
    }
    data
}

/// The entries of the map that `keys` lead to.
pub fn data_at(object: &Object, keys: &[&str]) -> Vec<Datum> {
    let entries = object.root().dig(keys).map_or(&[][..], Node::entries).iter();
    let data = entries.map(|entry| {
        let field = FieldPath::of_keys(&[keys, &[entry.key.text.as_str()]].concat());
        let source = Source { object: object.id().label(), field, node: entry.value.clone() };
        let value = plain_text(object, &entry.value, is_secret(object) && keys == ["data"]);
        Datum { name: entry.key.text.to_string(), at: entry.value.at, source, value }
    });
    data.collect()
}

fn plain_text(object: &Object, node: &Node, encoded: bool) -> Result<Node, String> {
    let holder = key::Key::of(object);
    if let Some((_, names)) = unknown_in(node) {
        return Err(format!("{holder} makes it from {names}"));
    }
    let step = node.last_step();
    let plain = match step.before {
        // As it was written under `stringData`, where its lines are the file's.
        Some(before) if step.action() == Action::Normalized => before.clone(),
        _ if encoded && !node.text().starts_with("ENC[") => {
            let bytes = base64::engine::general_purpose::STANDARD.decode(node.text().replace(['\n', '\r'], ""));
            let bytes = bytes.map_err(|_| format!("in {holder} it is not valid base64"))?;
            Node::string(String::from_utf8_lossy(&bytes).as_ref(), node.at)
        }
        _ => node.clone(),
    };
    if plain.text().contains("ENC[AES256_GCM,") { Err(format!("SOPS encrypts it in {holder}")) } else { Ok(plain) }
}
