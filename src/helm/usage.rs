//! What became of a release's values: which were read, and what their conditions left out.

use std::fmt;
use std::sync::Arc;

use rustc_hash::FxHashSet;
use smol_str::SmolStr;

use super::Chart;
use super::dependencies::{Installed, Switches};
use super::templates::Printed;
use crate::template::{Reading, Skipped, Trace};
use crate::trace::{Condition, FileId, Place};
use crate::yaml::{Node, walk_leaves};

pub struct Usage {
    pub release: SmolStr,
    /// The user's values over the defaults, as the templates saw them.
    pub values: Node,
    /// The user's layers alone, merged.
    pub(super) given: Node,
    pub(super) defaults: Node,
    /// Each chart with the path of its values, parents first.
    pub(super) charts: Vec<(Vec<SmolStr>, Arc<Chart>)>,
    pub(super) switches: Switches,
    pub(super) printed: Vec<Arc<Printed>>,
    /// The places of the values that were read. A global is one value, however many charts have it.
    pub(super) read: PlacesRead,
}

#[derive(Default)]
pub(super) struct PlacesRead {
    leaves: FxHashSet<Place>,
    /// The maps and lists that a template came to, whether or not it read anything in them.
    containers: FxHashSet<Place>,
}

/// An object that a chart can make, and did not.
pub struct LeftOut {
    /// Its `kind:` line.
    pub at: Option<Place>,
    pub condition: Arc<Condition>,
}

pub(super) fn charts_of(top: &Installed) -> Vec<(Vec<SmolStr>, Arc<Chart>)> {
    let mut all = vec![(Vec::new(), top.chart.clone())];
    for subchart in &top.subcharts {
        let below = charts_of(subchart).into_iter();
        all.extend(below.map(|(path, chart)| ([std::slice::from_ref(&subchart.name), &path].concat(), chart)));
    }
    all
}

pub(super) fn places_read<'a>(
    readings: impl Iterator<Item = &'a Reading>,
    switches: &Switches,
    trace: &Trace,
) -> PlacesRead {
    let mut read = PlacesRead::default();
    read.leaves.extend(&switches.read);
    for node in readings.flat_map(|reading| &reading.used).map(|id| trace.node(*id)) {
        let places = if node.is_leaf() { &mut read.leaves } else { &mut read.containers };
        places.extend(node.at);
    }
    read
}

impl Usage {
    /// The files that gave the user's values.
    pub fn values_files(&self) -> FxHashSet<FileId> {
        let mut files = FxHashSet::default();
        walk_leaves(&self.given, |_, leaf| files.extend(leaf.versions().filter_map(|version| Some(version.at?.file))));
        files
    }

    /// Whether any template, or any dependency's switch, read a value or a part of it.
    pub fn is_read(&self, value: &Node) -> bool {
        if value.is_leaf() {
            return value.at.is_some_and(|at| self.read.leaves.contains(&at));
        }
        value.children().any(|child| self.is_read(child))
    }

    /// The texts that templates made from secrets.
    pub fn secrets(&self) -> impl Iterator<Item = &String> {
        self.printed.iter().flat_map(|printed| &printed.secrets)
    }

    pub(super) fn is_visited(&self, container: &Node) -> bool {
        container.at.is_some_and(|at| self.read.containers.contains(&at))
    }

    pub(super) fn skipped(&self) -> impl Iterator<Item = &Skipped> {
        self.printed.iter().flat_map(|printed| &printed.skipped)
    }

    /// The objects of a kind, in any case, that stand in a skipped block or in a subchart that is switched off.
    pub fn left_out(&self, kind: &str) -> Vec<LeftOut> {
        let mut found = Vec::new();
        for skipped in self.skipped() {
            let own = skipped.kinds().filter(|(known, _)| known.eq_ignore_ascii_case(kind));
            found.extend(own.map(|(_, at)| LeftOut { at, condition: skipped.condition.clone() }));
        }
        let wanted = format!("kind: {kind}");
        for off in &self.switches.off {
            let at = off.chart.iter().flat_map(|chart| &chart.templates).find_map(|template| {
                let line = template
                    .file
                    .lossy_text()
                    .lines()
                    .position(|line| line.trim_end().eq_ignore_ascii_case(&wanted))?;
                Some(Place::new(template.file.id, line as u32 + 1, 1))
            });
            found.extend(at.map(|at| LeftOut { at: Some(at), condition: off.condition.clone() }));
        }
        found
    }
}

impl fmt::Debug for Usage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the values of {}", self.release)
    }
}
