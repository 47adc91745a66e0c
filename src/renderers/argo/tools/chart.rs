//! A chart, with the arguments that Argo CD gives to `helm template`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Build;
use crate::files::{Entry, File, Files, glob, walk};
use crate::helm::{Chart, ChartPath, Release, SetGrammar, Values};
use crate::render::{Job, Output};
use crate::renderers::argo::kept::Kept;
use crate::renderers::argo::source::SourceTree;
use crate::sources::Request;
use crate::trace::{Code, OrAt, Place, Problem, Result, nearest};
use crate::yaml::fields::{invalid, is_true, items, list, required, scalar, section, text};
use crate::yaml::{Dialect, Node, load_embedded};

pub fn render(job: &Job, build: &Build) -> Result<Arc<Kept<Output>>> {
    let options = build.options;
    let root = build.environment.application.object.root();
    let name = scalar(options, "releaseName")?.or(root.dig(&["metadata", "name"]));
    let namespace = scalar(options, "namespace")?.or(root.dig(&["spec", "destination", "namespace"]));
    // After this, nothing more is taken from the Application, so these tell whether two can share a render.
    let expand = |node: &Node| build.environment.expand(job, node);
    let value_files: Vec<_> =
        list(options, "valueFiles")?.iter().map(|path| expand_path(build, path, expand)).collect();
    let parameters: Vec<_> = list(options, "parameters")?.iter().map(|it| expand(section(it, "value"))).collect();
    let file_parameters = list(options, "fileParameters")?.iter();
    let parameter_files: Vec<_> = file_parameters.map(|it| expand_path(build, section(it, "path"), expand)).collect();

    let inputs = [options].into_iter().chain(name).chain(namespace);
    build.shared(job, "helm", inputs.chain(&value_files).chain(&parameters).chain(&parameter_files), |job| {
        let within = &build.environment.tree.root;
        let chart = Chart::load(job.helm(), ChartPath { files: job.files, path: build.dir, within })?;
        let mut values: Vec<_> = read_value_files(job, build, &value_files)?.into_iter().map(Values::File).collect();
        values.extend(inline_values(options)?.into_iter().map(Values::Tree));
        values.extend(assignments(list(options, "parameters")?, &parameters)?);
        for (parameter, path) in items(options, "fileParameters").iter().zip(&parameter_files) {
            let file = read(job, build, path)?;
            let content = SetGrammar::PathOf(Node::string(file.utf8()?, Some(Place::new(file.id, 1, 1))));
            values.push(Values::Set(content, required(parameter, "name")?.clone()));
        }
        let release = Release {
            name: name.cloned(),
            namespace: namespace.filter(|namespace| !namespace.is_null()).cloned(),
            values,
            kube_version: text(options, "kubeVersion").map(String::from).or(job.kube_version()),
            api_versions: items(options, "apiVersions").iter().map(|version| version.text().into()).collect(),
            include_crds: !is_true(options, "skipCrds"),
            skip_tests: is_true(options, "skipTests"),
            skip_schema_validation: is_true(options, "skipSchemaValidation"),
            ..Release::default()
        };
        let rendered = crate::helm::render(job.helm(), &chart, &release)?;
        let (objects, findings) = rendered.objects();
        Ok(Output { findings, releases: Vec::from_iter(rendered.usage.clone()), ..objects.into() })
    })
}

/// The source that `$NAME/…` refers to, and the rest of the path.
fn referred<'b>(build: &Build<'b>, path: &'b str) -> Option<(&'b SourceTree, &'b str)> {
    let (name, rest) = path.strip_prefix('$')?.split_once('/')?;
    build.named.iter().find(|(own, _)| *own == name).map(|(_, tree)| (*tree, rest))
}

/// Fills in the build environment, after any `$NAME/` that refers to another source.
fn expand_path(build: &Build, path: &Node, expand: impl Fn(&Node) -> Node) -> Node {
    let text = path.text();
    let start = match referred(build, text) {
        Some((_, rest)) => text.len() - rest.len(),
        // A name that no source has stays, so that the error can show it.
        None if text.starts_with('$') && !text.contains("ARGOCD_") => text.find('/').unwrap_or(0),
        None => 0,
    };
    Node::string(format!("{}{}", &text[..start], expand(&Node::string(&text[start..], path.at)).text()), path.at)
}

fn locate<'b>(build: &Build<'b>, path: &'b Node) -> Result<(&'b SourceTree, PathBuf)> {
    if let Some((tree, rest)) = referred(build, path.text()) {
        return Ok((tree, tree.join(&tree.root, rest)));
    }
    if let Some((name, _)) = path.text().strip_prefix('$').and_then(|rest| rest.split_once('/')) {
        let hint = match nearest(name, build.named.iter().map(|(name, _)| *name)).first() {
            Some(near) => format!("did you mean ${near}?"),
            None => format!("give one of the sources `ref: {name}`"),
        };
        return Err(Problem::error(Code::FileMissing, format!("no source has the ref {name}")).at(path.at).hint(hint));
    }
    let tree = build.environment.tree;
    Ok((tree, tree.join(build.dir, path.text())))
}

fn read(job: &Job, build: &Build, path: &Node) -> Result<File> {
    let found = match path.text().split_once("://") {
        Some(("http" | "https", _)) => {
            job.session.sources.get(&Request::File { url: path.text().into() }).or_at(path.at)?.path
        }
        Some((scheme, _)) => {
            return Err(invalid(path, format!("{scheme}:// needs a Helm plugin, which overlens does not run")));
        }
        None => {
            let (tree, written) = locate(build, path)?;
            tree.find(job, &written).or_at(path.at)?.path
        }
    };
    job.files.read(&found).map_err(|error| error.problem(&found).at(path.at))
}

/// Each file once. One that is both named and matched by a glob takes the position at which it is named.
fn read_value_files(job: &Job, build: &Build, paths: &[Node]) -> Result<Vec<File>> {
    let is_glob = |path: &Node| path.text().contains(['*', '?', '[']) && !path.text().contains("://");
    let mut found: Vec<(File, bool)> = Vec::new();
    for path in paths {
        let files =
            if is_glob(path) { matching(job, build, path) } else { read(job, build, path).map(|file| vec![file]) };
        match files {
            Ok(files) => found.extend(files.into_iter().map(|file| (file, !is_glob(path)))),
            Err(problem) if problem.code == Code::FileMissing && is_true(build.options, "ignoreMissingValueFiles") => {}
            Err(problem) => return Err(problem),
        }
    }
    let mut files: Vec<File> = Vec::new();
    for (file, is_named) in &found {
        let is_named_elsewhere = !is_named && found.iter().any(|(other, is_named)| *is_named && other.id == file.id);
        if !is_named_elsewhere && files.iter().all(|earlier| earlier.id != file.id) {
            files.push(file.clone());
        }
    }
    Ok(files)
}

/// A folder's own files come before those of the folders in it.
fn matching(job: &Job, build: &Build, pattern: &Node) -> Result<Vec<File>> {
    let (tree, written) = locate(build, pattern)?;
    let inside = written.strip_prefix(&tree.root).unwrap_or(&written);
    let literal: PathBuf =
        inside.iter().take_while(|part| !part.to_string_lossy().contains(['*', '?', '[', '{'])).collect();
    let rest = inside.strip_prefix(&literal).unwrap_or(inside).to_string_lossy();
    let matcher = glob(&rest).map_err(|error| invalid(pattern, format!("this is not a glob: {}", error.kind())))?;
    let top = tree.find(job, &tree.root.join(literal)).or_at(pattern.at)?.path;
    let mut paths = Vec::new();
    walk(job.files, &top, &mut |path, entry| {
        if *entry != Entry::Dir && path.strip_prefix(&top).is_ok_and(|relative| matcher.is_match(relative)) {
            paths.push(path.to_owned());
        }
        Ok(rest.contains('/') || rest.contains("**"))
    })?;
    paths.sort_by_key(|path| (path.parent().map(Path::to_owned), path.clone()));
    if paths.is_empty() {
        return Err(Problem::error(Code::FileMissing, format!("{} matches no file", pattern.text()))
            .at(pattern.at)
            .hint("correct the pattern, or set `ignoreMissingValueFiles: true`"));
    }
    let read = |path: &PathBuf| {
        let found = tree.find(job, path)?.path;
        job.files.read(&found).map_err(|error| error.problem(&found))
    };
    paths.iter().map(read).collect::<Result<_>>().or_at(pattern.at)
}

/// `valuesObject`, and only where there is none, `values`.
fn inline_values(options: &Node) -> Result<Vec<Node>> {
    if let Some(object) = options.get("valuesObject").filter(|object| !object.is_null()) {
        return Ok(vec![object.clone()]);
    }
    let Some(text) = scalar(options, "values")? else { return Ok(Vec::new()) };
    let mut documents = load_embedded(text, Dialect::Standard)?;
    documents.retain(|document| !document.is_null());
    Ok(documents)
}

/// Helm applies every `--set` before any `--set-string`.
fn assignments(parameters: &[Node], values: &[Node]) -> Result<Vec<Values>> {
    let mut typed = Vec::new();
    let mut strings = Vec::new();
    for (parameter, value) in parameters.iter().zip(values) {
        let text = value.as_str().unwrap_or_default();
        let is_list = text.starts_with('{') && text.ends_with('}');
        let escaped = if is_list { text.to_owned() } else { text.replace("\\,", ",").replace(',', "\\,") };
        let assignment = Node::string(format!("{}={escaped}", required(parameter, "name")?.text()), None);
        let assignment = Node { value: assignment.value, at: value.at.or(parameter.at), write: value.write.clone() };
        match is_true(parameter, "forceString") {
            true => strings.push(Values::Set(SetGrammar::Strings, assignment)),
            false => typed.push(Values::Set(SetGrammar::Typed, assignment)),
        }
    }
    typed.append(&mut strings);
    Ok(typed)
}
