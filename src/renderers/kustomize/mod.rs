//! A folder with a kustomization, as a target.

mod binary;

use std::path::{Path, PathBuf};

use binary::Binary;
use rayon::prelude::*;

use crate::files::{Entry, Files, Reader, has_extension, normalize};
use crate::helm::CHART_FILE;
use crate::kustomize::{is_kustomization_file, kustomization_in};
use crate::render::{Claim, Edge, Job, Outline, Output, Relation, Renderer, Target, Via};
use crate::trace::{Code, Problem, Result};
use crate::yaml::{Dialect, Node};

const MAX_SUGGESTIONS: usize = 3;

pub struct Kustomize;

impl Renderer for Kustomize {
    fn name(&self) -> &'static str {
        "kustomize"
    }

    fn label(&self) -> &'static str {
        "folders with a kustomization.yaml"
    }

    fn discover(&self, job: &Job, paths: &[PathBuf]) -> Vec<Outline> {
        let mut dirs: Vec<_> =
            paths.iter().filter(|path| is_kustomization_file(path)).filter_map(|path| path.parent()).collect();
        dirs.sort_unstable();
        dirs.dedup();
        let fed = job.settings.folders_fed_by_pipelines(&job.session.root);
        dirs.retain(|dir| fed.iter().all(|fed| fed != dir));
        dirs.into_par_iter().map(|dir| outline(job, dir)).collect()
    }

    fn covers(&self, job: &Job, paths: &[PathBuf]) -> Vec<PathBuf> {
        paths.par_iter().filter(|path| is_kustomization_file(path)).flat_map_iter(|path| used_by(job, path)).collect()
    }

    fn claim(&self, job: &Job) -> Claim {
        if job.target.via != Via::Itself || job.target.is_stdin() {
            return Claim::None;
        }
        // A folder that has vanished is still ours to report.
        match job.files.entry(&job.target.path) {
            Entry::Dir | Entry::Missing => Claim::Possible,
            _ => Claim::None,
        }
    }

    fn render(&self, job: &Job) -> Result<Output> {
        let (options, mut settings_used) = job.kustomize_options();
        let built = match Binary::of_job(job, &mut settings_used) {
            Some(binary) => binary.build(job, job.path(), &options),
            None => job.session.kustomize.build(job.files, job.path(), &options, job.host()).map(Output::from),
        };
        match built {
            Ok(output) => Ok(Output { settings_used, ..output }),
            Err(problem) => Err(with_suggestions(job, problem)),
        }
    }
}

fn outline(job: &Job, dir: &Path) -> Outline {
    let files = Reader::new(job.files.unrecorded());
    let includes = job.session.kustomize.includes(&files, dir);
    job.files.include(files.finish());
    let mut outline = Outline { is_part: includes.is_component, ..Outline::kustomization(dir) };
    for (found, relation) in [(includes.bases, Relation::Base), (includes.components, Relation::Component)] {
        outline.built_from.extend(found.into_iter().map(|(path, at)| Edge { target: Target::at(path), relation, at }));
    }
    outline.built_from.extend(local_charts(job, dir));
    outline
}

/// The charts of the repository that a kustomization installs.
fn local_charts(job: &Job, dir: &Path) -> Vec<Edge> {
    let file = kustomization_in(job.files, dir).and_then(|path| job.files.read(&path).ok());
    let documents = file
        .filter(|file| file.mentions("helmCharts"))
        .and_then(|file| job.documents(&file, Dialect::FirstDocument).ok());
    let Some(root) = documents.as_deref().and_then(<[Node]>::first) else { return Vec::new() };
    let home = root.dig(&["helmGlobals", "chartHome"]).map_or("charts", Node::text);
    let edges = root.get("helmCharts").map_or(&[][..], Node::items).iter().filter_map(|entry| {
        let chart = normalize(&dir.join(home).join(entry.text_at(&["name"])));
        let is_listed =
            job.files.entry(&chart.join(CHART_FILE)) == Entry::File && kustomization_in(job.files, &chart).is_none();
        is_listed.then(|| Edge { target: Target::at(chart), relation: Relation::Base, at: entry.at })
    });
    edges.collect()
}

/// The folder of the kustomization file at `path`, and the manifests outside it that the file names.
fn used_by(job: &Job, path: &Path) -> Vec<PathBuf> {
    let dir = path.parent().unwrap_or(path);
    let mut used = vec![dir.to_owned()];
    let Some(file) = job.files.read(path).ok().filter(|file| file.mentions("../")) else { return used };
    let documents = job.documents(&file, Dialect::FirstDocument).unwrap_or_default();
    let mut pending: Vec<&Node> = documents.iter().collect();
    while let Some(node) = pending.pop() {
        pending.extend(node.children());
        if has_extension(node.text().as_ref(), &["yaml", "yml", "json"]) {
            used.push(normalize(&dir.join(node.text())));
        }
    }
    used
}

/// Where the target itself has no kustomization, says how else the folder can be rendered.
fn with_suggestions(job: &Job, mut problem: Problem) -> Problem {
    let dir = job.path();
    if problem.code != Code::NoKustomization || job.handoff.is_some() || kustomization_in(job.files, dir).is_some() {
        return problem;
    }
    let targets = job.other_renderers(&Kustomize).flat_map(|renderer| renderer.suggest(job, dir));
    let hints = targets.take(MAX_SUGGESTIONS).map(|target| format!("to render what is there, write {target}"));
    problem.hints.splice(..0, hints);
    problem
}
