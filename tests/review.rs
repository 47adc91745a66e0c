//! What a reviewer relies on: nothing unseen passes, a diff reads by its causes, and `check` can be adopted.

mod common;

use common::Repo;
use serde_json::{Value, json};

const CLAIM: &str = "spec:\n  accessModes: [ReadWriteOnce]\n  resources: {requests: {storage: 1Gi}}\n";

fn object(kind: &str, name: &str, rest: &str) -> String {
    format!("apiVersion: v1\nkind: {kind}\nmetadata:\n  name: {name}\n{rest}")
}

fn shop() -> Repo {
    let repo = Repo::new(
        "#: base/kustomization.yaml\nresources:\n- map.yaml\n- claim.yaml\n\
         #: prod/kustomization.yaml\nresources:\n- ../base\nnamePrefix: prod-\n\
         #: test/kustomization.yaml\nresources:\n- ../base\nnamePrefix: test-\n\
         #: other/kustomization.yaml\nresources:\n- map.yaml\n",
    );
    repo.write("base/map.yaml", object("ConfigMap", "map", "data:\n  a: one\n"));
    repo.write("base/claim.yaml", object("PersistentVolumeClaim", "data", CLAIM));
    repo.write("other/map.yaml", object("ConfigMap", "other", ""));
    repo.commit();
    repo
}

fn flux(name: &str, rest: &str) -> String {
    format!(
        "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {{name: {name}, namespace: flux-system}}\n\
         spec:\n  interval: 1h\n  prune: true\n  sourceRef: {{kind: GitRepository, name: flux-system}}\n  path: ./{name}\n{rest}"
    )
}

fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[track_caller]
fn assert_says(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "no `{part}` in:\n{text}"));
}

/// Some keys of each element of the JSON that a command prints.
fn rows(repo: &Repo, command: &str, keys: &[&str]) -> Vec<String> {
    let elements: Vec<Value> = serde_json::from_str(&repo.run(&format!("{command} --format json")).stdout).unwrap();
    let row = |element: &Value| keys.iter().map(|key| element[key].to_string().replace('"', "")).collect::<Vec<_>>();
    elements.iter().map(|element| row(element).join(" ")).collect()
}

fn findings(repo: &Repo, flags: &str) -> Vec<String> {
    rows(repo, &format!("check {flags}"), &["code", "file", "line"])
}

#[test]
fn a_waiting_target_that_would_read_a_changed_file_is_listed_first_and_fails_the_gate() {
    let repo = shop();
    let remote = "resources:\n- https://127.0.0.1:1/x.yaml\n";
    repo.write("remote/kustomization.yaml", format!("{remote}patches:\n- path: patch.yaml\n"));
    repo.write("remote/patch.yaml", object("ConfigMap", "x", "data: {memory: 4Gi}\n"));
    repo.write("untouched/kustomization.yaml", remote);
    repo.commit();
    assert_eq!(repo.run("diff --ref HEAD --exit-code").code, Some(0));

    repo.edit("remote/patch.yaml", "4Gi", "8Gi");
    assert_eq!(repo.run("diff --ref HEAD --exit-code").code, Some(3));
    repo.edit("other/map.yaml", "other\n", "other\ndata: {a: b}\n");
    let listed = rows(&repo, "diff --ref HEAD", &["target", "change", "targetChange"]);
    assert_eq!(listed, ["remote unknown waiting", "other changed changed"]);
    for format in ["text", "markdown"] {
        let shown = repo.run(&format!("diff --ref HEAD --format {format}")).success();
        assert!(shown.find("remote").unwrap() < shown.find("other").unwrap(), "{shown}");
        assert_says(&shown, &["6 targets: 1 unknown, 1 changed, 3 unchanged, 1 waiting"]);
    }
    assert_says(&repo.run("check").stderr, &["6 targets: 4 rendered, 2 waiting"]);
}

#[test]
fn the_children_of_a_broken_parent_are_blocked_and_not_deleted() {
    let repo = Repo::new("#: apps/kustomization.yaml\nresources: [ks.yaml]\n");
    repo.write("c/apps.yaml", flux("apps", ""));
    repo.write("apps/ks.yaml", flux("web", ""));
    repo.write("web/map.yaml", object("ConfigMap", "web", ""));
    repo.commit();
    repo.edit("apps/ks.yaml", "  prune", "   prune");
    let listed = rows(&repo, "diff --ref HEAD", &["target", "targetChange", "file", "line"]);
    assert_eq!(listed[0], "c:web blocked apps/ks.yaml 6");
    assert!(listed.iter().all(|row| !row.contains("deleted")), "{listed:?}");
    assert_says(&repo.run("build c:web").refusal(), &["which is broken", "apps/ks.yaml:6"]);

    repo.commit();
    repo.edit("apps/ks.yaml", "   prune", "  prune");
    assert!(rows(&repo, "diff --ref HEAD", &["target", "object"]).contains(&"c:web null".into()));
    assert!(!repo.run("diff --ref HEAD").success().contains("ConfigMap/web"));
}

#[test]
fn a_file_in_the_wrong_encoding_is_an_error_that_names_it() {
    let program = "{apiVersion: 'v1', kind: 'ConfigMap', metadata: {name: 'a'}, data: {t: importstr 'a.txt'}}";
    let channel = "manifests: [{version: 1.0.0}]\n";
    for (name, bytes, cause) in [
        ("a.jsonnet", utf16(program), "is saved as UTF-16"),
        ("a.jsonnet", format!("\u{feff}{program}").into_bytes(), "starts with a byte order mark"),
        ("a.txt", b"caf\xe9".to_vec(), "is not valid UTF-8"),
        ("channels/stable", utf16(channel), "is saved as UTF-16"),
        (".overlens.yaml", utf16("version: 1\n"), "is saved as UTF-16"),
    ] {
        let repo = Repo::new(&format!("#: a.jsonnet\n{program}\n#: a.txt\na\n#: channels/stable\n{channel}"));
        repo.write("channels/packages/web/1.0.0/map.yaml", object("ConfigMap", "web", ""));
        repo.commit();
        repo.write(name, bytes);
        let (check, diff) = (repo.run("check"), repo.run("diff --ref HEAD"));
        assert_eq!((check.code, diff.code), (Some(1), Some(1)), "{name}: {check:?} {diff:?}");
        assert_says(&check.stdout, &[&format!("{name} {cause}")]);
        assert!(!diff.stdout.contains("deleted"), "{}", diff.stdout);
    }
    let repo = shop();
    repo.write("other/map.yaml", utf16(&[object("ConfigMap", "a", ""), object("ConfigMap", "b", "")].join("---\n")));
    assert_eq!(findings(&repo, ""), ["dropped-documents other/map.yaml 6"]);
}

#[test]
fn an_edit_is_told_once_with_all_that_it_did() {
    let repo = shop();
    repo.edit("base/kustomization.yaml", "resources", "commonAnnotations:\n  team: web\nresources");
    let expected = "\
HEAD → working tree  4 targets: 3 changed, 1 unchanged
  prod  2 changed
  test  2 changed
  base  2 changed (base)
  1 target unchanged

base/kustomization.yaml:2  4 objects in 2 targets, and in 1 base
  │ team: web
  metadata.annotations.team  + web
    in ConfigMap/map, PersistentVolumeClaim/data
  reaches prod, test
";
    assert_eq!(repo.run("diff --ref HEAD --view causes").success(), expected);
    assert_says(
        &repo.run("diff --ref HEAD --format markdown").success(),
        &["`base/kustomization.yaml:2` 4 objects", "<details>"],
    );
}

#[test]
fn markdown_fits_a_comment_however_large_the_change() {
    let maps = |value: &str| {
        let map =
            |n: usize| object("ConfigMap", &format!("c{n}"), &format!("data:\n  key: {}\n", value.repeat(n % 90 + 1)));
        (0..1500).map(map).collect::<Vec<_>>().join("---\n")
    };
    let repo = Repo::new("#: kustomization.yaml\nresources: [all.yaml]\n");
    repo.write("all.yaml", maps("a"));
    repo.commit();
    repo.write("all.yaml", maps("b"));
    for view in ["causes", "fields"] {
        let shown = repo.run(&format!("diff --ref HEAD --format markdown --view {view}")).success();
        assert!((30_000..=65_000).contains(&shown.chars().count()), "{}", shown.len());
        assert!(shown.contains("left out") || shown.contains("leaves out"));
        assert_eq!(shown.matches("<details>").count(), shown.matches("</details>").count());
    }
}

#[test]
fn an_object_that_comes_or_goes_is_blamed_on_the_entry() {
    let repo = shop();
    let blame = || rows(&repo, "diff --ref HEAD prod", &["change", "object", "file", "line"]);
    repo.edit("base/kustomization.yaml", "- claim.yaml\n", "");
    assert_eq!(blame(), ["removed PersistentVolumeClaim/prod-data base/kustomization.yaml 3"]);
    repo.commit();
    repo.edit("prod/kustomization.yaml", "- ../base\n", "- ../base\n- ../other\n");
    assert_eq!(blame(), ["added ConfigMap/prod-other prod/kustomization.yaml 3"]);
    repo.commit();
    repo.edit("other/map.yaml", "other\n", &format!("other\n---\n{}", object("ConfigMap", "more", "")));
    assert_eq!(blame(), ["added ConfigMap/prod-more other/map.yaml 6"]);
}

#[test]
fn a_renamed_object_is_deleted_and_created() {
    let repo = shop();
    repo.edit("prod/kustomization.yaml", "prod-", "live-");
    let shown = repo.run("diff --ref HEAD").success();
    assert_says(
        &shown,
        &["± PersistentVolumeClaim/live-data  is created, and PersistentVolumeClaim/prod-data is deleted"],
    );
    assert_says(&repo.run("diff --ref HEAD --view causes").success(), &["2 recreated", "deleted and created anew"]);
    assert_eq!(repo.run("diff --ref HEAD --format json").json()[0]["recreated"]["object"], "ConfigMap/prod-map");
}

#[test]
fn only_the_findings_that_a_branch_adds_are_its_own() {
    let repo = shop();
    let dead = |name: &str| format!("- target: {{name: {name}}}\n  patch: '- {{op: remove, path: /a}}'\n");
    repo.edit("prod/kustomization.yaml", "prod-\n", &format!("prod-\npatches:\n{}", dead("old")));
    repo.commit();
    repo.edit("prod/kustomization.yaml", "patches:\n", &format!("patches:\n{}", dead("new")));
    assert_eq!(findings(&repo, "").len(), 2);
    assert_eq!(findings(&repo, "--ref HEAD"), ["patch-matches-nothing prod/kustomization.yaml 5"]);
    assert_says(
        &repo.run("diff --ref HEAD --format markdown").success(),
        &["1 new finding", "prod/kustomization.yaml:5"],
    );

    repo.edit("prod/kustomization.yaml", "{name: new}", "{name: new} # overlens: ignore patch-matches-nothing");
    assert_eq!(findings(&repo, ""), ["patch-matches-nothing prod/kustomization.yaml 7"]);
}

#[test]
fn fixtures_can_be_excluded_and_all_that_waits_is_one_finding() {
    let repo = shop();
    repo.write("tools/testdata/a/kustomization.yaml", "resources: [nowhere.yaml]\n");
    for name in ["a", "b"] {
        repo.write(&format!("{name}/kustomization.yaml"), format!("resources: ['https://127.0.0.1:1/{name}.yaml']\n"));
    }
    assert_eq!(repo.run("check").code, Some(1));
    for (settings, is_listed) in [("exclude: ['**/testdata']", false), ("check: {exclude: ['tools/**']}", true)] {
        repo.write(".overlens.yaml", settings);
        assert_eq!(rows(&repo, "check", &["code", "targets"]), ["not-fetched [a,b]"]);
        assert_eq!(repo.run("tree").success().contains("testdata"), is_listed);
    }
    repo.write(".overlens.yaml", "exclude: ['a[']");
    assert_says(&repo.run("check").stdout, &["this is no glob", ".overlens.yaml:1:11"]);
}

#[test]
fn a_mistyped_variable_is_a_finding_and_a_default_is_a_value() {
    let repo = Repo::new("");
    repo.write("c/app.yaml", flux("app", "  postBuild:\n    substitute:\n      CAPACTIY: 9Gi\n"));
    repo.write("app/map.yaml", object("ConfigMap", "app", "data:\n  size: ${CAPACITY:=5Gi}\n"));
    assert_eq!(findings(&repo, ""), ["unused-variable c/app.yaml 11"]);
    assert_says(&repo.run("check").stdout, &["did you mean CAPACITY?", "app/map.yaml:6"]);
    assert_says(&repo.run("vars c:app").success(), &["CAPACITY = 5Gi (default)"]);
}

#[test]
fn an_idle_entry_names_the_line_that_makes_it_so() {
    let repo = shop();
    repo.write(
        "base/job.yaml",
        object("Runner", "job", "spec:\n  runnerImage: shop/tool:1\n").replace("v1", "a.io/v1"),
    );
    repo.edit("base/kustomization.yaml", "- map.yaml", "- map.yaml\n- job.yaml");
    repo.write("prod/same.yaml", object("ConfigMap", "map", "data:\n  a: one\n"));
    let entries = "patches:\n- path: same.yaml\nimages:\n- {name: shop/tool, newTag: '2'}\nnamePrefix";
    repo.edit("prod/kustomization.yaml", "namePrefix", entries);
    let found = repo.run("check --format json").json();
    assert_eq!(found[0]["hints"][0], json!("base/map.yaml:6:6: already set here"));
    assert_says(&found[1]["hints"].to_string(), &["base/job.yaml:6:16", "kind: Runner", "path: spec/runnerImage"]);
}

#[test]
fn why_compares_a_text_line_by_line() {
    let repo = shop();
    let text = |word: &str| format!("data:\n  a: |\n    {}\n    level: {word}\n", "same ".repeat(30).trim());
    repo.write("base/map.yaml", object("ConfigMap", "map", &text("info")));
    repo.write("prod/patch.yaml", object("ConfigMap", "map", &text("debug")));
    repo.edit("prod/kustomization.yaml", "namePrefix", "patches:\n- path: patch.yaml\nnamePrefix");
    assert_says(&repo.run("why prod ConfigMap/map data.a").success(), &["- level: info", "+ level: debug"]);
}

#[test]
fn layers_that_double_at_each_level_are_refused_before_they_are_built() {
    let repo = shop();
    repo.write("l0/kustomization.yaml", "resources: [../other]\n");
    for level in 1..=30 {
        repo.write(&format!("l{level}/kustomization.yaml"), format!("resources: [../a{level}, ../b{level}]\n"));
        for side in ["a", "b"] {
            let text = format!("resources: [../l{}]\nnamePrefix: {side}\n", level - 1);
            repo.write(&format!("{side}{level}/kustomization.yaml"), text);
        }
    }
    assert_says(&repo.run("build l30").refusal(), &["at most", "included many times over"]);
}

#[test]
fn a_chart_that_does_not_render_is_news_only_once_a_change_reaches_it() {
    let repo = Repo::new("#: chart/Chart.yaml\napiVersion: v2\nname: chart\nversion: 1.0.0\n");
    repo.write("chart/templates/a.yaml", object("ConfigMap", "{{ required \"name it\" .Values.name }}", ""));
    repo.commit();
    assert_eq!(repo.run("diff --ref HEAD --exit-code --format json").json(), json!([]));

    repo.edit("chart/templates/a.yaml", "name it", "give it a name");
    assert_eq!(repo.run("diff --ref HEAD --format json").json()[0]["change"], "unknown");
    repo.edit("chart/templates/a.yaml", "required", "nonsense");
    assert_eq!(repo.run("diff --ref HEAD").code, Some(1));
}

fn release(name: &str, spec: &str) -> String {
    format!(
        "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {{name: {name}, namespace: shop}}\nspec:\n{spec}"
    )
}

#[test]
fn an_edit_to_one_app_leaves_the_waiting_releases_of_others_alone() {
    let repo = Repo::new("");
    for name in ["one", "two"] {
        repo.write(&format!("cluster/{name}.yaml"), flux(name, ""));
        let source = format!(
            "apiVersion: source.toolkit.fluxcd.io/v1\nkind: OCIRepository\nmetadata: {{name: {name}, namespace: shop}}\n\
             spec: {{interval: 1h, url: 'oci://registry.example/{name}', ref: {{tag: 1.0.0}}}}\n---\n"
        );
        let spec = format!("  interval: 1h\n  chartRef: {{kind: OCIRepository, name: {name}}}\n");
        repo.write(&format!("{name}/app.yaml"), source + &release(name, &spec));
    }
    repo.commit();
    repo.edit("one/app.yaml", "  interval: 1h\n", "  interval: 2h\n");
    let review = repo.run("diff --ref HEAD").stdout;
    assert_says(&review, &["unknown: 1 target", "HelmRelease/shop/one"]);
    assert!(!review.contains("HelmRelease/shop/two"), "{review}");
}

#[test]
fn a_secret_that_a_chart_makes_into_a_key_stays_masked() {
    let repo = Repo::new(
        "#: chart/Chart.yaml\n{apiVersion: v2, name: c, version: 1.0.0}\n\
         #: chart/templates/m.yaml\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: m}\ndata:\n  \
         {{ .Values.pw | b32enc | trimAll \"=\" }}: x\n  \
         a: {{ dict (b64enc .Values.pw) 1 | toJson | b64enc }}\n  \
         b: {{ dict (printf \"%x\" .Values.pw) 1 | keys | first | upper }}\n",
    );
    repo.write("cluster/apps.yaml", flux("apps", ""));
    let secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: s, namespace: shop}\nstringData: {values.yaml: 'pw: Zq7hunterAAA'}\n---\n";
    let spec = "  chart: {spec: {chart: chart, sourceRef: {kind: GitRepository, name: flux-system, namespace: flux-system}}}\n  \
                valuesFrom: [{kind: Secret, name: s}]\n";
    repo.write("apps/app.yaml", format!("{secret}{}", release("r", spec)));

    let built = repo.run("build cluster:r --format json").json();
    let data = built[0]["data"].as_object().unwrap();
    let key = data.keys().find(|key| key.len() > 1).unwrap();
    let shown = repo.run("why cluster:r").success();
    for made in [key, data["a"].as_str().unwrap(), data["b"].as_str().unwrap()] {
        assert!(!shown.contains(made), "{made} in:\n{shown}");
    }
}

#[test]
fn a_gate_on_risks_passes_a_refactoring_and_not_what_it_has_not_seen() {
    let repo = shop();
    let gate = || repo.run("diff --ref HEAD --fail-on deletes-data,immutable-field").code;
    let patch = "patches: [{target: {kind: PersistentVolumeClaim}, patch: '- {op: add, path: /spec/resources/requests/storage, value: 5Gi}'}]";
    for overlay in ["prod", "test"] {
        repo.edit(&format!("{overlay}/kustomization.yaml"), "namePrefix", &format!("{patch}\nnamePrefix"));
    }
    repo.commit();
    repo.edit("base/claim.yaml", "1Gi", "1Mi");
    assert_eq!(gate(), Some(0), "every overlay overrides the size");
    repo.git("checkout -q .");

    repo.git("mv prod production");
    assert_eq!(gate(), Some(0), "an overlay is renamed");
    repo.git("mv base common");
    for overlay in ["production", "test"] {
        repo.edit(&format!("{overlay}/kustomization.yaml"), "../base", "../common");
    }
    assert_eq!(gate(), Some(0), "a base is renamed");
    repo.git("rm -rqf test");
    assert_eq!(gate(), Some(3), "an overlay is deleted");

    repo.git("reset -q --hard");
    repo.edit("prod/kustomization.yaml", "- ../base", "- https://git.example/shop//base?ref=v1");
    assert_eq!(gate(), Some(3), "the overlay waits for a download");
}

#[test]
fn risks_follow_what_a_flux_kustomization_prunes_and_forces() {
    let risks = |spec: &str, edit: fn(&Repo)| {
        let repo = Repo::new("");
        repo.write("cluster/apps.yaml", flux("apps", "").replace("prune: true", spec));
        repo.write("cluster/other.yaml", flux("other", ""));
        repo.write("other/map.yaml", object("ConfigMap", "other", ""));
        repo.write("apps/claim.yaml", object("PersistentVolumeClaim", "data", CLAIM));
        repo.commit();
        edit(&repo);
        let fails = |code: &&str| repo.run(&format!("diff --ref HEAD --fail-on {code}")).code == Some(3);
        ["deletes-data", "immutable-field"].into_iter().filter(fails).collect::<Vec<_>>().join(" ")
    };
    let rename: fn(&Repo) = |repo| repo.edit("apps/claim.yaml", "name: data", "name: other");
    assert_eq!(risks("prune: true", rename), "deletes-data");
    assert_eq!(risks("prune: false", rename), "");

    let shrink: fn(&Repo) = |repo| repo.edit("apps/claim.yaml", "1Gi", "1Mi");
    assert_eq!(risks("prune: false", shrink), "immutable-field");
    assert_eq!(risks("prune: false\n  force: true", shrink), "deletes-data");

    let delete: fn(&Repo) = |repo| _ = repo.git("rm -q cluster/apps.yaml");
    assert_eq!(risks("prune: true", delete), "deletes-data");
    assert_eq!(risks("prune: false", delete), "");
    assert_eq!(risks("prune: true\n  deletionPolicy: Orphan", delete), "");
    assert_eq!(risks("prune: false\n  deletionPolicy: Delete", delete), "deletes-data");
}

#[test]
fn an_old_error_is_a_warning_where_it_hides_a_change() {
    let repo = shop();
    repo.edit("other/kustomization.yaml", "- map.yaml", "- map.yaml\n- missing.yaml");
    repo.commit();
    repo.edit("base/map.yaml", "one", "two");
    assert_eq!(findings(&repo, "--ref HEAD"), [""; 0]);
    repo.edit("other/map.yaml", "other", "another");
    assert_eq!(rows(&repo, "check --ref HEAD", &["severity", "code"]), ["warning file-missing"]);
}

#[test]
fn the_new_one_of_two_equal_findings_and_a_deleted_line_of_a_text_are_named() {
    let repo = shop();
    let maps = |first: &str| [object("ConfigMap", "a", first), object("ConfigMap", "b", "dat: {}\n")].join("---\n");
    repo.write("other/map.yaml", maps(""));
    repo.edit("base/map.yaml", "a: one", "a: |\n    one\n    two\n    three");
    repo.commit();
    repo.write("other/map.yaml", maps("dat: {}\n"));
    assert_eq!(findings(&repo, "--ref HEAD"), ["schema-unknown-field other/map.yaml 5"]);
    repo.edit("base/map.yaml", "    two\n", "");
    assert_says(&repo.run("diff --ref HEAD --view causes").success(), &["was base/map.yaml:8", "│ two"]);
}

#[test]
fn a_review_of_a_cluster_reaches_the_members_that_an_edit_only_affects() {
    let secret = "stringData:\n  ZONE: ENC[AES256_GCM,data:YQ==,type:str]\nsops: {version: 3.9.0}\n";
    let pod = "spec:\n  containers:\n  - name: a\n    image: a\n    env:\n    - {name: Z, value: '${ZONE}'}\n    \
               - {name: K, valueFrom: {configMapKeyRef: {name: map, key: mode}}}\n";
    let uses = "  postBuild: {substituteFrom: [{kind: Secret, name: vars}]}\n";
    let repo = Repo::new("");
    repo.write(
        "cluster/all.yaml",
        [flux("config", "  decryption: {provider: sops}\n"), flux("apps", uses)].join("---\n"),
    );
    repo.write("config/vars.yaml", object("Secret", "vars", &format!("  namespace: flux-system\n{secret}")));
    repo.write("config/map.yaml", object("ConfigMap", "map", "  namespace: shop\ndata: {mode: a}\n"));
    repo.write("apps/pod.yaml", object("Pod", "web", &format!("  namespace: shop\n{pod}")));
    repo.commit();

    repo.edit("config/map.yaml", "mode", "mood");
    assert_says(&repo.run("diff --ref HEAD").success(), &["1 new finding", "dangling-reference"]);
    repo.edit("config/vars.yaml", "YQ==", "Yg==");
    assert_eq!(rows(&repo, "diff --ref HEAD", &["target", "change"])[0], "cluster:apps unknown");
}

#[test]
fn a_flux_file_that_another_folder_lists_starts_no_cluster_of_its_own() {
    let repo = Repo::new("#: apps/kustomization.yaml\nresources: [../shared/web.yaml]\n");
    repo.write("cluster/apps.yaml", flux("apps", ""));
    repo.write("shared/web.yaml", flux("web", ""));
    repo.write("web/map.yaml", object("ConfigMap", "map", ""));
    let mut members = rows(&repo, "tree", &["target"]);
    members.retain(|target| target.ends_with(":web"));
    assert_eq!(members, ["cluster:web"]);
}

fn remote_release(spec: &str) -> String {
    let source = "apiVersion: source.toolkit.fluxcd.io/v1\nkind: OCIRepository\nmetadata: {name: db, namespace: shop}\n\
                  spec: {interval: 1h, url: 'oci://registry.example/db', ref: {tag: 1.0.0}}\n---\n";
    source.to_owned()
        + &release("db", &format!("  interval: 1h\n  chartRef: {{kind: OCIRepository, name: db}}\n{spec}"))
}

#[test]
fn a_waiting_release_is_unknown_only_where_what_it_is_made_from_changes() {
    let repo = Repo::new("");
    repo.write("cluster/apps.yaml", flux("apps", "  targetNamespace: shop\n"));
    repo.write("apps/db.yaml", remote_release("  valuesFrom: [{kind: ConfigMap, name: values}]\n"));
    repo.write("apps/values.yaml", object("ConfigMap", "values", "data: {values.yaml: 'a: one'}\n"));
    repo.write("apps/other.yaml", object("ConfigMap", "other", "data: {a: one}\n"));
    repo.commit();
    let gate = |file: &str, old: &str, new: &str| {
        repo.git("checkout -q .");
        repo.edit(file, old, new);
        repo.run("diff --ref HEAD --fail-on deletes-data").code
    };
    assert_eq!(gate("apps/other.yaml", "one", "two"), Some(0));
    assert_eq!(gate("apps/db.yaml", "apiVersion", "# A comment.\napiVersion"), Some(0));
    assert_eq!(gate("apps/values.yaml", "one", "two"), Some(3));
    assert_eq!(gate("apps/db.yaml", "1.0.0", "1.1.0"), Some(3));
    repo.git("checkout -q .");
    repo.git("rm -q apps/db.yaml");
    assert_eq!(repo.run("diff --ref HEAD --fail-on deletes-data").code, Some(3), "its claims are unknown");
}

#[test]
fn a_waiting_kustomization_is_reached_by_its_variables_and_not_by_its_neighbours() {
    let repo = Repo::new("");
    let source = "apiVersion: source.toolkit.fluxcd.io/v1\nkind: GitRepository\nmetadata: {name: far, namespace: flux-system}\n\
                  spec: {interval: 1h, url: 'https://git.example/far'}\n";
    let apps = flux("apps", "  postBuild: {substituteFrom: [{kind: ConfigMap, name: variables}]}\n");
    repo.write("cluster/apps.yaml", apps.replace("name: flux-system}", "name: far}") + "---\n" + source);
    for name in ["variables", "other"] {
        let map = object("ConfigMap", name, "  namespace: flux-system\ndata: {a: one}\n");
        repo.write(&format!("cluster/{name}.yaml"), map);
    }
    repo.commit();
    repo.edit("cluster/other.yaml", "one", "two");
    assert_says(&repo.run("diff --ref HEAD").stdout, &["1 changed, 1 waiting"]);
    repo.edit("cluster/variables.yaml", "one", "two");
    assert_says(&repo.run("diff --ref HEAD").stdout, &["1 unknown, 1 changed"]);
}

#[test]
fn a_release_is_unknown_once_its_encrypted_values_change_and_at_risk_under_a_new_name() {
    let repo = Repo::new("#: chart/Chart.yaml\n{apiVersion: v2, name: db, version: 1.0.0}\n");
    repo.write("chart/templates/claim.yaml", object("PersistentVolumeClaim", "data", CLAIM));
    repo.write("cluster/apps.yaml", flux("apps", "  targetNamespace: shop\n"));
    let spec = "  interval: 1h\n  valuesFrom: [{kind: Secret, name: values}]\n  \
                chart: {spec: {chart: ./chart, sourceRef: {kind: GitRepository, name: flux-system, namespace: flux-system}}}\n";
    repo.write("apps/db.yaml", release("db", spec));
    let encrypted = "stringData: {values.yaml: 'ENC[AES256_GCM,data:one]'}\nsops: {mac: a}\n";
    repo.write("apps/values.yaml", object("Secret", "values", encrypted));
    repo.commit();
    repo.edit("apps/values.yaml", "data:one", "data:two");
    assert_says(&repo.run("diff --ref HEAD").stdout, &["unknown: 1 target", "values.yaml of Secret/shop/values"]);

    repo.git("checkout -q .");
    repo.edit("apps/db.yaml", "  interval", "  releaseName: db\n  interval");
    assert_eq!(repo.run("diff --ref HEAD --fail-on deletes-data").code, Some(0), "that is its name already");
    repo.edit("apps/db.yaml", "releaseName: db", "releaseName: other");
    assert_says(&repo.run("diff --ref HEAD").stdout, &["deletes-data", "is uninstalled"]);
}

#[test]
fn a_variable_that_only_clusters_have_is_never_equal_unchanged_or_promoted() {
    let repo = Repo::new("");
    for name in ["one", "two"] {
        let variables = format!("  postBuild: {{substituteFrom: [{{kind: ConfigMap, name: {name}}}]}}\n");
        repo.write(&format!("cluster/{name}.yaml"), flux(name, &variables));
        repo.write(&format!("{name}/map.yaml"), object("ConfigMap", "map", "data: {host: '${HOST}'}\n"));
    }
    repo.commit();
    assert_says(&repo.run("matrix cluster:one cluster:two").stderr, &["the variable HOST is unknown, and may differ"]);
    repo.edit("cluster/one.yaml", "ConfigMap, name: one", "ConfigMap, name: two");
    assert_says(&repo.run("diff --ref HEAD").stdout, &["unknown: 1 target", "the variable HOST"]);

    repo.edit("two/map.yaml", "${HOST}", "two.example");
    let promotion = repo.run("promote cluster:one cluster:two --object ConfigMap/map");
    assert_says(&promotion.stderr, &["data.host needs ${HOST}"]);
    assert_eq!(promotion.code, Some(1));
}

#[test]
fn a_dependency_that_nothing_deploys_is_found_in_a_cluster_that_is_known_whole() {
    let repo = Repo::new("");
    for name in ["apps", "infrastructure"] {
        repo.write(&format!("{name}/map.yaml"), object("ConfigMap", name, ""));
    }
    repo.write("cluster/infrastructure.yaml", flux("infrastructure", ""));
    let depending_on = |name: &str| {
        repo.write("cluster/apps.yaml", flux("apps", &format!("  dependsOn: [{{name: {name}}}]\n")));
        findings(&repo, "")
    };
    let found = ["dangling-reference cluster/apps.yaml 9"];
    assert_eq!(depending_on("infrastructur"), found);
    assert_eq!(depending_on("platform"), [""; 0], "another folder may go to the same cluster");
    repo.write("cluster/flux-system/gotk-sync.yaml", flux("flux-system", "").replace("./flux-system", "./cluster"));
    assert_eq!(depending_on("platform"), found);
    assert_eq!(depending_on("infrastructure"), [""; 0]);
}
