//! The Flux Operator's objects, and what `check` says of substitutions.

mod common;

use common::Repo;
use serde_json::{Value, json};

const SETTINGS: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings, namespace: shop}\ndata:\n";

fn kustomization(name: &str, source: &str, more: &str) -> String {
    format!(
        "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {{name: {name}, namespace: flux-system}}\n\
         spec:\n  path: ./{name}\n  sourceRef: {{kind: GitRepository, name: {source}}}\n{more}"
    )
}

/// A cluster that deploys the folder `apps` with these variables.
fn substituting(variables: &str, files: &str) -> Repo {
    let apps = kustomization("apps", "flux-system", &format!("  postBuild:\n    substitute: {variables}\n"));
    Repo::new(&format!("#: cluster/apps.yaml\n{apps}{files}"))
}

/// A cluster that deploys the ResourceSet `teams`, whose spec starts on line 5 of `tenants/set.yaml`.
fn with_set(spec: &str, files: &str) -> Repo {
    let tenants = kustomization("tenants", "flux-system", "");
    let head =
        "apiVersion: fluxcd.controlplane.io/v1\nkind: ResourceSet\nmetadata: {name: teams, namespace: flux-system}";
    Repo::new(&format!("#: cluster/apps.yaml\n{tenants}#: tenants/set.yaml\n{head}\nspec:\n{spec}\n{files}"))
}

fn provider(name: &str, spec: &str) -> String {
    format!(
        "#: tenants/{name}.yaml\napiVersion: fluxcd.controlplane.io/v1\nkind: ResourceSetInputProvider\n\
         metadata: {{name: {name}, namespace: flux-system, labels: {{of: teams}}}}\nspec: {spec}\n"
    )
}

fn made_by_set(repo: &Repo) -> Vec<Value> {
    repo.run("build --format json cluster:ResourceSet/teams").json().as_array().unwrap().clone()
}

fn names(objects: &[Value]) -> Vec<&str> {
    objects.iter().map(|object| object["metadata"]["name"].as_str().unwrap()).collect()
}

/// `file:line:column` of each finding with this code.
fn found(repo: &Repo, code: &str) -> Vec<String> {
    let findings: Value = serde_json::from_str(&repo.run("check --format json").stdout).unwrap();
    let place = |it: &Value| format!("{}:{}:{}", it["file"].as_str().unwrap(), it["line"], it["column"]);
    findings.as_array().unwrap().iter().filter(|finding| finding["code"] == code).map(place).collect()
}

#[test]
fn a_variable_in_a_script_or_a_block_is_reported_where_it_stands() {
    let script = "#!/bin/sh\nfor part in a b; do\n  echo \"${ZONE}\"\n  echo \"${part}\"\ndone\n";
    let files = format!(
        "#: apps/run.sh\n{script}#: apps/kustomization.yaml\nresources: [cm.yaml]\n\
         configMapGenerator: [{{name: scripts, files: [run.sh], options: {{disableNameSuffixHash: true}}}}]\n\
         #: apps/cm.yaml\n{SETTINGS}  a: |\n    $${{other}}\n    is ${{other}}\n  b: >-\n    ${{ZONE}} and\n    then ${{folded}}\n"
    );
    let repo = substituting("{ZONE: north}", &files);
    assert_eq!(found(&repo, "undefined-variable"), ["apps/cm.yaml:7:8", "apps/cm.yaml:10:10", "apps/run.sh:4:9"]);
    let why = repo.run("why --format json cluster:apps ConfigMap/scripts 'data[\"run.sh\"]' --var part=a").json();
    let step = why[0]["steps"].as_array().unwrap().last().unwrap();
    assert_eq!((&step["file"], &step["line"]), (&json!("apps/run.sh"), &json!(3)));
}

#[test]
fn a_quoted_variable_that_changes_type_is_a_warning_unless_the_schema_wants_that() {
    let files = "#: apps/release.yaml\napiVersion: example.com/v1\nkind: Widget\nmetadata: {name: w, namespace: shop}\n\
                 spec:\n  tenant: \"${TENANT}\"\n  audit: \"${AUDIT}\"\n  bare: ${TENANT}\n  kept: ${quote}${TENANT}${quote}\n\
                 #: apps/web.yaml\napiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec: {replicas: \"${TENANT}\"}\n";
    let repo = substituting(r#"{TENANT: "007", AUDIT: "yes", quote: '"'}"#, files);
    assert_eq!(found(&repo, "substitution-changes-type"), ["apps/release.yaml:5:11", "apps/release.yaml:6:10"]);
    let spec = &repo.run("build --format json cluster:apps").json()[0]["spec"];
    assert_eq!(spec, &json!({"tenant": 7, "audit": true, "bare": 7, "kept": "007"}));
}

#[test]
fn a_value_of_several_lines_is_a_warning() {
    let files = format!("#: apps/cm.yaml\n{SETTINGS}  ca.crt: ${{CA}}\n  one: ${{ONE}}\n");
    let repo = substituting(r#"{CA: "first\nsecond\n", ONE: "line\n"}"#, &files);
    assert_eq!(found(&repo, "substitution-joins-lines"), ["apps/cm.yaml:5:11"]);
}

#[test]
fn an_instance_makes_the_root_source_and_kustomization() {
    let repo = Repo::new(&format!(
        "#: clusters/prod/flux-system/instance.yaml\napiVersion: fluxcd.controlplane.io/v1\nkind: FluxInstance\n\
         metadata: {{name: flux, namespace: flux-system}}\nspec:\n  \
         sync: {{name: fleet, kind: GitRepository, url: 'https://git.example.com/fleet.git', ref: refs/heads/main, path: clusters/prod}}\n  \
         kustomize:\n    patches:\n    - target: {{kind: Kustomization}}\n      \
         patch: '- {{op: add, path: /spec/postBuild, value: {{substitute: {{ZONE: north}}}}}}'\n\
         #: clusters/prod/apps.yaml\n{}#: apps/cm.yaml\n{SETTINGS}  a: b\n",
        kustomization("apps", "fleet", "  namePrefix: ${ZONE}-\n")
    ));
    repo.run("check").success();
    assert_eq!(repo.run("build --format json clusters/prod:apps").json()[0]["metadata"]["name"], "north-settings");
}

#[test]
fn a_set_is_followed_and_why_reaches_its_input() {
    let spec = "  inputs:\n  - {team: red}\n  - {team: blue}\n  resources:\n  - apiVersion: kustomize.toolkit.fluxcd.io/v1\n    \
                kind: Kustomization\n    metadata: {name: team-<< inputs.team >>, namespace: flux-system}\n    spec:\n      \
                path: ./apps\n      targetNamespace: << inputs.team >>\n      sourceRef: {kind: GitRepository, name: flux-system}";
    let repo = with_set(spec, &format!("#: apps/cm.yaml\n{SETTINGS}  a: b\n"));
    assert_eq!(repo.run("build --format json cluster:team-red").json()[0]["metadata"]["namespace"], "red");
    let why = repo.run("why cluster:team-red ConfigMap/settings metadata.namespace").success();
    assert!(why.contains("tenants/set.yaml:6:"), "{why}");
    assert!(repo.run("tree").success().contains("cluster:team-blue"));
}

#[test]
fn a_set_permutes_providers_and_copies_data() {
    let spec = "  inputStrategy: {name: Permute}\n  inputs: [{team: Red Team}, {team: blue}]\n  \
                inputsFrom: [{selector: {matchLabels: {of: teams}}}]\n  commonMetadata: {labels: {owner: ops}}\n  \
                resourcesTemplate: |\n    apiVersion: v1\n    kind: ConfigMap\n    metadata:\n      \
                name: << inputs.teams.team | slugify >>-<< inputs.home_zone.zone >>\n      annotations:\n        \
                fluxcd.controlplane.io/copyFrom: shop/settings\n        yaml: << toYaml inputs.home_zone.zone | quote >>";
    let zone = provider("home-zone", "{type: Static, defaultValues: {zone: eu}}");
    let made = made_by_set(&with_set(spec, &format!("{zone}#: tenants/cm.yaml\n{SETTINGS}  a: b\n")));
    assert_eq!(names(&made), ["red-team-eu", "blue-eu"]);
    assert_eq!((&made[0]["data"], &made[0]["metadata"]["annotations"]["yaml"]), (&json!({"a": "b"}), &json!("eu\n")));
    let labels = &made[0]["metadata"]["labels"];
    assert_eq!([&labels["owner"], &labels["resourceset.fluxcd.controlplane.io/name"]], ["ops", "teams"]);
}

#[test]
fn the_rows_of_a_service_are_unknown_until_the_settings_give_them() {
    let spec = "  inputsFrom: [{name: pulls}]\n  resources:\n  \
                - {apiVersion: v1, kind: Namespace, metadata: {name: << inputs.app >>-<< inputs.id >>}}";
    let repo = with_set(spec, &provider("pulls", "{type: GitHubPullRequest, defaultValues: {app: web}}"));
    assert!(repo.run("build cluster:ResourceSet/teams").refusal().contains("inputProviders: {pulls:"));
    repo.run("check").success();
    repo.write(".overlens.yaml", "inputProviders: {pulls: [{id: '12'}]}");
    assert_eq!(names(&made_by_set(&repo)), ["web-12"]);
}

#[test]
fn a_missing_input_is_an_error_at_its_template() {
    let spec = "  inputs: [{team: red}]\n  resources:\n  - apiVersion: v1\n    kind: Namespace\n    metadata:\n      name: << inputs.taem >>";
    let refusal = with_set(spec, "").run("build cluster:ResourceSet/teams").refusal();
    assert!(refusal.contains("tenants/set.yaml:10:") && refusal.contains("taem"), "{refusal}");
}

#[test]
fn two_steps_may_not_make_one_object() {
    let step = "  - {name: a, resources: [{apiVersion: v1, kind: Namespace, metadata: {name: shop}}]}\n";
    let refusal = with_set(&format!("  steps:\n{step}{step}"), "").run("build cluster:teams").refusal();
    assert!(refusal.contains("two steps make") && refusal.contains("tenants/set.yaml:7:"), "{refusal}");
}

#[test]
fn a_range_of_bytes_may_not_cut_a_character() {
    let repo = substituting(
        "{A: élan}",
        &format!("#: apps/cm.yaml\n{SETTINGS}  a: |\n    ${{A:2}}\n    ${{A:1}}\n    ${{A}}\n"),
    );
    let refusal = repo.run("build cluster:apps").refusal();
    assert!(refusal.contains("cuts a character in two") && refusal.contains("apps/cm.yaml:7:5"), "{refusal}");
}

#[test]
fn a_whole_number_among_the_inputs_stays_whole() {
    let spec = "  inputs: [{account: 123456789012}]\n  resourcesTemplate: |\n    apiVersion: v1\n    kind: ConfigMap\n    \
                metadata: {name: a}\n    data: {role: 'iam:<< if gt inputs.account 1 >><< inputs.account >><< end >>'}";
    assert_eq!(made_by_set(&with_set(spec, ""))[0]["data"]["role"], "iam:123456789012");
}

#[test]
fn an_object_that_a_set_drops_is_blamed_on_its_input_unless_its_template_went() {
    let map = |name: &str| {
        format!("  - {{apiVersion: v1, kind: ConfigMap, metadata: {{name: {name}, namespace: '<< inputs.team >>'}}}}\n")
    };
    let repo =
        with_set(&format!("  inputs:\n  - team: red\n  - team: blue\n  resources:\n{}{}", map("a"), map("b")), "");
    repo.commit();
    for (deleted, lines) in [("  - team: blue\n", [7, 7]), (map("b").as_str(), [10, 10])] {
        repo.edit("tenants/set.yaml", deleted, "");
        let changes = repo.run("diff --ref HEAD --format json").json();
        let removed = changes.as_array().unwrap().iter().filter(|change| change["change"] == "removed");
        assert_eq!(Vec::from_iter(removed.map(|change| change["line"].clone())), lines, "{changes:#}");
        repo.git("checkout -q .");
    }
}

#[test]
fn a_bare_off_is_a_string_where_kustomize_printed_it_and_a_boolean_where_a_template_did() {
    let spec = "  inputs: [{ssl: off}]\n  resources:\n  - {apiVersion: v1, kind: X, metadata: {name: x}, \
                quoted: '<< inputs.ssl | quote >>', bare: '<< inputs.ssl >>'}";
    let made = &made_by_set(&with_set(spec, ""))[0];
    assert_eq!((&made["quoted"], &made["bare"]), (&json!("off"), &json!(false)));

    let release = "#: apps/release.yaml\napiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\n\
        metadata: {name: web, namespace: flux-system}\nspec:\n  \
        chart: {spec: {chart: web, sourceRef: {kind: GitRepository, name: flux-system}}}\n  values: {ssl: off, y: 8}\n\
        #: web/Chart.yaml\n{apiVersion: v2, name: web, version: 1.0.0}\n\
        #: web/templates/x.yaml\n{apiVersion: v1, kind: X, metadata: {name: x}, got: {{ toJson .Values }} }\n";
    let made = substituting("{}", release).run("build --format json cluster:web").json();
    assert_eq!(made[0]["got"], json!({"ssl": "off", "y": 8}));
}

#[test]
fn a_json_patch_does_not_hide_that_a_variable_was_quoted() {
    let files = "#: apps/a.yaml\napiVersion: example.com/v1\nkind: App\nmetadata: {name: a}\ntag: \"${TAG}\"\n\
        #: apps/kustomization.yaml\nresources: [a.yaml]\npatches: [{target: {kind: App}, patch: '- {op: add, path: /b, value: x}'}]\n";
    assert_eq!(found(&substituting("{TAG: '1.10'}", files), "substitution-changes-type"), ["apps/a.yaml:4:6"]);
}

#[test]
fn set_escapes_what_would_be_filled_in() {
    let repo = substituting("{ZONE: north}", &format!("#: apps/map.yaml\n{SETTINGS}  a: b\n"));
    repo.run("set cluster:apps ConfigMap/settings data.a '${HOME}/x' --write").success();
    assert_eq!(repo.run("build --format json cluster:apps").json()[0]["data"]["a"], "${HOME}/x");
}
