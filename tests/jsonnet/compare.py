"""Holds overlens's jsonnet to go-jsonnet, which kubecfg and Tanka run.

python3 tests/jsonnet/compare.py target/release/overlens [--rounds N] [--seed N] [--files DIR]
"""

import argparse
import json
import math
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import _gojsonnet
from expressions import expressions

# Their arguments are not values: tests/renderers/jsonnet.rs has them.
NOT_CALLED = {"extVar", "native", "thisFile", "pi"}
# Go and the system's C library round the last digit of these differently.
APPROXIMATE = set("acos asin atan atan2 cos exp hypot log log10 log2 pow sin tan".split())


class Refusal(str):
    pass


def theirs(code):
    try:
        return json.loads(_gojsonnet.evaluate_snippet("main.jsonnet", f"[{code}]"), parse_int=float)[0]
    except RuntimeError as error:
        return Refusal(str(error).splitlines()[0])


def ours(overlens, folder, codes):
    """The value of each expression. They share one run, which is halved until a refusal is pinned down."""
    if not codes:
        return []
    values = ",\n".join(codes)
    (folder / "main.jsonnet").write_text(f"{{apiVersion: 'v1', kind: 'A', metadata: {{name: 'a'}}, values: [{values}]}}")
    command = [overlens, "build", "--allow-exec", "--format", "json", "main.jsonnet"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode == 0:
        return json.loads(done.stdout, parse_int=float)[0]["values"]
    if len(codes) == 1:
        return [Refusal(done.stderr.split("\n")[0])]
    half = len(codes) // 2
    return ours(overlens, folder, codes[:half]) + ours(overlens, folder, codes[half:])


def importing(path):
    return f"import {json.dumps(str(path.resolve()))}"


def agree(topic, mine, expected):
    if isinstance(mine, Refusal):
        return False
    if topic in APPROXIMATE:
        return math.isclose(mine, expected, rel_tol=1e-14)
    return mine == expected and isinstance(mine, bool) == isinstance(expected, bool)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("overlens", type=os.path.abspath)
    parser.add_argument("--rounds", type=int, default=20)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--files", type=Path, help="compare the .jsonnet files of this folder instead")
    parser.add_argument("--refusals", action="store_true", help="also count what only go-jsonnet refuses")
    options = parser.parse_args()

    if options.files:
        cases = [("file", importing(path)) for path in sorted(options.files.glob("*.jsonnet"))]
    else:
        cases = expressions(options.seed, options.rounds)
        functions = {name for name in theirs("std.objectFieldsAll(std)") if name[0] not in "$_"}
        missing = functions - NOT_CALLED - {topic for topic, _ in cases}
        assert not missing, f"never called: {sorted(missing)}"
        cases.append(("file", importing(Path(__file__).with_name("language.jsonnet"))))

    judged = [(topic, code, theirs(code)) for topic, code in cases]
    accepted = [case for case in judged if not isinstance(case[2], Refusal)]
    refused = [code for _, code, result in judged if isinstance(result, Refusal)]
    differing = 0
    with tempfile.TemporaryDirectory() as scratch:
        values = ours(options.overlens, Path(scratch), [code for _, code, _ in accepted])
        for (topic, code, expected), mine in zip(accepted, values, strict=True):
            if not agree(topic, mine, expected):
                differing += 1
                print(f"{code}\n  go-jsonnet: {expected!r}\n  overlens:   {mine!r}")
        print(f"{len(accepted) - differing} of {len(accepted)} values agree with go-jsonnet")
        if options.refusals:
            lenient = [code for code in refused if not isinstance(ours(options.overlens, Path(scratch), [code])[0], Refusal)]
            print(*(f"only go-jsonnet refuses {code}" for code in lenient), sep="\n")
            print(f"{len(refused) - len(lenient)} of its {len(refused)} refusals are ours too")
    sys.exit(1 if differing else 0)


if __name__ == "__main__":
    main()
