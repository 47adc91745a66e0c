use super::*;
use crate::trace::Code;

impl Live<'_> {
    /// The replicas on both sides of the selected target's comparison.
    fn compared(&self) -> (String, String) {
        self.settle();
        let replicas = |text: &str| text.split("replicas: ").nth(1).unwrap_or("none").trim().to_owned();
        let comparison = self.comparison().unwrap();
        let before = text_of(comparison.before.as_ref());
        let after = match &comparison.verdict {
            Verdict::Compared(diff) => diff.objects.first().map(|change| emit(change.object.root())),
            Verdict::Untouched => None,
            other => panic!("{other:?}"),
        };
        (replicas(&before), replicas(after.as_ref().unwrap_or(&before)))
    }

    fn marks(&self) -> Vec<String> {
        self.settle();
        let mark = |comparison: &Comparison| match &comparison.verdict {
            Verdict::Compared(diff) => match diff.overridden_by().filter(|_| !diff.counts().differs()) {
                Some(by) => format!("overridden at line {}", by.line),
                None => diff.counts().to_string(),
            },
            Verdict::Broken(_) => "broken".into(),
            other => panic!("{other:?}"),
        };
        self.reached().iter().map(|reach| format!("{}: {}", self.name(&reach.target), mark(reach))).collect()
    }
}

fn pair(before: &str, after: &str) -> (String, String) {
    (before.into(), after.into())
}

#[test]
fn reach_marks_each_affected_target_for_the_last_save_only() {
    let scratch = Scratch::new(SHOP);
    let live = scratch.open("dev");
    assert!(live.comparison().is_none());
    live.save_replicas(2);
    assert_eq!(live.marks(), ["base: 1 changed", "dev: 1 changed", "prod: overridden at line 4"]);
    assert_eq!(live.saves()[0].files, [scratch.root.join("base/web.yaml")]);

    scratch.write("prod/kustomization.yaml", "resources: [../nowhere]");
    live.until(|| live.saves().len() == 2);
    assert_eq!(live.marks(), ["prod: broken"]);
    assert!(matches!(live.comparison().unwrap().verdict, Verdict::Untouched));

    scratch.write("dev/eu/kustomization.yaml", "resources: [../../base]");
    live.until_shows("dev/eu", "web");
    assert_eq!(live.marks(), ["dev/eu: 1 added"]);

    fs::remove_dir_all(scratch.root.join("other")).unwrap();
    live.until(|| !live.targets().contains(&"other".into()));
    assert_eq!(live.marks(), ["other: 1 removed", "prod: broken"]);
    assert!(live.reached()[0].is_deleted);
}

#[test]
fn the_save_that_mends_a_build_is_compared_with_the_last_good_one() {
    let scratch = Scratch::new(SHOP);
    let live = scratch.open("dev");
    for (count, half_typed) in [(1, "a: ["), (2, "a: [1")] {
        scratch.write("base/web.yaml", half_typed);
        live.until(|| live.saves().len() == count);
    }
    live.save_replicas(2);
    assert_eq!(live.compared(), pair("1", "2"));
}

#[test]
fn saves_are_bounded_and_can_be_stepped_through() {
    let scratch = Scratch::new(SHOP);
    let live = scratch.open("dev");
    (2..=25).for_each(|count| live.save_replicas(count));
    assert_eq!((live.saves().len(), live.compared()), (20, pair("24", "25")));
    live.step_save(-1);
    assert_eq!(live.compared(), pair("23", "24"));
    live.step_save(-100);
    assert_eq!((live.baseline(), live.compared()), (Baseline::Save(5), pair("5", "6")));
    assert_eq!(live.marks().len(), 3);
    live.save_replicas(26);
    assert_eq!((live.baseline(), live.compared()), (Baseline::LastSave, pair("25", "26")));
    live.set_baseline(Baseline::Opened);
    assert_eq!(live.compared(), pair("1", "26"));
    scratch.write_all(SHOP);
    live.until_shows("base", "replicas: 1\n");
    assert!(live.marks().is_empty());
}

#[test]
fn a_save_before_the_first_render_still_gives_its_diff() {
    let (scratch, (release, hold)) = (Scratch::new(SHOP), crossbeam_channel::bounded::<()>(0));
    let live = scratch.open_with("dev", false, intercepting(move |_, _, _| hold.recv().unwrap_or_default()));
    live.until(|| live.status().watching != crate::workspace::Watching::Starting);
    scratch.set_replicas(2);
    live.until(|| live.saves().len() == 1);
    drop(release);
    assert_eq!(live.compared(), pair("1", "2"));
    assert_eq!(live.marks().len(), 3);
}

#[test]
fn a_base_or_another_target_is_followed_as_it_changes() {
    let scratch = Scratch::new(SHOP);
    let live = scratch.open("prod");
    live.set_baseline(Baseline::Base);
    assert_eq!(live.compared(), pair("1", "5"));
    live.set_baseline(Baseline::Target(scratch.target("dev")));
    live.save_replicas(2);
    assert_eq!((live.compared(), live.marks().len()), (pair("2", "5"), 3));
    live.select(scratch.target("base"));
    assert_eq!(live.compared(), pair("2", "2"));
    live.set_baseline(Baseline::Base);
    live.settle();
    assert!(
        matches!(&live.comparison().unwrap().verdict, Verdict::NoBaseline(problem) if problem.code == Code::NoBase)
    );
}

#[test]
fn head_is_followed_through_commits_and_branch_switches() {
    let scratch = Scratch::new(SHOP);
    let git = |line: &str| {
        let mut git = std::process::Command::new("git");
        git.current_dir(&scratch.root).env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1");
        git.args(["-c", "user.name=test", "-c", "user.email=test@example.invalid"]).args(line.split(' '));
        assert!(git.status().unwrap().success());
    };
    ["init -q -b main", "add -A", "commit -qm one", "branch old"].into_iter().for_each(git);
    scratch.set_replicas(2);
    let live = scratch.open("dev");
    live.set_baseline(Baseline::Git("HEAD".into()));
    assert_eq!((live.compared(), live.marks().len()), (pair("1", "2"), 3));

    git("commit -qam two");
    live.until(|| matches!(live.comparison().unwrap().verdict, Verdict::Untouched));
    assert!(live.saves().is_empty() && live.marks().is_empty());

    live.set_baseline(Baseline::Git("main".into()));
    git("checkout -q old");
    live.until_shows("dev", "replicas: 1");
    assert_eq!(live.compared(), pair("2", "1"));

    live.set_baseline(Baseline::Git("nowhere".into()));
    live.settle();
    assert!(matches!(live.comparison().unwrap().verdict, Verdict::NoBaseline(_)));
}

#[test]
fn a_target_that_came_and_went_is_no_news_since_the_opening() {
    let scratch = Scratch::new(SHOP);
    let live = scratch.open("dev");
    live.set_baseline(Baseline::Opened);
    scratch.write("new/kustomization.yaml", "resources: [../base]");
    live.until_shows("new", "web");
    assert_eq!(live.marks(), ["new: 1 added"]);
    fs::remove_dir_all(scratch.root.join("new")).unwrap();
    live.until(|| !live.targets().contains(&"new".into()));
    assert_eq!(live.marks(), [""; 0]);
}
