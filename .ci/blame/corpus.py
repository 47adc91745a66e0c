"""The corpus, unpacked, and overlens's answers about it."""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Json = dict[str, Any]

KUSTOMIZE_SUITES = ["argo-cd", "boutique", "catalog", "flux-example", "flux-v1-demo", "kubeflow", "reports", "unit"]


@dataclass(frozen=True)
class Target:
    root: Path
    path: str

    def __str__(self) -> str:
        return f"{self.root.name}/{self.path}"


@dataclass(frozen=True)
class Corpus:
    source: Path
    scratch: Path
    binary: Path

    def suite(self, name: str) -> Path:
        root = self.scratch / name
        if not root.exists():
            root.mkdir()
            subprocess.run(["tar", "-xf", self.source / f"{name}.tar.xz", "-C", root], check=True)
        return root

    def table(self, name: str) -> list[list[str]]:
        return [line.split("\t") for line in (self.source / f"{name}.tsv").read_text().splitlines()]

    def targets(self, suites: list[str]) -> list[Target]:
        """Those that build. Only listed targets are known to be offline."""
        return [Target(self.suite(name), row[0]) for name in suites for row in self.table(name) if row[1] != "error"]

    def ask(self, folder: Path, *arguments: str, stdin: bytes = b"") -> list[Json]:
        """The JSON that overlens prints. Only `check` may exit 1 and still answer."""
        run = subprocess.run(
            [self.binary, *arguments, "--format", "json"], cwd=folder, input=stdin, capture_output=True
        )
        if run.returncode and not (arguments[0] == "check" and run.stdout):
            raise Refusal(f"overlens {' '.join(arguments)}: {run.stderr.decode(errors='replace').splitlines()[:1]}")
        answer: list[Json] = json.loads(run.stdout)
        return answer


class Refusal(Exception):
    pass
