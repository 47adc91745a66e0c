//! Kustomizations that cannot be built alone, because a file of theirs arrives only in a composed source.
//! They are marked as parts, so that nothing calls them broken.

use crate::trace::Code;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::apply::options;
use super::key;
use crate::files::{Entry, Files, Reads, normalize};
use crate::kustomize::is_kustomization_file;
use crate::objects::Object;
use crate::render::{Edge, Job, Outline, Relation, Target};

/// Those among the kustomizations that a build over a composed source read.
pub fn among(job: &Job, reads: &Reads) -> Vec<Outline> {
    let paths = reads.files().into_iter().map(|file| file.id.path());
    let kustomizations = paths.filter(|path| is_kustomization_file(path));
    incomplete(job, kustomizations.filter_map(|path| Some(path.parent()?.into())).collect())
}

/// Those among `dir` and its bases. Unlike a build, this needs nothing to be fetched.
pub fn below(job: &Job, dir: PathBuf) -> Vec<Outline> {
    let mut dirs = BTreeSet::new();
    let mut pending = vec![dir];
    while let Some(dir) = pending.pop() {
        if job.files.entry(&dir) == Entry::Dir && dirs.insert(dir.clone()) {
            pending.extend(job.session.kustomize.includes(job.files, &dir).bases.into_iter().map(|(base, _)| base));
        }
    }
    incomplete(job, dirs)
}

/// The parts that a Kustomization on the local folder `dir` uses: that folder if it is `incomplete`, and its components.
pub fn used_by(job: &Job, kustomization: &Object, dir: &Path, incomplete: &[Outline]) -> Vec<Edge> {
    let spec = key::spec(kustomization);
    let own = incomplete.iter().any(|part| part.target.path == dir).then(|| (dir.to_owned(), key::place(spec, "path")));
    let components = key::items(spec, "components").iter().map(|entry| (normalize(&dir.join(entry.text())), entry.at));
    let components = components.filter(|(path, _)| {
        path.starts_with(&job.session.root) && job.session.kustomize.includes(job.files, path).is_component
    });
    let edge = |(path, at)| Edge { target: Target::at(path), relation: Relation::Component, at };
    own.into_iter().chain(components).map(edge).collect()
}

fn incomplete(job: &Job, dirs: BTreeSet<PathBuf>) -> Vec<Outline> {
    let lacks_a_file = |dir: &Path| {
        let alone = job.session.kustomize.build(job.files, dir, &options(&job.session.root), job.host());
        alone.is_err_and(|problem| problem.code == Code::FileMissing)
    };
    let parts = dirs.into_iter().filter(|dir| dir.starts_with(&job.session.root) && lacks_a_file(dir));
    parts
        .map(|dir| Outline { is_part: true, note: "completed by Flux".into(), ..Outline::kustomization(dir) })
        .collect()
}
