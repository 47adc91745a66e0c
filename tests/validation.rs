//! What the cluster would refuse: validation in `check`, and the risks of a diff.

mod common;

use common::Repo;
use serde_json::{Value, json};

const TREE: &str = "#: app/kustomization.yaml
resources: [web.yaml, claim.yaml]
configMapGenerator:
- name: settings
  literals: [MODE=fast]
#: app/web.yaml
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web, tier: front}
    spec:
      containers:
      - name: web
        image: web:1
        envFrom: [{configMapRef: {name: settings}}]
#: app/claim.yaml
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: files}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 2Gi}}}
";
const WIDGET: &str = "#: app/widget.yaml
apiVersion: example.com/v1
kind: Widget
metadata: {name: a}
spec: {size: big}
";

fn places(repo: &Repo, arguments: &str) -> Vec<String> {
    let findings = repo.run(&format!("check --format json {arguments}")).json();
    let spell = |own: &Value| format!("{} {}:{}", own["code"], own["file"], own["line"]).replace('"', "");
    findings.as_array().unwrap().iter().map(spell).collect()
}

/// The risks of one edit to the committed tree, each as `code object file:line`.
fn risks(file: &str, old: &str, new: &str) -> Vec<String> {
    let repo = Repo::new(TREE);
    repo.commit();
    repo.edit(file, old, new);
    let changes = repo.run("diff --ref HEAD --format json").json();
    let risks = changes.as_array().unwrap().iter().flat_map(|change| change["risks"].as_array().unwrap());
    risks
        .map(|own| format!("{} {} {}:{}", own["code"], own["object"], own["file"], own["line"]).replace('"', ""))
        .collect()
}

#[test]
fn the_version_comes_from_the_flag_then_the_target_then_the_repository() {
    let repo = Repo::new(TREE);
    repo.edit("app/web.yaml", "      containers:", "      resources: {}\n      containers:");
    let found = ["schema-unknown-field app/web.yaml:11"];
    assert_eq!(places(&repo, ""), [""; 0]);
    repo.write(".overlens.yaml", "kubeVersion: 1.30\n");
    assert_eq!(places(&repo, ""), found);
    repo.write(".overlens.yaml", "kubeVersion: 1.30\ntargets: {app: {kubeVersion: v1.33.1}}\n");
    assert_eq!(places(&repo, ""), [""; 0]);
    assert_eq!(places(&repo, "--kube-version 1.29"), found);
    assert!(repo.run("check --kube-version 1.99").stderr.contains("those of 1.34 were used"));
    assert_eq!(repo.run("check --kube-version latest").code, Some(2));
    repo.write(".overlens.yaml", "kubeVersion: latest\n");
    assert!(repo.run("check").stdout.contains(".overlens.yaml:1:14"));
}

#[test]
fn a_schema_comes_from_a_folder_or_from_outside_the_scope_and_its_absence_is_said() {
    let found = ["schema-invalid-value app/widget.yaml:4"];
    let schema = r#"{"type": "object", "properties": {"spec": {"properties": {"size": {"type": "integer"}}}}}"#;
    let repo = Repo::new(WIDGET);
    assert!(repo.run("check").stderr.contains("only the metadata was checked of Widget.example.com"));

    repo.write(".schemas/example.com/widget_v1.json", schema);
    repo.write(".overlens.yaml", "check: {schemas: [.schemas]}\n");
    assert_eq!(places(&repo, ""), found);
    repo.write(".overlens.yaml", "check: {schemas: [..]}\n");
    assert!(repo.run("check").stdout.contains("must lie inside the repository"));

    repo.write(".overlens.yaml", "");
    let definition = format!(
        "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {{name: widgets.example.com}}\n\
        spec: {{group: example.com, names: {{kind: Widget}}, \
        versions: [{{name: v1, served: true, schema: {{openAPIV3Schema: {schema}}}}}]}}\n"
    );
    repo.write("crds/widgets.yaml", definition);
    assert_eq!(places(&repo, "app"), found);
}

#[test]
fn findings_come_in_the_formats_of_pull_requests() {
    let repo = Repo::new(TREE);
    repo.edit("app/web.yaml", "  selector:", "  replcias: 2\n  selector:");
    assert_eq!(
        repo.run("check --format github").success(),
        "::warning file=app/web.yaml,line=5,col=3,title=schema-unknown-field::`replcias` is not a field of \
        DeploymentSpec%0Adid you mean `replicas`?%0Ain Deployment/web spec.replcias\n"
    );
    let sarif = repo.run("check --format sarif").json();
    let result = &sarif["runs"][0]["results"][0];
    assert_eq!(result["ruleId"], sarif["runs"][0]["tool"]["driver"]["rules"][0]["id"]);
    assert_eq!(result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"], "app/web.yaml");
    assert_eq!(result["locations"][0]["physicalLocation"]["region"], json!({"startLine": 5, "startColumn": 3}));
    assert!(repo.run("build app").success().contains("replcias"));
}

#[test]
fn each_risk_stands_at_the_edit() {
    assert_eq!(risks("app/web.yaml", "{app: web}", "{tier: front}"), ["immutable-field Deployment/web app/web.yaml:6"]);
    assert_eq!(risks("app/web.yaml", "web:1", "web:2"), ["restarts-pods Deployment/web app/web.yaml:13"]);
    assert_eq!(
        risks("app/kustomization.yaml", "fast", "slow"),
        ["restarts-pods Deployment/web app/kustomization.yaml:4"]
    );
    assert_eq!(risks("app/claim.yaml", "2Gi", "1Gi"), ["immutable-field PersistentVolumeClaim/files app/claim.yaml:4"]);
    assert_eq!(risks("app/claim.yaml", "files", "data"), ["deletes-data PersistentVolumeClaim/data app/claim.yaml:3"]);
    assert_eq!(
        risks("app/kustomization.yaml", ", claim.yaml", ""),
        ["deletes-data PersistentVolumeClaim/files app/kustomization.yaml:1"]
    );
    assert_eq!(risks("app/claim.yaml", "2Gi", "3Gi"), [""; 0]);
    assert_eq!(risks("app/web.yaml", "  selector:", "  replicas: 2\n  selector:"), [""; 0]);
}

#[test]
fn a_diff_fails_only_on_the_risks_that_are_named() {
    let repo = Repo::new(TREE);
    repo.commit();
    repo.edit("app/web.yaml", "web:1", "web:2");
    let run = |codes: &str| repo.run(&format!("diff --ref HEAD --fail-on {codes}"));
    assert_eq!(
        ["immutable-field,deletes-data", "restarts-pods", "restart"].map(|codes| run(codes).code),
        [0, 3, 2].map(Some)
    );
    for format in ["text", "markdown"] {
        let shown = repo.run(&format!("diff --ref HEAD --format {format}")).success();
        assert!(shown.contains("! restarts-pods  the pods of Deployment/web restart"), "{shown}");
    }
}
