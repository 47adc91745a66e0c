//! Every renderer but kustomize's own and Flux's, through the binary.

#![cfg(unix)]

mod commands;
#[path = "../common/mod.rs"]
mod common;
mod engine;
mod jsonnet;
mod packages;
mod pipelines;
mod plain;
mod programs;
mod tanka;

use common::{Repo, Run};
use serde_json::Value;

/// Each step of one field, as `action file:line`. `arguments` are those of `why`.
#[track_caller]
fn steps(repo: &Repo, arguments: &str) -> Vec<String> {
    steps_in(&repo.run(&format!("why --format json {arguments}")).json())
}

fn steps_in(answer: &Value) -> Vec<String> {
    let step = |step: &Value| format!("{} {}:{}", text(&step["action"]), text(&step["file"]), step["line"]);
    answer[0]["steps"].as_array().unwrap().iter().map(step).collect()
}

#[track_caller]
fn objects(repo: &Repo, arguments: &str) -> Vec<Value> {
    repo.run(&format!("build --format json {arguments}")).json().as_array().unwrap().clone()
}

#[track_caller]
fn names(repo: &Repo, arguments: &str) -> Vec<String> {
    objects(repo, arguments).iter().map(|object| text(&object["metadata"]["name"]).to_owned()).collect()
}

/// The targets that `tree` lists, in order.
fn listed(repo: &Repo) -> Vec<String> {
    let tree = repo.run("tree").success();
    let target = |line: &str| line.trim_start_matches(['│', '├', '└', '+', ' ']).split("  ").next().map(String::from);
    tree.lines().filter_map(target).collect()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or("?")
}

#[track_caller]
fn assert_says(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "no {part:?} in:\n{text}"));
}

/// Runs overlens with the repository's `bin` folder first on PATH.
fn run_with_bin(repo: &Repo, arguments: &str) -> Run {
    let path = format!("{}/bin:{}", repo.root.display(), std::env::var("PATH").unwrap());
    Run::of(repo.overlens().env("PATH", path).args(shlex::split(arguments).unwrap()))
}

fn config_map(name: &str) -> String {
    format!("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\ndata:\n  a: one\n  b: two\n")
}
