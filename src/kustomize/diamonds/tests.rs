use crate::files::Memory;
use crate::kustomize::testing::{build_in, line};
use crate::kustomize::{Build, Engine, Options};
use crate::trace::{Code, Result};

const BASE: &str = "\
#: base/kustomization.yaml
resources: [web.yaml]
vars: [{name: WEB, objref: {apiVersion: apps/v1, kind: Deployment, name: web}}]
#: base/web.yaml
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, labels: {tier: front}}
spec:
  replicas: 1
  template:
    spec:
      containers:
      - {name: web, image: web, args: [$(WEB)], env: [{name: A, value: a}, {name: B, value: b}]}
";
const WEB: &str = "spec.template.spec.containers[name=web]";

/// A layer over `parents` with a patch, whose body starts on line 4 of its file.
fn layer(name: &str, parents: &str, patch: &str) -> String {
    format!(
        "#: {name}/kustomization.yaml\nresources: [{parents}]\npatches: [{{path: patch.yaml}}]\n\
         #: {name}/patch.yaml\napiVersion: apps/v1\nkind: Deployment\nmetadata: {{name: web}}\n{patch}\n"
    )
}

fn container(fields: &str) -> String {
    format!("spec: {{template: {{spec: {{containers: [{{name: web, {fields}}}]}}}}}}")
}

fn build(layers: &str, entries: &str, merge_diamonds: bool) -> Result<Build> {
    let files = Memory::fixture(&format!("{BASE}{layers}#: top/kustomization.yaml\nresources: [{entries}]\n"));
    build_in(&Engine::default(), &files, "top", &Options { merge_diamonds, ..Options::default() })
}

/// Merges two overlays of the base, in both orders, which must agree on whether that works.
fn merge(left: &str, right: &str) -> Result<Build> {
    let layers = layer("left", "../base", left) + &layer("right", "../base", right);
    let [forward, backward] = ["../left, ../right", "../right, ../left"].map(|entries| build(&layers, entries, true));
    assert_eq!(forward.is_ok(), backward.is_ok());
    forward
}

#[test]
fn by_default_a_diamond_is_refused_with_both_paths() {
    let layers = layer("left", "../base", "") + &layer("right", "../base", "");
    let problem = build(&layers, "../left, ../right", false).err().unwrap();
    assert_eq!(problem.code, Code::DuplicateObject);
    let ways = "it arrives as ../base/web.yaml → ../base → ../left\nand as ../base/web.yaml → ../base → ../right";
    assert_eq!(problem.hints[0], ways);
}

#[test]
fn changes_to_different_fields_combine_and_name_their_branches() {
    let merged = merge("spec: {replicas: 2}", &container("image: new")).unwrap();
    let replicas = ["defined base/web.yaml:5 1", "patched left/patch.yaml:4 2", "diamond left/patch.yaml:4 2"];
    assert_eq!(merged.history("Deployment", "spec.replicas"), replicas);
    let branch = |field: &str| merged.field("Deployment", field).last_step().cause.map(|cause| cause.detail.clone());
    assert_eq!(branch("spec.replicas").unwrap(), "from ../left");
    assert_eq!(branch(&format!("{WEB}.image")).unwrap(), "from ../right");
    assert_eq!(branch("metadata.labels.tier"), None);
    assert_eq!(merged.value("Deployment", &format!("{WEB}.image")), "new");
}

#[test]
fn a_var_that_is_reached_twice_counts_once() {
    assert_eq!(merge("", "").unwrap().value("Deployment", &format!("{WEB}.args")), "[web]");
}

#[test]
fn lists_merge_by_key_and_keep_their_order() {
    let left = container("env: [{name: L, value: l}, {name: A, value: changed}]");
    let merged = merge(&left, &container("env: [{name: B, $patch: delete}, {name: R, value: r}]")).unwrap();
    let env = "[{name: R, value: r}, {name: L, value: l}, {name: A, value: changed}]";
    assert_eq!(merged.value("Deployment", &format!("{WEB}.env")), env);
}

#[test]
fn a_deletion_wins_over_no_change_from_either_side_and_keeps_its_line() {
    for (left, right, side) in [("spec: {replicas: null}", "", "left"), ("", "spec: {replicas: null}", "right")] {
        let merged = merge(left, right).unwrap();
        let spec = merged.field("Deployment", "spec");
        assert!(spec.get("replicas").is_none());
        assert_eq!(line(spec.removals()[0].at), format!("{side}/patch.yaml:4"));
    }
}

#[test]
fn equal_changes_agree_and_writing_the_old_value_is_no_change() {
    for left in ["spec: {replicas: 3}", "spec: {replicas: 1}"] {
        assert_eq!(merge(left, "spec: {replicas: 3}").unwrap().value("Deployment", "spec.replicas"), "3");
    }
}

#[test]
fn two_changes_to_one_field_name_both_lines() {
    let conflicts = [
        ("spec: {replicas: 2}".to_owned(), "spec: {replicas: 3}".to_owned()),
        ("spec: {replicas: null}".into(), "spec: {replicas: 3}".into()),
        ("spec: {paused: true}".into(), "spec: {paused: false}".into()),
        (container("args: [x]"), container("args: [z]")),
        (container("env: [{name: A, value: z}]"), container("env: [{name: A, $patch: delete}]")),
    ];
    for (left, right) in conflicts {
        let problem = merge(&left, &right).err().unwrap();
        assert_eq!(problem.code, Code::DiamondConflict);
        let lines = [line(Some(problem.related[0].0)), line(problem.place)];
        assert_eq!(lines, ["left/patch.yaml:4", "right/patch.yaml:4"], "{left}");
    }
}

#[test]
fn a_third_copy_may_build_on_the_second() {
    let layers = layer("left", "../base", &container("image: new"))
        + &layer("right", "../base", "spec: {replicas: 2, paused: true, minReadySeconds: 5}")
        + &layer("further", "../right", "spec: {replicas: 1, paused: null, minReadySeconds: 6}");
    for entries in ["../left, ../right, ../further", "../further, ../left, ../right", "../right, ../further, ../left"] {
        let merged = build(&layers, entries, true).unwrap();
        let spec = merged.value("Deployment", "spec");
        assert!(
            spec.starts_with("{minReadySeconds: 6, replicas: 1, template:") && spec.contains("image: new"),
            "{spec}"
        );
    }
}

#[test]
fn two_definitions_are_no_diamond() {
    let other = "#: top/other.yaml\n{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}}\n";
    assert_eq!(build(other, "../base, other.yaml", true).err().unwrap().code, Code::DuplicateObject);
}

#[test]
fn a_var_whose_object_is_there_under_two_names_is_refused() {
    let renamed = "#: renamed/kustomization.yaml\nresources: [../base]\nnamePrefix: x-\n";
    assert_eq!(build(renamed, "../base, ../renamed", true).err().unwrap().code, Code::VarSource);
}

#[test]
fn the_order_of_three_branches_decides_nothing() {
    let middle = layer("middle", "../base", "spec: {replicas: 2, paused: true}");
    let outcomes = |left: &str, right: &str| {
        let layers = [middle.clone(), layer("left", "../middle", left), layer("right", "../middle", right)].concat();
        ["../base, ../left, ../right", "../left, ../base, ../right", "../right, ../left, ../base"].map(|entries| {
            let spec = |merged: Build| (merged.value("Deployment", "spec.replicas"), merged.yaml().contains("paused"));
            build(&layers, entries, true).map(spec).map_err(|problem| problem.code.name())
        })
    };
    let all = |outcome: Result<(&str, bool), &'static str>| [(); 3].map(|()| outcome.map(|(a, b)| (a.to_owned(), b)));
    assert_eq!(outcomes("spec: {paused: null}", "spec: {paused: false}"), all(Err("diamond-conflict")));
    assert_eq!(outcomes("spec: {replicas: 1}", "spec: {replicas: 5}"), all(Err("diamond-conflict")));
    assert_eq!(outcomes("spec: {replicas: 1, paused: null}", ""), all(Ok(("1", false))));
}

#[test]
fn components_in_opposite_orders_conflict() {
    let component = |name: &str, count: u8| {
        format!(
            "#: {name}/kustomization.yaml\napiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\n\
             replicas: [{{name: web, count: {count}}}]\n"
        )
    };
    let user = |name: &str, order: &str| {
        format!("#: {name}/kustomization.yaml\nresources: [../base]\ncomponents: [{order}]\n")
    };
    let layers = [component("two", 2), component("six", 6), user("a", "../two, ../six"), user("b", "../six, ../two")];
    assert_eq!(build(&layers.concat(), "../a, ../b", true).err().unwrap().code, Code::DiamondConflict);
}

#[test]
fn an_equal_copy_from_another_file_joins_in_any_order() {
    let copy = BASE.split_once("#: base/web.yaml").unwrap().1;
    let layers = layer("left", "../base", "spec: {replicas: 2}") + "#: top/copy.yaml" + copy;
    for entries in ["../base, copy.yaml, ../left", "copy.yaml, ../left, ../base", "../left, ../base, copy.yaml"] {
        assert_eq!(build(&layers, entries, true).unwrap().value("Deployment", "spec.replicas"), "2");
    }
}
