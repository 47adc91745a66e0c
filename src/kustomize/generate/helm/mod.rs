//! `helmCharts`: `helm template` on a temporary copy of the chart, so that its files are watched and none is written.

mod settings;

use std::path::{Path, PathBuf};

pub use settings::Chart;
use settings::ValuesMerge;

use super::{Generated, Generator};
use crate::exec::{Command, TempTree};
use crate::files::{Entry, File, normalize, read_following};
use crate::kustomize::annotations;
use crate::kustomize::fields::Text;
use crate::kustomize::layer::Layer;
use crate::kustomize::plugins::Program;
use crate::objects::{Object, Schema, read_objects, strategic_merge};
use crate::sources::Request;
use crate::trace::{Action, Code, OrAt, Place, Problem, Result, display_path};
use crate::yaml::{self, Dialect, Node, Scalar, Style, Tag, emit};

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
        let program = Program::new(layer, "a helm chart", self.at)?;
        let (located, folder) = (self.locate(layer)?, TempTree::new()?);
        let command = located.command(&folder)?.showing(folder.path(), "$TMP");
        program.permit(&command, layer.context.options.enable_helm, "--enable-helm")?;
        let output = program.run(&command, "helm template").map_err(|problem| match problem.code {
            Code::ProgramMissing => problem.hint("install helm 3 or 4, or name it with --helm-command"),
            _ => problem,
        })?;

        let templates = located.templates(&output);
        let generated = |root: &Node| {
            let line = root.at.map_or(0, |at| at.line);
            let template = templates.iter().rfind(|(start, _)| *start < line).and_then(|(_, template)| *template);
            let root = template.map_or_else(|| root.clone(), |at| placed(root, at));
            let mut object = Object::new(program.pen("helm template").fresh(root), layer.kustomization.file);
            annotations::mark_from_helm(&mut object);
            Generated::new(object)
        };
        Ok(read_objects(yaml::load(&output, Dialect::Resources)?)?.iter().map(generated).collect())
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
                let any = if self.switches.contains(&"--devel") { ">=0.0.0-0" } else { "" };
                let request = Request::Chart {
                    repository: repository.to_string(),
                    name: self.name.to_string(),
                    version: (if self.version.is_empty() { any } else { &self.version }).into(),
                    insecure: false,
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
    fn command(&self, folder: &TempTree) -> Result<Command> {
        let (chart, options) = (self.chart, &self.layer.context.options.helm);
        let within = if self.stands_for.is_some() { Some(self.dir.clone()) } else { self.layer.boundary() };
        let name = Path::new("charts").join(Path::new(chart.name.as_str()).file_name().unwrap_or_default());
        let copy = folder.copy(self.layer.files, &self.dir, name, within.as_deref().unwrap_or(Path::new("/")))?;

        let home = folder.path().join("helm");
        let mut command = Command::new(options.command.as_deref().unwrap_or(Path::new("helm")))
            .unlisted_env("HELM_CACHE_HOME", home.join(".cache"))
            .unlisted_env("HELM_DATA_HOME", home.join(".data"))
            .unlisted_env("HELM_CONFIG_HOME", home)
            .args(["template", chart.release.as_ref().map_or("--generate-name", |release| release.as_str())])
            .arg(copy);
        for (flag, value) in [("--namespace", &chart.namespace), ("--name-template", &chart.name_template)] {
            command = command.args([flag, value].into_iter().filter(|_| !value.is_empty()));
        }
        command = command.arg("-f").arg(folder.write("values.yaml", &self.values()?)?);
        for (path, number) in chart.more_values_files.iter().zip(1..) {
            let copy = folder.write(format!("values-{number}.yaml"), &self.layer.read(path)?.bytes)?;
            command = command.arg("-f").arg(copy);
        }
        // The chart's own settings win over the flags.
        let mut versions: Vec<&str> = chart.api_versions.iter().map(|version| version.as_str()).collect();
        if versions.is_empty() {
            versions.extend(options.api_versions.iter().map(String::as_str));
        }
        let kube = chart.kube_version.as_ref().map(|version| version.as_str()).or(options.kube_version.as_deref());
        Ok(command
            .args(versions.into_iter().flat_map(|version| ["--api-versions", version]))
            .args(kube.into_iter().flat_map(|version| ["--kube-version", version]))
            .args(&chart.switches)
            .args((options.debug && !chart.switches.contains(&"--debug")).then_some("--debug")))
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

    fn values(&self) -> Result<Vec<u8>> {
        let Some(inline) = &self.chart.inline_values else { return Ok(self.values_file()?.bytes.to_vec()) };
        if self.chart.merge == ValuesMerge::InlineAlone {
            return Ok(emit(inline).into());
        }
        let file = self.values_file()?;
        let documents = self.layer.context.cache.documents(&file, Dialect::FirstDocument)?;
        let Some(from_file) = documents.first() else {
            return Err(Problem::error(Code::HelmSettings, "valuesInline cannot be merged with an empty values file")
                .at(inline.at)
                .related(Place::whole_file(file.id), "the values file")
                .hint("write `{}` in the file, or add `valuesMerge: replace`"));
        };
        let (below, above) =
            if self.chart.merge == ValuesMerge::FileWins { (inline, from_file) } else { (from_file, inline) };
        let merged = strategic_merge(below, above, Schema::builtin(), &mut self.layer.pen(Action::MergePatch, None))?;
        // In a patched object a field's old quotes decide its new type. Here they do not.
        let unquote = &mut |node: &Node| {
            let scalar = node.as_scalar().filter(|scalar| scalar.tag != Tag::Str)?;
            Some(Node::scalar(Scalar { style: Style::Plain, ..scalar.clone() }, None))
        };
        Ok(merged.map(|merged| emit(&merged.map_scalars(unquote).unwrap_or(merged))).unwrap_or_default().into())
    }

    /// The line of each `# Source:` comment in helm's output, and the template that it names.
    fn templates(&self, output: &File) -> Vec<(u32, Option<Place>)> {
        let source = |(line, number): (&str, u32)| {
            let (_chart, path) = line.strip_prefix("# Source: ")?.split_once('/')?;
            let path = Some(normalize(&self.dir.join(path))).filter(|path| path.starts_with(&self.dir));
            let template = path.and_then(|path| read_following(self.layer.files.unrecorded(), &path).ok());
            Some((number, template.map(|file| Place::whole_file(file.id))))
        };
        String::from_utf8_lossy(&output.bytes).lines().zip(1..).filter_map(source).collect()
    }
}

/// Helm names each document's template, but no line in it.
fn placed(node: &Node, at: Place) -> Node {
    let entry = |entry: &yaml::Entry| {
        let mut key = entry.key.clone();
        key.at = Some(at);
        yaml::Entry { key, value: placed(&entry.value, at) }
    };
    match node.as_scalar() {
        Some(scalar) => Node::scalar(Scalar { indent: 0, ..scalar.clone() }, Some(at)),
        None if node.is_map() => Node::map(node.entries().iter().map(entry).collect(), Some(at)),
        None => Node::list(node.items().iter().map(|item| placed(item, at)).collect(), Some(at)),
    }
}
