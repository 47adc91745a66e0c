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
        read_pointers(&reader, root, reference);
        Self { reference: reference.to_owned(), pointers: reader.finish(), revision: OnceLock::new() }
    }

    /// The first call runs git.
    pub fn revision(&self, session: &Session) -> Result<&Revision> {
        let open = || Ok(Revision::open(&session.root, &self.reference)?.with_disk_at(session.sources.trees_dir()));
        self.revision.get_or_init(open).as_ref().map_err(Clone::clone)
    }
}

fn read_pointers(files: &dyn Files, root: &Path, reference: &str) {
    let git = GitDirs::of(files, root);
    let name = reference.split(['~', '^', '@']).next().unwrap_or_default();
    let named = ["refs/heads", "refs/remotes", "refs/tags"].map(|kind| format!("{kind}/{name}"));
    let shared = ["packed-refs".into(), "reftable/tables.list".into()];
    for pointer in git.head().into_iter().chain(named).chain(shared) {
        git.read(&pointer);
    }
}
