//! Helm charts as targets. `tests/helm/` compares the output with helm's; these hold the answers about it.

mod common;

use common::{Repo, Run};
use serde_json::Value;

const PROD: &str = "charts/search:values-prod.yaml";
const CHART: &str = "#: c/Chart.yaml\n{apiVersion: v2, name: c, version: 1.0.0}\n";
const HEAD: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: m}\n";

/// Each step of a field as `action file:line`, with only the name of the file.
fn steps(repo: &Repo, arguments: &str) -> Vec<String> {
    let fields = repo.run(&format!("why {arguments} --format json")).json();
    let step = |step: &Value| {
        let file = step["file"].as_str().unwrap().rsplit('/').next().unwrap();
        format!("{} {file}:{}", step["action"].as_str().unwrap(), step["line"])
    };
    fields[0]["steps"].as_array().unwrap().iter().map(step).collect()
}

#[track_caller]
fn assert_says(text: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| text.contains(part)), "not all of {parts:?} in:\n{text}");
}

#[test]
fn why_names_the_template_each_layer_and_the_condition() {
    let repo = Repo::example("shop");
    let replicas = format!("{PROD} Deployment/search spec.replicas");
    let layers = ["template deployment.yaml:9", "default values.yaml:1", "value values-prod.yaml:1"];
    assert_eq!(steps(&repo, &replicas), layers);
    assert_eq!(steps(&repo, &format!("{replicas} --set replicaCount=7"))[3], "set <flags>:1");
    let because = "present because charts/search/templates/deployment.yaml:8 found autoscaling.enabled = false";
    assert_says(&repo.run(&format!("why {replicas}")).success(), &["{{ .Values.replicaCount }}", because]);

    let container = format!("{PROD} Deployment/search spec.template.spec.containers[0]");
    assert_eq!(steps(&repo, &format!("{container}.resources.requests.cpu"))[1], "default values.yaml:9");
    assert_eq!(steps(&repo, &format!("{container}.image"))[1], "value values-prod.yaml:4");
    assert_says(
        &repo.run(&format!("why {container}.image")).success(),
        &["Values  image.repository", "Values  image.tag"],
    );
}

#[test]
fn a_field_keeps_its_template_line_and_condition_when_the_object_is_read_back_and_merged() {
    let repo = Repo::new(&format!(
        "{CHART}#: c/values.yaml\nsize: 1\nfull: true\n#: c/templates/_a.tpl\n{{{{ define \"a\" }}}}\n{HEAD}data:\n\
         {{{{- if .Values.full }}}}\n  size: x{{{{ .Values.size }}}}\n{{{{- end }}}}\n{{{{ end }}}}\n\
         #: c/templates/a.yaml\n{{{{ include \"a\" . | fromYaml | merge (dict) | toYaml | fromYaml | toYaml }}}}\n"
    ));
    assert_eq!(steps(&repo, "c ConfigMap/m data.size"), ["template _a.tpl:7", "default values.yaml:1"]);
    assert_says(&repo.run("why c ConfigMap/m data.size").success(), &["_a.tpl:6 found full = true"]);
}

#[test]
fn why_not_names_the_condition_and_the_value_to_set() {
    let repo = Repo::example("shop");
    let refusal = |arguments: &str| repo.run(&format!("why charts/search {arguments}")).refusal();
    assert_says(
        &refusal("Ingress/search"),
        &["templates/ingress.yaml:1 found ingress.enabled = false", "set ingress.enabled to true"],
    );
    assert_says(
        &refusal("Deployment/search spec.template.spec.nodeSelector"),
        &["deployment.yaml:24", "set nodeSelector"],
    );
    assert_says(
        &refusal("Deployment/search spec.replicas --set autoscaling.enabled=true"),
        &["set autoscaling.enabled to false"],
    );
    assert_says(
        &refusal("Deployment/search spec.template.spec.containers[0].resources.limits.cpu"),
        &["set resources.limits.cpu"],
    );
}

#[test]
fn why_not_leaves_out_the_part_of_a_condition_that_held() {
    let repo = Repo::new(
        "#: c/Chart.yaml\n{apiVersion: v2, name: c, version: 1.0.0}\n#: c/values.yaml\nleader: true\nreplicas: 1\n\
         #: c/templates/role.yaml\n{{- if and .Values.leader (gt (int .Values.replicas) 1) }}\nkind: Role\n{{- end }}\n",
    );
    let refusal = repo.run("why c Role/r").refusal();
    assert!(refusal.contains("change replicas") && !refusal.contains("set leader"), "{refusal}");
}

#[test]
fn the_tree_has_values_files_and_releases_under_their_chart() {
    let repo = Repo::new(&format!(
        "{CHART}#: c/values-prod.yaml\n#: c/ci/a.yaml\n#: c/charts/sub/Chart.yaml\n{{name: sub, version: 1.0.0}}\n\
         #: .overlens.yaml\ntargets: {{'c:../far.yaml': {{}}}}\n#: far.yaml\n\
         #: kustomization.yaml\nhelmGlobals: {{chartHome: .}}\nhelmCharts: [{{name: c, valuesFile: far.yaml}}]\n"
    ));
    let tree = repo.run("tree").success();
    assert_says(&tree, &["c:values-prod.yaml", "c:ci/a.yaml", "c:../far.yaml", "c/charts/sub"]);
    repo.run("check").success();
}

#[test]
fn variables_list_each_value_with_its_layers_and_fields() {
    let variables = Repo::example("shop").run(&format!("vars {PROD} --format json")).json();
    let named =
        |name: &str| variables.as_array().unwrap().iter().find(|variable| variable["name"] == name).unwrap().clone();
    assert_eq!(named("replicaCount")["value"], 5);
    assert_eq!(named("replicaCount")["uses"][0]["field"], "spec.replicas");
    assert_eq!(named("image.repository")["uses"][0]["field"], "spec.template.spec.containers[name=search].image");
    assert_eq!(named("autoscaling.maxReplicas")["status"], "unused");
}

#[test]
fn check_tells_a_slip_from_a_value_that_is_switched_off() {
    let repo = Repo::example("shop");
    repo.write(
        "charts/search/values-dev.yaml",
        "replicaCont: 2\ningress: {host: dev}\nimage: {tag: ''}\nresources: {limits: {cpu: 1}}\n",
    );
    let said = repo.run("check charts").success();
    assert_says(
        &said,
        &[
            "the chart has no value replicaCont",
            "did you mean replicaCount?",
            "image.tag is the same as the chart's default",
        ],
    );
    assert_says(
        &said,
        &["ingress is switched off: charts/search/templates/ingress.yaml:1 found ingress.enabled = false"],
    );
    assert_eq!(said.matches("warning[").count(), 3, "{said}");
}

#[test]
fn a_key_that_a_template_ranges_over_is_not_a_slip() {
    let repo = Repo::new(&format!(
        "{CHART}#: c/values.yaml\nroutes: {{main: {{enabled: false}}}}\n#: c/values-a.yaml\nroutes: {{own: {{host: h}}}}\n\
         #: c/templates/a.yaml\n{{{{ range .Values.routes }}}}{{{{ if .enabled }}}}\n{HEAD}data: {{a: {{{{ .host }}}} }}\n{{{{ end }}}}{{{{ end }}}}\n"
    ));
    assert_says(&repo.run("check").success(), &["routes is switched off", "set routes.own.enabled"]);
}

#[test]
fn a_chart_that_waits_for_a_value_or_a_download_does_not_fail_check() {
    let remote = "dependencies: [{name: db, version: 1.0.0, repository: 'http://127.0.0.1:9', condition: db.enabled}]";
    let repo = Repo::new(&format!(
        "{CHART}#: c/templates/a.yaml\n{HEAD}data: {{a: {{{{ required \"give a host\" .Values.host }}}} }}\n\
         #: d/Chart.yaml\n{{apiVersion: v2, name: d, version: 1.0.0, {remote}}}\n#: d/templates/a.yaml\n{HEAD}"
    ));
    assert_says(&repo.run("check").success(), &["incomplete-base", "give a host", "set host", "not-fetched"]);
    repo.write("c/templates/a.yaml", "{{ index .Values.hosts 0 }}");
    repo.write("e/Chart.yaml", "{name: e, version: 1.0.0, kubeVersion: '<1.20'}");
    repo.write("f/Chart.yaml", "{name: f, version: 1.0.0, dependencies: [{name: db, repository: '@own'}]}");
    assert_says(&repo.run("check").success(), &["set hosts", "needs Kubernetes <1.20", "db is not in charts/"]);
    assert_says(&repo.run("build d").refusal(), &["d/Chart.yaml:1", "fetch"]);
    assert_says(&repo.run("build d --set db.enabled=false").success(), &["kind: ConfigMap"]);
}

#[test]
fn a_dependency_comes_from_its_path_and_a_new_version_shows_in_a_diff() {
    let repo = Repo::new(&format!(
        "#: app/Chart.yaml\n{{apiVersion: v2, name: app, version: 1.0.0, dependencies: [{{name: c, version: 1.x, repository: 'file://../c'}}]}}\n\
         {CHART}#: c/templates/a.yaml\n{HEAD}data:\n  version: {{{{ .Chart.Version }}}}\n"
    ));
    repo.commit();
    repo.edit("c/Chart.yaml", "1.0.0", "1.1.0");
    assert_says(&repo.run("diff app --ref HEAD").stdout, &["data.version", "1.1.0", "c/Chart.yaml:1"]);
    assert!(!repo.root.join("app/charts").exists());
}

#[test]
fn random_text_is_real_only_in_build() {
    let repo = Repo::new(&format!("{CHART}#: c/templates/a.yaml\n{HEAD}data:\n  a: x{{{{ randAlphaNum 24 }}}}\n"));
    assert_ne!(repo.run("build c").success(), repo.run("build c").success());
    let why = repo.run("why c ConfigMap/m data.a").success();
    assert_eq!(why, repo.run("why c ConfigMap/m data.a").success());
    assert_says(&why, &["differs at each install"]);
}

#[test]
fn a_chart_reads_nothing_outside_the_repository_and_no_environment() {
    let repo = Repo::new(&format!("{CHART}#: c/templates/a.yaml\n{{{{ env \"HOME\" }}}}\n"));
    assert_says(&repo.run("build c").refusal(), &["there is no function env", "c/templates/a.yaml:1"]);
    repo.write("c/templates/a.yaml", "");
    repo.write(
        "c/Chart.yaml",
        "{name: c, version: 1.0.0, dependencies: [{name: c, version: 1.0.0, repository: 'file://.'}]}",
    );
    assert_says(&repo.run("build c").refusal(), &["depends on itself"]);
    repo.edit("c/Chart.yaml", "file://.", "file://../..");
    assert_says(&repo.run("build c").refusal(), &["leads out of"]);
}

#[test]
fn an_archive_that_unpacks_to_too_much_is_refused() {
    let mut archive = tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast()));
    let mut header = tar::Header::new_gnu();
    header.set_size(65 << 20);
    archive.append_data(&mut header, "c/zeros", std::io::Read::take(std::io::repeat(0), 65 << 20)).unwrap();
    let repo = Repo::new("");
    repo.write("c.tgz", archive.into_inner().unwrap().finish().unwrap());
    assert_says(&repo.run("build c.tgz").refusal(), &["unpacks to over 64 MB"]);
}

#[test]
fn a_chart_saved_on_windows_has_the_same_objects() {
    let repo = Repo::example("shop");
    let clean = repo.run(&format!("build {PROD} --format json")).json();
    for name in ["Chart.yaml", "values.yaml", "values-prod.yaml", "templates/deployment.yaml", "templates/_helpers.tpl"]
    {
        let path = format!("charts/search/{name}");
        repo.write(&path, format!("\u{feff}{}", repo.read(&path).replace('\n', "\r\n")));
    }
    assert_eq!(repo.run(&format!("build {PROD} --format json")).json(), clean);
    assert_eq!(steps(&repo, &format!("{PROD} Deployment/search spec.replicas"))[0], "template deployment.yaml:9");
}

#[test]
#[ignore = "needs helm"]
fn a_helm_program_prints_the_same_bytes_and_names_only_the_template() {
    let repo = Repo::example("shop");
    let arguments = format!("{PROD} --set replicaCount=12345678 -n shop");
    let native = repo.run(&format!("build {arguments}")).success();
    assert_eq!(repo.run(&format!("build {arguments} --helm-command helm")).success(), native);
    assert_eq!(steps(&repo, &format!("{PROD} Service/search kind --helm-command helm")), ["program service.yaml:null"]);
}

#[test]
#[ignore = "needs openssl"]
fn certificates_and_keys_are_real() {
    let template = r#"{{ $ca := genCAWithKey "root" 30 (genPrivateKey "ecdsa") }}{{ $again := buildCustomCert (b64enc $ca.Cert) (b64enc $ca.Key) -}}
        {{ $leaf := genSignedCert "web" (list "10.0.0.1") (list "web.example") 7 $again -}}
        {{ $own := genSelfSignedCertWithKey "own" nil nil 1 (genPrivateKey "ed25519") -}}
        data: {{ dict "ca" $ca.Cert "leaf" $leaf.Cert "key" $leaf.Key "own" $own.Cert "hash" (htpasswd "ann" "pw") | toJson }}"#;
    let repo = Repo::new(&format!("{CHART}#: c/templates/a.yaml\n{HEAD}{template}"));
    let data = repo.run("build c --format json").json()[0]["data"].clone();
    data.as_object().unwrap().iter().for_each(|(name, text)| repo.write(name, text.as_str().unwrap()));
    let openssl = |arguments: &str| Run::of(repo.command("openssl").args(arguments.split(' '))).success();
    openssl("verify -CAfile ca -verify_hostname web.example -verify_ip 10.0.0.1 leaf");
    assert_eq!(openssl("pkey -in key -pubout"), openssl("x509 -in leaf -noout -pubkey"));
    assert_says(&openssl("x509 -in own -noout -text"), &["ED25519"]);
    assert!(bcrypt::verify("pw", data["hash"].as_str().unwrap().strip_prefix("ann:").unwrap()).unwrap());
}

#[test]
fn an_object_that_a_value_turns_off_or_on_is_blamed_on_that_value() {
    let repo = Repo::example("shop");
    let values = "charts/search/values-prod.yaml";
    let review = || repo.run("diff --ref HEAD --view causes").success();
    repo.commit();
    repo.edit(values, "enabled: true", "enabled: false");
    assert_says(&review(), &[&format!("\n{values}:11  1 object"), "- Ingress/search"]);
    repo.edit(values, "  enabled: false\n", "  other: 1\n");
    assert_says(&review(), &[&format!("was {values}:11  1 object"), "- Ingress/search"]);
    repo.commit();
    repo.edit(values, "ingress:\n", "ingress:\n  enabled: true\n");
    assert_says(&review(), &[&format!("\n{values}:11  1 object"), "+ Ingress/search"]);
    assert_says(&repo.run(&format!("effects {values}:11")).success(), &["Ingress/search", "spec.rules[0].host"]);
}

#[test]
fn check_judges_what_a_chart_tells_its_subchart() {
    let repo = Repo::new(&format!(
        "{CHART}#: c/values.yaml\nsub:\n  enabled: true\n  replicsa: 3\n  mode: a\n  size: 2\n\
         #: c/charts/sub/Chart.yaml\n{{apiVersion: v2, name: sub, version: 1.0.0}}\n\
         #: c/charts/sub/values.yaml\n{{replicas: 1, mode: a, size: 1}}\n\
         #: c/charts/sub/templates/m.yaml\n{HEAD}data: {{a: '{{{{ .Values.replicas }}}}{{{{ .Values.mode }}}}{{{{ .Values.size }}}}'}}\n"
    ));
    let report = repo.run("check").stdout;
    let parts =
        ["no value sub.replicsa", "did you mean sub.replicas?", "sub.mode is the same as the subchart's default"];
    assert_says(&report, &parts);
    assert_eq!(report.matches("warning[").count(), 2, "{report}");
}

#[test]
fn a_block_that_is_switched_off_tells_its_typos_and_the_value_to_set() {
    let repo = Repo::new(&format!(
        "{CHART}#: c/values.yaml\n{{mode: a, web: {{host: ''}}}}\n#: c/values-x.yaml\nweb: {{host: a, hots: b}}\n\
         #: c/templates/m.yaml\n{HEAD}data:\n  a: b\n{{{{ if eq .Values.mode \"web\" }}}}\n  host: {{{{ .Values.web.host }}}}\n{{{{ end }}}}\n"
    ));
    assert_says(&repo.run("check").stdout, &["web is switched off", "set mode to web", "no value web.hots"]);
}

#[test]
#[cfg(unix)]
fn a_values_file_may_be_a_pipe() {
    let repo = Repo::new(&format!("{CHART}#: c/templates/m.yaml\n{HEAD}data: {{a: {{{{ .Values.a }}}}}}\n"));
    let script = format!("{} build c -f <(echo 'a: piped')", env!("CARGO_BIN_EXE_overlens"));
    assert_says(&Run::of(repo.command("bash").args(["-c", &script])).success(), &["a: piped"]);
}

#[test]
fn why_says_that_a_fallback_stands_in_for_a_lookup() {
    let lookup = "(lookup \"v1\" \"Secret\" \"a\" \"b\").data";
    let repo =
        Repo::new(&format!("{CHART}#: c/templates/m.yaml\n{HEAD}data:\n  a: {{{{ {lookup} | default \"x\" }}}}\n"));
    assert_says(&repo.run("why c ConfigMap/m data.a").success(), &["lookup finds nothing"]);
}

#[test]
fn a_value_behind_a_capability_is_switched_off() {
    let repo = Repo::new(
        "#: chart/Chart.yaml\n{apiVersion: v2, name: a, version: 1.0.0}\n#: chart/values.yaml\nmonitor: false\n\
         #: chart/values-prod.yaml\nmonitor: true\n#: chart/templates/a.yaml\n\
         {{- if and (.Capabilities.APIVersions.Has \"example.com/v1\") .Values.monitor }}\nkind: Monitor\n{{- end }}\n",
    );
    assert_says(&repo.run("check").stdout, &["monitor is switched off", "--api-versions"]);
}
