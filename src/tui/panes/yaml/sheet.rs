//! An object printed, with what the gutter says of each line. It is made off the thread that draws.

use std::hash::BuildHasher;
use std::sync::Arc;

use rustc_hash::{FxBuildHasher, FxHashMap};
use similar::{Algorithm, DiffTag, capture_diff_slices};

use crate::diff::Change;
use crate::explain::{Explainer, LayerNames};
use crate::objects::Object;
use crate::render::Output;
use crate::secrets;
use crate::trace::Cancel;
use crate::tui::background::same;
use crate::workspace::{Comparison, Verdict};
use crate::yaml::{FieldPath, Layout, Node, PlacedField, Segment};

/// All that a sheet depends on.
#[derive(Clone)]
pub struct Subject {
    pub object: Object,
    pub stage: Option<usize>,
    pub comparison: Option<Arc<Comparison>>,
    pub reveal: bool,
}

impl PartialEq for Subject {
    fn eq(&self, other: &Self) -> bool {
        self.object.shares(&other.object)
            && (self.stage, self.reveal) == (other.stage, other.reveal)
            && same(self.comparison.as_ref(), other.comparison.as_ref())
    }
}

/// A field's path as a number, by which folds outlast a new render.
pub type PathKey = u64;

pub struct Sheet {
    pub subject: Subject,
    pub layout: Layout,
    pub layers: LayerNames,
    /// For each of the layout's fields.
    pub keys: Vec<PathKey>,
    /// By line.
    pub marks: Vec<Option<Change>>,
    /// What the shown layer removed.
    pub removed: Vec<FieldPath>,
}

fn key_below(parent: PathKey, segment: &Segment) -> PathKey {
    FxBuildHasher.hash_one((parent, segment))
}

pub fn key_of(path: &FieldPath) -> PathKey {
    path.0.iter().fold(0, key_below)
}

impl Sheet {
    pub fn new(subject: Subject, cancel: &Cancel) -> Self {
        let Subject { object, stage, reveal, .. } = &subject;
        let snapshot = stage.and_then(|stage| Explainer::new(&Output::default(), *reveal).snapshot(object, stage));
        let (root, changes, removed) = match snapshot {
            Some(snapshot) => {
                let before = stage.and_then(|stage| object.stages().get(stage.checked_sub(1)?));
                let change = |path: FieldPath| {
                    let is_old = before.is_some_and(|before| path.find(&before.root).is_some());
                    (path, if is_old { Change::Changed } else { Change::Added })
                };
                (snapshot.root, snapshot.changed.into_iter().map(change).collect(), snapshot.removed)
            }
            None if *reveal => (object.root().clone(), subject.changes(), Vec::new()),
            None => (secrets::mask(object.root()), subject.changes(), Vec::new()),
        };

        let layout = Layout::new(&root);
        let mut keys = Vec::with_capacity(layout.fields.len());
        for field in &layout.fields {
            keys.push(key_below(field.parent.map_or(0, |parent| keys[parent]), &field.segment));
        }
        let mut marks = vec![None; layout.line_count()];
        let index: FxHashMap<_, _> = keys.iter().copied().zip(0..).filter(|_| !changes.is_empty()).collect();
        let earlier = subject.earlier_root();
        for (path, change) in changes.iter().take_while(|_| !cancel.is_cancelled()) {
            let exact = index.get(&key_of(path)).copied();
            let Some(field) = exact.or_else(|| layout.closest(path)).map(|field| &layout.fields[field]) else {
                continue;
            };
            let old = earlier.and_then(|root| path.find(root)).filter(|_| *change == Change::Changed);
            if let (Some(old), Some(start), Some(new)) = (old, text_start(field), path.find(subject.root())) {
                mark_lines(&mut marks[start..field.lines.end], old.text(), new.text());
                continue;
            }
            // What is gone leaves its mark on the line that held it.
            let end = if *change == Change::Removed { field.lines.start + 1 } else { field.lines.end };
            marks.iter_mut().take(end).skip(field.lines.start).for_each(|mark| *mark = Some(*change));
        }
        Self { layers: LayerNames::of(object), subject, layout, keys, marks, removed }
    }

    /// The outermost field that starts on a line and goes on below it.
    pub fn foldable_at(&self, line: usize) -> Option<usize> {
        let on_line = |field: &usize| self.layout.fields[*field].lines.start == line;
        self.holders(line).take_while(on_line).last().filter(|field| self.layout.fields[*field].lines.len() > 1)
    }

    /// The fields that a line is part of, innermost first.
    pub fn holders(&self, line: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.layout.field_at(line), |field| self.layout.fields[*field].parent)
    }
}

/// The first printed line of a text that is printed line for line.
pub fn text_start(field: &PlacedField) -> Option<usize> {
    let lines = field.node.text().lines().count();
    (lines > 0 && field.lines.len() == lines + 1).then_some(field.lines.start + 1)
}

/// Marks the lines of `new` that differ. Lines that are gone mark the one that follows them.
fn mark_lines(marks: &mut [Option<Change>], old: &str, new: &str) {
    let [old, new] = [old, new].map(|text| text.lines().collect::<Vec<_>>());
    for op in capture_diff_slices(Algorithm::Myers, &old, &new) {
        let (change, lines) = match op.as_tag_tuple() {
            (DiffTag::Equal, ..) => continue,
            (DiffTag::Insert, _, lines) => (Change::Added, lines),
            (DiffTag::Replace, _, lines) => (Change::Changed, lines),
            (DiffTag::Delete, _, lines) => (Change::Removed, lines.start.min(marks.len() - 1)..lines.start + 1),
        };
        marks.iter_mut().take(lines.end).skip(lines.start).for_each(|mark| *mark = Some(change));
    }
}

impl Subject {
    fn root(&self) -> &Node {
        self.stage.and_then(|stage| self.object.stages().get(stage)).map_or(self.object.root(), |stage| &stage.root)
    }

    /// The object as the layer before left it, or else as the baseline has it.
    fn earlier_root(&self) -> Option<&Node> {
        if let Some(stage) = self.stage {
            return Some(&self.object.stages().get(stage.checked_sub(1)?)?.root);
        }
        let Verdict::Compared(diff) = &self.comparison.as_ref()?.verdict else { return None };
        diff.objects.iter().find(|change| change.object.id() == self.object.id())?.before.as_ref().map(Object::root)
    }

    /// The object's changes since the baseline.
    fn changes(&self) -> Vec<(FieldPath, Change)> {
        let Some(Verdict::Compared(diff)) = self.comparison.as_ref().map(|comparison| &comparison.verdict) else {
            return Vec::new();
        };
        let id = self.object.id();
        let own = diff.objects.iter().filter(|change| change.object.id() == id);
        let followers = diff.objects.iter().flat_map(|change| &change.followers).filter(|f| f.object.id() == id);
        let fields = own.clone().flat_map(|change| &change.fields).chain(followers.map(|follower| &follower.field));
        let changes = fields.map(|field| match (&field.before, &field.after) {
            (None, _) => (field.path.clone(), Change::Added),
            (_, None) => (FieldPath(field.path.0[..field.path.0.len().saturating_sub(1)].to_vec()), Change::Removed),
            _ => (field.path.clone(), Change::Changed),
        });
        let overridden = own.flat_map(|change| &change.overridden).filter(|overridden| overridden.kept.is_some());
        overridden.map(|overridden| (overridden.edit.path.clone(), Change::Overridden)).chain(changes).collect()
    }
}
