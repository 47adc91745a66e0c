//! Which sources the files on disk stand for, and which folder is their top.

use std::path::{Path, PathBuf};

use super::key::{self, Key, SYSTEM};
use crate::files::{Entry, Files};
use crate::objects::Object;
use crate::render::Job;
use crate::sources::repository_identity;

#[derive(Clone, Debug, PartialEq)]
pub struct WorkingTree {
    /// What the paths in Flux objects start from. It is the top of the repository, unless that is unknown, or
    /// holds the Flux repository as a folder.
    pub root: PathBuf,
    /// The source that `flux-system` syncs.
    synced: Key,
    /// Repositories by their identity, each with the folder that stands for it.
    repositories: Vec<(String, PathBuf)>,
}

impl WorkingTree {
    /// The widest folder that can be the top, for a first reading of the entry.
    pub fn guess(job: &Job) -> Self {
        let top = &job.session.root;
        let above_clusters = job.target.path.ancestors().find(|dir| dir.ends_with("clusters")).and_then(Path::parent);
        let root = above_clusters.filter(|dir| top.starts_with(dir) && !is_git(top)).unwrap_or(top);
        Self { root: root.into(), synced: Key::new("GitRepository", SYSTEM, SYSTEM), repositories: Vec::new() }
    }

    /// What the entry's `objects` tell, and those that its FluxInstance makes.
    pub fn refined(&self, job: &Job, objects: &[Object], of_instance: &[Object]) -> Self {
        let entry = &job.target.path;
        let top = &job.session.root;
        let sync = objects.iter().find(|object| key::is_kustomization(object) && object.name() == SYSTEM);
        let sync = sync.or_else(|| of_instance.iter().find(|object| key::is_kustomization(object)));
        let by_sync = sync.and_then(|sync| {
            let deploys_entry = |dir: &&Path| deployed_dir(dir, sync) == *entry;
            entry.ancestors().find(deploys_entry).filter(|dir| dir.starts_with(top) || !is_git(top))
        });
        let by_paths = || {
            let paths: Vec<_> = objects.iter().flat_map(paths_in_source).collect();
            let holds = |dir: &Path, path: &Path| job.files.entry(&dir.join(path)) != Entry::Missing;
            let dirs = entry.ancestors().take_while(|dir| dir.starts_with(&self.root));
            // Of equals, the last and so the outermost wins.
            dirs.max_by_key(|dir| paths.iter().filter(|path| holds(dir, path)).count())
        };
        let root = by_sync.or_else(by_paths).unwrap_or(&self.root).to_owned();

        let synced = sync.map_or(self.synced.clone(), source_of);
        let synced_url = objects.iter().chain(of_instance).find(|object| Key::of(object) == synced).and_then(identity);
        let remotes = job.own_remotes().into_iter().map(|remote| (remote, top.clone()));
        let repositories = synced_url.map(|url| (url, root.clone())).into_iter().chain(remotes).collect();
        Self { root, synced, repositories }
    }

    /// Whether this is a source that bootstrap makes, so that no file needs to define it.
    pub fn is_implied(&self, source: &Key) -> bool {
        *source == self.synced || (source.name == SYSTEM && matches!(&*source.kind, "GitRepository" | "OCIRepository"))
    }

    /// The local folder that stands for a source, given its object if it has one.
    pub fn folder_for(&self, source: &Key, object: Option<&Object>) -> Option<&Path> {
        match object {
            _ if *source == self.synced => Some(&self.root),
            None => self.is_implied(source).then_some(&self.root),
            Some(object) => {
                let url = identity(object)?;
                self.repositories.iter().find(|(known, _)| *known == url).map(|(_, dir)| dir.as_path())
            }
        }
    }

    /// The Kustomization among the entry's own `objects` that deploys the entry.
    pub fn deployer_of<'o>(&self, entry: &Path, objects: &'o [Object]) -> Option<&'o Object> {
        objects.iter().filter(|object| key::is_kustomization(object)).find(|kustomization| {
            let source = source_of(kustomization);
            let folder = self.folder_for(&source, objects.iter().find(|object| Key::of(object) == source));
            folder.is_some_and(|folder| deployed_dir(folder, kustomization) == entry)
        })
    }
}

pub fn source_of(kustomization: &Object) -> Key {
    Key::referred(key::section(key::spec(kustomization), "sourceRef"), kustomization)
}

pub fn deployed_dir(root: &Path, kustomization: &Object) -> PathBuf {
    key::clamp(root, key::spec(kustomization).text_at(&["path"]))
}

fn identity(source: &Object) -> Option<String> {
    key::text(key::spec(source), "url").filter(|_| source.kind() == "GitRepository").map(repository_identity)
}

/// The relative paths that a Kustomization or ArtifactGenerator expects in a repository.
pub fn paths_in_source(object: &Object) -> Vec<PathBuf> {
    let spec = key::spec(object);
    let paths = if object.kind() == "ArtifactGenerator" {
        let copies = key::items(spec, "artifacts").iter().flat_map(|artifact| key::items(artifact, "copy"));
        let literal = |from: &'_ str| {
            let parts = from.split('/').skip(1).take_while(|part| !part.contains(['*', '?', '[', '{']));
            parts.collect::<Vec<_>>().join("/")
        };
        copies.map(|copy| literal(copy.text_at(&["from"]))).collect()
    } else if key::is_kustomization(object) && source_of(object).kind != "ExternalArtifact" {
        vec![spec.text_at(&["path"]).to_owned()]
    } else {
        Vec::new()
    };
    paths.iter().map(|path| key::clamp(Path::new(""), path)).filter(|path| !path.as_os_str().is_empty()).collect()
}

fn is_git(top: &Path) -> bool {
    top.join(".git").exists()
}
