//! A report as headings with rows, which text and Markdown both print.

use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use super::report::{Compared, Report, Status};
use crate::diff::view::{self, Body, Line, Options, Piece, Role, Text, View, side_by_side, some_of};
use crate::diff::{Edit, TargetDiff, edits, mark_bases};
use crate::explain::Excerpts;
use crate::trace::{Place, Severity, count};

/// More targets than this that have the same news share a row.
const MOST_ROWS_ALIKE: usize = 12;

pub struct Section {
    /// Only a piece of [`Role::Field`] holds text from files.
    pub heading: Vec<Piece>,
    pub rows: Vec<Vec<Piece>>,
    /// Whether a reader may skip its rows, so that they can be folded.
    pub is_detail: bool,
}

pub fn sections(report: &Report, options: Options, width: usize) -> Vec<Section> {
    let mut sections = Vec::from_iter(unknown(report));
    if options.view == View::Causes {
        let mut targets: Vec<_> = report.targets.iter().map(Compared::as_reviewed).collect();
        if report.compared.is_some() {
            mark_bases(&mut targets);
        }
        sections.push(summary(report, &targets));
        sections.extend(findings(report));
        let mut excerpts = FxHashMap::default();
        for edit in edits(&targets) {
            let source = source_line(&edit, report, &mut excerpts, options.reveal);
            let lines = view::edit_lines(&edit, &targets, source.as_deref(), options);
            let Body::Across(heading) = view::edit_heading(&edit, &targets).body else { continue };
            let rows = lines.iter().map(|line| row(line, 0, options, width)).collect();
            sections.push(Section { heading: heading.pieces, rows, is_detail: true });
        }
    } else {
        let known = report.targets.iter().filter(|compared| !compared.is_unknown());
        sections.extend(known.map(|compared| of_target(report, compared, options, width)));
        sections.extend(findings(report));
    }
    sections.retain(|section| !section.heading.is_empty() || !section.rows.is_empty());
    sections
}

/// The targets that a changed file may reach, and that were not rendered: under each reason, those that have it.
fn unknown(report: &Report) -> Option<Section> {
    let mut by_reason: IndexMap<&str, Vec<&Compared>> = IndexMap::new();
    for compared in report.targets.iter().filter(|compared| compared.is_unknown()) {
        by_reason.entry(compared.remark.as_deref().unwrap_or_default()).or_default().push(compared);
    }
    let mut rows = Vec::new();
    for (reason, group) in &by_reason {
        rows.push(vec![Piece::new(format!("! {reason}"), Role::Changed)]);
        // Whoever reviews these must look at each by other means.
        let most = if group[0].status == Status::Waiting { usize::MAX } else { MOST_ROWS_ALIKE };
        rows.extend(target_rows(group, group[0].word(), most));
    }
    let total = count(by_reason.values().map(Vec::len).sum(), "target");
    let heading = vec![Piece::new(format!("Not rendered, so their changes are unknown: {total}"), Role::Object)];
    (!rows.is_empty()).then_some(Section { heading, rows, is_detail: false })
}

/// A row for each target, deployed ones before bases, and one for all that are unchanged.
fn summary(report: &Report, targets: &[TargetDiff]) -> Section {
    let mut groups: IndexMap<_, Vec<&Compared>> = IndexMap::new();
    for (compared, own) in report.targets.iter().zip(targets).filter(|(compared, _)| !compared.is_unknown()) {
        let words = compared.news() + if own.is_base { " (base)" } else { "" };
        groups
            .entry((compared.status != Status::Broken, own.is_base, words, &compared.remark))
            .or_default()
            .push(compared);
    }
    groups.sort_by_cached_key(|(is_fine, is_base, ..), _| (*is_fine, *is_base));
    let mut rows = Vec::new();
    for ((_, _, words, remark), group) in &groups {
        rows.extend(target_rows(group, words, MOST_ROWS_ALIKE));
        rows.extend(remark.iter().map(|remark| vec![Piece::new(format!("!   {remark}"), Role::Changed)]));
    }
    if report.unchanged() > 0 && !rows.is_empty() {
        rows.push(vec![Piece::new(format!("  {} unchanged", count(report.unchanged(), "target")), Role::Muted)]);
    }
    Section { heading: Vec::new(), rows, is_detail: false }
}

fn target_rows(group: &[&Compared], words: &str, most: usize) -> Vec<Vec<Piece>> {
    let row = |names: String| {
        vec![Piece::new(format!("  {names}"), Role::Object), Piece::new(format!("  {words}"), Role::Muted)]
    };
    let (single, rest) = group.split_at(if group.len() > most { most - 2 } else { group.len() });
    let mut rows: Vec<_> = single.iter().map(|compared| row(compared.name())).collect();
    if !rest.is_empty() {
        rows.push(row(some_of(rest.iter().map(|compared| &compared.target), 1)));
    }
    rows
}

fn findings(report: &Report) -> Option<Section> {
    let mut rows = Vec::new();
    for problem in report.findings.iter().map(|finding| &finding.problem) {
        let role = if problem.severity == Severity::Error { Role::Removed } else { Role::Changed };
        let place = problem.place.map(|place| format!("  {}", Place { column: 0, ..place })).unwrap_or_default();
        rows.push(vec![
            Piece::new(format!("! {}[{}]", problem.severity.name(), problem.code), role),
            Piece::new(format!(" {}", problem.message), Role::Plain),
            Piece::new(place, Role::Muted),
        ]);
    }
    let heading = vec![Piece::new(count(rows.len(), "new finding"), Role::Object)];
    (!rows.is_empty()).then_some(Section { heading, rows, is_detail: false })
}

/// The text of the edited line, as the side that has it read it.
fn source_line(
    edit: &Edit,
    report: &Report,
    excerpts: &mut FxHashMap<(usize, bool), Excerpts>,
    reveal: bool,
) -> Option<String> {
    let place = edit.origin.place()?;
    let target = edit.effects[0].objects[0].target;
    let is_new = edit.origin.now.is_some();
    let render = report.targets[target].renders[usize::from(is_new)].as_ref()?;
    let excerpts = excerpts.entry((target, is_new)).or_insert_with(|| Excerpts::new(render, reveal));
    excerpts.around(place, 0, 0)?.lines.pop().map(|(_, text)| text)
}

fn of_target(report: &Report, compared: &Compared, options: Options, width: usize) -> Section {
    let name = if report.compared.is_some() { compared.name() } else { report.title.clone() };
    let mut rows =
        Vec::from_iter(compared.remark.iter().map(|remark| vec![Piece::new(format!("! {remark}"), Role::Changed)]));
    for change in &compared.diff.objects {
        rows.push(row(&view::heading(change), 0, options, width));
        rows.extend(view::lines(change, options).iter().map(|line| row(line, 1, options, width)));
    }
    let heading = vec![Piece::new(name, Role::Field), Piece::new(format!("  {}", compared.summary()), Role::Muted)];
    Section { heading, rows, is_detail: true }
}

fn row(line: &Line, level: usize, options: Options, width: usize) -> Vec<Piece> {
    let indent = Piece::new("  ".repeat(level + line.depth), Role::Plain);
    let across = |text: &Text| {
        // A sign that is to colour its line stands in the first column.
        let start = if options.stacked { [text.margin(), indent.clone()] } else { [indent.clone(), text.margin()] };
        start.into_iter().chain(text.pieces.iter().cloned()).collect()
    };
    let mut pieces: Vec<Piece> = match &line.body {
        Body::Across(text) => across(text),
        Body::Split(sides) => {
            let columns = side_by_side(sides, width.saturating_sub(indent.text.len()));
            std::iter::once(indent.clone()).chain(columns).collect()
        }
    };
    if let Some(place) = line.origin.place().filter(|_| line.names_origin) {
        pieces.push(Piece::new(format!("  {}{}", line.origin_prefix(), Place { column: 0, ..place }), Role::Muted));
    }
    pieces
}
