//! Finding a key in a wide map without a scan, so that work on each of its keys stays linear.

use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::Entry;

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

#[cfg(test)]
mod tests {
    use super::WIDE;
    use crate::yaml::{Key, Node};

    #[test]
    fn a_wide_map_finds_what_a_scan_finds_through_any_changes() {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..20 {
            let key = |random: &mut fastrand::Rng| format!("k{}", random.usize(..WIDE * 3));
            let repeating = (0..WIDE - 10).map(|at| (key(&mut random), Node::string(at.to_string(), None)));
            let mut versions = vec![Node::map_of(repeating, None)];
            for _ in 0..100 {
                let (mut map, changed) = (versions[versions.len() - 1].clone(), key(&mut random));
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
