//! Holds the objects that are deployed to what the API server accepts.

mod catalog;
mod clusters;
mod memo;
mod substitutions;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use catalog::{Catalog, Lookup};
pub use clusters::{ClusterId, Clusters};
pub use memo::Memo;
use rayon::prelude::*;

use super::{Options, Repository};
use crate::objects::{Id, Object};
use crate::render::{Output, Render, Target};
use crate::schema::{self, Fault, Release};
use crate::trace::{Code, Problem};
use crate::yaml::Node;

/// The groups of objects that configure a tool, and never reach a cluster. Their subgroups count too.
const TOOL_GROUPS: [&str; 17] = [
    "apiserver.config.k8s.io",
    "audit.k8s.io",
    "backstage.io",
    "eksctl.io",
    "imgpkg.carvel.dev",
    "k3d.io",
    "kapp.k14s.io",
    "kbld.k14s.io",
    "kind.x-k8s.io",
    "kpt.dev",
    "kubeadm.k8s.io",
    "kubelet.config.k8s.io",
    "kubescheduler.config.k8s.io",
    "kustomize.config.k8s.io",
    "skaffold",
    "tanka.dev",
    "vendir.k14s.io",
];

/// What validation left open.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Gaps {
    /// The kinds with no schema at hand, each as `Kind.group`.
    pub kinds_without_schema: BTreeSet<String>,
    /// Whether an object was held to a CRD, whose CEL rules are not run.
    pub used_crds: bool,
    /// The releases that were asked for, and whose schemas are not built in.
    pub unknown_releases: BTreeSet<Release>,
}

/// A target whose output goes to a cluster as it is.
#[derive(Clone, Copy)]
pub struct Deployed<'a> {
    pub target: &'a Target,
    pub output: &'a Output,
    pub cluster: ClusterId<'a>,
}

impl<'a> Deployed<'a> {
    pub fn of(render: &'a Render, clusters: &Clusters<'a>) -> Option<Self> {
        Some(Self { target: &render.target, output: render.outcome.as_ref().ok()?, cluster: clusters.of(render) })
    }
}

/// A fault in an object of a target.
#[derive(Clone, Debug)]
pub struct Mark {
    pub target: Target,
    pub object: Id,
    pub fault: Fault,
}

impl Mark {
    pub(super) fn all(target: &Target, object: &Object, faults: Vec<Fault>) -> impl Iterator<Item = Self> {
        faults.into_iter().map(|fault| Self { target: target.clone(), object: object.id().clone(), fault })
    }
}

pub struct Validation {
    pub marks: Vec<Mark>,
    /// What is wrong with the settings that validation reads.
    pub problems: Vec<Problem>,
    pub gaps: Gaps,
}

pub fn run(deployed: &[Deployed], renders: &[&Render], repository: &Repository, options: &Options) -> Validation {
    let (catalog, mut problems) = Catalog::new(deployed, renders, repository, options);
    let mut gaps = Gaps::default();
    let mut work = Vec::new();
    for own @ Deployed { target, output, .. } in deployed {
        let release = release_of(target, options).unwrap_or_else(|problem| {
            problems.push(problem);
            Release::default()
        });
        gaps.unknown_releases.extend((release != release.nearest_known()).then_some(release));
        work.extend(output.objects.iter().filter(|object| is_judged(object)).map(|object| (own, object, release)));
    }
    let judge = |(own, object, release): &(&Deployed, &Object, Release)| {
        let verdict = |object: &Object| validate(object, *release, catalog.find(&object.id().gvk, own), &options.memo);
        let (mut faults, judged_by) = verdict(object);
        faults.extend(substitutions::changed_types(object, |variant| verdict(variant).0));
        (faults, judged_by)
    };
    let verdicts: Vec<_> = work.par_iter().with_min_len(16).map(judge).collect();
    options.memo.forget_unused();

    let mut marks = Vec::new();
    for ((Deployed { target, .. }, object, _), (faults, judged_by)) in work.into_iter().zip(verdicts) {
        marks.extend(Mark::all(target, object, faults));
        let gvk = &object.id().gvk;
        match judged_by {
            _ if !target.path.starts_with(repository.scope) => {}
            JudgedBy::Table => {}
            JudgedBy::Crd => gaps.used_crds = true,
            JudgedBy::Metadata => {
                gaps.kinds_without_schema.insert(format!("{}.{}", gvk.kind, gvk.group).trim_end_matches('.').into());
            }
        }
    }
    Validation { marks, problems, gaps }
}

enum JudgedBy {
    Table,
    Crd,
    Metadata,
}

fn validate(object: &Object, release: Release, lookup: Lookup, memo: &Memo) -> (Vec<Fault>, JudgedBy) {
    let by_schema = |own| memo.get(object, own, release, || Some(schema::validate_custom(object, own, release)));
    match lookup {
        Lookup::Builtin => match memo.get(object, None, release, || schema::validate_builtin(object, release)) {
            Some(faults) => (faults, JudgedBy::Table),
            None => (schema::validate_custom(object, None, release), JudgedBy::Metadata),
        },
        // Where targets disagree about a CRD, the object gets the benefit of the doubt.
        Lookup::Schemas(ref schemas) => {
            let verdicts = schemas.iter().filter_map(|own| by_schema(Some(own)));
            (verdicts.min_by_key(Vec::len).unwrap_or_default(), JudgedBy::Crd)
        }
        Lookup::Unserved(definition) => (vec![definition.unserved(&object.id().gvk, object.root())], JudgedBy::Crd),
        Lookup::Unknown => (by_schema(None).unwrap_or_default(), JudgedBy::Metadata),
    }
}

/// An encrypted object, or one whose type or data is not known yet, is not what the cluster gets.
pub fn is_judged(object: &Object) -> bool {
    let root = object.root();
    let gvk = &object.id().gvk;
    let is_own_group =
        |group: &&str| gvk.group.strip_suffix(group).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'));
    let mut annotations = root.dig(&["metadata", "annotations"]).into_iter().flat_map(Node::entries);
    let awaits_data = root.get("data").is_none() && annotations.any(|own| own.key.text.ends_with("/copyFrom"));
    root.get("sops").is_none()
        && !awaits_data
        && root
            .dig(&["metadata", "annotations", "config.kubernetes.io/local-config"])
            .is_none_or(|is| is.text() == "false")
        && !TOOL_GROUPS.iter().any(is_own_group)
        && ![&gvk.group, &gvk.version, &gvk.kind].iter().any(|part| schema::is_unknown(part))
}

fn release_of(target: &Target, options: &Options) -> Result<Release, Problem> {
    if let Some(release) = options.kube_version {
        return Ok(release);
    }
    let spelling = target.spelled_from(&options.root);
    let Some(text) = options.settings.for_target(&spelling).kube_version else { return Ok(Release::default()) };
    text.parse().map_err(|hint| {
        let node =
            options.settings.target_node(&spelling, &["kubeVersion"]).or(options.settings.node(&["kubeVersion"]));
        Problem::error(Code::Settings, format!("{text} is not a version of Kubernetes"))
            .at(node.and_then(|node| node.at))
            .hint(hint)
    })
}

impl Gaps {
    /// A sentence for each gap.
    pub fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        for release in &self.unknown_releases {
            let nearest = release.nearest_known();
            notes
                .push(format!("the schemas of Kubernetes {release} are not built in, so those of {nearest} were used"));
        }
        if !self.kinds_without_schema.is_empty() {
            let kinds: Vec<_> = self.kinds_without_schema.iter().map(String::as_str).collect();
            notes.push(format!("with no schema at hand, only the metadata was checked of {}", kinds.join(", ")));
        }
        if self.used_crds || !self.kinds_without_schema.is_empty() {
            notes.push("the CEL rules of custom resources are not run".into());
        }
        notes
    }
}
