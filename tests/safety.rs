//! The rules of docs/safety.md, on the binary.
#![cfg(unix)]

mod common;

use std::io::ErrorKind;
use std::net::TcpListener;

use common::{Repo, Run};

const CONFIG_MAP: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: c\n";

/// Everything that the commands which only look print about `target`, in every format.
fn everything_shown(repo: &Repo, target: &str) -> String {
    let commands = ["tree", "check", &format!("why {target}"), &format!("vars {target}"), "diff --ref HEAD"];
    let formats =
        commands.iter().flat_map(|command| ["text", "json"].map(|format| format!("{command} --format {format}")));
    let extra =
        ["--format markdown", "--view unified", "--view side-by-side"].map(|flag| format!("diff --ref HEAD {flag}"));
    let runs = formats.chain(extra).map(|command| repo.run(&command));
    runs.inspect(|run| assert!(matches!(run.code, Some(0 | 1)), "{run:?}"))
        .map(|run| run.stdout + &run.stderr)
        .collect()
}

#[test]
fn looking_runs_nothing_and_writes_nothing() {
    let repo = Repo::new(
        "#: .overlens.yaml\ntargets:\n  engine: {engine: ./mark}\n\
         #: engine/kustomization.yaml\nresources: []\n\
         #: flux/.flux.yaml\nversion: 1\ncommandUpdated:\n  generators: [{command: ../mark}]\n\
         #: plugin/kustomization.yaml\ngenerators: [function.yaml]\n\
         #: plugin/function.yaml\napiVersion: a/v1\nkind: F\nmetadata:\n  name: f\n  annotations:\n    \
         config.kubernetes.io/function: 'exec: {path: ../mark}'\n",
    );
    repo.write_program("mark", &format!("#!/bin/sh\ntouch {}/ran\n", repo.root.display()));
    repo.commit();
    for target in ["engine", "flux:@flux-v1", "plugin"] {
        everything_shown(&repo, target);
        let refusal = repo.run(&format!("build {target}")).refusal();
        assert!(refusal.contains("--allow-exec") || refusal.contains("--enable-"), "{refusal}");
    }
    assert_eq!(repo.git("status --porcelain --ignored"), "");

    repo.run("build flux:@flux-v1 --allow-exec").success();
    assert_eq!(repo.git("status --porcelain"), "?? ran\n");
}

#[test]
fn settings_cannot_grant_consent() {
    let repo = Repo::new("#: .overlens.yaml\nallowExec: true\n#: kustomization.yaml\nresources: []\n");
    assert!(repo.run("build").refusal().contains("`allowExec` is not a known key"));
}

#[test]
fn looking_fetches_nothing_and_prints_no_credentials() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    server.set_nonblocking(true).unwrap();
    let url = format!("http://ada:hunter2@{}", server.local_addr().unwrap());
    let repo = Repo::new(&format!(
        "#: git/kustomization.yaml\nresources:\n- {url}/org/repo//base?ref=main\n\
         #: file/kustomization.yaml\nresources:\n- {url}/web.yaml\n"
    ));
    repo.commit();
    for target in ["git", "file"] {
        let refusal = repo.run(&format!("build {target} --allow-exec --enable-helm")).refusal();
        assert!(refusal.contains("fetch"), "{refusal}");
        let shown = refusal + &everything_shown(&repo, target);
        assert!(!shown.contains("hunter2"), "{shown}");
    }
    assert_eq!(server.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}

#[test]
fn a_link_does_not_get_past_the_load_restrictor() {
    let repo = Repo::new("#: private\nx\n#: app/kustomization.yaml\nconfigMapGenerator: [{name: c, files: [link]}]\n");
    std::os::unix::fs::symlink("../private", repo.root.join("app/link")).unwrap();
    assert!(repo.run("build app").refusal().contains("private lies outside"));
    assert!(repo.run("build app --load-restrictor LoadRestrictionsNone").success().contains("link: |\n    x\n"));

    std::fs::rename(repo.root.join("app/kustomization.yaml"), repo.root.join("shared.yaml")).unwrap();
    std::os::unix::fs::symlink("../shared.yaml", repo.root.join("app/kustomization.yaml")).unwrap();
    assert!(repo.run("build app").refusal().contains("app/kustomization.yaml links to a file outside app"));
    repo.run("build app --load-restrictor LoadRestrictionsNone").success();
}

#[test]
fn secrets_are_masked_everywhere_but_in_build_until_revealed() {
    let repo = Repo::new(&format!(
        "#: kustomization.yaml\nresources: [secret.yaml, map.yaml]\n\
         secretGenerator: [{{name: g, literals: [KEY=swordfish], envs: [secret.env]}}]\n\
         replacements:\n- source: {{name: s, fieldPath: stringData.password}}\n  \
         targets: [{{select: {{name: c}}, fieldPaths: [data.copy], options: {{create: true}}}}]\n\
         #: secret.env\nOTHER=swordfish\n#: map.yaml\n{CONFIG_MAP}\
         #: secret.yaml\napiVersion: v1\nkind: Secret\nmetadata:\n  name: s\nstringData:\n  password: swordfish\n"
    ));
    repo.commit();
    repo.edit("secret.yaml", "swordfish", "swordfish2");
    let shown = everything_shown(&repo, ".") + &repo.run("why . Secret/s stringData.password").success();
    // The second is the first in base64.
    assert!(!shown.contains("swordfish") && !shown.contains("c3dvcmRmaXNo"), "{shown}");
    assert!(repo.run("diff --ref HEAD").success().contains("stringData.password"));
    assert!(repo.run("why . ConfigMap/c data.copy --reveal").success().contains("swordfish2"));
    assert!(repo.run("build").success().contains("swordfish2"));

    repo.edit("secret.yaml", "swordfish2", "swordfish: broken");
    let refusal = repo.run("build").refusal();
    assert!(refusal.contains("secret.yaml:6") && !refusal.contains("swordfish"), "{refusal}");
}

#[test]
fn escape_sequences_in_files_and_names_stay_text() {
    let manifest = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: \"n\\e[2J\"\ndata:\n  \"k\\e[2J\": \"$(V\\e[2J)\\e]0;title\\a\"\n";
    let repo = Repo::new(&format!(
        "#: kustomization.yaml\nresources: [map.yaml]\npatches: [{{target: {{name: \"x\\ec\"}}, path: map.yaml}}]\n\
         #: map.yaml\n{manifest}#: dir\u{1b}[2J/kustomization.yaml\nresources: [\u{1b}[2J]\n"
    ));
    repo.commit();
    repo.edit("map.yaml", "title", "other");
    let shown = everything_shown(&repo, ".");
    assert!(shown.contains("[2J") && !shown.contains(['\u{1b}', '\u{7}']), "{shown:?}");
}

#[test]
fn a_ref_that_starts_with_a_dash_is_no_option() {
    let repo = Repo::new("#: kustomization.yaml\nresources: []\n");
    repo.commit();
    assert!(repo.run("diff --ref=--output=written").refusal().contains("--output=written"));
    assert_eq!(repo.git("status --porcelain"), "");
}

#[test]
fn one_broken_target_leaves_the_others_checked() {
    let repo = Repo::new(&format!(
        "#: broken/kustomization.yaml\nresources: [\n#: fine/map.yaml\n{CONFIG_MAP}\
         #: fine/kustomization.yaml\nresources: [map.yaml]\nimages: [{{name: none, newTag: x}}]\n"
    ));
    let run = repo.run("check");
    assert_eq!(run.code, Some(1));
    assert!(
        run.stdout.contains("broken/kustomization.yaml") && run.stdout.contains("fine/kustomization.yaml:2"),
        "{run:?}"
    );
}

/// What `build` says of a repository that it must refuse, with 1 GB of memory to do it in.
fn refusal_within_a_gigabyte(repo: &Repo) -> String {
    let limited = ["-c", "ulimit -d 1048576 && exec \"$0\" build", env!("CARGO_BIN_EXE_overlens")];
    Run::of(repo.command("sh").args(limited)).refusal()
}

fn with_resource(text: impl AsRef<[u8]>) -> Repo {
    let repo = Repo::new("#: kustomization.yaml\nresources: [r.yaml]\n");
    repo.write("r.yaml", text);
    repo
}

#[test]
fn oversized_files_are_refused() {
    let repo = with_resource("");
    std::fs::File::create(repo.root.join("r.yaml")).unwrap().set_len(8 << 30).unwrap();
    assert!(refusal_within_a_gigabyte(&repo).contains("r.yaml is over 64 MB"));
    let dense = with_resource(format!("{CONFIG_MAP}l:\n{}", "- a\n".repeat(2_100_000)));
    assert!(refusal_within_a_gigabyte(&dense).contains("over 2000000 lines"));
}

#[test]
fn runaway_nesting_and_expansion_are_refused() {
    let nested = with_resource(format!("{CONFIG_MAP}l: {}", "[".repeat(100_000)));
    assert!(refusal_within_a_gigabyte(&nested).contains("nested over 250 deep"));

    let aliases: String = (1..=5).map(|n| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9))).collect();
    let many_documents = with_resource(format!("{CONFIG_MAP}a0: &a0 x\n{aliases}---\n").repeat(200));
    assert!(refusal_within_a_gigabyte(&many_documents).contains("aliases expand"));
    let long_text =
        with_resource(format!("{CONFIG_MAP}a: &a {}\nb: [{}]\n", "x".repeat(100_000), "*a,".repeat(20_000)));
    assert!(refusal_within_a_gigabyte(&long_text).contains("aliases expand"));

    let copies: String = (0..60).map(|n| format!("  {{op: copy, from: /d, path: /d/k{n}}},\n")).collect();
    let doubling = with_resource(format!("{CONFIG_MAP}d: {{a: b}}\n"));
    doubling.write("ops.yaml", format!("# copies\n[\n{copies}]\n"));
    doubling.write("kustomization.yaml", "resources: [r.yaml]\npatches: [{path: ops.yaml, target: {name: c}}]\n");
    assert!(refusal_within_a_gigabyte(&doubling).contains("too large to copy"));
}

#[test]
fn pipes_devices_and_loops_of_links_are_refused() {
    let repo = Repo::new("#: kustomization.yaml\nresources: [r.yaml]\n");
    Run::of(repo.command("mkfifo").arg("r.yaml")).success();
    assert!(repo.run("build").refusal().contains("r.yaml is a pipe, socket or device"));
    assert_eq!(repo.run("check").code, Some(1));

    repo.write("kustomization.yaml", "resources: [/dev/zero]\n");
    assert!(repo.run("build --load-restrictor LoadRestrictionsNone").refusal().contains("pipe, socket or device"));

    std::os::unix::fs::symlink("loop", repo.root.join("loop")).unwrap();
    repo.write("kustomization.yaml", "resources: [loop]\n");
    assert!(repo.run("build").refusal().contains("loop of symbolic links"));
}
