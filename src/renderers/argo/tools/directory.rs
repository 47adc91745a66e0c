//! A folder of manifests and jsonnet files.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use globset::GlobMatcher;

use super::Build;
use crate::files::{Entry, File, Files, has_extension, loose_glob, walk};
use crate::objects::{Object, not_an_object};
use crate::render::{Given, Handoff, Job, Output};
use crate::renderers::argo::kept::Kept;
use crate::trace::{Code, OrAt, Result};
use crate::yaml::Node;
use crate::yaml::fields::{invalid, is_true, list, required, scalar, section};

const EXTENSIONS: &[&str] = &["yaml", "yml", "json", "jsonnet"];
const SKIP_MARK: &str = "+argocd:skip-file-rendering";

pub fn render(job: &Job, build: &Build) -> Result<Arc<Kept<Output>>> {
    let jsonnet = section(build.options, "jsonnet");
    let mut variables = Vec::new();
    for (key, is_argument) in [("extVars", false), ("tlas", true)] {
        for variable in list(jsonnet, key)? {
            let value = build.environment.expand(job, section(variable, "value"));
            let name = required(variable, "name")?.text().to_owned();
            variables.push(Given { name, value, is_code: is_true(variable, "code"), is_argument });
        }
    }
    let tree = build.environment.tree;
    let mut library_paths = vec![build.dir.to_owned()];
    for library in list(jsonnet, "libs")? {
        library_paths.push(tree.find(job, &tree.join(&tree.root, library.text())).or_at(library.at)?.path);
    }
    // The later library wins in go-jsonnet, and the earlier one here.
    library_paths.reverse();

    let options = variables.iter().map(|variable| &variable.value).chain([build.options]);
    build.shared(job, "directory", options, |job| {
        let mut output = Output::default();
        for path in files_of(job, build)? {
            job.cancel.check()?;
            let file = job.files.read(&path).map_err(|error| error.problem(&path))?;
            if file.mentions(SKIP_MARK) {
                continue;
            }
            if has_extension(&path, &["jsonnet"]) {
                let handoff = Handoff { variables: &variables, library_paths: &library_paths, ..Handoff::of(&path) };
                output.append(job.hand_to("jsonnet", handoff)?);
            } else {
                output.objects.extend(objects_in(job, &file)?.into_iter().map(|root| Object::new(root, file.id)));
            }
        }
        Ok(output)
    })
}

/// In the order of their paths, with links resolved.
fn files_of(job: &Job, build: &Build) -> Result<Vec<PathBuf>> {
    let include = pattern(build.options, "include")?;
    let exclude = pattern(build.options, "exclude")?;
    let takes_all = is_true(build.options, "disableExtensionFilter");
    let is_wanted = |path: &Path| {
        let relative = path.strip_prefix(build.dir).unwrap_or(path);
        (takes_all || has_extension(path, EXTENSIONS))
            && include.as_ref().is_none_or(|glob| glob.is_match(relative))
            && exclude.as_ref().is_none_or(|glob| !glob.is_match(relative))
    };
    let mut paths = Vec::new();
    walk(job.files, build.dir, &mut |path, entry| {
        match entry {
            Entry::File if is_wanted(path) => paths.push(path.to_owned()),
            Entry::Link(_) if is_wanted(path) => match build.environment.tree.find(job, path) {
                Ok(found) => paths.extend((found.entry == Entry::File).then_some(found.path)),
                Err(problem) if problem.code == Code::FileMissing => {}
                Err(problem) => return Err(problem),
            },
            _ => {}
        }
        Ok(is_true(build.options, "recurse"))
    })?;
    Ok(paths)
}

fn pattern(options: &Node, key: &str) -> Result<Option<GlobMatcher>> {
    let Some(node) = scalar(options, key)? else { return Ok(None) };
    let glob =
        loose_glob(node.text()).map_err(|error| invalid(node, format!("{key} is not a glob: {}", error.kind())))?;
    Ok(Some(glob))
}

/// Argo CD passes over a file that is no manifest, such as a chart's values, unless it looks like one.
fn objects_in(job: &Job, file: &File) -> Result<Vec<Node>> {
    let looks_like_one = || ["apiVersion:", "kind:", "metadata:"].iter().all(|key| file.lossy_text().contains(key));
    match job.manifests(file) {
        Ok(manifests) => match manifests.others.first() {
            Some(other) if !manifests.objects.is_empty() || looks_like_one() => Err(not_an_object(other)),
            _ => Ok(manifests.objects),
        },
        Err(problem) if looks_like_one() || has_extension(file.id.path(), &["json"]) => Err(problem),
        Err(_) => Ok(Vec::new()),
    }
}
