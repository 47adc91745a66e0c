//! Files that an App makes from its own text, and from the Secrets and ConfigMaps beside it.

use std::cell::RefCell;
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::Pipeline;
use super::root::Root;
use crate::files::{Entry, File, Files, has_extension};
use crate::render::Job;
use crate::secrets::Tracker;
use crate::trace::{Code, FileId, Problem, Result, display_path};
use crate::yaml::fields::{invalid, list, required, scalar};
use crate::yaml::{MAX_DEPTH, Node, emit};

/// The files of an `inline` section, by their paths below `dir`.
pub fn inline_files(
    job: &Job,
    pipeline: &Pipeline,
    inline: &Node,
    dir: &Path,
    secrets: &RefCell<Tracker>,
) -> Result<Vec<(PathBuf, File)>> {
    let inside = |name: &str, node: &Node| {
        let path = Root::relative(name).filter(|path| !path.as_os_str().is_empty());
        path.ok_or_else(|| {
            Problem::error(Code::OutsideRoot, format!("the path {name} leads out of its folder")).at(node.at)
        })
    };
    let mut files = Vec::new();
    for entry in inline.get("paths").map(Node::entries).unwrap_or_default() {
        if entry.value.as_scalar().is_none() {
            return Err(invalid(&entry.value, "an inline file must be a string").hint("write | after its name"));
        }
        let path = inside(&entry.key.text, &entry.value)?;
        files.push((path.clone(), text_file(&dir.join(path), &entry.value)));
    }
    for source in list(inline, "pathsFrom")? {
        let Some((kind, reference)) = reference(source) else {
            return Err(invalid(source, "this names neither a secretRef nor a configMapRef"));
        };
        let below = reference.text_at(&["directoryPath"]);
        for (key, file) in data_files(job, pipeline, kind, reference, &dir.join(below))? {
            if kind == "Secret" {
                secrets.borrow_mut().note_file(reference.text_at(&["name"]), &key, &file);
            }
            files.push((inside(&format!("{below}/{key}"), reference)?, file));
        }
    }
    Ok(files)
}

/// The kind and the body of an entry's `secretRef` or `configMapRef`.
pub fn reference(entry: &Node) -> Option<(&'static str, &Node)> {
    [("Secret", "secretRef"), ("ConfigMap", "configMapRef")]
        .into_iter()
        .find_map(|(kind, key)| Some((kind, entry.get(key)?)))
}

/// A file for each data key of the object that `reference` names, sorted by key.
pub fn data_files(
    job: &Job,
    pipeline: &Pipeline,
    kind: &str,
    reference: &Node,
    dir: &Path,
) -> Result<Vec<(String, File)>> {
    let name = required(reference, "name")?;
    let Some(object) = neighbour(job, pipeline, kind, name.text()) else {
        let dir = display_path(pipeline.entry.parent().unwrap_or(&pipeline.entry));
        return Err(Problem::error(Code::OnlyInCluster, format!("{kind}/{} is not in the repository", name.text()))
            .at(name.at)
            .hint(format!("overlens never asks a cluster; define it in a YAML file in {dir}")));
    };
    if object.get("sops").is_some() {
        let problem = Problem::error(Code::OnlyInCluster, format!("{kind}/{} is encrypted with SOPS", name.text()));
        return Err(problem.at(name.at).related(object.at, "defined here"));
    }
    let mut files = std::collections::BTreeMap::new();
    for section in ["data", "binaryData", "stringData"] {
        for entry in object.get(section).map(Node::entries).unwrap_or_default() {
            let path = dir.join(entry.key.text.as_str());
            let value = &entry.value;
            let file = match (kind, section) {
                ("ConfigMap", "data") | (_, "stringData") => text_file(&path, value),
                _ => {
                    let bytes = STANDARD.decode(value.text().replace(['\n', '\r'], ""));
                    let bytes = bytes.map_err(|_| invalid(value, format!("{} is not base64", entry.key.text)))?;
                    File::new(id_within(&path, value, None), bytes)
                }
            };
            files.insert(entry.key.text.to_string(), file);
        }
    }
    Ok(files.into_iter().collect())
}

/// An object of the App's namespace, from the App's own file or else from one beside it.
fn neighbour(job: &Job, pipeline: &Pipeline, kind: &str, name: &str) -> Option<Node> {
    let in_file = |path: &Path| {
        let file = job.files.read(path).ok().filter(|file| file.mentions(name))?;
        job.manifests(&file).ok()?.objects.into_iter().find(|object| {
            let namespace = object.dig(&["metadata", "namespace"]).and_then(Node::as_str);
            object.text_at(&["kind"]) == kind
                && object.text_at(&["metadata", "name"]) == name
                && namespace.zip(pipeline.metadata("namespace")).is_none_or(|(own, wanted)| own == wanted)
        })
    };
    in_file(&pipeline.entry).or_else(|| {
        let dir = pipeline.entry.parent()?;
        let listing = job.files.list(dir).ok()?;
        let paths = listing.iter().filter(|(_, entry)| *entry == Entry::File).map(|(name, _)| dir.join(name));
        paths.filter(|path| has_extension(path, &["yaml", "yml", "json"])).find_map(|path| in_file(&path))
    })
}

/// A string as a file. The lines of a block are its lines in the file that holds it.
fn text_file(path: &Path, value: &Node) -> File {
    let block = value.as_scalar().filter(|scalar| scalar.indent > 0);
    File::new(id_within(path, value, block.map(|scalar| scalar.indent.into())), value.as_str().unwrap_or_default())
}

fn id_within(path: &Path, value: &Node, indent: Option<u32>) -> FileId {
    value.at.map_or_else(|| FileId::new(path), |host| FileId::embedded(path, host, indent))
}

/// The YAML of one `downwardAPI` item. What only a cluster knows comes from the item itself or from the flags.
pub fn downward_value(job: &Job, pipeline: &Pipeline, item: &Node) -> Result<String> {
    let helm = &job.session.flags.kustomize.helm;
    let strings =
        |texts: &[String]| Node::list(texts.iter().map(|text| Node::string(text.as_str(), None)).collect(), None);
    let (value, hint) = if let Some(field) = scalar(item, "fieldPath")? {
        let hint = "a fieldPath names the App's name, namespace or uid, or its labels or annotations, or one of those";
        (metadata_field(&pipeline.node, field.text()).cloned(), hint)
    } else if let Some(asked) = item.get("kubernetesVersion") {
        let given = helm.kube_version.as_deref().map(|version| Node::string(version, None));
        (asked.get("version").cloned().or(given), "write its `version`, or pass --helm-kube-version")
    } else if let Some(asked) = item.get("kubernetesAPIs") {
        let given = (!helm.api_versions.is_empty()).then(|| strings(&helm.api_versions));
        (asked.get("groupVersions").cloned().or(given), "write its `groupVersions`, or pass --helm-api-versions")
    } else {
        (item.dig(&["kappControllerVersion", "version"]).cloned(), "write its `version`")
    };
    let name = required(item, "name")?.text();
    let value = value.ok_or_else(|| {
        Problem::error(Code::OnlyInCluster, format!("only a cluster knows the value of {name}")).at(item.at).hint(hint)
    })?;
    if name.starts_with('.') || name.ends_with('.') || name.contains("..") {
        return Err(invalid(item, format!("the name {name} has an empty part")).hint("put one dot between two keys"));
    }
    let name = name.replace("\\.", "\0");
    if name.matches('.').count() > MAX_DEPTH {
        return Err(invalid(item, format!("this name has over {MAX_DEPTH} parts")));
    }
    Ok(emit(&name.rsplit('.').fold(value, |inner, key| Node::map_of([(key.replace('\0', "."), inner)], None))))
}

/// The field that a JSONPath such as `metadata.labels['a\.b']` or `{.metadata.name}` names.
fn metadata_field<'a>(app: &'a Node, path: &str) -> Option<&'a Node> {
    const OFFERED: [&str; 5] = ["name", "namespace", "uid", "labels", "annotations"];
    let path = path.trim_matches(['{', '}']).trim_start_matches('.').strip_prefix("metadata.")?;
    let (name, rest) = path.split_at(path.find(['.', '[']).unwrap_or(path.len()));
    let field = app.dig(&["metadata", name]).filter(|_| OFFERED.contains(&name))?;
    if rest.is_empty() {
        return Some(field);
    }
    field.get(&rest.trim_start_matches('.').trim_matches(['[', ']', '\'', '"']).replace("\\.", "."))
}
