//! Files that answer from memory until they are told to look again.

use std::ffi::OsStr;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::RwLock;
use rustc_hash::FxHashMap;

use super::{Entry, File, Files, Listing, ReadError, Timeline, TimelineId};
use crate::trace::{FileId, shared_path};

/// Keyed by the path's bytes, which hash several times faster than its components.
type ByPath<T> = FxHashMap<&'static OsStr, T>;

/// What some files answered, for some paths.
#[derive(Clone, Debug, Default)]
pub struct Answers {
    pub entries: ByPath<Entry>,
    pub contents: ByPath<Result<File, ReadError>>,
    pub listings: ByPath<Result<Listing, ReadError>>,
}

impl Answers {
    pub fn is_empty(&self) -> bool {
        self.paths().next().is_none()
    }

    /// A path comes once for each kind of answer.
    pub fn paths(&self) -> impl Iterator<Item = &'static Path> {
        self.entries.keys().chain(self.contents.keys()).chain(self.listings.keys()).map(|path| Path::new(*path))
    }

    pub fn covers(&self, path: &Path) -> bool {
        let path = path.as_os_str();
        self.entries.contains_key(path) || self.contents.contains_key(path) || self.listings.contains_key(path)
    }

    pub fn retain(&mut self, keep: impl Fn(&Path) -> bool) {
        self.entries.retain(|path, _| keep(path.as_ref()));
        self.contents.retain(|path, _| keep(path.as_ref()));
        self.listings.retain(|path, _| keep(path.as_ref()));
    }

    /// Takes those of `other`'s answers that it has none of its own for.
    pub fn fill_from(&mut self, other: &Self) {
        fn fill<T: Clone>(own: &mut ByPath<T>, other: &ByPath<T>) {
            for (path, answer) in other {
                own.entry(path).or_insert_with(|| answer.clone());
            }
        }
        fill(&mut self.entries, &other.entries);
        fill(&mut self.contents, &other.contents);
        fill(&mut self.listings, &other.listings);
    }
}

/// The answers that are no longer true, and those that are true now.
#[derive(Debug, Default)]
pub struct Changes {
    pub before: Answers,
    pub after: Answers,
}

/// One state of a [`Cached`] tree: how often it has changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Version(TimelineId, u64);

type Listener = Box<dyn Fn(&'static Path) + Send + Sync>;

/// A steady view of changing files: every render between two calls of [`Self::apply`] sees the same tree.
pub struct Cached<F> {
    inner: F,
    answers: RwLock<Answers>,
    timeline: Timeline,
    changes: AtomicU64,
    on_question: Option<Listener>,
}

impl<F: Files> Cached<F> {
    pub fn new(inner: F) -> Self {
        let answers = RwLock::default();
        Self { inner, answers, timeline: Timeline::new(), changes: AtomicU64::new(0), on_question: None }
    }

    /// `on_question` hears of each new question, once its answer is stored.
    pub fn reporting(inner: F, on_question: impl Fn(&'static Path) + Send + Sync + 'static) -> Self {
        Self { on_question: Some(Box::new(on_question)), ..Self::new(inner) }
    }

    /// Asks again all that was asked about exactly these paths. The view stays as it is.
    pub fn look_again<'a>(&self, paths: impl IntoIterator<Item = &'a Path>) -> Changes {
        let mut changes = Changes::default();
        let Changes { before, after } = &mut changes;
        for path in paths {
            let key = path.as_os_str();
            let (entry, content, listing) = {
                let known = self.answers.read();
                (known.entries.get(key).cloned(), known.contents.get(key).cloned(), known.listings.get(key).cloned())
            };
            note(path, entry, || self.inner.entry(path), &mut before.entries, &mut after.entries);
            note(path, content, || self.inner.read(path), &mut before.contents, &mut after.contents);
            note(path, listing, || self.inner.list(path), &mut before.listings, &mut after.listings);
        }
        changes
    }

    /// Changes the view, all at once.
    pub fn apply(&self, changes: &Changes) {
        changes.after.paths().for_each(|path| self.timeline.note_change(FileId::new(path)));
        let Answers { entries, contents, listings } = changes.after.clone();
        let mut answers = self.answers.write();
        answers.entries.extend(entries);
        answers.contents.extend(contents);
        answers.listings.extend(listings);
        self.changes.fetch_add(1, Ordering::Release);
    }

    pub fn inner(&self) -> &F {
        &self.inner
    }

    pub fn has_listed(&self, dir: &Path) -> bool {
        self.answers.read().listings.contains_key(dir.as_os_str())
    }

    fn answer<T: Clone>(
        &self,
        path: &Path,
        table: impl Fn(&Answers) -> &ByPath<T>,
        table_mut: impl Fn(&mut Answers) -> &mut ByPath<T>,
        ask: impl FnOnce() -> T,
    ) -> T {
        if let Some(answer) = table(&self.answers.read()).get(path.as_os_str()) {
            return answer.clone();
        }
        let answer = ask();
        let path = shared_path(path);
        let answer = table_mut(&mut self.answers.write()).entry(path.as_os_str()).or_insert(answer).clone();
        if let Some(listener) = &self.on_question {
            listener(path);
        }
        answer
    }
}

fn note<T: PartialEq>(path: &Path, old: Option<T>, ask: impl Fn() -> T, before: &mut ByPath<T>, after: &mut ByPath<T>) {
    if let Some((old, new)) = old.map(|old| (old, ask())).filter(|(old, new)| old != new) {
        let path = shared_path(path).as_os_str();
        before.insert(path, old);
        after.insert(path, new);
    }
}

impl<F: Files> Files for Cached<F> {
    fn entry(&self, path: &Path) -> Entry {
        self.answer(path, |all| &all.entries, |all| &mut all.entries, || self.inner.entry(path))
    }

    fn read(&self, path: &Path) -> Result<File, ReadError> {
        self.answer(path, |all| &all.contents, |all| &mut all.contents, || self.inner.read(path))
    }

    fn list(&self, dir: &Path) -> Result<Listing, ReadError> {
        self.answer(dir, |all| &all.listings, |all| &mut all.listings, || self.inner.list(dir))
    }

    fn timeline(&self) -> Option<&Timeline> {
        Some(&self.timeline)
    }

    fn version(&self) -> Option<Version> {
        Some(Version(self.timeline.id, self.changes.load(Ordering::Acquire)))
    }
}
