//! A commit beside the working tree, for a source that is pinned to it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::commit::Commit;
use super::git;
use crate::files::{Cached, Disk, Entry, File, Files, Listing, ReadError};
use crate::trace::{FileId, Result, name_tree};

/// Its files have paths of their own, which read as `REFERENCE//PATH`, so that no line is taken for the working tree's.
pub struct Pinned {
    hash: String,
    root: PathBuf,
    working_tree: PathBuf,
    commit: Cached<Commit>,
}

impl Pinned {
    pub fn open(working_tree: &Path, reference: &str) -> Result<Self> {
        let hash = git::resolve(working_tree, reference)?;
        let top = working_tree.ancestors().last().unwrap_or(working_tree);
        let root = top.join("<git>").join(format!("{}@{hash}", reference.replace(['/', '\\'], "-")));
        name_tree(&root, reference);
        let commit = Cached::new(Commit::open(working_tree, &hash, Arc::new(Disk))?);
        Ok(Self { hash, root, working_tree: working_tree.to_owned(), commit })
    }

    pub fn hash(&self) -> &str {
        &self.hash
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    fn in_commit(&self, path: &Path) -> Result<PathBuf, ReadError> {
        let inside = path.strip_prefix(&self.root).map_err(|_| ReadError::Missing)?;
        Ok(self.working_tree.iter().chain(inside).collect())
    }
}

impl Files for Pinned {
    fn entry(&self, path: &Path) -> Entry {
        self.in_commit(path).map_or(Entry::Missing, |path| self.commit.entry(&path))
    }

    fn read(&self, path: &Path) -> Result<File, ReadError> {
        Ok(File { id: FileId::new(path), ..self.commit.read(&self.in_commit(path)?)? })
    }

    fn list(&self, dir: &Path) -> Result<Listing, ReadError> {
        self.commit.list(&self.in_commit(dir)?)
    }
}
