local bakery = import 'bakery.libsonnet';

function(tag='2.4.0') bakery('prod', tag) {
  deployment+: {
    spec+: {
      replicas: 4,
    },
  },
}
