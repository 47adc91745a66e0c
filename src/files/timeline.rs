//! Which paths of a tree have never changed, so that there is no need to ask about them again.

use std::sync::atomic::{AtomicU64, Ordering};

use crate::trace::FileId;

/// Paths that are this many ids apart share a mark. A false mark only causes one more lookup.
const MARKS: usize = 1 << 16;

/// Tells one [`super::Cached`] tree from all others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TimelineId(u64);

pub struct Timeline {
    pub id: TimelineId,
    /// A bit for each path whose answer has ever changed. After a save, it is tested for every read of a render.
    changed: Box<[AtomicU64]>,
    stamp: AtomicU64,
}

impl Timeline {
    pub(super) fn new() -> Self {
        static TREES: AtomicU64 = AtomicU64::new(0);
        let changed = (0..MARKS / 64).map(|_| AtomicU64::new(0)).collect();
        Self { id: TimelineId(TREES.fetch_add(1, Ordering::Relaxed)), changed, stamp: AtomicU64::new(1) }
    }

    pub(super) fn note_change(&self, path: FileId) {
        let (word, bit) = self.mark(path);
        if word.fetch_or(bit, Ordering::SeqCst) & bit == 0 {
            self.stamp.fetch_add(1, Ordering::SeqCst);
        }
    }

    /// A number above 0 that goes up whenever a path stops being steady.
    pub(super) fn stamp(&self) -> u64 {
        self.stamp.load(Ordering::SeqCst)
    }

    /// Whether every view of the tree gives one answer about `path`.
    pub(super) fn is_steady(&self, path: FileId) -> bool {
        let (word, bit) = self.mark(path);
        word.load(Ordering::SeqCst) & bit == 0
    }

    fn mark(&self, path: FileId) -> (&AtomicU64, u64) {
        let mark = path.number() % MARKS;
        (&self.changed[mark / 64], 1 << (mark % 64))
    }
}
