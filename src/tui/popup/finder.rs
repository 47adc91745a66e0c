//! Looking through every render for a target, an object, a file, a field or a value.

use std::cmp::Reverse;
use std::sync::{Arc, OnceLock};

use nucleo_matcher::pattern::{AtomKind, CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Config, Matcher, Utf32Str};

use crate::explain::across::TextSearch;
use crate::files::Reads;
use crate::objects::Object;
use crate::render::{Outline, Render, Target};
use crate::secrets;
use crate::trace::{Cancel, FileId, Place};
use crate::tui::pane::{Context, Selection};
use crate::tui::row::fit;
use crate::tui::search::Query;
use crate::workspace::Graph;
use crate::yaml::{FieldPath, Node};

/// The most hits of each kind: when all kinds are listed, and when one is.
const MOST: (usize, usize) = (200, 2000);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Target,
    Object,
    File,
    Field,
    Value,
}

impl Kind {
    pub const ALL: [Self; 5] = [Self::Target, Self::Object, Self::File, Self::Field, Self::Value];

    pub fn name(self) -> &'static str {
        ["target", "object", "file", "field", "value"][self as usize]
    }
}

pub struct Hit {
    pub kind: Kind,
    pub selection: Selection,
    pub file: Option<Place>,
    /// The target or the file, as it is spelled.
    pub target: String,
    /// The line of the value that matched, or a note on a target.
    pub value: String,
    rank: Rank,
}

/// The smaller, the better.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank {
    /// Some word matched only with gaps.
    pub is_loose: bool,
    /// It is a folder that Flux or Argo CD deploys with changes of its own, or lies in one.
    is_raw: bool,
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
        Some(Rank {
            is_loose,
            is_raw: false,
            score: Reverse(score),
            length: if self.words.is_empty() { 0 } else { text.len() },
        })
    }
}

/// Every target with its last good render. What searches share is worked out by the first, off the thread that draws.
pub struct Repository {
    graph: Arc<Graph>,
    /// One for each outline of the graph.
    renders: Vec<Option<Arc<Render>>>,
    target: Option<Target>,
    selected: Option<Object>,
    reveal: bool,
    listed: OnceLock<Vec<Listed>>,
    files: OnceLock<Vec<(FileId, String)>>,
}

struct Listed {
    target: Target,
    spelled: String,
    render: Option<Arc<Render>>,
    /// The folders that it deploys, as they are spelled.
    folders: Vec<String>,
    is_raw: bool,
}

impl Repository {
    pub fn of(cx: Context) -> Self {
        let graph = cx.workspace.graph();
        Self {
            renders: graph.outlines().iter().map(|outline| cx.workspace.state(&outline.target).good).collect(),
            graph,
            target: cx.selection.target.clone(),
            selected: cx.selected.object.clone(),
            reveal: cx.reveal,
            listed: OnceLock::new(),
            files: OnceLock::new(),
        }
    }

    /// The selected one, then those that are deployed, then what those are made of.
    fn targets(&self) -> &[Listed] {
        self.listed.get_or_init(|| {
            let graph = &self.graph;
            let mut all: Vec<_> = graph.outlines().iter().zip(&self.renders).collect();
            all.sort_by_cached_key(|(outline, _)| {
                let is_used = outline.is_part || graph.builders_on(&outline.target).next().is_some();
                (Some(&outline.target) != self.target.as_ref(), is_used)
            });
            let listed = all.into_iter().map(|(Outline { target, .. }, render)| Listed {
                target: target.clone(),
                spelled: target.to_string(),
                render: render.clone(),
                folders: graph.deployed_folders(target).map(Target::to_string).collect(),
                is_raw: graph.deployments(target).next().is_some(),
            });
            listed.collect()
        })
    }

    /// The files of the repository that some render has read, sorted.
    fn files(&self) -> &[(FileId, String)] {
        self.files.get_or_init(|| {
            let read = Reads::files_of(self.renders.iter().flatten().map(|render| &*render.reads));
            let own = read.into_iter().filter(|file| file.id.path().starts_with(self.graph.root()));
            let mut files: Vec<_> = own.map(|file| (file.id, file.id.to_string())).collect();
            files.sort_unstable_by(|a, b| a.1.cmp(&b.1));
            files
        })
    }
}

/// One search. Names are quick to go through and contents are not, so each has its own pass.
#[derive(Clone)]
pub struct Search {
    pub repository: Arc<Repository>,
    pub text: String,
    pub only: Option<Kind>,
}

impl Hit {
    fn new(kind: Kind, target: &Target, spelled: &str, object: Option<&Object>, rank: Rank) -> Self {
        let target = Some(target.clone());
        let object = object.map(|object| object.id().clone());
        let selection = Selection { target, object, field: FieldPath::default() };
        Self { kind, selection, file: None, target: spelled.to_owned(), value: String::new(), rank }
    }

    pub fn is_loose(&self) -> bool {
        self.rank.is_loose
    }
}

impl Search {
    fn room(&self, kind: Kind) -> usize {
        self.only.map_or(MOST.0, |only| if only == kind { MOST.1 } else { 0 })
    }

    /// A render's objects, the selected one first.
    fn objects<'a>(&'a self, render: Option<&'a Render>) -> impl Iterator<Item = &'a Object> {
        let output = render.and_then(|render| render.outcome.as_ref().ok());
        let objects = output.map_or(&[][..], |output| &output.objects);
        let is_selected = |object: &&Object| self.repository.selected.as_ref().is_some_and(|own| own.shares(object));
        objects.iter().filter(is_selected).chain(objects.iter().filter(move |object| !is_selected(object)))
    }

    /// What is deployed is also found by the folder that it comes from, and then comes before that folder.
    fn target_hit(listed: &Listed, fuzzy: &mut Fuzzy) -> Option<Hit> {
        let Listed { target, spelled, .. } = listed;
        let by_folder = listed.folders.iter().filter_map(|folder| Some((fuzzy.rank(folder)?, folder))).min();
        let rank = fuzzy.rank(spelled).into_iter().chain(by_folder.map(|(rank, _)| rank)).min()?;
        let is_raw = listed.is_raw;
        let note = match by_folder {
            Some((_, folder)) => format!("from {folder}"),
            None if is_raw => "before it is deployed".into(),
            None => String::new(),
        };
        Some(Hit { value: note, ..Hit::new(Kind::Target, target, spelled, None, Rank { is_raw, ..rank }) })
    }

    /// A line may follow the name, as in `web.yaml:6`.
    fn files(&self) -> Vec<Hit> {
        let numbered = self.text.rsplit_once(':').and_then(|(name, line)| Some((name, line.parse().ok()?)));
        let (name, line) = numbered.unwrap_or((&self.text, 0));
        if self.room(Kind::File) == 0 || (name.is_empty() && self.only.is_none()) {
            return Vec::new();
        }
        let mut fuzzy = Fuzzy::new(name);
        let mut ranked: Vec<_> =
            self.repository.files().iter().filter_map(|(file, spelled)| Some((fuzzy.rank(spelled)?, *file))).collect();
        ranked.sort_by_key(|(rank, _)| *rank);
        let hit = |(rank, file): (Rank, FileId)| {
            let place = Place::new(file, line, 0);
            let (selection, value) = Default::default();
            Hit { kind: Kind::File, selection, file: Some(place), target: place.to_string(), value, rank }
        };
        ranked.into_iter().take(self.room(Kind::File)).map(hit).collect()
    }

    /// Targets, objects and files, matched fuzzily.
    pub fn names(&self, cancel: &Cancel) -> Vec<Hit> {
        let mut fuzzy = Fuzzy::new(&self.text);
        let mut targets = Vec::new();
        let mut objects = Vec::new();
        for listed in self.repository.targets().iter().take_while(|_| !cancel.is_cancelled()) {
            let Listed { target, spelled, render, .. } = listed;
            let is_raw = listed.is_raw;
            targets.extend(Self::target_hit(listed, &mut fuzzy));
            for object in self.objects(render.as_deref()).take_while(|_| self.room(Kind::Object) > 0) {
                let label = object.id().label();
                // Words may name the target, but one at least must name the object.
                let rank = fuzzy.rank(&label).or_else(|| {
                    let is_named = fuzzy.words.len() > 1 && fuzzy.words.iter().any(|word| word.is_in(&label));
                    let is_found = |word: &Query| word.is_in(&label) || word.is_in(spelled);
                    (is_named && fuzzy.words.iter().all(is_found)).then(Rank::default)
                });
                objects.extend(rank.map(|rank| (Rank { is_raw, ..rank }, target, object)));
            }
        }
        targets.sort_by_key(|hit| hit.rank);
        targets.truncate(self.room(Kind::Target));
        objects.sort_by_key(|(rank, ..)| *rank);
        let best = objects.into_iter().take(self.room(Kind::Object));
        targets.extend(
            best.map(|(rank, target, object)| Hit::new(Kind::Object, target, &target.to_string(), Some(object), rank)),
        );
        targets.extend(self.files());
        targets
    }

    /// Fields and values. The last word must be in the key or the value, and each other anywhere on the way to it.
    pub fn contents(&self, cancel: &Cancel) -> Vec<Hit> {
        let words = Fuzzy::new(&self.text).words;
        let mut hits = Vec::new();
        let Some(word) = words.last() else { return hits };
        let mut search = TextSearch::new(word);
        let mut room = Kind::ALL.map(|kind| self.room(kind));
        for Listed { target, spelled, render, .. } in self.repository.targets() {
            for object in self.objects(render.as_deref()) {
                if cancel.is_cancelled() || room[Kind::Field as usize] + room[Kind::Value as usize] == 0 {
                    break;
                }
                let found = search.within(object.root());
                let mut shown = None;
                for (is_key, positions) in found.iter() {
                    let kind = if *is_key { Kind::Field } else { Kind::Value };
                    if room[kind as usize] == 0 {
                        continue;
                    }
                    let root = object.root();
                    let root: &Node = shown
                        .get_or_insert_with(|| if self.repository.reveal { root.clone() } else { secrets::mask(root) });
                    let field = FieldPath::of_positions(root, positions);
                    let path = field.to_string();
                    let text = field.find(root).map_or("", Node::text);
                    // A masked secret no longer holds the word, and so is not found.
                    let line = text.lines().find(|line| kind == Kind::Field || word.is_in(line));
                    let Some(line) = line.or((kind == Kind::Field).then_some("")) else { continue };
                    let label = object.id().label();
                    if words.iter().all(|word| [&path, line, &label, spelled].iter().any(|text| word.is_in(text))) {
                        let mut hit = Hit::new(kind, target, spelled, Some(object), Rank::default());
                        (hit.selection.field, hit.value) = (field, fit(line.trim(), 200));
                        room[kind as usize] -= 1;
                        hits.push(hit);
                    }
                }
            }
        }
        hits
    }
}
