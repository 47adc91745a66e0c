//! Finding files by their content, anywhere in a repository.
//!
//! A render that read every file to find a few would depend on them all. One that searches depends on the answer alone.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use super::{File, Files, Recent, Version, has_extension, list_files};

#[derive(Debug)]
pub struct Search {
    is_wanted: fn(&File) -> bool,
    answers: Recent<PathBuf, (Version, Arc<[PathBuf]>)>,
}

impl Search {
    /// A search among the YAML and JSON files that are not ignored.
    pub fn new(is_wanted: fn(&File) -> bool) -> Arc<Self> {
        Arc::new(Self { is_wanted, answers: Recent::default() })
    }

    /// The sorted paths of the wanted files below `root`.
    pub(super) fn run(&self, files: &dyn Files, root: &Path) -> Arc<[PathBuf]> {
        let version = files.version();
        if let Some((_, found)) = self.answers.find(&root.to_owned(), |(known, _)| Some(*known) == version) {
            return found;
        }
        let is_wanted = |path: &PathBuf| {
            has_extension(path, &["yaml", "yml", "json"]) && files.read(path).is_ok_and(|file| (self.is_wanted)(&file))
        };
        let found: Arc<[PathBuf]> = list_files(files, root).into_par_iter().filter(is_wanted).collect();
        if let Some(version) = version {
            self.answers.add(root.to_owned(), (version, found.clone()));
        }
        found
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::files::{Memory, Reader};

    #[test]
    fn a_search_holds_until_its_answer_changes() {
        let mut files = Memory::fixture("#: a.yaml\nwanted\n#: b.yaml\nother\n");
        let reader = Reader::new(&files);
        let found = reader.search(&Search::new(|file| file.mentions("wanted")), Path::new("/repo"));
        assert_eq!(*found, [Path::new("/repo/a.yaml")]);
        let reads = reader.finish();

        files.write("/repo/b.yaml", "still other");
        assert!(reads.still_hold(&files) && !reads.any_path(|_| true));
        files.write("/repo/b.yaml", "now wanted");
        assert!(!reads.still_hold(&files));
    }
}
