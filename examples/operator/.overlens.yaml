targets:
  channels/packages/cache/*:@package:
    package:
      privateRegistry: registry.example/mirror
      imagePullSecret: mirror-login
      labels:
        addons.example/cache: main
      namespace: caches
