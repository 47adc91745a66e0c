//! The selected target's variables: values, declarations, sources and uses.

use std::sync::Arc;

use ratatui::style::Style;
use rustc_hash::FxHashSet;

use super::pieces;
use crate::explain::variables::{Expansion, Variables};
use crate::explain::{Explainer, Link};
use crate::trace::Place;
use crate::tui::background::same;
use crate::tui::highlight;
use crate::tui::keys::Action;
use crate::tui::pane::{Context, Cursor, Pane, PaneId, Request, Selection};
use crate::tui::row::{Row, fit, fit_end, pad, place_text, width as text_width};
use crate::tui::theme::Theme;
use crate::vars::{Kind, Status, Variable};
use crate::yaml::{Source, inline};

/// A line about one variable.
#[derive(Clone, Copy, PartialEq)]
enum Line {
    Summary,
    Note,
    Declared,
    Source,
    Hidden(usize),
    Use(usize),
    /// The entry that lets the value into that use.
    Via(usize),
}

#[derive(Default)]
pub struct VariablesPane {
    cursor: Cursor,
    variables: Option<Arc<Variables>>,
    rows: Vec<(usize, Line)>,
    unfolded: FxHashSet<(Kind, String)>,
    selection: Selection,
    longest_name: usize,
}

fn expansion(cx: Context) -> Option<Expansion> {
    cx.selected.variables.as_ref()?.in_field(cx.selected.object.as_ref()?, &cx.selection.field)
}

fn value_of(variable: &Variable) -> String {
    let default = if variable.is_default { " (default)" } else { "" };
    variable.value.as_ref().map_or_else(|| "no value".into(), |value| fit(&inline(value), 240) + default)
}

fn with_status(row: Row, variable: &Variable, theme: &Theme) -> Row {
    let row = match variable.status {
        Status::Resolved => row,
        Status::Undefined => row.aside("undefined ", theme.error),
        Status::Uncovered => row.aside("left literal ", theme.warning),
        other => row.aside(format!("{} ", other.name()), theme.warning),
    };
    row.aside(variable.kind.name(), theme.muted)
}

/// A row for each reference in the selected field whose variable passes `test`.
fn parts(cx: Context, test: impl Fn(&Variable) -> bool) -> Vec<Row> {
    let Some((variables, expansion)) = cx.selected.variables.as_ref().zip(expansion(cx)) else { return Vec::new() };
    let parts = expansion.parts.iter().map(|part| (part, &variables.list[part.variable]));
    let rows = parts.filter(|(_, variable)| test(variable)).map(|(part, variable)| {
        let row = Row::of(format!("  {}", part.written), cx.theme.variable).with(" = ", cx.theme.muted);
        with_status(row.with(value_of(variable), cx.theme.yaml_string), variable, cx.theme)
    });
    rows.collect()
}

/// The references in the selected field that are still there in the output, so that no step of its history shows them.
pub fn runtime_parts(cx: Context) -> Vec<Row> {
    parts(cx, |variable| variable.kind == Kind::Runtime || variable.status != Status::Resolved)
}

impl VariablesPane {
    fn list(&self) -> &[Variable] {
        self.variables.as_ref().map_or(&[], |variables| &variables.list)
    }

    fn current(&self) -> Option<(&Variable, Line)> {
        self.rows.get(self.cursor.row).map(|(index, line)| (&self.list()[*index], *line))
    }

    fn is_unfolded(&self, variable: &Variable) -> bool {
        !self.unfolded.is_empty() && self.unfolded.contains(&(variable.kind, variable.name.clone()))
    }

    /// Lists the rows again, with the cursor on `keep` or else on its variable.
    fn list_rows(&mut self, keep: Option<(usize, Line)>) {
        let mut rows = Vec::new();
        for (index, variable) in self.list().iter().enumerate() {
            let mut lines = vec![Line::Summary];
            if self.is_unfolded(variable) {
                lines.extend(variable.note.as_ref().map(|_| Line::Note));
                lines.extend(variable.declared.map(|_| Line::Declared));
                lines.extend(variable.source.as_ref().map(|_| Line::Source));
                lines.extend((0..variable.hidden.len()).map(Line::Hidden));
                for (index, usage) in variable.uses.iter().enumerate() {
                    lines.extend([Line::Use(index)].into_iter().chain(usage.via.map(|_| Line::Via(index))));
                }
            }
            rows.extend(lines.into_iter().map(|line| (index, line)));
        }
        let find = |wanted| rows.iter().position(|row| *row == wanted);
        self.cursor.row = keep.and_then(|keep| find(keep).or(find((keep.0, Line::Summary)))).unwrap_or(0);
        self.rows = rows;
    }

    fn set_unfolded(&mut self, index: usize, unfolded: bool) {
        let key = (self.list()[index].kind, self.list()[index].name.clone());
        _ = if unfolded { self.unfolded.insert(key) } else { self.unfolded.remove(&key) };
    }
}

fn source_of(variable: &Variable, line: Line) -> Option<&Source> {
    match line {
        Line::Source => variable.source.as_ref(),
        Line::Hidden(index) => variable.hidden[index].1.as_ref(),
        _ => None,
    }
}

fn place_of(variable: &Variable, line: Line) -> Option<Place> {
    match line {
        Line::Summary | Line::Note => variable.declared.or(variable.uses.first().and_then(|usage| usage.at)),
        Line::Declared => variable.declared,
        Line::Source => variable.source.as_ref()?.node.at,
        Line::Hidden(index) => variable.hidden[index].0.or(source_of(variable, line).and_then(|source| source.node.at)),
        Line::Use(index) => variable.uses[index].at,
        Line::Via(index) => variable.uses[index].via,
    }
}

impl Pane for VariablesPane {
    fn cursor(&mut self) -> &mut Cursor {
        &mut self.cursor
    }

    fn refresh(&mut self, cx: Context) {
        let is_first = self.variables.is_none();
        if !same(self.variables.as_ref(), cx.selected.variables.as_ref()) {
            let was = self.current().map(|(variable, line)| (variable.kind, variable.name.clone(), line));
            self.variables = cx.selected.variables.clone();
            self.longest_name = self.list().iter().map(|variable| text_width(&variable.name)).max().unwrap_or(0);
            let keep = was.and_then(|(kind, name, line)| {
                Some((self.list().iter().position(|other| other.kind == kind && other.name == name)?, line))
            });
            self.list_rows(keep);
        }
        if self.selection != *cx.selection || is_first {
            self.selection = cx.selection.clone();
            let parts = expansion(cx).map(|expansion| expansion.parts).unwrap_or_default();
            let current = self.rows.get(self.cursor.row).map(|(index, _)| *index);
            let is_on_one = !is_first && parts.iter().any(|part| Some(part.variable) == current);
            if let Some(part) = parts.first() {
                let here = self.rows.get(self.cursor.row).copied().filter(|_| is_on_one);
                let row = here.unwrap_or((part.variable, Line::Summary));
                self.set_unfolded(row.0, true);
                self.list_rows(Some(row));
            }
        }
    }

    fn row_count(&self) -> usize {
        self.rows.len()
    }

    fn row(&self, index: usize, width: usize, cx: Context) -> Row {
        let (theme, (variable, line)) = (cx.theme, self.rows[index]);
        let variable = &self.list()[variable];
        let room = width.saturating_sub(13);
        let labelled = |label: &str| Row::default().gutter(format!("    {label:<9}"), theme.muted);
        let at = |label| {
            labelled(label)
                .with(place_of(variable, line).map(|at| place_text(at, room)).unwrap_or_default(), theme.place)
        };
        let field = |label, object: &str, field: String| {
            let field = fit_end(&field, room.saturating_sub(text_width(object) + 1).max(12));
            labelled(label).with(object, theme.kind).with(format!(" {field}"), Style::new())
        };
        match (line, source_of(variable, line)) {
            (Line::Summary, _) => {
                let column = self.longest_name.min(width / 2);
                let row = Row::of(pad(&variable.name, column) + " ", theme.variable)
                    .gutter(if self.is_unfolded(variable) { "▾ " } else { "▸ " }, theme.muted)
                    .with(value_of(variable), if variable.value.is_some() { theme.yaml_string } else { theme.muted });
                with_status(row, variable, theme)
            }
            (Line::Note, _) => {
                Row { wraps: true, ..labelled("note").with(variable.note.clone().unwrap_or_default(), Style::new()) }
            }
            (Line::Source, Some(source)) => field("reads", &source.object, source.field.to_string()),
            (Line::Hidden(_), Some(source)) => field("hides", &source.object, source.field.to_string()),
            (Line::Hidden(_), None) => at("hides"),
            (Line::Declared | Line::Source, _) => at("declared"),
            (Line::Via(_), _) => at("  via"),
            (Line::Use(index), _) => {
                let usage = &variable.uses[index];
                let why = usage.left_literal.iter().flat_map(|why| why.lines());
                let below = why.map(|why| Row { wraps: true, ..labelled("").with(why, theme.warning) }).collect();
                Row { below, ..field("used in", &usage.object.label(), usage.field.to_string()) }
            }
        }
    }

    fn heading(&self, _: usize, cx: Context) -> Vec<Row> {
        match expansion(cx) {
            Some(expansion) => {
                let written = Row::default().gutter("written as ", cx.theme.muted);
                let written = written.spans(highlight::string(&fit(&expansion.before, 240), cx.theme));
                [vec![written], parts(cx, |_| true), vec![Row::default()]].concat()
            }
            None if self.rows.is_empty() && self.variables.is_some() => {
                pieces::note("This target has no vars, replacements or $(NAME) references.", cx)
            }
            None => Vec::new(),
        }
    }

    fn detail(&self, width: usize, cx: Context) -> Vec<Row> {
        pieces::source(self.place(cx), width, cx)
    }

    fn offers(&self, cx: Context) -> Vec<Action> {
        let mut offers =
            Vec::from_iter(self.current().map(|_| [Action::Open, Action::Fold, Action::Copy]).into_iter().flatten());
        offers.extend(self.place(cx).map(|_| Action::Edit));
        offers
    }

    fn act(&mut self, action: Action, cx: Context) -> Option<Request> {
        let Some((index, line)) = self.rows.get(self.cursor.row).copied() else {
            return (action == Action::Left).then_some(Request::Focus(PaneId::Yaml));
        };
        let variable = &self.list()[index];
        let is_unfolded = self.is_unfolded(variable);
        let go = |object, field, pane| {
            Some(Request::Go(Selection { object: Some(object), field, ..cx.selection.clone() }, pane))
        };
        match (action, line) {
            (Action::Open, Line::Use(usage) | Line::Via(usage)) => {
                return go(variable.uses[usage].object.clone(), variable.uses[usage].field.clone(), PaneId::Yaml);
            }
            (Action::Open, Line::Source | Line::Hidden(_)) => {
                let link = Link::from(source_of(variable, line)?.clone());
                return match Explainer::new(cx.selected.output()?, cx.reveal).owner(&link) {
                    Some(owner) => go(owner.id().clone(), link.field().clone(), PaneId::Why),
                    None => Some(Request::Say(format!("{} is not among this target's objects", link.object()))),
                };
            }
            (Action::Left, _) if !is_unfolded => return Some(Request::Focus(PaneId::Yaml)),
            (Action::Fold | Action::Left, _) | (Action::Open, Line::Summary) => self.set_unfolded(index, !is_unfolded),
            (Action::Right, _) => self.set_unfolded(index, true),
            (Action::FoldAll | Action::UnfoldAll, _) => {
                (0..self.list().len()).for_each(|index| self.set_unfolded(index, action == Action::UnfoldAll));
            }
            _ => return None,
        }
        self.list_rows(Some((index, line)));
        None
    }

    fn place(&self, _: Context) -> Option<Place> {
        self.current().and_then(|(variable, line)| place_of(variable, line))
    }

    fn value(&self, _: Context) -> Option<String> {
        let value = self.current()?.0.value.as_ref()?;
        Some(value.as_str().map_or_else(|| inline(value), str::to_owned))
    }
}
