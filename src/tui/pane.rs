//! What a pane is: rows, and answers to actions. Borders, movement, scrolling, search and the mouse are done for it.

use ratatui::text::Span;

use super::keys::{Action, Keymap};
use super::panes::Among;
use super::row::Row;
use super::search::Query;
use super::selected::Selected;
use super::theme::Theme;
use crate::objects::Id;
use crate::render::Target;
use crate::trace::Place;
use crate::workspace::Workspace;
use crate::yaml::FieldPath;

/// The panes in the order of Tab, and then the views, each of which takes the whole screen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum PaneId {
    Overlays,
    Objects,
    Yaml,
    Why,
    Variables,
    Problems,
    Diff,
    Matrix,
    Source,
    Overview,
}

impl PaneId {
    pub const ALL: [Self; 10] = [
        Self::Overlays,
        Self::Objects,
        Self::Yaml,
        Self::Why,
        Self::Variables,
        Self::Problems,
        Self::Diff,
        Self::Matrix,
        Self::Source,
        Self::Overview,
    ];
    pub const TABS: &[Self] = Self::ALL.split_at(Self::Matrix as usize).0;

    pub fn is_view(self) -> bool {
        !Self::TABS.contains(&self)
    }

    /// The action that gives it the focus.
    pub fn action(self) -> Action {
        match self {
            Self::Overlays => Action::ShowOverlays,
            Self::Objects => Action::ShowObjects,
            Self::Yaml => Action::ShowYaml,
            Self::Why => Action::ShowWhy,
            Self::Variables => Action::ShowVariables,
            Self::Problems => Action::ShowProblems,
            Self::Diff => Action::ShowDiff,
            Self::Matrix => Action::ShowMatrix,
            Self::Source => Action::ShowSource,
            Self::Overview => Action::ShowOverview,
        }
    }

    pub fn name(self) -> &'static str {
        ["Overlays", "Objects", "YAML", "Why", "Variables", "Problems", "Diff", "Matrix", "Source", "Overview"]
            [self as usize]
    }
}

/// What the cursors point at.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Selection {
    pub target: Option<Target>,
    pub object: Option<Id>,
    /// Empty for the object as a whole.
    pub field: FieldPath,
}

/// All that a pane may read.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub theme: &'a Theme,
    pub keys: &'a Keymap,
    pub workspace: &'a Workspace,
    pub selection: &'a Selection,
    pub selected: &'a Selected,
    /// Whether secret values may show.
    pub reveal: bool,
}

/// What a pane asks of the explorer.
pub enum Request {
    /// Moves the cursors and the focus. Back returns from it.
    Go(Selection, PaneId),
    Focus(PaneId),
    /// Opens the matrix.
    Compare(Among),
    /// A few words in the footer, until the next key.
    Say(String),
    /// A fuzzy list. The answer comes to [`Pane::answer`], and the pane gets the focus.
    Choose(Choice),
}

pub struct Choice {
    pub title: String,
    /// Each with a note that is shown beside it.
    pub options: Vec<(String, String)>,
    /// If set, whatever is typed is offered too, with this note.
    pub typed: Option<&'static str>,
}

pub enum Answer {
    Option(usize),
    Typed(String),
}

/// A pane's place in its rows.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cursor {
    pub row: usize,
    /// The first row on the screen.
    pub top: usize,
    /// The columns scrolled out to the left.
    pub left: usize,
}

impl Cursor {
    /// Goes to a row without moving on the screen: for when rows come or go above it.
    pub fn move_keeping_line(&mut self, row: usize) {
        (self.top, self.row) = (row.saturating_sub(self.row.saturating_sub(self.top)), row);
    }
}

pub trait Pane {
    fn cursor(&mut self) -> &mut Cursor;

    /// Brings the rows up to date. It runs before every frame, so it must be free when nothing has changed.
    fn refresh(&mut self, _cx: Context) {}

    fn row_count(&self) -> usize;

    /// The number that the border counts the cursor's row against.
    fn total(&self) -> usize {
        self.row_count()
    }

    /// Asked only for rows on the screen, and by a search. `width` is that of the pane's inside.
    fn row(&self, index: usize, width: usize, cx: Context) -> Row;

    /// Whether the cursor may rest on a row.
    fn selectable(&self, _index: usize) -> bool {
        true
    }

    fn matches(&self, index: usize, query: &Query, cx: Context) -> bool {
        query.is_in(&self.row(index, 400, cx).text())
    }

    /// False for text that is only read, in which the cursor just scrolls.
    fn shows_cursor(&self) -> bool {
        true
    }

    /// Lists only the rows that match, or all again, if it is a pane that a search narrows. The cursor keeps its row.
    fn narrow(&mut self, _query: Option<&Query>) {}

    /// Unfolds whatever hides a match.
    fn uncover(&mut self, _query: &Query) {}

    /// What follows the pane's name in its border.
    fn title(&self, _cx: Context) -> Vec<Span<'static>> {
        Vec::new()
    }

    /// Rows that stay above the list. With no rows, they say why there are none.
    fn heading(&self, _width: usize, _cx: Context) -> Vec<Row> {
        Vec::new()
    }

    /// Rows that stay below the list, about the cursor's row.
    fn detail(&self, _width: usize, _cx: Context) -> Vec<Row> {
        Vec::new()
    }

    /// The actions worth naming in the footer right now, most useful first.
    fn offers(&self, _cx: Context) -> Vec<Action> {
        Vec::new()
    }

    /// An action that the explorer does not do for every pane alike.
    fn act(&mut self, _action: Action, _cx: Context) -> Option<Request> {
        None
    }

    /// Leaves a state of the pane's own, and says whether there was one.
    fn retreat(&mut self) -> bool {
        false
    }

    fn answer(&mut self, _answer: Answer, _cx: Context) -> Option<Request> {
        None
    }

    /// The line that the cursor's row stands for, to edit or to copy.
    fn place(&self, _cx: Context) -> Option<Place> {
        None
    }

    /// The value of the cursor's row, to copy. Without one, the row's text is copied.
    fn value(&self, _cx: Context) -> Option<String> {
        None
    }
}
