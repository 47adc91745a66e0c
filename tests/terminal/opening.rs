//! What the explorer opens on.

use crate::common::Repo;
use crate::pty::{OVERLENS, Terminal};

fn shop() -> Repo {
    let repo = Repo::example("shop");
    repo.commit();
    repo
}

#[test]
fn it_opens_on_uncommitted_edits_and_else_where_the_user_left_off() {
    let repo = shop();
    let mut terminal = Terminal::start(&repo, &[OVERLENS, "overlays/staging"], &[]);
    terminal.wait_for("staging-web").press("2/Service/staging-web\r").wait_for("Service/staging-web ─");
    assert!(terminal.press("q").finish().success());

    repo.write("notes.md", "No target reads this.\n");
    let mut terminal = Terminal::start(&repo, &[OVERLENS], &[]);
    terminal.wait_for("where you left off").wait_for("› overlays/staging").wait_for("YAML Service/staging-web");
    assert!(terminal.press("q").finish().success());

    let file = "overlays/prod/kustomization.yaml";
    repo.write(file, std::fs::read_to_string(repo.root.join(file)).unwrap().replace("count: 5", "count: 6"));
    let mut terminal = Terminal::start(&repo, &[OVERLENS], &[]);
    terminal.wait_for("uncommitted edits reach 1 target").wait_for("› overlays/prod").wait_for("5 → 6");
    assert!(terminal.press("q").finish().success());
}

#[test]
fn asking_git_for_the_edits_runs_no_filter_of_the_repository() {
    let repo = shop();
    repo.write(".gitattributes", "*.yaml filter=a=b\n");
    let config = std::fs::read_to_string(repo.root.join(".git/config")).unwrap();
    repo.write(".git/config", config + "[filter \"a=b\"]\nclean = touch ran && cat\nrequired = true\n");
    let file = "base/web.yaml";
    repo.write(file, std::fs::read_to_string(repo.root.join(file)).unwrap().replace("replicas: 1", "replicas: 2"));

    let mut terminal = Terminal::start(&repo, &[OVERLENS], &[]);
    assert!(terminal.wait_for("uncommitted edits reach").press("q").finish().success());
    assert!(!repo.root.join("ran").exists());
}

#[test]
fn a_file_and_line_open_the_source_view() {
    let repo = shop();
    let mut terminal = Terminal::start(&repo, &[OVERLENS, "base/web.yaml:6"], &[]);
    terminal.wait_for("Line 6 decides 2 fields, and is overridden in 1");
    assert!(terminal.press("q").finish().success());
}

#[test]
fn the_next_baseline_comes_round_to_a_chosen_ref() {
    let repo = shop();
    repo.git("tag release");
    let mut terminal = Terminal::start(&repo, &[OVERLENS, "overlays/prod"], &[]);
    terminal.wait_for("prod-web").press("drelease\r").wait_for("since release");
    terminal.press("b").wait_for("diff: against its base").press("bbb").wait_for("diff: since HEAD");
    terminal.press("b").wait_for("diff: since release");
    assert!(terminal.press("q").finish().success());
}
