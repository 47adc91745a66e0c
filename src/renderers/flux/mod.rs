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
mod memo;
mod operator;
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

use crate::files::{Entry, Files};
use crate::helm::CHART_FILE;
use crate::kustomize::kustomization_in;
use crate::objects::Object;
use crate::render::{Claim, Edge, Job, Outline, Output, Relation, Renderer, Target, Via};
use crate::trace::Result;

/// The tool's name in the tree, and in `DIR:@flux`.
const TOOL: &str = "flux";

pub struct Flux;

impl Renderer for Flux {
    fn name(&self) -> &'static str {
        TOOL
    }

    fn label(&self) -> &'static str {
        "the folders of Flux clusters"
    }

    fn discover(&self, job: &Job, paths: &[PathBuf]) -> Vec<Outline> {
        let entries = discover::entries(job, paths).into_iter().map(|dir| Target::renderer(dir, TOOL));
        entries.map(|target| Outline { may_deploy: true, is_repeatable: true, ..Outline::new(target, TOOL) }).collect()
    }

    fn covers(&self, job: &Job, paths: &[PathBuf]) -> Vec<PathBuf> {
        discover::covered(job, paths)
    }

    fn suggest(&self, job: &Job, dir: &Path) -> Vec<Target> {
        let target = Target::renderer(dir, TOOL);
        let is_entry = Cluster::open(&Job { target: &target, ..*job }).is_ok_and(|cluster| !cluster.deploys_nothing());
        if is_entry { vec![target] } else { Vec::new() }
    }

    fn claim(&self, job: &Job) -> Claim {
        match &job.target.via {
            _ if job.target.is_stdin() => Claim::None,
            Via::Itself => Claim::None,
            Via::Renderer(name) => Claim::certain_if(name == TOOL),
            Via::Member(_) => match Cluster::open(job) {
                Ok(cluster) if cluster.deploys_nothing() => Claim::None,
                Ok(_) => Claim::Possible,
                Err(_) => Claim::Fallback,
            },
        }
    }

    fn render(&self, job: &Job) -> Result<Output> {
        let mut cluster = Cluster::open(job)?;
        let key = match &job.target.via {
            Via::Member(name) => cluster.reach(Some(name))?,
            _ => cluster.reach(None)?,
        };
        let mut output = cluster.output_of(key.as_ref())?;
        let parent = match &key {
            Some(key) if !cluster.is_entry(key) => target_of(job, key),
            _ => Target::renderer(&job.target.path, TOOL),
        };
        let mut outlines = Vec::new();
        for child in
            output.objects.iter().chain(cluster.synced()).filter(|object| cluster.is_child(object, key.as_ref()))
        {
            if key::is_release(child) || key::deploys_objects(child) {
                outlines.extend(outlines_of(job, &cluster, child, &parent));
            }
        }
        output.outlines.splice(..0, outlines);
        Ok(output)
    }
}

/// The short spelling, unless another renderer has that name in the same entry.
fn target_of(job: &Job, key: &Key) -> Target {
    let short = Target::member(&job.target.path, key.member_name());
    if job.is_taken(&short, &Flux, Claim::Possible) { Target::member(&job.target.path, key.to_string()) } else { short }
}

/// A child's own outline, and those of the folders that build only as a part of it.
fn outlines_of(job: &Job, cluster: &Cluster, child: &Object, parent: &Target) -> Vec<Outline> {
    let mut own = outline(job, child, parent);
    let is_chart = |dir: &PathBuf| job.files.entry(&dir.join(CHART_FILE)) == Entry::File;
    let chart = cluster.local_chart(child).filter(is_chart);
    own.built_from.extend(chart.map(|dir| Edge {
        target: Target::at(dir),
        relation: Relation::Base,
        at: child.place(),
    }));
    let Some(dir) = cluster.local_folder(child) else { return vec![own] };
    let mut outlines = if cluster.has_includes(child) { parts::below(job, dir.clone()) } else { Vec::new() };
    own.built_from.extend(parts::used_by(job, child, &dir, &outlines));
    let is_target = dir != job.target.path
        && dir.starts_with(&job.session.root)
        && kustomization_in(job.files, &dir).is_some()
        && outlines.iter().all(|part| part.target.path != dir);
    if is_target {
        let at = key::place(key::spec(child), "path");
        own.built_from.push(Edge { target: Target::at(dir), relation: Relation::Source, at });
    }
    outlines.insert(0, own);
    outlines
}

fn outline(job: &Job, object: &Object, parent: &Target) -> Outline {
    let spec = key::spec(object);
    let mut notes = Vec::new();
    let sources = [&["sourceRef"][..], &["chartRef"], &["chart", "spec", "sourceRef"]];
    if let Some(source) = sources.iter().find_map(|keys| spec.dig(keys)) {
        notes.push(format!("from {}/{}", source.text_at(&["kind"]), source.text_at(&["name"])));
    }
    let waits_for: Vec<_> = key::items(spec, "dependsOn").iter().map(|other| other.text_at(&["name"])).collect();
    if !waits_for.is_empty() {
        notes.push(format!("after {}", waits_for.join(", ")));
    }
    if key::is_true(spec, "suspend") {
        notes.push("suspended".into());
    }
    let is_kustomization = key::deploys_objects(object);
    Outline {
        built_from: vec![Edge { target: parent.clone(), relation: Relation::DeployedBy, at: object.place() }],
        note: notes.join(", "),
        may_deploy: is_kustomization,
        is_repeatable: true,
        ..Outline::new(target_of(job, &Key::of(object)), if is_kustomization { TOOL } else { "helm" })
    }
}
