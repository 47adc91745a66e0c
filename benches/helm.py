#!/usr/bin/env python3
"""Run overlens beside helm 4.2.0 on the same charts: a cold build, and the time from a saved value to its diff.

Each CHART is a folder with its dependencies in charts/. A generated chart is always measured too.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import explorer
from fleet import write_files
from timing import Measure, row, run_once, summary

VALUES_FILE = "values-benchmark.yaml"
HELPERS = """\
{{- define "name" -}}
{{ printf "%s-%s" .top.Release.Name .part | trunc 63 | trimSuffix "-" }}
{{- end }}
{{- define "selector" -}}
app.kubernetes.io/name: {{ .part }}
app.kubernetes.io/instance: {{ .top.Release.Name }}
{{- end }}
{{- define "labels" -}}
{{ include "selector" . }}
helm.sh/chart: {{ printf "%s-%s" .top.Chart.Name .top.Chart.Version | replace "+" "_" }}
{{- with .top.Values.commonLabels }}
{{ tpl (toYaml .) $.top }}
{{- end }}
{{- end }}
"""
SETTINGS = """\
{{- $own := dict "top" . "part" "PART" }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "name" $own }}
  labels: {{- include "labels" $own | nindent 4 }}
data:
  {{- range $name, $value := .Values.PART.settings }}
  {{ snakecase $name | upper }}: {{ tpl $value $ | quote }}
  {{- end }}
"""
DEPLOYMENT = """\
{{- $own := dict "top" . "part" "PART" }}
{{- if .Values.PART.enabled }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "name" $own }}
  labels: {{- include "labels" $own | nindent 4 }}
spec:
  replicas: {{ .Values.PART.replicas }}
  selector:
    matchLabels: {{- include "selector" $own | nindent 6 }}
  template:
    metadata:
      labels: {{- include "labels" $own | nindent 8 }}
      annotations:
        checksum/settings: {{ include (print .Template.BasePath "/PART/settings.yaml") . | sha256sum }}
    spec:
      containers:
      - name: main
        image: {{ .Values.PART.image.repository }}:{{ .Values.PART.image.tag | default .Chart.AppVersion }}
        resources: {{- toYaml .Values.PART.resources | nindent 10 }}
{{- end }}
"""
DEFAULTS = """\
PART:
  enabled: true
  replicas: 2
  image: {repository: registry.example/PART, tag: ""}
  resources:
    requests: {cpu: 100m, memory: 128Mi}
    limits: {memory: 256Mi}
  settings: {logLevel: info, ownUrl: "http://{{ .Release.Name }}-PART"}
"""


def write_chart(root: Path, services: int) -> Path:
    parts = [f"svc{number}" for number in range(services)]
    files = {
        "Chart.yaml": "apiVersion: v2\nname: shop\nversion: 1.0.0\nappVersion: 2.1.0\n",
        "values.yaml": "commonLabels: {team: shop}\n" + "".join(DEFAULTS.replace("PART", part) for part in parts),
        "templates/_helpers.tpl": HELPERS,
    }
    for part in parts:
        files[f"templates/{part}/settings.yaml"] = SETTINGS.replace("PART", part)
        files[f"templates/{part}/deployment.yaml"] = DEPLOYMENT.replace("PART", part)
    return write_files(root, files)


def cold_builds(overlens: str, helm: str, chart: Path) -> tuple[Measure, Measure]:
    """The two take turns, so that a drift in the machine's speed falls on both."""
    commands = [[helm, "template", "."], [overlens, "build", "."]]
    turns = [[run_once(command, chart) for command in commands] for _ in range(21)]
    theirs, ours = map(summary, zip(*turns, strict=True))
    is_repeatable = len({turn[0].digest for turn in turns}) == 1
    if is_repeatable and theirs.digest != ours.digest:
        sys.exit(f"the outputs for {chart.name} differ")
    return theirs, ours


def values_for_an_image(overlens: str, chart: Path) -> str:
    """A values file that gives the chart's first deployed image the name ORIGINAL."""
    listed = subprocess.run([overlens, "vars", ".", "--format", "json"], cwd=chart, capture_output=True, check=True)
    names = [variable["name"] for variable in json.loads(listed.stdout) if variable["uses"]]
    path = next((name for name in names if name.endswith("image.repository")), None)
    if path is None:
        sys.exit(f"{chart.name} has no value that is called image.repository")
    lines = [f"{'  ' * depth}{key}:" for depth, key in enumerate(path.split("."))]
    return "\n".join(lines) + " ORIGINAL\n"


def save_to_diff(overlens: str, chart: Path) -> float:
    original = values_for_an_image(overlens, chart)
    (chart / VALUES_FILE).write_text(original)
    with explorer.explore(overlens, chart, f".:{VALUES_FILE}") as screen:
        screen.wait_for("watching")
        screen.settle(1)
        explorer.show_only_own_diff(screen)
        return screen.time_saves(chart / VALUES_FILE, original, "ORIGINAL", 100)


def on_charts(overlens: str, helm: str, charts: Sequence[Path], scratch: Path) -> None:
    """Prints a table."""
    copies = [shutil.copytree(chart, scratch / "charts" / chart.resolve().name) for chart in charts]
    print("| work | helm | overlens | ratio | peak memory of each |\n| --- | --- | --- | --- | --- |")
    for chart in [*copies, write_chart(scratch / "charts" / "generated", 100)]:
        theirs, ours = cold_builds(overlens, helm, chart)
        memory = f"{theirs.megabytes:.0f} MB, {ours.megabytes:.0f} MB"
        row(f"cold build, {chart.name}", theirs.seconds, ours.seconds, memory)
        row(f"save to diff, {chart.name}, 95th percentile", theirs.seconds, save_to_diff(overlens, chart))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("charts", type=Path, nargs="*", metavar="CHART")
    parser.add_argument("--overlens", type=Path, default=Path(__file__).parent.parent / "target/dist/overlens")
    parser.add_argument("--helm", default="helm")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        on_charts(str(args.overlens.resolve()), args.helm, args.charts, Path(scratch).resolve())


if __name__ == "__main__":
    main()
