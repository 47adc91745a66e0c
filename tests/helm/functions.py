"""Compare overlens with helm on seeded random templates: each must print the same bytes, or fail in both."""

import argparse
import json
import random
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import expressions

BATCH = 25


def render(command: list[str], values: dict, bodies: dict[int, str]) -> tuple[dict[int, str] | None, str]:
    """What each body prints, or else the complaint."""
    with tempfile.TemporaryDirectory() as scratch:
        chart = Path(scratch)
        (chart / "templates").mkdir()
        (chart / "Chart.yaml").write_text("apiVersion: v2\nname: random\nversion: 1.0.0\n")
        (chart / "values.yaml").write_text(json.dumps(values, ensure_ascii=False))
        (chart / "templates/_partials.tpl").write_text(expressions.PARTIALS)
        for number, body in bodies.items():
            wrapped = f'{{{{ define "t{number}" }}}}{body}{{{{ end }}}}t{number}: {{{{ include "t{number}" . | quote }}}}\n'
            (chart / f"templates/t{number}.yaml").write_text(wrapped)
        done = subprocess.run([*command, "."], cwd=chart, capture_output=True, text=True, timeout=120, check=False)
    if done.returncode not in (0, 1):
        sys.exit(f"{command[0]} crashed on one of {list(bodies.values())}: {done.stderr}")
    printed = {int(number): text for number, text in re.findall(r"^t(\d+): (.*)$", done.stdout, re.MULTILINE)}
    return (None if done.returncode else printed), done.stderr


def results(command: list[str], values: dict, bodies: dict[int, str]) -> dict[int, str | None]:
    """A failure stops a whole chart, so the template that it names is taken out and the rest are tried again."""
    found: dict[int, str | None] = {}
    bodies = dict(bodies)
    while bodies:
        printed, complaint = render(command, values, bodies)
        if printed is not None:
            return found | printed
        named = re.search(r"templates/t(\d+)\.yaml", complaint)
        if not named:
            sys.exit(f"{command[0]} names no template: {complaint}")
        found[int(named[1])] = None
        del bodies[int(named[1])]
    return found


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=4, help="how often each function is called")
    args = parser.parse_args()
    bodies = list(enumerate(expressions.bodies(args.seed, args.rounds)))
    chance = random.Random(args.seed)
    differing = refused = 0
    for start in range(0, len(bodies), BATCH):
        batch, values = dict(bodies[start : start + BATCH]), expressions.values(chance)
        theirs = results(["helm", "template"], values, batch)
        ours = results([str(args.binary.resolve()), "build"], values, batch)
        refused += sum(text is None for text in theirs.values())
        for number, body in batch.items():
            if ours[number] != theirs[number]:
                differing += 1
                used = {name: values[name] for name in re.findall(r"Values\.((?:map|list)\d)", body)}
                print(f"{body}\n  values:   {json.dumps(used)}\n  helm:     {theirs[number]}\n  overlens: {ours[number]}")
    print(f"templates: {len(bodies) - differing} of {len(bodies)} agree; helm refuses {refused} of them")
    return 1 if differing else 0


if __name__ == "__main__":
    sys.exit(main())
