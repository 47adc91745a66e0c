//! `openapi` and `crds`. The expected values are kustomize 5.8.1's.

use crate::files::Memory;
use crate::kustomize::testing::{build, build_in, refusal};
use crate::kustomize::{Engine, Options};

/// `patched` adds an item to a list of a custom resource, and to one of a pod. `schema` says how the first merges.
const TREE: &str = "\
#: schema/kustomization.yaml
openapi: {path: s.yaml}
#: schema/s.yaml
definitions:
  Widget:
    x-kubernetes-group-version-kind: [{group: e.io, version: v1, kind: Widget}]
    properties:
      parts: {items: {$ref: '#/definitions/Widget'}, x-kubernetes-patch-strategy: merge, x-kubernetes-patch-merge-key: name}
paths:
  /apis/e.io/v1/widgets: {get: {x-kubernetes-group-version-kind: {group: e.io, version: v1, kind: Widget}}}
#: patched/kustomization.yaml
resources: [r.yaml]
namespace: n1
patches: [{path: p.yaml}]
#: patched/r.yaml
{apiVersion: e.io/v1, kind: Widget, metadata: {name: w}, parts: [{name: a}]}
---
{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: a}]}}
#: patched/p.yaml
{apiVersion: e.io/v1, kind: Widget, metadata: {name: w}, parts: [{name: b}]}
---
{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: b}]}}
#: first/kustomization.yaml
resources: [../schema, ../patched]
#: last/kustomization.yaml
resources: [../patched, ../schema]
#: both/kustomization.yaml
resources: [other.yaml, ../schema, ../patched]
#: both/other.yaml
{apiVersion: e.io/v1, kind: Other, metadata: {name: o}}
";

#[test]
fn a_schema_holds_for_all_that_is_built_after_it_and_no_cached_layer_hides_it() {
    let engine = Engine::default();
    let files = Memory::fixture(TREE);
    let summary = |dir| {
        let build = build_in(&engine, &files, dir, &Options::default()).unwrap();
        let lengths = [("Widget", "parts"), ("Pod", "spec.containers")]
            .map(|(kind, field)| build.field(kind, field).items().len());
        (lengths, build.field("Widget", "metadata").get("namespace").is_some())
    };
    assert_eq!(summary("patched"), ([1, 2], true));
    assert_eq!(summary("first"), ([2, 1], false));
    assert_eq!(summary("last"), ([1, 2], true));
    assert_eq!(summary("both"), ([2, 2], false));
}

#[test]
fn marks_in_type_definitions_become_field_specs() {
    let build = build(
        "\
#: kustomization.yaml
resources: [r.yaml]
crds: [types.yaml]
namePrefix: p-
commonLabels: {a: b}
#: types.yaml
e.v1.Widget:
  Schema: {properties: {apiVersion: {}, kind: {}, metadata: {}, spec: {$ref: e.v1.Spec}}}
e.v1.Spec:
  Schema:
    properties:
      again: {$ref: e.v1.Spec}
      secret: {x-kubernetes-object-ref-api-version: v1, x-kubernetes-object-ref-kind: Secret}
      selector: {x-kubernetes-label-selector: ''}
#: r.yaml
{apiVersion: e/v1, kind: Widget, metadata: {name: w}, spec: {secret: {name: s}, selector: {}}}
---
{apiVersion: v1, kind: Secret, metadata: {name: s}}
",
    );
    assert_eq!(build.unwrap().value("Widget", "spec"), "{secret: {name: p-s}, selector: {a: b}}");
}

#[test]
fn the_wrong_sort_of_schema_is_refused() {
    assert!(
        refusal("#: kustomization.yaml\nopenapi: {version: v1.30.0}\n").starts_with("openapi kustomization.yaml:1")
    );
    let manifest = "#: kustomization.yaml\ncrds: [c.yaml]\n#: c.yaml\nkind: CustomResourceDefinition\n";
    assert!(refusal(manifest).starts_with("wrong-type c.yaml:1"));
}
