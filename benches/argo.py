"""A generated Argo CD repository: a root Application, and a set for each service over 20 clusters."""

from pathlib import Path

from fleet import service_files, write_files

URL = "https://git.example/shop/platform.git"
CLUSTERS = [f"cluster{number}" for number in range(20)]
CHART = {
    "Chart.yaml": "apiVersion: v2\nname: service\nversion: 1.0.0\n",
    "values.yaml": "replicas: 1\nregion: none\nimage: {name: registry.example/service, tag: 1.0.0}\n",
    "templates/_helpers.tpl": '{{- define "labels" -}}\napp: {{ .Release.Name }}\n{{- end }}\n',
    "templates/service.yaml": """\
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}
spec:
  selector: {{- include "labels" . | nindent 4 }}
  ports:
  - port: 80
""",
    "templates/deployment.yaml": """\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {{- include "labels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "labels" . | nindent 8 }}
    spec:
      containers:
      - name: main
        image: {{ .Values.image.name }}:{{ .Values.image.tag }}
        env:
        - {name: REGION, value: {{ .Values.region | quote }}}
""",
}


def is_chart(number: int) -> bool:
    return number % 3 == 0


def application_set(name: str, source: str) -> str:
    return f"""\
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: {name}
spec:
  goTemplate: true
  generators:
  - clusters:
      selector:
        matchLabels: {{fleet: shop}}
  template:
    metadata:
      name: {name}-{{{{ .name }}}}
    spec:
      project: default
      destination: {{name: '{{{{ .name }}}}', namespace: {name}}}
      source:
        repoURL: {URL}
        {source}
"""


def cluster_secret(name: str) -> str:
    labels = "{argocd.argoproj.io/secret-type: cluster, fleet: shop}"
    data = f"{{name: {name}, server: 'https://{name}.example'}}"
    return f"apiVersion: v1\nkind: Secret\nmetadata: {{name: {name}, labels: {labels}}}\nstringData: {data}\n"


def write_repository(root: Path, sets: int) -> list[list[str]]:
    """Returns the command that Argo CD would run for each Application.

    No two Applications can share a render: each chart gets its cluster's name as a value, and each cluster has an
    overlay of its own.
    """
    files = {
        ".overlens.yaml": f"sources:\n  {URL}: .\n",
        "argocd/clusters.yaml": "---\n".join(map(cluster_secret, CLUSTERS)),
        "root.yaml": (
            "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: root}\nspec:\n  project: default\n"
            f"  destination: {{name: in-cluster, namespace: argocd}}\n  source: {{repoURL: '{URL}', path: argocd}}\n"
        ),
    }
    commands = []
    for number in range(sets):
        name = f"svc{number}"
        if is_chart(number):
            files |= {f"charts/{name}/{path}": text for path, text in CHART.items()}
            source = f"path: charts/{name}\n        helm: {{parameters: [{{name: region, value: '{{{{ .name }}}}'}}]}}"
            for cluster in CLUSTERS:
                release = ["--name-template", f"{name}-{cluster}", "--namespace", name, "--include-crds"]
                commands.append(["helm", "template", f"charts/{name}", *release, "--set", f"region={cluster}"])
        else:
            files |= service_files(name)
            source = f"path: clusters/{{{{ .name }}}}/{name}"
            for cluster in CLUSTERS:
                overlay = f"resources: [../../../apps/{name}]\ncommonAnnotations: {{region: {cluster}}}\n"
                files[f"clusters/{cluster}/{name}/kustomization.yaml"] = overlay
                commands.append(["kustomize", "build", f"clusters/{cluster}/{name}"])
        files[f"argocd/{name}.yaml"] = application_set(name, source)
    write_files(root, files)
    return commands
