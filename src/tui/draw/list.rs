//! The inside of a pane: its heading, the rows around its cursor, and its detail.

use std::cell::RefCell;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Span;
use rustc_hash::FxHashMap;

use super::layout::{split_columns, split_rows};
use super::paint::{Flow, Line, lay_out, lay_out_all, paint_lines, paint_spans};
use crate::tui::pane::{Context, Cursor, Pane};
use crate::tui::search::Query;

/// Rows kept in sight beyond the cursor.
const MARGIN: usize = 2;

#[derive(Clone, Copy)]
pub struct Look<'a> {
    pub focused: bool,
    pub wrap: bool,
    pub query: Option<&'a Query>,
}

/// Returns the place of each line that shows a row, with that row.
pub fn draw(buffer: &mut Buffer, area: Rect, pane: &mut dyn Pane, look: Look, cx: Context) -> Vec<(Rect, usize)> {
    // The first column is for the cursor's mark, and the last is air.
    let inside = |area: Rect| split_columns(split_columns(area, 1).1, area.width.saturating_sub(2)).0;
    let width = usize::from(inside(area).width);
    let count = pane.row_count();

    let heading = lay_out_all(&pane.heading(width, cx), width);
    let most = if count == 0 { area.height } else { area.height / 2 };
    let (above, rest) = split_rows(area, heading.len().min(most.into()) as u16);
    paint_lines(buffer, inside(above), &heading);
    if count == 0 || rest.is_empty() {
        return Vec::new();
    }

    let mut cursor = *pane.cursor();
    cursor.row = cursor.row.min(count - 1);
    let marked = look.query.map(|query| (query, cx.theme.search_match));
    let flow = Flow { width, left: cursor.left, wrap: look.wrap, marked };
    let lay_out_row = |index: usize| lay_out(&pane.row(index, width, cx), flow);
    // Scrolling asks for the heights of the rows that are then painted, so each is laid out only once.
    let measured = RefCell::new(FxHashMap::default());
    let height_of = |index: usize| measured.borrow_mut().entry(index).or_insert_with(|| lay_out_row(index)).len();
    let lines_of = |index: usize| measured.borrow_mut().remove(&index).unwrap_or_else(|| lay_out_row(index));

    // The list keeps what it needs of the upper half, and all that the detail leaves of the lower one.
    let detail = lay_out_all(&pane.detail(width, cx), width);
    let height = usize::from(rest.height);
    let needed = if detail.is_empty() { height } else { (0..count.min(height)).map(height_of).sum() };
    let room = needed.min(height.saturating_sub(detail.len() + 1).max(height.div_ceil(2)));
    let (list, below) = split_rows(
        rest,
        if detail.is_empty() || height <= room + detail.len().min(3) { rest.height } else { room as u16 },
    );

    cursor.top = first_row(cursor, count, list.height.into(), height_of);
    let lines = (cursor.top..count).flat_map(|index| lines_of(index).into_iter().map(move |line| (index, line)));
    let mut places = Vec::new();
    for (place, (index, mut line)) in list.rows().zip(lines) {
        if index == cursor.row && pane.shows_cursor() {
            select(buffer, place, &mut line, look.focused, cx);
        }
        line.paint(buffer, inside(place));
        places.push((place, index));
    }
    let (rule, below) = split_rows(below, 1);
    paint_spans(buffer, inside(rule), &[Span::styled("─".repeat(width), cx.theme.border)]);
    paint_lines(buffer, inside(below), &detail);
    *pane.cursor() = cursor;
    places
}

pub fn select(buffer: &mut Buffer, place: Rect, line: &mut Line, focused: bool, cx: Context) {
    let theme = cx.theme;
    let (style, mark) = if focused { (theme.cursor, theme.accent) } else { (theme.cursor_unfocused, theme.muted) };
    line.select(style);
    buffer.set_style(place, style);
    paint_spans(buffer, place, &[Span::styled("▌", mark)]);
}

/// Scrolls as little as keeps the cursor in sight; after a long jump, puts it in the middle.
fn first_row(cursor: Cursor, count: usize, height: usize, height_of: impl Fn(usize) -> usize) -> usize {
    // The lowest top that still shows `last` within `room` lines.
    let top_for = |last: usize, room: usize| {
        let mut used = 0;
        let fits = |row: &usize| {
            used += height_of(*row);
            used <= room
        };
        (0..=last).rev().take_while(fits).last().unwrap_or(last)
    };
    let margin = MARGIN.min(height.saturating_sub(1) / 2);
    let is_far = cursor.row + height < cursor.top || cursor.row > cursor.top + 2 * height;
    let top = if is_far { cursor.row.saturating_sub(height / 2) } else { cursor.top };
    let mut top = top.min(cursor.row.saturating_sub(margin));
    top = top.max(top_for((cursor.row + margin).min(count - 1), height)).min(cursor.row);
    if top + height > count {
        top = top.min(top_for(count - 1, height));
    }
    top
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scrolling_keeps_a_margin_centres_a_jump_and_leaves_no_blank_end() {
        let top = |row, top| first_row(Cursor { row, top, left: 0 }, 100, 10, |_| 1);
        assert_eq!([top(7, 0), top(8, 0), top(11, 10), top(60, 0), top(99, 0)], [0, 1, 9, 55, 90]);
        assert_eq!(first_row(Cursor { row: 5, top: 0, left: 0 }, 100, 10, |_| 30), 5);
    }
}
