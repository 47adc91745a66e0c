//! Real files for programs that cannot read ours.

use std::fs;
use std::path::{Component, Path, PathBuf};

use crate::files::{Entry, Files, ReadError, Resolved, resolve, walk};
use crate::trace::{Code, Problem, Result, display_path};

const MAX_BYTES: usize = 512 << 20;
const MAX_ENTRIES: usize = 200_000;

/// A private temporary folder, removed on drop. Give its path to [`super::Command::showing`].
pub struct TempTree {
    _guard: tempfile::TempDir,
    path: PathBuf,
}

impl TempTree {
    pub fn new() -> Result<Self> {
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let guard = builder.prefix("overlens-").tempdir().map_err(cannot_write)?;
        Ok(Self { path: dunce::canonicalize(guard.path()).map_err(cannot_write)?, _guard: guard })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Writes one file at the relative path `name`, and returns its full path.
    pub fn write(&self, name: impl AsRef<Path>, bytes: &[u8]) -> Result<PathBuf> {
        let path = self.inside(name.as_ref())?;
        path.parent()
            .map_or(Ok(()), fs::create_dir_all)
            .and_then(|()| fs::write(&path, bytes))
            .map_err(cannot_write)?;
        Ok(path)
    }

    /// Copies the folder `dir` to the relative path `name`, and returns its full path. `.git` is left out.
    /// A link becomes a copy of its target, which must lie under `within`.
    pub fn copy(&self, files: &dyn Files, dir: &Path, name: impl AsRef<Path>, within: &Path) -> Result<PathBuf> {
        let top = self.inside(name.as_ref())?;
        let mut pending = vec![(resolve(files, dir).map_err(|error| error.problem(dir))?.path, top.clone())];
        let mut bytes = 0;
        let mut entries = 0;
        while let Some((from, to)) = pending.pop() {
            fs::create_dir_all(&to).map_err(cannot_write)?;
            walk(files, &from, &mut |path, entry| {
                let copy = to.join(path.strip_prefix(&from).unwrap_or(path));
                let Some(found) = followed(files, path, entry, within)? else { return Ok(false) };
                match found.entry {
                    Entry::Dir if found.path != path => pending.push((found.path, copy)),
                    Entry::Dir => fs::create_dir(copy).map_err(cannot_write)?,
                    Entry::File => {
                        let file = files.read(&found.path).map_err(|error| error.problem(&found.path))?;
                        bytes += file.bytes.len();
                        fs::write(copy, &*file.bytes).map_err(cannot_write)?;
                    }
                    _ => {}
                }
                entries += 1;
                if bytes > MAX_BYTES || entries > MAX_ENTRIES {
                    let message =
                        format!("{} holds over {} MB or {MAX_ENTRIES} files", display_path(dir), MAX_BYTES >> 20);
                    return Err(Problem::error(Code::Limit, message).hint("name a smaller folder"));
                }
                Ok(true)
            })?;
        }
        Ok(top)
    }

    fn inside(&self, name: &Path) -> Result<PathBuf> {
        if name.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
            return Ok(self.path.join(name).components().collect());
        }
        Err(Problem::error(Code::OutsideRoot, format!("the path {} leads out of its folder", name.display())))
    }
}

/// What `path` is or links to, which must lie under `within`. `None` for a link that leads nowhere.
fn followed(files: &dyn Files, path: &Path, entry: &Entry, within: &Path) -> Result<Option<Resolved>> {
    if !matches!(entry, Entry::Link(_)) {
        return Ok(Some(Resolved { path: path.to_owned(), entry: entry.clone() }));
    }
    let Ok(target) = resolve(files, path) else { return Ok(None) };
    if !target.path.starts_with(within) {
        let message = format!("the link {} leads out of {}", display_path(path), display_path(within));
        return Err(Problem::error(Code::OutsideRoot, message));
    }
    if path.starts_with(&target.path) {
        return Err(ReadError::LinkLoop.problem(path));
    }
    Ok(Some(target))
}

fn cannot_write(error: std::io::Error) -> Problem {
    Problem::error(Code::TemporaryFile, format!("cannot write a temporary file: {error}"))
        .hint("set TMPDIR to a folder with free space")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::files::Memory;

    #[test]
    fn a_folder_is_copied_and_nothing_is_written_outside() {
        let files = Memory::fixture("#: chart/templates/a.yaml\na: 1\n#: other\n");
        let tree = TempTree::new().unwrap();
        let chart = tree.copy(&files, Path::new("/repo/chart"), "c", Path::new("/repo")).unwrap();
        assert_eq!(fs::read_to_string(chart.join("templates/a.yaml")).unwrap(), "a: 1\n");
        assert_eq!(tree.write("../x", b"").unwrap_err().code, Code::OutsideRoot);
        drop(tree);
        assert!(!chart.exists());
    }
}
