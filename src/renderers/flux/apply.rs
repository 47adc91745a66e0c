//! One Flux Kustomization, in kustomize-controller's order of steps.

use std::path::Path;
use std::sync::Arc;

use super::key::{self, KUSTOMIZE_GROUP, Key};
use super::scope::Scope;
use super::source::{Artifact, Composer};
use super::variables::Variables;
use super::{finish, parts, substitute, top};
use crate::files::{Disk, Entry, Files, Mounts, ReadError, Reader, Unwatched};
use crate::kustomize::{Kustomization, LoadRestrictor, Options};
use crate::objects::{Object, read_objects};
use crate::render::{ApplyPolicy, Output};
use crate::secrets::Tracker;
use crate::trace::{Code, FileId, OrAt, Problem, Result, nearest};
use crate::yaml::{Dialect, Node};

/// The parts of the spec that reach the output as they are.
const SHAPING_FIELDS: [&str; 8] =
    ["path", "targetNamespace", "namePrefix", "nameSuffix", "patches", "images", "components", "commonMetadata"];

/// The entry folder or file, as a Kustomization with an empty spec would apply it.
pub fn entry<'a>(scope: &'a Scope<'a>) -> Result<Output> {
    let job = &scope.job;
    let path = &scope.job.target.path;
    let mut output = if job.files.entry(path) == Entry::File {
        let file = job.files.read(path).map_err(|error| error.problem(path))?;
        let roots = read_objects(job.documents(&file, Dialect::Resources)?.to_vec())?;
        roots.into_iter().map(|root| Object::new(root, file.id)).collect::<Vec<_>>().into()
    } else {
        build(scope, &Artifact::of_folder(scope, &scope.tree.root), path, &Node::null(None), FileId::new(path))?
    };
    finish::drop_kustomize_files(&mut output.objects);
    Ok(output)
}

pub fn kustomization<'a>(scope: &'a Scope<'a>, object: &Object) -> Result<Output> {
    let spec = key::spec(object);
    let reference = key::section(spec, "sourceRef");
    [reference, key::section(spec, "path")].into_iter().try_for_each(substitute::require_known)?;
    let at = key::place(reference, "name").or(object.place());
    // The variables come first, so that a Kustomization whose source is not at hand still depends on them.
    let variables = Variables::of(scope, object);
    let source = Key::referred(reference, object);
    let artifact = Composer::new(scope).artifact(&source, at)?;
    let dir = key::clamp(&artifact.root, spec.text_at(&["path"]));
    let built = build(scope, &artifact, &dir, spec, key::layer(object)).through(key::place(spec, "path"));
    let mut output = built.map_err(|problem| offer_other_checkout(problem, scope, &source))?;

    let unknown = SHAPING_FIELDS.iter().filter_map(|field| substitute::require_known(spec.get(field)?).err());
    output.findings.extend(unknown);
    trace_secrets(&mut output.objects, spec);
    substitute::run(scope, object, variables?, &mut output)?;
    finish::drop_kustomize_files(&mut output.objects);
    finish::check_decryption(scope, object, &output.objects);
    finish::label_owner(&mut output.objects, object, KUSTOMIZE_GROUP)?;
    finish::normalize(&mut output.objects, object)?;
    finish::set_common_metadata(&mut output.objects, object)?;
    output.apply_policy = Some(policy(spec));
    Ok(output)
}

/// The working tree stands for every source of this repository, so a missing file may be on another branch.
fn offer_other_checkout(problem: Problem, scope: &Scope, source: &Key) -> Problem {
    let object = scope.index.get(source).first().filter(|object| scope.tree.folder_for(source, Some(object)).is_some());
    let has_ref = object.is_some_and(|object| key::spec(object).get("ref").is_some());
    if problem.code != Code::FileMissing || !has_ref || scope.tree.is_implied(source) {
        return problem;
    }
    let name = &source.name;
    problem.hint(format!(
        "the working tree stands for {source}, whatever its ref; --source {name}=DIR names another checkout"
    ))
}

fn policy(spec: &Node) -> ApplyPolicy {
    let keeps_removed = spec.text_at(&["prune"]) == "false";
    let keeps_when_deleted = match spec.text_at(&["deletionPolicy"]) {
        "" | "MirrorPrune" => keeps_removed,
        policy => policy == "Orphan",
    };
    ApplyPolicy { keeps_removed, keeps_when_deleted, recreates: key::is_true(spec, "force") }
}

/// A parent may have substituted a secret into a patch or an image: this leads the fields that got it back to it.
fn trace_secrets(objects: &mut [Object], spec: &Node) {
    let mut secrets = Tracker::default();
    SHAPING_FIELDS.iter().for_each(|field| secrets.note_copies(key::section(spec, field)));
    secrets.follow(objects);
}

/// How Flux runs kustomize: no reads outside `root`, no plugins, and no sorting.
pub fn options(root: &Path) -> Options {
    let load_restrictor = LoadRestrictor::Within(root.into());
    Options { load_restrictor, keep_order: true, builtins_only: true, ..Options::default() }
}

fn build<'a>(scope: &'a Scope<'a>, artifact: &Artifact<'a>, dir: &Path, spec: &Node, layer: FileId) -> Result<Output> {
    let job = &scope.job;
    let mut mounts = Mounts::default();
    if let Some(remote_bases) = job.session.sources.trees_dir() {
        mounts.mount(&remote_bases, Arc::new(Unwatched(Disk, job.files)), &remote_bases);
    }
    mounts.mount(&artifact.root, artifact.files.clone(), &artifact.root);
    // Every read passes through the mounts to the job's own reader, which is the one that gets watched.
    let files = Reader::new(&mounts);

    let levels = dir.ancestors().take_while(|level| level.starts_with(&artifact.root));
    if let Some(missing) = levels.filter(|level| files.entry(level) == Entry::Missing).last() {
        let siblings = missing.parent().and_then(|parent| files.list(parent).ok()).unwrap_or_default();
        let name = missing.file_name().unwrap_or_default().to_string_lossy();
        let near = nearest(&name, siblings.iter().map(|(sibling, _)| sibling.to_string_lossy()));
        let hint = near.first().map(|near| format!("did you mean {near} for {name}?"));
        return Err(ReadError::Missing
            .problem(dir)
            .hint(hint.unwrap_or("paths start at the top of the source".into())));
    }
    let own_file = top::own_file(&files, dir).transpose()?;
    let mut top = match &own_file {
        Some(file) => top::read(scope, file)?,
        None => top::generate(scope, &files, dir, key::place(spec, "path"))?,
    };
    top::edit(&mut top, spec, &files, dir)?;
    if own_file.is_none() && ["resources", "components"].iter().all(|field| key::items(&top, field).is_empty()) {
        return Ok(Output::default());
    }
    let top = Kustomization::new(top, own_file.map_or(layer, |file| file.id))?.edited_by(layer);
    let built = job.session.kustomize.build_with(&files, dir, top, &options(&artifact.root), job.host());
    let outlines = if artifact.composed { parts::among(job, &files.finish()) } else { Vec::new() };
    Ok(Output { outlines, ..built?.into() })
}
