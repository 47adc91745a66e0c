//! The result of a render.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::{ApplyPolicy, Destination, Outline, Rows, Target};
use crate::files::Reads;
use crate::kustomize::{Build, Facts, is_kustomization_file};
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
    /// From each post-renderer of a release. These are builds too, but of no folder.
    pub post_renders: Vec<Arc<Facts>>,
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
    /// Set where the object that deploys the target says how.
    pub apply_policy: Option<ApplyPolicy>,
    /// Set where the objects come from a template that is filled once for each of some rows.
    pub rows: Option<Arc<Rows>>,
    /// The values that it uses and that are encrypted, or that only a cluster has.
    pub unknown_inputs: Vec<UnknownInput>,
    /// Whether it read the objects that were handed to it.
    pub read_input: bool,
    /// The settings that changed this output, in words, for `build` to name.
    pub settings_used: Vec<String>,
    /// The exact bytes for `build` to print, where an outside engine made them.
    pub verbatim: Option<Arc<[u8]>>,
    pub names: NameIndex,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnknownInput {
    /// Such as `the variable DOMAIN`.
    pub name: String,
    /// What stands for the value: its encrypted text, or the object that has it. A change may be one of the value.
    pub written: String,
}

/// For each name, the positions of the objects that have or once had it. It is made on first use, and a copy starts
/// without it, since the copy's objects may yet change.
#[derive(Debug, Default)]
pub struct NameIndex(OnceLock<Box<FxHashMap<SmolStr, Vec<usize>>>>);

impl Clone for NameIndex {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl Render {
    /// The kustomizations that it builds and then changes, as a Flux Kustomization does its folder.
    pub fn wrapped_folders(&self) -> impl Iterator<Item = &Path> {
        let tops = self.outcome.iter().flat_map(|output| &output.facts).map(|facts| {
            // In a source that is put together from several folders, only the file tells where it came from.
            let file = facts.top.kustomization.file;
            if is_kustomization_file(file.path()) { file.dir() } else { facts.top.dir.as_path() }
        });
        tops.filter(|dir| self.target != Target::at(dir))
    }

    pub(super) fn tell_secrets(&self, redactor: &Redactor) {
        self.reads.report_new_files(|files| redactor.note_files(files));
        match &self.outcome {
            Ok(output) => {
                redactor.learn_objects(output.objects.iter().chain(output.removed.iter().map(|gone| &gone.object)));
                output
                    .releases
                    .iter()
                    .flat_map(|release| release.secrets())
                    .for_each(|text| redactor.learn_value(text));
            }
            // These name a source or a command, and quote no file.
            Err(problem) if problem.need.is_some() || problem.code == Code::Cancelled => {}
            Err(problem) => redactor.learn_failure(problem, &self.reads.files()),
        }
    }
}

impl Output {
    /// The objects that have or once had this name, the removed ones last. It is for an output that is finished.
    pub fn objects_ever_named(&self, name: &str) -> impl Iterator<Item = &Object> {
        let object = |at: usize| self.objects.get(at).unwrap_or_else(|| &self.removed[at - self.objects.len()].object);
        let index = self.names.0.get_or_init(|| {
            let mut index: Box<FxHashMap<_, Vec<_>>> = Box::default();
            for at in 0..self.objects.len() + self.removed.len() {
                object(at).all_ids().for_each(|id| index.entry(id.name.clone()).or_default().push(at));
            }
            index.values_mut().for_each(Vec::dedup);
            index
        });
        index.get(name).into_iter().flatten().map(move |at| object(*at))
    }

    /// Adds the output of another part of the same target.
    pub fn append(&mut self, other: Output) {
        self.objects.extend(other.objects);
        self.removed.extend(other.removed);
        self.facts.extend(other.facts);
        self.post_renders.extend(other.post_renders);
        self.releases.extend(other.releases);
        self.variables.extend(other.variables);
        self.findings.extend(other.findings);
        self.settings_used.extend(other.settings_used);
    }
}

impl From<Build> for Output {
    fn from(build: Build) -> Self {
        let findings = build.facts.vars.warnings();
        let releases = build
            .facts
            .logs_with_removals_or_charts()
            .into_iter()
            .flat_map(|log| log.releases.iter().cloned())
            .collect();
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
