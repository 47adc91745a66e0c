//! The field specs that kustomize 5.8.1 starts from.

use rustc_hash::FxHashMap;

use super::{FieldSpec, NameReference, Specs, Table};
use crate::objects::Gvk;

/// The kinds that run pods, and the way to each one's pod spec.
const PODS: &[(&str, &str)] = &[
    ("Pod", "spec"),
    ("PodTemplate", "template/spec"),
    ("CronJob", "spec/jobTemplate/spec/template/spec"),
    ("DaemonSet", "spec/template/spec"),
    ("Deployment", "spec/template/spec"),
    ("Job", "spec/template/spec"),
    ("ReplicaSet", "spec/template/spec"),
    ("ReplicationController", "spec/template/spec"),
    ("StatefulSet", "spec/template/spec"),
];

/// `Kind`, `group:Kind`, `:Kind:version` or `group:Kind:version`; `*` is any kind.
fn gvk(text: &str) -> Gvk {
    let (group, rest) = text.split_once(':').unwrap_or(("", text));
    let (kind, version) = rest.split_once(':').unwrap_or((rest, ""));
    Gvk { group: group.into(), version: version.into(), kind: kind.trim_matches('*').into() }
}

/// Each path for each of the kinds, both lists divided by spaces. A path that ends in `!` is created where missing.
fn each(kinds: &str, paths: &str) -> Vec<FieldSpec> {
    let spec = |path: &str| FieldSpec::new(Gvk::default(), path.trim_end_matches('!'), path.ends_with('!'), None);
    let specs: Vec<_> = paths.split_ascii_whitespace().map(spec).collect();
    kinds.split_ascii_whitespace().flat_map(|kind| for_kind(gvk(kind), &specs)).collect()
}

fn for_kind(gvk: Gvk, specs: &[FieldSpec]) -> impl Iterator<Item = FieldSpec> {
    specs.iter().map(move |spec| spec.for_kind(gvk.clone()))
}

/// Paths inside the pod spec of each kind. A leading `*` stands for both containers and init containers.
fn in_pods(kinds: &str, paths: &str) -> Vec<FieldSpec> {
    let below = |pod: &str| {
        let mut whole = String::new();
        for path in paths.split_ascii_whitespace() {
            match path.strip_prefix('*') {
                Some(rest) => whole.extend([pod, "/containers", rest, " ", pod, "/initContainers", rest, " "]),
                None => whole.extend([pod, "/", path, " "]),
            }
        }
        each("*", &whole)
    };
    // Every run of overlens builds these tables, so the kinds with one way to their pods share its parsed paths.
    let mut specs = Vec::new();
    let mut parsed = FxHashMap::default();
    for gvk in kinds.split_ascii_whitespace().map(gvk) {
        let pod = PODS.iter().find(|(name, _)| gvk.kind == *name).map_or("", |(_, pod)| pod);
        specs.extend(for_kind(gvk, parsed.entry(pod).or_insert_with(|| below(pod))));
    }
    specs
}

pub(super) fn specs() -> Specs {
    let namespace = [
        each("Namespace", "metadata/name!"),
        each("apiregistration.k8s.io:APIService", "spec/service/namespace!"),
        each("apiextensions.k8s.io:CustomResourceDefinition", "spec/conversion/webhook/clientConfig/service/namespace"),
    ];
    let images = "spec/containers[]/image! spec/initContainers[]/image! spec/volumes[]/image/reference! \
                  spec/template/spec/containers[]/image! spec/template/spec/initContainers[]/image! \
                  spec/template/spec/volumes[]/image/reference!";
    let template_labels = [
        templates("labels", "apps:StatefulSet"),
        each("apps:StatefulSet", "spec/volumeClaimTemplates[]/metadata/labels!"),
    ]
    .concat();
    let tables = [
        (Table::Prefix, each("*", "metadata/name")),
        (Table::Suffix, each("*", "metadata/name")),
        (Table::Namespace, namespace.concat()),
        (Table::CommonLabels, [selectors(), template_labels.clone()].concat()),
        (Table::TemplateLabels, template_labels),
        (Table::Annotations, templates("annotations", "StatefulSet")),
        (Table::Vars, vars()),
        (Table::Images, each("*", images)),
        (Table::Replicas, each("Deployment ReplicationController ReplicaSet StatefulSet", "spec/replicas!")),
    ];
    Specs::new(tables, name_references())
}

/// An object's own labels or annotations, and those of its templates.
fn templates(map: &str, stateful_set: &str) -> Vec<FieldSpec> {
    let workloads = format!(":ReplicationController:v1 Deployment ReplicaSet DaemonSet {stateful_set} batch:Job");
    [
        each("*", &format!("metadata/{map}!")),
        each(&workloads, &format!("spec/template/metadata/{map}!")),
        each(
            "batch:CronJob",
            &format!("spec/jobTemplate/metadata/{map}! spec/jobTemplate/spec/template/metadata/{map}!"),
        ),
    ]
    .concat()
}

fn selectors() -> Vec<FieldSpec> {
    let terms = ["podAffinity", "podAntiAffinity"].map(|rule| {
        format!(
            "affinity/{rule}/preferredDuringSchedulingIgnoredDuringExecution/podAffinityTerm/labelSelector/matchLabels \
             affinity/{rule}/requiredDuringSchedulingIgnoredDuringExecution/labelSelector/matchLabels "
        )
    });
    [
        each(":Service:v1 :ReplicationController:v1", "spec/selector!"),
        each("Deployment ReplicaSet DaemonSet apps:StatefulSet", "spec/selector/matchLabels!"),
        in_pods("apps:Deployment apps:StatefulSet", &(terms.concat() + "topologySpreadConstraints/labelSelector/matchLabels")),
        each("batch:Job policy:PodDisruptionBudget", "spec/selector/matchLabels"),
        each("batch:CronJob", "spec/jobTemplate/spec/selector/matchLabels"),
        each(
            "networking.k8s.io:NetworkPolicy",
            "spec/podSelector/matchLabels spec/ingress/from/podSelector/matchLabels spec/egress/to/podSelector/matchLabels",
        ),
    ]
    .concat()
}

fn vars() -> Vec<FieldSpec> {
    [
        in_pods(
            "CronJob DaemonSet Deployment Job Pod ReplicaSet StatefulSet",
            "*/args */command */env/value */volumeMounts/mountPath",
        ),
        in_pods("DaemonSet Deployment Job Pod ReplicaSet", "volumes/nfs/server"),
        // Kustomize's own path, though a CronJob has its volumes one level deeper.
        each("CronJob", "spec/jobTemplate/spec/template/volumes/nfs/server"),
        each("Deployment", "spec/template/metadata/annotations"),
        each("Ingress", "spec/rules/host spec/tls/hosts spec/tls/secretName"),
        each("Service", "spec/ports/port spec/ports/targetPort"),
        each("StatefulSet", "spec/volumeClaimTemplates/spec/nfs/server"),
        each("PersistentVolume", "spec/nfs/server"),
        each("*", "metadata/labels metadata/annotations"),
    ]
    .concat()
}

fn name_references() -> Vec<NameReference> {
    const MOUNTERS: &str = ":Pod:v1 PodTemplate Deployment ReplicaSet DaemonSet StatefulSet Job CronJob";
    const RUNNERS: &str = "Pod StatefulSet Deployment ReplicationController CronJob Job DaemonSet";
    const BINDINGS: &str = "rbac.authorization.k8s.io:RoleBinding rbac.authorization.k8s.io:ClusterRoleBinding";
    let to = |referent: &str, fields: &[Vec<FieldSpec>]| NameReference {
        referent: gvk(referent),
        fields: fields.concat().into(),
    };
    let rules = || each("Role ClusterRole", "rules/resourceNames");
    let ingress =
        |annotation: &str| each("Ingress", &format!("metadata/annotations/{}", annotation.replace('/', "\\/")));
    let scalable = ["Deployment", "ReplicationController", "ReplicaSet", "StatefulSet"];
    let mut all =
        Vec::from(scalable.map(|kind| to(kind, &[each("HorizontalPodAutoscaler", "spec/scaleTargetRef/name")])));
    all.extend([
        to(
            ":ConfigMap:v1",
            &[
                in_pods(MOUNTERS, "volumes/configMap/name volumes/projected/sources/configMap/name"),
                in_pods(MOUNTERS, "*/env/valueFrom/configMapKeyRef/name */envFrom/configMapRef/name"),
                each("Node", "spec/configSource/configMap"),
                rules(),
                ingress("nginx.ingress.kubernetes.io/fastcgi-params-configmap"),
            ],
        ),
        to(
            ":Secret:v1",
            &[
                in_pods(
                    MOUNTERS,
                    "volumes/secret/secretName volumes/projected/sources/secret/name imagePullSecrets/name",
                ),
                in_pods(MOUNTERS, "*/env/valueFrom/secretKeyRef/name */envFrom/secretRef/name"),
                each("Ingress", "spec/tls/secretName"),
                ingress("ingress.kubernetes.io/auth-secret"),
                ingress("nginx.ingress.kubernetes.io/auth-secret"),
                ingress("nginx.ingress.kubernetes.io/auth-tls-secret"),
                each("ServiceAccount", "imagePullSecrets/name"),
                each(
                    "StorageClass",
                    "parameters/secretName parameters/adminSecretName parameters/userSecretName parameters/secretRef",
                ),
                rules(),
                each("serving.knative.dev:Service:v1", "spec/template/spec/containers/env/valueFrom/secretKeyRef/name"),
                each("PersistentVolume", "spec/azureFile/secretName"),
            ],
        ),
        to(
            ":Service:v1",
            &[
                each("apps:StatefulSet", "spec/serviceName"),
                each("Ingress", "spec/rules/http/paths/backend/serviceName spec/backend/serviceName"),
                each("Ingress", "spec/rules/http/paths/backend/service/name spec/defaultBackend/service/name"),
                each("apiregistration.k8s.io:APIService", "spec/service/name"),
                each("admissionregistration.k8s.io:ValidatingWebhookConfiguration", "webhooks/clientConfig/service"),
                each("admissionregistration.k8s.io:MutatingWebhookConfiguration", "webhooks/clientConfig/service"),
            ],
        ),
        to("rbac.authorization.k8s.io:Role", &[each("rbac.authorization.k8s.io:RoleBinding", "roleRef/name")]),
        to("rbac.authorization.k8s.io:ClusterRole", &[each(BINDINGS, "roleRef/name")]),
        to(":ServiceAccount:v1", &[each(BINDINGS, "subjects"), in_pods(RUNNERS, "serviceAccountName")]),
        to(":PersistentVolumeClaim:v1", &[in_pods(RUNNERS, "volumes/persistentVolumeClaim/claimName")]),
        to(
            ":PersistentVolume:v1",
            &[each("PersistentVolumeClaim", "spec/volumeName"), each("ClusterRole", "rules/resourceNames")],
        ),
        to(
            "storage.k8s.io:StorageClass:v1",
            &[
                each("PersistentVolume PersistentVolumeClaim", "spec/storageClassName"),
                each("StatefulSet", "spec/volumeClaimTemplates/spec/storageClassName"),
            ],
        ),
        to("scheduling.k8s.io:PriorityClass:v1", &[in_pods(RUNNERS, "priorityClassName")]),
        // Kustomize lists IngressClass too, under a group that no object can have, so a renamed one is not followed.
        to(
            "admissionregistration.k8s.io:ValidatingAdmissionPolicy",
            &[each("admissionregistration.k8s.io:ValidatingAdmissionPolicyBinding", "spec/policyName")],
        ),
    ]);
    all
}
