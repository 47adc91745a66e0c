//! What a piece of work read: its cache key and its watch list.

use std::num::NonZeroU64;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::{Answers, Entry, File, Files, Listing, ReadError, Search, Timeline, TimelineId};
use crate::trace::FileId;

/// One question put to the files, and its answer.
#[derive(Debug)]
pub(super) enum Seen {
    Entry(Entry),
    Content(Result<File, ReadError>),
    Listing(Result<Listing, ReadError>),
    /// The files that a search below this folder found.
    Found(Box<Found>),
    /// Text that has no file of its own, kept so that its places can be shown.
    Text(File),
}

#[derive(Debug)]
pub(super) struct Found {
    pub search: Arc<Search>,
    pub paths: Arc<[PathBuf]>,
}

impl Found {
    fn holds(&self, files: &dyn Files, root: FileId) -> bool {
        self.search.run(files, root.path()) == self.paths
    }
}

/// Everything that one piece of work read or tried to read. The reads of a shared base are held once.
#[derive(Debug, Default)]
pub struct Reads {
    pub(super) own: Vec<(FileId, Seen)>,
    /// That of the files which gave its own answers.
    timeline: Option<TimelineId>,
    pub(super) nested: Vec<Arc<Reads>>,
    /// Whether it or any nested work has searched.
    pub(super) has_searches: bool,
    /// The last answer of [`Self::are_steady`] in the lowest bit, and above it the timeline's stamp at that time.
    steadiness: AtomicU64,
    /// See [`Reader::note_inputs`](super::Reader::note_inputs).
    pub(super) inputs: Option<NonZeroU64>,
    /// Whether [`Self::report_new_files`] has reported its files, and all nested ones.
    is_reported: AtomicBool,
}

impl Seen {
    fn file(&self) -> Option<&File> {
        match self {
            Self::Content(Ok(file)) | Self::Text(file) => Some(file),
            _ => None,
        }
    }
}

impl Reads {
    pub(super) fn new(files: &dyn Files) -> Self {
        Self { timeline: files.timeline().map(|timeline| timeline.id), ..Self::default() }
    }

    pub fn inputs(&self) -> Option<NonZeroU64> {
        self.inputs
    }

    /// Whether `files` would give the same answers again, so that the result is still good.
    pub fn still_hold(self: &Arc<Self>, files: &dyn Files) -> bool {
        files.rely_on(self);
        let timeline = files.timeline();
        let is_steady = |part: &Reads| timeline.is_some_and(|timeline| part.are_steady(timeline));
        self.all_parts_but(is_steady, &mut |part| {
            let kin = timeline.filter(|timeline| part.timeline == Some(timeline.id));
            part.own.iter().all(|(id, seen)| match seen {
                Seen::Text(_) => true,
                Seen::Found(found) => found.holds(files, *id),
                _ if kin.is_some_and(|timeline| timeline.is_steady(*id)) => true,
                Seen::Entry(entry) => files.entry(id.path()) == *entry,
                Seen::Content(content) => files.read(id.path()) == *content,
                Seen::Listing(listing) => files.list(id.path()) == *listing,
            })
        })
    }

    /// Whether no answer, nested ones included, has ever changed. It is worked out again only once another path changes.
    fn are_steady(&self, timeline: &Timeline) -> bool {
        if self.timeline != Some(timeline.id) || self.has_searches {
            return false;
        }
        let stamp = timeline.stamp();
        let known = self.steadiness.load(Ordering::Relaxed);
        if known >> 1 == stamp {
            return known & 1 == 1;
        }
        let are_steady = self.own.iter().all(|(id, _)| timeline.is_steady(*id))
            && self.nested.iter().all(|nested| nested.are_steady(timeline));
        self.steadiness.store(stamp << 1 | u64::from(are_steady), Ordering::Relaxed);
        are_steady
    }

    /// Whether its searches would find the same files. No path tells what a search depends on.
    pub fn searches_hold(&self, files: &dyn Files) -> bool {
        let is_stale = |(root, seen): &(FileId, Seen)| matches!(seen, Seen::Found(found) if !found.holds(files, *root));
        !self.has_searches || self.all_parts(&mut |part| !part.has_searches || !part.own.iter().any(is_stale))
    }

    /// Whether `test` holds for any path that was asked about.
    pub fn any_path(&self, test: impl Fn(&Path) -> bool) -> bool {
        PathSearch::new(test).finds_in(self)
    }

    /// Every file whose content was read, as it was then. A file may come more than once.
    pub fn files(&self) -> Vec<&File> {
        let mut files = Vec::new();
        self.all_parts(&mut |part| {
            files.extend(part.own.iter().filter_map(|(_, seen)| seen.file()));
            true
        });
        files
    }

    /// Gives `report` those of [`Self::files`] that no earlier call gave, on these reads or on others that share them.
    pub fn report_new_files(&self, report: impl FnOnce(&[&File])) {
        let mut parts = Vec::new();
        self.all_parts_but(|part| part.is_reported.load(Ordering::Acquire), &mut |part| {
            parts.push(part);
            true
        });
        report(&Vec::from_iter(parts.iter().flat_map(|part| &part.own).filter_map(|(_, seen)| seen.file())));
        parts.iter().for_each(|part| part.is_reported.store(true, Ordering::Release));
    }

    /// Every file whose content any of `all` read, once.
    pub fn files_of<'a>(all: impl Iterator<Item = &'a Reads>) -> Vec<&'a File> {
        let mut visited = FxHashSet::default();
        let mut files = FxHashMap::default();
        let mut pending = Vec::from_iter(all);
        while let Some(reads) = pending.pop() {
            for file in reads.own.iter().filter_map(|(_, seen)| seen.file()) {
                files.entry(file.id).or_insert(file);
            }
            pending.extend(reads.nested.iter().filter(|nested| visited.insert(Arc::as_ptr(nested))).map(Arc::as_ref));
        }
        files.into_values().collect()
    }

    /// The folders that are there, and could not be listed.
    pub fn unreadable_folders(&self) -> Vec<(&Path, &ReadError)> {
        let mut folders = Vec::new();
        self.all_parts(&mut |part| {
            folders.extend(part.own.iter().filter_map(|(path, seen)| match seen {
                Seen::Listing(Err(error @ ReadError::Other(_))) => Some((path.path(), error)),
                _ => None,
            }));
            true
        });
        folders
    }

    /// A file as it was read, which is what the places of that work refer to.
    pub fn file(&self, id: FileId) -> Option<&File> {
        self.files().into_iter().find(|file| file.id == id)
    }

    /// Tests these reads and each of the nested ones, once.
    fn all_parts<'a>(&'a self, test: &mut impl FnMut(&'a Reads) -> bool) -> bool {
        self.all_parts_but(|_| false, test)
    }

    /// The same, without those that `skips` accepts and all that is nested in them.
    fn all_parts_but<'a>(&'a self, skips: impl Fn(&Reads) -> bool, test: &mut impl FnMut(&'a Reads) -> bool) -> bool {
        let mut visited = FxHashSet::default();
        let mut pending: SmallVec<[&Reads; 8]> = Some(self).filter(|own| !skips(own)).into_iter().collect();
        while let Some(reads) = pending.pop() {
            if !test(reads) {
                return false;
            }
            let unvisited = reads.nested.iter().filter(|nested| !skips(nested) && visited.insert(Arc::as_ptr(nested)));
            pending.extend(unvisited.map(Arc::as_ref));
        }
        true
    }
}

/// [`Reads::any_path`] for many pieces of work, looking only once at the reads that they share.
pub struct PathSearch<'a> {
    test: Box<Test<'a>>,
    /// Set where the test holds only for paths that have changed in it.
    timeline: Option<&'a Timeline>,
    known: FxHashMap<*const Reads, bool>,
}

type Test<'a> = dyn Fn(FileId, &Seen) -> bool + 'a;

impl<'a> PathSearch<'a> {
    pub fn new(test: impl Fn(&Path) -> bool + 'a) -> Self {
        Self { test: Box::new(move |id, _| test(id.path())), timeline: None, known: FxHashMap::default() }
    }

    /// Finds the work that read something in `changed`, which `now` has applied. Most work only passes through a
    /// folder, and does not mind what else it holds.
    pub fn concerned_by(changed: &Answers, now: &'a dyn Files) -> Self {
        let files: FxHashSet<_> = changed.entries.keys().chain(changed.contents.keys()).map(FileId::new).collect();
        let folders: FxHashSet<_> = changed.listings.keys().map(FileId::new).collect();
        let test =
            move |id, seen: &Seen| files.contains(&id) || (matches!(seen, Seen::Listing(_)) && folders.contains(&id));
        Self { test: Box::new(test), timeline: now.timeline(), known: FxHashMap::default() }
    }

    pub fn finds_in(&mut self, reads: &'a Reads) -> bool {
        if self.timeline.is_some_and(|timeline| reads.are_steady(timeline)) {
            return false;
        }
        if let Some(found) = self.known.get(&std::ptr::from_ref(reads)) {
            return *found;
        }
        let found = reads
            .own
            .iter()
            .any(|(id, seen)| !matches!(seen, Seen::Text(_) | Seen::Found(_)) && (self.test)(*id, seen))
            || reads.nested.iter().any(|nested| self.finds_in(nested));
        self.known.insert(reads, found);
        found
    }
}
