//! The actions that reach across targets: opening the views, and making an edit.

use super::{App, Message};
use crate::trace::{Place, display_path};
use crate::tui::keys::Action;
use crate::tui::pane::{PaneId, Selection};
use crate::tui::panes::{Among, Subject};
use crate::tui::popup::{Change, Offer, Popup, Spot};
use crate::workspace::siblings;

impl App {
    pub(super) fn open_view(&mut self, view: PaneId) {
        if self.focused() != view {
            self.go(&Selection::default(), view);
        }
    }

    pub(super) fn open_matrix(&mut self, subject: Subject) {
        self.panes.matrix.open(subject);
        self.open_view(PaneId::Matrix);
    }

    pub(super) fn open_source(&mut self, place: Place) {
        self.panes.source.open(place);
        self.open_view(PaneId::Source);
    }

    /// The matrix of whatever the cursor is on: a folder, a target, an object or a field.
    pub(super) fn compare_across(&mut self) {
        let subject = match self.focused() {
            PaneId::Matrix => return,
            PaneId::Overview => self.panes.overview.among().map(Subject::all_of),
            PaneId::Overlays => self.panes.overlays.among().map(Subject::all_of),
            _ => match self.spot() {
                Some(Spot { target, object, field }) => {
                    Some(Subject { object: Some(object), field, ..Subject::all_of(Among::SiblingsOf(target)) })
                }
                None => self.model.selection.target.clone().map(Among::SiblingsOf).map(Subject::all_of),
            },
        };
        match subject {
            Some(subject) => self.open_matrix(subject),
            None => self.say("choose a folder, a target, an object or a field to compare"),
        }
    }

    /// The object under the cursor, with the field if the pane has one.
    fn spot(&self) -> Option<Spot> {
        let selection = match self.focused() {
            PaneId::Matrix => self.panes.matrix.selection(),
            PaneId::Objects => Selection { field: Default::default(), ..self.model.selection.clone() },
            PaneId::Yaml | PaneId::Why => self.model.selection.clone(),
            _ => return None,
        };
        let (target, id) = selection.target.zip(selection.object)?;
        let object = self.model.workspace.state(&target).output()?.objects.iter().find(|own| *own.id() == id)?.clone();
        Some(Spot { target, object, field: selection.field })
    }

    pub(super) fn ask_for_change(&mut self, action: Action) {
        let cx = self.model.context();
        let change = match (action, self.spot()) {
            (Action::Undo, _) => {
                let last = self.written.last().ok_or("no edit has been written from here");
                last.map(|offer| Change::undo(offer, cx.reveal, &self.waker))
            }
            (_, None) => Err("there is no rendered object here"),
            (Action::Set, Some(spot)) => Change::set(spot, cx.reveal, &self.waker),
            (_, Some(spot)) => {
                let targets = match self.focused() {
                    PaneId::Matrix => self.panes.matrix.targets(),
                    _ => siblings(&cx.workspace.graph(), &spot.target),
                };
                Change::promote(spot, targets, cx, &self.waker).ok_or("no other environment has this object")
            }
        };
        match change {
            Ok(change) => self.popup = Some(Popup::Change(change)),
            Err(reason) => self.say(reason),
        }
    }

    /// The watcher then sees the write as it sees any save.
    pub(super) fn write(&mut self, offer: Offer, is_undo: bool) {
        self.popup = None;
        if let Err(problem) = offer.edit.write() {
            let text = [&problem.message].into_iter().chain(&problem.hints).cloned().collect::<Vec<_>>().join("; ");
            self.message = Some(Message::Failure(text));
            return;
        }
        let files = Vec::from_iter(offer.edit.files.iter().map(|file| display_path(&file.path))).join(", ");
        if is_undo {
            self.written.pop();
            self.say(format!("restored {files}"));
        } else {
            self.written.push(offer);
            let key = self.model.preferences.keys.symbol(Action::Undo);
            self.say(format!("written, and {key} takes it back: {files}"));
        }
    }
}
