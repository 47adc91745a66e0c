//! What one Kustomization or HelmRelease sees of the cluster while it is rendered.

use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::ignore::Exclusion;
use super::key::Key;
use super::working_tree::WorkingTree;
use crate::objects::Object;
use crate::render::{Job, UnknownInput};

use crate::trace::{Problem, Result};

/// The cluster's objects that others may refer to.
#[derive(Default)]
pub struct Index {
    objects: FxHashMap<Key, Vec<Object>>,
    /// The Kustomization that deploys each. `None` is the entry folder.
    deployers: FxHashMap<Key, Option<Key>>,
}

impl Index {
    /// Returns whether the object is new: where two Kustomizations deploy the same one, the first counts.
    pub fn add(&mut self, object: &Object, deployer: Option<&Key>) -> bool {
        let group = &object.id().gvk.group;
        let is_config = group.is_empty() && matches!(object.kind(), "ConfigMap" | "Secret");
        if !is_config && !group.ends_with(".fluxcd.io") && group != super::operator::GROUP {
            return false;
        }
        let key = Key::of(object);
        if self.deployers.contains_key(&key) {
            return false;
        }
        self.deployers.insert(key.clone(), deployer.cloned());
        for key in [Key { name: "".into(), ..key.clone() }, key] {
            self.objects.entry(key).or_default().push(object.clone());
        }
        true
    }

    pub fn get(&self, key: &Key) -> &[Object] {
        self.objects.get(key).map_or(&[], Vec::as_slice)
    }

    pub fn deployer(&self, key: &Key) -> Option<&Key> {
        self.deployers.get(key)?.as_ref()
    }
}

/// What a render asked for and noticed, beside its result.
#[derive(Default)]
pub struct Notes {
    pub asked: Vec<(Key, Vec<Object>)>,
    /// Something was not found, which another Kustomization may yet deploy.
    pub wanting: bool,
    /// The result rests on a source that is not at hand, so it must not be kept.
    pub provisional: bool,
    pub findings: Vec<Problem>,
    pub settings_used: Vec<String>,
    pub unknown_inputs: Vec<UnknownInput>,
    /// The paths that were hidden from it, to explain a missing file.
    pub excluded: Vec<(PathBuf, Exclusion)>,
    /// Why an included source that it read from is not there.
    pub blocked: Option<Problem>,
}

pub struct Scope<'a> {
    pub job: Job<'a>,
    pub tree: &'a WorkingTree,
    pub index: &'a Index,
    pub notes: Mutex<Notes>,
}

impl Scope<'_> {
    /// Looks for something whose absence is normal.
    pub fn look(&self, key: &Key) -> Vec<Object> {
        let found = self.index.get(key).to_vec();
        self.job.session.redactor.learn_objects(&found);
        self.notes.lock().asked.push((key.clone(), found.clone()));
        found
    }

    /// Looks for an object that should be somewhere in the cluster.
    pub fn find(&self, key: &Key) -> Option<Object> {
        let found = self.look(key).pop().filter(|_| !key.name.is_empty());
        self.notes.lock().wanting |= found.is_none();
        found
    }

    pub fn report(&self, finding: Problem) {
        self.notes.lock().findings.push(finding);
    }

    pub fn note_unknown(&self, name: String, written: impl Into<String>) {
        self.notes.lock().unknown_inputs.push(UnknownInput { name, written: written.into() });
    }

    pub fn note_setting(&self, setting: String) {
        self.notes.lock().settings_used.push(setting);
    }

    /// Puts the true cause on a failure that only says that a file is missing.
    pub fn explain<T>(&self, outcome: Result<T>) -> Result<T> {
        let notes = self.notes.lock();
        if let Some(problem) = &notes.blocked {
            return Err(problem.clone());
        }
        outcome.map_err(|mut problem| {
            // The missing path may lie in a composed source, where the same file has other folders above it.
            let missing = problem.missing.as_deref().unwrap_or(Path::new(""));
            let missing = missing.strip_prefix(&self.tree.root).unwrap_or(missing);
            let hides_it = |path: &Path| missing.iter().any(|part| path.ends_with(part));
            let Some((path, exclusion)) = notes.excluded.iter().rfind(|(path, _)| hides_it(path)) else {
                return problem;
            };
            let name = path.file_name().unwrap_or_default().display();
            problem.hints = vec![format!("Flux does not see {name}, because of {}", exclusion.reason)];
            problem.related(exclusion.place, "left out here")
        })
    }
}
