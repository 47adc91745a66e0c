use crate::trace::Code;
use std::sync::Arc;

use super::over_base;
use crate::files::Memory;
use crate::kustomize::testing::build_in;
use crate::kustomize::{Build, Engine, Options};

fn build(engine: &Engine, files: &Memory, dir: &str) -> Build {
    build_in(engine, files, dir, &Options::default()).unwrap()
}

#[test]
fn an_edit_rebuilds_only_the_layers_above_it() {
    let engine = Engine::default();
    let mut files = Memory::fixture(&over_base("namePrefix: a-\n"));
    let first = build(&engine, &files, ".");

    files.write("/repo/kustomization.yaml", "resources: [base]\nnamePrefix: b-\n");
    let second = build(&engine, &files, ".");
    assert_eq!(second.value("Deployment", "metadata.name"), "b-web");
    assert!(Arc::ptr_eq(&first.facts.top.included()[0], &second.facts.top.included()[0]));
    let untouched = "spec.template.spec.containers[name=proxy]";
    assert!(first.field("Deployment", untouched).shares(second.field("Deployment", untouched)));

    files.write("/repo/base/settings.env", "LEVEL=debug\n");
    assert_eq!(build(&engine, &files, ".").value("ConfigMap", "data.LEVEL"), "debug");
}

#[test]
fn a_file_that_was_looked_for_in_vain_is_part_of_the_key() {
    let engine = Engine::default();
    let mut files = Memory::fixture(&over_base(""));
    build(&engine, &files, ".");
    files.write("/repo/base/kustomization.yml", "resources: []\n");
    assert_eq!(build_in(&engine, &files, ".", &Options::default()).err().unwrap().code, Code::SeveralKustomizations);
}

#[test]
fn a_cached_layer_still_closes_a_cycle_under_another_parent() {
    let files = Memory::fixture(
        "#: a/kustomization.yaml\nresources: []\n#: b/kustomization.yaml\nresources: [../a]\n\
         #: a/inner/kustomization.yaml\nresources: [../../b]\n",
    );
    let engine = Engine::default();
    build(&engine, &files, "b");
    assert_eq!(build_in(&engine, &files, "a/inner", &Options::default()).err().unwrap().code, Code::Cycle);
}

#[test]
fn an_edit_redoes_only_its_objects_and_those_that_refer_to_them() {
    let others = "#: other/kustomization.yaml\nresources: [pod.yaml]\n\
                  #: other/pod.yaml\n{apiVersion: v1, kind: Pod, metadata: {name: lone}, spec: {serviceAccountName: none}}\n";
    let user = "#: user/kustomization.yaml\nresources: [job.yaml]\n#: user/job.yaml\n\
                {apiVersion: batch/v1, kind: Job, metadata: {name: j}, spec: {template: {spec: {volumes: [{configMap: {name: settings}}]}}}}\n";
    let top = "#: kustomization.yaml\nresources: [base, other, user]\nnamespace: shop\nnamePrefix: a-\n";
    let engine = Engine::default();
    let mut files = Memory::fixture(&[super::BASE, others, user, top].concat());
    let first = build(&engine, &files, ".");

    files.write("/repo/base/settings.env", "LEVEL=debug\n");
    let second = build(&engine, &files, ".");
    assert_eq!(second.yaml(), build(&Engine::default(), &files, ".").yaml());
    let reference = "spec.template.spec.volumes[0].configMap.name";
    assert_ne!(first.value("Job", reference), second.value("Job", reference));
    let kept = first.objects.iter().zip(&second.objects).filter(|(old, new)| old.shares(new));
    assert_eq!(Vec::from_iter(kept.map(|(old, _)| old.name())), ["a-web", "a-lone"]);
}

#[test]
fn an_edit_that_makes_two_objects_collide_is_refused_as_in_a_fresh_build() {
    let pod = |name: &str, namespace: &str| {
        format!("{{apiVersion: v1, kind: Pod, metadata: {{name: {name}, namespace: {namespace}}}}}")
    };
    let engine = Engine::default();
    let mut files = Memory::fixture("#: kustomization.yaml\nresources: [a, b]\nnamespace: shop\n");
    for name in ["a", "b"] {
        files.write(format!("/repo/{name}/kustomization.yaml"), "resources: [pod.yaml]");
        files.write(format!("/repo/{name}/pod.yaml"), pod(name, name));
    }
    build(&engine, &files, ".");
    files.write("/repo/b/pod.yaml", pod("a", "b"));
    let refusal = |engine| build_in(engine, &files, ".", &Options::default()).err().unwrap();
    assert_eq!(refusal(&engine), refusal(&Engine::default()));
}

#[test]
fn after_any_edits_to_a_list_of_files_a_build_equals_a_fresh_one() {
    let mut random = fastrand::Rng::with_seed(3);
    let object = |random: &mut fastrand::Rng, own: usize| {
        let name = if random.u8(..8) == 0 { random.usize(..5) } else { own };
        let kind = if own.is_multiple_of(2) { "ServiceAccount" } else { "Pod" };
        let more = match random.u8(..12) {
            0 => "annotations: {config.kubernetes.io/local-config: 'true'}",
            1 => "labels: {twice: a, twice: b}",
            2 => "namespace: other",
            _ => "annotations: {count: 1}",
        };
        let account = random.usize(..5);
        format!(
            "apiVersion: v1\nkind: {kind}\nmetadata: {{name: n{name}, {more}}}\nspec: {{serviceAccountName: n{account}}}\n"
        )
    };
    let engine = Engine::default();
    let mut files = Memory::fixture("#: kustomization.yaml\nresources: [f4, f0, f3, f1, f2]\nnamePrefix: a-\n");
    (0..5).for_each(|own| files.write(format!("/repo/f{own}"), object(&mut random, own)));
    let mut built = 0;
    for _ in 0..600 {
        let own = random.usize(..5);
        files.write(format!("/repo/f{own}"), object(&mut random, own));
        let result =
            |engine| build_in(engine, &files, ".", &Options::default()).map(|it| (it.yaml(), it.removed.len()));
        let fresh = Engine::default();
        assert_eq!(result(&engine), result(&fresh));
        built += usize::from(result(&engine).is_ok());
    }
    assert!((100..500).contains(&built), "the edits must reach both outcomes: {built} built");
}

#[test]
fn what_a_folder_of_transformers_removes_is_among_the_removed_objects() {
    let files = Memory::fixture(
        "#: kustomization.yaml\ntransformers: [plugins]\n\
         #: plugins/kustomization.yaml\nresources: [a.yaml]\npatches: [{path: drop.yaml}]\n\
         #: plugins/a.yaml\n{apiVersion: v1, kind: Secret, metadata: {name: gone}}\n\
         #: plugins/drop.yaml\n{apiVersion: v1, kind: Secret, metadata: {name: gone}, $patch: delete}\n",
    );
    let removed = build(&Engine::default(), &files, ".").removed;
    assert_eq!(Vec::from_iter(removed.iter().map(|gone| gone.object.name())), ["gone"]);
}
