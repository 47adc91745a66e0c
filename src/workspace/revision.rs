//! Every target of a scope, on disk and at a git revision.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use rayon::prelude::*;

use super::survey::revealed;
use super::unknown::{blocked_by, deployer, hides_its_target, is_absent};
use super::{Graph, Survey, discover, render_all, survey};
use crate::files::{Entry, Files, list_files};
use crate::render::{Render, Session, Target, Via};

type Renders = BTreeMap<Target, Arc<Render>>;

pub struct TwoRevisions {
    /// That of the new side.
    pub graph: Graph,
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
    /// Whether all that it reads is the same on both sides, so that it was rendered once.
    pub fn is_untouched(&self) -> bool {
        self.old.as_ref().map(Arc::as_ptr) == self.new.as_ref().map(Arc::as_ptr)
    }
}

pub fn two_revisions(session: &Session, old_files: &dyn Files, files: &dyn Files, scope: &Target) -> TwoRevisions {
    let Survey { graph, mut renders } = survey(session, files, scope);
    let is_folder = |files: &dyn Files| scope.via == Via::Itself && files.entry(&scope.path) == Entry::Dir;
    let old_graph = is_folder(old_files).then(|| discover(session, old_files));
    let mut old_targets = match &old_graph {
        Some(old) => old.under(&scope.path).filter(|own| !own.is_part).map(|own| own.target.clone()).collect(),
        None if is_folder(files) => Vec::new(),
        None => vec![scope.clone()],
    };
    // A folder of components has no output of its own.
    if renders.is_empty() && old_targets.is_empty() {
        old_targets = old_graph.iter().flat_map(|old| users_of_parts(old, scope)).collect();
        let users: BTreeSet<_> = users_of_parts(&graph, scope).chain(old_targets.clone()).collect();
        let users: Vec<_> = users.into_iter().filter(|user| graph.get(user).is_some()).collect();
        renders = render_all(session, files, &users);
        old_targets.extend(users);
    }
    let mut new: Renders = renders.into_iter().map(|render| (render.target.clone(), Arc::new(render))).collect();
    let mut old = render_old(session, old_files, old_targets, &new);

    // A part counts through its users, and only their renders may tell that it is one.
    let outlines = old.values().flat_map(|render| revealed(render)).chain(graph.outlines());
    let parts: BTreeSet<_> = outlines.filter(|outline| outline.is_part).map(|part| part.target.clone()).collect();
    old.retain(|target, render| !is_absent(render, old_files) && (new.contains_key(target) || !parts.contains(target)));
    add_unseen(session, files, &mut new, &old);
    add_unseen(session, old_files, &mut old, &new);

    let all: BTreeSet<&Target> = new.keys().chain(old.keys()).collect();
    let versions = |target: &Target| Versions {
        target: target.clone(),
        old: old.get(target).cloned(),
        new: new.get(target).cloned(),
    };
    let old_paths = old_graph.map_or_else(|| list_files(old_files, &session.root), |old| old.files().to_vec());
    TwoRevisions { targets: all.into_iter().map(versions).collect(), graph, old_paths }
}

fn users_of_parts<'a>(graph: &'a Graph, scope: &'a Target) -> impl Iterator<Item = Target> + 'a {
    graph.under(&scope.path).flat_map(|part| graph.whole_users(&part.target)).cloned()
}

/// Renders `wave` and all that it reveals, except where a render of the `new` side stands for both.
fn render_old(session: &Session, old_files: &dyn Files, mut wave: Vec<Target>, new: &Renders) -> Renders {
    // A render that lost its reads proves nothing by them.
    let holds = |render: &&Arc<Render>| render.reads.any_path(|_| true) && render.reads.still_hold(old_files);
    let mut old = Renders::new();
    while !wave.is_empty() {
        wave.sort_unstable();
        wave.dedup();
        wave.retain(|target| !old.contains_key(target) && old_files.entry(&target.path) != Entry::Missing);
        let untouched = wave.par_iter().filter_map(|target| new.get(target).filter(holds).cloned());
        let mut renders: Vec<_> = untouched.collect();
        wave.retain(|target| renders.binary_search_by(|render| render.target.cmp(target)).is_err());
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
        other.keys().filter(|target| !side.contains_key(target)).cloned().partition(|it| deployers.contains_key(it));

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
