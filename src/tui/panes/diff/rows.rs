//! Colouring and fitting the rows of the Diff pane.

use ratatui::style::Style;

use crate::diff::Change;
use crate::diff::view::{Body, Line, Piece, Role, side_by_side};
use crate::render::TargetStatus;
use crate::trace::Problem;
use crate::tui::row::{Row, fit_end, place_text, spans_width, width};
use crate::tui::theme::Theme;
use crate::workspace::{Comparison, Verdict};

/// The columns that a place may take even if the row's own text is then cut.
const PLACE_AT_LEAST: usize = 20;
/// The columns that a row keeps for its first changed word and what follows it.
const CHANGE_AT_LEAST: usize = 20;

pub(super) fn target(comparison: &Comparison, is_repeat: bool, more: usize, room: usize, theme: &Theme) -> Row {
    let (words, style) = match &comparison.verdict {
        Verdict::Broken(problem) => match TargetStatus::of_failure(problem) {
            TargetStatus::Broken(_) => ("broken".into(), theme.error),
            status => (format!("{}, so its changes are unknown", status.word()), theme.warning),
        },
        Verdict::NoBaseline(_) => ("nothing to compare with".into(), theme.warning),
        Verdict::Untouched => ("not reached".into(), theme.muted),
        Verdict::Compared(_) if comparison.is_deleted => ("deleted target".into(), theme.removed),
        Verdict::Compared(_) if comparison.before.is_none() => ("new target".into(), theme.added),
        Verdict::Compared(_) if is_repeat => ("the same as above".into(), theme.changed),
        Verdict::Compared(diff) => {
            let counts = diff.counts();
            let quiet = if counts.overridden > 0 { theme.overridden } else { theme.muted };
            (counts.to_string(), if counts.differs() { theme.changed } else { quiet })
        }
    };
    let words = if more > 0 { format!("and {more} more  {words}") } else { words };
    let name = fit_end(&comparison.target.to_string(), room.saturating_sub(width(&words) + 2).max(room / 2));
    Row::of(name, theme.accent.patch(theme.strong)).with(format!("  {words}"), style)
}

pub(super) fn problem(problem: &Problem, room: usize, theme: &Theme) -> Row {
    let row = Row::prose(&problem.message, theme.text).gutter("  ", theme.text);
    match (problem.place, problem.hints.first()) {
        (Some(place), _) => row.with(format!("  {}", place_text(place, room)), theme.place),
        (None, Some(hint)) => row.with(format!("; {hint}"), theme.muted),
        (None, None) => row,
    }
}

pub fn line(line: &Line, is_heading: bool, hidden: bool, room: usize, theme: &Theme) -> Row {
    let paint = |row: Row, piece: &Piece| row.with(&piece.text, style(piece.role, theme));
    let indent = " ".repeat(if is_heading { 0 } else { 1 + line.depth });
    let text = match &line.body {
        Body::Across(text) => text,
        Body::Split(sides) => return side_by_side(sides, room).iter().fold(Row::default(), paint),
    };
    if is_heading && line.subject.is_some() {
        let row = text.pieces.iter().fold(Row { wraps: true, ..Row::default() }, paint);
        return if hidden { row.with(" …", theme.muted) } else { row };
    }
    let margin = text.margin();
    let mut row = Row::default().gutter(indent + &margin.text, style(margin.role, theme));
    row.style = match text.sign.filter(|_| !is_heading) {
        Some(Change::Added) => theme.added_line,
        Some(Change::Removed) => theme.removed_line,
        _ => Style::default(),
    };

    let room = room.saturating_sub(spans_width(&row.gutter));
    let wanted: usize = text.pieces.iter().map(|piece| width(&piece.text)).sum();
    if let Some(place) = line.origin.place().filter(|_| line.names_origin) {
        let prefix = line.origin_prefix();
        let columns = room.saturating_sub(wanted + 2 + prefix.len()).max(PLACE_AT_LEAST.min(room / 2));
        row = row.aside(prefix, theme.muted).aside(place_text(place, columns), theme.place);
    }
    let taken = if row.aside.is_empty() { 0 } else { spans_width(&row.aside) + 2 };
    // A field path gives way from its start, since its end says most.
    let excess = (wanted + taken).saturating_sub(room);
    // So does a long run of equal text, where it would push the first changed word off the row.
    let first_mark = text.pieces.iter().position(|piece| matches!(piece.role, Role::AddedWord | Role::RemovedWord));
    let lead: usize = text.pieces[..first_mark.unwrap_or(0)].iter().map(|piece| width(&piece.text)).sum();
    let hidden_lead = (lead + taken + CHANGE_AT_LEAST).saturating_sub(room);
    for (index, piece) in text.pieces.iter().enumerate() {
        row = match piece.role {
            Role::Added | Role::Removed if first_mark == Some(index + 1) && excess > 0 => {
                let columns = width(&piece.text).saturating_sub(hidden_lead).max(8);
                row.with(fit_end(&piece.text, columns), style(piece.role, theme))
            }
            Role::Field => {
                row.with(fit_end(&piece.text, width(&piece.text).saturating_sub(excess).max(12)), theme.yaml_key)
            }
            _ => paint(row, piece),
        };
    }
    if hidden { row.with(" …", theme.muted) } else { row }
}

fn style(role: Role, theme: &Theme) -> Style {
    match role {
        Role::Plain => Style::default(),
        Role::Muted => theme.muted,
        Role::Object => theme.strong,
        Role::Field => theme.yaml_key,
        Role::Added => theme.added,
        Role::Removed => theme.removed,
        Role::Changed => theme.changed,
        Role::Overridden => theme.overridden,
        Role::AddedWord => theme.added.patch(theme.added_word),
        Role::RemovedWord => theme.removed.patch(theme.removed_word),
    }
}
