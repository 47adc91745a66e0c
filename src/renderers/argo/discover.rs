//! Finding the entries: what outputs Applications, and is not itself deployed by one.
//!
//! Patches and templates decide what an Application points at, so this has to render. The results are kept, and serve
//! the renders that follow.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use rayon::prelude::*;
use regex::bytes::Regex;
use rustc_hash::FxHashSet;

use super::Argo;
use super::hierarchy::{Hierarchy, members_of};
use super::member::{GROUP, Member};
use super::outline::local_folder;
use super::source::{Location, sources_of};
use crate::files::{Files, has_extension};
use crate::kustomize::is_kustomization_file;
use crate::render::{Job, Outline, Target};

/// The kind of a document itself, in YAML or JSON, and not a kind that it mentions.
static KIND: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?m-u)(^(- |  )?kind: *["']?|"kind": *")Application(Set)?\b"#).expect("the pattern is valid")
});

/// Argo CD's own chart for declaring Applications, whose templates are not in the repository.
const APPLICATIONS_CHART: &str = "argocd-apps";

pub fn outlines(job: &Job, paths: &[PathBuf]) -> Vec<Outline> {
    let holders: Vec<&Path> = paths.par_iter().filter(|path| holds_members(job, path)).map(PathBuf::as_path).collect();
    if holders.is_empty() {
        return Vec::new();
    }
    let (folders, mut read) = folder_candidates(job, paths, &holders);
    let mut candidates: Vec<(PathBuf, Hierarchy)> =
        folders.into_par_iter().filter_map(|target| open(job, target)).collect();
    read.extend(
        candidates.iter().flat_map(|(_, hierarchy)| hierarchy.top.reads.files()).map(|file| file.id.path().to_owned()),
    );
    let loose: Vec<_> = holders.iter().filter(|path| !read.contains(**path)).collect();
    candidates.par_extend(loose.into_par_iter().filter_map(|path| open(job, Target::at(path))));
    candidates.sort_by_cached_key(|(path, _)| (path.components().count(), path.clone()));

    let all: BTreeSet<&Path> = candidates.iter().map(|(path, _)| path.as_path()).chain(holders).collect();
    let mut deployed = FxHashSet::default();
    let mut entries = Vec::new();
    for (path, hierarchy) in &candidates {
        // Skipping these leaves the first of several that deploy one another as their entry.
        if !deployed.contains(path) {
            deployed.extend(reached_from(job, hierarchy, &all).into_iter().filter(|reached| reached != path));
            entries.push((path, hierarchy));
        }
    }
    entries.retain(|(path, _)| !deployed.contains(*path));
    entries.iter().flat_map(|(_, hierarchy)| hierarchy.outlines(&[], members_of(&hierarchy.top))).collect()
}

fn open<'a>(job: &Job<'a>, entry: Target) -> Option<(PathBuf, Hierarchy<'a>)> {
    Some((entry.path.clone(), Hierarchy::open(job, entry).ok()?))
}

fn holds_members(job: &Job, path: &Path) -> bool {
    let holds = |file: crate::files::File| match path.ends_with("Chart.yaml") || is_kustomization_file(path) {
        true => file.mentions(APPLICATIONS_CHART),
        false => file.mentions(GROUP) && KIND.is_match(file.lossy_text().as_bytes()),
    };
    has_extension(path, &["yaml", "yml", "json", "tpl"]) && job.files.read(path).is_ok_and(holds)
}

/// The charts, with their values files, and the topmost kustomizations above `holders`; and the holders that are a chart's, and so not loose.
fn folder_candidates(job: &Job, paths: &[PathBuf], holders: &[&Path]) -> (BTreeSet<Target>, FxHashSet<PathBuf>) {
    let folders = |is_mark: fn(&Path) -> bool| -> FxHashSet<&Path> {
        paths.iter().filter(|path| is_mark(path)).filter_map(|path| path.parent()).collect()
    };
    let charts = folders(|path| path.ends_with("Chart.yaml"));
    let kustomizations = folders(is_kustomization_file);
    let mut candidates = BTreeSet::new();
    let mut templates = FxHashSet::default();
    let mut pending = Vec::new();
    for holder in holders {
        if let Some(chart) = holder.ancestors().filter(|dir| charts.contains(dir)).last() {
            if candidates.insert(Target::at(chart)) {
                let own: Vec<_> = paths.iter().filter(|path| path.starts_with(chart)).cloned().collect();
                let outlines = job.other_renderers(&Argo).flat_map(|renderer| renderer.discover(job, &own));
                candidates.extend(outlines.map(|outline| outline.target).filter(|target| target.path == chart));
            }
            templates.insert(holder.to_path_buf());
        }
        pending.extend(holder.ancestors().filter(|dir| kustomizations.contains(dir)));
    }
    if pending.is_empty() {
        return (candidates, templates);
    }
    let users = job.session.kustomize.users(job.files, paths);
    let mut seen = FxHashSet::default();
    while let Some(dir) = pending.pop() {
        match users.get(dir) {
            _ if !seen.insert(dir) => {}
            Some(users) => pending.extend(users),
            None => drop(candidates.insert(Target::at(dir))),
        }
    }
    // What a kustomization lists is not loose either, even while that does not build.
    let is_listed = |holder: &&&Path| {
        let listing = |dir: &Path| job.files.read(&crate::kustomize::kustomization_in(job.files, dir)?).ok();
        let name = holder.file_name().unwrap_or_default().to_string_lossy();
        holder
            .ancestors()
            .filter(|dir| kustomizations.contains(dir))
            .filter_map(listing)
            .any(|file| file.mentions(&name))
    };
    templates.extend(holders.iter().filter(is_listed).map(|holder| holder.to_path_buf()));
    (candidates, templates)
}

/// The folders and files that the Applications below an entry deploy. Only those that may hold more are rendered.
fn reached_from(job: &Job, hierarchy: &Hierarchy, wanted: &BTreeSet<&Path>) -> FxHashSet<PathBuf> {
    const MAX_MEMBERS: usize = 100_000;
    let mut reached = FxHashSet::default();
    let mut seen = FxHashSet::default();
    let mut pending: Vec<Member> = members_of(&hierarchy.top).to_vec();
    while let Some(member) = pending.pop().filter(|_| seen.len() < MAX_MEMBERS) {
        let is_own = |source: &&_| {
            matches!(Location::of(job, &hierarchy.catalog, source), Ok(Location::WorkingTree | Location::Commit(_)))
        };
        let dirs: Vec<_> =
            sources_of(member.spec()).iter().filter(is_own).filter_map(|source| local_folder(job, source)).collect();
        let holds_more = |dir: &PathBuf| wanted.range(dir.as_path()..).next().is_some_and(|next| next.starts_with(dir));
        if !(member.is_set() || dirs.iter().any(holds_more))
            || !seen.insert(member.object.place().map(|at| (at, member.name.clone())))
        {
            continue;
        }
        let deployed = hierarchy.deployed_by(&member);
        job.files.include(deployed.reads.clone());
        if !member.is_set() {
            // Its own reads tell which files it deploys, broken ones too; its members tell it for a pinned revision.
            reached.extend(deployed.reads.files().iter().map(|file| file.id.path().to_owned()));
            if deployed.value.is_err() {
                // It stopped at its first fault, and would have read the rest of its folders.
                let inside = wanted.iter().filter(|path| dirs.iter().any(|dir| path.starts_with(dir)));
                reached.extend(inside.map(|path| path.to_path_buf()));
            }
            reached.extend(dirs);
        }
        pending.extend_from_slice(members_of(&deployed));
    }
    reached
}
