//! Where a text is deployed.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;
use regex::{Regex, RegexBuilder};
use rustc_hash::FxHashMap;

use crate::objects::Object;
use crate::render::{Render, Target};
use crate::secrets;
use crate::trace::Place;
use crate::yaml::{FieldPath, Node};

/// Literal text. It ignores case unless it holds a capital.
#[derive(Clone)]
pub struct Query {
    pub text: String,
    pattern: Regex,
}

impl Query {
    /// `None` for no text.
    pub fn new(text: &str) -> Option<Self> {
        let mut builder = RegexBuilder::new(&regex::escape(text));
        let pattern = builder.case_insensitive(!text.contains(char::is_uppercase)).build().ok()?;
        (!text.is_empty()).then(|| Self { text: text.to_owned(), pattern })
    }

    pub fn is_in(&self, text: &str) -> bool {
        self.pattern.is_match(text)
    }

    pub fn ranges<'a>(&'a self, text: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
        self.pattern.find_iter(text).map(|found| found.range())
    }
}

/// A field whose key or value holds the text.
pub struct Match<'a> {
    pub target: &'a Target,
    pub object: &'a Object,
    pub field: FieldPath,
    /// Masked.
    pub value: Node,
    pub place: Option<Place>,
}

/// A secret value is found only with `reveal`, so that a search cannot be used to guess it.
pub fn find<'a>(renders: &[&'a Render], query: &Query, reveal: bool) -> Vec<Match<'a>> {
    let of_render = |search: &mut TextSearch, render: &&'a Render| {
        let mut found = Vec::new();
        for object in render.outcome.iter().flat_map(|output| &output.objects) {
            let root = object.root();
            for (is_key, positions) in search.within(root).iter() {
                let Some(real) = root.at_positions(positions) else { continue };
                let field = FieldPath::of_positions(root, positions);
                let value = if reveal { real.clone() } else { secrets::mask_field(root, &field, real) };
                if *is_key || query.is_in(value.text()) {
                    found.push(Match { target: &render.target, object, field, value, place: real.at });
                }
            }
        }
        found
    };
    renders.par_iter().map_init(|| TextSearch::new(query), of_render).flatten_iter().collect()
}

/// For each match, whether it is in a key, and the positions that lead to it.
pub type Matches = Arc<[(bool, Vec<usize>)]>;

/// Finds the keys and values that hold a text. Overlays share most subtrees, so those near the top are searched once.
pub struct TextSearch<'a> {
    query: &'a Query,
    known: FxHashMap<usize, Matches>,
}

impl<'a> TextSearch<'a> {
    const REMEMBERED_DEPTH: usize = 2;

    pub fn new(query: &'a Query) -> Self {
        Self { query, known: FxHashMap::default() }
    }

    /// Every tree that is searched must outlive the search, which remembers them by their addresses.
    pub fn within(&mut self, root: &Node) -> Matches {
        self.below(root, 0)
    }

    fn below(&mut self, node: &Node, depth: usize) -> Matches {
        let address = node.children().next().map_or(0, |first| std::ptr::from_ref(first).addr());
        if let Some(known) = self.known.get(&address) {
            return known.clone();
        }
        let mut found = Vec::new();
        self.collect(node, depth, &mut Vec::new(), &mut found);
        self.known.entry(address).or_insert(found.into()).clone()
    }

    fn collect(&mut self, node: &Node, depth: usize, way: &mut Vec<usize>, found: &mut Vec<(bool, Vec<usize>)>) {
        for (index, child) in node.children().enumerate() {
            way.push(index);
            let is_key = node.entries().get(index).is_some_and(|entry| self.query.is_in(&entry.key.text));
            if is_key || self.query.is_in(child.text()) {
                found.push((is_key, way.clone()));
            }
            if depth < Self::REMEMBERED_DEPTH && !child.is_leaf() {
                let below = self.below(child, depth + 1);
                found.extend(below.iter().map(|(is_key, rest)| (*is_key, [&way[..], rest].concat())));
            } else {
                self.collect(child, depth + 1, way, found);
            }
            way.pop();
        }
    }
}
