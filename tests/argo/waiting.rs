//! Applications and sets that wait, in a review.

use super::*;

const CHART: &str = "{repoURL: 'https://charts.example', chart: web, targetRevision: 1.0.0, helm: {valueFiles: [$own/values/NAME.yaml]}}";

fn remote(name: &str) -> String {
    with_spec(name, &format!("sources: [{}, {{repoURL: '{URL}', ref: own}}]", CHART.replace("NAME", name)))
}

fn unknown(repo: &Repo) -> Vec<String> {
    let changes = repo.run("diff --ref HEAD --format json").json();
    let unknown = changes.as_array().unwrap().iter().filter(|change| change["change"] == "unknown");
    unknown.map(|change| change["target"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn an_application_that_waits_is_reached_by_its_own_object_and_files_alone() {
    let repo = repo("#: values/one.yaml\na: 1\n#: values/two.yaml\na: 1\n");
    repo.write("apps.yaml", [remote("one"), remote("two")].join("---\n"));
    repo.commit();
    repo.edit("values/one.yaml", "1", "2");
    assert_eq!(unknown(&repo), ["apps.yaml:one"]);

    repo.git("checkout -q .");
    repo.write(
        "apps.yaml",
        ["# Moved.\n".into(), remote("two").replace("1.0.0", "1.1.0"), remote("one")].join("---\n"),
    );
    assert_eq!(unknown(&repo), ["apps.yaml:two"]);

    repo.git("checkout -q .");
    repo.git("rm -q values/two.yaml");
    assert!(repo.run("check").stdout.contains("values/two.yaml does not exist"));
}

#[test]
fn a_set_that_waits_for_clusters_is_reached_by_the_folders_that_its_template_names() {
    let repo = repo("");
    let template = format!(
        "{{metadata: {{name: '{{{{name}}}}'}}, spec: {{source: {{repoURL: '{URL}', path: 'web/{{{{name}}}}'}}}}}}"
    );
    repo.write(
        "set.yaml",
        format!(
            "apiVersion: argoproj.io/v1alpha1\nkind: ApplicationSet\nmetadata: {{name: web}}\n\
             spec: {{generators: [{{clusters: {{selector: {{matchLabels: {{a: b}}}}}}}}], template: {template}}}\n"
        ),
    );
    repo.write("web/prod/map.yaml", config_map("web"));
    repo.write("other/map.yaml", config_map("other"));
    repo.commit();
    repo.edit("other/map.yaml", "other", "another");
    assert_eq!(unknown(&repo), [""; 0]);
    repo.edit("web/prod/map.yaml", "web", "site");
    assert_eq!(unknown(&repo), ["set.yaml:ApplicationSet/web"]);
}
