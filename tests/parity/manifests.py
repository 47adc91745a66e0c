"""Random Kubernetes objects. Names come from small pools, so that references, patches and collisions happen."""

from random import Random
from typing import TypeVar
from collections.abc import Callable, Sequence

from tree import Data, Flow, Stream, quoted

T = TypeVar("T")

NAMES = ["web", "api", "db", "cfg", "default", "web-2", "a.b"]
NAMESPACES = ["one", "two", "default"]
KEYS = ["app", "tier", "example.com/role", "a10", "a9", "B", "x_y"]
WORDS = ["web", "blue", "v1", "prod", "a-b"]
IMAGES = ["nginx", "nginx:1.25", "reg.example:5000/team/app:v1", "redis@sha256:abc1", "busybox:1@sha256:ff", "nginx-x"]
STRINGS = [
    *WORDS, '"1"', "'true'", '""', "on", "No", "y", '"0644"', "1.2.3", "12:30", "a b", "'a: b'", '"#x"', "'*'", "é✓", "😀",
    '"a\\tb"', '" pad "', "http://h:80/p?q=1&r=<2>", "$(NAME)", "x$(PORT)y", "$$(NAME)", "=", "'-'", "0x", '"null"', "'1e3'",
    "|\none\ntwo", "|-\none\n  two", "|+\nkeep\n", ">\nfolded\ntext\n\nmore", ">-\na\n  b\nc", "|\ntrailing \nspace",
    "word " * 25 + "end", quoted("it's a long: " + "quoted text " * 9), '"2024-01-02"', "a:b:c", "a/b/c", '"a\\nb"',
]  # fmt: skip
ODD = ["1", "0644", "0x1F", "1e3", "1.10", "-0.0", "1_000", "true", "False", "null", "~", "", "2024-01-02", "0089", ".5",
       "12345678901234567890123", "2001-12-14T21:59:43.10-05:00", "+1", "0o17", "1e-7", "!!str 5", "3000000.0"]  # fmt: skip
RBAC = "rbac.authorization.k8s.io"


class Dice(Random):
    def chance(self, odds: float) -> bool:
        return self.random() < odds

    def some(self, pool: Sequence[T], most: int, least: int = 0) -> list[T]:
        return self.sample(pool, self.randint(min(least, len(pool)), min(most, len(pool))))

    def several(self, make: Callable[[], T], most: int, least: int = 1) -> list[T]:
        return [make() for _ in range(self.randint(least, most))]

    def fields(self, odds: float, **makers: Callable[[], Data]) -> dict[str, Data]:
        return {key: make() for key, make in makers.items() if self.chance(odds)}

    def name(self) -> str:
        return self.choice(NAMES[:4] if self.chance(0.8) else NAMES)

    def namespace(self) -> str:
        return self.choice(NAMESPACES)

    def string(self) -> str:
        return self.choice(STRINGS)

    def scalar(self) -> str:
        return self.choice(ODD if self.chance(0.3) else STRINGS)

    def pairs(self, value: Callable[[], str] | None = None, least: int = 0) -> dict[str, Data]:
        return {key: value() if value else self.choice(WORDS) for key in self.some(KEYS, 3, least)}

    def anything(self, depth: int = 2) -> Data:
        if depth == 0 or self.chance(0.4):
            return self.scalar()
        if self.chance(0.35):
            made: Data = self.several(lambda: self.string() if self.chance(0.6) else {"name": self.name()}, 3, 0)
        else:
            made = {key: self.anything(depth - 1) for key in self.some(KEYS, 3)}
        return Flow(made) if self.chance(0.15) else made


def port(dice: Dice, key: str) -> Data:
    optional = dice.fields(0.4, protocol=lambda: dice.choice(["TCP", "UDP"]), name=dice.name)
    return {key: dice.choice(["80", "53", "8080"]), **optional}


def variable(dice: Dice, name: str) -> Data:
    if dice.chance(0.7):
        return {"name": name, "value": dice.scalar()}
    source = dice.choice(["configMapKeyRef", "secretKeyRef"])
    return {"name": name, "valueFrom": {source: {"name": dice.name(), "key": "k"}}}


def container(dice: Dice, name: str) -> Data:
    return {"name": name, "image": dice.choice(IMAGES)} | dice.fields(
        0.35,
        env=lambda: [variable(dice, dice.choice("ABCD")) for _ in range(dice.randint(0, 3))],
        args=lambda: dice.several(dice.string, 3),
        ports=lambda: dice.several(lambda: port(dice, "containerPort"), 3),
        envFrom=lambda: [{dice.choice(["configMapRef", "secretRef"]): {"name": dice.name()}}],
        volumeMounts=lambda: [{"name": dice.name(), "mountPath": path} for path in dice.some(["/a", "/b", "/c"], 2)],
    )


def volume(dice: Dice, name: str) -> Data:
    sources: list[Data] = [
        {"configMap": {"name": dice.name()}},
        {"secret": {"secretName": dice.name()}},
        {"persistentVolumeClaim": {"claimName": dice.name()}},
        {"projected": {"sources": [{"configMap": {"name": dice.name()}}, {"secret": {"name": dice.name()}}]}},
        {"emptyDir": dice.choice([{}, "", "null"])},
    ]
    return {"name": name, **dice.choice(sources)}


def pod(dice: Dice) -> Data:
    return {"containers": [container(dice, name) for name in dice.some(["main", "side", "main2"], 2, 1)]} | dice.fields(
        0.25,
        initContainers=lambda: [container(dice, "init")],
        volumes=lambda: [volume(dice, name) for name in dice.some(NAMES[:4], 3)],
        serviceAccountName=dice.name,
        imagePullSecrets=lambda: [{"name": dice.name()}],
        nodeSelector=dice.pairs,
        tolerations=lambda: [{"key": dice.name()}],
    )


def template(dice: Dice) -> Data:
    return dice.fields(0.7, metadata=lambda: dice.fields(0.6, labels=dice.pairs, annotations=dice.pairs)) | {
        "spec": pod(dice)
    }


def workload(dice: Dice) -> Data:
    optional = dice.fields(
        0.5, replicas=lambda: dice.choice(["1", "3", '"2"']), selector=lambda: {"matchLabels": dice.pairs()}
    )
    return {"spec": {**optional, "template": template(dice)}}


def stateful_set(dice: Dice) -> Data:
    claims = [{"metadata": {"name": "data"}, "spec": {"storageClassName": dice.name()}}]
    return {
        "spec": workload(dice)["spec"]
        | {"serviceName": dice.name()}
        | dice.fields(0.5, volumeClaimTemplates=lambda: claims)
    }


def binding(dice: Dice) -> Data:
    def subject() -> Data:
        kind = dice.choice(["ServiceAccount", "ServiceAccount", "User"])
        return {"kind": kind, "name": dice.choice([dice.name(), "default"])} | dice.fields(
            0.6, namespace=dice.namespace
        )

    role = {"kind": dice.choice(["Role", "ClusterRole"]), "name": dice.name()} | dice.fields(0.9, apiGroup=lambda: RBAC)
    return {"roleRef": role, "subjects": dice.several(subject, 3)}


def service_reference(dice: Dice) -> Data:
    return {"name": dice.name()} | dice.fields(0.7, namespace=dice.namespace)


def config_map(dice: Dice) -> Data:
    inner = {"host": dice.string(), "port": "80", "more": dice.anything()}
    embedded = dice.fields(
        0.4, yaml=lambda: Stream([inner]), json=lambda: quoted('{"port": 80, "host": "<h>", "l": [1.0]}')
    )
    return {"data": dice.pairs(dice.scalar) | embedded}


def custom(dice: Dice) -> Data:
    optional = dice.fields(
        0.5, template=lambda: template(dice), ref=lambda: service_reference(dice), replicas=lambda: "1"
    )
    return {"spec": {"free": dice.anything(3), **optional}}


def role(dice: Dice) -> Data:
    return {"rules": [{"resources": [dice.choice(["secrets", "configmaps"])], "resourceNames": dice.some(NAMES, 3)}]}


KINDS: dict[str, tuple[str, Callable[[Dice], Data]]] = {
    "Deployment": ("apps/v1", workload),
    "ConfigMap": ("v1", config_map),
    "Service": ("v1", lambda d: {"spec": {"ports": d.several(lambda: port(d, "port"), 3)} | d.fields(0.6, selector=d.pairs)}),
    "Widget": ("example.com/v1", custom),
    "ServiceAccount": ("v1", lambda d: d.fields(0.3, imagePullSecrets=lambda: [{"name": d.name()}])),
    "RoleBinding": (f"{RBAC}/v1", binding),
    "Secret": ("v1", lambda d: {"stringData": d.pairs(d.string)}),
    "StatefulSet": ("apps/v1", stateful_set),
    "DaemonSet": ("extensions/v1beta1", workload),
    "CronJob": ("batch/v1", lambda d: {"spec": {"jobTemplate": {"spec": {"template": template(d)}}}}),
    "Pod": ("v1", lambda d: {"spec": pod(d)}),
    "Role": (f"{RBAC}/v1", role),
    "ClusterRole": (f"{RBAC}/v1", role),
    "ClusterRoleBinding": (f"{RBAC}/v1", binding),
    "Namespace": ("v1", lambda d: {}),
    "PersistentVolumeClaim": ("v1", lambda d: {"spec": {"storageClassName": d.name(), "volumeName": d.name()}}),
    "StorageClass": ("storage.k8s.io/v1", lambda d: {"parameters": {"secretName": d.name()}}),
    "HorizontalPodAutoscaler": ("autoscaling/v2", lambda d: {"spec": {"scaleTargetRef": {"kind": "Deployment", "name": d.name()}}}),
    "Ingress": ("networking.k8s.io/v1", lambda d: {"spec": {"tls": [{"secretName": d.name()}], "defaultBackend": {"service": {"name": d.name()}}}}),
    "NetworkPolicy": ("networking.k8s.io/v1", lambda d: {"spec": {"podSelector": d.fields(0.5, matchLabels=d.pairs)}}),
    "APIService": ("apiregistration.k8s.io/v1", lambda d: {"spec": d.fields(0.7, service=lambda: service_reference(d))}),
    "ValidatingWebhookConfiguration": (
        "admissionregistration.k8s.io/v1",
        lambda d: {"webhooks": [{"name": d.name(), "clientConfig": {"service": service_reference(d)}}]},
    ),
}  # fmt: skip


def metadata(dice: Dice) -> dict[str, Data]:
    value = dice.scalar if dice.chance(0.4) else None
    pairs = dice.fields(0.4, labels=lambda: dice.pairs(value), annotations=lambda: dice.pairs(value))
    return pairs | dice.fields(0.07, finalizers=lambda: dice.some(WORDS, 3))


def manifest(dice: Dice) -> Data:
    kind = dice.choice(list(KINDS)[: 7 if dice.chance(0.55) else None])
    api_version, body = KINDS[kind]
    own = {"name": dice.name()} | dice.fields(0.25, namespace=dice.namespace) | metadata(dice)
    if dice.chance(0.02):
        own["annotations"] = {"config.kubernetes.io/local-config": dice.choice(['"true"', '"false"'])}
    return {"apiVersion": api_version, "kind": kind, "metadata": own, **body(dice)}
