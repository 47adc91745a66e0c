//! Tanka's environments, and jsonnet-bundler's dependencies.

use serde_json::json;

use crate::*;

const OBJECT: &str = "local o(kind, name) = {apiVersion: 'v1', kind: kind, metadata: {name: name}};";

fn environment(spec: &str, main: &str) -> Repo {
    Repo::new(&format!(
        "#: jsonnetfile.json\n{{\"version\": 1}}\n#: environments/prod/spec.json\n{{\"spec\": {{\n{spec}}}}}\n\
         #: environments/prod/main.jsonnet\n{OBJECT}\n{main}\n"
    ))
}

#[test]
fn a_static_environment_gets_its_namespace_defaults_label_and_order() {
    let repo = environment(
        "\"namespace\": \"shop\",\n\"resourceDefaults\": {\"labels\": {\"team\": \"red\"}}, \"injectLabels\": true",
        "{a: o('Widget', 'w') {metadata+: {namespace: 'own', labels: {team: 'blue'}}}, \
          b: o('ConfigMap', 'settings') {data: {name: std.get((import 'tk').env, 'metadata', {name: ''}).name}}, c: o('Namespace', 'shop')}",
    );
    assert_eq!(listed(&repo), ["environments/prod:@tanka"]);
    let all = objects(&repo, "environments/prod:@tanka");
    let each = |pointer: &str| json!(all.iter().map(|object| object.pointer(pointer)).collect::<Vec<_>>());
    assert_eq!(each("/metadata/name"), json!(["shop", "settings", "w"]));
    assert_eq!(each("/metadata/namespace"), json!([null, "shop", "own"]));
    assert_eq!(each("/metadata/labels/team"), json!(["red", "red", "blue"]));
    assert_eq!(all[1]["data"]["name"], "environments/prod");
    assert_eq!(
        all[1]["metadata"]["labels"]["tanka.dev/environment"],
        "efcd11957e5ae2299d24b4b536353399e5414fd5f269fc18"
    );
    let history = |field| steps(&repo, &format!("environments/prod:@tanka ConfigMap/settings {field}"));
    assert_eq!(history("metadata.namespace"), ["namespace environments/prod/spec.json:2"]);
    assert_eq!(history("metadata.labels.team"), ["label environments/prod/spec.json:3"]);
    assert_eq!(objects(&repo, "environments/prod/main.jsonnet")[1]["metadata"], json!({"name": "settings"}));
}

#[test]
fn each_inline_environment_is_a_target_and_the_others_are_not_evaluated() {
    let repo = Repo::new(&format!(
        "#: jsonnetfile.json\n{{}}\n#: shop/main.jsonnet\n{OBJECT}\n\
         local env(name, data) = {{apiVersion: 'tanka.dev/v1alpha1', kind: 'Environment', metadata: {{name: name}}, spec: {{}}, data: data}};\n\
         {{eu: env('shop/eu', o('ConfigMap', 'a')), us: env('shop/us', error 'unfinished')}}"
    ));
    assert_eq!(listed(&repo), ["shop:@tanka", "shop:shop/eu", "shop:shop/us"]);
    assert_eq!(objects(&repo, "shop:shop/eu")[0]["metadata"], json!({"name": "a", "namespace": "default"}));
    assert_says(&repo.run("build shop:shop/us").refusal(), &["unfinished"]);
    assert_says(&repo.run("build shop:eu").refusal(), &["shop:shop/eu"]);
}

#[test]
fn charts_and_kustomizations_keep_their_histories() {
    let repo = environment(
        "",
        "{chart: std.native('helmTemplate')('web', './chart', {calledFrom: std.thisFile,\n values: {size: 'large'}})\n\
           + {config_map_web+: {data+: {mode: 'fast'}}},\n\
          built: std.native('kustomizeBuild')('base', {calledFrom: std.thisFile, nameFormat: '{{ .kind }}'}).ConfigMap}",
    );
    let write = |name: &str, text: &str| repo.write(&format!("environments/prod/{name}"), text);
    write("chart/Chart.yaml", "{apiVersion: v2, name: web, version: 1.0.0}");
    write("chart/values.yaml", "size: small\n");
    write(
        "chart/templates/a.yaml",
        "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: {{ .Release.Name }} }\ndata:\n  size: {{ .Values.size }}\n  mode: slow\n",
    );
    write("base/kustomization.yaml", "resources: [a.yaml]\nnamePrefix: my-\n");
    write("base/a.yaml", &config_map("a"));
    let history = |field: &str| {
        steps(&repo, &format!("environments/prod:@tanka ConfigMap/{field}"))
            .join(", ")
            .replace("environments/prod/", "")
    };
    assert_eq!(
        history("web data.size"),
        "template chart/templates/a.yaml:5, default chart/values.yaml:1, value main.jsonnet:3"
    );
    assert_eq!(history("web data.mode"), "template chart/templates/a.yaml:6, patched main.jsonnet:4");
    assert_eq!(history("my-a metadata.name"), "defined base/a.yaml:4, prefix base/kustomization.yaml:2");
}

#[test]
fn tankas_yaml_functions_are_its_own() {
    let repo = environment(
        "",
        "o('ConfigMap', 'a') {data: {read: std.native('parseYaml')('yes')[0], \
         written: std.native('manifestYamlFromJson')('{\"a\": [{\"b\": {\"c\": 1}}], \"d\": \"x\\\\ny\"}')}}",
    );
    let written = "a:\n    - b:\n        c: 1\nd: |-\n    x\n    y\n";
    assert_eq!(objects(&repo, "environments/prod:@tanka")[0]["data"], json!({"read": "yes", "written": written}));
}

#[test]
fn manifest_json_from_json_changes_only_the_spaces() {
    let json = r#"{"z": "a > [b], \\"c", "a": [1.50, { }]}"#;
    let repo = environment(
        "",
        &format!("o('ConfigMap', 'a') {{data: {{j: std.native('manifestJsonFromJson')('{json}', 1)}}}}"),
    );
    let indented = "{\n \"z\": \"a > [b], \\\"c\",\n \"a\": [\n  1.50,\n  {}\n ]\n}\n";
    assert_eq!(objects(&repo, "environments/prod:@tanka")[0]["data"]["j"], indented);
}

#[test]
fn a_local_dependency_needs_no_vendor_folder() {
    let repo = Repo::new(&format!(
        "#: jsonnetfile.json\n{}\n#: libs/web/main.libsonnet\n{OBJECT} {{new(name): o('ConfigMap', name)}}\n\
         #: app.jsonnet\n(import 'web/main.libsonnet').new('a')",
        json!({"version": 1, "dependencies": [{"source": {"local": {"directory": "libs/web"}}, "version": ""}]})
    ));
    assert_eq!(names(&repo, "app.jsonnet"), ["a"]);
    assert_eq!(listed(&repo), ["app.jsonnet", "libs/web/main.libsonnet"]);
}

#[test]
fn git_dependencies_wait_with_one_message_and_then_follow_the_lock() {
    let dependency = |subdir: &str, version: &str| json!({"source": {"git": {"remote": "https://git.example/acme/libs.git", "subdir": subdir}}, "version": version});
    let list = |dependencies: Value| json!({"version": 1, "dependencies": dependencies}).to_string();
    let upstream = Repo::new(&format!(
        "#: jsonnet/web/jsonnetfile.json\n{}\n#: jsonnet/web/main.libsonnet\n{OBJECT} o('ConfigMap', importstr 'names/name')\n#: names/name\nold",
        list(json!([dependency("names", "main")]))
    ));
    upstream.commit();
    let old = upstream.git("rev-parse HEAD");
    upstream.write("names/name", "new");
    upstream.commit();

    let repo = Repo::new(
        "#: a.jsonnet\nimport 'git.example/acme/libs/jsonnet/web/main.libsonnet'\n#: b.jsonnet\nimport 'web/main.libsonnet'",
    );
    repo.write("jsonnetfile.json", list(json!([dependency("jsonnet/web", "main")])));
    repo.git(&format!(
        "config --global url.file://{}.insteadOf https://git.example/acme/libs.git",
        upstream.root.display()
    ));
    assert_eq!(repo.run("check").success().matches("the dependencies in jsonnetfile.json").count(), 1);
    repo.run("fetch").success();
    assert_eq!([names(&repo, "a.jsonnet"), names(&repo, "b.jsonnet")], [["new"], ["new"]]);
    repo.write("jsonnetfile.lock.json", list(json!([dependency("names", old.trim())])));
    assert_eq!(names(&repo, "b.jsonnet --fetch"), ["old"]);
    assert!(!repo.root.join("vendor").exists());
}
