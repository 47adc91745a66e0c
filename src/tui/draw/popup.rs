//! A popup's box.

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::style::Style;
use ratatui::text::Span;
use ratatui::widgets::{Clear, Widget};

use super::layout::split_rows;
use super::list::{self, Look};
use super::paint::{lay_out_all, paint_spans};
use super::{border, draw_position, top_edge};
use crate::tui::app::{App, ClickTarget};
use crate::tui::pane::{Context, Pane};
use crate::tui::popup::Popup;
use crate::tui::row::fit_end;
use crate::tui::search::Query;

impl App {
    /// Returns where typing goes.
    pub(super) fn draw_popup(&mut self, buffer: &mut Buffer, screen: Rect) -> Option<Position> {
        let cx = self.model.context();
        let popup = self.popup.as_mut()?;
        let margin = |room: u16, roomy: u16| if room > roomy { room - 4 } else { room };
        let (width, height, typed) = match popup {
            Popup::Search(..) => return None,
            Popup::Help(_) => (92, screen.height, None),
            Popup::Picker(picker) if picker.is_finder() => (130, 34, Some(picker.typed.clone())),
            Popup::Picker(picker) => (96, 20, Some(picker.typed.clone())),
            Popup::Change(change) => (110, screen.height, change.shown_text()),
            Popup::Consent(consent) => (92, lines_of(consent, margin(screen.width, 90).min(92), cx) + 3, None),
        };
        let width = width.min(margin(margin(screen.width, 90), 100));
        let height = height.min(margin(screen.height, 26));
        let area =
            Rect::new(screen.x + (screen.width - width) / 2, screen.y + (screen.height - height) / 3, width, height);
        // A short list to pick from shrinks from below, so that the text field stays put.
        let is_change = matches!(popup, Popup::Change(_));
        let around = if typed.is_some() { 4 } else { 2 };
        let shrinking = popup.list().filter(|_| typed.is_some() || is_change);
        let needed = shrinking.map(|list| lines_of(list, area.width, cx).max(if is_change { 2 } else { 4 }) + around);
        let area = Rect { height: needed.unwrap_or(u16::MAX).min(area.height), ..area };
        buffer.set_style(screen, Style::reset().patch(cx.theme.text).patch(cx.theme.shadowed));
        Clear.render(area, buffer);
        buffer.set_style(area, cx.theme.text);
        let takes_text = if let Popup::Change(change) = popup { change.text_field().is_some() } else { true };
        let list = popup.list()?;
        let mut inside = border(buffer, area, true, cx);
        let title: String = list.title(cx).iter().map(|span| span.content.as_ref()).collect();
        paint_spans(buffer, top_edge(area), &[Span::styled(format!(" {title} "), cx.theme.badge)]);

        let caret = typed.as_ref().map(|typed| {
            let (field, rest) = split_rows(inside, 1);
            let (rule, rest) = split_rows(rest, 1);
            inside = rest;
            paint_spans(buffer, rule, &[Span::styled("─".repeat(rule.width.into()), cx.theme.border)]);
            let typed = fit_end(typed, field.width.saturating_sub(4).into());
            let covered = paint_spans(
                buffer,
                field,
                &[Span::styled(" › ", cx.theme.accent), Span::styled(typed, cx.theme.strong)],
            );
            Position::new(covered.right(), covered.y)
        });
        let query =
            typed.as_ref().filter(|_| !is_change).and_then(|typed| Query::new(typed.split_whitespace().next_back()?));
        let rows = list::draw(buffer, inside, list, Look { focused: true, wrap: false, query: query.as_ref() }, cx);
        draw_position(buffer, area, list, &rows, cx);
        self.click_targets.push((area, ClickTarget::Popup));
        self.click_targets.extend(rows.into_iter().map(|(area, row)| (area, ClickTarget::PopupRow(row))));
        caret.filter(|_| takes_text)
    }
}

/// The lines that a list takes in a box of this width, up to more than any screen holds.
fn lines_of(pane: &dyn Pane, width: u16, cx: Context) -> u16 {
    let width = usize::from(width.saturating_sub(4));
    let rows = (0..pane.row_count().min(100)).map(|row| pane.row(row, width, cx)).collect();
    let lines = lay_out_all(&[pane.heading(width, cx), rows, pane.detail(width, cx)].concat(), width).len();
    lines.min(1000) as u16
}
