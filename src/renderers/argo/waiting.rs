//! The local files of an Application or ApplicationSet that waits for a download, a command or its rows.
//!
//! Its render stops before it comes to them. They are read all the same, so that an edit to one counts as reaching it.

use std::path::{Path, PathBuf};

use super::catalog::Catalog;
use super::member::Member;
use super::source::{Location, sources_of};
use crate::files::{Entry, Files, ReadError, normalize, resolve, walk};
use crate::kustomize::kustomization_in;
use crate::render::{Job, Target};
use crate::trace::Result;
use crate::yaml::Node;
use crate::yaml::fields::{is_true, items, section, text};

/// Fails only for a values file that an Application names and that is not there.
pub fn read_local_files(job: &Job, catalog: &Catalog, member: &Member) -> Result<()> {
    let spec = if member.is_set() { section(section(member.spec(), "template"), "spec") } else { member.spec() };
    let sources = sources_of(spec);
    for source in sources {
        let own = local_root(job, catalog, source).zip(text(source, "path"));
        if let Some((root, path)) = &own {
            read_named(job, root, root, path, is_true(section(source, "directory"), "recurse"));
        }
        let helm = section(source, "helm");
        let parameters = items(helm, "fileParameters").iter().map(|parameter| section(parameter, "path"));
        for file in items(helm, "valueFiles").iter().chain(parameters) {
            let found = match file.text().strip_prefix('$').and_then(|rest| rest.split_once('/')) {
                Some((name, rest)) => {
                    let lender = sources.iter().find(|other| text(other, "ref") == Some(name));
                    lender.and_then(|it| local_root(job, catalog, it)).map(|root| (root.clone(), root, rest))
                }
                None => own.as_ref().map(|(root, path)| (root.clone(), root.join(path), file.text())),
            };
            let Some((root, dir, path)) = found.filter(|(.., path)| !path.contains("://")) else { continue };
            let missing = read_named(job, &root, &dir, path, false);
            if let Some(path) = missing.filter(|_| !member.is_set() && !is_true(helm, "ignoreMissingValueFiles")) {
                return Err(ReadError::Missing
                    .problem(&path)
                    .at(file.at)
                    .hint("correct the path, or remove the entry"));
            }
        }
    }
    Ok(())
}

/// The top of a source's files, if they are in a local folder. A revision that a row would fill may be this one.
fn local_root(job: &Job, catalog: &Catalog, source: &Node) -> Option<PathBuf> {
    let is_literal = |key: &&str| !source.text_at(&[key]).contains("{{");
    let keys = ["repoURL", "chart", "targetRevision"].into_iter().filter(is_literal);
    let known = Node::map(keys.filter_map(|key| source.entry(key).cloned()).collect(), source.at);
    match Location::of(job, catalog, &known).ok()? {
        Location::WorkingTree => Some(job.session.root.clone()),
        Location::Mapped(dir, _) => Some(dir),
        Location::Commit(_) | Location::Remote(_) => None,
    }
}

/// Reads what `written` names from `dir`. Where a template, a variable or a glob leaves that open, it reads the folder
/// before them, unless that is the whole repository. Gives the path if it is certain and missing.
fn read_named(job: &Job, root: &Path, dir: &Path, written: &str, is_recursive: bool) -> Option<PathBuf> {
    let joined = written.strip_prefix('/').map_or_else(|| dir.join(written), |rest| root.join(rest));
    let joined = normalize(&joined);
    let inside = joined.strip_prefix(root).ok()?;
    let is_literal = |part: &&std::ffi::OsStr| !part.to_string_lossy().contains(['{', '$', '*', '?', '[']);
    let literal: PathBuf = inside.iter().take_while(is_literal).collect();
    let is_open = literal != inside;
    if is_open && literal.as_os_str().is_empty() {
        return None;
    }
    let found = match resolve(job.files, &root.join(literal)) {
        Ok(found) => found,
        Err(error) => return (error == ReadError::Missing && !is_open).then_some(joined),
    };
    if found.path.starts_with(root) {
        read_all(job, &found.path, is_recursive || is_open);
    }
    None
}

/// What is wrong with these files is reported once the source renders.
fn read_all(job: &Job, path: &Path, is_recursive: bool) {
    if job.files.entry(path) != Entry::Dir {
        let _noted = job.files.read(path);
        return;
    }
    if kustomization_in(job.files, path).is_some() {
        // Its bases may lie anywhere.
        let _noted = Job { target: &Target::at(path), ..*job }.render();
    }
    let is_recursive = is_recursive || job.files.entry(&path.join("Chart.yaml")) != Entry::Missing;
    let _noted = walk(job.files, path, &mut |path, entry| {
        if *entry != Entry::Dir {
            let _noted = job.files.read(path);
        }
        Ok(is_recursive && !path.ends_with(".git"))
    });
}
