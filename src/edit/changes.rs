//! New contents for some files: shown as a patch, seen through by a render, and written.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use similar::{ChangeTag, TextDiff};

use crate::explain::Excerpts;
use crate::files::{Disk, Entry, Files, Memory, Mounts};
use crate::secrets::MASK;
use crate::trace::{Code, FileId, Place, Problem, Result, display_path};

const CONTEXT_LINES: usize = 3;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Edit {
    /// A new file comes before the one that names it, so that no state on the way is broken.
    pub files: Vec<FileEdit>,
}

/// `None` is a file that is not there.
#[derive(Clone, Debug, PartialEq)]
pub struct FileEdit {
    pub path: PathBuf,
    pub before: Option<String>,
    pub after: Option<String>,
}

impl Edit {
    pub fn of(path: &Path, before: &str, after: String) -> Self {
        Self { files: vec![FileEdit { path: path.to_owned(), before: Some(before.to_owned()), after: Some(after) }] }
    }

    /// Adds an edit that was made to the result of this one.
    pub fn extend(&mut self, next: Self) {
        for file in next.files {
            match self.files.iter_mut().find(|own| own.path == file.path) {
                Some(own) => own.after = file.after,
                None => self.files.push(file),
            }
        }
        self.files.sort_by_key(|file| file.before.is_some());
    }

    /// The edit that takes this one back.
    pub fn reversed(&self) -> Self {
        let back = |file: &FileEdit| FileEdit {
            path: file.path.clone(),
            before: file.after.clone(),
            after: file.before.clone(),
        };
        Self { files: self.files.iter().rev().map(back).collect() }
    }

    /// `files` as they would be with the edit.
    pub fn applied_to<'a>(&self, files: &'a dyn Files) -> Mounts<'a> {
        let mut memory = Memory::default();
        for file in &self.files {
            memory.write(&file.path, file.after.clone().unwrap_or_default());
        }
        let memory = Arc::new(memory);
        let mut mounts = Mounts::default();
        if let Some(top) = self.files.first().and_then(|file| file.path.ancestors().last()) {
            mounts.mount(top, Arc::new(files), top);
        }
        self.files.iter().for_each(|file| mounts.mount(&file.path, memory.clone(), &file.path));
        mounts
    }

    /// For `git apply` at `root`. With the excerpts of renders from before and after it, secrets are masked.
    pub fn patch(&self, root: &Path, masks: Option<[&Excerpts; 2]>) -> String {
        let mut patch = String::new();
        for FileEdit { path, before, after } in &self.files {
            let name = path.strip_prefix(root).unwrap_or(path).to_string_lossy().replace('\\', "/");
            let old_name = if before.is_some() { format!("a/{name}") } else { "/dev/null".into() };
            let mode = if before.is_none() { "new file mode 100644\n" } else { "" };
            patch += &format!("diff --git a/{name} b/{name}\n{mode}--- {old_name}\n+++ b/{name}\n");
            let diff = TextDiff::from_lines(before.as_deref().unwrap_or(""), after.as_deref().unwrap_or(""));
            for hunk in diff.unified_diff().context_radius(CONTEXT_LINES).iter_hunks() {
                patch += &format!("{}\n", hunk.header());
                for change in hunk.iter_changes() {
                    let (sign, side, index) = match change.tag() {
                        ChangeTag::Equal => (' ', 0, change.old_index()),
                        ChangeTag::Delete => ('-', 0, change.old_index()),
                        ChangeTag::Insert => ('+', 1, change.new_index()),
                    };
                    let masked = masks.zip(index).and_then(|(masks, index)| masked_line(masks[side], path, index));
                    patch.push(sign);
                    patch += masked.as_deref().unwrap_or(change.value());
                    if change.missing_newline() {
                        patch += if masked.is_some() { "" } else { "\n\\ No newline at end of file\n" };
                    }
                }
            }
        }
        patch
    }

    /// Writes nothing unless every file is still as the edit found it. Each is replaced in one step, and keeps its mode.
    pub fn write(&self) -> Result<()> {
        for file in &self.files {
            let now = (Disk.entry(&file.path) != Entry::Missing).then(|| Disk.read(&file.path).map(|own| own.bytes));
            let now = now.transpose().map_err(|error| error.problem(&file.path))?;
            if now.as_deref().map(Vec::as_slice) != file.before.as_deref().map(str::as_bytes) {
                let message = format!("{} has changed since the edit was worked out", display_path(&file.path));
                return Err(Problem::error(Code::NoEdit, message).hint("nothing was written"));
            }
        }
        for (done, file) in self.files.iter().enumerate() {
            if let Err(error) = file.write() {
                let earlier = Self { files: self.files[..done].to_vec() };
                let hint =
                    if earlier.reversed().write().is_ok() { "nothing was changed" } else { "the edit is half written" };
                let message = format!("cannot write {}: {error}", display_path(&file.path));
                return Err(Problem::error(Code::Output, message).hint(hint));
            }
        }
        Ok(())
    }
}

impl FileEdit {
    fn write(&self) -> std::io::Result<()> {
        let Some(text) = &self.after else { return std::fs::remove_file(&self.path) };
        if self.before.is_none() {
            // Nothing names it yet, and it gets the mode that the user's other new files do.
            return std::fs::File::create_new(&self.path)?.write_all(text.as_bytes());
        }
        let permissions = std::fs::metadata(&self.path)?.permissions();
        if permissions.readonly() {
            return Err(std::io::ErrorKind::PermissionDenied.into());
        }
        let mut temporary = tempfile::NamedTempFile::new_in(self.path.parent().unwrap_or(&self.path))?;
        temporary.write_all(text.as_bytes())?;
        temporary.as_file().set_permissions(permissions)?;
        temporary.as_file().sync_all()?;
        temporary.persist(&self.path).map(drop).map_err(|error| error.error)
    }
}

/// A line with its line end, if it has a secret to mask.
fn masked_line(excerpts: &Excerpts, path: &Path, index: usize) -> Option<String> {
    let (_, line) = excerpts.around(Place::new(FileId::new(path), index as u32 + 1, 0), 0, 0)?.lines.pop()?;
    line.contains(MASK).then(|| line + "\n")
}
