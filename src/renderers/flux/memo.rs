//! Finished Kustomizations and HelmReleases, kept for as long as all that they rest on is unchanged.
//!
//! Every target of a cluster needs its parents, and often its siblings too. Without this, each would render them all.

use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::key::Key;
use super::scope::{Index, Scope};
use super::working_tree::WorkingTree;
use crate::files::{Reader, Reads};
use crate::objects::Object;
use crate::render::{Job, Output};
use crate::trace::{Code, Result};

/// A Kustomization is rendered again as the objects that it needs turn up, and the next target takes the same steps.
const VERSIONS_KEPT: usize = 4;

/// By entry and object. The entry's own folder has no object.
type Slot = (PathBuf, Option<Key>);

#[derive(Default)]
pub struct Memo(Mutex<FxHashMap<Slot, Vec<Arc<Applied>>>>);

/// One render of one object, and what it rests on.
pub(super) struct Applied {
    pub outcome: Result<Output>,
    pub reads: Arc<Reads>,
    pub asked: Vec<(Key, Vec<Object>)>,
    /// Whether something that it asked for was not found.
    pub wanting: bool,
    object: Option<Object>,
    tree: WorkingTree,
    downloads: u64,
}

impl Applied {
    /// Whether the cluster still gives it objects that are `alike`.
    pub fn fits(&self, object: Option<&Object>, index: &Index, alike: fn(&Object, &Object) -> bool) -> bool {
        let all_alike = |a: &[Object], b: &[Object]| a.len() == b.len() && a.iter().zip(b).all(|(a, b)| alike(a, b));
        self.object.as_ref().zip(object).is_none_or(|(a, b)| alike(a, b))
            && self.asked.iter().all(|(key, answer)| all_alike(answer, index.get(key)))
    }
}

impl Memo {
    /// The result of `render` for `object`. Its reads are not yet counted as the job's.
    pub(super) fn get(
        &self,
        job: &Job,
        tree: &WorkingTree,
        index: &Index,
        object: Option<&Object>,
        render: impl for<'s> FnOnce(&'s Scope<'s>) -> Result<Output>,
    ) -> Arc<Applied> {
        let slot = (job.target.path.clone(), object.map(Key::of));
        let files = job.files.unrecorded();
        let downloads = job.session.sources.generation();
        let kept = || {
            let versions = self.0.lock().get(&slot).cloned().unwrap_or_default();
            versions.into_iter().rev().find(|kept| {
                (kept.downloads, &kept.tree) == (downloads, tree)
                    && kept.fits(object, index, Object::shares)
                    && kept.reads.still_hold(files)
            })
        };
        if let Some(kept) = kept() {
            return kept;
        }

        let reader = Reader::new(files);
        let (outcome, notes) = {
            // Read again, so that the result depends on them.
            let settings = job.session.settings(&reader).unwrap_or_default();
            let job = Job { files: &reader, settings: &settings, ..*job };
            let scope = Scope { job, tree, index, notes: Mutex::default() };
            (scope.explain(render(&scope)), std::mem::take(&mut *scope.notes.lock()))
        };
        let lasting = match &outcome {
            Ok(_) => !notes.provisional,
            Err(problem) => {
                problem.need.is_none() && !matches!(problem.code, Code::CommandFailed | Code::CommandTimeout)
            }
        };
        let applied = Arc::new(Applied {
            outcome: outcome.map(|mut output| {
                output.findings.extend(notes.findings);
                output.settings_used.extend(notes.settings_used);
                output.unknown_inputs.extend(notes.unknown_inputs);
                output
            }),
            reads: reader.finish(),
            asked: notes.asked,
            wanting: notes.wanting,
            object: object.cloned(),
            tree: tree.clone(),
            downloads,
        });
        // If another thread was quicker, its objects are the ones that later results know.
        kept().unwrap_or_else(|| {
            if lasting && !job.cancel.is_cancelled() {
                let mut slots = self.0.lock();
                let versions = slots.entry(slot.clone()).or_default();
                versions.drain(..versions.len().saturating_sub(VERSIONS_KEPT - 1));
                versions.push(applied.clone());
            }
            applied
        })
    }
}
