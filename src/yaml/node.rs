//! Immutable, shared trees. Cloning a node copies no children; changing one copies only the path to it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use smol_str::SmolStr;

use super::key_index::{KeyIndex, NameIndex};
use super::load::Deferred;
use super::{Removal, Scalar, Style, Tag, Write};
use crate::trace::Place;

#[derive(Clone, Debug)]
pub struct Node {
    pub value: Value,
    /// Where the current value is written: the place to edit. For a map or list, the key that holds it.
    pub at: Option<Place>,
    /// The last write, which leads back to the ones before. `None` for a node as it was loaded.
    pub write: Option<Arc<Write>>,
}

#[derive(Clone, Debug)]
pub enum Value {
    Scalar(Scalar),
    Map(Arc<Map>),
    List(Arc<List>),
}

#[derive(Clone, Debug)]
pub struct Key {
    pub text: SmolStr,
    pub tag: Tag,
    quoted: bool,
    pub at: Option<Place>,
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub key: Key,
    pub value: Node,
}

/// Entries in source order. A repeated key is kept, because it is only a fault if it reaches the output.
#[derive(Clone, Debug)]
pub struct Map {
    entries: Entries,
    index: KeyIndex,
    pub(super) notes: Notes,
}

#[derive(Clone, Debug)]
enum Entries {
    Held(Vec<Entry>),
    Deferred(Arc<Deferred>),
}

#[derive(Clone, Debug, Default)]
pub struct List {
    pub(super) items: Vec<Node>,
    names: NameIndex,
    pub(super) notes: Notes,
}

/// What a map or list remembers beside its children.
#[derive(Debug, Default)]
pub(super) struct Notes {
    pub removals: Option<Arc<Vec<Removal>>>,
    /// Set once everything below is known to be printable, so that a re-render checks only what changed.
    pub printable: AtomicBool,
}

impl Clone for Notes {
    fn clone(&self) -> Self {
        Self { removals: self.removals.clone(), printable: AtomicBool::new(false) }
    }
}

impl Key {
    pub fn new(text: impl Into<SmolStr>, at: Option<Place>) -> Self {
        Self { text: text.into(), tag: Tag::Str, quoted: true, at }
    }

    /// A key as kustomize adds one: with no type, so that one which looks like a number is refused at the end.
    pub fn untyped(text: impl Into<SmolStr>, at: Option<Place>) -> Self {
        Self::of(Scalar::plain(text), at)
    }

    /// The key as kustomize reads it in its own settings, where a bare `y` is `true` and `0x10` is `16`.
    pub fn as_setting(&self) -> SmolStr {
        if self.quoted {
            self.text.clone()
        } else {
            Scalar::plain(self.text.clone()).typed_as_setting().to_text().into()
        }
    }

    pub(super) fn of(scalar: Scalar, at: Option<Place>) -> Self {
        Self { text: scalar.text, tag: scalar.tag, quoted: scalar.style != Style::Plain, at }
    }
}

impl Map {
    #[inline]
    pub fn entries(&self) -> &[Entry] {
        match &self.entries {
            Entries::Held(entries) => entries,
            Entries::Deferred(deferred) => deferred.entries(),
        }
    }

    pub fn position(&self, key: &str) -> Option<usize> {
        self.index.position(self.entries(), key)
    }

    pub(super) fn push(&mut self, entry: Entry) {
        self.index.note_added(&entry.key.text, self.entries().len());
        let entries = self.entries_mut();
        // A copy that gains a label is kept as history, and would otherwise keep room for twice its entries.
        if entries.len() < 16 {
            entries.reserve_exact(1);
        }
        entries.push(entry);
    }

    pub(super) fn remove(&mut self, key: &str) -> Option<Entry> {
        let position = self.position(key)?;
        self.index.note_removed();
        Some(self.entries_mut().remove(position))
    }

    fn entries_mut(&mut self) -> &mut Vec<Entry> {
        if let Entries::Deferred(deferred) = &self.entries {
            self.entries = Entries::Held(deferred.entries().to_vec());
        }
        let Entries::Held(entries) = &mut self.entries else { unreachable!("they were just read") };
        entries
    }
}

impl Node {
    pub fn scalar(scalar: Scalar, at: Option<Place>) -> Self {
        Self { value: Value::Scalar(scalar), at, write: None }
    }

    /// A string, whatever its text looks like.
    pub fn string(text: impl Into<SmolStr>, at: Option<Place>) -> Self {
        Self::scalar(Scalar::string(text), at)
    }

    pub fn null(at: Option<Place>) -> Self {
        Self::scalar(Scalar::plain("null"), at)
    }

    pub fn map(entries: Vec<Entry>, at: Option<Place>) -> Self {
        let map = Map { entries: Entries::Held(entries), index: KeyIndex::default(), notes: Notes::default() };
        Self { value: Value::Map(Arc::new(map)), at, write: None }
    }

    pub(super) fn deferred(deferred: Deferred, at: Option<Place>) -> Self {
        let notes = Notes { removals: None, printable: AtomicBool::new(true) };
        let map = Map { entries: Entries::Deferred(Arc::new(deferred)), index: KeyIndex::default(), notes };
        Self { value: Value::Map(Arc::new(map)), at, write: None }
    }

    /// Set for a map that is kept as text. Nothing inside such a one has been written since it was loaded.
    pub fn as_deferred(&self) -> Option<&Deferred> {
        let Value::Map(map) = &self.value else { return None };
        let Entries::Deferred(deferred) = &map.entries else { return None };
        Some(deferred)
    }

    /// A copy in which the deferred maps are read, for one look that should leave them deferred; `None` if it has none.
    pub fn with_deferred_read(&self) -> Option<Node> {
        if let Some(deferred) = self.as_deferred() {
            return Some(Node { value: deferred.read().value, ..self.clone() });
        }
        let mut copy = None;
        for (index, child) in self.children().enumerate() {
            if let Some(read) = child.with_deferred_read() {
                *copy.get_or_insert_with(|| self.clone()).child_mut(index)? = read;
            }
        }
        copy
    }

    /// A map of the given pairs, each key placed at its value.
    pub fn map_of<K: Into<SmolStr>>(pairs: impl IntoIterator<Item = (K, Node)>, at: Option<Place>) -> Self {
        Self::map(pairs.into_iter().map(|(key, value)| Entry { key: Key::new(key, value.at), value }).collect(), at)
    }

    pub fn list(items: Vec<Node>, at: Option<Place>) -> Self {
        Self { value: Value::List(Arc::new(List { items, ..List::default() })), at, write: None }
    }

    pub fn as_scalar(&self) -> Option<&Scalar> {
        match &self.value {
            Value::Scalar(scalar) => Some(scalar),
            _ => None,
        }
    }

    pub fn is_map(&self) -> bool {
        matches!(self.value, Value::Map(_))
    }

    pub fn is_list(&self) -> bool {
        matches!(self.value, Value::List(_))
    }

    pub fn is_null(&self) -> bool {
        self.as_scalar().is_some_and(|scalar| scalar.tag == Tag::Null)
    }

    /// Null, or a map or list with nothing in it.
    pub fn is_empty(&self) -> bool {
        self.is_null() || (self.as_scalar().is_none() && self.is_leaf())
    }

    /// A scalar, or a map or list with nothing in it.
    pub fn is_leaf(&self) -> bool {
        match &self.value {
            Value::Scalar(_) => true,
            Value::Map(map) => matches!(&map.entries, Entries::Held(entries) if entries.is_empty()),
            Value::List(list) => list.items.is_empty(),
        }
    }

    /// A scalar's text as written, whatever its type; empty for a map or list.
    pub fn text(&self) -> &str {
        self.as_scalar().map_or("", |scalar| &scalar.text)
    }

    /// The text of a scalar that is not null.
    pub fn as_str(&self) -> Option<&str> {
        self.as_scalar().filter(|scalar| scalar.tag != Tag::Null).map(|scalar| scalar.text.as_str())
    }

    /// "a map", "a list", "a string" and so on, for messages.
    pub fn kind_name(&self) -> &'static str {
        match &self.value {
            Value::Map(_) => "a map",
            Value::List(_) => "a list",
            Value::Scalar(scalar) => scalar.tag.noun(),
        }
    }

    /// A map's entries; none for anything else.
    pub fn entries(&self) -> &[Entry] {
        match &self.value {
            Value::Map(map) => map.entries(),
            _ => &[],
        }
    }

    /// A list's items; none for anything else.
    pub fn items(&self) -> &[Node] {
        match &self.value {
            Value::List(list) => &list.items,
            _ => &[],
        }
    }

    pub fn entry(&self, key: &str) -> Option<&Entry> {
        self.entries().get(self.position(key)?)
    }

    /// Where a key first stands among a map's entries.
    pub fn position(&self, key: &str) -> Option<usize> {
        let Value::Map(map) = &self.value else { return None };
        map.position(key)
    }

    /// Where the first item with this `name` stands in a list.
    pub fn position_of_name(&self, name: &str) -> Option<usize> {
        let Value::List(list) = &self.value else { return None };
        list.names.position(&list.items, name)
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        self.entry(key).map(|entry| &entry.value)
    }

    /// The node below a run of keys.
    pub fn dig(&self, keys: &[&str]) -> Option<&Node> {
        keys.iter().try_fold(self, |node, key| node.get(key))
    }

    /// The text below a run of keys; empty where there is none, or a null.
    pub fn text_at(&self, keys: &[&str]) -> &str {
        self.dig(keys).and_then(Node::as_str).unwrap_or("")
    }

    /// The items of the list below a run of keys; none where there is no list.
    pub fn items_at(&self, keys: &[&str]) -> &[Node] {
        self.dig(keys).map_or(&[], Node::items)
    }

    /// The way down to a node that a [`super::Pen`] is about to write. It unshares this map.
    pub fn get_mut(&mut self, key: &str) -> Option<&mut Node> {
        let index = self.position(key)?;
        self.map_mut().map(|map| &mut map.entries_mut()[index].value)
    }

    pub fn dig_mut(&mut self, keys: &[&str]) -> Option<&mut Node> {
        keys.iter().try_fold(self, |node, key| node.get_mut(key))
    }

    pub fn items_mut(&mut self) -> &mut [Node] {
        self.list_mut().map_or(&mut [], |list| &mut list.items)
    }

    /// The place of each of a map's keys, with its value. For a loader that moves a tree to other places.
    pub fn places_and_values_mut(&mut self) -> impl Iterator<Item = (&mut Option<Place>, &mut Node)> {
        let entries = self.map_mut().into_iter().flat_map(Map::entries_mut);
        entries.map(|entry| (&mut entry.key.at, &mut entry.value))
    }

    /// The child at a position among a map's entries or a list's items.
    pub fn child_mut(&mut self, index: usize) -> Option<&mut Node> {
        if self.is_list() {
            return self.items_mut().get_mut(index);
        }
        self.map_mut()?.entries_mut().get_mut(index).map(|entry| &mut entry.value)
    }

    /// The node below a run of positions among [`Self::children`].
    pub fn at_positions(&self, positions: &[usize]) -> Option<&Node> {
        positions
            .iter()
            .try_fold(self, |node, at| node.items().get(*at).or_else(|| Some(&node.entries().get(*at)?.value)))
    }

    pub fn at_positions_mut(&mut self, positions: &[usize]) -> Option<&mut Node> {
        positions.iter().try_fold(self, |node, at| node.child_mut(*at))
    }

    /// A map's values or a list's items.
    pub fn children(&self) -> impl Iterator<Item = &Node> {
        self.entries().iter().map(|entry| &entry.value).chain(self.items())
    }

    /// How many values it counts as, without its children. Long texts count as several.
    pub(super) fn weight(&self) -> usize {
        const BYTES_PER_VALUE: usize = 256;
        let keys: usize = self.entries().iter().map(|entry| entry.key.text.len()).sum();
        1 + (self.text().len() + keys) / BYTES_PER_VALUE
    }

    /// The [`Self::weight`] of the whole tree, and how deep it is.
    pub(super) fn measure(&self) -> (usize, usize) {
        let add = |(size, depth): (usize, usize), child: (usize, usize)| (size + child.0, depth.max(child.1 + 1));
        self.children().map(Node::measure).fold((self.weight(), 0), add)
    }

    pub fn map_mut(&mut self) -> Option<&mut Map> {
        let Value::Map(map) = &mut self.value else { return None };
        let map = Arc::make_mut(map);
        map.notes.printable.store(false, Ordering::Relaxed);
        Some(map)
    }

    /// The tree with keys such as `1` and `true` as strings. `None` if it has none.
    pub fn with_text_keys(&self) -> Option<Node> {
        self.map_keys(&|key| (!matches!(key.tag, Tag::Str | Tag::Unset)).then(|| Key::new(key.as_setting(), key.at)))
    }

    /// The tree with the keys that `change` gives anew. `None` if it gives none.
    pub(super) fn map_keys(&self, change: &impl Fn(&Key) -> Option<Key>) -> Option<Node> {
        let mut changed = None;
        for (index, child) in self.children().enumerate() {
            if let Some(child) = child.map_keys(change) {
                *changed.get_or_insert_with(|| self.clone()).child_mut(index)? = child;
            }
        }
        changed.as_ref().unwrap_or(self).map_own_keys(change).or(changed)
    }

    /// Like [`Self::map_keys`], for the keys of this map alone.
    pub(super) fn map_own_keys(&self, change: &impl Fn(&Key) -> Option<Key>) -> Option<Node> {
        if self.entries().iter().all(|entry| change(&entry.key).is_none()) {
            return None;
        }
        let renamed = |Entry { key, value }: &Entry| Entry {
            key: change(key).unwrap_or_else(|| key.clone()),
            value: value.clone(),
        };
        Some(Node { value: Node::map(self.entries().iter().map(renamed).collect(), None).value, ..self.clone() })
    }

    pub(super) fn list_mut(&mut self) -> Option<&mut List> {
        let Value::List(list) = &mut self.value else { return None };
        let list = Arc::make_mut(list);
        list.names = NameIndex::default();
        list.notes.printable.store(false, Ordering::Relaxed);
        Some(list)
    }

    pub(super) fn notes(&self) -> Option<&Notes> {
        match &self.value {
            Value::Map(map) => Some(&map.notes),
            Value::List(list) => Some(&list.notes),
            Value::Scalar(_) => None,
        }
    }

    /// The children that were taken out of this map or list, oldest first.
    pub fn removals(&self) -> &[Removal] {
        self.notes().and_then(|notes| notes.removals.as_deref()).map_or(&[], Vec::as_slice)
    }

    /// Whether both are the very same map or list, so that values and histories below are equal for free.
    pub fn shares(&self, other: &Node) -> bool {
        match (&self.value, &other.value) {
            (Value::Map(a), Value::Map(b)) => Arc::ptr_eq(a, b),
            (Value::List(a), Value::List(b)) => Arc::ptr_eq(a, b),
            _ => false,
        }
    }

    /// Whether both would print the same, whatever their places, histories and key order.
    pub fn same_value(&self, other: &Node) -> bool {
        match (&self.value, &other.value) {
            _ if self.shares(other) => true,
            (Value::Scalar(a), Value::Scalar(b)) => a.same_value(b),
            (Value::List(a), Value::List(b)) => {
                a.items.len() == b.items.len() && a.items.iter().zip(&b.items).all(|(a, b)| a.same_value(b))
            }
            (Value::Map(a), Value::Map(b)) => {
                a.entries().len() == b.entries().len()
                    && a.entries().iter().zip(b.entries()).all(|(a, aligned)| {
                        let counterpart =
                            if a.key.text == aligned.key.text { Some(aligned) } else { other.entry(&a.key.text) };
                        counterpart.is_some_and(|counterpart| a.value.same_value(&counterpart.value))
                    })
            }
            _ => false,
        }
    }

    /// A copy in which `change` has replaced some scalars, sharing every subtree that it left alone; `None` if it
    /// left them all. It records nothing: it is for views and spellings, or for a `change` that uses a pen.
    pub fn map_scalars(&self, change: &mut impl FnMut(&Node) -> Option<Node>) -> Option<Node> {
        if self.as_scalar().is_some() {
            return change(self);
        }
        let mut copy: Option<Node> = None;
        for (index, child) in self.children().enumerate() {
            if let Some(new) = child.map_scalars(change)
                && let Some(slot) = copy.get_or_insert_with(|| self.clone()).child_mut(index)
            {
                *slot = new;
            }
        }
        copy
    }
}
