//! Entries of Flux's `dependsOn` that name nothing, so that their object waits for ever.

use super::{Cluster, is_slip_for};
use crate::check::validation::Deployed;
use crate::objects::Object;
use crate::render::Via;
use crate::schema::{Faults, is_unknown};
use crate::trace::{Code, Problem, nearest};

const GROUPS: [&str; 2] = ["kustomize.toolkit.fluxcd.io", "helm.toolkit.fluxcd.io"];

/// Whether the cluster is bootstrapped from here and every Kustomization of it is rendered, so that all its Flux
/// objects are known.
pub fn is_whole(members: &[Deployed], cluster: &Cluster) -> bool {
    let is_rendered = |name: &str| {
        members.iter().any(|member| match &member.target.via {
            Via::Member(own) => own.rsplit('/').next() == Some(name) && !own.starts_with("HelmRelease/"),
            _ => name == "flux-system",
        })
    };
    let mut deployers =
        cluster.objects.iter().filter(|object| ["Kustomization", "ResourceSet"].contains(&object.kind()));
    cluster.by_name.contains_key(&("Kustomization", "flux-system"))
        && deployers.all(|object| is_rendered(object.name()))
}

pub fn judge<'o>(object: &'o Object, cluster: &Cluster, is_whole: bool, faults: &mut Faults<'o>) {
    if !GROUPS.contains(&object.id().gvk.group.as_str()) {
        return;
    }
    let kind = object.kind();
    for dependency in object.root().items_at(&["spec", "dependsOn"]) {
        let Some(name) = dependency.get("name") else { continue };
        let namespace = dependency.get("namespace").map_or(object.id().scope(), |namespace| namespace.text());
        let others = cluster.by_kind.get(&(kind, namespace)).map_or(&[][..], Vec::as_slice);
        if is_unknown(name.text()) || is_unknown(namespace) || others.iter().any(|other| other.name() == name.text()) {
            continue;
        }
        if !is_whole && !others.iter().any(|other| is_slip_for(name.text(), other)) {
            continue;
        }
        let hint = match cluster.by_name.get(&(kind, name.text())).and_then(|namesakes| namesakes.first()) {
            Some(namesake) => format!("there is {}: give its `namespace` here", namesake.id().label()),
            None => match nearest(name.text(), others.iter().map(|other| other.name())).first() {
                Some(near) => format!("did you mean `{near}`?"),
                None => "correct the name, or remove the entry".into(),
            },
        };
        let message = format!("no {kind} of this name is deployed in {namespace}, so Flux waits for ever");
        faults.add(name, Problem::warning(Code::DanglingReference, message).hint(hint));
    }
}
