//! tests/apiserver holds all of this to a real server. These pin the places and the words.

use super::*;
use crate::trace::FileId;
use crate::yaml::load_text;

const POD: &str =
    "apiVersion: v1\nkind: Pod\nmetadata: {name: web}\nspec:\n  containers:\n  - name: web\n    image: web\n";

fn object(text: &str) -> Object {
    let file = FileId::new("/repo/object.yaml");
    Object::new(load_text(file, text).unwrap().remove(0), file)
}

/// Each fault as `LINE: message; first hint`. The last hint only names the field.
fn spelled(faults: Vec<Fault>) -> Vec<String> {
    let spell = |Fault { problem, .. }: Fault| {
        let hint = if problem.hints.len() > 1 { format!("; {}", problem.hints[0]) } else { String::new() };
        format!("{}: {}{hint}", problem.place.unwrap().line, problem.message)
    };
    faults.into_iter().map(spell).collect()
}

fn faults_in(release: u32, text: &str) -> Vec<String> {
    spelled(validate_builtin(&object(text), Release(release)).unwrap())
}

/// The faults of a pod whose container has `lines` too, from line 8 on.
fn container(lines: &str) -> Vec<String> {
    faults_in(34, &format!("{POD}    {}\n", lines.replace('\n', "\n    ")))
}

#[test]
fn an_unknown_field_gets_the_nearest_name_or_the_right_indent() {
    assert_eq!(container("comand: [a]"), ["8: `comand` is not a field of Container; did you mean `command`?"]);
    assert_eq!(
        container("limits: {}"),
        ["8: `limits` is not a field of Container; it belongs under `resources`: check the indent"]
    );
    assert_eq!(
        container("volumes: []"),
        ["8: `volumes` is not a field of Container; it is a field of PodSpec, further out: check the indent"]
    );
}

#[test]
fn a_misspelt_key_is_not_missing_too() {
    assert_eq!(container("ports: [{containerPrt: 80}]").len(), 1);
    assert_eq!(container("ports:\n- name: http"), ["9: `containerPort` is required here"]);
}

#[test]
fn values_are_held_to_their_types_and_never_quoted() {
    assert_eq!(
        container("env: [{name: A, value: 1}]"),
        ["8: `value` must be a string, and is an integer; put it in quotes"]
    );
    assert_eq!(container("tty: 'true'"), ["8: `tty` must be a boolean, and is a string; take the quotes away"]);
    assert_eq!(container("ports: [{containerPort: 70000}]"), ["8: `containerPort` must be from 1 to 65535"]);
    assert_eq!(
        container("imagePullPolicy: always"),
        ["8: `imagePullPolicy` must be one of Always, IfNotPresent, Never; did you mean `Always`?"]
    );
    assert!(container("resources: {limits: {memory: 1GB}}")[0].starts_with("8: `memory` is not a quantity"));
    assert_eq!(container("tty: yes\nargs: null\nresources: {limits: {cpu: 0.5}}"), [""; 0]);
}

#[test]
fn rules_span_fields() {
    assert_eq!(
        container("resources:\n  limits: {cpu: 500m}\n  requests: {cpu: 1}"),
        ["10: the request for cpu is above its limit"]
    );
    assert_eq!(container("volumeMounts: [{name: a, mountPath: /a}]"), ["8: the pod has no volume of this name"]);
    assert_eq!(faults_in(34, &format!("{POD}  - {{name: web, image: b}}\n")), ["8: two containers have this `name`"]);
}

#[test]
fn a_value_that_waits_for_a_variable_is_not_judged() {
    assert_eq!(container("ports:\n- containerPort: ${PORT}\nimagePullPolicy: ${POLICY}"), [""; 0]);
    assert_eq!(container("imagePolicy: ${POLICY}").len(), 1);
}

#[test]
fn the_release_decides_which_fields_and_versions_there_are() {
    let pod = format!("{POD}  resources: {{}}\n");
    assert_eq!(faults_in(32, &pod), [""; 0]);
    assert_eq!(faults_in(31, &pod), ["8: `resources` is not a field of PodSpec; it came with Kubernetes 1.32"]);

    let flow = "apiVersion: flowcontrol.apiserver.k8s.io/v1beta3\nkind: FlowSchema\nmetadata: {name: a}\n";
    assert_eq!(faults_in(31, flow), [""; 0]);
    assert!(faults_in(32, flow)[0].ends_with("; use flowcontrol.apiserver.k8s.io/v1"));

    let job = object("apiVersion: batch/v1beta1\nkind: CronJob\nmetadata: {name: a}\n");
    assert!(validate_builtin(&job, Release(24)).is_none());
    assert_eq!(
        faults_in(34, "apiVersion: v1\nkind: Deployment\nmetadata: {name: a}\n"),
        ["1: Kubernetes 1.34 has no Deployment in v1; write `apiVersion: apps/v1`"]
    );
}

#[test]
fn releases_are_read_as_clusters_print_them() {
    assert_eq!(["1.31", "v1.31.4", "1.31.4-gke.1", "1.31+"].map(str::parse), [Ok(Release(31)); 4]);
    assert!(["", "31", "2.0", "1.x"].iter().all(|text| text.parse::<Release>().is_err()));
}

#[test]
fn a_custom_resource_is_held_to_its_definition() {
    let all = load_text(FileId::new("/repo/objects.yaml"), include_str!("../../tests/apiserver/objects.yaml")).unwrap();
    let schema = all.iter().find_map(Definition::of).unwrap().schema("v1").unwrap();
    let widget = |spec: &str| {
        let text = format!("apiVersion: example.com/v1\nkind: Widget\nmetadata: {{name: a}}\nspec: {{{spec}}}\n");
        spelled(validate_custom(&object(&text), Some(&schema), Release::NEWEST))
    };
    let with = |field: &str| widget(&format!("size: 1, note: null, host: a, {field}"));
    assert_eq!(with("port: 80, extra: {free: 1}, code: null"), [""; 0]);
    assert_eq!(widget("size: 1, host: a"), ["4: `note` is required here"]);
    assert_eq!(with("color: red"), ["4: `color` is not a field of `spec`; did you mean `colour`?"]);
    assert_eq!(with("extra: {level: high}"), ["4: `level` must be an integer, and is a string"]);
    assert_eq!(with("template: {kind: Pod}"), ["4: `apiVersion` is required here"]);
    assert_eq!(with("address: 10.0.0.1"), ["4: `spec` does not meet the `oneOf` of its schema"]);
    assert_eq!(with("parts: [{name: a}, {name: a}]"), ["4: an item of `parts` has the same `name` as another"]);
}
