//! The cache on disk.
//!
//! ```text
//! sources/v1/trees/ID/      finished downloads, never changed again
//! sources/v1/refs/KEY.json  which tree answers a request
//! sources/v1/work/KEY/      a download under way, owned by whoever holds work/KEY.lock
//! ```
//!
//! Trees and records appear by rename, the tree first, so readers need no lock and never see half of either.

use std::path::{Path, PathBuf};
use std::{fs, io};

use etcetera::BaseStrategy;
use serde::{Deserialize, Serialize};

use crate::exec::fingerprint;
use crate::trace::{Code, Problem, Result};

/// The answer to one request.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Record {
    /// `repository@revision`, as places show it.
    pub name: String,
    /// The commit, digest or version.
    pub revision: String,
    pub tree: String,
    /// For a request that gives one file, its name in the tree.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// The whole commit or digest, in hex. Older records lack it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hash: Option<String>,
}

pub(super) struct Cache {
    dir: PathBuf,
}

/// The sole right to download one request, and a folder to do it in.
pub(super) struct Workplace<'a> {
    pub cache: &'a Cache,
    pub dir: PathBuf,
    key: String,
    _lock: fs::File,
}

/// OVERLENS_CACHE_DIR, or the platform's cache folder.
pub(super) fn default_dir() -> Option<PathBuf> {
    match std::env::var_os("OVERLENS_CACHE_DIR").filter(|dir| !dir.is_empty()) {
        Some(dir) => std::path::absolute(dir).ok(),
        None => Some(etcetera::choose_base_strategy().ok()?.cache_dir().join("overlens")),
    }
}

/// A file name for anything.
pub(super) fn key(identity: &str) -> String {
    fingerprint(identity.as_bytes())[..32].to_owned()
}

impl Cache {
    pub fn new(top: &Path) -> Self {
        // Readers want paths that are free of links, and the folder may not exist yet.
        let real = top
            .ancestors()
            .find_map(|known| Some(dunce::canonicalize(known).ok()?.join(top.strip_prefix(known).ok()?)));
        Self { dir: real.as_deref().unwrap_or(top).join("sources/v1") }
    }

    pub fn trees(&self) -> PathBuf {
        self.dir.join("trees")
    }

    pub fn tree(&self, id: &str) -> PathBuf {
        self.trees().join(id)
    }

    /// A record that is damaged, or whose tree was deleted, is as good as none.
    pub fn record(&self, key: &str) -> Option<Record> {
        let record: Record = serde_json::from_slice(&fs::read(self.record_path(key)).ok()?).ok()?;
        self.tree(&record.tree).is_dir().then_some(record)
    }

    /// Waits for any other thread or process that is downloading the same request.
    pub fn claim(&self, key: &str) -> Result<Workplace<'_>> {
        let claim = || {
            let mut folders = fs::DirBuilder::new();
            // Private repositories end up here.
            #[cfg(unix)]
            std::os::unix::fs::DirBuilderExt::mode(&mut folders, 0o700);
            for name in ["trees", "refs", "work"] {
                folders.recursive(true).create(self.dir.join(name))?;
            }
            let dir = self.dir.join("work").join(key);
            let lock = fs::File::create(dir.with_extension("lock"))?;
            lock.lock()?;
            if dir.exists() {
                fs::remove_dir_all(&dir)?;
            }
            fs::create_dir(&dir)?;
            Ok(Workplace { cache: self, dir, key: key.to_owned(), _lock: lock })
        };
        claim().map_err(cannot_write)
    }

    fn record_path(&self, key: &str) -> PathBuf {
        self.dir.join("refs").join(format!("{key}.json"))
    }
}

impl Workplace<'_> {
    /// Makes sure that the tree `id` exists, calling `fill` with an empty folder if it does not.
    pub fn make_tree(&self, id: &str, fill: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
        if self.cache.tree(id).is_dir() {
            return Ok(());
        }
        let draft = self.dir.join("tree");
        fs::create_dir(&draft).map_err(cannot_write)?;
        fill(&draft)?;
        self.publish_tree(&draft, id)
    }

    pub fn publish_tree(&self, draft: &Path, id: &str) -> Result<()> {
        let tree = self.cache.tree(id);
        // Another request may have led to the same tree meanwhile.
        fs::rename(draft, &tree).or_else(|error| if tree.is_dir() { Ok(()) } else { Err(cannot_write(error)) })
    }

    pub fn publish_record(&self, record: &Record) -> Result<()> {
        let draft = self.dir.join("record.json");
        let text = serde_json::to_vec_pretty(record).map_err(io::Error::from);
        text.and_then(|text| fs::write(&draft, text))
            .and_then(|()| fs::rename(&draft, self.cache.record_path(&self.key)))
            .map_err(cannot_write)
    }
}

impl Drop for Workplace<'_> {
    fn drop(&mut self) {
        // What stays behind is cleared by the next claim.
        let _ = fs::remove_dir_all(&self.dir);
    }
}

pub(super) fn cannot_write(error: io::Error) -> Problem {
    Problem::error(Code::CacheUnwritable, format!("cannot write to the source cache: {error}"))
        .hint("set OVERLENS_CACHE_DIR to a folder that you can write to")
}
