"""Inputs that are large in one way each, to show that the cost grows no faster than they do."""

from collections.abc import Callable

Files = dict[str, str]
HEAD = "apiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: web\nspec:\n  template:\n    spec:\n"
CONTAINER = HEAD + "      containers:\n      - name: main\n        env:\n"
CONFIG_MAP = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\ndata:\n"


def lines(count: int, line: Callable[[int], str]) -> str:
    return "".join(line(number) + "\n" for number in range(count))


def layers(base: str, instructions: str, **more: str) -> Files:
    files = {
        "base/kustomization.yaml": "resources: [all.yaml]\n",
        "base/all.yaml": base,
        "top/kustomization.yaml": "resources: [../base]\n" + instructions,
    }
    return files | {f"top/{name}.yaml": text for name, text in more.items()}


def long_list(count: int) -> Files:
    def variables(value: str) -> str:
        return CONTAINER + lines(count, lambda n: f"        - {{name: V{n}, value: {value}{n}}}")

    return layers(variables("old"), "patches: [{path: patch.yaml}]\n", patch=variables("new"))


def long_map(count: int) -> Files:
    def data(value: str) -> str:
        return CONFIG_MAP.format(name="web") + lines(count, lambda n: f"  key{n}: {value}{n}")

    return layers(data("old"), "patches: [{path: patch.yaml}]\n", patch=data("new"))


def config_maps(count: int, value: str) -> str:
    return lines(count, lambda n: CONFIG_MAP.format(name=f"c{n}") + f"  key: {value}\n---")


def many_patches(count: int) -> Files:
    patch = '[{"op": "replace", "path": "/data/key", "value": "new"}]'
    patches = lines(count, lambda n: f"- {{target: {{kind: ConfigMap, name: c{n}}}, patch: '{patch}'}}")
    return layers(config_maps(count, "old"), "patches:\n" + patches)


def many_vars(count: int) -> Files:
    uses = CONTAINER + lines(count, lambda n: f"        - {{name: V{n}, value: $(VAR{n})}}")
    declared = lines(count, lambda n: f"- {{name: VAR{n}, objref: {{apiVersion: v1, kind: ConfigMap, name: c{n}}}}}")
    return layers(config_maps(count, "old") + uses, "vars:\n" + declared)


def many_generated_keys(count: int) -> Files:
    literals = lines(count, lambda n: f"  - key{n}=new{n}")
    base = CONFIG_MAP.format(name="web") + lines(count, lambda n: f"  key{n}: old{n}")
    return layers(base, "configMapGenerator:\n- name: web\n  behavior: merge\n  literals:\n" + literals)


SHAPES: dict[str, Callable[[int], Files]] = {
    "a patched list": long_list,
    "a patched map": long_map,
    "patches": many_patches,
    "vars": many_vars,
    "generated keys": many_generated_keys,
}
COMMANDS = [["build", "top"], ["why", "top"], ["diff", "base", "top"]]
