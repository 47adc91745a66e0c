//! What a kustomization's own text gives away, whether or not it builds.

use std::path::{Path, PathBuf};

use memchr::memmem;

use super::{ReadFiles, Version};
use crate::files::{File, normalize};
use crate::trace::{Code, Place, Problem, Result};
use crate::yaml::{Dialect, Node, Style, load, load_embedded, walk, walk_leaves};

/// Each field with the release that first warns of it, and what to do instead.
const DEPRECATED: [(&str, Version, &str); 6] = [
    ("bases", Version(5, 0, 0), "list them under `resources`"),
    ("imageTags", Version(5, 0, 0), "rename it to `images`"),
    ("patchesStrategicMerge", Version(5, 0, 0), "list each under `patches`, as `- path: FILE`"),
    ("patchesJson6902", Version(5, 0, 0), "list them under `patches`, which runs before namespace, prefix and labels"),
    ("vars", Version(5, 0, 0), "use `replacements`"),
    ("commonLabels", Version(5, 3, 0), "use `labels`, with `includeSelectors: true` to keep the selectors as they are"),
];

/// A kustomization file as plain YAML, with its repeated keys and old spellings still in it.
pub(super) struct Kustomization {
    pub file: File,
    pub root: Node,
}

impl Kustomization {
    pub fn read(file: &File) -> Result<Self> {
        let root = load(file, Dialect::FirstDocument)?.into_iter().next().unwrap_or_else(|| Node::null(None));
        Ok(Self { file: file.clone(), root })
    }

    /// The items of a top-level list.
    pub fn listed(&self, key: &str) -> &[Node] {
        self.root.get(key).map(Node::items).unwrap_or_default()
    }

    /// Where the entries of some lists lead, by their text alone.
    pub fn folders(&self, keys: &[&str]) -> Vec<PathBuf> {
        let paths = keys.iter().flat_map(|key| self.listed(key)).map(|entry| self.path_of(entry.text()));
        paths.filter(|path| path != self.dir()).collect()
    }

    pub fn is_component(&self) -> bool {
        self.root.text_at(&["kind"]) == "Component"
    }

    /// The documents of an inline patch, or of a patch's file.
    pub fn patch_documents(&self, entry: &Node, read_files: &ReadFiles) -> Vec<Node> {
        let text = patch_text(entry);
        let documents = match read_files.get(&self.path_of(text.text())) {
            Some(file) => load(file, Dialect::Resources),
            None => load_embedded(text, Dialect::Resources),
        };
        documents.unwrap_or_default()
    }

    /// A quick test that spares parsing most patches.
    pub fn patch_mentions(&self, entry: &Node, word: &str, read_files: &ReadFiles) -> bool {
        let text = patch_text(entry).text();
        let bytes = read_files.get(&self.path_of(text)).map_or(text.as_bytes(), |file| &file.bytes);
        memmem::find(bytes, word.as_bytes()).is_some()
    }

    pub fn path_of(&self, entry: &str) -> PathBuf {
        normalize(&self.dir().join(entry))
    }

    pub fn dir(&self) -> &'static Path {
        self.file.id.dir()
    }

    pub fn findings(&self, read_files: &ReadFiles, version: Option<Version>) -> Vec<Problem> {
        let mut found = Vec::new();
        self.duplicate_keys(&mut found);
        self.joined_entries(&mut found);
        found.extend(self.deprecated_fields(version));
        let resources = self.listed("resources").iter().filter_map(|entry| read_files.get(&self.path_of(entry.text())));
        found.extend(resources.clone().flat_map(dropped_lists));
        let patches = self.listed("patches").iter().chain(self.listed("patchesStrategicMerge"));
        let patches = patches.filter_map(|entry| read_files.get(&self.path_of(patch_text(entry).text())));
        found.extend(resources.chain(patches).filter_map(dropped_documents));
        let generators = self.listed("configMapGenerator").iter().chain(self.listed("secretGenerator"));
        let env_files = generators.filter_map(|generator| generator.get("envs")).flat_map(Node::items);
        found.extend(env_files.filter_map(|entry| read_files.get(&self.path_of(entry.text()))).flat_map(bare_lines));
        found
    }

    fn duplicate_keys(&self, found: &mut Vec<Problem>) {
        walk(&self.root, &mut |_, node| {
            for (index, entry) in node.entries().iter().enumerate() {
                if let Some(earlier) = node.entries()[..index].iter().rfind(|other| other.key.text == entry.key.text) {
                    let message = format!("`{}` is given twice, and only the last counts", entry.key.text);
                    let problem = Problem::warning(Code::DuplicateKey, message).at(entry.key.at);
                    found.push(problem.related(earlier.key.at, "this one is lost").hint("join the two under one key"));
                }
            }
            true
        });
    }

    /// A dash that is indented too far continues the entry above it.
    fn joined_entries(&self, found: &mut Vec<Problem>) {
        let text = String::from_utf8_lossy(&self.file.bytes);
        walk_leaves(&self.root, |_, leaf| {
            let is_joined =
                leaf.as_scalar().is_some_and(|scalar| scalar.style == Style::Plain && scalar.text.contains(" - "));
            let Some(at) = leaf.at.filter(|_| is_joined) else { return };
            let next = text.lines().zip(1..).skip(at.line as usize).find(|(line, _)| !line.trim().is_empty());
            if let Some((line, number)) =
                next.filter(|(line, _)| line.trim().starts_with("- ") && leaf.text().contains(line.trim()))
            {
                let column = line.len() - line.trim_start().len() + 1;
                found.push(
                    Problem::warning(
                        Code::JoinedEntries,
                        "this dash is indented too far, so two entries are read as one",
                    )
                    .at(Place::new(at.file, number, column as u32))
                    .related(at, "the entry that it continues")
                    .hint("line the dashes up"),
                );
            }
        });
    }

    fn deprecated_fields(&self, version: Option<Version>) -> impl Iterator<Item = Problem> {
        let applying = DEPRECATED.iter().filter(move |(_, since, _)| version.is_none_or(|version| version >= *since));
        applying.filter_map(|(key, since, instead)| {
            let message = format!("`{key}` is deprecated since kustomize {since}");
            Some(Problem::warning(Code::DeprecatedField, message).at(self.root.entry(key)?.key.at).hint(*instead))
        })
    }
}

/// The patch itself, or its path.
fn patch_text(entry: &Node) -> &Node {
    entry.get("patch").or_else(|| entry.get("path")).unwrap_or(entry)
}

/// The named objects in a resource file that vanish, because their kind makes them empty lists.
fn dropped_lists(file: &File) -> Vec<Problem> {
    let is_kind_line = |end: usize| {
        let start = memchr::memrchr(b'\n', &file.bytes[..end]).map_or(0, |at| at + 1);
        file.bytes[start..end].starts_with(b"kind:") && !file.bytes[..end].ends_with(b" ")
    };
    if !memmem::find_iter(&file.bytes, "List").any(is_kind_line) {
        return Vec::new();
    }
    let dropped = |document: &Node| {
        let kind = document.get("kind")?;
        let name = document.text_at(&["metadata", "name"]);
        (kind.text().ends_with("List") && !name.is_empty() && document.get("items")?.is_empty()).then(|| {
            Problem::warning(Code::DroppedList, format!("{}/{name} is left out of the output", kind.text()))
                .at(kind.at)
                .hint("a kind that ends in List and has `items` is read as a list of objects; remove the empty `items`")
        })
    };
    load(file, Dialect::Resources).unwrap_or_default().iter().filter_map(dropped).collect()
}

/// Kustomize looks for `---` before it decodes a file, so in UTF-16 it sees only the first document.
fn dropped_documents(file: &File) -> Option<Problem> {
    let documents = load(Some(file).filter(|file| file.is_utf16())?, Dialect::Standard).ok()?;
    let message = format!("kustomize drops this document and all after it, since {} is saved as UTF-16", file.id);
    Some(Problem::warning(Code::DroppedDocuments, message).at(documents.get(1)?.at).hint("save the file as UTF-8"))
}

/// The lines of an env file that have no `=`. They may be part of a secret, so the message quotes none.
fn bare_lines(file: &File) -> Vec<Problem> {
    let text = file.lossy_text();
    let bare = text
        .lines()
        .map(str::trim)
        .zip(1..)
        .filter(|(line, _)| !line.is_empty() && !line.starts_with('#') && !line.contains('='));
    let problem = |(_, number)| {
        Problem::warning(
            Code::EnvLineWithoutValue,
            "this line has no `=`, so all of it becomes a key with an empty value",
        )
        .at(Place::new(file.id, number, 1))
        .hint("write KEY=value on one line; a value of several lines needs a file of its own, under `files`")
    };
    bare.map(problem).collect()
}
