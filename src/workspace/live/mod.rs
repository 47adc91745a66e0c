//! A repository whose renders are kept current in the background.
//!
//! One coordinator thread owns all decisions. It hears from the handle, the watcher and the lanes that do the work,
//! and posts what it knows on a board, from which the handle answers without waiting.

mod board;
mod comparison;
mod coordinator;
mod git_baseline;
mod invalidate;
mod lanes;
mod saves;
mod schedule;
mod slot;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::time::Duration;

use board::Board;
pub use board::{Event, Round, Status};
pub use comparison::{Baseline, Comparison, Verdict};
use coordinator::{Coordinator, Message};
use crossbeam_channel::Sender;
use parking_lot::Mutex;
pub use saves::Save;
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
struct Machinery {
    render: Arc<RenderFn>,
    connect: watch::Connect,
    patience: Duration,
}

impl Default for Machinery {
    fn default() -> Self {
        Self { render: Arc::new(Session::render), connect: watch::connect, patience: watch::PATIENCE }
    }
}

/// Every method returns at once. Dropping it cancels all work.
pub struct Workspace {
    session: Arc<Session>,
    board: Arc<Mutex<Board>>,
    messages: Sender<Message>,
}

impl Workspace {
    /// `wake` is called, on another thread, when [`Self::events`] has something new.
    pub fn open(session: Arc<Session>, options: Options, wake: impl Fn() + Send + Sync + 'static) -> Self {
        Self::open_with(session, options, Machinery::default(), Box::new(wake))
    }

    fn open_with(session: Arc<Session>, options: Options, machinery: Machinery, wake: Box<dyn Fn() + Send>) -> Self {
        let coordinator = Coordinator::new(session.clone(), options, machinery, wake);
        let workspace = Self { session, board: coordinator.board.clone(), messages: coordinator.messages.clone() };
        std::thread::spawn(move || coordinator.run());
        workspace
    }

    /// What has happened since the last call.
    pub fn events(&self) -> Vec<Event> {
        self.board.lock().take_events()
    }

    pub fn session(&self) -> &Arc<Session> {
        &self.session
    }

    pub fn graph(&self) -> Arc<Graph> {
        self.board.lock().graph.clone()
    }

    pub fn status(&self) -> Status {
        self.board.lock().status.clone()
    }

    pub fn selected(&self) -> Option<Target> {
        self.board.lock().selected.clone()
    }

    /// The selected target is rendered and compared before any other.
    pub fn select(&self, target: Target) {
        let mut board = self.board.lock();
        board.selected = Some(target.clone());
        self.request(&mut board, Message::Select(target));
    }

    pub fn state(&self, target: &Target) -> TargetState {
        self.board.lock().states.get(target).cloned().unwrap_or_default()
    }

    /// The targets that fail to render, sorted. A part is never among them: it counts through its users.
    pub fn broken(&self) -> Vec<(Target, Problem)> {
        let board = self.board.lock();
        let errors = board.states.iter().filter_map(|(target, state)| Some((target, state.error()?)));
        let whole = errors.filter(|(target, _)| !board.graph.get(target).is_some_and(|outline| outline.is_part));
        let mut broken: Vec<_> = whole.map(|(target, problem)| (target.clone(), problem.clone())).collect();
        broken.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        broken
    }

    /// Allows the line of a [`crate::trace::Need::Consent`], and renders what waited for it.
    pub fn grant(&self, line: &str) {
        self.request(&mut self.board.lock(), Message::Grant(line.to_owned()));
    }

    /// Downloads the sources that targets wait for; with `refresh`, moving refs too.
    pub fn fetch(&self, refresh: bool) {
        self.request(&mut self.board.lock(), Message::Fetch { refresh });
    }

    /// Reads everything again and renders everything again, for commands whose inputs no watcher knows.
    pub fn reload(&self) {
        self.request(&mut self.board.lock(), Message::Reload);
    }

    /// The last saves of this run, oldest first.
    pub fn saves(&self) -> Vec<Save> {
        self.board.lock().saves.clone()
    }

    pub fn baseline(&self) -> Baseline {
        self.board.lock().baseline.clone()
    }

    pub fn set_baseline(&self, baseline: Baseline) {
        let mut board = self.board.lock();
        board.baseline = baseline.clone();
        self.request(&mut board, Message::Baseline(baseline));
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
        let board = self.board.lock();
        let selected = board.selected.as_ref()?;
        let own = board.comparison.as_ref().filter(|comparison| comparison.target == *selected);
        own.or_else(|| board.reach.get(selected).filter(|_| board.baseline.is_in_time())).cloned()
    }

    /// What became of each target whose inputs changed since the baseline, sorted. Against another target, it is
    /// what the last save did.
    pub fn reached(&self) -> Vec<Arc<Comparison>> {
        self.board.lock().reach.values().cloned().collect()
    }

    /// Sent under the board's lock, so that the status is never idle while a request waits.
    fn request(&self, board: &mut Board, message: Message) {
        board.status.busy = self.messages.send(message).is_ok();
    }
}

impl Drop for Workspace {
    fn drop(&mut self) {
        let _already_gone = self.messages.send(Message::Close);
    }
}
