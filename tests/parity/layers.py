"""Random trees of kustomizations. Instructions aim at objects that exist, so most trees build and some are refused."""

from collections.abc import Callable, Iterator

from manifests import IMAGES, KEYS, KINDS, NAMES, WORDS, Dice, manifest, metadata
from tree import Data, Flow, Stream, Tree, containers, quoted

Path = list[str | int]


def paths(data: Data, path: Path) -> Iterator[tuple[Path, Data]]:
    """Every field below `data` but for an object's identity."""
    data = data.inner if isinstance(data, Flow) else data
    children = data.items() if isinstance(data, dict) else enumerate(data) if isinstance(data, list) else []
    for key, child in children:
        own = [*path, key]
        if own not in (["kind"], ["apiVersion"], ["metadata"], ["metadata", "name"], ["metadata", "namespace"]):
            yield own, child
        yield from paths(child, own)


class Layer:
    """One kustomization. `objects` are those that it can see, as first written."""

    def __init__(self, dice: Dice, tree: Tree, folder: str, depth: int, outer: list[Data] | None = None) -> None:
        self.dice, self.tree, self.folder = dice, tree, folder
        self.objects: list[Data] = [] if outer is None else outer
        self.fields: dict[str, Data] = {"resources": []}
        if outer is not None:
            self.fields |= {"apiVersion": "kustomize.config.k8s.io/v1alpha1", "kind": "Component"}
        self.add_resources(depth, outer is None)
        for key in ("configMapGenerator", "secretGenerator"):
            self.fields |= dice.fields(0.25, **{key: lambda key=key: dice.several(lambda: self.generator(key), 2)})
        if depth > 0 and dice.chance(0.25):
            self.fields["components"] = [f"../{folder}c"]
            Layer(dice, tree, f"{folder}c", depth - 1, self.objects)
        self.add_transformers()
        tree[f"{folder}/kustomization.yaml"] = Stream([self.fields])

    def file(self, body: Stream | bytes) -> str:
        name = f"f{len(self.tree)}.yaml"
        self.tree[f"{self.folder}/{name}"] = body
        return name

    def is_new(self, kind: str, name: str) -> bool:
        return all((known["kind"], known["metadata"]["name"]) != (kind, name) for known in self.objects)

    def add_resources(self, depth: int, needs_some: bool) -> None:
        dice = self.dice
        for index in range(dice.choice([0, 1, 1, 1, 2]) if depth > 0 and needs_some else 0):
            base = Layer(dice, self.tree, f"{self.folder}{index}", depth - 1)
            if index > 0:
                base.fields[dice.choice(["namePrefix", "nameSuffix"])] = f"b{depth}"
            self.fields["resources"].append(f"../{base.folder}")
            self.objects += base.objects
        documents = []
        for made in dice.several(lambda: manifest(dice), 2 if self.objects else 6, 0 if self.objects else 2):
            if self.is_new(made["kind"], made["metadata"]["name"]) or dice.chance(0.03):
                self.objects.append(made)
                documents.append(made)
        if dice.chance(0.06):
            documents = [{"apiVersion": "v1", "kind": dice.choice(["List", "ThingList"]), "items": documents}]
        self.fields["resources"].append(self.file(Stream(documents)))

    def add_transformers(self) -> None:
        dice = self.dice
        self.fields |= dice.fields(0.5, patches=lambda: dice.several(self.patch, 2))
        self.fields |= dice.fields(
            0.2,
            namespace=dice.namespace,
            namePrefix=lambda: dice.choice(["p-", "q-"]),
            nameSuffix=lambda: dice.choice(["-s", '"-1"']),
            labels=lambda: dice.several(self.labels, 2),
            images=lambda: dice.several(self.image, 2),
            replacements=lambda: dice.several(self.replacement, 2),
        )
        self.fields |= dice.fields(
            0.08,
            commonLabels=lambda: dice.pairs(self.setting),
            commonAnnotations=lambda: dice.pairs(self.setting),
            patchesStrategicMerge=lambda: [self.file(Stream([self.merge_patch(self.pick())]))],
            patchesJson6902=lambda: [self.json_patch(self.pick())],
            replicas=self.replicas,
            vars=lambda: [self.var()],
            generatorOptions=self.generator_options,
            transformers=lambda: [self.plugin()],
            configurations=lambda: [self.file(Stream([self.configuration()]))],
        )
        self.fields |= dice.fields(
            0.04,
            sortOptions=lambda: {"order": dice.choice(["fifo", "legacy"])},
            buildMetadata=lambda: dice.some(["originAnnotations", "transformerAnnotations", "managedByLabel"], 3, 1),
        )

    def pick(self) -> Data:
        """An object, if possible one whose kind and name no other has."""
        labels = [(known["kind"], known["metadata"]["name"]) for known in self.objects]
        return self.dice.choice(
            [o for o, label in zip(self.objects, labels, strict=True) if labels.count(label) == 1] or self.objects
        )

    def field(self, of: Data, scalar: bool = False) -> Path:
        found = [path for path, value in paths(of, []) if not scalar or (isinstance(value, str) and value)]
        return self.dice.choice(found or [["metadata", "name"]])

    def setting(self) -> str:
        """A value where a kustomization wants a string."""
        text = self.dice.string()
        return quoted(text) if text in ("on", "No", "y") else text

    def selector(self, of: Data, exact: bool = True) -> Data:
        dice, name = self.dice, of["metadata"]["name"]
        if exact or dice.chance(0.6):
            return {"kind": of["kind"], "name": name}
        return dice.fields(0.7, kind=lambda: of["kind"]) | dice.fields(
            0.25,
            name=lambda: quoted(dice.choice([f".*{name}.*", "web|api", f"p-{name}"])),
            namespace=dice.namespace,
            version=lambda: "v1",
            labelSelector=lambda: quoted(dice.choice(["app", "!tier", "app=web", "tier in (blue, v1)", "app!=prod"])),
        )

    def generator_options(self) -> Data:
        dice = self.dice
        pairs, flag = lambda: dice.pairs(self.setting), lambda: dice.choice(["true", "false"])
        return dice.fields(0.35, labels=pairs, annotations=pairs, disableNameSuffixHash=flag, immutable=flag)

    def generator(self, key: str) -> Data:
        dice, kind, name = self.dice, "Secret" if key == "secretGenerator" else "ConfigMap", self.dice.name()
        entry: dict[str, Data] = {"name": name}
        if self.is_new(kind, name):
            entry |= dice.fields(0.15, namespace=dice.namespace)
            self.objects.append({"apiVersion": "v1", "kind": kind, "metadata": dict(entry)})
        else:
            old = next(o for o in self.objects if (o["kind"], o["metadata"]["name"]) == (kind, name))
            entry |= {"behavior": dice.choice(["merge", "merge", "replace"])} | self.namespace_of(old)
        values = ["1", "true", "", "a=b", '"q"', "'s'", "two\nlines", "<é>", "x" * 80, "null", "on", "2024-01-02"]
        bodies = [b"text\n", b"\xff\x00binary" * 12, b"a \r\nb\r\n", b"", b"x\n\ty\n", b"  lead\nx"]
        return entry | dice.fields(
            0.5,
            literals=lambda: [quoted(f"{key}={dice.choice(values)}") for key in dice.some(KEYS[:6], 3)],
            files=lambda: [dice.choice(["", "key="]) + self.file(dice.choice(bodies))],
            envs=lambda: [self.file(b"# note\nE=1\n F='x' \n\nG\n")],
            options=self.generator_options,
        )

    @staticmethod
    def namespace_of(of: Data) -> Data:
        return {key: value for key, value in of["metadata"].items() if key == "namespace"}

    def labels(self) -> Data:
        dice = self.dice
        flags = dice.fields(0.3, includeSelectors=lambda: "true", includeTemplates=lambda: "true")
        extra = dice.fields(0.1, fields=lambda: [{"kind": "Widget", "path": "spec/extra", "create": "true"}])
        return {"pairs": dice.pairs(self.setting), **flags, **extra}

    def image(self) -> Data:
        dice = self.dice
        name = dice.choice(["nginx", "nginx", "redis", "busybox", "reg.example:5000/team/app", "ngin.*", "nginx:1.25"])
        return {"name": name} | dice.fields(
            0.35,
            newName=lambda: dice.choice(IMAGES),
            newTag=lambda: dice.choice(['"2"', "v3"]),
            digest=lambda: "sha256:00",
            tagSuffix=lambda: "-x",
        )

    def replicas(self) -> Data:
        scalable = [o for o in self.objects if o["kind"] in ("Deployment", "StatefulSet")]
        return [{"name": o["metadata"]["name"], "count": self.dice.choice("025")} for o in self.dice.some(scalable, 2)]

    def merge_patch(self, of: Data) -> Data:
        """Another object of the same kind, thinned out and strewn with nulls and directives."""
        dice = self.dice
        body = KINDS[of["kind"]][1](dice)
        if of["kind"] in ("Widget", "ConfigMap") and dice.chance(0.8):
            body = {"spec" if of["kind"] == "Widget" else "data": dice.pairs(dice.scalar)}
        own = metadata(dice)
        for part in containers([*body.values(), *own.values()]):
            if isinstance(part, list):
                if part and isinstance(part[0], dict) and dice.chance(0.03):
                    part.insert(dice.randint(0, len(part)), {"$patch": dice.choice(["replace", "delete", "merge"])})
                continue
            for key in [key for key in part if key not in ("name", "port", "containerPort", "mountPath", "$patch")]:
                if dice.chance(0.2):
                    del part[key]
                elif dice.chance(0.06):
                    part[key] = dice.choice(["null", ""])
            if dice.chance(0.05):
                part["$patch"] = dice.choice(["delete", "delete", "replace", "merge"])
        own = {"name": of["metadata"]["name"], **self.namespace_of(of), **own}
        whole = dice.fields(0.03, **{"$patch": lambda: dice.choice(["delete", "replace"])})
        return {"apiVersion": of["apiVersion"], "kind": of["kind"], "metadata": own, **body, **whole}

    def operation(self, of: Data) -> Data:
        dice = self.dice

        def pointer(path: Path) -> str:
            return "".join("/" + str(part).replace("/", "~1") for part in path)

        path, verb = self.field(of), dice.choice(["add", "add", "replace", "replace", "remove", "copy", "move"])
        if dice.chance(0.15):
            key, value = dice.choice(
                [("name", dice.choice(NAMES) + "-r"), ("namespace", dice.namespace()), ("annotations", dice.pairs())]
            )
            return {"op": "add", "path": f"/metadata/{key}", "value": value}
        # Kustomize would copy its hidden annotations along, which is a known difference.
        if verb in ("copy", "move") and path != ["metadata", "annotations"]:
            return {"op": verb, "from": pointer(path), "path": "/moved"}
        old = next((value for own, value in paths(of, []) if own == path), "x")
        if verb == "add" and isinstance(path[-1], int):
            path = [*path[:-1], dice.choice(["-", 0, -1])]
        return {"op": verb, "path": pointer(path), "value": dice.scalar() if isinstance(old, str) else old}

    def source(self, documents: list[Data]) -> Data:
        return {"patch": Stream(documents)} if self.dice.chance(0.5) else {"path": self.file(Stream(documents))}

    def json_patch(self, of: Data) -> Data:
        return {"target": self.selector(of), **self.source([self.dice.several(lambda: self.operation(of), 2)])}

    def patch(self) -> Data:
        dice, of = self.dice, self.pick()
        if dice.chance(0.3):
            return self.json_patch(of)
        patch = self.merge_patch(of)
        if dice.chance(0.5):
            return self.source([patch, *dice.several(lambda: self.merge_patch(self.pick()), 1, 0)])
        options = dice.fields(0.1, allowNameChange=lambda: "true", allowKindChange=lambda: "true")
        patch["metadata"]["name"] = dice.choice(["other", "any"])
        target = self.selector(of, exact=False)
        # The name hash of any kind but a ConfigMap or a Secret is a known difference.
        if "allowKindChange" in options:
            target.setdefault("kind", "Deployment|Service|Widget|Pod")
        return {"target": target, "options": options, **self.source([patch])}

    def dotted(self, of: Data, path: Path, loose: bool) -> str:
        parts, node = [], of
        for key in path:
            node = (node.inner if isinstance(node, Flow) else node)[key]
            if isinstance(key, str):
                parts.append(f"[{key}]" if "." in key else key)
            elif isinstance(node, dict) and "name" in node and self.dice.chance(0.6):
                parts.append(f"[name={node['name']}]")
            else:
                parts.append("*" if loose and self.dice.chance(0.2) else str(key))
        return ".".join(parts)

    def replacement_target(self) -> Data:
        dice, of = self.dice, self.pick()
        path = self.dotted(of, self.field(of, scalar=dice.chance(0.9)), loose=True)
        embedded = [key for key in ("yaml", "json") if key in of.get("data", {})]
        options = dice.fields(0.6, create=lambda: "true")
        if embedded:
            path = f"data.{dice.choice(embedded)}.{dice.choice(['host', 'host', 'port', 'new.key'])}"
        elif dice.chance(0.3):
            path = dice.choice(
                ["metadata.annotations.made", "metadata.labels.[a.b/c]", "extra.list.[name=x].v", "extra.l.0"]
            )
            options = {"create": "true"}
        if dice.chance(0.2):
            options |= {"delimiter": quoted(dice.choice(":/-")), "index": dice.choice(["0", "1", "-1", "9"])}
        reject = dice.fields(0.1, reject=lambda: [self.selector(self.pick(), exact=False)])
        return {"select": self.selector(of), "fieldPaths": [quoted(path)], "options": options, **reject}

    def replacement(self) -> Data:
        dice, of = self.dice, self.pick()
        source = self.selector(of) | dice.fields(
            0.6, fieldPath=lambda: quoted(self.dotted(of, self.field(of, dice.chance(0.85)), False))
        )
        if source.get("fieldPath") == '"metadata.annotations"':
            del source["fieldPath"]
        source |= dice.fields(0.08, options=lambda: {"delimiter": '"-"', "index": "0"})
        origin = {"sourceValue": self.setting()} if dice.chance(0.15) else {"source": source}
        return {**origin, "targets": dice.several(self.replacement_target, 2)}

    def var(self) -> Data:
        dice, of = self.dice, self.pick()
        field = dice.fields(0.5, fieldref=lambda: {"fieldPath": quoted(self.dotted(of, self.field(of, True), False))})
        return {
            "name": dice.choice(["NAME", "PORT"]),
            "objref": {"apiVersion": of["apiVersion"], **self.selector(of)},
            **field,
        }

    def field_specs(self, *choices: str) -> Data:
        return [
            {"path": self.dice.choice(choices)} | self.dice.fields(0.5, kind=lambda: "Widget", create=lambda: "true")
        ]

    def configuration(self) -> Data:
        dice = self.dice
        referrer = {"kind": "Widget", "path": dice.choice(["spec/ref", "spec/ref/name"])}
        return dice.fields(
            0.4,
            nameReference=lambda: [{"kind": dice.choice(["Service", "ConfigMap", "Widget"]), "fieldSpecs": [referrer]}],
            namespace=lambda: self.field_specs("spec/ref/namespace"),
            commonLabels=lambda: self.field_specs("spec/extra"),
            namePrefix=lambda: self.field_specs("spec/ref/name"),
            varReference=lambda: self.field_specs("data", "spec/ref/name"),
            images=lambda: self.field_specs("spec/ref/name", "spec/image"),
            replicas=lambda: [{"kind": "Widget", "path": "spec/replicas"}],
        )

    def plugin(self) -> Data:
        dice = self.dice
        maps, texts = ("metadata/labels", "spec/template/metadata/labels"), ("metadata/name", "spec/ref/name")
        value_path = ["metadata/namespace", "metadata/annotations/a\\/b", "extra/path", "metadata/name"]
        settings: dict[str, Callable[[], Data]] = {
            "Label": lambda: {"labels": dice.pairs(dice.scalar), "fieldSpecs": self.field_specs(*maps)},
            "Annotations": lambda: {"annotations": dice.pairs(dice.scalar), "fieldSpecs": self.field_specs("metadata/annotations")},
            "PrefixSuffix": lambda: {"prefix": "x-", "suffix": dice.choice(["-y", '""']), "fieldSpecs": self.field_specs(*texts)},
            "Namespace": lambda: dice.fields(
                0.5,
                unsetOnly=lambda: "true",
                setRoleBindingSubjects=lambda: dice.choice(["allServiceAccounts", "none"]),
                fieldSpecs=lambda: self.field_specs("metadata/namespace", "subjects/namespace", "spec/ref/namespace"),
            ),
            "ImageTag": lambda: {"imageTag": self.image()},
            "Patch": self.patch,
            "Replacement": lambda: {"replacements": [self.replacement()]},
            "Hash": dict,
            "ValueAdd": lambda: {
                "targets": [{"fieldPath": dice.choice(value_path), "filePathPosition": dice.choice("012"), "selector": self.selector(self.pick())}],
                **dice.fields(0.7, value=lambda: dice.choice([*WORDS, '"1"'])),
            },
        }  # fmt: skip
        kind = dice.choice(list(settings))
        own = {"name": "settings", "namespace": dice.namespace()}
        config = Stream([{"apiVersion": "builtin", "kind": f"{kind}Transformer", "metadata": own, **settings[kind]()}])
        return config if dice.chance(0.3) else self.file(config)


def generate(seed: int) -> Tree:
    """A tree whose top kustomization is in the folder `top`."""
    dice = Dice(seed)
    tree: Tree = {}
    Layer(dice, tree, "top", dice.choice([0, 1, 1, 2]))
    return tree
