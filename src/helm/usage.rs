//! What became of a release's values: which were read, and what their conditions left out.

use std::fmt;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::Chart;
use super::dependencies::{Installed, Switches};
use super::templates::Printed;
use crate::template::Trace;
use crate::trace::Place;
use crate::yaml::Node;

pub struct Usage {
    pub(super) chart: Arc<Chart>,
    /// The user's layers, merged.
    pub(super) given: Node,
    /// Those over the defaults, as the templates saw them.
    pub(super) values: Node,
    pub(super) switches: Switches,
    pub(super) printed: Vec<Arc<Printed>>,
    /// The places of the values that were read. A global is one value, however many charts have it.
    pub(super) read: FxHashSet<Place>,
}

impl Usage {
    pub(super) fn new(
        top: &Installed,
        given: Node,
        values: Node,
        switches: Switches,
        printed: Vec<Arc<Printed>>,
        trace: &Trace,
    ) -> Self {
        let used = printed.iter().flat_map(|printed| &printed.reading.used).filter_map(|id| trace.node(*id).at);
        let read = used.chain(switches.read.iter().copied()).collect();
        Self { chart: top.chart.clone(), given, values, switches, printed, read }
    }
}

impl fmt::Debug for Usage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the values of {}", self.chart.about.name)
    }
}
