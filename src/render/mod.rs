//! The contract between overlens and a renderer: target, job, output.

pub mod fields;
pub mod manifests;
mod outline;
mod output;
pub mod program_output;
mod session;
mod target;

use std::path::PathBuf;

pub use outline::{Edge, Outline, Relation};
pub use output::{Output, Render};
pub use session::{Flags, Job, JsonnetFlags, Session};
pub use target::{Target, Via, repository_root};

use crate::trace::Result;

/// One tool's way from files to objects. All reading goes through `job.files`, which is what gets watched.
pub trait Renderer: Sync {
    /// The targets that this tool sees among the repository's files, given as sorted absolute paths.
    /// It runs nothing and fetches nothing, and is quick: the explorer calls it again whenever what it read changes.
    fn discover(&self, job: &Job, paths: &[PathBuf]) -> Vec<Outline>;

    /// Renders `job.target`, or returns `None` if that is not one of this tool's.
    fn render(&self, job: &Job) -> Option<Result<Output>>;
}
