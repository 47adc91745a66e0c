//! Which line brings an object into a build that the other side's build lacks.

use std::cell::RefCell;
use std::path::Path;

use rustc_hash::FxHashMap;

use crate::files::normalize;
use crate::kustomize::Log;
use crate::objects::Object;
use crate::render::Output;
use crate::trace::{FileId, Place};
use crate::yaml::Node;

/// The layers of the side that has the objects, beside those of the side that lacks them.
pub(super) struct Inclusions<'a> {
    /// By its kustomization: each layer, and the layer that includes it.
    own: FxHashMap<FileId, (&'a Log, Option<&'a Log>)>,
    other: FxHashMap<FileId, &'a Log>,
    /// By layer and file.
    answers: RefCell<FxHashMap<(FileId, FileId), Option<Place>>>,
}

impl<'a> Inclusions<'a> {
    pub fn new(own: &'a Output, other: &'a Output) -> Self {
        let logs = |output: &'a Output| output.facts.iter().flat_map(|facts| facts.logs());
        let mut layers: FxHashMap<_, _> = logs(own).map(|log| (log.kustomization.file, (log, None))).collect();
        for parent in logs(own) {
            layers.extend(parent.included().iter().map(|log| (log.kustomization.file, (&**log, Some(parent)))));
        }
        let other = logs(other).map(|log| (log.kustomization.file, log)).collect();
        Self { own: layers, other, answers: RefCell::default() }
    }

    /// The entry that only this side has, on the way to `object`. `None` where the object's own text is what differs.
    pub fn entry_for(&self, object: &Object) -> Option<Place> {
        let key = (object.birth().layer, object.place()?.file);
        *self.answers.borrow_mut().entry(key).or_insert_with(|| self.search(key.0, key.1))
    }

    fn search(&self, layer: FileId, file: FileId) -> Option<Place> {
        let (mut log, mut parent) = *self.own.get(&layer)?;
        let mut outermost = self.entry_only_here(log, file.path(), file == layer);
        // No layer is twice on the way to the top.
        for _ in 0..self.own.len() {
            let Some(including) = parent else { break };
            let had_it = self.other.get(&including.kustomization.file).is_some_and(|other| {
                other.included().iter().any(|included| included.kustomization.file == log.kustomization.file)
            });
            if !had_it {
                outermost = self.entry_only_here(including, log.kustomization.file.dir(), false).or(outermost);
            }
            (log, parent) = self.own[&including.kustomization.file];
        }
        outermost
    }

    /// The entry of `log` that leads to `path`, if the other side has that layer without the entry.
    fn entry_only_here(&self, log: &Log, path: &Path, is_generated: bool) -> Option<Place> {
        let other = self.other.get(&log.kustomization.file).filter(|_| !is_generated)?;
        let dir = log.kustomization.file.dir();
        let is_new = |entry: &&Node| other.entries().all(|old| old.text() != entry.text());
        let leads_there = |entry: &&Node| normalize(&dir.join(entry.text())) == path;
        if let Some(entry) = log.entries().find(leads_there) {
            // A controller lists the files of a bare folder itself, so such an entry is written nowhere.
            let is_written = entry.at != log.kustomization.root.at;
            return Some(entry).filter(|entry| is_written && is_new(entry))?.at;
        }
        // An address or a link does not spell the path that it leads to.
        let is_elsewhere = |entry: &&Node| {
            let local = normalize(&dir.join(entry.text()));
            local.extension() == path.extension() && log.included().iter().all(|layer| layer.dir != local)
                || entry.text().contains("://")
        };
        let mut new = log.entries().filter(is_new).filter(is_elsewhere);
        new.next().filter(|entry| new.next().is_none() && entry.at != log.kustomization.root.at)?.at
    }
}
