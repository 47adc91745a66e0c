//! One file, with what each of its lines decides.

use crate::explain::Excerpts;
use crate::explain::across::{Effect, effects};
use crate::files::{Disk, Files, PathSearch, Reader, Reads};
use crate::render::{Render, TargetStatus};
use crate::trace::{FileId, Place};
use crate::tui::snapshot::Snapshot;

/// How many fields a line decides, and in how many a later line overrides it.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub wins: usize,
    pub overridden: usize,
}

impl Tally {
    pub fn is_overridden_everywhere(self) -> bool {
        self.wins == 0 && self.overridden > 0
    }
}

pub struct Listing {
    file: FileId,
    excerpts: Excerpts,
    effects: Vec<Effect>,
    /// One for each line.
    pub tallies: Vec<Tally>,
    /// How many deployed targets read the file.
    pub readers: usize,
    /// How many of those did not render, so that what it decides in them is unknown.
    pub unknown: usize,
    /// How many other deployed targets are broken, and so may have stopped before they came to the file.
    pub broken_others: usize,
    pub is_complete: bool,
}

impl Listing {
    pub fn of(file: &FileId, snapshot: &Snapshot) -> Self {
        let file = *file;
        let all = snapshot.all();
        let mut search = PathSearch::new(|path| path.as_os_str() == file.path().as_os_str());
        let (readers, others): (Vec<_>, Vec<_>) =
            snapshot.deployed().into_iter().partition(|render| search.finds_in(&render.reads));
        let mut own_readers = all.clone();
        own_readers.retain(|render| search.finds_in(&render.reads));

        // Only a render tells whether a file feeds a Secret, so one that none has read yet is not shown yet.
        let from_disk = Reader::new(&Disk);
        if snapshot.is_complete {
            let _shown_as_empty = from_disk.read(file.path());
        }
        let from_disk = from_disk.finish();
        let reads = all.iter().map(|render| &*render.reads).chain([&*from_disk]);
        let excerpts = Excerpts::of_file(file, &Reads::files_of(reads), &own_readers, snapshot.reveal);

        let effects = effects(&readers, file, snapshot.reveal);
        let mut tallies = vec![Tally::default(); excerpts.line_count(file)];
        for effect in &effects {
            let first = *effect.lines.start() as usize - 1;
            for tally in tallies.iter_mut().take(*effect.lines.end() as usize).skip(first) {
                *(if effect.wins { &mut tally.wins } else { &mut tally.overridden }) += 1;
            }
        }
        let is_unknown = |render: &&&Render| render.outcome.is_err();
        let unknown = readers.iter().filter(is_unknown).count();
        let broken_others = others.iter().filter(|render| matches!(render.status(), TargetStatus::Broken(_))).count();
        Self {
            file,
            excerpts,
            effects,
            tallies,
            readers: readers.len(),
            unknown,
            broken_others,
            is_complete: snapshot.is_complete,
        }
    }

    pub fn place(&self, index: usize) -> Place {
        Place::new(self.file, index as u32 + 1, 0)
    }

    /// Masked.
    pub fn text(&self, index: usize) -> String {
        self.excerpts.around(self.place(index), 0, 0).and_then(|mut excerpt| excerpt.lines.pop()).unwrap_or_default().1
    }

    pub fn effects_of(&self, index: usize) -> impl Iterator<Item = &Effect> {
        let line = index as u32 + 1;
        let started = self.effects.partition_point(|effect| *effect.lines.start() <= line);
        self.effects[..started].iter().filter(move |effect| effect.lines.contains(&line))
    }
}
