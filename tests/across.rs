//! `matrix`, `effects`, `find`, `set` and `promote`, as users run them.

mod common;

use common::Repo;
use serde_json::{Value, json};

const IMAGE: &str = "spec.template.spec.containers[name=web].image";

fn shop() -> Repo {
    let repo = Repo::example("shop");
    repo.commit();
    repo
}

/// Some keys of each element, joined by spaces.
fn listed(elements: &Value, keys: &[&str]) -> Vec<String> {
    let spell = |element: &Value| Vec::from_iter(keys.iter().map(|key| element[key].to_string())).join(" ");
    elements.as_array().unwrap().iter().map(|element| spell(element).replace('"', "")).collect()
}

/// The lines that a command's patch adds and removes, after git has applied it.
fn applied(repo: &Repo, arguments: &str) -> Vec<String> {
    let patch = repo.run(arguments).success();
    repo.write("../edit.patch", &patch);
    repo.git("apply ../edit.patch");
    let changed = patch
        .lines()
        .filter(|line| line.starts_with(['+', '-']) && !line.starts_with("+++") && !line.starts_with("--- "));
    changed.map(String::from).collect()
}

/// Each changed field since the commit, as `target object field`.
fn changes(repo: &Repo) -> Vec<String> {
    let mut all = Vec::new();
    for object in repo.run("diff --ref HEAD --format json").json().as_array().unwrap() {
        let start = format!("{} {}", object["target"], object["object"]).replace('"', "");
        all.extend(listed(&object["fields"], &["field"]).iter().map(|field| format!("{start} {field}")));
    }
    all
}

#[test]
fn the_matrix_lists_what_differs_and_hides_what_a_rename_explains() {
    let repo = shop();
    let rows = repo.run("matrix overlays --format json").json();
    let row = |object: &str, field: Value| {
        let row = rows.as_array().unwrap().iter().find(|row| row["object"] == object && row["field"] == field);
        listed(&row.unwrap()["values"], &["target", "value", "file", "local"])
    };
    assert_eq!(
        row("Deployment/web", json!("spec.replicas")),
        [
            "overlays/preview 1 base/web.yaml false",
            "overlays/prod 5 overlays/prod/kustomization.yaml true",
            "overlays/staging 1 base/web.yaml false"
        ]
    );
    assert_eq!(row("Ingress/web", Value::Null)[0], "overlays/preview null null false");
    assert!(!listed(&rows, &["field"]).contains(&"metadata.name".into()));
    assert!(
        listed(&repo.run("matrix overlays --all --format json").json(), &["field"]).contains(&"metadata.name".into())
    );
    assert_eq!(repo.run("matrix overlays/prod --format json").json(), rows);

    let one = repo.run("matrix overlays/staging overlays/prod --object Deployment/prod-web --field spec.replicas");
    assert_eq!(
        one.success(),
        "                               staging  prod\nDeployment/web  spec.replicas  1        5\n"
    );
    assert!(
        repo.run("matrix overlays --format markdown").success().contains("| `spec.replicas` | `1` | **`5`** | `1` |")
    );
    assert!(repo.run("matrix overlays --object Deployment/wbe").refusal().contains("nearest"));
}

#[test]
fn a_target_that_does_not_render_is_unknown_and_not_absent() {
    let repo = shop();
    repo.edit("overlays/staging/kustomization.yaml", "../../base", "../../base\n- missing.yaml");
    let run = repo.run("matrix overlays --object Deployment/web --field spec.replicas");
    assert_eq!((run.code, run.stdout.trim_end().chars().last()), (Some(1), Some('?')));
    assert!(run.stderr.contains("overlays/staging did not render"));
}

#[test]
fn a_line_wins_in_some_targets_and_is_overridden_in_others() {
    let repo = shop();
    let effects = |place: &str| {
        listed(
            &repo.run(&format!("effects {place} --format json")).json(),
            &["target", "value", "status", "file", "line"],
        )
    };
    assert_eq!(
        effects("base/web.yaml:6"),
        [
            "overlays/preview 1 wins base/web.yaml 6",
            "overlays/prod 5 overridden overlays/prod/kustomization.yaml 16",
            "overlays/staging 1 wins base/web.yaml 6"
        ]
    );
    let probe = repo.read("base/web.yaml").lines().position(|line| line.contains("path: /")).unwrap() + 1;
    assert!(
        effects(&format!("base/web.yaml:{probe}"))[0].starts_with("overlays/preview null overridden overlays/preview/")
    );
    assert!(repo.run("effects base/web.yaml:999").refusal().contains("has no line 999"));
    assert!(repo.run("effects README.md").stderr.contains("no deployed target that rendered reads"));
}

#[test]
fn an_entry_decides_what_it_brings_in_and_what_its_component_writes() {
    let repo = Repo::new(
        "#: base/kustomization.yaml\nresources:\n- web.yaml\nimages:\n- name: web\n  newName: shop/web\n  newTag: v1\n\
         #: base/web.yaml\napiVersion: v1\nkind: Pod\nmetadata: {name: web}\nspec: {containers: [{name: web, image: web}]}\n\
         #: tier/kustomization.yaml\nkind: Component\ncommonAnnotations: {tier: gold}\n\
         #: a/kustomization.yaml\nresources:\n- ../base\ncomponents:\n- ../tier\nnamePrefix: a-\n\
         #: b/kustomization.yaml\nresources: [../base]\nnamePrefix: b-\n\
         #: all/top/kustomization.yaml\nresources:\n- ../../a\n- ../../b\nimages: [{name: shop/web, newTag: v2}]\n",
    );
    let effects = |place: &str| {
        listed(&repo.run(&format!("effects {place} --format json")).json(), &["object", "field", "value", "status"])
    };
    assert_eq!(effects("base/kustomization.yaml:2"), ["Pod/a-web  true wins", "Pod/b-web  true wins"]);
    assert_eq!(effects("a/kustomization.yaml:2"), ["Pod/a-web  true wins"]);
    assert_eq!(effects("all/top/kustomization.yaml:3"), ["Pod/b-web  true wins"]);
    assert_eq!(effects("a/kustomization.yaml:4"), ["Pod/a-web metadata.annotations.tier gold wins"]);
    assert!(repo.run("effects a/kustomization.yaml:2").success().contains("(included)"));

    let image = "Pod/a-web spec.containers[name=web].image shop/web:v2";
    assert_eq!(effects("base/kustomization.yaml:5")[0], format!("{image} wins"));
    assert_eq!(effects("base/kustomization.yaml:6")[0], format!("{image} overridden"));
}

#[test]
fn a_field_can_be_typed_as_the_matrix_prints_it() {
    let repo = shop();
    for command in [
        "why overlays/prod Deployment/web FIELD",
        "matrix overlays --field FIELD",
        "matrix overlays --object Deployment/web --field FIELD",
        "set overlays/prod Deployment/web FIELD shop/web:2",
        "promote overlays/staging overlays/prod --object Deployment/web --field FIELD",
    ] {
        let with = |field: &str| repo.run(&command.replace("FIELD", field)).success();
        assert_eq!(with("containers[web].image"), with(IMAGE), "{command}");
    }
}

#[test]
fn a_text_is_found_where_it_is_deployed_and_a_secret_is_not() {
    let repo = shop();
    let found = repo.run("find shop/web:1.4.2 --format json").json();
    assert_eq!(
        listed(&found, &["target", "field", "file", "line"]),
        [format!("overlays/prod {IMAGE} overlays/prod/kustomization.yaml 20")]
    );
    for overlay in ["a", "b"] {
        let secret = format!(
            "apiVersion: v1\nkind: Secret\nmetadata: {{name: s}}\nstringData:\n  key: hunter-{overlay}\n  other: x\n"
        );
        repo.write(&format!("keys/{overlay}/secret.yaml"), secret);
        repo.write(&format!("keys/{overlay}/kustomization.yaml"), "resources: [secret.yaml]\n");
    }
    assert_eq!(repo.run("find hunter --format json").json(), json!([]));
    assert_eq!(repo.run("find hunter --reveal --format json").json().as_array().unwrap().len(), 2);
    for command in [
        "matrix keys",
        "effects keys/a/secret.yaml",
        "find stringData",
        "set keys/a Secret/s stringData.other hunter-c",
    ] {
        let shown = repo.run(command).success();
        assert!(shown.contains("••••••") && !shown.contains("hunter"), "{shown}");
    }
}

#[test]
fn set_writes_what_a_person_would() {
    let set = |arguments: &str| applied(&shop(), &format!("set overlays/{arguments}"));
    assert_eq!(set("prod Deployment/web spec.replicas 7"), ["-  count: 5", "+  count: 7"]);
    assert_eq!(set("staging Deployment/web spec.replicas 2"), ["+", "+replicas:", "+- name: web", "+  count: 2"]);
    assert_eq!(set(&format!("prod Deployment/web {IMAGE} shop/web:1.10")), ["-  newTag: 1.4.2", "+  newTag: \"1.10\""]);
    assert_eq!(
        set(&format!("preview Deployment/web {IMAGE} shop/web:v2")),
        ["+", "+images:", "+- name: shop/web", "+  newTag: v2"]
    );
    assert_eq!(set("staging ConfigMap/settings data.LOG_LEVEL warn"), ["-  - LOG_LEVEL=debug", "+  - LOG_LEVEL=warn"]);
    assert_eq!(set("staging ConfigMap/settings data.NEW 5"), ["+  - NEW=5"]);
    assert_eq!(
        set("preview Deployment/web spec.minReadySeconds 5"),
        ["+    - op: add", "+      path: /spec/minReadySeconds", "+      value: 5"]
    );
    assert!(set("prod Service/web metadata.labels.tier 5").contains(&"+    tier: \"5\"".into()));
}

#[test]
fn set_changes_one_field_of_one_target_whatever_the_value_holds() {
    let repo = shop();
    let value = "a: [b, '*c'] # d\n---\n$(E) \"f\"";
    let run = repo
        .overlens()
        .args(["set", "overlays/staging", "Service/web", "metadata.annotations.note", value, "--write"])
        .output();
    assert!(run.unwrap().status.success());
    assert_eq!(changes(&repo).len(), 1);
    assert_eq!(
        repo.run("why overlays/staging Service/web metadata.annotations.note --format json").json()[0]["value"],
        value
    );
}

#[test]
fn set_refuses_with_its_reason_and_writes_nothing() {
    let repo = shop();
    let refusal = repo.run("set overlays/prod Deployment/web spec.replicas.x 1 --write").refusal();
    assert!(refusal.contains("cannot have a field"), "{refusal}");
    let refusal = repo.run("set overlays/prod ConfigMap/settings metadata.name plain --write").refusal();
    assert!(refusal.contains("no edit gives") && refusal.contains("hint: an edit that"), "{refusal}");
    assert_eq!(repo.git("status --short"), "");
}

#[cfg(unix)]
#[test]
fn a_written_file_keeps_its_mode_its_mark_and_its_line_ends() {
    use std::os::unix::fs::PermissionsExt;
    let repo = shop();
    let name = "overlays/staging/kustomization.yaml";
    let before = format!("\u{feff}{}", repo.read(name).replace('\n', "\r\n"));
    repo.write_program(name, &before);
    repo.run("set overlays/staging Deployment/web spec.replicas 2 --write").success();
    assert_eq!(repo.read(name), before + "\r\nreplicas:\r\n- name: web\r\n  count: 2\r\n");
    assert_eq!(std::fs::metadata(repo.root.join(name)).unwrap().permissions().mode() & 0o777, 0o755);
}

#[test]
fn promote_carries_values_over_and_leaves_names_alone() {
    let repo = shop();
    let one =
        applied(&repo, &format!("promote overlays/staging overlays/prod --object Deployment/web --field {IMAGE}"));
    assert_eq!(one, ["-  newTag: 1.4.2", "+  newTag: 1.5.0-rc.1"]);
    repo.commit();
    for to in ["overlays/preview", "overlays/staging"] {
        repo.run(&format!("promote overlays/prod {to} --object Deployment/web --write")).success();
        assert_eq!(
            repo.run(&format!("matrix overlays/prod {to} --object Deployment/web --format json")).json(),
            json!([])
        );
    }
    assert!(repo.run("build overlays/staging").success().contains("--api=http://staging-api:8080"));
    assert!(changes(&repo).iter().all(|change| !change.starts_with("overlays/prod") && change.contains("web")));
}

#[test]
fn set_says_what_the_cluster_would_refuse() {
    let run = shop().run("set overlays/prod Deployment/web spec.replicas 5x");
    assert!(run.stderr.contains("the cluster would refuse it"), "{}", run.stderr);
}

#[test]
fn set_rewrites_the_values_of_flux_objects_under_any_spelling_of_their_target() {
    let repo = Repo::example("flux");
    let patch =
        |arguments: &str| repo.run(&format!("set fleet/clusters/production:{arguments} --source shop=shop")).success();
    assert!(patch("cache StatefulSet/cache spec.replicas 9").contains("\n+    replicas: 9\n"));
    assert!(patch("apps Deployment/web spec.replicas 9").contains("\n+      REPLICAS: \"9\"\n"));
}

#[test]
fn a_matrix_does_not_call_targets_equal_that_it_has_not_seen() {
    let matrix = Repo::example("flux").run("matrix fleet/clusters --format markdown").stdout;
    assert!(matrix.contains("2 targets did not render"), "{matrix}");
}

#[test]
fn a_text_of_several_lines_is_set_in_a_file_with_no_last_line_break() {
    let repo = Repo::new("#: base/kustomization.yaml\nconfigMapGenerator: [{name: c, literals: [a=old]}]\n");
    repo.write("prod/kustomization.yaml", "resources:\n- ../base");
    let set = ["set", "prod", "ConfigMap/c", "data.a", "one\ntwo\n", "--write"];
    common::Run::of(repo.overlens().args(set)).success();
    assert_eq!(repo.run("build prod --format json").json()[0]["data"]["a"], "one\ntwo\n");
}

#[test]
fn set_edits_an_overlay_that_flux_deploys_through_a_composed_source() {
    let repo = Repo::new(
        "#: apps/prod/kustomization.yaml\nconfigMapGenerator: [{name: c, literals: [a=old]}]\n\
         #: cluster/all.yaml\napiVersion: source.extensions.fluxcd.io/v1beta1\nkind: ArtifactGenerator\n\
         metadata: {name: make, namespace: flux-system}\nspec:\n  \
         sources: [{alias: all, kind: GitRepository, name: flux-system}]\n  \
         artifacts: [{name: apps, copy: [{from: '@all/apps/**', to: '@artifact/'}]}]\n---\n\
         apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {name: apps, namespace: flux-system}\n\
         spec: {path: ./prod, sourceRef: {kind: ExternalArtifact, name: apps}}\n",
    );
    repo.run("set apps/prod ConfigMap/c data.a new --write").success();
    assert_eq!(repo.run("build cluster:apps --format json").json()[0]["data"]["a"], "new");
    let edit = repo.run("set cluster:apps ConfigMap/c data.a newer").success();
    assert!(edit.contains("+++ b/apps/prod/kustomization.yaml"), "{edit}");

    repo.write("cluster/flux-system/kustomization.yaml", "configMapGenerator: [{name: own, literals: [a=new]}]\n");
    assert_eq!(listed(&repo.run("find new --format json").json(), &["target"]), ["cluster:@flux", "cluster:apps"]);
}

#[test]
fn set_finds_the_value_of_a_chart_that_is_still_blank() {
    let repo = shop();
    repo.write("charts/search/values-dev.yaml", "replicaCount: 2\n");
    let set = |wish: &str| {
        repo.write("charts/search/values-dev.yaml", "replicaCount: 2\n");
        applied(&repo, &format!("set charts/search:values-dev.yaml Deployment/search {wish}"))
    };
    assert_eq!(set("containers[search].image registry.example/shop/search:v9"), ["+image:", "+  tag: v9"]);
    assert_eq!(set("containers[search].image other:v9"), ["+image:", "+  repository: other", "+  tag: v9"]);
    assert_eq!(set("spec.template.spec.nodeSelector.disk ssd"), ["+nodeSelector:", "+  disk: ssd"]);
    assert!(repo.run("effects charts/search/values.yaml:5").success().contains("values-dev.yaml"));
}

#[test]
fn objects_of_one_loop_are_told_apart_and_a_releases_name_is_not_promoted() {
    let workers = |release: &str, workers: &str| {
        format!(
            "#: {release}/kustomization.yaml\nhelmGlobals: {{chartHome: ..}}\nhelmCharts: [{{name: c, releaseName: {release}, valuesInline: {{workers: {workers}}}}}]\n"
        )
    };
    let repo = Repo::new(&format!(
        "#: c/Chart.yaml\n{{apiVersion: v2, name: c, version: 1.0.0}}\n#: c/values.yaml\nworkers: {{}}\n#: c/templates/a.yaml\n{}{}{}",
        "{{- range $name, $size := .Values.workers }}\n---\napiVersion: v1\nkind: ConfigMap\n\
         metadata:\n  name: {{ $.Release.Name }}-{{ $name }}\ndata:\n  size: {{ $size }}\n  of: {{ $.Release.Name }}\n{{- end }}\n",
        workers("dev", "{api: big, mailer: big}"),
        workers("prod", "{api: small, billing: small}")
    ));
    repo.commit();
    let flags = "--load-restrictor LoadRestrictionsNone";
    assert_eq!(
        listed(&repo.run(&format!("matrix dev prod --format json {flags}")).json(), &["object", "field"]),
        ["ConfigMap/dev-api data.size", "ConfigMap/dev-mailer null", "ConfigMap/prod-billing null"]
    );
    let promote = |name: &str| repo.run(&format!("promote dev prod --object ConfigMap/{name} --write {flags}"));
    assert!(promote("dev-mailer").refusal().contains("no counterpart"));
    promote("dev-api").success();
    assert!(
        repo.read("prod/kustomization.yaml").contains("releaseName: prod, valuesInline: {workers: {api: big, billing")
    );
}

#[test]
fn an_order_that_matters_is_a_difference_and_is_promoted() {
    let pod =
        |steps: &str| format!("apiVersion: v1\nkind: Pod\nmetadata: {{name: web}}\nspec:\n  initContainers:\n{steps}");
    let [wait, migrate] = ["  - {name: wait, image: a}\n", "  - {name: migrate, image: b}\n"];
    let repo = Repo::new(
        "#: one/kustomization.yaml\nresources: [pod.yaml]\n#: two/kustomization.yaml\nresources: [pod.yaml]\n",
    );
    repo.write("one/pod.yaml", pod(&[wait, migrate].concat()));
    repo.write("two/pod.yaml", pod(&[migrate, wait].concat()));
    assert!(repo.run("matrix one two").success().contains("initContainers"));

    repo.write("two/pod.yaml", pod(migrate));
    repo.run("promote one two --object Pod/web --write").success();
    assert_eq!(repo.run("build two").success(), repo.run("build one").success());
}

#[test]
fn set_says_when_it_adds_an_item() {
    let run = shop().run("set overlays/prod Deployment/web containers[wbe].image web:2");
    assert!(run.stderr.contains("it adds the new item wbe, beside web"), "{}", run.stderr);
}
