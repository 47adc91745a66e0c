"""Checks that `overlens why` and `overlens check` name the right lines. Run as `python3 .ci/blame BINARY`."""

import argparse
import sys
import tempfile
from pathlib import Path

import answers
import charts
import lines
import mutation
from corpus import KUSTOMIZE_SUITES, Corpus

CHECKS = ["answers", "lines", "mutation", "charts"]
OWN_CHARTS = [Path(__file__).parent / "../.." / folder for folder in ("examples/shop/charts", "tests/helm/charts")]


def main() -> int:
    parser = argparse.ArgumentParser(prog="blame", description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--corpus", type=Path, default=Path(__file__).parent / "../../../shared/corpus")
    parser.add_argument("--only", nargs="+", choices=CHECKS, default=CHECKS)
    parser.add_argument("--suites", nargs="+", choices=KUSTOMIZE_SUITES, default=KUSTOMIZE_SUITES)
    parser.add_argument("--charts", type=Path, nargs="+", default=OWN_CHARTS, help="folders that hold charts")
    parser.add_argument("--fields", type=int, default=60, help="how many fields to mutate")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()

    faults: list[str] = []
    with tempfile.TemporaryDirectory() as scratch:
        corpus = Corpus(options.corpus, Path(scratch).resolve(), options.binary.resolve())
        if "answers" in options.only:
            faults += answers.faults(corpus)
        if "lines" in options.only:
            faults += lines.faults(corpus, options.suites)
        if "mutation" in options.only:
            faults += mutation.faults(corpus, options.suites, options.fields, options.seed)
        if "charts" in options.only:
            faults += charts.faults(corpus, options.charts, options.fields, options.seed)
    for fault in faults[:100]:
        print(f"fault: {fault}")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
