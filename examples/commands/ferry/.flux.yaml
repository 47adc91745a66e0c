version: 1
patchUpdated:
  generators:
    - command: sed "s/ENVIRONMENT/$(basename "$PWD")/" ../ferry.yaml
  patchFile: flux-patch.yaml
