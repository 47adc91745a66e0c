//! Following secrets by their text through a step that keeps no history, such as a program or a patch's text.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::{Redactor, SHORTEST_PART, decoded, is_made_from_secret, is_secret_field, is_secret_source};
use crate::files::File;
use crate::objects::Object;
use crate::yaml::{Dialect, FieldPath, Node, Source, load, walk_leaves};

/// The secret texts that go into a step, each with the field that it came from. Note them before the step, and
/// [`Self::follow`] them into its output.
#[derive(Default)]
pub struct Tracker(Vec<(String, Source)>);

impl Tracker {
    /// Notes the secrets that were copied or substituted anywhere into `tree`.
    pub fn note_copies(&mut self, tree: &Node) {
        walk_leaves(tree, |_, leaf| {
            let sources = leaf.versions().flat_map(|version| version.last_step().sources);
            for source in sources.filter(|source| is_secret_source(source)) {
                let text = source.node.text();
                // Flux drops the line breaks of a variable.
                for form in [text.to_owned()].into_iter().chain(decoded(text)) {
                    self.note(&form.replace('\n', ""), source);
                }
            }
        });
    }

    /// Notes the values in `file`, which is the data `key` of `secret`. Of an object in it, only what is secret in any
    /// object counts.
    pub fn note_file(&mut self, secret: &str, key: &str, file: &File) {
        let source = |node: &Node| Source {
            object: format!("Secret/{secret}").into(),
            field: FieldPath::of_keys(&["data", key]),
            node: node.clone(),
        };
        let documents = load(file, Dialect::Standard).unwrap_or_else(|_| {
            String::from_utf8_lossy(&file.bytes).lines().map(|line| Node::string(line.trim(), None)).collect()
        });
        for document in &documents {
            let is_object = ["apiVersion", "kind", "metadata"].iter().all(|key| document.get(key).is_some());
            walk_leaves(document, |field, leaf| {
                if !is_object || is_secret_field(document, field) {
                    self.note(leaf.as_str().unwrap_or_default(), &source(leaf));
                }
            });
        }
    }

    fn note(&mut self, text: &str, source: &Source) {
        if !text.is_empty() {
            self.0.push((text.to_owned(), source.clone()));
            self.0.push((STANDARD.encode(text), source.clone()));
        }
    }

    /// Passes the secrets on to what masks messages, names and keys: a step that fails may quote any of them.
    pub fn tell(&self, redactor: &Redactor) {
        self.0.iter().for_each(|(text, _)| redactor.learn_value(text));
    }

    /// The sources of the secrets that `text` holds, as they are or in base64.
    pub fn sources_of(&self, text: &str) -> Vec<Source> {
        let holds = |secret: &str| if secret.len() < SHORTEST_PART { text == secret } else { text.contains(secret) };
        self.0.iter().filter(|(secret, _)| holds(secret)).map(|(_, source)| source.clone()).collect()
    }

    /// Makes each noted secret a source of the fields that hold it, now or after any layer, so that they are masked.
    pub fn follow(&self, objects: &mut [Object]) {
        if !self.0.is_empty() {
            objects.iter_mut().for_each(|object| object.annotate(|leaf| self.with_sources(leaf)));
        }
    }

    /// `None` if no version of `leaf` holds a secret that its history does not know of.
    fn with_sources(&self, leaf: &Node) -> Option<Node> {
        let last = leaf.last_step();
        let before = last.before.and_then(|before| self.with_sources(before));
        let found = self.sources_of(leaf.text());
        if before.is_none() && (found.is_empty() || is_made_from_secret(leaf)) {
            return None;
        }
        Some(leaf.with_history(before.or(last.before.cloned()), [last.sources, &found].concat()))
    }
}
