//! Which renderer takes a target, in repositories that mix tools.

mod common;

use common::Repo;

fn config_map(name: &str) -> String {
    format!("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\n")
}

fn kapp_app(name: &str, output: &str) -> String {
    let files = serde_json::json!({"kustomization.yaml": "resources: [a.yaml]", "a.yaml": output});
    format!(
        "apiVersion: kappctrl.k14s.io/v1alpha1\nkind: App\nmetadata: {{name: {name}}}\n\
         spec:\n  fetch: [{{inline: {{paths: {files}}}}}]\n  template: [{{kustomize: {{}}}}]\n"
    )
}

fn flux_kustomization(name: &str, path: &str) -> String {
    format!(
        "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\n\
         metadata: {{name: {name}, namespace: flux-system}}\n\
         spec: {{path: {path}, sourceRef: {{kind: GitRepository, name: flux-system}}}}\n"
    )
}

/// A repository of several tools whose names collide, and the ConfigMap that each of its parts renders.
fn mixed_repository(random: &mut fastrand::Rng) -> (Repo, Vec<String>) {
    let repo = Repo::new("#: .git/HEAD\n");
    let mut names = ["apps", "web", "plain", "flux", "package"];
    let mut entry = Vec::new();
    let mut settings = String::from("renderers:\n");
    let mut marks = Vec::new();
    for tool in ["kapp", "flux", "command", "plain", "kustomize", "jsonnet"] {
        random.shuffle(&mut names);
        for name in &names[..random.usize(..4)] {
            let mark = format!("{tool}-{name}-mark");
            let dir = format!("{tool}/{name}");
            match tool {
                "kapp" => entry.push(kapp_app(name, &config_map(&mark))),
                "flux" => entry.push(flux_kustomization(name, &dir)),
                "command" => settings += &format!("  {name}: {{command: cat a.yaml, dirs: [{dir}]}}\n"),
                "kustomize" => repo.write(&format!("{dir}/kustomization.yaml"), "resources: [a.yaml]"),
                "jsonnet" => repo.write(
                    &format!("{dir}/main.jsonnet"),
                    format!("{{apiVersion: 'v1', kind: 'ConfigMap', metadata: {{name: '{mark}'}}}}"),
                ),
                _ => {}
            }
            if !["kapp", "jsonnet"].contains(&tool) {
                repo.write(&format!("{dir}/a.yaml"), config_map(&mark));
            }
            marks.push(mark);
        }
    }
    random.shuffle(&mut entry);
    repo.write("cluster/all.yaml", entry.join("---\n"));
    if settings.lines().count() > 1 {
        repo.write(".overlens.yaml", settings);
    }
    (repo, marks)
}

#[test]
fn every_target_in_the_tree_builds_under_that_spelling() {
    for seed in 0..12 {
        let (repo, marks) = mixed_repository(&mut fastrand::Rng::with_seed(seed));
        for scope in [".", "cluster/all.yaml:@flux"] {
            let mut built = String::new();
            for node in repo.run(&format!("tree {scope} --format json")).json().as_array().unwrap() {
                let run = repo.run(&format!("build {} --allow-exec", node["target"]));
                assert_eq!(run.code, Some(0), "seed {seed}, {}: {}", node["target"], run.stderr);
                built += &run.stdout;
            }
            for mark in marks.iter().filter(|mark| scope == "." || mark.starts_with("flux")) {
                assert!(built.contains(&format!("\n  name: {mark}\n")), "seed {seed}: no target renders {mark}");
            }
        }
    }
}

#[test]
fn an_app_keeps_the_short_name_that_a_kustomization_in_its_file_shares() {
    let repo = Repo::new("#: .git/HEAD\n");
    let objects =
        [flux_kustomization("apps", "a"), flux_kustomization("shop", "a"), kapp_app("shop", &config_map("by-kapp"))];
    repo.write("all.yaml", objects.join("---\n"));
    repo.write("a/a.yaml", config_map("by-flux"));

    assert!(repo.run("build all.yaml:apps").success().contains("by-flux"));
    assert!(repo.run("build all.yaml:shop").success().contains("by-kapp"));
    assert!(repo.run("build all.yaml:Kustomization/flux-system/shop").success().contains("by-flux"));
}

#[test]
fn fetch_takes_an_apps_helm_release_for_a_plain_object() {
    let repo = Repo::new("");
    let release = "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: cache}\n";
    repo.write("app.yaml", kapp_app("shop", release));
    assert_eq!(repo.run("fetch").stderr, "nothing new to fetch\n");
}

#[test]
fn a_custom_renderer_has_a_built_in_name_only_in_its_own_folders() {
    let repo = Repo::new("#: .overlens.yaml\nrenderers:\n  plain: {command: cat made.txt, dirs: [generated]}\n");
    repo.write("generated/made.txt", config_map("by-command"));
    repo.write("loose/a.yaml", config_map("loose"));

    assert_eq!(repo.run("build loose:@plain").success(), config_map("loose"));
    assert_eq!(repo.run("build generated:@plain --allow-exec").success(), config_map("by-command"));
}
