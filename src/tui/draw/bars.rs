//! The header, which says what is going on, and the footer, which says what can be done.

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::style::Style;
use ratatui::text::Span;

use super::paint::{after, paint_spans, paint_spans_right};
use crate::render::StatusCounts;
use crate::trace::{Need, count};
use crate::tui::app::{App, ClickTarget, Message};
use crate::tui::keys::Action;
use crate::tui::pane::Context;
use crate::tui::popup::Popup;
use crate::tui::row::{fit_end, spans_width, width};
use crate::workspace::{Round, Watching};

fn hint(key: &str, label: &str, cx: Context) -> Vec<Span<'static>> {
    vec![Span::styled(format!(" {key}"), cx.theme.accent.bold()), Span::styled(format!(" {label} "), cx.theme.muted)]
}

fn round_text(round: Round) -> String {
    let took = match round.took.as_millis() {
        0 => "under 1 ms".into(),
        millis @ ..1000 => format!("{millis} ms"),
        _ => format!("{:.1} s", round.took.as_secs_f32()),
    };
    let some = if round.rendered < round.targets { format!("{} of ", round.rendered) } else { String::new() };
    format!("{some}{} rendered in {took}", count(round.targets, "target"))
}

impl App {
    pub(super) fn draw_header(&mut self, buffer: &mut Buffer, area: Rect) {
        let cx = self.model.context();
        let theme = cx.theme;
        let status = cx.workspace.status();
        buffer.set_style(area, theme.bar);
        let part = |text: String, style| Span::styled(format!(" {text} "), style);

        let mut right = Vec::new();
        right.extend(cx.reveal.then(|| part("secrets shown".into(), theme.warning.reversed())));
        right.extend(cx.selected.state.is_stale().then(|| part("stale".into(), theme.error.reversed())));
        let StatusCounts { waiting, blocked, broken, .. } = self.failures;
        right.extend((broken > 0).then(|| part(format!("✗ {broken} broken"), theme.error)));
        right.extend((blocked > 0).then(|| part(format!("{blocked} blocked"), theme.warning)));
        right.extend((waiting > 0).then(|| part(format!("? {waiting} waiting"), theme.warning)));
        let problems = self.panes.problems.total().filter(|total| *total > broken);
        right.extend(problems.map(|total| part(format!("! {}", count(total, "problem")), theme.warning)));
        let right = paint_spans_right(buffer, area, &right);
        self.click_targets.push((right, ClickTarget::Key(Action::ShowProblems)));

        let (state, news) = match &status.watching {
            _ if status.fetching => (part("↓ fetching".into(), theme.accent), self.download.clone()),
            _ if !status.discovered => (part("○ looking for targets".into(), theme.accent), None),
            _ if status.done < status.total => {
                (part(format!("○ rendering {}/{}", status.done, status.total), theme.accent), None)
            }
            Watching::Polling(reason) => (part("● polling".into(), theme.warning), Some(reason.to_string())),
            _ => (
                part("● watching".into(), theme.ok),
                status.last_round.filter(|round| round.rendered > 0).map(round_text),
            ),
        };
        let root = &cx.workspace.session().root;
        let name = root.file_name().unwrap_or(root.as_os_str()).to_string_lossy().into_owned();
        let target =
            cx.selection.target.as_ref().map(|target| target.spelled_from(root)).filter(|target| target != ".");
        let target = target.filter(|_| !self.focused().is_view());
        let area = Rect { width: area.width - right.width, ..area };
        let room = usize::from(area.width).saturating_sub(width(&state.content) + 12);
        let mut spans = vec![Span::styled(" overlens ", theme.badge)];
        match target {
            Some(target) if width(&name) + width(&target) + 3 > room => {
                spans.push(part(fit_end(&target, room), theme.strong))
            }
            Some(target) => spans.extend([Span::styled(format!(" {name} ›"), theme.muted), part(target, theme.strong)]),
            None => spans.push(part(fit_end(&name, room), theme.strong)),
        }
        spans.push(state);
        let is_timing = !status.fetching && !matches!(status.watching, Watching::Polling(_));
        let fits = |news: &String| !is_timing || spans_width(&spans) + width(news) + 2 <= area.width.into();
        spans.extend(news.filter(fits).map(|news| part(news, theme.muted)));
        paint_spans(buffer, area, &spans);
    }

    /// Returns where typing goes.
    pub(super) fn draw_footer(&mut self, buffer: &mut Buffer, area: Rect) -> Option<Position> {
        let cx = self.model.context();
        buffer.set_style(area, cx.theme.bar);
        let hints: &[(&str, &str)] = match (&self.popup, &self.message) {
            (Some(Popup::Search(text, _)), _) => {
                let text = fit_end(text, area.width.saturating_sub(3).into());
                let covered = paint_spans(buffer, area, &[Span::styled(" /", cx.theme.accent), Span::raw(text)]);
                return Some(Position::new(covered.right(), covered.y));
            }
            (Some(Popup::Help(_)), _) => &[("↑↓", "scroll"), ("enter", "do it"), ("esc", "close")],
            (Some(Popup::Consent(_)), _) => &[("y", "allow"), ("esc", "refuse")],
            (Some(Popup::Change(change)), _) => change.hints(),
            (Some(Popup::Picker(picker)), _) if picker.is_finder() => {
                &[("↑↓", "move"), ("enter", "go"), ("tab", "one kind only"), ("esc", "close")]
            }
            (Some(Popup::Picker(_)), _) => &[("↑↓", "move"), ("enter", "choose"), ("esc", "close")],
            (None, Some(Message::Note(text) | Message::Failure(text))) => {
                let failed = matches!(self.message, Some(Message::Failure(_)));
                let (mark, style) = if failed { ("✗ ", cx.theme.error) } else { ("", Style::new()) };
                paint_spans(buffer, area, &[Span::styled(format!(" {mark}{text}"), style)]);
                return None;
            }
            (None, None) => {
                self.draw_offers(buffer, area);
                return None;
            }
        };
        paint_spans(buffer, area, &hints.iter().flat_map(|(key, label)| hint(key, label, cx)).collect::<Vec<_>>());
        None
    }

    fn draw_offers(&mut self, buffer: &mut Buffer, area: Rect) {
        let focused = self.focused();
        let cx = self.model.context();
        let needs = cx.selected.state.needs().into_iter().filter(|_| !focused.is_view());
        let action = |need: &Need| match need {
            Need::Consent(_) => Some(Action::Allow),
            Need::Fetch(_) => Some(Action::Fetch),
            Need::Settings(_) => None,
        };
        let mut offers: Vec<_> = needs.filter_map(action).collect();
        if self.search.as_ref().is_some_and(|(searched, _)| *searched == focused) {
            offers.extend([Action::NextMatch, Action::PreviousMatch]);
        }
        let is_secret = cx.selected.object.as_ref().is_some_and(|object| object.kind() == "Secret");
        offers.extend((cx.reveal || (is_secret && !focused.is_view())).then_some(Action::Reveal));
        offers.extend((!self.written.is_empty()).then_some(Action::Undo));
        let pane = self.panes.get(focused);
        let own = pane.offers(cx);
        let (first, later) = own.split_at(own.len().min(3));
        offers.extend(first);
        offers.extend((pane.row_count() > 0).then_some(Action::Search));
        if focused.is_view() {
            offers.extend([later, &[Action::Find]].concat());
        } else if cx.selection.target.is_some() {
            offers.extend([&[Action::Find], later, &[Action::NextPane, Action::Zoom]].concat());
        }

        let spans_of = |action: Action| hint(&cx.keys.symbol(action), action.binding().label, cx);
        let mut free = area;
        for action in [Action::Quit, Action::Help] {
            let covered = paint_spans_right(buffer, free, &spans_of(action));
            self.click_targets.push((covered, ClickTarget::Key(action)));
            free.width -= covered.width;
        }
        for (index, action) in offers.iter().enumerate() {
            let spans = spans_of(*action);
            let is_new = !offers[..index].contains(action);
            if is_new && !cx.keys.keys(*action).is_empty() && spans_width(&spans) <= free.width.into() {
                let covered = paint_spans(buffer, free, &spans);
                self.click_targets.push((covered, ClickTarget::Key(*action)));
                free = after(free, covered);
            }
        }
    }
}
