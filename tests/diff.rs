//! `overlens diff`, as scripts and pull requests use it.

mod common;

use common::{Repo, Run};
use serde_json::{Value, json};

const TREE: &str = "#: base/kustomization.yaml
resources: [web.yaml]
#: base/web.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 1
#: staging/kustomization.yaml
resources: [../base]
namePrefix: staging-
#: prod/kustomization.yaml
resources: [../base]
namePrefix: prod-
replicas:
- name: web
  count: 5
#: other/kustomization.yaml
secretGenerator:
- name: keys
  literals: [TOKEN=hunter2]
configMapGenerator:
- name: notes
  files: [notes.md]
#: other/notes.md
first
second
";

fn committed() -> Repo {
    let repo = Repo::new(TREE);
    repo.commit();
    repo
}

/// `target change object` for each element.
fn outline(run: &Run) -> Vec<String> {
    let elements: Vec<Value> = serde_json::from_str(&run.stdout).unwrap();
    let words =
        |element: &Value| ["target", "change", "object"].map(|key| element[key].as_str().unwrap_or("-")).join(" ");
    elements.iter().map(words).collect()
}

#[test]
fn two_targets_differ_by_field_with_the_line_behind_each() {
    let repo = Repo::new(TREE);
    let changes = repo.run("diff staging prod --format json").json();
    assert_eq!(changes.as_array().unwrap().len(), 1);
    let replicas = &changes[0]["fields"][1];
    let wanted =
        json!({"field": "spec.replicas", "before": 1, "after": 5, "file": "prod/kustomization.yaml", "line": 5});
    assert_eq!(*replicas, wanted);
    assert_eq!(repo.run("diff staging prod --exit-code").code, Some(3));
    assert_eq!(repo.run("diff prod prod --exit-code").success(), "prod → prod  no change, 1 equal\n");
}

#[test]
fn an_edit_to_a_base_shows_its_reach_and_the_line_that_overrides_it() {
    let repo = committed();
    assert_eq!(repo.run("diff --ref HEAD --exit-code --format json").json(), json!([]));
    repo.edit("base/web.yaml", "replicas: 1", "replicas: 2");
    insta::assert_snapshot!(repo.run("diff --ref HEAD").success(), @r#"
    base  1 changed
    ~ Deployment/web
        spec.replicas  1 → 2  base/web.yaml:6

    prod  1 overridden
    = Deployment/prod-web  overridden
        spec.replicas  1 → 2  base/web.yaml:6
          overridden: set to 5 by  prod/kustomization.yaml:5

    staging  1 changed
    ~ Deployment/staging-web
        spec.replicas  1 → 2  base/web.yaml:6

    HEAD → working tree  4 targets: 2 changed, 1 overridden, 1 unchanged
    "#);
    let overridden = repo.run("diff --ref HEAD prod --format json --exit-code").json();
    assert_eq!(overridden[0]["change"], "masked");
    let field = &overridden[0]["fields"][0];
    assert_eq!((&field["file"], &field["line"]), (&json!("prod/kustomization.yaml"), &json!(5)));
    assert_eq!(field["edit"], json!({"file": "base/web.yaml", "line": 6}));
}

#[test]
fn added_deleted_broken_and_repaired_targets_are_all_reported() {
    let repo = Repo::new(TREE);
    repo.write("mended/kustomization.yaml", "resources: [nowhere.yaml]\n");
    repo.write("always-broken/kustomization.yaml", "resources: [nowhere.yaml]\n");
    repo.commit();
    std::fs::remove_dir_all(repo.root.join("staging")).unwrap();
    repo.write("mended/kustomization.yaml", "resources: [../base]\n");
    repo.write("new/kustomization.yaml", "resources: [../base]\n");
    repo.edit("prod/kustomization.yaml", "../base", "../bsae");

    let run = repo.run("diff --ref HEAD --format json --exit-code");
    let wanted = [
        "mended changed -",
        "mended added Deployment/web",
        "new added Deployment/web",
        "prod broken -",
        "staging removed Deployment/staging-web",
    ];
    assert_eq!(outline(&run), wanted);
    assert_eq!(run.code, Some(1));
    assert!(run.stderr.contains("prod/kustomization.yaml:1"), "{}", run.stderr);
}

#[test]
fn a_folder_that_builds_only_through_flux_counts_through_its_users() {
    let repo = Repo::example("flux");
    repo.commit();
    assert_eq!(repo.run("diff --ref HEAD fleet --source shop=shop --format json").json(), json!([]));
}

#[test]
fn wrong_usage_and_missing_revisions_are_explained() {
    let repo = Repo::new(TREE);
    for arguments in ["diff", "diff prod", "diff prod base --ref HEAD"] {
        assert_eq!(repo.run(arguments).code, Some(2), "{arguments}");
    }
    assert!(repo.run("diff --ref HEAD").refusal().contains("not in a git repository"));
    repo.git("init -q");
    assert!(repo.run("diff --ref HEAD").refusal().contains("no commit yet"));
    repo.commit();
    assert!(repo.run("diff --ref mian").refusal().contains("did you mean main?"));
    assert!(repo.run("diff --ref=--output=written").refusal().contains("knows no commit"));
    assert!(!repo.root.join("written").exists());
    let without_git = Run::of(repo.overlens().env("PATH", repo.home()).args(["diff", "--ref", "HEAD"]));
    assert!(without_git.refusal().contains("needs git"));
}

#[test]
fn no_format_shows_a_secret_or_lets_file_text_out() {
    let repo = committed();
    repo.edit("other/kustomization.yaml", "hunter2", "hunter3");
    repo.write("other/notes.md", "first\n```\n# heading\r````\n\u{1b}[2J\nsecond\n");
    for format in ["text", "json", "markdown"] {
        for view in ["causes", "fields", "unified", "side-by-side"] {
            let shown = repo.run(&format!("diff --ref HEAD --format {format} --view {view}")).success();
            assert!(shown.contains("TOKEN") && !shown.contains("aHVu") && !shown.contains(['\u{1b}', '\r']), "{shown}");
        }
    }
    assert!(repo.run("diff --ref HEAD --reveal").success().contains("aHVudGVyMw=="));
    let markdown = repo.run("diff --ref HEAD --format markdown").success();
    let fences: Vec<_> = markdown.lines().filter(|line| line.contains("`````")).collect();
    assert_eq!(fences, ["`````diff", "`````"]);
}

/// Stands in for a kustomize binary that prints `printed`, and notes each folder that it is run in.
#[cfg(unix)]
fn with_engine(printed: &str) -> Repo {
    let repo = Repo::new("#: app/kustomization.yaml\nresources: [all.yaml]\n");
    repo.write("app/all.yaml", [object("a"), object("b")].join("---\n"));
    repo.write("remote/kustomization.yaml", "resources: ['https://127.0.0.1:1/x.yaml']\n");
    repo.write("printed", printed);
    let root = repo.root.display();
    repo.write_program("engine", &format!("#!/bin/sh\npwd >> '{root}/ran'\ncat '{root}/printed'\n"));
    repo
}

#[cfg(unix)]
fn object(name: &str) -> String {
    format!("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\n")
}

#[cfg(unix)]
#[test]
fn another_engine_is_compared_in_content_order_and_bytes_and_never_sent_to_download() {
    let [a, b] = ["a", "b"].map(object);
    for (printed, code, words) in [
        (format!("{a}---\n{b}"), 0, "2 targets: 1 unchanged, 1 waiting"),
        (format!("{b}---\n{a}"), 3, "the order differs: overlens prints ConfigMap/a earlier"),
        (format!("{a}---\n{b}immutable: true\n"), 3, "immutable  - true"),
        (format!("{a}---\n{}", object("'b'")), 3, "the text differs from line 9 on"),
    ] {
        let repo = with_engine(&printed);
        let run = repo.run("diff --engine ./engine --exit-code");
        assert!(run.code == Some(code) && run.stdout.contains(words), "{run:?}");
        assert!(run.stderr.contains("skipped remote") && !repo.read("ran").contains("remote"), "{run:?}");
    }
    assert!(with_engine("").run("diff --engine ./absent").refusal().contains("absent"));
}

#[test]
fn a_deleted_folder_is_a_deleted_target_and_a_component_counts_through_its_users() {
    let repo = Repo::new(&format!("{TREE}#: part/kustomization.yaml\nkind: Component\nnamespace: one\n"));
    repo.edit("prod/kustomization.yaml", "namePrefix", "components: [../part]\nnamePrefix");
    repo.commit();
    std::fs::remove_dir_all(repo.root.join("staging")).unwrap();
    repo.edit("part/kustomization.yaml", ": one", ": two");
    let diff = |dir: &str| repo.run(&format!("diff --ref HEAD {dir} --format json"));
    assert_eq!(outline(&diff("staging")), ["staging removed Deployment/staging-web"]);
    assert_eq!(outline(&diff("part")), ["prod changed Deployment/prod-web"]);
    std::fs::remove_dir_all(repo.root.join("part")).unwrap();
    assert_eq!(outline(&diff("part")), ["prod broken -"]);
    assert!(diff("never").refusal().contains("never does not exist"));
}
