//! A small cache of what was made from files.

use std::hash::Hash;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::File;
use crate::trace::Result;

/// Two versions are kept of each thing, so that the working tree and a git revision do not evict one another.
const VERSIONS: usize = 2;

/// The latest values of each key, most recently used first.
#[derive(Debug)]
pub struct Recent<K, V>(Mutex<FxHashMap<K, SmallVec<[V; 1]>>>);

impl<K, V> Default for Recent<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Hash + Eq, V: Clone> Recent<K, V> {
    /// `fits` runs with no lock held: it may be slow, and a thread that waited for it could hold up the pool.
    pub fn find(&self, key: &K, fits: impl Fn(&V) -> bool) -> Option<V> {
        let versions = self.0.lock().get(key)?.clone();
        let at = versions.iter().position(fits)?;
        if at > 0 {
            self.0.lock().get_mut(key).into_iter().for_each(|versions| versions.reverse());
        }
        versions.into_iter().nth(at)
    }

    pub fn clear(&self) {
        self.0.lock().clear();
    }

    pub fn add(&self, key: K, value: V) {
        let mut all = self.0.lock();
        let versions = all.entry(key).or_default();
        let evicted = (versions.len() == VERSIONS).then(|| versions.pop());
        versions.insert(0, value);
        drop(all);
        drop(evicted);
    }
}

impl<K: Hash + Eq, T: Clone> Recent<K, (File, T)> {
    /// What `parse` makes of a file, for as long as its content is unchanged.
    pub fn parsed(&self, key: K, file: &File, parse: impl FnOnce() -> Result<T>) -> Result<T> {
        if let Some((_, parsed)) = self.find(&key, |(known, _)| known == file) {
            return Ok(parsed);
        }
        let parsed = parse()?;
        self.add(key, (file.clone(), parsed.clone()));
        Ok(parsed)
    }
}
