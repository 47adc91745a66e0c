//! The explorer's binary, in a pseudo-terminal.
#![cfg(unix)]

#[path = "../common/mod.rs"]
mod common;
mod opening;
mod picture;
mod pty;
mod tour;

use std::fs;

use common::Repo;
use pty::{OVERLENS, Terminal};
use rustix::process::Signal;

const CONFIG_MAP: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: greeting\ndata:\n  word: hello\n";

fn small_repo() -> Repo {
    Repo::new(&format!("#: kustomization.yaml\nresources: [map.yaml]\n#: map.yaml\n{CONFIG_MAP}"))
}

fn open(repo: &Repo, environment: &[(&str, &str)]) -> Terminal {
    let mut terminal = Terminal::start(repo, &[OVERLENS], environment);
    terminal.wait_for("word: hello").wait_for("watching");
    terminal
}

fn configure(repo: &Repo, text: &str) {
    fs::create_dir_all(repo.home().join("config")).unwrap();
    fs::write(repo.home().join("config/config.yaml"), text).unwrap();
}

#[test]
fn a_save_shows_with_no_key_pressed_whether_watched_or_polled() {
    for (flags, state) in [(&[][..], "watching"), (&["--poll"], "polling")] {
        let repo = Repo::example("shop");
        let mut terminal = Terminal::start(&repo, &[&[OVERLENS, "overlays/staging"], flags].concat(), &[]);
        terminal.wait_for("Deployment/staging-api").wait_for(state);
        repo.edit("base/settings.env", "EUR", "SEK");
        terminal.wait_for("EUR → SEK").wait_for("base/settings.env:1");
        assert!(terminal.press("q").finish().success());
    }
}

#[test]
fn the_editor_gets_the_line_and_the_keys_and_its_edit_is_rendered() {
    let repo = small_repo();
    repo.write_program(
        "../editor",
        "#!/bin/sh\necho \"at $1\"\nread word\nsed \"s/hello/$word/\" \"$2\" > ../new\nmv ../new \"$2\"\n",
    );
    let mut terminal = open(&repo, &[("VISUAL", "../editor"), ("EDITOR", "false")]);
    terminal.press("3/word\re").wait_for("at +6").wait_until_restored();
    assert!(terminal.has_its_first_modes());
    terminal.press("howdy\n").wait_for("hello → howdy");
    assert!(terminal.press("q").finish().success());
}

#[test]
fn an_editor_that_fails_or_is_missing_is_reported_and_the_explorer_goes_on() {
    for (editor, report) in [("false", "false failed"), ("no-such-editor", "no-such-editor cannot start")] {
        let repo = small_repo();
        let mut terminal = open(&repo, &[("EDITOR", editor)]);
        terminal.press("3e").wait_for(report).wait_for("word: hello");
        assert!(terminal.press("\x03").finish().success());
    }
}

#[test]
fn a_signal_ends_it_with_the_terminal_restored() {
    for signal in [Signal::TERM, Signal::INT, Signal::HUP] {
        let repo = small_repo();
        let mut terminal = open(&repo, &[]);
        terminal.signal(signal);
        assert!(terminal.finish().signal().is_some());
    }
}

#[test]
fn ctrl_z_returns_to_the_shell_and_fg_brings_the_screen_back() {
    let repo = small_repo();
    let mut terminal =
        Terminal::start(&repo, &["sh", "-mc", "\"$0\"; echo in the shell; read line; fg", OVERLENS], &[]);
    terminal.wait_for("word: hello").press("\x1a").wait_for("in the shell").wait_until_restored();
    assert!(terminal.has_its_first_modes());
    terminal.press("\n").wait_for("word: hello");
    assert!(terminal.press("q").finish().success());
}

#[test]
fn no_key_of_a_long_burst_is_left_waiting() {
    let repo = small_repo();
    let mut terminal = open(&repo, &[]);
    assert!(terminal.press(&("jk".repeat(1500) + "q")).finish().success());
}

#[test]
fn it_follows_the_size_down_to_one_cell_and_copies_through_osc_52() {
    let repo = small_repo();
    let mut terminal = open(&repo, &[]);
    terminal.resize(80, 24).wait_for("2 Objects 3 YAML");
    terminal.press("3/word\ry").wait_for("copied hello");
    assert!(String::from_utf8_lossy(&terminal.written).contains("\x1b]52;c;aGVsbG8=\x07"));
    assert!(terminal.resize(1, 1).press("4?jq").press("q").finish().success());
}

#[test]
fn keys_typed_in_one_burst_do_what_they_would_do_one_by_one() {
    let repo = small_repo();
    let keys: String = (0..20_000).map(|index| format!("  k{index}: v\n")).collect();
    repo.write("map.yaml", format!("{CONFIG_MAP}---\n{}{keys}", CONFIG_MAP.replace("greeting", "large")));
    let mut terminal = open(&repo, &[]);
    terminal.press("flarge\r\x06\x06").wait_for(" 65/20006 ");
}

#[test]
fn manifests_come_from_a_pipe_and_keys_from_the_terminal() {
    let repo = small_repo();
    let mut terminal = Terminal::start(&repo, &["sh", "-c", "cat map.yaml | \"$0\" -", OVERLENS], &[]);
    terminal.wait_for("word: hello").press("3/word\r").wait_for("<stdin>:6");
    terminal.press("e").wait_for("is not a file on disk");
    assert!(terminal.press("q").finish().success());
}

#[test]
fn a_command_runs_only_after_a_yes_to_its_exact_line_which_is_remembered() {
    let generator = "version: 1\ncommandUpdated:\n  generators:\n  - command: touch ../ran && cat map.txt\n";
    let repo = Repo::new(&format!("#: .flux.yaml\n{generator}#: map.txt\n{CONFIG_MAP}"));
    let mut terminal = Terminal::start(&repo, &[OVERLENS], &[]);
    terminal.wait_for("A allow").press("A").wait_for("Allow this?").wait_for("touch ../ran && cat map.txt");
    terminal.press("\r").wait_for_no("Allow this?");
    assert!(!repo.root.join("../ran").exists());
    terminal.press("Ay").wait_for("word: hello");
    assert!(terminal.press("q").finish().success());
    open(&repo, &[]);
}

#[test]
fn a_remote_base_waits_for_the_fetch_key() {
    let remote = small_repo();
    remote.commit();
    let repo = Repo::new(&format!("#: kustomization.yaml\nresources:\n- file://{}?ref=main\n", remote.root.display()));
    let mut terminal = Terminal::start(&repo, &[OVERLENS], &[]);
    terminal.wait_for("press F to fetch it").press("F").wait_for("word: hello");
    terminal.press("3e").wait_for("is a download");
}

#[test]
fn no_color_leaves_out_every_colour_and_the_cursor_still_shows() {
    let repo = small_repo();
    let terminal = open(&repo, &[("NO_COLOR", "1")]);
    let (screen, (rows, columns)) = (terminal.screen(), terminal.screen().size());
    let mut cells =
        (0..rows.get()).flat_map(|row| (0..columns.get()).filter_map(move |column| screen.cell(row, column)));
    assert!(cells.all(|cell| (cell.fgcolor(), cell.bgcolor()) == Default::default()));
    assert!(screen.cell(2, 5).unwrap().inverse());
}

#[test]
fn the_users_settings_remap_keys_and_turn_the_mouse_off() {
    let repo = small_repo();
    configure(&repo, "mouse: false\nkeys:\n  quit: x\n");
    let mut terminal = open(&repo, &[]);
    assert_eq!(terminal.wait_for("x quit").screen().mouse_protocol_mode(), vt100::MouseProtocolMode::None);
    assert!(terminal.press("x").finish().success());
}

#[test]
fn a_typo_in_the_users_settings_names_its_line_and_the_nearest_action() {
    let repo = small_repo();
    configure(&repo, "keys:\n  up: k\n  qiut: x\n");
    let mut terminal = Terminal::start(&repo, &[OVERLENS], &[]);
    assert_eq!(terminal.wait_for("config.yaml:3").wait_for("did you mean `quit`?").finish().exit_code(), 1);
}

#[test]
fn with_no_terminal_it_points_to_the_commands() {
    for arguments in ["", "demo"] {
        let run = small_repo().run(arguments);
        assert_eq!((run.code, run.stdout.as_str()), (Some(2), ""));
        assert!(run.stderr.contains("needs a terminal") && run.stderr.contains("overlens build"), "{}", run.stderr);
    }
}

#[test]
fn a_key_fetches_a_remote_base_and_another_moves_its_branch_on() {
    let (remote, repo) = (small_repo(), Repo::new(""));
    remote.commit();
    repo.write("kustomization.yaml", format!("resources: ['file://{}']\n", remote.root.display()));
    let mut terminal = Terminal::start(&repo, &[OVERLENS], &[]);
    terminal.wait_for("is not fetched").press("F").wait_for("word: hello");
    remote.edit("map.yaml", "hello", "howdy");
    remote.commit();
    assert!(terminal.press("R").wait_for("word: howdy").press("q").finish().success());
}
