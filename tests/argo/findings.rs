//! What `check` finds. Each is a warning, so every `check` here passes.

use super::applications::CHART;
use super::sets::set;
use super::*;

#[test]
fn a_missing_path_or_values_file_stands_at_its_line() {
    let repo = repo(CHART);
    repo.write("a.yaml", application("a", "path: chrat"));
    repo.write("b.yaml", application("b", "path: chart, helm: {valueFiles: [value.yaml]}"));
    assert_eq!(findings(&repo), ["file-missing a.yaml:7", "file-missing b.yaml:7"]);
    assert_says(&repo.run("build a.yaml:a").refusal(), &["error", "did you mean chart"]);
}

#[test]
fn two_applications_of_one_name_are_found_in_files_parents_and_sets() {
    let repo = repo("#: m/.keep\n");
    repo.write("apps/a.yaml", application("web", "path: m"));
    repo.write("apps/b.yaml", application("web", "path: m"));
    assert_eq!(findings(&repo), ["duplicate-application apps/b.yaml:1", "duplicate-object apps/b.yaml:1"]);

    repo.write("apps/b.yaml", set("", "{list: {elements: [{id: web}, {id: x}, {id: x}]}}", "{{id}}"));
    assert_eq!(findings(&repo), ["duplicate-application apps/b.yaml:6", "duplicate-application apps/b.yaml:8"]);
}

#[test]
fn a_parameter_left_unfilled_is_found_in_both_forms() {
    let repo = repo("#: m/.keep\n");
    for (spec, name) in [("", "a-{{ids}}"), ("", "a-{{ .id }}"), ("goTemplate: true", "a-{{ .ids }}")] {
        repo.write("set.yaml", set(spec, "{list: {elements: [{id: a}]}}", name));
        assert!(findings(&repo).contains(&"unfilled-parameter set.yaml:8".into()), "{name}");
    }
}

#[test]
fn an_override_that_matches_nothing_is_found() {
    let repo = repo(&format!("{CHART}#: k/kustomization.yaml\nresources: [a.yaml]\n"));
    repo.edit("chart/templates/map.yaml", "toJson .Values", "toJson (list .Values.a .Values.b .Values.c .Values.d)");
    repo.write("k/a.yaml", config_map("a"));
    repo.write("a.yaml", application("a", "path: k, kustomize: {images: ['none:1']}"));
    repo.write("b.yaml", application("b", "path: chart, helm: {skipCrds: true, parameters: [{name: none, value: x}]}"));
    assert_eq!(findings(&repo), ["image-matches-nothing a.yaml:7", "unused-value b.yaml:7"]);
}

#[test]
fn one_object_may_have_two_owners_only_on_two_clusters() {
    let repo = repo("");
    repo.write("m/a.yaml", config_map("a"));
    repo.write("apps.yaml", [application("one", "path: m"), application("two", "path: m")].join("---\n"));
    assert_eq!(findings(&repo), ["shared-object m/a.yaml:1"]);
    // The local cluster has a name and an address.
    repo.edit("apps.yaml", "name: in-cluster", "server: 'https://kubernetes.default.svc'");
    assert_eq!(findings(&repo), ["shared-object m/a.yaml:1"]);
    repo.edit("apps.yaml", "name: in-cluster", "name: other");
    assert_eq!(findings(&repo), [""; 0]);
}

#[test]
fn a_project_forbids_sources_destinations_and_kinds() {
    let repo = repo("#: m/ns.yaml\n{apiVersion: v1, kind: Namespace, metadata: {name: shop}}\n");
    repo.write("m/a.yaml", config_map("a"));
    repo.write("app.yaml", application("web", "path: m"));
    let open = [
        "sourceRepos: ['https://git.example/*']",
        "destinations: [{server: '*', namespace: 'sh*'}]",
        "clusterResourceWhitelist: [{group: '', kind: Namespace}]",
        "description: shop",
    ];
    let with = |index: usize, line: &str| {
        let mut spec = open;
        spec[index] = line;
        let head = "apiVersion: argoproj.io/v1alpha1\nkind: AppProject\nmetadata: {name: default}";
        repo.write("project.yaml", format!("{head}\nspec: {{{}}}\n", spec.join(", ")));
        findings(&repo).concat().replace("project-forbids ", "")
    };
    assert_eq!(with(0, open[0]), "");
    assert_eq!(with(0, "sourceRepos: ['*', '!https://git.example/sh*']"), "app.yaml:7");
    assert_eq!(
        with(1, "destinations: [{server: '*', namespace: '*'}, {server: '*', namespace: '!shop'}]"),
        "app.yaml:6"
    );
    assert_eq!(with(1, "destinations: [{name: other, namespace: '*'}]"), "app.yaml:6");
    repo.write("m/b.yaml", config_map("b") + "  namespace: kube-system\n");
    assert_eq!(with(0, open[0]), "m/b.yaml:5");
    repo.write("m/b.yaml", "");
    assert_eq!(with(2, "clusterResourceWhitelist: []"), "m/ns.yaml:1");
    assert_eq!(with(3, "namespaceResourceBlacklist: [{group: '*', kind: ConfigMap}]"), "m/a.yaml:2");

    let head = "apiVersion: argoproj.io/v1alpha1\nkind: AppProject\nmetadata: {name: all}";
    repo.write("global.yaml", format!("{head}\nspec: {{{}}}\n", open[2]));
    repo.write("argocd/kustomization.yaml", "configMapGenerator: [{name: argocd-cm, files: [globalProjects]}]\n");
    for (operator, found) in [("DoesNotExist", ""), ("Exists", "m/ns.yaml:1")] {
        let selector = format!("{{matchExpressions: [{{key: alone, operator: {operator}}}]}}");
        repo.write("argocd/globalProjects", format!("- labelSelector: {selector}\n  projectName: all\n"));
        assert_eq!(with(2, "clusterResourceWhitelist: []"), found);
    }
}

#[test]
fn an_entry_without_a_generator_is_passed_over_with_a_warning() {
    let repo = repo("#: m/.keep\n");
    repo.write("set.yaml", set("", "{}, {list: {elements: [{id: x}]}}", "{{id}}"));
    assert_eq!(names(&repo, "set.yaml:x"), Vec::<String>::new());
    assert_eq!(findings(&repo), ["invalid-config set.yaml:5"]);
}

#[test]
fn a_failing_application_does_not_hide_the_names_of_clusters() {
    let repo = Repo::example("argo");
    repo.edit("argocd/clusters.yaml", "  name: staging-eu\n  server", "  name: cluster-7-north\n  server");
    repo.write("argocd/broken.yaml", application("broken", "path: nowhere").replace("shop.git", "shop/platform.git"));
    assert_says(&repo.run("tree").success(), &["root.yaml:web-cluster-7-north"]);
}

#[test]
fn a_key_that_a_generator_reads_from_a_values_file_is_in_use() {
    let repo = repo(
        "#: chart/Chart.yaml\n{apiVersion: v2, name: a, version: 1.0.0}\n#: envs/prod.yaml\ncluster: prod\nslip: 1\n\
         #: set.yaml\napiVersion: argoproj.io/v1alpha1\nkind: ApplicationSet\nmetadata: {name: web}\nspec:\n  \
         generators: [{git: {repoURL: '@URL', revision: HEAD, files: [{path: envs/*.yaml}]}}]\n  template:\n    \
         metadata: {name: '{{cluster}}'}\n    \
         spec: {destination: {name: in-cluster}, source: {repoURL: '@URL', path: chart, \
         helm: {valueFiles: [/envs/prod.yaml], valuesObject: {copy: '{{cluster}}'}}}}\n",
    );
    repo.write("chart/templates/a.yaml", config_map("a"));
    let findings = repo.run("check").stdout;
    let is_reported = |key: &str| findings.contains(&format!("no value {key}"));
    assert_eq!(["slip", "copy", "cluster"].map(is_reported), [true, true, false], "{findings}");
}

#[test]
fn a_misspelt_option_is_found_without_the_definition_of_applications() {
    let repo = repo("");
    let source = "repoURL: 'https://charts.example', chart: web, helm: {valuesFiles: [a.yaml], somethingNew: true}";
    repo.write("app.yaml", with_spec("web", &format!("sources: [{{{source}}}]")));
    let findings = repo.run("check").stdout;
    assert!(findings.contains("did you mean `valueFiles`?") && !findings.contains("`somethingNew`"), "{findings}");
}
