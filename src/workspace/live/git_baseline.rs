//! A git ref as the baseline, followed as it moves.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use crate::files::{Files, Reader, Reads, Revision, normalize, read_following};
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
    let line_of = |path: PathBuf, prefix: &str| {
        let file = read_following(files, &normalize(&path)).ok()?;
        Some(String::from_utf8_lossy(&file.bytes).lines().next()?.strip_prefix(prefix)?.trim().to_owned())
    };
    // A linked worktree has a HEAD of its own, and shares its refs.
    let own = root.join(line_of(root.join(".git"), "gitdir:").unwrap_or_else(|| ".git".into()));
    let common = own.join(line_of(own.join("commondir"), "").unwrap_or_default());
    let name = reference.split(['~', '^', '@']).next().unwrap_or_default();
    let named = ["refs/heads", "refs/remotes", "refs/tags"].map(|kind| format!("{kind}/{name}"));
    let shared = ["packed-refs".into(), "reftable/tables.list".into()];
    for pointer in line_of(own.join("HEAD"), "ref:").into_iter().chain(named).chain(shared) {
        line_of(common.join(pointer), "");
    }
}
