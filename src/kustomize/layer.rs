//! One kustomization being built, and the files that it may read.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use smol_str::SmolStr;

use super::cache::{Cache, LayerKey};
use super::census::Census;
use super::fields::Text;
use super::metadata::Origin;
use super::specs::ChosenSchema;
use super::{Host, Kustomization, LoadRestrictor, Log, Options, Specs, kustomization};
use crate::files::{Entry, File, Files, ReadError, Reader, Resolved, normalize, read_following, resolve_from};
use crate::sources::submodule_hint;
use crate::trace::{Action, Cause, Code, OrAt, Place, Problem, Result, display_path, nearest};
use crate::yaml::{Dialect, Node, Pen};

/// What all the layers of one build share.
pub struct Context<'a> {
    pub cache: &'a Cache,
    pub options: Arc<Options>,
    pub host: Host<'a>,
    pub census: Census,
}

/// What a layer takes from the layers above it. It is part of the layer's cache key, so it stays empty in most builds.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Inherited {
    /// The way here from the top, where `buildMetadata` asks for origins.
    pub origin: Option<Origin>,
    /// The `openapi` that was chosen before this layer began.
    pub schema: Option<ChosenSchema>,
    /// In a cache key only, and only for a layer whose charts were given it: see [`Layer::helm_namespace`].
    pub helm_namespace: Option<SmolStr>,
}

#[derive(Clone)]
pub struct Layer<'a> {
    pub context: &'a Context<'a>,
    pub files: &'a Reader<'a>,
    /// Resolved. Under a mounted tree this is not the folder of `kustomization.file`.
    pub dir: &'a Path,
    pub kustomization: Arc<Kustomization>,
    pub inherited: Inherited,
    pub parent: Option<&'a Layer<'a>>,
}

impl Context<'_> {
    pub fn kustomization(&self, files: &Reader, dir: &Path) -> Result<Arc<Kustomization>> {
        let within = match &self.options.load_restrictor {
            LoadRestrictor::Within(root) if dir.starts_with(root) => Some(root.as_path()),
            LoadRestrictor::None if self.host.sources.tree_around(dir).is_none() => None,
            _ => Some(dir),
        };
        self.cache.kustomization(&kustomization::find(files, dir, within)?)
    }
}

impl Inherited {
    pub fn for_root(kustomization: &Kustomization) -> Self {
        Self { origin: kustomization.metadata.requested.then(Origin::default), ..Self::default() }
    }
}

impl Layer<'_> {
    pub fn key(&self) -> LayerKey {
        LayerKey {
            dir: self.dir.into(),
            file: self.kustomization.file,
            options: self.context.options.clone(),
            inherited: (self.inherited != Inherited::default()).then(|| Box::new(self.inherited.clone())),
        }
    }

    pub fn cause(&self, action: Action, entry: Option<Place>) -> Arc<Cause> {
        Cause::new(action, self.kustomization.layer_of(entry), entry)
    }

    /// An object or a patch as this build takes it. The fork that had automatic vars accepted any key.
    pub fn accept(&self, root: &Node) -> Node {
        self.context.options.auto_vars.then(|| root.with_text_keys()).flatten().unwrap_or_else(|| root.clone())
    }

    pub fn pen(&self, action: Action, entry: Option<Place>) -> Pen {
        Pen::new(self.cause(action, entry))
    }

    pub fn new_log(&self) -> Log {
        Log::new(self.kustomization.clone(), self.dir.to_owned())
    }

    /// This layer and those above it, innermost first.
    pub fn chain(&self) -> impl Iterator<Item = &Layer<'_>> {
        std::iter::successors(Some(self), |layer| layer.parent)
    }

    /// The namespace of a chart that names none: that of the nearest kustomization to have one, from this one up.
    pub fn helm_namespace(&self) -> SmolStr {
        self.chain().find_map(Layer::own_namespace).unwrap_or_default()
    }

    pub fn own_namespace(&self) -> Option<SmolStr> {
        Some(self.kustomization.fields().text("namespace").ok()??.value)
    }

    /// The default field specs, with this kustomization's `configurations` and `crds` on top.
    pub fn own_specs(&self) -> Result<Specs> {
        let fields = self.kustomization.fields();
        let mut configured = Specs::default();
        for path in fields.texts("configurations")? {
            let documents = self.context.cache.documents(&self.read(&path)?, Dialect::FirstDocument);
            if let Some(document) = documents.through(path.at)?.first() {
                Specs::parse(document).and_then(|specs| configured.merge(&specs)).through(path.at)?;
            }
        }
        let mut specs = Specs::builtin().clone();
        specs.merge(&configured)?;
        for path in fields.texts("crds")? {
            let documents = self.context.cache.documents(&self.read(&path)?, Dialect::Standard);
            if let Some(types) = documents.through(path.at)?.first() {
                Specs::of_types(types).and_then(|more| specs.merge(&more)).through(path.at)?;
            }
        }
        Ok(specs)
    }

    /// A file that this kustomization names, or a web address that was fetched.
    pub fn read(&self, path: &Text) -> Result<File> {
        if let Some(fetched) = self.context.host.sources.locate_file(path).or_at(path.at)? {
            return read_following(self.files, &fetched).or_at(path.at);
        }
        self.read_resolved(&self.resolve(path)?, path)
    }

    pub fn resolve(&self, path: &Text) -> Result<Resolved> {
        resolve_from(self.files, self.dir, Path::new(path.as_str())).map_err(|error| self.unreadable(path, &error))
    }

    pub fn read_resolved(&self, found: &Resolved, path: &Text) -> Result<File> {
        if found.entry != Entry::File {
            return Err(
                self.unreadable(path, if found.entry == Entry::Dir { &ReadError::IsDir } else { &ReadError::Special })
            );
        }
        self.check_confined(&found.path).or_at(path.at)?;
        let root_only = self.context.options.load_restrictor == LoadRestrictor::RootOnly || self.checkout().is_some();
        if root_only && !found.path.starts_with(self.dir) {
            return Err(Problem::error(
                Code::OutsideRoot,
                format!("{} lies outside this kustomization's folder", display_path(&found.path)),
            )
            .at(path.at)
            .hint("move the file in, or give its folder a kustomization and list that folder")
            .hint("--load-restrictor LoadRestrictionsNone lifts the rule"));
        }
        self.files.read(&found.path).map_err(|error| self.unreadable(path, &error))
    }

    /// Refuses a path outside the fetched repository that this layer is in, or outside the tree that a build may see.
    pub fn check_confined(&self, path: &Path) -> Result<()> {
        match self.boundary().filter(|boundary| !path.starts_with(boundary)) {
            Some(boundary) => Err(Problem::error(
                Code::OutsideRoot,
                format!("{} lies outside {}", display_path(path), display_path(&boundary)),
            )
            .hint("nothing outside the repository can be read here, through links either")),
            None => Ok(()),
        }
    }

    pub fn boundary(&self) -> Option<PathBuf> {
        self.checkout().or_else(|| match &self.context.options.load_restrictor {
            LoadRestrictor::Within(root) => Some(root.clone()),
            _ => None,
        })
    }

    fn checkout(&self) -> Option<PathBuf> {
        self.context.host.sources.tree_around(self.dir)
    }

    fn unreadable(&self, written: &Text, error: &ReadError) -> Problem {
        let path = normalize(&self.dir.join(written.as_str()));
        let problem = error.problem(&path).at(written.at);
        if *error == ReadError::IsDir {
            return problem.hint("name each file in it");
        }
        if *error != ReadError::Missing {
            return problem;
        }
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let siblings = path.parent().and_then(|parent| self.files.list(parent).ok()).unwrap_or_default();
        let near = nearest(&name, siblings.iter().map(|(name, _)| name.to_string_lossy()));
        problem.hint(submodule_hint(self.files, &path).unwrap_or_else(|| match near.first() {
            _ if matches!(self.files.entry(&path), Entry::Link(_)) => "it is a symbolic link that leads nowhere".into(),
            _ if written.contains(" - ") => "two entries seem to have run together: line up their dashes".into(),
            _ if written.contains('*') => "kustomize expands no patterns: list each file".into(),
            Some(near) => {
                format!("did you mean {}?", Path::new(written.as_str()).with_file_name(near.as_ref()).display())
            }
            None => format!("paths are relative to {}", display_path(self.dir)),
        }))
    }
}
