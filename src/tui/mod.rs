//! The explorer: threads and one event enum, plain state, and a file per pane.

mod keys;
mod pane;
mod panes;
mod row;
mod theme;
