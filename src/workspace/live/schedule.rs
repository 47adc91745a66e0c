//! What is due, and the order in which it starts.

use std::sync::Arc;

use indexmap::IndexSet;

use super::comparison::{Against, Comparer, Subject};
use super::coordinator::{Coordinator, Message};
use super::slot::Slot;
use super::workers::{Task, Work};
use super::{Baseline, Comparison, Event};
use crate::render::{Render, Target};
use crate::trace::Problem;
use crate::workspace::discovery::Discovery;
use crate::workspace::survey::{guarded, render_guarded};
use crate::workspace::unknown::{deployers, render_below};

/// The work that is due and has not started. Of each list, the last goes first.
#[derive(Default)]
pub(super) struct Queue {
    pub discover: bool,
    pub renders: IndexSet<Target>,
    pub reaches: IndexSet<Target>,
    pub across: bool,
}

impl Queue {
    pub fn is_empty(&self) -> bool {
        !self.discover && !self.across && self.renders.is_empty() && self.reaches.is_empty()
    }

    pub fn extend(&mut self, work: Vec<Work>) {
        for work in work {
            match work {
                Work::Discover => self.discover = true,
                Work::Render(target) => drop(self.renders.insert(target)),
                Work::Reach(target) => drop(self.reaches.insert(target)),
                Work::Across => self.across = true,
            }
        }
    }
}

pub(super) enum Done {
    Discovered(Box<Discovery>),
    Rendered(Arc<Render>),
    Compared(Arc<Comparison>),
    Failed(Problem),
}

type TaskFn = Box<dyn FnOnce(&Task) -> Done + Send>;

impl Coordinator {
    pub fn start_due_work(&mut self) {
        if self.discovery.is_none() && self.take_due_discovery() {
            self.start(Work::Discover, true);
        }
        // The tree comes first, unless finding it is slow. What discovery parses, the first render need not.
        if self.watcher.is_some() && !self.workers.has_room() {
            return;
        }
        self.start_selected();
        while self.workers.has_room() {
            let discover = self.take_due_discovery().then_some(Work::Discover);
            let reach = || self.queue.reaches.pop().map(Work::Reach);
            let Some(work) = discover.or_else(reach).or_else(|| self.queue.renders.pop().map(Work::Render)) else {
                break;
            };
            self.start(work, false);
        }
    }

    pub fn start_selected(&mut self) {
        let is_across_due = std::mem::take(&mut self.queue.across);
        let Some(selected) = self.selected.clone() else { return };
        if self.queue.renders.swap_remove(&selected) {
            self.start(Work::Render(selected.clone()), true);
        }
        if is_across_due {
            self.start(Work::Across, true);
        }
        if self.queue.reaches.swap_remove(&selected) {
            self.start(Work::Reach(selected), self.baseline.is_in_time());
        }
    }

    /// A discovery cannot be cut short, so the next waits for it.
    fn take_due_discovery(&mut self) -> bool {
        !self.workers.work().any(|work| *work == Work::Discover) && std::mem::take(&mut self.queue.discover)
    }

    fn start(&mut self, work: Work, is_urgent: bool) {
        let task_fn = match &work {
            Work::Discover => Some(self.discovery_task()),
            Work::Render(target) => Some(self.render_task(target.clone())),
            Work::Reach(target) => self.against_past().and_then(|against| self.comparison_task(target, against)),
            Work::Across => {
                self.selected.as_ref().and_then(|target| self.comparison_task(target, self.against_others(target)?))
            }
        };
        let Some(task_fn) = task_fn else { return };
        self.workers.cancel(|running, _| *running == work);
        let messages = self.messages.clone();
        let run = move |task: Arc<Task>| {
            let done = guarded(|| task_fn(&task)).unwrap_or_else(Done::Failed);
            let _closed = messages.send(Message::Finished(task, done));
        };
        if let Err(problem) = self.workers.start(work, is_urgent, run) {
            self.shared.lock().post(Event::Notice(problem));
        }
    }

    fn discovery_task(&self) -> TaskFn {
        let session = self.session.clone();
        let files = self.files.clone();
        let start = self.start.clone();
        let earlier = self.discovery.clone();
        let messages = self.messages.clone();
        Box::new(move |_| {
            let early = |graph: &dyn Fn() -> _| drop(messages.send(Message::EarlyGraph(graph())));
            Done::Discovered(Box::new(Discovery::run(&session, &*files, Some(&start), earlier.as_deref(), &early)))
        })
    }

    fn render_task(&self, target: Target) -> TaskFn {
        let session = self.session.clone();
        let render = self.render.clone();
        let deployers = deployers(&self.graph, &target);
        Box::new(move |task| {
            let render = |target: &Target| render_guarded(target, || render(&session, task, target, &task.cancel));
            Done::Rendered(Arc::new(render_below(task, &target, &deployers, render)))
        })
    }

    /// `None` while a render is on its way: its arrival asks again.
    fn comparison_task(&self, target: &Target, against: Against) -> Option<TaskFn> {
        let current = match self.slots.get(target) {
            Some(slot) => Some(slot.state.latest.clone().filter(|_| !slot.state.pending)?),
            None => self.deleted.contains(target).then_some(None)?,
        };
        let session = self.session.clone();
        let render = self.render.clone();
        let subject = self.subject(target);
        Some(Box::new(move |task| {
            let comparer = Comparer { session: &session, render: &*render, now: task, cancel: &task.cancel };
            Done::Compared(Arc::new(comparer.compare(&subject, current, &against)))
        }))
    }

    fn subject(&self, target: &Target) -> Subject {
        Subject {
            target: target.clone(),
            deployers: deployers(&self.graph, target),
            known: self.slots.get(target).map(Slot::known).unwrap_or_default(),
        }
    }

    pub fn against_past(&self) -> Option<Against> {
        match &self.baseline {
            Baseline::Git(_) => self.git.clone().map(Against::Git),
            Baseline::Opened => Some(Against::Past { undo: self.history.to_opening(), index: 0, is_until_now: true }),
            other => {
                let number = if let Baseline::Save(number) = other { Some(*number) } else { None };
                let (undo, index) = self.history.around(number)?;
                Some(Against::Past { undo, index, is_until_now: number.is_none() })
            }
        }
    }

    fn against_others(&self, target: &Target) -> Option<Against> {
        match &self.baseline {
            Baseline::Base => Some(Against::Others(self.graph.bases(target).map(|base| self.subject(base)).collect())),
            Baseline::Target(other) => Some(Against::Others(vec![self.subject(other)])),
            _ => None,
        }
    }
}
