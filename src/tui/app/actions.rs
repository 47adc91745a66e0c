//! What each action does.

use super::{App, ClickTarget, Effect, movement};
use crate::trace::{Need, Place, count};
use crate::tui::keys::Action;
use crate::tui::pane::{Pane, PaneId, Request};
use crate::tui::panes::Subject;
use crate::tui::popup::{Consent, Help, Picker, Popup};
use crate::tui::row::fit;

impl App {
    pub(super) fn perform(&mut self, action: Action) -> Option<Effect> {
        let focused = self.focused();
        let page =
            self.page(
                |clicked| if let ClickTarget::Row(id, row) = clicked { (id == focused).then_some(row) } else { None },
            );
        if movement::moves(self.panes.get(focused), action, page) {
            return None;
        }
        let preferences = &mut self.model.preferences;
        match action {
            Action::Quit => return Some(Effect::Quit),
            Action::Redraw => return Some(Effect::Redraw),
            Action::Suspend => return Some(Effect::Suspend),
            Action::Edit => return self.edit(),
            Action::Copy | Action::CopyPath | Action::CopyObject => return self.copy(action),
            Action::Mouse => {
                preferences.mouse = !preferences.mouse;
                let on = preferences.mouse;
                self.say(if on { "mouse on" } else { "mouse off: the terminal selects text again" });
                return Some(Effect::Mouse(on));
            }
            Action::NextTheme => {
                preferences.theme = (preferences.theme + 1) % preferences.themes.len();
                self.say(format!("theme: {}", self.model.context().theme.name));
            }
            Action::Reveal => preferences.reveal = !preferences.reveal,
            Action::Zoom => self.zoomed = !self.zoomed,
            Action::Wrap => self.wrap = !self.wrap,
            Action::Back => self.retreat(),
            Action::Forward => _ = self.travel(true),
            Action::NextPane | Action::PreviousPane if focused.is_view() => self.leave_view(),
            Action::NextPane => self.focus(PaneId::TABS[(focused as usize + 1) % PaneId::TABS.len()]),
            Action::PreviousPane => {
                self.focus(PaneId::TABS[(focused as usize + PaneId::TABS.len() - 1) % PaneId::TABS.len()])
            }
            Action::ShowOverview => self.open_view(PaneId::Overview),
            Action::ShowMatrix => self.compare_across(),
            Action::ShowSource => match self.place() {
                Some(place) => self.open_source(place),
                None => self.say("this row has no source line"),
            },
            Action::Deployer => self.delegate(PaneId::Overlays, action),
            Action::Set | Action::Promote | Action::Undo => self.ask_for_change(action),
            Action::Help => {
                self.popup =
                    Some(Popup::Help(Help::new(focused, &self.panes.get(focused).offers(self.model.context()))));
            }
            Action::Find => self.popup = Some(Popup::Picker(Picker::finder(&self.waker))),
            Action::Search => {
                let pane = self.panes.get(focused);
                pane.narrow(None);
                self.popup = Some(Popup::Search(String::new(), *pane.cursor()));
            }
            Action::NextMatch | Action::PreviousMatch => self.next_match(action == Action::NextMatch),
            Action::Allow => self.ask_consent(),
            Action::Fetch | Action::Refresh => self.fetch(action == Action::Refresh),
            Action::Reload => {
                self.model.workspace.reload();
                self.say("reading and rendering everything again");
            }
            Action::NextLayer | Action::PreviousLayer => {
                self.bring_up(PaneId::Yaml);
                self.delegate(PaneId::Yaml, action);
            }
            Action::ObjectHistory if focused != PaneId::Why => {
                self.panes.why.turn_to(true);
                self.focus(PaneId::Why);
            }
            Action::Missing => self.delegate(PaneId::Why, action),
            Action::Compare => self.delegate(PaneId::Diff, action),
            Action::NextBaseline | Action::OlderSave | Action::NewerSave => {
                self.bring_up(PaneId::Diff);
                self.delegate(PaneId::Diff, action);
            }
            _ => match PaneId::ALL.into_iter().find(|id| id.action() == action) {
                Some(id) => self.focus(id),
                None => self.delegate(focused, action),
            },
        }
        None
    }

    /// How many rows the last frame showed of one list.
    pub(super) fn page(&self, row_of: impl Fn(ClickTarget) -> Option<usize>) -> usize {
        let mut rows = self.click_targets.iter().filter_map(|(_, clicked)| row_of(*clicked));
        rows.next().map_or(0, |first| rows.next_back().unwrap_or(first) - first + 1)
    }

    /// Gives a pane the focus only if it is not on the screen.
    fn bring_up(&mut self, id: PaneId) {
        if !self.click_targets.iter().any(|(_, clicked)| matches!(clicked, ClickTarget::Pane(shown) if *shown == id)) {
            self.focus(id);
        }
    }

    fn delegate(&mut self, id: PaneId, action: Action) {
        let request = self.panes.get(id).act(action, self.model.context());
        self.grant(id, request);
    }

    pub(super) fn grant(&mut self, asker: PaneId, request: Option<Request>) {
        match request {
            Some(Request::Go(to, pane)) => self.go(&to, pane),
            Some(Request::Focus(pane)) => self.focus(pane),
            Some(Request::Compare(among)) => self.open_matrix(Subject::all_of(among)),
            Some(Request::Say(text)) => self.say(text),
            Some(Request::Choose(choice)) => self.popup = Some(Popup::Picker(Picker::of_choice(asker, choice))),
            None => {}
        }
    }

    /// Undoes the most recent thing that narrowed the view; at the end of those, goes up a pane. It never quits.
    fn retreat(&mut self) {
        let focused = self.focused();
        if self.search.take().is_some_and(|(pane, _)| pane == focused) {
            return self.panes.get(focused).narrow(None);
        }
        let has_retreated = self.panes.get(focused).retreat()
            || (!focused.is_view() && (self.panes.yaml.retreat() || std::mem::take(&mut self.zoomed)))
            || self.travel(false);
        if has_retreated {
            return;
        }
        if focused.is_view() {
            self.leave_view();
        } else {
            self.focus(PaneId::TABS[(focused as usize).saturating_sub(1).min(PaneId::Yaml as usize)]);
        }
    }

    fn leave_view(&mut self) {
        self.focus(self.recent.into_iter().find(|id| !id.is_view()).unwrap_or(PaneId::Overlays));
    }

    fn next_match(&mut self, forward: bool) {
        let focused = self.focused();
        let cx = self.model.context();
        let Some((searched, query)) = &mut self.search else {
            return self.say(format!("press {} to search first", cx.keys.symbol(Action::Search)));
        };
        let pane = self.panes.get(focused);
        *searched = focused;
        pane.uncover(query);
        let from = pane.cursor().row;
        if !movement::seek(pane, query, from, forward, cx) {
            let text = format!("no match for {} in {}", query.text, focused.name());
            self.say(text);
        }
    }

    fn place(&mut self) -> Option<Place> {
        self.panes.get(self.recent[0]).place(self.model.context())
    }

    fn edit(&mut self) -> Option<Effect> {
        let place = self.place();
        let refusal = match place.map(|place| (place, place.file.path())) {
            None => "this row has no source line".into(),
            Some((place, path)) if self.model.workspace.session().sources.tree_around(path).is_some() => {
                format!("{} is a download: map its source to a local folder with --source to edit it", place.file)
            }
            Some((place, path)) if !path.is_absolute() || !path.is_file() => {
                format!("{} is not a file on disk", place.file)
            }
            Some((place, _)) => return Some(Effect::Edit(place)),
        };
        self.say(refusal);
        None
    }

    fn copy(&mut self, action: Action) -> Option<Effect> {
        let focused = self.focused();
        let place = self.place();
        let cx = self.model.context();
        let text = match (action, focused) {
            (Action::CopyObject, _) => self.panes.yaml.text().map(str::to_owned),
            (Action::CopyPath, PaneId::Yaml) => Some(cx.selection.field.to_string()),
            (Action::CopyPath, _) => place.map(|place| place.to_string()),
            _ => {
                let pane = self.panes.get(focused);
                let row = pane.cursor().row;
                pane.value(cx)
                    .or_else(|| (row < pane.row_count()).then(|| pane.row(row, 1000, cx).text().trim().to_owned()))
            }
        };
        let mut text = text.filter(|text| !text.is_empty());
        if let Some(redactor) = self.model.redactor() {
            text = text.map(|text| redactor.redact(&text).into_owned());
        }
        self.say(match text.as_deref().map(|text| (text, text.lines().count())) {
            None => "nothing to copy here".into(),
            Some((text, 1)) => format!("copied {}", fit(text.trim_end(), 100)),
            Some((_, lines)) => format!("copied {}", count(lines, "line")),
        });
        text.map(Effect::Copy)
    }

    fn ask_consent(&mut self) {
        let needs = self.model.selected.state.needs();
        match needs.into_iter().find_map(|need| if let Need::Consent(line) = need { Some(line) } else { None }) {
            Some(line) => self.popup = Some(Popup::Consent(Consent::new(line))),
            None => self.say("this target asks to run nothing"),
        }
    }

    fn fetch(&mut self, refresh: bool) {
        let workspace = &self.model.workspace;
        let waits = |target| workspace.state(target).needs().iter().any(|need| matches!(need, Need::Fetch(_)));
        if refresh || workspace.graph().outlines().iter().any(|outline| waits(&outline.target)) {
            self.download = None;
            workspace.fetch(refresh);
        } else {
            self.say("no target waits for a download");
        }
    }
}
