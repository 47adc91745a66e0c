//! Two owners of one name, and one object with two owners on a cluster.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use crate::objects::Object;
use crate::render::{Destination, Output, Render, Target};
use crate::trace::{Code, Problem};

pub(super) fn findings<'a>(renders: &[&'a Render]) -> Vec<(Problem, Option<&'a Target>)> {
    let deployed = renders.iter().filter_map(|render| {
        let output = render.outcome.as_ref().ok()?;
        Some((&render.target, output, output.destination.as_deref()?))
    });
    let deployed: Vec<_> = deployed.collect();
    let mut found = shared_names(&deployed);
    found.extend(shared_objects(&deployed));
    found
}

type Deployed<'a> = (&'a Target, &'a Output, &'a Destination);

/// One definition that is met twice, as that of an Application that manages itself is, is no second one.
fn shared_names<'a>(deployed: &[Deployed<'a>]) -> Vec<(Problem, Option<&'a Target>)> {
    let mut firsts: FxHashMap<_, Vec<&Object>> = FxHashMap::default();
    let mut found = Vec::new();
    for (target, _, destination) in deployed {
        for object in &destination.declared {
            let namesakes = firsts.entry((&destination.installation, object.kind(), object.name())).or_default();
            let namespace = &object.id().namespace;
            let is_beside = |other: &&&Object| {
                let theirs = &other.id().namespace;
                theirs == namespace || theirs.is_empty() || namespace.is_empty()
            };
            match namesakes.iter().find(is_beside) {
                None => namesakes.push(object),
                Some(first) if first.place() == object.place() => {}
                Some(first) => {
                    let message = format!("there are two of {}", object.id().label());
                    let warning = Problem::warning(Code::DuplicateApplication, message).at(object.place());
                    let hint = "they overwrite one another in the cluster: rename one";
                    found.push((warning.related(first.place(), "the other").hint(hint), Some(*target)));
                }
            }
        }
    }
    found
}

fn shared_objects<'a>(deployed: &[Deployed<'a>]) -> Vec<(Problem, Option<&'a Target>)> {
    let mut owners: FxHashMap<_, (&Object, &Object)> = FxHashMap::default();
    let mut found = Vec::new();
    for (target, output, destination) in deployed {
        let owner = &destination.owner;
        for object in &output.objects {
            let id = object.id();
            if id.name.is_empty() || destination.hooks.contains(id) {
                continue;
            }
            let key =
                (&destination.installation, &destination.cluster, &id.gvk.group, &id.gvk.kind, &id.namespace, &id.name);
            let (first_owner, first) = match owners.entry(key) {
                Entry::Occupied(known) => *known.get(),
                Entry::Vacant(free) => *free.insert((owner, object)),
            };
            let is_said = first.place() != object.place() && destination.declared.iter().any(|own| own.shares(object));
            if first_owner.id().label() != owner.id().label() && !is_said {
                let one = first_owner.id().label();
                let other = owner.id().label();
                let message = format!("{id} on {} is owned by both {one} and {other}", destination.cluster);
                let warning = Problem::warning(Code::SharedObject, message)
                    .at(object.place())
                    .related(first_owner.place(), "one owner")
                    .related(owner.place(), "the other")
                    .hint("each undoes the other's changes, and deleting either deletes it: leave it to one");
                found.push((warning, Some(*target)));
            }
        }
    }
    found
}
