//! Diffs of real builds.
