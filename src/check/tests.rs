use std::path::Path;

use super::*;
use crate::files::Memory;
use crate::kustomize::FILE_NAMES;
use crate::render::Session;
use crate::renderers::RENDERERS;
use crate::trace::Cancel;

const MAP: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: web\ndata:\n  a: b\n";
const POD: &str = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: web\nspec:\n  containers:\n  - name: web\n    \
    image: shop/web:1\n    envFrom:\n    - configMapRef:\n        name: settings\n";
const MARK: &str = "  patch: '[{\"op\": \"add\", \"path\": \"/data/a\", \"value\": \"c\"}]'\n";

/// Each finding of a whole repository, as `code file:line`.
fn check_with(fixture: &str, options: &Options) -> Vec<String> {
    let files = Memory::fixture(fixture);
    let root = Path::new("/repo");
    let mut paths: Vec<_> = fixture.lines().filter_map(|line| Some(root.join(line.strip_prefix("#: ")?))).collect();
    paths.sort();
    let is_target = |path: &&PathBuf| {
        path.ends_with(FILE_NAMES[0]) && !files.read(path).unwrap().bytes.starts_with(b"kind: Component")
    };
    let session = Session::new(root, RENDERERS);
    let render = |path: &PathBuf| session.render(&files, &Target::at(path.parent().unwrap()), &Cancel::default());
    let renders: Vec<_> = paths.iter().filter(is_target).map(render).collect();
    let repository = Repository { files: &files, paths: &paths, scope: root };
    let spell = |Finding { problem, .. }: Finding| {
        let place = problem.place.unwrap();
        let file = place.file.path().strip_prefix(root).unwrap().to_string_lossy().replace(FILE_NAMES[0], "K");
        format!("{} {file}:{}", problem.code, place.line)
    };
    across(&Vec::from_iter(&renders), &repository, options).findings.into_iter().map(spell).collect()
}

pub(super) fn check(fixture: &str) -> Vec<String> {
    check_with(fixture, &Options::default())
}

/// A kustomization over one resource file; `rest` starts at its line 2.
pub(super) fn over(resource: &str, rest: &str) -> String {
    format!("#: r.yaml\n{resource}#: kustomization.yaml\nresources: [r.yaml]\n{rest}")
}

#[test]
fn a_dead_patch_stands_at_its_one_failing_line_or_else_at_its_entry() {
    let target = |lines: &str| check(&over(MAP, &format!("patches:\n- target:\n{lines}{MARK}")));
    assert_eq!(target("    kind: ConfigMap\n    version: v2\n"), ["patch-matches-nothing K:5"]);
    assert_eq!(target("    kind: ConfigMap\n    group: apps\n    name: wob\n"), ["patch-matches-nothing K:3"]);
    assert_eq!(target("    kind: ConfigMap\n"), [""; 0]);
}

#[test]
fn a_patch_that_only_tests_is_meant_to_change_nothing() {
    let patch = "patches: [{target: {name: web}, patch: '- {op: test, path: /data/a, value: b}'}]\n";
    assert_eq!(check(&over(MAP, patch)), [""; 0]);
}

#[test]
fn each_document_of_a_patch_is_judged_alone() {
    let patch = format!("patches:\n- path: p.yaml\n#: p.yaml\n{MAP}");
    assert_eq!(check(&over(MAP, &patch)), ["patch-changes-nothing K:3"]);
    assert_eq!(check(&over(MAP, &format!("{patch}---\n{MAP}  c: d\n"))), ["patch-changes-nothing p.yaml:1"]);
}

#[test]
fn a_component_is_judged_by_all_its_users() {
    let user = |name: &str, resource: &str| {
        format!("#: {name}/r.yaml\n{resource}#: {name}/kustomization.yaml\nresources: [r.yaml]\ncomponents: [../c]\n")
    };
    let component =
        format!("#: c/kustomization.yaml\nkind: Component\npatches:\n- target: {{kind: ConfigMap}}\n{MARK}");
    let idle = component + &user("a", POD) + &user("b", POD);
    assert_eq!(check(&idle), ["patch-matches-nothing c/K:3"]);
    assert_eq!(check(&(idle.clone() + &user("d", MAP))), [""; 0]);
    assert_eq!(check(&(idle + &user("d", "kind: [\n"))), ["yaml-syntax d/r.yaml:1"]);
}

#[test]
fn images_and_replacements_that_do_nothing() {
    let images = "images:\n- {name: web, newTag: a}\n- {name: shop/web, newTag: '1'}\n";
    assert_eq!(check(&over(POD, images)), ["image-matches-nothing K:3", "image-changes-nothing K:4"]);
    let replacement = "replacements:\n- source: {kind: ConfigMap}\n  targets:\n  - select: {kind: ConfigMap}\n";
    assert_eq!(check(&over(MAP, replacement)), [""; 0]);
    let rejecting = format!("{replacement}    reject:\n    - kind: ConfigMap\n      labelSelector: a=b\n");
    assert_eq!(check(&over(MAP, &rejecting)), ["replacement-matches-nothing K:7"]);
}

#[test]
fn a_missed_reference_is_forgiven_once_an_overlay_mends_it() {
    let generator = "configMapGenerator:\n- {name: settings, namespace: shop, literals: [a=b]}\n";
    let base = over(POD, generator).replace("#: ", "#: base/");
    assert_eq!(check(&base), ["missed-reference base/r.yaml:11"]);
    assert_eq!(check(&format!("{base}#: top/kustomization.yaml\nresources: [../base]\nnamespace: x\n")), [""; 0]);
}

#[test]
fn a_subject_is_left_behind_only_where_its_namespace_was_moved() {
    let binding = |namespace: &str| {
        let subject = format!("subjects:\n- kind: ServiceAccount\n  name: job\n  namespace: {namespace}\n");
        let text = format!(
            "apiVersion: rbac.authorization.k8s.io/v1\nkind: RoleBinding\nmetadata: {{name: b, namespace: old}}\n\
            {subject}roleRef: {{kind: Role, name: r}}\n"
        );
        check(&over(&text, "namespace: new\n"))
    };
    assert_eq!(binding("old"), ["subject-left-behind r.yaml:6"]);
    assert_eq!(binding("monitoring"), [""; 0]);
}

#[test]
fn directives_that_leak_or_are_ignored() {
    let patched =
        |object: &str, patch: &str| check(&over(object, &format!("patches:\n- path: p.yaml\n#: p.yaml\n{patch}")));
    let cache = "apiVersion: a/v1\nkind: Cache\nmetadata: {name: c}\npools:\n- name: cold\n";
    assert_eq!(patched(cache, &format!("{cache}  $patch: delete\n")), ["leaked-directive p.yaml:6"]);
    let item =
        "apiVersion: v1\nkind: Pod\nmetadata: {name: web, labels: {a: b}}\nspec:\n  containers:\n  - name: web\n";
    assert_eq!(patched(POD, &format!("{item}    $patch: replace\n    image: x\n")), ["ignored-directive p.yaml:7"]);
    assert_eq!(patched(POD, &format!("{item}    image: x\n  - $patch: replace\n")), [""; 0]);
    assert_eq!(check(&over(&format!("{cache}  $patch: delete\n"), "")), [""; 0]);
}

#[test]
fn slips_in_the_text_of_a_kustomization() {
    assert_eq!(check(&over(MAP, "namespace: a\nnamespace: b\n")), ["duplicate-key K:3"]);
    assert_eq!(check(&over(MAP, "commonLabels: {a: b}\n")), ["deprecated-field K:2"]);
    let literals = "configMapGenerator:\n- name: g\n  literals:\n  - A=1 - 2\n  - B=1\n    - C=2\n";
    assert_eq!(check(&over(MAP, literals)), ["joined-entries K:7"]);
    assert_eq!(
        check(&over("apiVersion: a/v1\nkind: WishList\nmetadata: {name: w}\nitems: []\n", "")),
        ["dropped-list r.yaml:2"]
    );
    assert_eq!(check("#: c/kustomization.yaml\nkind: Component\npatches: [\n"), ["yaml-syntax c/K:2"]);
}

#[test]
fn only_the_top_sort_options_count() {
    let base = over(MAP, "sortOptions:\n  order: fifo\n").replace("#: ", "#: base/");
    let top = format!("{base}#: top/kustomization.yaml\nresources: [../base]\n");
    assert_eq!(check(&top), ["ignored-sort-options base/K:3"]);
    assert_eq!(check(&format!("{top}sortOptions: {{order: fifo}}\n")), [""; 0]);
}

#[test]
fn a_stray_manifest_is_one_that_nothing_names() {
    let strays = format!(
        "# - later.yaml\n#: stray.yaml\n{MAP}#: later.yaml\n{MAP}#: samples/a.yaml\n{MAP}#: values.yaml\na: b\n"
    );
    assert_eq!(check(&over(MAP, &strays)), ["unincluded-manifest stray.yaml:1"]);
    let broken =
        format!("#: kustomization.yaml\nresources: [gone.yaml]\npatches: [{{path: p.yaml}}]\n#: p.yaml\n{MAP}");
    assert_eq!(check(&broken), ["file-missing K:1"]);
}

#[test]
fn an_error_in_a_shared_base_comes_once_and_cannot_be_silenced() {
    let users = "#: a/kustomization.yaml\nresources: [../base]\n#: b/kustomization.yaml\nresources: [../base]\n";
    let fixture = format!("{users}#: base/kustomization.yaml\nresources: [gone.yaml]\nbases: []\n");
    let options = Options { ignore: vec!["file-missing".into(), "deprecated-field".into()], ..Options::default() };
    assert_eq!(check_with(&fixture, &options), ["file-missing base/K:1"]);
}

#[test]
fn a_base_that_only_its_overlay_completes_is_no_error() {
    let base = over(&format!("{MAP}  a: again\n"), "").replace("#: ", "#: base/");
    assert_eq!(check(&base), ["duplicate-key base/r.yaml:7"]);
    let deletion = "patches:\n- patch: '{apiVersion: v1, kind: ConfigMap, metadata: {name: web}, $patch: delete}'\n";
    let top = format!("{base}#: top/kustomization.yaml\nresources: [../base]\n{deletion}");
    assert_eq!(check(&top), ["incomplete-base base/r.yaml:7"]);
}

#[test]
fn older_releases_lack_fields_and_differ() {
    let rest = "labels: [{pairs: {a: b}}]\nsortOptions: {order: fifo}\nconfigMapGenerator: [{name: g, envs: [e]}]\n#: e\nA=1\nB\n";
    let on = |version: &str| {
        check_with(&over(MAP, rest), &Options { kustomize_version: version.parse().ok(), ..Options::default() })
    };
    assert_eq!(
        on("v3.8"),
        ["env-line-without-value e:2", "version-differs e:2", "version-lacks K:2", "version-lacks K:3"]
    );
    assert_eq!(on("4.5.7"), ["env-line-without-value e:2", "version-differs e:2", "version-lacks K:3"]);
    assert_eq!(on("5.0.0"), ["env-line-without-value e:2"]);
    let list = over("apiVersion: a/v1\nkind: PriceList\nmetadata: {name: p}\n", "");
    let options = Options { kustomize_version: Some(Version(5, 4, 3)), ..Options::default() };
    assert_eq!(check_with(&list, &options), ["version-differs r.yaml:2"]);
}
