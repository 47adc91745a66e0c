renderers:
  tenants:
    command: sh render.sh
    dirs: [tenants]
    watch: ["*.txt"]
    timeout: 10s
