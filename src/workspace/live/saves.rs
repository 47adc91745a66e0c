//! The past of the files. A save keeps only the answers that it replaced; any render of then can be made from those.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::files::{Answers, Entry, File, Files, Listing, ReadError, Reads, Timeline};

pub(super) const MAX_SAVES: usize = 20;

#[derive(Clone, Debug)]
pub struct Save {
    /// Counted from 1 through the whole run.
    pub number: u64,
    /// Sorted.
    pub files: Vec<PathBuf>,
}

/// Replaced answers, oldest first. Laid over the present files, they show the moment before the first of them.
pub(super) type Undo = Vec<Arc<Answers>>;

#[derive(Default)]
pub(super) struct History {
    saves: VecDeque<(Save, Arc<Answers>)>,
    /// Changes that touched no render. They join the next save.
    unsaved: Arc<Answers>,
    since_opening: Arc<Answers>,
}

impl History {
    pub fn note(&mut self, replaced: &Answers) {
        for past in [&mut self.unsaved, &mut self.since_opening] {
            let mut older = replaced.clone();
            older.retain(|path| !came_later(std::slice::from_ref(past), path));
            Arc::make_mut(past).fill_from(&older);
        }
    }

    pub fn has_unsaved(&self) -> bool {
        !self.unsaved.is_empty()
    }

    /// Closes a save over all that was noted since the last one.
    pub fn save(&mut self, mut files: Vec<PathBuf>) {
        files.sort_unstable();
        files.dedup();
        let number = self.saves.back().map_or(0, |(last, _)| last.number) + 1;
        self.saves.push_back((Save { number, files }, std::mem::take(&mut self.unsaved)));
        if self.saves.len() > MAX_SAVES {
            self.saves.pop_front();
        }
    }

    pub fn saves(&self) -> Vec<Save> {
        self.saves.iter().map(|(save, _)| save.clone()).collect()
    }

    /// The whole undo, and the place in it of the save with this number, or of the last save.
    pub fn around(&self, number: Option<u64>) -> Option<(Undo, usize)> {
        let index = self.saves.iter().rposition(|(save, _)| number.is_none_or(|number| save.number == number))?;
        let undo = self.saves.iter().map(|(_, replaced)| replaced).chain([&self.unsaved]);
        Some((undo.cloned().collect(), index))
    }

    pub fn to_opening(&self) -> Undo {
        vec![self.since_opening.clone()]
    }
}

/// The files as they were.
pub(super) struct Earlier<'a> {
    pub undo: &'a [Arc<Answers>],
    pub now: &'a dyn Files,
}

/// Nothing had asked about a file that came later, but an earlier listing shows that it was not there.
fn came_later(undo: &[Arc<Answers>], path: &Path) -> bool {
    let listings = undo.iter().map(|answers| &answers.listings).filter(|listings| !listings.is_empty());
    listings.clone().next().is_some()
        && path.ancestors().zip(path.ancestors().skip(1)).any(|(inner, dir)| {
            listings.clone().find_map(|listings| listings.get(dir.as_os_str())).is_some_and(|then| match then {
                Ok(then) => then.binary_search_by(|(name, _)| Some(&**name).cmp(&inner.file_name())).is_err(),
                Err(error) => *error == ReadError::Missing,
            })
        })
}

impl Earlier<'_> {
    /// The oldest word on `path`, if any save has one.
    fn then<T: Clone>(&self, path: &Path, missing: T, stored: impl Fn(&Answers) -> Option<&T>) -> Option<T> {
        let first = self.undo.iter().position(|answers| stored(answers).is_some()).unwrap_or(self.undo.len());
        if came_later(&self.undo[..first], path) { Some(missing) } else { stored(self.undo.get(first)?).cloned() }
    }
}

impl Files for Earlier<'_> {
    fn entry(&self, path: &Path) -> Entry {
        let then = self.then(path, Entry::Missing, |answers| answers.entries.get(path.as_os_str()));
        then.unwrap_or_else(|| self.now.entry(path))
    }

    fn read(&self, path: &Path) -> Result<File, ReadError> {
        let then = self.then(path, Err(ReadError::Missing), |answers| answers.contents.get(path.as_os_str()));
        then.unwrap_or_else(|| self.now.read(path))
    }

    fn list(&self, dir: &Path) -> Result<Listing, ReadError> {
        let then = self.then(dir, Err(ReadError::Missing), |answers| answers.listings.get(dir.as_os_str()));
        then.unwrap_or_else(|| self.now.list(dir))
    }

    /// An earlier listing also decides about paths whose own answers never changed.
    fn timeline(&self) -> Option<&Timeline> {
        self.now.timeline().filter(|_| self.undo.iter().all(|answers| answers.listings.is_empty()))
    }

    fn rely_on(&self, reads: &Arc<Reads>) {
        self.now.rely_on(reads);
    }
}
