//! The kinds of Kubernetes 1.21: their scopes, and the lists in them that merge.

use super::{Gvk, Schema, Shape, ShapeId};

/// A group, its versions, its namespaced kinds, and its cluster-scoped kinds.
const KINDS: &[(&str, &str, &str, &str)] = &[
    (
        "",
        "v1",
        "Binding ConfigMap Endpoints Event LimitRange PersistentVolumeClaim Pod PodTemplate ReplicationController \
         ResourceQuota Secret Service ServiceAccount",
        "ComponentStatus Namespace Node NodeProxyOptions PersistentVolume",
    ),
    ("admissionregistration.k8s.io", "v1 v1beta1", "", "MutatingWebhookConfiguration ValidatingWebhookConfiguration"),
    ("apiextensions.k8s.io", "v1 v1beta1", "", "CustomResourceDefinition"),
    ("apiregistration.k8s.io", "v1 v1beta1", "", "APIService"),
    ("apps", "v1", "ControllerRevision DaemonSet Deployment ReplicaSet StatefulSet", ""),
    ("authentication.k8s.io", "v1", "TokenRequest", ""),
    ("authentication.k8s.io", "v1 v1beta1", "TokenReview", ""),
    (
        "authorization.k8s.io",
        "v1 v1beta1",
        "LocalSubjectAccessReview SelfSubjectAccessReview SelfSubjectRulesReview SubjectAccessReview",
        "",
    ),
    ("autoscaling", "v1", "Scale", ""),
    ("autoscaling", "v1 v2beta1 v2beta2", "HorizontalPodAutoscaler", ""),
    ("batch", "v1", "Job", ""),
    ("batch", "v1 v1beta1", "CronJob", ""),
    ("certificates.k8s.io", "v1 v1beta1", "", "CertificateSigningRequest"),
    ("coordination.k8s.io", "v1 v1beta1", "Lease", ""),
    ("discovery.k8s.io", "v1 v1beta1", "EndpointSlice", ""),
    ("events.k8s.io", "v1 v1beta1", "Event", ""),
    ("extensions", "v1beta1", "Ingress", ""),
    ("flowcontrol.apiserver.k8s.io", "v1beta1", "", "FlowSchema PriorityLevelConfiguration"),
    ("networking.k8s.io", "v1", "NetworkPolicy", ""),
    ("networking.k8s.io", "v1 v1beta1", "Ingress", "IngressClass"),
    ("node.k8s.io", "v1 v1beta1", "", "RuntimeClass"),
    ("policy", "v1 v1beta1", "PodDisruptionBudget", ""),
    ("policy", "v1beta1", "Eviction", "PodSecurityPolicy"),
    ("rbac.authorization.k8s.io", "v1 v1beta1", "Role RoleBinding", "ClusterRole ClusterRoleBinding"),
    ("scheduling.k8s.io", "v1 v1beta1", "", "PriorityClass"),
    ("storage.k8s.io", "v1 v1beta1", "", "CSIDriver CSINode StorageClass VolumeAttachment"),
    ("storage.k8s.io", "v1beta1", "CSIStorageCapacity", ""),
];

pub(super) fn is_cluster_scoped(gvk: &Gvk) -> bool {
    KINDS.iter().any(|(group, versions, _, cluster)| {
        gvk.group == *group
            && cluster.split_whitespace().any(|kind| gvk.kind == kind)
            && versions.split(' ').any(|version| gvk.version == version)
    })
}

pub(super) fn build() -> Schema {
    let mut types = Types(Schema::default());
    let scalars = types.list(&[], &[]);
    let by_name = types.list(&["name"], &[]);
    let owners = types.list(&["uid"], &[]);
    let metadata = ("metadata", types.map(&[("finalizers", scalars), ("ownerReferences", owners)]));
    let by_type = types.list(&["type"], &[]);
    let status = ("status", types.map(&[("conditions", by_type)]));
    let pod = types.pod_spec(metadata.1, by_name);
    let template = ("template", types.map(&[metadata, ("spec", pod)]));
    let workload = ("spec", types.map(&[template]));

    let mut fields_of = |kind: &str| match kind {
        "DaemonSet" | "Deployment" | "Job" | "ReplicaSet" | "ReplicationController" | "StatefulSet" => {
            vec![workload, status]
        }
        "CronJob" => {
            let job = types.map(&[metadata, workload]);
            vec![("spec", types.map(&[("jobTemplate", job)]))]
        }
        "Pod" => {
            let addresses = types.list(&["ip"], &[]);
            vec![("spec", pod), ("status", types.map(&[("conditions", by_type), ("podIPs", addresses)]))]
        }
        "Service" => {
            let ports = types.list(&["port", "protocol"], &[]);
            vec![("spec", types.map(&[("ports", ports)])), status]
        }
        "Node" => vec![
            ("spec", types.map(&[("podCIDRs", scalars)])),
            ("status", types.map(&[("addresses", by_type), ("conditions", by_type)])),
        ],
        "PodTemplate" => vec![template],
        "ServiceAccount" => vec![("secrets", by_name)],
        "CSINode" => vec![("spec", types.map(&[("drivers", by_name)]))],
        "ComponentStatus" => vec![("conditions", by_type)],
        "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration" => vec![("webhooks", by_name)],
        "APIService" | "Namespace" | "PersistentVolumeClaim" | "PodDisruptionBudget" => vec![status],
        _ => Vec::new(),
    };
    let mut kinds = Vec::new();
    for (group, versions, namespaced, cluster) in KINDS {
        for kind in namespaced.split_whitespace().chain(cluster.split_whitespace()) {
            kinds.push((*group, *versions, kind, [vec![metadata], fields_of(kind)].concat()));
        }
    }
    for (group, versions, kind, fields) in kinds {
        let shape = types.map(&fields);
        for version in versions.split(' ') {
            types.0.set_kind(Gvk { group: group.into(), version: version.into(), kind: kind.into() }, shape);
        }
    }
    types.0
}

struct Types(Schema);

impl Types {
    fn map(&mut self, fields: &[(&str, ShapeId)]) -> ShapeId {
        self.0.add(Shape { fields: fields.iter().map(|(key, id)| ((*key).into(), *id)).collect(), merge_keys: None })
    }

    fn list(&mut self, keys: &[&str], item_fields: &[(&str, ShapeId)]) -> ShapeId {
        let id = self.map(item_fields);
        self.0.shape_mut(id).merge_keys = Some(keys.iter().map(|key| (*key).into()).collect());
        id
    }

    fn pod_spec(&mut self, metadata: ShapeId, by_name: ShapeId) -> ShapeId {
        let container = [
            ("env", by_name),
            ("volumeMounts", self.list(&["mountPath"], &[])),
            ("volumeDevices", self.list(&["devicePath"], &[])),
            ("ports", self.list(&["containerPort", "protocol"], &[])),
        ];
        let containers = self.list(&["name"], &container);
        let claim = self.map(&[("metadata", metadata)]);
        let ephemeral = self.map(&[("volumeClaimTemplate", claim)]);
        let fields = [
            ("containers", containers),
            ("initContainers", containers),
            ("ephemeralContainers", self.list(&["name"], &container[..3])),
            ("volumes", self.list(&["name"], &[("ephemeral", ephemeral)])),
            ("imagePullSecrets", by_name),
            ("hostAliases", self.list(&["ip"], &[])),
            ("topologySpreadConstraints", self.list(&["topologyKey", "whenUnsatisfiable"], &[])),
        ];
        self.map(&fields)
    }
}
