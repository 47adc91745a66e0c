#!/usr/bin/env python3
"""Hold `overlens check` to a real API server, on the corpus's objects and on seeded mutants of them.

Needs kube-apiserver, etcd and openssl on the PATH.
"""

import argparse
import copy
import json
import random
import subprocess
import sys
import tarfile
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path

import updates
from mutants import Mutant, mutants, to_yaml
from server import Answer, Json, Server, start

HERE = Path(__file__).resolve().parent
SUITES = ["kubeflow", "catalog", "argo-cd", "boutique", "flux-example"]
CRD = "CustomResourceDefinition"
NOT_ABOUT_THE_SCHEMA = {"dangling-reference", "leaked-directive", "unused-var", "undefined-var"}
# A folder is a target only if it holds something that looks like a manifest, which a mutant may not.
COMPANION = "apiVersion: v1\nkind: Namespace\nmetadata: {name: companion}\n"
LEAST_FOUND = 0.95


def build(binary: Path, target: str, folder: Path) -> list[Json]:
    run = subprocess.run([binary, "build", target, "--format", "json"], cwd=folder, capture_output=True, check=True)
    return list(json.loads(run.stdout))


def corpus_objects(binary: Path, corpus: Path) -> list[Json]:
    """The distinct objects of every target that builds."""
    distinct = {}
    for suite in SUITES:
        with tempfile.TemporaryDirectory() as folder, tarfile.open(corpus / f"{suite}.tar.xz") as archive:
            archive.extractall(folder, filter="data")
            for row in (corpus / f"{suite}.tsv").read_text().splitlines():
                target, expected = row.split("\t")[:2]
                for manifest in build(binary, target, Path(folder)) if expected != "error" else []:
                    distinct[json.dumps(manifest, sort_keys=True)] = manifest
    return list(distinct.values())


def install(server: Server, manifests: list[Json]) -> list[Json]:
    """Installs a CRD for each custom kind among the manifests, and returns those CRDs."""
    used = {(own["apiVersion"].split("/")[0], own["kind"]) for own in manifests}
    installed = []
    for manifest in manifests:
        spec = manifest.get("spec", {})
        if manifest["kind"] == CRD and (spec.get("group"), spec.get("names", {}).get("kind")) in used:
            definition = copy.deepcopy(manifest)
            # The server would call the webhook.
            definition["spec"].pop("conversion", None)
            if server.apply(definition, dry_run=False).is_ok:
                installed.append(definition)
    for definition in installed:
        version = next(own["name"] for own in definition["spec"]["versions"] if own["served"])
        wait_until_served(server, f"{definition['spec']['group']}/{version}", definition["spec"]["names"]["kind"])
    return installed


def wait_until_served(server: Server, api_version: str, kind: str) -> None:
    for _ in range(600):
        server.resources.clear()
        if server.resource(api_version, kind):
            return
        time.sleep(0.1)
    raise RuntimeError(f"{kind} is not served")


def ask(server: Server, manifests: list[Json]) -> list[Answer]:
    with ThreadPoolExecutor(3) as pool:
        answers = list(pool.map(server.apply, manifests))
    # A clash of names is found only once the object is valid.
    return [Answer(200, {}) if answer.status == 409 else answer for answer in answers]


def check(binary: Path, version: str, manifests: list[Json], definitions: list[Json]) -> list[list[Json]]:
    """The findings in each manifest, as a target of its own."""
    found: list[list[Json]] = [[] for _ in manifests]
    # The CRDs are checked apart, so that only the installed ones judge custom resources.
    for wants_crds in (True, False):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            (folder / ".overlens.yaml").write_text("check: {schemas: [.crds]}\n")
            (folder / ".crds").mkdir()
            for number, definition in enumerate(definitions):
                (folder / f".crds/{number}.yaml").write_text(to_yaml(definition)[0])
            for number, manifest in enumerate(manifests):
                if (manifest["kind"] == CRD) == wants_crds:
                    (folder / str(number)).mkdir()
                    (folder / f"{number}/object.yaml").write_text(to_yaml(manifest)[0])
                    (folder / f"{number}/companion.yaml").write_text(COMPANION)
            command = [str(binary), "check", "--format", "json", "--kube-version", version]
            run = subprocess.run(command, cwd=folder, capture_output=True, check=False)
            for finding in json.loads(run.stdout):
                if finding["code"] not in NOT_ABOUT_THE_SCHEMA:
                    found[int(finding["file"].split("/")[0])].append(finding)
    return found


def label(manifest: Json) -> str:
    metadata = manifest.get("metadata")
    return f"{manifest['kind']}/{metadata.get('name') if isinstance(metadata, dict) else ''}"


def false_alarms(manifests: list[Json], answers: list[Answer], found: list[list[Json]]) -> int:
    cases = zip(manifests, answers, found, strict=True)
    alarms = [(manifest, findings) for manifest, answer, findings in cases if answer.is_ok and findings]
    for manifest, findings in alarms:
        print(f"  accepted, but reported: {label(manifest)}: {findings[0]['message']} {findings[0]['hints'][-1:]}")
    return len(alarms)


def share_found(sample: list[Mutant], answers: list[Answer], found: list[list[Json]], verbose: bool) -> float:
    refused: Counter[str] = Counter()
    placed: Counter[str] = Counter()
    elsewhere = 0
    for mutant, answer, findings in zip(sample, answers, found, strict=True):
        if answer.is_ok:
            continue
        refused[mutant.slip] += 1
        if any(finding["line"] == to_yaml(mutant.manifest)[1][mutant.field] for finding in findings):
            placed[mutant.slip] += 1
            continue
        elsewhere += bool(findings)
        if verbose:
            ours = f"at another line ({findings[0]['message']})" if findings else "missed"
            print(f"  {ours}: {mutant.slip} in {mutant.manifest['kind']} {mutant.field[-4:]}: {answer.message[-250:]}")
    for slip, count in refused.items():
        print(f"  {slip}: {placed[slip]} of {count}")
    share = placed.total() / refused.total()
    print(f"the server refuses {refused.total()}; {placed.total()} ({share:.1%}) are found at their line, ", end="")
    print(f"and {elsewhere} at another")
    return share


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--objects", type=int, help="judge a sample of this many objects (default: all)")
    parser.add_argument("--mutants", type=int, default=5000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--corpus", type=Path, help="take its objects (default: those of objects.yaml, and updates)")
    parser.add_argument("--verbose", action="store_true", help="list each miss")
    args = parser.parse_args()
    binary = args.binary.resolve()
    chance = random.Random(args.seed)
    manifests = corpus_objects(binary, args.corpus) if args.corpus else build(binary, "objects.yaml", HERE)

    with start() as server:
        version = server.get("/version")["gitVersion"]
        definitions = install(server, manifests)
        manifests = chance.sample(manifests, min(args.objects or len(manifests), len(manifests)))
        answers = ask(server, manifests)
        found = check(binary, version, manifests, definitions)
        accepted = [manifest for manifest, answer in zip(manifests, answers, strict=True) if answer.is_ok]
        invalid = [index for index, answer in enumerate(answers) if not answer.is_ok and answer.status != 404]
        print(f"Kubernetes {version} with {len(definitions)} CRDs accepts {len(accepted)} of {len(manifests)} objects")
        print(f"it finds {len(invalid)} invalid, and overlens {sum(bool(found[index]) for index in invalid)} of those")
        for index in invalid if args.verbose else []:
            if not found[index]:
                print(f"  missed: {label(manifests[index])}: {answers[index].message[-250:]}")
        alarms = false_alarms(manifests, answers, found)

        sample = list(islice(mutants(accepted, chance), args.mutants))
        mutated = [mutant.manifest for mutant in sample]
        answers = ask(server, mutated)
        found = check(binary, version, mutated, definitions)
        print(f"of {len(sample)} mutants:")
        share = share_found(sample, answers, found, args.verbose)
        alarms += false_alarms(mutated, answers, found)
        print(f"{alarms} findings on what the server accepts")
        wrong_risks = 0 if args.corpus else updates.compare(binary, server, manifests)
    return 1 if alarms or wrong_risks or share < LEAST_FOUND else 0


if __name__ == "__main__":
    sys.exit(main())
