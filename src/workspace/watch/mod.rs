//! Noticing that something which was read has changed. An event is only a cue: what counts is what the disk then says.

mod native;
mod poll;
mod read_ahead;

use std::collections::BTreeSet;
use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender};
use native::Native;
pub(super) use native::{Connect, connect};
use notify::event::{AccessKind, CreateKind, EventKind, ModifyKind};
use poll::Poller;
use rustc_hash::FxHashSet;

use super::Graph;
use crate::files::{Cached, Changes, Disk, ReadError, is_editor_scratch};
use crate::trace::shared_path;

/// The silence that ends a save.
const QUIET: Duration = Duration::from_millis(2);
/// The silence that ends a checkout, or any other burst of more than [`FEW_PATHS`].
const BURST_QUIET: Duration = Duration::from_millis(60);
const FEW_PATHS: usize = 12;
/// A burst that goes on for longer is shown as far as it has come.
const CEILING: Duration = Duration::from_secs(2);
/// How long a file may stay missing, empty or open for writing before that counts as its new state.
pub(super) const PATIENCE: Duration = Duration::from_millis(250);

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Watching {
    #[default]
    Starting,
    Native,
    /// With the reason, in words.
    Polling(String),
}

pub(super) enum Cue {
    /// This path was asked about for the first time.
    Asked(&'static Path),
    Event(notify::Result<notify::Event>),
    Everything,
    Stop,
}

pub(super) enum Report {
    Watching(Watching),
    /// The watcher waits until the sender is dropped, which says that the changes are applied.
    Changed(Box<Changes>, Sender<()>),
}

pub(super) struct Setup {
    pub files: Arc<Cached<Disk>>,
    pub cues: (Sender<Cue>, Receiver<Cue>),
    pub report: Box<dyn Fn(Report) + Send>,
    /// `None` polls.
    pub connect: Option<Connect>,
    pub patience: Duration,
    /// A folder whose files never change.
    pub immutable: Option<PathBuf>,
}

enum Source {
    Native(Native),
    Polling(Poller),
}

/// The cues since the last look at the disk.
#[derive(Default)]
struct Batch {
    cued: FxHashSet<&'static Path>,
    /// New, or perhaps moved: each needs a watch, and may have changed before it got one.
    unwatched: FxHashSet<&'static Path>,
    open_for_writing: FxHashSet<PathBuf>,
    stop: bool,
}

struct Watcher {
    setup: Setup,
    root: PathBuf,
    known: BTreeSet<&'static Path>,
    source: Source,
}

/// Watches until [`Cue::Stop`].
pub(super) fn run(setup: Setup, graph: Arc<Graph>) {
    read_ahead::read_ahead(&*setup.files, &graph);
    let native = setup.connect.ok_or_else(|| "asked for with --poll".into());
    let native = native.and_then(|connect| Native::new(connect, setup.cues.0.clone(), graph.root()));
    let source = native.map_or_else(|reason| Source::Polling(Poller::new(reason)), Source::Native);
    let mut watcher = Watcher { root: graph.root().to_owned(), known: BTreeSet::new(), source, setup };
    drop(graph);

    let mut reported = Watching::Starting;
    let mut batch = Batch::default();
    loop {
        watcher.gather(&mut batch, Some(Instant::now()));
        let changes = watcher.settle(&mut batch);
        if batch.stop {
            return;
        }
        if !changes.after.is_empty() {
            let (applied, waiting) = crossbeam_channel::bounded(0);
            (watcher.setup.report)(Report::Changed(Box::new(changes), applied));
            let _dropped = waiting.recv();
        }
        if watcher.watching() != reported {
            reported = watcher.watching();
            (watcher.setup.report)(Report::Watching(reported.clone()));
        }
        batch = Batch::default();
        watcher.wait(&mut batch);
    }
}

impl Watcher {
    fn watching(&self) -> Watching {
        match &self.source {
            Source::Native(_) => Watching::Native,
            Source::Polling(poller) => Watching::Polling(poller.reason.clone()),
        }
    }

    /// Sleeps until there is a cue, or it is time to poll.
    fn wait(&mut self, batch: &mut Batch) {
        let next_poll = match &self.source {
            Source::Native(_) => None,
            Source::Polling(poller) => Some(poller.next),
        };
        self.gather(batch, next_poll);
        if next_poll.is_some_and(|due| due <= Instant::now()) {
            self.poll(batch);
        }
    }

    /// Takes the cues that wait, and waits until `deadline` for one that matters. Says whether the disk stirred.
    fn gather(&mut self, batch: &mut Batch, deadline: Option<Instant>) -> bool {
        let cues = self.setup.cues.1.clone();
        let had_news = !batch.cued.is_empty();
        let mut stirred = false;
        loop {
            let first = deadline.map_or_else(|| cues.recv().ok(), |deadline| cues.recv_deadline(deadline).ok());
            let Some(first) = first else { return stirred };
            for cue in std::iter::once(first).chain(cues.try_iter().take(cues.len())) {
                stirred |= self.take(cue, batch);
            }
            let overdue = deadline.is_some_and(|deadline| deadline <= Instant::now());
            if stirred || overdue || batch.stop || (!had_news && !batch.unwatched.is_empty()) {
                return stirred;
            }
        }
    }

    /// Says whether any file's stamp moved.
    fn poll(&mut self, batch: &mut Batch) -> bool {
        match &mut self.source {
            Source::Native(_) => false,
            Source::Polling(poller) => poller.scan(&self.known, &mut batch.cued),
        }
    }

    /// Waits for the burst to end and for half-written files to be whole, and returns what has changed by then.
    fn settle(&mut self, batch: &mut Batch) -> Changes {
        let began = Instant::now();
        let mut unfinished_since = None;
        loop {
            while !batch.cued.is_empty() && !batch.stop && began.elapsed() < CEILING {
                let quiet = if batch.cued.len() > FEW_PATHS || self.git_is_writing() { BURST_QUIET } else { QUIET };
                if !(self.gather(batch, Some(Instant::now() + quiet)) || self.poll(batch)) {
                    break;
                }
            }
            let unwatched = std::mem::take(&mut batch.unwatched);
            self.arm(&unwatched, batch);
            let changes = self.setup.files.look_again(batch.cued.union(&unwatched).copied());
            batch.cued.extend(changes.after.paths());
            if batch.stop || changes.after.is_empty() {
                return changes;
            }
            let wait = if looks_unfinished(&changes, &batch.open_for_writing) {
                self.setup.patience.saturating_sub(unfinished_since.get_or_insert_with(Instant::now).elapsed())
            } else {
                Duration::ZERO
            };
            // With no events to wait for, only another look shows that the file is back.
            let wait = if matches!(self.source, Source::Polling(_)) { wait.min(BURST_QUIET) } else { wait };
            let stirred = self.gather(batch, Some(Instant::now() + wait));
            if wait.is_zero() && (!stirred || began.elapsed() >= CEILING) {
                self.hand_back(batch, stirred);
                return changes;
            }
        }
    }

    /// Leaves for the next batch the cues that came after the last look.
    fn hand_back(&self, batch: &mut Batch, stirred: bool) {
        let cued = batch.cued.drain().filter(|_| stirred);
        for path in cued.chain(batch.unwatched.drain()) {
            let _own_receiver = self.setup.cues.0.send(Cue::Asked(path));
        }
    }

    fn git_is_writing(&self) -> bool {
        let locked_at = self.root.join(".git/index.lock").metadata().and_then(|lock| lock.modified());
        locked_at.is_ok_and(|at| at.elapsed().unwrap_or_default() < CEILING)
    }

    fn arm(&mut self, paths: &FxHashSet<&'static Path>, batch: &mut Batch) {
        let Source::Native(native) = &mut self.source else { return };
        // The folders above the repository are only passed through, and may be busy ones.
        let watched = paths.iter().filter(|path| **path == self.root || !self.root.starts_with(path));
        let folders = watched.flat_map(|path| [path.parent(), self.setup.files.has_listed(path).then_some(*path)]);
        if let Err(reason) = native.watch(folders.flatten().collect()) {
            self.source = Source::Polling(Poller::new(reason));
            self.poll(batch);
        }
    }

    fn take(&mut self, cue: Cue, batch: &mut Batch) -> bool {
        match cue {
            Cue::Asked(path) => {
                if path.is_absolute() && !self.setup.immutable.as_ref().is_some_and(|dir| path.starts_with(dir)) {
                    self.known.insert(path);
                    batch.unwatched.insert(path);
                }
                false
            }
            Cue::Event(Ok(event)) if !event.need_rescan() => {
                event.paths.iter().filter(|path| self.take_event(event.kind, path, batch)).count() > 0
            }
            Cue::Event(_) | Cue::Everything => self.doubt(Path::new(""), batch),
            Cue::Stop => {
                batch.stop = true;
                false
            }
        }
    }

    fn take_event(&mut self, kind: EventKind, path: &Path, batch: &mut Batch) -> bool {
        let known = self.known.get(path).copied();
        let is_known = known.is_some();
        let is_write = matches!(kind, EventKind::Modify(ModifyKind::Data(_)));
        let is_new = kind == EventKind::Create(CreateKind::File) && !path.file_name().is_some_and(is_editor_scratch);
        if native::REPORTS_CLOSING && (is_new || (is_write && is_known)) {
            batch.open_for_writing.insert(path.to_owned());
        }
        let was_open = !is_write && !is_new && batch.open_for_writing.remove(path);
        if is_write || matches!(kind, EventKind::Access(AccessKind::Close(_))) {
            batch.cued.extend(known);
            return is_known || was_open;
        }
        let listed_in = path.parent().filter(|parent| self.setup.files.has_listed(parent));
        batch.cued.extend(listed_in.map(shared_path));
        self.doubt(path, batch) || listed_in.is_some()
    }

    /// Distrusts all that is known at `top` and below it, watches included.
    fn doubt(&mut self, top: &Path, batch: &mut Batch) -> bool {
        if let Source::Native(native) = &mut self.source {
            native.forget(top);
        }
        let paths: Vec<_> = at_or_below(&self.known, top).collect();
        batch.cued.extend(&paths);
        batch.unwatched.extend(&paths);
        !paths.is_empty()
    }
}

fn at_or_below(paths: &BTreeSet<&'static Path>, top: &Path) -> impl Iterator<Item = &'static Path> {
    paths
        .range::<Path, _>((Bound::Included(top), Bound::Unbounded))
        .copied()
        .take_while(move |path| path.starts_with(top))
}

/// Editors save by moving the old file away, or by emptying it first. Neither state is worth showing.
fn looks_unfinished(Changes { before, after }: &Changes, open_for_writing: &FxHashSet<PathBuf>) -> bool {
    let lost_its_text = after.contents.iter().any(|(path, now)| match now {
        Ok(file) => file.bytes.is_empty(),
        Err(error) => *error == ReadError::Missing && before.contents[path].is_ok(),
    });
    let is_listed_anew = |path: &Path| path.parent().is_some_and(|dir| after.listings.contains_key(dir.as_os_str()));
    lost_its_text || open_for_writing.iter().any(|path| after.covers(path) || is_listed_anew(path))
}
