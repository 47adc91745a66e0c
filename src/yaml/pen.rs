//! The one way to change a tree: every write names its cause.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::node::Notes;
use super::{Entry, Key, Node, Removal, Scalar, Segment, Source, Style, Tag, Value, Write, item_segments};
use crate::trace::{Cause, Place};

/// Writes on behalf of one cause. A value handed to it carries, in `at`, the place where that value is written.
pub struct Pen {
    cause: Arc<Cause>,
    writes: usize,
    changes: usize,
}

/// Where written values come from, beyond their own places.
#[derive(Clone, Copy)]
enum Credit<'a> {
    Sources(&'a [Source]),
    /// A copy of this field: each leaf leads to its own counterpart.
    CopyOf(&'a Source),
}

impl Pen {
    pub fn new(cause: Arc<Cause>) -> Self {
        Self { cause, writes: 0, changes: 0 }
    }

    pub fn cause(&self) -> &Arc<Cause> {
        &self.cause
    }

    /// How many writes it has made, those of an equal value included.
    pub fn writes(&self) -> usize {
        self.writes
    }

    /// How many of them changed a value.
    pub fn changes(&self) -> usize {
        self.changes
    }

    /// Replaces a node. Each new leaf continues the history of the old leaf at its path.
    pub fn set(&mut self, slot: &mut Node, value: Node) {
        self.set_from(slot, value, &[]);
    }

    /// Like [`Self::set`], for a value made from other fields.
    pub fn set_from(&mut self, slot: &mut Node, value: Node, sources: &[Source]) {
        *slot = self.write(Some(slot), value, Credit::Sources(sources));
    }

    /// Replaces a node with a copy of another field, which may be a whole map or list.
    pub fn copy(&mut self, slot: &mut Node, source: &Source) {
        *slot = self.copy_over(Some(slot), source);
    }

    /// Like [`Self::over`], for a copy of another field.
    pub fn copy_over(&mut self, old: Option<&Node>, source: &Source) -> Node {
        self.write(old, source.node.clone(), Credit::CopyOf(source))
    }

    /// A new node, recorded as written by this cause.
    pub fn fresh(&mut self, value: Node) -> Node {
        self.write(None, value, Credit::Sources(&[]))
    }

    /// The node that takes the place of `old`, or of nothing. For code that builds the new parent itself.
    pub fn over(&mut self, old: Option<&Node>, value: Node) -> Node {
        self.write(old, value, Credit::Sources(&[]))
    }

    /// Like [`Self::over`], for new text in a scalar. The field keeps its quotes, as it does in kustomize.
    pub fn text_over(
        &mut self,
        old: Option<&Node>,
        text: &str,
        tag: Tag,
        at: Option<Place>,
        sources: &[Source],
    ) -> Node {
        let (style, shared) =
            old.and_then(Node::as_scalar).map_or((Style::Plain, false), |old| (old.style, old.shared));
        self.write(old, Node::scalar(Scalar { shared, ..Scalar::new(text, tag, style) }, at), Credit::Sources(sources))
    }

    /// Records this cause on one node, and leaves its children as they are. For code that puts a history together
    /// itself, such as a loader, or that writes one anew with another past.
    pub fn record(&self, before: Option<Node>, node: Node, sources: &[Source]) -> Node {
        let write = Write { cause: self.cause.clone(), before, sources: sources.into() };
        Node { write: Some(Arc::new(write)), ..node }
    }

    /// Sets a key of a map, adding it if need be. Anything but a map is left alone.
    pub fn put(&mut self, map: &mut Node, key: Key, value: Node) {
        if let Some(slot) = map.get_mut(&key.text) {
            return self.set(slot, value);
        }
        let value = self.fresh(value);
        self.attach(map, key, value);
    }

    /// Adds a node that already has its history to a map.
    pub fn attach(&mut self, map: &mut Node, key: Key, value: Node) {
        if let Some(map) = map.map_mut() {
            self.writes += 1;
            map.push(Entry { key, value });
        }
    }

    /// The map under `key`, made first if the key is missing or null. `None` where something else is in the way.
    pub fn open_map<'a>(&mut self, map: &'a mut Node, key: &str, at: Option<Place>) -> Option<&'a mut Node> {
        if map.get(key).is_none_or(Node::is_null) {
            self.put(map, Key::new(key, at), Node::map(Vec::new(), at));
        }
        map.get_mut(key).filter(|child| child.is_map())
    }

    /// Adds an item to a list, before `index`.
    pub fn insert(&mut self, list: &mut Node, index: usize, value: Node) {
        let value = self.fresh(value);
        if let Some(list) = list.list_mut() {
            list.items.insert(index.min(list.items.len()), value);
        }
    }

    /// Deletes a key of a map. `at` is the line that asks for it.
    pub fn remove(&mut self, map: &mut Node, key: &str, at: Option<Place>) -> Option<Node> {
        map.get(key)?;
        let map = map.map_mut()?;
        let Entry { key, value } = map.remove(key)?;
        self.bury(&mut map.notes, Segment::Key(key.text), value.clone(), at);
        Some(value)
    }

    pub fn remove_item(&mut self, list: &mut Node, index: usize, at: Option<Place>) -> Option<Node> {
        let segment = item_segments(list.items()).into_iter().nth(index)?;
        let list = list.list_mut()?;
        let item = list.items.remove(index);
        self.bury(&mut list.notes, segment, item.clone(), at);
        Some(item)
    }

    /// Gives a list a new run of items that already have their histories, and buries the old items at `dropped`.
    pub fn rearrange(&mut self, list: &mut Node, items: Vec<Node>, dropped: &[(usize, Option<Place>)]) {
        let segments = if dropped.is_empty() { Vec::new() } else { item_segments(list.items()) };
        let Some(list) = list.list_mut() else { return };
        let old = std::mem::replace(&mut list.items, items);
        for (index, at) in dropped {
            self.bury(&mut list.notes, segments[*index].clone(), old[*index].clone(), *at);
        }
    }

    /// Counts a change that touched no single value, such as a new order of items.
    pub fn note_change(&mut self) {
        self.writes += 1;
        self.changes += 1;
    }

    /// Takes the tree that an outside program returned for `old`. Only here are writes inferred: equal fields keep
    /// their history, and the others name this cause.
    pub fn reconcile(&mut self, old: &Node, new: &Node) -> Node {
        if old.same_value(new) {
            return old.clone();
        }
        if !(old.is_map() && new.is_map() || old.is_list() && new.is_list()) {
            return self.write(Some(old), new.clone(), Credit::Sources(&[]));
        }
        self.note_change();
        let (counterparts, notes) = self.pair(old, new, new.at);
        let mut merged = Node { at: old.at, write: old.write.clone(), value: new.value.clone() };
        for (index, (child, counterpart)) in new.children().zip(counterparts).enumerate() {
            let child = match counterpart {
                Some(counterpart) => self.reconcile(counterpart, child),
                None => self.fresh(child.clone()),
            };
            put_child(&mut merged, index, child);
        }
        set_notes(&mut merged, notes);
        merged
    }

    fn write(&mut self, old: Option<&Node>, new: Node, credit: Credit) -> Node {
        self.writes += 1;
        self.changes += usize::from(!old.is_some_and(|old| old.same_value(&new)));
        self.stamp(old, new, credit)
    }

    fn stamp(&self, old: Option<&Node>, mut new: Node, credit: Credit) -> Node {
        if new.as_scalar().is_none() {
            let original = new.clone();
            let (counterparts, notes) = old.map(|old| self.pair(old, &original, new.at)).unwrap_or_default();
            let segments = match credit {
                Credit::CopyOf(_) => child_segments(&original),
                Credit::Sources(_) => Vec::new(),
            };
            for (index, child) in original.children().enumerate() {
                let counterpart = counterparts.get(index).copied().flatten();
                let child = match credit {
                    Credit::CopyOf(source) => {
                        let field = source.field.join(segments[index].clone());
                        let source = Source { object: source.object.clone(), field, node: child.clone() };
                        self.stamp(counterpart, child.clone(), Credit::CopyOf(&source))
                    }
                    Credit::Sources(_) => self.stamp(counterpart, child.clone(), credit),
                };
                put_child(&mut new, index, child);
            }
            set_notes(&mut new, notes);
        }
        let sources = match credit {
            Credit::Sources(sources) => sources,
            Credit::CopyOf(source) => std::slice::from_ref(source),
        };
        self.record(old.cloned(), new, sources)
    }

    /// For each child of `new`, the child of `old` that it stands in for; and the record of those left over.
    fn pair<'a>(&self, old: &'a Node, new: &Node, at: Option<Place>) -> (Vec<Option<&'a Node>>, Notes) {
        let old_segments = child_segments(old);
        let mut unclaimed: FxHashMap<&Segment, &Node> = old_segments.iter().zip(old.children()).collect();
        let counterparts = child_segments(new).iter().map(|segment| unclaimed.remove(segment)).collect();
        let mut notes = old.notes().cloned().unwrap_or_default();
        for segment in &old_segments {
            if let Some(node) = unclaimed.remove(segment) {
                self.record_removal(&mut notes, segment.clone(), node.clone(), at);
            }
        }
        (counterparts, notes)
    }

    fn bury(&mut self, notes: &mut Notes, segment: Segment, node: Node, at: Option<Place>) {
        self.note_change();
        self.record_removal(notes, segment, node, at);
    }

    fn record_removal(&self, notes: &mut Notes, segment: Segment, node: Node, at: Option<Place>) {
        let removal = Removal { segment, node, cause: self.cause.clone(), at: at.or(self.cause.entry) };
        Arc::make_mut(notes.removals.get_or_insert_default()).push(removal);
    }
}

fn child_segments(node: &Node) -> Vec<Segment> {
    match &node.value {
        Value::List(_) => item_segments(node.items()),
        _ => node.entries().iter().map(|entry| Segment::Key(entry.key.text.clone())).collect(),
    }
}

fn put_child(parent: &mut Node, index: usize, child: Node) {
    if let Some(slot) = parent.child_mut(index) {
        *slot = child;
    }
}

fn set_notes(node: &mut Node, notes: Notes) {
    if let Some(map) = node.map_mut() {
        map.notes = notes;
    } else if let Some(list) = node.list_mut() {
        list.notes = notes;
    }
}

impl Node {
    /// Takes a key out of a map and leaves no record. For bookkeeping that was never part of the object.
    pub fn discard(&mut self, key: &str) -> Option<Node> {
        self.get(key)?;
        let map = self.map_mut()?;
        Some(map.remove(key)?.value)
    }

    /// Sets a key of a map to a node as it is, with no record. For building a tree, not for changing an object.
    pub fn graft(&mut self, key: Key, value: Node) {
        if let Some(slot) = self.get_mut(&key.text) {
            *slot = value;
        } else if let Some(map) = self.map_mut() {
            map.push(Entry { key, value });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::trace::{Action, FileId};
    use crate::yaml::{FieldPath, load_text};

    fn doc(name: &str, text: &str) -> Node {
        load_text(FileId::new(name), text).unwrap().remove(0)
    }

    fn lines(root: &Node, field: &str) -> Vec<String> {
        let node = FieldPath::parse(field).unwrap().find(root).unwrap();
        node.steps().iter().map(|step| format!("{} {}", step.action().name(), step.after.at.unwrap())).collect()
    }

    fn pen() -> Pen {
        Pen::new(Cause::new(Action::MergePatch, FileId::new("k"), None))
    }

    #[test]
    fn a_replaced_list_hands_histories_on_by_name_and_remembers_what_went() {
        let mut root = doc("base", "l:\n- name: a\n  v: 1\n- name: b\n  v: 2\n");
        let patch = doc("patch", "- name: b\n  v: 2\n");
        pen().set(root.get_mut("l").unwrap(), patch);
        assert_eq!(lines(&root, "l[name=b].v"), ["defined base:5:6", "patched patch:2:6"]);
        assert_eq!(root.get("l").unwrap().removals()[0].segment.to_string(), "[name=a]");
    }

    #[test]
    fn across_a_program_only_changed_fields_gain_a_step() {
        let old = doc("base", "a: 1\nb: 2\nc: {d: 1}\n");
        let new = pen().reconcile(&old, &doc("out", "c: {d: 1}\nb: 3\na: 1\n"));
        assert_eq!(lines(&new, "a"), ["defined base:1:4"]);
        assert_eq!(lines(&new, "b"), ["defined base:2:4", "patched out:2:4"]);
        assert!(new.get("c").unwrap().shares(old.get("c").unwrap()));
    }
}
