//! The short spelling of a field, as in `containers[web].image`, and the way back from it.

use crate::yaml::{FieldPath, Node, Segment, walk};

/// A field without the way to a pod's `spec`, and with bare names.
pub fn short_field(field: &FieldPath) -> String {
    let field = field.to_string();
    let start = field.rfind("template.spec.").filter(|_| field.starts_with("spec."));
    field[start.map_or(0, |start| start + "template.spec.".len())..].replace("[name=", "[")
}

/// The field that `typed` means in an object: itself, unless only the `spec` of its one pod template has such a key.
pub fn full_field(typed: &FieldPath, root: &Node) -> FieldPath {
    let Some(first) = typed.0.first().filter(|first| first.find(root).is_none()) else { return typed.clone() };
    let spec = Segment::Key("spec".into());
    let way_to_pod = FieldPath::of_keys(&["template", "spec"]);
    let mut pods = Vec::new();
    walk(root, &mut |path, node| {
        if path.0.ends_with(&way_to_pod.0) && first.find(node).is_some() {
            pods.push(path.clone());
        }
        path.0.first().is_none_or(|top| *top == spec)
    });
    match &pods[..] {
        [pod] => FieldPath([&pod.0[..], &typed.0].concat()),
        _ => typed.clone(),
    }
}
