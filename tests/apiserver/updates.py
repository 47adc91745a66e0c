"""Hold the risk `immutable-field` to real applies, with edits to the objects of objects.yaml."""

import copy
import json
import subprocess
import tempfile
from pathlib import Path

from mutants import to_yaml
from server import Json, Server

MATCH_ALL = [{"key": "app", "operator": "Exists"}]
NFS = {"server": "nas.example.com", "path": "/other"}

# An object, a field and its new value, where None takes the field away. The server says which edits it refuses.
EDITS: list[tuple[str, str, Json]] = [
    *[(f"{kind}/web", "spec.selector.matchExpressions", MATCH_ALL) for kind in ("Deployment", "ReplicaSet")],
    ("DaemonSet/agent", "spec.selector.matchExpressions", MATCH_ALL),
    ("StatefulSet/db", "spec.selector.matchExpressions", MATCH_ALL),
    ("Deployment/web", "spec.selector.matchExpressions", []),
    ("Deployment/web", "spec.replicas", 7),
    ("StatefulSet/db", "spec.serviceName", "other"),
    ("StatefulSet/db", "spec.podManagementPolicy", "Parallel"),
    ("StatefulSet/db", "spec.podManagementPolicy", "OrderedReady"),
    ("StatefulSet/db", "spec.volumeClaimTemplates.0.spec.resources.requests.storage", "2Gi"),
    ("StatefulSet/db", "spec.volumeClaimTemplates.0.spec.resources.requests.storage", "1024Mi"),
    ("StatefulSet/db", "spec.volumeClaimTemplates.0.spec.volumeMode", "Filesystem"),
    ("StatefulSet/db", "spec.volumeClaimTemplates.0.metadata.labels", {"team": "shop"}),
    ("StatefulSet/db", "spec.template.spec.containers.0.image", "db:2"),
    ("Job/migrate", "spec.template.spec.containers.0.image", "migrate:2"),
    ("Job/migrate", "spec.template.spec.dnsPolicy", "ClusterFirst"),
    ("Job/migrate", "spec.template.spec.hostNetwork", False),
    ("Job/migrate", "spec.template.spec.containers.0.tty", False),
    ("Job/migrate", "spec.template.spec.containers.0.imagePullPolicy", "IfNotPresent"),
    ("Job/migrate", "spec.template.spec.containers.0.imagePullPolicy", "Always"),
    ("Job/migrate", "spec.selector.matchExpressions", MATCH_ALL),
    ("Job/migrate", "spec.completions", 3),
    ("Job/migrate", "spec.completionMode", "Indexed"),
    ("Job/migrate", "spec.podFailurePolicy.rules.0.action", "Ignore"),
    ("Job/migrate", "spec.parallelism", 2),
    ("CronJob/report", "spec.jobTemplate.spec.template.spec.containers.0.image", "report:2"),
    ("RoleBinding/reader", "roleRef.name", "other"),
    ("RoleBinding/reader", "subjects.0.name", "other"),
    ("ClusterRoleBinding/viewer", "roleRef.name", "other"),
    ("Service/web", "spec.clusterIP", "10.96.0.78"),
    ("Service/web", "spec.clusterIP", None),
    ("Service/db", "spec.clusterIP", "10.96.0.79"),
    ("Service/cache", "spec.clusterIP", "None"),
    ("Secret/login", "type", "example.com/other"),
    ("Secret/login", "type", "Opaque"),
    ("Secret/sealed", "data.token", "b3RoZXI="),
    ("Secret/sealed", "stringData", {"token": "words!"}),
    ("ConfigMap/frozen", "data.mode", "other"),
    ("ConfigMap/frozen", "immutable", False),
    ("ConfigMap/frozen", "metadata.labels", {"team": "shop"}),
    ("ConfigMap/settings", "data.mode", "other"),
    ("ConfigMap/settings", "immutable", True),
    ("PersistentVolumeClaim/files", "spec.storageClassName", "other"),
    ("PersistentVolumeClaim/files", "spec.volumeName", "other"),
    ("PersistentVolumeClaim/files", "spec.accessModes", ["ReadWriteMany"]),
    ("PersistentVolumeClaim/files", "spec.volumeMode", "Block"),
    ("PersistentVolumeClaim/files", "spec.selector", {"matchLabels": {"app": "web"}}),
    ("PersistentVolumeClaim/files", "spec.resources.requests.storage", "1Gi"),
    ("PersistentVolumeClaim/files", "spec.resources.requests.storage", "9Gi"),
    ("PersistentVolume/nfs", "spec.nfs", NFS),
    ("PersistentVolume/nfs", "spec.volumeMode", "Block"),
    ("PersistentVolume/nfs", "spec.persistentVolumeReclaimPolicy", "Delete"),
    ("PersistentVolume/host", "spec.hostPath.path", "/other"),
    ("PersistentVolume/local", "spec.local.path", "/other"),
    ("PersistentVolume/csi", "spec.csi.driver", "other.example.com"),
    ("PersistentVolume/csi", "spec.csi.volumeHandle", "other"),
    ("PersistentVolume/csi", "spec.csi.volumeAttributes", {"zone": "north"}),
    ("PersistentVolume/csi", "spec.csi.fsType", "xfs"),
    ("PersistentVolume/csi", "spec.csi.readOnly", True),
    ("StorageClass/fast", "provisioner", "example.com/other"),
    ("StorageClass/fast", "parameters.kind", "other"),
    ("StorageClass/fast", "reclaimPolicy", "Retain"),
    ("StorageClass/fast", "volumeBindingMode", "WaitForFirstConsumer"),
    ("PriorityClass/high", "value", 7),
    ("PriorityClass/high", "preemptionPolicy", "Never"),
    ("IngressClass/edge", "spec.controller", "example.com/other"),
    ("RuntimeClass/sandbox", "handler", "other"),
    ("CustomResourceDefinition/widgets.example.com", "spec.scope", "Cluster"),
    ("CustomResourceDefinition/widgets.example.com", "spec.names.kind", "Gadget"),
]


def edited(manifest: Json, field: str, value: Json) -> Json:
    result = parent = copy.deepcopy(manifest)
    *keys, last = field.split(".")
    for key in keys:
        parent = parent[int(key) if key.isdigit() else key]
    if value is None:
        del parent[last]
    else:
        parent[last] = value
    return result


def has_risk(binary: Path, before: Json, after: Json) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "before.yaml").write_text(to_yaml(before)[0])
        Path(folder, "after.yaml").write_text(to_yaml(after)[0])
        command = [str(binary), "diff", "before.yaml", "after.yaml", "--format", "json"]
        changes = json.loads(subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout)
    return any(risk["code"] == "immutable-field" for change in changes for risk in change["risks"])


def compare(binary: Path, server: Server, manifests: list[Json]) -> int:
    """The number of edits on which overlens and the server disagree."""
    by_label = {f"{own['kind']}/{own['metadata']['name']}": own for own in manifests}
    for label in sorted({label for label, _, _ in EDITS}):
        answer = server.apply_on_server(by_label[label], dry_run=False)
        if not answer.is_ok:
            raise RuntimeError(f"{label} was not created: {answer.message}")
    # No controller runs to bind the claim, and only a bound one may grow.
    bound = {"status": {"phase": "Bound", "capacity": {"storage": "2Gi"}}}
    claims = server.collection(by_label["PersistentVolumeClaim/files"])
    server.request("PATCH", f"{claims}/files/status", bound, "application/merge-patch+json")

    refused = wrong = 0
    for label, field, value in EDITS:
        after = edited(by_label[label], field, value)
        answer = server.apply_on_server(after, dry_run=True)
        refused += not answer.is_ok
        if has_risk(binary, by_label[label], after) == answer.is_ok:
            wrong += 1
            print(f"  {label} {field}: the server says: {answer.message or 'accepted'}")
    print(f"of {len(EDITS)} updates the server refuses {refused}, and overlens disagrees on {wrong}")
    return wrong
