use std::sync::atomic::{AtomicBool, Ordering};

use super::*;
use crate::trace::Need;

#[test]
fn the_selected_target_goes_first_and_only_dependents_render_again() {
    let (scratch, (note, noted)) = (Scratch::new(SHOP), crossbeam_channel::unbounded());
    let live = scratch.open_with("prod", false, intercepting(move |name, _, _| note.send(name.to_owned()).unwrap()));
    live.settle();
    assert_eq!(noted.try_iter().count(), 4);

    live.save_replicas(2);
    let mut rendered: Vec<_> = noted.try_iter().collect();
    rendered[1..].sort();
    assert_eq!(rendered, ["prod", "base", "dev"]);
    let round = live.status().last_round.unwrap();
    assert_eq!((round.rendered, round.targets), (3, 4));

    scratch.write("other/motd.txt", "goodbye");
    live.until_shows("other", "goodbye");
    live.settle();
    assert_eq!(noted.try_iter().collect::<Vec<_>>(), ["other"]);
}

#[test]
fn renders_that_hang_hold_up_no_other() {
    let hanging = (0..8).map(|index| format!("#: a-hang{index}/kustomization.yaml\nresources: [../other]\n"));
    let scratch = Scratch::new(&(hanging.collect::<String>() + SHOP));
    let (_held_until_the_end, hold) = crossbeam_channel::bounded::<()>(0);
    let hooks = intercepting(move |name, _, _| {
        if name.contains("hang") {
            hold.recv().ok();
        }
    });
    let live = scratch.open_with("a-hang0", false, hooks);
    live.until_shows("prod", "replicas: 5");
    live.select(scratch.target("dev"));
    scratch.set_replicas(2);
    live.until_shows("dev", "replicas: 2");
    live.until(|| live.status().total - live.status().done == 8);
    assert!(live.state_of("a-hang0").pending);
}

#[test]
fn a_newer_edit_cancels_the_render_that_read_the_older_one() {
    let (scratch, (start, started)) = (Scratch::new(SHOP), crossbeam_channel::unbounded());
    let (file, (_held_until_the_end, hold)) = (scratch.root.join("base/web.yaml"), crossbeam_channel::bounded::<()>(0));
    let hooks = intercepting(move |name, files, cancel| {
        if name == "dev" && *files.read(&file).unwrap().bytes == deployment(2).as_bytes() {
            start.send(cancel.clone()).ok();
            hold.recv().ok();
        }
    });
    let live = scratch.open_with("dev", false, hooks);
    live.settle();
    scratch.set_replicas(2);
    let cancel = started.recv_timeout(GIVE_UP).unwrap();
    scratch.set_replicas(3);
    live.until_shows("dev", "replicas: 3");
    assert!(cancel.is_cancelled());
}

#[test]
fn a_panic_is_that_targets_problem_until_the_next_save() {
    static PANICS: AtomicBool = AtomicBool::new(true);
    let scratch = Scratch::new(SHOP);
    let hooks = intercepting(|name, _, _| {
        assert!(crate::workspace::is_render_thread());
        assert!(name != "dev" || !PANICS.load(Ordering::Relaxed), "on purpose");
    });
    let live = scratch.open_with("dev", false, hooks);
    live.settle();
    let broken: Vec<_> =
        live.failures().iter().map(|(target, problem)| (live.name(target), problem.code.name())).collect();
    assert_eq!(broken, [("dev".to_owned(), "internal-error")]);
    PANICS.store(false, Ordering::Relaxed);
    live.save_replicas(2);
    assert!(live.failures().is_empty());
}

#[test]
fn a_component_renders_only_while_selected_and_is_never_broken() {
    let component = "#: ha/kustomization.yaml\napiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\n\
                     replicas: [{name: web, count: 3}]\n#: eu/kustomization.yaml\nresources: [../base]\ncomponents: [../ha]\n";
    let scratch = Scratch::new(&format!("{SHOP}{component}"));
    let live = scratch.open("eu");
    assert!(live.state_of("ha").latest.is_none());
    live.select(scratch.target("ha"));
    live.settle();
    assert!(live.state_of("ha").error().is_some() && live.failures().is_empty());
}

#[test]
fn consent_renders_what_waited_for_it() {
    let scratch = Scratch::new(SHOP);
    let render = |session: &Session, files: &dyn Files, target: &Target, cancel: &Cancel| {
        let render = session.render(files, target, cancel);
        Render { outcome: session.consent.check_line("make").and(render.outcome), ..render }
    };
    let live = scratch.open_with("dev", false, Hooks { render: Arc::new(render), ..Hooks::default() });
    live.settle();
    assert_eq!(live.state_of("dev").needs(), [&Need::Consent("make".into())]);
    live.grant("make");
    live.settle();
    assert!(live.failures().is_empty());
}

#[test]
fn targets_that_a_render_reveals_are_rendered_and_leave_with_it() {
    use crate::render::{Edge, Outline, Relation, Via};

    let scratch = Scratch::new(SHOP);
    let render = |session: &Session, files: &dyn Files, target: &Target, cancel: &Cancel| {
        let mut render = session.render(files, &Target::at(&target.path), cancel);
        if let Ok(output) = &mut render.outcome
            && output.objects[0].name() == "dev-web"
        {
            let deployer = Edge { target: Target::at(&target.path), relation: Relation::DeployedBy, at: None };
            output.outlines = vec![Outline {
                built_from: vec![deployer],
                ..Outline::new(Target::member(&target.path, "app"), "flux")
            }];
        }
        Render { target: target.clone(), ..render }
    };
    let live = scratch.open_with(".", false, Hooks { render: Arc::new(render), ..Hooks::default() });
    live.settle();
    assert_eq!(live.targets(), ["base", "dev", "dev:app", "other", "prod"]);
    assert!(live.state(&Target { via: Via::Member("app".into()), ..scratch.target("dev") }).good.is_some());
    scratch.write("dev/kustomization.yaml", "resources: [../base]");
    live.until(|| live.targets().len() == 4);
}
