//! A file per pane.

mod diff;
mod matrix;
mod objects;
mod overlays;
mod overview;
pub mod pieces;
mod problems;
mod source;
mod variables;
mod why;
mod yaml;

use std::path::PathBuf;
use std::sync::Arc;

pub use diff::DiffPane;
pub use matrix::{Among, Subject};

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
    pub matrix: matrix::MatrixPane,
    pub source: source::SourcePane,
    pub overview: overview::OverviewPane,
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
            matrix: matrix::MatrixPane::new(waker),
            source: source::SourcePane::new(waker),
            overview: overview::OverviewPane::new(waker),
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
            PaneId::Matrix => &mut self.matrix,
            PaneId::Source => &mut self.source,
            PaneId::Overview => &mut self.overview,
        }
    }
}
