//! `helmCharts`, with the values and flags that kustomize would hand to helm.

mod settings;

use std::path::{Path, PathBuf};

pub use settings::Chart;
use settings::ValuesMerge;

use super::{Generated, Generator};
use crate::files::{Entry, File, normalize, read_following};
use crate::helm::{self, ChartPath, HelmContext, Release, Values, merged_values, name_from_template};
use crate::kustomize::fields::Text;
use crate::kustomize::layer::Layer;
use crate::kustomize::plugins::Program;
use crate::kustomize::{Log, annotations};
use crate::objects::{Object, Schema, read_objects, strategic_merge};
use crate::sources::Request;
use crate::trace::{Action, Cause, Code, OrAt, Place, Problem, Result, display_path};
use crate::yaml::{Dialect, Node, Pen};

/// A chart that has been found.
struct Located<'a> {
    chart: &'a Chart,
    layer: &'a Layer<'a>,
    dir: PathBuf,
    /// Where kustomize would have put it, if it was fetched: values files may be named there.
    stands_for: Option<PathBuf>,
}

impl Generator for Chart {
    fn generate(&self, layer: &Layer) -> Result<Vec<Generated>> {
        self.generate_with_log(layer, &mut layer.new_log())
    }

    fn generate_with_log(&self, layer: &Layer, log: &mut Log) -> Result<Vec<Generated>> {
        Program::new(layer, "a helm chart", self.at)?;
        if layer.context.options.refuses_charts {
            return Err(Problem::error(
                Code::NeedsConsent,
                "`build` renders a chart only with --enable-helm, as kustomize does",
            )
            .at(self.at)
            .hint("pass --enable-helm; no helm program is needed"));
        }
        let located = self.locate(layer)?;
        let boundary = if located.stands_for.is_some() { Some(located.dir.clone()) } else { layer.boundary() };
        let within = boundary.as_deref().unwrap_or(Path::new(""));
        let chart = helm::Chart::load(located.context(), ChartPath { files: layer.files, path: &located.dir, within })?;
        let rendered = helm::render(located.context(), &chart, &located.release(&chart)?)?;
        log.releases.extend(rendered.usage.clone());
        let generated = |root: Node| {
            let mut object = Object::new(root, layer.kustomization.file);
            annotations::mark_from_helm(&mut object);
            Generated::new(object)
        };
        Ok(read_objects(rendered.documents())?.into_iter().map(generated).collect())
    }
}

impl Chart {
    /// A chart that is there is used, whatever its version.
    fn locate<'a>(&'a self, layer: &'a Layer<'a>) -> Result<Located<'a>> {
        let mut path = PathBuf::from(self.home.as_ref().map_or("charts", |home| home.as_str()));
        if self.repository.is_some() && !self.version.is_empty() {
            path.push(format!("{}-{}", self.name, self.version));
        }
        path.push(self.name.trim_start_matches('/'));
        let written = Text { value: path.to_string_lossy().into(), at: self.name.at };
        let expected = normalize(&layer.dir.join(path));
        let (dir, stands_for) = match (layer.resolve(&written), &self.repository) {
            (Ok(found), _) if found.entry == Entry::Dir => {
                layer.check_confined(&found.path).or_at(self.name.at)?;
                (found.path, None)
            }
            (_, Some(repository)) => {
                let any = if self.devel { ">=0.0.0-0" } else { "" };
                let request = Request::Chart {
                    repository: repository.to_string(),
                    name: self.name.to_string(),
                    version: (if self.version.is_empty() { any } else { &self.version }).into(),
                    access: Default::default(),
                };
                (layer.context.host.sources.get(&request).or_at(repository.at)?.path, Some(expected))
            }
            (found, None) => {
                return Err(Problem::error(
                    Code::ChartMissing,
                    format!("there is no chart at {}", display_path(&expected)),
                )
                .at(self.name.at)
                .hints(found.err().into_iter().flat_map(|missing| missing.hints.clone()))
                .hint("add `repo:` to download it, or set helmGlobals.chartHome to the folder that holds it"));
            }
        };
        Ok(Located { chart: self, layer, dir, stands_for })
    }
}

impl Located<'_> {
    fn context(&self) -> HelmContext<'_> {
        let host = self.layer.context.host;
        let options = &self.layer.context.options.helm;
        HelmContext { files: self.layer.files, sources: host.sources, cancel: host.cancel, cache: host.charts, options }
    }

    fn release(&self, loaded: &helm::Chart) -> Result<Release> {
        let chart = self.chart;
        let node = |text: &Text| Node::string(text.value.clone(), text.at);
        let mut values = vec![self.values(loaded)?];
        for path in &chart.more_values_files {
            values.push(Values::File(self.layer.read(path)?));
        }
        let templated =
            chart.name_template.as_ref().map(|template| name_from_template(self.context(), &node(template)));
        Ok(Release {
            at: chart.at,
            name: chart.release.as_ref().map(node).or(templated.transpose()?),
            namespace: chart.namespace.as_ref().map(node),
            values,
            kube_version: chart.kube_version.as_ref().map(|version| version.to_string()),
            api_versions: chart.api_versions.iter().map(|version| version.to_string()).collect(),
            include_crds: chart.include_crds,
            no_hooks: chart.skip_hooks,
            skip_tests: chart.skip_tests,
            ..Release::default()
        })
    }

    fn values_file(&self) -> Result<File> {
        let own = self.chart.values_file.as_ref();
        let wanted = own.map(|path| normalize(&self.layer.dir.join(path.as_str())));
        let fetched = self.stands_for.as_ref().and_then(|top| match &wanted {
            Some(path) => path.strip_prefix(top).ok(),
            None => Some(Path::new("values.yaml")),
        });
        match (fetched, own) {
            (Some(path), _) => read_following(self.layer.files, &self.dir.join(path)),
            (None, Some(path)) => self.layer.read(path),
            (None, None) => {
                let path = self.dir.join("values.yaml").to_string_lossy().into();
                self.layer.read(&Text { value: path, at: self.chart.name.at })
            }
        }
    }

    /// With no `valuesFile`, kustomize hands the chart its own defaults as the user's values.
    fn values(&self, loaded: &helm::Chart) -> Result<Values> {
        let inline = self.chart.inline_values.as_ref().map(|inline| Values::Tree(inline.with_printed_values()));
        if let Some(inline) = inline.clone().filter(|_| self.chart.merge == ValuesMerge::InlineAlone) {
            return Ok(inline);
        }
        let file = self.values_file()?;
        let is_own = loaded.own_file("values.yaml").is_some_and(|own| own.id == file.id);
        let from_file = if is_own { Values::Tree(loaded.defaults.clone()) } else { Values::File(file.clone()) };
        let Some(inline) = &self.chart.inline_values else { return Ok(from_file) };
        let documents = self.layer.context.cache.documents(&file, Dialect::FirstDocument)?;
        if documents.is_empty() {
            return Err(Problem::error(Code::HelmSettings, "valuesInline cannot be merged with an empty values file")
                .at(inline.at)
                .related(Place::whole_file(file.id), "the values file")
                .hint("write `{}` in the file, or add `valuesMerge: replace`"));
        }
        // Kustomize reads the file itself to merge it, and keeps a key such as `y`.
        let from_file = documents[0].with_printed_keys().map_or(from_file, Values::Tree);
        let from_file = merged_values(self.context(), &[from_file])?;
        let merged = match self.chart.merge {
            ValuesMerge::FileWins => {
                let action = if is_own { Action::Default } else { Action::Value };
                let mut pen = Pen::new(Cause::new(action, file.id, None));
                let inline = merged_values(self.context(), &[Values::Tree(inline.clone())])?;
                strategic_merge(&inline, &from_file, Schema::builtin(), &mut pen)?
            }
            _ => strategic_merge(&from_file, inline, Schema::builtin(), &mut self.layer.pen(Action::Value, None))?,
        };
        Ok(Values::Tree(merged.unwrap_or(Node::map(Vec::new(), inline.at)).with_printed_values()))
    }
}
