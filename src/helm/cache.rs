//! What outlives a render, so that a chart is parsed once and shared by its releases.

use std::sync::Arc;

use super::about::About;
use super::folder::ChartFile;
use super::reuse::LastRender;
use super::schema::ValuesSchema;
use crate::files::{File, Recent};
use crate::template::Template;
use crate::trace::{FileId, Place};
use crate::yaml::Node;

type ByFile<T> = Recent<FileId, (File, T)>;

/// What tells the releases of one chart apart: the chart, the entry, and the files of the values.
pub(super) type ReleaseKey = (FileId, Option<Place>, Vec<Option<FileId>>);

#[derive(Default)]
pub struct ChartCache {
    pub(super) templates: ByFile<Arc<Template>>,
    pub(super) abouts: ByFile<Arc<About>>,
    pub(super) defaults: ByFile<Node>,
    pub(super) values: ByFile<Node>,
    pub(super) schemas: ByFile<Arc<ValuesSchema>>,
    pub(super) archives: ByFile<Arc<[ChartFile]>>,
    /// The documents and the text of a file in `crds/`.
    pub(super) definitions: ByFile<(Arc<[Node]>, Arc<str>)>,
    pub(super) renders: Recent<ReleaseKey, Arc<LastRender>>,
}
