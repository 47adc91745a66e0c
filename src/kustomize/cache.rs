//! Parsed files by content, and finished layers by what they read.

use std::ffi::OsString;
use std::hash::Hash;
use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::layer::Inherited;
use super::replay::{Recording, Sweep};
use super::state::Finished;
use super::{Kustomization, Options};
use crate::files::{File, Files, Reads};
use crate::objects::read_objects;
use crate::trace::{FileId, Result};
use crate::yaml::{Dialect, Node, load};

/// Two versions are kept of each thing, so that the working tree and a git revision do not evict one another.
const VERSIONS: usize = 2;

/// The latest values of each key, most recently used first.
struct Recent<K, V>(Mutex<FxHashMap<K, SmallVec<[V; VERSIONS]>>>);

impl<K, V> Default for Recent<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Hash + Eq, V: Clone> Recent<K, V> {
    /// `fits` runs with no lock held: it may be slow, and a thread that waited for it could hold up the pool.
    fn find(&self, key: &K, fits: impl Fn(&V) -> bool) -> Option<V> {
        let versions = self.0.lock().get(key)?.clone();
        let at = versions.iter().position(fits)?;
        if at > 0 {
            self.0.lock().get_mut(key).into_iter().for_each(|versions| versions.reverse());
        }
        versions.into_iter().nth(at)
    }

    fn add(&self, key: K, value: V) {
        let mut all = self.0.lock();
        let versions = all.entry(key).or_default();
        let evicted = (versions.len() == VERSIONS).then(|| versions.pop());
        versions.insert(0, value);
        drop(all);
        drop(evicted);
    }
}

impl<K: Hash + Eq, T: Clone> Recent<K, (File, T)> {
    fn parsed(&self, key: K, file: &File, parse: impl FnOnce() -> Result<T>) -> Result<T> {
        if let Some((_, parsed)) = self.find(&key, |(known, _)| known == file) {
            return Ok(parsed);
        }
        let parsed = parse()?;
        self.add(key, (file.clone(), parsed.clone()));
        Ok(parsed)
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct LayerKey {
    pub dir: OsString,
    pub file: FileId,
    pub options: Arc<Options>,
    pub inherited: Inherited,
}

type Documents = (File, Arc<[Node]>);

#[derive(Default)]
pub struct Cache {
    documents: Recent<(FileId, Dialect), Documents>,
    objects: Recent<FileId, Documents>,
    kustomizations: Recent<FileId, (File, Arc<Kustomization>)>,
    layers: Recent<LayerKey, (Arc<Reads>, Arc<Finished>)>,
    recordings: Recent<(LayerKey, Sweep), Arc<Recording>>,
}

impl Cache {
    pub fn documents(&self, file: &File, dialect: Dialect) -> Result<Arc<[Node]>> {
        self.documents.parsed((file.id, dialect), file, || Ok(load(file, dialect)?.into()))
    }

    /// The objects in a file, its lists unwrapped.
    pub fn objects(&self, file: &File) -> Result<Arc<[Node]>> {
        self.objects
            .parsed(file.id, file, || Ok(read_objects(self.documents(file, Dialect::Resources)?.to_vec())?.into()))
    }

    pub fn kustomization(&self, file: &File) -> Result<Arc<Kustomization>> {
        self.kustomizations.parsed(file.id, file, || {
            let root = self.documents(file, Dialect::FirstDocument)?.first().cloned();
            Kustomization::new(root.unwrap_or_else(|| Node::null(None)), file.id).map(Arc::new)
        })
    }

    pub fn layer(
        &self,
        key: &LayerKey,
        files: &dyn Files,
        fits: impl Fn(&Finished) -> bool,
    ) -> Option<(Arc<Reads>, Arc<Finished>)> {
        self.layers.find(key, |(reads, finished)| fits(finished) && reads.still_hold(files))
    }

    pub fn add_layer(&self, key: LayerKey, reads: Arc<Reads>, finished: Arc<Finished>) {
        self.layers.add(key, (reads, finished));
    }

    pub fn recording(&self, key: &(LayerKey, Sweep), fits: impl Fn(&Recording) -> bool) -> Option<Arc<Recording>> {
        self.recordings.find(key, |recording| fits(recording))
    }

    pub fn add_recording(&self, key: (LayerKey, Sweep), recording: Recording) {
        self.recordings.add(key, Arc::new(recording));
    }

    pub fn forget_layers(&self) {
        self.recordings.0.lock().clear();
        self.layers.0.lock().clear();
    }
}
