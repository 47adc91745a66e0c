//! A HelmRelease's chart with its dependencies, put together as source-controller packages it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::generator::is_tarball;
use super::key::{self, Key};
use super::scope::Scope;
use super::source::{Artifact, Composer, mapped_folder, offer_mapping, request, undefined};
use super::substitute;
use crate::files::{Entry, Files, ReadError, Revision};
use crate::helm::{CHART_FILE, Chart, ChartPath};
use crate::objects::Object;
use crate::sources::{ChartAccess, Request, VersionRules};
use crate::trace::{Code, OrAt, Problem, Result, display_path};
use crate::yaml::Node;

/// How much of a commit or digest Flux adds to a chart's version.
const SHORT_HASH: usize = 12;

pub fn of<'a>(scope: &'a Scope<'a>, release: &Object) -> Result<Arc<Chart>> {
    let spec = key::spec(release);
    let Some(reference) = spec.get("chartRef").filter(|reference| reference.is_map()) else {
        let chart = key::section(key::section(spec, "chart"), "spec");
        return from_spec(scope, release, chart).or_at(chart.at.or(release.place()));
    };
    let source = Key::referred(reference, release);
    let at = key::place(reference, "name");
    if source.kind == "HelmChart" {
        let chart = scope.find(&source).ok_or_else(|| undefined(&source).at(at))?;
        return from_spec(scope, &chart, key::spec(&chart)).through(at);
    }
    let artifact = Composer::new(scope).artifact(&source, at)?;
    let chart = load(scope, &artifact, &artifact.root).through(at)?;
    Ok(match short_hash(scope, &source, &artifact).filter(|_| source.kind == "OCIRepository") {
        Some(digest) => chart.with_build(&digest, at),
        None => chart,
    })
}

/// The chart of a HelmChart's spec, which a HelmRelease may hold inline.
fn from_spec<'a>(scope: &'a Scope<'a>, holder: &Object, spec: &Node) -> Result<Arc<Chart>> {
    substitute::require_known(spec)?;
    let reference = key::section(spec, "sourceRef");
    let name = spec.text_at(&["chart"]);
    let source = Key::referred(reference, holder);
    let at = key::place(reference, "name");
    let (artifact, dir) = if source.kind == "HelmRepository" {
        let artifact = from_repository(scope, &source, spec).or_at(key::place(spec, "chart"))?;
        (artifact.clone(), artifact.root)
    } else {
        let artifact = Composer::new(scope).artifact(&source, at)?;
        let dir = key::clamp(&artifact.root, name);
        (artifact, dir)
    };
    let mut chart = load(scope, &artifact, &dir).through(key::place(spec, "chart"))?;

    let mut build = Vec::new();
    if spec.text_at(&["reconcileStrategy"]) == "Revision" && source.kind != "HelmRepository" {
        build.extend(short_hash(scope, &source, &artifact));
    }
    let mut files = Vec::new();
    for name in key::items(spec, "valuesFiles") {
        let path = key::clamp(&artifact.root, name.text());
        match artifact.files.read(&path) {
            Err(ReadError::Missing) if key::is_true(spec, "ignoreMissingValuesFiles") => {}
            file => files.push(file.map_err(|error| error.problem(&path).at(name.at))?),
        }
    }
    if !files.is_empty() {
        chart = chart.with_defaults(&files)?;
    }
    if !key::items(spec, "valuesFiles").is_empty() {
        // The HelmChart's generation, which is 1 until someone edits it in the cluster.
        build.push("1".into());
    }
    let asks = spec.get("valuesFiles").or(spec.get("reconcileStrategy")).and_then(|node| node.at);
    Ok(if build.is_empty() { chart } else { chart.with_build(&build.join("."), asks) })
}

/// The start of the commit or digest that an artifact was made from. The working tree goes by its last commit.
fn short_hash(scope: &Scope, source: &Key, artifact: &Artifact) -> Option<String> {
    let session = scope.job.session;
    let hash = if artifact.root.starts_with(&session.root) {
        Revision::resolve(&session.root, "HEAD").ok().filter(|_| source.kind == "GitRepository")?
    } else {
        session.sources.get(&request(&scope.find(source)?).ok()?).ok()?.hash?
    };
    hash.get(..SHORT_HASH).map(String::from)
}

/// The chart at `path` of an artifact: its folder, a folder that holds only it, or its package.
fn load(scope: &Scope, artifact: &Artifact, path: &Path) -> Result<Arc<Chart>> {
    let files = &*artifact.files;
    let mut path = path.to_owned();
    if !is_chart(files, &path) && !is_tarball(&path) {
        files.list(&path).map_err(|error| error.problem(&path))?;
        path = only_child(files, &path).ok_or_else(|| no_chart(&path))?;
    }
    Chart::load(scope.job.helm(), ChartPath { files, path: &path, within: &artifact.root })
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
        access: ChartAccess {
            rules: VersionRules::Flux,
            insecure: key::is_true(spec, "insecure"),
            pass_credentials: key::is_true(spec, "passCredentials"),
        },
    };
    Artifact::fetched(scope, &request).map_err(|problem| offer_mapping(problem, source))
}

fn is_chart(files: &dyn Files, dir: &Path) -> bool {
    files.entry(&dir.join(CHART_FILE)) == Entry::File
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
