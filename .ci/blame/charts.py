"""Changes what stands at a blamed place in a chart, runs helm, and sees whether the field changes."""

import random
import re
import shutil
import subprocess
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

import lines
import yaml
from corpus import Corpus, Json, Refusal, Target
from mutation import Sample, field_of, has_changed, identity, mutants

# Each chart gives at most this many fields of one action, so that the large ones do not fill the sample.
PER_ACTION = 12


@lru_cache(maxsize=4096)
def load(document: str) -> Json | None:
    """Every scalar stays a text, so that no version of YAML has a say."""
    root = yaml.load(document, yaml.CBaseLoader)
    return root if isinstance(root, dict) and "kind" in root and isinstance(root.get("metadata"), dict) else None


def helm_objects(target: Target) -> list[Json] | None:
    _, _, values = target.path.partition(":")
    command = ["helm", "template", ".", "--skip-schema-validation", *(["--values", values] if values else [])]
    run = subprocess.run(command, cwd=target.root, capture_output=True)
    if run.returncode:
        return None
    try:
        roots = [load(document) for document in run.stdout.decode(errors="replace").split("\n---\n")]
    except yaml.YAMLError:
        return None
    return [root for root in roots if root]


def edits_of_text(text: str, sample: Sample) -> Iterator[str]:
    """For a place in a template, or inside a block: the word or the brackets that start there are changed."""
    all_lines = text.split("\n")
    index, column = sample.step["line"] - 1, sample.step["column"] - 1
    head, rest = all_lines[index][:column], all_lines[index][column:]
    word = re.match(r"""[\s"'`]*(?:(\d+)|(true|false)\b|([^\W\d]\w*)|)""", rest)
    assert word, "the pattern matches any line"
    changed = []
    if word[1]:
        changed.append(rest[: word.start(1)] + str(int(word[1]) + 1) + rest[word.end() :])
    elif word[2]:
        changed.append(rest.replace(word[2], "false" if word[2] == "true" else "true", 1))
    else:
        changed.append(rest[: word.end()] + "z" + rest[word.end() :])
    # An action, whose whole result is the field.
    changed.append(re.sub(r"^(\{\{-? *)(.*?)( *-?\}\})", r'\1" zz"\3', rest))
    changed.append(re.sub(r"^(dict|list)\b", r'\1 "z" "z"', rest))
    # Helm drops an object whose hook it does not know, so a hook becomes another.
    changed.append(re.sub(r"""^(["']?)(test[\w-]*|(pre|post)-\w+)""", r"\1post-rollback", rest))
    for line in changed:
        if line != rest:
            yield "\n".join([*all_lines[:index], head + line, *all_lines[index + 1 :]])


def verdict(sample: Sample, before: list[Json]) -> str:
    """`confirmed`, `wrong`, or `refused` where helm renders no mutant."""
    path = sample.target.root / sample.step["file"]
    original = path.read_bytes()
    text = original.decode(errors="surrogateescape")
    leaf = {**sample.leaf, "value": value_in(before, sample.leaf)}
    known = set(map(identity, before))
    edits = [mutants(text, sample), edits_of_text(text, sample)]
    found = "refused"
    try:
        for mutant in (mutant for own in (edits[::-1] if sample.step["action"] == "template" else edits) for mutant in own):
            path.write_bytes(mutant.encode(errors="surrogateescape"))
            if (objects := helm_objects(sample.target)) is not None:
                if has_changed(leaf, objects, known):
                    return "confirmed"
                found = "wrong"
    finally:
        path.write_bytes(original)
    return found


def value_in(objects: list[Json], leaf: Json) -> object:
    """None unless exactly one object has that identity."""
    same = [root for root in objects if identity(root) == (leaf["object"], leaf["namespace"])]
    return field_of(same[0], leaf["field"]) if len(same) == 1 else None


def targets_in(corpus: Corpus, folders: list[Path]) -> list[Target]:
    """A copy of each chart, with its defaults and under its largest values file."""
    found = []
    charts = sorted(path.parent for folder in folders for path in folder.rglob("Chart.yaml"))
    for chart in (chart for chart in charts if not set(chart.parents) & set(charts)):
        root = shutil.copytree(chart, corpus.scratch / "charts" / chart.name)
        values = sorted([*root.glob("values-*.yaml"), *root.glob("ci/*.yaml")], key=lambda path: -path.stat().st_size)
        found += [Target(root, "."), *(Target(root, f".:{path.relative_to(root)}") for path in values[:1])]
    return found


def is_repeated_key(sample: Sample) -> bool:
    """A field that is made from a key which the defaults have too stays when the key is renamed in one file."""
    step, root = sample.step, sample.target.root
    if step["action"] != "template" or step["file"] != sample.target.path.partition(":")[2]:
        return False
    line = (root / step["file"]).read_text().split("\n")[step["line"] - 1]
    key = line[step["column"] - 1 :].partition(":")[0]
    return re.search(rf"^ *{re.escape(key)}:", (root / "values.yaml").read_text(), re.MULTILINE) is not None


def candidates(corpus: Corpus, target: Target, rng: random.Random) -> list[tuple[Sample, list[Json]]]:
    """Fields that are the same in two runs of helm, each with helm's objects. No place comes twice."""
    before, again = helm_objects(target), helm_objects(target)
    if before is None or again is None:
        return []
    leaves = corpus.ask(target.root, "why", target.path, "--reveal")
    rng.shuffle(leaves)
    taken: Counter[str] = Counter()
    by_place = {}
    for sample in (Sample(target, leaf) for leaf in leaves):
        step = sample.step
        is_editable = step["column"] and (target.root / step["file"]).is_file() and not is_repeated_key(sample)
        if is_editable and taken[step["action"]] < PER_ACTION and (step["file"], step["line"]) not in by_place:
            value = value_in(before, sample.leaf)
            if value is not None and value == value_in(again, sample.leaf):
                taken[step["action"]] += 1
                by_place[step["file"], step["line"]] = (sample, before)
    return list(by_place.values())


def notices_wrong_blame(samples: list[tuple[Sample, list[Json]]]) -> bool:
    """The check itself must be able to fail: blaming a default that a values file overrode has to be found wrong."""
    for sample, before in samples:
        steps = sample.leaf["steps"]
        if [step["action"] for step in steps[-2:]] == ["default", "value"]:
            if verdict(Sample(sample.target, {**sample.leaf, "steps": steps[:-1]}), before) == "wrong":
                return True
    return False


def faults(corpus: Corpus, folders: list[Path], wanted: int, seed: int) -> list[str]:
    rng = random.Random(seed)
    found: list[str] = []
    samples, leaves, rendered = [], 0, 0
    for target in targets_in(corpus, folders):
        try:
            own = candidates(corpus, target, rng)
        except Refusal as refusal:
            found.append(f"{target}: {refusal}")
            continue
        if own:
            count, without_line = lines.check_target(corpus, target)
            samples += own
            found += without_line
            leaves += count
            rendered += 1
    print(f"real lines in charts: {leaves} leaves in {rendered} targets, {len(found)} faults")
    if not notices_wrong_blame(samples):
        found.append("a deliberately wrong place in a chart was not noticed")
    rng.shuffle(samples)
    tally: Counter[str] = Counter()
    while samples and tally["confirmed"] + tally["wrong"] < wanted:
        sample, before = samples.pop()
        own_verdict = verdict(sample, before)
        tally[own_verdict] += 1
        if own_verdict == "wrong":
            found.append(f"{sample}: the field did not change")
    judged = tally["confirmed"] + tally["wrong"]
    print(f"mutation in charts: {tally['confirmed']} of {judged} confirmed; helm refused every edit of {tally['refused']}")
    return found + ([] if judged >= wanted else [f"only {judged} fields of charts could be judged, of {wanted}"])
