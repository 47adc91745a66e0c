//! What a set of renders has in common: their files, their layers, and who builds on whom.

use std::path::{Path, PathBuf};

use rayon::iter::Either;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Repository;
use super::kustomization::Kustomization;
use crate::files::{File, read_following};
use crate::kustomize::{Log, is_kustomization_file};
use crate::render::{Render, Target, Via};
use crate::trace::{FileId, Problem};

/// Every file that any of the renders read, as it was then.
#[derive(Default)]
pub(super) struct ReadFiles<'a>(FxHashMap<&'a Path, (&'a File, Vec<&'a Render>)>);

impl<'a> ReadFiles<'a> {
    pub fn get(&self, path: &Path) -> Option<&'a File> {
        self.0.get(path).map(|(file, _)| *file)
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.0.keys().copied()
    }
}

pub(super) struct RenderIndex<'a> {
    pub read_files: ReadFiles<'a>,
    /// All of the repository's, and any other that a render read.
    pub kustomizations: Vec<Kustomization>,
    /// The errors of those that do not parse. No render may have come to one, such as an unused component.
    pub unreadable: Vec<Problem>,
    /// Each run of a layer once: a base has one, and a component has one for each use.
    pub logs: Vec<&'a Log>,
    /// Each run of a release's post-renderer.
    pub post_renders: Vec<&'a Log>,
    listed: &'a [PathBuf],
    /// The folders that some build went through.
    built: FxHashSet<&'a Path>,
    /// The targets that a render found to be only parts of it, such as a folder that Flux completes.
    parts: FxHashSet<&'a Target>,
    /// The folders that some kustomization includes, or that another tool builds and then changes.
    included: FxHashSet<PathBuf>,
    /// Those of them with a user that was not rendered, or did not build.
    partly_seen: FxHashSet<PathBuf>,
    /// Those of them that such a user takes as a component.
    partly_seen_components: FxHashSet<PathBuf>,
}

impl<'a> RenderIndex<'a> {
    pub fn new(renders: &[&'a Render], repository: &Repository<'a>) -> Self {
        let read_files = read_by(renders);
        let (kustomizations, unreadable) = kustomizations(&read_files, repository);
        let outputs = || renders.iter().filter_map(|render| render.outcome.as_ref().ok());
        let mut seen = FxHashSet::default();
        let mut logs: Vec<_> = outputs().flat_map(|output| &output.facts).flat_map(|facts| facts.logs()).collect();
        logs.retain(|log| seen.insert(std::ptr::from_ref(*log)));
        let built: FxHashSet<_> = logs.iter().map(|log| log.kustomization.file.dir()).collect();

        let by_dir: FxHashMap<_, _> = kustomizations.iter().map(|own| (own.dir(), own)).collect();
        let unseen = || kustomizations.iter().filter(|own| !built.contains(own.dir()) && !own.is_component());
        let all_keys = ["resources", "bases", "components"];
        Self {
            included: kustomizations.iter().flat_map(|own| own.folders(&all_keys)).chain(wrapped(renders)).collect(),
            parts: outputs()
                .flat_map(|output| &output.outlines)
                .filter(|outline| outline.is_part)
                .map(|outline| &outline.target)
                .collect(),
            partly_seen: reached(unseen(), &all_keys, &by_dir),
            partly_seen_components: reached(unseen(), &["components"], &by_dir),
            post_renders: outputs().flat_map(|output| &output.post_renders).map(|facts| &*facts.top).collect(),
            listed: repository.paths,
            read_files,
            kustomizations,
            unreadable,
            logs,
            built,
        }
    }

    pub fn readers(&self, file: FileId) -> &[&'a Render] {
        self.read_files.0.get(file.path()).map_or(&[], |(_, readers)| readers)
    }

    /// Whether the user can edit a file: it is not in a fetched tree.
    pub fn is_ours(&self, file: FileId) -> bool {
        self.listed.binary_search_by(|path| path.as_path().cmp(file.path())).is_ok()
    }

    pub fn is_base(&self, render: &Render) -> bool {
        render.target.via == Via::Itself && self.included.contains(&render.target.path)
    }

    pub fn is_part(&self, render: &Render) -> bool {
        self.parts.contains(&render.target)
    }

    pub fn builds_inside_another(&self, render: &Render) -> bool {
        self.is_base(render) && self.built.contains(render.target.path.as_path())
    }

    pub fn has_unseen_users(&self, dir: &Path) -> bool {
        self.partly_seen.contains(dir)
    }

    pub fn is_component_with_unseen_users(&self, dir: &Path) -> bool {
        self.partly_seen_components.contains(dir)
    }
}

fn wrapped(renders: &[&Render]) -> Vec<PathBuf> {
    renders.iter().flat_map(|render| render.wrapped_folders()).map(Path::to_owned).collect()
}

fn read_by<'a>(renders: &[&'a Render]) -> ReadFiles<'a> {
    let mut by_id: FxHashMap<FileId, (&File, Vec<&Render>)> = FxHashMap::default();
    for render in renders {
        for file in render.reads.files() {
            let (_, readers) = by_id.entry(file.id).or_insert((file, Vec::new()));
            if !readers.last().is_some_and(|last| std::ptr::eq(*last, *render)) {
                readers.push(render);
            }
        }
    }
    ReadFiles(by_id.into_iter().map(|(id, read)| (id.path(), read)).collect())
}

fn kustomizations(read_files: &ReadFiles, repository: &Repository) -> (Vec<Kustomization>, Vec<Problem>) {
    let all = read_files.paths().chain(repository.paths.iter().map(PathBuf::as_path));
    let mut paths: Vec<_> = all.filter(|path| is_kustomization_file(path)).collect();
    paths.sort_unstable();
    paths.dedup();
    let read = |path: &Path| match read_files.get(path) {
        Some(file) => Some(Kustomization::read(file)),
        None => read_following(repository.files, path).ok().map(|file| Kustomization::read(&file)),
    };
    paths.into_par_iter().filter_map(read).partition_map(|read| read.map_or_else(Either::Right, Either::Left))
}

/// The folders that `keys` lead to from some kustomizations, by any number of steps.
fn reached<'k>(
    from: impl Iterator<Item = &'k Kustomization>,
    keys: &[&str],
    by_dir: &FxHashMap<&Path, &'k Kustomization>,
) -> FxHashSet<PathBuf> {
    let (mut pending, mut dirs): (Vec<_>, FxHashSet<_>) = (from.collect(), FxHashSet::default());
    while let Some(own) = pending.pop() {
        for dir in own.folders(keys) {
            let next = by_dir.get(dir.as_path()).copied();
            if dirs.insert(dir) {
                pending.extend(next);
            }
        }
    }
    dirs
}
