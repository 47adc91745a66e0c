//! Which of a render's files hold secrets that their own text does not give away.

use std::path::{Path, PathBuf};

use memchr::memmem;
use rustc_hash::{FxHashMap, FxHashSet};

use super::lines::{Cuts, Role};
use super::{SHORTEST_PART, Zone, decoded, is_secret_object};
use crate::files::{File, normalize};
use crate::objects::Object;
use crate::trace::{FileId, Place};
use crate::yaml::{Dialect, Node, Segment, load};

/// A file that lists generators or patches is configuration that someone wrote, and far smaller than this.
const LARGEST_LISTING: usize = 256 << 10;

#[derive(Debug, Default)]
pub struct SecretFiles {
    /// The files that secret generators and patches to Secrets name, spelled as they name them.
    named: FxHashMap<PathBuf, Role>,
    /// Those of them that were read under another name, through a link or a mount, or not at all.
    elsewhere: Vec<PathBuf>,
    read: FxHashSet<&'static Path>,
    values: FxHashMap<FileId, FxHashSet<Place>>,
    /// The lines of those values, also decoded. A program can write them anywhere, and pass them on.
    texts: FxHashSet<String>,
}

impl SecretFiles {
    /// Notes where every value that these objects' Secrets ever held is written.
    pub fn add_objects<'a>(&mut self, objects: impl IntoIterator<Item = &'a Object>) {
        for object in objects.into_iter().filter(|object| is_secret_object(object.root())) {
            self.add_values(object.root(), Zone::Open);
        }
    }

    /// Notes the files that these files hand to secret generators, or apply to Secrets.
    pub fn add_listings(&mut self, files: &FxHashMap<FileId, File>) {
        for file in files.values().filter(|file| file.bytes.len() <= LARGEST_LISTING) {
            let holds = |word: &str| memmem::find(&file.bytes, word.as_bytes()).is_some();
            if holds("ecretGenerator")
                || (holds("target") && holds("path") && (holds("patches") || holds("Transformer")))
            {
                for document in load(file, Dialect::Standard).unwrap_or_default() {
                    self.add_listing(&document, file.id.dir());
                }
            }
        }
        self.read.extend(files.keys().map(|id| id.path()));
        self.elsewhere = self.named.keys().filter(|path| !self.read.contains(path.as_path())).cloned().collect();
    }

    /// Where the secrets are in the lines of a file.
    pub fn cuts(&self, file: FileId, lines: &[&str]) -> Cuts {
        let mut cuts = Cuts::find(lines, self.role(file.path()));
        for place in self.values.get(&file).into_iter().flatten() {
            if let Some(line) = place.known_line() {
                cuts.add_value(lines, line as usize - 1, place.column.saturating_sub(1) as usize);
            }
        }
        if file.path().extension().is_some_and(|end| end == "jsonnet" || end == "libsonnet") {
            self.texts.iter().for_each(|text| cuts.add_text(lines, text));
        }
        cuts
    }

    fn role(&self, path: &Path) -> Role {
        let is_manifest =
            path.extension().is_some_and(|end| end == "yaml" || end == "yml") || path.ends_with("Kustomization");
        let may_be_it = |other: &&PathBuf| {
            other.file_name() == path.file_name() || !is_manifest && self.named[*other] != Role::Patch
        };
        let name = self.elsewhere.iter().find(may_be_it);
        self.named.get(path).or_else(|| self.named.get(name?)).copied().unwrap_or(Role::Unknown)
    }

    fn add_listing(&mut self, document: &Node, dir: &Path) {
        let listed = |key| document.get(key).map(Node::items).unwrap_or_default();
        let own = |kinds: &[&str]| kinds.contains(&document.text_at(&["kind"])).then_some(document);
        let mut name = |path: &str, role| {
            if !path.is_empty() {
                self.named.insert(normalize(&dir.join(path)), role);
            }
        };
        for generator in listed("secretGenerator").iter().chain(own(&["SecretGenerator"])) {
            let paths =
                |key| generator.get(key).into_iter().flat_map(|node| node.items().iter().chain([node])).map(Node::text);
            paths("envs").chain(paths("env")).for_each(|path| name(path, Role::Env));
            paths("files").for_each(|entry| name(entry.split_once('=').map_or(entry, |(_, path)| path), Role::Value));
        }
        let plugin = own(&["PatchTransformer", "PatchJson6902Transformer"]);
        for patch in listed("patches").iter().chain(listed("patchesJson6902")).chain(plugin) {
            let kind = patch.get("target").map(|target| target.text_at(&["kind"]));
            if kind.is_some_and(|kind| kind == "Secret" || kind.is_empty() || !kind.chars().all(char::is_alphanumeric))
            {
                name(patch.text_at(&["path"]), Role::Patch);
            }
        }
    }

    fn add_values(&mut self, node: &Node, zone: Zone) {
        for version in node.versions().filter(|version| zone == Zone::Secret && version.as_scalar().is_some()) {
            // A name or a namespace stays readable in its own file, though a Secret holds a copy.
            let sources = version.last_step().sources;
            let is_name = sources.iter().any(|source| source.field.0.first() == Some(&Segment::Key("metadata".into())));
            if let Some(place) = version.at.filter(|_| !is_name) {
                self.values.entry(place.file).or_default().insert(place);
                let decoded = decoded(version.text());
                let lines = version.text().lines().chain(decoded.iter().flat_map(|text| text.lines())).map(str::trim);
                self.texts.extend(lines.filter(|line| line.len() >= SHORTEST_PART).map(String::from));
            }
        }
        for source in node.versions().filter(|_| zone == Zone::Secret).flat_map(|version| version.last_step().sources) {
            if source.field.0.first() != Some(&Segment::Key("metadata".into())) && source.node.is_leaf() {
                self.add_values(&source.node, zone);
            }
        }
        for entry in node.entries() {
            self.add_values(&entry.value, zone.below(node, &entry.key.text));
        }
        for removal in node.removals() {
            if let Segment::Key(key) = &removal.segment {
                self.add_values(&removal.node, zone.below(node, key));
            }
        }
    }
}
