//! Going through a folder and the folders below it.

use std::path::Path;

use super::{Entry, Files};
use crate::trace::Result;

/// Visits what lies in `dir`, depth first and in the order of names. For a folder, `visit` says whether to go inside.
/// Links are not followed, and `.git` is left out.
pub fn walk(files: &dyn Files, dir: &Path, visit: &mut dyn FnMut(&Path, &Entry) -> Result<bool>) -> Result<()> {
    let listing = files.list(dir).map_err(|error| error.problem(dir))?;
    for (name, entry) in listing.iter().filter(|(name, _)| name != ".git") {
        let path = dir.join(name);
        if visit(&path, entry)? && *entry == Entry::Dir {
            walk(files, &path, visit)?;
        }
    }
    Ok(())
}
