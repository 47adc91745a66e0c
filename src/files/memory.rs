//! A tree held in memory.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::path::{Path, PathBuf};

use super::{Entry, File, Files, Listing, ReadError};
use crate::trace::FileId;

/// Files by absolute path. A folder exists while it holds a file.
#[derive(Clone, Default)]
pub struct Memory {
    files: BTreeMap<PathBuf, File>,
}

impl Memory {
    pub fn write(&mut self, path: impl Into<PathBuf>, bytes: impl Into<Vec<u8>>) {
        let path = path.into();
        self.insert(path.clone(), File::new(FileId::new(path), bytes));
    }

    /// Adds a file that lives elsewhere, so that its places still name the original.
    pub fn insert(&mut self, path: PathBuf, file: File) {
        self.files.insert(path, file);
    }

    /// A whole tree under `/repo` in one string: a line `#: PATH` starts each file.
    #[cfg(test)]
    pub fn fixture(text: &str) -> Self {
        let mut memory = Self::default();
        for part in format!("\n{text}").replace("\n#: ", "\n\0").split('\0').skip(1) {
            let (name, body) = part.split_once('\n').unwrap_or((part, ""));
            memory.write(Path::new("/repo").join(name), body);
        }
        memory
    }

    fn below<'a>(&'a self, dir: &'a Path) -> impl Iterator<Item = &'a Path> {
        self.files
            .range::<Path, _>((Bound::Excluded(dir), Bound::Unbounded))
            .map_while(move |(path, _)| path.strip_prefix(dir).ok())
    }
}

impl Files for Memory {
    fn entry(&self, path: &Path) -> Entry {
        if self.files.contains_key(path) {
            Entry::File
        } else if path.parent().is_none() || self.below(path).next().is_some() {
            Entry::Dir
        } else {
            Entry::Missing
        }
    }

    fn read(&self, path: &Path) -> Result<File, ReadError> {
        self.files.get(path).cloned().ok_or_else(|| match self.entry(path) {
            Entry::Dir => ReadError::IsDir,
            _ => ReadError::Missing,
        })
    }

    fn list(&self, dir: &Path) -> Result<Listing, ReadError> {
        match self.entry(dir) {
            Entry::Dir => {}
            Entry::Missing => return Err(ReadError::Missing),
            _ => return Err(ReadError::NotDir),
        }
        let mut entries: Vec<_> = self
            .below(dir)
            .filter_map(|rest| {
                let mut parts = rest.iter();
                let name = parts.next()?.to_owned();
                Some((name, if parts.next().is_some() { Entry::Dir } else { Entry::File }))
            })
            .collect();
        entries.dedup();
        Ok(entries.into())
    }
}
