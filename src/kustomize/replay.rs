//! Steps that go over every object are run again only on those that an edit changed.
//!
//! One edit in a fleet of thousands rebuilds the layers above it, with all but a few of their objects the very same
//! as last time. Those get last time's result, which also lets a diff skip them by pointer.

use std::hash::BuildHasher;
use std::sync::Arc;

use rustc_hash::{FxBuildHasher, FxHashSet};
use smallvec::SmallVec;

use super::layer::Layer;
use super::specs::ChosenSchema;
use super::{Kustomization, Specs, annotations};
use crate::objects::{Object, ObjectSet};
use crate::trace::Result;

/// A smaller layer is not worth the memory. Tests have only small ones.
pub const FEWEST_OBJECTS: usize = if cfg!(test) { 1 } else { 64 };

/// A step that keeps the objects and their order.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Pass {
    /// Namespace, prefix, suffix, labels and annotations.
    Metadata,
    Hashes,
    References,
}

/// All but the objects that a pass's result depends on.
pub struct Terms {
    pub kustomization: Option<Arc<Kustomization>>,
    pub specs: Specs,
    pub schema: Option<ChosenSchema>,
}

/// The names by which one object looked for others, as hashes.
#[derive(Clone, Default)]
pub struct Lookups(SmallVec<[u32; 4]>);

pub struct Recording {
    terms: Terms,
    before: Vec<Object>,
    after: Vec<Object>,
    lookups: Vec<Lookups>,
}

impl Lookups {
    pub fn note(&mut self, name: &str) {
        self.0.push(hash(name));
    }
}

fn hash(name: &str) -> u32 {
    FxBuildHasher.hash_one(name) as u32
}

impl Pass {
    /// Whether `new` can take the place of `old` with no effect on an object that did not look for either.
    fn is_stand_in(self, old: &Object, new: &Object) -> bool {
        let was = old.id();
        let is = new.id();
        match self {
            // With equal identities, no two that were apart can come to collide.
            Self::Metadata | Self::Hashes => {
                was == is && annotations::is_from_helm(old) == annotations::is_from_helm(new)
            }
            // A reference goes by which namespaces any object has moved between.
            Self::References => {
                old.original_id() == new.original_id() && was.gvk == is.gvk && was.namespace == is.namespace
            }
        }
    }

    /// `step` is given the objects to work on, and all as they were before it. It returns the lookups of each, if any.
    pub fn run(
        self,
        layer: &Layer,
        terms: Terms,
        objects: &mut ObjectSet,
        step: impl FnOnce(&mut ObjectSet, &[Object]) -> Result<Vec<Lookups>>,
    ) -> Result<()> {
        let before = objects.to_vec();
        if before.len() < FEWEST_OBJECTS {
            return step(objects, &before).map(drop);
        }
        let cache = layer.context.cache;
        let key = (layer.key(), self);
        let lookups = match cache.recording(&key, |last| last.fits(self, &terms, &before)) {
            None => step(objects, &before)?,
            Some(last) => {
                let stale = last.stale(&before);
                let mut redone = ObjectSet::from(Vec::from_iter(stale.iter().map(|at| before[*at].clone())));
                let lookups = spliced(&last.lookups, &stale, step(&mut redone, &before)?);
                *objects = spliced(&last.after, &stale, redone.into_vec()).into();
                lookups
            }
        };
        cache.add_recording(key, Recording { terms, before, after: objects.to_vec(), lookups });
        Ok(())
    }
}

impl Recording {
    fn fits(&self, pass: Pass, terms: &Terms, objects: &[Object]) -> bool {
        self.terms.kustomization.as_ref().map(Arc::as_ptr) == terms.kustomization.as_ref().map(Arc::as_ptr)
            && self.terms.specs == terms.specs
            && self.terms.schema == terms.schema
            && self.before.len() == objects.len()
            && self.before.iter().zip(objects).all(|(old, new)| old.shares(new) || pass.is_stand_in(old, new))
    }

    /// The positions of the objects that have changed, and of those that looked for one of them.
    fn stale(&self, objects: &[Object]) -> Vec<usize> {
        let has_changed = |at: &usize| !self.before[*at].shares(&objects[*at]);
        let changed = (0..objects.len()).filter(has_changed).flat_map(|at| [&self.before[at], &objects[at]]);
        let names: FxHashSet<_> = changed.flat_map(Object::all_ids).map(|id| hash(&id.name)).collect();
        let looked =
            |at: &usize| self.lookups.get(*at).is_some_and(|own| own.0.iter().any(|name| names.contains(name)));
        (0..objects.len()).filter(|at| has_changed(at) || looked(at)).collect()
    }
}

fn spliced<T: Clone>(old: &[T], positions: &[usize], new: Vec<T>) -> Vec<T> {
    let mut all = old.to_vec();
    positions.iter().zip(new).for_each(|(at, item)| all[*at] = item);
    all
}
