//! Local folders that stand for remote sources.

use std::fs;
use std::path::{Path, PathBuf};

use crate::files::{normalize, resolve};
use crate::render::Job;
use crate::settings::FILE_NAME;
use crate::sources::repository_identity;
use crate::trace::{OrAt, Place, Result};

/// The folder that `--source`, or else the settings, give for the first of `names`; and that setting in words.
pub fn mapped_folder(job: &Job, names: &[&str]) -> Result<Option<(PathBuf, Option<String>)>> {
    if let Some(dir) = names.iter().find_map(|name| job.session.flags.sources.get(*name)) {
        return Ok(Some((dir.clone(), None)));
    }
    let Some((name, dir)) = names.iter().find_map(|name| job.settings.sources.get_key_value(*name)) else {
        return Ok(None);
    };
    let (at, dir) = (job.settings.file.map(Place::whole_file), normalize(&job.session.root.join(dir)));
    let dir = resolve(job.files, &dir).map_err(|error| error.problem(&dir).at(at))?.path;
    if !dir.starts_with(&job.session.root) {
        job.session.consent.check_line(&format!("read {} as the source {name}", dir.display())).or_at(at)?;
    }
    Ok(Some((dir, Some(format!("sources.{name} in {FILE_NAME}")))))
}

/// Whether `url` names a git remote of the working tree.
pub fn is_own_remote(job: &Job, url: &str) -> bool {
    own_remotes(&job.session.root).contains(&repository_identity(url))
}

/// The identity of each git remote. They are read from git's own files, since opening a repository runs nothing.
pub fn own_remotes(top: &Path) -> Vec<String> {
    let text_of = |path: PathBuf| path.is_file().then(|| fs::read_to_string(path).ok()).flatten();
    let mut dir = top.join(".git");
    // In a linked worktree or a submodule, `.git` is a file that points at the real folder.
    if let Some(pointer) = text_of(dir.clone()) {
        dir = top.join(pointer.trim_start_matches("gitdir:").trim());
        dir = dir.join(text_of(dir.join("commondir")).unwrap_or_default().trim());
    }
    let (config, mut in_remote) = (text_of(dir.join("config")).unwrap_or_default(), false);
    let urls = config.lines().map(str::trim).filter_map(|line| {
        in_remote = line.strip_prefix('[').map_or(in_remote, |section| section.starts_with("remote "));
        let (name, value) = line.split_once('=')?;
        (in_remote && matches!(name.trim(), "url" | "pushurl")).then(|| value.trim().trim_matches('"'))
    });
    urls.map(repository_identity).collect()
}
