//! What renders share, and the one way to start one.

use std::any::{Any, TypeId};
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::{Job, Outline, Render, Renderer, Target};
use crate::exec::Consent;
use crate::files::{File, Files, Reader};
use crate::kustomize::{self, Engine};
use crate::secrets::Redactor;
use crate::settings::Settings;
use crate::sources::Sources;
use crate::trace::{Cancel, Code, Result};
use crate::yaml::DocumentCache;

/// What the command line says about rendering. It wins over the repository's settings.
#[derive(Clone, Debug, Default)]
pub struct Flags {
    pub kustomize: kustomize::Options,
    /// A kustomize or kubectl binary that renders instead of overlens.
    pub engine: Option<PathBuf>,
    pub no_settings: bool,
    /// The version of Kubernetes that the targets are deployed to, as typed.
    pub kube_version: Option<String>,
    /// Values for Flux variables.
    pub vars: BTreeMap<String, String>,
    /// Local folders that stand for sources, by name, as absolute paths.
    pub sources: BTreeMap<String, PathBuf>,
    pub jsonnet: JsonnetFlags,
    pub chart: super::ChartFlags,
    pub clusters: Vec<ClusterFlag>,
}

/// A cluster that Argo CD knows, as `--cluster` describes it.
#[derive(Clone, Debug)]
pub struct ClusterFlag {
    pub name: String,
    pub labels: Vec<(String, String)>,
}

/// As typed: each value is `name=value`, `name=path` or a bare name, as kubecfg takes them.
#[derive(Clone, Debug, Default)]
pub struct JsonnetFlags {
    pub library_paths: Vec<PathBuf>,
    pub ext_str: Vec<String>,
    pub ext_str_file: Vec<String>,
    pub ext_code: Vec<String>,
    pub ext_code_file: Vec<String>,
    pub tla_str: Vec<String>,
    pub tla_str_file: Vec<String>,
    pub tla_code: Vec<String>,
    pub tla_code_file: Vec<String>,
    pub overlay_code: Option<String>,
    pub overlay_code_file: Option<String>,
}

/// One repository, and all that outlives a single render. Any number of threads may render through it.
pub struct Session {
    pub root: PathBuf,
    pub flags: Flags,
    pub consent: Consent,
    pub sources: Sources,
    /// Hears of the secrets that renders meet.
    pub redactor: Arc<Redactor>,
    pub renderers: &'static [&'static dyn Renderer],
    pub documents: Arc<DocumentCache>,
    pub kustomize: Engine,
    pub charts: crate::helm::ChartCache,
    /// What standard input held, if it is a target.
    pub stdin: Option<File>,
    /// The values files that were pipes, by the paths that the flags gave.
    pub piped_values: BTreeMap<PathBuf, File>,
    caches: Mutex<FxHashMap<TypeId, Arc<dyn Any + Send + Sync>>>,
}

impl Session {
    /// A session with no flags, that runs nothing and fetches nothing.
    pub fn new(root: impl Into<PathBuf>, renderers: &'static [&'static dyn Renderer]) -> Self {
        let documents = Arc::<DocumentCache>::default();
        Self {
            root: root.into(),
            flags: Flags::default(),
            consent: Consent::none(),
            sources: Sources::default(),
            redactor: Arc::default(),
            renderers,
            kustomize: Engine::new(documents.clone()),
            charts: crate::helm::ChartCache::default(),
            documents,
            stdin: None,
            piped_values: BTreeMap::new(),
            caches: Mutex::default(),
        }
    }

    pub fn render(&self, files: &dyn Files, target: &Target, cancel: &Cancel) -> Render {
        let reader = Reader::new(files);
        let outcome = self.settings(&reader).and_then(|settings| {
            Job { session: self, target, files: &reader, settings: &settings, cancel, handoff: None }.render()
        });
        let seems_missing = outcome.as_ref().is_err_and(|problem| {
            matches!(problem.code, Code::FileMissing | Code::NoKustomization | Code::UnknownTarget)
        });
        if seems_missing && !target.is_stdin() {
            let _noted_if_unreadable = reader.list(&target.path);
        }
        let mut render = Render { target: target.clone(), outcome, reads: reader.finish() };
        // What lies in a folder that cannot be read looks as if it were not there.
        if let (true, Err(problem)) = (seems_missing, &mut render.outcome)
            && let Some((dir, error)) = render.reads.unreadable_folders().first()
        {
            *problem =
                error.problem(dir).at(problem.place).hint("check the permissions of this folder and of those above it");
        }
        render.tell_secrets(&self.redactor);
        render
    }

    /// The targets that one renderer sees among `paths`. Broken settings count as none: each render reports them.
    pub fn discover(&self, renderer: &dyn Renderer, files: &Reader, paths: &[PathBuf]) -> Vec<Outline> {
        let settings = &self.settings(files).unwrap_or_default();
        let target = &Target::at(&self.root);
        renderer
            .discover(&Job { session: self, target, files, settings, cancel: &Cancel::default(), handoff: None }, paths)
    }

    pub fn settings(&self, files: &dyn Files) -> Result<Settings> {
        if self.flags.no_settings { Ok(Settings::default()) } else { Settings::read(files, &self.root) }
    }

    /// The one value of a renderer's own type, in which it keeps results from one render to the next.
    pub fn cache<T: Any + Default + Send + Sync>(&self) -> Arc<T> {
        let cache = self.caches.lock().entry(TypeId::of::<T>()).or_insert_with(|| Arc::new(T::default())).clone();
        cache.downcast().expect("each value is kept under its own type")
    }
}
