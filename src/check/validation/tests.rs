use std::path::Path;

use crate::check::tests::{check, over};
use crate::check::{Options, Repository, across};
use crate::files::Memory;
use crate::render::{Session, Target};
use crate::trace::Cancel;

const WEB: &str = "apiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: web\nspec:\n  selector:\n    \
    matchLabels:\n      app: web\n  template:\n    metadata:\n      labels:\n        app: web\n    spec:\n      \
    containers:\n      - name: web\n        image: web\n";
const SERVICE: &str = "apiVersion: v1\nkind: Service\nmetadata:\n  name: web\nspec: {ports: [{port: 80}]}\n";
const WIDGET: &str = "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: a}\nspec:\n  size: 1\n";

fn definition(field: &str) -> String {
    format!(
        "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {{name: widgets.example.com}}\n\
        spec: {{group: example.com, scope: Namespaced, names: {{plural: widgets, kind: Widget}}, versions: [{{name: v1, \
        served: true, storage: true, schema: {{openAPIV3Schema: {{type: object, properties: {{spec: {{type: object, \
        properties: {{{field}: {{type: integer}}}}}}}}}}}}}}]}}\n"
    )
}

fn folder(name: &str, resources: &str) -> String {
    format!("#: {name}/r.yaml\n{resources}#: {name}/kustomization.yaml\nresources: [r.yaml]\n")
}

#[test]
fn a_fault_stands_at_the_patch_that_wrote_it() {
    let patched = |patch: &str| {
        check(&over(WEB, &format!("patches:\n- target: {{name: web}}\n  path: p.yaml\n#: p.yaml\n{patch}")))
    };
    let merge = |spec: &str| patched(&format!("kind: Deployment\nmetadata: {{name: web}}\nspec:\n  {spec}\n"));
    assert_eq!(merge("replcias: 2"), ["schema-unknown-field p.yaml:4"]);
    assert_eq!(merge("selector: {matchLabels: {app: shop}}"), ["schema-invalid-value p.yaml:4"]);
    assert_eq!(merge("template: {metadata: {labels: {version: 2}}}"), ["schema-invalid-value p.yaml:4"]);
    assert_eq!(patched("- op: remove\n  path: /spec/selector\n"), ["schema-missing-field p.yaml:2"]);
    assert_eq!(patched("- op: add\n  path: /spec/replcias\n  value: 2\n"), ["schema-unknown-field p.yaml:2"]);
}

#[test]
fn a_prefix_is_blamed_only_for_what_it_breaks() {
    assert_eq!(
        check(&over(SERVICE, &format!("namePrefix: {}\nnameSuffix: -a\n", "a".repeat(61)))),
        ["schema-invalid-value K:2"]
    );
    assert_eq!(check(&over(&SERVICE.replace("web", "Web"), "namePrefix: a-\n")), ["schema-invalid-value r.yaml:4"]);
}

#[test]
fn a_base_is_judged_as_its_overlays_finish_it_and_once() {
    let base = folder("base", &WEB.replace("        image: web\n", ""));
    let overlay = |name: &str, rest: &str| format!("#: {name}/kustomization.yaml\nresources: [../base]\n{rest}");
    let finish = "patches: [{target: {name: web}, patch: '- {op: add, path: /spec/template/spec/containers/0/image, value: a}'}]\n";
    assert_eq!(check(&(base.clone() + &overlay("a", finish))), [""; 0]);
    assert_eq!(
        check(&(base + &overlay("a", "") + &overlay("b", "namePrefix: b-\n"))),
        ["schema-missing-field base/r.yaml:15"]
    );
}

#[test]
fn an_encrypted_object_is_not_judged() {
    let secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\ndata: {a: 'ENC[AES256_GCM]'}\n";
    assert_eq!(check(&over(secret, "")), ["schema-invalid-value r.yaml:4"]);
    assert_eq!(check(&over(&format!("{secret}sops: {{mac: a}}\n"), "")), [""; 0]);
}

#[test]
fn the_nearest_crd_decides() {
    let far = folder("far", &definition("weight"));
    assert_eq!(check(&(folder("app", WIDGET) + &far)), ["schema-unknown-field app/r.yaml:5"]);
    assert_eq!(check(&(folder("app", &format!("{WIDGET}---\n{}", definition("size"))) + &far)), [""; 0]);
    assert_eq!(check(&(folder("app", WIDGET) + &far + &folder("other", &definition("size")))), [""; 0]);
    assert_eq!(check(&(folder("app", &WIDGET.replace("/v1", "/v2")) + &far)), ["removed-api app/r.yaml:1"]);
}

#[test]
fn an_object_that_did_not_change_is_not_validated_again() {
    let fixture = format!("#: a.yaml\n{WEB}#: b.yaml\n{SERVICE}#: kustomization.yaml\nresources: [a.yaml, b.yaml]\n");
    let root = Path::new("/repo");
    let session = Session::new(root, crate::renderers::RENDERERS);
    let options = Options::default();
    let validations_after = |fixture: &str| {
        let files = Memory::fixture(fixture);
        let render = session.render(&files, &Target::at(root), &Cancel::default());
        across(&[&render], &Repository { files: &files, paths: &[], scope: root }, &options);
        options.memo.computed()
    };
    assert_eq!(validations_after(&fixture), 2);
    assert_eq!(validations_after(&fixture.replace("port: 80", "port: 81")), 3);
}
