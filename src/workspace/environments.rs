//! Which targets are deployed, and which of them are worth comparing.

use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::path::Path;

use indexmap::IndexMap;
use rustc_hash::FxHashSet;

use super::Graph;
use super::unknown::deployer;
use crate::explain::across::Column;
use crate::render::{Output, Relation, Render, Target, Via};
use crate::trace::FileId;

/// The renders that go to a cluster as they are. The others are bases that one of them finishes.
pub fn deployed<'a>(graph: &Graph, renders: &[&'a Render]) -> Vec<&'a Render> {
    let rendered: FxHashSet<_> = renders.iter().map(|render| &render.target).collect();
    let mut wrapped: FxHashSet<_> = renders.iter().flat_map(|render| render.wrapped_folders()).collect();
    // Flux takes in the kustomizations below a folder that has none.
    let members = renders.iter().filter(|render| is_member(graph, &render.target) || graph.is_entry(&render.target));
    let builds = members.flat_map(|render| render.outcome.iter()).flat_map(|output| &output.facts);
    wrapped.extend(builds.flat_map(|facts| facts.top.included()).map(|log| log.dir.as_path()));
    let values_files = LazyCell::new(|| {
        let members = renders.iter().filter(|render| !is_chart_under_values(graph, render));
        let releases = members.flat_map(|render| render.outcome.iter()).flat_map(|output| &output.releases);
        FxHashSet::from_iter(releases.flat_map(|release| release.values_files()))
    });
    let is_deployed = |render: &&Render| {
        let target = &render.target;
        if is_chart_under_values(graph, render)
            && values_files.contains(&FileId::new(target.path.join(target.via.name())))
        {
            return false;
        }
        let users: Vec<_> = graph.builders_on(target).filter(|user| rendered.contains(user)).collect();
        // As `staging` is, where `preview` beside it builds on it.
        let is_overlay_too = graph.base_of(target).is_some()
            && !target.path.ends_with("base")
            && users.iter().all(|user| user.path.parent() == target.path.parent() && user.path != target.path);
        // A cluster's entry builds its own folder, and is what goes to the cluster.
        let is_deployment =
            matches!(target.via, Via::Member(_)) || render.wrapped_folders().any(|own| own == target.path);
        let is_wrapped = !is_deployment && wrapped.contains(target.path.as_path());
        !is_wrapped && (users.is_empty() || is_overlay_too)
    };
    renders.iter().copied().filter(is_deployed).collect()
}

/// Whether it is a chart under one of its values files, as opposed to a release that something deploys.
fn is_chart_under_values(graph: &Graph, render: &Render) -> bool {
    let is_chart = |output: &Output| !output.releases.is_empty() && output.destination.is_none();
    matches!(render.target.via, Via::Member(_))
        && render.outcome.as_ref().is_ok_and(is_chart)
        && !is_member(graph, &render.target)
}

/// Without the targets that only declare others of these targets.
fn without_declarations<'a>(renders: &[&'a Render]) -> Vec<&'a Render> {
    let outputs = |render: &&'a Render| render.outcome.as_ref().ok();
    let owners: FxHashSet<_> =
        renders.iter().filter_map(|render| outputs(render)?.destination.as_ref()?.owner.place()).collect();
    let only_declares = |output: &Output| {
        !output.objects.is_empty()
            && output.objects.iter().all(|object| object.place().is_some_and(|place| owners.contains(&place)))
    };
    renders.iter().copied().filter(|render| !outputs(render).is_some_and(only_declares)).collect()
}

/// The environments to compare a target with, itself among them: the same member of other entries, the members
/// that share a base with it, the overlays beside it, or else the overlays of its base or of itself.
pub fn siblings(graph: &Graph, target: &Target) -> Vec<Target> {
    let others = || {
        let whole = graph.outlines().iter().filter(|outline| !outline.is_part);
        whole.map(|outline| &outline.target).filter(|other| *other != target)
    };
    let foundations = graph.foundations(target);
    let is_beside = |other: &&Target| {
        other.path.parent() == target.path.parent() && other.via == target.via && !foundations.contains(other)
    };
    let mut found: Vec<_> = others().filter(|other| is_member(graph, target) && other.via == target.via).collect();
    if found.is_empty() && is_member(graph, target) {
        let is_whole = |base: &&Target| graph.get(base).is_some_and(|outline| !outline.is_part);
        let is_kin = |other: &&Target| {
            graph.foundations(other).into_iter().filter(is_whole).any(|own| foundations.contains(own))
        };
        found.extend(others().filter(|other| is_member(graph, other)).filter(is_kin));
    }
    if found.is_empty() {
        found.extend(others().filter(is_beside).filter(|other| !graph.foundations(other).is_disjoint(&foundations)));
    }
    if found.is_empty() {
        found.extend(graph.bases(target).flat_map(|base| graph.builders_on(base)).filter(|other| *other != target));
    }
    if found.is_empty() {
        found.extend(graph.builders_on(target));
    }
    if found.is_empty() {
        found.extend(others().filter(|other| is_member(graph, other) && other.path == target.path));
    }
    found.extend(graph.get(target).is_none_or(|outline| !outline.is_part).then_some(target));
    found.sort_unstable();
    found.dedup();
    found.into_iter().cloned().collect()
}

/// The kustomizations beside an overlay that name no base. One of them that is broken may be a sibling whose file
/// cannot be read.
pub fn baseless_beside(graph: &Graph, target: &Target) -> Vec<Target> {
    let is_beside = |other: &Target| other.path.parent() == target.path.parent() && other.via == target.via;
    let mut outlines: Vec<_> =
        graph.outlines().iter().filter(|own| own.built_from.is_empty() && !own.is_part).collect();
    outlines.retain(|outline| is_beside(&outline.target) && graph.users(&outline.target).next().is_none());
    outlines.iter().filter(|_| graph.base_of(target).is_some()).map(|outline| outline.target.clone()).collect()
}

/// A column for each render. Where several entries deploy members of the same names, a column for each entry.
pub fn columns<'a>(graph: &Graph, renders: &[&'a Render]) -> Vec<Column<'a>> {
    if let Some(columns) = cluster_columns(renders) {
        return columns;
    }
    let renders = &without_declarations(renders);
    let members = || renders.iter().map(|render| &render.target).filter(|target| is_member(graph, target));
    let names: FxHashSet<_> = members().map(|target| &target.via).collect();
    let by_entry = names.len() < members().count();
    let entries: FxHashSet<&Path> = members().filter(|_| by_entry).map(|target| target.path.as_path()).collect();
    let mut by_target: IndexMap<Target, Vec<&Render>> = IndexMap::new();
    for render in renders {
        let path = render.target.path.as_path();
        let key = if entries.contains(path) { Target::at(path) } else { render.target.clone() };
        by_target.entry(key).or_default().push(render);
    }
    let spelled: Vec<_> = by_target.keys().map(|target| target.spelled_from(graph.root())).collect();
    short_names(&spelled)
        .into_iter()
        .zip(by_target.into_values())
        .map(|(name, renders)| Column { name, renders })
        .collect()
}

/// A column for each cluster, where the renders are those of a root that deploys to several. What only deploys other
/// targets is in none. A target that did not render is in all, since its cluster is not known.
fn cluster_columns<'a>(renders: &[&'a Render]) -> Option<Vec<Column<'a>>> {
    let mut by_cluster: BTreeMap<&str, Vec<&Render>> = BTreeMap::new();
    let mut failed = Vec::new();
    let mut has_root = false;
    for render in renders {
        let Ok(output) = &render.outcome else {
            failed.push(*render);
            continue;
        };
        let Some(destination) = &output.destination else { continue };
        if output.outlines.iter().any(|outline| deployer(outline) == Some(&render.target)) {
            has_root = true;
        } else {
            by_cluster.entry(&destination.cluster).or_default().push(render);
        }
    }
    let column = |(name, own): (&str, Vec<_>)| Column { name: name.into(), renders: [own, failed.clone()].concat() };
    (has_root && by_cluster.len() > 1).then(|| by_cluster.into_iter().map(column).collect())
}

/// Whether an object of another target deploys it.
fn is_member(graph: &Graph, target: &Target) -> bool {
    let edges = graph.get(target).map_or(&[][..], |outline| &outline.built_from);
    matches!(target.via, Via::Member(_)) && edges.iter().any(|edge| edge.relation == Relation::DeployedBy)
}

/// Each without the folders at its start and its end that all share.
fn short_names(spelled: &[String]) -> Vec<String> {
    let mut parts: Vec<Vec<&str>> = spelled.iter().map(|name| name.split_inclusive(['/', ':']).collect()).collect();
    let all_share = |parts: &[Vec<&str>], pick: fn(&[&str]) -> Option<String>| {
        parts.iter().all(|own| own.len() > 1 && pick(own) == pick(&parts[0]))
    };
    while !parts.is_empty() && all_share(&parts, |own| own.first().map(ToString::to_string)) {
        parts.iter_mut().for_each(|own| _ = own.remove(0));
    }
    while !parts.is_empty() && all_share(&parts, |own| own.last().map(ToString::to_string)) {
        parts.iter_mut().for_each(|own| _ = own.pop());
    }
    parts.iter().map(|own| own.concat().trim_end_matches(['/', ':']).to_owned()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_lose_what_they_share() {
        let short = |names: &[&str]| short_names(&Vec::from_iter(names.iter().map(ToString::to_string)));
        assert_eq!(short(&["clusters/eu/prod:apps", "clusters/us/prod:apps"]), ["eu", "us"]);
        assert_eq!(short(&["overlays/prod", "overlays/prod/eu"]), ["prod", "prod/eu"]);
        assert_eq!(short(&["overlays/prod"]), ["prod"]);
    }
}
