//! overlens renders Kubernetes overlays and records why every field has its value.

mod check;
mod cli;
mod diff;
mod exec;
mod files;
mod kustomize;
mod objects;
mod render;
mod settings;
mod sources;
mod trace;
mod tui;
mod vars;
mod workspace;
mod yaml;

/// The `overlens` binary. Not part of the library's interface.
#[doc(hidden)]
pub use cli::main as run_command_line;
