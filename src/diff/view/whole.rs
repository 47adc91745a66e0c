//! A change as the lines of the printed object: unified, or side by side.

use rustc_hash::FxHashMap;

use super::hunks::{Run, hunks};
use super::{Body, Line, Options, Role, Text, View};
use crate::diff::{Change, FieldChange, ObjectChange};
use crate::render::secrets::{mask, mask_pair};
use crate::yaml::{FieldPath, Layout, Segment};

const CONTEXT: usize = 3;

struct Printed<'a> {
    change: &'a ObjectChange,
    /// The old side and the new.
    layouts: [Layout; 2],
    by_path: FxHashMap<&'a [Segment], &'a FieldChange>,
}

pub(super) fn changes(change: &ObjectChange, options: Options) -> Vec<Line> {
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
    let printed = Printed { change, layouts, by_path };
    let [old, new] = printed.layouts.each_ref().map(|layout| layout.text.split_terminator('\n').collect::<Vec<_>>());
    hunks(&old, &new, CONTEXT).into_iter().flat_map(|hunk| printed.hunk(hunk, options.view)).collect()
}

impl<'a> Printed<'a> {
    /// A hunk opens with a line for each field that changes in it, which names the cause.
    fn hunk(&self, runs: Vec<Run>, view: View) -> Vec<Line> {
        let (mut fields, mut lines) = (Vec::<&FieldChange>::new(), Vec::new());
        for run in runs {
            let changed = run.changed;
            let mut add = |is_new: bool, at: usize, body: Body| {
                let layout = &self.layouts[usize::from(is_new)];
                let path = layout.field_at(at).map(|field| layout.path(field)).unwrap_or_default();
                let field = self.change_at(&path).filter(|_| changed);
                fields.extend(field.filter(|field| !fields.iter().any(|known| std::ptr::eq(*known, *field))));
                let origin = field.map_or(self.change.origin, |field| field.origin);
                lines.push(Line { body, ..Line::new(0, Text::default(), &path, origin) });
            };
            if view == View::SideBySide {
                for row in run.rows {
                    let (is_new, at) =
                        (row.new.is_some(), row.new.as_ref().or(row.old.as_ref()).map_or(0, |side| side.0));
                    add(is_new, at, Body::Split([row.old, row.new].map(|side| side.unwrap_or_default().1)));
                }
            } else {
                run.stacked().for_each(|(at, text)| add(text.sign != Some(Change::Removed), at, Body::Across(text)));
            }
        }
        let opening = |text: Text, field: &FieldPath, origin| Line::new(0, text, field, origin);
        let named = fields.iter().map(|field| {
            let text = Text::of("@@ ", Role::Changed).with(field.path.to_string(), Role::Field);
            opening(text, &field.path, field.origin).naming_origin().starting_change()
        });
        let bare = (fields.is_empty() && self.change.before.is_some()).then(|| {
            opening(Text::of("@@", Role::Changed), &FieldPath::default(), self.change.origin).starting_change()
        });
        named.chain(bare).chain(lines).collect()
    }

    /// The change of this field, or of the nearest that holds it.
    fn change_at(&self, path: &FieldPath) -> Option<&'a FieldChange> {
        (0..=path.0.len()).rev().find_map(|length| self.by_path.get(&path.0[..length]).copied())
    }
}
