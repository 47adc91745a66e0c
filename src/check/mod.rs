//! Findings over renders and the list of files.
