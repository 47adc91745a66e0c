//! The server's rules that span several fields. Each runs on a value of one type, once that has the right shape.

mod access;
mod data;
mod extensions;
mod metadata;
mod network;
mod pods;
mod workloads;

pub use metadata::{identity, name_syntax};
use rustc_hash::FxHashMap;

use super::Release;
use super::faults::{Faults, is_unknown};
use crate::trace::nearest;
use crate::yaml::{Entry, Node, Typed};

pub type Rule = for<'a> fn(&'a Node, Release, &mut Faults<'a>);

pub fn for_type(name: &str) -> Option<Rule> {
    Some(match name {
        "meta.v1.ObjectMeta" => metadata::annotations_fit,
        "meta.v1.LabelSelectorRequirement" | "core.v1.NodeSelectorRequirement" => metadata::requirement,
        "core.v1.Pod" => pods::pod,
        "core.v1.PodSpec" => pods::spec,
        "core.v1.Container" => pods::container,
        "core.v1.EnvVar" => pods::variable,
        "core.v1.EnvVarSource" => pods::variable_source,
        "core.v1.EnvFromSource" => pods::variables_source,
        "core.v1.ObjectFieldSelector" => pods::field_selector,
        "core.v1.ResourceFieldSelector" => pods::resource_selector,
        "core.v1.Probe" | "core.v1.LifecycleHandler" => pods::handler,
        "core.v1.ResourceRequirements" => pods::resources,
        "core.v1.SecurityContext" => pods::security,
        "core.v1.Toleration" => pods::toleration,
        "core.v1.Volume" => pods::volume,
        "apps.v1.DeploymentSpec" | "apps.v1.DaemonSetSpec" | "apps.v1.ReplicaSetSpec" | "apps.v1.StatefulSetSpec" => {
            workloads::controller
        }
        "apps.v1.DeploymentStrategy" | "apps.v1.StatefulSetUpdateStrategy" => workloads::strategy,
        "apps.v1.RollingUpdateDeployment" => workloads::rolling_update,
        "batch.v1.JobSpec" => workloads::job,
        "batch.v1.CronJobSpec" => workloads::cron_job,
        "policy.v1.PodDisruptionBudgetSpec" => workloads::disruption_budget,
        "autoscaling.v1.HorizontalPodAutoscalerSpec" | "autoscaling.v2.HorizontalPodAutoscalerSpec" => {
            workloads::autoscaler
        }
        "autoscaling.v2.MetricSpec" => workloads::metric,
        "autoscaling.v2.MetricTarget" => workloads::metric_target,
        "core.v1.ConfigMap" => data::config_map,
        "core.v1.Secret" => data::secret,
        "core.v1.PersistentVolumeClaimSpec" => data::claim,
        "core.v1.PersistentVolumeSpec" => data::volume,
        "core.v1.ResourceQuotaSpec" => data::quota,
        "core.v1.LimitRangeItem" => data::limits,
        "core.v1.ServiceSpec" => network::service,
        "networking.v1.IngressSpec" => network::ingress,
        "networking.v1.HTTPIngressPath" => network::ingress_path,
        "networking.v1.IngressBackend" => network::ingress_backend,
        "networking.v1.ServiceBackendPort" => network::backend_port,
        "networking.v1.NetworkPolicyPeer" => network::peer,
        "rbac.v1.PolicyRule" => access::policy_rule,
        "rbac.v1.Subject" => access::subject,
        "rbac.v1.ClusterRoleBinding" => access::cluster_binding,
        "admissionregistration.v1.WebhookClientConfig" | "apiextensions.v1.WebhookClientConfig" => {
            extensions::webhook_client
        }
        "admissionregistration.v1.MutatingWebhookConfiguration"
        | "admissionregistration.v1.ValidatingWebhookConfiguration" => extensions::webhooks,
        "apiextensions.v1.CustomResourceDefinition" => extensions::definition,
        _ => return None,
    })
}

pub fn integer(node: &Node) -> Option<i64> {
    match node.as_scalar()?.typed() {
        Typed::Int(number) => number.try_into().ok(),
        _ => None,
    }
}

/// Go does not tell an empty text or list from an absent one. An empty map is a value with no fields set.
pub fn has_value(node: &Node) -> bool {
    node.is_map() || !node.items().is_empty() || node.as_str().is_some_and(|text| !text.is_empty())
}

/// The field, if it [has a value](has_value).
fn given<'a>(parent: &'a Node, key: &str) -> Option<&'a Node> {
    parent.get(key).filter(|node| has_value(node))
}

/// Of two fields that clash, the one to blame: the first, unless only the second was written by a later layer.
fn later<'a>(first: &'a Node, second: &'a Node) -> (&'a Node, &'a Node) {
    if first.write.is_none() && second.write.is_some() { (second, first) } else { (first, second) }
}

fn at_most_one<'a>(parent: &'a Node, keys: &[&str], faults: &mut Faults<'a>) {
    let mut set =
        parent.entries().iter().filter(|entry| keys.contains(&entry.key.text.as_str()) && has_value(&entry.value));
    let Some((first, second)) = set.next().zip(set.next()) else { return };
    let (blamed, other) = later(&second.value, &first.value);
    faults.invalid(blamed, format!("`{}` and `{}` cannot both be set", first.key.text, second.key.text));
    faults.related(other.at, "the other one");
    if blamed.write.is_some() {
        faults.hint("a patch adds to what is there; set the other one to null to take it away");
    }
}

fn at_least_one<'a>(parent: &'a Node, keys: &[&str], faults: &mut Faults<'a>) {
    if !keys.iter().any(|key| given(parent, key).is_some()) {
        faults.lacks(parent, keys, format!("one of `{}` is required here", keys.join("`, `")));
    }
}

fn exactly_one<'a>(parent: &'a Node, keys: &[&str], faults: &mut Faults<'a>) {
    at_least_one(parent, keys, faults);
    at_most_one(parent, keys, faults);
}

/// The entry whose key is a slip for `key`.
fn misspelling<'a>(map: &'a Node, key: &str) -> Option<&'a Entry> {
    map.entries().iter().find(|entry| strsim::damerau_levenshtein(&entry.key.text, key) == 1)
}

/// The keys of a map of resources are `standard` ones, or have a domain.
fn resource_names<'a>(amounts: &'a Node, standard: &[&str], faults: &mut Faults<'a>) {
    for entry in amounts.entries() {
        let name = entry.key.text.as_str();
        if standard.contains(&name) || name.contains("hugepages-") || name.contains('/') || is_unknown(name) {
            continue;
        }
        faults.invalid_key(entry, format!("`{name}` is not a resource here")).hint(
            match nearest(name, standard).first() {
                Some(near) => format!("did you mean `{near}`?"),
                None => "any but a standard one needs a domain, as in nvidia.com/gpu".into(),
            },
        );
    }
}

fn require<'a>(parent: &'a Node, key: &str, faults: &mut Faults<'a>) {
    if given(parent, key).is_none() {
        faults.missing(parent, key);
    }
}

/// Reports each of `items` whose `key` an earlier one has too. `plural` names the items.
fn unique<'a>(items: impl IntoIterator<Item = &'a Node>, key: &str, plural: &str, faults: &mut Faults<'a>) {
    let mut seen: FxHashMap<&str, &Node> = FxHashMap::default();
    for value in items.into_iter().filter_map(|item| given(item, key)) {
        if let Some(first) = seen.insert(value.text(), value) {
            let (blamed, other) = later(value, first);
            faults.invalid(blamed, format!("two {plural} have this `{key}`")).related(other.at, "the other one");
        }
    }
}
