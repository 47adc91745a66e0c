//! Entries, Applications of Applications, and the answers along the whole chain.

use super::*;

#[test]
fn the_tree_leads_from_the_root_to_each_overlay_and_back() {
    let repo = Repo::example("argo");
    let expected = [
        "ApplicationSet/cache",
        "ApplicationSet/services",
        "cache-prod-eu",
        "cache-staging-eu",
        "root",
        "web-prod-eu",
        "web-staging-eu",
    ];
    assert_eq!(listed(&repo), expected.map(|name| format!("root.yaml:{name}")));
    assert_says(&repo.run("tree").success(), &["root.yaml:web-prod-eu  (argo, on prod-eu in shop-prod)"]);
    let tree = repo.run("tree --format json").json();
    let overlay = tree.as_array().unwrap().iter().find(|node| node["target"] == "services/web/prod").unwrap();
    assert_eq!(overlay["users"], serde_json::json!(["root.yaml:web-prod-eu"]));
    assert_eq!(findings(&repo), [""; 0]);
}

#[test]
fn why_leads_through_the_template_to_the_cluster_that_filled_it() {
    let repo = Repo::example("argo");
    let why = repo.run("why root.yaml:cache-prod-eu StatefulSet/cache spec.replicas").success();
    assert_says(
        &why,
        &["spec.replicas = 3", "charts/cache/values.yaml:1", "argocd/cache.yaml:23", "argocd/clusters.yaml:22"],
    );
    let why = repo.run("why root.yaml:web-prod-eu Deployment/web metadata.namespace").success();
    assert_says(&why, &["= shop-prod", "argocd/services.yaml:30", "argocd/clusters.yaml:20"]);

    let variables = repo.run("vars root.yaml:web-prod-eu --format json").json();
    let stage = variables.as_array().unwrap().iter().find(|it| it["name"] == "metadata.labels.stage").unwrap();
    assert_eq!((&stage["kind"], &stage["value"]), (&"generator-parameter".into(), &"prod".into()));
}

#[test]
fn why_leads_from_a_kustomize_override_to_its_row() {
    let repo = Repo::example("argo");
    repo.edit(
        "argocd/services.yaml",
        "      destination:",
        "        kustomize:\n          images: ['shop/web:{{ .metadata.labels.stage }}']\n      destination:",
    );
    let why = repo.run("why root.yaml:web-prod-eu Deployment/web spec.template.spec.containers[0].image").success();
    assert_says(&why, &["= shop/web:prod", "argocd/services.yaml:29", "argocd/clusters.yaml:20"]);
}

#[test]
fn a_review_shows_the_applications_that_come_and_go() {
    let repo = Repo::example("argo");
    repo.commit();
    repo.edit("argocd/clusters.yaml", "  name: staging-eu\n  server", "  name: staging-us\n  server");
    repo.edit("services/web/prod/kustomization.yaml", "count: 5", "count: 6");
    let changes = repo.run("diff --ref HEAD --format json").json();
    let line = |it: &Value| format!("{} {} {}", it["target"], it["change"], it["object"]).replace('"', "");
    let lines = changes.as_array().unwrap().iter().map(line).collect::<Vec<_>>().join("\n");
    assert_says(
        &lines,
        &[
            "root.yaml:web-prod-eu changed Deployment/web",
            "root.yaml:web-staging-eu removed Deployment/web",
            "root.yaml:web-staging-us added Deployment/web",
        ],
    );
    assert!(!lines.contains("cache-prod-eu"), "{lines}");
    assert_says(&repo.run("diff --ref HEAD --format markdown").success(), &["on prod-eu in shop-prod"]);

    repo.git("checkout -q .");
    repo.write("services/new/prod/kustomization.yaml", "configMapGenerator: [{name: new}]\n");
    let changes = repo.run("diff --ref HEAD --format json").json();
    let lines = changes.as_array().unwrap().iter().map(line).collect::<Vec<_>>().join("\n");
    assert_says(&lines, &["root.yaml:ApplicationSet/services added Application/new-prod-eu"]);
}

#[test]
fn an_application_that_comes_or_goes_is_blamed_on_its_row_its_label_or_its_selector() {
    let repo = Repo::example("argo");
    let elements = "- list:\n      elements:\n      - {a: x, b: p}\n      - {a: z, b: q}\n      - {a: x, b: q}\n    \
                    selector: {matchExpressions: [{key: a, operator: NotIn, values: [w]}]}";
    let template = "{metadata: {name: '{{a}}{{b}}'}, spec: {source: {repoURL: 'https://git.example/shop/platform.git', path: charts/cache}}}";
    let head = "apiVersion: argoproj.io/v1alpha1\nkind: ApplicationSet\nmetadata: {name: l}\nspec:\n  generators:";
    repo.write("list.yaml", format!("{head}\n  {elements}\n  template: {template}\n"));
    repo.commit();
    let staging = repo.read("argocd/clusters.yaml").split_inclusive("---\n").next().unwrap().to_owned();
    for (file, old, new, expected) in [
        ("argocd/clusters.yaml", "    stage: staging\n", "", ["cache-staging-eu 7", "web-staging-eu 7"].as_slice()),
        ("argocd/clusters.yaml", &staging, "", &["cache-staging-eu 11", "web-staging-eu 7"]),
        ("argocd/cache.yaml", "operator: Exists", "operator: In, values: [prod]", &["cache-staging-eu 10"]),
        ("list.yaml", "      - {a: z, b: q}\n", "", &["zq 9"]),
        ("list.yaml", "      - {a: x, b: q}\n", "", &["xq 10"]),
        ("list.yaml", "    selector", "      - {a: v, b: q}\n    selector", &["vq 11"]),
        ("list.yaml", "{a: z,", "{a: w,", &["zq 9"]),
        ("list.yaml", "[w]", "[z]", &["zq 11"]),
    ] {
        repo.edit(file, old, new);
        let changes = repo.run("diff --ref HEAD --format json").json();
        let mut blamed = Vec::new();
        for change in changes.as_array().unwrap() {
            if let Some(name) = change["object"].as_str().unwrap().strip_prefix("Application/") {
                assert_eq!(change["file"], file, "{change}");
                blamed.push(format!("{name} {}", change["line"]));
            }
        }
        assert_eq!(blamed, expected, "{old}");
        repo.git("checkout -q .");
    }
}

#[test]
fn an_application_that_moves_leaves_one_cluster_and_reaches_another() {
    let repo = repo("#: m/a.yaml\n{apiVersion: v1, kind: ConfigMap, metadata: {name: ports}, data: {9000: web}}\n");
    let utf16 = |text: String| Vec::from_iter(format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes));
    repo.write("app.yaml", utf16(application("web", "path: m")));
    repo.commit();
    assert_eq!(texts(&repo, "app.yaml:web", "/data/9000"), ["web"]);
    repo.write("app.yaml", application("web", "path: m").replace("in-cluster", "us"));
    let changes = repo.run("diff --ref HEAD --format json").json();
    let own = changes.as_array().unwrap().iter().filter(|change| change["object"] == "ConfigMap/ports");
    let moves = own.map(|change| format!("{} {}", change["change"], change["cluster"]).replace('"', ""));
    assert_eq!(Vec::from_iter(moves), ["removed in-cluster", "added us"]);
}

#[test]
fn applications_nest_manage_themselves_and_form_cycles() {
    let repo = repo("");
    repo.write("apps/root.yaml", application("root", "path: apps"));
    repo.write("apps/middle.yaml", application("middle", "path: middle"));
    repo.write(
        "middle/leaf.yaml",
        [application("leaf", "path: leaf"), application("back", "path: apps")].join("---\n"),
    );
    repo.write("leaf/a.yaml", config_map("a"));

    let entry = listed(&repo)[0].split(':').next().unwrap().to_owned();
    assert_eq!(listed(&repo), ["back", "leaf", "middle", "root"].map(|name| format!("{entry}:{name}")));
    for target in
        ["apps/root.yaml:leaf", "apps:leaf", "apps:@plain:leaf", "apps:Application/leaf", "apps/root.yaml:middle:leaf"]
    {
        assert_eq!(names(&repo, target), ["a"], "{target}");
    }
    assert_says(&repo.run("build apps:laef").refusal(), &["nothing in apps deploys laef", "did you mean apps:leaf"]);
}

#[test]
fn a_chart_that_deploys_renamed_copies_of_itself_is_stopped() {
    let repo = repo("#: c/Chart.yaml\n{apiVersion: v2, name: c, version: 1.0.0}\n");
    repo.write("c/templates/app.yaml", application("'{{ .Release.Name }}x'", "path: c"));
    assert_eq!(findings(&repo), ["cycle c/templates/app.yaml:1"]);
}

#[test]
fn an_overlay_or_a_charts_values_file_is_an_entry_and_its_base_is_none() {
    let repo = repo(
        "#: base/kustomization.yaml\nresources: [app.yaml]\n#: prod/kustomization.yaml\nresources: [../base]\nnamePrefix: prod-\n\
         #: c/Chart.yaml\n{apiVersion: v2, name: c, version: 1.0.0}\n#: c/values.yaml\nname: usual\n#: c/values-eu.yaml\nname: eu\n",
    );
    repo.write("base/app.yaml", application("web", "path: m"));
    repo.write("c/templates/app.yaml", application("'{{ .Values.name }}'", "path: m"));
    repo.write("m/a.yaml", config_map("a"));
    assert_eq!(listed(&repo), ["c:usual", "c:values-eu.yaml:eu", "prod:prod-web"]);
    assert_eq!(names(&repo, "c:values-eu.yaml:eu"), ["a"]);
}

#[test]
fn flux_keeps_a_short_name_that_an_application_shares() {
    let repo = repo(
        "#: c/flux.yaml\napiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {name: apps, namespace: flux-system}\n\
         spec: {path: flux, sourceRef: {kind: GitRepository, name: flux-system}}\n#: c/kustomization.yaml\nresources: [flux.yaml, argo.yaml]\n",
    );
    repo.write("c/argo.yaml", application("apps", "path: argo"));
    repo.write("flux/a.yaml", config_map("by-flux"));
    repo.write("argo/a.yaml", config_map("by-argo"));
    assert_eq!(listed(&repo), ["c:Application/apps"]);
    assert_eq!([names(&repo, "c:apps"), names(&repo, "c:Application/apps")], [["by-flux"], ["by-argo"]]);
}

#[test]
fn the_children_of_a_broken_parent_are_not_deleted() {
    let repo = Repo::example("argo");
    repo.commit();
    repo.edit("argocd/services.yaml", "  goTemplate: true", " goTemplate: true");
    let review = repo.run("diff --ref HEAD --format json");
    assert!(!review.stdout.contains("\"removed\""), "{}", review.stdout);
    assert_says(&repo.run("diff --ref HEAD").stdout, &["argocd/services.yaml:"]);
}

#[test]
fn files_as_people_save_them_give_the_same_applications() {
    let repo = Repo::example("argo");
    let clean = repo.run("build root.yaml:cache-prod-eu").success();
    for name in ["root.yaml", "argocd/cache.yaml", "argocd/clusters.yaml"] {
        repo.write(name, format!("\u{feff}{}\r\n\r\n", repo.read(name).replace('\n', "\r\n")));
    }
    assert_eq!(repo.run("build root.yaml:cache-prod-eu").success(), clean);
    assert_eq!(listed(&repo).len(), 7);
}
