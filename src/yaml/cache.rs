//! Parsed files, shared by every renderer.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::load::load_deferring;
use super::{Dialect, Node, load};
use crate::files::{File, Recent};
use crate::trace::{FileId, Result};

type Parsed = (File, Arc<[Node]>);

#[derive(Default)]
pub struct DocumentCache {
    parsed: Recent<(FileId, Dialect), Parsed>,
    defers_schemas: AtomicBool,
}

impl DocumentCache {
    /// A file's documents, parsed once for as long as its content is unchanged.
    pub fn get(&self, file: &File, dialect: Dialect) -> Result<Arc<[Node]>> {
        let load = if self.defers_schemas.load(Ordering::Relaxed) { load_deferring } else { load };
        self.parsed.parsed((file.id, dialect), file, || Ok(load(file, dialect)?.into()))
    }

    /// From now on, saves memory at the cost of reading again each CRD's schema that is looked at.
    pub fn defer_schemas(&self) {
        self.defers_schemas.store(true, Ordering::Relaxed);
    }
}
