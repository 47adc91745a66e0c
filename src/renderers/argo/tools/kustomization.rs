//! A kustomization, after the `kustomize edit` commands that Argo CD runs on it.

use std::sync::Arc;

use super::Build;
use crate::files::{Entry, Files, normalize, read_following};
use crate::kustomize::{Kustomization, LoadRestrictor, Options, append_entries, kustomization_in};
use crate::render::{Job, Output};
use crate::renderers::argo::kept::Kept;
use crate::trace::{Place, Result};
use crate::yaml::fields::{invalid, is_true, items, list, required, scalar, section, text};
use crate::yaml::{Dialect, Key, Node, Scalar};

/// The options that change the kustomization file.
const EDITS: [&str; 9] = [
    "namePrefix",
    "nameSuffix",
    "namespace",
    "images",
    "replicas",
    "commonLabels",
    "commonAnnotations",
    "patches",
    "components",
];

pub fn render(job: &Job, build: &Build) -> Result<Arc<Kept<Output>>> {
    let given = with_environment(job, build);
    build.shared(job, "kustomize", [&given], |job| {
        let options = options(job, build);
        let has_edits = EDITS.iter().any(|key| !section(&given, key).is_empty());
        let Some(path) = kustomization_in(job.files, build.dir).filter(|_| has_edits) else {
            return job.session.kustomize.build(job.files, build.dir, &options, job.host()).map(Output::from);
        };
        let file = read_following(job.files, &build.environment.tree.find(job, &path)?.path)?;
        let written = job.documents(&file, Dialect::FirstDocument)?.first().cloned();
        let mut top = written.unwrap_or_else(|| Node::map(Vec::new(), Some(Place::whole_file(file.id))));
        edit(job, build, &mut top, &given)?;
        let editor = EDITS.iter().find_map(|key| given.get(key)?.at).map_or(file.id, |at| at.file);
        let top = Kustomization::new(top, file.id)?.edited_by(editor);
        job.session.kustomize.build_with(job.files, build.dir, top, &options, job.host()).map(Output::from)
    })
}

/// The options with the build environment filled in where Argo CD fills it in.
fn with_environment(job: &Job, build: &Build) -> Node {
    let mut options = build.options.clone();
    for key in ["images", "commonLabels", "commonAnnotations"] {
        let is_expanded = key != "commonAnnotations" || is_true(build.options, "commonAnnotationsEnvsubst");
        let expand = &mut |leaf: &Node| leaf.text().contains('$').then(|| build.environment.expand(job, leaf));
        if is_expanded
            && let Some(expanded) = section(build.options, key).map_scalars(expand)
            && let Some(slot) = options.get_mut(key)
        {
            *slot = expanded;
        }
    }
    options
}

fn options(job: &Job, build: &Build) -> Options {
    let catalog = build.catalog;
    let mut options = job.session.flags.kustomize.clone();
    if catalog.has_build_option("LoadRestrictionsNone") && options.load_restrictor == LoadRestrictor::RootOnly {
        options.load_restrictor = LoadRestrictor::Within(build.environment.tree.root.clone());
    }
    options.refuses_charts &= !catalog.has_build_option("--enable-helm");
    options.managed_by_label |= catalog.has_build_option("--enable-managedby-label");
    options.keep_order |= catalog.build_options.windows(2).any(|pair| pair == ["--reorder", "none"]);
    let allows_more = ["--enable-helm", "--enable-alpha-plugins"].iter().any(|flag| catalog.has_build_option(flag));
    options.builtins_only = catalog.has_settings && !allows_more && !options.enable_helm && !options.enable_plugins;
    if let Some(version) = text(build.options, "kubeVersion") {
        options.helm.kube_version = Some(version.into());
    }
    if let versions @ [_, ..] = items(build.options, "apiVersions") {
        options.helm.api_versions = versions.iter().map(|version| version.text().into()).collect();
    }
    options
}

/// Each value keeps its place in the Application.
fn edit(job: &Job, build: &Build, top: &mut Node, given: &Node) -> Result<()> {
    for key in ["namePrefix", "nameSuffix", "namespace"] {
        if let Some(value) = scalar(given, key)? {
            top.discard(key);
            top.graft(Key::new(key, value.at), Node::string(value.text(), value.at));
        }
    }
    let images = list(given, "images")?.iter().map(|image| image_entry(image, items(top, "images")));
    let images = images.collect::<Result<_>>()?;
    set_by_name(top, "images", images);
    let replicas = list(given, "replicas")?.iter().map(replicas_entry).collect::<Result<_>>()?;
    set_by_name(top, "replicas", replicas);

    let labels = section(given, "commonLabels");
    if is_true(given, "labelWithoutSelector") && !labels.is_empty() {
        add_labels_without_selector(top, given)?;
    } else if is_true(given, "labelIncludeTemplates") && !labels.is_empty() {
        let message = "kustomize takes `labelIncludeTemplates` only together with `labelWithoutSelector`";
        return Err(invalid(section(given, "labelIncludeTemplates"), message).hint("add `labelWithoutSelector: true`"));
    } else {
        add_pairs(top, "commonLabels", labels, given, "forceCommonLabels")?;
    }
    add_pairs(top, "commonAnnotations", section(given, "commonAnnotations"), given, "forceCommonAnnotations")?;

    append_entries(top, "patches", list(given, "patches")?.to_vec());
    let mut components = list(given, "components")?.to_vec();
    components.retain(|component| {
        let is_absent = || job.files.entry(&normalize(&build.dir.join(component.text()))) == Entry::Missing;
        let is_listed = items(top, "components").iter().any(|own| own.text() == component.text());
        !(is_listed || is_true(given, "ignoreMissingComponents") && is_absent())
    });
    append_entries(top, "components", components);
    Ok(())
}

/// The entry for `[NAME=]IMAGE[:TAG][@DIGEST]`. It replaces an entry of that name, of which a `*` keeps a part.
fn image_entry(written: &Node, listed: &[Node]) -> Result<Node> {
    let (name, image) = written.text().split_once('=').unwrap_or(("", written.text()));
    let (image, digest) = image.split_once('@').unwrap_or((image, ""));
    let (image, tag) = image.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).unwrap_or((image, ""));
    let (name, new_name) = if name.is_empty() { (image, "") } else { (name, image) };
    if name.is_empty() || [new_name, tag, digest] == [""; 3] {
        return Err(invalid(written, format!("{} sets no name, tag or digest", written.text()))
            .hint("write IMAGE:TAG, IMAGE@DIGEST or NAME=IMAGE:TAG"));
    }
    let old = listed.iter().find(|entry| entry.text_at(&["name"]) == name);
    let fields = [("name", name), ("newName", new_name), ("newTag", tag), ("digest", digest)];
    let fields = fields.into_iter().filter_map(|(key, value)| match value {
        "" => None,
        "*" => Some((key, old?.get(key)?.clone())),
        _ => Some((key, Node::string(value, written.at))),
    });
    Ok(Node::map_of(fields, written.at))
}

/// The count may be a string, so that a template can fill it.
fn replicas_entry(written: &Node) -> Result<Node> {
    let count = required(written, "count")?;
    if count.text().parse::<u32>().is_err() {
        return Err(invalid(count, format!("{} is not a number of replicas", count.text())));
    }
    let count = Node::scalar(Scalar::plain(count.text()), count.at);
    Ok(Node::map_of([("name", required(written, "name")?.clone()), ("count", count)], written.at))
}

/// As `kustomize edit set` does, which also sorts the list, and so decides which entry sees another's result.
fn set_by_name(top: &mut Node, key: &str, entries: Vec<Node>) {
    let Some(at) = entries.first().map(|first| first.at) else { return };
    let all = items(top, key).iter().chain(&entries);
    let by_name: std::collections::BTreeMap<_, _> =
        all.map(|entry| (entry.text_at(&["name"]), entry.clone())).collect();
    let list = Node::list(by_name.into_values().collect(), section(top, key).at.or(at));
    top.graft(Key::new(key, at), list);
}

/// They join the first entry of `labels` that reaches the same fields, or else a new one.
fn add_labels_without_selector(top: &mut Node, given: &Node) -> Result<()> {
    let labels = section(given, "commonLabels");
    let includes_templates = is_true(given, "labelIncludeTemplates");
    let is_alike = |entry: &&mut Node| {
        !is_true(entry, "includeSelectors") && is_true(entry, "includeTemplates") == includes_templates
    };
    if let Some(entry) = top.get_mut("labels").and_then(|list| list.items_mut().iter_mut().find(is_alike)) {
        return add_pairs(entry, "pairs", labels, given, "forceCommonLabels");
    }
    let includes_templates = Node::scalar(Scalar::plain(includes_templates.to_string()), labels.at);
    let entry = Node::map_of([("pairs", as_strings(labels)), ("includeTemplates", includes_templates)], labels.at);
    append_entries(top, "labels", [entry]);
    Ok(())
}

/// Adds to the map under `key`. A pair that is there already is refused, unless the option `force` is set.
fn add_pairs(top: &mut Node, key: &str, added: &Node, given: &Node, force: &str) -> Result<()> {
    let added = as_strings(added);
    if added.is_empty() {
        return Ok(());
    }
    let mut pairs = top.get(key).filter(|own| own.is_map()).cloned().unwrap_or_else(|| Node::map(Vec::new(), added.at));
    for entry in added.entries() {
        if let Some(own) = pairs.get(&entry.key.text).filter(|_| !is_true(given, force)) {
            return Err(invalid(&entry.value, format!("the kustomization sets {} already", entry.key.text))
                .related(own.at, "set here")
                .hint(format!("set `{force}: true` to replace it")));
        }
        pairs.graft(entry.key.clone(), entry.value.clone());
    }
    top.graft(Key::new(key, pairs.at), pairs);
    Ok(())
}

fn as_strings(pairs: &Node) -> Node {
    let pair = |entry: &crate::yaml::Entry| (entry.key.text.clone(), Node::string(entry.value.text(), entry.value.at));
    Node::map_of(pairs.entries().iter().map(pair), pairs.at)
}
