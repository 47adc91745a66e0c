//! A repository whose renders are kept current in the background.
//!
//! One coordinator thread owns all decisions. It hears from the handle, the watcher and the workers that do the work,
//! and posts what it knows to a shared state, from which the handle answers without waiting.

mod comparison;
mod coordinator;
mod git_baseline;
mod invalidate;
mod saves;
mod schedule;
mod shared;
mod slot;
#[cfg(test)]
mod tests;
mod workers;

use std::sync::Arc;
use std::time::Duration;

pub use comparison::{Baseline, Comparison, Verdict};
use coordinator::{Coordinator, Message};
use crossbeam_channel::Sender;
use parking_lot::Mutex;
pub use saves::Save;
use shared::SharedState;
pub use shared::{Event, Round, Status};
pub use slot::TargetState;

use super::{Graph, watch};
use crate::files::Files;
use crate::render::{Render, Session, Target};
use crate::trace::{Cancel, Problem};

pub struct Options {
    /// What the user named. It is selected at once, unless it is a folder with no kustomization.
    pub start: Target,
    pub poll: bool,
}

type RenderFn = dyn Fn(&Session, &dyn Files, &Target, &Cancel) -> Render + Send + Sync;

/// The parts that tests replace, to make renders slow and file events fail.
struct Hooks {
    render: Arc<RenderFn>,
    connect: watch::Connect,
    patience: Duration,
}

impl Default for Hooks {
    fn default() -> Self {
        Self { render: Arc::new(Session::render), connect: watch::connect, patience: watch::PATIENCE }
    }
}

/// Every method returns at once. Dropping it cancels all work.
pub struct Workspace {
    session: Arc<Session>,
    shared: Arc<Mutex<SharedState>>,
    messages: Sender<Message>,
}

impl Workspace {
    /// `wake` is called, on another thread, when [`Self::events`] has something new.
    pub fn open(session: Arc<Session>, options: Options, wake: impl Fn() + Send + Sync + 'static) -> Self {
        Self::open_with(session, options, Hooks::default(), Box::new(wake))
    }

    fn open_with(session: Arc<Session>, options: Options, hooks: Hooks, wake: Box<dyn Fn() + Send>) -> Self {
        session.documents.defer_schemas();
        let coordinator = Coordinator::new(session.clone(), options, hooks, wake);
        let workspace = Self { session, shared: coordinator.shared.clone(), messages: coordinator.messages.clone() };
        std::thread::spawn(move || coordinator.run());
        workspace
    }

    /// What has happened since the last call.
    pub fn events(&self) -> Vec<Event> {
        self.shared.lock().take_events()
    }

    pub fn session(&self) -> &Arc<Session> {
        &self.session
    }

    pub fn graph(&self) -> Arc<Graph> {
        self.shared.lock().graph.clone()
    }

    pub fn status(&self) -> Status {
        self.shared.lock().status.clone()
    }

    pub fn selected(&self) -> Option<Target> {
        self.shared.lock().selected.clone()
    }

    /// The selected target is rendered and compared before any other.
    pub fn select(&self, target: Target) {
        let mut shared = self.shared.lock();
        shared.selected = Some(target.clone());
        self.request(&mut shared, Message::Select(target));
    }

    pub fn state(&self, target: &Target) -> TargetState {
        self.shared.lock().states.get(target).cloned().unwrap_or_default()
    }

    /// The targets that are waiting, blocked or broken, sorted. A part is never among them: it counts through its users.
    pub fn failures(&self) -> Vec<(Target, Problem)> {
        let shared = self.shared.lock();
        let errors = shared.states.iter().filter_map(|(target, state)| Some((target, state.error()?)));
        let whole = errors.filter(|(target, _)| !shared.graph.get(target).is_some_and(|outline| outline.is_part));
        let mut broken: Vec<_> = whole.map(|(target, problem)| (target.clone(), problem.clone())).collect();
        broken.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        broken
    }

    /// Allows the line of a [`crate::trace::Need::Consent`], and renders what waited for it.
    pub fn grant(&self, line: &str) {
        self.request(&mut self.shared.lock(), Message::Grant(line.to_owned()));
    }

    /// Downloads the sources that targets wait for; with `refresh`, moving refs too.
    pub fn fetch(&self, refresh: bool) {
        self.request(&mut self.shared.lock(), Message::Fetch { refresh });
    }

    /// Reads everything again and renders everything again, for commands whose inputs no watcher knows.
    pub fn reload(&self) {
        self.request(&mut self.shared.lock(), Message::Reload);
    }

    /// The last saves of this run, oldest first.
    pub fn saves(&self) -> Vec<Save> {
        self.shared.lock().saves.clone()
    }

    pub fn baseline(&self) -> Baseline {
        self.shared.lock().baseline.clone()
    }

    pub fn set_baseline(&self, baseline: Baseline) {
        let mut shared = self.shared.lock();
        shared.baseline = baseline.clone();
        self.request(&mut shared, Message::Baseline(baseline));
    }

    /// Moves the baseline to an earlier save or a later one, stopping at both ends.
    pub fn step_save(&self, steps: isize) {
        let saves = self.saves();
        let Some(last) = saves.len().checked_sub(1) else { return };
        let index = match self.baseline() {
            Baseline::Save(number) => saves.iter().position(|save| save.number == number).unwrap_or(0),
            _ => last,
        };
        let index = index.saturating_add_signed(steps);
        self.set_baseline(if index < last { Baseline::Save(saves[index].number) } else { Baseline::LastSave });
    }

    /// The selected target against the baseline. The last one stays until the next is ready.
    pub fn comparison(&self) -> Option<Arc<Comparison>> {
        let shared = self.shared.lock();
        let selected = shared.selected.as_ref()?;
        let own = shared.comparison.as_ref().filter(|comparison| comparison.target == *selected);
        own.or_else(|| shared.reach.get(selected).filter(|_| shared.baseline.is_in_time())).cloned()
    }

    /// What became of each target whose inputs changed since the baseline, sorted. Against another target, it is
    /// what the last save did.
    pub fn reached(&self) -> Vec<Arc<Comparison>> {
        self.shared.lock().reach.values().cloned().collect()
    }

    /// Sent under the lock, so that the status is never idle while a request waits.
    fn request(&self, shared: &mut SharedState, message: Message) {
        shared.status.busy = self.messages.send(message).is_ok();
    }
}

impl Drop for Workspace {
    fn drop(&mut self) {
        let _already_gone = self.messages.send(Message::Close);
    }
}
