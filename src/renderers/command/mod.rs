//! Folders that a command renders: by Flux v1's `.flux.yaml`, or by a custom renderer in the settings.

mod flux_v1;
mod generator;
mod inputs;
mod patch_file;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

pub(super) use flux_v1::FILE_NAME as FLUX_FILE;
use generator::Generator;

use crate::files::normalize;
use crate::render::fields::duration;
use crate::render::manifests::duplicates;
use crate::render::{Job, Outline, Output, Renderer, Target, Via};
use crate::settings::{self, RendererSettings, glob_matches};
use crate::trace::{Code, Problem, Result, relative_path};

pub struct Commands;

impl Renderer for Commands {
    fn discover(&self, job: &Job, paths: &[PathBuf]) -> Vec<Outline> {
        let custom = custom_folders(job, paths).into_iter().map(|(name, dir)| Outline {
            note: name.to_owned(),
            ..Outline::new(Target::renderer(dir, name), "command")
        });
        custom.chain(flux_v1::discover(job, paths)).collect()
    }

    fn render(&self, job: &Job) -> Option<Result<Output>> {
        match &job.target.via {
            Via::Itself if job.target.path.ends_with(FLUX_FILE) => {
                Some(flux_v1::render(job, job.target.path.parent()?))
            }
            Via::Renderer(name) if name == flux_v1::NAME => Some(flux_v1::render(job, &job.target.path)),
            Via::Renderer(name) => Some(render_custom(job, name, job.settings.renderers.get(name)?)),
            _ => None,
        }
    }
}

/// How `dir` is spelled for each command that renders it.
pub(super) fn targets_of(job: &Job, dir: &Path) -> Vec<Target> {
    let custom = job.settings.renderers.iter().filter(|(_, renderer)| renders(job, renderer, dir));
    let names = custom.map(|(name, _)| name.as_str()).chain(flux_v1::nearest_file(job, dir).map(|_| flux_v1::NAME));
    names.map(|name| Target::renderer(dir, name)).collect()
}

/// Each custom renderer's name with each folder that it renders.
pub(super) fn custom_folders<'a>(job: &Job<'a>, paths: &[PathBuf]) -> Vec<(&'a str, PathBuf)> {
    if job.settings.renderers.is_empty() {
        return Vec::new();
    }
    let dirs = folders_holding(paths.iter(), &job.session.root);
    let pairs = job.settings.renderers.iter().flat_map(|renderer| dirs.iter().map(move |dir| (renderer, dir)));
    let rendered = pairs.filter(|((_, renderer), dir)| renders(job, renderer, dir));
    rendered.map(|((name, _), dir)| (name.as_str(), dir.to_path_buf())).collect()
}

/// Every folder from `top` down that holds one of `paths`, however deep.
fn folders_holding<'a>(paths: impl Iterator<Item = &'a PathBuf>, top: &Path) -> BTreeSet<&'a Path> {
    paths.flat_map(|path| path.ancestors().skip(1).take_while(|dir| dir.starts_with(top))).collect()
}

fn renders(job: &Job, renderer: &RendererSettings, dir: &Path) -> bool {
    let spelling = relative_path(dir, &job.session.root);
    let is_it = |pattern: &String| match dir == job.session.root {
        true => normalize(Path::new(pattern)).as_os_str().is_empty(),
        false => glob_matches(pattern, &spelling.to_string_lossy()),
    };
    renderer.dirs.iter().any(is_it)
}

fn render_custom(job: &Job, name: &str, renderer: &RendererSettings) -> Result<Output> {
    let written = |key| job.settings.node(&["renderers", name, key]);
    let layer = job.settings.file.ok_or_else(|| Problem::error(Code::Settings, "the settings have no file"))?;
    let generator = Generator {
        line: renderer.command.clone(),
        at: written("command").and_then(|node| node.at),
        time_limit: renderer.timeout.as_ref().and(written("timeout")).map(duration).transpose()?,
    };
    let mut output = generator::run(job, &job.target.path, &[generator], &renderer.watch, layer)?;
    output.findings.extend(duplicates(&output.objects));
    output.settings_used.push(format!("renderers.{name} in {}", settings::FILE_NAME));
    Ok(output)
}
