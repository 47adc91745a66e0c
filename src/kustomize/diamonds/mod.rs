//! An object that arrives twice: refused, or with `--merge-diamonds` merged against the ancestor of its copies.

#[cfg(test)]
mod tests;

use indexmap::IndexMap;

use super::layer::Layer;
use super::state::State;
use crate::objects::{Object, Schema, duplicate, merge_three_ways, shared_ancestor, shared_stages};
use crate::trace::{Action, Cause, FileId, OrAt, Place, Problem, Result, relative_path};
use crate::yaml::Node;

/// One copy of an object, and the entry that brings it in.
pub struct Arrival {
    pub object: Object,
    pub entry: Option<Place>,
}

/// The copies of each object that has arrived more than once, by its position.
#[derive(Default)]
pub struct Diamonds(IndexMap<usize, Vec<Arrival>>);

impl Diamonds {
    /// `next` has the identity of the object at `holder`, which came through `first_entry`.
    pub fn add(
        &mut self,
        layer: &Layer,
        state: &State,
        holder: usize,
        first_entry: impl FnOnce() -> Option<Place>,
        next: Arrival,
    ) -> Result<()> {
        let first = || vec![Arrival { object: state.objects[holder].clone(), entry: first_entry() }];
        let copies = self.0.entry(holder).or_insert_with(first);
        if !layer.context.options.merge_diamonds {
            return Err(refusal(layer, [&copies[0].object, &next.object], [copies[0].entry, next.entry]));
        }
        copies.push(next);
        Ok(())
    }

    pub fn merge(self, layer: &Layer, state: &mut State) -> Result<()> {
        let schema = state.schema();
        for (holder, copies) in self.0 {
            let copies = absorb_strangers(layer, &schema, copies)?;
            if let Some(merged) = merge_family(layer, &schema, copies, 0)? {
                state.objects.update(holder, |object| *object = merged.object);
            }
        }
        Ok(())
    }
}

fn ancestor<'a>(ours: &'a Object, theirs: &Object) -> Option<&'a Node> {
    shared_ancestor(ours, theirs).or_else(|| ours.root().same_value(theirs.root()).then(|| ours.root()))
}

/// A copy from another file has no ancestor to merge by, so it joins an equal one before that has changed.
fn absorb_strangers(layer: &Layer, schema: &Schema, copies: Vec<Arrival>) -> Result<Vec<Arrival>> {
    let places: Vec<_> = copies.iter().map(|copy| copy.object.place()).collect();
    let Some(home) = (0..places.len()).find(|at| places[at + 1..].contains(&places[*at])) else { return Ok(copies) };
    let (mut kin, strangers): (Vec<_>, Vec<_>) =
        copies.into_iter().partition(|copy| copy.object.place() == places[home]);
    for stranger in strangers {
        match kin.iter_mut().find(|own| own.object.root().same_value(stranger.object.root())) {
            Some(counterpart) => merge_pair(layer, schema, counterpart, &stranger)?,
            None => kin.push(stranger),
        }
    }
    Ok(kin)
}

/// `copies` share their first `depth` stages. Those that share more are merged first, each pair against its own
/// ancestor, so that the order of the entries decides no conflict.
fn merge_family(layer: &Layer, schema: &Schema, copies: Vec<Arrival>, depth: usize) -> Result<Option<Arrival>> {
    let mut branches: Vec<Vec<Arrival>> = Vec::new();
    for copy in copies {
        match branches.iter_mut().find(|branch| shared_stages(&branch[0].object, &copy.object) > depth) {
            Some(branch) => branch.push(copy),
            None => branches.push(vec![copy]),
        }
    }
    let mut merged = None;
    for mut branch in branches {
        let next = if branch.len() == 1 { branch.pop() } else { merge_family(layer, schema, branch, depth + 1)? };
        match (&mut merged, next) {
            (Some(ours), Some(theirs)) => merge_pair(layer, schema, ours, &theirs)?,
            (_, next) => merged = next,
        }
    }
    Ok(merged)
}

fn merge_pair(layer: &Layer, schema: &Schema, ours: &mut Arrival, theirs: &Arrival) -> Result<()> {
    let first = ours.object.clone();
    let second = &theirs.object;
    let entries = [ours.entry, theirs.entry];
    let ancestor = ancestor(&first, second).ok_or_else(|| refusal(layer, [&first, second], entries))?;
    let causes = entries.map(|entry| {
        let branch = format!("from {}", written(layer, entry).unwrap_or("an earlier layer"));
        Cause::detailed(Action::Diamond, layer.kustomization.file, entry, branch)
    });
    merge_three_ways(&mut ours.object, second, ancestor, schema, causes).through(theirs.entry)?;
    let own = ours.object.lineage_mut();
    let other = second.lineage();
    let unknown: Vec<_> = other.var_names.iter().filter(|name| !own.var_names.contains(name)).cloned().collect();
    own.var_names.extend(unknown);
    // As in a generator's merge, the name gets its hash only if both want it.
    own.hash = own.hash.take().filter(|_| other.hash.is_some());
    Ok(())
}

fn refusal(layer: &Layer, copies: [&Object; 2], entries: [Option<Place>; 2]) -> Problem {
    let first_entry = entries[0].filter(|first| Some(*first) != entries[1]);
    let mut problem =
        duplicate(copies[0], copies[1]).at(entries[1]).related(first_entry, "the first arrives through this entry");
    let ways = [0, 1].map(|side| way(layer, copies[side], entries[side]));
    if copies[0].place() == copies[1].place() && ways[0] != ways[1] {
        problem.hints.insert(0, format!("it arrives as {}\nand as {}", ways[0], ways[1]));
    }
    problem
}

/// From the object's file, through the layers that changed it, to the entry that brings it here.
fn way(layer: &Layer, object: &Object, entry: Option<Place>) -> String {
    let from_here = |path| relative_path(path, layer.kustomization.file.dir()).display().to_string();
    let file = object.place().map(|place| from_here(place.file.path()));
    let layers = object.stages().iter().map(|stage| stage.layer).filter(|file| *file != layer.kustomization.file);
    let last = written(layer, entry).map(|entry| entry.trim_start_matches("./").trim_end_matches('/').to_owned());
    let mut steps: Vec<_> = file.into_iter().chain(layers.map(FileId::dir).map(from_here)).chain(last).collect();
    steps.dedup();
    steps.join(" → ")
}

/// The text of the `resources` entry at a place.
fn written<'a>(layer: &'a Layer, entry: Option<Place>) -> Option<&'a str> {
    layer.kustomization.resources.iter().find(|text| text.at == entry && entry.is_some()).map(|text| text.as_str())
}
