//! A folder with a kustomization, as a target.

pub(super) mod binary;

use std::path::{Path, PathBuf};

use rayon::prelude::*;

use crate::files::{Entry, Files, Reader};
use crate::kustomize::{FILE_NAMES, Options, is_kustomization_file};
use crate::render::{Edge, Job, Outline, Output, Relation, Renderer, Target, Via};
use crate::renderers::command;
use crate::renderers::flux;
use crate::renderers::jsonnet;
use crate::renderers::kapp;
use crate::renderers::kustomize::binary::Engine;
use crate::renderers::package;
use crate::renderers::plain;
use crate::trace::{Code, Problem, Result};

const MAX_SPELLINGS: usize = 3;

pub struct Kustomize;

impl Renderer for Kustomize {
    fn discover(&self, job: &Job, paths: &[PathBuf]) -> Vec<Outline> {
        let named = |path: &&PathBuf| is_kustomization_file(path);
        let mut dirs: Vec<_> = paths.iter().filter(named).filter_map(|path| path.parent()).collect();
        dirs.sort_unstable();
        dirs.dedup();
        let fed = kapp::fed_folders(job);
        dirs.retain(|dir| fed.iter().all(|fed| fed != dir));
        let outlines = dirs.into_par_iter().map(|dir| {
            let files = Reader::new(job.files.unrecorded());
            let includes = job.session.engine.includes(&files, dir);
            job.files.include(files.finish());
            let edges = |found: Vec<_>, relation| {
                found.into_iter().map(move |(path, at): (PathBuf, _)| Edge { target: Target::at(path), relation, at })
            };
            Outline {
                is_part: includes.is_component,
                built_from: edges(includes.bases, Relation::Base)
                    .chain(edges(includes.components, Relation::Component))
                    .collect(),
                ..Outline::new(Target::at(dir), "kustomize")
            }
        });
        outlines.collect()
    }

    fn render(&self, job: &Job) -> Option<Result<Output>> {
        // A folder that has vanished is still ours to report.
        let is_folder =
            || !job.target.is_stdin() && matches!(job.files.entry(&job.target.path), Entry::Dir | Entry::Missing);
        (job.target.via == Via::Itself && is_folder()).then(|| {
            let (options, mut settings_used) = job.kustomize_options();
            let engine = Engine::of_target(job, &mut settings_used);
            let output = build(job, &job.target.path, &options, engine.as_ref());
            Ok(Output { settings_used, ..output.map_err(|problem| with_other_spellings(job, problem))? })
        })
    }
}

/// Builds the kustomization in `dir`, with an outside binary if one is given.
pub(super) fn build(job: &Job, dir: &Path, options: &Options, engine: Option<&Engine>) -> Result<Output> {
    match engine {
        Some(engine) => engine.build(job, dir, options),
        None => job.session.engine.build(job.files, dir, options, job.host()).map(Output::from),
    }
}

/// The kustomization file in `dir`.
pub(super) fn kustomization_in(files: &dyn Files, dir: &Path) -> Option<PathBuf> {
    FILE_NAMES.iter().map(|name| dir.join(name)).find(|path| files.entry(path) != Entry::Missing)
}

/// Where the target itself has no kustomization, says how else the folder can be rendered.
fn with_other_spellings(job: &Job, mut problem: Problem) -> Problem {
    let dir = &job.target.path;
    if problem.code == Code::NoKustomization && kustomization_in(job.files, dir).is_none() {
        let mut targets: Vec<_> = [command::targets_of, package::targets_of, jsonnet::targets_of, flux::targets_of]
            .iter()
            .flat_map(|targets_of| targets_of(job, dir))
            .collect();
        if targets.is_empty() {
            targets = plain::targets_of(job, dir);
        }
        let hints = targets.iter().take(MAX_SPELLINGS).map(|target| format!("to render what is there, write {target}"));
        problem.hints.splice(..0, hints);
    }
    problem
}
