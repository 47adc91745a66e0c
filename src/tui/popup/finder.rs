//! Looking through every render for a target, an object, a field or a value.

use std::cmp::Reverse;
use std::sync::Arc;

use nucleo_matcher::pattern::{AtomKind, CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Config, Matcher, Utf32Str};
use rustc_hash::FxHashMap;

use crate::objects::Object;
use crate::render::{Render, Target, secrets};
use crate::trace::Cancel;
use crate::tui::pane::{Context, Selection};
use crate::tui::row::fit;
use crate::tui::search::Query;
use crate::yaml::{FieldPath, Node};

/// The most hits of each kind: when all kinds are listed, and when one is.
const MOST: (usize, usize) = (200, 2000);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Target,
    Object,
    Field,
    Value,
}

impl Kind {
    pub const ALL: [Self; 4] = [Self::Target, Self::Object, Self::Field, Self::Value];

    pub fn name(self) -> &'static str {
        ["target", "object", "field", "value"][self as usize]
    }
}

pub struct Hit {
    pub kind: Kind,
    pub selection: Selection,
    /// The target, as it is spelled.
    pub target: String,
    /// The line of the value that matched.
    pub value: String,
    rank: Rank,
}

/// The smaller, the better.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank {
    /// Some word matched only with gaps.
    pub is_loose: bool,
    score: Reverse<u32>,
    length: usize,
}

pub struct Fuzzy {
    pattern: Pattern,
    words: Vec<Query>,
    matcher: Matcher,
    buffer: Vec<char>,
}

impl Fuzzy {
    pub fn new(text: &str) -> Self {
        Self {
            pattern: Pattern::new(text, CaseMatching::Smart, Normalization::Smart, AtomKind::Fuzzy),
            // So that a line pasted from a manifest finds itself.
            words: text.split_whitespace().filter_map(|word| Query::new(word.trim_end_matches(':'))).collect(),
            matcher: Matcher::new(Config::DEFAULT.match_paths()),
            buffer: Vec::new(),
        }
    }

    pub fn rank(&mut self, text: &str) -> Option<Rank> {
        let score = self.pattern.score(Utf32Str::new(text, &mut self.buffer), &mut self.matcher)?;
        let is_loose = !self.words.iter().all(|word| word.is_in(text));
        Some(Rank { is_loose, score: Reverse(score), length: if self.words.is_empty() { 0 } else { text.len() } })
    }
}

/// Every target with its last good render, the selected one first.
pub struct Repository {
    targets: Vec<(Target, Option<Arc<Render>>)>,
    selected: Option<Object>,
    reveal: bool,
}

impl Repository {
    pub fn of(cx: Context) -> Self {
        let (graph, selected) = (cx.workspace.graph(), cx.selection.target.as_ref());
        let others = graph.outlines().iter().map(|outline| &outline.target).filter(|target| Some(*target) != selected);
        let targets = selected.into_iter().chain(others).map(|t| (t.clone(), cx.workspace.state(t).good)).collect();
        Self { targets, selected: cx.scene.object.clone(), reveal: cx.reveal }
    }
}

/// Names match fuzzily. For fields and values, the last word must be in the key or the value, and each other word
/// anywhere on the way to it.
pub fn find(repository: &Repository, text: &str, only: Option<Kind>, cancel: &Cancel) -> Vec<Hit> {
    let (wants, most) = (|kind| only.is_none_or(|only| only == kind), if only.is_some() { MOST.1 } else { MOST.0 });
    let (mut fuzzy, mut hits) = (Fuzzy::new(text), Kind::ALL.map(|_| Vec::new()));
    let words = fuzzy.words.clone();
    let mut leaves = words.last().map(|word| Leaves { word, known: FxHashMap::default() });

    for (target, render) in repository.targets.iter().take_while(|_| !cancel.is_cancelled()) {
        let spelled = target.to_string();
        let hit = |kind, object: Option<&Object>, field, value, rank| {
            let selection = Selection { target: Some(target.clone()), object: object.map(|o| o.id().clone()), field };
            Hit { kind, selection, target: spelled.clone(), value, rank }
        };
        if let Some(rank) = fuzzy.rank(&spelled).filter(|_| wants(Kind::Target)) {
            hits[Kind::Target as usize].push(hit(Kind::Target, None, FieldPath::default(), String::new(), rank));
        }
        let output = render.as_ref().and_then(|render| render.outcome.as_ref().ok());
        let objects = output.map_or(&[][..], |output| &output.objects);
        let selected = objects.iter().find(|object| repository.selected.as_ref().is_some_and(|own| own.shares(object)));
        let others = objects.iter().filter(|object| selected.is_none_or(|own| !own.shares(object)));
        for object in selected.into_iter().chain(others) {
            let label = object.id().label();
            // Words may name the target, but one at least must name the object.
            let rank = wants(Kind::Object).then(|| fuzzy.rank(&label)).flatten().or_else(|| {
                let is_named = words.iter().any(|word| word.is_in(&label));
                (is_named && words.iter().all(|word| word.is_in(&label) || word.is_in(&spelled))).then(Rank::default)
            });
            if let Some(rank) = rank.filter(|_| wants(Kind::Object)) {
                hits[Kind::Object as usize].push(hit(
                    Kind::Object,
                    Some(object),
                    FieldPath::default(),
                    String::new(),
                    rank,
                ));
            }

            let has_room = |hits: &[Vec<Hit>; 4], kind: Kind| wants(kind) && hits[kind as usize].len() < most;
            let Some(leaves) = leaves.as_mut().filter(|_| has_room(&hits, Kind::Field) || has_room(&hits, Kind::Value))
            else {
                continue;
            };
            let found = leaves.below(object.root(), 0);
            if found.is_empty() {
                continue;
            }
            let root = if repository.reveal { object.root().clone() } else { secrets::mask(object.root()) };
            for (kind, positions) in found.iter() {
                if !has_room(&hits, *kind) {
                    continue;
                }
                let field = FieldPath::of_positions(&root, positions);
                let (path, text) = (field.to_string(), field.find(&root).map_or("", Node::text));
                // A masked secret no longer holds the word, and so is not found.
                let line = text.lines().find(|line| *kind == Kind::Field || leaves.word.is_in(line));
                let Some(line) = line.or((*kind == Kind::Field).then_some("")) else { continue };
                if words.iter().all(|word| [&path, line, &label, &spelled].iter().any(|text| word.is_in(text))) {
                    hits[*kind as usize].push(hit(*kind, Some(object), field, fit(line.trim(), 200), Rank::default()));
                }
            }
        }
    }
    for of_kind in &mut hits {
        of_kind.sort_by_key(|hit| hit.rank);
        of_kind.truncate(most);
    }
    let mut all: Vec<_> = hits.into_iter().flatten().collect();
    all.sort_by_key(|hit| hit.rank.is_loose);
    all
}

type Found = Arc<[(Kind, Vec<usize>)]>;

/// Finds the keys and values that hold a word. Overlays share most subtrees, so those near the top are searched once.
struct Leaves<'a> {
    word: &'a Query,
    known: FxHashMap<usize, Found>,
}

impl Leaves<'_> {
    const REMEMBERED_DEPTH: usize = 2;

    /// The positions that lead from `node` to each match.
    fn below(&mut self, node: &Node, depth: usize) -> Found {
        let address = node.children().next().map_or(0, |first| std::ptr::from_ref(first) as usize);
        if let Some(known) = self.known.get(&address) {
            return known.clone();
        }
        let mut found = Vec::new();
        self.collect(node, depth, &mut Vec::new(), &mut found);
        self.known.entry(address).or_insert(found.into()).clone()
    }

    fn collect(&mut self, node: &Node, depth: usize, way: &mut Vec<usize>, found: &mut Vec<(Kind, Vec<usize>)>) {
        for (index, child) in node.children().enumerate() {
            way.push(index);
            if node.entries().get(index).is_some_and(|entry| self.word.is_in(&entry.key.text)) {
                found.push((Kind::Field, way.clone()));
            } else if self.word.is_in(child.text()) {
                found.push((Kind::Value, way.clone()));
            }
            if depth < Self::REMEMBERED_DEPTH && !child.is_leaf() {
                found
                    .extend(self.below(child, depth + 1).iter().map(|(kind, rest)| (*kind, [&way[..], rest].concat())));
            } else {
                self.collect(child, depth + 1, way, found);
            }
            way.pop();
        }
    }
}
