//! The history of a map or list: who wrote below it.

use std::sync::Arc;

use indexmap::IndexMap;

use super::WhyStep;
use super::step::{is_value, overwrites};
use crate::objects::Object;
use crate::trace::{Action, Cause, FileId, Place};
use crate::yaml::Node;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Writer {
    Definition,
    /// A chart's templates, or one file of its values. Those have a cause for nearly every field.
    Chart(Action, Option<FileId>),
    /// A cause by its address, and whether it removed.
    Instruction(*const Cause, bool),
}

struct Tally<'a> {
    object: Option<&'a Object>,
    steps: IndexMap<Writer, WhyStep, rustc_hash::FxBuildHasher>,
}

/// One step for each instruction that wrote or removed something below `node`, in the order in which they ran.
pub(super) fn steps(object: Option<&Object>, node: &Node) -> Vec<WhyStep> {
    let mut tally = Tally { object, steps: IndexMap::default() };
    tally.visit(node);
    let causes: Vec<_> =
        object.into_iter().flat_map(Object::stages).flat_map(|stage| &stage.causes).map(Arc::as_ptr).collect();
    tally.steps.sort_by_cached_key(|writer, _| match writer {
        Writer::Definition => (0, None),
        Writer::Chart(action, _) => (1, Some(*action as usize)),
        Writer::Instruction(cause, _) => (2, causes.iter().position(|known| known == cause)),
    });
    let mut steps: Vec<_> = tally.steps.into_values().collect();
    // Each reference that follows one rename has a cause of its own.
    steps.dedup_by(|next, first| {
        let is_same_step = first.action == Action::NameReference
            && (next.action, next.place, &next.detail) == (first.action, first.place, &first.detail);
        first.fields += if is_same_step { next.fields } else { 0 };
        is_same_step
    });
    steps
}

impl Tally<'_> {
    /// Parents come first, so a step's place is the outermost line that it wrote.
    fn visit(&mut self, node: &Node) {
        let mut shadowed = false;
        for write in node.versions().map(Node::last_step) {
            if matches!(write.action(), Action::Alias | Action::MergeKey) {
                continue;
            }
            let changed = node.is_leaf() && !write.before.is_some_and(|before| before.same_value(write.after));
            // A copied value's own line says nothing about the map that it landed in.
            let place = write.cause.and_then(|cause| cause.entry).filter(|_| !write.sources.is_empty());
            let step = self.step(write.cause, false, place.or(write.after.at));
            step.fields += usize::from(node.is_leaf());
            step.changed |= changed;
            step.shadowed &= shadowed || !node.is_leaf();
            shadowed |= overwrites(&write);
        }
        for removal in node.removals() {
            let step = self.step(Some(&removal.cause), true, removal.at);
            step.fields += 1;
            (step.changed, step.shadowed) = (true, false);
        }
        node.children().for_each(|child| self.visit(child));
    }

    fn step(&mut self, cause: Option<&Arc<Cause>>, removed: bool, place: Option<Place>) -> &mut WhyStep {
        let writer = match cause {
            None => Writer::Definition,
            Some(cause) if cause.action == Action::Template || is_value(cause.action) => {
                Writer::Chart(cause.action, cause.layer)
            }
            Some(cause) => Writer::Instruction(Arc::as_ptr(cause), removed),
        };
        // What one field's cause tells of itself does not hold for all of a chart's.
        let whole = cause.filter(|_| matches!(writer, Writer::Chart(..))).map(|cause| Cause {
            layer: cause.layer,
            condition: cause.condition.clone(),
            ..Cause::of(cause.action)
        });
        self.steps.entry(writer).or_insert_with(|| WhyStep {
            removed,
            changed: false,
            shadowed: true,
            ..WhyStep::new(
                whole.as_ref().or(cause.map(AsRef::as_ref)),
                self.object.map(|object| object.birth().layer),
                place,
            )
        })
    }
}
