//! A chart as it is stored, with its subcharts.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use super::about::{self, About, Dependency};
use super::folder::{ChartFile, Room, unpack};
use super::{ChartPath, HelmContext, values};
use crate::files::{File, normalize};
use crate::sources::{Request, is_in_range, lenient_version};
use crate::trace::{Action, Cause, Code, FileId, Need, OrAt, Place, Problem, Result, display_path};
use crate::yaml::{Node, Pen};

pub const CHART_FILE: &str = "Chart.yaml";
const MAX_NESTING: usize = 32;

#[derive(Clone)]
pub struct Chart {
    /// Its `Chart.yaml`, which stands for the chart in histories.
    pub file: FileId,
    pub about: Arc<About>,
    pub defaults: Node,
    pub subcharts: Vec<Arc<Chart>>,
    pub(super) schema: Option<File>,
    pub(super) templates: Vec<ChartFile>,
    /// What its templates see as `.Files`.
    pub(super) files: Vec<ChartFile>,
    /// The rest of its own files, such as `Chart.yaml`.
    pub(super) papers: Vec<ChartFile>,
    /// The dependencies that wait for a download, by name.
    pub(super) unfetched: Vec<(smol_str::SmolStr, Problem)>,
}

impl Chart {
    /// Reads a chart. A dependency that is not in `charts/` comes from its `file://` path, or from the cache.
    pub fn load(context: HelmContext, place: ChartPath) -> Result<Arc<Self>> {
        Loader { context, room: Room::default() }.load(place, 0).map(Arc::new)
    }

    /// Reads a packaged chart that is in no folder.
    pub fn of_archive(context: HelmContext, archive: &File) -> Result<Arc<Self>> {
        let mut loader = Loader { context, room: Room::default() };
        let files = unpack(context, archive, &mut loader.room)?;
        loader.assemble(files, archive.id.path(), 0).map(Arc::new)
    }

    /// Only what `Chart.yaml` says.
    pub fn read_about(context: HelmContext, file: &File) -> Result<Arc<About>> {
        context.cache.abouts.parsed(file.id, file, || About::parse(file).map(Arc::new))
    }

    /// The chart as it is once packaged with this build metadata in its version. `at` asks for that.
    pub fn with_build(mut self: Arc<Self>, build: &str, at: Option<Place>) -> Arc<Self> {
        let about = Arc::make_mut(&mut Arc::make_mut(&mut self).about);
        let Some(mut version) = lenient_version(&about.version) else { return self };
        version.build = semver::BuildMetadata::new(build).unwrap_or(version.build);
        about.version = version.to_string().into();
        if let Some(slot) = about.root.get_mut("version") {
            let cause = Cause { entry: at, detail: "build metadata".into(), ..Cause::of(Action::Suffix) };
            Pen::new(Arc::new(cause)).set(slot, Node::string(about.version.clone(), slot.at));
        }
        self
    }

    /// The chart as it is once packaged with these files, merged, in place of its `values.yaml`.
    pub fn with_defaults(mut self: Arc<Self>, files: &[File]) -> Result<Arc<Self>> {
        let layers = files.iter().map(|file| values::read(file, Action::Default));
        let empty = Node::map(Vec::new(), None);
        Arc::make_mut(&mut self).defaults =
            layers.into_iter().try_fold(empty, |below, above| Ok(values::merge(below, &above?)))?;
        Ok(self)
    }

    /// One of its own files, by its path from the top.
    pub fn own_file(&self, name: &str) -> Option<&File> {
        self.papers.iter().chain(&self.files).chain(&self.templates).find(|own| own.name == name).map(|own| &own.file)
    }

    pub(super) fn satisfies(&self, dependency: &Dependency) -> bool {
        let version = || lenient_version(&self.about.version);
        self.about.name == dependency.name
            && version().is_some_and(|version| is_in_range(&dependency.version, &version) == Some(true))
    }
}

struct Loader<'a> {
    context: HelmContext<'a>,
    room: Room,
}

impl Loader<'_> {
    fn load(&mut self, place: ChartPath, depth: usize) -> Result<Chart> {
        let files = place.read(self.context, &mut self.room)?;
        let mut chart = self.assemble(files, place.path, depth)?;
        for dependency in chart.about.clone().dependencies.iter().flatten() {
            if chart.subcharts.iter().any(|subchart| subchart.about.name == dependency.name)
                && dependency.alias.is_empty()
                || chart.subcharts.iter().any(|subchart| subchart.satisfies(dependency))
            {
                continue;
            }
            let is_vendored = chart.subcharts.iter().any(|subchart| subchart.about.name == dependency.name);
            match self.bring(&chart, dependency, place, depth).through(dependency.node.at) {
                Ok(subchart) => chart.subcharts.push(Arc::new(subchart)),
                Err(_) if is_vendored => {}
                // It matters only if the values turn it on.
                Err(problem)
                    if matches!(problem.need, Some(Need::Fetch(_))) && !self.context.sources.may_download() =>
                {
                    chart.unfetched.push((dependency.label().clone(), problem));
                }
                Err(problem) => return Err(problem),
            }
        }
        Ok(chart)
    }

    fn bring(&mut self, chart: &Chart, dependency: &Dependency, place: ChartPath, depth: usize) -> Result<Chart> {
        let repository = dependency.node.text_at(&["repository"]);
        if let Some(path) = repository.strip_prefix("file://") {
            return self.load(ChartPath { path: &normalize(&place.path.join(path)), ..place }, depth + 1);
        }
        if !repository.contains("://") {
            return Err(Problem::error(
                Code::ChartMissing,
                format!("the dependency {} is not in charts/", dependency.name),
            )
            .hint("put it there, or give it a `repository` that is a URL or a file:// path")
            .advisory());
        }
        let mut version = dependency.version.clone();
        if let Some(lock) = chart.own_file("Chart.lock").or(chart.own_file("requirements.lock")) {
            let locked = about::dependencies(&about::read_map(lock)?)?.unwrap_or_default();
            // A lock that the chart has outgrown does not hold it back.
            let is_wanted = |locked: &Dependency| {
                let admits =
                    |version| dependency.version.is_empty() || is_in_range(&dependency.version, &version) == Some(true);
                locked.name == dependency.name && lenient_version(&locked.version).is_some_and(admits)
            };
            version = locked.into_iter().find(is_wanted).map_or(version, |locked| locked.version);
        }
        let request = Request::Chart {
            repository: repository.into(),
            name: dependency.name.to_string(),
            version: version.into(),
            access: Default::default(),
        };
        let dir = self.context.sources.get(&request)?.path;
        let files =
            ChartPath { files: self.context.files, path: &dir, within: &dir }.read(self.context, &mut self.room)?;
        self.assemble(files, &dir, depth + 1)
    }

    /// Sorts a chart's files by their parts in it. `shown` names the chart in messages.
    fn assemble(&mut self, all: Vec<ChartFile>, shown: &Path, depth: usize) -> Result<Chart> {
        if depth > MAX_NESTING {
            return Err(Problem::error(Code::Limit, format!("charts lie inside one another over {MAX_NESTING} deep"))
                .hint("look for a chart that depends on itself"));
        }
        let named = |name: &str| all.iter().find(|own| own.name == name).map(|own| own.file.clone());
        let Some(chart_file) = named(CHART_FILE) else {
            return Err(Problem::error(Code::NotAChart, format!("{} has no {CHART_FILE}", display_path(shown)))
                .hint("a chart, and each folder in its charts/, needs one"));
        };
        let mut about = Chart::read_about(self.context, &chart_file)?;
        if let Some(requirements) = named("requirements.yaml")
            && let Some(listed) = about::dependencies(&about::read_map(&requirements)?)?
        {
            Arc::make_mut(&mut about).dependencies = Some(listed);
        }
        let defaults = match named("values.yaml") {
            Some(file) => {
                self.context.cache.defaults.parsed(file.id, &file, || values::read(&file, Action::Default))?
            }
            None => Node::map(Vec::new(), Some(Place::whole_file(chart_file.id))),
        };
        let mut chart = Chart {
            file: chart_file.id,
            schema: named("values.schema.json"),
            about,
            defaults,
            subcharts: Vec::new(),
            templates: Vec::new(),
            files: Vec::new(),
            papers: Vec::new(),
            unfetched: Vec::new(),
        };
        let mut below: BTreeMap<smol_str::SmolStr, Vec<ChartFile>> = BTreeMap::new();
        for own in all {
            match (own.name.as_str(), own.name.strip_prefix("charts/")) {
                (CHART_FILE | "Chart.lock" | "values.yaml" | "values.schema.json", _) => chart.papers.push(own),
                ("requirements.yaml" | "requirements.lock", _) if !chart.about.is_v1() => chart.papers.push(own),
                (name, _) if name.starts_with("templates/") => chart.templates.push(own),
                (name, Some(inside)) if !name.ends_with(".prov") => {
                    let (top, rest) = inside.split_once('/').unwrap_or((inside, ""));
                    below.entry(top.into()).or_default().push(ChartFile { name: rest.into(), file: own.file.clone() });
                }
                _ => chart.files.push(own),
            }
        }
        for (name, mut files) in below.into_iter().filter(|(name, _)| !name.starts_with(['_', '.'])) {
            if name.ends_with(".tgz") {
                files = unpack(self.context, &files[0].file, &mut self.room)?;
            }
            chart.subcharts.push(Arc::new(self.assemble(
                files,
                &shown.join("charts").join(name.as_str()),
                depth + 1,
            )?));
        }
        Ok(chart)
    }
}
