//! The result of a render.

use std::path::Path;
use std::sync::Arc;

use super::{Destination, Outline, Target};
use crate::files::Reads;
use crate::kustomize::{Build, Facts};
use crate::objects::{Object, RemovedObject};
use crate::secrets::Redactor;
use crate::trace::{Code, Problem, Result};
use crate::vars::Variable;

#[derive(Debug)]
pub struct Render {
    pub target: Target,
    pub outcome: Result<Output>,
    /// Everything that it read or tried to read, whether or not it succeeded.
    pub reads: Arc<Reads>,
}

#[derive(Clone, Debug, Default)]
pub struct Output {
    pub objects: Vec<Object>,
    /// Objects that a patch deleted, or that were only local configuration.
    pub removed: Vec<RemovedObject>,
    /// From each kustomize build that took part.
    pub facts: Vec<Arc<Facts>>,
    /// What became of the values of each chart that took part.
    pub releases: Vec<Arc<crate::helm::Usage>>,
    /// The renderer's own variables. [`super::variables`] adds those of kustomize and Kubernetes.
    pub variables: Vec<Variable>,
    /// The renderer's own findings. One of severity `Error` makes `build` fail; every other command goes on.
    pub findings: Vec<Problem>,
    /// Targets that only rendering reveals, such as the Flux Kustomizations among the objects. One for the rendered
    /// target itself replaces the outline that discovery gave.
    pub outlines: Vec<Outline>,
    /// Where the objects go, if the renderer knows of several clusters.
    pub destination: Option<Arc<Destination>>,
    /// Whether it read the objects that were handed to it.
    pub read_input: bool,
    /// The settings that changed this output, in words, for `build` to name.
    pub settings_used: Vec<String>,
    /// The exact bytes for `build` to print, where an outside engine made them.
    pub verbatim: Option<Arc<[u8]>>,
}

impl Render {
    /// The kustomizations that it builds and then changes, as a Flux Kustomization does its folder.
    pub fn wrapped_folders(&self) -> impl Iterator<Item = &Path> {
        let tops = self.outcome.iter().flat_map(|output| &output.facts).map(|facts| facts.top.dir.as_path());
        tops.filter(|dir| self.target != Target::at(dir))
    }

    pub(super) fn tell_secrets(&self, redactor: &Redactor) {
        let files = self.reads.files();
        redactor.note_files(&files);
        match &self.outcome {
            Ok(output) => {
                redactor.learn_objects(output.objects.iter().chain(output.removed.iter().map(|gone| &gone.object)));
            }
            // These name a source or a command, and quote no file.
            Err(problem) if problem.need.is_some() || problem.code == Code::Cancelled => {}
            Err(problem) => redactor.learn_failure(problem, &files),
        }
    }
}

impl Output {
    /// Adds the output of another part of the same target.
    pub fn append(&mut self, other: Output) {
        self.objects.extend(other.objects);
        self.removed.extend(other.removed);
        self.facts.extend(other.facts);
        self.releases.extend(other.releases);
        self.variables.extend(other.variables);
        self.findings.extend(other.findings);
        self.settings_used.extend(other.settings_used);
    }
}

impl From<Build> for Output {
    fn from(build: Build) -> Self {
        let findings = build.facts.vars.warnings();
        let releases = build.facts.logs().into_iter().flat_map(|log| log.releases.iter().cloned()).collect();
        Self {
            objects: build.objects,
            removed: build.removed,
            findings,
            releases,
            facts: vec![build.facts],
            ..Self::default()
        }
    }
}

impl From<Vec<Object>> for Output {
    fn from(objects: Vec<Object>) -> Self {
        Self { objects, ..Self::default() }
    }
}
