//! The edits that a person might make for a wish, the most natural first. None of them is trusted until it is proved.

mod deployer;
mod entries;
mod inputs;
mod lines;
mod patches;
mod values;

use std::path::Path;

use rustc_hash::FxHashSet;

use super::changes::FileEdit;
use super::value::with_value;
use super::{Edit, Planner, Wish, syntax};
use crate::files::Entry;
use crate::helm::CHART_FILE;
use crate::kustomize::{is_kustomization_file, kustomization_in};
use crate::objects::Object;
use crate::render::{Render, Target, Via};
use crate::trace::{Code, FileId, Place, Problem, Result};
use crate::yaml::{Node, Segment, load_text};

pub struct Candidate {
    pub edit: Edit,
    pub summary: String,
    pub layer: FileId,
    /// Whether it lies in the target's own files, and not in those of a base or component.
    pub is_own: bool,
    /// The object that deploys the target, where the value is passed through that.
    pub through: Option<Object>,
    /// The value that it rewrites, where it changes one that is there.
    pub rewritten: Option<Place>,
}

/// A file that may be edited.
struct SourceFile {
    id: FileId,
    text: String,
}

/// Collects the candidates for one wish.
struct Search<'a> {
    planner: &'a Planner<'a>,
    wish: &'a Wish,
    render: &'a Render,
    foundations: FxHashSet<&'a Target>,
    found: Vec<Candidate>,
}

impl Planner<'_> {
    pub(super) fn candidates(&self, wish: &Wish) -> Result<Vec<Candidate>> {
        let label = wish.object.id().label();
        if wish.field.0.is_empty() || with_value(wish.object.root(), &wish.field.0, wish.value.as_ref()).is_none() {
            return Err(Problem::error(Code::NoSuchField, format!("{label} cannot have a field {}", wish.field))
                .hint("a key needs a map above it, and an index can add only the item after the last"));
        }
        if wish.object.root().get("sops").is_some() {
            return Err(Problem::error(Code::NoEdit, format!("{label} is encrypted"))
                .at(wish.object.place())
                .hint("edit it with sops"));
        }
        let mut found = self.search(wish);
        // Where variables are filled in, only `$${` keeps such a text as it is.
        if let Some(text) = wish.value.as_ref().and_then(Node::as_str).filter(|text| text.contains("${")) {
            found.extend(self.search(&Wish { value: Some(self::text(&text.replace("${", "$${"))), ..wish.clone() }));
        }
        Ok(found)
    }

    fn search(&self, wish: &Wish) -> Vec<Candidate> {
        let Some(mut search) = Search::new(self, wish) else { return Vec::new() };
        search.written_lines();
        search.chart_values();
        search.deployer_values();
        search.additions();
        search.deployer_patch();
        search.found
    }
}

impl<'a> Search<'a> {
    fn new(planner: &'a Planner<'a>, wish: &'a Wish) -> Option<Self> {
        let foundations = planner.graph.foundations(&wish.target);
        Some(Self { planner, wish, render: planner.render_of(&wish.target)?, foundations, found: Vec::new() })
    }

    /// The edits that write the field where no line does yet.
    fn additions(&mut self) {
        let layers = self.layers();
        layers.iter().for_each(|layer| self.entries(layer));
        self.definition();
        layers.iter().for_each(|layer| self.patches(layer));
    }

    /// The kustomizations that the object goes through, the target's own first.
    fn layers(&self) -> Vec<(SourceFile, Node)> {
        let tops = self.render.outcome.iter().flat_map(|output| &output.facts).map(|facts| &facts.top.dir);
        let tops = tops.filter_map(|dir| kustomization_in(self.planner.files, dir)).map(FileId::new);
        let mut ids: Vec<FileId> = Vec::new();
        for id in tops.chain(self.wish.object.stages().iter().rev().map(|stage| stage.layer)) {
            if is_kustomization_file(id.path()) && !ids.contains(&id) {
                ids.push(id);
            }
        }
        let read = |id: FileId| {
            let file = self.open(id.path())?;
            let root = file.documents().into_iter().next()?;
            Some((file, root))
        };
        ids.into_iter().filter_map(read).collect()
    }

    /// Only a text file of the repository, and never one that was downloaded.
    fn open(&self, path: &Path) -> Option<SourceFile> {
        let session = self.planner.session;
        let is_ours = path.starts_with(&session.root) && session.sources.tree_around(path).is_none();
        if !is_ours || path.iter().any(|part| part == ".git") || self.planner.files.entry(path) != Entry::File {
            return None;
        }
        let file = self.planner.files.read(path).ok()?;
        let text = String::from_utf8(file.bytes.to_vec()).ok()?;
        // SOPS signs the whole of a file, its plain values too.
        (!text.contains("ENC[AES256_GCM,")).then_some(SourceFile { id: file.id, text })
    }

    /// Adds a candidate and returns it, unless there is no edit or it has been offered already.
    fn offer(&mut self, layer: FileId, summary: String, edit: Option<Edit>) -> Option<&mut Candidate> {
        let edit = edit.filter(|edit| self.found.iter().all(|other| other.edit != *edit))?;
        let target = &self.wish.target;
        let belongs_to = |base: &&Target| {
            let reads = |file: &FileEdit| {
                self.planner.render_of(base).is_some_and(|own| own.reads.file(FileId::new(&file.path)).is_some())
            };
            if self.planner.files.entry(&base.path.join(CHART_FILE)) == Entry::File
                && !is_kustomization_file(layer.path())
            {
                edit.files.iter().any(|file| values::is_part_of(&base.path, &file.path))
            } else if base.path == target.path {
                edit.files.iter().any(reads)
            } else {
                layer.dir() == base.path
            }
        };
        let is_wrapped = self.render.wrapped_folders().any(|folder| folder == layer.dir())
            || self.planner.graph.deployed_folders(target).any(|own| own.via != Via::Itself && own.path == layer.dir());
        let is_own = is_wrapped || !self.foundations.iter().any(belongs_to);
        self.found.push(Candidate { edit, summary, layer, is_own, through: None, rewritten: None });
        self.found.last_mut()
    }
}

impl SourceFile {
    fn documents(&self) -> Vec<Node> {
        load_text(self.id, &self.text).unwrap_or_default()
    }

    fn becomes(&self, text: Option<String>) -> Option<Edit> {
        text.filter(|text| *text != self.text).map(|text| Edit::of(self.id.path(), &self.text, text))
    }

    fn put(&self, top: Option<Place>, path: &[Segment], value: &Node) -> Option<Edit> {
        self.becomes(syntax::put(&self.text, top, path, value))
    }

    /// Adds an item to a list at the top of the file's first document, which is `root`.
    fn append(&self, root: &Node, key: &str, item: &Node) -> Option<Edit> {
        self.put(None, &[Segment::Key(key.into()), Segment::Index(root.items_at(&[key]).len())], item)
    }
}

fn text(text: &str) -> Node {
    Node::string(text, None)
}

fn map<const N: usize>(entries: [(&str, Node); N]) -> Node {
    Node::map_of(entries, None)
}
