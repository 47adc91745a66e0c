//! A HelmRelease's chart with its dependencies, put together as source-controller packages it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::generator::{is_tarball, unpacked};
use super::key::{self, Key};
use super::scope::Scope;
use super::source::{Artifact, Composer, mapped_folder, offer_mapping, undefined};
use super::{substitute, values};
use crate::files::{Entry, Files, Memory, Mounts, ReadError, Unwatched, normalize};
use crate::objects::Object;
use crate::sources::Request;
use crate::trace::{Code, OrAt, Problem, Result, display_path};
use crate::yaml::{Dialect, Node, emit, load};

/// Where the chart lies in the files that [`of`] returns.
pub const ROOT: &str = "/chart";
const MAX_CHARTS: usize = 200;

pub fn of<'a>(scope: &'a Scope<'a>, release: &Object) -> Result<Mounts<'a>> {
    let spec = key::spec(release);
    let Some(reference) = spec.get("chartRef").filter(|reference| reference.is_map()) else {
        let chart = key::section(key::section(spec, "chart"), "spec");
        return from_spec(scope, release, chart).or_at(chart.at.or(release.place()));
    };
    let (source, at) = (Key::referred(reference, release), key::place(reference, "name"));
    if source.kind == "HelmChart" {
        let chart = scope.find(&source).ok_or_else(|| undefined(&source).at(at))?;
        return from_spec(scope, &chart, key::spec(&chart)).through(at);
    }
    let artifact = Composer::new(scope).artifact(&source, at)?;
    let mut chart = Assembly { scope, mounts: Mounts::default(), count: 0 };
    chart.add(Path::new(ROOT), &artifact, &artifact.root).through(at)?;
    Ok(chart.mounts)
}

/// The chart of a HelmChart's spec, which a HelmRelease may hold inline.
fn from_spec<'a>(scope: &'a Scope<'a>, holder: &Object, spec: &Node) -> Result<Mounts<'a>> {
    substitute::require_known(spec)?;
    let (reference, name) = (key::section(spec, "sourceRef"), spec.text_at(&["chart"]));
    let (source, at) = (Key::referred(reference, holder), key::place(reference, "name"));
    let (artifact, dir) = if source.kind == "HelmRepository" {
        let artifact = from_repository(scope, &source, spec).or_at(key::place(spec, "chart"))?;
        (artifact.clone(), artifact.root)
    } else {
        let artifact = Composer::new(scope).artifact(&source, at)?;
        let dir = key::clamp(&artifact.root, name);
        (artifact, dir)
    };
    let mut chart = Assembly { scope, mounts: Mounts::default(), count: 0 };
    chart.add(Path::new(ROOT), &artifact, &dir).through(key::place(spec, "chart"))?;

    // These stand in for the chart's own values.yaml.
    let mut merged: Option<Node> = None;
    for name in key::items(spec, "valuesFiles") {
        let path = key::clamp(&artifact.root, name.text());
        let file = match artifact.files.read(&path) {
            Err(ReadError::Missing) if key::is_true(spec, "ignoreMissingValuesFiles") => continue,
            file => file.map_err(|error| error.problem(&path).at(name.at))?,
        };
        let more = load(&file, Dialect::FirstDocument).and_then(values::as_values)?;
        merged = Some(merged.map_or(more.clone(), |merged| values::merge(merged, &more)));
    }
    if let Some(merged) = merged {
        let (mut memory, path) = (Memory::default(), Path::new(ROOT).join("values.yaml"));
        memory.write(&path, emit(&merged));
        chart.mounts.mount(&path, Arc::new(memory), &path);
    }
    Ok(chart.mounts)
}

fn from_repository<'a>(scope: &'a Scope<'a>, source: &Key, chart: &Node) -> Result<Artifact<'a>> {
    let name = chart.text_at(&["chart"]);
    if let Some(dir) = mapped_folder(scope, source)? {
        let inner = key::clamp(&dir, name);
        return Ok(Artifact::local(scope, if is_chart(scope.job.files, &inner) { &inner } else { &dir }));
    }
    let repository = scope.find(source).ok_or_else(|| undefined(source))?;
    let spec = key::spec(&repository);
    substitute::require_known(key::section(spec, "url"))?;
    let request = Request::Chart {
        repository: spec.text_at(&["url"]).into(),
        name: name.into(),
        version: chart.text_at(&["version"]).into(),
        insecure: key::is_true(spec, "insecure"),
    };
    Artifact::fetched(scope, &request).map_err(|problem| offer_mapping(problem, source))
}

struct Assembly<'a> {
    scope: &'a Scope<'a>,
    mounts: Mounts<'a>,
    count: usize,
}

impl<'a> Assembly<'a> {
    /// Mounts the chart at `path` of `artifact`: its folder, a folder that holds only it, or its package.
    fn add(&mut self, at: &Path, artifact: &Artifact<'a>, path: &Path) -> Result<()> {
        self.count += 1;
        if self.count > MAX_CHARTS {
            return Err(Problem::error(Code::Limit, format!("this chart has over {MAX_CHARTS} dependencies"))
                .hint("look for charts that depend on one another"));
        }
        let files = &*artifact.files;
        if is_chart(files, path) {
            self.mounts.mount(at, artifact.files.clone(), path);
            return self.add_dependencies(at, artifact, path);
        }
        if is_tarball(path) {
            let package = files.read(path).map_err(|error| error.problem(path))?;
            let files = Arc::new(Unwatched(unpacked(&package)?, self.scope.job.files));
            let inside = Artifact { files, root: package.id.path().into(), composed: false };
            let top = only_child(&*inside.files, &inside.root).ok_or_else(|| no_chart(path))?;
            return self.add(at, &inside, &top);
        }
        files.list(path).map_err(|error| error.problem(path))?;
        self.add(at, artifact, &only_child(files, path).ok_or_else(|| no_chart(path))?)
    }

    fn add_dependencies(&mut self, at: &Path, artifact: &Artifact<'a>, dir: &Path) -> Result<()> {
        let files = &*artifact.files;
        let mut listed = Vec::new();
        // A lock file names exact versions.
        for name in ["Chart.lock", "Chart.yaml", "requirements.lock", "requirements.yaml"] {
            if let (true, Ok(file)) = (listed.is_empty(), files.read(&dir.join(name))) {
                let document = load(&file, Dialect::FirstDocument)?.pop();
                listed.extend(document.iter().flat_map(|document| key::items(document, "dependencies")).cloned());
            }
        }
        for dependency in &listed {
            let name = dependency.text_at(&["name"]);
            let (repository, place) = (dependency.text_at(&["repository"]), key::place(dependency, "repository"));
            let is_it = |file: &str| {
                let version = file.strip_prefix(name).and_then(|rest| rest.strip_prefix('-')?.strip_suffix(".tgz"));
                file == name
                    || version.is_some_and(|version| version.trim_start_matches('v').starts_with(char::is_numeric))
            };
            let packed = self.mounts.list(&at.join("charts")).unwrap_or_default();
            if repository.is_empty() || packed.iter().any(|(file, _)| is_it(&file.to_string_lossy())) {
                continue;
            }
            let inner = key::clamp(&at.join("charts"), name);
            if let Some(path) = repository.strip_prefix("file://") {
                self.add(&inner, artifact, &normalize(&dir.join(path))).through(place)?;
                continue;
            }
            let (repository, version) = (repository.into(), dependency.text_at(&["version"]).into());
            let request = Request::Chart { repository, name: name.into(), version, insecure: false };
            let fetched = Artifact::fetched(self.scope, &request).or_at(place)?;
            self.add(&inner, &fetched, &fetched.root).through(place)?;
        }
        Ok(())
    }
}

fn is_chart(files: &dyn Files, dir: &Path) -> bool {
    files.entry(&dir.join("Chart.yaml")) == Entry::File
}

fn only_child(files: &dyn Files, dir: &Path) -> Option<PathBuf> {
    let listing = files.list(dir).ok()?;
    let mut charts =
        listing.iter().map(|(name, _)| dir.join(name)).filter(|path| is_chart(files, path) || is_tarball(path));
    charts.next().filter(|_| charts.next().is_none())
}

fn no_chart(path: &Path) -> Problem {
    Problem::error(Code::NotAChart, format!("{} holds no Helm chart", display_path(path)))
        .hint("a chart has a Chart.yaml")
}
