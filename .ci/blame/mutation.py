"""Changes the value at a blamed place, rebuilds with kustomize, and sees whether the field changes."""

import json
import random
import re
import shutil
import subprocess
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

from corpus import Corpus, Json, Refusal, Target

# Kustomize needs seconds for each build of a larger target.
LARGEST_OUTPUT = 100_000
MISSING = object()
IDENTITY = {"apiVersion", "kind", "metadata.name", "metadata.namespace"}
# Kustomize supplies these itself, so the blamed entry holds no text to change.
IMPLIED = {"apiVersion", "kind", "type", "data"}
SEGMENT = re.compile(r'\.?([\w$-]+)|\[(\d+)\]|\[("(?:[^"\\]|\\.)*")\]|\[(\w+)=("(?:[^"\\]|\\.)*"|[^\]]*)\]')
SCALAR = re.compile(r"""(?:[&!]\S+ +)*("(?:[^"\\]|\\.)*"?|'(?:[^']|'')*'?|.*?(?= +#| *\r?$))""")


@dataclass(frozen=True)
class Sample:
    target: Target
    leaf: Json

    @property
    def step(self) -> Json:
        steps: list[Json] = self.leaf["steps"]
        return steps[-1]

    @property
    def writer(self) -> str:
        """The action, told apart by where its text stands when that takes code of its own."""
        action: str = self.step["action"]
        file = Path(self.step["file"])
        is_kustomization = file.stem.lower() == "kustomization"
        if action in ("patched", "json-patch") and is_kustomization:
            return f"{action} (inline)"
        if action == "generated" and not is_kustomization and file.suffix not in (".yaml", ".yml"):
            return "generated (file)" if (self.step["line"], self.step["column"]) == (1, 1) else "generated (env)"
        return action

    def __str__(self) -> str:
        place = ":".join(str(self.step[key]) for key in ("file", "line", "column"))
        return f"{self.target} {self.leaf['object']} {self.leaf['field']}: {self.writer} at {place}"


def field_of(value: Any, field: str) -> Any:
    for key, index, quoted, match_key, match_value in SEGMENT.findall(field):
        if match_key:
            wanted = json.loads(match_value) if match_value.startswith('"') else match_value
            items = value if isinstance(value, list) else []
            value = next((item for item in items if str(field_of(item, match_key)) == wanted), MISSING)
        elif index:
            value = value[int(index)] if isinstance(value, list) and int(index) < len(value) else MISSING
        else:
            value = value.get(key or json.loads(quoted), MISSING) if isinstance(value, dict) else MISSING
    return value


def identity(root: Json) -> tuple[str, str | None]:
    return f"{root['kind']}/{root['metadata'].get('name', '')}", root["metadata"].get("namespace") or None


def variants(token: str) -> list[str]:
    """Other texts of the same type. A replacement may take only one part of a value, so several parts get a turn."""
    if token.lower() in ("true", "false"):
        return ["false" if token.lower() == "true" else "true"]
    if token in ("", "~", "null"):
        return ["zz"]
    if re.fullmatch(r"[-+.:\dTZ]*\d[\dZ]*", token):
        at = max(at for at, character in enumerate(token) if character.isdigit())
        return [token[:at] + ("2" if token[at] == "1" else "1") + token[at + 1 :]]
    ends = [word.end() for word in re.finditer(r"[^\W_]+", token)] or [len(token) - (token[0] in "\"'")]
    return [token[:end] + "z" + token[end:] for end in dict.fromkeys([ends[-1], *ends[:6]])]


def mutants(text: str, sample: Sample) -> Iterator[str]:
    """The file's text, with the value that starts at the blamed place changed and nothing else."""
    lines = text.split("\n")
    index, column = sample.step["line"] - 1, sample.step["column"] - 1
    head, rest = lines[index][:column], lines[index][column:]
    if sample.step["action"] != "defined" and (index, column) == (0, 0):
        yield "z" + text
        return
    if sample.leaf["value"] in ({}, []):
        changed = [head + rest.replace(old, new, 1) for old, new in (("{}", "{zz: zz}"), ("[]", "[zz]")) if old in rest]
    elif sample.leaf["value"] is None and rest.rstrip().endswith(":"):
        changed = [head + rest.rstrip() + " zz"]
    else:
        if re.fullmatch(r"(&\S+ +)?[|>][-+\d]*\s*(#.*)?", rest):
            index = next(at for at in range(index + 1, len(lines)) if lines[at].strip())
            head, rest = "", lines[index]
            start, end = len(rest) - len(rest.lstrip()), len(rest.rstrip())
        else:
            scalar = SCALAR.match(rest)
            assert scalar, "the pattern matches any line"
            start, end = scalar.span(1)
            in_brackets = head.count("{") + head.count("[") > head.count("}") + head.count("]")
            if in_brackets and not rest[start:].startswith(("'", '"')):
                end = start + len(re.split(r"[,\]}]", rest[start:end])[0].rstrip())
        changed = [head + rest[:start] + variant + rest[end:] for variant in variants(rest[start:end])]
    for line in changed:
        yield "\n".join([*lines[:index], line, *lines[index + 1 :]])


class Judge:
    def __init__(self, corpus: Corpus) -> None:
        kustomize = shutil.which("kustomize")
        if not kustomize:
            raise SystemExit("the mutation check needs kustomize on PATH")
        self.corpus, self.kustomize = corpus, kustomize

    def build(self, target: Target) -> list[Json] | None:
        # With no PATH there is no git, whatever a mutant names.
        run = subprocess.run(
            [self.kustomize, "build", target.path], cwd=target.root, env={"PATH": ""}, capture_output=True
        )
        try:
            return None if run.returncode else self.corpus.ask(target.root, "build", "-", stdin=run.stdout)
        except Refusal:
            return None

    def verdict(self, sample: Sample) -> str:
        """`confirmed`, `wrong`, or `refused` where no mutant builds."""
        path = sample.target.root / sample.step["file"]
        original = path.read_bytes()
        known = {identity(root) for root in self.corpus.ask(sample.target.root, "build", sample.target.path)}
        verdict = "refused"
        try:
            for mutant in mutants(original.decode(errors="surrogateescape"), sample):
                path.write_bytes(mutant.encode(errors="surrogateescape"))
                if (objects := self.build(sample.target)) is not None:
                    if has_changed(sample.leaf, objects, known):
                        return "confirmed"
                    verdict = "wrong"
        finally:
            path.write_bytes(original)
        return verdict


def has_changed(leaf: Json, objects: list[Json], known: set[tuple[str, str | None]]) -> bool:
    """An edit may rename the object too, by its hash for one: then it is the new object with the closest name."""
    own = (leaf["object"], leaf["namespace"])
    same = [root for root in objects if identity(root) == own]
    new = [root for root in objects if identity(root) not in known]
    twins = same or sorted(new, key=lambda root: SequenceMatcher(None, str(own), str(identity(root))).ratio())[-1:]
    if not twins:
        return leaf["field"] in IDENTITY
    return any(field_of(root, leaf["field"]) != leaf["value"] for root in twins)


def has_text(sample: Sample) -> bool:
    leaf, step = sample.leaf, sample.step
    is_implied = step["action"] == "generated" and leaf["field"] in IMPLIED and "entry" not in step
    is_utf16 = (sample.target.root / step["file"]).read_bytes().startswith((b"\xff\xfe", b"\xfe\xff"))
    return not is_implied and not is_utf16 and step["action"] != "build-metadata"


def candidates(corpus: Corpus, targets: list[Target], rng: random.Random) -> dict[str, list[Sample]]:
    """By writer, each list shuffled. A few from each target, and no place twice."""
    by_writer: dict[str, list[Sample]] = defaultdict(list)
    seen = set()
    for target in targets:
        if (
            len(subprocess.run([corpus.binary, "build", target.path], cwd=target.root, capture_output=True).stdout)
            > LARGEST_OUTPUT
        ):
            continue
        try:
            leaves = corpus.ask(target.root, "why", target.path, "--reveal")
        except Refusal:
            continue
        rng.shuffle(leaves)
        taken: Counter[str] = Counter()
        for sample in (Sample(target, leaf) for leaf in leaves if leaf["steps"][-1]["column"]):
            key = (target.root, sample.writer, sample.step["file"], sample.step["line"])
            if taken[sample.writer] < 3 and key not in seen and has_text(sample):
                seen.add(key)
                taken[sample.writer] += 1
                by_writer[sample.writer].append(sample)
    for samples in by_writer.values():
        rng.shuffle(samples)
    return by_writer


def notices_wrong_blame(judge: Judge, samples: list[Sample]) -> bool:
    """The check itself must be able to fail: blaming a definition that a patch overwrote has to be found wrong."""
    shadowed = [s for s in samples if s.leaf["steps"][0]["shadowed"] and s.leaf["steps"][0]["action"] == "defined"]
    misblamed = (Sample(s.target, {**s.leaf, "steps": s.leaf["steps"][:1]}) for s in shadowed[:5])
    return any(judge.verdict(sample) == "wrong" for sample in misblamed)


def faults(corpus: Corpus, suites: list[str], wanted: int, seed: int) -> list[str]:
    """Takes the writers in turn, until `wanted` fields have a verdict."""
    judge, found = Judge(corpus), []
    by_writer = candidates(corpus, corpus.targets(suites), random.Random(seed))
    tally: dict[str, Counter[str]] = {writer: Counter() for writer in sorted(by_writer)}
    if not notices_wrong_blame(judge, by_writer.get("patched", [])):
        found.append("a deliberately wrong place was not noticed")
    judged = 0
    while judged < wanted and any(by_writer.values()):
        for writer in (writer for writer in tally if by_writer[writer]):
            sample = by_writer[writer].pop()
            verdict = judge.verdict(sample)
            tally[writer][verdict] += 1
            judged += verdict != "refused"
            if verdict == "wrong":
                found.append(f"{sample}: the field did not change")
    for writer, counts in tally.items():
        print(
            f"  {writer:22}{counts['confirmed']:4} confirmed{counts['wrong']:4} wrong{counts['refused']:4} did not build"
        )
    print(f"mutation: {sum(counts['confirmed'] for counts in tally.values())} of {judged} blamed places confirmed")
    return found + ([] if judged >= wanted else [f"only {judged} fields could be judged, of {wanted}"])
