//! An `images` entry that misses an image which is there, in a field that kustomize does not look at.

use super::RenderIndex;
use crate::kustomize::Effect;
use crate::trace::Problem;
use crate::yaml::{FieldPath, Segment, walk_leaves};

/// Adds the image's line, and the field spec that would reach it, if the entry's layer has such an image.
pub(super) fn explain_uncovered(problem: &Problem, effect: &Effect, index: &RenderIndex) -> Option<Problem> {
    let outputs = index.readers(effect.entry?.file).iter().filter_map(|render| render.outcome.as_ref().ok());
    // The smallest is the nearest to the entry's own layer.
    let output = outputs.min_by_key(|output| output.objects.len())?;
    let is_it = |text: &str| {
        text.strip_prefix(effect.subject.as_str()).is_some_and(|rest| {
            let has_tag = rest.starts_with([':', '@']) && !rest.contains(['/', ' ']);
            has_tag || (rest.is_empty() && text.contains('/'))
        })
    };
    for object in output.objects.iter().filter(|object| object.kind() != "CustomResourceDefinition") {
        let mut found = None;
        walk_leaves(object.root(), |field, leaf| {
            let is_named_so = leaf.text() == effect.subject && field.to_string().to_lowercase().ends_with("image");
            if found.is_none() && (is_it(leaf.text()) || is_named_so) && !is_in_a_container(field) {
                found = Some((field.clone(), leaf.at));
            }
        });
        if let Some((field, at)) = found {
            let role = format!("{} has it in {field}, where kustomize does not look", object.id().label());
            let fix = format!(
                "list a file under `configurations` that holds:\nimages:\n- kind: {}\n  path: {}",
                object.kind(),
                field_spec_path(&field)
            );
            return Some(problem.clone().related(at, role).hint(fix));
        }
    }
    None
}

/// Such an image was missed for another reason: a later layer brought it.
fn is_in_a_container(field: &FieldPath) -> bool {
    matches!(&field.0[..], [.., Segment::Key(list), _, Segment::Key(key)]
        if key == "image" && ["containers", "initContainers"].contains(&list.as_str()))
}

fn field_spec_path(field: &FieldPath) -> String {
    let keys = field.0.iter().filter_map(|segment| match segment {
        Segment::Key(key) => Some(key.replace('/', "\\/")),
        _ => None,
    });
    keys.collect::<Vec<_>>().join("/")
}
