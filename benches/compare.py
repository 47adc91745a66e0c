#!/usr/bin/env python3
"""Run overlens beside kustomize and helm on the same inputs, and print ratios, peak memory and the explorer's latencies.

cargo build --profile dist && benches/compare.py
"""

import argparse
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import across
import explorer
import helm
import limits
import scale
from fleet import write_fleet
from timing import Measure, duration, measure, row, run_once, summary

TOP = Path(__file__).parent.parent
KATIB = "applications/katib/upstream/installs/katib-standalone"


@dataclass
class Programs:
    overlens: str
    kustomize: str
    earlier: str | None


def growth(overlens: str, small: Path, large: Path) -> str:
    """The two take turns, since a machine's speed drifts by more than the difference that is looked for."""
    turns = [[run_once([overlens, "build", "envs/prod"], fleet) for fleet in (small, large)] for _ in range(11)]
    of_small, of_large = map(summary, zip(*turns, strict=True))
    return f"{of_large.seconds / of_small.seconds:.1f}x the time, {of_large.megabytes / of_small.megabytes:.1f}x the memory"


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


def on_corpus(programs: Programs, corpus: Path, scratch: Path) -> dict[str, str]:
    """Prints the rows beside kustomize, and returns the figures of overlens alone."""
    for suite in ("kubeflow", "argo-cd"):
        subprocess.run([corpus / "corpus", "unpack", suite, scratch / suite], check=True)
    kubeflow = scratch / "kubeflow"
    example, _ = cold_build(programs, "kubeflow `example-offline`", kubeflow, "example-offline")
    cold_build(programs, "kubeflow `kserve`", kubeflow, "applications/kserve/kserve")
    cold_build(programs, "argo-cd `cluster-install`", scratch / "argo-cd", "manifests/cluster-install")
    cold_build(programs, "kubeflow `katib-standalone`", kubeflow, KATIB)
    whole_suite(programs, corpus, kubeflow)
    live = explorer.on_kubeflow(programs.overlens, kubeflow)
    row("save to diff, `example-offline`, 95th percentile", example.seconds, live.save_to_diff)
    early, late = live.megabytes_after_saves
    return {
        "key to frame in the largest KServe CRD, 95th percentile": duration(live.key_to_frame),
        "processor time in five idle seconds": duration(live.idle_seconds),
        "memory with all of kubeflow rendered": (
            f"{live.megabytes:.0f} MB, {live.megabytes / example.megabytes:.2f}x kustomize's for `example-offline`"
        ),
        "memory after 100 saves, and after 1,000 more": f"{early:.0f} MB and {late:.0f} MB",
        **across.figures(programs.overlens, kubeflow, across.KUBEFLOW),
    }


def on_fleet(programs: Programs, scratch: Path) -> dict[str, str]:
    """The same for generated input."""
    fleet = write_fleet(scratch / "fleet-1000", 1000)
    large_fleet = write_fleet(scratch / "fleet-10000", 10000)
    theirs, _ = cold_build(programs, "a fleet of 1,000 services", fleet, "envs/prod")
    live = explorer.on_fleet(programs.overlens, fleet)
    row("save to diff, the fleet, 95th percentile", theirs.seconds, live.save_to_diff)
    if programs.earlier:
        earlier = explorer.on_fleet(programs.earlier, fleet)
        row("the same, against the earlier overlens", earlier.save_to_diff, live.save_to_diff)
    in_long_list = explorer.in_long_list(programs.overlens, large_fleet)
    return {
        "10,000 services against 1,000": growth(programs.overlens, fleet, large_fleet),
        "first frame, 2,003 kustomizations": duration(live.first_frame),
        "key to frame among 40,000 objects, 95th percentile": duration(in_long_list),
        **across.figures(programs.overlens, fleet, across.FLEET),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    usual_corpus = os.environ.get("OVERLENS_CORPUS", TOP / "../shared/corpus")
    parser.add_argument("corpus", type=Path, nargs="?", default=usual_corpus, help="the folder of the corpus")
    parser.add_argument("--overlens", type=Path, default=TOP / "target/dist/overlens")
    parser.add_argument("--earlier", type=Path, help="another build of overlens, to time a save in beside this one")
    parser.add_argument("--kustomize", default="kustomize")
    parser.add_argument("--helm", default="helm")
    parser.add_argument("--chart", type=Path, action="append", default=[], help="a chart to measure beside helm")
    parser.add_argument("--only", choices=["corpus", "fleet", "argo", "scale", "limits", "charts"])
    args = parser.parse_args()
    programs = Programs(str(args.overlens.resolve()), args.kustomize, args.earlier and str(args.earlier.resolve()))
    has_corpus = (args.corpus / "corpus").exists()
    if not has_corpus:
        print(f"Left out, since there is no corpus in {args.corpus}: Kubeflow and Argo CD's manifests.\n")

    figures: dict[str, str] = {}
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder).resolve()
        print("| work | kustomize | overlens | ratio | peak memory of each |\n| --- | --- | --- | --- | --- |")
        if has_corpus and args.only in (None, "corpus"):
            figures |= on_corpus(programs, args.corpus.resolve(), scratch)
        if args.only in (None, "fleet"):
            figures |= on_fleet(programs, scratch)
        if args.only in (None, "argo"):
            figures |= scale.on_argo(programs.overlens, {"kustomize": args.kustomize, "helm": args.helm}, scratch)
        if args.only in (None, "scale"):
            figures |= scale.on_large_input(programs.overlens, scratch)
        if args.only in (None, "charts"):
            print()
            helm.on_charts(programs.overlens, args.helm, args.chart, scratch)
        # Last, since its input makes this process large, and a child's peak memory starts at its parent's.
        if args.only in (None, "limits"):
            figures |= limits.on_limits(programs.overlens, scratch)
    print("\n| overlens alone | |\n| --- | --- |")
    print("\n".join(f"| {name} | {figure} |" for name, figure in figures.items()))


if __name__ == "__main__":
    main()
