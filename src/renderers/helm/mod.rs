//! A chart as a target, with its defaults or under a values file.

mod discover;
mod flags;

use std::path::{Path, PathBuf};

use crate::files::{Entry, Files, has_extension, normalize};
use crate::helm::{self, CHART_FILE, Chart, ChartPath, Values};
use crate::kustomize::kustomization_in;
use crate::objects::duplicates;
use crate::render::{Claim, Job, Outline, Output, Renderer, Target, Via};
use crate::trace::Result;

const NAME: &str = "helm";

pub struct Helm;

impl Renderer for Helm {
    fn name(&self) -> &'static str {
        NAME
    }

    fn label(&self) -> &'static str {
        "Helm charts"
    }

    fn discover(&self, job: &Job, paths: &[PathBuf]) -> Vec<Outline> {
        discover::outlines(job, paths)
    }

    fn covers(&self, _: &Job, paths: &[PathBuf]) -> Vec<PathBuf> {
        discover::chart_folders(paths).map(Path::to_owned).collect()
    }

    fn suggest(&self, job: &Job, dir: &Path) -> Vec<Target> {
        Vec::from_iter(is_chart(job, dir).then(|| target_of(job, dir)))
    }

    fn claim(&self, job: &Job) -> Claim {
        let path = &job.target.path;
        match &job.target.via {
            Via::Renderer(name) => Claim::certain_if(name == NAME),
            Via::Itself => Claim::certain_if(is_chart(job, path) && target_of(job, path) == *job.target),
            Via::Member(name) => {
                Claim::certain_if(has_extension(Path::new(name), &["yaml", "yml", "json"]) && is_chart(job, path))
            }
        }
    }

    fn render(&self, job: &Job) -> Result<Output> {
        let context = job.helm();
        let chart = Chart::load(context, ChartPath { files: job.files, path: job.path(), within: &job.session.root })?;
        let mut release = flags::release(job)?;
        if let Via::Member(name) = &job.target.via {
            let beside = if is_archive(job.path()) { job.path().parent().unwrap_or(job.path()) } else { job.path() };
            release.values.insert(0, Values::File(job.read_in_repository(&normalize(&beside.join(name)))?));
        }
        let mut rendered = helm::render(context, &chart, &release)?;
        let show_only = &job.session.flags.chart.show_only;
        if !show_only.is_empty() {
            rendered.show_only(show_only)?;
        }
        let (objects, mut findings) = rendered.objects();
        findings.extend(duplicates(&objects));
        let releases = Vec::from_iter(rendered.usage.clone());
        Ok(Output { findings, releases, verbatim: Some(rendered.bytes().into()), ..objects.into() })
    }
}

fn is_archive(path: &Path) -> bool {
    has_extension(path, &["tgz"]) || path.as_os_str().as_encoded_bytes().ends_with(b".tar.gz")
}

fn is_chart(job: &Job, path: &Path) -> bool {
    match job.files.entry(path) {
        Entry::Dir => job.files.entry(&path.join(CHART_FILE)) != Entry::Missing,
        _ => is_archive(path),
    }
}

/// A folder that also has a kustomization stays kustomize's.
fn target_of(job: &Job, chart: &Path) -> Target {
    let is_taken = !is_archive(chart) && kustomization_in(job.files, chart).is_some();
    if is_taken { Target::renderer(chart, NAME) } else { Target::at(chart) }
}
