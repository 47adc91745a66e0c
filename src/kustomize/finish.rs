//! The last steps of a build: which objects are printed, in what order, and their last touches.

use std::sync::Arc;

use rayon::prelude::*;

use super::layer::Layer;
use super::replay::FEWEST_OBJECTS;
use super::{Kustomization, annotations, metadata, sort};
use crate::objects::{Object, ObjectSet, RemovedObject};
use crate::trace::Result;
use crate::yaml::check_printable;

/// The objects of a build before these steps, and after.
pub struct Finishing {
    kustomization: Arc<Kustomization>,
    before: Vec<Object>,
    printed: Vec<Object>,
    local: Vec<RemovedObject>,
}

/// The objects to print, and those that are marked as local configuration.
pub fn run(root: &Layer, objects: ObjectSet) -> Result<(Vec<Object>, Vec<RemovedObject>)> {
    if objects.len() < FEWEST_OBJECTS {
        return finish_all(root, objects);
    }
    let cache = root.context.cache;
    let before = objects.to_vec();
    let last = cache.finishing(&root.key(), |last| last.fits(root, &before));
    let (printed, local) = match last.and_then(|last| last.with_changes(root, &before)) {
        Some(replayed) => replayed,
        None => finish_all(root, objects)?,
    };
    let kustomization = root.kustomization.clone();
    cache
        .add_finishing(root.key(), Finishing { kustomization, before, printed: printed.clone(), local: local.clone() });
    Ok((printed, local))
}

fn finish_all(root: &Layer, objects: ObjectSet) -> Result<(Vec<Object>, Vec<RemovedObject>)> {
    objects.check_unique()?;
    let (mut objects, local) = annotations::split_off_local(objects.into_vec())?;
    sort::apply(&mut objects, root.kustomization.sort.as_ref(), root.context.options.keep_order)?;
    let first_error = objects.par_iter_mut().with_max_len(8).find_map_first(|object| touch_up(root, object).err());
    first_error.map_or(Ok((objects, local)), Err)
}

fn touch_up(root: &Layer, object: &mut Object) -> Result<()> {
    annotations::finish(object, root.kustomization.metadata);
    metadata::add_managed_by(object, &root.kustomization, &root.context.options)?;
    check_printable(object.root())
}

impl Finishing {
    /// With the same identities, the objects are as distinct as last time, and in the same order.
    fn fits(&self, root: &Layer, objects: &[Object]) -> bool {
        Arc::ptr_eq(&self.kustomization, &root.kustomization)
            && self.before.len() == objects.len()
            && self.before.iter().zip(objects).all(|(old, new)| old.shares(new) || old.id() == new.id())
    }

    /// Last time's result with the objects that have changed. `None` if one of them is or was local, or has a fault:
    /// which fault comes first is for a full run to say.
    fn with_changes(&self, root: &Layer, objects: &[Object]) -> Option<(Vec<Object>, Vec<RemovedObject>)> {
        /// Each is looked for among all, so with more a full run is quicker.
        const MOST_CHANGED: usize = 16;
        let changed = self.before.iter().zip(objects).filter(|(old, new)| !old.shares(new)).map(|(_, new)| new.clone());
        let changed = Some(Vec::from_iter(changed)).filter(|changed| changed.len() <= MOST_CHANGED)?;
        let (changed, _) = annotations::split_off_local(changed).ok().filter(|(_, local)| local.is_empty())?;
        let mut printed = self.printed.clone();
        for mut object in changed {
            touch_up(root, &mut object).ok()?;
            let old = printed.iter_mut().find(|old| old.id().is(object.id()))?;
            *old = object;
        }
        Some((printed, self.local.clone()))
    }
}
