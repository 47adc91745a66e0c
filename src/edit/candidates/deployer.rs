//! Passing the value through the object that deploys the target: a chart's values, a variable or a patch.

use super::{Search, map, text};
use crate::edit::{Planner, Wish};
use crate::objects::Object;
use crate::render::{Target, Via};
use crate::trace::Action;
use crate::yaml::{FieldPath, Key, Node, Scalar, Segment, Typed};

/// The kinds that deploy, each with where it holds a chart's values and where it holds patches.
const DEPLOYERS: [(&str, &str, &str); 3] = [
    ("Kustomization", "", "spec.patches"),
    ("HelmRelease", "spec.values", ""),
    ("Application", "spec.source.helm.valuesObject", "spec.source.kustomize.patches"),
];

impl Search<'_> {
    pub(super) fn deployer_values(&mut self) {
        let Some((target, object, (_, values, _))) = self.planner.deployer(&self.wish.target) else { return };
        let now = self.wish.field.find(self.wish.object.root());
        let mut steps = now.into_iter().flat_map(Node::versions).map(Node::last_step);
        let is_substituted = steps.any(|step| step.action() == Action::Substitution);
        for (input, value) in self.inputs() {
            let changes = match input.0.last() {
                Some(name) if is_substituted && object.kind() == "Kustomization" => {
                    let variables = FieldPath::of_keys(&["spec", "postBuild", "substitute"]);
                    vec![(variables.join(name.clone()), text(value.text()))]
                }
                _ if values.is_empty() => continue,
                _ => in_each_source(&object, values)
                    .iter()
                    .filter_map(|own| as_value(&object, own, &input, &value))
                    .collect(),
            };
            for (field, value) in changes {
                self.pass_through(Wish {
                    target: target.clone(),
                    object: object.clone(),
                    field,
                    value: Some(value),
                    is_as_written: false,
                });
            }
        }
    }

    pub(super) fn deployer_patch(&mut self) {
        let Some((target, object, (_, _, patches))) =
            self.planner.deployer(&self.wish.target).filter(|(.., own)| !own.2.is_empty())
        else {
            return;
        };
        let lists = in_each_source(&object, patches);
        let ends = lists.iter().map(|list| end_of(list, &object));
        let selectors = self.selectors(self.wish.object.original_id());
        for (field, selector) in ends.flat_map(|end| selectors.iter().map(move |own| (end.clone(), own.clone()))) {
            let value = Some(map([("target", selector), ("patch", self.operations())]));
            self.pass_through(Wish {
                target: target.clone(),
                object: object.clone(),
                field,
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
}

impl Planner<'_> {
    /// The object that deploys the target, the target that renders it, and its row of [`DEPLOYERS`].
    pub(in crate::edit) fn deployer(
        &self,
        target: &Target,
    ) -> Option<(Target, Object, (&'static str, &'static str, &'static str))> {
        let Via::Member(member) = &target.via else { return None };
        let row = |object: &Object| DEPLOYERS.into_iter().find(|(kind, ..)| *kind == object.kind());
        let Some(parent) = self.graph.deployer_of(target) else {
            // An Application that nothing deploys stands for its own parent.
            let owner = &self.render_of(target)?.outcome.as_ref().ok()?.destination.as_ref()?.owner;
            return Some((target.clone(), owner.clone(), row(owner)?));
        };
        let objects = &self.render_of(parent)?.outcome.as_ref().ok()?.objects;
        let parts: Vec<_> = member.split('/').collect();
        let fitness = |object: &&Object| [object.kind(), &object.id().namespace].map(|part| parts.contains(&part));
        let named = objects.iter().filter(|object| parts.last() == Some(&object.name()) && row(object).is_some());
        let object = named.max_by_key(|object| (fitness(object), object.kind() == DEPLOYERS[0].0))?;
        Some((parent.clone(), object.clone(), row(object)?))
    }
}

/// A field of [`DEPLOYERS`], for each source of an Application that has several.
fn in_each_source(object: &Object, dotted: &str) -> Vec<FieldPath> {
    let sources = object.root().items_at(&["spec", "sources"]);
    let Some(inner) = dotted.strip_prefix("spec.source.").filter(|_| !sources.is_empty()) else {
        return vec![keys(dotted)];
    };
    // One with neither only lends its files to the others.
    let renders = |index: &usize| ["path", "chart"].iter().any(|key| sources[*index].get(key).is_some());
    let field = |index| FieldPath([keys("spec.sources").join(Segment::Index(index)).0, keys(inner).0].concat());
    (0..sources.len()).filter(renders).map(field).collect()
}

/// The field that gives a chart's `name` its value, and what it becomes. A `valuesObject` would hide an Application's
/// `values` text, so beside that the value becomes a parameter.
fn as_value(object: &Object, values: &FieldPath, name: &FieldPath, value: &Node) -> Option<(FieldPath, Node)> {
    let holder = FieldPath(values.0.split_last()?.1.to_vec());
    let has_text = holder.find(object.root()).and_then(|own| own.get("values")?.as_str()).is_some();
    if !has_text || values.find(object.root()).is_some() {
        return Some((FieldPath([&values.0[..], &name.0].concat()), value.clone()));
    }
    let mut parameter = map([("name", text(&name.to_string())), ("value", text(value.text()))]);
    if value.as_scalar().is_some_and(|scalar| matches!(scalar.typed(), Typed::Str(_))) {
        parameter.graft(Key::new("forceString", None), Node::scalar(Scalar::plain("true"), None));
    }
    Some((end_of(&holder.join(Segment::Key("parameters".into())), object), parameter))
}

/// The item after a list's last.
fn end_of(list: &FieldPath, object: &Object) -> FieldPath {
    list.join(Segment::Index(list.find(object.root()).map_or(0, |own| own.items().len())))
}

fn keys(dotted: &str) -> FieldPath {
    FieldPath::of_keys(&Vec::from_iter(dotted.split('.')))
}
