//! Files in memory.

use std::fmt;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use super::{Error, ROOT, ROOT_NAME, Rendered};
use crate::files::{Memory, normalize};
use crate::render::{Session, Target};
use crate::renderers::RENDERERS;
use crate::trace::{Cancel, Problem, Severity, name_tree};

/// A repository held in memory.
///
/// It remembers what it has parsed and built, so rendering again after a [`write`](Self::write) redoes only what that
/// file affects. A clone has files of its own. Any number of threads may render at once.
#[derive(Clone)]
pub struct Tree {
    files: Memory,
    session: Arc<Session>,
}

impl Tree {
    /// A tree with no files.
    pub fn new() -> Self {
        name_tree(Path::new(ROOT), ROOT_NAME);
        Self { files: Memory::default(), session: Arc::new(Session::new(ROOT, RENDERERS)) }
    }

    /// Adds or replaces a file. Its path starts at the top of the tree, above which `..` cannot lead.
    pub fn write(&mut self, path: impl AsRef<Path>, contents: impl Into<Vec<u8>>) -> &mut Self {
        let path = normalize(path.as_ref());
        let inside: PathBuf = path.components().filter(|part| matches!(part, Component::Normal(_))).collect();
        self.files.write(Path::new(ROOT).join(inside), contents);
        self
    }

    /// Renders a target, spelled as on the command line from the top of the tree: a kustomization's folder, a file,
    /// `DIR:@plain`, `DIR:@package`, `channels/stable:PACKAGE` and so on. A `.overlens.yaml` in the tree applies.
    ///
    /// Jsonnet runs on a thread of this process, where a program that exhausts the stack or the memory ends the
    /// process. Render only jsonnet that you trust.
    ///
    /// # Errors
    ///
    /// Whatever would make `overlens build` fail, which includes any target that needs a program or a download.
    ///
    /// ```
    /// let mut tree = overlens::Tree::new();
    /// tree.write("app/kustomization.yaml", "resources:\n- missing.yaml\n");
    ///
    /// let error = tree.render("app").unwrap_err();
    /// assert_eq!(error.code(), "file-missing");
    /// assert_eq!(error.to_string(), "app/kustomization.yaml:2:3: app/missing.yaml does not exist");
    /// ```
    pub fn render(&self, target: &str) -> Result<Rendered, Error> {
        let target = Target::parse(target, Path::new(ROOT), &self.files).map_err(Error::of)?;
        let output = self.session.render(&self.files, &target, &Cancel::default()).outcome;
        let output = output.map_err(|problem| self.error(problem))?;
        match output.findings.iter().find(|finding| finding.severity == Severity::Error) {
            Some(finding) => Err(self.error(finding.clone())),
            None => Ok(Rendered::new(output)),
        }
    }

    /// Errors get logged, so they quote no secret.
    fn error(&self, mut problem: Problem) -> Error {
        let details = &mut *problem;
        for text in details.hints.iter_mut().chain([&mut details.message]) {
            *text = self.session.redactor.redact(text).into_owned();
        }
        Error::of(problem)
    }
}

impl Default for Tree {
    fn default() -> Self {
        Self::new()
    }
}

/// The files are left out: they may hold secrets.
impl fmt::Debug for Tree {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tree").finish_non_exhaustive()
    }
}
