//! One render under way, and what it offers to a renderer.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Claim, Output, Renderer, Session, Target, Via};
use crate::files::{File, Files, Reader, resolve};
use crate::kustomize::{self, Host, LoadRestrictor};
use crate::objects::{Manifests, Object};
use crate::settings::{self, Settings, TargetSettings};
use crate::trace::{Cancel, Code, Problem, Result, display_path};
use crate::yaml::{Dialect, Node};

/// One render, or one discovery, under way.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub session: &'a Session,
    /// During discovery, the top of the repository.
    pub target: &'a Target,
    pub files: &'a Reader<'a>,
    pub settings: &'a Settings,
    pub cancel: &'a Cancel,
    /// Set where the renderer works for another one, whose target and settings it keeps.
    pub handoff: Option<&'a Handoff<'a>>,
}

/// What one renderer asks another to render as a part of its own target.
#[derive(Clone, Copy)]
pub struct Handoff<'a> {
    pub path: &'a Path,
    /// The objects of the step before.
    pub input: Option<&'a [Object]>,
    /// The program to render with, as the repository names it.
    pub program: Option<&'a Node>,
    /// For a program its environment, and for jsonnet its variables and arguments.
    pub variables: &'a [Given],
    pub library_paths: &'a [PathBuf],
}

/// A variable that one renderer gives to another.
pub struct Given {
    pub name: String,
    pub value: Node,
    pub is_code: bool,
    pub is_argument: bool,
}

impl<'a> Handoff<'a> {
    pub fn of(path: &'a Path) -> Self {
        Self { path, input: None, program: None, variables: &[], library_paths: &[] }
    }
}

impl<'a> Job<'a> {
    /// Renders `self.target`. For another target as part of this render, use `Job { target, ..*job }.render()`.
    pub fn render(&self) -> Result<Output> {
        self.cancel.check()?;
        let job = Job { handoff: None, ..*self };
        let mut claims: Vec<_> =
            job.session.renderers.iter().map(|renderer| (renderer.claim(&job), renderer)).collect();
        claims.retain(|(claim, _)| *claim != Claim::None);
        claims.sort_by_key(|(claim, renderer)| (Reverse(*claim), renderer.name()));
        let mut refusal = None;
        for (claim, renderer) in claims {
            if claim == Claim::Fallback && refusal.is_some() {
                break;
            }
            match renderer.render(&job) {
                Err(problem) if problem == job.unclaimed() => {}
                Err(problem) if problem.code == Code::UnknownTarget => refusal = refusal.or(Some(problem)),
                outcome => return outcome,
            }
        }
        Err(refusal.unwrap_or_else(|| job.unclaimed()))
    }

    /// Has the renderer called `name` render a part of this target.
    pub fn hand_to(&self, name: &str, handoff: Handoff) -> Result<Output> {
        let Some(renderer) = self.session.renderers.iter().find(|renderer| renderer.name() == name) else {
            return Err(Problem::error(Code::InternalError, format!("there is no renderer called {name}")));
        };
        renderer.render(&Job { handoff: Some(&handoff), ..*self })
    }

    /// The file or folder to render.
    pub fn path(&self) -> &'a Path {
        self.handoff.map_or(&self.target.path, |handoff| handoff.path)
    }

    pub fn other_renderers(&self, own: &dyn Renderer) -> impl Iterator<Item = &'static dyn Renderer> {
        self.session.renderers.iter().copied().filter(move |other| other.name() != own.name())
    }

    /// Whether another renderer's claim on `target` beats the `claim` that `own` has.
    pub fn is_taken(&self, target: &Target, own: &dyn Renderer, claim: Claim) -> bool {
        let job = Job { target, handoff: None, ..*self };
        self.other_renderers(own).any(|other| other.claim(&job) > claim)
    }

    /// A file's documents, parsed once for as long as its content is unchanged.
    pub fn documents(&self, file: &File, dialect: Dialect) -> Result<Arc<[Node]>> {
        self.session.documents.get(file, dialect)
    }

    pub fn manifests(&self, file: &File) -> Result<Manifests> {
        let documents = self.documents(file, Dialect::Standard)?;
        Manifests::of(&Vec::from_iter(documents.iter().map(Node::as_read_by_kubectl)))
    }

    /// Reads a file that the repository names, which may not lie outside it, through links either.
    pub fn read_in_repository(&self, path: &Path) -> Result<File> {
        let found = resolve(self.files, path).map_err(|error| error.problem(path))?;
        if !found.path.starts_with(&self.session.root) {
            return Err(Problem::error(
                Code::OutsideRoot,
                format!("{} leads out of the repository", display_path(path)),
            ));
        }
        self.files.read(&found.path).map_err(|error| error.problem(path))
    }

    pub fn target_settings(&self) -> TargetSettings {
        self.settings.for_target(&self.target.spelled_from(&self.session.root))
    }

    pub fn host(&self) -> Host<'_> {
        let Session { consent, sources, charts, .. } = self.session;
        Host { consent, sources, charts, cancel: self.cancel }
    }

    pub fn helm(&self) -> crate::helm::HelmContext<'a> {
        let Session { sources, charts, flags, .. } = self.session;
        crate::helm::HelmContext {
            files: self.files,
            sources,
            cancel: self.cancel,
            cache: charts,
            options: &flags.kustomize.helm,
        }
    }

    /// The version of Kubernetes that charts see, if the flags or the settings name one.
    pub fn kube_version(&self) -> Option<String> {
        self.session.flags.kustomize.helm.kube_version.clone().or(self.target_settings().kube_version)
    }

    /// The flags and this target's settings together, and the settings that made a difference.
    pub fn kustomize_options(&self) -> (kustomize::Options, Vec<String>) {
        let mut options = self.session.flags.kustomize.clone();
        let settings = self.target_settings();
        let mut used = Vec::new();
        options.helm.kube_version = self.kube_version();
        if !options.auto_vars && settings.auto_vars == Some(true) {
            options.auto_vars = true;
            used.push("autoVars");
        }
        if !options.merge_diamonds && settings.merge_diamonds == Some(true) {
            options.merge_diamonds = true;
            used.push("mergeDiamonds");
        }
        if options.load_restrictor == LoadRestrictor::RootOnly && settings.load_anywhere == Some(true) {
            options.load_restrictor = LoadRestrictor::Within(self.session.root.clone());
            used.push("loadAnywhere");
        }
        (options, used.iter().map(|name| format!("{name} in {}", settings::FILE_NAME)).collect())
    }

    /// The error for a target that turns out to be no renderer's.
    pub fn unclaimed(&self) -> Problem {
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
