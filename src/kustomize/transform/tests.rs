//! The oddities that comparing with kustomize 5.8.1 brought out. The expected values are its own.

use crate::kustomize::Build;
use crate::kustomize::testing::{build, refusal};

const WEB: &str = "apiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: web\n";
const MAP: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: web\n";

fn fixture(fields: &str, objects: &str) -> String {
    format!("#: kustomization.yaml\nresources: [r.yaml]\n{fields}\n#: r.yaml\n{objects}")
}

#[track_caller]
fn built(fields: &str, objects: &str) -> Build {
    build(&fixture(fields, objects)).unwrap()
}

fn patch(text: &str) -> String {
    format!("patches:\n- target: {{name: web}}\n  patch: '{text}'")
}

fn replace(value: &str, path: &str) -> String {
    format!("replacements:\n- sourceValue: {value}\n  targets: [{{select: {{name: web}}, fieldPaths: ['{path}']}}]")
}

fn plugin(kind: &str, settings: &str) -> String {
    format!("transformers: ['{{apiVersion: builtin, kind: {kind}, metadata: {{name: x}}, {settings}}}']")
}

#[test]
fn a_common_label_changes_everywhere_when_one_of_its_fields_does() {
    let over = |fields: &str| {
        let base =
            format!("#: b/kustomization.yaml\nresources: [r.yaml]\ncommonLabels: {{app: one}}\n#: b/r.yaml\n{WEB}");
        build(&format!("#: kustomization.yaml\nresources: [b]\n{fields}\n{base}")).unwrap()
    };
    let selector = "spec.selector.matchLabels.app";
    let labels = "labels: [{pairs: {app: two}}]";
    let merge = patch("{kind: X, metadata: {name: x, labels: {app: two}}}");
    for fields in [labels, &merge, &replace("two", "metadata.labels.app")] {
        assert_eq!(over(fields).value("Deployment", selector), "two", "{fields}");
    }
    assert_eq!(
        over(labels).history("Deployment", selector),
        ["label b/kustomization.yaml:2 one", "label kustomization.yaml:2 two"]
    );
    let parting = [
        "- {op: add, path: /x, value: 1}",
        "- {op: test, path: /kind, value: Deployment}",
        "{kind: X, metadata: {name: x}, spec: {selector: {$patch: replace, matchLabels: {app: one}}}}",
    ];
    for text in parting {
        assert_eq!(over(&format!("{labels}\n{}", patch(text))).value("Deployment", selector), "one", "{text}");
    }
}

#[test]
fn a_map_that_a_later_field_spec_makes_gets_all_labels_but_the_first() {
    let settings = "labels: {a: a, b: b}, fieldSpecs: [{path: spec}, {path: spec/tags, create: true}]";
    let build = built(&plugin("LabelTransformer", settings), MAP);
    assert_eq!(build.value("ConfigMap", "spec"), "{b: b, tags: {a: a, b: b}}");
}

#[test]
fn a_string_that_a_json_patch_had_to_quote_stays_a_string() {
    let number = "- {target: {name: web}, patch: '{kind: X, metadata: {name: x}, a: 5, b: 5}'}";
    let texts = patch("- {op: add, path: /a, value: \"x: y\"}\n\n    - {op: add, path: /b, value: \"x\"}");
    let build = built(&format!("{texts}\n{number}"), MAP);
    assert_eq!([build.value("ConfigMap", "a"), build.value("ConfigMap", "b")], ["\"5\"", "5"]);
}

#[test]
fn a_patch_with_a_target_gives_an_object_with_no_api_version_a_null_one() {
    let build = built(&patch("{kind: X, metadata: {name: x}}"), "kind: ConfigMap\nmetadata: {name: web}\n");
    assert_eq!(build.value("ConfigMap", "apiVersion"), "null");
}

#[test]
fn a_patched_object_takes_a_number_for_its_name_or_namespace_as_a_number() {
    let object = format!("{MAP}  namespace: shop\n");
    for field in ["metadata.name", "metadata.namespace"] {
        let number = replace("'5'", field);
        let patched = format!("{number}\n{}", patch("{kind: X, metadata: {name: x}}"));
        assert_eq!(built(&number, &object).value("ConfigMap", field), "\"5\"");
        assert_eq!(built(&patched, &object).value("ConfigMap", field), "5");
    }
}

#[test]
fn a_path_that_changes_its_source_changes_what_its_later_fields_get() {
    let fields = "replacements:\n- source: {name: web, fieldPath: list.1}\n  targets:
  - {select: {name: web}, fieldPaths: [list.*], options: {delimiter: /, index: 1}}";
    assert_eq!(built(fields, &format!("{MAP}list: [a, b, c]")).value("ConfigMap", "list"), "[a/b, b/b, c/b/b]");
}

#[test]
fn a_var_in_a_common_label_reaches_the_selector() {
    let fields =
        "commonLabels: {app: $(APP)}\nvars: [{name: APP, objref: {apiVersion: apps/v1, kind: Deployment, name: web}}]";
    assert_eq!(built(fields, WEB).value("Deployment", "spec.selector.matchLabels.app"), "web");
}

#[test]
fn ports_with_a_gap_in_their_keys_can_outlive_a_deletion_or_double() {
    let cases = [
        ("ports: []", "[{port: 1}, {port: 1, protocol: UDP, $patch: delete}]", "[{port: 1, protocol: UDP}]"),
        ("", "[{port: 2, protocol: TCP}, {port: 1, $patch: delete}]", "[{port: 2, protocol: TCP}, {port: 1}]"),
        (
            "ports: [{protocol: UDP}]",
            "[{port: 1, protocol: UDP}]",
            "[{port: 1, protocol: UDP}, {protocol: UDP}, {protocol: UDP}]",
        ),
    ];
    for (old, wanted, expected) in cases {
        let service = format!("apiVersion: v1\nkind: Service\nmetadata: {{name: web}}\nspec: {{{old}}}");
        let build = built(&patch(&format!("{{kind: X, metadata: {{name: x}}, spec: {{ports: {wanted}}}}}")), &service);
        assert_eq!(build.value("Service", "spec.ports"), expected, "{wanted}");
    }
}

#[test]
fn a_patch_cannot_replace_a_whole_object() {
    let build =
        built(&patch("{kind: X, metadata: {name: x}, $patch: replace, data: {z: z}}"), &format!("{MAP}data: {{a: b}}"));
    assert_eq!(build.value("ConfigMap", "data"), "{a: b}");
}

#[test]
fn an_unknown_kind_merges_as_the_kind_that_its_patch_names() {
    let containers = |name: &str| format!("spec: {{template: {{spec: {{containers: [{{name: {name}}}]}}}}}}");
    let fields = patch(&format!("{{kind: Deployment, metadata: {{name: x}}, {}}}", containers("b")));
    let build = built(&fields, &(WEB.replace("Deployment", "Mine") + &containers("a")));
    assert_eq!(build.value("Mine", "spec.template.spec.containers"), "[{name: b}, {name: a}]");
}

#[test]
fn only_the_first_document_of_a_json_patch_counts() {
    let files = "#: p.yaml\n- {op: add, path: /a, value: 1}\n---\n- {op: add, path: /a, value: 2}\n";
    let build = built("patches: [{target: {name: web}, path: p.yaml}]", &format!("{MAP}{files}"));
    assert_eq!(build.value("ConfigMap", "a"), "1");
}

#[test]
fn a_json_patch_takes_every_number_through_a_float() {
    let objects = format!("{MAP}  annotations: {{octal: 0o17, large: 3000000}}\nodd: 9007199254740993\n");
    let build = built(&patch(r#"[{"op": "add", "path": "\/a", "value": "\ud83d\ude00"}]"#), &objects);
    assert_eq!(build.value("ConfigMap", "metadata.annotations"), r#"{large: "3e+06", octal: "15"}"#);
    assert_eq!(build.value("ConfigMap", "odd"), "9007199254740992");
    assert_eq!(build.value("ConfigMap", "a"), "😀");
}

#[test]
fn strings_in_a_list_kind_count_as_quoted() {
    let list = "kind: ThingList\nitems: [{apiVersion: v1, kind: Thing, metadata: {name: web}, port: http}]";
    assert_eq!(built(&patch("{kind: X, metadata: {name: x}, port: 80}"), list).value("Thing", "port"), "\"80\"");
}

#[test]
fn references_follow_the_kind_that_an_object_began_with() {
    let fields = format!(
        "namePrefix: p-\nconfigMapGenerator: [{{name: m}}]\n{}",
        patch("- {op: replace, path: /kind, value: Mine}")
    );
    let build =
        built(&fields, &format!("{WEB}spec: {{template: {{spec: {{volumes: [{{configMap: {{name: m}}}}]}}}}}}"));
    assert_eq!(build.value("Mine", "spec.template.spec.volumes[0].configMap.name"), "p-m-6ct58987ht");
}

#[test]
fn a_list_may_hold_nulls() {
    assert_eq!(built("", &format!("{MAP}l:\n-\n- null\n- a\n")).value("ConfigMap", "l"), "[null, null, a]");
}

#[test]
fn a_number_patched_over_a_generated_string_is_a_string_if_that_needed_quotes() {
    let fields = format!(
        "configMapGenerator: [{{name: web, literals: [a=1, b=x]}}]\n{}",
        patch("{kind: X, metadata: {name: x}, data: {a: 2, b: 2}}")
    );
    assert_eq!(built(&fields, "").value("ConfigMap", "data"), "{a: \"2\", b: 2}");
}

#[test]
fn merging_into_a_null_value_leaves_it_empty() {
    let build = built("configMapGenerator: [{name: web, behavior: merge}]", &format!("{MAP}data: {{a: null}}"));
    assert_eq!(build.value("ConfigMap", "data.a"), "\"\"");
}

#[test]
fn hidden_annotations_are_a_map_that_others_can_be_added_to() {
    let fields = plugin("AnnotationsTransformer", "annotations: {a: b}, fieldSpecs: [{path: metadata/annotations}]");
    assert_eq!(built(&format!("namespace: n1\n{fields}"), MAP).value("ConfigMap", "metadata.annotations"), "{a: b}");
    assert_eq!(built(&fields, MAP).value("ConfigMap", "metadata"), "{name: web}");
}

#[test]
fn a_target_that_changes_its_source_changes_what_later_targets_get() {
    let targets = "[{select: {name: web}, fieldPaths: [data.a], options: {delimiter: ':', index: 9}}, \
                   {select: {name: web}, fieldPaths: [data.b]}]";
    let fields = format!("replacements: [{{source: {{name: web, fieldPath: data.a}}, targets: {targets}}}]");
    assert_eq!(built(&fields, &format!("{MAP}data: {{a: x, b: z}}")).value("ConfigMap", "data.b"), "x:x");
}

#[test]
fn a_target_in_the_default_namespace_is_not_an_object_with_none() {
    let fields = replace("new", "data.a").replace("name: web", "namespace: default");
    let after = |fields: &str| built(fields, &format!("{MAP}data: {{a: old}}")).value("ConfigMap", "data.a");
    assert_eq!([after(&fields), after(&format!("namePrefix: p-\n{fields}"))], ["old", "new"]);
}

#[test]
fn embedded_yaml_keeps_its_comments_and_styles() {
    let text = "# top\n\ndb:   # beside\n    # above\n    host: old  # why\n    # below\n\n    tags:\n        - 'a'\n        \
                - &x {b: 1,  c: [2]}\n    again: *x\n\nnote: |\n    # text\n";
    let objects = format!("{MAP}data:\n  app: {}\n", serde_json::Value::from(text));
    let expected = "# top\n\ndb: # beside\n  # above\n  host: \"1\" # why\n  # below\n\n  tags:\n  - 'a'\n  \
                    - &x {b: 1, c: [2]}\n  again: *x\nnote: |\n  # text";
    assert_eq!(built(&replace("'1'", "data.app.db.host"), &objects).field("ConfigMap", "data.app").text(), expected);
    assert!(
        refusal(&fixture(&replace("a", "data.app.db.hots"), &objects)).starts_with("replacement kustomization.yaml:4")
    );
}

#[test]
fn a_value_of_the_wrong_type_is_tagged_in_yaml_and_dropped_in_json() {
    let objects = format!("{MAP}data: {{yaml: 'port: 80', json: '{{\"port\": 80}}'}}");
    let after = |key: &str| {
        built(&replace("x", &format!("data.{key}.port")), &objects).value("ConfigMap", &format!("data.{key}"))
    };
    assert_eq!([after("yaml"), after("json")], ["port: !!int x", "{\"port\": 80}"]);
}

#[test]
fn the_smaller_built_in_plugins_work() {
    let targets = "targets: [{fieldPath: metadata/namespace}, {fieldPath: data/path, filePathPosition: 2}]";
    let added = built(&plugin("ValueAddTransformer", targets), &format!("{MAP}data: {{path: /a/b}}"));
    assert_eq!(added.value("ConfigMap", "metadata.namespace"), "repo");
    assert_eq!(added.value("ConfigMap", "data.path"), "/a/repo/b");

    let hashed = built(&format!("configMapGenerator: [{{name: m}}]\n{}", plugin("HashTransformer", "")), WEB);
    assert_eq!(hashed.value("ConfigMap", "metadata.name"), "m-6ct58987ht-6ct58987ht");

    let settings = "cloud: gke, kubernetesService: {name: k}, serviceAccount: {name: s, projectId: p}";
    let account = built(&plugin("IAMPolicyGenerator", settings).replace("transformers", "generators"), WEB);
    assert_eq!(
        account.value("ServiceAccount", "metadata"),
        "{annotations: {iam.gke.io/gcp-service-account: s@p.iam.gserviceaccount.com}, name: k}"
    );
}

#[test]
fn text_that_only_kustomize_reads_is_read_its_way() {
    let build = built("", &format!("{MAP}# a\n\t# b\nwords: [a:, \"\\'\", b !c, d]\n"));
    assert_eq!(build.value("ConfigMap", "words"), "[a:, ', b !c, d]");
}

#[test]
fn what_kustomize_refuses_is_refused_at_its_line() {
    let binding = "apiVersion: rbac.authorization.k8s.io/v1\nkind: RoleBinding\nmetadata: {name: web}\nsubjects:\n";
    let subjects = plugin("NamespaceTransformer", "fieldSpecs: [{kind: RoleBinding, path: subjects}]")
        .replace("name: x", "name: x, namespace: n1");
    let cases = [
        ("", format!("{binding}- kind: ServiceAccount\n  namespace:\n"), "wrong-type r.yaml:6"),
        (&subjects, format!("{binding}- name: a\n"), "field-not-text r.yaml:4"),
        ("", format!("{MAP}a: [http://h/?q]\n"), "yaml-syntax r.yaml:5"),
        ("", format!("{MAP}a: \"\\/\"\n"), "yaml-syntax r.yaml:5"),
        ("", format!("{MAP}a: [!!str, b]\n"), "yaml-syntax r.yaml:5"),
        ("", format!("{MAP}a: !!binary '@'\n"), "yaml-syntax r.yaml:5"),
        ("configMapGenerator: [{name: m, files: [f]}]", format!("{MAP}#: f\n\tx\n"), "leading-tab f:1"),
        ("configurations: [c]", format!("{MAP}#: c\nimages:\n- kind: 1\n"), "wrong-type c:2"),
        ("configurations: [c]", format!("{MAP}#: c\nimages:\n- path: a\n  path: b\n"), "duplicate-key c:3"),
        (
            "replacements: [path: c]",
            format!("{MAP}#: c\nsourceValue: a\ntargets: [select: {{name: 1}}]\n"),
            "wrong-type c:2",
        ),
        ("replacements: [{sourceValue: a, targets: []}]", MAP.into(), "replacement kustomization.yaml:2"),
    ];
    for (fields, objects, start) in cases {
        let refusal = refusal(&fixture(fields, &objects));
        assert!(refusal.starts_with(start), "{refusal}");
    }
}
