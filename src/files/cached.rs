//! Files that answer from memory until they are told to look again.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use parking_lot::RwLock;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Entry, File, Files, Listing, ReadError};

/// Keyed by the path's bytes, which hash several times faster than its components.
struct Answers<T>(RwLock<FxHashMap<OsString, T>>);

impl<T: Clone + PartialEq> Answers<T> {
    fn new() -> Self {
        Self(RwLock::default())
    }

    fn get(&self, path: &Path, ask: impl FnOnce() -> T) -> T {
        if let Some(answer) = self.0.read().get(path.as_os_str()) {
            return answer.clone();
        }
        let answer = ask();
        self.0.write().entry(path.into()).or_insert(answer).clone()
    }

    /// Asks again about `paths`, and adds to `changed` those whose answer differs.
    fn refresh(&self, paths: &[PathBuf], ask: impl Fn(&Path) -> T, changed: &mut FxHashSet<PathBuf>) {
        for path in paths {
            let Some(old) = self.0.read().get(path.as_os_str()).cloned() else { continue };
            let new = ask(path);
            if new != old {
                self.0.write().insert(path.into(), new);
                changed.insert(path.clone());
            }
        }
    }

    fn paths(&self) -> Vec<PathBuf> {
        self.0.read().keys().map(PathBuf::from).collect()
    }
}

/// A steady view of changing files: every render between two refreshes sees the same tree.
pub struct Cached<F> {
    inner: F,
    entries: Answers<Entry>,
    contents: Answers<Result<File, ReadError>>,
    listings: Answers<Result<Listing, ReadError>>,
}

impl<F: Files> Cached<F> {
    pub fn new(inner: F) -> Self {
        Self { inner, entries: Answers::new(), contents: Answers::new(), listings: Answers::new() }
    }

    /// Looks again at exactly these paths, and returns those that changed.
    pub fn refresh(&self, paths: &[PathBuf]) -> FxHashSet<PathBuf> {
        let mut changed = FxHashSet::default();
        self.entries.refresh(paths, |path| self.inner.entry(path), &mut changed);
        self.contents.refresh(paths, |path| self.inner.read(path), &mut changed);
        self.listings.refresh(paths, |path| self.inner.list(path), &mut changed);
        changed
    }

    /// Every path that was asked about.
    pub fn known_paths(&self) -> Vec<PathBuf> {
        let mut paths = [self.entries.paths(), self.contents.paths(), self.listings.paths()].concat();
        paths.sort_unstable_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
        paths.dedup();
        paths
    }
}

impl<F: Files> Files for Cached<F> {
    fn entry(&self, path: &Path) -> Entry {
        self.entries.get(path, || self.inner.entry(path))
    }

    fn read(&self, path: &Path) -> Result<File, ReadError> {
        self.contents.get(path, || self.inner.read(path))
    }

    fn list(&self, dir: &Path) -> Result<Listing, ReadError> {
        self.listings.get(dir, || self.inner.list(dir))
    }
}
