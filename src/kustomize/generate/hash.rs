//! The content hash at the end of a generated name.

use sha2::{Digest, Sha256};

use crate::kustomize::annotations;
use crate::objects::{Object, ObjectSet};
use crate::trace::Result;
use crate::yaml::{Key, Node, Pen, Tag, go_json};

/// Hexadecimal digits, with those that could spell words swapped for others.
const DIGITS: &[u8; 16] = b"gh2k456789mbcdtf";

pub fn add_hashes(objects: &mut ObjectSet) -> Result<()> {
    objects.update_all(|object| {
        let Some(cause) = annotations::hash_cause(object) else { return Ok(()) };
        let name = format!("{}-{}", object.name(), hash(object));
        annotations::remember_id(object)?;
        object.edit(&mut Pen::new(cause), |root, pen| {
            if let Some(metadata) = root.get_mut("metadata") {
                // The line to edit is still the one that gave the name.
                let old = metadata.get("name");
                let new = pen.text_over(old, &name, Tag::Str, old.unwrap_or(metadata).at, &[]);
                metadata.graft(Key::new("name", new.at), new);
            }
            Ok(())
        })
    })
}

fn hash(object: &Object) -> String {
    let root = object.root();
    let part = |key| match root.get(key) {
        Some(map) if map.is_map() => map.clone(),
        other => Node::string(other.map_or("", Node::text), None),
    };
    let extra = if object.kind() == "Secret" { "stringData" } else { "binaryData" };
    let hashed = [
        Some(("kind", part("kind"))),
        // Kustomize means to include the name, but looks it up in a way that never finds it.
        Some(("name", Node::string("", None))),
        Some(("data", part("data"))),
        (object.kind() == "Secret").then(|| ("type", part("type"))),
        Some((extra, part(extra))).filter(|(_, map)| map.is_map()),
    ];
    // Of any other kind, kustomize hashes its parser's inner state. We hash the object.
    let hashed = match object.kind() {
        "ConfigMap" | "Secret" => Node::map_of(hashed.into_iter().flatten(), None),
        _ => root.clone(),
    };
    let digest = Sha256::digest(go_json(&hashed, 0));
    digest[..5]
        .iter()
        .flat_map(|byte| [byte >> 4, byte & 15])
        .map(|digit| char::from(DIGITS[usize::from(digit)]))
        .collect()
}
