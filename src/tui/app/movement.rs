//! Moving a cursor, which is the same in every list.

use crate::tui::keys::Action;
use crate::tui::pane::{Context, Pane};
use crate::tui::search::{Query, around};

const SIDEWAYS: usize = 8;

/// Does an action if it is a movement, and says whether it was. `page` is the number of rows on the screen.
pub fn moves(pane: &mut dyn Pane, action: Action, page: usize) -> bool {
    let page = page.max(2) as isize;
    let cursor = pane.cursor();
    let rows = match action {
        Action::Up => -1,
        Action::Down => 1,
        Action::PageUp => 1 - page,
        Action::PageDown => page - 1,
        Action::HalfPageUp => -page / 2,
        Action::HalfPageDown => page / 2,
        Action::Top => isize::MIN,
        Action::Bottom => isize::MAX,
        Action::ScrollLeft | Action::ScrollRight => {
            cursor.left = if action == Action::ScrollLeft {
                cursor.left.saturating_sub(SIDEWAYS)
            } else {
                cursor.left + SIDEWAYS
            };
            return true;
        }
        _ => return false,
    };
    if matches!(action, Action::Up | Action::Down) {
        step(pane, rows)
    } else {
        scroll(pane, rows)
    }
    true
}

/// Moves the rows under the cursor.
pub fn scroll(pane: &mut dyn Pane, rows: isize) {
    let last = pane.row_count().saturating_sub(1);
    pane.cursor().top = pane.cursor().top.saturating_add_signed(rows).min(last);
    step(pane, rows);
}

pub fn step(pane: &mut dyn Pane, rows: isize) {
    let count = pane.row_count();
    let aim = pane.cursor().row.saturating_add_signed(rows).min(count.saturating_sub(1));
    let below = || (aim..count).find(|row| pane.selectable(*row));
    let above = || (0..count.min(aim + 1)).rfind(|row| pane.selectable(*row));
    let found = if rows < 0 { above().or_else(below) } else { below().or_else(above) };
    pane.cursor().row = found.unwrap_or(0);
}

/// Goes to the first match after row `from`, or before it, round the ends. Says whether there is one.
pub fn seek(pane: &mut dyn Pane, query: &Query, from: usize, forward: bool, cx: Context) -> bool {
    let count = pane.row_count();
    let mut rows = around(from.min(count.saturating_sub(1)), count, forward);
    let Some(row) = rows.find(|row| pane.matches(*row, query, cx)) else { return false };
    pane.cursor().row = row;
    true
}
