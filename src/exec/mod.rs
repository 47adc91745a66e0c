//! Subprocesses, their limits, and consent.

mod command;
mod consent;
mod group;
mod run;
mod temp_tree;

pub use command::{Command, redact_credentials};
pub use consent::{Consent, fingerprint, state_dir};

pub use temp_tree::TempTree;
