//! After changes to the example of any renderer, the live workspace and a diff against git miss nothing.

use std::collections::BTreeMap;

use fastrand::Rng;

use super::incremental::{assert_equals_a_fresh_start, describe};
use super::*;
use crate::files::{Cached, Disk, Revision, git_command, list_files};
use crate::workspace::{Survey, survey, two_revisions};

type Original = Vec<(PathBuf, String)>;

/// A committed copy of an example, and its files.
fn committed(example: &str) -> (Scratch, Original) {
    let from = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples").join(example);
    let named = |path: PathBuf| (path.strip_prefix(&from).unwrap().to_owned(), fs::read_to_string(&path).unwrap());
    let original: Original = list_files(&Disk, &from).into_iter().map(named).collect();
    let scratch = Scratch::new("");
    original.iter().for_each(|(name, text)| scratch.write(name, text));
    for step in ["init -q", "add -A", "-c user.name=test -c user.email=test@example.invalid commit -qm start"] {
        assert!(git_command(&scratch.root).args(step.split(' ')).status().unwrap().success());
    }
    (scratch, original)
}

/// A step that names something which is gone fails, and is then no step.
fn disturb(scratch: &Scratch, original: &Original, rng: &mut Rng) {
    let (name, text) = rng.choice(original).unwrap();
    let path = scratch.root.join(name);
    let folder = path.parent().filter(|folder| *folder != scratch.root).unwrap_or(&path);
    match rng.u8(..12) {
        0 => drop(fs::remove_file(&path)),
        1 => drop(fs::rename(&path, path.with_file_name("renamed.yaml"))),
        2 => drop(fs::rename(folder, folder.with_file_name("moved"))),
        3 => scratch.write(path.with_file_name("new").join(name.file_name().unwrap()), text),
        #[cfg(unix)]
        4 if fs::rename(&path, path.with_extension("real")).is_ok() => {
            std::os::unix::fs::symlink(path.with_extension("real").file_name().unwrap(), &path).unwrap();
        }
        5 => {
            let settings = original.iter().find(|(name, _)| name.ends_with(".overlens.yaml"));
            let more = "targets: {'**': {mergeDiamonds: true}}\n";
            scratch.write(".overlens.yaml", settings.map_or(more.into(), |(_, own)| own.replace(": .", ": moved")));
        }
        6..9 => scratch.write(&path, format!("\n{text}")),
        _ => scratch.write(&path, text.replace(" 1", " 7").replace(" 2", " 8")),
    }
}

fn good_renders(survey: &Survey) -> BTreeMap<&Target, String> {
    let good = survey.renders.iter().filter(|render| render.outcome.is_ok());
    good.map(|render| (&render.target, describe(render))).collect()
}

/// Each side of the diff must be what rendering everything gave at that time.
fn assert_diff_misses_nothing(scratch: &Scratch, before: &Survey, now: &Survey, case: &str) -> usize {
    let files = Arc::new(Cached::new(Disk));
    let revision = Revision::beside(files.clone(), &scratch.root, "HEAD").unwrap();
    revision.read_all_folders();
    let both = two_revisions(&Session::new(&scratch.root, RENDERERS), &revision, &*files, &scratch.target("."));
    let good = |render: &Option<Arc<Render>>| render.as_deref().filter(|render| render.outcome.is_ok()).map(describe);
    let old: BTreeMap<_, _> = both.targets.iter().filter_map(|own| Some((&own.target, good(&own.old)?))).collect();
    let new: BTreeMap<_, _> = both.targets.iter().filter_map(|own| Some((&own.target, good(&own.new)?))).collect();
    assert_eq!(old, good_renders(before), "{case}");
    assert_eq!(new, good_renders(now), "{case}");
    both.targets.iter().filter(|own| !own.is_untouched()).count()
}

#[test]
fn no_change_is_missed_live_or_against_git() {
    let mut touched = 0;
    for example in ["argo", "flux", "jsonnet", "operator", "pipelines", "shop"] {
        for seed in 0..2 {
            let (scratch, original) = committed(example);
            let before = survey(&Session::new(&scratch.root, RENDERERS), &Cached::new(Disk), &scratch.target("."));
            let live = scratch.open_with(".", false, Hooks { patience: Duration::ZERO, ..Hooks::default() });
            let mut rng = Rng::with_seed(seed + example.len() as u64);
            for step in 0..5 {
                disturb(&scratch, &original, &mut rng);
                let case = format!("{example}, seed {seed}, step {step}");
                let (now, _) = assert_equals_a_fresh_start(&live, &case);
                touched += assert_diff_misses_nothing(&scratch, &before, &now, &case);
            }
            for step in ["clean -qfd", "checkout -q ."] {
                assert!(git_command(&scratch.root).args(step.split(' ')).status().unwrap().success());
            }
            assert_equals_a_fresh_start(&live, &format!("{example}, seed {seed}, mended"));
        }
    }
    assert!(touched > 60, "the changes must reach targets: {touched}");
}

#[test]
fn a_new_folder_that_a_generator_matches_adds_its_application() {
    let (scratch, _) = committed("argo");
    let live = scratch.open(".");
    scratch.write("services/new/prod/kustomization.yaml", "configMapGenerator: [{name: fresh}]\n");
    let application = Target::member(scratch.root.join("root.yaml"), "new-prod-eu");
    live.until(|| text_of(live.state(&application).latest.as_ref()).contains("name: fresh"));
}
