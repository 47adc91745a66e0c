//! Finding a key in a wide map, or a name in a long list, without a scan, so that work on each stays linear.

use std::sync::atomic::{AtomicU8, Ordering};
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::{Entry, Node};

/// Below this many entries, the few scans that a map gets cost less than an index.
const WIDE: usize = 256;

/// Where each key first stands. It is made on first use, and shared by copies of the map. A removal moves the later
/// keys, so that map goes back to scanning, which costs no more than the removal did.
#[derive(Clone, Debug, Default)]
pub(super) struct KeyIndex(OnceLock<Option<Arc<FxHashMap<SmolStr, usize>>>>);

impl KeyIndex {
    pub fn position(&self, entries: &[Entry], key: &str) -> Option<usize> {
        let make =
            || Some(Arc::new(entries.iter().enumerate().rev().map(|(at, e)| (e.key.text.clone(), at)).collect()));
        if entries.len() >= WIDE
            && let Some(positions) = self.0.get_or_init(make)
        {
            return positions.get(key).copied();
        }
        entries.iter().position(|entry| entry.key.text == key)
    }

    pub fn note_added(&mut self, key: &SmolStr, at: usize) {
        if let Some(Some(positions)) = self.0.get_mut() {
            Arc::make_mut(positions).entry(key.clone()).or_insert(at);
        }
    }

    pub fn note_removed(&mut self) {
        self.0 = OnceLock::from(None);
    }
}

/// Where the first item of each `name` stands. Any change to the list drops it, so it is made only once a list has
/// been asked several times in a row.
#[derive(Debug, Default)]
pub(super) struct NameIndex {
    scans: AtomicU8,
    positions: OnceLock<Arc<FxHashMap<SmolStr, usize>>>,
}

impl Clone for NameIndex {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl NameIndex {
    pub fn position(&self, items: &[Node], name: &str) -> Option<usize> {
        const SCANS: u8 = 8;
        let names = || items.iter().enumerate().filter_map(|(at, item)| Some((item.get("name")?.text(), at)));
        if items.len() < WIDE || (self.positions.get().is_none() && self.scans.fetch_add(1, Ordering::Relaxed) < SCANS)
        {
            return names().find(|(own, _)| *own == name).map(|(_, at)| at);
        }
        self.positions
            .get_or_init(|| Arc::new(names().rev().map(|(own, at)| (own.into(), at)).collect()))
            .get(name)
            .copied()
    }
}

#[cfg(test)]
mod tests {
    use super::WIDE;
    use crate::yaml::{Key, Node};

    #[test]
    fn a_long_list_finds_the_first_of_a_name_before_and_after_a_change() {
        let item = |name: &str| Node::map_of([("name", Node::string(name, None))], None);
        let mut list = Node::list((0..2 * WIDE).map(|at| item(&format!("n{}", at % WIDE))).collect(), None);
        assert!((0..WIDE).all(|at| list.position_of_name(&format!("n{at}")) == Some(at)));
        list.items_mut()[3] = item("new");
        assert!((0..20).all(|_| ["new", "n3"].map(|name| list.position_of_name(name)) == [Some(3), Some(WIDE + 3)]));
    }

    #[test]
    fn a_wide_map_finds_what_a_scan_finds_through_any_changes() {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..20 {
            let key = |random: &mut fastrand::Rng| format!("k{}", random.usize(..WIDE * 3));
            let repeating = (0..WIDE - 10).map(|at| (key(&mut random), Node::string(at.to_string(), None)));
            let mut versions = vec![Node::map_of(repeating, None)];
            for _ in 0..100 {
                let mut map = versions[versions.len() - 1].clone();
                let changed = key(&mut random);
                match random.u8(..50) {
                    0 => drop(map.discard(&changed)),
                    _ => map.graft(Key::new(&changed, None), Node::string("new", None)),
                }
                versions.push(map);
                for map in [&versions[versions.len() - 1], &versions[random.usize(..versions.len())]] {
                    for wanted in [changed.clone(), key(&mut random)] {
                        let scanned = map.entries().iter().find(|entry| entry.key.text == wanted);
                        assert_eq!(map.get(&wanted).map(Node::text), scanned.map(|entry| entry.value.text()));
                    }
                }
            }
        }
    }
}
