//! The git generator: a row for each folder that matches, or for each entry of the files that match.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use globset::GlobMatcher;

use super::functions::normalized;
use super::rows::flattened;
use crate::files::{Entry, Files, glob, loose_glob, walk};
use crate::render::Job;
use crate::renderers::argo::catalog::Catalog;
use crate::renderers::argo::source::{self, Location, SourceTree};
use crate::trace::{OrAt, Place, Result};
use crate::yaml::fields::{invalid, is_true, list, required, text};
use crate::yaml::{Dialect, Key, Node};

/// An entry of `directories` or `files`.
struct Pattern<'a> {
    written: &'a Node,
    glob: GlobMatcher,
    is_exclusion: bool,
}

pub fn rows(
    job: &Job,
    catalog: &Catalog,
    body: &Node,
    is_go: bool,
    settings_used: &mut Vec<String>,
) -> Result<Vec<Node>> {
    let tree = Location::of(job, catalog, body)?.open(job, body)?;
    settings_used.extend(tree.setting.clone());
    let prefix = text(body, "pathParamPrefix");
    source::reading(job, [&tree], |job| match (list(body, "directories")?, list(body, "files")?) {
        ([], []) => Err(invalid(body, "a git generator needs directories or files")),
        ([], files) => {
            // Argo CD hands the pattern to git, in whose eyes a star crosses slashes, unless it is told not to.
            let patterns = patterns(files, if catalog.has_new_globbing { glob } else { loose_glob })?;
            let mut rows = Vec::new();
            for (path, _) in matching(job, &tree, &patterns, false)? {
                let (entries, at) = entries_of(job, &tree, &path)?;
                for entry in entries {
                    let own = if is_go { entry } else { flattened(&entry) };
                    rows.push(with_path(own, &path, true, at, prefix, is_go));
                }
            }
            Ok(rows)
        }
        (directories, _) => {
            let found = matching(job, &tree, &patterns(directories, glob)?, true)?;
            let row = |(path, at): (String, _)| with_path(Node::map(Vec::new(), at), &path, false, at, prefix, is_go);
            Ok(found.into_iter().map(row).collect())
        }
    })
}

fn patterns<'a>(
    entries: &'a [Node],
    compile: fn(&str) -> Result<GlobMatcher, globset::Error>,
) -> Result<Vec<Pattern<'a>>> {
    let pattern = |entry: &'a Node| {
        let written = required(entry, "path")?;
        let glob = compile(written.text().trim_start_matches("./"))
            .map_err(|error| invalid(written, format!("this is not a glob: {}", error.kind())))?;
        Ok(Pattern { written, glob, is_exclusion: is_true(entry, "exclude") })
    };
    entries.iter().map(pattern).collect()
}

/// The paths from the top of the tree that a pattern takes and none excludes, each with that pattern's place.
fn matching(
    job: &Job,
    tree: &SourceTree,
    patterns: &[Pattern],
    wants_folders: bool,
) -> Result<BTreeMap<String, Option<Place>>> {
    let mut found = BTreeMap::new();
    for pattern in patterns.iter().filter(|pattern| !pattern.is_exclusion) {
        let written = pattern.written.text().trim_start_matches("./");
        let parts: Vec<_> = written.split('/').collect();
        // Only the folders that the pattern can reach are listed, and so watched.
        let literal: PathBuf =
            parts[..parts.len() - 1].iter().take_while(|part| !part.contains(['*', '?', '[', '{'])).collect();
        let Some(top) = tree
            .find(job, &tree.join(&tree.root, &literal.to_string_lossy()))
            .ok()
            .filter(|top| top.entry == Entry::Dir)
        else {
            continue;
        };
        walk(job.files, &top.path, &mut |path, entry| {
            job.cancel.check()?;
            let relative = literal.join(path.strip_prefix(&top.path).unwrap_or(path));
            let depth = relative.components().count();
            // A pattern of folders is matched part by part, so a double star is no more than a star there.
            let fits = |glob: &GlobMatcher| {
                glob.is_match(&relative) && (!wants_folders || glob.glob().glob().split('/').count() == depth)
            };
            let is_hidden = relative.iter().any(|part| part.as_encoded_bytes().starts_with(b"."));
            let is_candidate = if wants_folders { *entry == Entry::Dir && !is_hidden } else { *entry != Entry::Dir };
            if is_candidate
                && fits(&pattern.glob)
                && !patterns.iter().any(|other| other.is_exclusion && fits(&other.glob))
            {
                found.entry(relative.to_string_lossy().replace('\\', "/")).or_insert(pattern.written.at);
            }
            Ok(depth < parts.len() || (!wants_folders && written.contains('*')))
        })?;
    }
    Ok(found)
}

/// A file holds one map, or a list of them. An empty one still gives a row.
fn entries_of(job: &Job, tree: &SourceTree, path: &str) -> Result<(Vec<Node>, Option<Place>)> {
    let found = tree.find(job, &tree.root.join(path))?.path;
    let file = job.files.read(&found).map_err(|error| error.problem(&found))?;
    let at = Some(Place::new(file.id, 1, 1));
    let entries = match job.documents(&file, Dialect::FirstDocument).or_at(at)?.first() {
        Some(list) if list.is_list() => list.items().to_vec(),
        Some(one) if !one.is_null() => vec![one.clone()],
        _ => vec![Node::map(Vec::new(), at)],
    };
    match entries.iter().find(|entry| !entry.is_map()) {
        Some(other) => Err(invalid(other, format!("this is {}, and a git generator needs a map", other.kind_name()))
            .hint("narrow the generator's pattern, in which a star crosses folders")),
        None => Ok((entries, at)),
    }
}

/// Adds the parameters that tell where a row was found.
fn with_path(mut row: Node, path: &str, is_file: bool, at: Option<Place>, prefix: Option<&str>, is_go: bool) -> Node {
    let name_of =
        |path: &str| Path::new(path).file_name().map_or(".".into(), |name| name.to_string_lossy().into_owned());
    let dir = if is_file { path.rsplit_once('/').map_or(".", |(dir, _)| dir) } else { path };
    let mut parts = vec![("basename", name_of(dir)), ("basenameNormalized", normalized(&name_of(dir)))];
    if is_file {
        parts.extend([("filename", name_of(path)), ("filenameNormalized", normalized(&name_of(path)))]);
    }
    let string = |text: &str| Node::string(text, at);
    if is_go {
        let segments = Node::list(dir.split('/').map(string).collect(), at);
        let parts =
            parts.iter().map(|(key, text)| (*key, string(text))).chain([("path", string(dir)), ("segments", segments)]);
        let parts = Node::map_of(parts, at);
        match prefix {
            Some(prefix) => row.graft(Key::new(prefix, at), Node::map_of([("path", parts)], at)),
            None => row.graft(Key::new("path", at), parts),
        }
        return row;
    }
    let name = prefix.map_or("path".into(), |prefix| format!("{prefix}.path"));
    row.graft(Key::new(name.as_str(), at), string(dir));
    for (key, text) in &parts {
        row.graft(Key::new(format!("{name}.{key}"), at), string(text));
    }
    for (index, segment) in dir.split('/').enumerate() {
        row.graft(Key::new(format!("{name}[{index}]"), at), string(segment));
    }
    row
}
