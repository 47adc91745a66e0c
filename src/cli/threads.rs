//! Starting threads only once a build turns out to be large. A small one is over sooner than work is handed to them.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rayon::{ThreadBuilder, ThreadPool, ThreadPoolBuilder};

use crate::files::{Disk, Entry, File, Files, Listing, ReadError};

/// A build is large once it has read this many bytes, or still reads after this long, as between two helm charts.
const LARGE_BYTES: usize = 192 << 10;
const LARGE_TIME: Duration = Duration::from_millis(10);
/// What the work on any file counts as, beside its size.
const BYTES_PER_FILE: usize = 2 << 10;

/// The disk, read by a pool that at first has only the thread that made it.
pub struct GrowingPool {
    _pool: Option<ThreadPool>,
    unstarted: Mutex<Vec<ThreadBuilder>>,
    began: Instant,
    bytes: AtomicUsize,
}

impl GrowingPool {
    pub fn new() -> Self {
        let mut unstarted = Vec::new();
        let builder = ThreadPoolBuilder::new().use_current_thread().spawn_handler(|thread| {
            unstarted.push(thread);
            Ok(())
        });
        let pool = builder.build().ok();
        Self { _pool: pool, unstarted: Mutex::new(unstarted), began: Instant::now(), bytes: AtomicUsize::new(0) }
    }

    pub fn count(&self, file: &File) {
        let bytes = file.bytes.len() + BYTES_PER_FILE;
        if self.bytes.fetch_add(bytes, Ordering::Relaxed) + bytes > LARGE_BYTES || self.began.elapsed() > LARGE_TIME {
            for thread in self.unstarted.lock().drain(..) {
                // The threads that did start do the share of one that cannot.
                let _best_effort = std::thread::Builder::new().spawn(|| thread.run());
            }
        }
    }
}

impl Files for GrowingPool {
    fn entry(&self, path: &Path) -> Entry {
        Disk.entry(path)
    }

    fn read(&self, path: &Path) -> Result<File, ReadError> {
        let file = Disk.read(path)?;
        self.count(&file);
        Ok(file)
    }

    fn list(&self, dir: &Path) -> Result<Listing, ReadError> {
        Disk.list(dir)
    }
}
