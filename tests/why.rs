//! `overlens why` and `overlens check`, as users run them.

mod common;

use common::Repo;
use serde_json::{Value, json};

const SHOP: &str = "\
#: base/kustomization.yaml
resources: [web.yaml]
namePrefix: a-
configMapGenerator:
- name: settings
  envs: [settings.env]
#: base/settings.env
# the look
THEME=dark
#: base/web.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  labels: &labels
    app: web
spec:
  replicas: 1
  paused: true
  template:
    metadata:
      labels:
        <<: *labels
    spec:
      serviceAccountName: web
      containers:
      - name: web
        image: shop/web:1
        args: [serve, --slow]
      - name: logs
        image: shop/logs
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: web
---
apiVersion: v1
kind: Service
metadata:
  name: debug
#: prod/kustomization.yaml
resources: [../base]
patches:
- path: patch.yaml
- patch: |
    apiVersion: v1
    kind: Service
    metadata:
      name: debug
    $patch: delete
replicas:
- name: web
  count: 3
images:
- name: shop/web
  newTag: '2'
#: prod/patch.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 3
  paused: null
  template:
    spec:
      containers:
      - name: logs
        $patch: delete
      - name: web
        args: [serve]
";

const SECRETS: &str = "\
#: kustomization.yaml
resources: [r.yaml]
secretGenerator:
- name: made
  literals: [A=hunter2a]
  envs: [s.env]
  files: [key.pem]
patches:
- {path: ops.yaml, target: {name: plain}}
replacements:
- source: {kind: Secret, name: plain, fieldPath: stringData.password}
  targets:
  - select: {kind: ConfigMap}
    fieldPaths: [data.url]
    options: {delimiter: ':', index: 1}
#: s.env
B=hunter2b
#: key.pem
hunter2c
hunter2d
#: ops.yaml
- op: replace
  path: /stringData/password
  value: hunter2e
#: r.yaml
apiVersion: v1
kind: Secret
metadata:
  name: plain
stringData:
  password: hunter2f
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: app
data:
  url: user:PASSWORD
  repo: https://me:hunter2g@git.example/shop
";

fn steps(repo: &Repo, arguments: &str) -> Vec<String> {
    let json = repo.run(&format!("why --format json {arguments}")).json();
    let spell = |step: &Value| {
        format!("{} {}:{}", step["action"].as_str().unwrap(), step["file"].as_str().unwrap(), step["line"])
    };
    json[0]["steps"].as_array().unwrap().iter().map(spell).collect()
}

#[test]
fn a_history_reads_as_a_table_and_ends_at_the_line_to_edit() {
    let expected = "\
Deployment/a-web  spec.replicas = 3

  defined   base  base/web.yaml:8:13             1  (shadowed)
  patched   prod  prod/patch.yaml:6:13           3  (shadowed)
              via prod/kustomization.yaml:3:3
▶ replicas  prod  prod/kustomization.yaml:12:10  3  (no change)

     ┌─ prod/kustomization.yaml:12:10
  10 │ replicas:
  11 │ - name: web
  12 │   count: 3
     │          ^
  13 │ images:
";
    assert_eq!(Repo::new(SHOP).run("why prod Deployment/web spec.replicas").success(), expected);
}

#[test]
fn json_has_an_element_for_each_leaf() {
    let repo = Repo::new(SHOP);
    let json = repo.run("why prod deployment/a-web spec.template.spec.containers --format json").json();
    let fields: Vec<_> = json.as_array().unwrap().iter().map(|leaf| leaf["field"].as_str().unwrap()).collect();
    assert_eq!(
        fields,
        ["name", "image", "args[0]"].map(|end| format!("spec.template.spec.containers[name=web].{end}"))
    );
    assert_eq!((&json[1]["object"], &json[1]["value"]), (&json!("Deployment/a-web"), &json!("shop/web:2")));
    let last = &json[1]["steps"][1];
    let keys = ["action", "file", "line", "column", "before", "after"].map(|key| last[key].clone());
    assert_eq!(Value::from_iter(keys), json!(["image", "prod/kustomization.yaml", 15, 11, "shop/web:1", "shop/web:2"]));
    // The patch names the container only to select it.
    assert_eq!(json[0]["steps"].as_array().unwrap().len(), 1);
}

#[test]
fn values_lead_back_to_anchors_env_files_and_renamed_objects() {
    let repo = Repo::new(SHOP);
    assert_eq!(steps(&repo, "prod ConfigMap/settings data.THEME"), ["generated base/settings.env:2"]);
    assert_eq!(
        steps(&repo, "prod Deployment/web spec.template.metadata.labels.app"),
        ["defined base/web.yaml:6", "merge-key base/web.yaml:6"]
    );
    let json = repo.run("why prod Deployment/web spec.template.spec.serviceAccountName --format json").json();
    let source = &json[0]["steps"][1]["sources"][0];
    assert_eq!((&source["object"], &source["steps"][1]["action"]), (&json!("ServiceAccount/a-web"), &json!("prefix")));
    let account = repo.run("why prod ServiceAccount/web").success();
    assert!(
        account.contains("Deployment/a-web  spec.template.spec.serviceAccountName  by name  base/web.yaml:15:27"),
        "{account}"
    );
}

#[test]
fn what_is_gone_names_the_line_that_removed_it() {
    let repo = Repo::new(SHOP);
    let last = |arguments: &str| steps(&repo, &format!("prod {arguments}")).pop().unwrap();
    assert_eq!(last("Deployment/web spec.paused"), "removed prod/patch.yaml:7");
    assert_eq!(last("Deployment/web spec.template.spec.containers[name=logs].image"), "removed prod/patch.yaml:12");
    assert_eq!(last("Deployment/web spec.template.spec.containers[0].args[1]"), "removed prod/patch.yaml:14");
    assert_eq!(last("Service/debug"), "removed prod/kustomization.yaml:9");
    assert!(repo.run("why prod Deployment/web").success().contains("spec.paused was removed"));
}

#[test]
fn a_miss_lists_the_nearest_and_a_tie_lists_all() {
    let repo = Repo::new(SHOP);
    assert!(repo.run("why prod Deployment/a-wbe").refusal().contains("nearest: Deployment/a-web"));
    assert!(repo.run("why prod Deployment/web spec.replcas").refusal().contains("did you mean spec.replicas?"));
    assert_eq!(repo.run("why prod Deployment/web spec[").code, Some(2));
    for name in ["x", "y"] {
        repo.write(&format!("{name}/kustomization.yaml"), format!("resources: [../base]\nnamespace: '{name}'\n"));
    }
    repo.write("both/kustomization.yaml", "resources: [../x, '../y']\n");
    assert!(repo.run("why both Service/debug").refusal().contains("Service/x/a-debug, Service/y/a-debug"));
    assert_eq!(steps(&repo, "both Service/y/debug metadata.namespace"), ["namespace y/kustomization.yaml:2"]);
}

#[test]
fn no_answer_shows_a_secret_until_it_is_revealed() {
    let repo = Repo::new(SECRETS);
    let all = repo.run("why . --format json").json();
    let mut shown = all.to_string() + &repo.run("why .").success();
    for leaf in all.as_array().unwrap() {
        shown += &repo.run(&format!("why . {} {}", leaf["object"], leaf["field"])).success();
    }
    // The second is how `hunter` starts in base64.
    assert!(!shown.contains("hunter2") && !shown.contains("aHVudGVy"), "{shown}");
    assert!(repo.run("why . ConfigMap/app data.url --reveal").success().contains("user:hunter2e"));
    let password = repo.run("why . Secret/plain stringData.password --format json").json();
    assert_eq!(
        (&password[0]["steps"][1]["after"], &password[0]["steps"][1]["changed"]),
        (&json!("••••••"), &json!(true))
    );
}

#[test]
fn no_error_shows_a_secret() {
    let slips = [
        ("r.yaml", "password: hunter2f", "password: \"hunter2f"),
        ("r.yaml", "  password", "  a: b\n password"),
        ("ops.yaml", "value: ", "value: a: "),
        ("s.env", "B=", "A="),
        ("kustomization.yaml", "A=hunter2a", "hunter2a"),
    ];
    for (file, old, new) in slips {
        let repo = Repo::new(SECRETS);
        repo.edit(file, old, new);
        let shown = repo.run("build").refusal() + &repo.run("check").stdout + &repo.run("check --format json").stdout;
        assert!(shown.contains("••••••") && !shown.contains("hunter2"), "{shown}");
        assert!(repo.run("build --reveal").refusal().contains("hunter2"));
    }
}

#[test]
fn warnings_fail_only_when_strict_and_can_be_silenced() {
    let repo = Repo::new(SHOP);
    repo.edit("base/web.yaml", "  template:", "  selector: {matchLabels: {app: web}}\n  template:");
    assert_eq!(repo.run("check --strict --format json").json(), json!([]));
    repo.edit("prod/kustomization.yaml", "name: shop/web", "name: web");
    let finding = repo.run("check --format json").json()[0].clone();
    let keys = ["severity", "code", "file", "line", "column", "targets"].map(|key| finding[key].clone());
    assert_eq!(
        Value::from_iter(keys),
        json!(["warning", "image-matches-nothing", "prod/kustomization.yaml", 14, 9, ["prod"]])
    );
    assert_eq!(repo.run("check --strict").code, Some(1));
    assert_eq!(repo.run("check base --strict").code, Some(0));
    assert_eq!(repo.run("check --strict --ignore image-matches-nothing").code, Some(0));
    assert!(repo.run("check --ignore image-match-nothing").stderr.contains("did you mean image-matches-nothing?"));
    repo.write(".overlens.yaml", "check:\n  ignore: [image-matches-nothing]\n");
    assert_eq!(repo.run("check --strict").code, Some(0));
    repo.edit("base/web.yaml", "kind: Service\n", "Kind: Service\n");
    assert_eq!(repo.run("check").code, Some(1));
}

#[test]
fn a_component_is_checked_through_users_outside_the_folder() {
    let repo = Repo::new(SHOP);
    repo.write("ha/kustomization.yaml", "kind: Component\nimages: [{name: shop/db, newTag: a}]\n");
    repo.edit("prod/kustomization.yaml", "patches:", "components: [../ha]\npatches:");
    assert_eq!(repo.run("check ha --format json").json()[0]["code"], "image-matches-nothing");
}

#[test]
fn a_target_that_is_not_fetched_is_a_warning() {
    let repo = Repo::new("#: kustomization.yaml\nresources: ['https://git.invalid/a/b//c?ref=v1']\n");
    let finding = repo.run("check --format json").json()[0].clone();
    assert_eq!((&finding["severity"], &finding["code"]), (&json!("warning"), &json!("not-fetched")));
}
