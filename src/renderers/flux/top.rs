//! The kustomization that Flux builds: the folder's own or a generated one, edited from the spec.

use std::path::Path;

use super::key;
use super::scope::Scope;
use crate::files::{Entry, File, Files, walk};
use crate::kustomize::{append_entries, kustomization_in};
use crate::objects::read_objects;
use crate::trace::{Code, OrAt, Place, Problem, Result};
use crate::yaml::{Dialect, Key, Node};

/// Flux reads the file into kustomize's own type and writes it back, which drops any other field.
const FIELDS: &str = "apiVersion kind metadata openapi namePrefix nameSuffix namespace commonLabels labels \
    commonAnnotations patchesStrategicMerge patchesJson6902 patches images imageTags replacements replicas vars \
    sortOptions resources components crds bases configMapGenerator secretGenerator helmGlobals helmCharts \
    helmChartInflationGenerator generatorOptions configurations generators transformers validators buildMetadata";

/// The kustomization file in `dir`, if there is one.
pub fn own_file(files: &dyn Files, dir: &Path) -> Option<Result<File>> {
    let path = kustomization_in(files, dir)?;
    Some(files.read(&path).map_err(|error| error.problem(&path)))
}

pub fn read(scope: &Scope, file: &File) -> Result<Node> {
    let documents = scope.job.documents(file, Dialect::FirstDocument)?;
    let top = documents.first().cloned().unwrap_or_else(|| Node::map(Vec::new(), Some(Place::whole_file(file.id))));
    if !top.is_map() {
        return Ok(top);
    }
    let known = top.entries().iter().filter_map(|entry| {
        let name = FIELDS.split(' ').find(|name| name.eq_ignore_ascii_case(&entry.key.text));
        if name.is_none() {
            let message = format!("Flux drops `{}`, which is not a field of a kustomization", entry.key.text);
            let near = crate::trace::nearest(&entry.key.text, FIELDS.split(' '));
            let hint = near.first().map(|near| format!("did you mean `{near}`?"));
            scope.report(Problem::warning(Code::FluxDroppedField, message).at(entry.key.at).hints(hint));
        }
        Some(crate::yaml::Entry { key: Key::new(name?, entry.key.at), value: entry.value.clone() })
    });
    let mut top = Node::map(known.collect(), top.at);
    if key::items(&top, "resources").is_empty() {
        // Flux's way around kustomize's refusal of an empty file.
        let value = Node::list(vec![Node::string("originAnnotations", top.at)], top.at);
        top.graft(Key::new("buildMetadata", top.at), value);
    }
    Ok(top)
}

/// A kustomization for a folder that has none. `at` is the line that names the folder.
pub fn generate(scope: &Scope, files: &dyn Files, dir: &Path, at: Option<Place>) -> Result<Node> {
    let mut resources = Vec::new();
    walk(files, dir, &mut |path, entry| {
        scope.job.cancel.check()?;
        if *entry == Entry::Dir {
            if kustomization_in(files, path).is_none() {
                return Ok(true);
            }
        } else if [".yaml", ".yml"].iter().any(|ending| path.to_string_lossy().ends_with(ending)) {
            check_manifest(scope, files, path).through(at)?;
        } else {
            return Ok(false);
        }
        let relative = Path::new(".").join(path.strip_prefix(dir).unwrap_or(path));
        resources.push(Node::string(relative.to_string_lossy().as_ref(), at));
        Ok(false)
    })?;
    Ok(Node::map_of([("resources", Node::list(resources, at))], at))
}

fn check_manifest(scope: &Scope, files: &dyn Files, path: &Path) -> Result<()> {
    let file = files.read(path).map_err(|error| error.problem(path))?;
    let documents = scope.job.documents(&file, Dialect::Resources)?;
    read_objects(documents.to_vec()).map(drop).map_err(|mut problem| {
        problem.hints = vec![
            "in a folder with no kustomization, Flux takes every YAML file for a manifest: \
             add a kustomization.yaml, or list the file in .sourceignore"
                .into(),
        ];
        problem
    })
}

/// Applies the spec to the file itself: it is no overlay around it. Each value keeps its place in the Flux object.
pub fn edit(top: &mut Node, spec: &Node, files: &dyn Files, dir: &Path) -> Result<()> {
    for (from, to) in [
        ("targetNamespace", "namespace"),
        ("namePrefix", "namePrefix"),
        ("nameSuffix", "nameSuffix"),
        ("buildMetadata", "buildMetadata"),
    ] {
        if let Some(entry) =
            spec.entry(from).filter(|entry| !entry.value.is_empty() && entry.value.as_str() != Some(""))
        {
            top.discard(to);
            top.graft(Key::new(to, entry.key.at), entry.value.clone());
        }
    }
    append_entries(top, "patches", key::items(spec, "patches").iter().map(|patch| only(patch, &["patch", "target"])));

    let mut components = Vec::new();
    for component in key::items(spec, "components") {
        let path = component.text();
        if path.starts_with('/') || path.contains("://") || path.starts_with("git@") {
            return Err(Problem::error(Code::FluxSpec, "a component must be a local path, relative to spec.path")
                .at(component.at));
        }
        let is_absent = || files.entry(&crate::files::normalize(&dir.join(path))) == Entry::Missing;
        if !(key::is_true(spec, "ignoreMissingComponents") && is_absent()) {
            components.push(component.clone());
        }
    }
    append_entries(top, "components", components);
    key::items(spec, "images").iter().for_each(|image| set_image(top, image));
    Ok(())
}

fn set_image(top: &mut Node, image: &Node) {
    let same_name = |other: &Node| other.text_at(&["name"]) == image.text_at(&["name"]);
    let listed = top.get_mut("images").and_then(|images| images.items_mut().iter_mut().find(|other| same_name(other)));
    let Some(listed) = listed else {
        return append_entries(top, "images", [only(image, &["name", "newName", "newTag", "digest"])]);
    };
    for fields in [&["newName"][..], &["newTag", "digest"]] {
        if fields.iter().any(|field| key::text(image, field).is_some()) {
            fields.iter().for_each(|field| drop(listed.discard(field)));
            only(image, fields).entries().iter().for_each(|entry| listed.graft(entry.key.clone(), entry.value.clone()));
        }
    }
}

/// The API server prunes every field that the CRD does not declare.
fn only(node: &Node, fields: &[&str]) -> Node {
    Node::map(
        node.entries().iter().filter(|entry| fields.contains(&entry.key.text.as_str())).cloned().collect(),
        node.at,
    )
}
