//! The public API, used as an operator would use it.

use overlens::{Error, Rendered, Tree};
use serde_json::json;

const WEB: &str = "\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  paused: true
  template:
    spec:
      containers:
      - name: web
        image: hub.example/acme/web:1
---
apiVersion: v1
kind: Secret
metadata:
  name: login
stringData:
  password: hunter2
";

fn rendered() -> Rendered {
    Tree::new()
        .write("app/web.yaml", WEB)
        .write("app/kustomization.yaml", "resources: [web.yaml]\n")
        .render("app")
        .unwrap()
}

#[test]
fn a_transform_is_recorded_at_the_line_that_calls_it() {
    let mut rendered = rendered();
    let line = line!() + 1;
    rendered.use_private_registry("mirror.example").unwrap();
    let steps = rendered.object("Deployment/web").unwrap().why("spec.template.spec.containers[0].image").unwrap();
    assert_eq!(steps[0].to_string(), r#"defined app/web.yaml:11:16 "hub.example/acme/web:1""#);
    let at = steps[1].location().unwrap();
    assert_eq!((at.file().to_str(), at.line()), (Some(file!()), Some(line)));
    assert_eq!(steps[1].after(), Some(&json!("mirror.example/web:1")));
}

#[test]
fn an_editor_adds_appends_and_removes() {
    let mut rendered = rendered();
    let edited = rendered.transform("sidecar", |editor| {
        if editor.object().kind() == "Deployment" {
            editor.set(r#"metadata.annotations["a.example/b"]"#, "1")?;
            editor.set("spec.template.spec.containers[1]", json!({"name": "proxy"}))?;
            assert_eq!((editor.remove("spec.paused")?, editor.remove("spec.paused")?), (true, false));
        }
        Ok(())
    });
    edited.unwrap();
    let web = rendered.object("Deployment/web").unwrap();
    assert_eq!(web.to_json()["metadata"]["annotations"], json!({"a.example/b": "1"}));
    assert_eq!(web.get("spec.template.spec.containers[1].name").unwrap(), Some(json!("proxy")));
    assert_eq!(web.why("spec.paused").unwrap().last().unwrap().action(), "removed");
}

#[test]
fn a_transform_that_fails_changes_nothing() {
    let mut rendered = rendered();
    let before = rendered.to_yaml();
    let own = rendered.transform("half", |editor| editor.set("metadata.name", "other").and(Err(Error::new("no"))));
    assert_eq!(own.unwrap_err().to_string(), "no");
    let blocked = rendered.transform("deep", |editor| editor.set("metadata.name.first", "a"));
    assert_eq!(blocked.unwrap_err().code(), "no-such-field");
    assert_eq!(rendered.to_yaml(), before);
}

#[test]
fn histories_mask_secrets_and_objects_do_not() {
    let rendered = rendered();
    let login = rendered.object("Secret/login").unwrap();
    assert_eq!(login.get("stringData.password").unwrap(), Some(json!("hunter2")));
    assert!(!format!("{:?} {rendered:?}", login.why("stringData.password").unwrap()).contains("hunter2"));
}

#[test]
fn a_tree_renders_again_after_a_write_and_a_clone_does_not_see_it() {
    let mut tree = Tree::new();
    tree.write("web.yaml", WEB).write("kustomization.yaml", "resources: [web.yaml]\nnamePrefix: a-\n");
    let clone = tree.clone();
    let names =
        |tree: &Tree| tree.render(".").unwrap().objects().map(|object| object.name().to_owned()).collect::<Vec<_>>();
    assert_eq!(names(&tree), ["a-login", "a-web"]);
    tree.write("../kustomization.yaml", "resources: [web.yaml]\nnamePrefix: b-\n");
    assert_eq!(names(&tree), ["b-login", "b-web"]);
    assert_eq!(std::thread::spawn(move || names(&clone)).join().unwrap(), ["a-login", "a-web"]);
}

#[test]
fn jsonnet_renders_and_nothing_runs_or_reads_the_disk() {
    let mut tree = Tree::new();
    tree.write("main.jsonnet", "{apiVersion: 'v1', kind: 'Namespace', metadata: {name: 'a' + 'b'}}")
        .write("disk.jsonnet", format!("importstr {:?}", concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml")))
        .write(".flux.yaml", "version: 1\ncommandUpdated: {generators: [{command: 'true'}]}\n");
    assert_eq!(tree.render("main.jsonnet").unwrap().objects().next().unwrap().name(), "ab");
    assert_eq!(tree.render("disk.jsonnet").unwrap_err().code(), "import-missing");
    assert_eq!(tree.render(".:@flux-v1").unwrap_err().code(), "needs-consent");
}
