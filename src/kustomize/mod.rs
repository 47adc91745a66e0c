//! The kustomize engine and its layer cache.

mod options;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use options::{HelmOptions, Host, LoadRestrictor, Options};

use crate::files::{File, Reader};
use crate::objects::{Object, RemovedObject};
use crate::trace::{FileId, Place, Problem, Result};
use crate::yaml::{Dialect, Node};

pub const FILE_NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

/// A finished build.
pub struct Build {
    pub objects: Vec<Object>,
    pub removed: Vec<RemovedObject>,
    pub facts: Arc<Facts>,
}

/// What a build saw on its way, from which variables, references and findings are worked out on demand.
#[derive(Debug)]
pub struct Facts;

/// What a kustomization includes, read without building it.
#[derive(Default)]
pub struct Includes {
    pub is_component: bool,
    pub bases: Vec<(PathBuf, Option<Place>)>,
    pub components: Vec<(PathBuf, Option<Place>)>,
}

/// Builds kustomizations, remembering parsed files and finished layers for as long as what they read is unchanged.
#[derive(Default)]
pub struct Engine;

impl Engine {
    /// Builds the kustomization in `dir`, a resolved path.
    pub fn build(&self, _files: &Reader, _dir: &Path, _options: &Options, _host: Host) -> Result<Build> {
        Err(Problem::error("unsupported", "the engine is not here yet"))
    }

    /// Builds `dir` as if `top` were its kustomization file. `layer` is the file that its writes are credited to.
    pub fn build_with(
        &self,
        files: &Reader,
        dir: &Path,
        _top: &Node,
        _layer: FileId,
        options: &Options,
        host: Host,
    ) -> Result<Build> {
        self.build(files, dir, options, host)
    }

    /// A file's documents, parsed once for as long as its content is unchanged.
    pub fn documents(&self, file: &File, dialect: Dialect) -> Result<Arc<[Node]>> {
        crate::yaml::load(file, dialect).map(Into::into)
    }

    pub fn includes(&self, _files: &Reader, _dir: &Path) -> Includes {
        Includes::default()
    }

    /// Drops every finished layer: for when sources were fetched again, which no read would show.
    pub fn forget_layers(&self) {}
}
