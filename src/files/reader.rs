//! Recording what a build read: its cache key and its watch list.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Entry, File, Files, Listing, ReadError, Search, Timeline};
use crate::trace::{FileId, shared_path};

/// One question put to the files, and its answer.
#[derive(Debug)]
enum Seen {
    Entry(Entry),
    Content(Result<File, ReadError>),
    Listing(Result<Listing, ReadError>),
    /// The files that a search below this folder found.
    Found(Arc<Search>, Arc<[PathBuf]>),
    /// Text that has no file of its own, kept so that its places can be shown.
    Text(File),
}

/// Everything that one piece of work read or tried to read. The reads of a shared base are held once.
#[derive(Debug, Default)]
pub struct Reads {
    own: Vec<(&'static Path, Seen)>,
    /// That of the files which gave its own answers.
    timeline: Option<Timeline>,
    nested: Vec<Arc<Reads>>,
    /// Whether it or any nested work has searched.
    has_searches: bool,
}

impl Reads {
    /// Whether `files` would give the same answers again, so that the result is still good.
    pub fn still_hold(&self, files: &dyn Files) -> bool {
        let timeline = files.timeline();
        self.all_parts(&mut |part| {
            let is_kin = timeline.is_some() && part.timeline == timeline;
            part.own.iter().all(|(path, seen)| match seen {
                Seen::Text(_) => true,
                Seen::Found(search, found) => search.run(files, path) == *found,
                _ if is_kin && files.is_steady(path, matches!(seen, Seen::Listing(_))) => true,
                Seen::Entry(entry) => files.entry(path) == *entry,
                Seen::Content(content) => files.read(path) == *content,
                Seen::Listing(listing) => files.list(path) == *listing,
            })
        })
    }

    /// Whether its searches would find the same files. No path tells what a search depends on.
    pub fn searches_hold(&self, files: &dyn Files) -> bool {
        !self.has_searches
            || self.all_parts(&mut |part| {
                !part.has_searches
                    || part.own.iter().all(
                        |(root, seen)| !matches!(seen, Seen::Found(search, found) if search.run(files, root) != *found),
                    )
            })
    }

    /// Whether `test` holds for any path that was asked about.
    pub fn any_path(&self, test: impl Fn(&Path) -> bool) -> bool {
        PathSearch::new(test).finds_in(self)
    }

    /// Every file whose content was read, as it was then. A file may come more than once.
    pub fn files(&self) -> Vec<&File> {
        let mut files = Vec::new();
        self.all_parts(&mut |part| {
            files.extend(part.own.iter().filter_map(|(_, seen)| match seen {
                Seen::Content(Ok(file)) | Seen::Text(file) => Some(file),
                _ => None,
            }));
            true
        });
        files
    }

    /// Every file whose content any of `all` read, once.
    pub fn files_of<'a>(all: impl Iterator<Item = &'a Reads>) -> Vec<&'a File> {
        let mut visited = FxHashSet::default();
        let mut files = FxHashMap::default();
        let mut pending = Vec::from_iter(all);
        while let Some(reads) = pending.pop() {
            for (_, seen) in &reads.own {
                if let Seen::Content(Ok(file)) | Seen::Text(file) = seen {
                    files.entry(file.id).or_insert(file);
                }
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
                Seen::Listing(Err(error @ ReadError::Other(_))) => Some((*path, error)),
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
    fn all_parts<'a>(&'a self, test: &mut dyn FnMut(&'a Reads) -> bool) -> bool {
        let mut visited = FxHashSet::default();
        let mut pending = vec![self];
        while let Some(reads) = pending.pop() {
            if !test(reads) {
                return false;
            }
            let unvisited = reads.nested.iter().filter(|nested| visited.insert(Arc::as_ptr(nested)));
            pending.extend(unvisited.map(Arc::as_ref));
        }
        true
    }
}

/// [`Reads::any_path`] for many pieces of work, looking only once at the reads that they share.
pub struct PathSearch<'a> {
    test: Box<dyn Fn(&Path) -> bool + 'a>,
    known: FxHashMap<*const Reads, bool>,
}

impl<'a> PathSearch<'a> {
    pub fn new(test: impl Fn(&Path) -> bool + 'a) -> Self {
        Self { test: Box::new(test), known: FxHashMap::default() }
    }

    pub fn finds_in(&mut self, reads: &'a Reads) -> bool {
        if let Some(found) = self.known.get(&std::ptr::from_ref(reads)) {
            return *found;
        }
        let found =
            reads.own.iter().any(|(path, seen)| !matches!(seen, Seen::Text(_) | Seen::Found(..)) && (self.test)(path))
                || reads.nested.iter().any(|nested| self.finds_in(nested));
        self.known.insert(reads, found);
        found
    }
}

/// Files that remember what they were asked.
pub struct Reader<'a> {
    files: &'a dyn Files,
    reads: Mutex<Reads>,
}

impl<'a> Reader<'a> {
    pub fn new(files: &'a dyn Files) -> Self {
        Self { files, reads: Mutex::new(Reads { timeline: files.timeline(), ..Reads::default() }) }
    }

    /// The files behind this reader, for work that records its own reads and hands them to [`Self::include`].
    pub fn unrecorded(&self) -> &'a dyn Files {
        self.files
    }

    /// Counts the reads of a nested piece of work over the same files as this one's.
    pub fn include(&self, nested: Arc<Reads>) {
        let mut reads = self.reads.lock();
        reads.has_searches |= nested.has_searches;
        reads.nested.push(nested);
    }

    /// The files below `root` that a search wants. The work depends on which those are, and not on the others.
    pub fn search(&self, search: &Arc<Search>, root: &Path) -> Arc<[PathBuf]> {
        let found = search.run(self.files, root);
        self.record(root, Seen::Found(search.clone(), found.clone()));
        self.reads.lock().has_searches = true;
        found
    }

    /// Keeps text that has no file, such as a program's output, so that its lines can be shown.
    pub fn keep_text(&self, file: File) {
        self.record(Path::new(""), Seen::Text(file));
    }

    /// Whether this reader itself has kept a text of that id.
    pub fn has_text(&self, id: FileId) -> bool {
        self.reads.lock().own.iter().any(|(_, seen)| matches!(seen, Seen::Text(file) if file.id == id))
    }

    pub fn finish(self) -> Arc<Reads> {
        let mut reads = self.reads.into_inner();
        reads.own.shrink_to_fit();
        reads.nested.shrink_to_fit();
        Arc::new(reads)
    }

    fn record(&self, path: &Path, seen: Seen) {
        self.reads.lock().own.push((shared_path(path), seen));
    }
}

impl Files for Reader<'_> {
    fn entry(&self, path: &Path) -> Entry {
        let entry = self.files.entry(path);
        self.record(path, Seen::Entry(entry.clone()));
        entry
    }

    fn read(&self, path: &Path) -> Result<File, ReadError> {
        let content = self.files.read(path);
        self.record(path, Seen::Content(content.clone()));
        content
    }

    fn list(&self, dir: &Path) -> Result<Listing, ReadError> {
        let listing = self.files.list(dir);
        self.record(dir, Seen::Listing(listing.clone()));
        listing
    }
}

/// Files that are not the repository's and never change: there is nothing to watch, but their lines can be shown.
pub struct Unwatched<'a, F>(pub F, pub &'a Reader<'a>);

impl<F: Files> Files for Unwatched<'_, F> {
    fn entry(&self, path: &Path) -> Entry {
        self.0.entry(path)
    }

    fn read(&self, path: &Path) -> Result<File, ReadError> {
        self.0.read(path).inspect(|file| self.1.keep_text(file.clone()))
    }

    fn list(&self, dir: &Path) -> Result<Listing, ReadError> {
        self.0.list(dir)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::files::{Cached, Disk, Memory};

    #[test]
    fn a_failed_read_counts_and_equal_bytes_are_no_change() {
        let mut files = Memory::fixture("#: a\none\n");
        let reader = Reader::new(&files);
        reader.read(Path::new("/repo/a")).unwrap();
        reader.read(Path::new("/repo/b")).unwrap_err();
        let reads = reader.finish();

        files.write("/repo/a", "one\n");
        files.write("/repo/unrelated", "");
        assert!(reads.still_hold(&files));
        files.write("/repo/b", "");
        assert!(!reads.still_hold(&files));
    }

    #[test]
    fn a_steady_path_is_taken_on_trust_only_within_its_own_timeline() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a");
        let files = Cached::new(Disk);
        let reader = Reader::new(&files);
        reader.read(&path).unwrap_err();
        let reads = reader.finish();

        std::fs::write(&path, "new").unwrap();
        assert!(reads.still_hold(&files) && !reads.still_hold(&Cached::new(Disk)));
        files.apply(&files.look_again([&path]));
        assert!(!reads.still_hold(&files));
    }
}
