//! An object that arrives twice: refused, or with `--merge-diamonds` merged against the ancestor of its copies.

#[cfg(test)]
mod tests;

use super::layer::Layer;
use super::state::State;
use crate::objects::{Object, duplicate, merge_three_ways, shared_ancestor};
use crate::trace::{Action, Cause, FileId, OrAt, Place, Problem, Result, relative_path};

/// `second` has the identity of the object at `holder`. `entries` are the two that bring them in.
pub fn join(
    layer: &Layer,
    state: &mut State,
    holder: usize,
    second: &Object,
    entries: [Option<Place>; 2],
) -> Result<()> {
    let first = state.objects[holder].clone();
    let identical = || first.root().same_value(second.root()).then(|| first.root());
    let ancestor = shared_ancestor(&first, second).or_else(identical);
    let Some(ancestor) = ancestor.filter(|_| layer.context.options.merge_diamonds) else {
        return Err(refusal(layer, [&first, second], entries));
    };
    let causes = entries.map(|entry| {
        let branch = format!("from {}", written(layer, entry).unwrap_or("an earlier layer"));
        Cause::detailed(Action::Diamond, layer.kustomization.file, entry, branch)
    });
    let schema = state.schema();
    state.objects.update(holder, |merged| {
        merge_three_ways(merged, second, ancestor, &schema, causes).through(entries[1])?;
        let (own, other) = (merged.lineage_mut(), second.lineage());
        let unknown: Vec<_> = other.var_names.iter().filter(|name| !own.var_names.contains(name)).cloned().collect();
        own.var_names.extend(unknown);
        // As in a generator's merge, the name gets its hash only if both want it.
        own.hash = own.hash.take().filter(|_| other.hash.is_some());
        Ok(())
    })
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
