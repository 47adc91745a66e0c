//! The sources of one Application.

use super::*;

pub const CHART: &str = "\
#: chart/Chart.yaml
{apiVersion: v2, name: web, version: 1.0.0}
#: chart/values.yaml
{a: default, b: default, c: default, d: default}
#: chart/crds/crd.yaml
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: things.shop.example}}
#: chart/templates/map.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  namespace: {{ .Release.Namespace }}
  values: {{ toJson .Values | quote }}
";

fn values_with(repo: &Repo, helm: &str) -> String {
    repo.write("app.yaml", application("web", &format!("path: chart, helm: {{skipCrds: true, {helm}}}")));
    texts(repo, "app.yaml:web", "/data/values").concat().replace('"', "")
}

#[test]
fn a_directory_is_read_by_recurse_include_and_exclude() {
    let repo = repo(
        "#: m/values.yaml\nreplicas: 2\n#: m/notes.txt\nkind: none\n#: m/b.json\n{\"apiVersion\": \"v1\", \"kind\": \"ConfigMap\", \"metadata\": {\"name\": \"b\"}}\n",
    );
    repo.write("m/a.yaml", config_map("a"));
    repo.write("m/deep/c.yml", config_map("c"));
    repo.write("m/skipped.yaml", format!("# +argocd:skip-file-rendering\n{}", config_map("skipped")));
    for (options, expected) in [
        ("", "a b"),
        ("recurse: true", "a b c"),
        ("recurse: true, include: '*.yml'", "c"),
        ("recurse: true, include: '{a.yaml,deep/*}', exclude: 'a.*'", "c"),
        ("exclude: '*.json'", "a"),
    ] {
        repo.write("app.yaml", application("web", &format!("path: m, directory: {{{options}}}")));
        assert_eq!(names(&repo, "app.yaml:web").join(" "), expected, "{options}");
    }
    repo.write("m/broken.yaml", "apiVersion: v1\nkind: A\nmetadata: [\n");
    assert_says(&repo.run("build app.yaml:web").refusal(), &["m/broken.yaml:"]);
}

#[test]
fn jsonnet_gets_its_variables_and_libraries() {
    let repo = repo(
        "#: vendor/name.libsonnet\n'from-library'\n#: m/main.jsonnet\nfunction(count) [{apiVersion: 'v1', kind: 'ConfigMap', \
         metadata: {name: import 'name.libsonnet'}, data: {app: std.extVar('app'), next: std.toString(count + 1)}}]\n",
    );
    let jsonnet = "libs: [vendor], extVars: [{name: app, value: $ARGOCD_APP_NAME}], tlas: [{name: count, value: '2', code: true}]";
    repo.write("app.yaml", application("web", &format!("path: m, directory: {{jsonnet: {{{jsonnet}}}}}")));
    assert_eq!(names(&repo, "app.yaml:web"), ["from-library"]);
    assert_eq!(texts(&repo, "app.yaml:web", "/data"), [r#"{"app":"web","next":"3"}"#]);
}

#[test]
fn helm_takes_files_then_inline_values_then_parameters() {
    let repo = repo(&format!(
        "{CHART}#: chart/one.yaml\n{{a: one, b: one, c: one}}\n#: envs/two.yaml\nb: two\n#: chart/text.txt\nfrom a file"
    ));
    let files = "valueFiles: [one.yaml, /envs/two.yaml]";
    assert_eq!(values_with(&repo, files), "{a:one,b:two,c:one,d:default}");
    assert_eq!(values_with(&repo, &format!("{files}, values: 'c: text'")), "{a:one,b:two,c:text,d:default}");
    // The object replaces the text, and is not merged with it.
    assert_eq!(
        values_with(&repo, "values: 'c: text', valuesObject: {d: object}"),
        "{a:default,b:default,c:default,d:object}"
    );
    let parameters = "parameters: [{name: a, value: 'x,y'}, {name: b, value: '{1,2}'}, {name: c, value: '$ARGOCD_APP_NAMESPACE-$$'}], \
                      fileParameters: [{name: d, path: text.txt}], valuesObject: {a: object}";
    assert_eq!(values_with(&repo, parameters), "{a:x,y,b:[1,2],c:shop-$,d:from a file}");
}

#[test]
fn a_glob_of_values_files_leaves_a_named_file_its_own_position() {
    let repo = repo(&format!(
        "{CHART}#: chart/env/1.yaml\n{{a: '1', b: '1'}}\n#: chart/env/2.yaml\n{{a: '2'}}\n#: chart/env/0/deep.yaml\nb: deep\n"
    ));
    assert_says(&values_with(&repo, "valueFiles: ['env/*.yaml']"), &["a:2,b:1"]);
    assert_says(&values_with(&repo, "valueFiles: ['env/*.yaml', env/1.yaml]"), &["a:1,b:1"]);
    assert_says(&values_with(&repo, "valueFiles: ['env/**/*.yaml']"), &["a:2,b:deep"]);
    assert_says(
        &values_with(&repo, "valueFiles: ['none/*.yaml', none.yaml], ignoreMissingValueFiles: true"),
        &["a:default"],
    );
}

#[test]
fn a_release_is_named_after_its_application_and_argo_drops_helms_tests() {
    let hook = |name: &str, hook: &str| format!("{}  annotations: {{helm.sh/hook: {hook}}}\n", config_map(name));
    let repo = repo(CHART);
    repo.write("chart/templates/hooks.yaml", [hook("test", "test"), hook("migrate", "pre-upgrade")].join("---\n"));
    repo.write("app.yaml", application("web", "path: chart"));
    assert_eq!(names(&repo, "app.yaml:web"), ["things.shop.example", "web", "migrate"]);
    assert_eq!(texts(&repo, "app.yaml:web", "/metadata/namespace"), ["-", "shop", "shop"]);
    assert_says(&repo.run("why app.yaml:web ConfigMap/test").stdout, &["Argo CD has no such hook"]);

    repo.write(
        "app.yaml",
        application("web", "path: chart, helm: {releaseName: own, namespace: other, skipCrds: true}"),
    );
    assert_eq!(texts(&repo, "app.yaml:web", "/data/namespace"), ["other", "-"]);
    assert_eq!(names(&repo, "app.yaml:web"), ["own", "migrate"]);
}

#[test]
fn sources_lend_their_files_and_the_last_duplicate_wins() {
    let repo = repo(&format!("{CHART}#: envs/prod.yaml\na: prod\n"));
    let sources = format!(
        "sources: [{{repoURL: '{URL}', ref: own}}, {{repoURL: '{URL}', path: chart, helm: {{skipCrds: true, valueFiles: [$own/envs/prod.yaml]}}}}"
    );
    repo.write("app.yaml", with_spec("web", &format!("{sources}]")));
    assert_says(&texts(&repo, "app.yaml:web", "/data/values").concat(), &[r#""a":"prod""#]);

    repo.write("more/map.yaml", config_map("web"));
    repo.write("app.yaml", with_spec("web", &format!("{sources}, {{repoURL: '{URL}', path: more}}]")));
    assert_eq!(texts(&repo, "app.yaml:web", "/data"), ["-"]);
    assert_eq!(findings(&repo), ["duplicate-object more/map.yaml:1"]);
}

#[test]
fn source_files_override_the_application_and_a_hydrator_renders_its_dry_source() {
    let repo = repo(
        "#: k/kustomization.yaml\nresources: [a.yaml]\n#: k/.argocd-source.yaml\nkustomize: {namePrefix: all-, nameSuffix: -all}\n\
         #: k/.argocd-source-web.yaml\n{path: elsewhere, kustomize: {namePrefix: web-}}\n",
    );
    repo.write("k/a.yaml", config_map("a"));
    let hydrator = format!(
        "sourceHydrator: {{drySource: {{repoURL: '{URL}', path: k}}, syncSource: {{targetBranch: live, path: out}}}}"
    );
    repo.write("app.yaml", [application("web", "path: k"), with_spec("dry", &hydrator)].join("---\n"));
    assert_eq!(names(&repo, "app.yaml:web"), ["web-a-all"]);
    assert_eq!(names(&repo, "app.yaml:dry"), ["all-a-all"]);
    assert_says(&repo.run("why app.yaml:web ConfigMap/a metadata.name").success(), &["k/.argocd-source-web.yaml:1"]);
}

#[test]
fn build_options_come_from_the_repositorys_argocd_cm() {
    let repo = repo("#: k/kustomization.yaml\nresources: [../shared/a.yaml]\n");
    repo.write("shared/a.yaml", config_map("a"));
    repo.write("app.yaml", application("web", "path: k"));
    assert_says(&repo.run("build app.yaml:web").refusal(), &["k/kustomization.yaml:1"]);
    repo.write(
        "install/cm.yaml",
        format!("{}data:\n  kustomize.buildOptions: --load-restrictor LoadRestrictionsNone\n", config_map("argocd-cm")),
    );
    assert_eq!(names(&repo, "app.yaml:web"), ["a"]);
}

#[test]
fn the_destination_namespace_reaches_only_namespaced_objects_that_have_none() {
    let repo = repo(
        "#: crds/crd.yaml\napiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: zones.shop.example}\n\
         spec:\n  group: shop.example\n  names: {kind: Zone}\n  scope: Cluster\n#: m/all.yaml\n\
         {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}\n---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: b, namespace: own}}\n---\n\
         {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: c, namespace: stray}}\n---\n\
         {apiVersion: shop.example/v1, kind: Zone, metadata: {name: d}}\n---\n{apiVersion: shop.example/v1, kind: Other, metadata: {name: e}}\n",
    );
    repo.write("app.yaml", application("web", "path: m"));
    assert_eq!(texts(&repo, "app.yaml:web", "/metadata/namespace"), ["shop", "own", "-", "-", "shop"]);
    assert_says(&repo.run("why app.yaml:web ConfigMap/a metadata.namespace").success(), &["app.yaml:6:"]);
}

#[test]
fn a_pinned_source_shows_the_pinned_content() {
    let repo = repo("#: k/kustomization.yaml\nresources: [a.yaml]\n");
    repo.write("k/a.yaml", config_map("released"));
    repo.commit();
    repo.git("tag v1.2.0");
    repo.write("k/a.yaml", config_map("edited"));
    let pins = [("tag", "v1.2.0"), ("range", "1.*"), ("main", "main"), ("head", "HEAD"), ("gone", "v9")];
    repo.write(
        "app.yaml",
        pins.map(|(name, pin)| application(name, &format!("path: k, targetRevision: '{pin}'"))).join("---\n"),
    );

    assert_eq!(
        ["tag", "range", "main", "head"].map(|name| names(&repo, &format!("app.yaml:{name}")).concat()),
        ["released", "released", "edited", "edited"]
    );
    assert_says(
        &repo.run("why app.yaml:tag ConfigMap/released metadata.name").success(),
        &["v1.2.0//k/a.yaml:4", "name: released"],
    );
    assert_says(&repo.run("build app.yaml:gone").refusal(), &["is not fetched"]);
    assert_says(&repo.run("tree").success(), &["pinned to v1.2.0 from local git", "@v9 through the cache"]);
}

#[test]
fn a_source_elsewhere_waits_until_it_is_mapped_or_fetched() {
    let other = Repo::new("");
    other.write("m/a.yaml", config_map("other"));
    other.commit();
    let repo = repo("");
    let url = format!("file://{}", other.root.display());
    repo.write("app.yaml", with_spec("web", &format!("source: {{repoURL: '{url}', path: m}}")));

    assert_says(&repo.run("build app.yaml:web").refusal(), &["app.yaml:7", "--source URL=."]);
    assert_eq!(names(&repo, &format!("app.yaml:web --source {url}={}", other.root.display())), ["other"]);
    repo.run("fetch").success();
    assert_eq!(names(&repo, "app.yaml:web"), ["other"]);
}

#[test]
fn a_path_cannot_leave_its_repository() {
    let repo = repo(CHART);
    for source in [
        "path: ../..",
        "path: chart, helm: {valueFiles: [../../secret.yaml]}",
        "path: chart, helm: {valueFiles: ['../../*']}",
    ] {
        repo.write("app.yaml", application("web", source));
        assert_says(&repo.run("build app.yaml:web").refusal(), &["leads out of the repository", "app.yaml:7"]);
    }
}

#[cfg(unix)]
#[test]
fn a_plugin_waits_for_its_command_and_then_for_consent() {
    let repo = repo(
        "#: p/make.sh\necho \"{apiVersion: v1, kind: ConfigMap, metadata: {name: $ARGOCD_APP_NAME-$ARGOCD_ENV_SIZE-$PARAM_MY_TIER}}\"\n",
    );
    repo.write("app.yaml", application("web", "path: p, plugin: {name: maker, env: [{name: SIZE, value: big}], parameters: [{name: my-tier, string: gold}]}"));
    assert_says(&repo.run("build app.yaml:web").refusal(), &["the plugin maker is not defined", "renderers:"]);
    assert_says(&repo.run("check").stderr, &["1 waiting"]);

    repo.write(
        "plugin.yaml",
        "kind: ConfigManagementPlugin\nmetadata: {name: maker}\nspec: {generate: {command: [sh], args: [make.sh]}}\n",
    );
    assert_says(&repo.run("build app.yaml:web").refusal(), &["sh make.sh", "--allow-exec"]);
    assert_eq!(names(&repo, "app.yaml:web --allow-exec"), ["web-big-gold"]);
}

#[test]
fn charts_and_folders_are_read_as_kubectl_reads_them() {
    let thing = "apiVersion: example.com/v1\nkind: Thing\nmetadata: {name: a}\nspec:\n  day: 2024-01-01\n  lit: on\n  \
                 y: {blank: }\n  rule: >-\n    a &&\n      b\n";
    let repo = repo("#: chart/Chart.yaml\n{apiVersion: v2, name: a, version: 1.0.0}\n");
    repo.write("chart/templates/a.yaml", thing);
    repo.write("folder/a.yaml", thing);
    repo.write("apps.yaml", [application("chart", "path: chart"), application("folder", "path: folder")].join("---\n"));
    let spec = serde_json::json!({"day": "2024-01-01", "lit": true, "true": {"blank": null}, "rule": "a &&\n  b"});
    for target in ["apps.yaml:chart", "apps.yaml:folder", "chart", "folder/a.yaml"] {
        assert_eq!(objects(&repo, target)[0]["spec"], spec, "{target}");
    }
}

#[test]
fn a_secret_stays_masked_where_a_diff_marks_its_words() {
    let repo = repo(
        "#: chart/Chart.yaml\n{apiVersion: v2, name: a, version: 1.0.0}\n#: chart/templates/a.yaml\n\
         apiVersion: v1\nkind: Secret\nmetadata: {name: a}\nstringData: {a: {{ .Values.token }} }\n",
    );
    repo.write("app.yaml", application("web", "path: chart, helm: {valuesObject: {token: Old-t0ken-Zx77}}"));
    repo.commit();
    repo.edit("app.yaml", "Old", "New");
    let review = repo.run("diff --ref HEAD").success();
    assert!(review.contains("valuesObject.token") && !review.contains("t0ken"), "{review}");
}
