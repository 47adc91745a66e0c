//! Keys, pastes and the mouse, for the popup if there is one and else for the panes.

use crossterm::event::{Event as Input, KeyCode, KeyEventKind, MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::Position;

use super::{App, ClickTarget, Effect, movement};
use crate::tui::keys::{Action, Key};
use crate::tui::pane::{Cursor, PaneId};
use crate::tui::popup::{Pick, Popup, Reply, type_into};
use crate::tui::search::Query;

const WHEEL_ROWS: isize = 3;
const LONGEST_PASTE: usize = 400;

impl App {
    pub fn handle(&mut self, input: Input) -> Option<Effect> {
        let effect = match input {
            Input::Key(key) if key.kind != KeyEventKind::Release => {
                self.message = None;
                self.start = None;
                self.press(key.into())
            }
            Input::Mouse(mouse) if self.model.preferences.mouse => self.point(mouse),
            Input::Paste(text) => {
                self.paste(&text);
                None
            }
            _ => None,
        };
        self.update();
        effect
    }

    fn press(&mut self, key: Key) -> Option<Effect> {
        let action = self.model.preferences.keys.action(key, self.focused());
        let page = self.page(|clicked| if let ClickTarget::PopupRow(row) = clicked { Some(row) } else { None });
        let Some(popup) = &mut self.popup else { return self.perform(action?) };
        if (key.code == KeyCode::Esc && !matches!(popup, Popup::Change(_))) || key.is_ctrl('c') {
            self.close_popup();
            return None;
        }
        let is_typing =
            matches!(popup, Popup::Search(..) | Popup::Picker(_) | Popup::Change(_)) && key.typed().is_some();
        if let Some(action @ (Action::Suspend | Action::Redraw)) = action.filter(|_| !is_typing) {
            return self.perform(action);
        }
        match popup {
            Popup::Help(help) => match action? {
                Action::Open => {
                    let chosen = help.chosen();
                    self.popup = None;
                    return self.perform(chosen?);
                }
                Action::Back | Action::Help | Action::Quit => self.popup = None,
                action => _ = movement::moves(help, action, page),
            },
            // Only a y says yes: Enter is too easily pressed twice.
            Popup::Consent(consent) if key.typed() == Some('y') => {
                self.model.workspace.grant(&consent.command);
                self.popup = None;
            }
            Popup::Consent(consent) => {
                if !action.is_some_and(|action| movement::moves(consent, action, page)) {
                    self.popup = None;
                }
            }
            Popup::Change(change) => match change.press(key, action, page) {
                Reply::Taken => {}
                Reply::Unused => _ = movement::moves(&mut **change, action?, page),
                Reply::Close => self.popup = None,
                Reply::Write(offer) => self.write(offer, false),
                Reply::Undo(offer) => self.write(offer, true),
            },
            Popup::Search(text, origin) => {
                let is_done = key.code == KeyCode::Enter;
                if is_done || type_into(text, key) {
                    let text = text.clone();
                    let origin = *origin;
                    self.search_from(&text, origin, is_done);
                }
            }
            Popup::Picker(picker) => match key.code {
                KeyCode::Enter => picker.is_accepted = true,
                KeyCode::Tab => picker.next_kind(),
                _ if key.is_ctrl('n') || key.is_ctrl('p') => {
                    movement::step(&mut **picker, if key.is_ctrl('n') { 1 } else { -1 })
                }
                _ if type_into(&mut picker.typed, key) => {}
                _ => _ = movement::moves(&mut **picker, action?, page),
            },
        }
        None
    }

    fn close_popup(&mut self) {
        if let Some(Popup::Search(_, origin)) = self.popup.take() {
            let pane = self.panes.get(self.recent[0]);
            pane.narrow(None);
            *pane.cursor() = origin;
            self.search = None;
        }
    }

    /// Pasted text goes only where text is being typed, so that it never acts as keys.
    fn paste(&mut self, text: &str) {
        let line = text.trim().chars().take_while(|c| !c.is_control()).take(LONGEST_PASTE);
        match &mut self.popup {
            Some(Popup::Picker(picker)) => picker.typed.extend(line),
            // A value is taken whole, since a part of it would be another value.
            Some(Popup::Change(change)) => {
                change.text_field().into_iter().for_each(|typed| typed.push_str(text.trim()))
            }
            Some(Popup::Search(typed, origin)) => {
                typed.extend(line);
                let typed = typed.clone();
                let origin = *origin;
                self.search_from(&typed, origin, false);
            }
            _ => {}
        }
    }

    /// Folds open only for a search that is finished, so that its first letters do not open them all.
    fn search_from(&mut self, text: &str, origin: Cursor, is_done: bool) {
        let focused = self.focused();
        let cx = self.model.context();
        let pane = self.panes.get(focused);
        pane.narrow(None);
        *pane.cursor() = origin;
        self.search = Query::new(text).map(|query| (focused, query));
        let is_found = self.search.as_ref().is_none_or(|(_, query)| {
            if is_done {
                pane.uncover(query);
            }
            let before = pane.cursor().row.checked_sub(1).unwrap_or(usize::MAX);
            movement::seek(pane, query, before, true, cx)
        });
        pane.narrow(self.search.as_ref().filter(|_| is_found).map(|(_, query)| query));
        if is_done {
            self.popup = None;
            if !is_found {
                self.say(format!("no match for {text} in {}", focused.name()));
            }
        }
    }

    pub(super) fn accept_pick(&mut self) {
        let Some(Popup::Picker(picker)) = &mut self.popup else { return };
        picker.is_accepted = false;
        let Some(pick) = picker.pick() else { return };
        self.popup = None;
        match pick {
            Pick::File(place) => self.open_source(place),
            Pick::Go(to, pane) => self.go(&to, pane),
            Pick::Answer(asker, answer) => {
                self.focus(asker);
                let request = self.panes.get(asker).answer(answer, self.model.context());
                self.grant(asker, request);
            }
        }
    }

    fn point(&mut self, mouse: MouseEvent) -> Option<Effect> {
        let position = Position::new(mouse.column, mouse.row);
        let mut click_targets =
            self.click_targets.iter().rev().filter(|(area, _)| area.contains(position)).map(|(_, clicked)| *clicked);
        let top = click_targets.clone().next();
        let clicked = click_targets.find(|clicked| !matches!(clicked, ClickTarget::Key(_)));
        let motion = match mouse.kind {
            MouseEventKind::Down(MouseButton::Left) => return self.click(top),
            MouseEventKind::ScrollUp => Action::Up,
            MouseEventKind::ScrollDown => Action::Down,
            MouseEventKind::ScrollLeft => Action::ScrollLeft,
            MouseEventKind::ScrollRight => Action::ScrollRight,
            _ => return None,
        };
        // Where each row loads something else, the wheel goes a row at a time.
        let (list, by_row) = match (&mut self.popup, clicked?) {
            (Some(popup), _) => (popup.list()?, false),
            (None, ClickTarget::Pane(id) | ClickTarget::Row(id, _)) => {
                (self.panes.get(id), !matches!(id, PaneId::Yaml | PaneId::Diff | PaneId::Source | PaneId::Matrix))
            }
            _ => return None,
        };
        match motion {
            Action::Up if !by_row => movement::scroll(list, -WHEEL_ROWS),
            Action::Down if !by_row => movement::scroll(list, WHEEL_ROWS),
            _ => _ = movement::moves(list, motion, 0),
        }
        None
    }

    /// A click selects, and a click on what is selected opens it.
    fn click(&mut self, clicked: Option<ClickTarget>) -> Option<Effect> {
        self.message = None;
        self.start = None;
        match (&mut self.popup, clicked) {
            (Some(popup), Some(ClickTarget::PopupRow(row))) => {
                let list = popup.list().filter(|list| row < list.row_count() && list.selectable(row))?;
                list.cursor().row = row;
                if let Popup::Picker(picker) = popup {
                    picker.is_accepted = true;
                }
            }
            (Some(_), Some(ClickTarget::Popup))
            | (None, None | Some(ClickTarget::Popup | ClickTarget::PopupRow(_))) => {}
            (Some(_), _) => self.close_popup(),
            (None, Some(ClickTarget::Key(action))) => return self.perform(action),
            (None, Some(ClickTarget::Pane(id))) => self.focus(id),
            (None, Some(ClickTarget::Row(id, row))) => {
                let had_focus = self.focused() == id;
                self.focus(id);
                let pane = self.panes.get(id);
                if row < pane.row_count()
                    && pane.selectable(row)
                    && std::mem::replace(&mut pane.cursor().row, row) == row
                    && had_focus
                {
                    return self.perform(Action::Open);
                }
            }
        }
        None
    }
}
