//! The files of a git revision, read from git's objects with no checkout.

mod commit;
mod git;
mod pinned;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use commit::Commit;
pub use pinned::Pinned;

use super::{Cached, Disk, Entry, File, Files, Listing, ReadError, Version, is_within};
use crate::trace::Result;

/// A commit, at the paths of the working tree. What git does not keep comes from the disk: all that lies outside the
/// repository, and the files that it ignores, such as a local `.env` or a vendor folder.
pub struct Revision {
    root: PathBuf,
    committed: Cached<Commit>,
    working_tree: Arc<dyn Files>,
    on_disk: Vec<PathBuf>,
    ignored: OnceLock<BTreeSet<PathBuf>>,
}

impl Revision {
    /// `root` is the top of a working tree, and `reference` anything by which git can name a commit.
    pub fn open(root: &Path, reference: &str) -> Result<Self> {
        Self::beside(Arc::new(Disk), root, reference)
    }

    /// Like [`Self::open`], and shares with `working_tree` the files that are the same in both.
    pub fn beside(working_tree: Arc<dyn Files>, root: &Path, reference: &str) -> Result<Self> {
        let hash = Self::resolve(root, reference)?;
        Ok(Self {
            root: root.to_owned(),
            committed: Cached::new(Commit::open(root, &hash, working_tree.clone())?),
            working_tree,
            on_disk: vec![root.join(".git")],
            ignored: OnceLock::new(),
        })
    }

    /// The full hash of the commit that `reference` names now.
    pub fn resolve(root: &Path, reference: &str) -> Result<String> {
        git::resolve(root, reference)
    }

    /// The repository's branches and tags, newest first; none if git cannot tell.
    pub fn references(root: &Path) -> Vec<String> {
        git::references(root)
    }

    /// The files that differ from HEAD or are new, sorted; none if git cannot tell.
    pub fn uncommitted(root: &Path) -> Vec<PathBuf> {
        git::uncommitted(root).unwrap_or_default()
    }

    /// Reads this folder from the disk even if it lies in the repository.
    pub fn with_disk_at(mut self, dir: Option<PathBuf>) -> Self {
        self.on_disk.extend(dir);
        self
    }

    /// For work that will go through the whole revision.
    pub fn read_all_folders(&self) {
        self.committed.inner().read_all_folders();
    }

    fn ignored(&self) -> &BTreeSet<PathBuf> {
        self.ignored.get_or_init(|| git::ignored(&self.root))
    }

    fn is_on_disk(&self, path: &Path) -> bool {
        !self.may_be_committed(path) || self.is_ignored(path)
    }

    fn may_be_committed(&self, path: &Path) -> bool {
        is_within(path, &self.root) && !self.on_disk.iter().any(|dir| is_within(path, dir))
    }

    fn is_ignored(&self, path: &Path) -> bool {
        self.committed.entry(path) == Entry::Missing
            && self.working_tree.entry(path) != Entry::Missing
            && (self.on_disk.iter().any(|dir| dir.starts_with(path))
                || path.ancestors().any(|above| self.ignored().contains(above)))
    }
}

impl Files for Revision {
    fn entry(&self, path: &Path) -> Entry {
        match self.may_be_committed(path).then(|| self.committed.entry(path)) {
            Some(entry) if entry != Entry::Missing || !self.is_ignored(path) => entry,
            _ => self.working_tree.entry(path),
        }
    }

    fn read(&self, path: &Path) -> Result<File, ReadError> {
        match self.may_be_committed(path).then(|| self.committed.read(path)) {
            Some(content) if content.is_ok() || !self.is_ignored(path) => content,
            _ => self.working_tree.read(path),
        }
    }

    fn version(&self) -> Option<Version> {
        self.committed.version()
    }

    fn list(&self, dir: &Path) -> Result<Listing, ReadError> {
        if self.is_on_disk(dir) {
            return self.working_tree.list(dir);
        }
        let committed = self.committed.list(dir)?;
        let mut entries = self.working_tree.list(dir).unwrap_or_default().to_vec();
        entries.retain(|(name, _)| {
            let is_committed = committed.binary_search_by(|(own, _)| own.cmp(name)).is_ok();
            let is_left_out = |path: PathBuf| self.on_disk.contains(&path) || self.ignored().contains(&path);
            !is_committed && is_left_out(dir.join(name))
        });
        if entries.is_empty() {
            return Ok(committed);
        }
        entries.extend_from_slice(&committed);
        entries.sort_by(|a, b| a.0.cmp(&b.0));
        Ok(entries.into())
    }
}
