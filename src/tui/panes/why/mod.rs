//! The history of the field under the cursor, of its object, or of something that is not there.

mod page;
mod view;

use std::sync::Arc;

use page::{Item, Page, Question, Topic};
use ratatui::text::Span;
use view::Columns;

use super::{pieces, variables};
use crate::explain::Explainer;
use crate::objects::Id;
use crate::trace::Place;
use crate::tui::background::{Background, Waker};
use crate::tui::keys::Action;
use crate::tui::pane::{Answer, Choice, Context, Cursor, Pane, PaneId, Request, Selection};
use crate::tui::row::Row;
use crate::yaml::FieldPath;

pub struct WhyPane {
    cursor: Cursor,
    page: Page,
    columns: Columns,
    question: Option<Question>,
    answering: Background<Page>,
    about_object: bool,
    missing: Option<String>,
    /// What was offered as missing.
    offered: Vec<String>,
    trail: Vec<usize>,
    /// Where the cursor goes on the next page: `None` is that page's own first row.
    next_row: Option<usize>,
    selection: Selection,
}

impl WhyPane {
    pub fn new(waker: &Waker) -> Self {
        let (cursor, page, columns, question, missing, offered, trail, next_row, selection) = Default::default();
        let answering = Background::new(waker);
        Self {
            cursor,
            page,
            columns,
            question,
            answering,
            about_object: true,
            missing,
            offered,
            trail,
            next_row,
            selection,
        }
    }

    pub fn is_busy(&self) -> bool {
        self.answering.is_busy()
    }

    /// Turns to the selected object's own history, or to that of the selected field.
    pub fn turn_to(&mut self, object: bool) {
        (self.about_object, self.missing, self.trail) = (object, None, Vec::new());
    }

    fn current(&self) -> Option<&Item> {
        self.page.items.get(self.cursor.row)
    }

    /// For the step that wrote the text under the YAML cursor, that cursor's own line.
    fn place_of(&self, item: &Item, cx: Context) -> Option<Place> {
        let is_deciding =
            self.cursor.row == self.page.first_row() && self.page.field.as_ref() == Some(&cx.selection.field);
        cx.selected.line_in_text.filter(|_| is_deciding && matches!(item, Item::Step(_))).or(item.place())
    }

    /// The row that Enter leads on from: a step stands for its first source.
    fn lead(&self) -> Option<usize> {
        let items = &self.page.items;
        let row = match self.current()? {
            Item::Step(step) if !step.sources.is_empty() => self.cursor.row + 1 + usize::from(step.entry.is_some()),
            _ => self.cursor.row,
        };
        items
            .get(row)
            .filter(|item| !matches!(item, Item::Step(_) | Item::Text(_) | Item::Entry(_) | Item::Section(_)))
            .map(|_| row)
    }

    fn ask_what_is_missing(&mut self, cx: Context) -> Option<Request> {
        let output = cx.selected.output()?;
        let object = cx.selected.object.as_ref()?;
        let fields = Explainer::new(output, cx.reveal).removed_fields(object, &FieldPath::default());
        let fields = fields.iter().map(|history| (history.field.to_string(), "removed field".to_owned()));
        let left_out = Explainer::new(output, cx.reveal).left_out_fields(object);
        let left_out = left_out.iter().map(|field| (field.to_string(), "left out by a condition".to_owned()));
        let objects = output.removed.iter().map(|gone| (gone.object.id().to_string(), "dropped object".to_owned()));
        let options: Vec<_> = fields.chain(left_out).chain(objects).collect();
        self.offered = options.iter().map(|(text, _)| text.clone()).collect();
        let title = "Why is it not there? Type a field of this object, or Kind/name".into();
        Some(Request::Choose(Choice { title, options, typed: Some("look for this") }))
    }
}

impl Pane for WhyPane {
    fn cursor(&mut self) -> &mut Cursor {
        &mut self.cursor
    }

    fn refresh(&mut self, cx: Context) {
        let Some((render, object)) = cx.selected.state.good.clone().zip(cx.selected.object.clone()) else {
            (self.page, self.question) = Default::default();
            return self.answering.stop();
        };
        let is_save = self
            .question
            .as_ref()
            .is_some_and(|old| old.render.target == render.target && !Arc::ptr_eq(&old.render, &render));
        if self.selection != *cx.selection {
            self.selection = cx.selection.clone();
            if !is_save {
                self.turn_to(self.about_object);
            }
        }
        let topic = match &self.missing {
            Some(text) => Topic::Missing(text.clone()),
            None if self.about_object || cx.selection.field.0.is_empty() => Topic::Object,
            None => Topic::Field(cx.selection.field.clone()),
        };
        let removal = cx.selected.removal.clone();
        let stage = cx.selected.stage;
        let trail = self.trail.clone();
        let earlier = self.question.as_ref().filter(|old| Arc::ptr_eq(&old.render, &render));
        let referrers = earlier.map(|old| old.referrers.clone()).unwrap_or_default();
        let question = Question { render, referrers, object, removal, stage, topic, trail, reveal: cx.reveal };
        if self.question.as_ref() != Some(&question) {
            // A cursor on the deciding step stays on the deciding step; any other stays on its row.
            if is_save && self.cursor.row != self.page.first_row() {
                self.next_row = Some(self.cursor.row);
            }
            if self.question.replace(question.clone()).is_some_and(|old| old.reveal != cx.reveal) {
                (self.page, self.next_row) = (Page::default(), Some(self.cursor.row));
            }
            // An object's page searches the whole new render for its referrers.
            let can_wait = is_save && question.topic == Topic::Object;
            let answer = move |_: &_| Page::answer(&question);
            if can_wait { self.answering.start_behind_diff(answer) } else { self.answering.start(answer) }
        }
        if let Some(page) = self.answering.take() {
            let row = self.next_row.take().filter(|row| *row < page.items.len()).unwrap_or(page.first_row());
            (self.cursor, self.columns, self.page) = (Cursor { row, ..Cursor::default() }, Columns::of(&page), page);
        }
    }

    fn row_count(&self) -> usize {
        self.page.items.len()
    }

    fn row(&self, index: usize, width: usize, cx: Context) -> Row {
        view::item(&self.page, &self.page.items[index], self.columns, width, cx.theme)
    }

    fn selectable(&self, index: usize) -> bool {
        !matches!(self.page.items[index], Item::Section(_))
    }

    fn title(&self, cx: Context) -> Vec<Span<'static>> {
        let is_object = self.page.field.is_none() && self.page.object.is_some();
        Vec::from_iter(is_object.then(|| Span::styled("the object's history", cx.theme.muted)))
    }

    fn heading(&self, width: usize, cx: Context) -> Vec<Row> {
        if self.question.is_none() {
            return pieces::note("Select an object, then a line of its YAML, to see every step that wrote it.", cx);
        }
        let mut rows = view::heading(&self.page, width, cx);
        if self.trail.is_empty() && self.page.field.as_ref() == Some(&cx.selection.field) {
            rows.extend(variables::runtime_parts(cx));
        }
        rows
    }

    fn detail(&self, width: usize, cx: Context) -> Vec<Row> {
        self.current().map(|item| view::detail(item, self.place_of(item, cx), width, cx)).unwrap_or_default()
    }

    fn offers(&self, cx: Context) -> Vec<Action> {
        let mut offers = Vec::from_iter(self.lead().map(|_| Action::Open));
        offers.extend(self.place(cx).map(|_| [Action::Edit, Action::ShowSource]).into_iter().flatten());
        offers.extend(self.page.field.as_ref().map(|_| [Action::Set, Action::ShowMatrix]).into_iter().flatten());
        offers.extend([Action::Back, Action::ObjectHistory, Action::Missing, Action::NextLayer, Action::CopyPath]);
        offers
    }

    fn act(&mut self, action: Action, cx: Context) -> Option<Request> {
        let go = |object: &Id, field: &FieldPath| {
            let to = Selection { object: Some(object.clone()), field: field.clone(), ..cx.selection.clone() };
            Some(Request::Go(to, PaneId::Why))
        };
        match action {
            Action::Open | Action::Right if !self.is_busy() => match &self.page.items[self.lead()?] {
                Item::Back => _ = self.retreat(),
                Item::Referrer(referrer) => return go(&referrer.object, &referrer.field),
                Item::Owner(object, field) => return go(object, field),
                _ => self.trail.push(self.lead()?),
            },
            Action::Left => return (!self.retreat()).then_some(Request::Focus(PaneId::Yaml)),
            Action::ObjectHistory => self.turn_to(!self.about_object),
            Action::Missing => return self.ask_what_is_missing(cx),
            _ => {}
        }
        None
    }

    fn retreat(&mut self) -> bool {
        self.next_row = self.trail.pop();
        self.next_row.is_some() || self.missing.take().is_some()
    }

    fn answer(&mut self, answer: Answer, _: Context) -> Option<Request> {
        self.trail.clear();
        self.missing = match answer {
            Answer::Option(index) => self.offered.get(index).cloned(),
            Answer::Typed(text) => Some(text),
        };
        None
    }

    fn place(&self, cx: Context) -> Option<Place> {
        let deciding = || self.page.items.iter().rfind(|item| matches!(item, Item::Step(_)))?.place();
        match self.current()? {
            Item::Back | Item::Owner(..) => deciding(),
            item => self.place_of(item, cx),
        }
    }

    fn value(&self, _: Context) -> Option<String> {
        let Item::Step(step) = self.current()? else { return None };
        Some(step.after.as_ref()?.as_scalar()?.text.to_string())
    }
}
