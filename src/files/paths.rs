//! Path arithmetic, and following links through any [`Files`].

use std::path::{Component, Path, PathBuf};

use super::{Entry, Files, ReadError};

const MAX_LINKS: u32 = 40;

/// A path free of links, and what is there: never `Missing` or `Link`.
#[derive(Clone, Debug, PartialEq)]
pub struct Resolved {
    pub path: PathBuf,
    pub entry: Entry,
}

/// Removes `.` and `..` by looking at the text alone.
pub fn normalize(path: &Path) -> PathBuf {
    let mut clean = PathBuf::with_capacity(path.as_os_str().len());
    for part in path.components() {
        match (part, clean.components().next_back()) {
            (Component::CurDir, _) | (Component::ParentDir, Some(Component::RootDir)) => {}
            (Component::ParentDir, Some(Component::Normal(_))) => drop(clean.pop()),
            _ => clean.push(part),
        }
    }
    clean
}

/// Whether `path` is `dir` or lies below it. Both are normalized, so their bytes tell, far sooner than their parts.
pub fn is_within(path: &Path, dir: &Path) -> bool {
    let is_separator = |byte: &u8| std::path::is_separator(char::from(*byte));
    let dir = dir.as_os_str().as_encoded_bytes();
    let Some(rest) = path.as_os_str().as_encoded_bytes().strip_prefix(dir) else { return false };
    rest.first().is_none_or(is_separator) || dir.last().is_none_or(is_separator)
}

/// Follows every link in an absolute path. Each part is looked up, so a [`super::Reader`] records them all.
pub fn resolve(files: &dyn Files, path: &Path) -> Result<Resolved, ReadError> {
    resolve_from(files, Path::new(""), path)
}

/// Like [`resolve`] for `dir` joined with `path`, where `dir` is known to be resolved already.
pub fn resolve_from(files: &dyn Files, dir: &Path, path: &Path) -> Result<Resolved, ReadError> {
    let mut found = Resolved { path: dir.to_owned(), entry: Entry::Dir };
    walk(files, &mut found, &normalize(path), &mut 0)?;
    Ok(found)
}

fn walk(files: &dyn Files, found: &mut Resolved, path: &Path, links: &mut u32) -> Result<(), ReadError> {
    for part in path.components() {
        if found.entry != Entry::Dir {
            return Err(ReadError::Missing);
        }
        match part {
            Component::CurDir => {}
            Component::ParentDir => drop(found.path.pop()),
            Component::RootDir | Component::Prefix(_) => found.path.push(part),
            Component::Normal(name) => {
                found.path.push(name);
                match files.entry(&found.path) {
                    Entry::Missing => return Err(ReadError::Missing),
                    Entry::Link(target) => {
                        *links += 1;
                        if *links > MAX_LINKS {
                            return Err(ReadError::LinkLoop);
                        }
                        found.path.pop();
                        walk(files, found, &target, links)?;
                    }
                    entry => found.entry = entry,
                }
            }
        }
    }
    Ok(())
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;
    use crate::files::Disk;

    #[test]
    fn links_are_followed_and_loops_refused() {
        let temp = tempfile::tempdir().unwrap();
        let root = temp.path().canonicalize().unwrap();
        std::fs::create_dir(root.join("real")).unwrap();
        std::fs::write(root.join("real/a"), "").unwrap();
        symlink("real/../real", root.join("link")).unwrap();
        symlink("loop", root.join("loop")).unwrap();
        assert_eq!(resolve(&Disk, &root.join("link/a")).unwrap().path, root.join("real/a"));
        assert_eq!(resolve(&Disk, &root.join("loop")), Err(ReadError::LinkLoop));
        assert_eq!(resolve(&Disk, &root.join("real/a/b")), Err(ReadError::Missing));
    }
}

pub fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|found| extensions.iter().any(|wanted| found == *wanted))
}

/// A pattern in which a star crosses slashes, as in git's pathspecs.
pub fn loose_glob(pattern: &str) -> Result<globset::GlobMatcher, globset::Error> {
    Ok(globset::Glob::new(&pattern.replace("**", "*"))?.compile_matcher())
}

/// A pattern of paths in which `*` stops at a slash and `**` does not.
pub fn glob(pattern: &str) -> Result<globset::GlobMatcher, globset::Error> {
    Ok(globset::GlobBuilder::new(pattern).literal_separator(true).build()?.compile_matcher())
}
