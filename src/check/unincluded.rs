//! Manifests that lie among a kustomization's files, and that nothing includes.

use std::path::{Path, PathBuf};

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::kustomization::Kustomization;
use super::{ReadFiles, Repository};
use crate::files::{Entry, File, resolve_from};
use crate::trace::{Code, Place, Problem, display_path};
use crate::yaml::{Dialect, Node, load, walk_leaves};

/// `kustomizations` are all of the repository's, since one that does not build reads less than it names.
pub(super) fn findings(
    repository: &Repository,
    kustomizations: &[Kustomization],
    read_files: &ReadFiles,
) -> Vec<Problem> {
    let owners: FxHashMap<&Path, &Kustomization> = kustomizations.iter().map(|own| (own.dir(), own)).collect();
    let mut named: FxHashSet<PathBuf> = FxHashSet::default();
    for own in kustomizations {
        walk_leaves(&own.root, |_, leaf| {
            let entry = leaf.text().rsplit('=').next().filter(|entry| is_yaml(Path::new(entry)));
            if let Some(path) = entry.filter(|entry| read_files.get(&own.path_of(entry)).is_none()) {
                named.extend(resolve_from(repository.files, own.dir(), Path::new(path)).map(|found| found.path));
            }
        });
    }
    let used_dirs: FxHashSet<_> =
        read_files.paths().chain(named.iter().map(PathBuf::as_path)).filter_map(Path::parent).collect();

    let finding = |path: &PathBuf| {
        // A folder from which nothing at all is included holds something else, such as samples or tests.
        let dir = path.parent().filter(|dir| used_dirs.contains(dir) || owners.contains_key(dir))?;
        let owner = dir.ancestors().find_map(|dir| owners.get(dir))?;
        let entry = path.strip_prefix(owner.dir()).ok()?.to_string_lossy();
        // One that is commented out is left out on purpose.
        if String::from_utf8_lossy(&owner.file.bytes).contains(&*entry) || repository.files.entry(path) != Entry::File {
            return None;
        }
        let at = first_object(&repository.files.read(path).ok()?)?;
        let hint = format!("list it in {}, or delete it", owner.file.id);
        Some(
            Problem::warning(Code::UnincludedManifest, format!("nothing includes {}", display_path(path)))
                .at(at)
                .hint(hint),
        )
    };
    let is_unread = |path: &&PathBuf| {
        is_yaml(path) && path.starts_with(repository.scope) && read_files.get(path).is_none() && !named.contains(*path)
    };
    repository.paths.par_iter().filter(is_unread).filter_map(finding).collect()
}

fn is_yaml(path: &Path) -> bool {
    path.extension().is_some_and(|end| end == "yaml" || end == "yml")
}

/// The place of the first document that is a Kubernetes object, or a patch to one.
fn first_object(file: &File) -> Option<Place> {
    let is_object = |root: &&Node| {
        let api_version = root.text_at(&["apiVersion"]);
        let name = root.text_at(&["metadata", "name"]);
        let is_for_a_tool = ["kustomize.config.k8s.io/", "skaffold/", "kpt.dev/", "backstage.io/", "kind.x-k8s.io/"];
        !api_version.is_empty()
            && !name.is_empty()
            && root.get("kind").is_some()
            && !is_for_a_tool.iter().any(|group| api_version.starts_with(group))
    };
    load(file, Dialect::Resources).ok()?.iter().find(is_object)?.at
}
