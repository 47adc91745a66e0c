//! Git submodules in a working tree.

use std::path::{Path, PathBuf};

use crate::files::Files;
use crate::trace::display_path;

/// The folders that the `.gitmodules` in `top` lists.
pub fn submodule_paths(files: &dyn Files, top: &Path) -> Vec<PathBuf> {
    let Ok(modules) = files.read(&top.join(".gitmodules")) else { return Vec::new() };
    let text = String::from_utf8_lossy(&modules.bytes);
    let paths = text.lines().filter_map(|line| line.split_once('=')).filter(|(key, _)| key.trim() == "path");
    paths.map(|(_, dir)| top.join(dir.trim().trim_matches('"'))).collect()
}

/// A hint for a path that is missing or empty because it lies in a submodule that is not checked out.
pub fn submodule_hint(files: &dyn Files, path: &Path) -> Option<String> {
    let mut dirs = path.ancestors().skip(1).flat_map(|top| submodule_paths(files, top));
    let dir = dirs.find(|dir| path.starts_with(dir) && !files.list(dir).is_ok_and(|listing| !listing.is_empty()))?;
    let dir = display_path(&dir);
    Some(format!("{dir} is a submodule that is not checked out: run `git submodule update --init --recursive`"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::files::Memory;

    #[test]
    fn a_submodule_that_is_not_checked_out_gets_a_hint() {
        let files = Memory::fixture("#: .gitmodules\n[submodule \"a\"]\n\tpath = vendor/a\n\tpath = b\n#: b/file\n");
        assert!(submodule_hint(&files, Path::new("/repo/vendor/a/base")).unwrap().contains("git submodule update"));
        assert_eq!(submodule_hint(&files, Path::new("/repo/b/base")), None);
    }
}
