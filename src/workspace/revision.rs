//! Every target of a scope, on disk and at a git revision.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use indexmap::IndexMap;
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::discovery::Discovery;
use super::survey::{revealed, survey_of};
use super::unknown::{blocked_by, deployer, hides_its_target, is_absent};
use super::{Graph, Survey, render_all};
use crate::files::{Entry, Files, list_files};
use crate::render::{Render, Session, Target, Via};

type Renders = IndexMap<Target, Arc<Render>, FxBuildHasher>;

pub struct TwoRevisions {
    /// That of the new side.
    pub graph: Arc<Graph>,
    /// The files of the old side.
    pub old_paths: Vec<PathBuf>,
    /// Sorted by target.
    pub targets: Vec<Versions>,
}

/// A side is `None` only where the target is known not to exist.
pub struct Versions {
    pub target: Target,
    pub old: Option<Arc<Render>>,
    pub new: Option<Arc<Render>>,
}

impl Versions {
    /// Whether all that decides it is the same on both sides, so that one render stands for both.
    pub fn is_untouched(&self) -> bool {
        self.old.as_ref().map(Arc::as_ptr) == self.new.as_ref().map(Arc::as_ptr)
    }
}

pub fn two_revisions(session: &Session, old_files: &dyn Files, files: &dyn Files, scope: &Target) -> TwoRevisions {
    let discovery = Discovery::run(session, files, Some(scope), None, &|_| {});
    let Survey { graph, renders } = survey_of(session, files, scope, &discovery.graph);
    let mut new = by_target(renders);
    let is_folder = |files: &dyn Files| scope.via == Via::Itself && files.entry(&scope.path) == Entry::Dir;
    let discover_old = || Discovery::run(session, old_files, None, Some(&discovery), &|_| {}).graph;
    let (old_graph, mut untouched) =
        rayon::join(|| is_folder(old_files).then(discover_old), || holding_in(old_files, &new));
    let mut old_targets = match &old_graph {
        Some(old) => old.under(&scope.path).filter(|own| !own.is_part).map(|own| own.target.clone()).collect(),
        None if is_folder(files) => Vec::new(),
        None => vec![scope.clone()],
    };
    // A folder of components has no output of its own.
    if new.is_empty() && old_targets.is_empty() {
        old_targets = old_graph.iter().flat_map(|old| users_of_parts(old, scope)).collect();
        let users: BTreeSet<_> = users_of_parts(&graph, scope).chain(old_targets.clone()).collect();
        let users: Vec<_> = users.into_iter().filter(|user| graph.get(user).is_some()).collect();
        new = by_target(render_all(session, files, &users));
        untouched = holding_in(old_files, &new);
        old_targets.extend(users);
    }
    let mut old = render_old(session, old_files, old_targets, untouched);

    // A part counts through its users, and only their renders may tell that it is one.
    let outlines = old.values().flat_map(|render| revealed(render)).chain(graph.outlines());
    let parts: BTreeSet<_> = outlines.filter(|outline| outline.is_part).map(|part| part.target.clone()).collect();
    old.retain(|target, render| !is_absent(render, old_files) && (new.contains_key(target) || !parts.contains(target)));
    add_unseen(session, files, &mut new, &old);
    add_unseen(session, old_files, &mut old, &new);

    let versions = |(target, new): (Target, Arc<Render>)| {
        let old = old.swap_remove(&target).map(|old| if old.waits_like(&new) { new.clone() } else { old });
        Versions { old, new: Some(new), target }
    };
    let mut targets: Vec<_> = new.into_iter().map(versions).collect();
    targets.extend(old.into_iter().map(|(target, old)| Versions { target, old: Some(old), new: None }));
    targets.sort_by(|a, b| a.target.cmp(&b.target));
    let old_paths = old_graph.map_or_else(|| list_files(old_files, &session.root), |old| old.files().to_vec());
    TwoRevisions { targets, graph, old_paths }
}

fn by_target(renders: Vec<Render>) -> Renders {
    renders.into_iter().map(|render| (render.target.clone(), Arc::new(render))).collect()
}

/// The renders that `files` would give too.
fn holding_in(files: &dyn Files, renders: &Renders) -> FxHashMap<Target, Arc<Render>> {
    // A render that lost its reads proves nothing by them.
    let holds = |render: &&Arc<Render>| render.reads.any_path(|_| true) && render.reads.still_hold(files);
    let holding = Vec::from_iter(renders.values()).into_par_iter().filter(holds);
    holding.map(|render| (render.target.clone(), render.clone())).collect()
}

fn users_of_parts<'a>(graph: &'a Graph, scope: &'a Target) -> impl Iterator<Item = Target> + 'a {
    graph.under(&scope.path).flat_map(|part| graph.whole_users(&part.target)).cloned()
}

/// Renders `wave` and all that it reveals, except where an `untouched` render of the new side stands for both.
fn render_old(
    session: &Session,
    old_files: &dyn Files,
    mut wave: Vec<Target>,
    mut untouched: FxHashMap<Target, Arc<Render>>,
) -> Renders {
    let mut old = Renders::default();
    while !wave.is_empty() {
        wave.sort_unstable();
        wave.dedup();
        wave.retain(|target| !old.contains_key(target) && old_files.entry(&target.path) != Entry::Missing);
        let mut renders = Vec::new();
        wave.retain(|target| {
            let known = untouched.remove(target);
            let is_unknown = known.is_none();
            renders.extend(known);
            is_unknown
        });
        renders.extend(render_all(session, old_files, &wave).into_iter().map(Arc::new));
        let outlines = renders.iter().flat_map(|render| revealed(render)).filter(|outline| !outline.is_part);
        wave = outlines.map(|outline| outline.target.clone()).collect();
        old.extend(renders.into_iter().map(|render| (render.target.clone(), render)));
    }
    old
}

/// Adds to `side` the targets of the `other` that it lacks only because a fault, or a missing download, hides them.
fn add_unseen(session: &Session, files: &dyn Files, side: &mut Renders, other: &Renders) {
    let outlines = other.values().flat_map(|render| revealed(render)).filter(|outline| !outline.is_part);
    let deployers: BTreeMap<_, _> =
        outlines.filter_map(|outline| Some((&outline.target, deployer(outline)?))).collect();
    let (mut deployed, discovered): (Vec<_>, Vec<_>) =
        other.keys().filter(|target| !side.contains_key(*target)).cloned().partition(|it| deployers.contains_key(it));

    for render in render_all(session, files, &discovered) {
        if render.outcome.as_ref().is_err_and(hides_its_target) {
            side.insert(render.target.clone(), Arc::new(render));
        }
    }
    loop {
        let known = side.len();
        deployed.retain(|target| {
            let Some(deployer) = side.get(deployers[target]).cloned() else { return true };
            if let Some(problem) = blocked_by(&deployer) {
                let render = Render { target: target.clone(), outcome: Err(problem), reads: deployer.reads.clone() };
                side.insert(target.clone(), Arc::new(render));
            }
            false
        });
        if side.len() == known {
            return;
        }
    }
}
