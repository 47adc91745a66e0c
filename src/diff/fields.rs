//! Walking two versions of an object side by side.

use std::collections::BTreeMap;

use super::pairing::Pair;
use super::{FieldChange, Origin, OverriddenEdit, Sides, blame, items, overridden};
use crate::objects::{Object, Schema, ShapeId};
use crate::yaml::{FieldPath, Node, Removal, Segment, Value, item_segments, sorted_entries};

pub(super) struct Walk<'a> {
    pub fields: Vec<FieldChange>,
    pub overridden: Vec<OverriddenEdit>,
    /// The new side.
    pub object: &'a Object,
    pub path: FieldPath,
    sides: Sides,
}

impl<'a> Walk<'a> {
    pub fn new(object: &'a Object, path: FieldPath, sides: Sides) -> Self {
        Self { fields: Vec::new(), overridden: Vec::new(), object, path, sides }
    }

    pub fn over(old: &Object, new: &'a Object, sides: Sides) -> Self {
        let mut walk = Self::new(new, FieldPath::default(), sides);
        if !walk.is_untouched(old.root(), new.root()) {
            walk.differing(old.root(), new.root(), Schema::builtin().shape_of(new.root()));
        }
        walk
    }

    /// Compares the field at the current path, which either side may lack.
    pub fn field(&mut self, old: Option<&Node>, new: Option<&Node>, shape: Option<ShapeId>) {
        match (old, new) {
            (Some(old), Some(new)) if !self.is_untouched(old, new) => self.differing(old, new, shape),
            (Some(old), None) => {
                self.one_sided(old, &|node| (Some(node.clone()), None, Origin::gone(blame::of_presence(node))))
            }
            (None, Some(new)) => {
                self.one_sided(new, &|node| (None, Some(node.clone()), Origin::now(blame::of_presence(node))))
            }
            _ => {}
        }
    }

    /// The quick test that nearly everything passes. It allocates nothing.
    fn is_untouched(&self, old: &Node, new: &Node) -> bool {
        match self.sides {
            Sides::Targets => old.same_value(new),
            Sides::Versions => overridden::same_throughout(old, new),
        }
    }

    fn differing(&mut self, old: &Node, new: &Node, shape: Option<ShapeId>) {
        match (&old.value, &new.value) {
            (Value::Map(_), Value::Map(_)) => self.maps(old, new, shape),
            (Value::List(_), Value::List(_)) => self.lists(old, new, shape),
            _ if old.same_value(new) => {}
            _ => return self.record(Some(old.clone()), Some(new.clone()), blame::of_change(old, new)),
        }
        if self.sides == Sides::Versions {
            self.find_overridden(old, new, shape);
        }
    }

    fn maps(&mut self, old: &Node, new: &Node, shape: Option<ShapeId>) {
        let mut sides: BTreeMap<_, [Option<&Node>; 2]> = BTreeMap::new();
        for (side, node) in [old, new].into_iter().enumerate() {
            node.entries()
                .iter()
                .for_each(|entry| sides.entry(&entry.key.text).or_default()[side] = Some(&entry.value));
        }
        for (key, children) in sides {
            self.path.0.push(Segment::Key(key.clone()));
            match children {
                [Some(child), None] => {
                    let is_it = |removal: &&Removal| Some(&removal.segment) == self.path.0.last();
                    self.removed(child, new.removals().iter().rfind(is_it), old.removals());
                }
                [old, new] => self.field(old, new, Schema::builtin().field(shape, key)),
            }
            self.path.0.pop();
        }
    }

    fn lists(&mut self, old: &Node, new: &Node, shape: Option<ShapeId>) {
        let keys = Schema::builtin().merge_keys(shape).unwrap_or_default();
        let olds = old.items();
        let news = new.items();
        let old_segments = item_segments(olds);
        let new_segments = item_segments(news);
        let pairs = items::pair(olds, news, keys);
        for pair in &pairs {
            self.path.0.push(match *pair {
                Pair::Before(at) => old_segments[at].clone(),
                Pair::Both(_, at) | Pair::After(at) => new_segments[at].clone(),
            });
            match *pair {
                Pair::Both(old, new) => self.field(Some(&olds[old]), Some(&news[new]), shape),
                Pair::After(at) => {
                    self.record(None, Some(news[at].clone()), Origin::now(blame::of_presence(&news[at])))
                }
                Pair::Before(at) => {
                    let removal = removal_of(&olds[at], &old_segments[at], new);
                    let origin = removal_origin(&olds[at], removal, old.removals());
                    self.record(Some(olds[at].clone()), None, origin);
                }
            }
            self.path.0.pop();
        }

        let kept: Vec<_> = pairs.iter().filter_map(Pair::both).collect();
        if let Some(moved) = kept.windows(2).find(|two| two[0].0 > two[1].0) {
            let labels = |list: &[Node]| Node::list(list.iter().map(|item| items::label(item, keys)).collect(), None);
            self.fields.push(FieldChange {
                path: self.path.clone(),
                before: Some(labels(olds)),
                after: Some(labels(news)),
                origin: blame::of_new_order(&olds[moved[0].0], &news[moved[0].1]),
                reordered: true,
            });
        }
    }

    fn removed(&mut self, old: &Node, removal: Option<&Removal>, known: &[Removal]) {
        self.one_sided(old, &|node| (Some(node.clone()), None, removal_origin(node, removal, known)));
    }

    /// A map that only one side has is listed value by value, since each may have a cause of its own.
    fn one_sided(&mut self, node: &Node, describe: &dyn Fn(&Node) -> Described) {
        if node.entries().is_empty() {
            let (before, after, origin) = describe(node);
            return self.record(before, after, origin);
        }
        for entry in sorted_entries(node) {
            self.path.0.push(Segment::Key(entry.key.text.clone()));
            self.one_sided(&entry.value, describe);
            self.path.0.pop();
        }
    }

    fn record(&mut self, before: Option<Node>, after: Option<Node>, origin: Origin) {
        self.fields.push(FieldChange { path: self.path.clone(), before, after, origin, reordered: false });
    }
}

/// The record of an item's deletion from `list`. A position alone does not identify an item.
fn removal_of<'a>(item: &Node, segment: &Segment, list: &'a Node) -> Option<&'a Removal> {
    let by_position = matches!(segment, Segment::Index(_));
    let is_it = |removal: &&Removal| removal.node.same_value(item) || (!by_position && removal.segment == *segment);
    list.removals().iter().rfind(is_it).or_else(|| {
        // A list that was replaced whole drops whatever the new one does not have.
        list.write.as_ref().and(list.removals().iter().rfind(|removal| removal.at == list.at))
    })
}

/// The line that deletes a field, unless it did so on the old side too and something put the field back.
fn removal_origin(old: &Node, removal: Option<&Removal>, known: &[Removal]) -> Origin {
    // Any patch tidies a key with no value away, and is not the reason that it has none.
    let is_news = |removal: &&Removal| {
        !removal.node.is_null() && !known.iter().any(|other| overridden::same_removal(other, removal))
    };
    removal.filter(is_news).map_or(Origin::gone(blame::of_presence(old)), |removal| Origin::now(removal.at))
}

/// A value before, the value after, and the cause of the change.
type Described = (Option<Node>, Option<Node>, Origin);
