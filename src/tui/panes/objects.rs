//! The objects that the selected target renders, then those that a layer dropped.

use std::sync::Arc;

use ratatui::style::Style;
use ratatui::text::Span;
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;

use super::pieces;
use crate::diff::Change;
use crate::objects::{Id, Object, RemovedObject};
use crate::render::{Output, Render};
use crate::trace::Place;
use crate::tui::background::same;
use crate::tui::keys::Action;
use crate::tui::names::{fit_among, fit_kind};
use crate::tui::pane::{Context, Cursor, Pane, PaneId, Request};
use crate::tui::row::{Row, fit, pad, width as text_width};
use crate::tui::search::{Query, around};
use crate::workspace::{Comparison, Verdict};

/// Most kinds of two words fit in this many columns.
const USUAL_KIND: usize = 15;

#[derive(Default)]
pub struct ObjectsPane {
    cursor: Cursor,
    render: Option<Arc<Render>>,
    /// The object that the user last chose. It is looked for in each target, so that overlays are easy to compare.
    chosen: Option<Object>,
    /// The row that `chosen` was last looked for at.
    seen: usize,
    /// Whether a save took it away. The cursor goes back to it if a later one brings it back.
    is_chosen_missing: bool,
    wanted: Option<Id>,
    kinds: FxHashSet<SmolStr>,
    longest_name: usize,
    has_namespaces: bool,
    /// A search, and the positions of the objects that it leaves.
    filter: Option<(Query, Vec<usize>)>,
    comparison: Option<Arc<Comparison>>,
    changes: FxHashMap<Id, Change>,
}

/// Whether two objects, of any targets or times, come from one definition.
pub fn are_kin(a: &Object, b: &Object) -> bool {
    a.id() == b.id() || (a.original_id() == b.original_id() && a.birth().layer == b.birth().layer)
}

fn is_match(id: &Id, query: &Query) -> bool {
    match query.text.contains(['/', ' ']) {
        true => query.is_in(&id.label()) || query.is_in(&format!("{} {}", id.gvk.kind, id.name)),
        false => query.is_in(&id.name) || query.is_in(&id.gvk.kind) || query.text == fit_kind(&id.gvk.kind, 0),
    }
}

impl ObjectsPane {
    pub fn seek(&mut self, object: &Id) {
        if self.position(|own| own.id() == object).is_none() {
            self.narrow(None);
            self.seen = self.cursor.row;
        }
        self.wanted = Some(object.clone());
    }

    pub fn wanted_width(&self) -> usize {
        let kind = self.kinds.iter().map(|kind| fit_kind(kind, USUAL_KIND).len()).max().unwrap_or(0);
        kind + self.longest_name + 3
    }

    pub fn current(&self) -> Option<&Object> {
        self.object(self.cursor.row)
    }

    pub fn removal(&self) -> Option<&RemovedObject> {
        let output = self.output()?;
        output.removed.get(self.index_of(self.cursor.row)?.checked_sub(output.objects.len())?)
    }

    fn output(&self) -> Option<&Output> {
        self.render.as_ref()?.outcome.as_ref().ok()
    }

    /// A row's position among all objects, with the dropped ones last.
    fn index_of(&self, row: usize) -> Option<usize> {
        self.filter.as_ref().map_or(Some(row), |(_, kept)| kept.get(row).copied())
    }

    fn apply(&mut self, query: Option<Query>) {
        self.filter = None;
        let kept = |query: &Query| {
            let is_kept = |row: &usize| self.object(*row).is_some_and(|object| is_match(object.id(), query));
            (0..self.row_count()).filter(is_kept).collect()
        };
        self.filter = query.map(|query| (query.clone(), kept(&query)));
    }

    fn object(&self, row: usize) -> Option<&Object> {
        let index = self.index_of(row)?;
        let Output { objects, removed, .. } = self.output()?;
        objects.get(index).or_else(|| Some(&removed.get(index - objects.len())?.object))
    }

    fn position(&self, test: impl Fn(&Object) -> bool) -> Option<usize> {
        (0..self.row_count()).find(|index| self.object(*index).is_some_and(&test))
    }

    fn take(&mut self, render: Option<Arc<Render>>) {
        let is_save = self.render.as_ref().zip(render.as_ref()).is_some_and(|(old, new)| old.target == new.target);
        if is_save && !self.is_chosen_missing {
            self.chosen = self.current().cloned();
        }
        self.render = render;
        let query = self.filter.take().map(|(query, _)| query);
        let objects = self.output().map_or(&[][..], |output| &output.objects);
        let mut namespaces = objects.iter().map(|object| &object.id().namespace).filter(|name| !name.is_empty());
        let has_namespaces = namespaces.next().is_some_and(|first| namespaces.any(|other| other != first));
        let all = (0..self.row_count()).filter_map(|index| self.object(index));
        let kinds = all.map(|object| object.id().gvk.kind.clone()).collect();
        let longest_name = objects.iter().map(|object| object.name().len()).max().unwrap_or(0);
        (self.kinds, self.longest_name, self.has_namespaces) = (kinds, longest_name, has_namespaces);
        self.apply(query);
        self.filter.take_if(|(_, kept)| kept.is_empty());

        let found = self.chosen.as_ref().and_then(|chosen| {
            self.position(|object| object.id() == chosen.id())
                .or_else(|| self.position(|object| are_kin(object, chosen)))
        });
        self.is_chosen_missing = is_save && found.is_none() && self.chosen.is_some();
        if is_save {
            return self
                .cursor
                .move_keeping_line(found.unwrap_or(self.cursor.row.min(self.row_count().saturating_sub(1))));
        }
        let is_workload = |object: &Object| object.root().dig(&["spec", "template", "spec", "containers"]).is_some();
        self.cursor.move_keeping_line(found.or_else(|| self.position(is_workload)).unwrap_or(0));
    }
}

impl Pane for ObjectsPane {
    fn cursor(&mut self) -> &mut Cursor {
        &mut self.cursor
    }

    fn refresh(&mut self, cx: Context) {
        if self.cursor.row != self.seen {
            (self.chosen, self.wanted, self.is_chosen_missing) = (self.current().cloned(), None, false);
        }
        if !same(self.render.as_ref(), cx.selected.state.good.as_ref()) {
            self.take(cx.selected.state.good.clone());
        }
        if let Some(wanted) = self.wanted.take_if(|_| cx.selected.state.latest.is_some()) {
            let found = self.position(|object| *object.id() == wanted);
            let found = found.or_else(|| self.position(|object| object.all_ids().any(|id| *id == wanted)));
            self.cursor.row = found.unwrap_or(self.cursor.row);
            (self.chosen, self.is_chosen_missing) = (self.current().cloned(), false);
        }
        self.seen = self.cursor.row;

        if !same(self.comparison.as_ref(), cx.selected.comparison.as_ref()) {
            self.comparison = cx.selected.comparison.clone();
            self.changes.clear();
            if let Some(Verdict::Compared(diff)) = self.comparison.as_ref().map(|comparison| &comparison.verdict) {
                for object in diff.objects.iter().filter(|object| object.change != Change::Removed) {
                    self.changes.extend(object.followers.iter().map(|f| (f.object.id().clone(), Change::Changed)));
                    self.changes.entry(object.object.id().clone()).or_insert(object.change);
                }
            }
        }
    }

    fn row_count(&self) -> usize {
        let all = self.output().map_or(0, |output| output.objects.len() + output.removed.len());
        self.filter.as_ref().map_or(all, |(_, kept)| kept.len())
    }

    fn row(&self, index: usize, width: usize, cx: Context) -> Row {
        let (theme, Some(object)) = (cx.theme, self.object(index)) else { return Row::default() };
        let room = width.saturating_sub(self.longest_name + 3).max(width / 3).max(10);
        let column = self.kinds.iter().map(|kind| text_width(&fit_kind(kind, room))).max().unwrap_or(0).min(room);
        let kind = pad(&fit_kind(object.kind(), room), column) + " ";
        if self.output().is_some_and(|output| self.index_of(index) >= Some(output.objects.len())) {
            return Row::of(kind, theme.shadowed).with(object.name(), theme.shadowed).aside("dropped", theme.muted);
        }
        let change = self.changes.get(object.id());
        let room = width.saturating_sub(column + if change.is_some() { 4 } else { 1 }) + self.cursor.left;
        let around = [index.wrapping_sub(1), index + 1];
        let neighbours: Vec<_> = around.iter().filter_map(|row| self.object(*row)).map(Object::name).collect();
        let mut row = if index == self.cursor.row && text_width(object.name()) > room {
            Row::prose(object.name(), Style::new()).gutter(kind, theme.kind)
        } else if object.lineage().generated {
            // A generated name ends in a hash, which says least.
            Row::of(kind, theme.kind).with(fit(object.name(), room), Style::new())
        } else {
            Row::of(kind, theme.kind).with(fit_among(object.name(), &neighbours, room), Style::new())
        };
        let namespace = &object.id().namespace;
        if self.has_namespaces && column + text_width(object.name()) + text_width(namespace) + 5 <= width {
            row = row.aside(namespace.as_str(), theme.muted);
        }
        match change.map(|change| pieces::change_mark(*change, theme)) {
            Some((sign, style)) => row.aside(format!(" {sign}"), style),
            None => row,
        }
    }

    fn matches(&self, index: usize, query: &Query, _: Context) -> bool {
        self.object(index).is_some_and(|object| is_match(object.id(), query))
    }

    fn narrow(&mut self, query: Option<&Query>) {
        if query.is_none() && self.filter.is_none() {
            return;
        }
        let index = self.index_of(self.cursor.row).unwrap_or(0);
        self.apply(query.cloned());
        let row = self.filter.as_ref().map_or(index, |(_, kept)| kept.binary_search(&index).unwrap_or(0));
        self.cursor.move_keeping_line(row);
        // The same row may hold another object now.
        self.seen = usize::MAX;
    }

    fn retreat(&mut self) -> bool {
        let was_narrowed = self.filter.is_some();
        self.narrow(None);
        was_narrowed
    }

    fn total(&self) -> usize {
        self.output()
            .map(|output| output.objects.len())
            .filter(|kept| self.cursor.row < *kept && self.filter.is_none())
            .unwrap_or(self.row_count())
    }

    fn title(&self, cx: Context) -> Vec<Span<'static>> {
        let Some(Output { objects, removed, .. }) = self.output() else { return Vec::new() };
        if let Some((query, kept)) = &self.filter {
            let counts = format!("{} of {} ", kept.len(), objects.len() + removed.len());
            return vec![
                Span::styled(counts, cx.theme.muted),
                Span::styled(format!("/{}", query.text), cx.theme.accent),
            ];
        }
        let dropped = if removed.is_empty() { String::new() } else { format!(", {} dropped", removed.len()) };
        vec![Span::styled(format!("{}{dropped}", objects.len()), cx.theme.muted)]
    }

    fn heading(&self, _: usize, cx: Context) -> Vec<Row> {
        let state = &cx.selected.state;
        match state.error() {
            Some(_) if state.is_stale() => vec![Row::of("✗ stale: the last good render", cx.theme.error)],
            Some(_) if pieces::is_part(cx) => pieces::note("only a part: select a target that uses it", cx),
            Some(problem) => {
                let remedy = problem.need.iter().map(|need| Row::prose(pieces::remedy(need, cx), cx.theme.accent));
                [pieces::message(problem, cx.theme)].into_iter().chain(remedy).collect()
            }
            None if self.row_count() > 0 || cx.selection.target.is_none() => Vec::new(),
            None if state.latest.is_none() => pieces::note("rendering…", cx),
            None => pieces::note("this target renders no objects", cx),
        }
    }

    fn offers(&self, cx: Context) -> Vec<Action> {
        let mut offers = vec![Action::Open];
        offers.extend(pieces::is_deployed_by_another(cx).then_some(Action::Deployer));
        offers.extend((!self.changes.is_empty()).then_some(Action::NextChange));
        offers.extend([
            Action::ShowMatrix,
            Action::Edit,
            Action::NextLayer,
            Action::Missing,
            Action::Compare,
            Action::Promote,
        ]);
        if self.current().is_some() { offers } else { Vec::new() }
    }

    fn act(&mut self, action: Action, _: Context) -> Option<Request> {
        match action {
            Action::Open | Action::Right => return Some(Request::Focus(PaneId::Yaml)),
            Action::Left => return Some(Request::Focus(PaneId::Overlays)),
            Action::NextChange | Action::PreviousChange => {
                let changed = |row: &usize| self.object(*row).is_some_and(|o| self.changes.contains_key(o.id()));
                match around(self.cursor.row, self.row_count(), action == Action::NextChange).find(changed) {
                    Some(row) => self.cursor.row = row,
                    None => return Some(Request::Say("no object has changed".into())),
                }
            }
            _ => {}
        }
        None
    }

    fn place(&self, cx: Context) -> Option<Place> {
        cx.selected.state.error().and_then(|problem| problem.place).or_else(|| self.current()?.place())
    }

    fn value(&self, _: Context) -> Option<String> {
        self.current().map(|object| object.id().label().into())
    }
}
