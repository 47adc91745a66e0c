//! The explorer: threads and one event enum, plain state, and a file per pane.

mod app;
mod background;
mod bookmark;
mod draw;
mod editor;
mod highlight;
mod keys;
mod lines;
mod names;
mod pane;
mod panes;
mod popup;
mod preferences;
mod row;
mod run;
mod search;
mod selected;
mod snapshot;
mod terminal;
#[cfg(test)]
mod tests;
mod theme;

pub use app::Opening;
pub use bookmark::Bookmark;
pub use pane::Selection;
pub use preferences::Preferences;
pub use run::{Ending, run};
