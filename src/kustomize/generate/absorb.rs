//! `behavior`: a generated object is new, or merges into or replaces one that is already there.

use super::Generated;
use super::data::data_value;
use crate::kustomize::layer::Layer;
use crate::kustomize::metadata::ORIGIN;
use crate::kustomize::state::State;
use crate::kustomize::{NearMiss, annotations};
use crate::objects::{Object, SelectorField};
use crate::trace::{Action, Code, Problem, Result};
use crate::yaml::{Entry, Key, Node, Pen};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Behavior {
    Create,
    Merge,
    Replace,
}

impl Behavior {
    /// Any other word means `create`.
    pub fn parse(word: &str) -> Self {
        match word {
            "merge" => Self::Merge,
            "replace" => Self::Replace,
            _ => Self::Create,
        }
    }
}

pub fn absorb(
    layer: &Layer,
    state: &mut State,
    Generated { object: new, behavior, behavior_at }: Generated,
) -> Result<()> {
    let id = new.id();
    match (state.objects.positions_ever(id).as_slice(), behavior) {
        ([], Behavior::Create) => {
            let _unique = state.objects.push(new);
            Ok(())
        }
        ([], _) => {
            let place = |field: SelectorField| new.root().dig(&["metadata", field.key()])?.at;
            let verb = if behavior == Behavior::Merge { "merge into" } else { "replace" };
            let problem = Problem::error(Code::GeneratorTarget, format!("there is no {id} to {verb}"))
                .at(behavior_at)
                .at(new.place());
            let problem = NearMiss::of_id(id, place, &state.objects).explain(problem);
            Err(problem.hint(match layer.kustomization.components.is_empty() {
                true => "it must come from resources, with this name and namespace; or drop `behavior`",
                false => "generators run before components: if a component makes it, merge from a later component",
            }))
        }
        ([at], Behavior::Create) => Err(Problem::error(Code::DuplicateObject, format!("{id} already exists"))
            .related(state.objects[*at].place(), "defined here")
            .hint("add `behavior: merge` or `behavior: replace`")),
        ([at], _) => state.objects.update(*at, |old| {
            let mut pen = layer.pen(Action::Generated, new.place());
            take_over(old, &new, behavior, &mut pen)
        }),
        (several, _) => {
            let problem =
                Problem::error(Code::GeneratorTarget, format!("{} objects have gone by the name {id}", several.len()));
            let problem = several
                .iter()
                .map(|at| &state.objects[*at])
                .fold(problem, |problem, old| problem.related(old.place(), format!("now {}", old.id())));
            Err(problem.hint("use the current name of the one that is meant"))
        }
    }
}

/// The result is the new object, under the old one's name and with its labels and annotations. The hash stays only if both want it.
fn take_over(old: &mut Object, new: &Object, behavior: Behavior, pen: &mut Pen) -> Result<()> {
    let merges = behavior == Behavior::Merge;
    let hash = annotations::hash_cause(old).and(annotations::hash_cause(new));
    old.edit(pen, |root, pen| {
        *root = root.unshared();
        let kept: &[&str] = if merges { &["data", "binaryData"] } else { &[] };
        overlay(root, new.root(), &["apiVersion", "kind", "metadata"], kept, false, pen);
        if let (Some(metadata), Some(incoming)) = (root.get_mut("metadata"), new.root().get("metadata")) {
            overlay(metadata, incoming, &["name", "namespace"], &["labels", "annotations"], merges, pen);
        }
        root.dig_mut(&annotations::PATH).and_then(|all| all.discard(annotations::NEEDS_HASH));
        pen.note_change();
        Ok(())
    })?;
    old.lineage_mut().hash = hash;
    Ok(())
}

/// Makes `map` like `new`, except that `untouched` keys stay and the maps under `merged` keys are joined.
fn overlay(map: &mut Node, new: &Node, untouched: &[&str], merged: &[&str], keep_origin: bool, pen: &mut Pen) {
    let is_own = |key: &str| !untouched.contains(&key) && !merged.contains(&key);
    for Entry { key, .. } in
        map.clone().entries().iter().filter(|old| is_own(&old.key.text) && new.get(&old.key.text).is_none())
    {
        pen.remove(map, &key.text, new.at);
    }
    for Entry { key, value } in new.entries().iter().filter(|entry| is_own(&entry.key.text)) {
        pen.put(map, key.clone(), value.clone());
    }
    for name in merged {
        let rewritten = &mut |node: &Node| {
            Some(Node { write: node.write.clone(), ..data_value(node.as_str().unwrap_or_default(), node.at) })
        };
        if let Some(data) = map.get(name).filter(|data| data.is_map() && matches!(*name, "data" | "binaryData"))
            && let Some(data) = data.map_scalars(rewritten)
        {
            map.graft(Key::new(*name, None), data);
        }
        annotations::stringify_at(map, &[name]);
        for Entry { key, value } in new.get(name).map(Node::entries).unwrap_or_default() {
            if let Some(joined) = pen.open_map(map, name, new.at)
                && !(keep_origin && key.text == ORIGIN && joined.get(ORIGIN).is_some())
            {
                pen.put(joined, key.clone(), data_value(value.text(), value.at));
            }
        }
    }
}
