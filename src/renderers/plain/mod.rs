//! Manifests that no tool renders: a file, a folder of files, or standard input.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::files::{Entry, Files, has_extension, walk};
use crate::helm::CHART_FILE;
use crate::kustomize::{is_kustomization_file, kustomization_in};
use crate::objects::{Object, duplicates, not_an_object};
use crate::render::{Claim, Job, Outline, Output, Renderer, Target, Via};
use crate::trace::{Code, FileId, Problem, Result, display_path};

const NAME: &str = "plain";
const EXTENSIONS: &[&str] = &["yaml", "yml", "json"];

pub struct Plain;

impl Renderer for Plain {
    fn name(&self) -> &'static str {
        NAME
    }

    fn label(&self) -> &'static str {
        "plain folders of Kubernetes YAML"
    }

    fn discover(&self, job: &Job, paths: &[PathBuf]) -> Vec<Outline> {
        let is_hidden = |path: &Path| path.iter().any(|part| part.as_encoded_bytes().starts_with(b"."));
        let mut manifests: Vec<_> = paths.iter().filter(|path| has_extension(path, EXTENSIONS)).collect();
        manifests.retain(|path| !path.strip_prefix(&job.session.root).is_ok_and(is_hidden));
        let mut covered: FxHashSet<PathBuf> = FxHashSet::default();
        for renderer in job.other_renderers(self) {
            covered.extend(renderer.covers(job, paths));
            manifests.retain(|path| !path.ancestors().any(|above| covered.contains(above)));
            if manifests.is_empty() {
                return Vec::new();
            }
        }
        let manifests: Vec<_> = manifests.into_par_iter().filter(|path| is_manifest(job, path)).collect();

        // A folder's render takes in the folders below it, so it is listed only if no other tool has a part of it.
        let mut whole: BTreeSet<_> = manifests.iter().filter_map(|path| path.parent()).collect();
        whole.retain(|dir| !covered.iter().any(|other| other.starts_with(dir)));
        let topmost = whole.iter().filter(|dir| !dir.ancestors().skip(1).any(|above| whole.contains(above)));
        let strays = manifests.iter().filter(|path| path.parent().is_some_and(|dir| !whole.contains(dir)));
        let targets = topmost.map(|dir| Target::renderer(dir, NAME)).chain(strays.map(Target::at));
        targets.map(|target| Outline::new(target, NAME)).collect()
    }

    /// Only where no other renderer has a better way.
    fn suggest(&self, job: &Job, dir: &Path) -> Vec<Target> {
        let is_loose = job.other_renderers(self).all(|other| other.suggest(job, dir).is_empty());
        if is_loose && files_below(job, dir).unwrap_or_default().iter().any(|path| is_manifest(job, path)) {
            return vec![Target::renderer(dir, NAME)];
        }
        Vec::new()
    }

    fn claim(&self, job: &Job) -> Claim {
        match &job.target.via {
            Via::Itself => Claim::Fallback,
            Via::Renderer(name) => Claim::certain_if(name == NAME),
            Via::Member(_) => Claim::None,
        }
    }

    fn render(&self, job: &Job) -> Result<Output> {
        let objects = read(job, job.path())?;
        Ok(Output { findings: duplicates(&objects), ..objects.into() })
    }
}

/// The objects of a file, of standard input, or of every manifest below a folder.
fn read(job: &Job, path: &Path) -> Result<Vec<Object>> {
    let born = |roots: Vec<_>, layer: FileId| roots.into_iter().map(move |root| Object::new(root, layer));
    if job.files.entry(path) != Entry::Dir {
        let file = match &job.session.stdin {
            Some(stdin) if path == Path::new(Target::STDIN) => {
                job.files.keep_text(stdin.clone());
                stdin.clone()
            }
            _ => job.files.read(path).map_err(|error| error.problem(path))?,
        };
        if is_kustomization_file(file.id.path()) {
            return Err(Problem::error(Code::NotAFolder, format!("{} is a kustomization, not a manifest", file.id))
                .hint(format!("name its folder: {}", display_path(file.id.dir()))));
        }
        return Ok(born(job.manifests(&file)?.only_objects()?, file.id).collect());
    }
    let mut objects = Vec::new();
    for path in files_below(job, path)? {
        job.cancel.check()?;
        let file = job.read_in_repository(&path)?;
        // Values, CI settings and the like live beside manifests. A zero byte means an encoding that only parsing tells.
        if file.mentions("apiVersion") || file.bytes.contains(&0) {
            let documents = job.manifests(&file)?;
            if let Some(broken) = documents.others.iter().find(|other| other.get("apiVersion").is_some()) {
                return Err(not_an_object(broken));
            }
            objects.extend(born(documents.objects, file.id));
        }
    }
    Ok(objects)
}

/// The YAML and JSON files below `top`, in order, without hidden ones, kustomizations' folders and charts.
fn files_below(job: &Job, top: &Path) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    walk(job.files, top, &mut |path, entry| {
        if path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".")) {
            return Ok(false);
        }
        if *entry == Entry::Dir {
            let is_chart = job.files.entry(&path.join(CHART_FILE)) != Entry::Missing;
            return Ok(!is_chart && kustomization_in(job.files, path).is_none());
        }
        if has_extension(path, EXTENSIONS) && !is_kustomization_file(path) {
            found.push(path.to_owned());
        }
        Ok(false)
    })?;
    Ok(found)
}

/// Whether a file holds whole objects, and is no template of ytt's or Helm's. It goes by the text, so that a file that
/// is half typed stays in the tree.
fn is_manifest(job: &Job, path: &Path) -> bool {
    if job.files.entry(path) != Entry::File {
        return false;
    }
    let file = match job.files.read(path) {
        Ok(file) => file,
        // It may be one, and its render says why that is not known.
        Err(error) => return matches!(error, crate::files::ReadError::Other(_)),
    };
    let text = file.lossy_text();
    let has_key = |key: &str| {
        let top_level = [format!("\n{key}:"), format!("\"{key}\"")];
        text.starts_with(&format!("{key}:")) || top_level.iter().any(|text| file.mentions(text))
    };
    let is_template = || file.mentions("#@") || (file.mentions("{{") && job.manifests(&file).is_err());
    has_key("apiVersion") && has_key("kind") && (has_key("metadata") || has_key("items")) && !is_template()
}
