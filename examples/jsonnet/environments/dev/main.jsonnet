local bakery = import 'bakery.libsonnet';

bakery('dev', 'latest')
