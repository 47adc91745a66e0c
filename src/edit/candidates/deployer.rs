//! Passing the value through the object that deploys the target: a chart's values, a variable or a patch.

use super::{Search, map};
use crate::edit::Wish;
use crate::objects::Object;
use crate::render::{Target, Via};
use crate::trace::Action;
use crate::yaml::{FieldPath, Node, Segment};

/// The kinds that deploy, each with where it holds a chart's values and where it holds patches.
const DEPLOYERS: [(&str, &str, &str); 3] = [
    ("Kustomization", "", "spec.patches"),
    ("HelmRelease", "spec.values", ""),
    ("Application", "spec.source.helm.valuesObject", "spec.source.kustomize.patches"),
];

impl Search<'_> {
    pub(super) fn deployer_values(&mut self) {
        let Some((target, object, (_, values, _))) = self.deployer() else { return };
        let now = self.wish.field.find(self.wish.object.root());
        let mut steps = now.into_iter().flat_map(Node::versions).map(Node::last_step);
        let is_substituted = steps.any(|step| step.action() == Action::Substitution);
        for (source, value) in self.inputs() {
            let field = match source.field.0.last() {
                Some(name) if is_substituted => {
                    FieldPath::of_keys(&["spec", "postBuild", "substitute"]).join(name.clone())
                }
                _ if values.is_empty() => continue,
                _ => FieldPath([keys(values).0, source.field.0].concat()),
            };
            let value = if is_substituted { super::text(value.text()) } else { value };
            self.pass_through(Wish {
                target: target.clone(),
                object: object.clone(),
                field,
                value: Some(value),
                is_as_written: false,
            });
        }
    }

    pub(super) fn deployer_patch(&mut self) {
        let Some((target, object, (_, _, patches))) = self.deployer().filter(|(.., own)| !own.2.is_empty()) else {
            return;
        };
        let list = keys(patches);
        let field = list.join(Segment::Index(list.find(object.root()).map_or(0, |own| own.items().len())));
        for selector in self.selectors(self.wish.object.original_id()) {
            let value = Some(map([("target", selector), ("patch", self.operations())]));
            self.pass_through(Wish {
                target: target.clone(),
                object: object.clone(),
                field: field.clone(),
                value,
                is_as_written: false,
            });
        }
    }

    fn pass_through(&mut self, wish: Wish) {
        // An entry may deploy itself, so the search goes up only one step.
        let Some(mut search) = Search::new(self.planner, &wish) else { return };
        search.written_lines();
        search.additions();
        for mut candidate in search.found {
            candidate.summary = format!("{}, for {} of {}", candidate.summary, wish.field, wish.object.id().label());
            candidate.through = Some(wish.object.clone());
            if self.found.iter().all(|other| other.edit != candidate.edit) {
                self.found.push(candidate);
            }
        }
    }

    /// The object that deploys the target, the target that renders it, and its row of [`DEPLOYERS`].
    fn deployer(&self) -> Option<(Target, Object, (&'static str, &'static str, &'static str))> {
        let Via::Member(member) = &self.wish.target.via else { return None };
        let parent = self.planner.graph.deployer_of(&self.wish.target)?;
        let objects = &self.planner.render_of(parent)?.outcome.as_ref().ok()?.objects;
        let parts: Vec<_> = member.split('/').collect();
        let fitness = |object: &&Object| [object.kind(), &object.id().namespace].map(|part| parts.contains(&part));
        let row = |object: &Object| DEPLOYERS.into_iter().find(|(kind, ..)| *kind == object.kind());
        let named = objects.iter().filter(|object| parts.last() == Some(&object.name()) && row(object).is_some());
        let object = named.max_by_key(|object| (fitness(object), object.kind() == DEPLOYERS[0].0))?;
        Some((parent.clone(), object.clone(), row(object)?))
    }
}

fn keys(dotted: &str) -> FieldPath {
    FieldPath::of_keys(&Vec::from_iter(dotted.split('.')))
}
