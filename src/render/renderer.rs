//! What every tool implements.

use std::path::{Path, PathBuf};

use super::{Job, Outline, Output, Target};
use crate::trace::Result;

/// One tool's way from files to objects. All reading goes through `job.files`, which is what gets watched.
pub trait Renderer: Sync {
    /// The name by which another renderer asks for it, and which the explorer shows.
    fn name(&self) -> &'static str;

    /// What it looks for, in a few words.
    fn label(&self) -> &'static str;

    /// The targets that this tool sees among the repository's files, given as sorted absolute paths.
    /// It runs nothing and fetches nothing, and is quick: the explorer calls it again whenever what it read changes.
    fn discover(&self, job: &Job, paths: &[PathBuf]) -> Vec<Outline>;

    /// The files and folders that belong to this tool, so that they are not listed as loose manifests.
    fn covers(&self, _job: &Job, _paths: &[PathBuf]) -> Vec<PathBuf> {
        Vec::new()
    }

    /// Its targets for a folder, to suggest where the user named one that has no kustomization.
    fn suggest(&self, _job: &Job, _dir: &Path) -> Vec<Target> {
        Vec::new()
    }

    /// Whether `job.target` is one of its own.
    fn claim(&self, job: &Job) -> Claim;

    /// Renders a target that it claims, or what another renderer hands to it. An error with the code
    /// `UnknownTarget` gives the target up to the next claim, and [`Job::unclaimed`] does so without a word.
    fn render(&self, job: &Job) -> Result<Output>;
}

/// How sure a renderer is that a target is its own. The strongest claim wins, and between equal claims the name that
/// comes first in the alphabet. A renderer that loses a short spelling this way lists its target under a longer one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Claim {
    None,
    /// It takes the target if no other renderer claims it, if only to say what is wrong with it.
    Fallback,
    /// The name may be short for one of its own, and it leaves that to any other renderer that has the name.
    Abbreviation,
    /// The entry is of its kind, and only rendering tells whether that deploys the name.
    Possible,
    Certain,
    /// The repository's settings give it this very target.
    Configured,
}

impl Claim {
    pub fn certain_if(is_own: bool) -> Self {
        if is_own { Self::Certain } else { Self::None }
    }
}
