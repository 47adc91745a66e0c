//! A change as the lines of the printed object: unified, or side by side.

use rustc_hash::{FxHashMap, FxHashSet};

use super::hunks::{Run, hunks};
use super::{Body, Line, Options, Role, Text, View};
use crate::diff::blame::TextLines;
use crate::diff::{Change, FieldChange, ObjectChange, Origin};
use crate::secrets::{mask, mask_pair};
use crate::yaml::{FieldPath, Layout, Segment};

const CONTEXT: usize = 3;

struct Printed<'a> {
    change: &'a ObjectChange,
    /// The old side and the new.
    layouts: [Layout; 2],
    by_path: FxHashMap<&'a [Segment], &'a FieldChange>,
    /// The strings that were edited in their own files, each with the printed line at which it starts.
    texts: FxHashMap<&'a FieldPath, (TextLines, usize)>,
}

pub(super) fn changes<'a>(change: &'a ObjectChange, options: Options) -> Vec<Line> {
    let root = change.object.root();
    let alone = || Layout::new(&if options.reveal { root.clone() } else { mask(root) });
    let layouts = match (&change.before, change.change) {
        (None, Change::Removed) => [alone(), Layout::default()],
        (None, _) => [Layout::default(), alone()],
        _ if change.fields.is_empty() => return Vec::new(),
        (Some(old), _) if options.reveal => [old.root(), root].map(Layout::new),
        (Some(old), _) => <[_; 2]>::from(mask_pair(old.root(), root)).each_ref().map(Layout::new),
    };
    let by_path = change.fields.iter().map(|field| (field.path.0.as_slice(), field)).collect();
    let text_of = |field: &'a FieldChange| {
        let lines = TextLines::of(field)?;
        let printed = &layouts[1].fields[layouts[1].closest(&field.path)?];
        // Only a literal block is printed line for line.
        let is_literal = printed.lines.len() == printed.node.text().lines().count() + 1;
        is_literal.then_some((&field.path, (lines, printed.lines.start + 1)))
    };
    let texts = change.fields.iter().filter_map(text_of).collect();
    let printed = Printed { change, layouts, by_path, texts };
    let [old, new] = printed.layouts.each_ref().map(|layout| layout.text.split_terminator('\n').collect::<Vec<_>>());
    hunks(&old, &new, CONTEXT).into_iter().flat_map(|hunk| printed.hunk(hunk, options.view)).collect()
}

impl<'a> Printed<'a> {
    /// A hunk opens with a line for each field that changes in it, which names the cause.
    fn hunk(&self, runs: Vec<Run>, view: View) -> Vec<Line> {
        let mut fields = Vec::new();
        let mut named = FxHashSet::default();
        let mut lines = Vec::new();
        for run in runs {
            let changed = run.changed;
            let start = run.start;
            // Each side of a line leads to its field; the later one stands for the line.
            let mut add = |sides: [Option<usize>; 2], body: Body| {
                let mut line =
                    Line { body, ..Line::new(0, Text::default(), &FieldPath::default(), self.change.origin) };
                for (layout, at) in self.layouts.iter().zip(sides) {
                    let Some(field) = at.and_then(|at| layout.field_at(at)) else { continue };
                    line.field = layout.path(field);
                    if let Some(field) = self.change_at(&line.field).filter(|_| changed) {
                        line.origin = self.origin_at(field, sides[1].unwrap_or(start));
                        fields.extend(named.insert(&field.path).then_some((field, line.origin)));
                    }
                }
                lines.push(line);
            };
            if view == View::SideBySide {
                for sides in run.rows.into_iter().map(|row| [row.old, row.new]) {
                    let positions = sides.each_ref().map(|side| side.as_ref().map(|(at, _)| *at));
                    add(positions, Body::Split(sides.map(|side| side.unwrap_or_default().1)));
                }
            } else {
                for (at, text) in run.stacked() {
                    let sides = if text.sign == Some(Change::Removed) { [Some(at), None] } else { [None, Some(at)] };
                    add(sides, Body::Across(text));
                }
            }
        }
        let opening = |text: Text, field: &FieldPath, origin| Line::new(0, text, field, origin);
        let causes = fields.iter().map(|(field, origin)| {
            let text = Text::of("@@ ", Role::Changed).with(field.path.to_string(), Role::Field);
            opening(text, &field.path, *origin).naming_origin().starting_change()
        });
        let bare = (fields.is_empty() && self.change.before.is_some()).then(|| {
            opening(Text::of("@@", Role::Changed), &FieldPath::default(), self.change.origin).starting_change()
        });
        causes.chain(bare).chain(lines).collect()
    }

    fn origin_at(&self, field: &FieldChange, printed_line: usize) -> Origin {
        let text = self.texts.get(&field.path);
        text.map_or(field.origin, |(lines, start)| lines.origin(printed_line.saturating_sub(*start)))
    }

    /// The change of this field, or of the nearest that holds it.
    fn change_at(&self, path: &FieldPath) -> Option<&'a FieldChange> {
        (0..=path.0.len()).rev().find_map(|length| self.by_path.get(&path.0[..length]).copied())
    }
}
