"""Holds overlens to `flux build kustomization --dry-run`, on seeded random Kustomizations and `${…}` expressions.

python3 tests/flux/compare.py target/release/overlens [--count N] [--seed N]
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml

VALUES = [
    "web", "Web-App", "a.b.c", "path/to/file.tar.gz", "007", "12", "1.10", "1.5e+3", "yes", "off", "true", "null", "", "two words",
    "one\ntwo\n", "aaa", "'quoted'", "[a, b]", "{a: b}", "a: b", "x # y", "2024-01-02", "0x1F", "élan", "${A}", "$$",
]  # fmt: skip
OPERATIONS = [
    "", "", "", "", ":=other", "=other", ":-other", ":-", ":+other", ":?other", ":=${B}", ":=a b", "^", "^^", ",", ",,", ":1",
    ":0:2", ":1:99", ":99", "#*.", "##*.", "%.*", "%%.*", "#w", "%b", "#?", "/a/b", "//a/b", "/#a/b", "/%a/b", "//./-", "/a/",
]  # fmt: skip
LITERALS = ["", "", "", "x", "-", " ", "$", "$$", "$A", "$(A)", "$${A}", "\\", "}", "/"]


def text(chance):
    """A text with references."""
    def reference():
        name = chance.choice("ABC")
        return chance.choice([f"${{{name}{chance.choice(OPERATIONS)}}}"] * 12 + [f"${{#{name}}}", "${UNSET:=fallback}"])

    parts = [chance.choice(LITERALS) + reference() for _ in range(chance.choice([1, 1, 1, 2]))]
    return "".join(parts) + chance.choice(LITERALS + ["\nsecond line\n"])


def manifest(api_version, kind, name, **rest):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, **rest}


def files(chance):
    """A source, as documents by path."""
    container = {"name": "web", "image": "nginx:1", "ports": [{"containerPort": 80}], "envFrom": [{"configMapRef": {"name": "made"}}]}
    widget = manifest("example.com/v1", "Widget", "w", spec={"value": text(chance), "list": [text(chance)]})
    if chance.random() < 0.1:
        widget["metadata"][chance.choice(["labels", "annotations"])] = {"kustomize.toolkit.fluxcd.io/substitute": "disabled"}
    found = {
        "apps/web.yaml": manifest("apps/v1", "Deployment", "web", spec={"template": {"spec": {"containers": [container]}}}),
        "apps/widget.yml": widget,
        "apps/more/service.yaml": manifest("v1", "Service", "web", spec={"ports": [{"port": 80}]}),
        "apps/more/space.yaml": manifest("v1", "Namespace", "shop"),
        "extra/kustomization.yaml": {
            "apiVersion": "kustomize.config.k8s.io/v1alpha1", "kind": "Component", "commonAnnotations": {"extra": "on"},
        },
    }  # fmt: skip
    if chance.random() < 0.3:
        found["apps/more/kustomization.yaml"] = {"resources": ["service.yaml"], "nameSuffix": "-inner"}
    if chance.random() < 0.5:
        own = {
            "namespace": "own", "namePrefix": "own-", "images": [{"name": "nginx", "newName": "mirror/nginx", "newTag": "2"}],
            "configMapGenerator": [{"name": "made", "literals": ["a=pre-${A}"]}], "labels": [{"pairs": {"team": "own"}}],
            "replicas": [{"name": "web", "count": 3}],
            "patches": [{"target": {"kind": "Widget"}, "patch": "- {op: add, path: /spec/by, value: file}"}],
        }  # fmt: skip
        found["apps/kustomization.yaml"] = {"resources": ["web.yaml", "widget.yml", "more/service.yaml"], **some(chance, own)}
    return found


def some(chance, fields):
    return {key: value for key, value in fields.items() if chance.random() < 0.4}


def kustomization(chance):
    patches = [
        {"target": {"kind": "Widget"}, "patch": "- {op: add, path: /spec/by, value: flux}"},
        {"patch": json.dumps(manifest("apps/v1", "Deployment", "web", spec={"replicas": 5}))},
        {"target": {"kind": "Service", "name": "w.*"}, "patch": json.dumps(manifest("v1", "Service", "any", **{"$patch": "delete"}))},
    ]
    # Where both name an image, the CLI replaces the file's entry and the controller merges them: alike if all is set.
    whole = {"name": "nginx", "newName": "other", **chance.choice([{"newTag": "3"}, {"digest": "sha256:ab"}])}
    image = chance.choice([whole, {"name": "mirror/nginx", **some(chance, {"newName": "other", "newTag": "3"})}])
    optional = {
        "targetNamespace": "shop", "namePrefix": "pre-", "nameSuffix": "-post", "images": [image], "components": ["../extra"],
        "patches": chance.sample(patches, chance.randint(1, 3)),
        "commonMetadata": some(chance, {"labels": {"team": "flux"}, "annotations": {"note": "common"}}),
    }  # fmt: skip
    spec = {"interval": "10m", "prune": True, "path": "./apps", "sourceRef": {"kind": "GitRepository", "name": "flux-system"}}
    if chance.random() < 0.9:
        spec["postBuild"] = {"substitute": {name: chance.choice(VALUES) for name in "ABC"}}
    found = manifest("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "apps", spec=spec | some(chance, optional))
    found["metadata"]["namespace"] = "flux-system"
    return found


def without_default_protocol(value):
    """The controller fills it in just before it applies, and the CLI does not."""
    if isinstance(value, dict):
        return {key: without_default_protocol(inner) for key, inner in value.items() if (key, inner) != ("protocol", "TCP")}
    return [without_default_protocol(item) for item in value] if isinstance(value, list) else value


def objects(command, root):
    """By kind, since the CLI sorts them for applying; or the message of a refusal."""
    environment = {"PATH": os.environ["PATH"], "HOME": str(root)}
    done = subprocess.run(command, cwd=root, env=environment, capture_output=True, text=True)
    if done.returncode:
        return done.stderr.strip()
    documents = [document for document in yaml.safe_load_all(done.stdout) if document]
    return {document["kind"]: without_default_protocol(document) for document in documents}


def compare(overlens, seed):
    """Whether the two agree, and whether Flux built it."""
    chance = random.Random(seed)
    tree = files(chance) | {"cluster/apps.yaml": kustomization(chance)}
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        for name, document in tree.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(yaml.safe_dump(document, allow_unicode=True))
        mine = objects([overlens, "build", "cluster:apps"], root)
        flags = "--path apps --kustomization-file cluster/apps.yaml --dry-run --strict-substitute"
        expected = objects(["flux", "build", "kustomization", "apps", *flags.split()], root)
    is_built = isinstance(expected, dict)
    if mine == expected or (not is_built and isinstance(mine, str)):
        return True, is_built
    if is_built and isinstance(mine, dict):
        kinds = [kind for kind in mine | expected if mine.get(kind) != expected.get(kind)]
        mine, expected = ([side.get(kind) for kind in kinds] for side in (mine, expected))
    print(f"seed {seed}: {tree['cluster/apps.yaml']['spec']}\n  {tree['apps/widget.yml']['spec']}")
    print(f"  flux:     {expected}\n  overlens: {mine}")
    return False, is_built


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("overlens", type=os.path.abspath)
    parser.add_argument("--count", type=int, default=300)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    results = [compare(options.overlens, seed) for seed in range(options.seed, options.seed + options.count)]
    agreeing, built = (sum(column) for column in zip(*results, strict=True))
    print(f"{agreeing} of {options.count} Kustomizations agree with the flux CLI, which builds {built} and refuses the rest")
    sys.exit(0 if agreeing == options.count and built else 1)


if __name__ == "__main__":
    main()
