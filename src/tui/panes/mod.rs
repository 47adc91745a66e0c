//! A file per pane.

mod diff;
mod objects;
mod overlays;
pub mod pieces;
mod problems;
mod variables;
mod why;
mod yaml;

use std::path::PathBuf;
use std::sync::Arc;

pub use diff::DiffPane;

use super::background::Waker;
use super::pane::{Pane, PaneId};
use crate::workspace::Graph;

pub struct Panes {
    pub overlays: overlays::OverlaysPane,
    pub objects: objects::ObjectsPane,
    pub yaml: yaml::YamlPane,
    pub why: why::WhyPane,
    pub variables: variables::VariablesPane,
    pub problems: problems::ProblemsPane,
    pub diff: DiffPane,
}

impl Panes {
    pub fn new(graph: Arc<Graph>, start: PathBuf, waker: &Waker) -> Self {
        Self {
            overlays: overlays::OverlaysPane::new(graph, start),
            objects: Default::default(),
            yaml: yaml::YamlPane::new(waker),
            why: why::WhyPane::new(waker),
            variables: Default::default(),
            problems: problems::ProblemsPane::new(waker),
            diff: Default::default(),
        }
    }

    pub fn get(&mut self, id: PaneId) -> &mut dyn Pane {
        match id {
            PaneId::Overlays => &mut self.overlays,
            PaneId::Objects => &mut self.objects,
            PaneId::Yaml => &mut self.yaml,
            PaneId::Why => &mut self.why,
            PaneId::Variables => &mut self.variables,
            PaneId::Problems => &mut self.problems,
            PaneId::Diff => &mut self.diff,
        }
    }
}
