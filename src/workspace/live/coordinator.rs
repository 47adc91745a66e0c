//! The loop that takes each message, starts what is due, and tells the owner.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender};
use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};

use super::git_baseline::GitBaseline;
use super::saves::History;
use super::schedule::{Done, Queue};
use super::shared::SharedState;
use super::slot::Slot;
use super::workers::{Task, Work, Workers};
use super::{Baseline, Comparison, Event, Hooks, Options, RenderFn, Round, Status, Verdict};
use crate::files::{Cached, Disk};
use crate::render::{Render, Session, Target, Via};
use crate::sources::{Policy, Progress};
use crate::workspace::Graph;
use crate::workspace::discovery::{Discovery, is_only_a_folder};
use crate::workspace::survey::revealed;
use crate::workspace::watch::{self, Cue, Report};

/// Progress in the background wakes the owner no more often than this.
const PROGRESS_INTERVAL: Duration = Duration::from_millis(50);

/// So that one frame shows a save with its diff, the screen waits this long for the render, and as long for the diff.
pub(super) const DIFF_PATIENCE: Duration = Duration::from_millis(8);

/// After more renders than this, the memory that they no longer need is given back.
const LARGE_ROUND: usize = 32;

pub(super) enum Message {
    Select(Target),
    Baseline(Baseline),
    Grant(String),
    Fetch {
        refresh: bool,
    },
    Reload,
    Close,
    Watcher(Report),
    Download(Progress),
    /// The first targets, while discovery goes on.
    EarlyGraph(Graph),
    Finished(Arc<Task>, Done),
}

pub(super) struct Coordinator {
    pub session: Arc<Session>,
    pub files: Arc<Cached<Disk>>,
    pub render: Arc<RenderFn>,
    pub start: Target,
    pub shared: Arc<Mutex<SharedState>>,
    pub messages: Sender<Message>,
    inbox: Receiver<Message>,
    pub cues: Sender<Cue>,
    /// The watcher, until the first graph lets it start.
    pub watcher: Option<watch::Setup>,

    pub discovery: Option<Arc<Discovery>>,
    pub graph: Arc<Graph>,
    pub slots: FxHashMap<Target, Slot>,
    /// The targets that have left the graph during this run. A baseline may still have them.
    pub deleted: FxHashSet<Target>,
    pub selected: Option<Target>,
    pub baseline: Baseline,
    pub git: Option<Arc<GitBaseline>>,
    pub history: History,

    pub workers: Workers,
    pub queue: Queue,
    pub status: Status,
    /// How many renders of the round under way have succeeded.
    succeeded: usize,
    pub round_began: Option<Instant>,
    /// While a fetch is under way, the policy to go back to.
    pub policy_to_restore: Option<Policy>,
    /// Set when renders have revealed other targets than before.
    graph_is_due: bool,

    wake: Box<dyn Fn() + Send>,
    /// When the owner may next be woken. News that the user waits for clears it.
    pub quiet_until: Option<Instant>,
    /// Large things are freed last, once the owner has been woken.
    pub trash: Vec<Box<dyn Send>>,
}

impl Coordinator {
    pub fn new(session: Arc<Session>, options: Options, hooks: Hooks, wake: Box<dyn Fn() + Send>) -> Self {
        let ((messages, inbox), cues) = (crossbeam_channel::unbounded(), crossbeam_channel::unbounded());
        let asked = cues.0.clone();
        let reports = messages.clone();
        let downloads = messages.clone();
        let files = Arc::new(Cached::reporting(Disk, move |path| drop(asked.send(Cue::Asked(path)))));
        session.sources.on_progress(move |progress| drop(downloads.send(Message::Download(progress))));
        let graph = Arc::new(Graph::empty(&session.root));
        let selected = (!is_only_a_folder(&*files, &options.start)).then(|| options.start.clone());
        Self {
            shared: Arc::new(Mutex::new(SharedState::new(graph.clone(), selected.clone()))),
            cues: cues.0.clone(),
            watcher: Some(watch::Setup {
                files: files.clone(),
                cues,
                report: Box::new(move |report| drop(reports.send(Message::Watcher(report)))),
                connect: (!options.poll).then_some(hooks.connect),
                patience: hooks.patience,
                immutable: session.sources.trees_dir(),
            }),
            workers: Workers::new(files.clone()),
            render: hooks.render,
            start: options.start,
            discovery: None,
            slots: FxHashMap::default(),
            deleted: FxHashSet::default(),
            baseline: Baseline::LastSave,
            git: None,
            history: History::default(),
            queue: Queue::default(),
            status: Status::default(),
            succeeded: 0,
            round_began: None,
            policy_to_restore: None,
            graph_is_due: false,
            quiet_until: None,
            trash: Vec::new(),
            session,
            files,
            messages,
            inbox,
            graph,
            selected,
            wake,
        }
    }

    pub fn run(mut self) {
        self.queue.discover = true;
        self.match_slots_to_graph();
        loop {
            if std::mem::take(&mut self.graph_is_due) {
                self.rebuild_graph();
            }
            let room_at = self.workers.next_room();
            self.start_due_work();
            let room_at = room_at.or(self.workers.next_room()).filter(|_| !self.queue.is_empty());
            let announce_at = self.publish();
            self.trash.clear();
            let first = match room_at.into_iter().chain(announce_at).min() {
                Some(deadline) => self.inbox.recv_deadline(deadline).ok(),
                None => self.inbox.recv().ok(),
            };
            let waiting: Vec<_> = first.into_iter().chain(self.inbox.try_iter()).collect();
            for message in waiting {
                if matches!(message, Message::Close) {
                    self.workers.cancel(|_, _| true);
                    let _never_started = self.cues.send(Cue::Stop);
                    return;
                }
                self.handle(message);
            }
        }
    }

    fn handle(&mut self, message: Message) {
        match message {
            Message::Select(target) => self.select(target),
            Message::Baseline(baseline) => self.set_baseline(baseline),
            Message::Grant(line) => self.grant(&line),
            Message::Fetch { refresh } => self.fetch(refresh),
            Message::Reload => self.reload(),
            Message::Close => {}
            Message::Watcher(Report::Watching(watching)) => self.status.watching = watching,
            Message::Watcher(Report::Changed(changes, _applied_once_dropped)) => self.apply(&changes),
            Message::Download(progress) => self.shared.lock().post(Event::Fetch(progress)),
            Message::EarlyGraph(graph) => self.set_graph(Arc::new(graph)),
            Message::Finished(task, done) => match (self.workers.finish(&task), done) {
                (Some(_), Done::Discovered(discovery)) => self.take_discovery(*discovery),
                (Some(_), Done::Rendered(render)) => self.take_render(render),
                (Some(work), Done::Compared(comparison)) => self.take_comparison(&work, comparison),
                (Some(_), Done::Failed(problem)) => self.shared.lock().post(Event::Notice(problem)),
                (None, unwanted) => self.trash.push(Box::new(unwanted)),
            },
        }
    }

    fn take_discovery(&mut self, discovery: Discovery) {
        let discovery = Arc::new(discovery);
        let is_same = |earlier: &Arc<Discovery>| {
            earlier.graph == discovery.graph && earlier.graph.files() == discovery.graph.files()
        };
        self.graph_is_due |= !self.discovery.as_ref().is_some_and(is_same);
        if let Some(earlier) = self.discovery.replace(discovery.clone()) {
            // A new target's files were read by no render, so only now does their arrival turn out to be a save.
            let new = discovery.graph.outlines().iter().filter(|outline| earlier.graph.get(&outline.target).is_none());
            let new: Vec<_> = new.map(|outline| outline.target.path.clone()).collect();
            if !new.is_empty() && self.history.has_unsaved() {
                self.record_save(new);
            }
        }
        self.status.discovered = true;
    }

    fn rebuild_graph(&mut self) {
        let Some(discovery) = &self.discovery else { return };
        let member = matches!(self.start.via, Via::Member(_)).then_some(&self.start);
        let good = |target: &Target| self.slots.get(target).and_then(|slot| slot.state.good.as_deref());
        self.set_graph(discovery.graph.with_revealed(member, |target| good(target).map_or(&[], revealed)));
    }

    fn set_graph(&mut self, graph: Arc<Graph>) {
        let is_first = self.watcher.is_some();
        let earlier = std::mem::replace(&mut self.graph, graph);
        self.shared.lock().graph = self.graph.clone();
        // Also where only its list of files differs: a new file may be one that nothing includes.
        self.shared.lock().post(Event::Graph);
        if is_first || earlier != self.graph {
            self.quiet_until = None;
            self.queue.across |= self.baseline == Baseline::Base;
            self.match_slots_to_graph();
        }
        if let Some(setup) = self.watcher.take() {
            let graph = self.graph.clone();
            std::thread::spawn(move || watch::run(setup, graph));
        }
    }

    fn take_render(&mut self, render: Arc<Render>) {
        let target = &render.target;
        let Some(slot) = self.slots.get_mut(target) else { return };
        let is_first = slot.state.latest.is_none();
        let outlines_before = slot.state.good.as_deref().map_or(&[][..], revealed);
        self.graph_is_due |= render.outcome.is_ok() && outlines_before != revealed(&render);
        let is_repeatable = self.graph.get(target).is_some_and(|outline| outline.is_repeatable);
        self.trash.push(Box::new(slot.take(render.clone(), is_repeatable)));
        self.status.done += 1;
        self.succeeded += usize::from(render.outcome.is_ok());

        let mut shared = self.shared.lock();
        shared.states.insert(target.clone(), slot.state.clone());
        shared.post(Event::Rendered(target.clone()));
        drop(shared);
        if self.is_selected(target) {
            self.quiet_until = (!is_first).then(|| Instant::now() + DIFF_PATIENCE);
        }
        self.want_comparisons(target);
    }

    fn take_comparison(&mut self, work: &Work, comparison: Arc<Comparison>) {
        let target = &comparison.target;
        let is_shown = self.is_selected(target) && (*work == Work::Across || self.baseline.is_in_time());
        let is_part = self.graph.get(target).is_some_and(|outline| outline.is_part);
        let is_reached = match comparison.verdict {
            Verdict::Untouched | Verdict::NoBaseline(_) => false,
            Verdict::Broken(_) => !is_part,
            Verdict::Compared(_) => true,
        };
        let mut shared = self.shared.lock();
        if is_shown {
            self.trash.push(Box::new(shared.comparison.replace(comparison.clone())));
            self.quiet_until = None;
        }
        let replaced = match work {
            Work::Across => None,
            _ if is_reached => shared.reach.insert(target.clone(), comparison.clone()),
            _ => shared.reach.remove(target),
        };
        if is_shown || is_reached || replaced.is_some() {
            shared.post(Event::Compared);
        }
        self.trash.push(Box::new(replaced));
    }

    pub fn is_selected(&self, target: &Target) -> bool {
        self.selected.as_ref() == Some(target)
    }

    /// Posts the status and wakes the owner. Returns when to do so, if it is too soon.
    fn publish(&mut self) -> Option<Instant> {
        let rendering = self.workers.work().filter(|work| matches!(work, Work::Render(_))).count();
        let left = self.queue.renders.len() + rendering;
        self.status.total = self.status.done + left;
        let is_discovering = self.queue.discover || self.workers.work().any(|work| *work == Work::Discover);
        // A first discovery or a fetch is not over while more targets may turn up.
        if left == 0 && (!is_discovering || (self.status.discovered && !self.status.fetching)) {
            self.end_round();
        }
        let is_working = !self.queue.is_empty() || self.workers.work().next().is_some();

        let mut shared = self.shared.lock();
        self.status.busy = is_working || !self.inbox.is_empty();
        if shared.status != self.status {
            shared.status = self.status.clone();
            shared.post(Event::Status);
        }
        let too_soon = self.quiet_until.filter(|until| self.status.busy && *until > Instant::now());
        if !shared.has_unannounced_events() {
            return None;
        }
        if too_soon.is_none() {
            shared.mark_announced();
            drop(shared);
            self.quiet_until = Some(Instant::now() + PROGRESS_INTERVAL);
            (self.wake)();
        }
        too_soon
    }

    fn end_round(&mut self) {
        if let Some(began) = self.round_began.take().filter(|_| self.status.done > 0) {
            let targets = self.slots.len();
            if self.status.done > LARGE_ROUND {
                self.workers.release_memory();
                self.queue.renders.shrink_to_fit();
            }
            self.status.last_round =
                Some(Round { rendered: self.succeeded.min(targets), targets, took: began.elapsed() });
        }
        (self.status.done, self.status.total, self.status.fetching) = (0, 0, false);
        self.succeeded = 0;
        if let Some(policy) = self.policy_to_restore.take() {
            self.session.sources.set_policy(policy);
        }
    }
}
