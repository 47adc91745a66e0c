use super::over_base;
use crate::kustomize::testing::build;

#[test]
fn a_whole_overlay_prints_as_kustomize_prints_it() {
    let overlay = "\
namespace: prod
namePrefix: p-
commonLabels: {app: shop}
commonAnnotations: {owner: '1'}
replicas: [{name: web, count: 3}]
images: [{name: shop/web, newName: mirror/web, newTag: '2.0'}]
components: [part]
vars:
- name: ACCOUNT
  objref: {apiVersion: v1, kind: ServiceAccount, name: web}
#: part/kustomization.yaml
kind: Component
configMapGenerator:
- {name: settings, behavior: merge, literals: [MODE=on]}
patches:
- patch: |
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec: {template: {spec: {containers: [{name: proxy, $patch: delete}]}}}
";
    let expected = r#"apiVersion: v1
kind: ServiceAccount
metadata:
  annotations:
    owner: "1"
  labels:
    app: shop
  name: p-web
  namespace: prod
---
apiVersion: v1
data:
  LEVEL: info
  MODE: "on"
kind: ConfigMap
metadata:
  annotations:
    owner: "1"
  labels:
    app: shop
  name: p-settings-4m8gk47749
  namespace: prod
---
apiVersion: apps/v1
kind: Deployment
metadata:
  annotations:
    owner: "1"
  labels:
    app: shop
  name: p-web
  namespace: prod
spec:
  replicas: 3
  selector:
    matchLabels:
      app: shop
  template:
    metadata:
      annotations:
        owner: "1"
      labels:
        app: shop
    spec:
      containers:
      - args:
        - --for=p-web
        envFrom:
        - configMapRef:
            name: p-settings-4m8gk47749
        image: mirror/web:2.0
        name: main
      serviceAccountName: p-web
"#;
    assert_eq!(build(&over_base(overlay)).unwrap().yaml(), expected);
}

#[test]
fn patched_items_move_to_the_front_and_lists_without_a_schema_are_replaced() {
    let patch = |api_version: &str| {
        let object = |items: &str| {
            format!("apiVersion: {api_version}\nkind: Pod\nmetadata: {{name: p}}\nspec:\n  containers: {items}\n")
        };
        let pod = object("[{name: a, image: x}, {name: b, image: x}]");
        let patch = object("[{name: b, tty: true}]");
        let fixture =
            format!("#: kustomization.yaml\nresources: [r]\npatchesStrategicMerge: [p]\n#: r\n{pod}#: p\n{patch}");
        build(&fixture).unwrap().value("Pod", "spec.containers")
    };
    assert_eq!(patch("v1"), "[{image: x, name: b, tty: true}, {image: x, name: a}]");
    assert_eq!(patch("example.com/v1"), "[{name: b, tty: true}]");
}

#[test]
fn json_patches_know_every_operation_in_both_spellings() {
    for key in ["patches", "patchesJson6902"] {
        let overlay = format!(
            "{key}:
- target: {{kind: Deployment, name: web}}
  path: ops.yaml
#: ops.yaml
- {{op: test, path: /spec/replicas, value: 1}}
- {{op: copy, from: /spec/replicas, path: /spec/minReadySeconds}}
- {{op: move, from: /spec/template/spec/containers/1, path: /spec/template/spec/containers/0}}
- {{op: remove, path: /spec/template/spec/containers/-1}}
- {{op: add, path: /spec/a~1b, value: off}}
- {{op: replace, path: /spec/replicas, value: 2}}
"
        );
        assert_eq!(
            build(&over_base(&overlay)).unwrap().value("Deployment", "spec"),
            "{a/b: false, minReadySeconds: 1, replicas: 2, \
             template: {spec: {containers: [{image: proxy:2, name: proxy}], serviceAccountName: web}}}"
        );
    }
}

#[test]
fn replacements_divide_create_and_keep_the_target_type() {
    let overlay = "\
replacements:
- source: {kind: Deployment, fieldPath: 'spec.template.spec.containers.[name=proxy].image', options: {delimiter: ':', index: 1}}
  targets:
  - select: {kind: Deployment}
    fieldPaths: [spec.replicas]
  - select: {name: web}
    reject: [{kind: Deployment}]
    fieldPaths: ['metadata.annotations.[a.io/tag]']
    options: {create: true}
";
    let built = build(&over_base(overlay)).unwrap();
    assert_eq!(built.value("Deployment", "spec.replicas"), "2");
    assert_eq!(built.value("ServiceAccount", "metadata.annotations"), "{a.io/tag: \"2\"}");
}

#[test]
fn configurations_teach_it_the_references_of_a_custom_kind() {
    let fixture = "\
#: kustomization.yaml
resources: [app.yaml]
nameSuffix: -s
configurations: [refs.yaml]
secretGenerator: [{name: key, literals: [a=b], options: {disableNameSuffixHash: true}}]
#: app.yaml
{apiVersion: example.com/v1, kind: App, metadata: {name: app}, spec: {secret: key, other: key}}
#: refs.yaml
nameReference:
- kind: Secret
  fieldSpecs: [{kind: App, path: spec/secret}]
";
    assert_eq!(build(fixture).unwrap().value("App", "spec"), "{other: key, secret: key-s}");
}

#[test]
fn objects_sort_by_kind_unless_told_otherwise() {
    let kinds = |overlay: &str| {
        let built = build(&over_base(overlay)).unwrap();
        built.objects.iter().map(|object| object.kind().to_owned()).collect::<Vec<_>>()
    };
    assert_eq!(kinds(""), ["ServiceAccount", "ConfigMap", "Deployment"]);
    assert_eq!(kinds("sortOptions: {order: fifo}"), ["Deployment", "ServiceAccount", "ConfigMap"]);
}

#[test]
fn a_label_over_a_folded_block_is_folded_wherever_it_is_added() {
    let fixture = "#: kustomization.yaml\nresources: [r]\ncommonLabels: {tier: \"a\\n\\n\"}\n\
                   #: r\napiVersion: v1\nkind: Service\nmetadata:\n  name: s\n  labels:\n    tier: >\n      old\n";
    assert_eq!(build(fixture).unwrap().value("Service", "spec.selector.tier"), r#""a\n\n\n""#);
}

#[test]
fn kustomizes_own_mark_for_a_name_hash_works_when_a_user_writes_it() {
    let marked = |name: &str, mark: &str| {
        let annotations = format!("{{internal.config.kubernetes.io/needsHashSuffix: {mark}}}");
        format!("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {name}, annotations: {annotations}}}}}")
    };
    let fixture = format!(
        "#: kustomization.yaml\nresources: [a.yaml]\nconfigMapGenerator: [{{name: b}}, {{name: c}}]\n\
         patches: [{{patch: '{}'}}, {{patch: '{}'}}]\n#: a.yaml\n{}\n",
        marked("b", "disabled"),
        marked("c", "null"),
        marked("a", "enabled"),
    );
    let built = build(&fixture).unwrap();
    assert_eq!(Vec::from_iter(built.objects.iter().map(|object| object.name())), ["a-6ct58987ht", "b", "c"]);

    let merged =
        fixture.replace("{name: b}", "{name: b}, {name: a, behavior: merge, options: {disableNameSuffixHash: true}}");
    assert_eq!(build(&merged).unwrap().objects[0].name(), "a");
}

#[test]
fn a_files_origin_replaces_the_one_that_is_written_in_it() {
    let fixture = "#: kustomization.yaml\nresources: [a.yaml]\nbuildMetadata: [originAnnotations]\n#: a.yaml\n\
        {apiVersion: v1, kind: Pod, metadata: {name: a, annotations: {config.kubernetes.io/origin: 'path: old.yaml'}}}\n";
    assert!(build(fixture).unwrap().yaml().contains("path: a.yaml"));
}

#[test]
fn annotations_that_are_written_twice_are_merged_and_the_first_win() {
    let object = "apiVersion: v1\nkind: X\nmetadata:\n  name: a\n  annotations: {a: b}\n  annotations: {a: z, c: d}\n";
    let built = build(&format!("#: kustomization.yaml\nresources: [a.yaml]\n#: a.yaml\n{object}")).unwrap();
    assert_eq!(
        crate::yaml::emit(built.objects[0].root()),
        "apiVersion: v1\nkind: X\nmetadata:\n  annotations:\n    a: b\n    c: d\n  name: a\n"
    );
}
