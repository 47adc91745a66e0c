//! A folder with a kustomization, as a target.

use std::path::PathBuf;

use rayon::prelude::*;

use super::{Edge, Job, Outline, Output, Relation, Renderer, Target, Via};
use crate::files::{Entry, Files, Reader};
use crate::kustomize::FILE_NAMES;
use crate::trace::Result;

pub struct Kustomize;

impl Renderer for Kustomize {
    fn discover(&self, job: &Job, paths: &[PathBuf]) -> Vec<Outline> {
        let named =
            |path: &&PathBuf| path.file_name().is_some_and(|name| FILE_NAMES.iter().any(|known| name == *known));
        let mut dirs: Vec<_> = paths.iter().filter(named).filter_map(|path| path.parent()).collect();
        dirs.sort_unstable();
        dirs.dedup();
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
            let (options, settings_used) = job.kustomize_options();
            let build = job.session.engine.build(job.files, &job.target.path, &options, job.host())?;
            Ok(Output { settings_used, ..build.into() })
        })
    }
}
