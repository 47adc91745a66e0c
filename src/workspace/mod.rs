//! A repository as a whole: its targets, how they build on each other, and keeping their renders current.
//!
//! The functions here are synchronous and take any [`crate::files::Files`]. [`Workspace`] is their live counterpart.

mod discovery;
mod environments;
mod graph;
mod live;
mod priority;
mod revision;
mod survey;
mod tree;
mod unknown;
mod watch;

pub use discovery::discover;
pub use environments::{baseless_beside, columns, deployed, siblings};
pub use graph::Graph;
pub use live::*;
pub use priority::at_leisure;
pub use revision::{TwoRevisions, Versions, two_revisions};
pub use survey::{Survey, is_render_thread, map, render_all, survey};
pub use tree::{Direction, Fold, Item, Row, RowKey, Tree};
pub use unknown::deployers;
pub use watch::Watching;
