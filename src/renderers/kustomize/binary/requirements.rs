//! What a kustomize binary would read, download and run, found without building.
//!
//! Our own build cannot tell: it may stop at a fault that another version accepts. So every text of a kustomization
//! counts as a reference unless its key is known to hold data.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;

use crate::exec::redact_credentials;
use crate::files::{Entry, File, Files, normalize, read_following, resolve, walk};
use crate::kustomize::{LoadRestrictor, Options, kustomization_in};
use crate::render::Job;
use crate::sources::is_remote;
use crate::trace::{Code, FileId, OrAt, Place, Problem, Result, display_path};
use crate::yaml::{Dialect, Node, load_embedded};

const MAX_DEPTH: usize = 100;

/// In lower case, as kustomize matches keys whatever their case.
const DATA_KEYS: &str = "annotations apiversion commonannotations commonlabels fieldspecs generatoroptions images \
    imagetag kind labels literals metadata name nameprefix namespace namesuffix options patch jsonop repo \
    chartrepourl replicas source target targets values valuesinline valueslocal vars";

pub struct Requirements {
    /// The kustomization that is built.
    pub top: FileId,
    pub files: BTreeMap<PathBuf, File>,
    /// Paths that lead through a symbolic link, and where they end.
    pub links: BTreeMap<PathBuf, PathBuf>,
    /// The first thing that would be downloaded.
    pub remote: Option<(String, Option<Place>)>,
    pub pulls_chart: bool,
    pub uses_helm: bool,
    pub uses_plugins: bool,
    pub uses_exec: bool,
    /// Kustomize 3 runs the helm binary that a chart inflator names, with no flag to allow it.
    pub runs_without_flags: bool,
    pub first_program: Option<Place>,
}

struct Finder<'a> {
    job: &'a Job<'a>,
    options: &'a Options,
    visited: FxHashSet<PathBuf>,
    depth: usize,
    found: Requirements,
}

impl Requirements {
    pub fn of(job: &Job, dir: &Path, options: &Options) -> Result<Self> {
        let Some(top) = kustomization_in(job.files, dir) else {
            return Err(Problem::error(Code::NoKustomization, format!("{} has no kustomization", display_path(dir))));
        };
        let found = Self {
            top: read_following(job.files, &top)?.id,
            files: BTreeMap::new(),
            links: BTreeMap::new(),
            remote: None,
            pulls_chart: false,
            uses_helm: false,
            uses_plugins: false,
            uses_exec: false,
            runs_without_flags: false,
            first_program: None,
        };
        let mut finder = Finder { job, options, visited: FxHashSet::default(), depth: 0, found };
        finder.kustomization(dir)?;
        Ok(finder.found)
    }
}

impl Finder<'_> {
    fn kustomization(&mut self, dir: &Path) -> Result<()> {
        if !self.visited.insert(dir.to_owned()) {
            return Ok(());
        }
        if self.depth >= MAX_DEPTH {
            return Err(Problem::error(Code::Limit, format!("bases are nested over {MAX_DEPTH} deep")));
        }
        self.depth += 1;
        for name in crate::kustomize::FILE_NAMES {
            let Some((path, Entry::File)) = self.locate(dir, name)? else { continue };
            let file = self.keep(&path)?;
            for document in self.job.documents(&file, Dialect::FirstDocument)?.iter() {
                self.charts(dir, document)?;
                self.references(dir, "", document)?;
            }
        }
        self.depth -= 1;
        Ok(())
    }

    /// Follows every text in `node`, which stands under `key`.
    fn references(&mut self, dir: &Path, key: &str, node: &Node) -> Result<()> {
        for entry in node.entries() {
            let key = folded(&entry.key.text);
            if !DATA_KEYS.split_whitespace().any(|data| data == key) {
                self.references(dir, &key, &entry.value)?;
            }
        }
        node.items().iter().try_for_each(|item| self.references(dir, key, item))?;
        match node.as_str() {
            Some(text) if !text.is_empty() => self.reference(dir, key, text, node).through(node.at),
            _ => Ok(()),
        }
    }

    fn reference(&mut self, dir: &Path, key: &str, text: &str, node: &Node) -> Result<()> {
        let lists_plugins = matches!(key, "generators" | "transformers" | "validators");
        let inline = load_embedded(node, Dialect::Standard).unwrap_or_default();
        if inline.iter().any(Node::is_map) && (lists_plugins || key == "patchesstrategicmerge") {
            return if lists_plugins { inline.iter().try_for_each(|config| self.plugin(dir, config)) } else { Ok(()) };
        }
        let text = text.split_once('=').filter(|_| key == "files").map_or(text, |(_, path)| path);
        let local = if text.contains("://") { None } else { self.locate(dir, text)? };
        match local {
            Some((path, Entry::File)) => {
                let file = self.keep(&path)?;
                if lists_plugins {
                    let configs = self.job.documents(&file, Dialect::Resources)?;
                    configs.iter().try_for_each(|config| self.plugin(dir, config))?;
                }
            }
            Some((path, Entry::Dir)) => {
                self.kustomization(&path)?;
                if lists_plugins && self.found.remote.is_none() {
                    // These configs may be patched on their way here, so only their build shows what they name.
                    let options = Options { builtins_only: true, ..self.options.clone() };
                    let built = self.job.session.kustomize.build(self.job.files, &path, &options, self.job.host())?;
                    built.objects.iter().try_for_each(|config| self.plugin(dir, config.root()))?;
                }
            }
            None if looks_remote(text) => self.download(text, node.at),
            _ => {}
        }
        Ok(())
    }

    fn plugin(&mut self, dir: &Path, config: &Node) -> Result<()> {
        if let Some(items) = config.get("items") {
            items.items().iter().try_for_each(|item| self.plugin(dir, item))?;
        }
        if config.text_at(&["apiVersion"]) == "builtin" {
            if config.text_at(&["kind"]) == "HelmChartInflationGenerator" {
                self.found.runs_without_flags |= !self.options.enable_helm || field(config, "helmbin").is_some();
                self.chart(dir, config, config)?;
            }
            return self.references(dir, "", config);
        }
        if config.text_at(&["kind"]).ends_with("List") {
            return Ok(());
        }
        self.found.uses_plugins = true;
        self.found.first_program = self.found.first_program.or(config.at);
        let annotations = config.dig(&["metadata", "annotations"]).map(Node::entries).unwrap_or_default();
        for annotation in annotations.iter().filter(|entry| entry.key.text.ends_with("/function")) {
            for function in load_embedded(&annotation.value, Dialect::Standard)? {
                let program = field(&function, "exec").and_then(|exec| field(exec, "path"));
                self.found.uses_exec |= program.is_some();
                program.map_or(Ok(()), |program| self.references(dir, "path", program))?;
                for (runtime, key) in [("container", "image"), ("starlark", "url")] {
                    if let Some(source) = field(&function, runtime).and_then(|runtime| field(runtime, key)) {
                        self.download(source.text(), source.at);
                    }
                }
            }
        }
        Ok(())
    }

    fn charts(&mut self, dir: &Path, kustomization: &Node) -> Result<()> {
        for chart in field(kustomization, "helmcharts").map(Node::items).unwrap_or_default() {
            self.chart(dir, chart, field(kustomization, "helmglobals").unwrap_or(chart))?;
        }
        for chart in field(kustomization, "helmchartinflationgenerator").map(Node::items).unwrap_or_default() {
            self.found.runs_without_flags = true;
            self.chart(dir, chart, chart)?;
        }
        Ok(())
    }

    fn chart(&mut self, dir: &Path, chart: &Node, globals: &Node) -> Result<()> {
        self.found.uses_helm = true;
        self.found.first_program = self.found.first_program.or(chart.at);
        let text = |node, keys: &[&str]| keys.iter().find_map(|key| field(node, key)?.as_str()).unwrap_or_default();
        let name = text(chart, &["name", "chartname"]);
        let version = text(chart, &["version"]);
        let home = text(globals, &["charthome"]);
        let repository = text(chart, &["repo", "chartrepourl"]);
        let home = if home.is_empty() { "charts" } else { home };
        let folder = match repository.is_empty() || version.is_empty() {
            true => format!("{home}/{name}"),
            false => format!("{home}/{name}-{version}/{name}"),
        };
        match self.locate(dir, &folder)? {
            Some((path, Entry::Dir)) => self.keep_tree(&path)?,
            // An inflator that names no repository has a default one.
            _ if !repository.is_empty() || field(chart, "chartname").is_some() => {
                self.found.pulls_chart = true;
                self.download(&format!("the chart {name} from {repository}"), chart.at);
            }
            _ => {}
        }
        Ok(())
    }

    fn download(&mut self, source: &str, at: Option<Place>) {
        self.found.remote.get_or_insert_with(|| (redact_credentials(source).into_owned(), at));
    }

    fn locate(&mut self, dir: &Path, text: &str) -> Result<Option<(PathBuf, Entry)>> {
        let written = normalize(&dir.join(text));
        let Ok(found) = resolve(self.job.files, &written) else { return Ok(None) };
        // The binary knows only "this folder" and "anywhere".
        if let LoadRestrictor::Within(root) = &self.options.load_restrictor
            && found.entry == Entry::File
            && !found.path.starts_with(root)
        {
            return Err(Problem::error(Code::OutsideRoot, format!("{text} leads out of {}", display_path(root))));
        }
        if found.path != written {
            self.found.links.insert(written, found.path.clone());
        }
        Ok(Some((found.path, found.entry)))
    }

    fn keep(&mut self, path: &Path) -> Result<File> {
        let file = self.job.files.read(path).map_err(|error| error.problem(path))?;
        self.found.files.insert(path.to_owned(), file.clone());
        Ok(file)
    }

    fn keep_tree(&mut self, top: &Path) -> Result<()> {
        walk(self.job.files, top, &mut |path, _| {
            if let Some((found, Entry::File)) = self.locate(path, "")? {
                self.keep(&found)?;
            }
            Ok(true)
        })
    }
}

/// A key as Go's JSON decoder compares it, for which even the long s is an s.
fn folded(key: &str) -> String {
    key.to_uppercase().to_lowercase()
}

fn field<'a>(node: &'a Node, key: &str) -> Option<&'a Node> {
    node.entries().iter().rfind(|entry| folded(&entry.key.text) == key).map(|entry| &entry.value)
}

/// Wider than today's grammar: kustomize 3 also took `hg::…` and a bare `host.example/owner/repository`.
fn looks_remote(text: &str) -> bool {
    let has_host = text
        .split_once('/')
        .is_some_and(|(host, path)| host.contains('.') && !host.starts_with('.') && path.contains('/'));
    is_remote(text) || text.contains("://") || text.contains("::") || has_host
}
