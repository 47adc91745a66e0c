#!/usr/bin/env python3
"""Builds seeded random kustomization trees with overlens and with kustomize, and reports those that differ."""

import argparse
import copy
import difflib
import hashlib
import json
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from layers import generate
from tree import Tree, containers, files_of, write


@dataclass
class Outcome:
    """`code` is None after a timeout."""

    code: int | None
    output: str
    error: str


def build(program: str, tree: Tree) -> Outcome:
    with tempfile.TemporaryDirectory() as folder:
        write(tree, Path(folder))
        try:
            run = subprocess.run([program, "build", "top"], cwd=folder, capture_output=True, timeout=20)
        except subprocess.TimeoutExpired:
            return Outcome(None, "", "timed out")
    return Outcome(run.returncode, run.stdout.decode(errors="replace"), run.stderr.decode(errors="replace"))


@dataclass
class Judge:
    overlens: str
    kustomize: str
    memo: Path | None

    def expected(self, tree: Tree) -> Outcome:
        if self.memo is None:
            return build(self.kustomize, tree)
        record = self.memo / hashlib.sha256(repr(files_of(tree)).encode()).hexdigest()
        if not record.exists():
            self.memo.mkdir(parents=True, exist_ok=True)
            record.write_text(json.dumps(vars(build(self.kustomize, tree))))
        return Outcome(**json.loads(record.read_text()))

    def compare(self, tree: Tree) -> tuple[str, str]:
        """A verdict, and what shows it. Any failure of kustomize, a crash too, counts as a refusal."""
        theirs, ours = self.expected(tree), build(self.overlens, tree)
        if ours.code not in (0, 1):
            return "crashed", ours.error
        if theirs.code != 0:
            return ("refused", "") if ours.code == 1 else ("wrongly built", theirs.error[:900])
        if ours.code == 1:
            return "wrongly refused", ours.error
        changes = difflib.unified_diff(
            theirs.output.split("\n"), ours.output.split("\n"), "kustomize", "overlens", lineterm=""
        )
        return ("built", "") if ours.output == theirs.output else ("differs", "\n".join(changes))

    def shrink(self, tree: Tree, verdict: str) -> Tree:
        """Takes out every field and item that the verdict does not depend on."""
        tree = copy.deepcopy(tree)
        for name in sorted(tree, key=lambda name: (not name.endswith("kustomization.yaml"), len(name))):
            whole = tree.pop(name)
            if self.compare(tree)[0] == verdict:
                continue
            tree[name] = whole
            for part in containers(whole):
                for key in reversed(list(part) if isinstance(part, dict) else range(len(part))):
                    if key in ("apiVersion", "kind", "name", "items", "value"):
                        continue
                    before = part.copy()
                    del part[key]
                    if self.compare(tree)[0] != verdict:
                        part.clear()
                        part.update(before) if isinstance(part, dict) else part.extend(before)
        return tree


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("overlens", type=Path)
    parser.add_argument("--kustomize", default="kustomize", help="version 5.8.1")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--shrink", action="store_true", help="print a small tree that shows each difference")
    parser.add_argument("--keep", type=Path, help="write each tree that differs to this folder")
    parser.add_argument("--memo", type=Path, help="remember kustomize's answers in this folder")
    args = parser.parse_args()

    judge = Judge(str(args.overlens.resolve()), args.kustomize, args.memo)
    tally = {"built": 0, "refused": 0}
    for seed in range(args.first, args.first + args.count):
        tree = generate(seed)
        verdict, evidence = judge.compare(tree)
        tally[verdict] = tally.get(verdict, 0) + 1
        if verdict in ("built", "refused"):
            continue
        if args.shrink:
            tree = judge.shrink(tree, verdict)
            shown = (f"#: {name}\n{body.decode(errors='replace')}" for name, body in files_of(tree).items())
            evidence = "".join(shown) + judge.compare(tree)[1]
        if args.keep:
            write(tree, args.keep / str(seed))
        print(f"seed {seed}: {verdict}\n{evidence}\n", flush=True)
    print(", ".join(f"{count} {verdict}" for verdict, count in tally.items()))
    return 0 if len(tally) == 2 else 1


if __name__ == "__main__":
    sys.exit(main())
