//! The rows of the Diff pane. An object or an edit takes one row until it comes near the screen, and only then is laid out.

use std::sync::{Arc, LazyLock};

use indexmap::IndexMap;
use rustc_hash::FxHashSet;

use crate::diff::view::{self, Line, Options, View};
use crate::diff::{Diff, Edit, ObjectChange, Origin, TargetDiff, edits, mark_bases};
use crate::objects::Id;
use crate::render::Target;
use crate::trace::Problem;
use crate::tui::pane::Cursor;
use crate::workspace::{Comparison, Graph, Verdict};

/// How many rows are kept ready on each side of the cursor: more than a screen.
const READY: usize = 150;
/// Above the edits, more targets than this that have the same news share a row.
const MOST_ROWS_ALIKE: usize = 3;

#[derive(Default)]
pub(super) struct List {
    comparisons: Vec<Arc<Comparison>>,
    options: Options,
    /// The comparisons whose changes are listed under an earlier one.
    repeats: FxHashSet<usize>,
    /// In the view by causes, with which of the comparisons are of bases.
    edits: Vec<Edit>,
    bases: Vec<bool>,
    sections: Vec<Section>,
    /// For each section, the row after its last.
    ends: Vec<usize>,
    all_folded: bool,
    /// The objects that are folded, or with `all_folded` the ones that are not.
    toggled: FxHashSet<Key>,
}

struct Section {
    comparison: usize,
    content: Content,
    /// The heading and the lines below it.
    lines: Option<Vec<Line>>,
    folded: bool,
}

#[derive(Clone, Copy)]
enum Content {
    /// The target's own row, with its problem. It stands for `more` others as well.
    Target {
        more: usize,
    },
    Object(usize),
    Edit(usize),
}

/// A section, in terms that outlive a new comparison.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Key {
    Target(Target),
    Object(Target, Id),
    Edit(Origin),
}

pub(super) enum Item<'a> {
    Target { is_repeat: bool, more: usize },
    Problem(&'a Problem),
    Line { change: &'a ObjectChange, line: Box<Line>, is_heading: bool, hidden: bool },
}

/// A row, in terms that outlive a new comparison.
pub(super) struct Anchor {
    key: Key,
    offset: usize,
}

fn diff(comparison: &Comparison) -> Option<&Diff> {
    match &comparison.verdict {
        Verdict::Compared(diff) => Some(diff),
        _ => None,
    }
}

fn objects(comparison: &Comparison) -> &[ObjectChange] {
    diff(comparison).map_or(&[], |diff| &diff.objects)
}

fn problem(comparison: &Comparison) -> Option<&Problem> {
    match &comparison.verdict {
        Verdict::Broken(problem) | Verdict::NoBaseline(problem) => Some(problem),
        _ => None,
    }
}

impl List {
    pub fn shows(&self, comparisons: &[Arc<Comparison>], options: Options) -> bool {
        self.options == options && self.comparisons.iter().map(Arc::as_ptr).eq(comparisons.iter().map(Arc::as_ptr))
    }

    pub fn replace(&mut self, comparisons: Vec<Arc<Comparison>>, graph: &Graph, options: Options) {
        self.comparisons = comparisons;
        self.options = options;
        self.repeats.clear();
        self.edits.clear();
        let contents = if options.view == View::Causes { self.by_cause(graph) } else { self.by_target() };
        let section = |(comparison, content)| Section { comparison, content, lines: None, folded: false };
        self.sections = contents.into_iter().map(section).collect();
        self.apply_folds();
    }

    /// The targets that change just as the first changed one does follow it, at one row each.
    fn by_target(&mut self) -> Vec<(usize, Content)> {
        let diffs = || self.comparisons.iter().enumerate().filter_map(|(at, own)| Some((at, diff(own)?)));
        let first_changed = diffs().find(|(_, own)| own.counts().differs());
        self.repeats = first_changed.map_or(FxHashSet::default(), |(model, changes)| {
            diffs().filter(|(at, own)| *at > model && own.repeats(changes)).map(|(at, _)| at).collect()
        });
        let model = first_changed.map_or(0, |(model, _)| model);
        let mut order: Vec<_> = (0..self.comparisons.len()).collect();
        order.sort_by_key(|at| *at > model && !self.repeats.contains(at));
        let mut contents = Vec::new();
        for at in order {
            contents.push((at, Content::Target { more: 0 }));
            if !self.repeats.contains(&at) {
                contents.extend((0..objects(&self.comparisons[at]).len()).map(|object| (at, Content::Object(object))));
            }
        }
        contents
    }

    /// The targets first, those that are unknown before the deployed ones and the bases, and then each edited line.
    fn by_cause(&mut self, graph: &Graph) -> Vec<(usize, Content)> {
        self.bases = self.comparisons.iter().map(|own| graph.is_base(&own.target)).collect();
        let mut targets = self.reviewed();
        mark_bases(&mut targets);
        let edits = edits(&targets);
        let bases = targets.iter().map(|target| target.is_base).collect();
        self.edits = edits;
        self.bases = bases;

        let mut groups: IndexMap<_, Vec<usize>> = IndexMap::new();
        for (at, comparison) in self.comparisons.iter().enumerate() {
            let news =
                (diff(comparison).map(|diff| diff.counts().to_string()), problem(comparison).map(|it| &it.message));
            let fate = (comparison.is_deleted, comparison.before.is_none());
            groups.entry((problem(comparison).is_none(), self.bases[at], news, fate)).or_default().push(at);
        }
        groups.sort_by_cached_key(|(is_known, is_base, ..), _| (*is_known, *is_base));
        let mut contents = Vec::new();
        for ((is_known, ..), group) in groups {
            if group.len() > MOST_ROWS_ALIKE || !is_known {
                contents.push((group[0], Content::Target { more: group.len() - 1 }));
            } else {
                contents.extend(group.into_iter().map(|at| (at, Content::Target { more: 0 })));
            }
        }
        let edit = |(index, edit): (usize, &Edit)| (edit.effects[0].objects[0].target, Content::Edit(index));
        contents.extend(self.edits.iter().enumerate().map(edit));
        contents
    }

    fn reviewed(&self) -> Vec<TargetDiff<'_>> {
        static NOTHING: LazyLock<Diff> = LazyLock::new(Diff::default);
        let targets = self.comparisons.iter().zip(&self.bases).map(|(own, is_base)| TargetDiff {
            target: &own.target,
            diff: diff(own).unwrap_or(&NOTHING),
            is_base: *is_base && self.comparisons.len() > 1,
            is_whole: own.is_deleted || own.before.is_none(),
        });
        targets.collect()
    }

    pub fn len(&self) -> usize {
        self.ends.last().copied().unwrap_or(0)
    }

    pub fn has_objects(&self) -> bool {
        self.sections.iter().any(|section| !matches!(section.content, Content::Target { .. }))
    }

    pub fn at(&self, row: usize) -> Option<(&Comparison, Item<'_>)> {
        let (index, offset) = self.locate(row)?;
        let section = &self.sections[index];
        let comparison = &*self.comparisons[section.comparison];
        let line = match (&section.lines, section.content) {
            (_, Content::Target { more }) => {
                let own = Item::Target { is_repeat: self.repeats.contains(&section.comparison), more };
                return Some((comparison, problem(comparison).filter(|_| offset > 0).map_or(own, Item::Problem)));
            }
            (Some(lines), _) => lines[offset].clone(),
            (None, Content::Object(object)) => view::heading(&objects(comparison)[object]),
            (None, Content::Edit(edit)) => view::edit_heading(&self.edits[edit], &self.reviewed()),
        };
        let (comparison, object) = match (line.subject, section.content) {
            (Some(subject), _) => (&*self.comparisons[subject.target], subject.object),
            (None, Content::Object(object)) => (comparison, object),
            _ => return None,
        };
        let change = &objects(comparison)[object];
        Some((comparison, Item::Line { change, line: Box::new(line), is_heading: offset == 0, hidden: section.folded }))
    }

    /// Lays out what the screen may show. The cursor keeps its row's content and its height on the screen.
    pub fn lay_out_around(&mut self, cursor: &mut Cursor) {
        let Some((own, offset)) = self.locate(cursor.row.min(self.len().saturating_sub(1))) else { return };
        let mut grew = self.lay_out(own);
        let own_rows_below = self.height(own) - offset;
        for (mut ready, mut indices) in [
            (own_rows_below, Box::new(own + 1..self.sections.len()) as Box<dyn Iterator<Item = usize>>),
            (offset, Box::new((0..own).rev())),
        ] {
            while let Some(index) = indices.next().filter(|_| ready < READY) {
                grew |= self.lay_out(index);
                ready += self.height(index);
            }
        }
        if grew {
            self.count_rows();
            let above = cursor.row.saturating_sub(cursor.top);
            cursor.row = self.start(own) + offset;
            cursor.top = cursor.row.saturating_sub(above);
        }
    }

    /// The row at which the next change starts, or the one before.
    pub fn next_change(&mut self, row: usize, forward: bool) -> Option<usize> {
        let (mut index, offset) = self.locate(row)?;
        let mut offset = Some(offset);
        loop {
            if self.lay_out(index) {
                self.count_rows();
            }
            let section = &self.sections[index];
            let starts = |at: &usize| match &section.lines {
                _ if section.folded => true,
                Some(lines) => lines[*at].starts_change,
                None => *at > 0 || self.repeats.contains(&section.comparison),
            };
            let mut rows = (0..self.height(index)).filter(starts);
            let found = match forward {
                true => rows.find(|at| offset.is_none_or(|offset| *at > offset)),
                false => rows.rfind(|at| offset.is_none_or(|offset| *at < offset)),
            };
            if let Some(found) = found {
                return Some(self.start(index) + found);
            }
            index =
                index.checked_add_signed(if forward { 1 } else { -1 }).filter(|next| *next < self.sections.len())?;
            offset = None;
        }
    }

    /// Folds, unfolds or with `None` toggles the object at `row`, and returns the row for the cursor.
    pub fn fold(&mut self, row: usize, folded: Option<bool>) -> usize {
        let Some((index, _)) = self.locate(row) else { return row };
        let key = self.key(index);
        if folded == Some(self.sections[index].folded) || matches!(key, Key::Target(_)) {
            return row;
        }
        if !self.toggled.remove(&key) {
            self.toggled.insert(key);
        }
        self.apply_folds();
        self.start(index)
    }

    pub fn fold_all(&mut self, row: usize, folded: bool) -> usize {
        let own = self.locate(row);
        (self.all_folded, self.toggled) = (folded, FxHashSet::default());
        self.apply_folds();
        own.map_or(0, |(index, _)| self.start(index))
    }

    pub fn anchor(&self, row: usize) -> Option<Anchor> {
        let (index, offset) = self.locate(row)?;
        Some(Anchor { key: self.key(index), offset })
    }

    pub fn find(&mut self, anchor: &Anchor) -> Option<usize> {
        let index = (0..self.sections.len()).find(|index| self.key(*index) == anchor.key)?;
        self.lay_out(index);
        self.count_rows();
        Some(self.start(index) + anchor.offset.min(self.height(index) - 1))
    }

    fn key(&self, index: usize) -> Key {
        let section = &self.sections[index];
        let comparison = &self.comparisons[section.comparison];
        match section.content {
            Content::Target { .. } => Key::Target(comparison.target.clone()),
            Content::Object(at) => {
                Key::Object(comparison.target.clone(), objects(comparison)[at].object.original_id().clone())
            }
            Content::Edit(at) => Key::Edit(self.edits[at].origin),
        }
    }

    /// Whether that was still to do.
    fn lay_out(&mut self, index: usize) -> bool {
        let section = &self.sections[index];
        let (heading, below) = match section.content {
            _ if section.lines.is_some() || section.folded => return false,
            Content::Target { .. } => return false,
            Content::Object(at) => {
                let change = &objects(&self.comparisons[section.comparison])[at];
                (view::heading(change), view::lines(change, self.options))
            }
            Content::Edit(at) => {
                let edit = &self.edits[at];
                let targets = self.reviewed();
                (view::edit_heading(edit, &targets), view::edit_lines(edit, &targets, None, self.options))
            }
        };
        self.sections[index].lines = Some(std::iter::once(heading).chain(below).collect());
        true
    }

    fn apply_folds(&mut self) {
        for index in 0..self.sections.len() {
            let toggled = !self.toggled.is_empty() && self.toggled.contains(&self.key(index));
            let section = &mut self.sections[index];
            section.folded = !matches!(section.content, Content::Target { .. }) && self.all_folded != toggled;
        }
        self.count_rows();
    }

    fn height(&self, index: usize) -> usize {
        let section = &self.sections[index];
        match (&section.lines, section.content) {
            (_, Content::Target { .. }) => 1 + usize::from(problem(&self.comparisons[section.comparison]).is_some()),
            (Some(lines), _) if !section.folded => lines.len(),
            _ => 1,
        }
    }

    fn count_rows(&mut self) {
        let add = |end: &mut usize, index| {
            *end += self.height(index);
            Some(*end)
        };
        self.ends = (0..self.sections.len()).scan(0, add).collect();
    }

    fn start(&self, index: usize) -> usize {
        index.checked_sub(1).map_or(0, |before| self.ends[before])
    }

    /// The section that holds a row, and the row's position in it.
    fn locate(&self, row: usize) -> Option<(usize, usize)> {
        let index = self.ends.partition_point(|end| *end <= row);
        (index < self.ends.len()).then(|| (index, row - self.start(index)))
    }
}
