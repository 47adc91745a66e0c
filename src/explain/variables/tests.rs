use super::*;
use crate::files::Memory;
use crate::kustomize::testing::{build_in, line};
use crate::kustomize::{Engine, Options};

const VAR: &str = "vars: [{name: HOST, objref: {apiVersion: v1, kind: Service, name: db}}]\n";

/// A Service on line 1 of its file, and `object` from line 3.
fn render(kustomization: &str, object: &str, auto_vars: bool) -> Output {
    let files = Memory::fixture(&format!(
        "#: kustomization.yaml\nresources: [all.yaml]\n{kustomization}#: all.yaml\n\
         {{apiVersion: v1, kind: Service, metadata: {{name: db}}, spec: {{ports: [{{port: 5}}]}}}}\n---\n{object}\n"
    ));
    build_in(&Engine::default(), &files, ".", &Options { auto_vars, ..Options::default() }).unwrap().into()
}

fn object(api_version: &str, kind: &str, body: &str) -> String {
    format!("{{apiVersion: {api_version}, kind: {kind}, metadata: {{name: it}}, {body}}}")
}

fn pod(container: &str) -> String {
    object("v1", "Pod", &format!("spec: {{containers: [{{name: main, {container}}}]}}"))
}

fn found(kustomization: &str, object: &str) -> Vec<String> {
    let findings = findings(&render(kustomization, object, false));
    findings.iter().map(|finding| format!("{} {}", finding.code, line(finding.place))).collect()
}

/// The text before substitution, and each part with its value.
fn explained(output: &Output, field: &str) -> Option<String> {
    let object = output.objects.iter().find(|object| object.name() == "it").unwrap();
    let variables = Variables::of(output, false);
    let expansion = variables.in_field(object, &FieldPath::parse(field).unwrap())?;
    let value = |part: &field::Part| crate::yaml::inline(variables.list[part.variable].value.as_ref().unwrap());
    let parts: Vec<_> = expansion.parts.iter().map(|part| format!("{}={}", part.written, value(part))).collect();
    Some(format!("{} | {}", expansion.before, parts.join(" ")))
}

#[test]
fn a_field_shows_its_text_before_substitution_and_each_part_in_order() {
    let output = render(VAR, &pod("args: ['$(USER)@$(HOST)', plain], env: [{name: USER, value: me}]"), false);
    let argument = |index| explained(&output, &format!("spec.containers[name=main].args[{index}]"));
    assert_eq!(argument(0).unwrap(), "$(USER)@$(HOST) | $(USER)=me $(HOST)=db");
    assert_eq!(argument(1), None);
}

#[test]
fn a_field_of_an_inlined_map_shows_the_reference_that_brought_it() {
    let body = "spec: {parent-inline: $(Service.db.spec), own: 1}, copy: $(Service.db.spec)";
    let output = render("", &object("example.com/v1", "App", body), true);
    for field in ["spec.ports[0].port", "copy.ports[0].port"] {
        assert_eq!(explained(&output, field).unwrap(), "$(Service.db.spec) | $(Service.db.spec)={ports: [{port: 5}]}");
    }
    assert_eq!(explained(&output, "spec.own"), None);
}

#[test]
fn unused_uncovered_and_undefined_variables_are_findings() {
    assert_eq!(found(VAR, &pod("")), ["unused-var kustomization.yaml:2"]);
    assert_eq!(found(VAR, &object("example.com/v1", "App", "host: $(HOST)")), ["uncovered-var all.yaml:3"]);
    assert_eq!(found("", &pod("image: $(Service.db.metadata.name)")), ["uncovered-var all.yaml:3"]);
    assert_eq!(found("", &pod("image: $(Service.bd.metadata.name)")), ["unresolved-auto-var all.yaml:3"]);
    let looped = pod("image: $(Pod.it.spec),\n workingDir: $(Service.db.metadata.name)");
    assert_eq!(found("", &looped), ["unresolved-auto-var all.yaml:3"]);
    for undefined in [
        pod("args: [$(NOWHERE)]"),
        pod("args: [--level=$(level)]"),
        pod("image: $(IMAGE)"),
        object("example.com/v1", "App", "host: $(app-namespace).svc"),
    ] {
        assert_eq!(found("", &undefined), ["undefined-var all.yaml:3"], "{undefined}");
    }
}

#[test]
fn text_for_a_shell_a_controller_or_the_cluster_is_no_finding() {
    let used = "commonAnnotations: {host: $(HOST)}\n";
    for foreign in [
        pod("command: [sh, -c, $(host)]"),
        pod("args: ['echo $(date) $((1+2)) $(Get-Date) $$(KEPT)']"),
        pod("args: [$(TOKEN)], envFrom: [{secretRef: {name: elsewhere}}]"),
        pod("args: [$(KUBERNETES_SERVICE_HOST)]"),
        object("example.com/v1", "Set", "spec: {containers: [{args: [$(LEADER)]}], extraArgs: [$(POD)]}"),
        object("tekton.dev/v1", "Task", "spec: {a: $(params.name), b: $(workspaces.source.path), c: run-$(uid)}"),
        object("v1", "ConfigMap", r#"data: {Makefile: "all:\n\t$(CC) main.c\n"}"#),
        object("v1", "Secret", "stringData: {password: x$(Yz)1}"),
    ] {
        assert_eq!(found("", &foreign), [""; 0], "{foreign}");
        assert_eq!(found(&format!("{VAR}{used}"), &foreign), [""; 0], "{foreign}");
    }
}
