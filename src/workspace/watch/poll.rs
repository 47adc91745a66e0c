//! Finding changes by their stamps, where there are no events.

use std::collections::BTreeSet;
use std::fs::Metadata;
use std::path::Path;
use std::time::{Duration, Instant, SystemTime};

use rustc_hash::{FxHashMap, FxHashSet};

const INTERVAL: Duration = Duration::from_millis(250);
/// The pause is at least this many times as long as a scan, which bounds the share of a core.
const REST_FACTOR: u32 = 20;
/// Two writes this close together may leave the same time on a file.
const COARSEST_CLOCK: Duration = Duration::from_secs(2);

#[derive(PartialEq)]
struct Stamp {
    modified: Option<SystemTime>,
    length: u64,
    /// Moves even where a tool restores the time of modification.
    inode_and_change: (u64, i64, i64),
}

impl Stamp {
    fn of(metadata: Metadata) -> Self {
        #[cfg(unix)]
        let inode_and_change = {
            use std::os::unix::fs::MetadataExt;
            (metadata.ino(), metadata.ctime(), metadata.ctime_nsec())
        };
        #[cfg(not(unix))]
        let inode_and_change = (0, 0, 0);
        Self { modified: metadata.modified().ok(), length: metadata.len(), inode_and_change }
    }
}

struct Seen {
    stamp: Option<Stamp>,
    /// Whether the stamp was too young to vouch for the content.
    is_recent: bool,
}

pub(super) struct Poller {
    pub reason: String,
    pub next: Instant,
    seen: FxHashMap<&'static Path, Seen>,
}

impl Poller {
    pub fn new(reason: String) -> Self {
        Self { reason, next: Instant::now(), seen: FxHashMap::default() }
    }

    /// Adds to `cued` the paths that may have changed, and says whether the stamp of any has moved.
    pub fn scan(&mut self, paths: &BTreeSet<&'static Path>, cued: &mut FxHashSet<&'static Path>) -> bool {
        let began = Instant::now();
        let mut moved = false;
        for path in paths {
            let metadata = path.symlink_metadata().ok();
            // A folder that others write in stirs all the time, and is no sign that a save goes on.
            let is_folder = metadata.as_ref().is_some_and(Metadata::is_dir);
            let stamp = metadata.map(Stamp::of);
            let age = stamp.as_ref().and_then(|stamp| stamp.modified?.elapsed().ok());
            let now = Seen { stamp, is_recent: age.is_some_and(|age| age < COARSEST_CLOCK) };
            match self.seen.get(path) {
                Some(last) if last.stamp == now.stamp && !last.is_recent => continue,
                Some(last) => moved |= last.stamp != now.stamp && !is_folder,
                None => {}
            }
            cued.insert(path);
            self.seen.insert(path, now);
        }
        self.next = Instant::now() + INTERVAL.max(began.elapsed() * REST_FACTOR);
        moved
    }
}
