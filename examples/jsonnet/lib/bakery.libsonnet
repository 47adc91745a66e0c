// The bakery's ordering service, for any environment.
local kubecfg = import 'kubecfg.libsonnet';

function(namespace, tag) {
  local labels = { app: 'orders' },
  local metadata = { name: 'orders', namespace: namespace, labels: labels },

  config: {
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: metadata,
    data: {
      'menu.json': kubecfg.manifestJson(kubecfg.parseYaml(importstr 'menu.yaml')[0], 2),
    },
  },
  deployment: {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: metadata,
    spec: {
      replicas: 1,
      selector: { matchLabels: labels },
      template: {
        metadata: { labels: labels },
        spec: {
          containers: [{
            name: 'orders',
            image: 'bakery/orders:' + tag,
            args: [
              '--menu=/etc/orders/menu.json',
              '--port=8080',
            ],
          }],
        },
      },
    },
  },
  service: {
    apiVersion: 'v1',
    kind: 'Service',
    metadata: metadata,
    spec: { selector: labels, ports: [{ port: 80, targetPort: 8080 }] },
  },
}
