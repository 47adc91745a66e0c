"""Histories and findings in the corpus whose right places are known."""

from corpus import Corpus

K = "kustomization.yaml"
PROFILES = ("profiles/upstream", "overlays/kubeflow", "Deployment/profiles-deployment")
MANAGER_IMAGE = "spec.template.spec.containers[name=manager].image"

# The folder under applications/, the target, the object, the field, and the places of its last steps.
HISTORIES = [
    (*PROFILES, "metadata.namespace", [f"default/{K}:2", f"overlays/kubeflow/{K}:3"]),
    (*PROFILES, MANAGER_IMAGE, ["manager/manager.yaml:31", f"base/{K}:15"]),
    (
        *PROFILES,
        "spec.template.spec.serviceAccountName",
        ["manager/manager.yaml:48", "overlays/kubeflow/patches/kfam.yaml:45", f"default/{K}:9"],
    ),
    (
        "katib/upstream/installs",
        "katib-with-kubeflow",
        "Deployment/katib-controller",
        "spec.template.spec.containers[0].image",
        [f"katib-cert-manager/{K}:24", f"katib-with-kubeflow/{K}:13"],
    ),
    ("kserve/kserve", ".", "Deployment/kserve-controller-manager", MANAGER_IMAGE, ["kserve_kubeflow.yaml:72753"]),
]


def faults(corpus: Corpus) -> list[str]:
    found = []
    applications = corpus.suite("kubeflow") / "applications"
    for folder, target, name, field, expected in HISTORIES:
        steps = corpus.ask(applications / folder, "why", target, name, field)[0]["steps"]
        places = [f"{step['file']}:{step['line']}" for step in steps]
        if places[-len(expected) :] != expected:
            found.append(f"{folder}/{target} {name} {field}: {places}, not {expected}")

    findings = corpus.ask(applications / "model-registry/upstream/options/ui", "check", "overlays/standalone")
    dead = [(f["line"], " ".join(f["hints"])) for f in findings if f["code"] == "patch-matches-nothing"]
    if not any(line == 16 and f"{K}:18:" in hints and f"{K}:20:" in hints for line, hints in dead):
        found.append(f"model-registry's dead patch: {dead}")

    cases = [(row[0], row[3]) for row in corpus.table("reports-notes")[1:] if row[3] != "-"]
    for case, expected_place in cases:
        places = [f"{f['file']}:{f['line']}" for f in corpus.ask(corpus.suite("reports") / case, "check")]
        if expected_place not in places:
            found.append(f"reports/{case}: {places}, not {expected_place}")
    total = len(HISTORIES) + 1 + len(cases)
    print(f"known places: {total - len(found)} of {total} are right")
    return found
