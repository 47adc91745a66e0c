//! What the server demands of single fields beyond its OpenAPI document, and what that document demands in vain.

use Constraint::{Amounts, Between, IntOrPercent, Is, Keys, Labels, OneOf, Optional, Port, Required};
use Syntax::{
    Cidr, DataKey, Host, Ip, Label, LabelValue, PathSegment, PortName, QualifiedName, RelativePath, ServiceName,
    Subdomain,
};

use super::faults::{Faults, Subject};
use super::quantity::Quantity;
use super::rules::integer;
use super::syntax::{self, Syntax};
use super::table::Struct;
use crate::yaml::Node;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Constraint {
    Required,
    /// The document says that it is required, and the server takes it empty or fills it in.
    Optional,
    Is(Syntax),
    /// The keys of a map.
    Keys(Syntax),
    /// With `|` between the choices.
    OneOf(&'static str),
    Between(i64, i64),
    Labels,
    /// A port's number, from this one up, or its name.
    Port(i64),
    IntOrPercent,
    /// A map of quantities, none of them negative.
    Amounts,
}

const NOT_NEGATIVE: Constraint = Between(0, i64::MAX);
const POSITIVE: Constraint = Between(1, i64::MAX);
const ID: Constraint = Between(0, i32::MAX as i64);
const FILE_MODE: Constraint = Between(0, 0o777);
const PORT_OR_NONE: Constraint = Between(0, 65535);

/// Types, their fields, and what holds for those. Several types or fields have spaces between them.
const CONSTRAINTS: &[(&str, &str, &[Constraint])] = &[
    ("ObjectMeta", "labels", &[Labels]),
    ("ObjectMeta", "annotations", &[Keys(Syntax::AnnotationKey)]),
    ("ObjectMeta", "finalizers", &[Is(QualifiedName)]),
    ("LabelSelector", "matchLabels", &[Labels]),
    ("LabelSelectorRequirement NodeSelectorRequirement Toleration", "key", &[Is(QualifiedName)]),
    ("LabelSelectorRequirement", "operator", &[OneOf("In|NotIn|Exists|DoesNotExist")]),
    ("LabelSelectorRequirement", "values", &[Is(LabelValue)]),
    // Pods
    (
        "Pod PodTemplateSpec Deployment DaemonSet StatefulSet ReplicaSet Job CronJob JobTemplateSpec",
        "spec",
        &[Required],
    ),
    ("PodSpec", "nodeSelector", &[Labels]),
    ("PodSpec", "serviceAccountName priorityClassName runtimeClassName nodeName", &[Is(Subdomain)]),
    ("PodSpec", "hostname subdomain", &[Is(Label)]),
    ("Container Volume", "name", &[Is(Label)]),
    ("Container", "image", &[Required]),
    ("ContainerPort", "containerPort", &[Port(1)]),
    ("ContainerPort", "hostPort", &[PORT_OR_NONE]),
    ("ContainerPort", "name", &[Is(PortName)]),
    ("HTTPGetAction TCPSocketAction GRPCAction", "port", &[Port(1)]),
    ("ObjectFieldSelector", "apiVersion", &[OneOf("v1")]),
    ("HTTPHeader Sysctl", "value", &[Optional]),
    ("SleepAction", "seconds", &[Optional]),
    ("ExecAction", "command", &[Required]),
    ("Probe", "initialDelaySeconds timeoutSeconds periodSeconds successThreshold failureThreshold", &[NOT_NEGATIVE]),
    ("ResourceRequirements VolumeResourceRequirements", "limits requests", &[Amounts]),
    ("ConfigMapKeySelector SecretKeySelector ConfigMapEnvSource SecretEnvSource", "name", &[Required, Is(Subdomain)]),
    ("ConfigMapKeySelector SecretKeySelector", "key", &[Is(DataKey)]),
    ("ConfigMapVolumeSource ConfigMapProjection SecretProjection", "name", &[Required]),
    ("SecretVolumeSource", "secretName", &[Required]),
    (
        "ConfigMapVolumeSource SecretVolumeSource ProjectedVolumeSource DownwardAPIVolumeSource",
        "defaultMode",
        &[FILE_MODE],
    ),
    ("KeyToPath DownwardAPIVolumeFile", "mode", &[FILE_MODE]),
    ("KeyToPath DownwardAPIVolumeFile ServiceAccountTokenProjection", "path", &[Is(RelativePath)]),
    ("ServiceAccountTokenProjection", "expirationSeconds", &[Between(600, 1 << 32)]),
    ("VolumeMount", "subPath subPathExpr", &[Is(RelativePath)]),
    ("ISCSIVolumeSource ISCSIPersistentVolumeSource", "lun", &[Optional]),
    ("SecurityContext PodSecurityContext", "runAsUser runAsGroup", &[ID]),
    ("PodSecurityContext", "fsGroup", &[ID]),
    ("PreferredSchedulingTerm WeightedPodAffinityTerm", "weight", &[Between(1, 100)]),
    ("PreferredSchedulingTerm", "preference", &[Optional]),
    ("PodAffinityTerm", "topologyKey", &[Is(QualifiedName)]),
    ("TopologySpreadConstraint", "maxSkew", &[POSITIVE]),
    ("HostAlias", "ip", &[Is(Ip)]),
    ("PodDNSConfig", "nameservers", &[Is(Ip)]),
    ("PodDNSConfigOption", "name", &[Required]),
    // Workloads
    ("DeploymentSpec StatefulSetSpec ReplicaSetSpec", "replicas minReadySeconds", &[NOT_NEGATIVE]),
    ("DeploymentSpec DaemonSetSpec", "revisionHistoryLimit", &[NOT_NEGATIVE]),
    ("RollingUpdateDeployment RollingUpdateDaemonSet", "maxSurge maxUnavailable", &[IntOrPercent]),
    ("StatefulSetSpec", "serviceName", &[Optional]),
    ("StatefulSetPersistentVolumeClaimRetentionPolicy", "whenDeleted whenScaled", &[OneOf("Retain|Delete")]),
    ("PodFailurePolicy", "rules", &[Optional]),
    ("RuntimeClass", "handler", &[Is(Label)]),
    ("ControllerRevision", "revision", &[Optional]),
    ("JobSpec", "parallelism completions backoffLimit activeDeadlineSeconds ttlSecondsAfterFinished", &[NOT_NEGATIVE]),
    ("CronJobSpec", "startingDeadlineSeconds successfulJobsHistoryLimit failedJobsHistoryLimit", &[NOT_NEGATIVE]),
    ("PodDisruptionBudgetSpec", "minAvailable maxUnavailable", &[IntOrPercent]),
    ("HorizontalPodAutoscaler", "spec", &[Required]),
    ("HorizontalPodAutoscalerSpec", "maxReplicas", &[POSITIVE]),
    ("MetricSpec", "type", &[OneOf("ContainerResource|External|Object|Pods|Resource")]),
    ("MetricTarget", "type", &[OneOf("AverageValue|Utilization|Value")]),
    ("MetricTarget", "averageUtilization", &[POSITIVE]),
    ("HPAScalingPolicy", "type", &[OneOf("Percent|Pods")]),
    ("HPAScalingPolicy", "periodSeconds", &[Between(1, 1800)]),
    ("HPAScalingRules", "selectPolicy", &[OneOf("Disabled|Max|Min")]),
    ("HPAScalingRules", "stabilizationWindowSeconds", &[Between(0, 3600)]),
    ("PriorityClass", "value", &[Optional]),
    // Data and storage
    ("ConfigMap", "data binaryData", &[Keys(DataKey)]),
    ("Secret", "data stringData", &[Keys(DataKey)]),
    ("PersistentVolumeClaim PersistentVolume", "spec", &[Required]),
    ("PersistentVolumeClaimSpec", "accessModes resources", &[Required]),
    ("PersistentVolumeSpec", "accessModes", &[Required]),
    ("PersistentVolumeSpec", "capacity", &[Required, Amounts]),
    ("StorageClass", "provisioner", &[Is(Syntax::AnnotationKey)]),
    ("PersistentVolumeClaimSpec PersistentVolumeSpec", "storageClassName", &[Is(Subdomain)]),
    ("CSIDriver CSINode", "spec", &[Optional]),
    ("ResourceQuotaSpec", "hard", &[Amounts]),
    ("LimitRangeSpec", "limits", &[Optional]),
    ("LimitRangeItem", "type", &[OneOf("Container|PersistentVolumeClaim|Pod")]),
    // The network
    ("Service Ingress IngressClass", "spec", &[Required]),
    ("IngressClassSpec", "controller", &[Required]),
    ("ServiceSpec", "selector", &[Labels]),
    ("ServiceSpec", "externalIPs", &[Is(Ip)]),
    ("ServicePort", "name", &[Is(Label)]),
    ("ServicePort core.v1.EndpointPort NetworkPolicyPort", "port", &[Port(1)]),
    ("ServicePort", "targetPort", &[Port(0)]),
    ("ServicePort", "nodePort", &[PORT_OR_NONE]),
    ("EndpointAddress", "ip", &[Is(Ip)]),
    ("EndpointSlice", "endpoints", &[Optional]),
    ("IngressRule", "host", &[Is(Host)]),
    ("IngressTLS", "hosts", &[Is(Host)]),
    ("IngressTLS", "secretName", &[Is(Subdomain)]),
    ("IngressSpec", "ingressClassName", &[Is(Subdomain)]),
    ("IngressServiceBackend", "name", &[Is(ServiceName)]),
    ("IngressServiceBackend", "port", &[Required]),
    ("ServiceBackendPort", "name", &[Is(PortName)]),
    ("ServiceBackendPort", "number", &[PORT_OR_NONE]),
    ("IPBlock", "cidr except", &[Is(Cidr)]),
    ("NetworkPolicySpec", "podSelector", &[Optional]),
    // Access
    ("RoleRef", "apiGroup", &[Optional, OneOf("rbac.authorization.k8s.io")]),
    ("RoleRef", "kind", &[OneOf("ClusterRole|Role")]),
    ("RoleRef", "name", &[Is(PathSegment)]),
    ("rbac.v1.Subject", "kind", &[OneOf("Group|ServiceAccount|User")]),
    ("AggregationRule", "clusterRoleSelectors", &[Required]),
    // Extensions of the server
    ("MutatingWebhook ValidatingWebhook", "name", &[Is(Subdomain)]),
    ("MutatingWebhook ValidatingWebhook", "timeoutSeconds", &[Between(1, 30)]),
    ("MutatingWebhook", "reinvocationPolicy", &[OneOf("IfNeeded|Never")]),
    ("RuleWithOperations NamedRuleWithOperations", "operations apiGroups apiVersions resources", &[Required]),
    ("RuleWithOperations NamedRuleWithOperations", "scope", &[OneOf("*|Cluster|Namespaced")]),
    ("ServiceReference", "port", &[Port(1)]),
    ("CustomResourceDefinitionSpec", "scope", &[OneOf("Cluster|Namespaced")]),
    ("CustomResourceDefinitionSpec", "group", &[Is(Subdomain)]),
    ("CustomResourceDefinitionNames", "plural singular shortNames categories", &[Is(ServiceName)]),
    ("CustomResourceDefinitionVersion", "name", &[Is(ServiceName)]),
    ("CustomResourceDefinitionVersion", "served storage", &[Optional]),
    ("CustomResourceDefinitionVersion", "schema", &[Required]),
    ("CustomResourceValidation", "openAPIV3Schema", &[Required]),
    ("CustomResourceColumnDefinition", "type", &[OneOf("boolean|date|integer|number|string")]),
    ("CustomResourceConversion", "strategy", &[OneOf("None|Webhook")]),
    ("JSONSchemaProps", "type", &[OneOf("array|boolean|integer|number|object|string")]),
    ("JSONSchemaProps", "x-kubernetes-list-type", &[OneOf("atomic|map|set")]),
    ("JSONSchemaProps", "x-kubernetes-map-type", &[OneOf("atomic|granular")]),
];

/// Gives the fields of a type their constraints.
pub fn apply(owner: &mut Struct) {
    let short_name = owner.short_name();
    for (owners, names, constraints) in CONSTRAINTS.iter().filter(|(owners, ..)| owners.contains(short_name)) {
        if !owners.split(' ').any(|name| owner.is_called(name)) {
            continue;
        }
        for field in owner.fields.iter_mut().filter(|field| names.split(' ').any(|name| name == field.name)) {
            field.is_required =
                (field.is_required || constraints.contains(&Required)) && !constraints.contains(&Optional);
            field.constraints = constraints;
        }
    }
}

impl Constraint {
    /// For a value that has the right type.
    pub fn check<'a>(self, node: &'a Node, subject: Subject, faults: &mut Faults<'a>) {
        match self {
            Required | Optional => {}
            Is(syntax) => syntax.check(node, subject, faults),
            Keys(syntax) => node.entries().iter().for_each(|entry| syntax.check_key(entry, faults)),
            OneOf(choices) => syntax::check_choice(node, choices, subject, faults),
            Between(least, most) if integer(node).is_some_and(|number| !(least..=most).contains(&number)) => {
                match most {
                    i64::MAX => faults.invalid(node, format!("{subject} must be at least {least}")),
                    _ => faults.invalid(node, format!("{subject} must be from {least} to {most}")),
                };
            }
            Between(..) => {}
            Labels => {
                for entry in node.entries() {
                    QualifiedName.check_key(entry, faults);
                    LabelValue.check(&entry.value, Subject::Field(&entry.key.text), faults);
                }
            }
            Port(least) if integer(node).is_some() => Between(least, 65535).check(node, subject, faults),
            Port(_) => PortName.check(node, subject, faults),
            IntOrPercent if integer(node).is_some() => NOT_NEGATIVE.check(node, subject, faults),
            IntOrPercent => Syntax::Percentage.check(node, subject, faults),
            Amounts => {
                for entry in node.entries() {
                    if Quantity::of(&entry.value).is_some_and(Quantity::is_negative) {
                        faults.invalid(&entry.value, format!("`{}` must be at least 0", entry.key.text));
                    }
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use rustc_hash::FxHashSet;

    use super::*;
    use crate::schema::Release;
    use crate::schema::table::Table;

    #[test]
    fn each_row_names_real_fields_and_no_field_comes_twice() {
        let structs = Table::of(Release::NEWEST).structs();
        let mut seen = FxHashSet::default();
        for (owners, names, _) in CONSTRAINTS {
            for (owner, name) in owners.split(' ').flat_map(|owner| names.split(' ').map(move |name| (owner, name))) {
                assert!(structs.iter().any(|own| own.is_called(owner) && own.field(name).is_some()), "{owner} {name}");
                assert!(seen.insert((owner, name)), "{owner} {name}");
            }
        }
        assert!(structs.iter().all(|own| own.fields.is_sorted_by_key(|field| field.name)));
    }
}
