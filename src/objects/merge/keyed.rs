//! Which items a merged list ends up with, and in what order.
//!
//! With one key and every item keyed the rule is simple: the patch's items first, then the rest, a later duplicate
//! taking the place of an earlier one. Items that lack a key, as ports often lack `protocol`, bring out kustomize's
//! oddities: a missing value matches any item that has the key, so such items can swallow their neighbours. Such an
//! item may also be visited twice, and a directive works only the first time.

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use smallvec::SmallVec;
use smol_str::SmolStr;

use super::directive::Directive;
use crate::trace::{Code, Problem, Result};
use crate::yaml::Node;

/// Every patch doubles the items that lack their first key, so a few dozen patches would never end.
const MAX_DOUBLED: usize = 1000;

/// What merging made of one item.
pub(super) enum Fate {
    Same,
    InPlace(Node),
    /// A node that does not come from the old item. If that item is still in the list, it wins.
    Apart(Node),
    Gone,
    /// Gone by a directive of its own. Where the removal misses it, this is what stays.
    Spent(Node),
}

#[derive(Clone)]
pub(super) struct Slot {
    pub node: Node,
    /// Its position in the old list.
    pub from: Option<usize>,
    pub changed: bool,
}

type Values<'a> = SmallVec<[&'a str; 2]>;
type Pairs<'a> = SmallVec<[(&'a str, &'a str); 2]>;
type Merge<'a> = dyn FnMut(Option<&Node>, Option<&Node>) -> Result<Fate> + 'a;

pub(super) fn arrange(old: &[Node], patch: &[Node], keys: &[SmolStr], merge: &mut Merge) -> Result<Vec<Slot>> {
    let slot = |(at, node): (usize, &Node)| Slot { node: node.clone(), from: Some(at), changed: false };
    let mut rest: Vec<Slot> = old.iter().enumerate().map(slot).collect();
    if keys.is_empty() {
        return arrange_scalars(rest, patch, merge);
    }
    let positions = positions_by_key(old, &keys[0]);
    if patch.is_empty() && positions.is_some() && !old.iter().any(Directive::is_on) {
        let mut kept = Vec::with_capacity(rest.len());
        for mut slot in rest {
            kept.extend(settle(merge(Some(&slot.node), None)?, Some(&mut slot)));
        }
        return Ok(kept);
    }
    if let (Some(positions), [key]) = (positions, keys)
        && positions_by_key(patch, key).is_some()
    {
        return arrange_distinct(rest, &positions, patch, key, merge);
    }

    let identities = identities(patch.iter().chain(old), keys);
    let in_use = |at: &usize| identities.iter().any(|values| !values[*at].is_empty());
    let mut used: SmallVec<[usize; 2]> = (0..keys.len()).filter(in_use).collect();
    if used.is_empty() {
        used.extend(0..keys.len());
    }
    let mut front = Vec::new();
    let mut patch = patch.to_vec();
    for values in &identities {
        let pairs: Pairs = used.iter().map(|at| (keys[*at].as_str(), values[*at])).collect();
        let anonymous = pairs.iter().all(|(_, value)| value.is_empty());
        let is_it = |item: &Node| {
            let mut known = pairs.iter().filter(|(_, value)| anonymous || !value.is_empty());
            known.all(|(key, value)| item.get(key).is_some_and(|found| found.text() == *value))
        };
        let slot = rest.iter_mut().find(|slot| is_it(&slot.node));
        let wanted = patch.iter_mut().find(|item| is_it(item));
        let fate = merge(slot.as_ref().map(|slot| &slot.node), wanted.as_deref())?;
        if let Some(wanted) = wanted {
            *wanted = Directive::spend(wanted);
        }
        match settle(fate, slot).filter(|merged| !merged.node.is_empty()) {
            Some(merged) => put(&mut front, merged, &pairs),
            None => rest.retain(|slot| !slot.node.is_empty() && !resembles(&slot.node, &pairs)),
        }
    }
    let mut doubled = 0;
    for slot in rest {
        if slot.node.is_null() {
            continue;
        }
        if !slot.node.is_map() {
            return Err(Problem::error(
                Code::PatchTypeMismatch,
                format!("this item is {}, not a map", slot.node.kind_name()),
            )
            .at(slot.node.at)
            .hint(format!("a patch merges this list by `{0}`, so write `- {0}: …`", keys[0])));
        }
        let node = slot.node.clone();
        let present = used.iter().filter_map(|at| node.get(&keys[*at]).map(Node::text));
        let pairs: Pairs = used.iter().map(|at| keys[*at].as_str()).zip(present).collect();
        if pairs.is_empty() {
            front.clear();
        } else if node.get(&keys[used[0]]).is_none() {
            // Its values are out of step with the keys, so nothing resembles it, and it is added twice.
            doubled += 1;
            if doubled > MAX_DOUBLED {
                return Err(Problem::error(
                    Code::Limit,
                    format!("over {MAX_DOUBLED} items of a list have no `{}`", keys[0]),
                )
                .at(node.at)
                .hint("give it one: each patch of the object doubles such an item"));
            }
            front.push(slot.clone());
        } else if used.len() > 1 {
            front.retain(|other| !resembles(&other.node, &pairs));
        }
        put(&mut front, slot, &pairs);
    }
    Ok(front)
}

/// `None` unless every item has the key, each with a value of its own.
fn positions_by_key<'a>(items: &'a [Node], key: &str) -> Option<FxHashMap<&'a str, usize>> {
    let mut positions = FxHashMap::with_capacity_and_hasher(items.len(), FxBuildHasher);
    for (at, item) in items.iter().enumerate() {
        let value = item.text_at(&[key]);
        if value.is_empty() || positions.insert(value, at).is_some() {
            return None;
        }
    }
    Some(positions)
}

/// The simple rule, in one pass over each list.
fn arrange_distinct(
    old: Vec<Slot>,
    positions: &FxHashMap<&str, usize>,
    patch: &[Node],
    key: &str,
    merge: &mut Merge,
) -> Result<Vec<Slot>> {
    let mut slots = Vec::with_capacity(old.len());
    let mut add = |mut own: Option<Slot>, wanted: Option<&Node>| {
        let fate = merge(own.as_ref().map(|slot| &slot.node), wanted)?;
        if let Some(merged) = settle(fate, own.as_mut()).filter(|merged| !merged.node.is_empty()) {
            slots.push(own.unwrap_or(merged));
        }
        Result::<()>::Ok(())
    };
    let mut old: Vec<_> = old.into_iter().map(Some).collect();
    for wanted in patch {
        add(positions.get(wanted.text_at(&[key])).and_then(|at| old[*at].take()), Some(wanted))?;
    }
    for own in old.into_iter().flatten() {
        add(Some(own), None)?;
    }
    Ok(slots)
}

/// A set of scalars: the patch's first, then the others.
fn arrange_scalars(mut old: Vec<Slot>, patch: &[Node], merge: &mut Merge) -> Result<Vec<Slot>> {
    let mut seen = FxHashSet::default();
    let mut slots = Vec::new();
    let firsts: FxHashMap<SmolStr, usize> =
        old.iter().enumerate().rev().map(|(at, slot)| (slot.node.text().into(), at)).collect();
    for wanted in patch.iter().filter(|wanted| seen.insert(SmolStr::new(wanted.text()))) {
        let slot = firsts.get(wanted.text()).map(|at| &mut old[*at]);
        let fate = merge(slot.as_ref().map(|slot| &slot.node), Some(wanted))?;
        slots.extend(settle(fate, slot));
    }
    slots.extend(old.into_iter().filter(|slot| seen.insert(slot.node.text().into())));
    Ok(slots)
}

fn settle(fate: Fate, old: Option<&mut Slot>) -> Option<Slot> {
    match (fate, old) {
        (Fate::Gone, _) | (Fate::Same | Fate::Spent(_), None) => None,
        (Fate::Spent(node), Some(old)) => {
            old.node = node;
            None
        }
        (Fate::Same, Some(old)) => Some(old.clone()),
        (Fate::InPlace(node), Some(old)) => {
            (old.node, old.changed) = (node, true);
            Some(old.clone())
        }
        (Fate::InPlace(node) | Fate::Apart(node), _) => Some(Slot { node, from: None, changed: true }),
    }
}

/// The distinct key values among `items`. Two that differ only where one has a gap become the same, filled in.
fn identities<'a>(items: impl Iterator<Item = &'a Node>, keys: &[SmolStr]) -> Vec<Values<'a>> {
    let mut seen = FxHashSet::default();
    let values = items.map(|item| keys.iter().map(|key| item.text_at(&[key])).collect::<Values>());
    let mut all: Vec<Values> = values.filter(|values| seen.insert(values.clone())).collect();
    for first in (0..all.len()).filter(|_| keys.len() > 1) {
        let own = all[first].clone();
        for second in 0..all.len() {
            let sides = || own.iter().zip(&all[second]);
            if sides().any(|(a, b)| a == b) && sides().all(|(a, b)| a == b || a.is_empty() || b.is_empty()) {
                let filled: Values = sides().map(|(a, b)| if a.is_empty() { *b } else { *a }).collect();
                (all[first], all[second]) = (filled.clone(), filled);
            }
        }
    }
    all
}

fn resembles(item: &Node, pairs: &Pairs) -> bool {
    pairs.iter().all(|(key, value)| item.get(key).is_some_and(|found| value.is_empty() || found.text() == *value))
}

/// Puts `new` in the place of every item that resembles it, or else at the end.
fn put(slots: &mut Vec<Slot>, new: Slot, pairs: &Pairs) {
    let mut placed = false;
    for slot in slots.iter_mut().filter(|slot| resembles(&slot.node, pairs)) {
        (*slot, placed) = (new.clone(), true);
    }
    if !placed {
        slots.push(new);
    }
}
