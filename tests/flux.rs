//! Flux Kustomizations and HelmReleases, rendered from local files.

mod common;

use common::{Repo, Run};
use serde_json::{Value, json};

const OWN: &str = "sourceRef: {kind: GitRepository, name: flux-system}";

/// An object in `flux-system`. The text of its spec starts on line 5.
fn flux(kind: &str, name: &str, spec: &str) -> String {
    let group = match kind {
        "Kustomization" => "kustomize.toolkit",
        "HelmRelease" => "helm.toolkit",
        "ArtifactGenerator" => "source.extensions",
        _ => "source.toolkit",
    };
    let spec: String = spec.lines().map(|line| format!("  {line}\n")).collect();
    format!(
        "apiVersion: {group}.fluxcd.io/v1\nkind: {kind}\nmetadata: {{name: {name}, namespace: flux-system}}\nspec:\n{spec}---\n"
    )
}

fn deploys(name: &str, more: &str) -> String {
    flux("Kustomization", name, &format!("{OWN}\npath: ./{name}\n{more}"))
}

fn config(kind: &str, name: &str, rest: &str) -> String {
    format!("apiVersion: v1\nkind: {kind}\nmetadata: {{name: {name}, namespace: flux-system}}\n{rest}\n---\n")
}

/// A cluster at `c` that holds `objects`, beside the other `files`.
fn cluster(objects: &[String], files: &[(&str, &str)]) -> Repo {
    let repo = Repo::new("");
    repo.write("c/all.yaml", objects.concat());
    files.iter().for_each(|(name, text)| repo.write(name, text));
    repo
}

fn build(repo: &Repo, arguments: &str) -> Value {
    repo.run(&format!("build --format json {arguments}")).json()
}

fn names(objects: &Value) -> Vec<&str> {
    objects.as_array().unwrap().iter().map(|object| object["metadata"]["name"].as_str().unwrap()).collect()
}

/// `action file:line` for each step of a field.
fn steps(repo: &Repo, arguments: &str) -> Vec<String> {
    let fields = repo.run(&format!("why --format json {arguments}")).json();
    let step = |step: &Value| format!("{} {}:{}", step["action"], step["file"], step["line"]).replace('"', "");
    fields[0]["steps"].as_array().unwrap().iter().map(step).collect()
}

#[track_caller]
fn assert_says(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "no `{part}` in:\n{text}"));
}

#[test]
fn the_example_renders_and_explains_a_base_that_exists_only_through_include() {
    let repo = Repo::example("flux");
    let apps = "fleet/clusters/production:apps --source shop=shop";
    let objects = build(&repo, &format!("{apps} --var PAYMENT_ACCOUNT=acct-1"));
    assert_eq!(names(&objects), ["web", "web", "cache", "cache-values"]);
    assert_eq!(objects[0]["spec"]["replicas"], 6);
    assert_eq!(
        steps(&repo, &format!("{apps} Deployment/web spec.replicas")),
        ["defined shop/deploy/web.yaml:6", "substitution fleet/clusters/production/apps.yaml:23"]
    );
    assert_says(
        &repo.run(&format!("build {apps}")).refusal(),
        &["PAYMENT_ACCOUNT", "Secret/flux-system/payments", "--var"],
    );

    let diff = repo.run(&format!("diff fleet/clusters/staging:apps {apps}")).success();
    assert_says(&diff, &["shop.staging.acme.example", "shop.production.acme.example"]);
    let tree = repo.run("tree --source shop=shop").success();
    assert_says(&tree, &["fleet/clusters/staging:@flux", "fleet/clusters/staging:apps", "after infrastructure"]);
    repo.run("check --source shop=shop").success();
}

#[test]
fn a_source_that_is_not_fetched_stops_only_what_reads_it() {
    let repo = Repo::example("flux");
    let refusal = repo.run("build fleet/clusters/staging:apps").refusal();
    assert_says(&refusal, &["git.example/acme/shop@main is not fetched", "overlens fetch", "--source shop=DIR"]);
    repo.run("check").success();
    repo.edit("fleet/clusters/staging/infrastructure.yaml", "    name: flux-system", "    name: fleet-with-shop");
    assert_eq!(names(&build(&repo, "fleet/clusters/staging:infrastructure")), ["shop"]);
}

#[test]
fn the_spec_edits_the_kustomization_file_itself() {
    let spec = "targetNamespace: live\nnamePrefix: b-\nnameSuffix: -z\ncomponents: [../part, ../none]\n\
        ignoreMissingComponents: true\nimages: [{name: web, digest: 'sha256:1'}]\n\
        commonMetadata: {labels: {team: x}, annotations: {note: y}}\n\
        patches:\n- target: {name: web}\n  patch: |\n    - {op: add, path: /spec/hostname, value: h}";
    let pod = "apiVersion: v1\nkind: Pod\nmetadata: {name: web}\nstatus: {phase: Running}\n\
        spec: {containers: [{name: web, image: 'web:1', ports: [{containerPort: 80}]}]}\n";
    let own = "resources: [../pod.yaml]\nnamePrefix: a-\nnamespace: x\nsurplus: 1\nimages: [{name: web, newName: own, newTag: '2'}]";
    let part = "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\nsecretGenerator: []\ncommonAnnotations: {part: p}";
    let repo = cluster(
        &[deploys("app", spec)],
        &[("pod.yaml", pod), ("app/kustomization.yaml", own), ("part/kustomization.yaml", part)],
    );
    let labels = json!({"team": "x", "kustomize.toolkit.fluxcd.io/name": "app", "kustomize.toolkit.fluxcd.io/namespace": "flux-system"});
    let container =
        json!({"name": "web", "image": "own@sha256:1", "ports": [{"containerPort": 80, "protocol": "TCP"}]});
    let expected = json!([{
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": "b-web-z", "namespace": "live", "labels": labels, "annotations": {"note": "y", "part": "p"}},
        "spec": {"hostname": "h", "containers": [container]},
    }]);
    assert_eq!(build(&repo, "c:app"), expected);
    assert_eq!(steps(&repo, "c:app Pod/web metadata.namespace"), ["namespace c/all.yaml:7"]);
    assert_eq!(steps(&repo, "c:app Pod/web spec.hostname"), ["json-patch c/all.yaml:17"]);
    let layers = |field: &str| {
        let fields = repo.run(&format!("why --format json c:app Pod/web {field}")).json();
        Vec::from_iter(fields[0]["steps"].as_array().unwrap().iter().map(|step| step["layer"].clone()))
    };
    assert_eq!(layers("metadata.name"), ["app/kustomization.yaml", "c/all.yaml", "c/all.yaml"]);
    assert_eq!(layers("spec.hostname"), ["c/all.yaml"]);
}

#[test]
fn a_plain_folder_gets_a_kustomization_in_walk_order() {
    let [a, b, c] = ["a", "b", "c"].map(|name| config("ConfigMap", name, ""));
    let files = [
        ("app/.hidden/c.yml", c.as_str()),
        ("app/m/kustomization.yaml", "resources: [b.yaml]"),
        ("app/m/b.yaml", &b),
        ("app/m/unlisted.yaml", "x: 1"),
        ("app/z.yaml", &a),
        ("app/z.json", "{}"),
        ("app/.sops.yaml", "creation_rules: []"),
    ];
    let repo = cluster(&[deploys("app", "")], &files);
    assert_eq!(names(&build(&repo, "c:app")), ["c", "b", "a"]);
    repo.write("app/values.yaml", "replicas: 1\n");
    assert_says(&repo.run("build c:app").refusal(), &["app/values.yaml:1", ".sourceignore"]);
    repo.write(".sourceignore", "values.yaml\n.sops.yaml\nb.yaml\n");
    assert_says(&repo.run("build c:app").refusal(), &["the ignore rule `b.yaml`", ".sourceignore:3"]);
}

#[test]
fn a_wrong_path_or_source_is_named_at_its_line() {
    let repo = cluster(&[deploys("apps", "")], &[("app/a.yaml", &config("ConfigMap", "a", ""))]);
    assert_says(&repo.run("build c:apps").refusal(), &["c/all.yaml:6", "did you mean app for apps?"]);
    repo.edit("c/all.yaml", "name: flux-system}", "name: other}");
    assert_says(&repo.run("build c:apps").refusal(), &["c/all.yaml:5", "defines GitRepository other"]);
}

#[test]
fn nothing_outside_the_source_is_read() {
    let repo = cluster(&[deploys("app", "")], &[("app/kustomization.yaml", "resources: [../../outside.yaml]")]);
    repo.write("../outside.yaml", config("ConfigMap", "outside", ""));
    assert_says(&repo.run("build c:app").refusal(), &["outside.yaml"]);
    repo.write(".overlens.yaml", "sources: {flux-system: ..}");
    assert_says(&repo.run("build c:app").refusal(), &["needs your consent"]);
}

#[test]
fn a_parents_patches_and_variables_reach_its_children() {
    let patch = "patches:\n- target: {kind: Kustomization, name: team}\n  patch: |\n    - {op: add, path: /spec/nameSuffix, value: -x}";
    let own = flux("Kustomization", "flux-system", &format!("{OWN}\npath: ./c\n{patch}"));
    let team = deploys("team", "postBuild: {substitute: {WHERE: eu}}");
    let app = deploys("app", "targetNamespace: ${WHERE}").replace("namespace: flux-system", "namespace: shop");
    let repo = cluster(&[own, team], &[("team/app.yaml", &app), ("app/a.yaml", &config("ConfigMap", "a", ""))]);
    for target in ["c:app-x", "c:shop/app-x", "c:Kustomization/shop/app-x"] {
        assert_eq!(build(&repo, target)[0]["metadata"]["namespace"], "eu");
    }
    assert_eq!(build(&repo, "c:flux-system"), build(&repo, "c:@flux"));
    let tree = repo.run("tree").success();
    assert_says(&tree, &["c:@flux", "c:team", "c:shop/app-x"]);
    assert!(!tree.contains("c:flux-system") && !tree.contains("team:@flux"), "{tree}");
    assert_says(&repo.run("build c:tean").refusal(), &["did you mean c:team?"]);
}

#[test]
fn a_kustomization_that_breeds_is_refused() {
    let child =
        flux("Kustomization", "'a${N}'", &format!("{OWN}\npath: ./app\npostBuild: {{substitute: {{N: 'x${{N}}'}}}}"));
    let repo = cluster(&[deploys("app", "postBuild: {substitute: {N: x}}")], &[("app/a.yaml", &child)]);
    assert_says(&repo.run("build c:nowhere").refusal(), &["never settles"]);
}

#[test]
fn substitution_is_textual_and_the_last_definition_wins() {
    let from = "postBuild:\n  substitute: {B: inline, PORT: '80', ON: 'on', NONE: '', Q: '\"1\"'}\n  substituteFrom:\n  \
        - {kind: ConfigMap, name: one}\n  - {kind: Secret, name: two}\n  - {kind: ConfigMap, name: no, optional: true}";
    let one = config("ConfigMap", "one", "data: {A: first, B: first, C: \"x\\ny\"}");
    let two = config("Secret", "two", "stringData: {A: hunter2}");
    let data = "x: {a: '${A}', b: '${B^}', c: '${C}', d: '${D:=d}', port: '${PORT}', flag: '${ON}', none: '${NONE}', \
        q: '${Q}', '${B}': '$${A} $A'}";
    let exempt = config("ConfigMap", "exempt", "x: ${A}")
        .replace("{name", "{labels: {kustomize.toolkit.fluxcd.io/substitute: disabled}, name");
    let app = config("ConfigMap", "a", data) + &exempt;
    let repo =
        cluster(&[deploys("app", from), deploys("later", ""), one], &[("app/a.yaml", &app), ("later/two.yaml", &two)]);

    let objects = build(&repo, "c:app");
    let expected = json!({"a": "hunter2", "b": "Inline", "c": "xy", "d": "d", "port": 80, "flag": true, "none": null, "q": "1", "inline": "${A} $A"});
    assert_eq!((&objects[0]["x"], &objects[1]["x"]), (&expected, &json!("${A}")));
    assert_eq!(build(&repo, "c:later")[0]["data"]["A"], "aHVudGVyMg==");
    assert_says(&repo.run("vars c:app").success(), &["later/two.yaml:4", "c/all.yaml:24"]);
    for command in
        ["vars c:app", "vars c:app --format json", "why c:app", "why c:app ConfigMap/a x.a", "diff c:later c:app"]
    {
        assert!(!repo.run(command).success().contains("hunter2"), "{command}");
    }
}

#[test]
fn with_no_variable_nothing_is_expanded() {
    let app = config("ConfigMap", "a", "x: $$ ${A:=1}");
    let repo = cluster(&[deploys("app", "postBuild: {}")], &[("app/a.yaml", &app)]);
    assert_eq!(build(&repo, "c:app --var A=2")[0]["x"], "$$ ${A:=1}");
    repo.edit("c/all.yaml", "{}", "{substituteStrategy: Always}");
    assert_eq!(build(&repo, "c:app")[0]["x"], "$ 1");
}

#[test]
fn a_value_that_is_not_at_hand_is_named_and_never_becomes_empty() {
    let encrypted = config("Secret", "vault", "stringData: {KEY: 'ENC[AES256_GCM,data:x,type:str]'}\nsops: {mac: x}");
    let team = deploys("team", "postBuild: {substituteFrom: [{kind: Secret, name: vault}]}");
    let app = deploys("app", "postBuild: {substitute: {PASSED: 'k-${KEY}'}}");
    let uses = config("ConfigMap", "a", "x: ${PASSED:=fallback}");
    let repo = cluster(&[team, encrypted], &[("team/app.yaml", &app), ("app/a.yaml", &uses)]);

    assert_says(&repo.run("build c:team").refusal(), &["${KEY}", "SOPS", "Secret/flux-system/vault"]);
    assert_says(&repo.run("build c:app").refusal(), &["${PASSED}", "${KEY}", "app/a.yaml:4"]);
    assert_eq!(repo.run("why c:app ConfigMap/a x --format json").json()[0]["value"], "${PASSED:=fallback}");
    assert_eq!(repo.run("vars c:app --format json").json()[0]["status"], "unknown");
    assert_eq!(build(&repo, "c:app --var KEY=1")[0]["x"], "k-1");

    repo.write(".overlens.yaml", "targets: {'c:*': {vars: {KEY: two}}}");
    assert_eq!(build(&repo, "c:app")[0]["x"], "k-two");
    assert_says(&repo.run("build c:app").stderr, &["vars.KEY in .overlens.yaml"]);
    repo.write("app/a.yaml", config("ConfigMap", "a", "x: |\n  one\n  ${PASED}"));
    assert_says(&repo.run("build c:app").refusal(), &["app/a.yaml:6:3", "did you mean PASSED?"]);
    repo.write("app/a.yaml", config("ConfigMap", "a", "x: ${a.b}"));
    assert_says(&repo.run("build c:app").refusal(), &["app/a.yaml:4:4", "$${"]);
}

#[test]
fn a_diff_against_a_revision_names_the_unknown_values_of_what_changed() {
    let from = "postBuild: {substituteFrom: [{kind: ConfigMap, name: absent}]}";
    let files = [
        ("app/a.yaml", &*config("ConfigMap", "a", "x: ${ZONE}")),
        ("other/b.yaml", &config("ConfigMap", "b", "x: ${TIER}")),
    ];
    let repo = cluster(&[deploys("app", from), deploys("other", from)], &files);
    repo.commit();
    repo.edit("app/a.yaml", "x: ", "x: in-");
    let run = repo.run("diff --ref HEAD");
    assert_says(&run.stderr, &["note: ", "${ZONE}", "app/a.yaml:4"]);
    assert!(!run.stderr.contains("TIER"), "{}", run.stderr);
    assert_says(&run.success(), &["in-${ZONE}"]);
}

#[test]
fn a_secret_that_a_parent_puts_into_a_patch_stays_masked() {
    let team = deploys("team", "postBuild: {substituteFrom: [{kind: Secret, name: vault}]}");
    let app = deploys("app", "patches: [{target: {name: a}, patch: '- {op: add, path: /x, value: k-${KEY}}'}]");
    let files = [("team/app.yaml", &*app), ("app/a.yaml", &config("ConfigMap", "a", ""))];
    let repo = cluster(&[team, config("Secret", "vault", "data: {KEY: aHVudGVyMg==}")], &files);
    assert_eq!(build(&repo, "c:app")[0]["x"], "k-hunter2");
    assert!(!repo.run("why c:app ConfigMap/a x").success().contains("hunter2"));
}

#[test]
fn includes_nest_and_a_cycle_is_an_error() {
    let git = |name: &str, more: &str| flux("GitRepository", name, &format!("url: https://git.example/{name}\n{more}"));
    let objects = [
        flux("Kustomization", "app", "sourceRef: {kind: GitRepository, name: a}\npath: ../.."),
        git("a", "include: [{repository: {name: b}}]\nsparseCheckout: [./keep]"),
        git("b", "include: [{repository: {name: c}, fromPath: in, toPath: deep/er}]"),
        git("c", "ignore: skip.yaml"),
    ];
    let [a, b, c] = ["a", "b", "c"].map(|name| config("ConfigMap", name, ""));
    let files = [
        ("a/keep/a.yaml", &*a),
        ("a/drop/a.yaml", &a),
        ("b/b.yaml", &b),
        ("cc/in/c.yaml", &c),
        ("cc/in/skip.yaml", &c),
        ("cc/out.yaml", &c),
    ];
    let (repo, app) = (cluster(&objects, &files), "c:app --source a=a --source b=b --source c=cc");
    assert_eq!(names(&build(&repo, app)), ["b", "c", "a"]);
    repo.edit("c/all.yaml", "ignore: skip.yaml", "include: [{repository: {name: a}}]");
    assert_says(&repo.run(&format!("build {app}")).refusal(), &["a → b → c → a"]);
}

#[test]
fn the_working_tree_stands_for_its_git_remote() {
    let source = flux("GitRepository", "mine", "url: ssh://git@git.example/acme/fleet");
    let app = flux("Kustomization", "app", "sourceRef: {kind: GitRepository, name: mine}\npath: app");
    let repo = cluster(&[source, app], &[("app/a.yaml", &config("ConfigMap", "a", ""))]);
    repo.commit();
    assert_says(&repo.run("build c:app").refusal(), &["not fetched"]);
    repo.git("remote add upstream https://git.example/acme/fleet.git");
    assert_eq!(names(&build(&repo, "c:app")), ["a"]);
}

#[test]
fn outside_git_the_top_is_found_from_any_folder() {
    let repo = Repo::new("");
    repo.write("clusters/one/apps.yaml", deploys("app", ""));
    repo.write("app/a.yaml", config("ConfigMap", "a", ""));
    for (dir, target) in
        [("clusters/one", ".:app"), ("..", "repo/clusters/one:app"), ("app", "../clusters/one/apps.yaml:app")]
    {
        let run = Run::of(repo.overlens().current_dir(repo.root.join(dir)).args(["build", "--format=json", target]));
        assert_eq!(names(&run.json()), ["a"]);
    }
}

#[test]
fn a_generator_copies_merges_and_repeats() {
    let spec = "sources: [{alias: all, kind: GitRepository, name: flux-system}]\npathPattern: '@all/envs/{env}'\n\
        artifacts:\n- name: 'app-{env}'\n  copy:\n  \
        - {from: '@all/base/**', to: '@artifact/', exclude: ['*.test.yaml']}\n  \
        - {from: '@all/extra/', to: '@artifact/more/'}\n  \
        - {from: '@all/none/*', to: '@artifact/', optional: true}\n  \
        - {from: '@all/envs/{env}/a.yaml', to: '@artifact/a.yaml', strategy: Merge}";
    let app = flux("Kustomization", "app", "sourceRef: {kind: ExternalArtifact, name: app-eu}");
    let (a, b) = (config("ConfigMap", "a", "data: {x: base, z: base}"), config("ConfigMap", "b", ""));
    let files = [
        ("base/a.yaml", &*a),
        ("base/deep/a.test.yaml", "not: an object"),
        ("base/kustomization.yaml", "resources: [a.yaml, more/extra/b.yaml]"),
        ("extra/b.yaml", &b),
        ("envs/eu/a.yaml", "data: {x: eu}"),
        ("envs/us/a.yaml", "data: {x: us}"),
    ];
    let repo = cluster(&[flux("ArtifactGenerator", "make", spec), app], &files);
    let objects = build(&repo, "c:app");
    assert_eq!((names(&objects), &objects[0]["data"]), (vec!["a", "b"], &json!({"x": "eu", "z": "base"})));
    assert_eq!(steps(&repo, "c:app ConfigMap/b kind"), ["defined extra/b.yaml:2"]);
    repo.edit("c/all.yaml", ", optional: true", "");
    assert_says(&repo.run("build c:app").refusal(), &["none/* matches nothing", "c/all.yaml:12"]);
}

#[test]
fn a_release_renders_with_no_flag_and_no_helm() {
    let repo = Repo::example("flux");
    let arguments = ["build", "fleet/clusters/production:cache", "--source", "shop=shop"];
    assert_says(
        &Run::of(repo.overlens().env("PATH", "").args(arguments)).success(),
        &["helm.toolkit.fluxcd.io/name: cache"],
    );
}

#[cfg(unix)]
#[test]
fn a_program_ends_when_overlens_is_killed() {
    let repo = Repo::example("flux");
    Run::of(repo.command("mkfifo").arg("pipe")).success();
    repo.write_program("slow-helm", "#!/bin/sh\ncat >/dev/null\nsleep 600 >pipe &\nwait\n");
    let arguments = "build fleet/clusters/production:cache --source shop=shop --enable-helm --helm-command ./slow-helm";
    let mut overlens = repo.overlens().args(arguments.split(' ')).spawn().unwrap();
    let pipe = std::fs::File::open(repo.root.join("pipe")).unwrap();
    overlens.kill().unwrap();
    overlens.wait().unwrap();
    // The pipe reaches its end only when the program's own child is gone.
    assert_eq!(std::io::read_to_string(pipe).unwrap(), "");
}

#[test]
fn a_release_merges_its_values_and_finds_a_dependency_through_include() {
    let spec = "targetNamespace: live\nchart: {spec: {chart: ./chart, sourceRef: {kind: GitRepository, name: flux-system}}}\n\
        values: {a: inline, own: {x: inline}, both: {x: inline}}\nvaluesFrom:\n\
        - {kind: ConfigMap, name: values}\n- {kind: Secret, name: absent, optional: true}\n\
        - {kind: Secret, name: key, valuesKey: k, targetPath: own.x}\n- {kind: Secret, name: key, valuesKey: k, targetPath: both.x}\n\
        postRenderers:\n- kustomize:\n    patches:\n    - target: {name: live-app}\n      \
        patch: '- {op: add, path: /late, value: 1}'";
    let objects = [
        flux("HelmRelease", "app", spec),
        flux("GitRepository", "flux-system", "url: https://git.example/a\ninclude: [{repository: {name: lib}}]"),
        config("ConfigMap", "values", "data: {values.yaml: '{a: map, b: map, both: {z: map}}'}"),
        config("Secret", "key", "stringData: {k: hunter2}"),
        flux("Kustomization", "flux-system", &format!("{OWN}\npath: c")),
    ];
    let files = [
        (
            "chart/Chart.yaml",
            "{apiVersion: v2, name: app, version: 1.0.0, dependencies: [{name: lib, version: 1.x, repository: 'file://../lib'}]}",
        ),
        ("chart/values.yaml", "{b: chart, c: chart}"),
        (
            "chart/templates/a.yaml",
            "apiVersion: v1\nkind: A\nmetadata: {name: {{ .Release.Name }}}\nv: {{ omit .Values \"lib\" | toJson }}",
        ),
        ("elsewhere/Chart.yaml", "{apiVersion: v2, name: lib, version: 1.2.0}"),
        ("elsewhere/templates/b.yaml", "{apiVersion: v1, kind: B, metadata: {name: {{ .Release.Namespace }} }}"),
    ];
    let (repo, app) = (cluster(&objects, &files), "c:app --source lib=elsewhere");
    let objects = build(&repo, app);
    assert_eq!(names(&objects), ["live-app", "live"]);
    let values =
        json!({"a": "inline", "b": "map", "c": "chart", "own": {"x": "hunter2"}, "both": {"x": "inline", "z": "map"}});
    assert_eq!(objects[0]["v"], values);
    assert_eq!(objects[0]["metadata"]["labels"]["helm.toolkit.fluxcd.io/name"], "app");
    assert_eq!(steps(&repo, &format!("{app} B/live kind")), ["template elsewhere/templates/b.yaml:1"]);
    assert_eq!(steps(&repo, &format!("{app} A/live-app late")), ["json-patch c/all.yaml:17"]);
    assert!(!repo.run(&format!("why {app}")).success().contains("hunter2"));
    assert_says(&repo.run("tree --source lib=elsewhere").success(), &["c:HelmRelease/flux-system/app"]);
}

/// A cluster whose release `app` installs the chart in `chart/`, with more of its spec.
fn releasing(spec: &str, more: &[String], templates: &[(&str, &str)]) -> Repo {
    let chart = "chart: {spec: {chart: ./chart, sourceRef: {kind: GitRepository, name: flux-system}MORE}}";
    let (in_chart, rest) = spec.split_once('\n').unwrap();
    let release = flux("HelmRelease", "app", &format!("{}\n{rest}", chart.replace("MORE", in_chart)));
    let objects = [&[release, flux("Kustomization", "flux-system", &format!("{OWN}\npath: c"))], more].concat();
    cluster(&objects, &[&[("chart/Chart.yaml", "{apiVersion: v2, name: app, version: 1.0.0}")], templates].concat())
}

#[test]
fn post_renderers_run_in_turn_and_leave_definitions_alone() {
    let spec = "\ncommonMetadata: {labels: {team: a}}\npostRenderStrategy: nohooks\npostRenderers:\n\
        - kustomize: {images: [{name: web, newTag: '2'}]}\n\
        - kustomize: {patches: [{target: {kind: Pod}, patch: '- {op: replace, path: /spec/containers/0/image, value: \"web:3\"}'}]}";
    let pod = |name: &str, more: &str| {
        format!(
            "apiVersion: v1\nkind: Pod\nmetadata: {{name: {name}{more}}}\nspec: {{containers: [{{name: c, image: 'web:1'}}]}}"
        )
    };
    let files = [
        ("chart/templates/a.yaml", &*pod("own", "")),
        ("chart/templates/b.yaml", &*pod("hook", ", annotations: {helm.sh/hook: pre-install}")),
        ("chart/crds/c.yaml", "{apiVersion: x/v1, kind: Definition, metadata: {name: d}}"),
    ];
    let repo = releasing(spec, &[], &files);
    let objects = build(&repo, "c:app");
    assert_eq!(names(&objects), ["d", "own", "hook"]);
    let labels = |index: usize| objects[index]["metadata"]["labels"].as_object().map_or(0, |labels| labels.len());
    assert_eq!([labels(0), labels(1), labels(2)], [2, 3, 0]);
    assert_eq!(objects[1]["spec"]["containers"][0]["image"], "web:3");
    let history = steps(&repo, "c:app Pod/own spec.containers[0].image");
    let actions: Vec<_> = history.iter().map(|step| step.split(' ').next().unwrap()).collect();
    assert_eq!(actions, ["template", "image", "json-patch"]);
}

#[test]
fn a_post_renderer_that_matches_nothing_is_a_warning() {
    let spec = "\npostRenderStrategy: separate\npostRenderers:\n- kustomize:\n    patches:\n    \
        - {target: {name: own}, patch: '- {op: add, path: /data, value: {a: b}}'}\n    \
        - {target: {name: owl}, patch: '- {op: add, path: /data, value: {a: c}}'}";
    let repo =
        releasing(spec, &[], &[("chart/templates/a.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: own}}")]);
    let findings = repo.run("check --format json").json();
    let idle = findings.as_array().unwrap().iter().filter(|finding| finding["code"] == "patch-matches-nothing");
    let lines: Vec<_> = idle.map(|finding| finding["line"].as_u64().unwrap() as usize).collect();
    let text = std::fs::read_to_string(repo.root.join("c/all.yaml")).unwrap();
    assert_eq!(lines, [text.lines().position(|line| line.contains("owl")).unwrap() + 1]);
}

#[test]
fn a_target_path_is_set_as_helm_sets_it_and_values_files_mark_the_version() {
    let spec = ", valuesFiles: [chart/prod.yaml]\nvalues: {m: {a: inline, b: inline}}\nvaluesFrom:\n\
        - {kind: ConfigMap, name: v, valuesKey: id, targetPath: m.a}\n- {kind: ConfigMap, name: v, valuesKey: id, targetPath: m.b}";
    let template = "apiVersion: v1\nkind: A\nmetadata: {name: a}\nv: {{ .Values.m.a }} {{ .Values.m.b }} {{ .Values.p }} {{ .Chart.Version }}";
    let files = [("chart/templates/a.yaml", template), ("chart/prod.yaml", "p: prod")];
    let repo = releasing(spec, &[config("ConfigMap", "v", "data: {id: '123456789012'}")], &files);
    assert_eq!(build(&repo, "c:app")[0]["v"], "123456789012 inline prod 1.0.0+1");
}

#[test]
fn a_secret_value_stays_masked_whatever_a_template_makes_of_it() {
    let template = "apiVersion: v1\nkind: A\nmetadata: {name: a}\nopen: {{ .Values.user }}\n\
        a: {{ .Values.pw | b64enc }}\nb: {{ printf \"%s@db\" (upper .Values.pw) }}\nc: {{ toJson .Values | fromJson | toYaml | quote }}\n\
        d: {{ .Values.pw | replace \"unt\" \"-\" | trunc 5 }}\n{{ if .Values.stop }}{{ fail (b32enc .Values.pw) }}{{ end }}";
    let secret = [config("Secret", "s", "stringData: {values.yaml: 'pw: hunter2'}")];
    let spec = |values: &str| format!("\nvalues: {values}\nvaluesFrom: [{{kind: Secret, name: s}}]");
    let repo = releasing(&spec("{user: ann}"), &secret, &[("chart/templates/a.yaml", template)]);
    let fields = repo.run("why c:app --format json").json();
    let value =
        |name: &str| fields.as_array().unwrap().iter().find(|field| field["field"] == name).unwrap()["value"].clone();
    assert_eq!(["open", "a", "b", "c", "d"].map(value), ["ann", "••••••", "••••••", "••••••", "••••••"]);
    let failing = releasing(&spec("{stop: true}"), &secret, &[("chart/templates/a.yaml", template)]);
    let shown = [repo.run("why c:app").success(), repo.run("vars c:app").success(), failing.run("why c:app").refusal()]
        .concat();
    assert!(
        ["hunter2", "HUNTER2", "aHVudGVy", "NB2W45DF", "h-er2"].iter().all(|spelling| !shown.contains(spelling)),
        "{shown}"
    );
}

#[test]
fn a_release_that_does_not_render_fails_check_only_with_enable_helm() {
    let template = "{{ if .Values.count }}{{ upper .Values.count }}{{ end }}";
    let repo = releasing("\nvalues: {count: 1}", &[], &[("chart/templates/a.yaml", template)]);
    assert_says(&repo.run("check").success(), &["warning[template-failed]", "count is set here"]);
    assert_eq!(repo.run("check --enable-helm").code, Some(1));
    assert_says(&repo.run("build c:app").refusal(), &["upper needs a string"]);
}

#[test]
fn the_revision_strategy_puts_the_commit_in_the_version() {
    let template = "{apiVersion: v1, kind: A, metadata: {name: a}, v: {{ .Chart.Version }} }";
    let repo = releasing(", reconcileStrategy: Revision\n", &[], &[("chart/templates/a.yaml", template)]);
    repo.commit();
    assert_eq!(build(&repo, "c:app")[0]["v"], format!("1.0.0+{}", &repo.git("rev-parse HEAD")[..12]));
}
