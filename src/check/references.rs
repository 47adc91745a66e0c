//! References that did not follow their object, because the namespaces differ.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::kustomize::references::{Reference, References};
use crate::objects::{Id, Object};
use crate::render::Output;
use crate::trace::{Action, Code, Problem};
use crate::yaml::Node;

pub(super) fn missed(output: &Output) -> Vec<Problem> {
    let mut by_old_name: FxHashMap<&str, Vec<&Object>> = FxHashMap::default();
    for object in &output.objects {
        let names: FxHashSet<_> =
            object.all_ids().map(|id| id.name.as_str()).filter(|name| *name != object.name()).collect();
        names.into_iter().for_each(|name| by_old_name.entry(name).or_default().push(object));
    }
    let Some(facts) = output.facts.first().filter(|_| !by_old_name.is_empty()) else { return Vec::new() };
    let mut by_name: FxHashMap<&str, Vec<&Id>> = FxHashMap::default();
    output.objects.iter().for_each(|object| by_name.entry(object.name()).or_default().push(object.id()));
    let mut finder = References::new(&facts.specs);
    let all: Vec<_> = output.objects.iter().flat_map(|object| finder.of(object)).collect();

    let judge = |reference: &Reference| {
        let name = reference.name.text();
        let scope = reference.scope()?;
        let mut renamed = by_old_name.get(name)?.iter().filter(|object| {
            reference.referent.selects(&object.id().gvk) && !object.id().cluster_scoped && object.id().scope() != scope
        });
        if by_name.get(name).is_some_and(|ids| ids.iter().any(|id| reference.means(id))) {
            return None;
        }
        // An object with a namespace and users of its own only shares a name with one that is made elsewhere.
        let is_meant = |object: &&&Object| {
            let lacks_namespace = |object: &Object| !object.id().cluster_scoped && object.id().namespace.is_empty();
            lacks_namespace(object)
                || lacks_namespace(reference.referrer)
                || !all.iter().any(|other| other.means(object.id()))
        };
        renamed.find(is_meant).map(|object| missed_problem(reference, scope, object))
    };
    all.iter().filter_map(judge).collect()
}

fn missed_problem(reference: &Reference, scope: &str, object: &Object) -> Problem {
    let whereabouts = |namespace: &str| match namespace {
        "" => "has no namespace".to_owned(),
        namespace => format!("is in {namespace}"),
    };
    let referrer = reference.referrer.id();
    let wanted = if referrer.scope() == scope { whereabouts(&referrer.namespace) } else { format!("looks in {scope}") };
    let message =
        format!("this reference did not follow the rename to {}, because the namespaces differ", object.id().label());
    Problem::warning(Code::MissedReference, message)
        .at(reference.name.at)
        .related(object.place(), format!("this {} {}", object.kind(), whereabouts(&object.id().namespace)))
        .hint(format!(
            "{} {wanted}; give both one namespace, with `namespace:` in a layer that holds both",
            referrer.label()
        ))
}

/// Service accounts in a role binding that stay in a namespace from which the binding, or another subject, was moved.
pub(super) fn subjects_left_behind(binding: &Object, output: &Output) -> Vec<Problem> {
    let root = binding.root();
    let subjects =
        root.get("subjects").filter(|_| binding.kind().ends_with("RoleBinding")).map(Node::items).unwrap_or_default();
    let namespaces = || subjects.iter().chain(root.get("metadata")).filter_map(|holder| holder.get("namespace"));
    let left_behind = |subject: &Node| {
        let name = subject.get("name")?;
        let namespace = subject.get("namespace")?;
        let mut steps = namespaces().filter(|moved| moved.text() != namespace.text()).flat_map(Node::steps);
        let moved = steps.find(|step| {
            step.action() == Action::Namespace && step.before.is_some_and(|old| old.text() == namespace.text())
        })?;
        let is_it = |object: &Object| {
            object.kind() == "ServiceAccount" && object.name() == name.text() && object.id().scope() == namespace.text()
        };
        let was_chosen = namespace
            .steps()
            .iter()
            .any(|step| step.cause.is_some_and(|cause| cause.layer == moved.cause.and_then(|cause| cause.layer)));
        (!was_chosen && !output.objects.iter().any(is_it)).then(|| {
            let old = namespace.text();
            let new = moved.after.text();
            Problem::warning(Code::SubjectLeftBehind, format!("the subject {} stays in {old}, though its binding's other parts move to {new}", name.text()))
                .at(name.at)
                .related(moved.after.at, "the move")
                .hint("`namespace` moves only subjects called default, and service accounts of this build; patch the subject if it should move")
        })
    };
    subjects.iter().filter(|subject| subject.text_at(&["kind"]) == "ServiceAccount").filter_map(left_behind).collect()
}
