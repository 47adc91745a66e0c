//! `overlens vars --emit`: the emitted sections, built with no automatic vars, give what automatic vars give.

mod common;

use common::{Repo, Run};
use serde_yaml::Value;

const KUSTOMIZATION: &str = "resources: [base]\nnamePrefix: prod-\nnamespace: shop\n";

const BOTH: &str = r#"
#: base/kustomization.yaml
resources: [all.yaml]
configMapGenerator: [{name: app.settings, literals: [mode=fast, app.conf=on]}]
#: base/all.yaml
{apiVersion: v1, kind: Service, metadata: {name: db}, spec: {ports: [{name: sql, port: 5432}]}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  template:
    metadata:
      annotations: {example.com/conf: "is $(ConfigMap.app.settings.data[app.conf])"}
    spec:
      containers:
      - name: web
        args: ["--db=$(Service.db.metadata.name)"]
        envFrom: [{configMapRef: {name: $(ConfigMap.app.settings.metadata.name)}}]
        env:
        - {name: DB, value: "$(Service.db.metadata.name):$(Service.db.spec.ports[name=sql].port)"}
        - {name: DB_MODE, value: $(Route.route.spec.mode)}
---
apiVersion: example.com/v1
kind: Route
metadata: {name: route}
spec:
  mode: $(ConfigMap.app.settings.data.mode)
  hosts: [$(Service.db.metadata.name).svc.cluster.local]
  more: EXTRA
"#;

fn repo(extra: &str) -> Repo {
    let repo = Repo::new(&BOTH.replace("EXTRA", extra));
    repo.write("kustomization.yaml", KUSTOMIZATION);
    repo
}

/// Adds the emitted sections to the kustomization, and gives the warnings.
fn adopt(repo: &Repo, flag: &str) -> String {
    let run = repo.run(&format!("vars {flag}"));
    let warnings = run.stderr.clone();
    let mut sections: serde_yaml::Mapping = serde_yaml::from_str(&run.success()).unwrap();
    if let Some(references) = sections.remove("varReference") {
        repo.write("fields.yaml", format!("varReference:\n{}", serde_yaml::to_string(&references).unwrap()));
        sections.insert("configurations".into(), Value::from(vec!["fields.yaml"]));
    }
    repo.write("kustomization.yaml", KUSTOMIZATION.to_owned() + &serde_yaml::to_string(&sections).unwrap());
    warnings
}

fn round_trips(build: impl Fn(&Repo) -> Run) {
    let only_vars = r#"{port: "$(Service.db.spec.ports[0].port)", config: $(ConfigMap.app.settings.metadata.name),
        url: "http://$(Service.db.metadata.name):80", kept: $$(Service.db.metadata.name)}"#;
    for (flag, extra) in [("--emit", only_vars), ("--emit=replacements", r#""$(Route.route.spec.hosts[0])""#)] {
        let repo = repo(extra);
        let automatic = repo.run("build --auto-vars").success();
        assert_eq!(adopt(&repo, flag), "");
        assert_eq!(build(&repo).success(), automatic, "{flag}");
    }
}

/// What can be expressed still is, and the rest stays as written.
fn leaves_out(build: impl Fn(&Repo) -> Run) {
    let cases = [
        ("--emit", "$(Service.db.spec.ports)", "a map or a list"),
        ("--emit", "$(Route.route.spec.hosts[0])", "vars expand only once"),
        ("--emit=replacements", "$(Service.db.spec.ports)", "a map or a list"),
        ("--emit=replacements", "$(Service.db.spec.ports[0].port)", "keeps the type"),
        ("--emit=replacements", "http://$(Service.db.metadata.name):80", "no one delimiter"),
        ("--emit=replacements", "$(ConfigMap.app.settings.metadata.name)", "content hashes"),
    ];
    for (flag, text, why) in cases {
        let repo = repo(&format!("'{text}'"));
        let warnings = adopt(&repo, flag);
        assert!(warnings.contains(why) && warnings.contains("base/all.yaml:25:9"), "{warnings}");
        assert_eq!(warnings.matches("warning").count(), 1, "{warnings}");
        let built = build(&repo).success();
        assert!(built.contains(text) && built.matches("$(").count() == 1, "{built}");
    }
}

#[test]
fn overlens_builds_the_sections_alike() {
    round_trips(|repo| repo.run("build"));
    leaves_out(|repo| repo.run("build"));
}

#[test]
#[ignore = "needs kustomize"]
fn kustomize_builds_the_sections_alike() {
    let kustomize = |repo: &Repo| Run::of(repo.command("kustomize").arg("build"));
    round_trips(kustomize);
    leaves_out(kustomize);
}

#[test]
fn a_side_effect_of_having_vars_is_named() {
    let repo = repo("x");
    repo.edit("base/all.yaml", "        args:", "        command: [echo $$]\n        args:");
    let warnings = adopt(&repo, "--emit");
    assert!(warnings.contains("command[0] of Deployment/shop/prod-web") && warnings.contains("$$$$"), "{warnings}");
}

#[test]
#[ignore = "needs kustomize"]
fn declared_vars_reach_shared_labels_and_restyle_strings_as_in_kustomize() {
    let repo = Repo::new(
        "#: kustomization.yaml\nresources: [web.yaml]\ncommonLabels: {app: $(APP)}\n\
         vars: [{name: APP, objref: {apiVersion: apps/v1, kind: Deployment, name: web}}]\n\
         #: web.yaml\napiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec:\n  template:\n    spec:\n      \
         containers:\n      - name: web\n        args:\n        - >\n          one\n            two\n          three\n",
    );
    assert_eq!(repo.run("build").success(), Run::of(repo.command("kustomize").arg("build")).success());
}
