//! Results that are kept for as long as all that they rest on is unchanged.
//!
//! Every Application needs its parents, and many build the same folder. Without this, each would render them anew.

use std::hash::Hash;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::files::{Reader, Reads, Recent};
use crate::render::{Job, Output};
use crate::trace::{Code, Need, Problem, Result};

pub struct Kept<T> {
    pub value: Result<T>,
    pub reads: Arc<Reads>,
    /// A hash of what it rests on besides files.
    inputs: u64,
    downloads: u64,
}

/// A result that may have gone on past a problem.
pub trait Findings {
    fn findings(&self) -> &[Problem] {
        &[]
    }
}

impl Findings for Output {
    fn findings(&self) -> &[Problem] {
        &self.findings
    }
}

impl<T: Findings> Kept<T> {
    /// The result of `work`, or the one in `table` if that still holds. Its reads are not yet counted as the job's.
    pub fn get<K: Hash + Eq>(
        job: &Job,
        table: &Recent<K, Arc<Self>>,
        key: K,
        inputs: u64,
        work: impl FnOnce(&Job) -> Result<T>,
    ) -> Arc<Self> {
        if let Some(kept) = table.find(&key, |kept| kept.holds(job, inputs)) {
            return kept;
        }
        let made = Self::make(job, inputs, work);
        if made.is_lasting(job) {
            table.add(key, made.clone());
        }
        made
    }

    /// Counts its reads as the job's, and gives the result.
    pub fn used_by(&self, job: &Job) -> Result<&T> {
        job.files.include(self.reads.clone());
        self.value.as_ref().map_err(Problem::clone)
    }

    fn make(job: &Job, inputs: u64, work: impl FnOnce(&Job) -> Result<T>) -> Arc<Self> {
        let downloads = job.session.sources.generation();
        let files = Reader::new(job.files.unrecorded());
        let value = work(&Job { files: &files, ..*job });
        Arc::new(Self { value, reads: files.finish(), inputs, downloads })
    }

    fn holds(&self, job: &Job, inputs: u64) -> bool {
        self.inputs == inputs
            && self.downloads == job.session.sources.generation()
            && self.reads.still_hold(job.files.unrecorded())
    }

    /// A yes from the user, or another run of a program, changes a result without changing a file.
    fn is_lasting(&self, job: &Job) -> bool {
        let is_passing = |problem: &Problem| {
            matches!(problem.need, Some(Need::Consent(_)))
                || matches!(problem.code, Code::CommandFailed | Code::CommandTimeout)
        };
        let problems = self.value.as_ref().map_or_else(std::slice::from_ref, Findings::findings);
        !job.cancel.is_cancelled() && !problems.iter().any(is_passing)
    }
}

/// Renders by their inputs alone, so that Applications with the same source and options share one. Each lives for as
/// long as an Application holds it.
#[derive(Default)]
pub struct SharedRenders(Mutex<FxHashMap<u64, Vec<Weak<Kept<Output>>>>>);

impl SharedRenders {
    pub fn get(&self, job: &Job, inputs: u64, work: impl FnOnce(&Job) -> Result<Output>) -> Arc<Kept<Output>> {
        let known = self.0.lock().get(&inputs).cloned().unwrap_or_default();
        if let Some(kept) = known.iter().rev().filter_map(Weak::upgrade).find(|kept| kept.holds(job, inputs)) {
            return kept;
        }
        let made = Kept::make(job, inputs, work);
        if made.is_lasting(job) {
            let mut all = self.0.lock();
            let is_alive = |render: &Weak<_>| render.strong_count() > 0;
            // Before the table grows, the renders that nothing holds any more make room.
            if all.len() == all.capacity() {
                all.retain(|_, versions| versions.iter().any(is_alive));
            }
            let versions = all.entry(inputs).or_default();
            versions.retain(is_alive);
            versions.push(Arc::downgrade(&made));
        }
        made
    }
}
