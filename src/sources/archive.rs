//! Files and archives over HTTP, and unpacking that never leaves its folder.

use std::fs;
use std::io::{self, Cursor, Read, Seek};
use std::path::{Component, Path, PathBuf};

use flate2::read::MultiGzDecoder;

use super::address::Address;
use super::cache::{Record, cannot_write, key};
use super::http::Client;
use super::store::{Transfer, failed};
use crate::files::MAX_FILE_BYTES;
use crate::trace::{Code, Problem, Result};

const MAX_UNPACKED_BYTES: u64 = 2 << 30;
const MAX_ENTRIES: usize = 200_000;

pub(super) fn download_file(transfer: &Transfer, address: &Address) -> Result<Record> {
    let download = Client::new(transfer).download(address)?;
    let name = address.shown().to_owned();
    let file = file_name(address);
    let tree = key(&format!("file\0{name}\0{}", download.sha256));
    transfer.place.make_tree(&tree, |dir| fs::rename(&download.path, dir.join(file)).map_err(cannot_write))?;
    Ok(Record { name, revision: download.sha256[..7].into(), tree, file: Some(file.into()), hash: None })
}

pub(super) fn download(transfer: &Transfer, address: &Address, sha256: Option<&str>) -> Result<Record> {
    let mut download = Client::new(transfer).download(address)?;
    if let Some(sha256) = sha256 {
        download = download.verify(sha256)?;
    }
    let revision = download.sha256[..7].to_owned();
    let name = format!("{}@{revision}", address.name());
    let tree = key(&format!("archive\0{name}\0{}", download.sha256));
    transfer.place.make_tree(&tree, |dir| match unpack(&download.path, dir, Layout::AsIs) {
        Err(problem) if problem.code == Code::NotAnArchive => {
            fs::rename(&download.path, dir.join(file_name(address))).map_err(cannot_write)
        }
        outcome => outcome,
    })?;
    Ok(Record { name, revision, tree, file: None, hash: None })
}

fn file_name(address: &Address) -> &str {
    let name = address.shown().rsplit('/').next().unwrap_or_default();
    if matches!(name, "" | "." | "..") || name.len() > 200 || name.contains('\\') { "download" } else { name }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Layout {
    AsIs,
    /// Everything lies in one top folder, which is dropped.
    Chart,
    /// `.wh.` entries delete what earlier layers wrote, and paths may start with `/`.
    ImageLayer,
}

/// Unpacks a zip, tar or tar.gz. Only files and folders are made, so no link can lead a later entry outside.
pub(super) fn unpack(archive: &Path, dir: &Path, layout: Layout) -> Result<()> {
    let mut room = MAX_UNPACKED_BYTES;
    let mut written = rustc_hash::FxHashSet::default();
    visit(fs::File::open(archive).map_err(cannot_write)?, &mut |name, content| {
        let name = inside(if layout == Layout::ImageLayer { name.strip_prefix("/").unwrap_or(name) } else { name })?;
        let path: PathBuf = dir.iter().chain(name.iter().skip(usize::from(layout == Layout::Chart))).collect();
        let Some(parent) = path.parent().filter(|_| path != dir) else { return Ok(()) };
        if layout == Layout::ImageLayer {
            written.extend(path.ancestors().map(Path::to_owned));
            match path.file_name().and_then(|name| name.to_str()?.strip_prefix(".wh.")) {
                Some("" | "." | "..") => return Ok(()),
                Some(".wh..opq") => {
                    let entries = fs::read_dir(parent).into_iter().flatten().flatten().map(|entry| entry.path());
                    return entries.filter(|path| !written.contains(path)).try_for_each(|path| remove(&path));
                }
                Some(hidden) => return remove(&parent.join(hidden)),
                None if path.is_dir() == content.is_some() => remove(&path)?,
                None => {}
            }
        }
        let Some(content) = content else { return fs::create_dir_all(&path).map_err(cannot_write) };
        let mut file = fs::create_dir_all(parent).and_then(|()| fs::File::create(&path)).map_err(cannot_write)?;
        let size = io::copy(&mut content.take(room + 1), &mut file).map_err(damaged)?;
        room = room.checked_sub(size).ok_or_else(|| too_large(MAX_UNPACKED_BYTES))?;
        Ok(())
    })
}

/// The files of an archive that is already in memory, by their relative paths.
pub fn files_of_tarball(bytes: &[u8]) -> Result<Vec<(PathBuf, Vec<u8>)>> {
    let mut files = Vec::new();
    let mut room = MAX_FILE_BYTES;
    visit(Cursor::new(bytes), &mut |name, content| {
        let Some(content) = content else { return Ok(()) };
        let mut bytes = Vec::new();
        content.take(room + 1).read_to_end(&mut bytes).map_err(damaged)?;
        room = room.checked_sub(bytes.len() as u64).ok_or_else(|| too_large(MAX_FILE_BYTES))?;
        files.push((inside(name)?, bytes));
        Ok(())
    })?;
    Ok(files)
}

/// Takes an entry's name and, unless it is a folder, its content.
type Visitor<'a> = dyn FnMut(&Path, Option<&mut dyn Read>) -> Result<()> + 'a;

fn visit(mut archive: impl Read + Seek, visitor: &mut Visitor) -> Result<()> {
    let start = |reader: &mut dyn Read| {
        let mut bytes = Vec::new();
        reader.take(512).read_to_end(&mut bytes).map(|_| bytes).map_err(damaged)
    };
    let too_many = || Problem::error(Code::Limit, format!("the archive holds over {MAX_ENTRIES} entries"));
    let magic = start(&mut archive)?;
    archive.rewind().map_err(damaged)?;
    if magic.starts_with(b"PK\x03\x04") {
        let mut zip = zip::ZipArchive::new(archive).map_err(damaged)?;
        if zip.len() > MAX_ENTRIES {
            return Err(too_many());
        }
        for index in 0..zip.len() {
            let mut entry = zip.by_index(index).map_err(damaged)?;
            let name = PathBuf::from(String::from_utf8_lossy(entry.name_raw()).replace('\\', "/"));
            if !entry.is_symlink() {
                visitor(&name, if entry.is_dir() { None } else { Some(&mut entry) })?;
            }
        }
        return Ok(());
    }

    let mut stream: Box<dyn Read> =
        if magic.starts_with(b"\x1f\x8b") { Box::new(MultiGzDecoder::new(archive)) } else { Box::new(archive) };
    let header = start(&mut stream)?;
    let is_empty_tar = header == [0; 512];
    if header.get(257..262) != Some(b"ustar") && !is_empty_tar {
        return Err(Problem::error(Code::NotAnArchive, "it is not a tar, tar.gz or zip archive"));
    }
    let mut tar = tar::Archive::new(Cursor::new(header).chain(stream).take(MAX_UNPACKED_BYTES * 2));
    for (index, entry) in tar.entries().map_err(damaged)?.enumerate() {
        if index == MAX_ENTRIES {
            return Err(too_many());
        }
        let mut entry = entry.map_err(damaged)?;
        let name = entry.path().map_err(damaged)?.into_owned();
        let kind = entry.header().entry_type();
        if kind.is_file() || kind.is_dir() {
            visitor(&name, if kind.is_dir() { None } else { Some(&mut entry) })?;
        }
    }
    Ok(())
}

fn inside(name: &Path) -> Result<PathBuf> {
    let parts = name.components().filter(|part| *part != Component::CurDir);
    if parts.clone().all(|part| matches!(part, Component::Normal(_))) {
        return Ok(parts.collect());
    }
    Err(Problem::error(Code::UnsafeArchive, format!("the archive's entry {} leads out of its folder", name.display())))
}

fn remove(path: &Path) -> Result<()> {
    match if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) } {
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(cannot_write(error)),
        _ => Ok(()),
    }
}

fn damaged(error: impl std::fmt::Display) -> Problem {
    failed(format!("cannot unpack the archive: {error}"))
}

fn too_large(limit: u64) -> Problem {
    Problem::error(Code::Limit, format!("the archive unpacks to over {} MB", limit >> 20))
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    fn tar_of(names: &[&str]) -> Vec<u8> {
        let mut tar = tar::Builder::new(Vec::new());
        for name in names {
            let mut header = tar::Header::new_gnu();
            header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
            header.set_size(1);
            header.set_cksum();
            tar.append(&header, &b"x"[..]).unwrap();
        }
        tar.into_inner().unwrap()
    }

    fn zip_of(name: &str) -> Vec<u8> {
        let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
        zip.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(b"x").unwrap();
        zip.finish().unwrap().into_inner()
    }

    fn unpack_in(top: &Path, archive: &[u8], layout: Layout) -> Result<()> {
        fs::write(top.join("archive"), archive).unwrap();
        unpack(&top.join("archive"), &top.join("out"), layout)
    }

    #[test]
    fn no_entry_leaves_the_folder() {
        let temp = tempfile::tempdir().unwrap();
        let absolute = temp.path().join("evil");
        for archive in [tar_of(&["a/../../evil"]), tar_of(&[absolute.to_str().unwrap()]), zip_of("../evil")] {
            assert_eq!(unpack_in(temp.path(), &archive, Layout::AsIs).unwrap_err().code, Code::UnsafeArchive);
            assert!(!absolute.exists());
        }
        unpack_in(temp.path(), &zip_of("a/b"), Layout::AsIs).unwrap();
        assert_eq!(fs::read(temp.path().join("out/a/b")).unwrap(), b"x");
    }

    #[test]
    fn a_later_layer_deletes_from_earlier_ones() {
        let temp = tempfile::tempdir().unwrap();
        for layer in [tar_of(&["/a", "b", "d/old"]), tar_of(&[".wh.a", ".wh...", "d/new", "d/.wh..wh..opq"])] {
            unpack_in(temp.path(), &layer, Layout::ImageLayer).unwrap();
        }
        let exists = ["a", "b", "d/old", "d/new"].map(|name| temp.path().join("out").join(name).exists());
        assert_eq!(exists, [false, true, false, true]);
    }
}
