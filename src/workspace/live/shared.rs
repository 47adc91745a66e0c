//! What the coordinator has made known.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use rustc_hash::FxHashMap;

use super::{Baseline, Comparison, Save, TargetState};
use crate::render::Target;
use crate::sources::Progress;
use crate::trace::Problem;
use crate::workspace::{Graph, Watching};

/// Says what to ask the workspace about again.
#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    Graph,
    Rendered(Target),
    /// The selected target's comparison, or the reach of any.
    Compared,
    Saved,
    Status,
    Fetch(Progress),
    /// Something went wrong that belongs to no target.
    Notice(Problem),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Status {
    pub watching: Watching,
    /// Whether every renderer has looked for its targets.
    pub discovered: bool,
    /// Of the `total` renders of the round under way.
    pub done: usize,
    pub total: usize,
    pub fetching: bool,
    pub last_round: Option<Round>,
    pub(super) busy: bool,
}

impl Status {
    pub fn is_idle(&self) -> bool {
        !self.busy && self.watching != Watching::Starting
    }
}

/// The renders between two moments at which none was due.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Round {
    /// Those that succeeded.
    pub rendered: usize,
    /// How many there are in all.
    pub targets: usize,
    pub took: Duration,
}

pub(super) struct SharedState {
    pub graph: Arc<Graph>,
    pub status: Status,
    pub selected: Option<Target>,
    pub states: FxHashMap<Target, TargetState>,
    pub saves: Vec<Save>,
    pub baseline: Baseline,
    pub comparison: Option<Arc<Comparison>>,
    pub reach: BTreeMap<Target, Arc<Comparison>>,
    events: Vec<Event>,
    /// Whether the owner has been told of the waiting events.
    is_announced: bool,
}

impl SharedState {
    pub fn new(graph: Arc<Graph>, selected: Option<Target>) -> Self {
        Self {
            graph,
            status: Status { busy: true, ..Status::default() },
            selected,
            states: FxHashMap::default(),
            saves: Vec::new(),
            baseline: Baseline::LastSave,
            comparison: None,
            reach: BTreeMap::new(),
            events: Vec::new(),
            is_announced: false,
        }
    }

    pub fn post(&mut self, event: Event) {
        if !self.events.contains(&event) {
            self.events.push(event);
        }
    }

    pub fn has_unannounced_events(&self) -> bool {
        !self.is_announced && !self.events.is_empty()
    }

    pub fn mark_announced(&mut self) {
        self.is_announced = true;
    }

    pub fn take_events(&mut self) -> Vec<Event> {
        self.is_announced = false;
        std::mem::take(&mut self.events)
    }
}
