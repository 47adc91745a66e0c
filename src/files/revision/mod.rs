//! The files of a git revision, read from git's objects with no checkout.

mod commit;
mod git;
mod pinned;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use commit::Commit;
pub use pinned::Pinned;

use super::{Cached, Disk, Entry, File, Files, Listing, ReadError, Version};
use crate::trace::Result;

/// A commit, at the paths of the working tree. What git does not keep comes from the disk: all that lies outside the
/// repository, and the files that it ignores, such as a local `.env` or a vendor folder.
pub struct Revision {
    root: PathBuf,
    committed: Cached<Commit>,
    on_disk: Vec<PathBuf>,
    ignored: OnceLock<BTreeSet<PathBuf>>,
}

impl Revision {
    /// `root` is the top of a working tree, and `reference` anything by which git can name a commit.
    pub fn open(root: &Path, reference: &str) -> Result<Self> {
        let hash = Self::resolve(root, reference)?;
        Ok(Self {
            root: root.to_owned(),
            committed: Cached::new(Commit::open(root, &hash)?),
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

    /// Reads this folder from the disk even if it lies in the repository.
    pub fn with_disk_at(mut self, dir: Option<PathBuf>) -> Self {
        self.on_disk.extend(dir);
        self
    }

    fn ignored(&self) -> &BTreeSet<PathBuf> {
        self.ignored.get_or_init(|| git::ignored(&self.root))
    }

    fn is_on_disk(&self, path: &Path) -> bool {
        if !path.starts_with(&self.root) || self.on_disk.iter().any(|dir| path.starts_with(dir)) {
            return true;
        }
        self.committed.entry(path) == Entry::Missing
            && Disk.entry(path) != Entry::Missing
            && (self.on_disk.iter().any(|dir| dir.starts_with(path))
                || path.ancestors().any(|above| self.ignored().contains(above)))
    }

    fn source(&self, path: &Path) -> &dyn Files {
        if self.is_on_disk(path) { &Disk } else { &self.committed }
    }
}

impl Files for Revision {
    fn entry(&self, path: &Path) -> Entry {
        self.source(path).entry(path)
    }

    fn read(&self, path: &Path) -> Result<File, ReadError> {
        self.source(path).read(path)
    }

    fn version(&self) -> Option<Version> {
        self.committed.version()
    }

    fn list(&self, dir: &Path) -> Result<Listing, ReadError> {
        if self.is_on_disk(dir) {
            return Disk.list(dir);
        }
        let mut entries = self.committed.list(dir)?.to_vec();
        let below = self.ignored().range(dir.to_owned()..).take_while(|path| path.starts_with(dir));
        let untracked = below.chain(&self.on_disk).filter(|path| path.parent() == Some(dir));
        entries.extend(untracked.filter_map(|path| Some((path.file_name()?.to_owned(), Disk.entry(path)))));
        entries.retain(|(_, entry)| *entry != Entry::Missing);
        entries.sort_by(|a, b| a.0.cmp(&b.0));
        entries.dedup_by(|a, b| a.0 == b.0);
        Ok(entries.into())
    }
}
