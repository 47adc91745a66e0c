use crate::*;

/// A repository whose `bin/NAME` records its arguments, and prints the base's object with `b` changed.
fn repo_with(name: &str) -> Repo {
    let repo = Repo::new("#: app/kustomization.yaml\nresources:\n- map.yaml\n");
    repo.write("app/map.yaml", config_map("map"));
    let script = "#!/bin/sh\necho \"$*\" >> \"$HOME/calls\"\necho '# by the engine'\nsed s/two/2x/ map.yaml\n";
    repo.write_program(&format!("bin/{name}"), script);
    repo
}

fn calls(repo: &Repo) -> String {
    std::fs::read_to_string(repo.home().join("calls")).unwrap_or_default()
}

#[test]
fn the_binarys_bytes_are_printed_and_equal_fields_keep_their_lines() {
    let repo = repo_with("kustomize");
    let printed = repo.run("build app --engine bin/kustomize").success();
    assert_eq!(printed, format!("# by the engine\n{}", config_map("map").replace("two", "2x")));
    assert_eq!(steps(&repo, "app ConfigMap/map data.a --engine bin/kustomize"), ["defined app/map.yaml:6"]);
    assert_eq!(
        steps(&repo, "app ConfigMap/map data.b --engine bin/kustomize"),
        ["defined app/map.yaml:7", "program <output of kustomize for app>:8"]
    );
}

#[test]
fn kubectl_gets_its_own_verb_and_the_users_flags() {
    let repo = repo_with("kubectl");
    repo.run("build app --engine bin/kubectl --enable-helm --helm-kube-version 1.30").success();
    assert_eq!(calls(&repo), "kustomize . --enable-helm --helm-kube-version=1.30\n");
}

#[test]
fn an_engine_that_the_repository_names_needs_consent() {
    let repo = repo_with("kustomize");
    repo.write(".overlens.yaml", "targets:\n  app:\n    engine: bin/kustomize\n");
    assert_says(&repo.run("build app").refusal(), &["needs your consent", ".overlens.yaml:3:13", "--allow-exec"]);
    assert_eq!(calls(&repo), "");
    let run = repo.run("build app --allow-exec");
    assert_says(&run.stderr, &["engine in .overlens.yaml"]);
    assert_says(&run.success(), &["# by the engine"]);
}

#[test]
fn the_binary_is_not_started_on_what_would_download_or_run() {
    let url = "https://git.invalid/a/b";
    let plugin = format!("apiVersion: builtin\\nkind: PatchTransformer\\nmetadata: {{name: p}}\\npath: {url}");
    for (entry, reason) in [
        (format!("resources: [broken.yaml, '{url}//base?ref=v1']"), "would download"),
        (format!("Bases: ['{url}']"), "would download"),
        (format!("patches: [{{path: '{url}.yaml'}}]"), "would download"),
        (format!("configMapGenerator: [{{name: a, files: ['key={url}']}}]"), "would download"),
        (format!("transformers: [\"{plugin}\"]"), "would download"),
        (format!("helmCharts: [{{name: web, repo: '{url}'}}]"), "would download"),
        ("helmCharts: [{name: web}]".into(), "needs your consent"),
        ("generators: ['{apiVersion: a.example/v1, kind: Plugin, metadata: {name: p}}']".into(), "needs your consent"),
    ] {
        let repo = repo_with("kustomize");
        repo.write("app/kustomization.yaml", "resources: [../base]\n");
        repo.write("base/kustomization.yaml", &entry);
        assert_says(&repo.run("build app --engine bin/kustomize").refusal(), &[reason]);
        assert_eq!(calls(&repo), "", "{entry}");
    }
}

#[test]
fn a_url_that_is_only_data_stops_nothing() {
    let repo = repo_with("kustomize");
    repo.edit(
        "app/kustomization.yaml",
        "resources",
        "commonAnnotations: {docs: 'https://docs.invalid/a/b'}\nresources",
    );
    assert_eq!(names(&repo, "app --engine bin/kustomize"), ["map"]);
}

#[test]
fn a_git_revision_is_built_from_its_own_files() {
    let repo = repo_with("kustomize");
    repo.write(".overlens.yaml", "targets:\n  app:\n    engine: bin/kustomize\n");
    repo.commit();
    repo.edit("app/map.yaml", "one", "uno");
    let field = &repo.run("diff --ref HEAD --allow-exec --format json").json()[0]["fields"][0];
    assert_eq!((text(&field["before"]), text(&field["after"])), ("one", "uno"));
}

#[test]
#[ignore = "needs kustomize"]
fn real_kustomize_agrees_and_keeps_every_history() {
    let repo = Repo::example("operator");
    let target = "channels/packages/cache/1.1.0";
    assert_eq!(
        repo.run(&format!("build {target} --engine kustomize")).success(),
        repo.run(&format!("build {target}")).success()
    );
    assert_eq!(
        repo.run(&format!("why {target} --engine kustomize")).success(),
        repo.run(&format!("why {target}")).success()
    );
}
