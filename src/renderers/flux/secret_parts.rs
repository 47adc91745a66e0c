//! Following secrets through steps that keep no history, such as a patch's text or a chart, so that they stay masked.

use std::sync::Arc;

use base64::Engine;

use crate::secrets::is_secret_source;
use crate::yaml::{Node, Segment, Source, Write, walk_leaves};

/// A secret shorter than this is looked for only as a whole value: as a part, it would turn up everywhere.
const SHORTEST_PART: usize = 6;

/// Secret texts, each with the field that it came from.
#[derive(Default)]
pub struct SecretParts(Vec<(String, Source)>);

impl SecretParts {
    /// Notes every leaf of `tree`, all of which was read from `source`.
    pub fn note_all(&mut self, tree: &Node, source: &Source) {
        if is_secret_source(source) {
            walk_leaves(tree, |_, leaf| self.0.push((leaf.text().to_owned(), source.clone())));
        }
    }

    /// Notes the secret variables that were substituted anywhere in `tree`.
    pub fn note_variables(&mut self, tree: &Node) {
        walk_leaves(tree, |_, leaf| {
            let sources = leaf.versions().flat_map(|version| version.last_step().sources);
            self.0.extend(sources.filter(|source| is_secret_source(source)).map(|it| (value_of(it), it.clone())));
        });
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// `leaf` with those sources added to each write that holds a secret; `None` if none does.
    pub fn traced(&self, leaf: &Node) -> Option<Node> {
        let write = leaf.write.as_deref()?;
        let (before, sources) =
            (write.before.as_ref().and_then(|before| self.traced(before)), self.sources_of(leaf.text()));
        if before.is_none() && sources.is_empty() {
            return None;
        }
        let (before, sources) = (before.or(write.before.clone()), [&write.sources[..], &sources].concat().into());
        Some(Node { write: Some(Arc::new(Write { cause: write.cause.clone(), before, sources })), ..leaf.clone() })
    }

    /// The sources of the secrets that `text` holds.
    pub fn sources_of(&self, text: &str) -> Vec<Source> {
        let holds = |secret: &str| match secret.len() {
            0 => false,
            1..SHORTEST_PART => text == secret,
            _ => text.contains(secret),
        };
        self.0.iter().filter(|(secret, _)| holds(secret)).map(|(_, source)| source.clone()).collect()
    }
}

fn value_of(variable: &Source) -> String {
    let is_encoded =
        variable.object.starts_with("Secret/") && variable.field.0.first() == Some(&Segment::Key("data".into()));
    let decoded = base64::engine::general_purpose::STANDARD.decode(variable.node.text()).ok().filter(|_| is_encoded);
    decoded.as_deref().map_or(variable.node.text().into(), String::from_utf8_lossy).replace('\n', "")
}
