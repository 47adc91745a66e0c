//! What the explorer opens on where the user names no target: the targets that uncommitted edits reach, else where the
//! user left off, else an overview.

use std::path::{Path, PathBuf};

use super::App;
use crate::files::{PathSearch, Revision};
use crate::trace::{Place, count};
use crate::tui::background::{Background, Waker};
use crate::tui::bookmark::Bookmark;
use crate::tui::pane::{PaneId, Selection};
use crate::tui::snapshot::Snapshot;
use crate::workspace::{Baseline, Verdict};

/// With no more targets than this, the tree is its own overview.
const FEW_TARGETS: usize = 12;

/// Where the explorer starts.
#[derive(Default)]
pub struct Opening {
    /// The folder to pick a target from, if the workspace has selected none.
    pub dir: PathBuf,
    /// With an object, the explorer opens on its YAML.
    pub selection: Selection,
    /// A file to open on, with its effects.
    pub source: Option<Place>,
    pub bookmark: Option<Bookmark>,
    pub greeting: Option<String>,
}

/// The choice is made step by step as the answers come in, and is given up at the user's first key.
pub(super) struct Start {
    dir: PathBuf,
    left_off: Option<Selection>,
    phase: Phase,
}

enum Phase {
    AskingGit(Background<Vec<PathBuf>>),
    /// Looking for a target that reads one of these files, as of this count of renders.
    Tracing(Vec<PathBuf>, Option<(u64, bool)>),
    Comparing,
    Returning,
    /// There is nothing to go back to. More targets may yet turn up.
    Picking,
}

impl Start {
    pub fn new(root: &Path, dir: PathBuf, left_off: Option<Selection>, waker: &Waker) -> Self {
        let root = root.to_owned();
        let mut git = Background::new(waker);
        git.start(move |_| Revision::uncommitted(&root));
        Self { dir, left_off, phase: Phase::AskingGit(git) }
    }

    pub fn is_busy(&self) -> bool {
        matches!(self.phase, Phase::AskingGit(_))
    }
}

impl App {
    pub(super) fn go_on_opening(&mut self) {
        let Some(mut start) = self.start.take() else { return };
        let workspace = &self.model.workspace;
        let status = workspace.status();
        if let Phase::AskingGit(git) = &mut start.phase {
            match git.take() {
                Some(files) if !files.is_empty() => start.phase = Phase::Tracing(files, None),
                _ if git.is_busy() => {}
                _ => start.phase = Phase::Returning,
            }
        }
        if let Phase::Tracing(files, seen) = &mut start.phase {
            let now = (self.model.selected.renders, status.is_idle());
            if seen.replace(now) != Some(now) && self.is_any_read(files, &start.dir) {
                workspace.set_baseline(Baseline::Git("HEAD".into()));
                start.phase = Phase::Comparing;
            } else if status.is_idle() {
                start.phase = Phase::Returning;
            }
        }
        if matches!(start.phase, Phase::Comparing) && workspace.status().is_idle() {
            if self.show_reached(&start.dir) {
                return;
            }
            self.model.workspace.set_baseline(Baseline::LastSave);
            start.phase = Phase::Returning;
        }
        if matches!(start.phase, Phase::Returning) && status.discovered {
            let graph = self.model.workspace.graph();
            let left_off = start.left_off.as_ref().and_then(|selection| Some((selection, selection.target.as_ref()?)));
            match left_off.filter(|(_, target)| target.path.starts_with(&start.dir)) {
                Some((selection, target)) if graph.get(target).is_some() => {
                    self.show(selection, if selection.object.is_some() { PaneId::Yaml } else { PaneId::Overlays });
                    return self.greet("this is where you left off");
                }
                // What an entry deploys joins the graph only once that entry has rendered.
                Some(_) if !status.is_idle() => {}
                _ => {
                    start.phase = Phase::Picking;
                }
            }
        }
        if matches!(start.phase, Phase::Picking) {
            let graph = self.model.workspace.graph();
            if start.dir == graph.root() && graph.outlines().len() > FEW_TARGETS {
                self.focus(PaneId::Overview);
            }
            if status.is_idle() {
                return self.panes.overlays.pick_again();
            }
        }
        self.start = Some(start);
    }

    /// `files` are sorted.
    fn is_any_read(&self, files: &[PathBuf], dir: &Path) -> bool {
        let snapshot = Snapshot::take(self.model.context());
        let mut search = PathSearch::new(|path| files.binary_search_by(|file| file.as_path().cmp(path)).is_ok());
        snapshot.all().into_iter().any(|render| render.target.path.starts_with(dir) && search.finds_in(&render.reads))
    }

    /// Goes to the deployed target that the edits did most to, and says whether they reached any.
    fn show_reached(&mut self, dir: &Path) -> bool {
        let snapshot = Snapshot::take(self.model.context());
        let deployed: Vec<_> = snapshot.deployed().iter().map(|render| &render.target).collect();
        let mut reached = self.model.workspace.reached();
        reached.retain(|own| !matches!(&own.verdict, Verdict::Compared(diff) if diff.is_empty()));
        let inside = reached.iter().filter(|own| !own.is_deleted && own.target.path.starts_with(dir));
        let first = inside.min_by_key(|own| {
            let rank = match &own.verdict {
                Verdict::Broken(problem) if problem.need.is_none() => 0,
                Verdict::Compared(diff) if diff.counts().differs() => 1,
                _ => 2,
            };
            (rank, deployed.binary_search(&&own.target).is_err())
        });
        let Some(first) = first else { return false };
        self.show(&Selection { target: Some(first.target.clone()), ..Selection::default() }, PaneId::Diff);
        self.greet(&format!("your uncommitted edits reach {}", count(reached.len(), "target")));
        true
    }

    fn greet(&mut self, reason: &str) {
        let key = self.model.preferences.keys.symbol(PaneId::Overview.action());
        self.say(format!("{reason}; {key} gives an overview"));
    }
}
