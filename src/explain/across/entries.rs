//! The entries of a kustomization that decide something without being the place of a value.

use std::path::PathBuf;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::files::normalize;
use crate::kustomize::{Log, is_kustomization_file};
use crate::objects::Object;
use crate::render::Output;
use crate::trace::{FileId, Place};
use crate::yaml::Node;

/// One kustomization, as a part of one build.
pub(super) struct Entries<'a> {
    log: &'a Log,
    /// The line that lists each file or folder.
    paths: FxHashMap<PathBuf, Place>,
    /// By its kustomization, each layer that an entry leads to.
    layers: FxHashMap<FileId, Below>,
}

#[derive(Clone, Copy)]
struct Below {
    entry: Place,
    /// Whether the entry is one of `components`.
    is_component: bool,
    /// Whether the build reaches the layer in another way too.
    is_shared: bool,
}

impl<'a> Entries<'a> {
    /// `None` unless `file` is a kustomization that took part in `output`.
    pub fn of(file: FileId, output: &'a Output) -> Option<Self> {
        if !is_kustomization_file(file.path()) {
            return None;
        }
        let logs: Vec<_> = output.facts.iter().flat_map(|facts| facts.logs()).collect();
        let log = *logs.iter().find(|log| log.kustomization.file == file)?;
        let written = log.entries().filter_map(|entry| Some((entry.text(), entry.at.filter(|at| at.file == file)?)));
        let paths = written.map(|(text, at)| (normalize(&log.dir.join(text)), at)).collect();

        let shared = included_by_several(&logs);
        let mut entries = Self { log, paths, layers: FxHashMap::default() };
        for included in log.included() {
            if let Some(&entry) = entries.paths.get(&included.dir) {
                let below = Below { entry, is_component: included.kustomization.is_component, is_shared: false };
                entries.add(included, below, &shared);
            }
        }
        Some(entries)
    }

    fn add(&mut self, log: &Log, mut below: Below, shared: &FxHashSet<FileId>) {
        let layer = log.kustomization.file;
        below.is_shared |= shared.contains(&layer);
        if self.layers.contains_key(&layer) {
            return;
        }
        self.layers.insert(layer, below);
        log.included().iter().for_each(|included| self.add(included, below, shared));
    }

    /// The entry that brings an object into the build, where that is certain.
    pub fn bringing(&self, object: &Object) -> Option<Place> {
        let own = self.log.kustomization.file;
        let birth = object.birth().layer;
        if birth == own {
            return self.paths.get(object.place()?.file.path()).copied();
        }
        let born_below = self.layers.get(&birth)?;
        if !born_below.is_shared {
            return Some(born_below.entry);
        }
        // A shared base gives several copies, and only the layers that wrote to one tell which way it came.
        let writers = || object.stages().iter().map(|stage| stage.layer);
        let mut ways = writers().filter_map(|layer| self.layers.get(&layer));
        match ways.find(|way| !way.is_shared && !way.is_component) {
            Some(way) => Some(way.entry),
            None => writers().any(|layer| layer == own).then_some(born_below.entry),
        }
    }

    /// The entry of `components` that has this layer applied.
    pub fn applying(&self, layer: FileId) -> Option<Place> {
        self.layers.get(&layer).filter(|below| below.is_component && !below.is_shared).map(|below| below.entry)
    }

    /// The values of the `images` entry at this place, each of which gives a part of an image.
    pub fn image_parts(&self, entry: Place) -> Vec<&Node> {
        let images = self.log.kustomization.root.items_at(&["images"]);
        let Some(image) = images.iter().find(|image| image.at == Some(entry)) else { return Vec::new() };
        ["newName", "newTag", "digest", "tagSuffix"].into_iter().filter_map(|key| image.get(key)).collect()
    }
}

/// The kustomizations that more than one other includes.
fn included_by_several(logs: &[&Log]) -> FxHashSet<FileId> {
    let mut first_includer = FxHashMap::default();
    let mut shared = FxHashSet::default();
    for log in logs {
        let includer = log.kustomization.file;
        for included in log.included() {
            let file = included.kustomization.file;
            if *first_includer.entry(file).or_insert(includer) != includer {
                shared.insert(file);
            }
        }
    }
    shared
}
