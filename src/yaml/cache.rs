//! Parsed files, shared by every renderer.

use std::sync::Arc;

use super::{Dialect, Node, load};
use crate::files::{File, Recent};
use crate::trace::{FileId, Result};

type Parsed = (File, Arc<[Node]>);

#[derive(Default)]
pub struct DocumentCache(Recent<(FileId, Dialect), Parsed>);

impl DocumentCache {
    /// A file's documents, parsed once for as long as its content is unchanged.
    pub fn get(&self, file: &File, dialect: Dialect) -> Result<Arc<[Node]>> {
        self.0.parsed((file.id, dialect), file, || Ok(load(file, dialect)?.into()))
    }
}
