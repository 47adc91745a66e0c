//! The files of a repository, as its ignore files leave them.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use rayon::prelude::*;

use super::{Entry, Files, read_following, resolve_from};

/// The later one wins.
const IGNORE_FILES: [&str; 2] = [".gitignore", ".ignore"];

/// The ignore rules of one folder, and of those around it.
struct Rules<'a> {
    own: Gitignore,
    outer: Option<&'a Rules<'a>>,
}

impl Rules<'_> {
    fn ignore(&self, path: &Path, is_dir: bool) -> bool {
        let verdicts = std::iter::successors(Some(self), |rules| rules.outer);
        verdicts
            .map(|rules| rules.own.matched(path, is_dir))
            .find(|found| !found.is_none())
            .is_some_and(|found| found.is_ignore())
    }
}

/// Every file under `root`, as sorted absolute paths. Hidden folders count, except `.git`; links to folders do not.
pub fn list_files(files: &dyn Files, root: &Path) -> Vec<PathBuf> {
    let users = Rules { own: GitignoreBuilder::new(root).build_global().0, outer: None };
    let excludes = Rules { own: read_rules(files, root, &[".git/info/exclude"]), outer: Some(&users) };
    list_folder(files, root, &excludes)
}

fn list_folder(files: &dyn Files, dir: &Path, outer: &Rules) -> Vec<PathBuf> {
    let listing = files.list(dir).unwrap_or_default();
    let present: Vec<_> =
        IGNORE_FILES.into_iter().filter(|file| listing.iter().any(|(name, _)| name == file)).collect();
    let own = (!present.is_empty()).then(|| Rules { own: read_rules(files, dir, &present), outer: Some(outer) });
    let rules = own.as_ref().unwrap_or(outer);
    let leads_to_file = |name: &OsStr| resolve_from(files, dir, name.as_ref()).is_ok_and(|to| to.entry == Entry::File);
    let entries = listing.par_iter().with_min_len(4).filter(|(name, _)| name != ".git" && !is_editor_scratch(name));
    let found = entries.flat_map_iter(|(name, entry)| {
        let path = dir.join(name);
        match entry {
            _ if rules.ignore(&path, *entry == Entry::Dir) => Vec::new(),
            Entry::Dir => list_folder(files, &path, rules),
            Entry::File => vec![path],
            Entry::Link(_) if leads_to_file(name) => vec![path],
            _ => Vec::new(),
        }
    });
    found.collect()
}

fn read_rules(files: &dyn Files, dir: &Path, names: &[&str]) -> Gitignore {
    let mut builder = GitignoreBuilder::new(dir);
    for file in names.iter().filter_map(|name| read_following(files, &dir.join(name)).ok()) {
        for line in String::from_utf8_lossy(&file.bytes).trim_start_matches('\u{feff}').lines() {
            // Git passes over a pattern that it cannot read, too.
            let _malformed = builder.add_line(None, line);
        }
    }
    builder.build().unwrap_or_else(|_| Gitignore::empty())
}

/// The swap, backup and lock files that editors keep beside the file being edited.
pub fn is_editor_scratch(name: &OsStr) -> bool {
    const ENDINGS: [&str; 8] = ["~", ".swp", ".swo", ".swx", ".bck", ".kate-swp", "___jb_tmp___", "___jb_old___"];
    let name = name.to_string_lossy();
    name.starts_with(".#")
        || (name.starts_with('#') && name.ends_with('#'))
        || ENDINGS.iter().any(|end| name.ends_with(end))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::files::Memory;

    #[test]
    fn ignore_files_apply_from_their_folder_down_and_hidden_folders_count() {
        let files = Memory::fixture(
            "#: .git/info/exclude\n/local\n#: .gitignore\nout/\n*.gen\n#: .deploy/a\n#: local\n#: out/a\n#: a.gen\n\
             #: app/.gitignore\n!keep.gen\n/here\n#: app/keep.gen\n#: app/here\n#: app/sub/here\n#: app/.a.swp\n#: here\n",
        );
        let names: Vec<_> =
            list_files(&files, Path::new("/repo")).iter().map(|path| path.display().to_string()).collect();
        let expected = [".deploy/a", ".gitignore", "app/.gitignore", "app/keep.gen", "app/sub/here", "here"];
        assert_eq!(names, expected.map(|name| format!("/repo/{name}")));
    }
}
