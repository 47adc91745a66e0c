//! The schemas of CRDs, kept as text until something looks inside.
//!
//! They are most of the YAML in a large repository, a tree takes four times the room of its text, and few are ever
//! shown. Each is read in full once, to be sure that it is sound, so reading it again cannot fail.

use std::fmt;
use std::sync::OnceLock;

use super::Origin;
use super::quick::{self, Span};
use crate::files::File;
use crate::trace::{FileId, Place};
use crate::yaml::{Entry, Node};

/// The key above a CRD's schema.
pub const SCHEMA_KEY: &str = "openAPIV3Schema";

/// A map that is not empty, can be printed, and has no history.
pub struct Deferred {
    file: File,
    span: Span,
    origin: Origin,
    tree: OnceLock<Node>,
}

impl Deferred {
    pub(super) fn new(file: File, span: Span, origin: Origin) -> Self {
        Self { file, span, origin, tree: OnceLock::new() }
    }

    /// They are kept from the first call on.
    pub fn entries(&self) -> &[Entry] {
        self.tree.get_or_init(|| self.read()).entries()
    }

    /// Whether the places inside it are in `file`. They are all in one.
    pub fn lies_in(&self, file: FileId) -> bool {
        Place::whole_file(self.file.id).file == file
    }

    /// The map as a tree, which is not kept.
    pub fn read(&self) -> Node {
        let read_again = || quick::parse_again(&self.file.bytes, &self.span, self.origin);
        self.tree.get().cloned().or_else(read_again).expect("the same text was read before")
    }

    #[cfg(test)]
    pub fn is_kept(&self) -> bool {
        self.tree.get().is_some()
    }
}

impl fmt::Debug for Deferred {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a map in {:?} at {:?}", self.file.id, self.span)
    }
}
