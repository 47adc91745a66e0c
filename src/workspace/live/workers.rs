//! The threads that do the work. Each task has a worker to itself, so that none can wait behind another.

use std::hash::BuildHasher;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rayon::{ThreadPool, ThreadPoolBuilder};
use rustc_hash::{FxBuildHasher, FxHashSet};

use crate::files::{
    Answers, Cached, Disk, Entry, File, Files, Listing, PathSearch, ReadError, Reads, Timeline, Version,
};
use crate::render::Target;
use crate::trace::{Cancel, Code, Problem, Result};
use crate::workspace::priority::{STACK_BYTES, give_way, release_memory};
use crate::workspace::survey::RENDER_THREAD;

/// A task that has run for this long no longer keeps others from starting.
const SLOW: Duration = Duration::from_millis(200);
/// How long the cores stay free after an urgent task, for the frame that shows its result.
const FRAME: Duration = Duration::from_millis(8);
const MAX_SLOW_TASKS: usize = 32;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Work {
    Discover,
    Render(Target),
    /// A target against its own past.
    Reach(Target),
    /// The selected target against another.
    Across,
}

/// One task's view of the files. It notes each question, so that a change cancels just the tasks that it concerns.
pub(super) struct Task {
    files: Arc<Cached<Disk>>,
    asked: Mutex<Vec<u64>>,
    /// The reads of earlier work, whose answers it did not ask for again.
    relied_on: Mutex<Vec<Arc<Reads>>>,
    pub cancel: Cancel,
}

/// The question that every change answers anew.
const ABOUT_EVERYTHING: u64 = 0;

fn question(path: &Path, is_listing: bool) -> u64 {
    FxBuildHasher.hash_one((path.as_os_str(), is_listing))
}

impl Task {
    fn has_asked(&self, questions: &FxHashSet<u64>) -> bool {
        self.asked.lock().iter().any(|asked| questions.contains(asked))
    }

    fn relies_on(&self, replaced: &Answers) -> bool {
        let relied_on = self.relied_on.lock().clone();
        let mut search = PathSearch::concerned_by(replaced, &*self.files);
        relied_on.iter().any(|reads| search.finds_in(reads))
    }

    fn noting(&self, path: &Path, is_listing: bool) -> &Cached<Disk> {
        self.asked.lock().push(question(path, is_listing));
        &self.files
    }
}

impl Files for Task {
    fn entry(&self, path: &Path) -> Entry {
        self.noting(path, false).entry(path)
    }

    fn read(&self, path: &Path) -> Result<File, ReadError> {
        self.noting(path, false).read(path)
    }

    fn list(&self, dir: &Path) -> Result<Listing, ReadError> {
        self.noting(dir, true).list(dir)
    }

    fn timeline(&self) -> Option<&Timeline> {
        self.files.timeline()
    }

    /// An answer that is kept by version may rest on any file.
    fn version(&self) -> Option<Version> {
        self.asked.lock().push(ABOUT_EVERYTHING);
        self.files.version()
    }

    fn rely_on(&self, reads: &Arc<Reads>) {
        self.relied_on.lock().push(reads.clone());
    }
}

struct Worker {
    pool: ThreadPool,
    is_urgent: bool,
}

struct Running {
    work: Work,
    task: Arc<Task>,
    worker: Worker,
    slow_at: Instant,
}

impl Running {
    fn is_wanted(&self) -> bool {
        !self.task.cancel.is_cancelled()
    }
}

pub(super) struct Workers {
    files: Arc<Cached<Disk>>,
    cores: usize,
    idle: Vec<Worker>,
    running: Vec<Running>,
    free_until: Instant,
}

impl Workers {
    pub fn new(files: Arc<Cached<Disk>>) -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Self { files, cores, idle: Vec::new(), running: Vec::new(), free_until: Instant::now() }
    }

    /// An urgent task may use every core. Any other has one thread, which yields to the rest.
    pub fn start(&mut self, work: Work, is_urgent: bool, run: impl FnOnce(Arc<Task>) + Send + 'static) -> Result<()> {
        let worker = match self.idle.iter().rposition(|worker| worker.is_urgent == is_urgent) {
            Some(index) => self.idle.remove(index),
            None => self.new_worker(is_urgent)?,
        };
        let (asked, relied_on, cancel) = Default::default();
        let task = Arc::new(Task { files: self.files.clone(), asked, relied_on, cancel });
        let shared = task.clone();
        worker.pool.spawn(move || run(shared));
        self.running.push(Running { work, task, worker, slow_at: Instant::now() + SLOW });
        Ok(())
    }

    fn new_worker(&self, is_urgent: bool) -> Result<Worker> {
        let builder = ThreadPoolBuilder::new().thread_name(|_| RENDER_THREAD.into()).stack_size(STACK_BYTES);
        let builder = if is_urgent {
            builder.num_threads(self.cores)
        } else {
            builder.num_threads(1).start_handler(|_| give_way())
        };
        let pool =
            builder.build().map_err(|error| Problem::error(Code::Limit, format!("cannot start a thread: {error}")))?;
        Ok(Worker { pool, is_urgent })
    }

    /// Frees the task's worker, and returns its work if that is still wanted.
    pub fn finish(&mut self, task: &Arc<Task>) -> Option<Work> {
        let done = self.running.swap_remove(self.running.iter().position(|running| Arc::ptr_eq(&running.task, task))?);
        let is_wanted = done.is_wanted();
        let is_urgent = done.worker.is_urgent;
        if is_urgent && done.work != Work::Discover {
            self.free_until = Instant::now() + FRAME;
        }
        let spare = self.idle.iter().filter(|worker| worker.is_urgent == is_urgent).count();
        if spare < if is_urgent { 2 } else { self.cores } {
            self.idle.push(done.worker);
        }
        is_wanted.then_some(done.work)
    }

    pub fn release_memory(&self) {
        self.idle.iter().for_each(|worker| release_memory(&worker.pool));
    }

    pub fn has_room(&self) -> bool {
        let now = Instant::now();
        let mut quick = self.running.iter().filter(|running| running.slow_at > now);
        self.free_until <= now
            && quick.clone().count() < self.cores
            && !quick.any(|running| running.worker.is_urgent && running.is_wanted())
            && self.running.len() < self.cores + MAX_SLOW_TASKS
    }

    /// When there may next be room: after a frame, or once a running task counts as slow.
    pub fn next_room(&self) -> Option<Instant> {
        let now = Instant::now();
        self.running.iter().map(|running| running.slow_at).chain([self.free_until]).filter(|at| *at > now).min()
    }

    /// The work under way that is still wanted.
    pub fn work(&self) -> impl Iterator<Item = &Work> {
        self.running.iter().filter(|running| running.is_wanted()).map(|running| &running.work)
    }

    /// Cancels the tasks that `test` accepts, given their work and whether they are urgent, and returns their work.
    pub fn cancel(&self, test: impl Fn(&Work, bool) -> bool) -> Vec<Work> {
        self.cancel_where(|running| test(&running.work, running.worker.is_urgent))
    }

    /// Cancels the renders and comparisons that have been given one of these answers.
    pub fn cancel_misled(&self, replaced: &Answers) -> Vec<Work> {
        let files = replaced.entries.keys().chain(replaced.contents.keys()).map(|path| question(path.as_ref(), false));
        let folders = replaced.listings.keys().map(|dir| question(dir.as_ref(), true));
        let questions = files.chain(folders).chain([ABOUT_EVERYTHING]).collect();
        let is_misled = |task: &Task| task.has_asked(&questions) || task.relies_on(replaced);
        self.cancel_where(|running| running.work != Work::Discover && is_misled(&running.task))
    }

    fn cancel_where(&self, test: impl Fn(&Running) -> bool) -> Vec<Work> {
        let chosen = self.running.iter().filter(|running| running.is_wanted() && test(running));
        chosen.inspect(|running| running.task.cancel.cancel()).map(|running| running.work.clone()).collect()
    }
}
