//! The tree of targets, marked with what the last edit did to each.

use std::cell::RefCell;
use std::path::PathBuf;
use std::sync::Arc;

use ratatui::style::Style;
use ratatui::text::Span;
use rustc_hash::FxHashMap;

use super::{Among, pieces};
use crate::diff::{Change, Counts};
use crate::kustomize::is_kustomization_file;
use crate::render::{Target, TargetStatus, Via};
use crate::trace::{Need, Place, count};
use crate::tui::keys::Action;
use crate::tui::names::fit_among;
use crate::tui::pane::{Answer, Choice, Context, Cursor, Pane, PaneId, Request, Selection};
use crate::tui::row::{Row, fit_end, place_text, spans_width, width as text_width};
use crate::tui::search::{Query, around};
use crate::workspace::{Direction, Fold, Graph, Item, RowKey, Tree, Verdict};

/// A search opens the way to no more than this many hidden targets.
const MOST_UNCOVERED: usize = 50;
/// A sibling that is further away than this does not help to read a name.
const NEAR_ROWS: usize = 30;

#[derive(Clone, Copy, PartialEq)]
enum Mark {
    Broken,
    Blocked,
    /// An edit reached it while it waits for a download or a yes.
    Unknown,
    Changed(Counts),
    Overridden(Option<Place>),
}

pub struct OverlaysPane {
    cursor: Cursor,
    graph: Arc<Graph>,
    tree: Tree,
    /// It stays while the cursor is on a folder.
    target: Option<Target>,
    /// A target to put the cursor on as soon as the tree holds it.
    wanted: Option<Target>,
    /// The folder to pick a target from, if none is named.
    start: PathBuf,
    /// The target that was picked from it, until the user chooses one.
    picked: Option<Target>,
    /// The target that was selected when it left the tree, until it is back or the user chooses another.
    lost: Option<Target>,
    /// The row that the cursor was last seen on.
    seen: Option<RowKey>,
    revision: (u64, u64),
    marks: FxHashMap<Target, Mark>,
    /// For folded rows, how many changed and how many broken targets they hide.
    hidden: RefCell<FxHashMap<RowKey, (usize, usize)>>,
}

impl OverlaysPane {
    pub fn new(graph: Arc<Graph>, start: PathBuf) -> Self {
        let tree = Tree::new(graph.clone(), Direction::UsedBy);
        let (cursor, target, wanted, picked, lost, seen, marks, hidden) = Default::default();
        Self { cursor, graph, tree, target, wanted, start, picked, lost, seen, revision: (0, 0), marks, hidden }
    }

    pub fn target(&self) -> Option<&Target> {
        self.target.as_ref()
    }

    pub fn seek(&mut self, target: &Target) {
        self.lost = None;
        if self.current().and_then(|row| row.target()) != Some(target) {
            (self.target, self.wanted) = (Some(target.clone()), Some(target.clone()));
        }
    }

    /// Picks the first target anew, unless the user has chosen one: the entries are known only once they have rendered.
    pub fn pick_again(&mut self) {
        if self.target == self.picked {
            self.target = None;
        }
    }

    /// How many targets are marked as changed or overridden.
    pub fn reached(&self) -> usize {
        self.marks.values().filter(|mark| !matches!(mark, Mark::Broken | Mark::Blocked)).count()
    }

    /// What a matrix of the cursor's row compares.
    pub fn among(&self) -> Option<Among> {
        Some(match &self.current()?.item {
            Item::Target(target) => Among::SiblingsOf(target.clone()),
            Item::Folder { path, .. } => Among::Folder(path.clone()),
        })
    }

    /// With room for a fold's sign, a tool's name and a short mark.
    pub fn wanted_width(&self) -> usize {
        let width = |row: &crate::workspace::Row| {
            let label = if let Some(Target { via: Via::Member(name), .. }) = row.target() { name } else { &row.label };
            row.guide.chars().count() + label.len() + 14
        };
        self.tree.rows().iter().map(width).max().unwrap_or(0)
    }

    /// The labels of the nearest rows that have the same parent.
    fn neighbours(&self, index: usize) -> Vec<String> {
        let rows = self.tree.rows();
        let is_sibling = |row: &&crate::workspace::Row| row.parent == rows[index].parent;
        let above = rows[..index].iter().rev().take(NEAR_ROWS).find(is_sibling);
        let below = rows[index + 1..].iter().take(NEAR_ROWS).find(is_sibling);
        above.into_iter().chain(below).map(|row| self.label(row)).collect()
    }

    fn deployments(&self) -> Vec<&Target> {
        self.target.iter().flat_map(|target| self.graph.deployments(target)).collect()
    }

    fn go_to_deployment(&self, index: usize) -> Option<Request> {
        let target = Some((*self.deployments().get(index)?).clone());
        Some(Request::Go(Selection { target, ..Selection::default() }, PaneId::Objects))
    }

    fn current(&self) -> Option<&crate::workspace::Row> {
        self.tree.rows().get(self.cursor.row)
    }

    /// What an entry deploys needs only its own name while it sits under that entry.
    fn label(&self, row: &crate::workspace::Row) -> String {
        let parent = row.parent.and_then(|parent| self.tree.rows()[parent].target());
        match (row.target(), parent) {
            (Some(Target { path, via: Via::Member(name) }), Some(parent)) if *path == parent.path => format!(":{name}"),
            (Some(target), _) if *target == Target::at(Target::STDIN) => "standard input".into(),
            (Some(target), _) if row.label == "." => {
                format!(". ({})", target.path.file_name().unwrap_or_default().display())
            }
            _ => row.label.clone(),
        }
    }

    /// Changes the rows, and keeps the cursor on what it was on.
    fn reshape(&mut self, change: impl FnOnce(&mut Tree)) {
        let key = self.current().map(|row| row.key);
        change(&mut self.tree);
        let kept = key.and_then(|key| self.tree.position(key)).or_else(|| self.tree.reveal(self.target.as_ref()?));
        self.cursor.row = kept.unwrap_or(self.cursor.row.min(self.row_count().saturating_sub(1)));
        self.hidden.get_mut().clear();
    }

    fn read_marks(&mut self, cx: Context) {
        let reached = cx.workspace.reached().into_iter().filter_map(|comparison| {
            let diff = match &comparison.verdict {
                Verdict::Compared(diff) => diff,
                Verdict::Broken(_) => return Some((comparison.target.clone(), Mark::Unknown)),
                _ => return None,
            };
            let counts = diff.counts();
            let mark = if counts.differs() { Mark::Changed(counts) } else { Mark::Overridden(diff.overridden_by()) };
            (!diff.is_empty() && !comparison.is_deleted).then(|| (comparison.target.clone(), mark))
        });
        let failed =
            cx.workspace.failures().into_iter().filter_map(|(target, problem)| {
                match TargetStatus::of_failure(&problem) {
                    TargetStatus::Broken(_) => Some((target, Mark::Broken)),
                    TargetStatus::Blocked(_) => Some((target, Mark::Blocked)),
                    _ => None,
                }
            });
        self.marks = reached.chain(failed).collect();
        self.hidden.get_mut().clear();
    }

    fn own_mark(&self, target: &Target, cx: Context) -> Vec<Span<'static>> {
        let theme = cx.theme;
        let state = cx.workspace.state(target);
        let need = state.needs().first().map(|need| match need {
            Need::Consent(_) => format!("{} allow", cx.keys.symbol(Action::Allow)),
            Need::Fetch(_) => format!("{} fetch", cx.keys.symbol(Action::Fetch)),
            Need::Settings(_) => "unknown".into(),
        });
        match (self.marks.get(target), need) {
            (Some(Mark::Broken), _) => vec![Span::styled(" ✗ broken", theme.error)],
            (Some(Mark::Blocked), _) => vec![Span::styled(" blocked", theme.warning)],
            (Some(Mark::Unknown), need) => {
                vec![Span::styled(format!(" ? {}", need.unwrap_or_default()), theme.warning)]
            }
            (Some(Mark::Overridden(_)), _) => vec![Span::styled(" overridden", theme.overridden)],
            (Some(Mark::Changed(counts)), _) => {
                let all = [
                    (Change::Added, counts.added),
                    (Change::Changed, counts.changed),
                    (Change::Recreated, counts.recreated),
                    (Change::Removed, counts.removed),
                ];
                let marks = all.into_iter().filter(|(_, count)| *count > 0).map(|(change, count)| {
                    let (sign, style) = pieces::change_mark(change, theme);
                    Span::styled(format!(" {sign}{count}"), style)
                });
                marks.collect()
            }
            (None, Some(need)) => vec![Span::styled(format!(" {need}"), theme.warning)],
            (None, None) if state.pending && state.latest.is_none() => vec![Span::styled(" …", theme.muted)],
            (None, None) => Vec::new(),
        }
    }

    fn hidden_marks(&self, index: usize, key: RowKey, cx: Context) -> Vec<Span<'static>> {
        let (reached, broken) = *self.hidden.borrow_mut().entry(key).or_insert_with(|| {
            let count = |is_counted: fn(&Mark) -> bool| {
                self.tree.count_beneath(index, |target| self.marks.get(target).is_some_and(is_counted))
            };
            (count(|mark| !matches!(mark, Mark::Broken | Mark::Blocked)), count(|mark| *mark == Mark::Broken))
        });
        let all = [("~", reached, cx.theme.changed), ("✗", broken, cx.theme.error)];
        all.iter()
            .filter(|(_, n, _)| *n > 0)
            .map(|(sign, n, style)| Span::styled(format!(" ({sign}{n})"), *style))
            .collect()
    }

    fn step_to_mark(&mut self, forward: bool) -> Option<Request> {
        let mut marked: Vec<_> = self.marks.keys().chain(&self.target).cloned().collect();
        marked.sort_unstable();
        marked.dedup();
        let from = marked.iter().position(|target| Some(target) == self.target.as_ref()).unwrap_or(0);
        match around(from, marked.len(), forward).find(|index| self.marks.contains_key(&marked[*index])) {
            Some(next) => self.seek(&marked[next]),
            None => return Some(Request::Say("no target is changed, overridden or broken".into())),
        }
        None
    }

    /// Folds the top rows, or unfolds one more level: all of a graph with shared bases could be millions of rows.
    fn fold_all(&mut self, open: bool) {
        if !open {
            let above = std::iter::successors(Some(self.cursor.row), |row| self.tree.rows().get(*row)?.parent);
            self.cursor.row = above.last().unwrap_or(0);
        }
        self.reshape(|tree| tree.set_all_open(open));
    }
}

impl Pane for OverlaysPane {
    fn cursor(&mut self) -> &mut Cursor {
        &mut self.cursor
    }

    fn refresh(&mut self, cx: Context) {
        let graph = cx.workspace.graph();
        if self.seen.is_some() && self.current().map(|row| row.key) != self.seen {
            self.lost = None;
        }
        if !Arc::ptr_eq(&graph, &self.graph) {
            let leaves = |target: &Target| self.graph.get(target).is_some() && graph.get(target).is_none();
            self.lost = self.lost.take().or(self.target.clone().filter(leaves));
            if let Some(back) = self.lost.take_if(|lost| graph.get(lost).is_some()) {
                self.wanted = Some(back);
            }
            self.graph = graph.clone();
            self.reshape(|tree| tree.set_graph(graph));
        }
        let revision = (cx.selected.renders, cx.selected.comparisons);
        if std::mem::replace(&mut self.revision, revision) != revision {
            self.read_marks(cx);
        }
        // Only a later graph may show that the first pick is a part.
        let is_part = |target: &Target| self.graph.get(target).is_some_and(|outline| outline.is_part);
        if self.target.is_none() || (self.target == self.picked && self.picked.as_ref().is_some_and(is_part)) {
            let shown = self.tree.rows().iter().filter(|row| !row.is_part).filter_map(|row| row.target());
            let all = self.graph.under(&self.start).chain(self.graph.outlines()).filter(|outline| !outline.is_part);
            let near = shown.filter(|target| target.path.starts_with(&self.start));
            let candidates: Vec<_> = near.chain(all.map(|outline| &outline.target)).take(NEAR_ROWS).collect();
            let is_finished = |target: &&Target| target.path.starts_with(&self.start) && !self.graph.is_base(target);
            let mut inside = self.graph.under(&self.start).map(|outline| &outline.target);
            let entry = inside.find(|target| self.graph.is_entry(target));
            let finished = || candidates.iter().copied().find(is_finished);
            self.picked = entry.or_else(finished).or(candidates.first().copied()).cloned();
            self.wanted.clone_from(&self.picked);
        }
        let moved = self.seen.is_some() && self.current().map(|row| row.key) != self.seen;
        if let Some(row) = self.wanted.as_ref().and_then(|target| self.tree.reveal(target)) {
            (self.cursor.row, self.wanted) = (row, None);
        } else if moved {
            self.wanted = None;
        }
        self.seen = self.current().map(|row| row.key);
        if let Some(target) = self.current().and_then(|row| row.target()).filter(|_| self.wanted.is_none()) {
            self.target = Some(target.clone());
        }
        self.picked.take_if(|picked| Some(&*picked) != self.target.as_ref());
    }

    fn row_count(&self) -> usize {
        self.tree.rows().len()
    }

    fn row(&self, index: usize, width: usize, cx: Context) -> Row {
        let theme = cx.theme;
        let row = &self.tree.rows()[index];
        let mut aside = row.target().map(|target| self.own_mark(target, cx)).unwrap_or_default();
        if row.fold == Fold::Closed && !self.marks.is_empty() {
            aside.extend(self.hidden_marks(index, row.key, cx));
        }
        let (style, suffix) = match &row.item {
            Item::Folder { count, .. } => (theme.accent, format!(" {count}")),
            Item::Target(_) if row.is_cycle => (theme.error, " cycle".into()),
            Item::Target(target) => {
                let tool =
                    self.graph.get(target).filter(|outline| !outline.is_kustomization()).map(|outline| outline.tool);
                let style = match () {
                    () if row.is_part => theme.kind,
                    () if row.is_repeat => theme.muted,
                    () => Style::new(),
                };
                (style, tool.map(|tool| format!(" {tool}")).unwrap_or_default())
            }
        };
        let sign = match row.fold {
            Fold::Open => "▾ ",
            Fold::Closed => "▸ ",
            Fold::Leaf if row.is_part => "",
            Fold::Leaf if row.parent.is_some() => "─ ",
            Fold::Leaf => "  ",
        };
        let (guide, part) = (
            fit_end(row.guide.strip_suffix(' ').unwrap_or(&row.guide), width / 2),
            if row.is_part { "+ " } else { "" },
        );
        let taken = [&guide, sign, part, &suffix].map(text_width).iter().sum::<usize>() + spans_width(&aside) + 1;
        let label = self.label(row);
        // A tool's name gives way to the target's own.
        let drops_tool = row.target().is_some() && !row.is_cycle && text_width(&label) + taken > width;
        let (suffix, taken) = if drops_tool { (String::new(), taken - text_width(&suffix)) } else { (suffix, taken) };
        let room = width.saturating_sub(taken).max(8) + self.cursor.left;
        let sign_style = if row.fold == Fold::Leaf { theme.shadowed } else { theme.accent };
        let start = Row::of(guide, theme.shadowed).with(sign, sign_style).with(part, style);
        let line = if text_width(&label) <= room {
            start.with(label, style)
        } else if index == self.cursor.row {
            Row { gutter: start.body, ..Row::prose(label, style) }
        } else {
            let neighbours = self.neighbours(index);
            start.with(fit_among(&label, &Vec::from_iter(neighbours.iter().map(String::as_str)), room), style)
        };
        Row { aside, ..line.with(suffix, theme.muted) }
    }

    fn matches(&self, index: usize, query: &Query, _: Context) -> bool {
        query.is_in(&self.label(&self.tree.rows()[index]))
    }

    fn uncover(&mut self, query: &Query) {
        let graph = self.graph.clone();
        let targets = graph.outlines().iter().map(|outline| &outline.target);
        let found = targets.filter(|target| query.is_in(&target.spelled_from(graph.root())));
        self.reshape(|tree| found.take(MOST_UNCOVERED).for_each(|target| _ = tree.reveal(target)));
    }

    fn title(&self, cx: Context) -> Vec<Span<'static>> {
        let text = if self.tree.direction() == Direction::UsedBy { "bases first" } else { "built from" };
        vec![Span::styled(text, cx.theme.muted)]
    }

    fn heading(&self, _: usize, cx: Context) -> Vec<Row> {
        match self.row_count() {
            0 if cx.workspace.status().discovered => pieces::nothing_found(cx),
            0 => pieces::note("looking for targets…", cx),
            _ => Vec::new(),
        }
    }

    fn detail(&self, width: usize, cx: Context) -> Vec<Row> {
        let Some(target) = self.current().and_then(|row| row.target()) else { return Vec::new() };
        let notes = self.graph.get(target).map(|outline| outline.note.as_str()).filter(|note| !note.is_empty());
        let mut rows = Vec::from_iter(notes.map(|note| Row::prose(note, cx.theme.muted)));
        if let [first, others @ ..] = &self.deployments()[..] {
            let more = if others.is_empty() { String::new() } else { format!(" and {}", count(others.len(), "other")) };
            let text = format!("deployed as {}{more}", first.spelled_from(self.graph.root()));
            rows.push(
                Row::prose(format!("{} ", cx.keys.symbol(Action::Deployer)), cx.theme.accent)
                    .with(text, cx.theme.muted),
            );
        }
        if let Some(Mark::Overridden(Some(place))) = self.marks.get(target) {
            rows.push(
                Row::of("by ", cx.theme.overridden).with(place_text(*place, width.saturating_sub(3)), cx.theme.place),
            );
        }
        rows
    }

    fn offers(&self, _: Context) -> Vec<Action> {
        let Some(row) = self.current() else { return Vec::new() };
        let mut offers = vec![Action::Open];
        offers.extend((row.fold != Fold::Leaf).then_some(Action::Fold));
        offers.extend((!self.marks.is_empty()).then_some(Action::NextChange));
        offers.extend([Action::ShowMatrix, Action::ShowOverview, Action::Flip, Action::Compare, Action::Edit]);
        offers
    }

    fn act(&mut self, action: Action, _: Context) -> Option<Request> {
        let index = self.cursor.row;
        let row = self.current()?;
        let fold = row.fold;
        let is_folder = row.target().is_none();
        match action {
            Action::Fold | Action::Open if is_folder || action == Action::Fold => {
                self.reshape(|tree| tree.set_open(index, fold == Fold::Closed));
            }
            Action::Right if fold == Fold::Closed => self.reshape(|tree| tree.set_open(index, true)),
            Action::Right if is_folder => self.cursor.row = (index + 1).min(self.row_count() - 1),
            Action::Open | Action::Right => return Some(Request::Focus(PaneId::Objects)),
            Action::Left if fold == Fold::Open => self.reshape(|tree| tree.set_open(index, false)),
            Action::Left => self.cursor.row = row.parent?,
            Action::FoldAll | Action::UnfoldAll => self.fold_all(action == Action::UnfoldAll),
            Action::NextChange | Action::PreviousChange => return self.step_to_mark(action == Action::NextChange),
            Action::Deployer => {
                return match &self.deployments()[..] {
                    [] => Some(Request::Say("no Flux Kustomization or Argo CD Application deploys this folder".into())),
                    [_] => self.go_to_deployment(0),
                    several => Some(Request::Choose(Choice {
                        title: "It is deployed as".into(),
                        options: several.iter().map(|target| (target.to_string(), String::new())).collect(),
                        typed: None,
                    })),
                };
            }
            Action::Flip => {
                let built_from = self.tree.direction() == Direction::UsedBy;
                self.tree.set_direction(if built_from { Direction::BuiltFrom } else { Direction::UsedBy });
                self.cursor.row = self.target.as_ref().and_then(|target| self.tree.reveal(target)).unwrap_or(0);
                let index = self.cursor.row;
                self.reshape(|tree| tree.set_open(index, true));
            }
            _ => {}
        }
        None
    }

    fn answer(&mut self, answer: Answer, _: Context) -> Option<Request> {
        if let Answer::Option(index) = answer { self.go_to_deployment(index) } else { None }
    }

    fn place(&self, cx: Context) -> Option<Place> {
        if let Some(Mark::Overridden(Some(place))) = self.marks.get(self.target.as_ref()?) {
            return Some(*place);
        }
        let state = &cx.selected.state;
        let target = self.target.as_ref()?;
        state.error().and_then(|problem| problem.place).or_else(|| {
            let files = state.latest.as_ref()?.reads.files();
            let is_own = |path: &std::path::Path| {
                path == target.path || (is_kustomization_file(path) && path.parent() == Some(&target.path))
            };
            files.into_iter().find(|file| is_own(file.id.path())).map(|file| Place::whole_file(file.id))
        })
    }

    fn value(&self, _: Context) -> Option<String> {
        self.current()?.target().map(Target::to_string)
    }
}
