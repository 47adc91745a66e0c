//! A release's documents: cutting them apart, their order, and the bytes that helm prints.

use std::ops::Range;
use std::sync::Arc;

use super::dependencies::Installed;
use super::ignore::shell_pattern;
use super::{HelmContext, Release, Usage};
use crate::objects::{Manifests, Object, not_an_object};
use crate::template::{Trace, TracedText, bytes_of, text_of_bytes};
use crate::trace::{Code, FileId, Problem, Result, Severity, nearest};
use crate::yaml::{self, Dialect, Node};

/// Helm installs these kinds first, and any others after them in the order of the alphabet.
#[rustfmt::skip]
const INSTALL_ORDER: &[&str] = &[
    "PriorityClass", "Namespace", "NetworkPolicy", "ResourceQuota", "LimitRange", "PodSecurityPolicy",
    "PodDisruptionBudget", "ServiceAccount", "Secret", "SecretList", "ConfigMap", "StorageClass", "PersistentVolume",
    "PersistentVolumeClaim", "CustomResourceDefinition", "ClusterRole", "ClusterRoleList", "ClusterRoleBinding",
    "ClusterRoleBindingList", "Role", "RoleList", "RoleBinding", "RoleBindingList", "Service", "DaemonSet", "Pod",
    "ReplicationController", "ReplicaSet", "Deployment", "HorizontalPodAutoscaler", "StatefulSet", "Job", "CronJob",
    "IngressClass", "Ingress", "APIService", "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration",
];
#[rustfmt::skip]
const HOOKS: &[&str] = &[
    "pre-install", "post-install", "pre-delete", "post-delete", "pre-upgrade", "post-upgrade", "pre-rollback",
    "post-rollback", "test", "test-success",
];
const SOURCE: &str = "# Source: ";
const SPACE: [char; 5] = [' ', '\t', '\n', '\r', '\u{c}'];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// A file of `crds/`.
    Definition,
    Resource,
    Hook,
    Test,
}

/// What helm prints under one `# Source:` line.
#[derive(Clone, Debug)]
pub struct Manifest {
    /// Such as `web/templates/service.yaml`.
    pub source: Arc<str>,
    pub purpose: Purpose,
    /// The `Chart.yaml` of the chart that holds it.
    pub chart: FileId,
    pub documents: Arc<[Node]>,
    pub(super) text: Arc<str>,
}

pub struct Rendered {
    /// In helm's order.
    pub manifests: Vec<Manifest>,
    /// What became of the values. `None` where a program rendered the chart.
    pub usage: Option<Arc<Usage>>,
    pub(super) verbatim: Option<Vec<u8>>,
}

impl Rendered {
    /// What `helm template` prints.
    pub fn bytes(&self) -> Vec<u8> {
        if let Some(bytes) = &self.verbatim {
            return bytes.clone();
        }
        let mut out =
            String::with_capacity(self.manifests.iter().map(|own| own.text.len() + own.source.len() + 16).sum());
        let first_hook =
            self.manifests.partition_point(|own| matches!(own.purpose, Purpose::Definition | Purpose::Resource));
        let add = |out: &mut String, own: &Manifest| out.extend(["---\n", SOURCE, &own.source, "\n", &own.text, "\n"]);
        self.manifests[..first_hook].iter().for_each(|own| add(&mut out, own));
        out.truncate(out.trim_end().len());
        out.push('\n');
        self.manifests[first_hook..].iter().for_each(|own| add(&mut out, own));
        match bytes_of(&out) {
            std::borrow::Cow::Owned(bytes) => bytes,
            std::borrow::Cow::Borrowed(_) => out.into_bytes(),
        }
    }

    /// Keeps only what the templates at these paths printed, as `--show-only` does.
    pub fn show_only(&mut self, patterns: &[String]) -> Result<()> {
        let bytes = self.bytes();
        let whole = text_of_bytes(&bytes);
        let path_of = |source: &str| Some(source.split_once('/')?.1.to_owned());
        let mut out = String::new();
        let mut kept = Vec::new();
        for pattern in patterns {
            let matcher = shell_pattern(pattern);
            let is_wanted = |source: &str| {
                path_of(source).zip(matcher.as_ref()).is_some_and(|(path, matcher)| matcher.is_match(path))
            };
            let length = out.len();
            for (source, text) in sourced_documents(&whole) {
                if source.is_some_and(is_wanted) {
                    out.extend(["---\n", text, "\n"]);
                }
            }
            if out.len() == length {
                let near =
                    nearest(pattern, self.manifests.iter().filter_map(|own| path_of(&own.source))).into_iter().next();
                return Err(Problem::error(Code::FileMissing, format!("no template at {pattern} printed anything"))
                    .hint(near.map_or("its path starts at the chart".into(), |near| format!("did you mean {near}?"))));
            }
            kept.extend(self.manifests.iter().filter(|own| is_wanted(&own.source)).cloned());
        }
        self.manifests = kept;
        self.verbatim = Some(bytes_of(&out).into_owned());
        Ok(())
    }

    /// Every document as it is, for a tool that reads helm's output by rules of its own.
    pub fn documents(&self) -> Vec<Node> {
        self.manifests.iter().flat_map(|own| own.documents.iter().cloned()).collect()
    }

    /// The objects as a cluster would get them, and a warning for each document that is not one.
    pub fn objects(&self) -> (Vec<Object>, Vec<Problem>) {
        let mut objects = Vec::new();
        let mut findings = Vec::new();
        self.manifests.iter().for_each(|own| own.as_read_by_kubectl().add_objects(&mut objects, &mut findings));
        (objects, findings)
    }
}

impl Manifest {
    /// With the values that it has if it goes straight to a cluster, and not through kustomize.
    pub fn as_read_by_kubectl(&self) -> Self {
        Self { documents: self.documents.iter().map(Node::as_read_by_kubectl).collect(), ..self.clone() }
    }

    pub fn add_objects(&self, objects: &mut Vec<Object>, findings: &mut Vec<Problem>) {
        let mut warn = |mut problem: Problem| {
            problem.severity = Severity::Warning;
            findings.push(problem);
        };
        // Helm lets a key repeat, or be a number, where kustomize does not.
        let read = Manifests::of(&self.documents).or_else(|problem| {
            if problem.code == Code::DuplicateKey {
                warn(problem);
            }
            Manifests::of(&self.documents.iter().map(super::values::with_string_keys).collect::<Vec<_>>())
        });
        match read {
            Ok(read) => {
                read.others.iter().for_each(|other| warn(not_an_object(other)));
                objects.extend(read.objects.into_iter().map(|root| Object::new(root, self.chart)));
            }
            Err(problem) => warn(problem),
        }
    }

    fn kind(&self) -> &str {
        self.documents.first().map_or("", |document| document.text_at(&["kind"]))
    }
}

/// Helm cuts at every line that starts with `---`, and drops the white space around that.
fn document_ranges(text: &str) -> Vec<Range<usize>> {
    let after_space = |at: usize| text.len() - text[at..].trim_start_matches(SPACE).len();
    let mut start = text.len() - text.trim_start().len();
    if text[start..].starts_with("---") {
        start = after_space(start + 3);
    }
    let mut ranges = Vec::new();
    while let Some(divider) = memchr::memmem::find(&text.as_bytes()[start..], b"\n---") {
        ranges.push(start..start + text[start..start + divider].trim_end_matches(SPACE).len());
        start = after_space(start + divider + 4);
    }
    ranges.push(start..text.len());
    ranges.retain(|range| !text[range.clone()].trim_start().is_empty());
    ranges
}

/// The documents of helm's output, each with the template that its `# Source:` line names.
pub(super) fn sourced_documents(output: &str) -> impl Iterator<Item = (Option<&str>, &str)> {
    let texts = document_ranges(output).into_iter().map(|range| &output[range]);
    texts.map(|text| (text.lines().find_map(|line| line.strip_prefix(SOURCE)), text))
}

/// The manifests in the output of the template `source`.
pub(super) fn split(trace: &Trace, text: &TracedText, source: &str, chart: FileId) -> Result<Vec<Manifest>> {
    let source: Arc<str> = source.into();
    let mut manifests = Vec::new();
    for range in document_ranges(text.as_str()) {
        let documents = trace.load_part(text, range.clone(), chart)?;
        documents.first().map(check_head).transpose()?;
        if let Some(purpose) = purpose_of(&documents) {
            let text = text.as_str()[range].into();
            manifests.push(Manifest { source: source.clone(), purpose, chart, documents: documents.into(), text });
        }
    }
    Ok(manifests)
}

/// Helm reads these few fields of every document, and refuses the release if one has the wrong type.
fn check_head(document: &Node) -> Result<()> {
    if !document.is_map() {
        return Err(not_an_object(document));
    }
    let wrong = |name: &str, node: &Node, needed: &str| {
        Problem::error(Code::NotAnObject, format!("{name} is {}, and {needed} is needed", node.kind_name()))
            .at(node.at)
            .hint("check its indent and quotes")
    };
    for path in [&["metadata"][..], &["metadata", "annotations"]] {
        if let Some(node) = document.dig(path).filter(|node| !node.is_map() && !node.is_null()) {
            return Err(wrong(&path.join("."), node, "a map"));
        }
    }
    let named = [&["apiVersion"][..], &["kind"], &["metadata", "name"]]
        .into_iter()
        .filter_map(|path| Some((*path.last()?, document.dig(path)?)));
    let annotations = document.dig(&["metadata", "annotations"]).map_or(&[][..], Node::entries);
    let mut strings = named.chain(annotations.iter().map(|entry| (entry.key.text.as_str(), &entry.value)));
    strings
        .find(|(_, node)| node.as_scalar().is_none())
        .map_or(Ok(()), |(name, node)| Err(wrong(name, node, "a string")))
}

/// `None` for a hook that Helm does not know, which it drops.
pub(super) fn purpose_of(documents: &[Node]) -> Option<Purpose> {
    let annotations = documents.first().and_then(|document| document.dig(&["metadata", "annotations"]));
    let listed = annotations.map_or(&[][..], Node::entries).iter().rfind(|entry| entry.key.text == "helm.sh/hook");
    let Some(listed) = listed else { return Some(Purpose::Resource) };
    let hooks: Vec<String> = listed.value.text().split(',').map(|hook| hook.trim().to_lowercase()).collect();
    let purpose = if hooks.iter().any(|hook| hook.starts_with("test")) { Purpose::Test } else { Purpose::Hook };
    hooks.iter().all(|hook| HOOKS.contains(&hook.as_str())).then_some(purpose)
}

pub(super) fn in_install_order<'a>(manifests: impl Iterator<Item = &'a Manifest>, release: &Release) -> Vec<Manifest> {
    let is_wanted = |own: &&Manifest| match own.purpose {
        Purpose::Hook => !release.no_hooks,
        Purpose::Test => !release.no_hooks && !release.skip_tests,
        _ => true,
    };
    let mut wanted: Vec<&Manifest> = manifests.filter(is_wanted).collect();
    wanted.sort_by_cached_key(|own| {
        let rank = INSTALL_ORDER.iter().position(|kind| *kind == own.kind());
        (own.purpose != Purpose::Resource, rank.unwrap_or(usize::MAX), own.kind(), &own.source)
    });
    wanted.into_iter().cloned().collect()
}

/// The files in each chart's `crds/`, which are not templates.
pub(super) fn definitions(context: HelmContext, charts: &[(String, &Installed)]) -> Result<Vec<Manifest>> {
    let mut manifests = Vec::new();
    for (path, installed) in charts {
        for own in installed.chart.files.iter().filter(|own| own.name.starts_with("crds/")) {
            if ![".yaml", ".yml", ".json"].iter().any(|ending| own.name.to_lowercase().ends_with(ending)) {
                continue;
            }
            let read = || Ok((yaml::load(&own.file, Dialect::Standard)?.into(), text_of_bytes(&own.file.bytes).into()));
            let (documents, text) = context.cache.definitions.parsed(own.file.id, &own.file, read)?;
            let source = format!("{path}/{}", own.name).into();
            manifests.push(Manifest {
                source,
                purpose: Purpose::Definition,
                chart: installed.chart.file,
                documents,
                text,
            });
        }
    }
    Ok(manifests)
}
