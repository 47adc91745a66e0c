//! How a sheet looks.

use std::ops::Range;

use ratatui::style::Style;

use super::sheet::Sheet;
use crate::check::Mark;
use crate::objects::Phase;
use crate::trace::count;
use crate::tui::highlight;
use crate::tui::pane::Context;
use crate::tui::panes::pieces;
use crate::tui::row::{Row, fit_end, fit_middle, pad, place_text, spans_width, width as text_width};
use crate::tui::theme::Theme;
use crate::yaml::FieldPath;

/// The first of `lines`; the rest are folded under it.
pub fn line(sheet: &Sheet, lines: Range<usize>, width: usize, theme: &Theme) -> Row {
    let text = sheet.layout.line(lines.start);
    let Some(field) = sheet.layout.field_at(lines.start).map(|field| &sheet.layout.fields[field]) else {
        return Row::of(text, Style::new());
    };
    let layer = sheet.subject.object.layer_of(&field.node.last_step());
    let column = gutter_width(sheet, width);
    let name = pad(&pieces::layer_name(&sheet.layers, layer, column), column);
    let mark = sheet.marks[lines.clone()].iter().flatten().next();
    let (sign, sign_style) = mark.map_or(("│", theme.border), |change| pieces::change_mark(*change, theme));

    let is_continuation = field.lines.start < lines.start;
    let row = Row::default()
        .gutter(name, theme.layer(sheet.layers.position(layer).unwrap_or(1)))
        .gutter(format!(" {sign} "), sign_style)
        .spans(if is_continuation { highlight::string(text, theme) } else { highlight::yaml(text, theme) });
    if lines.len() > 1 { row.with(format!(" ▸ {}", count(lines.len() - 1, "line")), theme.accent) } else { row }
}

fn gutter_width(sheet: &Sheet, width: usize) -> usize {
    let longest = sheet.layers.iter().map(|(_, name)| text_width(name)).max().unwrap_or(0);
    longest.min((width * 2 / 9).max(6))
}

/// Puts under a line what `check` finds in its field, or in those that are folded under it.
pub fn with_faults(mut row: Row, sheet: &Sheet, lines: Range<usize>, cx: Context) -> Row {
    let is_here = |mark: &&Mark| {
        let stands_here = |field: usize| {
            lines.contains(&sheet.layout.fields[field].lines.start) && sheet.layout.path(field) == mark.fault.field
        };
        mark.object == *sheet.subject.object.id()
            && cx.selection.target.as_ref() == Some(&mark.target)
            && ((0..sheet.layout.fields.len()).any(stands_here) || (lines.start == 0 && mark.fault.field.0.is_empty()))
    };
    let indent: usize = spans_width(&row.gutter);
    for Mark { fault, .. } in cx.selected.marks.iter().filter(|_| sheet.subject.stage.is_none()).filter(is_here) {
        let message = Row::prose(fault.problem.message.as_str(), cx.theme.warning);
        row.below.push(message.gutter(format!("{:>indent$}", "! "), cx.theme.warning));
    }
    row
}

pub fn heading(sheet: Option<&Sheet>, width: usize, cx: Context) -> Vec<Row> {
    let theme = cx.theme;
    let selected = cx.selected;
    let mut rows = Vec::new();
    match selected.state.error() {
        Some(problem) if selected.object.is_none() => return pieces::failure(problem, width, cx),
        Some(problem) => {
            let place = problem.place.map(|place| place_text(place, width.saturating_sub(8))).unwrap_or_default();
            rows.push(Row::of("✗ stale ", theme.error).with(place, theme.place));
            rows.push(Row::prose(problem.message.as_str(), theme.error).gutter("  ", Style::new()));
        }
        None => {}
    }
    let Some(sheet) = sheet else { return rows };
    if let Some(removal) = &selected.removal {
        let place = removal.at.or(removal.cause.entry).map(|place| place_text(place, width.saturating_sub(19)));
        rows.push(Row::of("not in the output  ", theme.warning).with(place.unwrap_or_default(), theme.place));
    }
    if let Some(stage) = sheet.subject.stage {
        rows.push(layers(sheet, stage, theme));
        let removed = sheet.removed.iter().map(|path| fit_end(&path.to_string(), width.saturating_sub(2)));
        rows.extend(removed.take(3).map(|path| Row::of(format!("- {path}"), theme.removed)));
        if let Some(more) = sheet.removed.len().checked_sub(3).filter(|more| *more > 0) {
            rows.push(Row::of(format!("- and {more} more"), theme.removed));
        }
    }
    // The cursor's layer is named whole here, where the gutter cuts it.
    let field = sheet.layout.closest(&cx.selection.field).map(|field| &sheet.layout.fields[field]);
    let layer = field.map(|field| sheet.subject.object.layer_of(&field.node.last_step()));
    let name = layer.map(|layer| sheet.layers.name(layer)).filter(|name| text_width(name) > gutter_width(sheet, width));
    let name = name.map(|name| format!("{}  ", fit_middle(&name, width * 2 / 3))).unwrap_or_default();
    let style = theme.layer(layer.and_then(|layer| sheet.layers.position(layer)).unwrap_or(1));
    rows.push(breadcrumb(&cx.selection.field, width.saturating_sub(text_width(&name)), theme).gutter(name, style));
    rows
}

/// The object's layers in order, with the shown one in brackets.
fn layers(sheet: &Sheet, shown: usize, theme: &Theme) -> Row {
    let stages = sheet.subject.object.stages();
    let mut row = Row::prose("", Style::new()).gutter(format!("layer {}/{} ", shown + 1, stages.len()), theme.strong);
    for (index, stage) in stages.iter().enumerate() {
        let name = match stage.phase {
            Phase::Born => "as written".into(),
            Phase::Layer => sheet.layers.name(stage.layer),
            Phase::Finish => "final steps".into(),
        };
        row = row.with(if index > 0 { " → " } else { "" }, theme.muted);
        row = if index == shown { row.with(format!("[{name}]"), theme.badge) } else { row.with(name, theme.muted) };
    }
    row
}

fn breadcrumb(field: &FieldPath, width: usize, theme: &Theme) -> Row {
    let parts: Vec<_> = field.0.iter().map(ToString::to_string).collect();
    let trail = fit_end(&parts.join(" › "), width);
    let last = trail.rfind(" › ").map_or(0, |at| at + " › ".len());
    Row::of(&trail[..last], theme.muted).with(&trail[last..], theme.accent)
}
