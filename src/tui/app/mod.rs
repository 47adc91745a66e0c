//! The explorer's state. Input changes it and drawing reads it, so both are tested without a terminal.

mod across;
mod actions;
mod input;
mod movement;
mod opening;

use std::sync::Arc;

pub use opening::Opening;
use opening::Start;
use ratatui::layout::Rect;

use super::Preferences;
use super::background::Waker;
use super::bookmark::Bookmark;
use super::keys::Action;
use super::pane::{Context, Pane, PaneId, Selection};
use super::panes::Panes;
use super::popup::{Offer, Popup};
use super::search::Query;
use super::selected::Selected;
use crate::render::{StatusCounts, TargetStatus};
use crate::secrets::Redactor;
use crate::sources::Progress;
use crate::trace::{Place, Problem};
use crate::workspace::{Event, Workspace};

/// How many jumps Back remembers.
const LONGEST_HISTORY: usize = 100;

/// What only the owner of the terminal can do.
#[derive(Debug, PartialEq)]
pub enum Effect {
    Quit,
    Copy(String),
    Edit(Place),
    Mouse(bool),
    Redraw,
    Suspend,
}

/// What a click at some place of the last frame means.
#[derive(Clone, Copy)]
pub enum ClickTarget {
    Pane(PaneId),
    Row(PaneId, usize),
    Key(Action),
    Popup,
    PopupRow(usize),
}

/// The focused pane, its number of rows, and whether it is zoomed: what the size of a page depends on.
pub type Shape = (PaneId, usize, bool);

pub enum Message {
    Note(String),
    Failure(String),
}

/// What the panes read.
pub struct Model {
    pub workspace: Workspace,
    pub preferences: Preferences,
    pub selection: Selection,
    pub selected: Selected,
}

pub struct App {
    pub(super) model: Model,
    pub(super) panes: Panes,
    /// Every pane, by when it last had the focus.
    pub(super) recent: [PaneId; PaneId::ALL.len()],
    pub(super) zoomed: bool,
    pub(super) wrap: bool,
    pub(super) popup: Option<Popup>,
    pub(super) search: Option<(PaneId, Query)>,
    /// It stays in the footer until the next key.
    pub(super) message: Option<Message>,
    pub(super) download: Option<String>,
    /// Later ones lie on top.
    pub(super) click_targets: Vec<(Rect, ClickTarget)>,
    /// The shape of the last frame.
    pub(super) drawn: Option<Shape>,
    /// Of the targets that are not rendered.
    pub(super) failures: StatusCounts,
    /// The edits that were written from here and not taken back, oldest first.
    pub(super) written: Vec<Offer>,
    start: Option<Start>,
    bookmark: Option<Bookmark>,
    back: Vec<(Selection, PaneId)>,
    forward: Vec<(Selection, PaneId)>,
    waker: Waker,
}

impl Model {
    /// What text must pass before it is shown or copied, unless secrets are revealed.
    pub fn redactor(&self) -> Option<&Arc<Redactor>> {
        Some(&self.workspace.session().redactor).filter(|_| !self.preferences.reveal)
    }

    pub fn context(&self) -> Context<'_> {
        let Self { workspace, preferences, selection, selected } = self;
        let theme = &preferences.themes[preferences.theme];
        Context { theme, keys: &preferences.keys, workspace, selection, selected, reveal: preferences.reveal }
    }
}

impl App {
    pub fn new(workspace: Workspace, preferences: Preferences, opening: Opening, waker: Waker) -> Self {
        let first = Selection { target: workspace.selected(), ..opening.selection };
        let start = (first.target.is_none() && opening.source.is_none()).then(|| {
            let left_off = opening.bookmark.as_ref().and_then(Bookmark::read);
            Start::new(&workspace.session().root, opening.dir.clone(), left_off, &waker)
        });
        let mut app = Self {
            panes: Panes::new(workspace.graph(), opening.dir, &waker),
            model: Model { workspace, preferences, selection: Selection::default(), selected: Selected::new(&waker) },
            recent: PaneId::ALL,
            zoomed: false,
            wrap: false,
            popup: None,
            search: None,
            message: opening.greeting.map(Message::Note),
            download: None,
            click_targets: Vec::new(),
            drawn: None,
            failures: StatusCounts::default(),
            written: Vec::new(),
            start,
            bookmark: opening.bookmark,
            back: Vec::new(),
            forward: Vec::new(),
            waker,
        };
        app.show(&first, if first.object.is_some() { PaneId::Yaml } else { PaneId::Overlays });
        if let Some(place) = opening.source {
            app.open_source(place);
        }
        app
    }

    /// Remembers the selection for the next run, if the user has come as far as to make one.
    pub fn leave(&self) {
        let has_left_overview = self.focused() != PaneId::Overview || !self.forward.is_empty() || !self.back.is_empty();
        if let Some(bookmark) = self.bookmark.as_ref().filter(|_| has_left_overview) {
            bookmark.write(&self.model.selection, &self.model.workspace.session().redactor);
        }
    }

    pub fn focused(&self) -> PaneId {
        self.recent[0]
    }

    /// Takes in the workspace's news, and lets each cursor decide what the next pane shows.
    pub fn update(&mut self) {
        self.take_news();
        self.go_on_opening();
        let focused = self.focused();
        let Self { model, panes, .. } = self;

        panes.overlays.refresh(model.context());
        if let Some(target) = panes.overlays.target().filter(|target| model.selection.target.as_ref() != Some(target)) {
            model.workspace.select(target.clone());
        }
        model.selection.target = panes.overlays.target().cloned();
        model.selected.follow(&model.workspace, model.selection.target.as_ref(), model.preferences.reveal);

        panes.objects.refresh(model.context());
        (model.selected.object, model.selected.removal) =
            (panes.objects.current().cloned(), panes.objects.removal().cloned());
        model.selection.object = panes.objects.current().map(|object| object.id().clone());

        panes.yaml.refresh(model.context());
        (model.selection.field, model.selected.stage) = (panes.yaml.field(), panes.yaml.stage());

        model.selected.line_in_text = panes.yaml.place_in_text();

        for id in [PaneId::Why, PaneId::Variables, PaneId::Problems, PaneId::Diff] {
            panes.get(id).refresh(model.context());
        }
        model.selected.marks = panes.problems.marks();
        if focused.is_view() {
            panes.get(focused).refresh(model.context());
        }
        if let Some(Popup::Change(change)) = &mut self.popup {
            change.refresh(model.context());
        }
        if let Some(Popup::Picker(picker)) = &mut self.popup {
            picker.refresh(model.context());
            if picker.is_accepted && picker.is_settled() {
                self.accept_pick();
                self.update();
            }
        }
    }

    fn take_news(&mut self) {
        let renders = self.model.selected.renders;
        for event in self.model.workspace.events() {
            match event {
                Event::Graph | Event::Rendered(_) => self.model.selected.renders += 1,
                Event::Compared | Event::Saved => self.model.selected.comparisons += 1,
                Event::Status => {}
                Event::Notice(problem) => self.fail(&problem),
                Event::Fetch(Progress::Started { source }) => self.download = Some(source),
                Event::Fetch(Progress::Working { source, detail }) => {
                    self.download = Some(format!("{source}: {detail}"))
                }
                Event::Fetch(Progress::Finished { source, warnings, .. }) => self.say(
                    warnings.iter().fold(format!("fetched {source}"), |text, warning| format!("{text}; {warning}")),
                ),
                Event::Fetch(Progress::Failed { source }) => {
                    self.message = Some(Message::Failure(format!("could not fetch {source}")));
                }
            }
        }
        if renders != self.model.selected.renders {
            let failures = self.model.workspace.failures();
            self.failures = failures.iter().map(|(_, problem)| TargetStatus::of_failure(problem)).collect();
        }
    }

    /// Whether the first round of renders goes on, with nothing in it that the user is waiting for.
    pub fn is_catching_up(&self) -> bool {
        let status = self.model.workspace.status();
        let selected = &self.model.selected;
        status.last_round.is_none()
            && status.total > status.done + 8
            && selected.state.latest.is_some()
            && !selected.state.pending
            && !self.is_busy()
    }

    pub(super) fn shape(&mut self) -> Shape {
        (self.focused(), self.panes.get(self.focused()).row_count(), self.zoomed)
    }

    /// Whether the last frame is too old to tell the next input what is where.
    pub fn needs_frame(&mut self) -> bool {
        Some(self.shape()) != self.drawn
    }

    /// False for the moment in which what the next key acts on is still being worked out, so that typing ahead works.
    pub fn is_ready_for_input(&self) -> bool {
        match (&self.popup, self.focused()) {
            (Some(Popup::Picker(picker)), _) => !picker.is_accepted,
            (_, PaneId::Matrix) => !self.panes.matrix.is_loading(),
            (_, PaneId::Source) => !self.panes.source.is_loading(),
            (_, PaneId::Yaml) => !self.panes.yaml.is_loading(),
            (_, PaneId::Why) => !self.panes.yaml.is_loading() && !self.panes.why.is_busy(),
            _ => true,
        }
    }

    /// Whether some pane still waits for work of its own.
    pub fn is_busy(&self) -> bool {
        let Panes { yaml, why, problems, matrix, source, overview, .. } = &self.panes;
        let in_popup = match &self.popup {
            Some(Popup::Picker(picker)) => picker.is_busy(),
            Some(Popup::Change(change)) => change.is_busy(),
            _ => false,
        };
        let in_view = match self.focused() {
            PaneId::Matrix => matrix.is_busy(),
            PaneId::Source => source.is_busy(),
            PaneId::Overview => overview.is_busy(),
            _ => false,
        };
        let in_panes = self.model.selected.is_busy() || yaml.is_busy() || why.is_busy() || problems.is_busy();
        in_popup || in_view || in_panes || self.start.as_ref().is_some_and(Start::is_busy)
    }

    pub fn back_from_editor(&mut self, outcome: Result<(), Problem>) {
        if let Err(problem) = outcome {
            self.fail(&problem);
        }
    }

    fn say(&mut self, text: impl Into<String>) {
        self.message = Some(Message::Note(text.into()));
    }

    fn fail(&mut self, problem: &Problem) {
        self.message = Some(Message::Failure(problem.to_string()));
    }

    fn focus(&mut self, id: PaneId) {
        if id != self.focused() && id <= PaneId::Yaml {
            // Among the overlays, Why follows the line that the user chose, if there is one.
            let follows_line = id == PaneId::Yaml || (id == PaneId::Overlays && self.panes.yaml.cursor().row > 0);
            self.panes.why.turn_to(!follows_line);
        }
        let position = self.recent.iter().position(|other| *other == id).unwrap_or(0);
        self.recent[..=position].rotate_right(1);
    }

    fn show(&mut self, to: &Selection, pane: PaneId) {
        if let Some(target) = &to.target {
            self.panes.overlays.seek(target);
        }
        if let Some(object) = &to.object {
            self.panes.objects.seek(object);
            self.panes.yaml.seek(&to.field);
            self.panes.why.turn_to(to.field.0.is_empty() || pane < PaneId::Yaml);
        }
        self.focus(pane);
    }

    /// A jump, which Back returns from.
    fn go(&mut self, to: &Selection, pane: PaneId) {
        if self.back.len() == LONGEST_HISTORY {
            self.back.remove(0);
        }
        self.back.push((self.model.selection.clone(), self.focused()));
        self.forward.clear();
        self.show(to, pane);
    }

    fn travel(&mut self, forward: bool) -> bool {
        let here = (self.model.selection.clone(), self.focused());
        let (from, onto) =
            if forward { (&mut self.forward, &mut self.back) } else { (&mut self.back, &mut self.forward) };
        let Some((to, pane)) = from.pop() else { return false };
        onto.push(here);
        self.show(&to, pane);
        true
    }
}
