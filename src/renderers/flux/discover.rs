//! Finding the folders at which clusters start.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::key::{self, KUSTOMIZE_GROUP, SYSTEM};
use super::operator;
use super::working_tree::paths_in_source;
use crate::files::{File, Files, has_extension};
use crate::kustomize::is_kustomization_file;
use crate::objects::Object;
use crate::render::Job;
use crate::yaml::{Dialect, Node};

/// Those that `flux bootstrap` has marked, and those with Flux Kustomizations that nothing else deploys.
pub fn entries(job: &Job, paths: &[PathBuf]) -> BTreeSet<PathBuf> {
    let marked = paths.iter().filter(|path| path.ends_with("flux-system/gotk-sync.yaml"));
    let mut entries: BTreeSet<PathBuf> = marked.filter_map(|path| Some(path.parent()?.parent()?.into())).collect();

    let mut objects = flux_objects(job, paths);
    // One with no source is a patch.
    objects.retain(|(_, object)| !key::is_kustomization(object) || key::spec(object).get("sourceRef").is_some());
    // Only the end of a path is compared, since the top of the source is not known yet.
    let deployed: Vec<(&Path, PathBuf)> =
        objects.iter().flat_map(|(dir, object)| paths_in_source(object).into_iter().map(|path| (*dir, path))).collect();
    let is_deployed = |dir: &Path| {
        let by_other =
            |top: &Path| deployed.iter().any(|(holder, path)| top.ends_with(path) && !holder.starts_with(top));
        dir.ancestors().any(by_other)
    };
    let kustomizations = objects.iter().filter(|(_, object)| key::is_kustomization(object));
    let mut holders: BTreeSet<_> = kustomizations.map(|(dir, object)| (*dir, object.birth().layer.path())).collect();
    holders.retain(|(dir, _)| !is_deployed(dir) && !entries.iter().any(|entry| dir.starts_with(entry)));
    if holders.is_empty() {
        return entries;
    }

    let users = job.session.kustomize.users(job.files, paths);
    let mut seen = BTreeSet::new();
    let mut pending: Vec<&Path> = Vec::new();
    for (dir, file) in holders {
        // A file that other folders list is deployed through those, and not with the rest of its own.
        pending.extend(users.get(file).map_or(std::slice::from_ref(&dir), Vec::as_slice));
    }
    while let Some(dir) = pending.pop() {
        if !seen.insert(dir) || is_deployed(dir) {
            continue;
        }
        let deploys_itself = |top: &&Path| deployed.iter().any(|(holder, path)| *holder == dir && top.ends_with(path));
        match (dir.ancestors().find(deploys_itself), users.get(dir)) {
            (Some(top), _) => drop(entries.insert(top.into())),
            (None, Some(users)) => pending.extend(users),
            (None, None) => drop(entries.insert(dir.parent().filter(|_| dir.ends_with(SYSTEM)).unwrap_or(dir).into())),
        }
    }
    let outer = entries.clone();
    entries.retain(|dir| {
        dir.starts_with(&job.session.root) && !dir.ancestors().skip(1).any(|above| outer.contains(above))
    });
    entries
}

/// The folders that hold Kustomizations, and those that they deploy. Which source a path lies in is not known here,
/// so at worst a folder of the same name goes unlisted.
pub fn covered(job: &Job, paths: &[PathBuf]) -> Vec<PathBuf> {
    let root = &job.session.root;
    let mut covered = Vec::new();
    for (dir, object) in flux_objects(job, paths).iter().filter(|(_, object)| key::is_kustomization(object)) {
        covered.push(if dir == root { object.birth().layer.path() } else { dir }.to_owned());
        covered.extend(key::text(key::spec(object), "path").map(|path| key::clamp(root, path)));
    }
    covered
}

/// The Kustomizations and ArtifactGenerators as they are written, each with its folder.
fn flux_objects<'p>(job: &Job, paths: &'p [PathBuf]) -> Vec<(&'p Path, Object)> {
    let is_manifest = |path: &&PathBuf| {
        has_extension(path, &["yaml", "yml"]) && !path.ends_with("gotk-components.yaml") && !is_kustomization_file(path)
    };
    let objects_in = |path: &'p PathBuf| {
        let file =
            job.files.read(path).ok().filter(|file| file.mentions(".fluxcd.io/v") || file.mentions(operator::GROUP))?;
        let documents = job.documents(&file, Dialect::Resources).unwrap_or_else(|_| outline_of_broken(&file).into());
        let objects = documents
            .iter()
            .map(|root| Object::new(root.clone(), file.id))
            .flat_map(|object| with_implied(object, path))
            .filter(|object| key::is_kustomization(object) || object.kind() == "ArtifactGenerator");
        objects.map(|object| Some((path.parent()?, object))).collect::<Option<Vec<_>>>()
    };
    paths.par_iter().filter(is_manifest).filter_map(objects_in).flatten().collect()
}

/// An object and the Kustomizations that it stands for.
fn with_implied(object: Object, path: &Path) -> Vec<Object> {
    if operator::is_instance(&object) {
        // An instance that lies elsewhere is applied by hand, and its folder is no entry.
        let holds_it =
            |root: &Object| paths_in_source(root).iter().any(|top| path.ancestors().any(|dir| dir.ends_with(top)));
        return operator::instance::unpatched(&object).into_iter().filter(holds_it).collect();
    }
    if operator::is_set(&object) {
        let templates = key::items(key::spec(&object), "resources").iter();
        return templates.map(|root| Object::new(root.clone(), object.birth().layer)).collect();
    }
    vec![object]
}

/// Stand-ins for the Kustomizations of a file that does not parse, with the paths that its lines name, so that a slip
/// in it does not turn what it deploys into targets of another kind.
fn outline_of_broken(file: &File) -> Vec<Node> {
    let text = file.lossy_text();
    if !text.contains(KUSTOMIZE_GROUP) || text.contains("{{") {
        return Vec::new();
    }
    let paths = text.lines().filter_map(|line| line.trim().strip_prefix("path:"));
    let paths = paths.map(|path| path.trim().trim_matches(['"', '\''])).filter(|path| !path.starts_with('/'));
    let stand_in = |path: &str| {
        let text = |text: &str| Node::string(text, None);
        let spec = Node::map_of(
            [("path", text(path)), ("sourceRef", Node::map_of([("kind", text("GitRepository"))], None))],
            None,
        );
        Node::map_of(
            [("apiVersion", text(&format!("{KUSTOMIZE_GROUP}/v1"))), ("kind", text("Kustomization")), ("spec", spec)],
            None,
        )
    };
    paths.map(stand_in).collect()
}
