//! Argo CD. The expected results are those of its manual and of its own tests' cases; kustomize and helm judge the rest.

#[path = "../common/mod.rs"]
mod common;

mod across;
mod applications;
mod findings;
mod hierarchy;
mod peers;
mod sets;
mod templated;
mod waiting;

use common::Repo;
use serde_json::Value;

const URL: &str = "https://git.example/shop.git";

/// A git repository whose remote is [`URL`], for which `@URL` in the fixture stands.
fn repo(fixture: &str) -> Repo {
    let repo = Repo::new(&fixture.replace("@URL", URL));
    repo.git("init -q");
    repo.git(&format!("remote add origin {URL}"));
    repo
}

/// An Application on the local cluster. `source` is what follows `repoURL` in a flow map.
fn application(name: &str, source: &str) -> String {
    with_spec(name, &format!("source: {{repoURL: '{URL}', {source}}}"))
}

fn with_spec(name: &str, spec: &str) -> String {
    format!(
        "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {{name: {name}}}\nspec:\n  project: default\n  \
         destination: {{name: in-cluster, namespace: shop}}\n  {spec}\n"
    )
}

fn config_map(name: &str) -> String {
    format!("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\n")
}

fn objects(repo: &Repo, target: &str) -> Vec<Value> {
    repo.run(&format!("build {target} --format json")).json().as_array().unwrap().clone()
}

/// The text at a JSON pointer in each object.
fn texts(repo: &Repo, target: &str, pointer: &str) -> Vec<String> {
    let text = |object: &Value| {
        object.pointer(pointer).map_or("-".into(), |it| it.as_str().map_or(it.to_string(), String::from))
    };
    objects(repo, target).iter().map(text).collect()
}

fn names(repo: &Repo, target: &str) -> Vec<String> {
    texts(repo, target, "/metadata/name")
}

fn listed(repo: &Repo) -> Vec<String> {
    let tree = repo.run("tree --format json").json();
    let own = tree.as_array().unwrap().iter().filter(|node| node["tool"] == "argo" && node["part"] == false);
    own.map(|node| node["target"].as_str().unwrap().to_owned()).collect()
}

/// `code file:line` of each finding of a `check` that passes.
fn findings(repo: &Repo) -> Vec<String> {
    let found = repo.run("check --format json").json();
    let line = |it: &Value| format!("{} {}:{}", it["code"], it["file"], it["line"]).replace('"', "");
    found.as_array().unwrap().iter().map(line).collect()
}

#[track_caller]
fn assert_says(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}
