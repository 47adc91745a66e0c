//! Reading the files that a command may read, so that they are watched.

use std::path::{Path, PathBuf};

use super::generator::Generator;
use crate::files::{self, Entry, Files, has_extension, normalize, resolve, walk};
use crate::render::Job;
use crate::trace::{Code, Problem, Result, display_path};

const MAX_ENTRIES: usize = 100_000;
/// Logs and other products are left out: watching what a command writes would run it forever.
const SOURCE_EXTENSIONS: &[&str] =
    &["yaml", "yml", "json", "jsonnet", "libsonnet", "cue", "star", "tpl", "env", "properties", "sh", "py"];

/// Reads the files that match `globs`; with none, the source files below `dir`. Files that a command names count too.
pub fn read(job: &Job, dir: &Path, generators: &[Generator], globs: &[String]) -> Result<()> {
    let is_source = |path: &Path| has_extension(path, SOURCE_EXTENSIONS);
    for operand in generators.iter().flat_map(Generator::operands) {
        let path = normalize(&dir.join(operand));
        read_below(job, &path, &|found| found == path || (globs.is_empty() && is_source(found)))?;
    }
    if globs.is_empty() {
        return read_below(job, dir, &is_source);
    }
    for glob in globs {
        let is_literal = |part: &&str| !part.contains(['*', '?', '[', '{']);
        let literal: PathBuf = glob.split('/').take_while(is_literal).collect();
        let pattern = glob.split('/').skip_while(is_literal).collect::<Vec<_>>().join("/");
        let matcher = files::glob(&pattern).map_err(|error| {
            let at = job.settings.node(&["renderers"]).and_then(|node| node.at);
            Problem::error(Code::Settings, format!("the glob {glob} is not valid: {}", error.kind())).at(at)
        })?;
        let top = normalize(&dir.join(literal));
        read_below(job, &top, &|path| {
            pattern.is_empty() || path.strip_prefix(&top).is_ok_and(|rest| matcher.is_match(rest))
        })?;
    }
    Ok(())
}

/// Only the reading counts here: what to make of a file that is missing or unreadable is up to the command.
fn read_below(job: &Job, top: &Path, wanted: &dyn Fn(&Path) -> bool) -> Result<()> {
    let root = &job.session.root;
    let inside = |path: &Path| resolve(job.files, path).ok().filter(|found| found.path.starts_with(root));
    if !top.starts_with(root) {
        return Ok(());
    }
    let Some(found) = inside(top) else { return Ok(()) };
    let mut entries = 0;
    let mut visit = |path: &Path, entry: &Entry| {
        entries += 1;
        if entries > MAX_ENTRIES {
            let message = format!("{} holds over {MAX_ENTRIES} files to watch", display_path(top));
            return Err(Problem::error(Code::Limit, message).hint("give the renderer narrower `watch` globs"));
        }
        let written: PathBuf = top.iter().chain(path.strip_prefix(&found.path).unwrap_or(path)).collect();
        match entry {
            Entry::Dir => return Ok(!path.ends_with("node_modules") && job.files.list(path).is_ok()),
            Entry::File if wanted(&written) => drop(job.files.read(path)),
            Entry::Link(_) if wanted(&written) => drop(inside(path).map(|target| job.files.read(&target.path))),
            _ => {}
        }
        Ok(false)
    };
    if visit(&found.path, &found.entry)? { walk(job.files, &found.path, &mut visit) } else { Ok(()) }
}
