//! The kustomize engine and its layer cache. The order of a build is in [`build`].

mod annotations;
mod build;
mod cache;
mod census;
mod diamonds;
mod facts;
mod fields;
mod finish;
mod generate;
mod include;
mod kustomization;
mod kyaml_path;
mod layer;
mod loaded_list;
mod metadata;
mod name_refs;
mod named_files;
mod near_miss;
mod options;
mod plugins;
pub mod references;
mod replay;
mod sort;
mod specs;
mod state;
#[cfg(test)]
pub mod testing;
#[cfg(test)]
mod tests;
mod transform;
pub mod vars;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use cache::Cache;
pub use facts::{Effect, EffectKind, Facts, Log};
pub use kustomization::{FILE_NAMES, Kustomization, append_entries, is_kustomization_file, kustomization_in};
use layer::Context;
pub use near_miss::NearMiss;
pub use options::{Host, LoadRestrictor, Options};
use rustc_hash::FxHashMap;
pub use specs::{FieldSpec, Specs, Table};

use crate::files::{Entry, Reader, resolve_from};
use crate::objects::{Object, RemovedObject};
use crate::trace::{Place, Result};
use crate::yaml::{Dialect, DocumentCache, Node};

/// A finished build.
pub struct Build {
    pub objects: Vec<Object>,
    pub removed: Vec<RemovedObject>,
    pub facts: Arc<Facts>,
}

/// What a kustomization includes from other local folders, read without building it.
#[derive(Default)]
pub struct Includes {
    pub is_component: bool,
    pub bases: Vec<(PathBuf, Option<Place>)>,
    pub components: Vec<(PathBuf, Option<Place>)>,
    pub files: Vec<PathBuf>,
}

/// Builds kustomizations, remembering parsed files and finished layers for as long as what they read is unchanged.
#[derive(Default)]
pub struct Engine {
    cache: Cache,
}

impl Engine {
    pub fn new(documents: Arc<DocumentCache>) -> Self {
        Self { cache: Cache::new(documents) }
    }

    /// Builds the kustomization in `dir`, a resolved path.
    pub fn build(&self, files: &Reader, dir: &Path, options: &Options, host: Host) -> Result<Build> {
        build::root(&self.context(options, host), files, dir, None)
    }

    /// Builds `dir` as if `top` were its kustomization.
    pub fn build_with(
        &self,
        files: &Reader,
        dir: &Path,
        top: Kustomization,
        options: &Options,
        host: Host,
    ) -> Result<Build> {
        build::root(&self.context(options, host), files, dir, Some(Arc::new(top)))
    }

    /// As much as can be read: a kustomization with a misspelt field keeps its place in the tree.
    pub fn includes(&self, files: &Reader, dir: &Path) -> Includes {
        let documents =
            kustomization::find(files, dir, None).and_then(|file| self.cache.documents(&file, Dialect::FirstDocument));
        let Some(root) = documents.as_deref().ok().and_then(<[Node]>::first) else { return Includes::default() };
        let mut listed_files = Vec::new();
        let mut folders = |keys: &[&str]| {
            let mut folders = Vec::new();
            for entry in keys.iter().filter_map(|key| fields::lookup(root, key)).flat_map(Node::items) {
                let Some(found) = entry.as_str().and_then(|path| resolve_from(files, dir, path.as_ref()).ok()) else {
                    continue;
                };
                match found.entry {
                    Entry::Dir if found.path != dir => folders.push((found.path, entry.at)),
                    Entry::File if found.path.parent() != Some(dir) => listed_files.push(found.path),
                    _ => {}
                }
            }
            folders
        };
        Includes {
            is_component: fields::lookup(root, "kind").is_some_and(|kind| kind.text() == "Component"),
            bases: folders(&["resources", "bases", "generators", "transformers", "validators"]),
            components: folders(&["components"]),
            files: listed_files,
        }
    }

    /// For each folder or file, the kustomizations among `paths` that include it from another folder.
    pub fn users<'p>(&self, files: &Reader, paths: &'p [PathBuf]) -> FxHashMap<PathBuf, Vec<&'p Path>> {
        let mut users: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for dir in paths.iter().filter(|path| is_kustomization_file(path)).filter_map(|path| path.parent()) {
            let includes = self.includes(files, dir);
            let folders = includes.bases.into_iter().chain(includes.components).map(|(folder, _)| folder);
            for used in folders.chain(includes.files) {
                users.entry(used).or_default().push(dir);
            }
        }
        users
    }

    /// Drops every finished layer: for when sources were fetched again, which no read would show.
    pub fn forget_layers(&self) {
        self.cache.forget_layers();
    }

    fn context<'a>(&'a self, options: &Options, host: Host<'a>) -> Context<'a> {
        Context { cache: &self.cache, options: self.cache.shared_options(options), host, census: Default::default() }
    }
}
