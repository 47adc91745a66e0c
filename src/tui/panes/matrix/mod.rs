//! How environments differ: a row for each field, and a column for each environment.

mod table;
mod view;

use ratatui::style::Style;
use ratatui::text::Span;
use table::Table;
pub use table::{Among, Subject};
use view::Grid;

use super::pieces;
use crate::explain::across::{Cell, MatrixRow};
use crate::render::Target;
use crate::trace::{Place, count, display_path};
use crate::tui::background::Waker;
use crate::tui::keys::Action;
use crate::tui::pane::{Context, Cursor, Pane, PaneId, Request, Selection};
use crate::tui::row::{Row, fit_end, width as text_width};
use crate::tui::search::{Query, around};
use crate::tui::snapshot::{Inquiry, News};

/// Each holds the index of a row of the matrix.
#[derive(Clone, Copy)]
enum Line {
    /// The heading above the first row of an object that every column has.
    Object(usize),
    Field(usize),
}

pub struct MatrixPane {
    cursor: Cursor,
    column: usize,
    subject: Option<Subject>,
    inquiry: Inquiry<Subject, Table>,
    table: Option<Table>,
    lines: Vec<Line>,
    filter: Option<Query>,
    wants_letters: bool,
    /// The row and the column that the cursor returns to in the next table.
    anchor: Option<(RowName, String)>,
}

type RowName = (smol_str::SmolStr, Option<crate::yaml::FieldPath>);

impl MatrixPane {
    pub fn new(waker: &Waker) -> Self {
        Self {
            cursor: Cursor::default(),
            column: 0,
            subject: None,
            inquiry: Inquiry::new(Table::of, waker),
            table: None,
            lines: Vec::new(),
            filter: None,
            wants_letters: false,
            anchor: None,
        }
    }

    pub fn open(&mut self, subject: Subject) {
        if self.subject.as_ref() != Some(&subject) {
            self.subject = Some(subject);
            (self.table, self.lines, self.filter, self.anchor) = Default::default();
            self.inquiry.forget();
        }
    }

    pub fn is_loading(&self) -> bool {
        self.inquiry.is_busy() && self.table.is_none()
    }

    pub fn is_busy(&self) -> bool {
        self.inquiry.is_busy()
    }

    /// What the cursor's cell stands for.
    pub fn selection(&self) -> Selection {
        let Some((row, cell)) = self.current().zip(self.cell()) else { return Selection::default() };
        let field = row.field.clone().unwrap_or_default();
        Selection { target: Some(cell.target.clone()), object: cell.object.clone(), field }
    }

    /// The targets of the cursor's row.
    pub fn targets(&self) -> Vec<Target> {
        self.current().iter().flat_map(|row| &row.cells).map(|cell| cell.target.clone()).collect()
    }

    fn row_at(&self, line: usize) -> Option<&MatrixRow> {
        let (Line::Object(row) | Line::Field(row)) = self.lines.get(line)?;
        self.table.as_ref()?.matrix.rows.get(*row)
    }

    fn current(&self) -> Option<&MatrixRow> {
        self.row_at(self.cursor.row)
    }

    fn cell(&self) -> Option<&Cell> {
        self.current()?.cells.get(self.column)
    }

    fn drop_anchor(&mut self) {
        if let Some((row, table)) = self.current().zip(self.table.as_ref()) {
            self.anchor = Some(((row.object.clone(), row.field.clone()), table.matrix.columns[self.column].clone()));
        }
    }

    /// Lists the rows that pass the filter, and puts the cursor back on its anchor.
    fn list_lines(&mut self) {
        self.lines.clear();
        let Some(Table { matrix, home, .. }) = &self.table else { return };
        let mut object = None;
        for (index, row) in matrix.rows.iter().enumerate() {
            if self.filter.as_ref().is_none_or(|query| holds(row, query)) {
                if object.replace(&row.object) != Some(&row.object) && row.field.is_some() {
                    self.lines.push(Line::Object(index));
                }
                self.lines.push(Line::Field(index));
            }
        }
        let Some(((object, field), column)) = &self.anchor else {
            self.column = *home;
            self.cursor = Cursor { row: usize::from(!self.selectable(0)), ..Cursor::default() };
            return;
        };
        self.column = matrix.columns.iter().position(|name| name == column).unwrap_or(*home);
        let is_anchor = |line: &Line| matches!(line, Line::Field(row) if matrix.rows[*row].object == *object && matrix.rows[*row].field == *field);
        let nearest = self.cursor.row.min(self.lines.len().saturating_sub(1));
        let nearest = nearest + usize::from(matches!(self.lines.get(nearest), Some(Line::Object(_))));
        self.cursor.move_keeping_line(self.lines.iter().position(is_anchor).unwrap_or(nearest));
    }

    fn grid(&self, width: usize) -> Option<(Grid, &Table)> {
        self.table.as_ref().map(|table| (Grid::new(table, self.column, self.wants_letters, width), table))
    }

    /// From a field to its object, and from that to all objects.
    fn widen(&mut self) -> Option<Request> {
        let subject = self.subject.as_mut()?;
        if subject.field.0.is_empty() && subject.object.take().is_none() {
            return Some(Request::Say("these are all the differences".into()));
        }
        subject.field.0.clear();
        None
    }

    fn step_to_odd(&mut self, forward: bool) -> Option<Request> {
        let odd_at = |line: usize| {
            let row = self.row_at(line).filter(|_| self.selectable(line))?;
            Some((line, (0..row.cells.len()).find(|column| row.is_odd(*column))?))
        };
        let Some((line, column)) = around(self.cursor.row, self.lines.len(), forward).find_map(odd_at) else {
            return Some(Request::Say("no row has an odd one out".into()));
        };
        self.cursor.row = line;
        self.column = column;
        None
    }

    fn why_no_rows(&self, cx: Context) -> String {
        let Some((table, subject)) = self.table.as_ref().zip(self.subject.as_ref()) else {
            return "comparing…".into();
        };
        let columns = &table.matrix.columns;
        match columns.len() {
            0 if !table.is_complete => "rendering…".into(),
            0 => "There is nothing to compare with: it takes two targets that build on one base, or lie in one folder."
                .into(),
            _ if !table.matrix.rows.is_empty() => "No row matches the search any more.".into(),
            _ if subject.object.is_some() => format!(
                "It does not differ between {}. Press {} to compare more.",
                columns.join(", "),
                cx.keys.symbol(Action::Widen)
            ),
            _ => format!("Nothing differs between {}.", columns.join(", ")),
        }
    }
}

fn holds(row: &MatrixRow, query: &Query) -> bool {
    query.is_in(&row.object)
        || query.is_in(&row.short_field())
        || row.field.as_ref().is_some_and(|field| query.is_in(&field.to_string()))
        || row.cells.iter().filter_map(|cell| cell.value.as_ref()).any(|value| query.is_in(value.text()))
}

impl Pane for MatrixPane {
    fn cursor(&mut self) -> &mut Cursor {
        &mut self.cursor
    }

    fn refresh(&mut self, cx: Context) {
        let Some(subject) = &self.subject else { return };
        let table = match self.inquiry.poll(subject, cx) {
            News::None => return,
            News::Outdated => None,
            News::Answer(table) => Some(table),
        };
        self.drop_anchor();
        self.table = table;
        self.list_lines();
    }

    fn row_count(&self) -> usize {
        self.lines.len()
    }

    fn row(&self, index: usize, width: usize, cx: Context) -> Row {
        let Some((row, (grid, _))) = self.row_at(index).zip(self.grid(width)) else { return Row::default() };
        match self.lines[index] {
            Line::Object(_) => Row::of(row.object.as_str(), cx.theme.kind.patch(cx.theme.strong)),
            Line::Field(_) => grid.row(row, (index == self.cursor.row).then_some(self.column), width, cx.theme),
        }
    }

    fn selectable(&self, index: usize) -> bool {
        matches!(self.lines.get(index), Some(Line::Field(_)))
    }

    fn matches(&self, index: usize, query: &Query, _: Context) -> bool {
        self.selectable(index) && self.row_at(index).is_some_and(|row| holds(row, query))
    }

    fn narrow(&mut self, query: Option<&Query>) {
        self.drop_anchor();
        self.filter = query.cloned();
        self.list_lines();
    }

    fn title(&self, cx: Context) -> Vec<Span<'static>> {
        let Some(subject) = &self.subject else { return Vec::new() };
        let what = match &subject.object {
            Some(object) if subject.field.0.is_empty() => object.id().label().to_string(),
            Some(object) => format!("{} {}", object.id().label(), fit_end(&subject.field.to_string(), 30)),
            None => "every object".into(),
        };
        let among = match &subject.among {
            Among::Folder(folder) => format!(" in {}", display_path(folder)),
            Among::SiblingsOf(target) => format!(" around {target}"),
        };
        let mut title = vec![Span::styled(what, cx.theme.strong), Span::styled(among, cx.theme.muted)];
        title.extend(self.filter.as_ref().map(|query| Span::styled(format!(" /{}", query.text), cx.theme.accent)));
        title
    }

    fn heading(&self, width: usize, cx: Context) -> Vec<Row> {
        let theme = cx.theme;
        let mut rows = Vec::new();
        let Some((grid, table)) = self.grid(width) else { return pieces::note(self.why_no_rows(cx), cx) };
        let mut status = Row::of(count(table.matrix.columns.len(), "environment"), theme.muted);
        if table.unknown > 0 {
            status = status.with(format!(", {} not fully rendered", table.unknown), theme.warning);
        }
        if !table.is_complete {
            status = status.with(", still rendering", theme.warning);
        }
        if table.matrix.hidden > 0 {
            let key = cx.keys.symbol(Action::Renames);
            status = status.with(format!("; {key} adds {}", count(table.matrix.hidden, "rename")), theme.muted);
        }
        if self.lines.is_empty() {
            rows.push(Row::prose(self.why_no_rows(cx), Style::new()));
            rows.extend((!table.matrix.columns.is_empty()).then_some(status));
            return rows;
        }
        let legend = match grid.has_letters() {
            true => "· the most common  a b others  • A local  - absent",
            false => "● local  ≠ odd one out  - absent",
        };
        let fits = text_width(&status.text()) + text_width(legend) + 2 <= width;
        rows.push(if fits { status.aside(legend, theme.muted) } else { status });
        rows.push(grid.names(&table.matrix, self.column, width, theme));
        rows
    }

    fn detail(&self, width: usize, cx: Context) -> Vec<Row> {
        let Some((row, (grid, table))) = self.current().zip(self.grid(width)) else { return Vec::new() };
        grid.detail(&table.matrix, row, self.column, width, cx.theme)
    }

    fn offers(&self, _: Context) -> Vec<Action> {
        let has_object = self.cell().is_some_and(|cell| cell.object.is_some());
        let is_field = has_object && self.current().is_some_and(|row| row.field.is_some());
        let offers = [
            (Action::Open, self.cell().is_some()),
            (Action::Set, is_field),
            (Action::Promote, is_field),
            (Action::Widen, self.subject.as_ref().is_some_and(|subject| subject.object.is_some())),
            (Action::Back, true),
            (Action::NextOdd, self.lines.len() > 2),
            (Action::Edit, has_object),
            (Action::Letters, !self.lines.is_empty()),
        ];
        offers.into_iter().filter_map(|(action, works)| works.then_some(action)).collect()
    }

    fn act(&mut self, action: Action, _: Context) -> Option<Request> {
        match action {
            Action::Left => self.column = self.column.saturating_sub(1),
            Action::Right => self.column = (self.column + 1).min(self.current()?.cells.len() - 1),
            Action::Open => {
                let pane = if self.cell()?.object.is_some() { PaneId::Why } else { PaneId::Objects };
                return Some(Request::Go(self.selection(), pane));
            }
            Action::Widen => return self.widen(),
            Action::Renames => self.subject.as_mut()?.with_renames ^= true,
            Action::Letters => self.wants_letters = !self.wants_letters,
            Action::NextOdd | Action::PreviousOdd => return self.step_to_odd(action == Action::NextOdd),
            _ => {}
        }
        None
    }

    fn retreat(&mut self) -> bool {
        let was_narrowed = self.filter.is_some();
        self.narrow(None);
        was_narrowed
    }

    fn place(&self, _: Context) -> Option<Place> {
        self.cell()?.place
    }

    fn value(&self, _: Context) -> Option<String> {
        let value = self.cell()?.value.as_ref()?;
        Some(value.as_str().map_or_else(|| crate::yaml::inline(value), String::from))
    }
}
