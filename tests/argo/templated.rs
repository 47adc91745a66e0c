//! Values that a template writes into an Application, and the way back to their lines.

use super::*;

const CHART: &str = "#: web/Chart.yaml\n{apiVersion: v2, name: web, version: 1.0.0}\n\
    #: web/values.yaml\nsize: 1\nenv: x\nextra: {}\n\
    #: web/templates/map.yaml\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: map}\n\
    data:\n  size: '{{ .Values.size }}'\n  env: '{{ .Values.env }}'\n  extra: '{{ toJson .Values.extra }}'\n";

/// A set whose one row stands on lines 8 to 10, and whose `helm` options start on line 20.
fn set_with(helm: &str) -> Repo {
    let repo = repo(CHART);
    let set = format!(
        "apiVersion: argoproj.io/v1alpha1\nkind: ApplicationSet\nmetadata: {{name: s}}\nspec:\n  goTemplate: true\n  \
         generators:\n  - list:\n      elements: [{{name: prod,\n        size: 5,\n        labels: {{a: b, c: d}}}}]\n  \
         template:\n    metadata: {{name: '{{{{ .name }}}}'}}\n    spec:\n      project: default\n      \
         destination: {{name: in-cluster, namespace: shop}}\n      source:\n        repoURL: {URL}\n        path: web\n        \
         helm:\n{}",
        String::from_iter(helm.lines().map(|line| format!("          {line}\n")))
    );
    repo.write("set.yaml", set);
    repo
}

/// The line to edit for a key of the ConfigMap.
fn blamed(repo: &Repo, target: &str, key: &str) -> String {
    let why = repo.run(&format!("why {target} ConfigMap/map data.{key} --format json")).json();
    let step = why[0]["steps"].as_array().unwrap().last().unwrap();
    format!("{}:{}", step["file"].as_str().unwrap(), step["line"])
}

#[test]
fn each_value_in_a_sets_block_of_values_has_its_own_line() {
    let repo = set_with(
        "values: |\n  extra:\n  {{- range $k, $v := .labels }}\n    {{ $k }}: {{ $v }}\n  {{- end }}\n  \
         size: {{ .size }}\n  env: fixed\n  typo: 1",
    );
    assert_eq!(["size", "env"].map(|key| blamed(&repo, "set.yaml:prod", key)), ["set.yaml:9", "set.yaml:26"]);
    assert_eq!(findings(&repo), ["unused-value set.yaml:27"]);
}

#[test]
fn each_value_in_a_charts_block_of_values_has_its_own_line() {
    let repo = repo(&format!(
        "{CHART}#: apps/Chart.yaml\n{{apiVersion: v2, name: apps, version: 1.0.0}}\n\
         #: apps/values.yaml\nsize: 5\nmore: {{extra: {{a: 1, b: 2}}}}\n"
    ));
    let source = format!(
        "source:\n    repoURL: {URL}\n    path: web\n    helm:\n      values: |\n        \
         {{{{- toYaml .Values.more | nindent 8 }}}}\n        size: {{{{ .Values.size }}}}\n        env: fixed"
    );
    repo.write("apps/templates/app.yaml", with_spec("web", &source));
    assert_eq!(
        ["size", "env"].map(|key| blamed(&repo, "apps:web", key)),
        ["apps/values.yaml:1", "apps/templates/app.yaml:14"]
    );
}

#[test]
fn a_null_in_a_sets_values_deletes_no_default() {
    let repo = set_with("valuesObject: {env: null}");
    assert_eq!(texts(&repo, "set.yaml:prod", "/data/env"), ["x"]);
}

#[test]
fn a_parameter_that_is_a_whole_string_counts_as_used_there() {
    let repo = set_with("releaseName: web");
    let variables = repo.run("vars set.yaml:ApplicationSet/s --format json").json();
    let name = variables.as_array().unwrap().iter().find(|variable| variable["name"] == "name").unwrap();
    assert_eq!((&name["status"], &name["uses"][0]["line"]), (&"resolved".into(), &12.into()));
}

#[test]
fn a_bare_off_stays_a_string_through_kustomize_and_through_a_sets_template() {
    let repo = set_with("valuesObject: {env: '{{ \"off\" }}'}");
    assert_eq!(texts(&repo, "set.yaml:prod", "/data/env"), ["off"]);

    repo.write("apps/web.yaml", application("web", "path: web, helm: {valuesObject: {env: off}}"));
    assert_eq!(texts(&repo, "apps/web.yaml:web", "/data/env"), ["false"]);
    repo.write("apps/kustomization.yaml", "resources: [web.yaml]\n");
    assert_eq!(texts(&repo, "apps:web", "/data/env"), ["off"]);
}

#[test]
fn set_edits_a_sets_row_and_an_applications_own_value() {
    let repo = set_with("valuesObject: {env: 'size-{{ .size }}'}");
    repo.edit("set.yaml", "size: 5", "size: big");
    repo.write("more/web.yaml", application("web", "path: web, helm: {valuesObject: {env: a}}"));
    repo.run("set set.yaml:prod ConfigMap/map data.env size-small --write").success();
    assert!(repo.read("set.yaml").contains("size: small"));
    repo.run("set more:@plain Application/web spec.source.helm.valuesObject.env b --write").success();
    assert_eq!(texts(&repo, "more/web.yaml:web", "/data/env"), ["b"]);
}
