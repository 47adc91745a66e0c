//! The steps that run a program. Those that no package registry has are played by a recording stand-in.

use crate::pipelines::app;
use crate::*;

/// Writes its arguments, the files among them and its input to `$HOME/NAME`, and prints the input with `b` changed.
const RECORDER: &str = r#"#!/bin/sh
log="$HOME/$(basename "$0")"
echo "$*" | sed -E 's#[^ =]*/overlens-[^/]*#$TMP#g' >> "$log"
for word; do [ -f "$word" ] && cat "$word" >> "$log"; done
tee -a "$log" | sed s/two/deux/
"#;

const FETCH: &str = "\
fetch:
- inline:
    paths:
      kustomization.yaml: 'resources: [map.yaml]'
      map.yaml: |
        apiVersion: v1
        kind: ConfigMap
        metadata: {name: map}
        data:
          a: one
          b: two
      values.yaml: 'size: 1'
template:
";

const EMITTED: &str = "apiVersion: v1\ndata:\n  a: one\n  b: two\nkind: ConfigMap\nmetadata:\n  name: map\n";
const LOGIN: &str = "apiVersion: v1\nkind: Secret\nmetadata: {name: login}\nstringData:\n  z.yaml: \"z: 1\\n\"\n  a.yaml: \"password: swordfish\\n\"\n";

fn repo_with(steps: &str) -> Repo {
    let repo = Repo::new("");
    repo.write("app.yaml", app(&format!("{FETCH}{steps}")));
    repo.write("login.yaml", LOGIN);
    for name in ["ytt", "kbld", "cue", "sops"] {
        repo.write_program(&format!("bin/{name}"), RECORDER);
    }
    repo
}

fn recorded(repo: &Repo, name: &str) -> String {
    run_with_bin(repo, "build app.yaml:shop --allow-exec").success();
    std::fs::read_to_string(repo.home().join(name)).unwrap()
}

#[test]
fn a_field_that_a_program_leaves_keeps_its_line_and_one_that_it_changes_names_the_step() {
    let repo = repo_with("- kustomize: {}\n- kbld: {}");
    assert_eq!(recorded(&repo, "kbld"), format!("-f - --build=false\n{EMITTED}"));
    let history = |key| {
        steps_in(
            &run_with_bin(&repo, &format!("why app.yaml:shop ConfigMap/map data.{key} --allow-exec --format json"))
                .json(),
        )
    };
    assert_eq!(history("a"), ["defined app.yaml:14"]);
    assert_eq!(history("b"), ["defined app.yaml:15", "program app.yaml:19"]);
}

#[test]
fn ytt_gets_the_controllers_command_line() {
    let step = "- kustomize: {}\n- ytt:\n    ignoreUnknownComments: true\n    strict: true\n    paths: ['-', kustomization.yaml]\n\
        \x20   inline: {paths: {x.yml: ''}}\n    fileMarks: ['x.yml:type=data']\n    valuesFrom:\n    - secretRef: {name: login}\n\
        \x20   - path: ../skipped\n    - downwardAPI: {items: [{name: app.a\\.b, fieldPath: metadata.namespace}]}";
    let line = "--ignore-unknown-comments -f - -f $TMP/root/kustomization.yaml -f $TMP/inline --file-mark x.yml:type=data \
        --data-values-file $TMP/values/0/a.yaml --data-values-file $TMP/values/0/z.yaml --data-values-file $TMP/values/2/0.yaml";
    let files = "resources: [map.yaml]password: swordfish\nz: 1\napp:\n  a.b: team\n";
    assert_eq!(recorded(&repo_with(step), "ytt"), format!("{line}\n{files}{EMITTED}"));
    assert_eq!(recorded(&repo_with("- ytt: {}"), "ytt"), "-f $TMP/root\n");
}

#[test]
fn the_downward_api_takes_the_paths_and_names_that_the_controller_takes() {
    let with_item = |name: &str, path: &str| {
        let item = format!("{{name: '{name}', fieldPath: \"{path}\"}}");
        let repo = repo_with(&format!("- ytt: {{valuesFrom: [{{downwardAPI: {{items: [{item}]}}}}]}}"));
        repo.edit("app.yaml", "namespace: team", "namespace: team, generation: 1, labels: {a.b/c: red}");
        repo
    };
    for path in [r"metadata.labels['a\\.b/c']", r"{.metadata.labels.a\\.b/c}"] {
        assert_says(&recorded(&with_item("x", path), "ytt"), &["x: red"]);
    }
    let refusal = |name, path| with_item(name, path).run("build app.yaml:shop").refusal();
    assert_says(&refusal("x", "metadata.generation"), &["a fieldPath names the App's name"]);
    assert_says(&refusal("a..b", "metadata.name"), &["has an empty part"]);
}

#[test]
fn cue_gets_the_controllers_command_line() {
    let cue = repo_with("- cue: {inputExpression: 'in:', outputExpression: out, valuesFrom: [{path: values.yaml}]}");
    assert_eq!(recorded(&cue, "cue"), "export --out yaml . --path in: $TMP/root/values.yaml --expression out\nsize: 1");
}

#[test]
fn sops_swaps_each_encrypted_file_for_the_next_step() {
    let repo = repo_with("- sops: {age: {privateKeysSecretRef: {name: login}}}\n- kustomize: {}");
    repo.edit("app.yaml", "map.yaml: |", "map.sops.yaml: |");
    repo.write_program(
        "bin/sops",
        &format!("{RECORDER}cat \"$SOPS_AGE_KEY_FILE\" >> \"$log\"; sed s/one/clear/ \"$3\""),
    );
    assert_says(&recorded(&repo, "sops"), &["--config=$TMP/sops.yml --decrypt $TMP/root/map.sops.yaml\n", "swordfish"]);
    assert_says(&run_with_bin(&repo, "build app.yaml:shop --allow-exec").success(), &["a: clear"]);
}

#[test]
fn a_value_from_a_secret_stays_masked_in_what_a_program_makes_of_it() {
    let repo = repo_with("- ytt: {valuesFrom: [{secretRef: {name: login}}]}");
    repo.write_program(
        "bin/ytt",
        "#!/bin/sh\necho '{apiVersion: v1, kind: A, metadata: {name: a}, url: \"db://me:swordfish@db\"}'\n",
    );
    let shown = |flag| {
        run_with_bin(&repo, &format!("why app.yaml:shop A/a url --allow-exec {flag}")).success().contains("swordfish")
    };
    assert_eq!((shown(""), shown("--reveal")), (false, true));
}

#[test]
fn what_stands_in_a_steps_way_is_named() {
    let repo = repo_with("- kbld: {}");
    assert_says(
        &run_with_bin(&repo, "build app.yaml:shop").refusal(),
        &["consent: kbld -f $ROOT --build=false", "app.yaml:18"],
    );
    assert!(!repo.home().join("kbld").exists());
    let without_path = Run::of(repo.overlens().env("PATH", "").args(["build", "app.yaml:shop", "--allow-exec"]));
    assert_says(&without_path.refusal(), &["`kbld` is not installed", "app.yaml:18"]);
    for (steps, said) in [
        ("- ytt: {valuesFrom: [{secretRef: {name: absent}}]}", "Secret/absent is not in the repository"),
        ("- cue: {paths: [--inject=x]}", "may not start with a dash"),
        ("- ytt: {inline: {paths: {../x: ''}}}", "leads out of its folder"),
    ] {
        assert_says(&run_with_bin(&repo_with(steps), "build app.yaml:shop --allow-exec").refusal(), &[said]);
    }
    let dropping =
        run_with_bin(&repo_with("- kustomize: {}\n- kbld: {paths: [map.yaml]}"), "build app.yaml:shop --allow-exec");
    assert_says(&dropping.stderr, &["kbld drops the output of the step before"]);
}

#[test]
fn a_chart_feeds_kustomize() {
    let repo = Repo::example("pipelines");
    let deployment = &objects(&repo, ".overlens.yaml:search")[0];
    assert_eq!((&deployment["spec"]["replicas"], text(&deployment["metadata"]["namespace"])), (&2.into(), "books"));
    let why = repo.run("why .overlens.yaml:search Deployment/search spec.replicas").success();
    assert_says(&why, &["search/chart/templates/deployment.yaml:", "▶ value"]);
}

#[test]
#[ignore = "needs cue"]
fn real_cue_takes_values_and_an_expression() {
    let repo = Repo::new(
        "#: app/main.cue\npackage app\nvalues: size: int\nout: {apiVersion: \"v1\", kind: \"A\", metadata: name: \"a\\(values.size)\"}\n\
         #: app/values.yaml\nsize: 3\n\
         #: .overlens.yaml\npipelines:\n  p:\n    dir: app\n    steps:\n\
         \x20   - cue: {inputExpression: 'values:', outputExpression: out, valuesFrom: [{path: values.yaml}]}\n",
    );
    assert_eq!(names(&repo, ".overlens.yaml:p --allow-exec"), ["a3"]);
}

#[test]
#[ignore = "needs sops and age-keygen"]
fn real_sops_decrypts_with_the_key_that_the_app_names() {
    let repo = Repo::new("#: src/kustomization.yaml\nresources: [map.yaml]\n");
    let key = Run::of(&mut repo.command("age-keygen")).success();
    let public = key.lines().find_map(|line| line.strip_prefix("# public key: ")).unwrap();
    repo.write("clear.yaml", config_map("map"));
    repo.write(
        "src/map.sops.yaml",
        Run::of(repo.command("sops").args(["--encrypt", "--age", public, "clear.yaml"])).success(),
    );
    repo.write("key.yaml", format!("kind: Secret\nmetadata: {{name: key}}\nstringData: {{key.txt: {key:?}}}\n"));
    let steps_text = "template:\n- sops: {age: {privateKeysSecretRef: {name: key}}}\n- kustomize: {}";
    repo.write("app.yaml", app(&format!("fetch:\n- http: {{url: 'https://files.invalid/x'}}\n{steps_text}")));
    assert_eq!(objects(&repo, "app.yaml:shop --source shop=src --allow-exec")[0]["data"]["a"], "one");
    assert_eq!(
        steps(&repo, "app.yaml:shop ConfigMap/map data.a --source shop=src --allow-exec"),
        ["defined src/map.sops.yaml:null"]
    );
}
