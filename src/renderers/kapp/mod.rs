//! Chains of steps: a kapp-controller App, or a pipeline in the settings. Each stage is a target.

mod chain;
mod data;
mod fetch;
mod helm;
mod native;
mod programs;
mod root;
mod sops;
mod step;

use std::path::{Path, PathBuf};

use rayon::prelude::*;
use step::PipelineStep;

use crate::files::{Entry, Files, has_extension, normalize};
use crate::render::{Claim, Edge, Job, Outline, Output, Relation, Renderer, Target, Via};
use crate::settings;
use crate::trace::{Code, FileId, OrAt, Problem, Result, display_path, nearest};
use crate::yaml::Node;
use crate::yaml::fields::{invalid, list, only_keys, scalar};

const APP_GROUP: &str = "kappctrl.k14s.io/";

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
    fn name(&self) -> &'static str {
        "pipelines"
    }

    fn label(&self) -> &'static str {
        "kapp-controller Apps, and pipelines in .overlens.yaml"
    }

    fn discover(&self, job: &Job, paths: &[PathBuf]) -> Vec<Outline> {
        all(job, paths).iter().flat_map(|pipeline| pipeline.outlines(job)).collect()
    }

    fn covers(&self, job: &Job, paths: &[PathBuf]) -> Vec<PathBuf> {
        all(job, paths).iter().flat_map(|pipeline| pipeline.folders(&job.session.root)).collect()
    }

    fn claim(&self, job: &Job) -> Claim {
        let Via::Member(member) = &job.target.via else { return Claim::None };
        match in_entry(job) {
            Ok(pipelines) if pipelines.is_empty() => Claim::None,
            Ok(pipelines) if find(&pipelines, member).is_some() => Claim::Certain,
            Ok(_) => Claim::Possible,
            Err(_) => Claim::Fallback,
        }
    }

    fn render(&self, job: &Job) -> Result<Output> {
        render_member(job, &in_entry(job)?, job.target.via.name())
    }
}

fn all(job: &Job, paths: &[PathBuf]) -> Vec<Pipeline> {
    let candidates = paths.par_iter().filter(|path| has_extension(path, &["yaml", "yml"]));
    let mut pipelines: Vec<_> = candidates.flat_map_iter(|path| apps_in(job, path).unwrap_or_default()).collect();
    pipelines.extend(in_settings(job));
    pipelines
}

fn in_entry(job: &Job) -> Result<Vec<Pipeline>> {
    let path = &job.target.path;
    if *path == job.session.root.join(settings::FILE_NAME) { Ok(in_settings(job)) } else { apps_in(job, path) }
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
    if job.files.entry(path) != Entry::File {
        return Ok(Vec::new());
    }
    let Some(file) = job.files.read(path).ok().filter(|file| file.mentions(APP_GROUP)) else { return Ok(Vec::new()) };
    let mut apps = job.manifests(&file)?.objects;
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
fn find<'p>(pipelines: &'p [Pipeline], member: &str) -> Option<(&'p Pipeline, Option<usize>)> {
    let named = |name: &str| pipelines.iter().find(|pipeline| pipeline.name == name);
    if let Some(pipeline) = named(member) {
        return Some((pipeline, None));
    }
    let (name, stage) = member.rsplit_once(':')?;
    Some((named(name)?, Some(stage.parse().ok()?)))
}

fn render_member(job: &Job, pipelines: &[Pipeline], member: &str) -> Result<Output> {
    let Some((pipeline, stage)) = find(pipelines, member) else {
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
        find(pipelines, &member).map(|(other, _)| other).filter(|other| other.entry == path)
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

    /// The folders that it has to itself.
    fn folders(&self, root: &Path) -> Vec<PathBuf> {
        let mut folders = Vec::new();
        if self.is_app {
            folders.push(self.entry.parent().filter(|dir| *dir != root).unwrap_or(&self.entry).to_owned());
            // Which source a path lies in is not known here. At worst, a folder of the same name goes unlisted.
            let sources = list(self.spec(), "fetch").unwrap_or_default().iter().flat_map(Node::children);
            let paths = sources.filter_map(|source| source.get("subPath")?.as_str());
            folders.extend(paths.map(|path| normalize(&root.join(path.trim_start_matches('/')))));
            return folders;
        }
        let dir = normalize(&root.join(self.node.text_at(&["dir"])));
        for body in self.steps().unwrap_or_default().iter().flat_map(Node::children) {
            let paths = body.get("path").into_iter().chain(list(body, "paths").unwrap_or_default());
            folders.extend(paths.map(|path| normalize(&dir.join(path.text()))));
        }
        folders.push(dir);
        folders.retain(|dir| dir != root);
        folders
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
            let note = PipelineStep::read(step, !self.is_app).map(|step| step.name.to_owned()).unwrap_or_default();
            Outline { built_from: Vec::from_iter(edge), note, ..Outline::new(target, tool) }
        });
        outlines.collect()
    }
}
