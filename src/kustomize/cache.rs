//! Kustomizations and objects by content, and finished layers by what they read.

use std::ffi::OsString;
use std::sync::Arc;

use parking_lot::Mutex;

use super::finish::Finishing;
use super::layer::Inherited;
use super::loaded_list::LoadedList;
use super::name_refs::Renamed;
use super::replay::{Pass, Recording};
use super::state::Finished;
use super::{Kustomization, Options};
use crate::files::{File, Files, Reads, Recent};
use crate::objects::read_objects;
use crate::trace::{FileId, Result};
use crate::yaml::{Dialect, DocumentCache, Node};

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct LayerKey {
    pub dir: OsString,
    pub file: FileId,
    pub options: Arc<Options>,
    /// `None` where nothing is inherited, as in most builds.
    pub inherited: Option<Box<Inherited>>,
}

type Documents = (File, Arc<[Node]>);

#[derive(Default)]
pub struct Cache {
    documents: Arc<DocumentCache>,
    options: Mutex<Option<Arc<Options>>>,
    objects: Recent<FileId, Documents>,
    kustomizations: Recent<FileId, (File, Arc<Kustomization>)>,
    layers: Recent<LayerKey, (Arc<Reads>, Arc<Finished>)>,
    lists: Recent<LayerKey, Arc<LoadedList>>,
    renamed: Recent<LayerKey, Arc<Renamed>>,
    finishings: Recent<LayerKey, Arc<Finishing>>,
    recordings: Recent<(LayerKey, Pass), Arc<Recording>>,
}

impl Cache {
    pub fn new(documents: Arc<DocumentCache>) -> Self {
        Self { documents, ..Self::default() }
    }

    /// A copy that the keys of all builds share, for as long as their options are the same.
    pub fn shared_options(&self, options: &Options) -> Arc<Options> {
        let mut last = self.options.lock();
        last.take_if(|last| **last != *options);
        last.get_or_insert_with(|| Arc::new(options.clone())).clone()
    }

    pub fn documents(&self, file: &File, dialect: Dialect) -> Result<Arc<[Node]>> {
        self.documents.get(file, dialect)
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

    pub fn loaded_list(&self, key: &LayerKey, fits: impl Fn(&LoadedList) -> bool) -> Option<Arc<LoadedList>> {
        self.lists.find(key, |list| fits(list))
    }

    pub fn add_loaded_list(&self, key: LayerKey, list: LoadedList) {
        self.lists.add(key, Arc::new(list));
    }

    /// The last index of a build's renamed objects if it `fits`, or else a new one.
    pub fn renamed(&self, key: LayerKey, fits: impl Fn(&Renamed) -> bool, make: impl Fn() -> Renamed) -> Arc<Renamed> {
        self.renamed.find(&key, |renamed| fits(renamed)).unwrap_or_else(|| {
            let renamed = Arc::new(make());
            self.renamed.add(key, renamed.clone());
            renamed
        })
    }

    pub fn finishing(&self, key: &LayerKey, fits: impl Fn(&Finishing) -> bool) -> Option<Arc<Finishing>> {
        self.finishings.find(key, |finishing| fits(finishing))
    }

    pub fn add_finishing(&self, key: LayerKey, finishing: Finishing) {
        self.finishings.add(key, Arc::new(finishing));
    }

    pub fn recording(&self, key: &(LayerKey, Pass), fits: impl Fn(&Recording) -> bool) -> Option<Arc<Recording>> {
        self.recordings.find(key, |recording| fits(recording))
    }

    pub fn add_recording(&self, key: (LayerKey, Pass), recording: Recording) {
        self.recordings.add(key, Arc::new(recording));
    }

    pub fn forget_layers(&self) {
        self.lists.clear();
        self.renamed.clear();
        self.finishings.clear();
        self.recordings.clear();
        self.layers.clear();
    }
}
