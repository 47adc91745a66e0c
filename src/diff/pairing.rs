//! Which object of one side is which of the other.

use std::hash::Hash;

use rustc_hash::FxHashMap;

use crate::objects::Object;
use crate::yaml::walk_leaves;

/// Above this many candidate pairs under one key, they are taken in order instead of by likeness.
const MOST_CANDIDATES: usize = 2500;

/// Positions on the two sides.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Pair {
    Both(usize, usize),
    Before(usize),
    After(usize),
}

impl Pair {
    pub fn both(&self) -> Option<(usize, usize)> {
        match *self {
            Self::Both(old, new) => Some((old, new)),
            _ => None,
        }
    }
}

/// Matches the members of two lists, in rounds from the surest key to the loosest.
pub(super) struct Matcher<'a, T> {
    before: &'a [T],
    after: &'a [T],
    /// For each of `after`, its position in `before`.
    counterparts: Vec<Option<usize>>,
    taken: Vec<bool>,
}

impl<'a, T> Matcher<'a, T> {
    pub fn new(before: &'a [T], after: &'a [T]) -> Self {
        Self { before, after, counterparts: vec![None; after.len()], taken: vec![false; before.len()] }
    }

    pub fn join(&mut self, old: usize, new: usize) {
        (self.counterparts[new], self.taken[old]) = (Some(old), true);
    }

    /// Matches the runs at both ends for which `same` holds, and returns their lengths.
    pub fn ends(&mut self, same: impl Fn(&T, &T) -> bool) -> (usize, usize) {
        let before = self.before;
        let after = self.after;
        let head = before.iter().zip(after).take_while(|(a, b)| same(a, b)).count();
        let tail = before[head..].iter().rev().zip(after[head..].iter().rev()).take_while(|(a, b)| same(a, b)).count();
        (0..head).for_each(|at| self.join(at, at));
        (1..=tail).for_each(|back| self.join(before.len() - back, after.len() - back));
        (head, tail)
    }

    /// Matches those still free that share a key, the likeliest first. A `likeness` of `None` forbids a match.
    pub fn round<K: Hash + Eq>(&mut self, key: impl Fn(&'a T) -> Option<K>, likeness: impl Fn(&T, &T) -> Option<f64>) {
        let mut groups: FxHashMap<K, (Vec<usize>, Vec<usize>)> = FxHashMap::default();
        for (old, member) in self.before.iter().enumerate().filter(|(old, _)| !self.taken[*old]) {
            key(member).into_iter().for_each(|key| groups.entry(key).or_default().0.push(old));
        }
        for (new, member) in self.after.iter().enumerate().filter(|(new, _)| self.counterparts[*new].is_none()) {
            key(member).and_then(|key| groups.get_mut(&key)).into_iter().for_each(|group| group.1.push(new));
        }
        for (olds, news) in groups.into_values() {
            let candidates: Vec<(usize, usize)> = if olds.len() * news.len() > MOST_CANDIDATES {
                olds.into_iter().zip(news).collect()
            } else {
                olds.iter().flat_map(|old| news.iter().map(|new| (*old, *new))).collect()
            };
            let score = |(old, new): (usize, usize)| Some((likeness(&self.before[old], &self.after[new])?, old, new));
            let mut scored: Vec<_> = candidates.into_iter().filter_map(score).collect();
            scored.sort_by(|a, b| b.0.total_cmp(&a.0));
            for (_, old, new) in scored {
                if !self.taken[old] && self.counterparts[new].is_none() {
                    self.join(old, new);
                }
            }
        }
    }

    /// In the order of the new side, with what went placed after its old neighbour.
    pub fn finish(self) -> Vec<Pair> {
        let gone_from = |start: usize| (start..self.taken.len()).take_while(|old| !self.taken[*old]).map(Pair::Before);
        let mut pairs = Vec::with_capacity(self.counterparts.len());
        pairs.extend(gone_from(0));
        for (new, counterpart) in self.counterparts.iter().enumerate() {
            match *counterpart {
                Some(old) => pairs.extend(std::iter::once(Pair::Both(old, new)).chain(gone_from(old + 1))),
                None => pairs.push(Pair::After(new)),
            }
        }
        pairs
    }
}

pub(super) fn pair(before: &[Object], after: &[Object]) -> Vec<Pair> {
    let mut matcher = Matcher::new(before, after);
    matcher.ends(|a, b| a.shares(b) || a.id() == b.id());
    let by_name = |a: &Object, b: &Object| Some(strsim::jaro(unhashed(a.name()), unhashed(b.name())));
    let file = |object: &Object| object.place().map(|place| place.file);

    matcher.round(|object| Some(object.id()), |_, _| Some(1.0));
    matcher.round(|object| Some((&object.id().gvk.group, object.kind(), object.id().scope(), object.name())), by_name);
    matcher.round(|object| Some((family(object), object.id().scope(), unhashed(object.name()))), by_name);
    matcher.round(|object| Some((family(object), file(object)?, born_as(object))), by_name);
    matcher.round(|object| Some((family(object), born_as(object))), by_name);
    matcher.round(|object| Some((family(object), unhashed(born_as(object).1))), by_name);
    matcher.round(|object| Some((family(object), unhashed(object.name()))), by_name);
    // Renamed in its own file.
    matcher.round(|object| Some((family(object), object.place().filter(|place| place.line > 0)?)), shared_content);
    matcher.round(|object| Some((family(object), file(object)?)), shared_content);
    // Given another kind, by a patch or in its own file.
    matcher.round(|object| Some((object.place().filter(|place| place.line > 0)?, born_as(object))), shared_content);
    matcher.finish()
}

fn family(object: &Object) -> (&str, &str) {
    (&object.id().gvk.group, object.kind())
}

/// The namespace and name in its own file.
fn born_as(object: &Object) -> (&str, &str) {
    let metadata = |key| object.birth().root.text_at(&["metadata", key]);
    (metadata("namespace"), metadata("name"))
}

/// A name without the content hash of a generator. Going by its look, this works on any engine's output.
pub(super) fn unhashed(name: &str) -> &str {
    let is_hash = |text: &str| text.len() == 10 && text.bytes().all(|c| b"2456789bcdfghkmt".contains(&c));
    name.rsplit_once('-').filter(|(_, hash)| is_hash(hash)).map_or(name, |(stem, _)| stem)
}

/// The share of values that two objects have in common beside their identity, if it is at least half.
fn shared_content(a: &Object, b: &Object) -> Option<f64> {
    let mut own = 0.0;
    let mut other = 0.0;
    let mut shared = 0.0;
    let content = |object: &Object| {
        let mut root = object.birth().root.clone();
        ["apiVersion", "kind", "metadata"].into_iter().for_each(|key| drop(root.discard(key)));
        root
    };
    let a = content(a);
    let b = content(b);
    walk_leaves(&b, |_, _| other += 1.0);
    walk_leaves(&a, |path, node| {
        own += 1.0;
        shared += f64::from(path.find(&b).is_some_and(|counterpart| counterpart.same_value(node)));
    });
    Some(2.0 * shared / (own + other)).filter(|share| *share >= 0.5)
}
