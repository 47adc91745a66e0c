//! A chart's files, from a folder or an archive.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use smol_str::SmolStr;

use super::HelmContext;
use super::ignore::Ignore;
use crate::files::{Entry, File, Files, ReadError, Resolved, resolve, resolve_from};
use crate::sources::files_of_tarball;
use crate::trace::{Code, FileId, OrAt, Place, Problem, Result, display_path};

const MAX_FILES: usize = 20_000;
pub(super) const MAX_BYTES: usize = 256 << 20;

/// Where a chart lies.
#[derive(Clone, Copy)]
pub struct ChartPath<'a> {
    pub files: &'a dyn Files,
    /// A folder, or an archive.
    pub path: &'a Path,
    /// The folder that links and `file://` dependencies may not leave.
    pub within: &'a Path,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ChartFile {
    /// Its path from the top of the chart, with slashes.
    pub name: SmolStr,
    pub file: File,
}

/// What a chart and all its subcharts may still hold.
pub(super) struct Room {
    files: usize,
    bytes: usize,
}

impl Default for Room {
    fn default() -> Self {
        Self { files: MAX_FILES, bytes: MAX_BYTES }
    }
}

impl Room {
    fn take(&mut self, bytes: usize) -> Result<()> {
        if self.files == 0 || self.bytes < bytes {
            let message =
                format!("with its subcharts, this chart has over {MAX_FILES} files or {} MB", MAX_BYTES >> 20);
            return Err(Problem::error(Code::Limit, message).hint("list what is no part of it in .helmignore"));
        }
        self.files -= 1;
        self.bytes -= bytes;
        Ok(())
    }
}

fn chart_file(name: &str, file: File) -> ChartFile {
    let without_mark = file.bytes.strip_prefix("\u{feff}".as_bytes()).map(|rest| File::new(file.id, rest));
    ChartFile { name: name.into(), file: without_mark.unwrap_or(file) }
}

impl ChartPath<'_> {
    pub(super) fn confined(&self, found: std::result::Result<Resolved, ReadError>, path: &Path) -> Result<Resolved> {
        let found = found.map_err(|error| error.problem(path))?;
        if !found.path.starts_with(self.within) {
            let message = format!("{} leads out of {}", display_path(path), display_path(self.within));
            return Err(Problem::error(Code::OutsideRoot, message).hint("copy it into the chart"));
        }
        Ok(found)
    }

    pub(super) fn read(&self, context: HelmContext, room: &mut Room) -> Result<Vec<ChartFile>> {
        let top = self.confined(resolve(self.files, self.path), self.path)?;
        if top.entry != Entry::Dir {
            let archive = self.files.read(&top.path).map_err(|error| error.problem(self.path))?;
            return unpack(context, &archive, room);
        }
        let rules = resolve_from(self.files, &top.path, Path::new(".helmignore"));
        let ignore = match rules {
            Err(ReadError::Missing) => Ignore::default(),
            found => {
                let path = self.confined(found, &top.path.join(".helmignore"))?.path;
                Ignore::parse(&self.files.read(&path).map_err(|error| error.problem(&path))?)?
            }
        };
        let mut walk = Walk { chart: self, ignore, room, open: Vec::new(), found: Vec::new() };
        walk.folder(&top.path, "")?;
        Ok(walk.found)
    }
}

struct Walk<'a> {
    chart: &'a ChartPath<'a>,
    ignore: Ignore,
    room: &'a mut Room,
    /// The folders that are being read, which a link must not lead back to.
    open: Vec<PathBuf>,
    found: Vec<ChartFile>,
}

impl Walk<'_> {
    fn folder(&mut self, dir: &Path, prefix: &str) -> Result<()> {
        if self.open.iter().any(|open| open == dir) {
            return Err(ReadError::LinkLoop.problem(dir));
        }
        self.open.push(dir.to_owned());
        let files = self.chart.files;
        let listing = files.list(dir).map_err(|error| error.problem(dir))?;
        for (name, entry) in listing.iter().filter(|(name, _)| name != ".git") {
            let path = dir.join(name);
            let relative = format!("{prefix}{}", name.to_string_lossy());
            let found = match entry {
                Entry::Link(_) if self.ignore.ignores(&relative, false) => continue,
                Entry::Link(_) => self.chart.confined(resolve_from(files, dir, Path::new(name)), &path)?,
                _ => Resolved { path, entry: entry.clone() },
            };
            if self.ignore.ignores(&relative, found.entry == Entry::Dir) {
                continue;
            }
            if found.entry == Entry::Dir {
                self.room.take(0)?;
                self.folder(&found.path, &format!("{relative}/"))?;
            } else {
                let file = files.read(&found.path).map_err(|error| error.problem(&found.path))?;
                self.room.take(file.bytes.len())?;
                self.found.push(chart_file(&relative, file));
            }
        }
        self.open.pop();
        Ok(())
    }
}

/// The files of a packaged chart. They are shown as if the archive were a folder.
pub(super) fn unpack(context: HelmContext, archive: &File, room: &mut Room) -> Result<Vec<ChartFile>> {
    let whole = Place::whole_file(archive.id);
    let files = context.cache.archives.parsed(archive.id, archive, || {
        let entries = files_of_tarball(&archive.bytes).or_at(whole)?.into_iter().filter_map(|(path, bytes)| {
            let parts: Vec<_> = path.iter().skip(1).map(|part| part.to_string_lossy()).collect();
            let name = parts.join("/");
            (!name.is_empty()).then(|| chart_file(&name, File::new(FileId::new(archive.id.path().join(&name)), bytes)))
        });
        Ok(Arc::from_iter(entries))
    })?;
    for entry in files.iter() {
        room.take(entry.file.bytes.len()).or_at(whole)?;
        context.files.keep_text(entry.file.clone());
    }
    Ok(files.to_vec())
}
