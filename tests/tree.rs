//! `overlens tree`.

mod common;

use common::Repo;
use serde_json::json;

const SHOP: &str = "\
#: base/kustomization.yaml
resources: []
#: components/ha/kustomization.yaml
kind: Component
#: components/spare/kustomization.yaml
kind: Component
#: .staging/kustomization.yml
resources: [../base]
#: envs/prod/kustomization.yaml
resources:
- ../../base
- ../../vendor/db
components:
- ../../components/ha
#: .gitignore
vendor/
#: vendor/db/kustomization.yaml
resources: []
#: vendor/unrelated/kustomization.yaml
resources: []
";

#[test]
fn it_leads_from_bases_to_overlays_through_ignored_and_hidden_folders() {
    let expected = "\
base
├ .staging
└ envs/prod
  └ + components/ha
+ components/spare  (unused)
vendor/db
└ envs/prod  (see above)
";
    assert_eq!(Repo::new(SHOP).run("tree").success(), expected);
}

#[test]
fn a_folder_narrows_it_and_a_flag_turns_it_over() {
    let expected = "envs/prod\n├ base\n├ vendor/db\n└ + components/ha\n";
    assert_eq!(Repo::new(SHOP).run("tree envs --built-from").success(), expected);
}

#[test]
fn json_gives_the_links_in_both_directions() {
    let targets = Repo::new(SHOP).run("tree .staging --format json").json();
    let source = json!({"target": "base", "relation": "base", "file": ".staging/kustomization.yml", "line": 1});
    let expected = json!([
        {"target": ".staging", "tool": "kustomize", "part": false, "note": null, "sources": [source], "users": []},
        {"target": "base", "tool": "kustomize", "part": false, "note": null, "sources": [], "users": [".staging"]},
    ]);
    assert_eq!(targets, expected);
}

#[test]
fn cycles_broken_files_and_bases_outside_the_repository_are_shown() {
    let repo = Repo::new(
        "#: a/kustomization.yaml\nresources: [../b]\n#: b/kustomization.yaml\nresources: [../a]\n\
         #: broken/kustomization.yaml\nresources: [\n#: c/kustomization.yaml\nresources: [../../outside]\n",
    );
    repo.write("../outside/kustomization.yaml", "resources: []");
    assert_eq!(repo.run("tree").success(), "../outside\n└ c\nbroken\na\n└ b\n  └ a  (cycle)\n");
}

#[test]
fn an_empty_folder_says_what_is_looked_for() {
    let run = Repo::new("#: README.md\n").run("tree");
    assert!(run.stderr.contains("no targets in ."), "{}", run.stderr);
    assert_eq!(run.success(), "");
}

#[cfg(unix)]
#[test]
fn control_characters_in_a_name_are_escaped() {
    let repo = Repo::new("#: a\u{1b}[2J/kustomization.yaml\nresources: []");
    assert_eq!(repo.run("tree").success(), "a\\u{1b}[2J\n");
}

#[test]
fn what_flux_deploys_stands_under_its_cluster() {
    let repo = Repo::new(
        "#: clusters/prod/apps.yaml\napiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\n\
         metadata: {name: apps, namespace: flux-system}\n\
         spec: {path: ./apps, sourceRef: {kind: GitRepository, name: flux-system}}\n\
         #: apps/kustomization.yaml\nresources: []\n",
    );
    let expected =
        "clusters/prod:@flux  (flux)\n└ clusters/prod:apps  (flux, from GitRepository/flux-system)\n  └ apps\n";
    assert_eq!(repo.run("tree clusters").success(), expected);
}

#[test]
fn the_parts_that_only_flux_uses_stand_under_their_users() {
    let repo = Repo::example("flux");
    repo.write("fleet/part/kustomization.yaml", "kind: Component\nnamePrefix: a-\n");
    repo.edit("fleet/clusters/staging/apps.yaml", "  path: ", "  components: [../../part]\n  path: ");
    let targets = repo.run("tree --format json").json();
    let users =
        |name: &str| targets.as_array().unwrap().iter().find(|own| own["target"] == name).unwrap()["users"].clone();
    assert_eq!(users("fleet/part"), json!(["fleet/clusters/staging:apps"]));
    assert_eq!(users("fleet/apps/production"), json!(["fleet/clusters/production:apps"]));
}
