#!/usr/bin/env python3
"""Time the explorer's views across overlays, and `set` beside `check`.

cargo build --profile dist && benches/across.py
"""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from explorer import Explorer, explore
from fleet import write_fleet
from timing import duration, run_once, summary

TOP = Path(__file__).parent.parent
ESCAPE, ENTER = b"\x1b", b"\r"
# A view keeps its last answer, so each run is a new process.
RUNS = 5
QUIET_SECONDS = 0.6


@dataclass
class Case:
    """A container's image, in an object that sibling targets have too."""

    name: str
    target: str
    object: str
    container: str


KUBEFLOW = Case(
    "kubeflow",
    "applications/katib/upstream/installs/katib-with-kubeflow",
    "Deployment/katib-controller",
    "katib-controller",
)
FLEET = Case("the fleet", "envs/prod", "Deployment/prod-svc500", "main")


def time_view(explorer: Explorer, key: bytes) -> float:
    """From the key to the last byte of the finished view."""
    start = time.perf_counter()
    os.write(explorer.terminal, key)
    end = None
    while explorer.read(QUIET_SECONDS):
        end = time.perf_counter()
    if end is None:
        raise TimeoutError("a view drew nothing")
    explorer.press(ESCAPE)
    return end - start


def open_views(overlens: str, root: Path, case: Case) -> dict[str, float]:
    with explore(overlens, root, case.target) as explorer:
        explorer.wait_for("watching")
        explorer.settle(1)
        times = {"the overview": time_view(explorer, b"0"), "the matrix of all objects": time_view(explorer, b"x")}
        explorer.press(b"2", b"/" + case.object.encode() + ENTER, b"3", b"/image:" + ENTER, ESCAPE)
        times["the matrix of a field"] = time_view(explorer, b"x")
        times["the effects of a file"] = time_view(explorer, b"E")
    return times


def set_beside_check(overlens: str, root: Path, case: Case) -> str:
    field = f"spec.template.spec.containers[name={case.container}].image"
    edit = [overlens, "set", case.target, case.object, field, "registry.example/other:2"]
    turns = [[run_once(edit, root), run_once([overlens, "check"], root, may_fail=True)] for _ in range(11)]
    of_set, of_check = map(summary, zip(*turns, strict=True))
    return f"{duration(of_set.seconds)}, {of_set.seconds / of_check.seconds:.2f}x the time of `check`"


def figures(overlens: str, root: Path, case: Case) -> dict[str, str]:
    runs = [open_views(overlens, root, case) for _ in range(RUNS)]
    found = {f"opening {view}, {case.name}": duration(statistics.median(run[view] for run in runs)) for view in runs[0]}
    found[f"`set`, {case.name}"] = set_beside_check(overlens, root, case)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    usual_corpus = os.environ.get("OVERLENS_CORPUS", TOP / "../shared/corpus")
    parser.add_argument("corpus", type=Path, nargs="?", default=usual_corpus, help="the folder of the corpus")
    parser.add_argument("--overlens", type=Path, default=TOP / "target/dist/overlens")
    args = parser.parse_args()
    overlens = str(args.overlens.resolve())
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder).resolve()
        found = figures(overlens, write_fleet(scratch / "fleet", 1000), FLEET)
        if (args.corpus / "corpus").exists():
            subprocess.run([args.corpus / "corpus", "unpack", "kubeflow", scratch / "kubeflow"], check=True)
            found |= figures(overlens, scratch / "kubeflow", KUBEFLOW)
        else:
            print(f"Left out, since there is no corpus in {args.corpus}: Kubeflow.\n")
    print("\n".join(f"| {name} | {figure} |" for name, figure in found.items()))


if __name__ == "__main__":
    main()
