"""A generated repository of many small services, each with a base and an overlay, in three environments."""

from pathlib import Path


def service_files(name: str) -> dict[str, str]:
    """Four objects: a Deployment, its Service and account, and a generated ConfigMap."""
    deployment = f"apiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: {name}\nspec:\n"
    workload = f"""{deployment}\
  replicas: 1
  selector:
    matchLabels:
      app: {name}
  template:
    metadata:
      labels:
        app: {name}
    spec:
      serviceAccountName: {name}
      containers:
      - name: main
        image: registry.example/{name}:1.0.0
        envFrom:
        - configMapRef:
            name: {name}-config
---
apiVersion: v1
kind: Service
metadata:
  name: {name}
spec:
  selector:
    app: {name}
  ports:
  - port: 80
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {name}
"""
    limits = f"""{deployment}\
  template:
    spec:
      containers:
      - name: main
        resources:
          limits:
            memory: 256Mi
"""
    return {
        f"base/{name}/workload.yaml": workload,
        f"base/{name}/kustomization.yaml": (
            f"resources: [workload.yaml]\nconfigMapGenerator:\n- name: {name}-config\n  literals: [LOG_LEVEL=info]\n"
        ),
        f"apps/{name}/limits.yaml": limits,
        f"apps/{name}/kustomization.yaml": (
            f"resources: [../../base/{name}]\npatches:\n- path: limits.yaml\n"
            f"images:\n- name: registry.example/{name}\n  newTag: 1.4.2\n"
        ),
    }


def write_files(root: Path, files: dict[str, str]) -> Path:
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


def write_fleet(root: Path, services: int) -> Path:
    names = [f"svc{number}" for number in range(services)]
    for name in names:
        write_files(root, service_files(name))
    for stage in ("dev", "staging", "prod"):
        lines = [f"namespace: {stage}", f"namePrefix: {stage}-", "labels:"]
        lines += [f"- {{pairs: {{env: {stage}}}, includeTemplates: true}}", "resources:"]
        lines += [f"- ../../apps/{name}" for name in names]
        write_files(root, {f"envs/{stage}/kustomization.yaml": "\n".join(lines) + "\n"})
    return root
