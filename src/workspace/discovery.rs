//! Finding the targets of a repository without rendering any.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::Graph;
use crate::files::{Entry, Files, Reader, Reads, list_files};
use crate::kustomize::kustomization_in;
use crate::render::{Outline, Renderer, Session, Target, Via};
use crate::settings::Exclusions;

/// Every target that the renderers see among the repository's files, and whatever those are built from.
pub fn discover(session: &Session, files: &dyn Files) -> Arc<Graph> {
    Discovery::run(session, files, None, None, &|_| {}).graph
}

/// A finished discovery, with what it read, so that the next one repeats only what a change touched.
pub(super) struct Discovery {
    pub graph: Arc<Graph>,
    pub reads: Arc<Reads>,
    listing: Recorded<PathBuf>,
    /// By renderer.
    found: Vec<Recorded<Outline>>,
}

#[derive(Clone)]
struct Recorded<T> {
    items: Arc<[T]>,
    reads: Arc<Reads>,
}

impl<T: Clone> Recorded<T> {
    fn reuse_or(old: Option<&Self>, files: &dyn Files, work: impl FnOnce(&Reader) -> Vec<T>) -> Self {
        old.filter(|old| old.reads.still_hold(files)).cloned().unwrap_or_else(|| {
            let reader = Reader::new(files);
            Self { items: work(&reader).into(), reads: reader.finish() }
        })
    }
}

impl Discovery {
    /// `named` joins the graph even where it is ignored. With no `earlier` discovery, `early` is given the first
    /// renderer's targets while the others are still looking.
    pub fn run(
        session: &Session,
        files: &dyn Files,
        named: Option<&Target>,
        earlier: Option<&Self>,
        early: &dyn Fn(&dyn Fn() -> Graph),
    ) -> Self {
        let listing = Recorded::reuse_or(earlier.map(|old| &old.listing), files, |reader| {
            let exclusions = exclusions(session, reader);
            list_files(reader, &session.root).into_iter().filter(|path| !exclusions.cover(path)).collect()
        });
        let graph_of = |outlines| Graph::new(&session.root, listing.items.clone(), outlines);
        let reusable = earlier.filter(|old| old.listing.items == listing.items);
        let look = |index: usize| {
            let work = |reader: &Reader| ask(session, session.renderers[index], reader, &listing.items);
            Recorded::reuse_or(reusable.map(|old| &old.found[index]), files, work)
        };
        let mut found = vec![look(0)];
        if earlier.is_none() && !found[0].items.is_empty() {
            early(&|| graph_of(found[0].items.to_vec()));
        }
        found.par_extend((1..session.renderers.len()).into_par_iter().map(look));

        let reader = Reader::new(files);
        let mut outlines: Vec<_> = found.iter().flat_map(|by_one| by_one.items.iter().cloned()).collect();
        // Any number of targets may lie in one, so it stands as a target whose render says what is wrong.
        for (dir, _) in listing.reads.unreadable_folders() {
            if !exclusions(session, &reader).cover(dir) {
                outlines.push(Outline::undiscovered(Target::at(dir)));
            }
        }
        add_unlisted(session, &reader, named, &mut outlines);
        found
            .iter()
            .map(|by_one| &by_one.reads)
            .chain([&listing.reads])
            .for_each(|reads| reader.include(reads.clone()));
        Self { graph: Arc::new(graph_of(outlines)), reads: reader.finish(), listing, found }
    }
}

/// Broken settings exclude nothing: each render reports them.
fn exclusions(session: &Session, files: &dyn Files) -> Exclusions {
    Exclusions::new(&session.root, &session.settings(files).unwrap_or_default().exclude)
}

/// A renderer that panics finds nothing, and the others go on.
fn ask(session: &Session, renderer: &dyn Renderer, files: &Reader, paths: &[PathBuf]) -> Vec<Outline> {
    catch_unwind(AssertUnwindSafe(|| session.discover(renderer, files, paths))).unwrap_or_default()
}

/// Follows edges to targets that the listing lacks, because they are ignored or lie outside the repository.
fn add_unlisted(session: &Session, files: &Reader, named: Option<&Target>, outlines: &mut Vec<Outline>) {
    let mut seen: FxHashSet<_> = outlines.iter().map(|outline| outline.target.clone()).collect();
    let mut followed = 0;
    let mut first_named = named;
    loop {
        let edges = outlines[followed..].iter().flat_map(|outline| &outline.built_from);
        let unknown = edges.map(|edge| &edge.target).chain(first_named.take()).filter(|target| !seen.contains(target));
        let wanted: FxHashSet<_> = unknown.cloned().collect();
        if wanted.is_empty() {
            break;
        }
        let mut paths: Vec<_> = wanted.iter().flat_map(|target| files_at(files, target)).collect();
        paths.sort_unstable();
        paths.dedup();
        followed = outlines.len();
        let found = session.renderers.iter().flat_map(|renderer| ask(session, *renderer, files, &paths));
        outlines.extend(found.filter(|outline| wanted.contains(&outline.target)));
        seen.extend(wanted);
    }
    let is_lacking = |target: &&Target| !outlines.iter().any(|outline| outline.target == **target);
    // A member is left for its entry's render to reveal, with the right place in the tree.
    let stands_alone = |target: &&Target| !is_folder(files, target) && !matches!(target.via, Via::Member(_));
    let lone = named.filter(is_lacking).filter(stands_alone).map(|target| Outline::undiscovered(target.clone()));
    outlines.extend(lone);
}

fn files_at(files: &dyn Files, target: &Target) -> Vec<PathBuf> {
    match files.list(&target.path) {
        _ if target.is_stdin() => Vec::new(),
        Ok(listing) => {
            listing.iter().filter(|(_, entry)| *entry != Entry::Dir).map(|(name, _)| target.path.join(name)).collect()
        }
        Err(_) => Vec::from_iter((files.entry(&target.path) == Entry::File).then(|| target.path.clone())),
    }
}

/// Whether `target` names a folder that is no target itself, since it holds no kustomization.
pub(super) fn is_only_a_folder(files: &dyn Files, target: &Target) -> bool {
    is_folder(files, target) && kustomization_in(files, &target.path).is_none()
}

pub(super) fn is_folder(files: &dyn Files, target: &Target) -> bool {
    target.via == Via::Itself && !target.is_stdin() && files.entry(&target.path) != Entry::File
}
