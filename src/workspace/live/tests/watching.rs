use std::sync::OnceLock;

use notify::event::{EventKind, Flag};
use notify::{ErrorKind, EventHandler, NullWatcher, RecursiveMode, WatchedPath, Watcher, WatcherKind};

use super::*;
use crate::workspace::Watching;
use crate::workspace::watch::Cue;

#[test]
fn a_broken_save_keeps_the_last_good_render_until_a_good_one() {
    let scratch = Scratch::new(SHOP);
    let live = scratch.open("dev");
    scratch.write("base/web.yaml", "kind: Deployment\nmetadata: [\n");
    live.until(|| live.failures().len() == 3);
    let state = live.state_of("dev");
    assert!(state.is_stale() && text_of(state.good.as_ref()).contains("replicas: 1"));
    assert_eq!(state.error().unwrap().place.unwrap().file.path(), scratch.root.join("base/web.yaml"));

    live.save_replicas(2);
    assert!(live.failures().is_empty() && !live.state_of("dev").is_stale());
}

#[test]
fn a_file_that_is_missing_or_empty_in_mid_save_is_not_shown() {
    let scratch = Scratch::new(SHOP);
    let live = scratch.open_with("dev", false, Hooks { patience: GIVE_UP, ..Hooks::default() });
    live.settle();
    let file = scratch.root.join("base/web.yaml");
    let aside = scratch.root.join("base/web.yaml~");
    // Rendering afresh takes far longer than the watcher's quiet spell, as a slow editor does.
    let dawdle = || (0..20).for_each(|_| drop(crate::workspace::discover(live.session(), &crate::files::Disk)));

    fs::rename(&file, &aside).unwrap();
    dawdle();
    fs::write(&file, "").unwrap();
    dawdle();
    live.save_replicas(2);
    fs::remove_file(&aside).unwrap();

    scratch.write("base/.new", deployment(3));
    fs::rename(scratch.root.join("base/.new"), &file).unwrap();
    live.until_shows("dev", "replicas: 3");
    assert_eq!(live.saves().len(), 2);
}

#[cfg(target_os = "linux")]
#[test]
fn a_file_is_not_shown_while_it_is_half_written() {
    use std::io::Write;

    let scratch = Scratch::new(SHOP);
    let live = scratch.open_with("dev", false, Hooks { patience: GIVE_UP, ..Hooks::default() });
    live.settle();
    let mut file = fs::File::create(scratch.root.join("base/web.yaml")).unwrap();
    for byte in deployment(2).bytes() {
        file.write_all(&[byte]).unwrap();
        crate::workspace::discover(live.session(), &crate::files::Disk);
    }
    drop(file);
    live.until_shows("dev", "replicas: 2");
    assert_eq!(live.saves().len(), 1);
}

#[test]
fn equal_bytes_swap_files_and_unread_files_are_no_saves() {
    let scratch = Scratch::new(SHOP);
    let live = scratch.open("dev");
    scratch.write_all(SHOP);
    scratch.write("base/.web.yaml.swp", "swap");
    scratch.write("base/README.md", "words");
    live.until(|| live.graph().files().iter().any(|file| file.ends_with("README.md")) && live.status().is_idle());
    assert!(live.saves().is_empty());
}

#[test]
fn a_read_that_failed_is_watched_in_folders_that_do_not_exist_yet() {
    let scratch = Scratch::new("#: app/kustomization.yaml\nresources: [../../outside/deep/base]\n");
    let live = scratch.open("app");
    assert_eq!(live.failures().len(), 1);
    scratch.write("../outside/deep/base/web.yaml", deployment(1));
    scratch.write("../outside/deep/base/kustomization.yaml", "resources: [web.yaml]");
    live.until_shows("app", "replicas: 1");
    scratch.write("../outside/deep/base/web.yaml", deployment(2));
    live.until_shows("app", "replicas: 2");
    live.until(|| live.targets() == ["../outside/deep/base", "app"]);
}

#[test]
fn targets_come_and_go_with_their_folders_and_with_ignore_rules() {
    let scratch = Scratch::new(SHOP);
    let live = scratch.open(".");
    assert_eq!(live.selected(), None);
    scratch.write("eu/west/kustomization.yaml", "resources: [../../base]");
    live.until_shows("eu/west", "replicas: 1");

    fs::rename(scratch.root.join("eu"), scratch.root.join("us")).unwrap();
    fs::remove_dir_all(scratch.root.join("dev")).unwrap();
    scratch.write(".gitignore", "other\nbase\n");
    live.until(|| live.targets() == ["base", "prod", "us/west"]);
    scratch.write("us/west/kustomization.yaml", "resources: [../../base]\nnamePrefix: us-");
    live.until_shows("us/west", "us-web");
    live.save_replicas(2);
}

#[test]
fn a_checkout_of_thousands_of_files_is_followed() {
    let scratch = Scratch::new(SHOP);
    let live = scratch.open("dev");
    for index in 0..3000 {
        scratch.write(format!("vendor/{}/{index}.txt", index / 10), "text");
    }
    live.save_replicas(2);
    live.until(|| live.graph().files().len() == 3006);
    fs::remove_dir_all(scratch.root.join("vendor")).unwrap();
    live.save_replicas(3);
    live.until(|| live.graph().files().len() == 6);
}

#[test]
fn a_deleted_root_is_awaited() {
    for poll in [false, true] {
        let scratch = Scratch::new(SHOP);
        let live = scratch.open_with("dev", poll, Hooks::default());
        live.settle();
        fs::remove_dir_all(scratch.root.parent().unwrap()).unwrap();
        live.until(|| live.targets().is_empty() && live.state_of("dev").is_stale());
        scratch.write_all(SHOP);
        live.until(|| live.targets().len() == 4 && live.state_of("dev").error().is_none());
        live.save_replicas(2);
        assert_eq!(matches!(live.status().watching, Watching::Polling(_)), poll);
    }
}

#[cfg(unix)]
#[test]
fn a_link_that_points_elsewhere_is_followed() {
    let scratch = Scratch::new(&format!("{SHOP}#: top/kustomization.yaml\nresources: [../current]\n"));
    std::os::unix::fs::symlink("dev", scratch.root.join("current")).unwrap();
    let live = scratch.open("top");
    std::os::unix::fs::symlink("prod", scratch.root.join("next")).unwrap();
    fs::rename(scratch.root.join("next"), scratch.root.join("current")).unwrap();
    live.until_shows("top", "replicas: 5");
}

#[test]
fn after_an_overflow_everything_is_read_again() {
    static CUES: OnceLock<Sender<Cue>> = OnceLock::new();
    let deaf: watch::Connect = |cues| {
        CUES.set(cues).unwrap();
        Ok(Box::new(NullWatcher))
    };
    let scratch = Scratch::new(SHOP);
    let live = scratch.open_with("dev", false, Hooks { connect: deaf, ..Hooks::default() });
    live.settle();
    scratch.set_replicas(2);
    scratch.write("new/kustomization.yaml", "resources: [../dev]");
    let overflow = notify::Event::new(EventKind::Other).set_flag(Flag::Rescan);
    CUES.get().unwrap().send(Cue::Event(Ok(overflow))).unwrap();
    live.until_shows("new", "replicas: 2");
}

struct OutOfWatches;

impl Watcher for OutOfWatches {
    fn new<F: EventHandler>(_: F, _: notify::Config) -> notify::Result<Self> {
        Ok(Self)
    }

    fn watched_paths(&self) -> notify::Result<Vec<WatchedPath>> {
        Ok(Vec::new())
    }

    fn watch(&mut self, _: &Path, _: RecursiveMode) -> notify::Result<()> {
        Err(notify::Error::new(ErrorKind::MaxFilesWatch))
    }

    fn unwatch(&mut self, _: &Path) -> notify::Result<()> {
        Ok(())
    }

    fn kind() -> WatcherKind {
        WatcherKind::NullWatcher
    }
}

#[test]
fn without_events_it_polls_and_says_why() {
    let failures: [(watch::Connect, _); 2] = [
        (|_| Ok(Box::new(OutOfWatches)), "no file watches are left"),
        (|_| Err(notify::Error::generic("no inotify")), "not available: no inotify"),
    ];
    for (connect, why) in failures {
        let scratch = Scratch::new(SHOP);
        let live = scratch.open_with("dev", false, Hooks { connect, ..Hooks::default() });
        live.settle();
        assert!(matches!(live.status().watching, Watching::Polling(reason) if reason.contains(why)));
        live.save_replicas(2);
        scratch.write("new/kustomization.yaml", "resources: [../dev]");
        live.until_shows("new", "replicas: 2");
    }
}
