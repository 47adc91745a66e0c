//! Local folders that stand for remote sources.

use std::path::PathBuf;

use super::Job;
use crate::files::{Disk, git_remotes, normalize, resolve};
use crate::settings::FILE_NAME;
use crate::sources::repository_identity;
use crate::trace::{OrAt, Place, Result};

impl Job<'_> {
    /// The folder that `--source`, or else the settings, give for the first of `names`; and that setting in words.
    pub fn mapped_folder(&self, names: &[&str]) -> Result<Option<(PathBuf, Option<String>)>> {
        if let Some(dir) = names.iter().find_map(|name| self.session.flags.sources.get(*name)) {
            return Ok(Some((dir.clone(), None)));
        }
        let Some((name, dir)) = names.iter().find_map(|name| self.settings.sources.get_key_value(*name)) else {
            return Ok(None);
        };
        let at = self.settings.file.map(Place::whole_file);
        let dir = normalize(&self.session.root.join(dir));
        let dir = resolve(self.files, &dir).map_err(|error| error.problem(&dir).at(at))?.path;
        if !dir.starts_with(&self.session.root) {
            self.session.consent.check_line(&format!("read {} as the source {name}", dir.display())).or_at(at)?;
        }
        Ok(Some((dir, Some(format!("sources.{name} in {FILE_NAME}")))))
    }

    /// The identity of each git remote of the working tree.
    pub fn own_remotes(&self) -> Vec<String> {
        git_remotes(&Disk, &self.session.root).iter().map(|url| repository_identity(url)).collect()
    }

    /// Whether `url` names a git remote of the working tree.
    pub fn is_own_remote(&self, url: &str) -> bool {
        self.own_remotes().contains(&repository_identity(url))
    }
}
