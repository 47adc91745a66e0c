use super::over_base;
use crate::kustomize::testing::{build, line};

const MAIN: &str = "spec.template.spec.containers[name=main]";

#[test]
fn a_write_of_the_same_value_is_a_step() {
    let built = build(&over_base("replicas:\n- name: web\n  count: 1\n")).unwrap();
    assert_eq!(
        built.history("Deployment", "spec.replicas"),
        ["defined base/web.yaml:6 1", "replicas kustomization.yaml:4 1"]
    );
}

#[test]
fn a_history_follows_its_item_to_a_new_position_and_selecting_keys_are_no_writes() {
    let overlay = "\
patches:
- patch: |

    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec: {template: {spec: {containers: [
      {name: proxy,
       image: 'proxy:3'}]}}}
images:
- name: shop/web
  newTag: v2
";
    let built = build(&over_base(overlay)).unwrap();
    let history = |field: &str| built.history("Deployment", &format!("spec.template.spec.containers{field}"));
    assert_eq!(
        history("[1].image"),
        ["defined base/web.yaml:12 shop/web:1", "image kustomization.yaml:13 shop/web:v2"]
    );
    assert_eq!(history("[0].image"), ["defined base/web.yaml:18 proxy:2", "patched kustomization.yaml:10 proxy:3"]);
    assert_eq!(history("[0].name"), ["defined base/web.yaml:17 proxy"]);
    assert_eq!(built.history("Deployment", "metadata.name"), ["defined base/web.yaml:4 web"]);
}

#[test]
fn a_reference_names_the_rename_and_leads_on_to_its_object() {
    let built = build(&over_base("namePrefix: p-\n")).unwrap();
    let field = "spec.template.spec.serviceAccountName";
    assert_eq!(
        built.history("Deployment", field),
        ["defined base/web.yaml:9 web", "name-reference kustomization.yaml:2 p-web"]
    );
    let source = &built.field("Deployment", field).last_step().sources[0];
    assert_eq!(format!("{} {}", source.object, source.field), "ServiceAccount/p-web metadata.name");
    assert_eq!(line(source.node.steps()[0].after.at), "base/web.yaml:23");
}

#[test]
fn generated_values_name_their_line_of_the_env_file() {
    let built =
        build(&over_base("configMapGenerator:\n- name: settings\n  behavior: merge\n  literals:\n  - LEVEL=debug\n"));
    assert_eq!(
        built.unwrap().history("ConfigMap", "data.LEVEL"),
        ["generated base/settings.env:2 info", "generated kustomization.yaml:6 debug"]
    );
}

#[test]
fn what_a_patch_deletes_is_remembered_with_the_line() {
    let overlay = "\
patches:
- path: drop.yaml
#: drop.yaml
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec: {template: {spec: {containers: [{name: main,
  args: null}]}}}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: web}
$patch: delete
";
    let built = build(&over_base(overlay)).unwrap();
    let removal = &built.field("Deployment", MAIN).removals()[0];
    assert_eq!(format!("{} {}", removal.segment, line(removal.at)), "args drop.yaml:5");
    assert_eq!(
        (built.removed[0].object.kind(), line(built.removed[0].at).as_str()),
        ("ServiceAccount", "drop.yaml:10")
    );
}

#[test]
fn a_folded_patch_keeps_its_lines_unless_some_are_joined() {
    let history = |second: &str| {
        let patch = format!(
            "patches:\n- target: {{kind: Deployment}}\n  patch: >-\n    [{{\"op\": \"add\",\n{second}\"path\": \"/spec/paused\", \"value\": true}}]\n"
        );
        build(&over_base(&patch)).unwrap().history("Deployment", "spec.paused")
    };
    assert_eq!(history("      "), ["json-patch kustomization.yaml:6 true"]);
    assert_eq!(history("    "), ["json-patch kustomization.yaml:4 true"]);
}
