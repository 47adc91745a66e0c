//! An object's own history: its birth, the layers that touched it, its names, and who refers to it.

use std::sync::Arc;

use super::lookup::holds_source;
use super::{Explainer, Link, Step, container};
use crate::kustomize::Specs;
use crate::kustomize::references::References;
use crate::objects::{Id, Object};
use crate::render::secrets;
use crate::trace::{Action, Place};
use crate::yaml::{FieldPath, Node, Segment, item_segments, walk_leaves};

#[derive(Clone, Debug)]
pub struct Biography {
    /// Its birth, then each patch and transformer that touched it, with how many fields each wrote.
    pub steps: Vec<Step>,
    /// Each name that it has had, in `after`, with the step that gave it.
    pub names: Vec<Step>,
}

/// An object as one layer left it.
#[derive(Clone, Debug)]
pub struct Chapter {
    pub root: Node,
    /// The leaves that the layer added or changed. Empty for the birth.
    pub changed: Vec<FieldPath>,
    /// The fields of the chapter before that are gone.
    pub removed: Vec<FieldPath>,
}

/// A field of another object that names this one, or holds a value copied from it.
#[derive(Clone, Debug, PartialEq)]
pub struct Referrer {
    pub object: Id,
    pub field: FieldPath,
    /// `NameReference` for a reference by name, whether or not a rename had to be followed.
    pub action: Action,
    /// Where the reference, or the instruction to copy, is written.
    pub place: Option<Place>,
}

impl Explainer<'_> {
    pub fn biography(&self, object: &Object) -> Biography {
        let name = self.field(object, &FieldPath::of_keys(&["metadata", "name"]));
        let mut names = name.map(|history| history.steps).unwrap_or_default();
        names.retain(|step| step.changed && !step.removed);
        Biography { steps: container::steps(Some(object), object.root()), names }
    }

    /// The object as it was after `object.stages()[index]`.
    pub fn chapter(&self, object: &Object, index: usize) -> Option<Chapter> {
        let stage = object.stages().get(index)?;
        let root = if self.reveal { stage.root.clone() } else { secrets::mask(&stage.root) };
        let mut chapter = Chapter { root, changed: Vec::new(), removed: Vec::new() };
        if let Some(before) = index.checked_sub(1) {
            chapter.compare(Some(&object.stages()[before].root), &stage.root, &mut FieldPath::default());
        }
        Some(chapter)
    }

    /// It looks at every other object, so ask once for each object and keep the answer.
    pub fn referrers(&self, object: &Object) -> Vec<Referrer> {
        let labels: Vec<_> = object.all_ids().map(Id::label).collect();
        let mut referrers = Vec::new();
        let mut references = References::new(self.output.facts.first().map_or(Specs::builtin(), |facts| &facts.specs));
        for other in self.output.objects.iter().filter(|other| !other.shares(object)) {
            let by_name = references.of(other).into_iter().filter(|reference| reference.means(object.id()));
            referrers.extend(by_name.map(|reference| {
                Referrer {
                    object: other.id().clone(),
                    field: reference.field(),
                    action: Action::NameReference,
                    place: reference
                        .name
                        .versions()
                        .find(|name| name.last_step().action() != Action::NameReference)
                        .and_then(|name| name.at),
                }
            }));
        }
        for other in self.output.objects.iter().filter(|other| !other.shares(object) && copies_values(other)) {
            walk_leaves(other.root(), |field, leaf| {
                let copy = leaf.versions().map(Node::last_step).find(|step| {
                    let mut sources = step.sources.iter().filter(|source| labels.contains(&source.object));
                    sources.any(|source| holds_source(object, &Link::from(source.clone())))
                });
                referrers.extend(copy.filter(|step| step.action() != Action::NameReference).map(|step| Referrer {
                    object: other.id().clone(),
                    field: field.clone(),
                    action: step.action(),
                    place: match step.action() {
                        Action::Replacement => step.cause.and_then(|cause| cause.entry),
                        _ => step.before.and_then(|before| before.at),
                    },
                }));
            });
        }
        referrers
    }
}

fn copies_values(object: &Object) -> bool {
    let mut causes = object.stages().iter().flat_map(|stage| &stage.causes).map(Arc::as_ref);
    causes.any(|cause| matches!(cause.action, Action::Replacement | Action::Var | Action::Substitution))
}

impl Chapter {
    fn compare(&mut self, old: Option<&Node>, new: &Node, path: &mut FieldPath) {
        if old.is_some_and(|old| old.shares(new)) {
            return;
        }
        if new.is_leaf() && !old.is_some_and(|old| old.same_value(new)) {
            self.changed.push(path.clone());
        }
        let gone = old.into_iter().flat_map(segments).filter(|segment| segment.find(new).is_none());
        self.removed.extend(gone.map(|segment| path.join(segment)));
        for (segment, child) in segments(new).zip(new.children()) {
            let twin = old.and_then(|old| segment.find(old));
            path.0.push(segment);
            self.compare(twin, child, path);
            path.0.pop();
        }
    }
}

fn segments(node: &Node) -> impl Iterator<Item = Segment> {
    node.entries().iter().map(|entry| Segment::Key(entry.key.text.clone())).chain(item_segments(node.items()))
}
