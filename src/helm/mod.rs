//! Charts, values and releases: the only code that renders a chart, natively or through a `helm` program.
//!
//! [`Chart::load`] reads a chart, and [`render`] installs it as a [`Release`]. In order, that is: the user's values
//! (`values`, `set`), the subcharts that they turn on (`dependencies`), the chart's defaults (`coalesce`), the checks
//! (`schema`), the templates (`scope`, `templates`), and the order of the output (`manifest`).

mod about;
mod cache;
mod capabilities;
mod chart;
mod coalesce;
mod dependencies;
mod files;
mod folder;
mod functions;
mod ignore;
mod manifest;
mod program;
mod release;
mod reuse;
mod schema;
mod scope;
mod set;
mod templates;
#[cfg(test)]
mod tests;
mod unused;
mod usage;
mod values;

use std::sync::Arc;

pub use cache::ChartCache;
pub use chart::{CHART_FILE, Chart};
pub use folder::ChartPath;
pub use manifest::{Manifest, Purpose, Rendered};
pub use release::{HelmOptions, Release, name_from_template};
pub use scope::VALUES_LABEL;
pub use set::SetGrammar;
pub use unused::idle_values;
pub use usage::Usage;
pub use values::{Values, merged_values, quoted};

use crate::files::Reader;
use crate::sources::Sources;
use crate::trace::{Cancel, Code, OrAt, Place, Problem, Result};

/// What rendering a chart needs from outside.
#[derive(Clone, Copy)]
pub struct HelmContext<'a> {
    /// Reads fetched dependencies, and keeps the texts that have no file.
    pub files: &'a Reader<'a>,
    pub sources: &'a Sources,
    pub cancel: &'a Cancel,
    pub cache: &'a ChartCache,
    pub options: &'a HelmOptions,
}

/// What `helm template` prints for a release of a chart, with the history of every field.
pub fn render(context: HelmContext, chart: &Arc<Chart>, release: &Release) -> Result<Rendered> {
    if chart.about.is_library() {
        return Err(Problem::error(
            Code::InvalidChart,
            format!("{} is a library chart, and has no output", chart.about.name),
        )
        .at(chart.about.place("type").unwrap_or(Place::whole_file(chart.file)))
        .hint("render a chart that depends on it"));
    }
    let rendered = match &context.options.command {
        Some(program) => program::render(context, program, chart, release),
        None => templates::render(context, chart, release),
    };
    rendered.through(release.at)
}
