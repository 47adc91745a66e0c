#!/usr/bin/env python3
"""Hold `overlens set` to real kustomize, on seeded fields of the corpus.

Each trial picks a target, one of its objects and one of that object's values, and writes a new value. kustomize must then
print that change and what follows from it, and nothing else; and its bases must print what they did before.
"""

import argparse
import json
import random
import re
import subprocess
import sys
import tarfile
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

Json = Any
Field = tuple[str | int, ...]

SUITES = ["kubeflow", "catalog", "argo-cd", "boutique", "flux-example"]
NAME_HASH = re.compile(r"-[2456789bcdfghkmt]{10}\b")
MARK = "zq7"
LEAST_EDITED = 0.95


class Loader(yaml.CSafeLoader):
    """Reads a bare `=` as the string that Go takes it for."""


Loader.add_constructor("tag:yaml.org,2002:value", lambda _, node: node.value)


def kustomize(folder: Path, target: str) -> list[Json]:
    run = subprocess.run(["kustomize", "build", target], cwd=folder, capture_output=True, check=True)
    return list(yaml.load_all(NAME_HASH.sub("-HASH", run.stdout.decode()), Loader))


def leaves(value: Json, path: Field = ()) -> Iterator[tuple[Field, Json]]:
    if isinstance(value, dict | list) and value:
        for key, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(child, (*path, key))
    else:
        yield path, value


def another(value: Json, manifest: Json, field: Field) -> Json:
    if isinstance(value, bool):
        return not value
    if isinstance(value, int | float):
        return value + 1
    if manifest["kind"] == "Secret" and field[0] == "data":
        return "enE3"  # MARK in base64
    return f"{value}{MARK}" if isinstance(value, str) else MARK


def spelled(manifest: Json, field: Field) -> str:
    """With `[name=…]` for each item that has a name of its own, as people write it."""
    text = ""
    for key in field:
        parent, manifest = manifest, manifest[key]
        names = (
            [item.get("name") if isinstance(item, dict) else None for item in parent] if isinstance(key, int) else []
        )
        if names and all(isinstance(name, str) and name for name in names) and len(set(names)) == len(names):
            text += f"[name={json.dumps(manifest['name'])}]"
        else:
            text += f"[{json.dumps(key)}]"
    return text


def identity(manifest: Json) -> str:
    metadata = manifest["metadata"]
    return f"{manifest['apiVersion']} {manifest['kind']} {metadata.get('namespace')} {metadata.get('name')}"


def fault(before: list[Json], after: list[Json], index: int, field: Field, value: Json) -> str | None:
    """What is wrong with the output after an edit. Another field may change only into a copy of the new value."""
    unmatched = {identity(manifest): dict(leaves(manifest)) for manifest in after}
    wanted = [dict(leaves(manifest)) for manifest in before]
    old, wanted[index][field] = wanted[index][field], value
    counterparts = [unmatched.pop(identity(manifest), None) for manifest in before]
    if len(before) != len(after):
        return "objects came or went"
    for number, (own, counterpart) in enumerate(zip(wanted, counterparts, strict=True)):
        if counterpart is None:
            counterpart = unmatched.pop(
                max(unmatched, key=lambda key: sum(unmatched[key].get(k) == v for k, v in own.items()))
            )
        for path in own.keys() | counterpart.keys():
            was, now = own.get(path, ...), counterpart.get(path, ...)
            is_copy = (number, path) != (index, field) and str(now).replace(str(value), str(old)) == str(was)
            if (was, type(was)) != (now, type(now)) and not is_copy:
                return f"{identity(before[number])} {path}: {was!r:.80} is {now!r:.80}"
    return None


def trial(binary: Path, folder: Path, target: str, chance: random.Random) -> tuple[str, str]:
    """Whether the edit was right, refused or wrong, and a few words on it."""
    before = kustomize(folder, target)
    if not before:
        return "empty", ""
    index = chance.randrange(len(before))
    manifest = before[index]
    # A hash is not a value that anyone sets.
    field, old = chance.choice([(path, own) for path, own in leaves(manifest) if "-HASH" not in str(own)])
    value = another(old, manifest, field)
    built = subprocess.run([binary, "build", target, "--format", "json"], cwd=folder, capture_output=True, check=True)
    metadata = json.loads(built.stdout)[index]["metadata"]
    group, _, version = manifest["apiVersion"].rpartition("/")
    kind = f"{manifest['kind']}.{version}.{group}"
    name = "/".join(filter(None, [kind, metadata.get("namespace"), metadata.get("name")]))
    words = [target, name, spelled(manifest, field), json.dumps(value)]
    command = [str(binary), "set", "--json", "--write", "--", *words]
    run = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    case = f"{folder.name}: {' '.join(word[:100] for word in words)}"
    written = git(folder, "status", "--porcelain")
    if run.returncode:
        reasons = [line.strip() for line in run.stderr.splitlines() if line.strip().startswith(("error", "hint"))]
        return (
            ("refused", f"{case}\n    {reasons[-1]}") if reasons and not written else ("wrong", f"{case} {run.stderr}")
        )
    problem = fault(before, kustomize(folder, target), index, field, value)
    outlines = json.loads(
        subprocess.run([binary, "tree", target, "--format", "json"], cwd=folder, capture_output=True, check=True).stdout
    )
    for base in (own["target"] for own in outlines if own["target"] != target and not own["part"]):
        if any(
            line[3:].startswith(f"{base}/") and not line[3:].startswith(f"{target}/") for line in written.splitlines()
        ):
            problem = problem or f"it edits the base {base}"
    return (
        ("wrong", f"{case}\n    {problem}") if problem else ("right", run.stderr.split("the edit ")[-1].split(",")[0])
    )


def git(folder: Path, *arguments: str) -> str:
    who = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    return subprocess.run(["git", *who, *arguments], cwd=folder, capture_output=True, text=True, check=True).stdout


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--corpus", type=Path, required=True)
    parser.add_argument("--count", type=int, default=500)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    chance = random.Random(args.seed)
    verdicts: Counter[str] = Counter()
    ways: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as scratch:
        targets = []
        for suite in SUITES:
            folder = Path(scratch, suite)
            with tarfile.open(args.corpus / f"{suite}.tar.xz") as archive:
                archive.extractall(folder, filter="data")
            for step in (["init", "-q"], ["add", "-Af"], ["commit", "-qm", "corpus"]):
                git(folder, *step)
            rows = [row.split("\t") for row in (args.corpus / f"{suite}.tsv").read_text().splitlines()]
            targets += [(folder, row[0]) for row in rows if row[1] != "error"]
        while verdicts.total() < args.count:
            folder, target = chance.choice(targets)
            verdict, remark = trial(args.binary.resolve(), folder, target, chance)
            git(folder, "reset", "-q", "--hard")
            git(folder, "clean", "-qfd")
            if verdict == "right":
                ways[re.sub(r" \S*[./]\S*$", "", remark)] += 1
            elif verdict != "empty":
                print(f"  {verdict}: {remark}", flush=True)
            verdicts[verdict] += verdict != "empty"
    for way, count in ways.most_common():
        print(f"{count:6} {way} …")
    print(
        f"of {args.count} edits, {verdicts['right']} are right, {verdicts['refused']} refused and {verdicts['wrong']} wrong"
    )
    return 1 if verdicts["wrong"] or verdicts["right"] < LEAST_EDITED * args.count else 0


if __name__ == "__main__":
    sys.exit(main())
