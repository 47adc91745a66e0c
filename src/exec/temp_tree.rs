//! Real files for programs that cannot read ours.

use std::fs;
use std::path::{Component, Path, PathBuf};

use crate::files::{Entry, Files, ReadError, resolve, resolve_from};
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
        Ok(Self { path: guard.path().canonicalize().map_err(cannot_write)?, _guard: guard })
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
        let (mut bytes, mut entries) = (0, 0);
        while let Some((from, to)) = pending.pop() {
            let listing = files.list(&from).map_err(|error| error.problem(&from))?;
            fs::create_dir_all(&to).map_err(cannot_write)?;
            for (name, entry) in listing.iter().filter(|(name, _)| name != ".git") {
                let (mut path, mut entry) = (from.join(name), entry.clone());
                if let Entry::Link(_) = entry {
                    let Ok(target) = resolve_from(files, &from, Path::new(name)) else { continue };
                    if !target.path.starts_with(within) {
                        let (link, within) = (display_path(&path), display_path(within));
                        return Err(Problem::error(
                            Code::OutsideRoot,
                            format!("the link {link} leads out of {within}"),
                        ));
                    }
                    if from.starts_with(&target.path) {
                        return Err(ReadError::LinkLoop.problem(&path));
                    }
                    (path, entry) = (target.path, target.entry);
                }
                if entry == Entry::Dir {
                    pending.push((path, to.join(name)));
                } else if entry == Entry::File {
                    let file = files.read(&path).map_err(|error| error.problem(&path))?;
                    bytes += file.bytes.len();
                    fs::write(to.join(name), &*file.bytes).map_err(cannot_write)?;
                }
                entries += 1;
                if bytes > MAX_BYTES || entries > MAX_ENTRIES {
                    let (dir, megabytes) = (display_path(dir), MAX_BYTES >> 20);
                    let message = format!("{dir} holds over {megabytes} MB or {MAX_ENTRIES} files");
                    return Err(Problem::error(Code::Limit, message).hint("name a smaller folder"));
                }
            }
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
