//! The selected object as YAML, with the layer that last set each line.

mod sheet;
mod view;

use ratatui::text::Span;
use rustc_hash::FxHashSet;
use sheet::{PathKey, Sheet, Subject, key_of};

use super::objects::are_kin;
use crate::diff::line_of_text;
use crate::objects::Object;
use crate::trace::Place;
use crate::tui::background::{Background, Waker};
use crate::tui::keys::Action;
use crate::tui::pane::{Context, Cursor, Pane, PaneId, Request};
use crate::tui::row::Row;
use crate::tui::search::{Query, around};
use crate::vars::{Kind, Status, Variable};
use crate::yaml::{FieldPath, PlacedField, emit};

pub struct YamlPane {
    cursor: Cursor,
    sheet: Option<Sheet>,
    /// What the newest sheet was asked for.
    subject: Option<Subject>,
    printing: Background<Sheet>,
    folded: FxHashSet<PathKey>,
    /// The fields that hold a reference which nothing fills in.
    unfilled: FxHashSet<PathKey>,
    /// The line of each row.
    lines: Vec<usize>,
    /// The field that the user last chose and the line within it, which the cursor returns to in each new sheet.
    anchor: (FieldPath, usize),
    /// The object that was shown before this one, with its anchor.
    left: Option<(Object, (FieldPath, usize))>,
    seen: usize,
    wanted: Option<FieldPath>,
    stage: Option<usize>,
}

impl YamlPane {
    pub fn new(waker: &Waker) -> Self {
        let printing = Background::new(waker);
        let (cursor, sheet, subject, folded, unfilled, lines, anchor, left, seen, wanted, stage) = Default::default();
        Self { cursor, sheet, subject, printing, folded, unfilled, lines, anchor, left, seen, wanted, stage }
    }

    pub fn seek(&mut self, field: &FieldPath) {
        (self.wanted, self.stage) = (Some(field.clone()), None);
    }

    pub fn field(&self) -> FieldPath {
        let shown = || Some(self.sheet.as_ref()?.layout.path(self.sheet.as_ref()?.layout.field_at(self.line()?)?));
        self.wanted.clone().or_else(shown).unwrap_or_default()
    }

    /// Where the cursor's line is written, if it is a line of a text whose lines are those of a file.
    pub fn place_in_text(&self) -> Option<Place> {
        let field = self.current()?;
        let line = self.line()?.checked_sub(sheet::text_start(field)?)?;
        line_of_text(&field.node, line)
    }

    pub fn stage(&self) -> Option<usize> {
        self.stage
    }

    pub fn is_busy(&self) -> bool {
        self.printing.is_busy()
    }

    /// Whether the cursor has no line yet.
    pub fn is_loading(&self) -> bool {
        self.is_busy() && (self.sheet.is_none() || self.wanted.is_some())
    }

    /// The object as it is shown.
    pub fn text(&self) -> Option<&str> {
        self.sheet.as_ref().map(|sheet| sheet.layout.text.as_str())
    }

    fn line(&self) -> Option<usize> {
        self.lines.get(self.cursor.row).copied()
    }

    fn current(&self) -> Option<&PlacedField> {
        let layout = &self.sheet.as_ref()?.layout;
        layout.fields.get(layout.field_at(self.line()?)?)
    }

    /// Lists the lines that no fold hides, and puts the cursor on `line` or on the fold that holds it.
    fn list_lines(&mut self, line: usize) {
        self.lines.clear();
        let Some(sheet) = &self.sheet else { return };
        let mut next = 0;
        for (field, key) in sheet.layout.fields.iter().zip(&sheet.keys).filter(|_| !self.folded.is_empty()) {
            if field.lines.start >= next && self.folded.contains(key) {
                self.lines.extend(next..=field.lines.start);
                next = field.lines.end;
            }
        }
        self.lines.extend(next..sheet.layout.line_count());
        self.cursor.move_keeping_line(self.lines.partition_point(|shown| *shown <= line).saturating_sub(1));
    }

    fn unfold_to(&mut self, line: usize) {
        let Some(sheet) = &self.sheet else { return };
        for field in sheet.holders(line).filter(|field| sheet.layout.fields[*field].lines.start < line) {
            self.folded.remove(&sheet.keys[field]);
        }
    }

    fn anchor_line(&self) -> Option<usize> {
        let layout = &self.sheet.as_ref()?.layout;
        let lines = &layout.fields[layout.closest(&self.anchor.0)?].lines;
        Some((lines.start + self.anchor.1).min(lines.end - 1))
    }

    fn fold(&mut self, only_open: bool) -> Option<()> {
        let sheet = self.sheet.as_ref()?;
        let line = self.line()?;
        let own = sheet.foldable_at(line);
        if !own.is_some_and(|field| self.folded.remove(&sheet.keys[field])) {
            let start = |field: usize| sheet.layout.fields[field].lines.start;
            let field = own.or_else(|| sheet.holders(line).find_map(|field| sheet.foldable_at(start(field))));
            self.folded.insert(sheet.keys[field.filter(|_| !only_open)?]);
        }
        self.list_lines(line);
        Some(())
    }

    fn step_to_change(&mut self, forward: bool) -> Option<()> {
        let marks = &self.sheet.as_ref()?.marks;
        let starts_run = |line: &usize| marks[*line].is_some() && (*line == 0 || marks[line - 1] != marks[*line]);
        let line = around(self.line()?, marks.len(), forward).find(starts_run)?;
        let top = self.cursor.top;
        self.unfold_to(line);
        self.list_lines(line);
        self.cursor.top = top;
        Some(())
    }

    fn step_layer(&mut self, forward: bool, cx: Context) -> Option<()> {
        let last = cx.selected.object.as_ref()?.stages().len() - 1;
        self.stage = match self.stage {
            None => Some(if forward { 0 } else { last }),
            Some(stage) if forward => (stage < last).then_some(stage + 1),
            Some(stage) => stage.checked_sub(1),
        };
        Some(())
    }
}

fn unfilled(cx: Context) -> FxHashSet<PathKey> {
    let is_unfilled = |variable: &&Variable| match variable.status {
        Status::Undefined | Status::Uncovered => true,
        // The cluster fills these in.
        Status::Unknown => variable.kind != Kind::Runtime,
        Status::Resolved | Status::Unused => false,
    };
    let variables = cx.selected.variables.iter().flat_map(|variables| &variables.list).filter(is_unfilled);
    let uses = variables.flat_map(|variable| {
        variable.uses.iter().filter(|usage| variable.status != Status::Uncovered || usage.left_literal.is_some())
    });
    uses.filter(|usage| Some(&usage.object) == cx.selection.object.as_ref()).map(|usage| key_of(&usage.field)).collect()
}

impl Pane for YamlPane {
    fn cursor(&mut self) -> &mut Cursor {
        &mut self.cursor
    }

    fn refresh(&mut self, cx: Context) {
        if self.cursor.row != self.seen
            && let Some((line, field)) = self.line().zip(self.current())
        {
            self.anchor = (self.field(), line - field.lines.start);
        }
        let old = self.subject.as_ref().map(|subject| &subject.object);
        let new = cx.selected.object.as_ref();
        // A save that renames an object leaves it where it was written.
        let is_other = old.zip(new).is_some_and(|(old, new)| !are_kin(old, new) && old.place() != new.place());
        if is_other {
            self.folded.clear();
            let returning = self.left.take().filter(|(left, _)| new.is_some_and(|new| are_kin(left, new)));
            let anchor = returning.map(|(_, anchor)| anchor).unwrap_or_default();
            self.left = old.cloned().zip(Some(std::mem::replace(&mut self.anchor, anchor)));
            (self.cursor, self.stage) = Default::default();
        }
        self.stage = self.stage.filter(|stage| new.is_some_and(|object| *stage < object.stages().len()));
        // An outdated sheet stays until the next is ready, unless it is of something else or shows secrets.
        if is_other || new.is_none() || self.subject.as_ref().is_some_and(|old| old.reveal != cx.reveal) {
            (self.sheet, self.lines) = Default::default();
        }
        let Some(object) = new.cloned() else { return self.printing.stop() };

        let subject =
            Subject { object, stage: self.stage, comparison: cx.selected.comparison.clone(), reveal: cx.reveal };
        if self.subject.as_ref() != Some(&subject) || (self.sheet.is_none() && !self.is_busy()) {
            self.subject = Some(subject.clone());
            self.printing.start(move |cancel| Sheet::new(subject, cancel));
        }
        if let Some(sheet) = self.printing.take() {
            self.sheet = Some(sheet);
            self.list_lines(self.anchor_line().unwrap_or(0));
        }
        if let Some(field) = self.wanted.take_if(|_| !self.printing.is_busy()) {
            self.anchor = (field, 0);
            let line = self.anchor_line().unwrap_or(0);
            let top = self.cursor.top;
            self.unfold_to(line);
            self.list_lines(line);
            self.cursor.top = top;
        }
        self.seen = self.cursor.row;
        self.unfilled = unfilled(cx);
    }

    fn row_count(&self) -> usize {
        self.lines.len()
    }

    fn row(&self, index: usize, width: usize, cx: Context) -> Row {
        let Some(sheet) = &self.sheet else { return Row::default() };
        let line = self.lines[index];
        let next = self.lines.get(index + 1).copied().unwrap_or(sheet.layout.line_count());
        let row = view::line(sheet, line..next, width, cx.theme);
        let row = view::with_faults(row, sheet, line..next, cx);
        let starts_unfilled =
            |field: usize| sheet.layout.fields[field].lines.start == line && self.unfilled.contains(&sheet.keys[field]);
        if sheet.layout.field_at(line).is_some_and(starts_unfilled) {
            row.aside("? unfilled", cx.theme.warning)
        } else {
            row
        }
    }

    fn matches(&self, index: usize, query: &Query, _: Context) -> bool {
        self.sheet.as_ref().is_some_and(|sheet| query.is_in(sheet.layout.line(self.lines[index])))
    }

    fn uncover(&mut self, query: &Query) {
        let Some((sheet, here)) = self.sheet.as_ref().zip(self.line()).filter(|_| !self.folded.is_empty()) else {
            return;
        };
        let found: Vec<_> =
            (0..sheet.layout.line_count()).filter(|line| query.is_in(sheet.layout.line(*line))).collect();
        found.into_iter().for_each(|line| self.unfold_to(line));
        self.list_lines(here);
    }

    fn title(&self, cx: Context) -> Vec<Span<'static>> {
        Vec::from_iter(
            cx.selected.object.as_ref().map(|object| Span::styled(object.id().label().to_string(), cx.theme.strong)),
        )
    }

    fn heading(&self, width: usize, cx: Context) -> Vec<Row> {
        view::heading(self.sheet.as_ref(), width, cx)
    }

    fn offers(&self, cx: Context) -> Vec<Action> {
        let Some(sheet) = &self.sheet else { return Vec::from_iter(self.place(cx).map(|_| Action::Edit)) };
        let mut offers = vec![Action::Edit, Action::Set, Action::ShowMatrix, Action::NextLayer];
        offers.extend(self.stage.map(|_| [Action::PreviousLayer, Action::Back]).into_iter().flatten());
        offers.extend(sheet.marks.iter().any(Option::is_some).then_some(Action::NextChange));
        offers.extend([
            Action::ShowSource,
            Action::Fold,
            Action::Copy,
            Action::Missing,
            Action::ObjectHistory,
            Action::Compare,
        ]);
        offers
    }

    fn act(&mut self, action: Action, cx: Context) -> Option<Request> {
        match action {
            Action::Left => return Some(Request::Focus(PaneId::Objects)),
            Action::Open | Action::Right => return self.fold(true).is_none().then_some(Request::Focus(PaneId::Why)),
            Action::Fold => self.fold(false)?,
            Action::FoldAll | Action::UnfoldAll => {
                let sheet = self.sheet.as_ref()?;
                let line = self.line()?;
                let starts = (0..sheet.layout.line_count()).filter(|_| action == Action::FoldAll);
                self.folded = starts.filter_map(|line| Some(sheet.keys[sheet.foldable_at(line)?])).collect();
                self.list_lines(line);
            }
            Action::NextChange | Action::PreviousChange => {
                let found = self.step_to_change(action == Action::NextChange);
                return found.is_none().then(|| Request::Say("no line of this object is marked as changed".into()));
            }
            Action::NextLayer | Action::PreviousLayer => self.step_layer(action == Action::NextLayer, cx)?,
            _ => {}
        }
        None
    }

    fn retreat(&mut self) -> bool {
        self.stage.take().is_some()
    }

    fn place(&self, cx: Context) -> Option<Place> {
        cx.selected.state.error().and_then(|problem| problem.place).or_else(|| {
            let node = &self.current()?.node;
            self.place_in_text().or(node.at).or_else(|| node.last_step().cause?.entry)
        })
    }

    fn value(&self, _: Context) -> Option<String> {
        let node = &self.current()?.node;
        Some(node.as_scalar().map_or_else(|| emit(node), |scalar| scalar.typed().to_text().into_owned()))
    }
}
