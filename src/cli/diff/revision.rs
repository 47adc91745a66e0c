//! `overlens diff --ref`: the files on disk against a git revision.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use super::report::{Compared, Report, Status, skip_reason};
use crate::cli::flags::{RenderFlags, current_dir, parse_target};
use crate::cli::report::unknown_values;
use crate::diff::{Sides, compare};
use crate::files::{Cached, Disk, Entry, Files, Revision, normalize};
use crate::render::{Output, Render, Session, Target, Via, repository_root};
use crate::trace::{Code, Result};
use crate::workspace::{Graph, Survey, discover, render_all, survey};

pub fn report(flags: &RenderFlags, reference: &str, dir: &str) -> Result<Report> {
    let scope = parse_target(dir).or_else(|missing| deleted_scope(reference, dir).map_err(|_| missing))?;
    let (session, scope) = flags.open_target(scope)?;
    let revision = Revision::open(&session.root, reference)?.with_disk_at(session.sources.trees_dir());
    let files = Cached::new(Disk);
    let Survey { graph, mut renders } = survey(&session, &files, &scope);
    let is_folder = scope.via == Via::Itself && revision.entry(&scope.path) == Entry::Dir;
    let old_graph = is_folder.then(|| discover(&session, &revision));
    let mut old_targets = match &old_graph {
        Some(old) => old.under(&scope.path).filter(|own| !own.is_part).map(|own| own.target.clone()).collect(),
        None if scope.via == Via::Itself && files.entry(&scope.path) == Entry::Dir => Vec::new(),
        None => vec![scope.clone()],
    };
    // A folder of components has no output of its own.
    if renders.is_empty() && old_targets.is_empty() {
        old_targets = old_graph.iter().flat_map(|old| users_of_parts(old, &scope)).collect();
        let users: BTreeSet<_> = users_of_parts(&graph, &scope).chain(old_targets.clone()).collect();
        let users: Vec<_> = users.into_iter().filter(|user| graph.get(user).is_some()).collect();
        renders = render_all(&session, &files, &users);
        old_targets.extend(users);
    }
    let now: BTreeMap<&Target, &Render> = renders.iter().map(|render| (&render.target, render)).collect();
    // A render that lost its reads proves nothing by them.
    let untouched =
        renders.par_iter().filter(|render| render.reads.any_path(|_| true) && render.reads.still_hold(&revision));
    let untouched: BTreeMap<&Target, &Render> = untouched.map(|render| (&render.target, render)).collect();
    let mut then = render_touched(&session, &revision, old_targets, &untouched);
    // A part counts through its users, and only their renders may tell that it is one.
    let revealed = then.values().flat_map(|render| &render.outcome).flat_map(|output| &output.outlines);
    let parts = revealed.chain(graph.outlines()).filter(|outline| outline.is_part);
    let parts: BTreeSet<Target> = parts.map(|outline| outline.target.clone()).collect();
    then.retain(|target, _| now.contains_key(target) || !parts.contains(target));

    let all: BTreeSet<&Target> = now.keys().copied().chain(then.keys()).collect();
    let sides = |target: &Target| [then.get(target), now.get(target).copied()];
    // What is missing only on the old side does not hide that the target is broken now, or gone.
    let reason = |target: &Target| match sides(target) {
        [_, None] => None,
        [old, Some(new)] => skip_reason(new).or_else(|| skip_reason(old.filter(|_| new.outcome.is_ok())?)),
    };
    let skipped: Vec<_> = all.iter().filter_map(|target| Some(((*target).clone(), reason(target)?))).collect();
    let touched = all.par_iter().filter(|target| !untouched.contains_key(*target) && reason(target).is_none());
    let targets: Vec<_> = touched.filter_map(|target| judge(sides(target))).filter(Compared::has_news).collect();
    let outputs = targets.iter().filter_map(|compared| now.get(&compared.target)?.outcome.as_ref().ok());
    let unknown_values = outputs.flat_map(unknown_values).collect();
    let report = Report::new(format!("{reference} → working tree"), Some(all.len() - skipped.len()), targets);
    Ok(Report { skipped, unknown_values, ..report })
}

/// What `dir` names in the revision, for a folder that is no longer on disk.
fn deleted_scope(reference: &str, dir: &str) -> Result<Target> {
    let here = current_dir()?;
    Target::parse(dir, &here, &Revision::open(&repository_root(&normalize(&here.join(dir)), &here), reference)?)
}

fn users_of_parts<'a>(graph: &'a Graph, scope: &'a Target) -> impl Iterator<Item = Target> + 'a {
    graph.under(&scope.path).flat_map(|part| graph.whole_users(&part.target)).cloned()
}

/// Those of `wave` that the revision has and all that they reveal, rendered there unless all that they read is the
/// same on disk.
fn render_touched(
    session: &Session,
    revision: &Revision,
    mut wave: Vec<Target>,
    untouched: &BTreeMap<&Target, &Render>,
) -> BTreeMap<Target, Render> {
    wave.retain(|target| revision.entry(&target.path) != Entry::Missing);
    let (mut rendered, mut seen) = (BTreeMap::new(), BTreeSet::new());
    while !wave.is_empty() {
        wave.retain(|target| seen.insert(target.clone()));
        let (same, touched): (Vec<_>, Vec<_>) = wave.into_iter().partition(|target| untouched.contains_key(target));
        let renders = render_all(session, revision, &touched);
        let outputs = same.iter().map(|target| untouched[target]).chain(&renders).flat_map(|render| &render.outcome);
        let revealed = outputs.flat_map(|output| &output.outlines).filter(|outline| !outline.is_part);
        wave = revealed.map(|outline| outline.target.clone()).collect();
        rendered.extend(renders.into_iter().map(|render| (render.target.clone(), render)));
    }
    rendered
}

fn judge([old, new]: [Option<&Render>; 2]) -> Option<Compared> {
    let render = new.or(old)?;
    let nothing = Output::default();
    let (status, before, after) = match (old.map(|old| &old.outcome), new.map(|new| &new.outcome)) {
        (_, Some(Err(problem))) => return Some(Compared::broken(render, problem)),
        (Some(Ok(before)), Some(Ok(after))) => (Status::Compared, before, after),
        (Some(Err(problem)), Some(Ok(after))) if problem.code != Code::UnknownTarget => {
            let remark = Some(format!("it did not render before: {problem}"));
            let diff = compare(&nothing, after, Sides::Targets);
            return Some(Compared { remark, diff, ..Compared::new(&render.target, Status::Repaired) });
        }
        (_, Some(Ok(after))) => (Status::Added, &nothing, after),
        (before, None) => (Status::Deleted, before?.as_ref().unwrap_or(&nothing), &nothing),
    };
    Some(Compared { diff: compare(before, after, Sides::Versions), ..Compared::new(&render.target, status) })
}
