//! The build environment: the `ARGOCD_APP_…` variables that an Application's options may use.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::member::Member;
use super::source::SourceTree;
use crate::render::Job;
use crate::trace::{Action, Cause};
use crate::yaml::fields::section;
use crate::yaml::{FieldPath, Node, Pen, Source};

/// What Go's `os.Expand` takes for a reference. A digit or a shell's special character is a whole name.
static REFERENCE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$(?:\{([^}]*)\}|([-*#$@!?0-9]|[A-Za-z0-9_]+))").expect("the pattern is valid"));

const PREFIX: &str = "ARGOCD_APP_";
const NAMES: [&str; 9] = [
    "NAME",
    "NAMESPACE",
    "PROJECT_NAME",
    "REVISION",
    "REVISION_SHORT",
    "REVISION_SHORT_8",
    "SOURCE_REPO_URL",
    "SOURCE_PATH",
    "SOURCE_TARGET_REVISION",
];

pub struct Environment<'a> {
    pub application: &'a Member,
    pub source: &'a Node,
    pub tree: &'a SourceTree,
}

impl Environment<'_> {
    /// Each variable's name and value.
    pub fn all(&self, job: &Job) -> Vec<(String, Node)> {
        NAMES.iter().filter_map(|name| Some((format!("{PREFIX}{name}"), self.get(job, name)?.node))).collect()
    }

    /// A string with its references filled in. As in Argo CD, `$$` gives `$` and an unknown name gives nothing.
    pub fn expand(&self, job: &Job, node: &Node) -> Node {
        let mut sources = Vec::new();
        let mut names = Vec::new();
        let text = REFERENCE.replace_all(node.text(), |found: &Captures| {
            let name = found.get(1).or(found.get(2)).map_or("", |name| name.as_str());
            names.push(format!("${name}"));
            let source = name.strip_prefix(PREFIX).and_then(|name| self.get(job, name));
            let value =
                source.as_ref().map_or(if name == "$" { "$" } else { "" }, |source| source.node.text()).to_owned();
            sources.extend(source);
            value
        });
        if text == node.text() {
            return node.clone();
        }
        let cause = Cause::detailed(Action::Substitution, self.application.layer(), node.at, names.join(" "));
        Pen::new(cause).record(Some(node.clone()), Node::string(text.as_ref(), node.at), &sources)
    }

    fn get(&self, job: &Job, name: &str) -> Option<Source> {
        let root = self.application.object.root();
        let field = |keys: &[&str]| (FieldPath::of_keys(keys), root.dig(keys).cloned());
        let of_source = |key| (FieldPath::of_keys(&["spec", "source", key]), self.source.get(key).cloned());
        let revision = |length: usize| {
            let commit: String = self.tree.commit(job).chars().take(length).collect();
            let at = section(self.source, "targetRevision").at;
            (FieldPath::of_keys(&["status", "sync", "revision"]), Some(Node::string(commit, at)))
        };
        let (field, node) = match name {
            "NAME" => field(&["metadata", "name"]),
            "NAMESPACE" => field(&["spec", "destination", "namespace"]),
            "PROJECT_NAME" => field(&["spec", "project"]),
            "REVISION" => revision(usize::MAX),
            "REVISION_SHORT" => revision(7),
            "REVISION_SHORT_8" => revision(8),
            "SOURCE_REPO_URL" => of_source("repoURL"),
            "SOURCE_PATH" => of_source("path"),
            "SOURCE_TARGET_REVISION" => of_source("targetRevision"),
            _ => return None,
        };
        let node = node.filter(|node| !node.is_null()).unwrap_or_else(|| Node::string("", None));
        Some(Source { object: self.application.object.id().label(), field, node })
    }
}
