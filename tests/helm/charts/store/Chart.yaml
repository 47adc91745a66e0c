apiVersion: v2
name: store
description: Each way in which a value can reach a field, for the check of blamed lines.
version: 2.3.0
appVersion: "4.1"
dependencies:
  - {name: parts, version: 1.x}
  - {name: cache, version: 1.x, alias: sessions, condition: sessions.enabled}
