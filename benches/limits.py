"""Input just below each limit of docs/safety.md must build, and input past it be refused soon, in 2 GB of addresses."""

import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from fleet import write_files
from growth import CONFIG_MAP, HEAD, Files, lines
from timing import duration

CUSTOM = "apiVersion: example.com/v1\nkind: Thing\nmetadata:\n  name: a\n"


def manifest(text: str, instructions: str = "") -> Files:
    return {"kustomization.yaml": "resources: [all.yaml]\n" + instructions, "all.yaml": text}


def large_file(size: int) -> Files:
    return manifest(CUSTOM + "spec: " + "x" * size + "\n")


def many_lines(count: int) -> Files:
    return manifest(CUSTOM + "spec:\n" + "- x\n" * count)


def deep_document(depth: int) -> Files:
    return manifest(CUSTOM + "spec: " + "[" * depth + "]" * depth + "\n")


def aliases(values: int) -> Files:
    return manifest(CUSTOM + f"one: &one [{', '.join('x' * 999)}]\nmany:\n" + "- *one\n" * (values // 1000))


def copied_values(count: int) -> Files:
    patch = 'patches:\n- target: {kind: Thing}\n  patch: \'[{"op": "copy", "from": "/spec", "path": "/copy"}]\'\n'
    return manifest(CUSTOM + "spec:\n" + "- x\n" * count, patch)


def chain(bottom: Files, depth: int, include: Callable[[str], Files]) -> Files:
    """Layers in the folders 0, 1 and so on, of which each includes the one before."""
    files = {f"0/{name}": text for name, text in bottom.items()}
    for level in range(1, depth):
        files |= {f"{level}/{name}": text for name, text in include(str(level - 1)).items()}
    return files | {"kustomization.yaml": f"resources: ['{depth - 1}']\n"}


def passing_on(below: str) -> Files:
    return {"kustomization.yaml": f"resources: [../{below}]\n"}


def config_maps(count: int) -> Files:
    return manifest(lines(count, lambda n: CONFIG_MAP.format(name=f"c{n}") + "  key: value\n---"))


def nested_layers(depth: int) -> Files:
    return chain(config_maps(1), depth - 1, passing_on)


def objects_through_layers(count: int) -> Files:
    return chain(config_maps(10000), count // 10000 - 1, passing_on)


def doubling_layers(count: int) -> Files:
    def twice(below: str) -> Files:
        sides = {f"{side}/kustomization.yaml": f"resources: [../../{below}]\nnamePrefix: {side}\n" for side in "ab"}
        return sides | {"kustomization.yaml": "resources: [a, b]\n"}

    return chain(config_maps(1), count.bit_length(), twice)


def components(count: int) -> Files:
    component = "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\nnamespace: shop\n"
    return manifest(CUSTOM, "components:\n" + "- part\n" * count) | {"part/kustomization.yaml": component}


def doubled_ports(patches: int) -> Files:
    workload = HEAD + "      containers:\n      - name: main\n        ports: [{name: http, protocol: TCP}]\n"
    return manifest(workload, "patches:\n" + "- path: patch.yaml\n" * patches) | {"patch.yaml": workload}


def jsonnet(spec: str) -> Files:
    return {"main.jsonnet": f"{{apiVersion: 'example.com/v1', kind: 'Thing', metadata: {{name: 'a'}}, spec: {spec}}}"}


def jsonnet_calls(count: int) -> Files:
    return jsonnet(f"local down(n) = if n == 0 then 0 else 1 + down(n - 1); down({count})")


def jsonnet_fields(count: int) -> Files:
    return jsonnet(f"std.range(1, {count})")


@dataclass
class Limit:
    name: str
    shape: Callable[[int], Files]
    below: int
    past: int


LIMITS = [
    Limit("the size of a file", large_file, 63 << 20, 65 << 20),
    Limit("lines in a file", many_lines, 1_990_000, 2_010_000),
    Limit("nesting in a document", deep_document, 245, 255),
    Limit("values from aliases", aliases, 195_000, 205_000),
    Limit("values that a patch copies", copied_values, 195_000, 205_000),
    Limit("kustomizations inside one another", nested_layers, 64, 66),
    Limit("objects in a build", config_maps, 99_000, 101_000),
    Limit("objects through layers", objects_through_layers, 480_000, 540_000),
    Limit("layers that double", doubling_layers, 1 << 14, 1 << 30),
    Limit("components in a layer", components, 9_900, 10_100),
    Limit("nested calls in jsonnet", jsonnet_calls, 4_500, 11_000),
    Limit("fields from jsonnet", jsonnet_fields, 1_990_000, 2_010_000),
]


def build(overlens: str, folder: Path, files: Files, exit_code: int) -> float:
    write_files(folder, files)
    target = "main.jsonnet" if "main.jsonnet" in files else "."
    start = time.perf_counter()
    command = ["prlimit", "--as=2147483648", overlens, "build", target]
    run = subprocess.run(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, check=False)
    if run.returncode != exit_code:
        sys.exit(f"{folder.name} exited {run.returncode}, not {exit_code}: {run.stderr[:500]}")
    return time.perf_counter() - start


def on_limits(overlens: str, scratch: Path) -> dict[str, str]:
    refusals = []
    for limit in LIMITS:
        build(overlens, scratch / f"{limit.name}, below", limit.shape(limit.below), 0)
        refusals.append((build(overlens, scratch / f"{limit.name}, past", limit.shape(limit.past), 1), limit.name))
    seconds, name = max(refusals)
    return {f"the slowest refusal of {len(LIMITS)} limits, in 2 GB of addresses": f"{duration(seconds)}, for {name}"}
