//! An Application's or ApplicationSet's place in the tree.

use std::path::PathBuf;

use super::catalog::Catalog;
use super::member::Member;
use super::source::{Location, revision_of, sources_of};
use super::{TOOL, destination, set};
use crate::files::{Entry, Files, resolve};
use crate::kustomize::kustomization_in;
use crate::render::{Edge, Job, Outline, Relation, Target, whereabouts};
use crate::yaml::Node;
use crate::yaml::fields::{place, text};

pub fn of(job: &Job, catalog: &Catalog, member: &Member, target: Target, parent: Option<&Target>) -> Outline {
    let mut outline = Outline { may_deploy: true, is_repeatable: true, ..Outline::new(target, TOOL) };
    let at = member.object.place();
    outline.built_from.extend(parent.map(|parent| Edge { target: parent.clone(), relation: Relation::DeployedBy, at }));
    if member.is_set() {
        outline.note = set::generator_names(member).join(", ");
        return outline;
    }
    let cluster = destination::cluster_name(catalog, member);
    let mut notes = vec![whereabouts(cluster, member.spec().text_at(&["destination", "namespace"]))];
    for source in sources_of(member.spec()) {
        outline.is_repeatable &= source.get("plugin").is_none();
        let revision = revision_of(source);
        match Location::of(job, catalog, source) {
            Ok(Location::WorkingTree) => {
                let target = local_folder(job, source).map(|dir| folder_target(job, dir));
                outline.built_from.extend(target.map(|target| Edge {
                    target,
                    relation: Relation::Source,
                    at: place(source, "path"),
                }));
            }
            Ok(Location::Mapped(..)) => notes.push("from a local folder".into()),
            Ok(Location::Commit(_)) => notes.push(format!("pinned to {revision} from local git")),
            Ok(Location::Remote(request)) => notes.push(format!("from {request} through the cache")),
            Err(_) => {}
        }
    }
    notes.dedup();
    outline.note = notes.join(", ");
    outline
}

/// The folder of the working tree that a source's `path` names.
pub fn local_folder(job: &Job, source: &Node) -> Option<PathBuf> {
    let root = &job.session.root;
    let found = resolve(job.files, &crate::files::normalize(&root.join(text(source, "path")?))).ok()?;
    (found.entry == Entry::Dir && found.path.starts_with(root)).then_some(found.path)
}

fn folder_target(job: &Job, dir: PathBuf) -> Target {
    let is_chart = job.files.entry(&dir.join("Chart.yaml")) != Entry::Missing;
    if is_chart || kustomization_in(job.files, &dir).is_some() {
        Target::at(dir)
    } else {
        Target::renderer(dir, "plain")
    }
}
