//! Which edit to a generator's rows brings an object or drops it: a label, a selector, or the row itself.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::{Change, Origin};
use crate::explain::across::differences;
use crate::objects::Object;
use crate::render::{Output, Rows, Selection};
use crate::trace::Place;
use crate::yaml::{Entry, FieldPath, Node, walk_leaves};

/// Each object is held against every selection, so past this many the selectors are not looked into.
const MOST_SELECTIONS: usize = 5_000;

/// The rows of the side that has the objects, beside those of the side that lacks them.
pub(super) struct RowSides<'a> {
    own: &'a Rows,
    other: &'a Rows,
    own_values: Values<'a>,
    other_values: Values<'a>,
}

/// For each parameter and its value, the rows that have it.
type Values<'a> = FxHashMap<(FieldPath, &'a str), Vec<&'a Node>>;

impl<'a> RowSides<'a> {
    pub fn new(own: &'a Output, other: &'a Output) -> Option<Self> {
        let own = own.rows.as_deref()?;
        let other = other.rows.as_deref()?;
        Some(Self { own, other, own_values: values_in(own), other_values: values_in(other) })
    }

    /// `None` where the other side has the object's row too, so that the template is what differs.
    pub fn origin(&self, object: &Object, change: Change) -> Option<Origin> {
        let row = self.own.by_object.get(object.id())?;
        if let Some((selected, passed_over)) = self.turned_selection(row) {
            return match change {
                Change::Added => first_difference(passed_over, selected),
                _ => first_difference(selected, passed_over),
            };
        }
        let place = Some(self.new_part(object, row)?);
        Some(if change == Change::Added { Origin::now(place) } else { Origin::gone(place) })
    }

    /// A selection that let the row through, and that of the same candidate on the other side, which did not.
    fn turned_selection(&self, row: &Node) -> Option<(&'a Selection, &'a Selection)> {
        if self.own.selections.len().max(self.other.selections.len()) > MOST_SELECTIONS {
            return None;
        }
        let leaves = leaves_of(row);
        let is_in_row = |entry: &Entry| {
            leaves.iter().any(|(_, leaf)| leaf.at == entry.value.at && leaf.text() == entry.value.text())
        };
        let mut selected =
            self.own.selections.iter().filter(|own| own.is_selected && identity(own, own).all(is_in_row));
        selected.find_map(|own| {
            let is_turned = |other: &&Selection| {
                !other.is_selected && is_same_candidate(own, other) && !gives_verdict(self.own, other)
            };
            Some((own, self.other.selections.iter().find(is_turned)?))
        })
    }

    /// The line of what only this side has of a row.
    fn new_part(&self, object: &Object, row: &'a Node) -> Option<Place> {
        let leaves = leaves_of(row);
        let key = |(path, leaf): &(FieldPath, &'a Node)| (path.clone(), leaf.text());
        let names_it = |text: &str| {
            !text.is_empty() && [object.name(), &object.id().namespace].iter().any(|name| name.contains(text))
        };
        let new = leaves.iter().filter(|leaf| names_it(leaf.1.text()) && !self.other_values.contains_key(&key(leaf)));
        // A new cluster is in more rows than the folders that it brings, and is written apart from the template.
        let template = object.place().map(|place| place.file);
        let rank = |leaf: &&(FieldPath, &'a Node)| {
            (Reverse(self.own_values[&key(leaf)].len()), leaf.1.at.map(|at| at.file) == template)
        };
        if let Some((_, leaf)) = new.min_by_key(rank) {
            return leaf.at;
        }
        // A row can also be a new mix of values that others have.
        let alike = leaves.iter().map(|leaf| self.other_values.get(&key(leaf)).map_or(&[][..], Vec::as_slice));
        let is_known = alike.min_by_key(|rows| rows.len())?.iter().any(|other| other.same_value(row));
        row.at.filter(|_| !is_known && self.own.by_object.len() > self.other.by_object.len())
    }
}

fn leaves_of(row: &Node) -> Vec<(FieldPath, &Node)> {
    let mut leaves = Vec::new();
    walk_leaves(row, |path, leaf| leaves.push((path.clone(), leaf)));
    leaves
}

fn values_in(rows: &Rows) -> Values<'_> {
    let mut values = Values::default();
    for row in rows.by_object.values() {
        walk_leaves(row, |path, leaf| values.entry((path.clone(), leaf.text())).or_default().push(row));
    }
    values
}

/// The part of a candidate that neither of two selectors tests.
fn identity<'a>(of: &'a Selection, other: &'a Selection) -> impl Iterator<Item = &'a Entry> {
    let is_tested = |entry: &&Entry| of.keys.contains(&entry.key.text) || other.keys.contains(&entry.key.text);
    of.candidate.entries().iter().filter(move |entry| !is_tested(entry))
}

fn is_same_candidate(one: &Selection, other: &Selection) -> bool {
    fn spelled(entry: &Entry) -> (&str, &str) {
        (&entry.key.text, entry.value.text())
    }
    identity(one, other).map(spelled).eq(identity(other, one).map(spelled))
}

/// Whether these rows have the very same selection, which is then no news.
fn gives_verdict(rows: &Rows, selection: &Selection) -> bool {
    let is_same = |own: &Selection| {
        own.candidate.same_value(&selection.candidate) && own.selector.same_value(&selection.selector)
    };
    rows.selections.iter().any(is_same)
}

/// In the selector, or else in what it tests.
fn first_difference(old: &Selection, new: &Selection) -> Option<Origin> {
    let mut first = None;
    for sides in [[&old.selector, &new.selector], [&old.candidate, &new.candidate]] {
        differences(&sides.map(Some), &mut FieldPath::default(), true, &mut |_, values| {
            first.get_or_insert(match values[1] {
                Some(new) => Origin::now(new.at),
                None => Origin::gone(values[0].and_then(|old| old.at)),
            });
        });
    }
    first.filter(|origin| origin.place().is_some())
}
