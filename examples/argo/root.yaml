apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: root
  namespace: argocd
spec:
  project: default
  source:
    repoURL: https://git.example/shop/platform.git
    path: argocd
  destination:
    name: in-cluster
    namespace: argocd
