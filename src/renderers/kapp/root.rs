//! The files that a chain's steps read.

use std::path::{Path, PathBuf};

use crate::files::{Entry, Resolved, SharedFiles, normalize, resolve, walk};
use crate::trace::{Code, Problem, Result, display_path};
use crate::yaml::Node;

/// The controller's template root. An App's exists only in memory, under the App's own name.
#[derive(Clone)]
pub struct Root<'a> {
    pub files: SharedFiles<'a>,
    pub path: PathBuf,
}

impl Root<'_> {
    /// A path of a step, from the root and free of `..`. `None` if it leads out.
    pub fn relative(text: &str) -> Option<PathBuf> {
        Some(normalize(Path::new(text.trim_start_matches('/')))).filter(|path| !path.starts_with(".."))
    }

    /// What a step's `path` names, or the root itself; and the way to it as written.
    pub fn find(&self, path: Option<&Node>) -> Result<(PathBuf, Resolved)> {
        let (text, at) = path.map_or(("", None), |path| (path.text(), path.at));
        let leads_out =
            || Problem::error(Code::OutsideRoot, format!("{text} leads out of {}", display_path(&self.path))).at(at);
        let relative = Self::relative(text).ok_or_else(leads_out)?;
        let written = normalize(&self.path.join(&relative));
        let found =
            resolve(&*self.files, &written).map_err(|error| error.problem(&written).at(at).hint(self.contents()))?;
        if found.path.starts_with(&self.path) { Ok((relative, found)) } else { Err(leads_out()) }
    }

    /// Every file at or below `top`, in order. Links are left out.
    pub fn files_below(&self, top: &Resolved) -> Result<Vec<PathBuf>> {
        if top.entry != Entry::Dir {
            return Ok(Vec::from_iter((top.entry == Entry::File).then(|| top.path.clone())));
        }
        let mut found = Vec::new();
        walk(&*self.files, &top.path, &mut |path, entry| {
            if *entry == Entry::File {
                found.push(path.to_owned());
            }
            Ok(true)
        })?;
        Ok(found)
    }

    fn contents(&self) -> String {
        const SHOWN: usize = 12;
        let listing = self.files.list(&self.path).unwrap_or_default();
        let names: Vec<_> = listing.iter().take(SHOWN).map(|(name, _)| name.to_string_lossy()).collect();
        format!("paths start at a folder that holds: {}", names.join(", "))
    }
}
