//! Helm charts, exec plugins and functions. The expected outputs and command lines are kustomize 5.8.1's.
#![cfg(unix)]

mod common;

use common::{Repo, Run};

const EXEC: &str = "--enable-alpha-plugins --enable-exec";
const OBJECTS: &str = "\
#: r.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
data:
  kept: 1
  level: old
---
apiVersion: v1
kind: Pod
metadata:
  name: web
spec:
  volumes:
  - configMap:
      name: settings
";
const CHART: &str = "\
#: base/charts/app/Chart.yaml
{apiVersion: v2, name: app, version: 1.0.0}
#: base/charts/app/values.yaml
size: \"1\"
more: {a: 1}
#: base/charts/app/templates/map.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  told: {{ .Release.Namespace }}
  values: {{ toJson .Values | quote }}
";

#[test]
fn a_programs_output_keeps_its_name_whatever_it_holds() {
    let repo = with_function("generators", "exec: {path: ./make.sh}");
    let place_of_error = |output: &str| {
        repo.write_program("make.sh", &format!("#!/bin/sh\necho '{output}'\n"));
        let message = repo.run(&format!("build {EXEC}")).refusal();
        let (_, name) = message.split_once("<output of ").unwrap();
        name.split_once('>').unwrap().0.to_owned()
    };
    assert_eq!(place_of_error("a: [1"), place_of_error("b: [2"));
}

/// A kustomization that lists one function under `role`.
fn with_function(role: &str, spec: &str) -> Repo {
    let settings = "apiVersion: e.io/v1\nkind: Step\nmetadata:\n  name: step\n  annotations:\n    config.kubernetes.io/function: |";
    Repo::new(&format!(
        "#: kustomization.yaml\nresources: [r.yaml]\nnamePrefix: p-\n{role}: [f.yaml]\n#: f.yaml\n{settings}\n      {spec}\n{OBJECTS}"
    ))
}

/// Runs overlens with nothing on PATH but the repository's `bin`, so that only stand-ins can be found.
fn run_with_stand_ins(repo: &Repo, arguments: &str) -> Run {
    Run::of(repo.overlens().env("PATH", repo.root.join("bin")).args(shlex::split(arguments).unwrap()))
}

fn steps(repo: &Repo, arguments: &str) -> Vec<String> {
    let answer = repo.run(&format!("why {arguments} --format json")).json();
    let steps = answer[0]["steps"].as_array().unwrap().iter();
    steps
        .map(|step| format!("{} {}", step["action"].as_str().unwrap(), step["file"].as_str().unwrap_or_default()))
        .collect()
}

#[test]
fn a_function_keeps_the_history_of_what_it_leaves_alone_and_references_follow_its_renames() {
    let repo = with_function("transformers", "exec: {path: ./edit}");
    repo.write_program(
        "edit",
        "#!/bin/sh\nsed -e 's/^    name: p-settings/    name: renamed/' -e 's/level: old/level: new/'\n",
    );
    let objects = repo.run(&format!("build {EXEC} --format json")).json();
    assert_eq!(objects[0]["metadata"], serde_json::json!({"name": "renamed"}));
    assert_eq!(objects[1]["spec"]["volumes"][0]["configMap"]["name"], "renamed");
    assert_eq!(steps(&repo, &format!("{EXEC} . ConfigMap/renamed data.kept")), ["defined r.yaml"]);
    let changed = steps(&repo, &format!("{EXEC} . ConfigMap/renamed data.level"));
    assert!(changed.len() == 2 && changed[1].starts_with("program"), "{changed:?}");
}

#[test]
fn a_function_runs_only_with_both_flags_or_consent() {
    let repo = with_function("transformers", "exec: {path: ./mark}");
    repo.write_program("mark", "#!/bin/sh\n: > ran\ncat\n");
    assert!(repo.run("build").refusal().contains("needs your consent: ./mark"));
    repo.run("build --enable-exec").refusal();
    repo.run("build --enable-alpha-plugins").success();
    assert!(!repo.root.join("ran").exists());
    repo.run("build --allow-exec").success();
    assert!(repo.root.join("ran").exists());
}

#[test]
fn a_generator_function_can_ask_for_a_hash() {
    let repo = with_function("generators", "exec: {path: ./make, args: [made], envs: [A=1]}");
    let object = "{apiVersion: v1, kind: ConfigMap, metadata: {name: $1$A$B, annotations: {kustomize.config.k8s.io/needs-hash: 'true'}}}";
    repo.write_program("make", &format!("#!/bin/sh\necho \"{object}\"\n"));
    let objects = repo.run(&format!("build {EXEC} -e B=2 --format json")).json();
    assert_eq!(objects[0]["metadata"], serde_json::json!({"name": "p-made12-6ct58987ht"}));
}

#[test]
fn a_failing_function_shows_its_own_words() {
    let repo = with_function("validators", "exec: {path: ./check}");
    repo.write_program("check", "#!/bin/sh\necho 'no owner label' >&2\nexit 1\n");
    let error = repo.run(&format!("build {EXEC}")).refusal();
    assert!(error.contains("no owner label") && error.contains("f.yaml:1"), "{error}");
}

#[test]
fn a_validator_need_not_print_the_objects_and_may_not_change_them() {
    let repo = with_function("validators", "exec: {path: ./check}");
    repo.write_program("check", "#!/bin/sh\ncat >/dev/null\n");
    assert!(repo.run(&format!("build {EXEC}")).success().contains("level: old"));
    repo.write_program("check", "#!/bin/sh\nsed s/old/new/\n");
    assert!(repo.run(&format!("build {EXEC}")).refusal().contains("this validator changes ConfigMap/"));
    repo.write_program("check", "#!/bin/sh\nsed 's/^    name: p-web/    name: other/'\n");
    assert!(repo.run(&format!("build {EXEC}")).refusal().contains("this validator changes Pod/"));
    let patch = "patch: '{apiVersion: v1, kind: Pod, metadata: {name: any}, $patch: delete}', target: {kind: Pod}";
    repo.write("f.yaml", format!("{{apiVersion: builtin, kind: PatchTransformer, metadata: {{name: p}}, {patch}}}"));
    assert!(repo.run("build").refusal().contains("this validator changes Pod/"));
}

#[test]
fn kustomizes_deprecated_and_repeated_flags_are_taken() {
    let repo = Repo::new(&format!("#: kustomization.yaml\nresources: [pod.yaml, r.yaml]\n{OBJECTS}"));
    repo.write("pod.yaml", "{apiVersion: v1, kind: Pod, metadata: {name: first}}");
    let built =
        repo.run("build --reorder none --enable-managedby-label --enable-helm=0 --enable-helm --output=").success();
    let first = "apiVersion: v1\nkind: Pod\nmetadata:\n  labels:\n    app.kubernetes.io/managed-by: kustomize-v5.8.1\n";
    assert!(built.starts_with(first), "{built}");
}

#[test]
fn an_exec_plugin_is_found_by_its_kind_and_given_its_settings() {
    let settings = "{apiVersion: e.io/v1, kind: Sed, metadata: {name: s}, argsOneLiner: \"'a b'\"}";
    let repo = Repo::new(&format!(
        "#: kustomization.yaml\nresources: [r.yaml]\ntransformers: [s.yaml]\n#: s.yaml\n{settings}\n{OBJECTS}"
    ));
    let build = |flags: &[&str]| {
        Run::of(repo.overlens().env("KUSTOMIZE_PLUGIN_HOME", repo.root.join("plugins")).arg("build").args(flags))
    };
    assert!(build(&["--enable-alpha-plugins"]).refusal().contains("e.io/v1/sed/Sed"));
    repo.write_program("plugins/e.io/v1/sed/Sed", "#!/bin/sh\ngrep -q 'kind: Sed' \"$1\" && sed \"s/: old/: $2/\"\n");
    assert!(build(&[]).refusal().contains("needs your consent"));
    assert!(build(&["--enable-alpha-plugins"]).success().contains("level: a b\n"));
}

#[test]
fn a_container_function_is_handed_to_docker() {
    let spec =
        "container: {image: 'fn:1', network: true, envs: [B=1, HOME], mounts: [{type: bind, src: ./d, dst: /d}]}";
    let repo = with_function("transformers", spec);
    let flags = "--enable-alpha-plugins --network --network-name unused -e A=2 --mount type=bind,src=/x,dst=/y,rw=true";
    assert!(run_with_stand_ins(&repo, &format!("build {flags}")).refusal().contains("needs docker on PATH"));

    repo.write_program("bin/docker", "#!/bin/sh\necho \"$*\" > called\nexec /bin/cat\n");
    assert!(run_with_stand_ins(&repo, "build --enable-alpha-plugins").refusal().contains("pass --network"));
    assert!(run_with_stand_ins(&repo, "build --network").refusal().contains("needs your consent"));
    assert!(!repo.root.join("called").exists());

    let expected = format!(
        "run --rm -i -a STDIN -a STDOUT -a STDERR --network host --user nobody --security-opt=no-new-privileges \
         --mount type=bind,source={}/d,target=/d,readonly --mount type=bind,source=/x,target=/y \
         -e A=2 -e B=1 -e LOG_TO_STDERR=true -e STRUCTURED_RESULTS=true -e HOME fn:1\n",
        repo.root.display()
    );
    assert!(run_with_stand_ins(&repo, &format!("build {flags} --fetch")).success().contains("name: p-web\n"));
    assert_eq!(repo.read("called"), expected);
    run_with_stand_ins(&repo, &format!("build {flags}")).success();
    assert_eq!(repo.read("called"), expected.replace("privileges ", "privileges --pull=never "));

    repo.edit("f.yaml", "./d", "../d");
    assert!(run_with_stand_ins(&repo, &format!("build {flags}")).refusal().contains("can mount only"));
}

#[test]
fn build_wants_enable_helm_and_a_helm_program_runs_only_when_named() {
    let chart = "{name: app, releaseName: r, additionalValuesFiles: [v.yaml], kubeVersion: '1.30', includeCRDs: true, skipHooks: true}";
    let repo = Repo::new(&format!(
        "#: base/kustomization.yaml\nnamespace: n1\nhelmCharts: [{chart}]\n#: base/v.yaml\n{CHART}"
    ));
    repo.write_program("bin/helm", "#!/bin/sh\ncat >/dev/null\nshift 3\necho \"$@\" > ran\n");
    assert!(run_with_stand_ins(&repo, "build base").refusal().contains("--enable-helm"));
    run_with_stand_ins(&repo, "build base --enable-helm").success();
    run_with_stand_ins(&repo, "why base").success();
    assert!(!repo.root.join("ran").exists());
    let flags = "--enable-helm --helm-command helm --helm-kube-version 1.20 --helm-api-versions a/v1";
    run_with_stand_ins(&repo, &format!("build base {flags}")).success();
    let line = "--values=- --namespace=n1 --include-crds --no-hooks --kube-version=1.30 --api-versions=a/v1\n";
    assert_eq!(repo.read("ran"), line);
}

#[test]
fn a_remote_chart_is_not_downloaded_without_fetch() {
    let repo = Repo::new("#: kustomization.yaml\nhelmCharts: [{name: app, version: 1.0.0, repo: 'REPO'}]\n");
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    server.set_nonblocking(true).unwrap();
    repo.edit("kustomization.yaml", "REPO", &format!("http://{}", server.local_addr().unwrap()));
    assert!(repo.run("build --enable-helm").refusal().contains("--fetch"));
    assert!(server.accept().is_err());
}

#[test]
fn a_chart_is_told_the_namespace_of_each_overlay_and_places_its_objects_itself() {
    let overlay = |name: &str| {
        format!("#: {name}/kustomization.yaml\nresources: [../base]\nnamespace: {name}\nnamePrefix: {name}-\n")
    };
    let repo = Repo::new(&format!(
        "#: kustomization.yaml\nresources: [one, two]\n{}{}#: base/kustomization.yaml\n\
         helmCharts: [{{name: app, releaseName: r, valuesInline: {{size: 2, more: {{b: 2}}}}}}]\n{CHART}",
        overlay("one"),
        overlay("two")
    ));
    repo.commit();
    let objects = repo.run("build --enable-helm --format json").json();
    for (object, name) in objects.as_array().unwrap().iter().zip(["one", "two"]) {
        assert_eq!(object["metadata"], serde_json::json!({"name": format!("{name}-r")}));
        assert_eq!(object["data"], serde_json::json!({"told": name, "values": r#"{"more":{"a":1,"b":2},"size":2}"#}));
    }
    assert_eq!(steps(&repo, "one ConfigMap/r data.told")[1], "value one/kustomization.yaml");
    assert_eq!(repo.git("status --porcelain"), "");
}

#[test]
#[ignore = "needs helm"]
fn a_fetched_chart_stays_out_of_the_repository() {
    let published = Repo::new(CHART);
    for arguments in [["package", "base/charts/app"].as_slice(), &["repo", "index", "."]] {
        Run::of(published.command("helm").args(arguments)).success();
    }
    let (server, folder) = (tiny_http::Server::http("127.0.0.1:0").unwrap(), published.root.clone());
    let chart = format!("name: app, version: 1.0.0, repo: 'http://{}'", server.server_addr());
    std::thread::spawn(move || {
        for request in server.incoming_requests() {
            let body = std::fs::read(folder.join(&request.url()[1..])).unwrap();
            request.respond(tiny_http::Response::from_data(body)).unwrap();
        }
    });
    let repo = Repo::new(&format!("#: kustomization.yaml\nhelmCharts: [{{{chart}, valuesInline: {{size: 3}}}}]\n"));
    let fetched = repo.run("build --enable-helm --fetch").success();
    assert!(fetched.contains(r#"{"more":{"a":1},"size":3}"#), "{fetched}");
    assert_eq!(repo.run("build --enable-helm").success(), fetched);
    assert_eq!(std::fs::read_dir(&repo.root).unwrap().count(), 1);
}
