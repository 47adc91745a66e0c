//! Gives one target's object the values that another's has.

use super::{Edit, Planner, Wish};
use crate::explain::across::{counterpart_of, differences, unrenamed};
use crate::objects::Object;
use crate::render::{Render, Target};
use crate::secrets;
use crate::trace::{Action, Code, Problem, Result};
use crate::yaml::{FieldPath, Node};

#[derive(Default)]
pub struct Promotion {
    pub edit: Edit,
    pub fields: Vec<FieldPath>,
    /// Labels, annotations and secrets that differ, and that belong to their environment.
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
                    || values.iter().flatten().all(|value| is_stamp(value));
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
        // Items go from the last to the first, so that the indices of the others hold.
        let (mut wanted, removals): (Vec<_>, Vec<_>) = wanted.into_iter().partition(|(_, value)| value.is_some());
        wanted.extend(removals.into_iter().rev());

        for (field, value) in wanted {
            let files = promotion.edit.applied_to(self.files);
            let is_current = |render: &&Render| promotion.renders.iter().all(|newer| newer.target != render.target);
            let renders: Vec<_> = self.renders.iter().copied().filter(is_current).chain(&promotion.renders).collect();
            let files = if promotion.fields.is_empty() { self.files } else { &files };
            let planner = Planner { files, renders: &renders, ..*self };
            let wish = Wish {
                target: to.clone(),
                object: planner.counterpart_in(model, to)?,
                field,
                value,
                is_as_written: true,
            };
            if wish.is_met() {
                continue;
            }
            let proposal = planner.local(&wish)?;
            promotion.edit.extend(proposal.edit);
            promotion.fields.push(wish.field);
            promotion.unproved.extend(proposal.unproved);
            promotion.renders.retain(|old| proposal.renders.iter().all(|new| new.target != old.target));
            promotion.renders.extend(proposal.renders);
        }
        Ok(promotion)
    }

    fn counterpart_in(&self, model: &Object, target: &Target) -> Result<Object> {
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
