//! Following secret values through a step that cannot say what it did with them, so that they stay masked.

use std::cell::RefCell;
use std::sync::Arc;

use crate::files::File;
use crate::objects::Object;
use crate::secrets::SHORTEST_PART;
use crate::trace::{Action, Cause};
use crate::yaml::{Dialect, FieldPath, Node, Source, Write, load, walk_leaves};

/// The values that a chain has taken from Secrets and decrypted files so far.
#[derive(Default)]
pub struct Secrets(RefCell<Vec<Source>>);

impl Secrets {
    /// Notes the values in `file`, which is the data `key` of a Secret. An object in it is masked by its own kind.
    pub fn note(&self, secret: &str, key: &str, file: &File) {
        let documents = load(file, Dialect::Standard).unwrap_or_default();
        for document in documents.iter().filter(|document| document.get("kind").is_none()) {
            walk_leaves(document, |_, leaf| {
                let (object, field) = (format!("Secret/{secret}").into(), FieldPath::of_keys(&["data", key]));
                let is_text = leaf.as_str().is_some_and(|text| !text.is_empty());
                self.0.borrow_mut().extend(is_text.then(|| Source { object, field, node: leaf.clone() }));
            });
        }
    }

    /// Makes each noted value a source of the fields that hold it.
    pub fn trace(&self, objects: &mut [Object]) {
        let secrets = self.0.borrow();
        let mut traced = |node: &Node| {
            let write = node.write.as_deref();
            write.is_none_or(|write| write.sources.is_empty()).then_some(())?;
            let is_held = |secret: &&Source| match secret.node.text() {
                text if text.len() < SHORTEST_PART => node.text() == text,
                text => node.text().contains(text),
            };
            let sources: Box<[_]> = secrets.iter().filter(is_held).cloned().collect();
            // A native step takes a value from its file as it is, with no write.
            let defined = || Arc::new(Cause { action: Action::Defined, layer: None, entry: None, detail: "".into() });
            let write = (!sources.is_empty()).then(|| Write {
                cause: write.map_or_else(defined, |write| write.cause.clone()),
                before: write.and_then(|write| write.before.clone()),
                sources,
            })?;
            Some(Node { write: Some(Arc::new(write)), ..node.clone() })
        };
        for object in objects.iter_mut().filter(|_| !secrets.is_empty()) {
            if let Some(root) = object.root().map_scalars(&mut traced) {
                object.respell(root);
            }
        }
    }
}
