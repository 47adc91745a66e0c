//! Counting a build's objects without building them, so that one which would exhaust the memory is refused early.

use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use rustc_hash::FxHashMap;

use super::fields::Text;
use super::include::{Found, MAX_OBJECTS, child, find, over_limit};
use super::layer::Layer;
use crate::trace::{Problem, Result};

/// Each layer that an object passes through adds to its history, so this is what bounds the memory of a build.
const MAX_PASSES: usize = 500_000;
/// A build is counted once its bases have handed up this many objects. Most never do, and pay nothing.
const COUNT_AFTER: usize = 10_000;

#[derive(Default)]
pub struct Census {
    handed_up: AtomicUsize,
    refusal: OnceLock<Problem>,
}

#[derive(Clone, Copy, Default)]
struct Size {
    objects: usize,
    /// For each object, the layers that it passes through.
    passes: usize,
}

impl Census {
    pub fn check(&self) -> Result<()> {
        self.refusal.get().cloned().map_or(Ok(()), Err)
    }

    /// Notes that a base has handed `objects` up to `layer`.
    pub fn add(&self, layer: &Layer, objects: usize) -> Result<()> {
        let before = self.handed_up.fetch_add(objects, Ordering::Relaxed);
        if before < COUNT_AFTER
            && before + objects >= COUNT_AFTER
            && let Err(refusal) = size(layer.chain().last().unwrap_or(layer), &mut FxHashMap::default())
        {
            self.refusal.get_or_init(|| refusal);
        }
        self.check()
    }
}

/// An entry that cannot be read counts for nothing here: the build itself reports it.
fn size(layer: &Layer, known: &mut FxHashMap<PathBuf, Size>) -> Result<Size> {
    let kustomization = &layer.kustomization;
    let generators =
        ["configMapGenerator", "secretGenerator"].into_iter().filter_map(|key| kustomization.root.get(key));
    let generated = generators.map(|list| list.items().len()).sum();
    let mut total = Size { objects: generated, passes: generated };
    for entry in kustomization.resources.iter().chain(&kustomization.components) {
        let (own, may_merge) = size_of_entry(layer, entry, known)?;
        total = if may_merge && layer.context.options.merge_diamonds {
            Size { objects: total.objects.max(own.objects), passes: total.passes.max(own.passes + own.objects) }
        } else {
            Size { objects: total.objects + own.objects, passes: total.passes + own.passes + own.objects }
        };
        if total.objects > MAX_OBJECTS {
            return Err(over_limit(format!("a build holds at most {MAX_OBJECTS} objects")).at(entry.at));
        }
        if total.passes > MAX_PASSES {
            let rule = format!("a build's objects, times the layers that they pass through, are at most {MAX_PASSES}");
            return Err(over_limit(rule).at(entry.at));
        }
    }
    Ok(total)
}

/// With whether its objects keep their names, so that they may be the same as those of another entry.
fn size_of_entry(layer: &Layer, entry: &Text, known: &mut FxHashMap<PathBuf, Size>) -> Result<(Size, bool)> {
    match find(layer, entry) {
        Ok(Found::File(file)) => {
            let objects = layer.context.cache.objects(&file).map_or(0, |objects| objects.len());
            Ok((Size { objects, passes: 0 }, false))
        }
        Ok(Found::Folder(dir, checkout)) => {
            let Ok(base) = child(layer, entry, &dir, checkout.as_ref(), None) else { return Ok(Default::default()) };
            let own = match known.get(&dir) {
                Some(own) => *own,
                None => size(&base, known)?,
            };
            known.insert(dir.clone(), own);
            let renames =
                ["namePrefix", "nameSuffix", "namespace"].iter().any(|key| base.kustomization.root.get(key).is_some());
            Ok((own, !renames))
        }
        Err(_) => Ok(Default::default()),
    }
}
