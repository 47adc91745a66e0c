//! What applying a change would do to a cluster beyond the change itself.

use std::str::FromStr;

use super::{Change, FieldChange, ObjectChange, Origin};
use crate::objects::Object;
use crate::render::ApplyPolicy;
use crate::schema::{self, Fault, Release, pod_template, refused_updates, stores_same};
use crate::yaml::FieldPath;

/// Annotations, each with a part of its value in lower case, by which Helm, Flux and Argo CD leave an object behind.
const KEEPS: [(&str, &str); 3] = [
    ("helm.sh/resource-policy", "keep"),
    ("kustomize.toolkit.fluxcd.io/prune", "disabled"),
    ("argocd.argoproj.io/sync-options", "prune=false"),
];
/// Those by which they delete an object and create it again, where others would update it.
const RECREATES: [(&str, &str); 4] = [
    ("helm.sh/hook", ""),
    ("argocd.argoproj.io/hook", ""),
    ("kustomize.toolkit.fluxcd.io/force", "enabled"),
    ("argocd.argoproj.io/sync-options", "force=true"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum RiskCode {
    ImmutableField,
    DeletesData,
    RestartsPods,
}

#[derive(Clone, Debug)]
pub struct Risk {
    pub code: RiskCode,
    /// The one at risk. For a follower of a renamed object, it is not the one under which the risk is listed.
    pub object: Object,
    /// `None` where the whole object goes away.
    pub field: Option<FieldPath>,
    pub message: String,
    pub origin: Origin,
}

impl RiskCode {
    pub const ALL: [Self; 3] = [Self::ImmutableField, Self::DeletesData, Self::RestartsPods];

    /// The `code` of JSON output, and what `--fail-on` takes: part of the public interface.
    pub fn name(self) -> &'static str {
        match self {
            Self::ImmutableField => "immutable-field",
            Self::DeletesData => "deletes-data",
            Self::RestartsPods => "restarts-pods",
        }
    }
}

impl FromStr for RiskCode {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let found = Self::ALL.into_iter().find(|code| code.name() == text);
        found.ok_or_else(|| format!("the risks are {}", Self::ALL.map(Self::name).join(", ")))
    }
}

/// For a change whose fields are not yet folded under renamed objects.
pub(super) fn of(change: &ObjectChange, policy: ApplyPolicy) -> Vec<Risk> {
    let new = &change.object;
    let label = new.id().label();
    let risk = |code, field: Option<FieldPath>, message| {
        let concerns = |own: &&FieldChange| {
            field.as_ref().is_some_and(|field| own.path.0.iter().zip(&field.0).all(|(own, other)| own == other))
        };
        let origin = change.fields.iter().find(concerns).map_or(change.origin, |own| own.origin);
        Risk { code, object: new.clone(), field, message, origin }
    };
    let deletion = |old: &Object, field, how: &str| {
        let loss = data_of(old)?;
        Some(risk(RiskCode::DeletesData, field, format!("{} {how}, which deletes {loss}", old.id().label())))
    };
    let pruning = |old: &Object, field, how: &str| {
        let is_kept = policy.keeps_removed || has_any(old, &KEEPS);
        if is_kept { Vec::new() } else { Vec::from_iter(deletion(old, field, how)) }
    };
    let old = match (change.change, &change.before) {
        (Change::Removed, _) => return pruning(new, None, "goes away"),
        (Change::Changed | Change::Recreated, Some(old)) => old,
        _ => return Vec::new(),
    };
    if old.kind() != new.kind() {
        return pruning(old, Some(FieldPath::of_keys(&["kind"])), "becomes another kind");
    }
    if old.name() != new.name() {
        return pruning(old, Some(FieldPath::of_keys(&["metadata", "name"])), "is renamed");
    }
    if old.id().scope() != new.id().scope() {
        let field = FieldPath::of_keys(&["metadata", "namespace"]);
        return pruning(old, Some(field), "moves to another namespace");
    }

    let mut risks = Vec::new();
    if let Some(key) = changed_release_identity(old, new) {
        let message =
            format!("{label} is uninstalled and installed anew, which deletes any claim that its chart makes");
        risks.push(risk(RiskCode::DeletesData, Some(FieldPath::of_keys(&["spec", key])), message));
    }
    for (field, reason) in refused_updates(old, new) {
        if policy.recreates || has_any(new, &RECREATES) {
            risks.extend(deletion(old, Some(field), "is created anew"));
        } else {
            risks.push(risk(RiskCode::ImmutableField, Some(field), format!("the apply would fail: {reason}")));
        }
    }
    if let Some(((keys, before), (_, after))) = pod_template(old).zip(pod_template(new))
        && rolls_out(new)
        && !stores_same("template", Some(before), Some(after))
    {
        risks.push(risk(
            RiskCode::RestartsPods,
            Some(FieldPath::of_keys(keys)),
            format!("the pods of {label} restart"),
        ));
    }
    risks
}

/// The field by which a Flux HelmRelease now stands for another Helm release.
fn changed_release_identity(old: &Object, new: &Object) -> Option<&'static str> {
    if (new.id().gvk.group.as_str(), new.kind()) != ("helm.toolkit.fluxcd.io", "HelmRelease") {
        return None;
    }
    let identity = |release: &Object| {
        let given = |key| Some(release.root().text_at(&["spec", key])).filter(|text| !text.is_empty());
        let namespace = |key| given(key).unwrap_or(release.id().scope()).to_owned();
        let prefix = given("targetNamespace").map_or(String::new(), |target| format!("{target}-"));
        let name = given("releaseName").map_or(prefix + release.name(), String::from);
        [
            ("targetNamespace", namespace("targetNamespace")),
            ("storageNamespace", namespace("storageNamespace")),
            ("releaseName", name),
        ]
    };
    identity(old).into_iter().zip(identity(new)).find(|(old, new)| old != new).map(|((key, _), _)| key)
}

/// What is lost with an object, in words.
fn data_of(object: &Object) -> Option<&'static str> {
    match (object.id().gvk.group.as_str(), object.kind()) {
        ("", "Namespace") => Some("everything in it"),
        ("", "PersistentVolumeClaim") => Some("its volume, unless that is set to be retained"),
        ("", "PersistentVolume") => Some("the volume, and its data unless that is set to be retained"),
        ("apiextensions.k8s.io", "CustomResourceDefinition") => Some("every object of its kind"),
        _ => None,
    }
}

/// Whether its controller replaces running pods when the template changes.
fn rolls_out(object: &Object) -> bool {
    let spec = |keys: &[&str]| object.root().get("spec").map_or("", |spec| spec.text_at(keys));
    ["Deployment", "StatefulSet", "DaemonSet"].contains(&object.kind())
        && spec(&["updateStrategy", "type"]) != "OnDelete"
        && spec(&["replicas"]) != "0"
        && spec(&["paused"]) != "true"
}

/// Flux reads its marks from labels too, and its kustomize-controller does not know Helm's.
fn has_any(object: &Object, marks: &[(&str, &str)]) -> bool {
    let value = |holder: &str, key: &str| object.root().dig(&["metadata", holder, key]);
    let is_built_by_flux = value("labels", "kustomize.toolkit.fluxcd.io/name").is_some();
    marks.iter().filter(|(key, _)| !is_built_by_flux || !key.starts_with("helm.sh/")).any(|(key, part)| {
        let label = value("labels", key).filter(|_| key.contains("fluxcd.io/"));
        value("annotations", key).into_iter().chain(label).any(|value| value.text().to_lowercase().contains(part))
    })
}

/// What the API server would refuse in a built-in object, and did not before the change.
pub fn new_faults(change: &ObjectChange) -> Vec<Fault> {
    let faults = |object: &Object| {
        let builtin = schema::is_builtin(&object.id().gvk).then(|| schema::validate_builtin(object, Release::NEWEST));
        builtin.flatten().unwrap_or_default()
    };
    let known = change.before.as_ref().map(faults).unwrap_or_default();
    let mut found = faults(&change.object);
    found.retain(|own| known.iter().all(|old| old.field != own.field));
    found
}
