//! The explorer: threads and one event enum, plain state, and a file per pane.

mod app;
mod background;
mod draw;
mod editor;
mod highlight;
mod keys;
mod lines;
mod pane;
mod panes;
mod popup;
mod preferences;
mod row;
mod run;
mod search;
mod selected;
mod terminal;
#[cfg(test)]
mod tests;
mod theme;

pub use app::Opening;
pub use pane::Selection;
pub use preferences::Preferences;
pub use run::{Ending, run};
