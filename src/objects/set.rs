//! Objects in order, indexed by identity.

use std::hash::BuildHasher;
use std::ops::Deref;

use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::{Id, Object};
use crate::trace::{Code, Problem, Result};

/// Below this many objects, other threads cost more than they save.
const PARALLEL_OBJECTS: usize = 256;

#[derive(Clone, Default)]
pub struct ObjectSet {
    objects: Vec<Object>,
    by_identity: Index,
    by_name: Index,
}

/// From the hash of a part of an identity to the objects that have or once had it. It may list too many, never too
/// few. It covers the first `covered` objects and catches up when asked, so bulk renames cost one rebuild at most.
#[derive(Clone, Default)]
struct Index {
    positions: FxHashMap<u64, SmallVec<[u32; 2]>>,
    covered: usize,
}

fn identity_hash(id: &Id) -> u64 {
    FxBuildHasher.hash_one((id.gvk.kind.as_str(), id.scope(), id.name.as_str()))
}

fn name_hash(id: &Id) -> u64 {
    FxBuildHasher.hash_one(id.name.as_str())
}

impl Index {
    /// In order, and each once.
    fn get(&mut self, objects: &[Object], hash: fn(&Id) -> u64, wanted: u64) -> SmallVec<[usize; 2]> {
        self.positions.reserve(objects.len() - self.covered);
        for at in std::mem::replace(&mut self.covered, objects.len())..objects.len() {
            self.add(objects, hash, at);
        }
        let mut found: SmallVec<_> = self.positions.get(&wanted).into_iter().flatten().map(|at| *at as usize).collect();
        found.sort_unstable();
        found.dedup();
        found
    }

    fn add(&mut self, objects: &[Object], hash: fn(&Id) -> u64, at: usize) {
        for id in objects[at].all_ids().filter(|_| at < self.covered) {
            let positions = self.positions.entry(hash(id)).or_default();
            if positions.last() != Some(&(at as u32)) {
                positions.push(at as u32);
            }
        }
    }

    fn forget(&mut self) {
        if self.covered > 0 {
            self.positions.clear();
            self.covered = 0;
        }
    }
}

impl ObjectSet {
    /// Adds an object, unless its identity is taken: then the error is the position of the holder.
    pub fn push(&mut self, object: Object) -> Result<(), usize> {
        if let Some(holder) = self.position(object.id()) {
            return Err(holder);
        }
        self.objects.push(object);
        Ok(())
    }

    /// Adds an object whose identity is known to be free.
    pub fn push_distinct(&mut self, object: Object) {
        self.objects.push(object);
    }

    /// The object that has this identity now.
    pub fn position(&mut self, id: &Id) -> Option<usize> {
        self.positions_ever(id).into_iter().find(|at| self.objects[*at].id().is(id))
    }

    /// The objects that have or once had this identity, in order.
    pub fn positions_ever(&mut self, id: &Id) -> SmallVec<[usize; 2]> {
        let mut found = self.by_identity.get(&self.objects, identity_hash, identity_hash(id));
        found.retain(|at| self.objects[*at].all_ids().any(|own| own.is(id)));
        found
    }

    /// In order, every object that has or once had this name, and perhaps a few others.
    pub fn candidates_named(&mut self, name: &str) -> SmallVec<[usize; 2]> {
        self.by_name.get(&self.objects, name_hash, FxBuildHasher.hash_one(name))
    }

    pub fn update<T>(&mut self, at: usize, change: impl FnOnce(&mut Object) -> T) -> T {
        let result = change(&mut self.objects[at]);
        self.by_identity.add(&self.objects, identity_hash, at);
        self.by_name.add(&self.objects, name_hash, at);
        result
    }

    /// Changes every object, in parallel where there are many. The error is that of the first object to fail.
    pub fn update_all(&mut self, change: impl Fn(&mut Object) -> Result<()> + Sync + Send) -> Result<()> {
        self.map_all(change).map(drop)
    }

    /// Like [`Self::update_all`], with a result for each object.
    pub fn map_all<T: Send>(&mut self, change: impl Fn(&mut Object) -> Result<T> + Sync + Send) -> Result<Vec<T>> {
        self.forget_index();
        if self.objects.len() < PARALLEL_OBJECTS {
            return self.objects.iter_mut().map(change).collect();
        }
        self.objects.par_iter_mut().map(change).collect::<Vec<_>>().into_iter().collect()
    }

    pub fn remove(&mut self, at: usize) -> Object {
        self.forget_index();
        self.objects.remove(at)
    }

    /// Refuses two objects with one identity, which a rename can leave behind.
    pub fn check_unique(&self) -> Result<()> {
        let mut holders = FxHashMap::with_capacity_and_hasher(self.objects.len(), FxBuildHasher);
        for object in &self.objects {
            let id = object.id();
            if let Some(first) = holders.insert((id.name.as_str(), id.scope(), &id.gvk), object) {
                return Err(duplicate(first, object));
            }
        }
        Ok(())
    }

    pub fn into_vec(self) -> Vec<Object> {
        self.objects
    }

    fn forget_index(&mut self) {
        self.by_identity.forget();
        self.by_name.forget();
    }
}

/// The error for two objects with one identity.
pub fn duplicate(first: &Object, second: &Object) -> Problem {
    let problem = Problem::error(Code::DuplicateObject, format!("there are two of {}", second.id()));
    if first.place() == second.place() {
        problem
            .related(first.place(), "defined once, here, and included twice")
            .hint("include it once, above the layers that share it, or merge the copies with --merge-diamonds")
    } else {
        problem
            .related(first.place(), format!("the first, defined as {}", Id::of(&first.birth().root)))
            .related(second.place(), format!("the second, defined as {}", Id::of(&second.birth().root)))
            .hint("rename or remove one; to change an object, use a patch")
    }
}

impl Deref for ObjectSet {
    type Target = [Object];

    fn deref(&self) -> &[Object] {
        &self.objects
    }
}

/// Takes the objects as they are: see [`ObjectSet::check_unique`].
impl From<Vec<Object>> for ObjectSet {
    fn from(objects: Vec<Object>) -> Self {
        Self { objects, ..Self::default() }
    }
}
