//! The renders that are kept of one target.

use std::sync::Arc;

use super::saves::MAX_SAVES;
use crate::render::{Output, Render};
use crate::trace::{Code, Need, Problem};

const MAX_KEPT_OBJECTS: usize = 5_000;

#[derive(Clone, Debug, Default)]
pub struct TargetState {
    pub latest: Option<Arc<Render>>,
    /// The last render that succeeded.
    pub good: Option<Arc<Render>>,
    /// Whether a newer render is on its way.
    pub pending: bool,
}

impl TargetState {
    /// The last good output.
    pub fn output(&self) -> Option<&Output> {
        self.good.as_ref()?.outcome.as_ref().ok()
    }

    pub fn error(&self) -> Option<&Problem> {
        self.latest.as_ref()?.outcome.as_ref().err()
    }

    /// Whether the output is from before the error.
    pub fn is_stale(&self) -> bool {
        self.error().is_some() && self.good.is_some()
    }

    /// What the latest render waits for the user to grant.
    pub fn needs(&self) -> Vec<&Need> {
        let problems = match self.latest.as_ref().map(|render| &render.outcome) {
            Some(Ok(output)) => &output.findings[..],
            Some(Err(error)) => std::slice::from_ref(error),
            None => &[],
        };
        let mut needs = Vec::new();
        for need in problems.iter().filter_map(|problem| problem.need.as_ref()) {
            if !needs.contains(&need) {
                needs.push(need);
            }
        }
        needs
    }
}

/// Whether its reads tell all that it depends on. A panic loses them.
pub(super) fn knows_its_reads(render: &Render) -> bool {
    !render.outcome.as_ref().is_err_and(|problem| problem.code == Code::InternalError)
}

#[derive(Default)]
pub(super) struct Slot {
    pub state: TargetState,
    /// Good renders before `state.good`, newest first. They save rendering the past again.
    earlier: Vec<Arc<Render>>,
    /// Set when the renders so far depend on something other than files, which has changed.
    is_outdated: bool,
}

impl Slot {
    /// Returns the renders that are no longer kept.
    pub fn take(&mut self, render: Arc<Render>, is_repeatable: bool) -> Vec<Arc<Render>> {
        let mut dropped = Vec::from_iter(self.state.latest.replace(render.clone()));
        self.state.pending = false;
        let Ok(output) = &render.outcome else { return dropped };
        let kept =
            if is_repeatable { 1 } else { (MAX_KEPT_OBJECTS / output.objects.len().max(1)).clamp(1, MAX_SAVES + 1) };
        self.earlier.splice(..0, self.state.good.replace(render));
        if std::mem::take(&mut self.is_outdated) {
            dropped.append(&mut self.earlier);
        }
        // Where there is room the oldest stays, since it is the one from the moment of opening.
        while self.earlier.len() > kept {
            dropped.push(self.earlier.remove(if kept > 1 { kept - 1 } else { kept }));
        }
        dropped
    }

    pub fn outdate(&mut self) {
        self.is_outdated = true;
    }

    /// The renders that may stand for the target wherever their reads hold, newest first.
    pub fn known(&self) -> Vec<Arc<Render>> {
        let all = self.state.latest.iter().chain(&self.state.good).chain(&self.earlier);
        let mut known: Vec<_> = all.filter(|render| !self.is_outdated && knows_its_reads(render)).cloned().collect();
        known.dedup_by(|a, b| Arc::ptr_eq(a, b));
        known
    }

    pub fn size(&self) -> usize {
        self.state.output().map_or(0, |output| output.objects.len())
    }
}
