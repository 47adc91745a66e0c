//! Validation, the matrix, effects and edits, through Applications and their charts.

use super::*;

const CHART: &str = "#: web/Chart.yaml\n{apiVersion: v2, name: web, version: 1.0.0}\n#: web/values.yaml\nreplicas: 1\ntag: old\n\
    #: web/templates/web.yaml\napiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec:\n  replicas: {{ .Values.replicas }}\n  \
    selector: {matchLabels: {app: web}}\n  template:\n    metadata: {labels: {app: web}}\n    spec:\n      containers:\n      \
    - name: web\n        image: web:{{ .Values.tag }}\n";

fn on(cluster: &str, name: &str, source: &str) -> String {
    application(name, source).replace("name: in-cluster", &format!("name: {cluster}"))
}

/// The lines that `set` adds, each with its file.
fn added(repo: &Repo, arguments: &str) -> String {
    let patch = repo.run(&format!("set {arguments}")).success();
    let lines = patch.lines().filter_map(|line| line.strip_prefix("+++ b/").or(line.strip_prefix('+')));
    Vec::from_iter(lines.map(str::trim)).join(" ")
}

#[test]
fn set_gives_a_chart_its_value_where_that_target_keeps_its_values() {
    let repo = repo(CHART);
    repo.write("web/values-prod.yaml", "tag: new\n");
    repo.write("envs/empty.yaml", "");
    repo.write("a.yaml", on("a", "a", "path: web, helm: {valueFiles: [values-prod.yaml]}"));
    repo.write("b.yaml", on("b", "b", "path: web"));
    repo.write("c.yaml", on("c", "c", "path: web, helm: {values: 'tag: mine'}"));
    repo.write("d.yaml", on("d", "d", "path: web, helm: {valueFiles: [../envs/empty.yaml]}"));
    repo.write("e.yaml", with_spec("e", &format!("sources: [{{repoURL: '{URL}', path: web}}]")));
    repo.write("kustomization.yaml", "helmGlobals: {chartHome: .}\nhelmCharts:\n- name: web\n");
    let set = |target| added(&repo, &format!("{target} Deployment/web spec.replicas 4"));

    assert_eq!(set("web:values-prod.yaml"), "web/values-prod.yaml replicas: 4");
    assert_eq!(set("a.yaml:a"), "web/values-prod.yaml replicas: 4");
    assert_says(&set("b.yaml:b"), &["b.yaml", "valuesObject: {replicas: 4}"]);
    assert_says(&set("c.yaml:c"), &["c.yaml", "parameters: [{name: replicas, value: \"4\"}]"]);
    assert_eq!(set("d.yaml:d"), "envs/empty.yaml replicas: 4");
    assert_says(&set("e.yaml:e"), &["e.yaml", "valuesObject: {replicas: 4}"]);
    assert_eq!(set("."), "kustomization.yaml valuesInline: replicas: 4");
}

#[test]
fn set_edits_the_plain_folder_that_only_this_application_deploys() {
    let repo = repo("");
    repo.write("m/settings.yaml", config_map("settings") + "data:\n  mode: slow\n");
    repo.write("a.yaml", application("a", "path: m"));
    assert_eq!(added(&repo, "a.yaml:a ConfigMap/settings data.mode fast"), "m/settings.yaml mode: fast");
}

#[test]
fn a_value_is_compared_traced_and_validated_through_a_chart() {
    let repo = repo(CHART);
    repo.write("envs/b.yaml", "tag: new\nreplicas: many\n");
    repo.write("apps/a.yaml", on("a", "a", "path: web"));
    repo.write("apps/b.yaml", on("b", "b", "path: web, helm: {valueFiles: [../envs/b.yaml]}"));
    assert!(findings(&repo).contains(&"schema-invalid-value envs/b.yaml:2".to_owned()), "{:?}", findings(&repo));
    assert_says(&repo.run("matrix apps").success(), &["containers[web].image", "web:old", "web:new"]);
    assert_says(
        &repo.run("effects web/values.yaml:2").success(),
        &["apps/a.yaml:a", "wins", "overridden by envs/b.yaml:1"],
    );
}

#[test]
fn references_and_crds_are_looked_up_in_the_cluster_that_an_application_goes_to() {
    let repo = repo(
        "#: user/pod.yaml\napiVersion: v1\nkind: Pod\nmetadata: {name: p}\nspec:\n  containers:\n  - name: c\n    image: i\n    \
         envFrom: [{configMapRef: {name: setings}}]\n#: user/widget.yaml\napiVersion: x.example/v1\nkind: Widget\n\
         metadata: {name: w}\nspec: {size: 1}\n",
    );
    let crd = |field: &str| {
        format!(
            "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {{name: widgets.x.example}}\n\
             spec:\n  group: x.example\n  scope: Namespaced\n  names: {{kind: Widget, plural: widgets}}\n  versions:\n  - name: v1\n    \
             served: true\n    storage: true\n    schema: {{openAPIV3Schema: {{type: object, properties: {{spec: \
             {{type: object, properties: {{{field}: {{type: integer}}}}}}}}}}}}\n"
        )
    };
    repo.write("strict/all.yaml", crd("count") + "---\n" + &config_map("settings"));
    repo.write("loose/all.yaml", crd("size"));
    repo.write("strict.yaml", on("one", "strict", "path: strict"));
    repo.write("loose.yaml", on("two", "loose", "path: loose"));

    let findings = |repo: &Repo| {
        let found = repo.run("check --format json").json();
        let own =
            found.as_array().unwrap().iter().filter(|found| found["targets"].to_string().contains("user.yaml:user"));
        Vec::from_iter(
            own.map(|found| format!("{} {}:{}", found["code"], found["file"], found["line"]).replace('"', "")),
        )
    };

    repo.write("user.yaml", on("one", "user", "path: user"));
    assert_eq!(findings(&repo), ["dangling-reference user/pod.yaml:8", "schema-unknown-field user/widget.yaml:4"]);
    repo.write("user.yaml", on("two", "user", "path: user"));
    assert_eq!(findings(&repo), [""; 0]);
}

#[test]
fn a_chart_is_judged_with_the_values_that_finish_it() {
    let repo = repo(&CHART.replace("replicas: 1", "replicas: unset"));
    assert_eq!(findings(&repo), ["schema-invalid-value web/values.yaml:1"]);
    repo.write("web/values-prod.yaml", "replicas: 2\n");
    assert_eq!(findings(&repo), [""; 0]);
}

#[test]
fn set_changes_the_line_that_an_application_or_its_cluster_already_has() {
    let repo = repo(CHART);
    repo.write("apps/a.yaml", application("a", "path: web, helm: {valuesObject: {replicas: 2}}"));
    repo.write("apps/b.yaml", application("b", "path: web, helm: {parameters: [{name: replicas, value: '3'}]}"));
    assert_says(&added(&repo, "apps/a.yaml:a Deployment/web spec.replicas 9"), &["{replicas: 9}"]);
    assert_says(&added(&repo, "apps/b.yaml:b Deployment/web spec.replicas 9"), &["value: '9'"]);
    assert_says(
        &added(&repo, "apps/a.yaml:a Deployment/web spec.template.spec.containers[0].image web:new"),
        &["tag: new"],
    );

    let example = Repo::example("argo");
    let edit = added(&example, "root.yaml:cache-prod-eu StatefulSet/cache spec.replicas 7");
    assert_eq!(edit, "argocd/clusters.yaml cache-replicas: \"7\"");
}

#[test]
fn the_matrix_of_a_root_has_a_column_for_each_cluster() {
    let matrix = Repo::example("argo").run("matrix .").success();
    assert_eq!(Vec::from_iter(matrix.lines().next().unwrap().split_whitespace()), ["prod-eu", "staging-eu"]);
}

#[test]
fn a_broken_file_makes_no_new_targets_of_its_neighbours() {
    let repo = Repo::example("argo");
    repo.commit();
    repo.edit("argocd/cache.yaml", "  generators:", "   generators:");
    let review = repo.run("diff --ref HEAD").stdout;
    assert!(review.contains("blocked") && !review.contains("added"), "{review}");
    assert_says(&repo.run("effects charts/cache/Chart.yaml").stderr, &["may read it too"]);
}
