//! Reading the files that a command may read, so that they are watched.

use std::path::{Path, PathBuf};

use globset::GlobBuilder;

use super::generator::Generator;
use crate::files::{Entry, Files, normalize, resolve};
use crate::render::Job;
use crate::render::manifests::has_extension;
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
        let matcher = GlobBuilder::new(&pattern).literal_separator(true).build().map_err(|error| {
            let at = job.settings.node(&["renderers"]).and_then(|node| node.at);
            Problem::error(Code::Settings, format!("the glob {glob} is not valid: {}", error.kind())).at(at)
        })?;
        let (top, matcher) = (normalize(&dir.join(literal)), matcher.compile_matcher());
        read_below(job, &top, &|path| {
            pattern.is_empty() || path.strip_prefix(&top).is_ok_and(|rest| matcher.is_match(rest))
        })?;
    }
    Ok(())
}

/// Only the reading counts here: what to make of a file that is missing or unreadable is up to the command.
fn read_below(job: &Job, top: &Path, wanted: &dyn Fn(&Path) -> bool) -> Result<()> {
    let inside = |path: &Path| resolve(job.files, path).ok().filter(|found| found.path.starts_with(&job.session.root));
    let Some(found) = top.starts_with(&job.session.root).then(|| inside(top)).flatten() else { return Ok(()) };
    let (mut pending, mut entries) = (vec![(top.to_owned(), found.path, found.entry)], 0);
    while let Some((written, real, entry)) = pending.pop() {
        match entry {
            Entry::Dir => {
                let listing = job.files.list(&real).unwrap_or_default();
                let kept = listing.iter().filter(|(name, _)| name != ".git" && name != "node_modules");
                pending.extend(kept.map(|(name, entry)| (written.join(name), real.join(name), entry.clone())));
                entries += listing.len();
            }
            Entry::File if wanted(&written) => drop(job.files.read(&real)),
            Entry::Link(_) if wanted(&written) => drop(inside(&real).map(|target| job.files.read(&target.path))),
            _ => {}
        }
        if entries > MAX_ENTRIES {
            return Err(Problem::error(
                Code::Limit,
                format!("{} holds over {MAX_ENTRIES} files to watch", display_path(top)),
            )
            .hint("give the renderer narrower `watch` globs"));
        }
    }
    Ok(())
}
