//! Flux v1's `.flux.yaml`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use rustc_hash::FxHashMap;

use super::generator::{self, Generator};
use super::{folders_holding, patch_file};
use crate::files::{Entry, Files, has_extension, normalize, read_following, walk};
use crate::kustomize::kustomization_in;
use crate::objects::{Id, Object};
use crate::render::{Edge, Job, Outline, Output, Relation, Target};
use crate::trace::{Code, FileId, Place, Problem, Result};
use crate::yaml::fields::{duration, invalid, list, only_keys, required, scalar};
use crate::yaml::{Dialect, Node, Tag};

pub const NAME: &str = "flux-v1";
pub const FILE_NAME: &str = ".flux.yaml";
const MODES: [&str; 3] = ["commandUpdated", "patchUpdated", "scanForFiles"];

struct Config {
    file: FileId,
    /// `None` is `scanForFiles`.
    generators: Option<Vec<Generator>>,
    patch_file: Option<Node>,
}

impl Config {
    fn read(job: &Job, path: &Path) -> Result<Self> {
        let file = read_following(job.files, path)?;
        let documents = job.documents(&file, Dialect::FirstDocument)?;
        let top = documents.first().cloned().unwrap_or(Node::null(Some(Place::whole_file(file.id))));
        let version = top.get("version");
        if !version.and_then(Node::as_scalar).is_some_and(|version| version.tag == Tag::Int && version.text == "1") {
            return Err(invalid(version.unwrap_or(&top), "version must be the number 1").hint("write `version: 1`"));
        }
        let modes: Vec<_> = MODES.iter().filter_map(|mode| Some((*mode, top.get(mode)?))).collect();
        let [(mode, body)] = modes[..] else {
            only_keys(&top, &[&["version"], &MODES[..]].concat())?;
            let at = modes.get(1).map_or(&top, |(_, second)| second);
            return Err(invalid(at, format!("exactly one of {} is needed", MODES.join(", "))));
        };
        let mut config = Self { file: file.id, generators: None, patch_file: None };
        match mode {
            "commandUpdated" => only_keys(body, &["generators", "updaters"])?,
            "patchUpdated" => {
                only_keys(body, &["generators", "patchFile"])?;
                config.patch_file = Some(required(body, "patchFile")?.clone());
            }
            _ => return only_keys(&top, &["version", mode]).and(only_keys(body, &[])).map(|()| config),
        }
        if body.get("generators").is_none() {
            return Err(invalid(body, "generators is missing here"));
        }
        config.generators = Some(list(body, "generators")?.iter().map(read_generator).collect::<Result<_>>()?);
        Ok(config)
    }

    fn generators(&self) -> &[Generator] {
        self.generators.as_deref().unwrap_or_default()
    }

    /// The folders that the daemon is likely pointed at. Only its `--git-path` knows, so this goes by which of `dirs`
    /// hold the patch file, else the kustomization that is built, else a file that a command names.
    fn likely_targets<'a>(&self, job: &Job, own: &'a Path, dirs: &[&'a Path]) -> Vec<&'a Path> {
        let those = |test: &dyn Fn(&Path) -> bool| dirs.iter().copied().filter(|dir| test(dir)).collect::<Vec<_>>();
        let holds = |dir: &Path, name: &str| job.files.entry(&normalize(&dir.join(name))) == Entry::File;
        let patched = those(&|dir| self.patch_file.as_ref().is_some_and(|name| holds(dir, name.text())));
        if !patched.is_empty() {
            return patched;
        }
        let mut found = those(&|dir| self.built_from(job, dir).next().is_some());
        let bases: Vec<_> = found.iter().flat_map(|dir| job.session.kustomize.includes(job.files, dir).bases).collect();
        found.retain(|dir| bases.iter().all(|(base, _)| base != dir));
        if found.is_empty() {
            let operands: Vec<_> = self.generators().iter().flat_map(Generator::operands).collect();
            found = those(&|dir| operands.iter().any(|name| !name.starts_with('/') && holds(dir, name)));
        }
        if found.is_empty() || found.contains(&own) { vec![own] } else { found }
    }

    /// The kustomizations that the generators build when they run in `dir`.
    fn built_from(&self, job: &Job, dir: &Path) -> impl Iterator<Item = Edge> {
        self.generators().iter().filter_map(move |generator| {
            let built = generator.kustomization(dir).filter(|built| kustomization_in(job.files, built).is_some())?;
            Some(Edge { target: Target::at(built), relation: Relation::Stage, at: generator.at })
        })
    }
}

fn read_generator(node: &Node) -> Result<Generator> {
    only_keys(node, &["command", "timeout"])?;
    let command = required(node, "command")?;
    let timeout = scalar(node, "timeout")?.map(duration).transpose()?;
    let time_limit = timeout.filter(|limit| *limit >= Duration::from_secs(1));
    Ok(Generator { line: command.text().into(), at: command.at, time_limit })
}

pub fn nearest_file(job: &Job, dir: &Path) -> Option<PathBuf> {
    let dirs = dir.ancestors().take_while(|dir| dir.starts_with(&job.session.root));
    dirs.map(|dir| dir.join(FILE_NAME)).find(|path| job.files.entry(path) != Entry::Missing)
}

pub fn discover(job: &Job, paths: &[PathBuf]) -> Vec<Outline> {
    let owners: Vec<_> =
        paths.iter().filter(|path| path.ends_with(FILE_NAME)).filter_map(|path| path.parent()).collect();
    let mut outlines = Vec::new();
    for own in &owners {
        let outline = |dir: &Path| Outline::new(Target::renderer(dir, NAME), NAME);
        let Ok(config) = Config::read(job, &own.join(FILE_NAME)) else {
            outlines.push(outline(own));
            continue;
        };
        let is_served = |dir: &&Path| dir.ancestors().find(|above| owners.contains(above)) == Some(own);
        let dirs: Vec<_> = folders_holding(paths.iter(), own).into_iter().filter(is_served).collect();
        let targets = config.likely_targets(job, own, &dirs).into_iter();
        outlines
            .extend(targets.map(|dir| Outline { built_from: config.built_from(job, dir).collect(), ..outline(dir) }));
    }
    outlines
}

pub fn render(job: &Job, path: &Path) -> Result<Output> {
    let dir = if path.ends_with(FILE_NAME) { path.parent().unwrap_or(path) } else { path };
    let nearest = nearest_file(job, dir).filter(|_| job.files.entry(dir) != Entry::File);
    let config = nearest.map(|path| Config::read(job, &path)).transpose()?;
    // Before the generators, so that the patch file counts as used while they wait for consent.
    let patches = config.as_ref().and_then(|config| config.patch_file.as_ref());
    let patches = patches.map(|name| patch_file::read(job, dir, name)).transpose()?.unwrap_or_default();
    let mut output = match &config {
        Some(Config { generators: Some(generators), file, .. }) => generator::run(job, dir, generators, &[], *file)?,
        _ => scan(job, dir)?.into(),
    };
    let mut seen = FxHashMap::default();
    for object in &output.objects {
        if let Some(first) = seen.insert(identity(object.id()), object) {
            return Err(Problem::error(Code::DuplicateObject, format!("there are two of {}", object.id()))
                .at(object.place())
                .related(first.place(), "the first")
                .hint("Flux v1 tells objects apart by namespace, kind and name alone"));
        }
    }
    if let Some(Config { patch_file: Some(name), file, .. }) = &config {
        patch_file::apply(patches, name, *file, &mut output)?;
        output.objects.sort_by_cached_key(|object| identity(object.id()));
    }
    Ok(output)
}

/// Flux's own name for an object, which leaves out group and version.
pub fn identity(id: &Id) -> String {
    let namespace = if id.namespace.is_empty() { "<cluster>" } else { &id.namespace };
    format!("{namespace}:{}/{}", id.gvk.kind.to_lowercase(), id.name)
}

/// Every object in the YAML files at or below `top`, hidden ones included and charts left out.
fn scan(job: &Job, top: &Path) -> Result<Vec<Object>> {
    let mut objects = Vec::new();
    let mut visit = |path: &Path, entry: &Entry| {
        if matches!(entry, Entry::Dir | Entry::Missing) {
            let lacks = |name| job.files.entry(&path.join(name)) == Entry::Missing;
            return Ok(lacks("Chart.yaml") || lacks("values.yaml"));
        }
        if has_extension(path, &["yaml", "yml"]) {
            let file = job.read_in_repository(path)?;
            objects.extend(job.manifests(&file)?.objects.into_iter().map(|root| Object::new(root, file.id)));
        }
        Ok(false)
    };
    if visit(top, &job.files.entry(top))? {
        walk(job.files, top, &mut visit)?;
    }
    Ok(objects)
}
