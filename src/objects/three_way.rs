//! Merging two copies of one object against the ancestor that they share.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Id, Object, Schema, ShapeId};
use crate::trace::{Action, Cause, Code, Place, Problem, Result};
use crate::yaml::{FieldPath, Node, Pen, Removal, Segment, item_segments};

/// The object as it last was before the two copies parted; `None` if they have different definitions.
pub fn shared_ancestor<'a>(ours: &'a Object, theirs: &Object) -> Option<&'a Node> {
    Some(&ours.stages()[shared_stages(ours, theirs).checked_sub(1)?].root)
}

/// How many stages two copies went through before they parted.
pub fn shared_stages(ours: &Object, theirs: &Object) -> usize {
    let pairs = ours.stages().iter().zip(theirs.stages()).filter(|_| ours.place() == theirs.place()).enumerate();
    // Two kustomizations may list one file, so the layers of the births may differ.
    pairs.take_while(|(at, (a, b))| (*at == 0 || a.layer == b.layer) && a.root.same_value(&b.root)).count()
}

/// Brings the changes of `theirs` into `ours`. A field that one copy changed gains a step with that copy's cause.
pub fn merge_three_ways(
    ours: &mut Object,
    theirs: &Object,
    ancestor: &Node,
    schema: &Schema,
    causes: [Arc<Cause>; 2],
) -> Result<()> {
    let mut pen = Pen::new(causes[1].clone());
    let mut merger = Merger { schema, id: theirs.id(), pens: causes.map(Pen::new), path: FieldPath::default() };
    ours.edit(&mut pen, |root, pen| {
        *root = merger.merge(Some(ancestor), [root, theirs.root()], schema.shape_of(root))?;
        if merger.pens.iter().any(|pen| pen.writes() > 0) {
            pen.note_change();
        }
        Ok(())
    })?;
    // References to the names that it had on the other way must still find it.
    for id in &theirs.lineage().past_ids {
        if !ours.lineage().past_ids.contains(id) {
            ours.lineage_mut().past_ids.push(id.clone());
        }
    }
    Ok(())
}

const OURS: usize = 0;
const THEIRS: usize = 1;

struct Merger<'a> {
    schema: &'a Schema,
    id: &'a Id,
    pens: [Pen; 2],
    path: FieldPath,
}

/// What becomes of one child of a map or list.
enum Fate {
    Kept(Node),
    /// With the line that deletes it.
    Deleted(Option<Place>),
}

/// The values of a list item's merge keys.
type ItemKey<'a> = SmallVec<[&'a str; 2]>;

impl Merger<'_> {
    fn merge(&mut self, base: Option<&Node>, sides: [&Node; 2], shape: Option<ShapeId>) -> Result<Node> {
        let [ours, theirs] = sides;
        if ours.shares(theirs) {
            return Ok(ours.clone());
        }
        if ours.is_map() && theirs.is_map() {
            return self.maps(base, sides, shape);
        }
        if let Some(merged) = self.lists(base, sides, shape) {
            return merged;
        }
        if ours.same_value(theirs) {
            return Ok(if overwrote(theirs, ours) { theirs } else { ours }.clone());
        }
        let unchanged = |side: usize| base.is_some_and(|base| base.same_value(sides[side]));
        // Two copies may share more than the ancestor, such as a component: a side that overwrote the other's very
        // value is the later one, unless each overwrote the other's.
        let is_later = |side: usize| overwrote(sides[side], sides[1 - side]);
        let later = [OURS, THEIRS].into_iter().find(|side| is_later(*side) && !is_later(1 - side));
        match later.or_else(|| [OURS, THEIRS].into_iter().find(|side| unchanged(1 - side))) {
            Some(side) => Ok(self.credit(side, sides[side])),
            None => Err(self.conflict(base, sides.map(|side| (changed_at(side, base), "sets")))),
        }
    }

    fn maps(&mut self, base: Option<&Node>, sides: [&Node; 2], shape: Option<ShapeId>) -> Result<Node> {
        let [ours, theirs] = sides;
        let mut merged = ours.clone();
        let added = theirs.entries().iter().filter(|entry| ours.get(&entry.key.text).is_none());
        for key in ours.entries().iter().chain(added).map(|entry| &entry.key) {
            let segment = Segment::Key(key.text.clone());
            let shape = self.schema.field(shape, &key.text);
            let children = sides.map(|side| side.get(&key.text));
            match self.child(segment, base.and_then(|base| base.get(&key.text)), sides, children, shape)? {
                Fate::Kept(child) => merged.graft(key.clone(), child),
                Fate::Deleted(at) => drop(self.pens[THEIRS].remove(&mut merged, &key.text, at)),
            }
        }
        Ok(merged)
    }

    /// `None` unless both are lists whose items can be told apart.
    fn lists(&mut self, base: Option<&Node>, sides: [&Node; 2], shape: Option<ShapeId>) -> Option<Result<Node>> {
        sides.iter().all(|side| side.is_list()).then_some(())?;
        let lists = [sides[OURS].items(), sides[THEIRS].items(), base.map_or(&[], Node::items)];
        let segments = lists.map(item_segments);
        let keys: Vec<&str> = match self.schema.merge_keys(shape) {
            Some(keys) => keys.iter().map(|key| key.as_str()).collect(),
            // A list with no merge key is one value, unless all three hold the same named items in the same order.
            None if matches!(segments[0].first(), Some(Segment::Match { .. }))
                && segments.iter().all(|other| *other == segments[0]) =>
            {
                vec!["name"]
            }
            None => return None,
        };
        let item_keys = lists.map(|items| items.iter().map(|item| item_key(item, &keys)).collect::<Vec<_>>());
        let positions = item_keys.each_ref().map(|keys| keys.iter().zip(0..).collect::<FxHashMap<_, usize>>());
        positions.iter().zip(lists).all(|(distinct, items)| distinct.len() == items.len()).then_some(())?;

        let mut items = Vec::new();
        let mut dropped = Vec::new();
        for key in merged_order(&item_keys) {
            let at = positions.each_ref().map(|positions| positions.get(key).copied());
            let [ours, theirs, base] = [0, 1, 2].map(|list| at[list].map(|at| &lists[list][at]));
            let segment = [OURS, THEIRS].into_iter().find_map(|side| Some(segments[side][at[side]?].clone()))?;
            match self.child(segment, base, sides, [ours, theirs], shape) {
                Ok(Fate::Kept(item)) => items.push(item),
                Ok(Fate::Deleted(line)) => dropped.extend(at[OURS].map(|at| (at, line))),
                Err(conflict) => return Some(Err(conflict)),
            }
        }
        let mut merged = sides[OURS].clone();
        if item_keys[OURS] != item_keys[THEIRS] {
            self.pens[THEIRS].note_change();
        }
        self.pens[THEIRS].rearrange(&mut merged, items, &dropped);
        Some(Ok(merged))
    }

    fn child(
        &mut self,
        segment: Segment,
        base: Option<&Node>,
        parents: [&Node; 2],
        children: [Option<&Node>; 2],
        shape: Option<ShapeId>,
    ) -> Result<Fate> {
        self.path.0.push(segment);
        let fate = match children {
            [Some(ours), Some(theirs)] => self.merge(base, [ours, theirs], shape).map(Fate::Kept),
            [Some(ours), None] => self.one_sided(OURS, ours, base, parents[THEIRS]),
            [None, Some(theirs)] => self.one_sided(THEIRS, theirs, base, parents[OURS]),
            [None, None] => Ok(Fate::Deleted(None)),
        };
        self.path.0.pop();
        fate
    }

    /// A child that only `side` has: it added it, or the other side deleted it.
    fn one_sided(&mut self, side: usize, node: &Node, base: Option<&Node>, other_parent: &Node) -> Result<Fate> {
        let removal_of = |node: &Node| -> Option<&Removal> {
            let was = |removed: &Node| removed.versions().any(|version| version.at == node.at);
            other_parent.removals().iter().rfind(|removal| was(&removal.node))
        };
        if let Some(removal) = removal_of(node).filter(|removal| removal.node.same_value(node)) {
            return Ok(Fate::Deleted(removal.at));
        }
        let Some(base) = base else { return Ok(Fate::Kept(self.credit(side, node))) };
        let deleted_at = removal_of(base).and_then(|removal| removal.at);
        if base.same_value(node) {
            return Ok(Fate::Deleted(deleted_at));
        }
        let mut changes = [(deleted_at, "deletes"); 2];
        changes[side] = (changed_at(node, Some(base)), "changes");
        Err(self.conflict(Some(base), changes))
    }

    /// The node with its own history, and a last step that names its branch.
    fn credit(&mut self, side: usize, node: &Node) -> Node {
        let mut credited = node.clone();
        let earlier = node.last_step().cause.filter(|cause| cause.action == Action::Diamond);
        // Of three or more copies, the first merge that took the node knows its branch best.
        if earlier.is_none_or(|earlier| side == THEIRS && earlier.layer != self.pens[side].cause().layer) {
            self.pens[side].set(&mut credited, node.clone());
        } else if side == THEIRS {
            self.pens[side].note_change();
        }
        credited
    }

    fn conflict(&self, base: Option<&Node>, changes: [(Option<Place>, &str); 2]) -> Problem {
        let told = [OURS, THEIRS].map(|side| {
            let ((at, verb), cause) = (changes[side], self.pens[side].cause());
            let line = at.map(|at| format!(" at {at}")).unwrap_or_default();
            format!("the copy {} {verb} it{line}", cause.detail)
        });
        let message = format!("two branches disagree on {} of {}: {}, and {}", self.path, self.id, told[0], told[1]);
        Problem::error(Code::DiamondConflict, message)
            .at(changes[THEIRS].0.or(self.pens[THEIRS].cause().entry))
            .related(changes[OURS].0, "the other change")
            .related(base.and_then(|base| base.at), "what both started from")
            .hint("make both changes the same, or drop one and patch the field in the layer that joins them")
    }
}

/// Whether `earlier`, from that very line, is among the values that `later` replaced.
fn overwrote(later: &Node, earlier: &Node) -> bool {
    let is_it = |version: &Node| version.at == earlier.at && version.same_value(earlier);
    !is_it(later) && later.versions().any(is_it)
}

/// The line of the first difference between a node and its ancestor.
fn changed_at(node: &Node, base: Option<&Node>) -> Option<Place> {
    let Some(base) = base else { return node.at };
    let by_key = node.entries().iter().map(|entry| (&entry.value, base.get(&entry.key.text)));
    let by_position = node.items().iter().enumerate().map(|(at, item)| (item, base.items().get(at)));
    let changed = by_key.chain(by_position).find(|(child, old)| !old.is_some_and(|old| old.same_value(child)));
    match changed {
        Some((child, old)) => changed_at(child, old),
        None => node.removals().last().and_then(|removal| removal.at).or(node.at),
    }
}

fn item_key<'a>(item: &'a Node, keys: &[&str]) -> ItemKey<'a> {
    let value = |key: &&str| match item.text_at(&[key]) {
        "" if *key == "protocol" => "TCP",
        value => value,
    };
    if keys.is_empty() { ItemKey::from_slice(&[item.text()]) } else { keys.iter().map(value).collect() }
}

/// The order of the side that changed it, or else ours. An item of the other side stays behind its neighbour.
fn merged_order<'a, 'k>([ours, theirs, base]: &'a [Vec<ItemKey<'k>>; 3]) -> Vec<&'a ItemKey<'k>> {
    let (leading, other) = if ours == base { (theirs, ours) } else { (ours, theirs) };
    let mut order: Vec<_> = leading.iter().collect();
    let mut next = 0;
    for key in other {
        match order.iter().position(|known| *known == key) {
            Some(at) => next = at + 1,
            None => {
                order.insert(next, key);
                next += 1;
            }
        }
    }
    order
}
