//! Manifests that no tool renders: a file, a folder of files, or standard input.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::files::{Entry, File, Files, normalize};
use crate::kustomize::{FILE_NAMES, is_kustomization_file};
use crate::objects::Object;
use crate::render::manifests::{Documents, duplicates, has_extension, mentions, not_an_object, read_in_repository};
use crate::render::{Job, Outline, Output, Renderer, Target, Via};
use crate::renderers::command;
use crate::renderers::kapp;
use crate::renderers::kustomize::kustomization_in;
use crate::renderers::package;
use crate::trace::{Code, FileId, Problem, Result, display_path};
use crate::yaml::{Dialect, walk_leaves};

const NAME: &str = "plain";
const EXTENSIONS: &[&str] = &["yaml", "yml", "json"];
/// A folder that holds one of these belongs to another tool, with all that lies below it.
const OTHER_TOOLS: &[&str] = &["Chart.yaml", "jsonnetfile.json", command::FLUX_FILE];
/// The groups of the objects that deploy a folder of the repository.
const DEPLOYERS: &[&str] = &["kustomize.toolkit.fluxcd.io/", kapp::APP_GROUP];

pub struct Plain;

impl Renderer for Plain {
    fn discover(&self, job: &Job, paths: &[PathBuf]) -> Vec<Outline> {
        let marks_a_tool = |path: &&PathBuf| {
            path.file_name().is_some_and(|name| FILE_NAMES.iter().chain(OTHER_TOOLS).any(|known| name == *known))
        };
        let mut covered: FxHashSet<PathBuf> =
            paths.iter().filter(marks_a_tool).filter_map(|path| path.parent()).map(Path::to_owned).collect();
        covered.extend(command::custom_folders(job, paths).into_iter().map(|(_, dir)| dir));
        covered.extend(kapp::folders(job));
        covered.extend(package::folders(job, paths));
        let is_loose = |covered: &FxHashSet<PathBuf>, path: &Path| {
            let is_hidden = |path: &Path| path.iter().any(|part| part.as_encoded_bytes().starts_with(b"."));
            !path.strip_prefix(&job.session.root).is_ok_and(is_hidden)
                && !path.ancestors().any(|at| covered.contains(at))
        };

        let candidates: Vec<_> = paths.iter().filter(|path| has_extension(path, EXTENSIONS)).collect();
        let loose: Vec<_> = candidates.iter().filter(|path| is_loose(&covered, path)).collect();
        let mut manifests: Vec<_> = loose.into_par_iter().filter(|path| is_manifest(job, path)).collect();
        if !manifests.is_empty() {
            covered.par_extend(candidates.par_iter().flat_map_iter(|path| claimed_by(job, path)));
            manifests.retain(|path| is_loose(&covered, path));
        }

        let dirs: BTreeSet<_> = manifests.iter().filter_map(|path| path.parent()).collect();
        // A folder's render takes in the folders below it, so it is listed only if no other tool has a part of it.
        let is_whole = |dir: &Path| !covered.iter().any(|other| other.starts_with(dir));
        let whole: BTreeSet<_> = dirs.iter().copied().filter(|dir| is_whole(dir)).collect();
        let topmost = whole.iter().filter(|dir| !dir.ancestors().skip(1).any(|above| whole.contains(above)));
        let strays = manifests.iter().filter(|path| path.parent().is_some_and(|dir| !whole.contains(dir)));
        let targets = topmost.map(|dir| Target::renderer(dir, NAME)).chain(strays.map(Target::at));
        targets.map(|target| Outline::new(target, NAME)).collect()
    }

    fn render(&self, job: &Job) -> Option<Result<Output>> {
        let claimed = match &job.target.via {
            Via::Itself => true,
            Via::Renderer(name) => name == NAME,
            Via::Member(_) => false,
        };
        claimed.then(|| {
            let objects = read(job, &job.target.path)?;
            Ok(Output { findings: duplicates(&objects), ..objects.into() })
        })
    }
}

/// How `dir` is spelled if it holds manifests.
pub(super) fn targets_of(job: &Job, dir: &Path) -> Vec<Target> {
    let holds_any = files_below(job, dir).is_ok_and(|paths| paths.iter().any(|path| is_manifest(job, path)));
    Vec::from_iter(holds_any.then(|| Target::renderer(dir, NAME)))
}

/// The objects of a file, of standard input, or of every manifest below a folder.
pub(super) fn read(job: &Job, path: &Path) -> Result<Vec<Object>> {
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
        return Ok(born(Documents::read(job, &file)?.only_objects()?, file.id).collect());
    }
    let mut objects = Vec::new();
    for path in files_below(job, path)? {
        job.cancel.check()?;
        let file = read_in_repository(job, &path)?;
        // Values, CI settings and the like live beside manifests. A zero byte means UTF-16, which only parsing tells.
        if mentions(&file, "apiVersion") || file.bytes.contains(&0) {
            let documents = Documents::read(job, &file)?;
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
    let (mut found, mut pending) = (Vec::new(), vec![top.to_owned()]);
    while let Some(dir) = pending.pop() {
        for (name, entry) in job.files.list(&dir).map_err(|error| error.problem(&dir))?.iter() {
            let path = dir.join(name);
            match entry {
                _ if name.as_encoded_bytes().starts_with(b".") || is_kustomization_file(name.as_ref()) => {}
                Entry::Dir => {
                    let is_chart = job.files.entry(&path.join("Chart.yaml")) != Entry::Missing;
                    pending.extend((!is_chart && kustomization_in(job.files, &path).is_none()).then_some(path));
                }
                _ => found.extend(has_extension(&path, EXTENSIONS).then_some(path)),
            }
        }
    }
    found.sort();
    Ok(found)
}

/// Whether a file holds whole objects, and is no template of ytt's or Helm's. It goes by the text, so that a file that
/// is half typed stays in the tree.
fn is_manifest(job: &Job, path: &Path) -> bool {
    let Some(Ok(file)) = (job.files.entry(path) == Entry::File).then(|| job.files.read(path)) else { return false };
    let has_key = |key: &str| {
        let top_level = [format!("\n{key}:"), format!("\"{key}\"")];
        file.bytes.starts_with(format!("{key}:").as_bytes()) || top_level.iter().any(|text| mentions(&file, text))
    };
    let is_template = || mentions(&file, "#@") || (mentions(&file, "{{") && Documents::read(job, &file).is_err());
    has_key("apiVersion") && has_key("kind") && (has_key("metadata") || has_key("items")) && !is_template()
}

/// The files and folders that the file at `path` brings into a render of its own, itself included.
fn claimed_by(job: &Job, path: &Path) -> Vec<PathBuf> {
    let Ok(file) = job.files.read(path) else { return Vec::new() };
    let dir = path.parent().unwrap_or(path);
    if is_kustomization_file(path) {
        let outside = if mentions(&file, "../") { texts(job, &file, |_| true) } else { Vec::new() };
        let paths = outside.iter().map(|text| normalize(&dir.join(text)));
        return paths.filter(|path| has_extension(path, EXTENSIONS)).collect();
    }
    let deploys = |text: &String| DEPLOYERS.iter().any(|group| text.starts_with(group));
    if !DEPLOYERS.iter().any(|group| mentions(&file, group))
        || !texts(job, &file, |key| key == "apiVersion").iter().any(deploys)
    {
        return Vec::new();
    }
    // Which source a path lies in is not known here. At worst, a folder of the same name goes unlisted.
    let deployed = texts(job, &file, |key| matches!(key, "spec.path" | "subPath"));
    let deployed = deployed.iter().map(|text| normalize(&job.session.root.join(text.trim_start_matches('/'))));
    deployed.chain([if dir == job.session.root { path } else { dir }.to_owned()]).collect()
}

/// The texts of the fields whose path or last key is `wanted`.
fn texts(job: &Job, file: &File, wanted: impl Fn(&str) -> bool) -> Vec<String> {
    let mut found = Vec::new();
    for document in job.session.engine.documents(file, Dialect::Standard).iter().flat_map(|all| all.iter()) {
        walk_leaves(document, |field, node| {
            let field = field.to_string();
            let last_key = field.rsplit('.').next().unwrap_or_default();
            found.extend(node.as_str().filter(|_| wanted(&field) || wanted(last_key)).map(String::from));
        });
    }
    found
}
