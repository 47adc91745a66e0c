//! Folding the references that follow a rename under the renamed object.

use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::pairing::unhashed;
use super::{Change, FieldChange, Follower, ObjectChange, Risk};
use crate::objects::Id;
use crate::trace::Action;
use crate::yaml::{FieldPath, Node};

/// By old and new name: each renamed object's position and identity.
type Renames = FxHashMap<(SmolStr, SmolStr), Vec<(usize, Id)>>;

pub(super) fn fold(objects: &mut Vec<ObjectChange>) {
    let mut renames = Renames::default();
    for (index, change) in objects.iter().enumerate() {
        let id = change.object.id();
        if let Some(old) = change.before.as_ref().filter(|old| old.name() != id.name) {
            renames.entry((old.id().name.clone(), id.name.clone())).or_default().push((index, id.clone()));
        }
    }
    if renames.is_empty() {
        return;
    }
    let own_name = FieldPath::of_keys(&["metadata", "name"]);
    for index in 0..objects.len() {
        let object = objects[index].object.clone();
        let mut leader = None;
        for field in std::mem::take(&mut objects[index].fields) {
            match followed(&field, object.id(), &renames).filter(|_| field.path != own_name) {
                Some(renamed) => {
                    objects[renamed].followers.push(Follower { object: object.clone(), field });
                    leader.get_or_insert(renamed);
                }
                None => objects[index].fields.push(field),
            }
        }
        if let Some(leader) = leader.filter(|_| objects[index].fields.is_empty()) {
            let origin = objects[leader].origin;
            let risks = std::mem::take(&mut objects[index].risks);
            objects[leader].risks.extend(risks.into_iter().map(|risk| Risk { origin, ..risk }));
        }
    }
    for change in objects.iter_mut() {
        if let Some(name) = change.fields.iter().find(|field| field.path == own_name) {
            change.followers.iter_mut().for_each(|follower| follower.field.origin = name.origin);
        }
        change.origin = change.fields.first().map_or(change.origin, |field| field.origin);
    }
    objects.retain(|change| {
        change.change != Change::Changed || !change.fields.is_empty() || !change.overridden.is_empty()
    });
}

/// The renamed object that a field of `holder` refers to.
fn followed(field: &FieldChange, holder: &Id, renames: &Renames) -> Option<usize> {
    let old = field.before.as_ref()?;
    let new = field.after.as_ref()?;
    let candidates = renames.get(&(old.as_str()?.into(), new.as_str()?.into()))?;
    let reference = [new, old].into_iter().map(Node::last_step).find(|step| step.action() == Action::NameReference);
    // A hash is proof enough, as it must be where another engine left no history.
    if reference.is_none() && unhashed(new.text()) == new.text() {
        return None;
    }
    let kind = reference.and_then(|step| step.sources.first()?.object.split_once('/')).map(|(kind, _)| kind);
    let fit = |id: &Id| (kind == Some(&id.gvk.kind), id.scope() == holder.scope());
    candidates.iter().rev().max_by_key(|(_, id)| fit(id)).map(|(index, _)| *index)
}
