//! A file per pane.
