//! Chains of steps: a kapp-controller App, or a pipeline in the settings. Each stage is a target.

mod chain;
mod data;
mod fetch;
mod native;
mod programs;
mod root;
mod sops;
mod step;
mod transform;

use std::path::{Path, PathBuf};

use rayon::prelude::*;
use step::Step;
pub use transform::Transform;

use crate::files::{Entry, Files, normalize};
use crate::render::fields::{invalid, list, only_keys, scalar};
use crate::render::manifests::{Documents, has_extension, mentions};
use crate::render::{Edge, Job, Outline, Output, Relation, Renderer, Target, Via};
use crate::settings;
use crate::trace::{Code, FileId, OrAt, Problem, Result, display_path, nearest};
use crate::yaml::Node;

pub(super) const APP_GROUP: &str = "kappctrl.k14s.io/";

pub struct Pipelines;

/// An App, or an entry of `pipelines`.
struct Pipeline {
    /// The file that holds it, as targets spell it.
    entry: PathBuf,
    layer: FileId,
    name: String,
    node: Node,
    is_app: bool,
}

impl Renderer for Pipelines {
    fn discover(&self, job: &Job, paths: &[PathBuf]) -> Vec<Outline> {
        let candidates = paths.par_iter().filter(|path| has_extension(path, &["yaml", "yml"]));
        let mut pipelines: Vec<_> = candidates.flat_map_iter(|path| apps_in(job, path).unwrap_or_default()).collect();
        pipelines.extend(in_settings(job));
        pipelines.iter().flat_map(|pipeline| pipeline.outlines(job)).collect()
    }

    fn render(&self, job: &Job) -> Option<Result<Output>> {
        let (Via::Member(member), path) = (&job.target.via, &job.target.path) else { return None };
        let pipelines = match *path == job.session.root.join(settings::FILE_NAME) {
            true => Ok(in_settings(job)),
            false => apps_in(job, path),
        };
        match pipelines {
            Ok(pipelines) if pipelines.is_empty() => None,
            pipelines => Some(pipelines.and_then(|pipelines| render_member(job, &pipelines, member))),
        }
    }
}

/// The folders that the pipelines of the settings have to themselves.
pub(super) fn folders(job: &Job) -> Vec<PathBuf> {
    let named = |pipeline: &Pipeline| {
        let dir = job.session.root.join(pipeline.node.text_at(&["dir"]));
        let bodies = pipeline.steps().unwrap_or_default().iter().flat_map(Node::children);
        let paths = bodies.flat_map(|body| {
            body.get("path").into_iter().chain(body.get("paths").map(Node::items).unwrap_or_default())
        });
        paths.map(|path| normalize(&dir.join(path.text()))).chain([normalize(&dir)]).collect::<Vec<_>>()
    };
    in_settings(job).iter().flat_map(named).filter(|dir| *dir != job.session.root).collect()
}

/// The folders whose kustomizations list a step's `input`, and so build only as part of their pipeline.
pub(super) fn fed_folders(job: &Job) -> Vec<PathBuf> {
    let fed = |pipeline: &Pipeline| {
        let dir = job.session.root.join(pipeline.node.text_at(&["dir"]));
        let bodies = pipeline.steps().unwrap_or_default().iter().filter_map(|step| step.get("kustomize"));
        bodies
            .filter(|body| body.get("input").is_some())
            .map(|body| normalize(&dir.join(body.text_at(&["path"]))))
            .collect::<Vec<_>>()
    };
    in_settings(job).iter().flat_map(fed).collect()
}

fn in_settings(job: &Job) -> Vec<Pipeline> {
    let entries = job.settings.node(&["pipelines"]).map(Node::entries).unwrap_or_default();
    let pipelines = entries.iter().filter_map(|entry| {
        Some(Pipeline {
            entry: job.session.root.join(settings::FILE_NAME),
            layer: job.settings.file?,
            name: entry.key.text.to_string(),
            node: entry.value.clone(),
            is_app: false,
        })
    });
    pipelines.collect()
}

/// The Apps of a file. Two of one name are told apart as `NAMESPACE/NAME`.
fn apps_in(job: &Job, path: &Path) -> Result<Vec<Pipeline>> {
    let file = (job.files.entry(path) == Entry::File).then(|| job.files.read(path).ok()).flatten();
    let Some(file) = file.filter(|file| mentions(file, APP_GROUP)) else { return Ok(Vec::new()) };
    let mut apps = Documents::read(job, &file)?.objects;
    apps.retain(|app| app.text_at(&["kind"]) == "App" && app.text_at(&["apiVersion"]).starts_with(APP_GROUP));
    let pipeline = |app: &Node| {
        let [namespace, name] = ["namespace", "name"].map(|key| app.text_at(&["metadata", key]));
        let is_shared = apps.iter().filter(|other| other.text_at(&["metadata", "name"]) == name).count() > 1;
        let name = if is_shared { format!("{namespace}/{name}") } else { name.to_owned() };
        Pipeline { entry: path.to_owned(), layer: file.id, name, node: app.clone(), is_app: true }
    };
    Ok(apps.iter().map(pipeline).collect())
}

/// `member` is a pipeline's name, or `NAME:N` for its output after step N.
fn render_member(job: &Job, pipelines: &[Pipeline], member: &str) -> Result<Output> {
    let named = |name: &str| pipelines.iter().find(|pipeline| pipeline.name == name);
    let staged = || member.rsplit_once(':').and_then(|(name, stage)| Some((named(name)?, Some(stage.parse().ok()?))));
    let Some((pipeline, stage)) = named(member).map(|pipeline| (pipeline, None)).or_else(staged) else {
        let names = || pipelines.iter().map(|pipeline| pipeline.name.as_str());
        let hint = match nearest(member, names()).first() {
            Some(near) => format!("did you mean {near}?"),
            None => format!("it has: {}", names().collect::<Vec<_>>().join(", ")),
        };
        let message = format!("{} has no pipeline named {member}", display_path(&job.target.path));
        return Err(Problem::error(Code::UnknownTarget, message).hint(hint));
    };
    let count = pipeline.steps()?.len();
    if stage.is_some_and(|stage: usize| !(1..=count).contains(&stage)) {
        let message = format!("the stages of {} are numbered 1 to {count}", pipeline.name);
        return Err(Problem::error(Code::UnknownTarget, message).at(pipeline.node.at));
    }
    refuse_cycle(job, pipeline, pipelines)?;
    chain::run(job, pipeline, stage.unwrap_or(count))
}

fn refuse_cycle(job: &Job, start: &Pipeline, pipelines: &[Pipeline]) -> Result<()> {
    let feeding = |pipeline: &Pipeline| {
        let Target { path, via: Via::Member(member) } = pipeline.input(job).ok()??.0 else { return None };
        let is_it = |other: &&Pipeline| {
            member == other.name || member.rsplit_once(':').is_some_and(|(name, _)| name == other.name)
        };
        pipelines.iter().find(is_it).filter(|other| other.entry == path)
    };
    match std::iter::successors(feeding(start), |pipeline| feeding(pipeline)).nth(pipelines.len()) {
        Some(looping) => {
            Err(Problem::error(Code::Cycle, format!("the pipeline {} starts from its own output", looping.name))
                .at(looping.node.get("from").and_then(|from| from.at)))
        }
        None => Ok(()),
    }
}

impl Pipeline {
    fn steps(&self) -> Result<&[Node]> {
        if !self.is_app {
            only_keys(&self.node, &["dir", "from", "steps"])?;
        }
        let (holder, key) = if self.is_app { (self.spec(), "template") } else { (&self.node, "steps") };
        match list(holder, key)? {
            [] => Err(invalid(holder, format!("{key} needs at least one step"))),
            steps => Ok(steps),
        }
    }

    fn spec(&self) -> &Node {
        self.node.get("spec").unwrap_or(&self.node)
    }

    fn metadata(&self, key: &str) -> Option<&str> {
        self.node.dig(&["metadata", key]).and_then(Node::as_str)
    }

    /// The target whose objects the first step gets, and where it is named.
    fn input(&self, job: &Job) -> Result<Option<(Target, &Node)>> {
        let Some(from) = scalar(&self.node, "from")?.filter(|_| !self.is_app) else { return Ok(None) };
        let target = Target::parse(from.text(), &job.session.root, job.files).or_at(from.at)?;
        if !target.path.starts_with(&job.session.root) {
            return Err(
                Problem::error(Code::OutsideRoot, format!("{} lies outside the repository", from.text())).at(from.at)
            );
        }
        Ok(Some((target, from)))
    }

    fn outlines(&self, job: &Job) -> Vec<Outline> {
        let tool = if self.is_app { "kapp" } else { "pipeline" };
        let last = Target::member(&self.entry, &self.name);
        let Ok(steps) = self.steps() else { return vec![Outline::new(last, tool)] };
        let mut before = self.input(job).ok().flatten().map(|(target, _)| target);
        let outlines = (1..).zip(steps).map(|(number, step)| {
            let stage = Target::member(&self.entry, format!("{}:{number}", self.name));
            let target = if number == steps.len() { last.clone() } else { stage };
            let edge =
                before.replace(target.clone()).map(|target| Edge { target, relation: Relation::Stage, at: step.at });
            let note = Step::read(step, !self.is_app).map(|step| step.name.to_owned()).unwrap_or_default();
            Outline { built_from: Vec::from_iter(edge), note, ..Outline::new(target, tool) }
        });
        outlines.collect()
    }
}
