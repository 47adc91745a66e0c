//! Folders that a command renders: by Flux v1's `.flux.yaml`, or by a custom renderer in the settings.

mod flux_v1;
mod generator;
mod inputs;
mod patch_file;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use generator::Generator;

use crate::files::normalize;
use crate::objects::duplicates;
use crate::render::{Claim, Job, Outline, Output, Renderer, Target, Via};
use crate::settings::{self, RendererSettings, glob_matches};
use crate::trace::{Code, FileId, Problem, Result, relative_path};
use crate::yaml::fields::duration;

pub struct Commands;

impl Renderer for Commands {
    fn name(&self) -> &'static str {
        "commands"
    }

    fn label(&self) -> &'static str {
        ".flux.yaml files, and renderers in .overlens.yaml"
    }

    fn discover(&self, job: &Job, paths: &[PathBuf]) -> Vec<Outline> {
        let custom = custom_folders(job, paths).into_iter().map(|(name, dir)| Outline {
            note: name.to_owned(),
            ..Outline::new(Target::renderer(dir, name), "command")
        });
        custom.chain(flux_v1::discover(job, paths)).collect()
    }

    fn covers(&self, job: &Job, paths: &[PathBuf]) -> Vec<PathBuf> {
        let served = paths.iter().filter(|path| path.ends_with(flux_v1::FILE_NAME)).filter_map(|path| path.parent());
        served.map(Path::to_owned).chain(custom_folders(job, paths).into_iter().map(|(_, dir)| dir)).collect()
    }

    fn suggest(&self, job: &Job, dir: &Path) -> Vec<Target> {
        let custom = job.settings.renderers.iter().filter(|(_, renderer)| renders(job, renderer, dir));
        let names = custom.map(|(name, _)| name.as_str()).chain(flux_v1::nearest_file(job, dir).map(|_| flux_v1::NAME));
        names.map(|name| Target::renderer(dir, name)).collect()
    }

    /// A custom renderer that shares a built-in one's name has that name only in its own `dirs`.
    fn claim(&self, job: &Job) -> Claim {
        let Target { path, via } = job.target;
        match (via, job.settings.renderers.get(via.name())) {
            (Via::Itself, _) => Claim::certain_if(path.ends_with(flux_v1::FILE_NAME)),
            (Via::Renderer(name), _) if name == flux_v1::NAME => Claim::Certain,
            (Via::Renderer(_), Some(custom)) if renders(job, custom, path) => Claim::Configured,
            (Via::Renderer(_), Some(_)) => Claim::Fallback,
            _ => Claim::None,
        }
    }

    fn render(&self, job: &Job) -> Result<Output> {
        if let Some(line) = job.handoff.and_then(|handoff| handoff.program) {
            let generator = Generator { line: line.text().into(), at: line.at, time_limit: None };
            let layer = line.at.map_or_else(|| FileId::new(job.path()), |at| at.file);
            return generator::run(job, job.path(), &[generator], &[], layer);
        }
        let name = job.target.via.name();
        match job.settings.renderers.get(name) {
            Some(custom) if name != flux_v1::NAME => render_custom(job, name, custom),
            _ => flux_v1::render(job, &job.target.path),
        }
    }
}

/// Each custom renderer's name with each folder that it renders.
fn custom_folders<'a>(job: &Job<'a>, paths: &[PathBuf]) -> Vec<(&'a str, PathBuf)> {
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
