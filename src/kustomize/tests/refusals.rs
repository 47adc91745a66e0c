use super::over_base;
use crate::kustomize::testing::{build, line, refusal};

#[track_caller]
fn assert_refused(fixture: &str, start: &str) {
    let refusal = refusal(fixture);
    assert!(refusal.starts_with(start), "{refusal}");
}

#[test]
fn mistakes_are_named_at_their_line() {
    assert_refused(&over_base("namePrefx: a\n"), "unknown-field kustomization.yaml:2");
    assert_refused(&over_base("images:\n- name: a\n  newTag: 1.0\n"), "wrong-type kustomization.yaml:4");
    assert_refused(&over_base("replicas:\n- name: wbe\n  count: 1\n"), "replicas-target kustomization.yaml:3");
    assert_refused(&over_base("components:\n- base\n"), "wrong-kind kustomization.yaml:3");
    assert_refused(&over_base("bases:\n- base\n"), "duplicate-object kustomization.yaml:3");
    let indexed = "labels:\n- pairs: {a: b}\n  fields: [{path: spec/template/spec/containers/0/x, create: true}]\n";
    assert_refused(&over_base(indexed), "field-spec-path kustomization.yaml:4");
    assert_refused(&over_base("patches:\n- path: gone.yaml\n"), "file-missing kustomization.yaml:3");
}

#[test]
fn a_fault_in_a_base_shows_the_way_to_it() {
    let problem = build(&over_base("").replace("kind: ServiceAccount", "Kind: ServiceAccount")).err().unwrap();
    assert_eq!(line(problem.place), "base/web.yaml:21");
    let chain: Vec<_> = problem.included_from.iter().map(|entry| line(Some(*entry))).collect();
    assert_eq!(chain, ["base/kustomization.yaml:2", "kustomization.yaml:1"]);
}

#[test]
fn files_outside_the_folder_and_cycles_are_refused() {
    let top = "#: kustomization.yaml\nresources: [a]\n#: secret\nx\n#: a/kustomization.yaml\n";
    assert_refused(
        &format!("{top}configMapGenerator: [{{name: c, files: [../secret]}}]"),
        "outside-root a/kustomization.yaml:1",
    );
    assert_refused(&format!("{top}resources: [..]"), "cycle a/kustomization.yaml:1");
}

#[test]
fn trees_that_never_end_are_refused_by_a_limit() {
    let chain = |levels: usize, body: &dyn Fn(usize) -> String| -> String {
        (0..levels).map(|level| format!("#: {level}/kustomization.yaml\n{}\n", body(level + 1))).collect()
    };
    let deep = chain(80, &|next| format!("resources: [../{next}]"));
    assert_refused(&format!("#: kustomization.yaml\nresources: ['0']\n{deep}"), "limit");

    let doubling = chain(40, &|next| format!("kind: Component\ncomponents: [../{next}, ../{next}]"));
    let last = "#: 40/kustomization.yaml\nkind: Component\nresources: []\n";
    assert_refused(&format!("#: kustomization.yaml\ncomponents: ['0']\n{doubling}{last}"), "limit");
}

#[test]
fn a_port_with_no_number_cannot_double_without_end() {
    let service =
        "apiVersion: v1\nkind: Service\nmetadata: {name: web}\nspec:\n  ports: [{port: 1}, {protocol: UDP}]\n";
    let patches = "- {target: {name: web}, patch: '{kind: X, metadata: {name: x}}'}\n".repeat(40);
    let fixture = format!("#: kustomization.yaml\nresources: [r.yaml]\npatches:\n{patches}#: r.yaml\n{service}");
    assert_refused(&fixture, "limit r.yaml:5");
}

#[test]
fn a_path_cannot_nest_fields_without_end() {
    let path = |divider: &str| vec!["a"; 50_000].join(divider);
    let target = format!("{{select: {{kind: Deployment}}, fieldPaths: [{}], options: {{create: true}}}}", path("."));
    assert_refused(&over_base(&format!("replacements: [{{sourceValue: x, targets: [{target}]}}]")), "limit");
    let spec = format!("{{path: {}, create: true}}", path("/"));
    assert_refused(&over_base(&format!("labels: [{{pairs: {{a: b}}, fields: [{spec}]}}]")), "limit");
}

#[test]
fn a_suffix_does_not_make_up_for_a_lost_name() {
    let fixture = "#: kustomization.yaml\nresources: [b]\nnameSuffix: -s\n#: b/kustomization.yaml\n\
                   configMapGenerator: [{name: c}]\n\
                   patchesJson6902: [{target: {name: c}, patch: '- {op: replace, path: /metadata/name, value: \"\"}'}]\n";
    assert_refused(fixture, "not-an-object");
}

#[test]
fn a_patch_leaves_an_empty_name_for_a_suffix_to_fill_and_a_hash_to_trip_over() {
    let fixture = "#: kustomization.yaml\nresources: [b]\nnameSuffix: -s\n\
                   patches: [{target: {kind: ConfigMap}, patch: '{kind: ConfigMap, metadata: {name: any}}'}]\n\
                   #: b/kustomization.yaml\nconfigMapGenerator: [{name: c}]\n\
                   patchesJson6902: [{target: {name: c}, patch: '- {op: remove, path: /metadata/name}'}]\n";
    assert_refused(fixture, "not-an-object");
}
