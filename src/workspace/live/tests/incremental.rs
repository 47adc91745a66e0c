//! After any edits, renames and deletions, the live workspace equals a fresh start.

use std::fmt::Write;

use fastrand::Rng;

use super::*;
use crate::check::{self, Finding, Repository};
use crate::files::{Cached, Disk};
use crate::renderers::RENDERERS;
use crate::trace::Severity;
use crate::workspace::{Survey, survey};
use crate::yaml::Node;

/// Each may build on those before it.
const FOLDERS: [&str; 6] = ["base", "db", "parts/ha", "envs/dev", "envs/prod", "all"];
const FILES: [&str; 4] = ["kustomization.yaml", "app.yaml", "patch.yaml", "app.env"];

fn kustomization(rng: &mut Rng, index: usize) -> String {
    let number = rng.u8(1..5);
    let up = "../".repeat(FOLDERS[index].split('/').count());
    let resources = match index {
        0 | 1 => "app.yaml".into(),
        2 => String::new(),
        3 | 4 => rng.choice(["../../base", "../../base, ../../db", "../../db, ../../base"]).unwrap().into(),
        _ if rng.u8(..8) == 0 => "../all".into(),
        _ => format!("{up}envs/dev, {up}envs/prod"),
    };
    let mut text = "\n".repeat(rng.usize(..3)) + &format!("resources: [{resources}]\n");
    let name = FOLDERS[index].rsplit('/').next().unwrap();
    let options = [
        (index == 2, "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component".into()),
        (index < 2, format!("configMapGenerator: [{{name: {name}, envs: [app.env]}}]")),
        (index > 2, format!("namePrefix: {name}{number}-")),
        (matches!(index, 3 | 4) && rng.bool(), format!("components: [{up}parts/ha]")),
        (rng.bool(), "patches: [{path: patch.yaml, target: {kind: Deployment}}]".into()),
        (rng.bool(), format!("images: [{{name: web, newTag: v{number}}}]")),
        (rng.bool(), format!("labels: [{{pairs: {{tier: t{number}}}}}]")),
        (rng.u8(..4) == 0, format!("namespace: n{number}")),
    ];
    options.iter().filter(|(is_chosen, _)| *is_chosen).for_each(|(_, line)| writeln!(text, "{line}").unwrap());
    text
}

/// A CRD, whose schema the live workspace defers, and an object that fits it or not. It may be local configuration.
fn custom_resource(rng: &mut Rng, name: &str) -> String {
    let kind = rng.choice(["integer", "integer", "string"]).unwrap();
    let is_local = rng.u8(..6) == 0;
    format!(
        "---\napiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {{name: things.{name}.example}}\n\
         spec:\n  group: {name}.example\n  names: {{kind: Thing, plural: things}}\n  scope: Namespaced\n  versions:\n  \
         - name: v1\n    served: true\n    storage: true\n    schema:\n      openAPIV3Schema:\n        type: object\n        \
         properties: {{size: {{type: {kind}}}}}\n\
         ---\napiVersion: {name}.example/v1\nkind: Thing\nsize: 1\n\
         metadata: {{name: one, annotations: {{config.kubernetes.io/local-config: '{is_local}'}}}}\n"
    )
}

fn content(rng: &mut Rng, index: usize, file: &str) -> String {
    let name = FOLDERS[index].replace('/', "-");
    let number = rng.u8(1..5);
    let head =
        format!("{}apiVersion: apps/v1\nkind: Deployment\nmetadata: {{name: {name}}}\n", "#\n".repeat(rng.usize(..3)));
    let container = format!("{{name: web, image: web, envFrom: [{{configMapRef: {{name: {name}}}}}]}}");
    match file {
        "kustomization.yaml" => kustomization(rng, index),
        "app.yaml" => {
            let workload =
                format!("{head}spec:\n  replicas: {number}\n  template: {{spec: {{containers: [{container}]}}}}\n");
            workload + &custom_resource(rng, &name)
        }
        "patch.yaml" if number == 1 => format!("{head}spec: {{replicas: null}}\n"),
        "patch.yaml" => format!("{head}spec: {{replicas: {number}}}\n"),
        _ => format!("LEVEL={number}\n"),
    }
}

fn fill(scratch: &Scratch, rng: &mut Rng, index: usize) {
    FILES.iter().for_each(|file| scratch.write(Path::new(FOLDERS[index]).join(file), content(rng, index, file)));
}

/// A step that names something which is gone fails, and is then no step.
fn disturb(scratch: &Scratch, rng: &mut Rng) {
    let index = rng.usize(..FOLDERS.len());
    let file = rng.choice(FILES).unwrap();
    let folder = scratch.root.join(FOLDERS[index]);
    let other = scratch.root.join(rng.choice(FOLDERS).unwrap());
    let path = folder.join(file);
    let aside = scratch.root.join(format!("moved{}", rng.u8(..2)));
    match rng.u8(..20) {
        0 => drop(fs::remove_file(path)),
        1 => drop(fs::remove_dir_all(folder)),
        2 => drop(fs::rename(folder, aside)),
        3 => drop(fs::rename(aside, folder)),
        4 => drop(fs::rename(path, other.join(file))),
        5 => drop(fs::rename(folder.join(FILES[0]), folder.join("kustomization.yml"))),
        6 => scratch.write(path, rng.choice(["", "half: [typed"]).unwrap()),
        7 => scratch.write(".gitignore", rng.choice(["", "db", "moved*"]).unwrap()),
        8 => scratch.write(".overlens.yaml", format!("targets: {{all: {{mergeDiamonds: {}}}}}", rng.bool())),
        9..14 => {
            let _never_there = fs::remove_file(folder.join("kustomization.yml"));
            fill(scratch, rng, index);
        }
        _ => scratch.write(path, content(rng, index, file)),
    }
}

fn describe_node(node: &Node, text: &mut String) {
    for step in node.steps() {
        let sources: Vec<_> = step.sources.iter().map(|source| (&source.object, source.node.at)).collect();
        writeln!(text, "{:?} {:?} {:?} {sources:?}", step.after.text(), step.after.at, step.cause).unwrap();
    }
    for removal in node.removals() {
        writeln!(text, "removed {:?} {:?} {:?}", removal.segment, removal.at, removal.cause).unwrap();
    }
    node.children().for_each(|child| describe_node(child, text));
}

/// Its objects, every history in them, and its problems.
pub(super) fn describe(render: &Render) -> String {
    let output = match &render.outcome {
        Ok(output) => output,
        Err(problem) => return format!("{}: {problem:?}", render.target),
    };
    let mut text = format!("{}: {:?}\n", render.target, output.findings);
    for object in output.objects.iter().chain(output.removed.iter().map(|removed| &removed.object)) {
        let stages: Vec<_> = object.stages().iter().map(|stage| (stage.phase, stage.layer, &stage.causes)).collect();
        writeln!(text, "{}{stages:?}", emit(object.root())).unwrap();
        describe_node(object.root(), &mut text);
    }
    text
}

/// What the Problems pane lists.
fn findings<'a>(renders: impl Iterator<Item = &'a Render>, graph: &Graph) -> Vec<Finding> {
    let repository = Repository { files: &Disk, paths: graph.files(), scope: graph.root() };
    check::across(&Vec::from_iter(renders), &repository, &check::Options::default()).findings
}

/// Waits until the workspace has what a new process finds, and returns that.
pub(super) fn assert_equals_a_fresh_start(live: &Live, case: &str) -> (Survey, Vec<Finding>) {
    let fresh = survey(&Session::new(&live.scratch.root, RENDERERS), &Cached::new(Disk), &live.scratch.target("."));
    let latest = |render: &Render| live.state(&render.target).latest.as_deref().map(describe).unwrap_or_default();
    // A broken parent still shows what its last good render revealed, of which a new process cannot know.
    let remembers = || {
        let has_children = |state: TargetState| state.is_stale() && !state.output().unwrap().outlines.is_empty();
        live.graph().outlines().iter().any(|outline| has_children(live.state(&outline.target)))
    };
    let compared = || {
        let graph = live.graph();
        let is_part = |render: &Render| graph.get(&render.target).is_some_and(|outline| outline.is_part);
        Vec::from_iter(fresh.renders.iter().filter(|render| !is_part(render) || !remembers()))
    };
    let expected = || Vec::from_iter(compared().into_iter().map(describe));
    let actual = || Vec::from_iter(compared().into_iter().map(latest));
    let has_same_graph = || live.graph() == fresh.graph && live.graph().files() == fresh.graph.files();
    let found = findings(fresh.renders.iter(), &fresh.graph);
    let found_live = || {
        let kept = Vec::from_iter(fresh.renders.iter().filter_map(|render| live.state(&render.target).latest));
        findings(kept.iter().map(Arc::as_ref), &live.graph())
    };
    let is_equal = || actual() == expected() && (remembers() || (has_same_graph() && found_live() == found));
    if !live.comes_to(|| live.status().is_idle() && is_equal()) {
        assert_eq!(actual(), expected(), "{case}");
        assert_eq!(live.graph().outlines(), fresh.graph.outlines(), "{case}");
        assert_eq!(found_live(), found, "{case}");
        panic!("{case}: no event told of the end, at {:?}", live.status());
    }
    (fresh, found)
}

#[test]
fn any_sequence_of_changes_ends_where_a_fresh_start_does() {
    let mut good = 0;
    let mut broken = 0;
    let mut warned = 0;
    for seed in 0..6 {
        let scratch = Scratch::new("");
        let mut rng = Rng::with_seed(seed);
        (0..FOLDERS.len()).for_each(|index| fill(&scratch, &mut rng, index));
        let live = scratch.open_with(".", false, Hooks { patience: Duration::ZERO, ..Hooks::default() });
        for step in 0..30 {
            (0..rng.usize(1..4)).for_each(|_| disturb(&scratch, &mut rng));
            live.select(scratch.target(rng.choice(FOLDERS).unwrap()));
            live.set_baseline(rng.choice([Baseline::LastSave, Baseline::Opened, Baseline::Base]).unwrap());

            let (fresh, found) = assert_equals_a_fresh_start(&live, &format!("seed {seed}, step {step}"));
            warned += found.iter().filter(|finding| finding.problem.severity == Severity::Warning).count();
            good += fresh.renders.iter().filter(|render| render.outcome.is_ok()).count();
            broken += fresh.renders.iter().filter(|render| render.outcome.is_err()).count();
        }
    }
    assert!(good > 200 && broken > 50, "the sequences must reach both outcomes: {good} good, {broken} broken");
    assert!(warned > 50, "the sequences must reach warnings: {warned}");
}
