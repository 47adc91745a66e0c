//! A long list of `resources` is loaded again only where an entry's own reads have changed.

use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::Kustomization;
use super::cache::LayerKey;
use super::fields::Text;
use super::include::{Loaded, load};
use super::layer::Layer;
use super::specs::ChosenSchema;
use crate::files::{Reader, Reads};
use crate::objects::Object;
use crate::trace::{OrAt, Result};

/// A shorter list is not worth the memory. Tests have only short ones.
const FEWEST_ENTRIES: usize = if cfg!(test) { 1 } else { 32 };

/// What each entry of a kustomization's `resources` gave, and all that this depends on.
pub struct LoadedList {
    /// The layer and those above it, which decide what is a cycle and which namespace a chart gets.
    chain: Vec<(LayerKey, Arc<Kustomization>)>,
    schema: Option<ChosenSchema>,
    entries: Vec<(Arc<Reads>, Result<Loaded>)>,
    are_distinct: bool,
}

pub struct Loading {
    /// By entry.
    pub loaded: Vec<Result<Loaded>>,
    /// Whether it is known that no two of their objects have one identity.
    pub are_distinct: bool,
}

impl LoadedList {
    fn fits(&self, layer: &Layer, schema: Option<&ChosenSchema>) -> bool {
        let is_same = |((key, kustomization), own): (&(LayerKey, Arc<Kustomization>), &Layer)| {
            Arc::ptr_eq(kustomization, &own.kustomization) && *key == own.key()
        };
        self.schema.as_ref() == schema
            && self.chain.len() == layer.chain().count()
            && self.chain.iter().zip(layer.chain()).all(is_same)
    }

    /// Whether the entries that were loaded anew give objects of the same identities as they did.
    fn has_same_identities(&self, entries: &[(Arc<Reads>, Result<Loaded>)]) -> bool {
        self.entries.iter().zip(entries).all(|((old_reads, old), (new_reads, new))| {
            Arc::ptr_eq(old_reads, new_reads)
                || objects(old).iter().map(Object::id).eq(objects(new).iter().map(Object::id))
        })
    }
}

/// Loads `entries` in parallel.
pub fn load_all(layer: &Layer, entries: &[Text], schema: Option<&ChosenSchema>) -> Loading {
    let load = |layer: &Layer, entry: &Text| load(layer, entry, schema).through(entry.at);
    if entries.len() < FEWEST_ENTRIES || !std::ptr::eq(entries, layer.kustomization.resources.as_slice()) {
        let loaded = match entries.len() {
            ..2 => entries.iter().map(|entry| load(layer, entry)).collect(),
            _ => entries.par_iter().with_max_len(8).map(|entry| load(layer, entry)).collect(),
        };
        return Loading { loaded, are_distinct: false };
    }
    let cache = layer.context.cache;
    let files = layer.files.unrecorded();
    let last = cache.loaded_list(&layer.key(), |last| last.fits(layer, schema));
    let kept = |index: usize| {
        let (reads, loaded) = &last.as_ref()?.entries[index];
        let loaded = loaded.as_ref().ok().filter(|_| reads.still_hold(files))?;
        let counted = match loaded {
            Loaded::Base(base) => layer.context.census.add(layer, base.objects.len()),
            Loaded::Objects(_) => Ok(()),
        };
        Some((reads.clone(), counted.map(|()| loaded.clone()).through(entries[index].at)))
    };
    let load_anew = |index: usize| {
        let reader = Reader::new(files);
        let loaded = load(&Layer { files: &reader, ..layer.clone() }, &entries[index]);
        (reader.finish(), loaded)
    };
    let indices = (0..entries.len()).into_par_iter().with_max_len(8);
    let all: Vec<_> = indices.map(|index| kept(index).unwrap_or_else(|| load_anew(index))).collect();

    all.iter().for_each(|(reads, _)| layer.files.include(reads.clone()));
    let are_distinct = match last.filter(|last| last.has_same_identities(&all)) {
        Some(last) => last.are_distinct,
        None => {
            let mut seen = FxHashSet::default();
            let mut ids = all.iter().flat_map(|(_, loaded)| objects(loaded)).map(Object::id);
            ids.all(|id| seen.insert((id.name.as_str(), id.scope(), &id.gvk)))
        }
    };
    let loaded = all.iter().map(|(_, loaded)| loaded.clone()).collect();
    let chain = layer.chain().map(|own| (own.key(), own.kustomization.clone())).collect();
    // A cancelled build may have kept entries that a fetch has since outdated.
    if !layer.context.host.cancel.is_cancelled() {
        cache.add_loaded_list(layer.key(), LoadedList { chain, schema: schema.cloned(), entries: all, are_distinct });
    }
    Loading { loaded, are_distinct }
}

fn objects(loaded: &Result<Loaded>) -> &[Object] {
    loaded.as_ref().map_or(&[], Loaded::objects)
}
