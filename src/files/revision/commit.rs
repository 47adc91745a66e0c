//! One commit's trees and blobs, read as they are asked for.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use data_encoding::HEXLOWER;
use parking_lot::{Mutex, RwLock};
use rustc_hash::FxHashMap;
use sha1::{Digest, Sha1};
use sha2::Sha256;
use smallvec::SmallVec;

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
    hash: SmallVec<[u8; 32]>,
    /// The repository that holds it: a submodule has its own.
    store: Arc<Mutex<Batch>>,
}

type Folder = Arc<BTreeMap<OsString, Object>>;

pub(super) struct Commit {
    root: PathBuf,
    top: Object,
    folders: RwLock<FxHashMap<OsString, Result<Folder, ReadError>>>,
    /// Most files are still as they were committed, and reading one there is much quicker than asking git for it.
    working_tree: Arc<dyn Files>,
}

impl Commit {
    pub fn open(root: &Path, hash: &str, working_tree: Arc<dyn Files>) -> Result<Self> {
        let hash = HEXLOWER.decode(hash.as_bytes()).unwrap_or_default().into();
        let top = Object { mode: Mode::Tree, hash, store: Arc::new(Mutex::new(Batch::start(root)?)) };
        Ok(Self { root: root.to_owned(), top, folders: RwLock::default(), working_tree })
    }

    /// Reads every folder, a level at a time, which saves waiting for git once for each.
    pub fn read_all_folders(&self) {
        let mut level = vec![(self.root.clone(), self.top.clone())];
        while !level.is_empty() {
            let names: Vec<_> = level.iter().map(|(_, tree)| tree.name()).collect();
            let contents = self.top.store.lock().objects(&names);
            let mut below = Vec::new();
            for ((dir, tree), bytes) in level.into_iter().zip(contents) {
                let Ok(bytes) = bytes else { continue };
                let folder = parse_tree(&tree, &bytes);
                let trees = folder.iter().filter(|(_, object)| object.mode == Mode::Tree);
                below.extend(trees.map(|(name, object)| (dir.join(name), object.clone())));
                self.folders.write().entry(dir.into()).or_insert(Ok(folder));
            }
            level = below;
        }
    }

    fn object(&self, path: &Path) -> Result<Object, ReadError> {
        if path.as_os_str().len() <= self.root.as_os_str().len() && path == self.root {
            return Ok(self.top.clone());
        }
        let (dir, name) = path.parent().zip(path.file_name()).ok_or(ReadError::Missing)?;
        self.folder(dir)?.get(name).cloned().ok_or(ReadError::Missing)
    }

    fn folder(&self, dir: &Path) -> Result<Folder, ReadError> {
        if let Some(folder) = self.folders.read().get(dir.as_os_str()) {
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
        self.folders.write().entry(dir.into()).or_insert(folder).clone()
    }
}

fn read_tree(tree: &Object) -> Result<Folder, ReadError> {
    Ok(parse_tree(tree, &tree.bytes()?))
}

/// A tree is a run of `MODE NAME\0` and a hash in bytes.
fn parse_tree(tree: &Object, mut rest: &[u8]) -> Folder {
    let entries = std::iter::from_fn(|| {
        let (head, tail) = rest.split_at(memchr::memchr(0, rest)?);
        let (mode, name) = head.split_at(memchr::memchr(b' ', head)?);
        let (hash, tail) = tail[1..].split_at_checked(tree.hash.len())?;
        rest = tail;
        let mode = match mode {
            b"40000" | b"040000" => Mode::Tree,
            b"120000" => Mode::Link,
            b"160000" => Mode::Submodule,
            _ => Mode::File,
        };
        Some((os_string(&name[1..]), Object { mode, hash: hash.into(), store: tree.store.clone() }))
    });
    // Git itself would never check out such a name.
    let is_one_name = |name: &OsString| Path::new(name).file_name() == Some(name);
    Arc::new(entries.filter(|(name, _)| is_one_name(name)).collect())
}

impl Object {
    /// How git is asked for it. A commit stands for its tree.
    fn name(&self) -> String {
        let hash = HEXLOWER.encode(&self.hash);
        if matches!(self.mode, Mode::Tree | Mode::Submodule) { hash + "^{tree}" } else { hash }
    }

    fn bytes(&self) -> Result<Vec<u8>, ReadError> {
        self.store.lock().object(&self.name())
    }

    /// Whether it is a file with these very bytes. Git's index is not asked, since it may be stale or run a filter.
    fn holds(&self, bytes: &[u8]) -> bool {
        let header = format!("blob {}\0", bytes.len());
        match self.hash.len() {
            20 => Sha1::new().chain_update(header).chain_update(bytes).finalize()[..] == self.hash[..],
            _ => Sha256::new().chain_update(header).chain_update(bytes).finalize()[..] == self.hash[..],
        }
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
        if object.mode == Mode::File
            && self.working_tree.entry(path) == Entry::File
            && let Ok(file) = self.working_tree.read(path)
            && object.holds(&file.bytes)
        {
            return Ok(file);
        }
        match object.mode {
            Mode::File | Mode::Link => Ok(File::new(FileId::new(path), object.bytes()?)),
            Mode::Tree | Mode::Submodule => Err(ReadError::IsDir),
        }
    }

    fn list(&self, dir: &Path) -> Result<Listing, ReadError> {
        Ok(self.folder(dir)?.iter().map(|(name, object)| (name.clone(), object.entry())).collect())
    }
}
