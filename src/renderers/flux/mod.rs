//! What Flux would apply.
//!
//! [`cluster`] plays the controllers: starting at an entry folder, it applies each Kustomization ([`apply`]) to the
//! files of its source ([`source`]) until nothing changes any more.

mod apply;
mod chart;
mod cluster;
mod config;
mod discover;
mod envsubst;
mod finish;
mod generator;
mod glob;
mod helm;
mod ignore;
mod key;
pub(super) mod local_sources;
mod memo;
mod parts;
mod scope;
mod source;
mod substitute;
mod top;
mod values;
mod variables;
mod working_tree;

use std::path::{Path, PathBuf};

use cluster::Cluster;
use key::Key;
pub use memo::Memo;

use crate::objects::Object;
use crate::render::{Edge, Job, Outline, Output, Relation, Renderer, Target, Via};
use crate::trace::Result;

/// The tool's name in the tree, and in `DIR:@flux`.
const TOOL: &str = "flux";

pub struct Flux;

impl Renderer for Flux {
    fn discover(&self, job: &Job, paths: &[PathBuf]) -> Vec<Outline> {
        discover::entries(job, paths).into_iter().map(|dir| Outline::new(Target::renderer(dir, TOOL), TOOL)).collect()
    }

    fn render(&self, job: &Job) -> Option<Result<Output>> {
        let name = match &job.target.via {
            _ if job.target.is_stdin() => return None,
            Via::Renderer(name) if name == TOOL => None,
            Via::Member(name) => Some(name.as_str()),
            _ => return None,
        };
        match Cluster::open(job) {
            Ok(cluster) if name.is_some() && cluster.deploys_nothing() => None,
            opened => Some(opened.and_then(|cluster| render(job, cluster, name))),
        }
    }
}

fn render(job: &Job, mut cluster: Cluster, name: Option<&str>) -> Result<Output> {
    let key = cluster.reach(name)?;
    let mut output = cluster.output_of(key.as_ref())?;
    let entry = &job.target.path;
    let parent = key.as_ref().filter(|key| !cluster.is_entry(key));
    let parent = parent.map_or_else(|| Target::renderer(entry, TOOL), |key| target_of(entry, key));
    let shown = |object: &&Object| {
        key::is_kustomization(object) || (key::is_release(object) && job.session.flags.kustomize.enable_helm)
    };
    let children = output.objects.iter().filter(shown).filter(|child| cluster.is_child(child, key.as_ref()));
    let mut outlines = Vec::new();
    for child in children {
        let (mut own, mut incomplete) = (outline(entry, child, &parent), Vec::new());
        if let Some(dir) = cluster.local_folder(child) {
            if cluster.has_includes(child) {
                incomplete = parts::below(job, dir.clone());
            }
            own.built_from.extend(parts::used_by(job, child, &dir, &incomplete));
        }
        outlines.push(own);
        outlines.append(&mut incomplete);
    }
    output.outlines.splice(..0, outlines);
    Ok(output)
}

/// The Flux target of a folder, if it is an entry.
pub fn targets_of(job: &Job, dir: &Path) -> Vec<Target> {
    let target = Target::renderer(dir, TOOL);
    let is_entry = Cluster::open(&Job { target: &target, ..*job }).is_ok_and(|cluster| !cluster.deploys_nothing());
    is_entry.then_some(target).into_iter().collect()
}

/// The HelmReleases that a Flux target deploys, which are in the tree only with `--enable-helm`.
pub fn releases(target: &Target, output: &Output) -> Vec<Target> {
    let is_flux = matches!(&target.via, Via::Member(_)) || target.via == Via::Renderer(TOOL.into());
    let releases = output.objects.iter().filter(|object| is_flux && key::is_release(object));
    releases.map(|release| target_of(&target.path, &Key::of(release))).collect()
}

fn target_of(entry: &Path, key: &Key) -> Target {
    Target::member(entry, key.member_name())
}

fn outline(entry: &Path, object: &Object, parent: &Target) -> Outline {
    let spec = key::spec(object);
    let sources = [&["sourceRef"][..], &["chartRef"], &["chart", "spec", "sourceRef"]];
    let source = sources.iter().find_map(|keys| spec.dig(keys));
    let source = source.map(|source| format!("from {}/{}", source.text_at(&["kind"]), source.text_at(&["name"])));
    let waits_for: Vec<_> = key::items(spec, "dependsOn").iter().map(|other| other.text_at(&["name"])).collect();
    let waits_for = (!waits_for.is_empty()).then(|| format!("after {}", waits_for.join(", ")));
    let suspended = key::is_true(spec, "suspend").then(|| "suspended".to_owned());
    Outline {
        built_from: vec![Edge { target: parent.clone(), relation: Relation::DeployedBy, at: object.place() }],
        note: [source, waits_for, suspended].into_iter().flatten().collect::<Vec<_>>().join(", "),
        ..Outline::new(target_of(entry, &Key::of(object)), if key::is_release(object) { "helm" } else { TOOL })
    }
}
