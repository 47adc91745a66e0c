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
    let (engine, mut files) = (Engine::default(), Memory::fixture(&over_base("namePrefix: a-\n")));
    let first = build(&engine, &files, ".");

    files.write("/repo/kustomization.yaml", "resources: [base]\nnamePrefix: b-\n");
    let second = build(&engine, &files, ".");
    assert_eq!(second.value("Deployment", "metadata.name"), "b-web");
    assert!(Arc::ptr_eq(&first.facts.top.included[0], &second.facts.top.included[0]));
    let untouched = "spec.template.spec.containers[name=proxy]";
    assert!(first.field("Deployment", untouched).shares(second.field("Deployment", untouched)));

    files.write("/repo/base/settings.env", "LEVEL=debug\n");
    assert_eq!(build(&engine, &files, ".").value("ConfigMap", "data.LEVEL"), "debug");
}

#[test]
fn a_file_that_was_looked_for_in_vain_is_part_of_the_key() {
    let (engine, mut files) = (Engine::default(), Memory::fixture(&over_base("")));
    build(&engine, &files, ".");
    files.write("/repo/base/kustomization.yml", "resources: []\n");
    assert_eq!(build_in(&engine, &files, ".", &Options::default()).err().unwrap().code, "several-kustomizations");
}

#[test]
fn a_cached_layer_still_closes_a_cycle_under_another_parent() {
    let files = Memory::fixture(
        "#: a/kustomization.yaml\nresources: []\n#: b/kustomization.yaml\nresources: [../a]\n\
         #: a/inner/kustomization.yaml\nresources: [../../b]\n",
    );
    let engine = Engine::default();
    build(&engine, &files, "b");
    assert_eq!(build_in(&engine, &files, "a/inner", &Options::default()).err().unwrap().code, "cycle");
}
