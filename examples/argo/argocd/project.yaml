apiVersion: argoproj.io/v1alpha1
kind: AppProject
metadata:
  name: shop
spec:
  sourceRepos:
  - https://git.example/shop/platform.git
  destinations:
  - name: "*"
    namespace: shop-*
