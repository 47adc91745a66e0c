//! The Diff pane: what differs from the baseline, in the selected target and in every other that an edit reached.

mod baselines;
mod list;
pub(super) mod rows;

use std::sync::Arc;

use list::{Item, List};
use ratatui::text::Span;

use crate::diff::view::{Options, View, shown};
use crate::render::Target;
use crate::trace::Place;
use crate::tui::keys::Action;
use crate::tui::pane::{Answer, Context, Cursor, Pane, PaneId, Request, Selection};
use crate::tui::row::Row;
use crate::workspace::{Baseline, Comparison, Verdict};
use crate::yaml::inline;

#[derive(Default)]
pub struct DiffPane {
    cursor: Cursor,
    view: View,
    only_selected: bool,
    list: List,
    /// What the list was made for.
    subject: Option<(Option<Target>, Baseline)>,
    /// The baselines that the picker offered, in its order.
    offered: Vec<Baseline>,
    /// The git ref or the target that was last picked.
    chosen: Option<Baseline>,
}

impl DiffPane {
    /// The selected target first. Two targets are compared for their own sake, so then no others are listed.
    fn comparisons(&self, cx: Context) -> Vec<Arc<Comparison>> {
        let mut all = Vec::from_iter(cx.workspace.comparison());
        if !self.only_selected && cx.workspace.baseline().is_in_time() {
            let first = all.first().cloned();
            let is_other = |other: &Arc<Comparison>| first.as_ref().is_none_or(|first| first.target != other.target);
            all.extend(cx.workspace.reached().into_iter().filter(is_other));
        }
        all
    }

    fn current(&self) -> Option<(&Comparison, Item<'_>)> {
        self.list.at(self.cursor.row)
    }

    fn open(&self, cx: Context) -> Option<Request> {
        let (comparison, item) = self.current()?;
        let go = |target: &Target, object, field, pane| {
            Some(Request::Go(Selection { target: Some(target.clone()), object, field }, pane))
        };
        if comparison.is_deleted {
            return Some(Request::Say(format!("{} is not there any more", comparison.target)));
        }
        let Item::Line { change, line, .. } = item else {
            let pane =
                if matches!(comparison.verdict, Verdict::Broken(_)) { PaneId::Problems } else { PaneId::Objects };
            return go(&comparison.target, None, Default::default(), pane);
        };
        let id = line.holder.as_ref().unwrap_or(change.object.id());
        let has_it = |target: &Target| {
            cx.workspace
                .state(target)
                .output()
                .is_some_and(|output| output.objects.iter().any(|other| other.id() == id))
        };
        // An object that only the other target has is explained there.
        let sides = std::iter::once(&comparison.target).chain(comparison.before.as_ref().map(|before| &before.target));
        match sides.into_iter().find(|target| has_it(target)) {
            Some(target) => go(target, Some(id.clone()), line.field.clone(), PaneId::Why),
            None => Some(Request::Say(match line.origin.now {
                Some(place) if change.before.is_none() => format!("{} is not in the output: see {place}", id.label()),
                _ => format!("{} is not in the output any more, so it has no history", id.label()),
            })),
        }
    }

    fn step(&mut self, forward: bool) -> Option<Request> {
        let Some(row) = self.list.next_change(self.cursor.row, forward) else {
            return Some(Request::Say(format!("no {} change", if forward { "later" } else { "earlier" })));
        };
        // Its values follow it, so it must not end up on the last row of the screen.
        (self.cursor.row, self.cursor.top) = (row, row.saturating_sub(2));
        None
    }
}

impl Pane for DiffPane {
    fn cursor(&mut self) -> &mut Cursor {
        &mut self.cursor
    }

    fn refresh(&mut self, cx: Context) {
        let comparisons = self.comparisons(cx);
        // Nobody applies an overlay over its base.
        let risks = cx.workspace.baseline().is_in_time();
        let options = Options { view: self.view, reveal: cx.reveal, stacked: false, risks };
        if !self.list.shows(&comparisons, options) {
            let subject = (comparisons.first().map(|first| first.target.clone()), cx.workspace.baseline());
            // The cursor stays with its object, unless the user has turned to something else.
            let is_in_selected = self.current().map(|(own, _)| &own.target) == cx.selection.target.as_ref();
            let same_subject = |(target, baseline): &(Option<Target>, Baseline)| {
                *baseline == subject.1 && (*target == subject.0 || is_in_selected)
            };
            let stays = self.subject.as_ref().is_some_and(same_subject);
            let anchor = self.list.anchor(self.cursor.row).filter(|_| stays && self.cursor.row > 0);
            let above = self.cursor.row.saturating_sub(self.cursor.top);
            self.list.replace(comparisons, &cx.workspace.graph(), options);
            self.cursor.row = anchor.and_then(|anchor| self.list.find(&anchor)).unwrap_or(0);
            (self.cursor.top, self.subject) = (self.cursor.row.saturating_sub(above), Some(subject));
        }
        self.list.lay_out_around(&mut self.cursor);
    }

    fn row_count(&self) -> usize {
        self.list.len()
    }

    fn row(&self, index: usize, width: usize, cx: Context) -> Row {
        match self.list.at(index) {
            Some((comparison, Item::Target { is_repeat, more })) => {
                rows::target(comparison, is_repeat, more, width, cx.theme)
            }
            Some((_, Item::Problem(problem))) => rows::problem(problem, width, cx.theme),
            Some((_, Item::Line { line, is_heading, hidden, .. })) => {
                rows::line(&line, is_heading, hidden, width, cx.theme)
            }
            None => Row::default(),
        }
    }

    fn title(&self, cx: Context) -> Vec<Span<'static>> {
        let view = match self.view {
            View::Causes => "",
            View::Fields => ", by object",
            View::Unified => ", unified",
            View::SideBySide => ", side by side",
        };
        vec![Span::styled(baselines::title(cx.workspace), cx.theme.accent), Span::styled(view, cx.theme.muted)]
    }

    fn heading(&self, _width: usize, cx: Context) -> Vec<Row> {
        if self.list.len() > 0 {
            return Vec::new();
        }
        let waits_for_save = cx.workspace.saves().is_empty() && cx.workspace.baseline() == Baseline::LastSave;
        let key = cx.keys.symbol(Action::Compare);
        let lines = match () {
            _ if waits_for_save => vec![
                "Save a file, and what that changes in every overlay shows here.".into(),
                format!("{key} compares with a git ref, the base or another target."),
            ],
            _ if cx.selection.target.is_none() => vec!["Choose a target to compare.".into()],
            _ => vec!["Comparing…".into()],
        };
        lines.into_iter().map(|line: String| Row::prose(line, cx.theme.muted)).collect()
    }

    fn offers(&self, cx: Context) -> Vec<Action> {
        let has_lines = self.list.has_objects();
        let in_time = cx.workspace.baseline().is_in_time();
        let all = [
            (Action::Open, self.list.len() > 0),
            (Action::NextChange, has_lines),
            (Action::DiffView, has_lines),
            (Action::NextBaseline, true),
            (Action::Compare, true),
            (Action::OlderSave, cx.workspace.saves().len() > 1),
            (Action::NewerSave, matches!(cx.workspace.baseline(), Baseline::Save(_))),
            (Action::AllTargets, in_time && self.list.len() > 0),
            (Action::Fold, has_lines),
        ];
        all.into_iter().filter_map(|(action, works)| works.then_some(action)).collect()
    }

    fn act(&mut self, action: Action, cx: Context) -> Option<Request> {
        match action {
            Action::Open => return self.open(cx),
            Action::NextChange | Action::PreviousChange => return self.step(action == Action::NextChange),
            Action::Compare => {
                let (choice, offered) = baselines::choice(cx.workspace);
                self.offered = offered;
                return Some(Request::Choose(choice));
            }
            Action::NextBaseline => return Some(baselines::next(cx.workspace, self.chosen.as_ref())),
            Action::OlderSave => return Some(baselines::step(cx.workspace, -1)),
            Action::NewerSave => return Some(baselines::step(cx.workspace, 1)),
            Action::AllTargets => {
                self.only_selected = !self.only_selected;
                let words =
                    if self.only_selected { "only the selected target" } else { "every target that was reached" };
                return Some(Request::Say(format!("showing {words}")));
            }
            Action::DiffView => {
                self.view = match self.view {
                    View::Causes => View::Fields,
                    View::Fields => View::Unified,
                    View::Unified => View::SideBySide,
                    View::SideBySide => View::Causes,
                }
            }
            Action::Fold => self.cursor.row = self.list.fold(self.cursor.row, None),
            Action::Left => self.cursor.row = self.list.fold(self.cursor.row, Some(true)),
            Action::Right => self.cursor.row = self.list.fold(self.cursor.row, Some(false)),
            Action::FoldAll | Action::UnfoldAll => {
                self.cursor.row = self.list.fold_all(self.cursor.row, action == Action::FoldAll);
            }
            _ => {}
        }
        None
    }

    fn answer(&mut self, answer: Answer, cx: Context) -> Option<Request> {
        let baseline = match answer {
            Answer::Option(index) => self.offered.get(index)?.clone(),
            Answer::Typed(reference) => Baseline::Git(reference.trim().to_owned()),
        };
        if matches!(&baseline, Baseline::Git(name) if name != "HEAD") || matches!(baseline, Baseline::Target(_)) {
            self.chosen = Some(baseline.clone());
        }
        cx.workspace.set_baseline(baseline);
        None
    }

    fn place(&self, _cx: Context) -> Option<Place> {
        match self.current()?.1 {
            Item::Line { line, .. } => line.origin.place(),
            Item::Problem(problem) => problem.place,
            Item::Target { .. } => None,
        }
    }

    fn value(&self, cx: Context) -> Option<String> {
        let (_, Item::Line { change, line, .. }) = self.current()? else { return None };
        let field = change.fields.iter().find(|field| field.path == line.field && line.holder.is_none())?;
        let [before, after] = shown(change, field, cx.reveal);
        after.or(before).map(|value| value.as_str().map_or_else(|| inline(&value), String::from))
    }
}
