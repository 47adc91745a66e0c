//! Jsonnet's part of the tree: entry files, and the libraries of the repository that they import.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::imports::{Origin, Search};
use super::syntax::{ImportForm, Syntax, is_mixin};
use super::{EXTENSIONS, MAIN_FILE, NAME, tanka};
use crate::files::{Files, has_extension};
use crate::render::{Edge, Job, Outline, Relation, Target};
use crate::trace::Place;

/// What one file shows without being evaluated.
struct Summary {
    imports: Vec<Edge>,
    /// It spells out an object, or takes from a file that might. Dashboards and alert rules are jsonnet too.
    may_hold_objects: bool,
}

pub fn outlines(job: &Job, paths: &[PathBuf]) -> Vec<Outline> {
    let (mut summaries, mut listed) = (BTreeMap::<PathBuf, Summary>::new(), BTreeMap::new());
    let entries: Vec<_> = paths.iter().filter(|path| has_extension(path, &["jsonnet"]) && is_own(job, path)).collect();
    for entry in &entries {
        let target = Target::at(entry);
        let job = Job { target: &target, ..*job };
        let search = local_search(&job);
        let mut reached = vec![(*entry).clone()];
        let mut next = 0;
        while let Some(path) = reached.get(next).cloned() {
            for edge in &summaries.entry(path).or_insert_with_key(|path| summarize(&job, &search, path)).imports {
                if !reached.contains(&edge.target.path) {
                    reached.push(edge.target.path.clone());
                }
            }
            next += 1;
        }
        if reached.iter().any(|path| summaries[path].may_hold_objects) || target_of(&job, entry) != target {
            listed.extend(reached.into_iter().map(|path| (path.clone(), summaries[&path].imports.clone())));
        }
    }
    let mut outlines: Vec<_> = listed.into_iter().map(|(path, built_from)| outline(job, path, built_from)).collect();
    // A file that imports an environment's main file is built from that environment.
    for edge in outlines.iter_mut().flat_map(|outline| &mut outline.built_from) {
        edge.target = target_of(job, &edge.target.path);
    }
    outlines
}

/// The outline of a target that has turned out to hold no objects.
pub fn as_library(job: &Job) -> Outline {
    let path = &job.target.path;
    Outline { is_part: true, ..outline(job, path.clone(), summarize(job, &local_search(job), path).imports) }
}

fn local_search(job: &Job) -> Search {
    let mut search = Search::new(job, &job.target.path, &mut Vec::new());
    search.is_local = true;
    search
}

fn outline(job: &Job, path: PathBuf, built_from: Vec<Edge>) -> Outline {
    let target = target_of(job, &path);
    let is_environment = target.path != path;
    Outline {
        is_part: !is_environment && (!has_extension(&path, &["jsonnet"]) || is_fragment(job, &path)),
        may_deploy: is_environment && !tanka::is_static(job, &target.path),
        is_repeatable: true,
        built_from,
        ..Outline::new(target, if is_environment { tanka::NAME } else { NAME })
    }
}

fn target_of(job: &Job, path: &Path) -> Target {
    match path.parent().filter(|dir| path.ends_with(MAIN_FILE) && tanka::is_environment(job, dir)) {
        Some(dir) => Target::renderer(dir, tanka::NAME),
        None => Target::at(path),
    }
}

/// Whether a file is meant to be pasted into another, as its path says, or to be added to another.
fn is_fragment(job: &Job, path: &Path) -> bool {
    let in_repository = path.strip_prefix(&job.session.root).unwrap_or(path).with_extension("");
    let is_snippet = |name: &str| name.ends_with("snippet") || name.ends_with("snippets");
    in_repository.iter().filter_map(|name| name.to_str()).any(is_snippet)
        || job.files.read(path).is_ok_and(|file| !file.mentions("apiVersion") && is_mixin(&file.lossy_text()))
}

fn is_own(job: &Job, path: &Path) -> bool {
    path.strip_prefix(&job.session.root).is_ok_and(|path| path.iter().all(|part| part != "vendor"))
}

fn summarize(job: &Job, search: &Search, path: &Path) -> Summary {
    let Ok(file) = job.files.read(path) else { return Summary { imports: Vec::new(), may_hold_objects: true } };
    let text = file.lossy_text();
    let syntax = Syntax::of(&text);
    let mut summary = Summary { imports: Vec::new(), may_hold_objects: file.mentions("apiVersion") };
    for import in &syntax.imports {
        match search.locate(job, &Origin::File(path.to_owned()), &import.path) {
            Ok(Origin::File(found))
                if import.form == ImportForm::Code && has_extension(&found, EXTENSIONS) && is_own(job, &found) =>
            {
                let (line, column) = syntax.position(&text, import.at);
                let edge = Edge {
                    target: Target::at(found),
                    relation: Relation::Import,
                    at: Some(Place::new(file.id, line, column)),
                };
                if summary.imports.iter().all(|known| known.target != edge.target) {
                    summary.imports.push(edge);
                }
            }
            _ => {
                summary.may_hold_objects |=
                    !["grafonnet", "grafana-builder"].iter().any(|name| import.path.contains(name))
            }
        }
    }
    summary
}
