//! The verdicts on objects, kept from one check to the next.

use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::objects::Object;
use crate::schema::{CustomSchema, Fault, Release};
use crate::yaml::Node;

/// Trees are immutable and shared, so an object that did not change is found by its address. A clone is the same memo.
#[derive(Clone, Debug, Default)]
pub struct Memo(Arc<Mutex<Verdicts>>);

/// The addresses of an object's tree and of its schema's.
type Key = (usize, Option<usize>, Release);

#[derive(Debug, Default)]
struct Verdicts {
    by_key: FxHashMap<Key, Verdict>,
    #[cfg(test)]
    computed: usize,
}

#[derive(Debug)]
struct Verdict {
    faults: Option<Vec<Fault>>,
    is_used: bool,
    /// Held so that no other tree can get these addresses.
    _trees: (Node, Option<Node>),
}

impl Memo {
    pub(super) fn get(
        &self,
        object: &Object,
        schema: Option<&CustomSchema>,
        release: Release,
        validate: impl FnOnce() -> Option<Vec<Fault>>,
    ) -> Option<Vec<Fault>> {
        let address = |tree: &Node| tree.entries().as_ptr().addr();
        let key = (address(object.root()), schema.map(|schema| address(&schema.root)), release);
        if let Some(verdict) = self.0.lock().by_key.get_mut(&key) {
            verdict.is_used = true;
            return verdict.faults.clone();
        }
        let faults = validate();
        let trees = (object.root().clone(), schema.map(|schema| schema.root.clone()));
        let mut verdicts = self.0.lock();
        verdicts.by_key.insert(key, Verdict { faults: faults.clone(), is_used: true, _trees: trees });
        #[cfg(test)]
        {
            verdicts.computed += 1;
        }
        faults
    }

    /// Drops the verdicts that nothing asked for since the last call.
    pub(super) fn forget_unused(&self) {
        self.0.lock().by_key.retain(|_, verdict| std::mem::take(&mut verdict.is_used));
    }

    #[cfg(test)]
    pub(super) fn computed(&self) -> usize {
        self.0.lock().computed
    }
}
