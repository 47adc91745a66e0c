//! `.overlens.yaml`, at the top of a repository.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::{JsonnetSettings, PackageSettings, RendererSettings};
use crate::files::{Entry, Files, glob, normalize, read_following};
use crate::trace::{Code, FileId, Place, Problem, Result};
use crate::yaml::{Dialect, Node, load};

pub const FILE_NAME: &str = ".overlens.yaml";
const VERSION: u32 = 1;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Settings {
    version: Option<u32>,
    /// By target, or by a glob of targets, as spelled from the top of the repository. Later entries win.
    pub targets: IndexMap<String, TargetSettings>,
    /// Local folders that stand for sources, by name. One outside the repository needs consent.
    pub sources: BTreeMap<String, PathBuf>,
    /// Commands that render a folder, by the name that follows `DIR:@`.
    pub renderers: IndexMap<String, RendererSettings>,
    /// Their steps are spelled as an App's are, so they are read as an App's are: from [`Self::node`].
    pub pipelines: IndexMap<String, IgnoredAny>,
    /// By the name of a Flux Operator's input provider, the rows that it would export.
    input_providers: IndexMap<String, Vec<IgnoredAny>>,
    /// For the targets that name none of their own.
    kube_version: Option<String>,
    /// Globs of the files and folders in which no targets are looked for.
    pub exclude: Vec<String>,
    /// Clusters that Argo CD knows, by name. They are read from [`Self::node`], so that each value keeps its line.
    clusters: BTreeMap<String, Option<ClusterSettings>>,
    /// By ApplicationSet and generator, the rows that a service would give. They are read from [`Self::node`] too.
    application_sets: BTreeMap<String, BTreeMap<ServiceGenerator, Vec<BTreeMap<String, IgnoredAny>>>>,
    pub check: CheckSettings,
    #[serde(skip)]
    pub file: Option<FileId>,
    #[serde(skip)]
    document: Option<Node>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct TargetSettings {
    pub auto_vars: Option<bool>,
    pub merge_diamonds: Option<bool>,
    /// Lets a kustomization load files from anywhere in the repository.
    pub load_anywhere: Option<bool>,
    /// A kustomize or kubectl binary that renders instead of overlens. It needs consent.
    pub engine: Option<PathBuf>,
    /// Values for Flux variables.
    pub vars: BTreeMap<String, String>,
    /// The version of Kubernetes that the target is deployed to.
    pub kube_version: Option<String>,
    pub jsonnet: JsonnetSettings,
    pub package: PackageSettings,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct CheckSettings {
    /// Codes of findings that are not reported.
    pub ignore: Vec<String>,
    /// Folders with the schemas of custom resources.
    pub schemas: Vec<PathBuf>,
    /// Globs of the targets and files that are not checked.
    pub exclude: Vec<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ClusterSettings {
    server: String,
    project: String,
    labels: BTreeMap<String, String>,
    annotations: BTreeMap<String, String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "camelCase")]
enum ServiceGenerator {
    ScmProvider,
    PullRequest,
    ClusterDecisionResource,
    Plugin,
}

impl Settings {
    /// The settings of the repository at `root`. Through a `Reader`, a render comes to depend on them.
    pub fn read(files: &dyn Files, root: &Path) -> Result<Self> {
        let path = root.join(FILE_NAME);
        if files.entry(&path) == Entry::Missing {
            return Ok(Self::default());
        }
        let file = read_following(files, &path)?;
        let document = load(&file, Dialect::Specification)?.into_iter().next();
        let settings = Self { file: Some(file.id), document, ..super::parse(&file)? };
        if settings.version.is_some_and(|version| version > VERSION) {
            return Err(Problem::error(
                Code::Settings,
                format!("this overlens reads settings up to version {VERSION}"),
            )
            .at(Place::whole_file(file.id))
            .hint("upgrade overlens, or pass --no-settings"));
        }
        for pattern in [&["exclude"][..], &["check", "exclude"]]
            .iter()
            .filter_map(|keys| settings.node(keys))
            .flat_map(Node::items)
        {
            if let Err(error) = crate::files::glob(pattern.text()) {
                return Err(Problem::error(Code::Settings, format!("this is no glob: {}", error.kind())).at(pattern.at));
            }
        }
        Ok(settings)
    }

    /// Everything that is set for a target, spelled from the top of the repository.
    pub fn for_target(&self, spelling: &str) -> TargetSettings {
        let applying = self.targets.iter().filter(|(pattern, _)| glob_matches(pattern, spelling));
        let for_all = TargetSettings { kube_version: self.kube_version.clone(), ..TargetSettings::default() };
        applying.fold(for_all, |mut all, (_, later)| {
            all.vars.extend(later.vars.clone());
            TargetSettings {
                auto_vars: later.auto_vars.or(all.auto_vars),
                merge_diamonds: later.merge_diamonds.or(all.merge_diamonds),
                load_anywhere: later.load_anywhere.or(all.load_anywhere),
                engine: later.engine.clone().or(all.engine),
                vars: all.vars,
                kube_version: later.kube_version.clone().or(all.kube_version),
                jsonnet: all.jsonnet.then(&later.jsonnet),
                package: all.package.then(&later.package),
            }
        })
    }

    /// A setting as it is written, with its place.
    pub fn node(&self, keys: &[&str]) -> Option<&Node> {
        self.document.as_ref()?.dig(keys)
    }

    /// Like [`Self::node`], in the last entry of `targets` that sets `keys` for a target.
    pub fn target_node(&self, spelling: &str, keys: &[&str]) -> Option<&Node> {
        let entries = self.node(&["targets"])?.entries().iter().rev();
        entries.filter(|entry| glob_matches(&entry.key.text, spelling)).find_map(|entry| entry.value.dig(keys))
    }

    /// The folders whose kustomizations list a step's `input`, and so build only as part of their pipeline.
    pub fn folders_fed_by_pipelines(&self, root: &Path) -> Vec<PathBuf> {
        let mut folders = Vec::new();
        for pipeline in self.node(&["pipelines"]).into_iter().flat_map(Node::children) {
            let dir = root.join(pipeline.text_at(&["dir"]));
            for step in pipeline.get("steps").map(Node::items).unwrap_or_default() {
                if step.dig(&["kustomize", "input"]).is_some() {
                    folders.push(normalize(&dir.join(step.text_at(&["kustomize", "path"]))));
                }
            }
        }
        folders
    }
}

/// Paths that globs leave out, each with all that lies below it.
pub struct Exclusions {
    root: PathBuf,
    globs: Vec<globset::GlobMatcher>,
}

impl Exclusions {
    /// The `patterns` start at `root`. [`Settings::read`] has refused any that is no glob.
    pub fn new(root: &Path, patterns: &[String]) -> Self {
        let glob = |pattern: &String| crate::files::glob(pattern.trim_start_matches("./").trim_matches('/')).ok();
        Self { root: root.into(), globs: patterns.iter().filter_map(glob).collect() }
    }

    pub fn cover(&self, path: &Path) -> bool {
        let covers = |inside: &Path| self.globs.iter().any(|glob| inside.ancestors().any(|level| glob.is_match(level)));
        !self.globs.is_empty() && path.strip_prefix(&self.root).is_ok_and(covers)
    }
}

/// Whether a path or target is the one that `pattern` names, or matches it as a glob in which `*` stops at a slash.
pub fn glob_matches(pattern: &str, spelling: &str) -> bool {
    let pattern = pattern.trim_start_matches("./").trim_end_matches('/');
    pattern == spelling || glob(pattern).is_ok_and(|glob| glob.is_match(spelling))
}
