//! Trees mounted into one another. A file keeps the id of the real one, so that places and watching work.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Entry, File, Files, Listing, ReadError};

/// Files that several mounts can share.
pub type SharedFiles<'a> = Arc<dyn Files + 'a>;

impl<F: Files + ?Sized> Files for &F {
    fn entry(&self, path: &Path) -> Entry {
        (**self).entry(path)
    }

    fn read(&self, path: &Path) -> Result<File, ReadError> {
        (**self).read(path)
    }

    fn list(&self, dir: &Path) -> Result<Listing, ReadError> {
        (**self).list(dir)
    }
}

struct Mount<'a> {
    at: PathBuf,
    files: SharedFiles<'a>,
    from: PathBuf,
}

impl Mount<'_> {
    fn source_of(&self, path: &Path) -> Option<PathBuf> {
        let rest = path.strip_prefix(&self.at).ok()?;
        Some(if rest.as_os_str().is_empty() { self.from.clone() } else { self.from.join(rest) })
    }

    fn entry(&self, path: &Path) -> Entry {
        match self.source_of(path) {
            Some(source) => self.files.entry(&source),
            None if self.at.starts_with(path) => Entry::Dir,
            None => Entry::Missing,
        }
    }
}

/// A tree made of parts of others. Folders merge, a later file hides an earlier one, and nothing else exists.
#[derive(Default)]
pub struct Mounts<'a> {
    mounts: Vec<Mount<'a>>,
}

impl<'a> Mounts<'a> {
    /// Shows the file or folder `from` of `files` at the path `at`.
    pub fn mount(&mut self, at: impl Into<PathBuf>, files: SharedFiles<'a>, from: impl Into<PathBuf>) {
        self.mounts.push(Mount { at: at.into(), files, from: from.into() });
    }
}

impl Files for Mounts<'_> {
    fn entry(&self, path: &Path) -> Entry {
        let mut entries = self.mounts.iter().rev().map(|mount| mount.entry(path));
        entries.find(|entry| *entry != Entry::Missing).unwrap_or(Entry::Missing)
    }

    fn read(&self, path: &Path) -> Result<File, ReadError> {
        for mount in self.mounts.iter().rev() {
            match mount.source_of(path).map(|source| mount.files.read(&source)) {
                None if mount.at.starts_with(path) => return Err(ReadError::IsDir),
                None | Some(Err(ReadError::Missing | ReadError::NotDir)) => {}
                Some(answer) => return answer,
            }
        }
        Err(ReadError::Missing)
    }

    fn list(&self, dir: &Path) -> Result<Listing, ReadError> {
        match self.entry(dir) {
            Entry::Dir => {}
            Entry::Missing => return Err(ReadError::Missing),
            _ => return Err(ReadError::NotDir),
        }
        let mut entries = BTreeMap::new();
        for mount in &self.mounts {
            if let Some(source) = mount.source_of(dir) {
                match mount.files.list(&source) {
                    Ok(listing) => entries.extend(listing.iter().cloned()),
                    Err(ReadError::Missing | ReadError::NotDir) => {}
                    Err(error) => return Err(error),
                }
            } else if let Some(name) = mount.at.strip_prefix(dir).ok().and_then(|rest| rest.iter().next()) {
                let entry = mount.entry(&dir.join(name));
                entries.extend((entry != Entry::Missing).then(|| (name.to_owned(), entry)));
            }
        }
        Ok(entries.into_iter().collect())
    }
}

/// Files without the entries that `keep` refuses. It is asked about each path alone, not about its parents.
pub struct Filtered<'a, K> {
    files: SharedFiles<'a>,
    keep: K,
}

impl<'a, K: Fn(&Path, &Entry) -> bool + Send + Sync> Filtered<'a, K> {
    pub fn new(files: SharedFiles<'a>, keep: K) -> Self {
        Self { files, keep }
    }
}

impl<K: Fn(&Path, &Entry) -> bool + Send + Sync> Files for Filtered<'_, K> {
    fn entry(&self, path: &Path) -> Entry {
        let entry = self.files.entry(path);
        if entry != Entry::Missing && (self.keep)(path, &entry) { entry } else { Entry::Missing }
    }

    fn read(&self, path: &Path) -> Result<File, ReadError> {
        if self.entry(path) == Entry::Missing { Err(ReadError::Missing) } else { self.files.read(path) }
    }

    fn list(&self, dir: &Path) -> Result<Listing, ReadError> {
        if self.entry(dir) == Entry::Missing {
            return Err(ReadError::Missing);
        }
        let listing = self.files.list(dir)?;
        Ok(listing.iter().filter(|(name, entry)| (self.keep)(&dir.join(name), entry)).cloned().collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::files::Memory;

    fn names(files: &dyn Files, dir: &str) -> Vec<String> {
        files.list(Path::new(dir)).unwrap().iter().map(|(name, _)| name.to_string_lossy().into()).collect()
    }

    #[test]
    fn folders_merge_and_files_keep_their_real_names() {
        let files: SharedFiles = Arc::new(Memory::fixture("#: one/a\n#: one/b\n#: two/b\n#: two/c\n#: secret\n"));
        let mut mounts = Mounts::default();
        mounts.mount("/x/y", files.clone(), "/repo/one");
        mounts.mount("/x/y", files.clone(), "/repo/two");
        mounts.mount("/x/y/deep/d", files, "/repo/one/a");

        assert_eq!(names(&mounts, "/x"), ["y"]);
        assert_eq!(names(&mounts, "/x/y"), ["a", "b", "c", "deep"]);
        let real = |path: &str| mounts.read(Path::new(path)).map(|file| file.id.path());
        assert_eq!(real("/x/y/b"), Ok(Path::new("/repo/two/b")));
        assert_eq!(real("/x/y/deep/d"), Ok(Path::new("/repo/one/a")));
        assert_eq!(real("/x/y/deep"), Err(ReadError::IsDir));
        assert_eq!(real("/repo/secret"), Err(ReadError::Missing));
    }

    #[test]
    fn a_filtered_file_is_gone_from_every_view() {
        let files = Filtered::new(Arc::new(Memory::fixture("#: a\n#: b\n")), |path, _| !path.ends_with("b"));
        assert_eq!(names(&files, "/repo"), ["a"]);
        assert_eq!(files.read(Path::new("/repo/b")), Err(ReadError::Missing));
    }
}
