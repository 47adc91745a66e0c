//! Patches, images entries and replacements that did nothing in any of their uses.

use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{RenderIndex, images};
use crate::kustomize::{Effect, EffectKind, NearMiss};
use crate::objects::Object;
use crate::render::Output;
use crate::trace::{Cause, Code, Place, Problem};
use crate::yaml::{Node, walk_written_leaves};

/// The fields of a kustomization that change what a selector tests, but only after its patches have run.
const LATER_STEPS: [&str; 5] = ["namespace", "namePrefix", "nameSuffix", "labels", "commonLabels"];

const IDENTIFYING_KEYS: [&str; 4] = ["apiVersion", "kind", "name", "namespace"];

pub(super) fn dead(index: &RenderIndex) -> Vec<Problem> {
    let mut uses: IndexMap<_, Vec<&Effect>> = IndexMap::new();
    let mut renames_later = FxHashSet::default();
    let mut in_components = FxHashSet::default();
    for log in &index.logs {
        let file = log.kustomization.file;
        if index.is_ours(file) && !index.is_component_with_unseen_users(file.dir()) {
            let renames = LATER_STEPS.iter().any(|key| log.kustomization.root.get(key).is_some());
            renames_later.extend(
                log.kustomization
                    .root
                    .get("patches")
                    .filter(|_| renames)
                    .into_iter()
                    .flat_map(Node::items)
                    .map(|entry| entry.at),
            );
            for effect in &log.effects {
                uses.entry((effect.kind, effect.entry, effect.part)).or_default().push(effect);
                in_components.extend(log.kustomization.is_component.then_some(effect.entry));
            }
        }
    }
    for effect in index.post_renders.iter().flat_map(|log| &log.effects) {
        let Some(Place { file, .. }) = effect.entry else { continue };
        // A release that did not render may share the entry.
        if index.is_ours(file) && index.readers(file).iter().all(|render| render.outcome.is_ok()) {
            uses.entry((effect.kind, effect.entry, effect.part)).or_default().push(effect);
        }
    }
    let idle = uses.iter().filter(|(_, uses)| uses.iter().all(|effect| effect.changes == 0));
    let mut parts: FxHashMap<_, usize> = FxHashMap::default();
    uses.keys().for_each(|(_, entry, _)| *parts.entry(entry).or_default() += 1);
    let finding = |((_, entry, _), uses): (&(_, Option<Place>, _), &Vec<&Effect>)| {
        let problem = judge(uses, parts[entry] > 1, index)?;
        let is_early = problem.code == Code::PatchMatchesNothing && renames_later.contains(entry);
        let hints = [
            is_early.then_some("`patches` run before this layer's namespace, prefix, suffix and labels"),
            in_components.contains(entry).then_some("that is so for every user of this component"),
        ];
        Some(problem.hints(hints.into_iter().flatten().map(String::from)))
    };
    idle.filter_map(finding).collect()
}

/// An effect `has_siblings` if its entry has other parts, such as the other documents of a patch.
fn judge(uses: &[&Effect], has_siblings: bool, index: &RenderIndex) -> Option<Problem> {
    let nearness =
        |effect: &&&Effect| effect.near_miss.as_ref().map(|miss| (miss.nearest.is_none(), miss.failures.len()));
    let effect = uses.iter().min_by_key(nearness)?;
    let patch = if effect.subject.is_empty() { "this patch".into() } else { format!("the patch {}", effect.subject) };
    let image = format!("the images entry for {}", effect.subject);
    let problem = match (effect.kind, &effect.near_miss) {
        (EffectKind::Patch, Some(miss)) => matches_nothing(Code::PatchMatchesNothing, &patch, effect, miss)
            .hint("an object must pass every line of the target: correct it, or remove the patch"),
        (EffectKind::Replacement, Some(miss)) => {
            matches_nothing(Code::ReplacementMatchesNothing, "this replacement target", effect, miss).hint(
                "a replacement sees only the objects of its layer and those below; correct the target, or remove it",
            )
        }
        (EffectKind::Image, Some(miss)) => {
            let problem = Problem::warning(Code::ImageMatchesNothing, format!("{image} matches nothing"))
                .at(effect.part.or(effect.entry));
            if let Some(uncovered) = images::explain_uncovered(&problem, effect, index) {
                return Some(uncovered);
            }
            match &miss.nearest {
                Some((name, at)) => problem
                    .related(*at, format!("the nearest is {name}"))
                    .hint("the name must be the whole image but for its tag, as the layers below left it"),
                None => {
                    problem.hint("remove it; for an image outside a container, add a field spec under `configurations`")
                }
            }
        }
        (EffectKind::Patch, None) => {
            let subject = if has_siblings { format!("this document of {patch}") } else { patch };
            let (at, other) = if has_siblings { (effect.part, effect.entry) } else { (effect.entry, None) };
            Problem::warning(Code::PatchChangesNothing, format!("{subject} changes nothing"))
                .at(at)
                .related(other, "listed here")
                .related(already_set(effect, index), "already set here")
                .hint("what it matches has these values already; remove it, unless it is there to pin them")
        }
        (EffectKind::Image, None) => Problem::warning(Code::ImageChangesNothing, format!("{image} changes nothing"))
            .at(effect.part.or(effect.entry))
            .related(already_set(effect, index), "already set here")
            .hint("the image is already as it says; remove the entry, unless it is there to pin the image"),
        // Copying an equal value keeps two fields in step, which is what a replacement is for.
        (EffectKind::Replacement, None) => return None,
    };
    Some(problem)
}

/// The line that had set the first value which `effect` only writes again.
fn already_set(effect: &Effect, index: &RenderIndex) -> Option<Place> {
    let is_its = |cause: &Arc<Cause>| cause.entry == effect.entry;
    let is_in_its_document = |at: Option<Place>| match (at, effect.part) {
        (Some(at), Some(part)) if effect.kind == EffectKind::Patch && at.file == part.file => at.line >= part.line,
        _ => true,
    };
    let outputs = index.readers(effect.entry?.file).iter().filter_map(|render| render.outcome.as_ref().ok());
    let stages = outputs.flat_map(|output| &output.objects).flat_map(Object::stages);
    let mut repeats = Vec::new();
    for stage in stages.filter(|stage| stage.causes.iter().any(is_its)) {
        walk_written_leaves(&stage.root, |field, leaf| {
            // These only say which object or item is meant.
            let is_key = field.0.last().is_some_and(|last| IDENTIFYING_KEYS.contains(&last.to_string().as_str()));
            for write in leaf.versions().map(Node::last_step).filter(|write| write.cause.is_some_and(is_its)) {
                if is_in_its_document(write.after.at) {
                    repeats.extend(write.before.and_then(|before| before.at).map(|at| (is_key, write.after.at, at)));
                }
            }
        });
    }
    repeats.into_iter().min().map(|(.., at)| at)
}

/// It stands at the line that fails, or at the entry of a patch where several do.
fn matches_nothing(code: Code, subject: &str, effect: &Effect, miss: &NearMiss) -> Problem {
    let entry = if effect.kind == EffectKind::Patch { effect.entry } else { effect.part };
    let mut miss = miss.clone();
    miss.failures.sort_by_key(|(at, _)| *at);
    let is_alone = |first: &Place| miss.failures.iter().all(|(at, _)| at.is_some_and(|at| at.line == first.line));
    let one_line = miss.first_place().filter(|first| effect.kind == EffectKind::Replacement || is_alone(first));
    let reasons = match miss.failures.len() {
        0 | 1 => String::new(),
        count => format!(", for {count} reasons"),
    };
    let problem = Problem::warning(code, format!("{subject} matches nothing{reasons}"));
    miss.explain(problem.at(one_line.or(entry)))
}

/// Only the top kustomization's `sortOptions` count.
pub(super) fn ignored_sort_options(output: &Output) -> Vec<Problem> {
    let mut found = Vec::new();
    for facts in &output.facts {
        let top = &facts.top.kustomization;
        // A controller that wraps a kustomization decides the order itself.
        if top.file.dir() != facts.top.dir {
            continue;
        }
        let own = top.root.get("sortOptions");
        let options = facts.logs().into_iter().filter_map(|log| log.kustomization.root.get("sortOptions"));
        found.extend(options.filter(|options| !own.is_some_and(|own| own.same_value(options))).map(|options| {
            Problem::warning(
                Code::IgnoredSortOptions,
                format!("these sortOptions do not count in a build of {}", top.file),
            )
            .at(options.entry("order").map_or(options.at, |order| order.key.at))
            .related(own.and_then(|own| own.at), "these do")
            .hint("only the kustomization that is built decides the order, so set them there")
        }));
    }
    found
}
