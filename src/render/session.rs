//! What renders share, and the one way to start one.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use super::{Outline, Output, Render, Renderer, Target, Via};
use crate::exec::Consent;
use crate::files::{File, Files, Reader};
use crate::kustomize::{self, Engine, Host, LoadRestrictor};
use crate::renderers::RENDERERS;
use crate::secrets::Redactor;
use crate::settings::{self, Settings, TargetSettings};
use crate::sources::Sources;
use crate::trace::{Cancel, Code, Problem, Result};

/// What the command line says about rendering. It wins over the repository's settings.
#[derive(Clone, Debug, Default)]
pub struct Flags {
    pub kustomize: kustomize::Options,
    /// A kustomize or kubectl binary that renders instead of overlens.
    pub engine: Option<PathBuf>,
    pub no_settings: bool,
    /// Values for Flux variables.
    pub vars: BTreeMap<String, String>,
    /// Local folders that stand for sources, by name, as absolute paths.
    pub sources: BTreeMap<String, PathBuf>,
    pub jsonnet: JsonnetFlags,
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
}

/// One repository, and all that outlives a single render. Any number of threads may render through it.
pub struct Session {
    pub root: PathBuf,
    pub flags: Flags,
    pub consent: Consent,
    pub sources: Sources,
    /// Hears of the secrets that renders meet.
    pub redactor: Arc<Redactor>,
    pub engine: Engine,
    pub flux: crate::renderers::flux::Memo,
    /// What standard input held, if it is a target.
    pub stdin: Option<File>,
}

/// One render, or one discovery, under way.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub session: &'a Session,
    /// During discovery, the top of the repository.
    pub target: &'a Target,
    pub files: &'a Reader<'a>,
    pub settings: &'a Settings,
    pub cancel: &'a Cancel,
}

impl Session {
    /// A session with no flags, that runs nothing and fetches nothing.
    pub fn new(root: impl Into<PathBuf>) -> Self {
        Self {
            root: root.into(),
            flags: Flags::default(),
            consent: Consent::none(),
            sources: Sources::default(),
            redactor: Arc::default(),
            engine: Engine::default(),
            flux: crate::renderers::flux::Memo::default(),
            stdin: None,
        }
    }

    pub fn render(&self, files: &dyn Files, target: &Target, cancel: &Cancel) -> Render {
        let reader = Reader::new(files);
        let outcome = self
            .settings(&reader)
            .and_then(|settings| Job { session: self, target, files: &reader, settings: &settings, cancel }.render());
        let render = Render { target: target.clone(), outcome, reads: reader.finish() };
        render.tell_secrets(&self.redactor);
        render
    }

    /// The targets that one renderer sees among `paths`. Broken settings count as none: each render reports them.
    pub fn discover(&self, renderer: &dyn Renderer, files: &Reader, paths: &[PathBuf]) -> Vec<Outline> {
        let (settings, target) = (self.settings(files).unwrap_or_default(), Target::at(&self.root));
        renderer.discover(
            &Job { session: self, target: &target, files, settings: &settings, cancel: &Cancel::default() },
            paths,
        )
    }

    pub fn settings(&self, files: &dyn Files) -> Result<Settings> {
        if self.flags.no_settings { Ok(Settings::default()) } else { Settings::read(files, &self.root) }
    }
}

impl Job<'_> {
    /// Renders `self.target`. For another target as part of this render, use `Job { target, ..*job }.render()`.
    pub fn render(&self) -> Result<Output> {
        self.cancel.check()?;
        RENDERERS.iter().find_map(|renderer| renderer.render(self)).unwrap_or_else(|| Err(self.unclaimed()))
    }

    pub fn target_settings(&self) -> TargetSettings {
        self.settings.for_target(&self.target.spelled_from(&self.session.root))
    }

    pub fn host(&self) -> Host<'_> {
        Host { consent: &self.session.consent, sources: &self.session.sources, cancel: self.cancel }
    }

    /// The flags and this target's settings together, and the settings that made a difference.
    pub fn kustomize_options(&self) -> (kustomize::Options, Vec<String>) {
        let (mut options, settings) = (self.session.flags.kustomize.clone(), self.target_settings());
        let mut used = Vec::new();
        let mut turns_on = |already: bool, setting: Option<bool>, name: &str| {
            let decides = !already && setting == Some(true);
            used.extend(decides.then(|| format!("{name} in {}", settings::FILE_NAME)));
            decides
        };
        options.auto_vars |= turns_on(options.auto_vars, settings.auto_vars, "autoVars");
        options.merge_diamonds |= turns_on(options.merge_diamonds, settings.merge_diamonds, "mergeDiamonds");
        if turns_on(options.load_restrictor != LoadRestrictor::RootOnly, settings.load_anywhere, "loadAnywhere") {
            options.load_restrictor = LoadRestrictor::Within(self.session.root.clone());
        }
        (options, used)
    }

    fn unclaimed(&self) -> Problem {
        let entry = Target::at(&self.target.path);
        let message = match &self.target.via {
            Via::Itself => format!("{entry} is not something that overlens can render"),
            Via::Renderer(name) => format!("there is no renderer @{name} for {entry}"),
            Via::Member(name) => format!("nothing in {entry} deploys {name}"),
        };
        Problem::error(Code::UnknownTarget, message)
            .hint("`overlens tree` lists the targets, spelled as commands take them")
    }
}
