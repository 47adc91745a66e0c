//! Who refers to an object.

use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::lookup::holds_source;
use super::{Explainer, Link};
use crate::kustomize::Specs;
use crate::kustomize::references::References;
use crate::objects::{Id, Object};
use crate::render::Output;
use crate::trace::{Action, Place};
use crate::yaml::{FieldPath, Node, walk_written_leaves};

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

/// Which objects of one render may refer to another. It is filled on first use, so keep it with the render.
#[derive(Default)]
pub struct ReferrerIndex(OnceLock<Candidates>);

/// By position.
#[derive(Default)]
struct Candidates {
    naming: FxHashMap<SmolStr, Vec<usize>>,
    copying: Vec<usize>,
}

impl Candidates {
    fn of(output: &Output) -> Self {
        let mut all = Self::default();
        let mut references = references_of(output);
        for (at, object) in output.objects.iter().enumerate() {
            for reference in references.of(object) {
                let naming = all.naming.entry(reference.name.text().into()).or_default();
                naming.extend((naming.last() != Some(&at)).then_some(at));
            }
            all.copying.extend(copies_values(object).then_some(at));
        }
        all
    }
}

fn references_of(output: &Output) -> References<'_> {
    References::new(output.facts.first().map_or(Specs::builtin(), |facts| &facts.specs))
}

impl Explainer<'_> {
    pub fn referrers(&self, object: &Object, index: &ReferrerIndex) -> Vec<Referrer> {
        let Candidates { naming, copying } = index.0.get_or_init(|| Candidates::of(self.output));
        let other = |at: &usize| Some(&self.output.objects[*at]).filter(|other| !other.shares(object));
        let labels: Vec<_> = object.all_ids().map(Id::label).collect();
        let mut referrers = Vec::new();
        let mut references = references_of(self.output);
        for other in naming.get(object.name()).into_iter().flatten().filter_map(other) {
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
        for other in copying.iter().filter_map(other) {
            walk_written_leaves(other.root(), |field, leaf| {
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
