use crate::*;

/// An App named `shop` in the namespace `team`, whose `fetch` key is on line 5.
pub fn app(spec: &str) -> String {
    let spec: String = spec.lines().map(|line| format!("  {line}\n")).collect();
    format!(
        "apiVersion: kappctrl.k14s.io/v1alpha1\nkind: App\nmetadata: {{name: shop, namespace: team}}\nspec:\n{spec}"
    )
}

fn kustomization(repo: &Repo, dir: &str) {
    repo.write(&format!("{dir}/kustomization.yaml"), "resources: [map.yaml]\n");
    repo.write(&format!("{dir}/map.yaml"), config_map("map"));
}

#[test]
fn an_inline_app_explains_a_field_from_before_its_last_step_down_to_the_line() {
    let repo = Repo::example("pipelines");
    let stages = [
        ".overlens.yaml:search:1",
        ".overlens.yaml:search:2",
        ".overlens.yaml:search",
        "app.yaml:library:1",
        "app.yaml:library",
        "search/chart",
    ];
    assert_eq!(listed(&repo), stages);
    let history = |field| steps(&repo, &format!("app.yaml:library Deployment/catalog {field}"));
    assert_eq!(history("spec.replicas"), ["defined app.yaml:20", "replicas app.yaml:37"]);
    assert_eq!(history("metadata.labels.team"), ["transform app.yaml:46"]);
    assert_says(&repo.run("diff app.yaml:library:1 app.yaml:library").success(), &["metadata.labels.team"]);
    assert_says(
        &repo.run("check").success(),
        &["the kustomize step is an extension", "the jsonnet step is an extension"],
    );
    assert_says(&repo.run("build app.yaml:library:3").refusal(), &["numbered 1 to 2"]);
    assert_says(&repo.run("build app.yaml:libary").refusal(), &["did you mean library?"]);
}

#[test]
fn a_source_is_a_mapped_folder_the_working_tree_or_a_download() {
    let repo = Repo::new("");
    kustomization(&repo, "deploy");
    repo.commit();
    let url = format!("file://{}", repo.root.display());
    let spec =
        format!("fetch:\n- git: {{url: '{url}', ref: origin/main, subPath: deploy}}\ntemplate:\n- kustomize: {{}}");
    repo.write("app.yaml", app(&spec));
    repo.edit("deploy/map.yaml", "name: map", "name: edited");

    assert_says(&repo.run("build app.yaml:shop").refusal(), &["fetch", "--source repo=DIR", "app.yaml:6"]);
    assert_eq!(names(&repo, "app.yaml:shop --source repo=."), ["edited"]);
    repo.run("fetch").success();
    assert_eq!(names(&repo, "app.yaml:shop"), ["map"]);
    repo.git(&format!("remote add origin {url}"));
    assert_eq!(steps(&repo, "app.yaml:shop ConfigMap/edited data.a"), ["defined deploy/map.yaml:6"]);
}

#[test]
fn several_entries_lie_side_by_side_and_nothing_outside_them_exists() {
    let repo = Repo::new("");
    kustomization(&repo, "base");
    let write = |base: &str, path: &str| {
        let inline = format!("- inline: {{paths: {{kustomization.yaml: 'resources: [{base}]'}}}}\n  path: {path}");
        let rest = "template:\n- kustomize: {path: top}\ndeploy:\n- kapp: {intoNs: moved}";
        repo.write(
            "app.yaml",
            app(&format!("fetch:\n- http: {{url: 'https://files.invalid/x.tgz'}}\n{inline}\n{rest}")),
        );
    };
    write("../0", "top");
    assert_eq!(
        steps(&repo, "app.yaml:shop ConfigMap/map metadata.namespace --source shop=base"),
        ["namespace app.yaml:12"]
    );
    for (base, path, said) in [
        ("../../base", "top", "does not exist"),
        ("../0", "0/top", "overlaps"),
        ("../0", "..", "below the template root"),
    ] {
        write(base, path);
        assert_says(&repo.run("build app.yaml:shop --source shop=base").refusal(), &[said]);
    }
}

#[test]
fn transforms_and_kustomize_follow_any_target_and_keep_its_histories() {
    let repo = Repo::example("jsonnet");
    repo.write("post/kustomization.yaml", "resources: [in.yaml]\nnameSuffix: -eu\n");
    repo.write(
        ".overlens.yaml",
        "pipelines:\n  eu:\n    from: environments/dev/main.jsonnet\n    steps:\n    - privateRegistry: eu.example\n\
         \x20   - kustomize: {path: post, input: in.yaml}\n    - labels: {region: eu}\n",
    );
    let history = |field| steps(&repo, &format!(".overlens.yaml:eu Deployment/orders-eu {field}"));
    assert_eq!(
        history("spec.template.spec.containers[0].image"),
        ["defined lib/bakery.libsonnet:28", "image .overlens.yaml:5"]
    );
    assert_eq!(history("metadata.name"), ["defined lib/bakery.libsonnet:6", "suffix post/kustomization.yaml:2"]);
    assert_eq!(history("metadata.labels.region"), ["label .overlens.yaml:7"]);
}

#[test]
fn a_faulty_pipeline_is_refused_at_its_line() {
    for (pipeline, said) in [
        ("{steps: [{kustomise: {}}]}", "did you mean `kustomize`?"),
        ("{steps: [{kustomize: {pth: a}}]}", "did you mean `path`?"),
        ("{steps: [{kustomize: {path: ../x}}]}", "leads out of"),
        ("{steps: []}", "at least one step"),
        ("{steps: [{namespace: a}]}", "no objects to change"),
        ("{steps: [{ytt: {paths: ['-']}}]}", "there is none"),
        ("{from: '.overlens.yaml:p:1', steps: [{namespace: a}]}", "starts from its own output"),
        ("{steps: [{kustomize: {path: base}}, {cue: {}}]}", "cannot follow a step that prints"),
        ("{steps: [{kustomize: {path: base, engine: kustomize3}}]}", "needs your consent"),
    ] {
        let repo = Repo::new(&format!("#: .overlens.yaml\npipelines:\n  p: {pipeline}\n"));
        kustomization(&repo, "base");
        assert_says(&repo.run("build .overlens.yaml:p").refusal(), &[said, ".overlens.yaml:2:"]);
    }
}

#[test]
fn a_file_from_a_secret_stays_masked() {
    let repo = Repo::new("");
    let spec = "fetch:\n- inline:\n    pathsFrom: [{secretRef: {name: keys}}]\n    paths:\n      \
                kustomization.yaml: 'configMapGenerator: [{name: c, files: [word]}]'\ntemplate: [{kustomize: {}}]";
    let secret = "{apiVersion: v1, kind: Secret, metadata: {name: keys}, stringData: {word: swordfish}}";
    repo.write("app.yaml", format!("{}---\n{secret}\n", app(spec)));
    let shown = |flag| repo.run(&format!("why app.yaml:shop {flag}")).success().contains("swordfish");
    assert_eq!((shown(""), shown("--reveal")), (false, true));
}

#[test]
fn values_from_a_secret_stay_masked_though_one_of_them_is_called_kind() {
    let repo = Repo::new("");
    let spec = "fetch:\n- inline:\n    pathsFrom: [{secretRef: {name: keys}}]\n    paths:\n      \
                kustomization.yaml: 'configMapGenerator: [{name: c, files: [values]}]'\ntemplate: [{kustomize: {}}]";
    let values = r#"{values: "kind: DaemonSet\npassword: swordfish\n"}"#;
    let secret = format!("{{apiVersion: v1, kind: Secret, metadata: {{name: keys}}, stringData: {values}}}");
    repo.write("app.yaml", format!("{}---\n{secret}\n", app(spec)));
    let shown = |flag| repo.run(&format!("why app.yaml:shop {flag}")).success().contains("swordfish");
    assert_eq!((shown(""), shown("--reveal")), (false, true));
}
