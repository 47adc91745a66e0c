//! API versions that Kubernetes no longer serves. The releases are those of its deprecation guide.

use super::Release;
use super::faults::Faults;
use crate::objects::{Gvk, Object};
use crate::trace::{Code, Problem};

/// The version, its kinds (all of them if empty), the first release without them, and the version to use.
type Removal = (&'static str, &'static [&'static str], u32, &'static str);

const REMOVALS: &[Removal] = &[
    ("extensions/v1beta1", &["DaemonSet", "Deployment", "ReplicaSet"], 16, "apps/v1"),
    ("extensions/v1beta1", &["NetworkPolicy"], 16, "networking.k8s.io/v1"),
    ("extensions/v1beta1", &["PodSecurityPolicy"], 16, ""),
    ("apps/v1beta1", &[], 16, "apps/v1"),
    ("apps/v1beta2", &[], 16, "apps/v1"),
    ("batch/v2alpha1", &["CronJob"], 21, "batch/v1"),
    ("admissionregistration.k8s.io/v1beta1", WEBHOOKS, 22, "admissionregistration.k8s.io/v1"),
    ("apiextensions.k8s.io/v1beta1", &[], 22, "apiextensions.k8s.io/v1"),
    ("apiregistration.k8s.io/v1beta1", &[], 22, "apiregistration.k8s.io/v1"),
    ("authentication.k8s.io/v1beta1", &["TokenReview"], 22, "authentication.k8s.io/v1"),
    ("authorization.k8s.io/v1beta1", &[], 22, "authorization.k8s.io/v1"),
    ("certificates.k8s.io/v1beta1", &["CertificateSigningRequest"], 22, "certificates.k8s.io/v1"),
    ("coordination.k8s.io/v1beta1", &["Lease"], 22, "coordination.k8s.io/v1"),
    ("extensions/v1beta1", &["Ingress"], 22, "networking.k8s.io/v1"),
    ("networking.k8s.io/v1beta1", &["Ingress", "IngressClass"], 22, "networking.k8s.io/v1"),
    ("rbac.authorization.k8s.io/v1beta1", &[], 22, "rbac.authorization.k8s.io/v1"),
    ("scheduling.k8s.io/v1beta1", &["PriorityClass"], 22, "scheduling.k8s.io/v1"),
    ("storage.k8s.io/v1beta1", &["CSIDriver", "CSINode", "StorageClass", "VolumeAttachment"], 22, "storage.k8s.io/v1"),
    ("autoscaling/v2beta1", &[], 25, "autoscaling/v2"),
    ("batch/v1beta1", &[], 25, "batch/v1"),
    ("discovery.k8s.io/v1beta1", &[], 25, "discovery.k8s.io/v1"),
    ("events.k8s.io/v1beta1", &[], 25, "events.k8s.io/v1"),
    ("node.k8s.io/v1beta1", &[], 25, "node.k8s.io/v1"),
    ("policy/v1beta1", &["PodDisruptionBudget"], 25, "policy/v1"),
    ("policy/v1beta1", &["PodSecurityPolicy"], 25, ""),
    ("autoscaling/v2beta2", &[], 26, "autoscaling/v2"),
    ("flowcontrol.apiserver.k8s.io/v1beta1", &[], 26, "flowcontrol.apiserver.k8s.io/v1"),
    ("storage.k8s.io/v1beta1", &["CSIStorageCapacity"], 27, "storage.k8s.io/v1"),
    ("flowcontrol.apiserver.k8s.io/v1beta2", &[], 29, "flowcontrol.apiserver.k8s.io/v1"),
    ("flowcontrol.apiserver.k8s.io/v1beta3", &[], 32, "flowcontrol.apiserver.k8s.io/v1"),
];
const WEBHOOKS: &[&str] = &["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"];

pub fn find(gvk: &Gvk) -> Option<&'static Removal> {
    REMOVALS.iter().find(|(api_version, kinds, ..)| {
        api_version.split_once('/') == Some((&gvk.group, &gvk.version))
            && (kinds.is_empty() || kinds.contains(&gvk.kind.as_str()))
    })
}

/// Tells whether there was something to report.
pub fn report<'a>(object: &'a Object, release: Release, faults: &mut Faults<'a>) -> bool {
    let Some(&(api_version, _, since, replacement)) = find(&object.id().gvk) else { return false };
    let Some(node) = object.root().get("apiVersion").filter(|_| release.0 >= since) else { return false };
    let message = format!("Kubernetes {} and later do not serve {} in {api_version}", Release(since), object.kind());
    faults.add(node, Problem::warning(Code::RemovedApi, message)).hint(match replacement {
        "" => "label the namespace for Pod Security admission instead".to_owned(),
        replacement => format!("use {replacement}"),
    });
    true
}
