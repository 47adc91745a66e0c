//! One trait for reading: disk, memory, a git revision, trees mounted into one another.

mod cached;
mod disk;
mod git;
mod listing;
mod memory;
mod mounts;
mod paths;
mod reader;
mod reads;
mod recent;
mod revision;
mod search;
mod timeline;
mod walk;

use std::borrow::Cow;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use cached::*;
pub use disk::Disk;
pub use git::{GitDirs, git_command, git_remotes};
pub use listing::{is_editor_scratch, list_files};
pub use memory::Memory;
pub use mounts::*;
pub use paths::{Resolved, glob, has_extension, is_within, loose_glob, normalize, resolve, resolve_from};
pub use reader::{Reader, Unwatched};
pub use reads::{PathSearch, Reads};
pub use recent::Recent;
pub use revision::*;
pub use search::Search;
pub use timeline::{Timeline, TimelineId};
pub use walk::walk;

use crate::trace::{Code, FileId, Place, Problem, display_path};

/// The largest file that is read.
pub const MAX_FILE_BYTES: u64 = 64 << 20;

/// A tree of files. Paths are absolute and free of `.`, `..` and links, except for a link as the last part
/// given to `entry`: [`resolve`] turns any other path into such a one.
pub trait Files: Send + Sync {
    /// What is at `path`, without following a link.
    fn entry(&self, path: &Path) -> Entry;
    fn read(&self, path: &Path) -> Result<File, ReadError>;
    /// A folder's entries, sorted by name.
    fn list(&self, dir: &Path) -> Result<Listing, ReadError>;

    /// Set for the views of one [`Cached`] tree at its different times.
    fn timeline(&self) -> Option<&Timeline> {
        None
    }

    /// Set for files that give the same answers for as long as it stays the same.
    fn version(&self) -> Option<Version> {
        None
    }

    /// Hears that the work under way may take these answers as given, without asking for each.
    fn rely_on(&self, _reads: &Arc<Reads>) {}
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Entry {
    Missing,
    File,
    Dir,
    Link(Arc<PathBuf>),
    /// A FIFO, socket or device: reading one could block forever.
    Special,
}

pub type Listing = Arc<[(OsString, Entry)]>;

#[derive(Clone, Debug)]
pub struct File {
    /// Where the bytes really live, which for a mounted tree is not the path that was read.
    pub id: FileId,
    pub bytes: Arc<Vec<u8>>,
}

impl File {
    pub fn new(id: FileId, bytes: impl Into<Vec<u8>>) -> Self {
        Self { id, bytes: Arc::new(bytes.into()) }
    }

    /// Its text as an editor would show it, for quoting and searching.
    pub fn lossy_text(&self) -> Cow<'_, str> {
        let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
            String::from_utf16_lossy(&bytes.as_chunks().0.iter().copied().map(unit).collect::<Vec<_>>()).into()
        };
        match self.bytes.as_slice() {
            [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
            [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
            [0xef, 0xbb, 0xbf, rest @ ..] | rest => String::from_utf8_lossy(rest),
        }
    }

    /// Whether it starts with the byte order mark of UTF-16.
    pub fn is_utf16(&self) -> bool {
        matches!(self.bytes.as_slice(), [0xff, 0xfe, ..] | [0xfe, 0xff, ..])
    }

    /// Its text, for a tool that reads only UTF-8.
    pub fn utf8(&self) -> Result<&str, Problem> {
        str::from_utf8(&self.bytes).map_err(|error| {
            let before = String::from_utf8_lossy(&self.bytes[..error.valid_up_to()]);
            let column = before.rsplit('\n').next().unwrap_or_default().chars().count();
            let cause = if self.is_utf16() { "is saved as UTF-16" } else { "is not valid UTF-8" };
            Problem::error(Code::Encoding, format!("{} {cause}", self.id))
                .at(Place::new(self.id, before.matches('\n').count() as u32 + 1, column as u32 + 1))
                .hint("save the file as UTF-8")
        })
    }

    /// Whether it holds `text`: the quick test before a file is parsed.
    pub fn mentions(&self, text: &str) -> bool {
        if self.is_utf16() {
            return self.lossy_text().contains(text);
        }
        memchr::memmem::find(&self.bytes, text.as_bytes()).is_some()
    }
}

impl PartialEq for File {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id && (Arc::ptr_eq(&self.bytes, &other.bytes) || self.bytes == other.bytes)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ReadError {
    Missing,
    IsDir,
    NotDir,
    Special,
    TooLarge,
    LinkLoop,
    Other(Arc<str>),
}

impl ReadError {
    pub fn problem(&self, asked: &Path) -> Problem {
        let path = display_path(asked);
        match self {
            Self::Missing => Problem::error(Code::FileMissing, format!("{path} does not exist")).lacking(asked),
            Self::IsDir => Problem::error(Code::NotAFile, format!("{path} is a folder, and a file is needed here")),
            Self::NotDir => Problem::error(Code::NotAFolder, format!("{path} is a file, and a folder is needed here")),
            Self::Special => Problem::error(Code::NotAFile, format!("{path} is a pipe, socket or device"))
                .hint("only regular files are read"),
            Self::TooLarge => Problem::error(Code::Limit, format!("{path} is over {} MB", MAX_FILE_BYTES >> 20))
                .hint("split it into smaller files"),
            Self::LinkLoop => Problem::error(Code::LinkLoop, format!("{path} leads into a loop of symbolic links"))
                .hint("point one of the links at a real file or folder"),
            Self::Other(reason) => Problem::error(Code::FileUnreadable, format!("cannot read {path}: {reason}")),
        }
    }
}

impl From<std::io::Error> for ReadError {
    fn from(error: std::io::Error) -> Self {
        match error.kind() {
            std::io::ErrorKind::NotFound => Self::Missing,
            std::io::ErrorKind::IsADirectory => Self::IsDir,
            std::io::ErrorKind::NotADirectory => Self::NotDir,
            kind => Self::Other(kind.to_string().into()),
        }
    }
}

/// Reads any absolute path, following links.
pub fn read_following(files: &dyn Files, path: &Path) -> Result<File, Problem> {
    resolve(files, path).and_then(|found| files.read(&found.path)).map_err(|error| error.problem(path))
}
