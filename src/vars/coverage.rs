//! The fields in which declared vars expand.

use smol_str::SmolStr;

use crate::objects::Gvk;
use crate::trace::Place;
use crate::yaml::Node;

/// One `varReference` entry.
#[derive(Clone, Debug)]
pub struct Cover {
    pub gvk: Gvk,
    pub keys: Vec<SmolStr>,
    /// `None` for one of kustomize's own.
    pub at: Option<Place>,
}

/// The way to a text as a `varReference` sees it: by keys alone, through every item of each list.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct KeyPath<'a> {
    keys: Vec<&'a str>,
    in_list: bool,
}

impl<'a> KeyPath<'a> {
    pub fn new(root: &'a Node, positions: &[usize]) -> Self {
        let mut node = root;
        let mut in_list = false;
        let keys = positions.iter().filter_map(|position| {
            let entry = node.entries().get(*position);
            in_list = entry.is_none();
            node = node.at_positions(&[*position])?;
            entry.map(|entry| entry.key.text.as_str())
        });
        let keys = keys.collect();
        Self { keys, in_list }
    }

    /// The entry that reaches this text: one for the text itself, or for the map that holds it.
    pub fn cover<'c>(&self, gvk: &Gvk, covers: &'c [Cover]) -> Option<&'c Cover> {
        let parent = self.keys.split_last().filter(|_| !self.in_list).map(|(_, parent)| parent);
        let reaches = |cover: &&Cover| cover.keys == self.keys || parent.is_some_and(|parent| cover.keys == parent);
        covers.iter().filter(reaches).find(|cover| cover.gvk.selects(gvk))
    }

    /// Whether the text is the value of this key.
    pub fn ends_in(&self, key: &str) -> bool {
        !self.in_list && self.keys.last() == Some(&key)
    }

    pub fn keys(&self) -> &[&'a str] {
        &self.keys
    }

    /// As the `path` of a `varReference` spells it.
    pub fn spelled(&self) -> String {
        self.keys.iter().map(|key| key.replace('/', "\\/")).collect::<Vec<_>>().join("/")
    }
}
