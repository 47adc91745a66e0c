//! The selected target, and what is worked out about it in the background.

use std::sync::Arc;

use super::background::{Background, Waker, same};
use super::lines::Lines;
use crate::check::Mark;
use crate::explain::variables::Variables;
use crate::objects::{Object, RemovedObject};
use crate::render::{Output, Render, Target};
use crate::trace::Place;
use crate::workspace::{Comparison, TargetState, Workspace};

/// With more, reading a render's source lines would hold up its diff.
const MANY_OBJECTS: usize = 400;

pub struct Selected {
    pub state: TargetState,
    /// The selected target against the baseline.
    pub comparison: Option<Arc<Comparison>>,
    pub object: Option<Object>,
    /// Set where the selected object is one that a layer dropped.
    pub removal: Option<RemovedObject>,
    /// The stage of the object that is shown, while stepping through its layers.
    pub stage: Option<usize>,
    /// Where the YAML cursor's line is written, while that is a line of a text.
    pub line_in_text: Option<Place>,
    pub sources: Option<SourceLines>,
    pub variables: Option<Arc<Variables>>,
    /// The faults of single fields, in every target.
    pub marks: Arc<[Mark]>,
    /// Goes up whenever a render or the graph changes, so that what is derived from them knows to look again.
    pub renders: u64,
    /// Likewise for comparisons.
    pub comparisons: u64,
    subject: (Option<Target>, bool),
    reading: Background<SourceLines>,
    scanning: Background<Variables>,
    waker: Waker,
}

/// Source lines as they were read.
pub struct SourceLines {
    pub good: Lines,
    /// Those of the latest render, which differ from the good one's while it is broken.
    pub latest: Lines,
}

impl Selected {
    pub fn new(waker: &Waker) -> Self {
        Self {
            state: TargetState::default(),
            comparison: None,
            object: None,
            removal: None,
            stage: None,
            line_in_text: None,
            sources: None,
            variables: None,
            marks: Arc::default(),
            renders: 0,
            comparisons: 0,
            subject: (None, false),
            reading: Background::new(waker),
            scanning: Background::new(waker),
            waker: waker.clone(),
        }
    }

    pub fn output(&self) -> Option<&Output> {
        self.state.output()
    }

    pub fn is_busy(&self) -> bool {
        self.reading.is_busy() || self.scanning.is_busy()
    }

    pub fn follow(&mut self, workspace: &Workspace, target: Option<&Target>, reveal: bool) {
        let state = target.map(|target| workspace.state(target)).unwrap_or_default();
        self.comparison = workspace.comparison().filter(|comparison| Some(&comparison.target) == target);
        // After a save the old answers stay until the new ones come; for another target, or once masked, they go at once.
        let is_other = (self.subject.0.as_ref(), self.subject.1) != (target, reveal);
        if is_other {
            (self.subject, self.sources, self.variables) = ((target.cloned(), reveal), None, None);
            self.reading.stop();
            self.scanning.stop();
        }
        if let Some(latest) = state.latest.clone()
            && (is_other || !same(Some(&latest), self.state.latest.as_ref()))
        {
            let good = state.good.clone();
            let scanned = state.clone();
            let waker = self.waker.clone();
            let read = move |_: &_| SourceLines::of(&latest, good.as_ref(), reveal, &waker);
            let is_large = state.output().is_some_and(|output| output.objects.len() > MANY_OBJECTS);
            if is_large && self.sources.is_some() {
                self.reading.start_behind_diff(read)
            } else {
                self.reading.start(read)
            }
            let scan = move |_: &_| scanned.output().map(|output| Variables::of(output, reveal)).unwrap_or_default();
            if self.variables.is_some() { self.scanning.start_after_lull(scan) } else { self.scanning.start(scan) }
        }
        self.state = state;
        self.sources = self.reading.take().or(self.sources.take());
        self.variables = self.scanning.take().map(Arc::new).or(self.variables.take());
    }
}

impl SourceLines {
    fn of(latest: &Arc<Render>, good: Option<&Arc<Render>>, reveal: bool, waker: &Waker) -> Self {
        let good = good.filter(|good| !Arc::ptr_eq(good, latest)).map(|good| Lines::of(good, reveal, waker));
        let latest = Lines::of(latest, reveal, waker);
        Self { good: good.unwrap_or_else(|| latest.clone()), latest }
    }
}
