//! A file per pane.

mod diff;

pub use diff::DiffPane;
