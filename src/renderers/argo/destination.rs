//! What the application controller makes of rendered objects on their way to a cluster.

use std::path::Path;

use rustc_hash::FxHashMap;

use super::catalog::{Catalog, ClusterKinds};
use super::clusters::{Cluster, LOCAL_SERVER};
use super::hierarchy::Deployed;
use super::member::{GROUP, Member};
use crate::objects::{Id, Object, RemovedObject, cluster_scoped_custom_kinds};
use crate::render::{Destination, Job, Output, Target, Via};
use crate::trace::{Action, Cause, Code, Problem, Result};
use crate::yaml::fields::{section, text};
use crate::yaml::{FieldPath, Key, Node, Pen};

const ARGO_HOOK: &str = "argocd.argoproj.io/hook";
const HELM_HOOK: &str = "helm.sh/hook";
/// The Helm hooks that have a counterpart in Argo CD, and `crd-install`, which it takes for a plain object.
const KNOWN_HELM_HOOKS: [&str; 7] =
    ["pre-install", "pre-upgrade", "post-install", "post-upgrade", "pre-delete", "post-delete", "crd-install"];
/// Built-in groups in which every kind is cluster-wide, and such kinds in other groups, that are newer than
/// kustomize's table.
const CLUSTER_GROUPS: [&str; 2] = ["admissionregistration.k8s.io", "flowcontrol.apiserver.k8s.io"];
const CLUSTER_KINDS: [&str; 6] = [
    "certificates.k8s.io/ClusterTrustBundle",
    "networking.k8s.io/IPAddress",
    "networking.k8s.io/ServiceCIDR",
    "resource.k8s.io/DeviceClass",
    "resource.k8s.io/ResourceSlice",
    "storage.k8s.io/VolumeAttributesClass",
];

/// The known cluster that an Application's `destination` names.
pub fn cluster_of<'c>(catalog: &'c Catalog, application: &Member) -> Option<&'c Cluster> {
    let destination = section(application.spec(), "destination");
    catalog.clusters.iter().find(|cluster| match text(destination, "server") {
        Some(server) => cluster.server.text().trim_end_matches('/') == server.trim_end_matches('/'),
        None => text(destination, "name") == Some(cluster.name.text()),
    })
}

/// Its name, or else whatever the Application calls it.
pub fn cluster_name<'a>(catalog: &'a Catalog, application: &'a Member) -> &'a str {
    let destination = section(application.spec(), "destination");
    let known = cluster_of(catalog, application).map(|cluster| cluster.name.text());
    known.or(text(destination, "name")).or(text(destination, "server")).unwrap_or_default()
}

pub fn of(entry: &Target, catalog: &Catalog, member: &Member, deployed: &Deployed) -> Destination {
    // A set's Applications live where Argo CD does.
    let local = catalog.clusters.iter().find(|cluster| cluster.server.text() == LOCAL_SERVER);
    let cluster =
        if member.is_set() { local.map_or("", |local| local.name.text()) } else { cluster_name(catalog, member) };
    let known = if member.is_set() { local } else { cluster_of(catalog, member) };
    let server = known.map_or(member.spec().text_at(&["destination", "server"]), |known| known.server.text());
    // The loose files of a folder are applied together.
    let is_file = entry.via == Via::Itself && entry.path.extension().is_some();
    let installation = if is_file { Target::at(entry.path.parent().unwrap_or(Path::new(""))) } else { entry.clone() };
    let declared = [member].into_iter().chain(&deployed.members);
    Destination {
        installation,
        cluster: cluster.to_owned(),
        server: server.trim_end_matches('/').to_owned(),
        namespace: member.spec().text_at(&["destination", "namespace"]).to_owned(),
        owner: member.object.clone(),
        declared: declared.map(|member| member.object.clone()).collect(),
        hooks: deployed.output.objects.iter().filter(|object| is_hook(object)).map(|hook| hook.id().clone()).collect(),
    }
}

pub fn apply(job: &Job, application: &Member, output: &mut Output) -> Result<()> {
    let layer = application.layer();
    let cause = Cause::detailed(Action::Normalized, layer, application.object.place(), "Argo CD has no such hook");
    for object in output.objects.extract_if(.., |object| is_ignored_hook(object)) {
        let at = annotation(&object, HELM_HOOK).and_then(|hook| hook.at);
        output.removed.push(RemovedObject { object, cause: cause.clone(), at });
    }
    set_namespaces(job, application, &mut output.objects)?;
    keep_last_of_each(application, output);
    Ok(())
}

/// Whether each object is cluster-wide; `None` for a custom kind whose definition is not at hand.
pub fn scopes(job: &Job, objects: &[Object]) -> Result<Vec<Option<bool>>> {
    let own = cluster_scoped_custom_kinds(objects.iter().map(Object::root));
    let mut elsewhere = None;
    let mut scopes = Vec::new();
    for id in objects.iter().map(Object::id) {
        let group = id.gvk.group.as_str();
        let kind = format!("{group}/{}", id.gvk.kind);
        let is_built_in = !group.contains('.')
            || group.ends_with(".k8s.io") && !group.starts_with("gateway.") && !group.starts_with("snapshot.");
        if id.cluster_scoped
            || CLUSTER_GROUPS.contains(&group)
            || CLUSTER_KINDS.contains(&kind.as_str())
            || own.contains(&kind)
        {
            scopes.push(Some(true));
        } else if is_built_in || (group == GROUP && id.gvk.kind.starts_with("App")) {
            scopes.push(Some(false));
        } else {
            let known = match &elsewhere {
                Some(known) => known,
                None => elsewhere.insert(ClusterKinds::of(job)?),
            };
            scopes.push(known.0.contains(&kind).then_some(true));
        }
    }
    Ok(scopes)
}

/// As in Argo CD, a kind that is not known counts as namespaced.
fn set_namespaces(job: &Job, application: &Member, objects: &mut [Object]) -> Result<()> {
    let source = application.object.source(FieldPath::of_keys(&["spec", "destination", "namespace"]));
    let source = source.filter(|source| source.node.as_str().is_some_and(|namespace| !namespace.is_empty()));
    let at = section(application.spec(), "destination").at;
    let mut pen = Pen::new(Cause::detailed(Action::Namespace, application.layer(), at, "destination"));
    let scopes = scopes(job, objects)?;
    for (object, is_cluster_wide) in objects.iter_mut().zip(scopes) {
        let has_namespace = !object.id().namespace.is_empty();
        if has_namespace != (is_cluster_wide == Some(true)) {
            continue;
        }
        object.edit(&mut pen, |root, pen| {
            let Some(metadata) = root.get_mut("metadata") else { return Ok(()) };
            if has_namespace {
                pen.remove(metadata, "namespace", at);
            } else if let Some(source) = &source {
                let value = Node::string(source.node.text(), source.node.at);
                let sources = if source.node.write.is_some() { std::slice::from_ref(source) } else { &[] };
                let value = pen.record(metadata.discard("namespace"), value, sources);
                pen.attach(metadata, Key::new("namespace", source.node.at), value);
            }
            Ok(())
        })?;
    }
    Ok(())
}

fn keep_last_of_each(application: &Member, output: &mut Output) {
    let key = |id: &Id| (id.gvk.group.clone(), id.gvk.kind.clone(), id.namespace.clone(), id.name.clone());
    let last: FxHashMap<_, _> =
        output.objects.iter().enumerate().map(|(index, object)| (key(object.id()), index)).collect();
    if last.len() == output.objects.len() {
        return;
    }
    let cause =
        Cause::detailed(Action::Normalized, application.layer(), application.object.place(), "the last one wins");
    let all = std::mem::take(&mut output.objects);
    for (index, object) in all.iter().enumerate() {
        let winner = last[&key(object.id())];
        // An object with no name gets one from `generateName`.
        if winner == index || object.name().is_empty() {
            output.objects.push(object.clone());
            continue;
        }
        let message = format!("{} has two of {}", application.object.id().label(), object.id());
        let warning = Problem::warning(Code::DuplicateObject, message).at(all[winner].place());
        output
            .findings
            .push(warning.related(object.place(), "the one that is dropped").hint("Argo CD applies the last"));
        output.removed.push(RemovedObject { object: object.clone(), cause: cause.clone(), at: all[winner].place() });
    }
}

fn annotation<'a>(object: &'a Object, name: &str) -> Option<&'a Node> {
    object.root().dig(&["metadata", "annotations", name])
}

fn is_hook(object: &Object) -> bool {
    annotation(object, ARGO_HOOK).or(annotation(object, HELM_HOOK)).is_some()
}

/// Helm's tests and rollback hooks, which Argo CD never applies.
fn is_ignored_hook(object: &Object) -> bool {
    let Some(hooks) = annotation(object, HELM_HOOK) else { return false };
    annotation(object, ARGO_HOOK).is_none()
        && !hooks.text().split(',').any(|hook| KNOWN_HELM_HOOKS.contains(&hook.trim()))
}
