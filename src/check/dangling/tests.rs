use crate::check::tests::{check, over};

const SETTINGS: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}\ndata: {mode: a}\n";
const FOUND: [&str; 1] = ["dangling-reference r.yaml:9"];
const QUIET: [&str; 0] = [];

/// The findings of a pod whose container has `line` as line 9, beside `others`.
fn pod(line: &str, others: &str) -> Vec<String> {
    let pod = "apiVersion: v1\nkind: Pod\nmetadata: {name: web, labels: {app: web}}\nspec:\n  containers:\n  \
        - name: web\n    image: web\n    ports: [{name: http, containerPort: 80}]";
    check(&over(&format!("{pod}\n    {line}\n---\n{others}"), ""))
}

fn service(name: &str, app: &str, port: &str) -> String {
    format!(
        "apiVersion: v1\nkind: Service\nmetadata: {{name: {name}}}\n\
        spec: {{selector: {{app: {app}}}, ports: [{{port: 80, targetPort: {port}}}]}}\n"
    )
}

#[test]
fn a_name_is_reported_only_beside_one_that_it_nearly_is() {
    let from = |reference: &str, others: &str| pod(&format!("envFrom: [{{configMapRef: {{{reference}}}}}]"), others);
    assert_eq!(from("name: setings", SETTINGS), FOUND);
    assert_eq!(from("name: web-settings", SETTINGS), FOUND);
    assert_eq!(from("name: settings", SETTINGS), QUIET);
    assert_eq!(from("name: from-another-team", SETTINGS), QUIET);
    assert_eq!(from("name: settings2", SETTINGS), QUIET);
    assert_eq!(from("name: setings, optional: true", SETTINGS), QUIET);
    let maker = "apiVersion: example.com/v1\nkind: Maker\nmetadata: {name: a}\nspec: {target: setings}\n";
    assert_eq!(from("name: setings", &format!("{SETTINGS}---\n{maker}")), QUIET);
}

#[test]
fn a_key_is_reported_unless_the_object_is_left_for_a_controller_to_fill() {
    let line = "env: [{name: A, valueFrom: {configMapKeyRef: {name: settings, key: colour}}}]";
    assert_eq!(pod(line, SETTINGS), FOUND);
    assert_eq!(pod(line, &SETTINGS.replace("mode: a", "")), QUIET);
}

#[test]
fn a_service_must_reach_the_pods_that_it_is_meant_for() {
    let found = ["dangling-reference r.yaml:14"];
    assert_eq!(pod("", &service("web", "web", "http")), QUIET);
    assert_eq!(pod("", &service("web", "shop", "80")), found);
    assert_eq!(pod("", &service("web", "web", "https")), found);
    let operators = format!("{}---\n{}", service("db", "postgres", "80"), service("web", "web", "80"));
    assert_eq!(pod("", &operators), QUIET);
}

#[test]
fn an_ingress_and_an_autoscaler_are_followed() {
    let ingress = "apiVersion: networking.k8s.io/v1\nkind: Ingress\nmetadata: {name: web}\n\
        spec: {defaultBackend: {service: {name: web, port: {number: 8080}}}}\n---\n";
    assert_eq!(check(&over(&(ingress.to_owned() + &service("web", "web", "80")), "")), ["dangling-reference r.yaml:4"]);
    let autoscaler = "apiVersion: autoscaling/v2\nkind: HorizontalPodAutoscaler\nmetadata: {name: web}\n\
        spec: {maxReplicas: 2, scaleTargetRef: {kind: Rollout, name: web}}\n---\n\
        apiVersion: argoproj.io/v1alpha1\nkind: Rollout\nmetadata: {name: web}\n";
    assert_eq!(check(&over(autoscaler, "namePrefix: prod-\n")), ["dangling-reference r.yaml:4"]);
}
