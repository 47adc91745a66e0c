//! The rows of the matrix: a value for each column where they fit, and else a letter.

use std::ops::Range;

use ratatui::style::Style;

use super::table::Table;
use crate::explain::across::{Matrix, MatrixRow};
use crate::trace::count;
use crate::tui::names::fit_among;
use crate::tui::row::{Row, fit, fit_end, fit_middle, pad, place_text, width};
use crate::tui::theme::Theme;

const NARROWEST_VALUE: usize = 10;
const NARROWEST_LABEL: usize = 26;
/// A gap, the cursor's mark, the mark of a local value, and that of the odd one out.
const AROUND_VALUE: usize = 5;
const MOST_GROUPS: usize = 6;

/// How a table shares out the width.
pub struct Grid {
    label: usize,
    cells: Cells,
}

enum Cells {
    /// The width of each column's values.
    Values(Vec<usize>),
    /// The columns that show, and the width of each.
    Letters(Range<usize>, usize),
}

impl Grid {
    pub fn new(table: &Table, cursor: usize, wants_letters: bool, room: usize) -> Self {
        let columns = table.widths.len();
        let wanted = table.label_width.max(10);
        let taken = |most: usize| table.widths.iter().map(|own| most.min(*own) + AROUND_VALUE).sum::<usize>();
        let fair = wanted.min((room * 2 / 5).max(NARROWEST_LABEL));
        let widest = (NARROWEST_VALUE..=60).rev().find(|most| taken(*most) + fair <= room);
        let narrowest = Some(NARROWEST_VALUE).filter(|most| taken(*most) + wanted.min(NARROWEST_LABEL) <= room);
        if let Some(most) = widest.or(narrowest).filter(|_| !wants_letters) {
            let widths = table.widths.iter().map(|own| most.min(*own)).collect();
            return Self { label: wanted.min(room - taken(most)), cells: Cells::Values(widths) };
        }
        let label = wanted.min(room.saturating_sub(2 * columns + 20).max(fair)).min(room * 3 / 5);
        let step = if label + 2 * columns < room { 2 } else { 1 };
        let shown = columns.min((room - label).saturating_sub(1) / step).max(1);
        let first = cursor.saturating_sub(shown / 2).min(columns.saturating_sub(shown));
        Self { label, cells: Cells::Letters(first..columns.min(first + shown), step) }
    }

    pub fn has_letters(&self) -> bool {
        matches!(self.cells, Cells::Letters(..))
    }

    /// The names of the columns, or the name of the cursor's one where they have no room.
    pub fn names(&self, matrix: &Matrix, cursor: usize, room: usize, theme: &Theme) -> Row {
        let row = Row::of(pad("", self.label), Style::new());
        match &self.cells {
            Cells::Values(widths) => {
                let names: Vec<_> = matrix.columns.iter().map(String::as_str).collect();
                names.iter().zip(widths).enumerate().fold(row, |row, (column, (name, room))| {
                    let style = if column == cursor { theme.accent.patch(theme.strong) } else { theme.strong };
                    row.with(pad(&format!("   {}", fit_among(name, &names, *room)), room + AROUND_VALUE), style)
                })
            }
            Cells::Letters(shown, step) => {
                let at = self.label + 1 + (cursor - shown.start) * step;
                let name = format!("{} ({}/{})", matrix.columns[cursor], cursor + 1, matrix.columns.len());
                let text = if at + 2 + width(&name) <= room || at < room / 2 {
                    format!("{}▼ {name}", pad("", at))
                } else {
                    let name = fit_end(&name, at - 1);
                    format!("{}{name} ▼", pad("", at - 1 - width(&name)))
                };
                Row::of(text, theme.accent.patch(theme.strong))
            }
        }
    }

    /// `cursor` is the column of the cursor, if it is in this row.
    pub fn row(&self, own: &MatrixRow, cursor: Option<usize>, room: usize, theme: &Theme) -> Row {
        let mut row = match own.field {
            Some(_) => {
                let name = format!("  {}", fit_end(&own.short_field(), self.label.saturating_sub(2)));
                Row::of(pad(&name, self.label), theme.yaml_key)
            }
            None => Row::of(pad(&fit_middle(&own.object, self.label), self.label), theme.kind.patch(theme.strong)),
        };
        match &self.cells {
            Cells::Values(widths) => {
                let texts: Vec<_> = (0..widths.len()).map(|column| first_part(&own.text(column))).collect();
                let neighbours: Vec<_> = texts.iter().map(String::as_str).collect();
                for (column, room) in widths.iter().enumerate() {
                    let odd = if own.is_odd(column) { " ≠" } else { "" };
                    let text = fit_among(&texts[column], &neighbours, *room) + odd;
                    let local = if own.cells[column].is_local { "●" } else { " " };
                    let (mark, style) =
                        if cursor == Some(column) { ("›", theme.badge) } else { (" ", style(own, column, theme)) };
                    row = row.with(" ", Style::new()).with(format!("{mark}{local}{}", pad(&text, room + 2)), style);
                }
                row
            }
            Cells::Letters(shown, step) => {
                row = row.with(if shown.start > 0 { "‹" } else { " " }, theme.muted);
                for column in shown.clone() {
                    let style = if cursor == Some(column) { theme.badge } else { style(own, column, theme) };
                    row = row.with(letter(own, column), style).with(pad("", step - 1), Style::new());
                }
                let left = room.saturating_sub(self.label + 3 + shown.len() * step);
                let usual = usual(own).filter(|_| left > 5 && own.field.is_some());
                let text = usual.map(|column| format!("  {}", fit_middle(&first_part(&own.text(column)), left)));
                row.with(text.unwrap_or_default(), theme.muted)
            }
        }
    }

    /// The cursor's cell in full, and then each value of its row with the columns that have it.
    pub fn detail(&self, matrix: &Matrix, own: &MatrixRow, cursor: usize, room: usize, theme: &Theme) -> Vec<Row> {
        let cell = &own.cells[cursor];
        let field = own.field.as_ref().map(ToString::to_string).unwrap_or_default();
        let mut rows = vec![
            Row::of(format!("{} ", own.object), theme.kind)
                .with(fit_end(&field, room.saturating_sub(width(&own.object) + 1)), theme.yaml_key),
        ];
        let origin = match cell.place {
            _ if cell.group.is_none() => "did not render",
            _ if cell.object.is_none() => "lacks the object",
            _ if cell.value.is_none() => "lacks the field",
            Some(_) if cell.is_local => "sets it at",
            Some(_) => "inherits it from",
            None => "has it from no known line",
        };
        let who = format!("{} ", fit_end(&cell.target.to_string(), room / 2));
        let left = room.saturating_sub(width(&who) + origin.len() + 1);
        let place = cell.place.map(|place| place_text(place, left)).unwrap_or_default();
        rows.push(Row::of(who, theme.strong).with(format!("{origin} "), theme.muted).with(place, theme.place));

        let groups = own.groups();
        let texts: Vec<_> = groups.iter().map(|group| first_part(&own.text(group[0]))).collect();
        let neighbours: Vec<_> = texts.iter().map(String::as_str).collect();
        let value_width = texts.iter().map(|text| width(text)).max().unwrap_or(0).min(room * 3 / 5);
        let at = groups.iter().position(|group| group.contains(&cursor)).unwrap_or(0);
        let first = (at + 1).saturating_sub(MOST_GROUPS);
        for (group, text) in groups.iter().zip(&texts).skip(first).take(MOST_GROUPS) {
            let style = style(own, group[0], theme);
            let sign = if self.has_letters() { letter(own, group[0]) + " " } else { String::new() };
            let mark = if group.contains(&cursor) { "› " } else { "  " };
            let value = pad(&fit_among(text, &neighbours, value_width), value_width + 2);
            rows.push(Row::of(mark, theme.accent).with(sign + &value, style).with(matrix.holders(group), theme.muted));
        }
        if groups.len() > MOST_GROUPS {
            rows.push(Row::of(format!("  and {}", count(groups.len() - MOST_GROUPS, "other value")), theme.muted));
        }
        rows
    }
}

/// A value may be a whole file.
fn first_part(text: &str) -> String {
    fit(text, 300)
}

fn style(row: &MatrixRow, column: usize, theme: &Theme) -> Style {
    match row.cells[column].group {
        None => theme.warning,
        Some(_) if row.is_odd(column) => theme.warning.patch(theme.strong),
        Some(_) if row.cells[column].value.is_none() => theme.muted,
        Some(0) => Style::new(),
        Some(group) => theme.layer(group),
    }
}

/// A column that has the most common value, if two share one.
fn usual(row: &MatrixRow) -> Option<usize> {
    (0..row.cells.len()).filter(|column| row.cells[*column].group == Some(0)).nth(1)
}

/// A dot for the most common value and a letter for each other, large where the column sets it itself.
fn letter(row: &MatrixRow, column: usize) -> String {
    let cell = &row.cells[column];
    let has_usual = usual(row).is_some();
    let letter = match cell.group {
        None => '?',
        Some(_) if cell.value.is_none() => '-',
        Some(0) if has_usual && cell.is_local => '•',
        Some(0) if has_usual => '·',
        Some(group) => ('a'..='z').nth(group - usize::from(has_usual)).unwrap_or('*'),
    };
    if cell.is_local { letter.to_ascii_uppercase() } else { letter }.into()
}
