"""Compare overlens with helm on seeded random charts: subcharts, switches, layers of values, files and the framing."""

import argparse
import json
import random
import shlex
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

KEYS = ["a", "b", "c", "on", "global", "exports"]
FILES = ["files/a.txt", "files/b.conf", "files/deep/c.txt", "top.txt", "files/.hidden", "skip/me.txt", "notes.bak"]
GLOBS = ["files/*", "files/**", "**.txt", "files/**.txt", "files/**/*.txt", "**/*.txt", "*.txt", "files/{a,b}.*", "files/?.txt", "**"]
IGNORES = ["*.bak", "skip/", "/top.txt", "files/*.conf", "deep", "# nothing", "files/[a].txt", ".*"]
KINDS = ["ConfigMap", "Service", "Deployment", "Widget", "Gadget", "Namespace", "Job"]
HOOKS = ["pre-install", "test", "post-install, Pre-Upgrade", "test-success", "unknown"]
DIVIDERS = ["\n---\n", "\n\n---\n\n", "  \n--- # comment\n", "\n---\n---\n", "\n---\n# only a comment\n---\n", "\r\n---\r\n"]
SETTINGS = [
    "--set a=1", "--set a.b=x,c={1,two}", "--set b[1].a=007", "--set one.a=null", "--set global.a=TRUE", r"--set 'a\.b=x\,y'",
    "--set m..x=1", "--set .m=1", "--set m.y=2,m.=1", "--set m[0]..x=1", "--set-literal m.=1",
    "--set c=", "--set a", "--set one.on=false", "--set tags.red=true", "--set-string a=1,b=true", "--set a[0][1]=-5",
    """--set-json 'a={"b":[1,null]},c=2.5'""", """--set-json '{"two":{"a":3}}'""", "--set-literal 'c=x,y={z}'",
    "--set-file b=../given.yaml", "--set a=12345678901", "-n team", "--name-template shop", "--name-template Bad_Name",
    "--include-crds", "--no-hooks", "--skip-tests", "--is-upgrade", "--kube-version 1.25", "--kube-version v1.30.2-gke.1",
    "--api-versions x/v1,y/v1", "-s templates/objects.yaml", "-s 'templates/*' -s 'charts/*/templates/seen.yaml'",
    "--skip-schema-validation",
]  # fmt: skip
SEEN = """kind: Seen
values: {{ toJson .Values }}
types: {{ range $k, $v := .Values }}{{ typeOf $v | replace " " "" | replace "{}" "" | replace "[]" "l" | replace "map[string]" "m" }}-{{ end }}x
chart: {{ toJson .Chart }}
release: {{ toJson .Release }}
template: {{ toJson .Template }}
subcharts: {{ keys .Subcharts | sortAlpha | toJson }}
shared: {{ include "shared" . | quote }}
cluster: {{ with .Capabilities }}{{ .KubeVersion }} {{ .KubeVersion.GitVersion }} {{ .KubeVersion.Minor }} {{ .APIVersions.Has "y/v1" }}{{ end }}
files: {{ range $path, $_ := .Files.Glob "GLOB" }}{{ $path }}={{ $.Files.Get $path | sha1sum | trunc 4 }},{{ end }}x
lines: {{ .Files.Lines "files/a.txt" | toJson }}
config: {{- (.Files.Glob "files/*").AsConfig | nindent 2 }}
secrets: {{- (.Files.Glob "files/*").AsSecrets | nindent 2 }}
"""


def tree(chance: random.Random, depth: int, labels: tuple[str, ...] = ()) -> dict:
    def value():
        if depth > 0 and chance.random() < 0.45:
            return tree(chance, depth - 1)
        return chance.choice([1, 2.5, "text", True, False, False, None, [1, None], {}, ""])

    found = {key: value() for key in chance.sample(KEYS, chance.randrange(5))}
    found |= {label: tree(chance, depth, ("one",) if chance.random() < 0.3 else ()) for label in labels if chance.random() < 0.6}
    if labels and chance.random() < 0.4:
        found["tags"] = {tag: chance.random() < 0.5 for tag in chance.sample(["red", "blue"], chance.randrange(3))}
    return found


def objects(chance: random.Random) -> str:
    def one(number: int) -> str:
        hook = f"\n  annotations: {{helm.sh/hook: '{chance.choice(HOOKS)}'}}" if chance.random() < 0.3 else ""
        return f"kind: {chance.choice(KINDS)}\nmetadata:\n  name: n{number}{hook}"

    text = "".join(chance.choice(DIVIDERS) + one(number) for number in range(chance.randrange(4)))
    return text.lstrip(chance.choice(["", " \r\n", " \r\n-"])) + chance.choice(["", "\n", "\n\n  ", "\n---\n"])


def dependency(chance: random.Random, name: str, alias: str) -> dict:
    label = alias or name
    optional = {
        "alias": alias,
        "condition": chance.choice([f"{label}.on", f"a.on,{label}.on", "global.on", ""]),
        "tags": chance.sample(["red", "blue"], chance.randrange(3)),
        "import-values": chance.choice([[], [], ["a"], [{"child": "a", "parent": "b.c"}], [{"child": "b", "parent": "."}]]),
    }
    return {"name": name, "version": chance.choice(["1.x", "*", "1.0.0"])} | {key: value for key, value in optional.items() if value}


def write_chart(chance: random.Random, folder: Path, name: str, depth: int) -> None:
    below = chance.sample(["one", "two"], chance.randrange(3)) if depth > 0 else []
    listed = [dependency(chance, sub, "") for sub in below if chance.random() < 0.8]
    listed += [dependency(chance, sub, "other") for sub in below[:1] if chance.random() < 0.3]
    is_old = chance.random() < 0.2
    about = {"apiVersion": "v1" if is_old else "v2", "name": name, "version": "1.0.0"}
    about |= chance.choice([{}, {}, {"appVersion": chance.choice([1.5, 7222500.0])}, {"annotations": {"a": "b"}, "keywords": ["k"]}, {"kubeVersion": ">=1.28.0-0"}])
    files = {
        "Chart.yaml": json.dumps(about if is_old or not listed else about | {"dependencies": listed}),
        "values.yaml": json.dumps(tree(chance, 2, (*below, *(["other"] * any("alias" in one for one in listed))))),
        "templates/seen.yaml": SEEN.replace("GLOB", chance.choice(GLOBS)),
        "templates/objects.yaml": objects(chance),
        "templates/_shared.tpl": f'{{{{ define "shared" }}}}{name} {depth}{{{{ end }}}}',
        "templates/NOTES.txt": "not: [yaml",
        ".helmignore": "\n".join(chance.sample(IGNORES, chance.randrange(3))),
    } | {path: f"{path}\nline two\n" for path in chance.sample(FILES, chance.randrange(6))}
    if is_old and listed:
        files["requirements.yaml"] = json.dumps({"dependencies": listed})
    # Helm takes the subcharts that are not listed in no fixed order.
    if depth == 2 and chance.random() < 0.5:
        files["crds/a.yaml"] = "kind: CustomResourceDefinition\nmetadata: {name: a}\n"
    if chance.random() < 0.1:
        files["values.schema.json"] = json.dumps({"properties": {"a": {"type": ["object", "integer"]}}})
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(text.encode())
    for sub in below:
        is_packed = chance.random() < 0.3
        place = folder.parent / f"{folder.name}-{sub}" / sub if is_packed and depth == 2 else folder / "charts" / sub
        write_chart(chance, place, sub, depth - 1)
        if is_packed and depth == 2:
            (folder / "charts").mkdir(exist_ok=True)
            with tarfile.open(folder / "charts" / f"{sub}-1.0.0.tgz", "w:gz") as archive:
                archive.add(place, sub)


def compare(binary: Path, seed: int, scratch: Path) -> tuple[bool, str | None]:
    """Whether helm renders the case, and how we differ."""
    chance = random.Random(seed)
    write_chart(chance, scratch / "top", "top", 2)
    flags = []
    for name in ["given.yaml", "more.yaml"]:
        (scratch / name).write_text(json.dumps(tree(chance, 2, ("one", "two"))))
        flags += ["-f", f"../{name}"] * (chance.random() < 0.6)
    flags += shlex.split(" ".join(chance.sample(SETTINGS, chance.randrange(4))))

    def run(*command: str) -> subprocess.CompletedProcess:
        return subprocess.run([*command, ".", *flags], cwd=scratch / "top", capture_output=True, timeout=60, check=False)

    theirs, ours = run("helm", "template"), run(str(binary), "build")
    if (theirs.returncode, theirs.stdout) == (ours.returncode, ours.stdout):
        return not theirs.returncode, None
    pairs = zip([*theirs.stdout.split(b"\n"), theirs.stderr], [*ours.stdout.split(b"\n"), ours.stderr], strict=False)
    wanted, got = (theirs.stderr, ours.stderr) if theirs.returncode or ours.returncode else next(pair for pair in pairs if pair[0] != pair[1])
    return not theirs.returncode, f"seed {seed}: {shlex.join(flags)}\n  helm:     {wanted[-700:]}\n  overlens: {got[-700:]}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--keep", type=Path, help="leave the charts in this folder")
    args = parser.parse_args()
    rendered = differing = 0
    for seed in range(args.first, args.first + args.count):
        with tempfile.TemporaryDirectory() as scratch:
            (Path(scratch) / ".git").mkdir()
            renders, fault = compare(args.binary.resolve(), seed, args.keep / str(seed) if args.keep else Path(scratch))
        rendered += renders
        differing += fault is not None
        if fault:
            print(fault)
    print(f"charts: {args.count - differing} of {args.count} agree; helm refuses {args.count - rendered} of them")
    return 1 if differing else 0


if __name__ == "__main__":
    sys.exit(main())
