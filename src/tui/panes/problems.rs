//! Errors, and configuration that does nothing: in the selected target, or in all.

use std::sync::Arc;

use ratatui::style::Style;
use ratatui::text::Span;
use rustc_hash::FxHashMap;

use super::pieces;
use crate::check::{self, Finding, Gaps, Inspection, Mark, Repository};
use crate::files::Disk;
use crate::render::{Render, Target};
use crate::trace::{Place, Problem, count};
use crate::tui::background::{Background, Waker};
use crate::tui::keys::Action;
use crate::tui::lines::Lines;
use crate::tui::pane::{Context, Cursor, Pane, PaneId, Request, Selection};
use crate::tui::row::{Row, fit_end, place_text, width as text_width};
use crate::tui::search::Query;

/// What `overlens check` finds. It takes all targets together, since a patch that one overlay needs is not dead.
struct Checked {
    findings: Vec<Finding>,
    marks: Arc<[Mark]>,
    gaps: Gaps,
    /// For the first target of each finding.
    lines: FxHashMap<Target, Lines>,
    reveals: bool,
}

pub struct ProblemsPane {
    cursor: Cursor,
    everywhere: bool,
    checked: Option<Checked>,
    checking: Background<Checked>,
    /// The renders that were last checked, and whether with secrets revealed.
    checked_for: Option<(u64, bool)>,
    /// The selected target's error, which shows without waiting for a check.
    error: Option<Problem>,
    /// The positions of the findings that are listed, and what they were picked for.
    listed: Vec<usize>,
    listed_for: Option<(Option<Target>, bool)>,
    memo: check::Memo,
    waker: Waker,
}

impl ProblemsPane {
    pub fn new(waker: &Waker) -> Self {
        let (cursor, everywhere, checked, checked_for, error, listed, listed_for, memo) = Default::default();
        let checking = Background::new(waker);
        let waker = waker.clone();
        Self { cursor, everywhere, checked, checking, checked_for, error, listed, listed_for, memo, waker }
    }

    pub fn is_busy(&self) -> bool {
        self.checking.is_busy()
    }

    /// In the whole repository, once that is known.
    pub fn total(&self) -> Option<usize> {
        self.checked.as_ref().map(|checked| checked.findings.len())
    }

    pub fn marks(&self) -> Arc<[Mark]> {
        self.checked.as_ref().map(|checked| checked.marks.clone()).unwrap_or_default()
    }

    fn problem(&self, index: usize) -> Option<(&Problem, &[Target])> {
        if let Some(error) = &self.error {
            return Some((error, &[]));
        }
        let finding = &self.checked.as_ref()?.findings[*self.listed.get(index)?];
        Some((&finding.problem, if self.everywhere { &finding.targets } else { &[] }))
    }

    fn start_check(&mut self, cx: Context) {
        let graph = cx.workspace.graph();
        let session = cx.workspace.session().clone();
        let reveal = cx.reveal;
        let targets = graph.outlines().iter().filter(|outline| !outline.is_part);
        let renders: Vec<_> = targets.filter_map(|outline| cx.workspace.state(&outline.target).latest).collect();
        // Only the list of all targets shows lines that are not the selected target's.
        let waker = self.waker.clone();
        let needs_lines = self.everywhere;
        let memo = self.memo.clone();
        self.checking.start_after_lull(move |_| {
            let renders: Vec<&Render> = renders.iter().map(Arc::as_ref).collect();
            let options = check::Options { memo, ..check::Options::of(&session, &Disk) };
            let repository = Repository { files: &Disk, paths: graph.files(), scope: "".as_ref() };
            let Inspection { findings, marks, gaps } = check::across(&renders, &repository, &options);
            let findings = check::summarise_waiting(findings);
            check::tell_secrets(&findings, &Disk, &session.redactor);
            let is_first =
                |render: &&&Render| findings.iter().any(|found| found.targets.first() == Some(&render.target));
            let lines = renders
                .iter()
                .filter(|_| needs_lines)
                .filter(is_first)
                .map(|r| (r.target.clone(), Lines::of(r, reveal, &waker)))
                .collect();
            Checked { findings, marks: marks.into(), gaps, lines, reveals: reveal }
        });
    }
}

impl Pane for ProblemsPane {
    fn cursor(&mut self) -> &mut Cursor {
        &mut self.cursor
    }

    fn refresh(&mut self, cx: Context) {
        let now = Some((cx.selected.renders, cx.reveal));
        if self.checked_for != now {
            self.checking.stop();
            if let Some(checked) = self.checked.as_mut().filter(|checked| checked.reveals && !cx.reveal) {
                checked.lines.clear();
            }
            if cx.workspace.status().is_idle() {
                self.checked_for = now;
                self.start_check(cx);
            }
        }
        if let Some(checked) = self.checking.take() {
            (self.checked, self.listed_for) = (Some(checked), None);
        }
        let target = cx.selection.target.as_ref();
        let subject = Some((cx.selection.target.clone(), self.everywhere));
        if self.listed_for != subject {
            let concerns = |finding: &Finding| {
                let is_inside = |target: &Target| finding.problem.place.is_some_and(|at| at.file.dir() == target.path);
                self.everywhere || target.is_some_and(|target| finding.targets.contains(target) || is_inside(target))
            };
            let findings = self.checked.iter().flat_map(|checked| &checked.findings).enumerate();
            self.listed = findings.filter(|(_, finding)| concerns(finding)).map(|(index, _)| index).collect();
            if std::mem::replace(&mut self.listed_for, subject).is_some() && !self.everywhere {
                self.cursor = Cursor::default();
            }
        }
        self.error = cx.selected.state.error().filter(|_| !self.everywhere).cloned();
        self.cursor.row = self.cursor.row.min(self.row_count().saturating_sub(1));
    }

    fn row_count(&self) -> usize {
        if self.error.is_some() { 1 } else { self.listed.len() }
    }

    fn row(&self, index: usize, width: usize, cx: Context) -> Row {
        let Some((problem, _)) = self.problem(index) else { return Row::default() };
        let room = width.saturating_sub(text_width(problem.code.name()) + 3);
        let place = problem.place.map(|place| place_text(place, room)).unwrap_or_default();
        let origin =
            Row::of(place, cx.theme.place).gutter("  ", Style::new()).aside(problem.code.name(), cx.theme.muted);
        Row { below: vec![origin], ..pieces::message(problem, cx.theme) }
    }

    fn matches(&self, index: usize, query: &Query, cx: Context) -> bool {
        let row = self.row(index, 400, cx);
        query.is_in(&row.text())
            || self.problem(index).is_some_and(|(problem, _)| {
                query.is_in(problem.code.name()) || problem.place.is_some_and(|place| query.is_in(&place.to_string()))
            })
    }

    fn title(&self, cx: Context) -> Vec<Span<'static>> {
        vec![Span::styled(if self.everywhere { "all targets" } else { "this target" }, cx.theme.muted)]
    }

    fn heading(&self, _: usize, cx: Context) -> Vec<Row> {
        if self.row_count() > 0 {
            return Vec::new();
        }
        let mut rows = match self.total() {
            None => pieces::note("checking every target…", cx),
            Some(0) => vec![Row::prose("No problems in any target.", cx.theme.ok)],
            Some(total) => {
                let more = format!("Press {} for the {total} elsewhere.", cx.keys.symbol(Action::AllTargets));
                vec![Row::prose("No problems in this target. ", cx.theme.ok).with(more, cx.theme.muted)]
            }
        };
        let notes = self.checked.iter().flat_map(|checked| checked.gaps.notes());
        rows.extend(notes.map(|note| Row::prose(format!("Note: {note}."), cx.theme.muted)));
        rows
    }

    fn detail(&self, width: usize, cx: Context) -> Vec<Row> {
        let Some((problem, targets)) = self.problem(self.cursor.row) else { return Vec::new() };
        let lines = match self.checked.as_ref().zip(targets.first()) {
            Some((checked, target)) => checked.lines.get(target),
            None => cx.selected.sources.as_ref().map(|sources| &sources.latest),
        };
        let mut rows = pieces::particulars(problem, lines, width, cx);
        if let [first, rest @ ..] = targets {
            let more = if rest.is_empty() { String::new() } else { format!(" and {}", count(rest.len(), "other")) };
            let first = fit_end(&first.to_string(), width.saturating_sub(more.len() + 3));
            rows.insert(0, Row::of(format!("in {first}{more}"), cx.theme.muted));
        }
        rows
    }

    fn offers(&self, cx: Context) -> Vec<Action> {
        let has_target = self.problem(self.cursor.row).is_some_and(|(_, targets)| !targets.is_empty());
        let mut offers = Vec::from_iter(has_target.then_some(Action::Open));
        offers.extend(self.place(cx).map(|_| [Action::Edit, Action::CopyPath]).into_iter().flatten());
        offers.push(Action::AllTargets);
        offers
    }

    fn act(&mut self, action: Action, _: Context) -> Option<Request> {
        match action {
            Action::AllTargets => {
                (self.everywhere, self.cursor) = (!self.everywhere, Cursor::default());
                self.checked_for.take_if(|_| self.everywhere);
            }
            Action::Left => return Some(Request::Focus(PaneId::Yaml)),
            Action::Open => {
                let target = self.problem(self.cursor.row)?.1.first()?.clone();
                return Some(Request::Go(Selection { target: Some(target), ..Selection::default() }, PaneId::Objects));
            }
            _ => {}
        }
        None
    }

    fn place(&self, _: Context) -> Option<Place> {
        self.problem(self.cursor.row)?.0.place
    }

    fn value(&self, _: Context) -> Option<String> {
        Some(self.problem(self.cursor.row)?.0.to_string())
    }
}
