//! A label or annotation that one step adds to several fields of an object is a single value to kustomize, so a later
//! write to one of those fields changes them all. That lasts until a step replaces the map that holds the field,
//! or rebuilds the object.

use std::sync::Arc;

use crate::kustomize::annotations::PATH;
use crate::kustomize::metadata::ORIGIN;
use crate::objects::Object;
use crate::trace::{Action, Cause};
use crate::yaml::{FieldPath, Node, PastWrite, Pen, Source};

/// Gives the counterparts of each field that differs from `before` its new value.
pub fn follow(object: &mut Object, before: &Node) {
    // Noting origins rebuilds the object's own annotations after every step.
    let apart = object.root().dig(&PATH).filter(|own| own.get(ORIGIN).is_some()).cloned();
    let is_apart = |leaf: &Node| apart.iter().flat_map(Node::children).any(|own| own.shares_write(leaf));
    let is_shared = |leaf: &Node| leaf.as_scalar().is_some_and(|scalar| scalar.shared) && !is_apart(leaf);
    let mut written = Vec::new();
    changed_leaves(before, object.root(), &mut Vec::new(), &mut |way, leaf| {
        if is_shared(leaf) {
            let field = FieldPath::of_positions(object.root(), way);
            written.push(Source { object: object.id().label(), field, node: leaf.clone() });
        }
    });
    // Of two writes to one value the later wins, and a patch goes through keys in the order of the alphabet.
    written.sort_by_cached_key(|source| source.field.to_string());
    for source in &written {
        let Some(cause) = source.node.last_step().cause else { continue };
        let mut pen = Pen::new(cause.clone());
        let copied = object.root().map_scalars(&mut |leaf| {
            (is_shared(leaf) && are_counterparts(leaf, &source.node) && !leaf.same_value(&source.node))
                .then(|| pen.copy_over(Some(leaf), source))
        });
        if let Some(root) = copied {
            object.commit(root, cause);
        }
    }
}

fn first_step(leaf: &Node) -> PastWrite<'_> {
    leaf.versions().last().unwrap_or(leaf).last_step()
}

fn added_by(leaf: &Node) -> Option<&Arc<Cause>> {
    first_step(leaf).cause.filter(|cause| matches!(cause.action, Action::Label | Action::Annotation))
}

/// Both began as the same line of the same step.
fn are_counterparts(a: &Node, b: &Node) -> bool {
    let first_a = first_step(a).after;
    let first_b = first_step(b).after;
    added_by(a).zip(added_by(b)).is_some_and(|(a, b)| Arc::ptr_eq(a, b))
        && (first_a.at, first_a.text()) == (first_b.at, first_b.text())
}

/// The scalars that were overwritten where they stand, which leaves out those of a map or list that was replaced whole.
fn changed_leaves<'a>(old: &Node, new: &'a Node, way: &mut Vec<usize>, visit: &mut dyn FnMut(&[usize], &'a Node)) {
    let same_write = old.shares_write(new);
    if new.as_scalar().is_some() && !same_write {
        visit(way, new);
    }
    if !same_write || old.shares(new) {
        return;
    }
    for (at, child) in new.children().enumerate() {
        let earlier = new.entries().get(at).map_or_else(|| old.items().get(at), |entry| old.get(&entry.key.text));
        if let Some(earlier) = earlier {
            way.push(at);
            changed_leaves(earlier, child, way, visit);
            way.pop();
        }
    }
}
