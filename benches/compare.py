#!/usr/bin/env python3
"""Run overlens beside kustomize 5.8.1 on the same inputs, and print ratios, peak memory and the explorer's latencies.

    cargo build --release && benches/compare.py ../shared/corpus
"""
import argparse
import hashlib
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import explorer

KATIB = "applications/katib/upstream/installs/katib-standalone"


@dataclass
class Measure:
    seconds: float
    megabytes: float
    digest: str


@dataclass
class Programs:
    overlens: str
    kustomize: str


def run_once(command: list[str], folder: Path, may_fail: bool = False) -> Measure:
    with tempfile.TemporaryFile() as output:
        start = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, stdout=output, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode not in ((0, 1) if may_fail else (0,)):
            sys.exit(f"{' '.join(command)} exited {process.returncode} in {folder}")
        output.seek(0)
        return Measure(seconds, usage.ru_maxrss / 1024, hashlib.file_digest(output, "sha256").hexdigest())


def measure(command: list[str], folder: Path, may_fail: bool = False) -> Measure:
    """Up to 21 new processes, or as many as start within five seconds."""
    runs = [run_once(command, folder, may_fail)]
    while len(runs) < 21 and sum(run.seconds for run in runs) < 5:
        runs.append(run_once(command, folder, may_fail))
    return summary(runs)


def summary(runs: Sequence[Measure]) -> Measure:
    return Measure(statistics.median(run.seconds for run in runs), max(run.megabytes for run in runs), runs[0].digest)


def growth(overlens: str, small: Path, large: Path) -> str:
    """The two take turns, since a machine's speed drifts by more than the difference that is looked for."""
    turns = [[run_once([overlens, "build", "envs/prod"], fleet) for fleet in (small, large)] for _ in range(11)]
    of_small, of_large = map(summary, zip(*turns))
    return f"{of_large.seconds / of_small.seconds:.1f}x the time, {of_large.megabytes / of_small.megabytes:.1f}x the memory"


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.1f} ms"


def row(work: str, theirs: float, ours: float, memory: str = "") -> None:
    print(f"| {work} | {duration(theirs)} | {duration(ours)} | {theirs / ours:,.0f}x | {memory} |", flush=True)


def cold_build(programs: Programs, name: str, folder: Path, target: str) -> tuple[Measure, Measure]:
    theirs = measure([programs.kustomize, "build", target], folder)
    ours = measure([programs.overlens, "build", target], folder)
    if theirs.digest != ours.digest:
        sys.exit(f"the outputs for {name} differ")
    row(f"cold build, {name}", theirs.seconds, ours.seconds, f"{theirs.megabytes:.0f} MB, {ours.megabytes:.0f} MB")
    return theirs, ours


def whole_suite(programs: Programs, corpus: Path, kubeflow: Path) -> None:
    targets = [line.split("\t")[0] for line in (corpus / "kubeflow.tsv").read_text().splitlines()]
    theirs = sum(run_once([programs.kustomize, "build", target], kubeflow, True).seconds for target in targets)
    ours = measure([programs.overlens, "check"], kubeflow, True)
    row(f"`check` on kubeflow, against {len(targets)} builds", theirs, ours.seconds, f"–, {ours.megabytes:.0f} MB")


def prepare(corpus: Path, scratch: Path) -> None:
    for suite in ("kubeflow", "argo-cd"):
        subprocess.run([corpus / "corpus", "unpack", suite, scratch / suite], check=True)
    for services in (1000, 10000):
        subprocess.run([corpus / "make-fleet", scratch / f"fleet-{services}", str(services)], check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path, help="the folder with `corpus`, `make-fleet` and the suites")
    parser.add_argument("--overlens", type=Path, default=Path(__file__).parent.parent / "target/release/overlens")
    parser.add_argument("--kustomize", default="kustomize")
    args = parser.parse_args()
    programs, corpus = Programs(str(args.overlens.resolve()), args.kustomize), args.corpus.resolve()

    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder).resolve()
        prepare(corpus, scratch)
        kubeflow, fleet, large_fleet = scratch / "kubeflow", scratch / "fleet-1000", scratch / "fleet-10000"

        print("| work | kustomize | overlens | ratio | peak memory of each |\n| --- | --- | --- | --- | --- |")
        example, _ = cold_build(programs, "kubeflow `example-offline`", kubeflow, "example-offline")
        cold_build(programs, "kubeflow `kserve`", kubeflow, "applications/kserve/kserve")
        cold_build(programs, "argo-cd `cluster-install`", scratch / "argo-cd", "manifests/cluster-install")
        cold_build(programs, "kubeflow `katib-standalone`", kubeflow, KATIB)
        their_fleet, _ = cold_build(programs, "a fleet of 1,000 services", fleet, "envs/prod")
        whole_suite(programs, corpus, kubeflow)
        on_kubeflow = explorer.on_kubeflow(programs.overlens, kubeflow)
        on_fleet = explorer.on_fleet(programs.overlens, fleet)
        row("save to diff, `example-offline`, 95th percentile", example.seconds, on_kubeflow.save_to_diff)
        row("save to diff, the fleet, 95th percentile", their_fleet.seconds, on_fleet.save_to_diff)

        figures = {
            "10,000 services against 1,000": growth(programs.overlens, fleet, large_fleet),
            "first frame, 2,003 kustomizations": duration(on_fleet.first_frame),
            "key to frame in the largest KServe CRD, 95th percentile": duration(on_kubeflow.key_to_frame),
            "key to frame among 40,000 objects, 95th percentile": duration(
                explorer.in_long_list(programs.overlens, large_fleet)
            ),
            "processor time in five idle seconds": duration(on_kubeflow.idle_seconds),
            "memory with all of kubeflow rendered": (
                f"{on_kubeflow.megabytes:.0f} MB, {on_kubeflow.megabytes / example.megabytes:.2f}x "
                "kustomize's for `example-offline`"
            ),
            "memory after 100 saves, and after 1,000 more": " and ".join(
                f"{megabytes:.0f} MB" for megabytes in on_kubeflow.megabytes_after_saves
            ),
        }
        print("\n| overlens alone | |\n| --- | --- |")
        print("\n".join(f"| {name} | {figure} |" for name, figure in figures.items()))


if __name__ == "__main__":
    main()
