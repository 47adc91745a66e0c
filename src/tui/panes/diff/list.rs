//! The rows of the Diff pane. An object takes one row until it comes near the screen, and only then is laid out.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use crate::diff::view::{self, Line, Options};
use crate::diff::{Diff, ObjectChange};
use crate::objects::Id;
use crate::render::Target;
use crate::trace::Problem;
use crate::tui::pane::Cursor;
use crate::workspace::{Comparison, Verdict};

/// How many rows are kept ready on each side of the cursor: more than a screen.
const READY: usize = 150;

#[derive(Default)]
pub(super) struct List {
    comparisons: Vec<Arc<Comparison>>,
    options: Options,
    /// The comparisons whose changes are listed under an earlier one.
    repeats: FxHashSet<usize>,
    sections: Vec<Section>,
    /// For each section, the row after its last.
    ends: Vec<usize>,
    all_folded: bool,
    /// The objects that are folded, or with `all_folded` the ones that are not.
    toggled: FxHashSet<(Target, Id)>,
}

struct Section {
    comparison: usize,
    /// `None` is the target's own row, with its problem.
    object: Option<usize>,
    /// The heading and the lines below it.
    lines: Option<Vec<Line>>,
    folded: bool,
}

pub(super) enum Item<'a> {
    Target { is_repeat: bool },
    Problem(&'a Problem),
    Line { change: &'a ObjectChange, line: Box<Line>, is_heading: bool, hidden: bool },
}

/// A row, in terms that outlive a new comparison.
pub(super) struct Anchor {
    target: Target,
    object: Option<Id>,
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

    /// The targets that change just as the first changed one does follow it, at one row each.
    pub fn replace(&mut self, comparisons: Vec<Arc<Comparison>>, options: Options) {
        let diffs = || comparisons.iter().enumerate().filter_map(|(at, own)| Some((at, diff(own)?)));
        let first_changed = diffs().find(|(_, own)| own.counts().differs());
        self.repeats = first_changed.map_or(FxHashSet::default(), |(model, changes)| {
            diffs().filter(|(at, own)| *at > model && own.repeats(changes)).map(|(at, _)| at).collect()
        });
        let model = first_changed.map_or(0, |(model, _)| model);
        let mut order: Vec<_> = (0..comparisons.len()).collect();
        order.sort_by_key(|at| *at > model && !self.repeats.contains(at));
        let sections = order.into_iter().flat_map(|comparison| {
            let listed = if self.repeats.contains(&comparison) { 0 } else { objects(&comparisons[comparison]).len() };
            let objects = std::iter::once(None).chain((0..listed).map(Some));
            objects.map(move |object| Section { comparison, object, lines: None, folded: false })
        });
        (self.sections, self.comparisons, self.options) = (sections.collect(), comparisons, options);
        self.apply_folds();
    }

    pub fn len(&self) -> usize {
        self.ends.last().copied().unwrap_or(0)
    }

    pub fn has_objects(&self) -> bool {
        self.sections.len() > self.comparisons.len()
    }

    pub fn at(&self, row: usize) -> Option<(&Comparison, Item<'_>)> {
        let (index, offset) = self.locate(row)?;
        let section = &self.sections[index];
        let comparison = &*self.comparisons[section.comparison];
        let item = match self.change(index) {
            Some(change) => {
                let line = section.lines.as_ref().map_or_else(|| view::heading(change), |lines| lines[offset].clone());
                Item::Line { change, line: Box::new(line), is_heading: offset == 0, hidden: section.folded }
            }
            None => problem(comparison)
                .filter(|_| offset > 0)
                .map_or(Item::Target { is_repeat: self.repeats.contains(&section.comparison) }, Item::Problem),
        };
        Some((comparison, item))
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
        let Some((index, key)) = self.locate(row).and_then(|(index, _)| Some((index, self.key(index)?))) else {
            return row;
        };
        if folded == Some(self.sections[index].folded) {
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
        let object = self.change(index).map(|change| change.object.original_id().clone());
        Some(Anchor { target: self.target(index).clone(), object, offset })
    }

    pub fn find(&mut self, anchor: &Anchor) -> Option<usize> {
        let is_it = |index: &usize| {
            self.change(*index).map(|change| change.object.original_id()) == anchor.object.as_ref()
                && *self.target(*index) == anchor.target
        };
        let index = (0..self.sections.len()).find(is_it)?;
        self.lay_out(index);
        self.count_rows();
        Some(self.start(index) + anchor.offset.min(self.height(index) - 1))
    }

    fn target(&self, index: usize) -> &Target {
        &self.comparisons[self.sections[index].comparison].target
    }

    fn change(&self, index: usize) -> Option<&ObjectChange> {
        let section = &self.sections[index];
        objects(&self.comparisons[section.comparison]).get(section.object?)
    }

    fn key(&self, index: usize) -> Option<(Target, Id)> {
        Some((self.target(index).clone(), self.change(index)?.object.original_id().clone()))
    }

    /// Whether that was still to do.
    fn lay_out(&mut self, index: usize) -> bool {
        let section = &self.sections[index];
        let Some(change) = self.change(index).filter(|_| section.lines.is_none() && !section.folded) else {
            return false;
        };
        let lines = std::iter::once(view::heading(change)).chain(view::lines(change, self.options)).collect();
        self.sections[index].lines = Some(lines);
        true
    }

    fn apply_folds(&mut self) {
        for index in 0..self.sections.len() {
            let toggled = !self.toggled.is_empty() && self.key(index).is_some_and(|key| self.toggled.contains(&key));
            self.sections[index].folded = self.sections[index].object.is_some() && self.all_folded != toggled;
        }
        self.count_rows();
    }

    fn height(&self, index: usize) -> usize {
        let section = &self.sections[index];
        match (&section.lines, section.object) {
            (_, None) => 1 + usize::from(problem(&self.comparisons[section.comparison]).is_some()),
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
