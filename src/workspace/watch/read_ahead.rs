//! Reading files before any render asks for them, so that an early save still has a "before".

use std::path::Path;

use rustc_hash::FxHashSet;

use crate::files::{Entry, Files};
use crate::workspace::Graph;

const CONFIGURATION: [&str; 6] = ["yaml", "yml", "json", "jsonnet", "libsonnet", "env"];
const LARGEST_CONFIGURATION: u64 = 16 << 20;
const LARGEST_OTHER: u64 = 64 << 10;
const BUDGET: u64 = 64 << 20;

/// Configuration first, then the small files in targets' folders, which generators may read.
pub(super) fn read_ahead(files: &dyn Files, graph: &Graph) {
    let folders: FxHashSet<_> = graph.outlines().iter().map(|outline| outline.target.path.as_path()).collect();
    let is_configuration =
        |path: &Path| path.extension().is_some_and(|end| CONFIGURATION.iter().any(|known| end == *known));
    let (configuration, mut others): (Vec<_>, Vec<_>) = graph.files().iter().partition(|path| is_configuration(path));
    others.retain(|path| path.ancestors().skip(1).take(3).any(|folder| folders.contains(folder)));

    let mut left = BUDGET;
    for (paths, largest) in [(configuration, LARGEST_CONFIGURATION), (others, LARGEST_OTHER)] {
        for path in paths {
            let length = path.metadata().map_or(u64::MAX, |metadata| metadata.len());
            if length <= largest.min(left) && files.entry(path) == Entry::File && files.read(path).is_ok() {
                left -= length;
            }
        }
    }
}
