//! `overlens vars`, and building with `--auto-vars`.

mod common;

use common::Repo;
use serde_json::{Value, json};

const SHOP: &str = r#"
#: base/kustomization.yaml
resources: [all.yaml]
configurations: [params.yaml]
configMapGenerator: [{name: settings, literals: [MODE=fast]}]
secretGenerator: [{name: login, literals: [password=hunter2]}]
vars:
- name: HOST
  objref: {apiVersion: v1, kind: Service, name: web}
- name: SPARE
  objref: {apiVersion: v1, kind: Service, name: web}
- name: PORT
  objref: {apiVersion: v1, kind: Service, name: web}
  fieldref: {fieldpath: "spec.ports[0].port"}
replacements:
- source: {kind: Secret, name: login, fieldPath: data.password}
  targets: [{select: {kind: Route}, fieldPaths: [spec.token]}]
#: base/params.yaml
varReference:
- {kind: Route, path: spec/host}
#: base/all.yaml
{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 80}]}}
---
apiVersion: example.com/v1
kind: Route
metadata: {name: route}
spec:
  host: $(HOST).svc
  port: $(PORT)
  token: none
  alias: $(HOTS)
---
apiVersion: v1
kind: Pod
metadata: {name: pod}
spec:
  containers:
  - name: main
    command: [sh, -c]
    args:
    - |
      echo $(date) $(host) $(ls -l) $$(KEPT)
      run $(MODE) $(PASSWORD) $(NODE) $(WEB_SERVICE_HOST) $(MISSING)
    envFrom: [{configMapRef: {name: settings}}]
    env:
    - {name: EARLY, value: $(NODE)}
    - {name: PASSWORD, valueFrom: {secretKeyRef: {name: login, key: password}}}
    - {name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
#: prod/kustomization.yaml
resources: [../base]
namePrefix: prod-
"#;

fn named(variables: &Value, name: &str) -> Value {
    variables.as_array().unwrap().iter().find(|variable| variable["name"] == name).unwrap().clone()
}

fn summary(variables: &Value) -> Vec<String> {
    let line = |variable: &Value| ["kind", "name", "status"].map(|key| variable[key].as_str().unwrap()).join(" ");
    variables.as_array().unwrap().iter().map(line).collect()
}

#[test]
fn every_variable_has_its_kind_and_status_and_commands_are_none() {
    let expected = [
        "var HOST resolved",
        "var HOTS undefined",
        "var PORT uncovered",
        "var SPARE unused",
        "replacement Secret/login data.password resolved",
        "runtime MISSING undefined",
        "runtime MODE resolved",
        "runtime NODE unknown",
        "runtime NODE undefined",
        "runtime PASSWORD resolved",
        "runtime WEB_SERVICE_HOST unknown",
    ];
    assert_eq!(summary(&Repo::new(SHOP).run("vars prod --format json").json()), expected);
}

#[test]
fn a_var_is_traced_from_its_use_to_the_history_of_its_source() {
    let expected = "\
HOST = prod-web  (var, resolved)
  declared  base/kustomization.yaml:6:9
  source    Service/prod-web  metadata.name
              defined  base/all.yaml:1:50  web
              prefix   prod/kustomization.yaml:2:13  prod-web
  used      Route/prod-route  spec.host  base/all.yaml:7:9  via base/params.yaml:2:3
";
    let text = Repo::new(SHOP).run("vars prod").success();
    assert!(text.starts_with(expected), "{text}");
    assert!(text.contains("add `- {kind: Route, path: spec/port}` under varReference"), "{text}");
}

#[test]
fn uses_carry_final_names_and_their_own_line_in_a_block() {
    let variables = Repo::new(SHOP).run("vars prod --format json").json();
    assert_eq!(named(&variables, "Secret/login data.password")["uses"][0]["object"], "Route/prod-route");
    let mode = named(&variables, "MODE");
    assert_eq!([&mode["value"], &mode["source"]["field"]], ["fast", "data.MODE"]);
    assert_eq!([&mode["uses"][0]["line"], &mode["uses"][0]["column"]], [22, 11]);
}

#[test]
fn secrets_are_masked_until_revealed() {
    let repo = Repo::new(SHOP);
    for format in ["text", "json"] {
        let shown = repo.run(&format!("vars prod --format {format}")).success();
        assert!(!shown.contains("hunter2") && !shown.contains("aHVudGVyMg"), "{shown}");
    }
    assert_eq!(named(&repo.run("vars prod --reveal --format json").json(), "PASSWORD")["value"], "hunter2");
}

#[test]
fn a_value_that_goes_into_a_secret_is_masked_too() {
    let repo = Repo::new(
        "#: kustomization.yaml\nresources: [all.yaml]\n#: all.yaml\n\
         {apiVersion: x/v1, kind: Values, metadata: {name: v}, spec: {pin: hunter2}}\n---\n\
         {apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {pin: $(Values.v.spec.pin)}}\n",
    );
    let shown = repo.run("vars --auto-vars --format json").success();
    assert!(shown.contains("Values.v.spec.pin") && !shown.contains("hunter2"), "{shown}");
}

const AUTOMATIC: &str = "
#: base/kustomization.yaml
resources: [app.yaml]
#: base/app.yaml
apiVersion: example.com/v1
kind: App
metadata: {name: app}
spec:
  size: $(Values.env.spec.size)
#: a/kustomization.yaml
resources: [../base, values.yaml]
namePrefix: a-
#: a/values.yaml
{apiVersion: example.com/v1, kind: Values, metadata: {name: env}, spec: {size: 1, other: 9}}
#: b/kustomization.yaml
resources: [../base, values.yaml]
namePrefix: b-
#: b/values.yaml
{apiVersion: example.com/v1, kind: Values, metadata: {name: env}, spec: {size: 2}}
#: kustomization.yaml
resources: [a, b]
";

fn sizes(objects: &Value) -> Value {
    let apps = objects.as_array().unwrap().iter().filter(|object| object["kind"] == "App");
    apps.map(|app| app["spec"]["size"].clone()).collect()
}

#[test]
fn each_copy_of_a_base_reads_what_its_own_overlay_supplies() {
    let repo = Repo::new(AUTOMATIC);
    assert_eq!(sizes(&repo.run("build --auto-vars --format json").json()), json!([1, 2]));
    assert_eq!(summary(&repo.run("vars --auto-vars --format json").json()), ["auto Values.env.spec.size resolved"; 2]);
}

#[test]
fn without_the_flag_the_text_stays_and_its_value_is_shown() {
    let repo = Repo::new(AUTOMATIC);
    assert_eq!(sizes(&repo.run("build a --format json").json()), json!(["$(Values.env.spec.size)"]));
    let variable = &repo.run("vars a --format json").json()[0];
    assert_eq!([&variable["status"], &variable["value"]], [&json!("uncovered"), &json!(1)]);
}

#[test]
fn a_declared_var_wins_and_may_read_what_an_overlay_supplies() {
    let repo = Repo::new(AUTOMATIC);
    let declaration = "resources: [app.yaml]\nconfigurations: [fields.yaml]\nvars:\n- name: Values.env.spec.size\n  \
        objref: {apiVersion: example.com/v1, kind: Values, name: env}\n  fieldref: {fieldpath: spec.other}\n";
    repo.write("base/kustomization.yaml", declaration);
    repo.write("base/fields.yaml", "varReference: [{kind: App, path: spec/size}]");
    assert_eq!(sizes(&repo.run("build a --auto-vars --format json").json()), json!([9]));
    assert!(repo.run("build a").refusal().contains("which is not there"));
    repo.write("base/fields.yaml", "varReference: []");
    assert_eq!(sizes(&repo.run("build a --auto-vars --format json").json()), json!(["$(Values.env.spec.size)"]));
}

#[test]
fn an_unresolved_reference_stays_and_is_warned_of() {
    let repo = Repo::new(AUTOMATIC);
    repo.edit("base/app.yaml", "spec.size)", "spec.sise)");
    let run = repo.run("build a --auto-vars --format json");
    assert!(run.stderr.contains("base/app.yaml:5:9") && run.stderr.contains("$(Values.env.spec.size)?"), "{run:?}");
    assert_eq!(sizes(&run.json()), json!(["$(Values.env.spec.sise)"]));
}

#[test]
fn with_automatic_vars_a_key_may_be_a_number_and_a_patch_may_put_a_map_over_a_reference() {
    let object =
        |spec: &str| format!("{{apiVersion: example.com/v1, kind: Chart, metadata: {{name: a}}, spec: {spec}}}");
    for (spec, patch, expected, refusal) in [
        (
            "{steps: {1: one}}",
            "{steps: {1: first, 2: second}}",
            json!({"1": "first", "2": "second"}),
            "the key 1 is an integer",
        ),
        (
            "{usual: {a: 1}, steps: $(Chart.a.spec.usual)}",
            "{steps: {b: 2}}",
            json!({"b": 2}),
            "the patch has a map where",
        ),
        (
            "{usual: {a: 1}, steps: {b: 2}}",
            "{steps: $(Chart.a.spec.usual)}",
            json!({"a": 1}),
            "the patch has a string where",
        ),
    ] {
        let repo = Repo::new("#: kustomization.yaml\nresources: [chart.yaml]\npatches: [{path: patch.yaml}]\n");
        repo.write("chart.yaml", object(spec));
        repo.write("patch.yaml", object(patch));
        assert_eq!(repo.run("build . --auto-vars --format json").json()[0]["spec"]["steps"], expected);
        assert!(repo.run("build .").refusal().contains(refusal), "{spec}");
    }
}

#[test]
fn a_reference_in_a_script_is_placed_at_its_own_line_and_column() {
    let repo = Repo::new(
        "#: kustomization.yaml\nconfigMapGenerator: [{name: a, files: [run.sh], literals: [zone=north]}]\n\
         #: run.sh\n#!/bin/sh\necho $(ConfigMap.a.data.zone)\n  echo $(ConfigMap.a.data.zome)\n",
    );
    assert!(repo.run("check --auto-vars").stdout.contains("run.sh:3:8"));
    assert!(repo.run("vars . --auto-vars").success().contains("run.sh:2"));
    let why = repo.run("why . ConfigMap/a 'data[\"run.sh\"]' --auto-vars --format json").json();
    let step = why[0]["steps"].as_array().unwrap().last().unwrap();
    assert_eq!((&step["line"], &step["column"]), (&json!(2), &json!(6)));
}
