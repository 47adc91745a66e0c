//! A repository in a few lists: its entries, its environments, and what does not render.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;

use crate::render::{Render, StatusCounts, Target, TargetStatus, Via};
use crate::trace::{Need, Place, count};
use crate::tui::snapshot::Snapshot;
use crate::workspace::columns;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Topic {
    Entries,
    Environments,
    Others,
    Broken,
    Downloads,
    Commands,
    Settings,
}

#[derive(Clone, PartialEq)]
pub enum Lead {
    Target(Target),
    /// The matrix of the targets in it.
    Folder(PathBuf),
}

pub struct Item {
    pub name: String,
    pub note: String,
    pub lead: Lead,
    pub place: Option<Place>,
}

pub struct Summary {
    pub headline: String,
    /// None of them is empty.
    pub sections: Vec<(Topic, Vec<Item>)>,
    pub is_complete: bool,
}

impl Summary {
    pub fn of(_: &(), snapshot: &Snapshot) -> Self {
        let whole = snapshot.whole();
        let deployed = snapshot.deployed();
        let (environments, others) = environments(&deployed, snapshot);
        let mut sections = vec![
            (Topic::Entries, entries(&whole, snapshot)),
            (Topic::Environments, environments),
            (Topic::Others, others),
            (Topic::Broken, whole.iter().filter_map(|render| broken(render, snapshot)).collect()),
            (Topic::Downloads, waiting(&whole, snapshot, Topic::Downloads)),
            (Topic::Commands, waiting(&whole, snapshot, Topic::Commands)),
            (Topic::Settings, waiting(&whole, snapshot, Topic::Settings)),
        ];
        sections.retain(|(_, items)| !items.is_empty());

        let mut tools: BTreeMap<&str, usize> = BTreeMap::new();
        for outline in snapshot.graph.outlines().iter().filter(|outline| !outline.is_part) {
            *tools.entry(outline.tool).or_default() += 1;
        }
        let total = count(tools.values().sum(), "target");
        let tools: Vec<_> = tools.iter().map(|(tool, number)| format!("{number} {tool}")).collect();
        let statuses: StatusCounts = whole.iter().map(|render| render.status()).collect();
        let headline = format!("{total} ({}): {statuses}", tools.join(", "));
        Self { headline, sections, is_complete: snapshot.is_complete }
    }
}

fn item(target: &Target, note: String, snapshot: &Snapshot) -> Item {
    Item { name: target.spelled_from(snapshot.graph.root()), note, lead: Lead::Target(target.clone()), place: None }
}

/// The largest first.
fn entries(whole: &[&Render], snapshot: &Snapshot) -> Vec<Item> {
    let graph = &snapshot.graph;
    let mut members: BTreeMap<&Target, Vec<&Render>> = BTreeMap::new();
    for render in whole {
        // A deployer may be its own ancestor, so the way up is bounded.
        let way = std::iter::successors(graph.deployer_of(&render.target), |target| graph.deployer_of(target));
        if let Some(entry) = way.take(64).last() {
            members.entry(entry).or_default().push(render);
        }
    }
    let mut entries = Vec::from_iter(members);
    entries.sort_by_key(|(_, members)| std::cmp::Reverse(members.len()));
    let describe = |(entry, members): &(&Target, Vec<&Render>)| {
        let statuses: StatusCounts = members.iter().map(|render| render.status()).collect();
        let tool = graph
            .users(entry)
            .find(|user| graph.deployer_of(&user.target).is_some())
            .map_or("", |outline| outline.tool);
        let mut note = format!("{tool} deploys {}", count(members.len(), "target"));
        if statuses.rendered < members.len() {
            note += &format!(": {statuses}");
        }
        item(entry, note, snapshot)
    };
    entries.iter().map(describe).collect()
}

/// The folders whose deployed targets are versions of one thing, and then the deployed targets that stand alone.
fn environments(deployed: &[&Render], snapshot: &Snapshot) -> (Vec<Item>, Vec<Item>) {
    let graph = &snapshot.graph;
    let mut folders: BTreeMap<&Path, Vec<&Render>> = BTreeMap::new();
    let mut others = Vec::new();
    // What an entry deploys from a folder is that folder's environment too.
    let sources = snapshot.whole().into_iter().filter(|render| graph.deployments(&render.target).next().is_some());
    let mut candidates: Vec<_> = deployed.iter().copied().chain(sources).collect();
    candidates.sort_by_key(|render| &render.target);
    candidates.dedup_by_key(|render| &render.target);
    for render in candidates.into_iter().filter(|render| graph.deployer_of(&render.target).is_none()) {
        let path = render.target.path.as_path();
        let folder = if matches!(render.target.via, Via::Member(_)) { path } else { path.parent().unwrap_or(path) };
        folders.entry(folder).or_default().push(render);
    }
    let mut environments = Vec::new();
    for (folder, renders) in folders {
        if renders.len() > 1 && are_versions(&renders, snapshot) {
            let names: Vec<_> = columns(graph, &renders).into_iter().map(|column| column.name).collect();
            let name = Target::at(folder).spelled_from(graph.root()) + "/";
            let item = Item { name, note: names.join(", "), lead: Lead::Folder(folder.to_owned()), place: None };
            environments.push((renders.len(), item));
        } else {
            others.extend(renders);
        }
    }
    environments.sort_by_key(|(size, _)| std::cmp::Reverse(*size));

    others.retain(|render| !graph.is_entry(&render.target) && graph.deployments(&render.target).next().is_none());
    let mut sized: Vec<_> = others
        .iter()
        .filter_map(|render| Some((&render.target, render.outcome.as_ref().ok()?.objects.len())))
        .collect();
    sized.sort_by_key(|(_, size)| std::cmp::Reverse(*size));
    let others = sized.into_iter().map(|(target, size)| item(target, count(size, "object"), snapshot)).collect();
    (environments.into_iter().map(|(_, item)| item).collect(), others)
}

/// Whether they are all entries, or two of them build on one base.
fn are_versions(renders: &[&Render], snapshot: &Snapshot) -> bool {
    let graph = &snapshot.graph;
    let mut seen = FxHashSet::default();
    let mut bases = renders.iter().flat_map(|render| FxHashSet::from_iter(graph.bases(&render.target)));
    bases.any(|base| !seen.insert(base)) || renders.iter().all(|render| graph.is_entry(&render.target))
}

fn broken(render: &Render, snapshot: &Snapshot) -> Option<Item> {
    let TargetStatus::Broken(problem) = render.status() else { return None };
    Some(Item { place: problem.place, ..item(&render.target, problem.message.clone(), snapshot) })
}

/// Each thing that is waited for, the most wanted first.
fn waiting(whole: &[&Render], snapshot: &Snapshot, topic: Topic) -> Vec<Item> {
    let mut waiters: BTreeMap<&str, Vec<(&Target, Option<Place>)>> = BTreeMap::new();
    for render in whole {
        let TargetStatus::Waiting(problem) = render.status() else { continue };
        if let (Some(Need::Fetch(what)), Topic::Downloads)
        | (Some(Need::Consent(what)), Topic::Commands)
        | (Some(Need::Settings(what)), Topic::Settings) = (&problem.need, topic)
        {
            waiters.entry(what).or_default().push((&render.target, problem.place));
        }
    }
    let mut waiters = Vec::from_iter(waiters);
    waiters.sort_by_key(|(_, targets)| std::cmp::Reverse(targets.len()));
    let describe = |(what, targets): (&str, Vec<(&Target, Option<Place>)>)| {
        let (first, place) = targets[0];
        let note = match targets.len() {
            1 => first.spelled_from(snapshot.graph.root()),
            number => count(number, "target"),
        };
        Item { name: what.to_owned(), note, lead: Lead::Target(first.clone()), place }
    };
    waiters.into_iter().map(describe).collect()
}
