//! One frame.

mod bars;
mod layout;
mod list;
mod paint;
mod popup;

use layout::{Needs, Slot, arrange, split_rows};
use list::Look;
use paint::{after, paint_spans, paint_spans_right};
use ratatui::Frame;
use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Rect};
use ratatui::style::Style;
use ratatui::text::Span;
use ratatui::widgets::{Block, BorderType, Widget};

use super::app::{App, ClickTarget};
use super::pane::{Context, Pane, PaneId};
use super::row::{spans_width, width};

/// What tabs show, from the longest form to the shortest.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Brevity {
    Full,
    /// The counts of problems and changes.
    News,
    /// Only the count of changes.
    Changes,
    Names,
    Keys,
}

impl App {
    /// It changes only what belongs to the frame: how far each list has scrolled, and what a click would hit.
    pub fn draw(&mut self, frame: &mut Frame) {
        let area = frame.area();
        let buffer = frame.buffer_mut();
        paint::REDACTOR.set(self.model.redactor().cloned());
        buffer.set_style(area, self.model.context().theme.text);
        self.click_targets.clear();
        self.drawn = Some(self.shape());
        let (header, rest) = split_rows(area, u16::from(area.height >= 8));
        let (body, footer) = split_rows(rest, rest.height.saturating_sub(1));
        self.draw_header(buffer, header);

        if self.panes.overlays.row_count() == 0 && self.model.workspace.status().discovered {
            let cx = self.model.context();
            let look = Look { focused: false, wrap: false, query: None };
            let inside = border(buffer, body, false, cx).inner(Margin::new(2, u16::from(body.height > 14)));
            list::draw(buffer, inside, &mut self.panes.overlays, look, cx);
        } else {
            let needs = Needs {
                tree_rows: self.panes.overlays.row_count() + 2,
                tree_width: self.panes.overlays.wanted_width(),
                objects_width: self.panes.objects.wanted_width(),
                has_diff: self.panes.diff.row_count() > 0,
            };
            let arrangement = arrange(body, &self.recent, self.zoomed, needs);
            if let Some(bar) = arrangement.tab_bar {
                self.draw_tabs(buffer, bar, PaneId::TABS, self.focused());
            }
            arrangement.slots.iter().for_each(|slot| self.draw_slot(buffer, slot, arrangement.tab_bar.is_some()));
        }
        let caret = self.draw_footer(buffer, footer).or(self.draw_popup(buffer, body));
        if let Some(caret) = caret.filter(|caret| area.contains(*caret)) {
            frame.set_cursor_position(caret);
        }
    }

    fn draw_slot(&mut self, buffer: &mut Buffer, slot: &Slot, has_tab_bar: bool) {
        let id = slot.shown;
        let focused = slot.shown == self.focused();
        let inside = border(buffer, slot.area, focused, self.model.context());
        self.click_targets.push((slot.area, ClickTarget::Pane(id)));
        let edge = top_edge(slot.area);
        let name = match slot.tabs {
            _ if inside == slot.area => Rect::default(),
            _ if has_tab_bar => {
                let cx = self.model.context();
                let style = if focused { cx.theme.strong } else { cx.theme.muted };
                paint_spans(buffer, edge, &label(&[Span::styled(format!(" {} ", id.name()), style)], cx))
            }
            [] => self.draw_tabs(buffer, edge, &[id], id),
            tabs => self.draw_tabs(buffer, edge, tabs, id),
        };

        let cx = self.model.context();
        let pane = self.panes.get(id);
        let query = self.search.as_ref().filter(|(searched, _)| *searched == id).map(|(_, query)| query);
        let rows = list::draw(buffer, inside, pane, Look { focused, wrap: self.wrap, query }, cx);
        if inside != slot.area {
            let title = pane.title(cx);
            let room = after(edge, name);
            if !title.is_empty() && (slot.tabs.is_empty() || spans_width(&title) + 3 <= room.width.into()) {
                let gap = Span::styled(if focused && !has_tab_bar { " " } else { "· " }, cx.theme.muted);
                paint_spans(buffer, room, &label(&[vec![gap], title, vec![Span::raw(" ")]].concat(), cx));
            }
            draw_position(buffer, slot.area, pane, &rows, cx);
        }
        self.click_targets.extend(rows.into_iter().map(|(area, row)| (area, ClickTarget::Row(id, row))));
    }

    /// Each name with its key, and for some how much is behind it. Returns the part of `area` that they cover.
    fn draw_tabs(&mut self, buffer: &mut Buffer, area: Rect, tabs: &[PaneId], shown: PaneId) -> Rect {
        let cx = self.model.context();
        let theme = cx.theme;
        let count_of = |id| match id {
            PaneId::Variables => (cx.selected.variables.as_ref().map_or(0, |all| all.list.len()), theme.muted),
            PaneId::Problems => (self.panes.problems.row_count(), theme.warning),
            PaneId::Diff if tabs.len() > 1 && cx.workspace.baseline().is_in_time() => {
                (self.panes.overlays.reached(), theme.changed)
            }
            _ => (0, theme.muted),
        };
        let tab = |id: PaneId, brevity: Brevity| {
            let (key, (count, count_style)) = (cx.keys.symbol(id.action()), count_of(id));
            let name = if brevity < Brevity::Keys || id == shown { format!("{} ", id.name()) } else { String::new() };
            let has_count = match brevity {
                Brevity::Full | Brevity::Keys => true,
                Brevity::News => id != PaneId::Variables,
                Brevity::Changes => id == PaneId::Diff,
                Brevity::Names => false,
            };
            let count = if count > 0 && has_count { format!("({count}) ") } else { String::new() };
            let styles = match () {
                () if id == self.focused() => [theme.badge; 3],
                () if id == shown => [theme.accent, theme.strong, count_style],
                () => [theme.accent, theme.muted, count_style],
            };
            [format!(" {key} "), name, count]
                .into_iter()
                .zip(styles)
                .map(|(text, style)| Span::styled(text, style))
                .collect::<Vec<_>>()
        };
        let fits = |brevity: &Brevity| {
            tabs.iter().map(|id| spans_width(&tab(*id, *brevity))).sum::<usize>() <= usize::from(area.width)
        };
        let longer = [Brevity::Full, Brevity::News, Brevity::Changes, Brevity::Names];
        let brevity = longer.into_iter().find(fits).unwrap_or(Brevity::Keys);
        let labels: Vec<_> = tabs.iter().map(|id| tab(*id, brevity)).collect();

        let mut rest = area;
        for (id, spans) in tabs.iter().zip(labels) {
            let covered = paint_spans(buffer, rest, &label(&spans, cx));
            self.click_targets.push((covered, ClickTarget::Key(id.action())));
            rest = after(rest, covered);
        }
        Rect { width: area.width - rest.width, ..area }
    }
}

/// Draws a box, heavy if it has the focus, and returns its inside. With no room for one, all is inside.
fn border(buffer: &mut Buffer, area: Rect, focused: bool, cx: Context) -> Rect {
    if area.width < 10 || area.height < 3 {
        return area;
    }
    let (kind, style) =
        if focused { (BorderType::Thick, cx.theme.border_focused) } else { (BorderType::Rounded, cx.theme.border) };
    Block::bordered().border_type(kind).border_style(style).render(area, buffer);
    area.inner(Margin::new(1, 1))
}

/// Text on a border, which takes none of the border's style.
fn label<'a>(spans: &[Span<'a>], cx: Context) -> Vec<Span<'a>> {
    let base = Style::reset().patch(cx.theme.text);
    spans.iter().map(|span| span.clone().style(base.patch(span.style))).collect()
}

fn top_edge(area: Rect) -> Rect {
    Rect { x: area.x + area.width.min(1), width: area.width.saturating_sub(2), height: area.height.min(1), ..area }
}

/// `12/503` in the bottom border, where not every row shows.
fn draw_position(buffer: &mut Buffer, area: Rect, pane: &mut dyn Pane, shown: &[(Rect, usize)], cx: Context) {
    let cursor = *pane.cursor();
    let count = pane.row_count();
    let shows_all = cursor.top == 0 && shown.last().is_none_or(|(_, last)| last + 1 == count);
    let column = if cursor.left > 0 { format!(" column {}", cursor.left + 1) } else { String::new() };
    let text = format!("{column} {}/{} ", cursor.row + 1, pane.total());
    if (!shows_all || cursor.left > 0) && width(&text) + 2 < area.width.into() {
        let edge = Rect { y: area.bottom().saturating_sub(1), ..top_edge(area) };
        paint_spans_right(buffer, edge, &label(&[Span::styled(text, cx.theme.muted)], cx));
    }
}
