//! Jsonnet's part of the tree: entry files, and the libraries of the repository that they import.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::imports::{Origin, Search};
use super::syntax::{ImportForm, Syntax};
use super::{EXTENSIONS, NAME};
use crate::files::Files;
use crate::files::has_extension;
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
        let search = Search::new(&job, entry, &mut Vec::new());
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
        if reached.iter().any(|path| summaries[path].may_hold_objects) {
            listed.extend(reached.into_iter().map(|path| (path.clone(), summaries[&path].imports.clone())));
        }
    }
    let outline = |(path, built_from): (PathBuf, _)| Outline {
        is_part: !has_extension(&path, &["jsonnet"]),
        is_repeatable: true,
        built_from,
        ..Outline::new(Target::at(path), NAME)
    };
    listed.into_iter().map(outline).collect()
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
