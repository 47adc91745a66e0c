//! The real file system.

use std::fs;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use super::{Entry, File, Files, Listing, MAX_FILE_BYTES, ReadError};
use crate::trace::FileId;

pub struct Disk;

impl Files for Disk {
    fn entry(&self, path: &Path) -> Entry {
        fs::symlink_metadata(path).map_or(Entry::Missing, |metadata| classify(path, metadata.file_type()))
    }

    fn read(&self, path: &Path) -> Result<File, ReadError> {
        let file = open_without_blocking(path)?;
        let metadata = file.metadata()?;
        if metadata.is_dir() {
            return Err(ReadError::IsDir);
        }
        if !metadata.is_file() {
            return Err(ReadError::Special);
        }
        if metadata.len() > MAX_FILE_BYTES {
            return Err(ReadError::TooLarge);
        }
        // The spare byte lets the first read see the end of the file.
        let mut bytes = Vec::with_capacity(metadata.len() as usize + 1);
        file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
        if bytes.len() as u64 > MAX_FILE_BYTES {
            return Err(ReadError::TooLarge);
        }
        Ok(File::new(FileId::new(path), bytes))
    }

    fn list(&self, dir: &Path) -> Result<Listing, ReadError> {
        let mut entries = Vec::new();
        for entry in fs::read_dir(dir)? {
            let entry = entry?;
            let kind = entry.file_type().map_or(Entry::Missing, |kind| classify(&entry.path(), kind));
            entries.push((entry.file_name(), kind));
        }
        entries.sort_by(|a, b| a.0.cmp(&b.0));
        Ok(entries.into())
    }
}

fn classify(path: &Path, kind: fs::FileType) -> Entry {
    if kind.is_file() {
        Entry::File
    } else if kind.is_dir() {
        Entry::Dir
    } else if kind.is_symlink() {
        fs::read_link(path).map_or(Entry::Missing, |target| Entry::Link(Arc::new(target)))
    } else {
        Entry::Special
    }
}

/// A plain open of a FIFO waits for a writer that may never come.
fn open_without_blocking(path: &Path) -> std::io::Result<fs::File> {
    let mut options = fs::OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::custom_flags(&mut options, rustix::fs::OFlags::NONBLOCK.bits().cast_signed());
    options.read(true).open(path)
}
