//! A git ref as the baseline, followed as it moves.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use crate::files::{Files, GitDirs, Reader, Reads, Revision};
use crate::render::Session;
use crate::trace::Result;

pub(super) struct GitBaseline {
    reference: String,
    /// The files in which git notes where the ref points. Having been read, they are watched.
    pub pointers: Arc<Reads>,
    revision: OnceLock<Result<Revision>>,
}

impl GitBaseline {
    pub fn new(files: &dyn Files, root: &Path, reference: &str) -> Self {
        let reader = Reader::new(files);
        GitDirs::of(&reader, root).watch(reference);
        Self { reference: reference.to_owned(), pointers: reader.finish(), revision: OnceLock::new() }
    }

    /// The first call runs git.
    pub fn revision(&self, session: &Session) -> Result<&Revision> {
        let open = || Ok(Revision::open(&session.root, &self.reference)?.with_disk_at(session.sources.trees_dir()));
        self.revision.get_or_init(open).as_ref().map_err(Clone::clone)
    }
}
