use crate::*;

fn generating(command: &str) -> Repo {
    let repo = Repo::new("");
    repo.write(".flux.yaml", format!("version: 1\ncommandUpdated:\n  generators:\n  - command: {command}\n"));
    repo
}

#[test]
fn the_example_lists_renders_and_traces_its_patch() {
    let repo = Repo::example("commands");
    assert_eq!(listed(&repo), ["ferry/production:@flux-v1", "ferry/staging:@flux-v1", "tenants:@tenants"]);
    assert_eq!(names(&repo, "tenants:@tenants --allow-exec"), ["harbour", "meadow"]);
    assert_eq!(
        steps(&repo, "ferry/staging:@flux-v1 Deployment/ferry spec.template.spec.containers[0].image --allow-exec"),
        ["program ferry/.flux.yaml:4", "patched ferry/staging/flux-patch.yaml:13"]
    );
    assert!(!repo.run("build ferry/staging:@flux-v1 --allow-exec").success().contains("setElementOrder"));
    assert_says(&repo.run("build tenants").refusal(), &["write tenants:@tenants"]);
}

#[test]
fn a_patch_file_is_no_stray_while_its_generators_wait_for_consent() {
    let repo = Repo::new(
        "#: .flux.yaml\nversion: 1\npatchUpdated: {generators: [{command: kustomize build .}], patchFile: patch.yaml}\n\
         #: kustomization.yaml\nresources: [map.yaml]\n",
    );
    ["map.yaml", "patch.yaml"].iter().for_each(|name| repo.write(name, config_map("map")));
    let findings = repo.run("check --format json").json();
    assert_eq!(Vec::from_iter(findings.as_array().unwrap().iter().map(|finding| &finding["code"])), ["not-run"]);
}

#[test]
fn without_consent_nothing_runs() {
    let repo = generating("touch ran");
    assert_says(&repo.run("build .:@flux-v1").refusal(), &["sh -c 'touch ran'", "--allow-exec", ".flux.yaml:4:14"]);
    repo.run("tree").success();
    repo.run("check");
    assert!(!repo.root.join("ran").exists());
    repo.run("build .flux.yaml --allow-exec").success();
    assert!(repo.root.join("ran").exists());
}

#[test]
fn a_failure_shows_its_stderr_and_limits_stop_a_command() {
    let refusal = |command| generating(command).run("build .:@flux-v1 --allow-exec").refusal();
    assert_says(&refusal("echo out of $((6 * 7)) >&2; exit 3"), &["out of 42", "exit status: 3"]);
    assert_says(&refusal("sleep 600\n    timeout: 1s"), &["time limit of 1s"]);
    assert_says(&refusal("cat /dev/zero"), &["printed more than its limit"]);
    assert_says(&refusal("echo '[a'"), &["<output of command 1"]);
}

#[test]
fn the_nearest_file_decides_and_scanning_cancels_one_above() {
    let repo = generating("cat ../one.txt");
    repo.write("one.txt", config_map("generated"));
    repo.write("a/x.yaml", config_map("a"));
    repo.write("b/.flux.yaml", "version: 1\nscanForFiles: {}\n");
    repo.write("b/.hidden/x.yml", config_map("scanned"));
    repo.write("b/ignored.json", config_map("json"));
    for name in ["Chart.yaml", "values.yaml", "templates/x.yaml"] {
        repo.write(&format!("b/chart/{name}"), config_map("chart"));
    }
    assert_eq!(names(&repo, "a:@flux-v1 --allow-exec"), ["generated"]);
    assert_eq!(names(&repo, "b:@flux-v1"), ["scanned"]);
}

#[test]
fn a_faulty_file_is_refused_at_its_line() {
    for (config, said) in [
        ("version: '1'\nscanForFiles: {}", "must be the number 1"),
        ("version: 1\ncommandUpdated: {generators: [], patchFile: p}", "`patchFile` is not a known key"),
        ("version: 1\npatchUpdated: {generators: []}", "patchFile is missing"),
        ("version: 1\npatchUpdated: {}\ncommandUpdated: {}", "exactly one of"),
        ("version: 1\ncommandUpdated: {generators: [{comand: x}]}", "did you mean `command`?"),
        ("version: 1\npatchUpdated: {generators: [], patchFile: no/p.yaml}", "no does not exist"),
    ] {
        let repo = Repo::new(&format!("#: .flux.yaml\n{config}\n"));
        assert_says(&repo.run("build .:@flux-v1 --allow-exec").refusal(), &[said, ".flux.yaml:"]);
    }
}

#[test]
fn a_patch_needs_its_object_and_an_object_one_identity() {
    let repo = Repo::example("commands");
    repo.edit("ferry/staging/flux-patch.yaml", "name: ferry", "name: fery");
    let refusal = repo.run("build ferry/staging:@flux-v1 --allow-exec").refusal();
    assert_says(&refusal, &["flux-patch.yaml:1:1", "did you mean Deployment/staging/ferry?"]);

    let repo = generating("cat x.txt; echo ---; sed s/v1/v2/ x.txt");
    repo.write("x.txt", config_map("x"));
    assert_says(&repo.run("build .:@flux-v1 --allow-exec").refusal(), &["two of ConfigMap/x"]);
}

#[test]
fn a_git_revision_runs_its_command_on_its_own_files() {
    let repo = Repo::example("commands");
    repo.commit();
    repo.edit("tenants/names.txt", "meadow\n", "");
    let changes = repo.run("diff --ref HEAD --allow-exec").success();
    assert_says(&changes, &["- Namespace/meadow"]);
}

#[test]
#[ignore = "needs kustomize"]
fn what_a_kustomize_generator_prints_is_traced_to_its_files() {
    let repo = generating("kustomize build . | sed s/two/deux/");
    repo.write("app/kustomization.yaml", "resources: [map.yaml]\n");
    repo.write("app/map.yaml", config_map("map"));
    assert_eq!(listed(&repo), ["app", "app:@flux-v1"]);
    let history = |key| steps(&repo, &format!("app:@flux-v1 ConfigMap/map data.{key} --allow-exec"));
    assert_eq!(history("a"), ["defined app/map.yaml:6"]);
    assert_eq!(history("b"), ["defined app/map.yaml:7", "program .flux.yaml:4"]);
}
