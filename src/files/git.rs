//! The one way to start git, and what can be read of a repository without it.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::{Files, normalize, read_following};

/// These are set while a git hook runs, and would point a command at another repository than the one that it runs in.
const REPOSITORY_VARIABLES: [&str; 7] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_NAMESPACE",
];

/// Git in `dir`, set to run nothing that a repository configures.
pub fn git_command(dir: &Path) -> Command {
    let mut command = Command::new("git");
    for name in REPOSITORY_VARIABLES {
        command.env_remove(name);
    }
    command.args(["--no-pager", "--no-optional-locks", "-c", "core.fsmonitor=", "-c", "core.hooksPath=/dev/null"]);
    command.env("LC_ALL", "C").current_dir(dir).stdin(Stdio::null());
    command
}

/// Git's own files for a working tree. They are read directly, since opening a repository runs nothing.
pub struct GitDirs<'a> {
    files: &'a dyn Files,
    /// A linked worktree has a HEAD of its own.
    own: PathBuf,
    /// Refs and settings, which worktrees share.
    common: PathBuf,
}

impl<'a> GitDirs<'a> {
    pub fn of(files: &'a dyn Files, root: &Path) -> Self {
        // In a linked worktree or a submodule, `.git` is a file that points at the real folder.
        let pointer = text_of(files, &root.join(".git"));
        let own = root.join(pointer.strip_prefix("gitdir:").map_or(".git", str::trim));
        let common = own.join(text_of(files, &own.join("commondir")).trim());
        Self { files, own, common }
    }

    /// The ref that HEAD points at, unless it is detached.
    pub fn head(&self) -> Option<String> {
        Some(text_of(self.files, &self.own.join("HEAD")).strip_prefix("ref:")?.trim().to_owned())
    }

    /// Reads the files in which git notes where `reference` points, so that work on it comes to depend on them.
    pub fn watch(&self, reference: &str) {
        let name = reference.split(['~', '^', '@']).next().unwrap_or_default();
        let named = ["refs/heads", "refs/remotes", "refs/tags"].map(|kind| format!("{kind}/{name}"));
        let shared = ["packed-refs".into(), "reftable/tables.list".into()];
        for pointer in self.head().into_iter().chain(named).chain(shared).filter(|pointer| !pointer.contains("..")) {
            self.read(&pointer);
        }
    }

    /// The text of a shared file, such as `config` or a ref. It is empty if there is no such file.
    pub fn read(&self, name: &str) -> String {
        text_of(self.files, &self.common.join(name))
    }
}

/// The URL of each git remote of the working tree at `root`.
pub fn git_remotes(files: &dyn Files, root: &Path) -> Vec<String> {
    let mut urls = Vec::new();
    let mut in_remote = false;
    for line in GitDirs::of(files, root).read("config").lines().map(str::trim) {
        if let Some(section) = line.strip_prefix('[') {
            in_remote = section.starts_with("remote ");
        } else if let Some((name, value)) = line.split_once('=')
            && in_remote
            && matches!(name.trim(), "url" | "pushurl")
        {
            urls.push(value.trim().trim_matches('"').to_owned());
        }
    }
    urls
}

fn text_of(files: &dyn Files, path: &Path) -> String {
    let file = read_following(files, &normalize(path));
    file.map(|file| String::from_utf8_lossy(&file.bytes).into_owned()).unwrap_or_default()
}
