//! The engine, on in-memory trees. The expected values are kustomize 5.8.1's.

mod cache;
mod history;
mod output;
mod refusals;

/// A base with a workload, its service account, and a generated ConfigMap that it refers to.
const BASE: &str = "\
#: base/kustomization.yaml
resources:
- web.yaml
configMapGenerator:
- name: settings
  envs: [settings.env]
#: base/settings.env
# comment
LEVEL=info
#: base/web.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 1
  template:
    spec:
      serviceAccountName: web
      containers:
      - name: main
        image: shop/web:1
        args: [--for=$(ACCOUNT)]
        envFrom:
        - configMapRef:
            name: settings
      - name: proxy
        image: proxy:2
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: web
";

/// [`BASE`] under a kustomization whose first line includes it, and whose other lines and files are `overlay`.
fn over_base(overlay: &str) -> String {
    format!("{BASE}#: kustomization.yaml\nresources: [base]\n{overlay}")
}
