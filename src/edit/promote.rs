//! Gives one target's object the values that another's has.

use super::{Edit, Planner, Wish};
use crate::explain::across::{counterpart_of, differences, release_part, unrenamed};
use crate::objects::Object;
use crate::render::{Render, Target};
use crate::secrets;
use crate::trace::{Action, Code, Problem, Result};
use crate::vars::refuse_unknown;
use crate::yaml::{FieldPath, Node};

#[derive(Default)]
pub struct Promotion {
    pub edit: Edit,
    pub fields: Vec<FieldPath>,
    /// Names, labels, annotations and secrets that differ, and that belong to their environment.
    pub left: Vec<FieldPath>,
    /// The targets that read an edited file, as they render with the edit.
    pub renders: Vec<Render>,
    pub unproved: Vec<Target>,
}

impl Planner<'_> {
    /// Every difference at or below `under`, each proved on top of the last. If one has no edit, there is none.
    pub fn promote(&self, model: &Object, to: &Target, under: &FieldPath) -> Result<Promotion> {
        let mut promotion = Promotion::default();
        let first = self.counterpart_in(model, to)?;
        let mut wanted = Vec::new();
        differences(
            &[under.find(model.root()), under.find(first.root())],
            &mut under.clone(),
            true,
            &mut |path, values| {
                let [from, now] =
                    [values[0], values[1]].map(|value| value.and_then(|value| unrenamed(value).map(as_written)));
                let is_own = secrets::is_secret_field(model.root(), path)
                    || values.iter().flatten().all(|value| is_stamp(value))
                    || is_identity(values, [model, &first]);
                if from
                    .as_ref()
                    .zip(now.as_ref())
                    .map_or(from.is_none() && now.is_none(), |(from, now)| from.same_value(now))
                {
                    return;
                }
                if is_own && under.0.is_empty() {
                    promotion.left.push(path.clone())
                } else {
                    wanted.push((path.clone(), from))
                }
            },
        );
        for (field, value) in &wanted {
            if let Some(value) = value {
                refuse_unknown(value, field)?;
            }
        }
        // Items go from the last to the first, so that the indices of the others hold.
        let (mut wanted, removals): (Vec<_>, Vec<_>) = wanted.into_iter().partition(|(_, value)| value.is_some());
        wanted.extend(removals.into_iter().rev());

        for (field, value) in wanted {
            let step = self.after(&promotion.edit, &promotion.renders, |planner| {
                let object = planner.counterpart_in(model, to)?;
                let wish = Wish { target: to.clone(), object, field: field.clone(), value, is_as_written: true };
                if wish.is_met() { Ok(None) } else { planner.local(&wish).map(Some) }
            });
            let Some(proposal) = step? else { continue };
            promotion.edit.extend(proposal.edit);
            promotion.fields.push(field);
            promotion.unproved.extend(proposal.unproved);
            promotion.renders.retain(|old| proposal.renders.iter().all(|new| new.target != old.target));
            promotion.renders.extend(proposal.renders);
        }
        Ok(promotion)
    }

    pub(super) fn counterpart_in(&self, model: &Object, target: &Target) -> Result<Object> {
        let output = self.render_of(target).and_then(|render| render.outcome.as_ref().ok());
        output.and_then(|output| counterpart_of(model, &output.objects)).cloned().ok_or_else(|| {
            Problem::error(Code::NoSuchObject, format!("{target} has no counterpart of {}", model.id().label()))
                .hint("only fields are promoted; add the object's file to that target first")
        })
    }
}

/// With each name as it was before its own target renamed it.
fn as_written(value: &Node) -> Node {
    let mut restore = |leaf: &Node| unrenamed(leaf).filter(|own| !std::ptr::eq(*own, leaf)).cloned();
    value.map_scalars(&mut restore).unwrap_or_else(|| value.clone())
}

/// Whether the values are each object's own name or namespace, or are made from those of its release.
fn is_identity(values: &[Option<&Node>], objects: [&Object; 2]) -> bool {
    let is_own = |part: fn(&Object) -> &str| {
        values.iter().zip(objects).all(|(value, object)| value.map_or("", Node::text) == part(object))
            && values.iter().flatten().all(|value| value.as_scalar().is_some())
    };
    is_own(Object::name)
        || is_own(|object| object.root().text_at(&["metadata", "namespace"]))
        || values.iter().all(|value| value.and_then(release_part).is_some())
}

/// Whether all of it is what an overlay stamps on every object.
fn is_stamp(value: &Node) -> bool {
    if value.is_leaf() {
        return matches!(
            value.last_step().action(),
            Action::Label | Action::Annotation | Action::BuildMetadata | Action::Normalized
        );
    }
    value.children().all(is_stamp)
}
