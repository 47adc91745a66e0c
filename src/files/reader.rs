//! Recording what a piece of work reads.

use std::num::NonZeroU64;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

use super::reads::{Found, Seen};
use super::{Entry, File, Files, Listing, ReadError, Reads, Search};
use crate::trace::FileId;

/// Files that remember what they were asked.
pub struct Reader<'a> {
    files: &'a dyn Files,
    reads: Mutex<Reads>,
}

impl<'a> Reader<'a> {
    pub fn new(files: &'a dyn Files) -> Self {
        Self { files, reads: Mutex::new(Reads::new(files)) }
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

    /// Notes a hash of all that decides the work's result, where most of its reads only lead to that.
    pub fn note_inputs(&self, hash: Option<NonZeroU64>) {
        self.reads.lock().inputs = hash;
    }

    /// The files below `root` that a search wants. The work depends on which those are, and not on the others.
    pub fn search(&self, search: &Arc<Search>, root: &Path) -> Arc<[PathBuf]> {
        let found = search.run(self.files, root);
        self.record(root, Seen::Found(Box::new(Found { search: search.clone(), paths: found.clone() })));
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
        let id = FileId::new(path);
        self.reads.lock().own.push((id, seen));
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
        files.apply(&files.look_again([&*path]));
        assert!(!reads.still_hold(&files));
    }
}
