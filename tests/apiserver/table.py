#!/usr/bin/env python3
"""Print src/schema/kinds.txt, from the OpenAPI documents that real API servers publish.

table.py 1.29/bin/kube-apiserver 1.30/bin/kube-apiserver ... > src/schema/kinds.txt
"""

import sys
from collections import defaultdict

from server import Json, Server, start

HEADER = """\
# What kube-apiserver serves by default. Made by tests/apiserver/table.py from the OpenAPI documents of
# {releases} (Kubernetes, Apache-2.0).
# `[]T` is a list, `{{}}T` a map, `!` marks a required field, and `@` lists the minor versions that a line holds for."""

# Go types with a JSON form of their own.
SPECIAL = {
    "Quantity": "quantity",
    "IntOrString": "int-or-string",
    "Time": "time",
    "MicroTime": "time",
    "JSONSchemaPropsOrArray": "schema-or-list",
    "JSONSchemaPropsOrBool": "schema-or-boolean",
}


def short(name: str) -> str:
    """`io.k8s.api.apps.v1.Deployment` as `apps.v1.Deployment`."""
    return ".".join(name.split(".")[-3:])


class Release:
    """The lines of one release, by the heading that they stand under."""

    def __init__(self, server: Server) -> None:
        self.version: str = server.get("/version")["gitVersion"].split("-")[0].split("+")[0]
        self.schemas: dict[str, Json] = {}
        self.lines: dict[str, list[str]] = defaultdict(list)
        for path, document in server.get("/openapi/v3")["paths"].items():
            if path.startswith("api"):
                self.schemas.update(server.get(document["serverRelativeURL"]).get("components", {}).get("schemas", {}))
        for name, schema in self.schemas.items():
            for gvk in schema.get("x-kubernetes-group-version-kind", []):
                api_version = f"{gvk['group']}/{gvk['version']}".lstrip("/")
                resource = server.resource(api_version, gvk["kind"])
                if resource and "create" in resource["verbs"]:
                    scope = "namespaced" if resource["namespaced"] else "cluster"
                    self.lines["kinds"].append(f"{api_version} {gvk['kind']} {scope} {self.named(name)}")

    def named(self, name: str) -> str:
        schema = self.schemas[name]
        if "properties" not in schema:
            return SPECIAL.get(name.split(".")[-1], "any")
        heading = f"type {short(name)}"
        if heading not in self.lines:
            lines = self.lines[heading]
            for field, own in schema["properties"].items():
                lines.append(f"{field} {self.spelled(own)}{' !' if field in schema.get('required', []) else ''}")
        return short(name)

    def spelled(self, schema: Json) -> str:
        schema = {**schema, **schema.get("allOf", [{}])[0]}
        if "$ref" in schema:
            return self.named(schema["$ref"].split("/")[-1])
        if "enum" in schema:
            return "enum:" + "|".join(value for value in schema["enum"] if value)
        if schema["type"] == "array":
            return "[]" + self.spelled(schema["items"])
        if schema["type"] == "object":
            return "{}" + self.spelled(schema["additionalProperties"])
        return str(schema["format"] if schema.get("format") in ("int32", "int64", "byte") else schema["type"])


def main() -> None:
    releases = []
    for program in sys.argv[1:]:
        with start(program) as server:
            releases.append(Release(server))
    holders: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for release in releases:
        for heading, lines in release.lines.items():
            for line in lines:
                holders[heading][line].append(release.version.split(".")[1])
    print(HEADER.format(releases=", ".join(release.version for release in releases)))
    for heading, minors_by_line in sorted(holders.items()):
        print(heading)
        for line, minors in sorted(minors_by_line.items()):
            print(f" {line}" if len(minors) == len(releases) else f" {line} @{','.join(minors)}")


if __name__ == "__main__":
    main()
