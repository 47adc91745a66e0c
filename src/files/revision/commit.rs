//! One commit's trees and blobs, read as they are asked for.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::git::{Batch, os_string};
use crate::files::{Disk, Entry, File, Files, Listing, ReadError};
use crate::trace::{FileId, Result};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    File,
    Link,
    Tree,
    Submodule,
}

#[derive(Clone)]
struct Object {
    mode: Mode,
    hash: String,
    /// The repository that holds it: a submodule has its own.
    store: Arc<Mutex<Batch>>,
}

type Folder = Arc<BTreeMap<OsString, Object>>;

pub(super) struct Commit {
    root: PathBuf,
    top: Object,
    folders: Mutex<FxHashMap<PathBuf, Result<Folder, ReadError>>>,
}

impl Commit {
    pub fn open(root: &Path, hash: &str) -> Result<Self> {
        let top = Object { mode: Mode::Tree, hash: hash.to_owned(), store: Arc::new(Mutex::new(Batch::start(root)?)) };
        Ok(Self { root: root.to_owned(), top, folders: Mutex::default() })
    }

    fn object(&self, path: &Path) -> Result<Object, ReadError> {
        if path == self.root {
            return Ok(self.top.clone());
        }
        let (dir, name) = path.parent().zip(path.file_name()).ok_or(ReadError::Missing)?;
        self.folder(dir)?.get(name).cloned().ok_or(ReadError::Missing)
    }

    fn folder(&self, dir: &Path) -> Result<Folder, ReadError> {
        if let Some(folder) = self.folders.lock().get(dir) {
            return folder.clone();
        }
        let folder = self.object(dir).and_then(|object| match object.mode {
            Mode::Tree => read_tree(&object),
            // As on disk, one that was never checked out is an empty folder.
            Mode::Submodule if Disk.entry(&dir.join(".git")) == Entry::Missing => Ok(Folder::default()),
            Mode::Submodule => {
                let batch = Batch::start(dir).map_err(|problem| ReadError::Other(problem.message.as_str().into()))?;
                read_tree(&Object { store: Arc::new(Mutex::new(batch)), ..object })
            }
            Mode::File | Mode::Link => Err(ReadError::NotDir),
        });
        self.folders.lock().entry(dir.to_owned()).or_insert(folder).clone()
    }
}

/// A tree is a run of `MODE NAME\0` and a hash in bytes.
fn read_tree(tree: &Object) -> Result<Folder, ReadError> {
    let bytes = tree.store.lock().object(&format!("{}^{{tree}}", tree.hash))?;
    let mut rest = bytes.as_slice();
    let entries = std::iter::from_fn(|| {
        let (head, tail) = rest.split_at(memchr::memchr(0, rest)?);
        let (mode, name) = head.split_at(memchr::memchr(b' ', head)?);
        let (hash, tail) = tail[1..].split_at_checked(tree.hash.len() / 2)?;
        rest = tail;
        let mode = match mode {
            b"40000" | b"040000" => Mode::Tree,
            b"120000" => Mode::Link,
            b"160000" => Mode::Submodule,
            _ => Mode::File,
        };
        let hash = hash.iter().map(|byte| format!("{byte:02x}")).collect();
        Some((os_string(&name[1..]), Object { mode, hash, store: tree.store.clone() }))
    });
    // Git itself would never check out such a name.
    let is_one_name = |name: &OsString| Path::new(name).file_name() == Some(name);
    Ok(Arc::new(entries.filter(|(name, _)| is_one_name(name)).collect()))
}

impl Object {
    fn bytes(&self) -> Result<Vec<u8>, ReadError> {
        self.store.lock().object(&self.hash)
    }

    fn entry(&self) -> Entry {
        match self.mode {
            Mode::File => Entry::File,
            Mode::Tree | Mode::Submodule => Entry::Dir,
            Mode::Link => self.bytes().map_or(Entry::File, |target| Entry::Link(Arc::new(os_string(&target).into()))),
        }
    }
}

impl Files for Commit {
    fn entry(&self, path: &Path) -> Entry {
        match self.object(path) {
            Ok(object) => object.entry(),
            // Below a tree that the clone lacks, nothing is known to be missing: reading it gives the reason.
            Err(ReadError::Other(_)) => Disk.entry(path),
            Err(_) => Entry::Missing,
        }
    }

    fn read(&self, path: &Path) -> Result<File, ReadError> {
        let object = self.object(path)?;
        match object.mode {
            Mode::File | Mode::Link => Ok(File::new(FileId::new(path), object.bytes()?)),
            Mode::Tree | Mode::Submodule => Err(ReadError::IsDir),
        }
    }

    fn list(&self, dir: &Path) -> Result<Listing, ReadError> {
        Ok(self.folder(dir)?.iter().map(|(name, object)| (name.clone(), object.entry())).collect())
    }
}
