//! The renders of all targets at one moment, and answers about them that are kept current in the background.

use std::sync::Arc;

use super::background::{Background, Waker};
use super::pane::Context;
use crate::render::{Render, Target};
use crate::workspace::{Graph, deployed};

pub struct Snapshot {
    pub graph: Arc<Graph>,
    /// The latest of each target, parts included, sorted by target.
    renders: Vec<Arc<Render>>,
    /// Whether every target has been found, and has had its first render.
    pub is_complete: bool,
    pub reveal: bool,
}

impl Snapshot {
    pub fn take(cx: Context) -> Self {
        let graph = cx.workspace.graph();
        let latest = graph.outlines().iter().filter_map(|outline| cx.workspace.state(&outline.target).latest);
        let status = cx.workspace.status();
        let is_complete = status.discovered && (status.is_idle() || status.last_round.is_some());
        Self { renders: latest.collect(), graph, is_complete, reveal: cx.reveal }
    }

    pub fn render(&self, target: &Target) -> Option<&Render> {
        let position = self.renders.binary_search_by(|render| render.target.cmp(target)).ok()?;
        Some(&self.renders[position])
    }

    pub fn all(&self) -> Vec<&Render> {
        self.renders.iter().map(Arc::as_ref).collect()
    }

    /// Without the components and libraries.
    pub fn whole(&self) -> Vec<&Render> {
        let mut renders = self.all();
        renders.retain(|render| self.graph.get(&render.target).is_none_or(|outline| !outline.is_part));
        renders
    }

    pub fn deployed(&self) -> Vec<&Render> {
        deployed(&self.graph, &self.whole())
    }
}

/// Answers a question about a [`Snapshot`], and answers it again when a render changes.
pub struct Inquiry<Q, T> {
    answer: fn(&Q, &Snapshot) -> T,
    /// With whether secrets were revealed.
    question: Option<(Q, bool)>,
    /// The count of renders at the last asking, and whether the workspace was idle.
    asked_at: (u64, bool),
    work: Background<T>,
}

pub enum News<T> {
    None,
    /// The last answer was to another question, and the next is not ready.
    Outdated,
    Answer(T),
}

impl<Q: Clone + PartialEq + Send + 'static, T: Send + 'static> Inquiry<Q, T> {
    pub fn new(answer: fn(&Q, &Snapshot) -> T, waker: &Waker) -> Self {
        Self { answer, question: None, asked_at: (0, false), work: Background::new(waker) }
    }

    pub fn is_busy(&self) -> bool {
        self.work.is_busy()
    }

    /// Has the next poll answer anew, even if its question is the last one.
    pub fn forget(&mut self) {
        self.question = None;
    }

    pub fn poll(&mut self, question: &Q, cx: Context) -> News<T> {
        let is_new = self.question.as_ref().is_none_or(|(old, reveal)| old != question || *reveal != cx.reveal);
        let is_idle = cx.workspace.status().is_idle();
        let has_news = self.asked_at.0 != cx.selected.renders || (is_idle && !self.asked_at.1);
        // While renders pour in, one answer at a time is enough, and it leaves the cores to them.
        if is_new || (has_news && (is_idle || !self.work.is_busy())) {
            self.question = Some((question.clone(), cx.reveal));
            self.asked_at = (cx.selected.renders, is_idle);
            let answer = self.answer;
            let question = question.clone();
            let snapshot = Snapshot::take(cx);
            let work = move |_: &_| answer(&question, &snapshot);
            if is_new || is_idle { self.work.start(work) } else { self.work.start_after_lull(work) }
        }
        match self.work.take() {
            Some(answer) => News::Answer(answer),
            None if is_new => News::Outdated,
            None => News::None,
        }
    }
}
