//! Something that can be rendered, and how it is spelled.

use std::fmt;
use std::path::{Path, PathBuf};

use crate::files::{Disk, Entry, Files, ReadError, normalize, resolve};
use crate::trace::{Problem, Result, display_path, nearest, relative_path, with_slashes};

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Target {
    /// A folder or a file: absolute, and free of links.
    pub path: PathBuf,
    pub via: Via,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Via {
    /// A folder's kustomization, or a file by its own type.
    Itself,
    /// `PATH:@NAME`: another renderer on the path.
    Renderer(String),
    /// `ENTRY:NAME`: what an object inside the entry deploys.
    Member(String),
}

impl Via {
    /// The NAME of `PATH:@NAME` or `ENTRY:NAME`.
    pub fn name(&self) -> &str {
        match self {
            Self::Itself => "",
            Self::Renderer(name) | Self::Member(name) => name,
        }
    }
}

impl Target {
    /// The path of standard input, spelled `-`.
    pub const STDIN: &str = "<stdin>";

    pub fn at(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), via: Via::Itself }
    }

    pub fn renderer(path: impl Into<PathBuf>, name: impl Into<String>) -> Self {
        Self { path: path.into(), via: Via::Renderer(name.into()) }
    }

    pub fn member(entry: impl Into<PathBuf>, name: impl Into<String>) -> Self {
        Self { path: entry.into(), via: Via::Member(name.into()) }
    }

    /// Reads a target as typed in `dir`. A colon belongs to the path if a file of that name exists.
    pub fn parse(text: &str, dir: &Path, files: &dyn Files) -> Result<Self> {
        let via =
            |rest: &str| rest.strip_prefix('@').map_or(Via::Member(rest.into()), |name| Via::Renderer(name.into()));
        let splits = text.rmatch_indices(':').map(|(at, _)| (&text[..at], via(&text[at + 1..])));
        let mut failure = None;
        for (path, via) in std::iter::once((text, Via::Itself)).chain(splits) {
            if path == "-" {
                return Ok(Self { path: Self::STDIN.into(), via });
            }
            let path = normalize(&dir.join(path));
            match resolve(files, &path) {
                Ok(found) => return Ok(Self { path: found.path, via }),
                Err(error) => failure = Some(not_found(files, &path, &error)),
            }
        }
        Err(failure.unwrap_or_else(|| ReadError::Missing.problem(dir)))
    }

    pub fn is_stdin(&self) -> bool {
        self.path == Path::new(Self::STDIN)
    }

    /// How it is typed in `dir`.
    pub fn spelled_from(&self, dir: &Path) -> String {
        self.spelled(with_slashes(&relative_path(&self.path, dir)))
    }

    fn spelled(&self, path: String) -> String {
        let path = if self.is_stdin() { "-".into() } else { path };
        match &self.via {
            Via::Itself => path,
            Via::Renderer(name) => format!("{path}:@{name}"),
            Via::Member(name) => format!("{path}:{name}"),
        }
    }
}

/// How it is typed in the current directory.
impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.spelled(display_path(&self.path)))
    }
}

fn not_found(files: &dyn Files, path: &Path, error: &ReadError) -> Problem {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let siblings = path.parent().and_then(|parent| files.list(parent).ok()).unwrap_or_default();
    let near = nearest(&name, siblings.iter().map(|(name, _)| name.to_string_lossy()));
    let hint = match near.first() {
        Some(near) => format!("did you mean {}?", display_path(&path.with_file_name(near.as_ref()))),
        None => "`overlens tree` lists the targets of this repository".into(),
    };
    error.problem(path).hint(hint)
}

/// The git top level around `path`; outside git, the current directory if it holds `path`, else `path`'s folder.
pub fn repository_root(path: &Path, current_dir: &Path) -> PathBuf {
    if path == Path::new(Target::STDIN) {
        return current_dir.to_owned();
    }
    let dir = if Disk.entry(path) == Entry::Dir { path } else { path.parent().unwrap_or(path) };
    let top = dir.ancestors().find(|ancestor| Disk.entry(&ancestor.join(".git")) != Entry::Missing);
    top.unwrap_or(if dir.starts_with(current_dir) { current_dir } else { dir }).to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::files::Memory;

    #[test]
    fn spellings_read_back_and_a_colon_may_be_part_of_a_name() {
        let files = Memory::fixture("#: a/k\n#: b:c/k\n");
        let parse = |text| Target::parse(text, Path::new("/repo"), &files);
        for text in ["a", "a:@plain", "a:apps", "b:c", "b:c:apps", "a:ns/x:2", "-"] {
            assert_eq!(parse(text).unwrap().spelled_from(Path::new("/repo")), text);
        }
        assert_eq!(parse("b:c").unwrap(), Target::at("/repo/b:c"));
        assert_eq!(parse("nowhere").unwrap_err().code.name(), "file-missing");
    }
}
