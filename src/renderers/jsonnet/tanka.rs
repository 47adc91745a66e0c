//! A Tanka environment, as `tk show` renders it.

use std::path::Path;

use serde_json::json;

use super::imports::{Origin, Search, quoted};
use super::inputs::{Input, TANKA_VARIABLE};
use super::walk::Reader;
use super::{Evaluation, MAIN_FILE, bundler};
use crate::exec::fingerprint;
use crate::files::{Entry, Files, read_following};
use crate::objects::{Object, duplicates};
use crate::render::{Edge, Job, Outline, Output, Relation, Target, Via};
use crate::trace::{Action, Cause, Code, FileId, Problem, Result, relative_path, with_slashes};
use crate::vars::Kind;
use crate::yaml::fields::{invalid, is_true, items, place, section};
use crate::yaml::{Dialect, Key, Node, Pen, to_json};

pub const NAME: &str = "tanka";
const SPEC_FILE: &str = "spec.json";
const API_VERSION: &str = "tanka.dev/v1alpha1";
const LABEL_LENGTH: usize = 48;

/// These come first, and any others after them in the order of the alphabet.
#[rustfmt::skip]
const KIND_ORDER: &[&str] = &[
    "Namespace", "NetworkPolicy", "ResourceQuota", "LimitRange", "PodSecurityPolicy", "PodDisruptionBudget",
    "ServiceAccount", "Secret", "ConfigMap", "StorageClass", "PersistentVolume", "PersistentVolumeClaim",
    "CustomResourceDefinition", "ClusterRole", "ClusterRoleList", "ClusterRoleBinding", "ClusterRoleBindingList", "Role",
    "RoleList", "RoleBinding", "RoleBindingList", "Service", "DaemonSet", "Pod", "ReplicationController", "ReplicaSet",
    "Deployment", "HorizontalPodAutoscaler", "StatefulSet", "Job", "CronJob", "Ingress", "APIService",
];
/// Tanka gives every other kind a namespace, whatever a cluster says of it.
#[rustfmt::skip]
const CLUSTER_KINDS: &[&str] = &[
    "APIService", "CertificateSigningRequest", "ClusterRole", "ClusterRoleBinding", "ComponentStatus", "CSIDriver",
    "CSINode", "CustomResourceDefinition", "MutatingWebhookConfiguration", "Namespace", "Node", "NodeMetrics",
    "PersistentVolume", "PodSecurityPolicy", "PriorityClass", "RuntimeClass", "SelfSubjectAccessReview",
    "SelfSubjectRulesReview", "StorageClass", "SubjectAccessReview", "TokenReview", "ValidatingWebhookConfiguration",
    "VolumeAttachment",
];

pub fn is_static(job: &Job, dir: &Path) -> bool {
    job.files.entry(&dir.join(SPEC_FILE)) != Entry::Missing
}

/// Whether a folder shows itself to be an environment, without being evaluated.
pub fn is_environment(job: &Job, dir: &Path) -> bool {
    let has = |dir: &Path, name: &str| job.files.entry(&dir.join(name)) != Entry::Missing;
    let is_inline = || {
        let main = job.files.read(&dir.join(MAIN_FILE));
        main.is_ok_and(|main| main.mentions(API_VERSION) || main.mentions(".environment.new("))
    };
    has(dir, MAIN_FILE)
        && (is_static(job, dir) || is_inline())
        && dir.ancestors().any(|top| has(top, bundler::FILE) || has(top, "tkrc.yaml"))
}

pub fn render(job: &Job) -> Result<Output> {
    let dir = &job.target.path;
    let main = dir.join(MAIN_FILE);
    // An environment has the settings of its main file, unless it has its own.
    let spelling = job.target.spelled_from(&job.session.root);
    let of_file = Target::at(&main);
    let has_settings = job.settings.target_node(&spelling, &["jsonnet"]).is_some();
    let evaluating = Job { target: if has_settings { job.target } else { &of_file }, ..*job };

    let mut evaluation = Evaluation::new(&evaluating, &main, Reader::Tanka)?;
    let main_in_project = in_project(&evaluation.search, &main)?;
    let mut environment = None;
    if is_static(job, dir) {
        let file = read_following(job.files, &dir.join(SPEC_FILE))?;
        let written = job.documents(&file, Dialect::Standard)?.first().cloned().unwrap_or_else(|| Node::null(None));
        let own = Environment::new(&written, file.id, Some(in_project(&evaluation.search, dir)?), &main_in_project)?;
        let code = Node::string(own.for_jsonnet().to_string(), written.at);
        evaluation.inputs.retain(|input| input.variable.name != TANKA_VARIABLE);
        evaluation.inputs.push(Input::inline(TANKA_VARIABLE, Kind::JsonnetExternal, true, code, dir));
        environment = Some(own);
    } else {
        let wanted = if let Via::Member(name) = &job.target.via { quoted(name) } else { "null".into() };
        let code = format!("local wanted = {wanted};\n{}", include_str!("environments.libsonnet"));
        evaluation.finish = Some(Origin::glue(code, &Origin::BuiltIn("")));
    }

    let mut listed = Vec::new();
    let mut output = evaluation.run(|result| {
        match result.items() {
            _ if environment.is_some() => return Ok(result.clone()),
            [only] if only.get("data").is_some() => {
                environment = Some(Environment::new(only, FileId::new(&main), None, &main_in_project)?);
                return Ok(section(only, "data").clone());
            }
            several => listed = several.to_vec(),
        }
        Ok(Node::null(None))
    })?;
    let Some(environment) = environment else { return list(job, &listed, output) };
    output.objects.iter_mut().try_for_each(|object| environment.apply(object))?;
    output.objects.sort_by_cached_key(|object| {
        let rank = KIND_ORDER.iter().position(|kind| *kind == object.kind()).unwrap_or(KIND_ORDER.len());
        let metadata =
            ["namespace", "name", "generateName"].map(|key| object.root().text_at(&["metadata", key]).to_owned());
        (rank, object.kind().to_owned(), metadata)
    });
    output.findings.extend(duplicates(&output.objects));
    Ok(output)
}

/// A path as Tanka spells it: from the top of the project.
fn in_project(search: &Search, path: &Path) -> Result<String> {
    let project = search.project.as_ref().ok_or_else(|| {
        Problem::error(Code::Jsonnet, "this folder is in no Tanka project")
            .hint(format!("Tanka takes the folder with {} or tkrc.yaml for its top", bundler::FILE))
    })?;
    Ok(with_slashes(&relative_path(path, project)))
}

/// Where the main file defines several environments, each is a target below the folder's.
fn list(job: &Job, environments: &[Node], output: Output) -> Result<Output> {
    let dir = &job.target.path;
    let target = |environment: &Node| Target::member(dir, environment.text_at(&["metadata", "name"]));
    if let Via::Member(name) = &job.target.via {
        let known: Vec<_> = environments.iter().map(|environment| target(environment).to_string()).collect();
        return Err(Problem::error(Code::UnknownTarget, format!("there is not just one environment called {name}"))
            .hint(format!("there are: {}", known.join(", "))));
    }
    if environments.is_empty() {
        let main = Target::at(dir.join(MAIN_FILE));
        return Err(Problem::error(
            Code::Jsonnet,
            format!("{main} defines no Environment, and has no {SPEC_FILE} beside it"),
        )
        .hint(format!("to render it without Tanka, write {main}")));
    }
    let outline = |environment: &Node| Outline {
        built_from: vec![Edge { target: job.target.clone(), relation: Relation::DeployedBy, at: environment.at }],
        is_repeatable: true,
        ..Outline::new(target(environment), NAME)
    };
    let layer = FileId::new(dir.join(MAIN_FILE));
    let objects = environments.iter().map(|root| Object::new(root.clone(), layer)).collect();
    Ok(Output { objects, outlines: environments.iter().map(outline).collect(), ..output })
}

struct Environment {
    /// With Tanka's defaults, and without `data`.
    root: Node,
    layer: FileId,
}

impl Environment {
    /// A static environment is named after its `folder`, and the namespace of any is its `main` file.
    fn new(written: &Node, layer: FileId, folder: Option<String>, main: &str) -> Result<Self> {
        if !written.is_map() {
            return Err(invalid(written, "an environment must be an object").hint("write at least {}"));
        }
        let at = written.at;
        let part =
            |key: &str| written.get(key).filter(|part| part.is_map()).cloned().unwrap_or(Node::map(Vec::new(), at));
        let mut metadata = part("metadata");
        if let Some(folder) = folder {
            metadata.graft(Key::new("name", at), Node::string(folder, at));
        }
        metadata.graft(Key::new("namespace", at), Node::string(main, at));
        let mut spec = part("spec");
        if section(&spec, "namespace").is_null() {
            spec.graft(Key::new("namespace", spec.at), Node::string("default", spec.at));
        }
        let identity = [("apiVersion", Node::string(API_VERSION, at)), ("kind", Node::string("Environment", at))];
        Ok(Self { root: Node::map_of(identity.into_iter().chain([("metadata", metadata), ("spec", spec)]), at), layer })
    }

    /// What `tk.env` holds.
    fn for_jsonnet(&self) -> serde_json::Value {
        let mut json = to_json(&self.root);
        let spec = &mut json["spec"];
        if let Some(server) = spec["apiServer"].as_str().filter(|server| !server.is_empty() && !server.contains("://"))
        {
            spec["apiServer"] = format!("https://{server}").into();
        }
        for key in ["resourceDefaults", "expectVersions"] {
            if spec[key].is_null() {
                spec[key] = json!({});
            }
        }
        json
    }

    fn apply(&self, object: &mut Object) -> Result<()> {
        let spec = section(&self.root, "spec");
        let pen =
            |action, key: &str| Pen::new(Cause::detailed(action, self.layer, place(spec, key), format!("spec.{key}")));
        let namespace = section(spec, "namespace");
        let is_namespaced = match object.root().dig(&["metadata", "annotations", "tanka.dev/namespaced"]) {
            Some(choice) => choice.text() == "true",
            None => !CLUSTER_KINDS.contains(&object.kind()),
        };
        object.edit(&mut pen(Action::Namespace, "namespace"), |root, pen| {
            pen.remove(root, "__ksonnet", None);
            let Some(metadata) = root.get_mut("metadata").filter(|_| !namespace.text().is_empty()) else {
                return Ok(());
            };
            if is_namespaced && section(metadata, "namespace").is_null() {
                pen.put(metadata, Key::new("namespace", namespace.at), namespace.clone());
            }
            if section(metadata, "annotations").entries().is_empty() {
                pen.remove(metadata, "annotations", namespace.at);
            }
            Ok(())
        })?;
        if is_true(spec, "injectLabels") {
            let label = Node::string(self.label()?, place(spec, "injectLabels"));
            set(
                object,
                &mut pen(Action::Label, "injectLabels"),
                "labels",
                Key::new("tanka.dev/environment", label.at),
                label,
            )?;
        }
        for (field, action) in [("annotations", Action::Annotation), ("labels", Action::Label)] {
            let mut pen = pen(action, "resourceDefaults");
            for default in section(section(spec, "resourceDefaults"), field).entries() {
                if object.root().dig(&["metadata", field, &default.key.text]).is_none() {
                    set(object, &mut pen, field, default.key.clone(), default.value.clone())?;
                }
            }
        }
        Ok(())
    }

    /// A hash of the fields that identify the environment.
    fn label(&self) -> Result<String> {
        let usual = [".metadata.name", ".metadata.namespace"].map(|path| Node::string(path, None));
        let chosen = items(section(&self.root, "spec"), "tankaEnvLabelFromFields");
        let mut values = Vec::new();
        for path in if chosen.is_empty() { &usual } else { chosen } {
            let value = self.root.dig(&path.text().trim_start_matches('.').split('.').collect::<Vec<_>>());
            let missing = || invalid(path, format!("the environment has no text at {}", path.text())).at(self.root.at);
            values.push(value.and_then(Node::as_str).ok_or_else(missing)?);
        }
        Ok(fingerprint(values.join(":").as_bytes())[..LABEL_LENGTH].to_owned())
    }
}

/// Sets one label or annotation.
fn set(object: &mut Object, pen: &mut Pen, field: &str, key: Key, value: Node) -> Result<()> {
    object.edit(pen, |root, pen| {
        if let Some(map) = root.get_mut("metadata").and_then(|metadata| pen.open_map(metadata, field, key.at)) {
            pen.put(map, key, value);
        }
        Ok(())
    })
}
