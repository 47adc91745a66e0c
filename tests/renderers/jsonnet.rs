use serde_json::json;

use crate::*;

fn program(code: &str) -> Repo {
    Repo::new(&format!("#: main.jsonnet\n{code}\n"))
}

/// A repository whose one object holds `expression`, on line 2, in the field `value`.
fn holding(expression: &str) -> Repo {
    let start = "local kubecfg = import 'kubecfg.libsonnet'; {apiVersion: 'v1', kind: 'A', metadata: {name: 'a'},";
    program(&format!("{start}\nvalue: {expression}}}"))
}

#[track_caller]
fn value(repo: &Repo, flags: &str) -> Value {
    objects(repo, &format!("main.jsonnet {flags}"))[0]["value"].take()
}

const OBJECT: &str = "local o(name) = {apiVersion: 'v1', kind: 'A', metadata: {name: name}};";

#[test]
fn the_example_forms_a_tree_and_why_names_the_entry_the_path_and_each_line() {
    let repo = Repo::example("jsonnet");
    let (dev, prod, library) =
        ("environments/dev/main.jsonnet", "environments/prod/main.jsonnet", "lib/bakery.libsonnet");
    assert_eq!(listed(&repo), [dev, library, prod, library]);
    let history = |field| steps(&repo, &format!("{prod} Deployment/orders {field}"));
    assert_eq!(history("spec.replicas"), [format!("defined {library}:21"), format!("patched {prod}:6")]);
    assert_eq!(history("spec.template.spec.containers[0].args[1]"), [format!("defined {library}:31")]);
    assert_says(&repo.run(&format!("why {prod} Service/orders kind")).success(), &["$.service", prod]);
    assert_says(&repo.run(&format!("build {prod}")).success(), &["bakery/orders:2.4.1"]);
    assert_says(&repo.run("build environments/dev").refusal(), &[dev]);
}

#[test]
fn lines_are_exact_or_unknown() {
    let repo = program(
        "{apiVersion: 'v1', kind: 'A', metadata: {name: 'a'},\n list: [\n  1],\n sum: std.range(1, 1),\n map: std.parseJson('{\"a\": 1}')}\n\
         + {list+: [\n  2], sum+: [2],\n map+: {[k]: 2 for k in ['b']}}",
    );
    let line = |field| steps(&repo, &format!("main.jsonnet A/a {field}")).concat().replace("defined main.jsonnet:", "");
    assert_eq!(["list[0]", "list[1]", "sum[0]", "map.a", "map.b"].map(line), ["3", "7", "null", "null", "8"]);
}

#[test]
fn objects_are_found_as_kubecfg_finds_them() {
    let result = "{web: {svc: o('s'), app: o('d'), again: o('d')}, db: [o('q'), null], hidden:: 1, \
        x: {apiVersion: 'v1', kind: 'Any', items: [o('i')]}}";
    let repo = program(&format!("{OBJECT} {result}"));
    assert_eq!(names(&repo, "main.jsonnet"), ["q", "d", "s", "i"]);
    assert!(repo.run("build main.jsonnet").success().starts_with("---\napiVersion: v1\n"));
    for (result, said) in [
        ("{a: [o('x'), 1]}", "$.a[1] is an integer"),
        ("{a: {kind: 'A'}}", "$.a has kind but no apiVersion"),
        ("[o('x'), o('x') {b: 1}]", "two of A/x that differ"),
        ("o('x') {metadata+: {labels: {n: 1}}}", "n in labels of $ must be a string"),
        ("o('x') {f: function() 1}", "a function cannot be part"),
        ("o('x') {assert false : 'checked'}", "checked"),
    ] {
        assert_says(
            &program(&format!("{OBJECT}\n{result}")).run("build main.jsonnet").refusal(),
            &[said, "main.jsonnet:2:"],
        );
    }
    assert_says(&program("{apiVersion: 'v1', kind: 'A'}").run("check").stdout, &["error", "has no metadata.name"]);
}

#[test]
fn imports_are_searched_in_order() {
    let repo = holding("[import 'x.libsonnet', importstr 'x.libsonnet']");
    let found = |flags| value(&repo, flags)[0]["from"].take();
    let place = |dir: &str| repo.write(&format!("{dir}/x.libsonnet"), format!("{{from: '{dir}'}}"));
    ["vendor", "lib", "one", "two"].into_iter().for_each(place);
    assert_says(&repo.run("build main.jsonnet").refusal(), &["no x.libsonnet to import", "main.jsonnet:2:"]);
    repo.write("jsonnetfile.json", "{}");
    assert_eq!([found(""), found("-J two -J one")], ["lib", "two"]);
    place(".");
    assert_eq!(value(&repo, "-J two"), json!([{"from": "."}, "{from: '.'}"]));
}

#[test]
fn text_from_outside_the_repository_needs_consent() {
    let repo = holding("importstr '../private'");
    repo.write("../private", "text");
    assert_says(&repo.run("build main.jsonnet").refusal(), &["needs your consent: read "]);
    assert_eq!(value(&repo, "--allow-exec"), "text");
    assert_says(
        &holding("import 'https://libs.invalid/a.libsonnet'").run("build main.jsonnet").refusal(),
        &["--fetch"],
    );
}

#[test]
fn tankas_environments_render() {
    let repo = holding("(import 'tk').env.spec.namespace");
    repo.write("jsonnetfile.json", "{}");
    repo.write("spec.json", r#"{"spec": {"namespace": "eu"}}"#);
    assert_eq!(value(&repo, ""), "eu");
    let inline =
        program(&format!("{OBJECT} {{apiVersion: 'tanka.dev/v1alpha1', kind: 'Environment', data: {{a: o('in')}}}}"));
    assert_eq!(names(&inline, "main.jsonnet"), ["in"]);
}

#[test]
fn variables_come_from_flags_and_settings_and_are_listed() {
    let repo = program(
        "function(n, m=0) {apiVersion: 'v1', kind: 'A', metadata: {name: std.extVar('name')},\n\
         value: [n, std.extVar('code'), std.extVar('file'), std.extVar('HOME') != '']}",
    );
    repo.write("text", "from a file");
    repo.write(
        ".overlens.yaml",
        "targets:\n  '*.jsonnet':\n    jsonnet:\n      extStr: {name: set, spare: x}\n      extCode: {code: 1 + 1}\n",
    );
    let flags = "--tla-code n=[1] --ext-str-file file=text -V HOME -V name=a=b";
    assert_eq!(value(&repo, flags), json!([[1], 2, "from a file", true]));
    let listed = repo.run(&format!("vars main.jsonnet --format json {flags}")).json();
    let variable = |name: &str| listed.as_array().unwrap().iter().find(|variable| variable["name"] == name).unwrap();
    assert_eq!((text(&variable("name")["value"]), variable("name")["uses"].as_array().unwrap().len()), ("a=b", 1));
    assert_eq!([&variable("spare")["status"], &variable("m")["kind"]], ["unused", "top-level-arg"]);
    assert_says(&repo.run("build main.jsonnet").refusal(), &["argument n has no value", "-A n=VALUE"]);
    assert_says(&repo.run("build main.jsonnet -A n=1").refusal(), &["variable file has no value", "main.jsonnet:2:"]);
    assert_says(&repo.run("build main.jsonnet -V UNSET").refusal(), &["the environment has no UNSET"]);
}

#[test]
fn an_argument_that_ends_up_in_a_secret_is_masked() {
    let repo =
        program("function(p) {apiVersion: 'v1', kind: 'Secret', metadata: {name: 'a'}, data: {p: std.base64(p)}}");
    let shown = |flag| repo.run(&format!("vars main.jsonnet -A p=swordfish {flag}")).success().contains("swordfish");
    assert_eq!((shown(""), shown("--reveal")), (false, true));
}

#[test]
fn a_constant_that_ends_up_in_a_secret_is_cut_from_excerpts() {
    let repo = program(
        "local p = 'swordfish';\n{apiVersion: 'v1', kind: 'Secret', metadata: {name: 'a'},\ndata: {p: std.base64(p)}}",
    );
    let shown = |flag| repo.run(&format!("why main.jsonnet Secret/a data.p {flag}")).success().contains("swordfish");
    assert_eq!((shown(""), shown("--reveal")), (false, true));
}

#[test]
fn the_built_in_library_does_what_kubecfgs_does() {
    let object = "{apiVersion: 'v1', kind: 'B', metadata: {name: 'b'}}";
    let cases = [
        ("kubecfg.parseYaml('a: 1\\n---\\n[b]')".into(), json!([{"a": 1}, ["b"]])),
        ("kubecfg.parseYaml('[on, \"on\"]')".into(), json!([[true, "on"]])),
        ("kubecfg.regexSubst('{{a}}', '{{a}}b', '')".into(), json!("b")),
        ("kubecfg.parseJson('[1.5, 7]')".into(), json!([1.5, 7])),
        ("kubecfg.parseJson(kubecfg.manifestJson(1e21)) == 1e21".into(), json!(true)),
        ("kubecfg.manifestJson({a: [1]})".into(), json!("{\n    \"a\": [\n        1\n    ]\n}\n")),
        ("kubecfg.manifestYaml({b: ['1'], a: 2})".into(), json!("a: 2\nb:\n- \"1\"\n")),
        ("kubecfg.escapeStringRegex('a.b-c')".into(), json!("a\\.b-c")),
        (
            "[kubecfg.regexMatch('b+', 'abc'), kubecfg.regexSubst('(.)b', 'abcb', '<$1>')]".into(),
            json!([true, "<a><c>"]),
        ),
        ("kubecfg.resolveImage('redis')".into(), json!("docker.io/library/redis:latest")),
        ("kubecfg.validateJSONSchema({a: 1}, {required: ['a']})".into(), json!(true)),
        ("{a: {b: 1, c: 2}} + kubecfg.toOverlay({a: {b: 3}})".into(), json!({"a": {"b": 3, "c": 2}})),
        ("[kubecfg.getPath({a: {b:: 1}}, 'a.b'), kubecfg.getPath({a: 1}, 'a.b', 0)]".into(), json!([1, 0])),
        ("[kubecfg.objectHasPath({a:: 1}, 'a'), kubecfg.objectHasPathAll({a:: 1}, 'a')]".into(), json!([false, true])),
        (format!("kubecfg.deepMap(function(o) o.kind, {{a: [{object}, 1]}})"), json!({"a": ["B", 1]})),
        (format!("std.objectFields(kubecfg.fold(kubecfg.layouts.gvkName, [{object}], {{}})['v1.B'])"), json!(["b"])),
        ("std.objectFieldsAll({a:: 1, ['b']: 2})".into(), json!(["a", "b"])),
    ];
    let (code, expected): (Vec<String>, Vec<_>) = cases.into_iter().unzip();
    assert_eq!(value(&holding(&format!("[{}]", code.join(","))), ""), json!(expected));
    let refusal = |code| holding(code).run("build main.jsonnet").refusal();
    assert_says(
        &refusal("kubecfg.validateJSONSchema({}, {required: ['a']})"),
        &["missing properties 'a'", "main.jsonnet:2:"],
    );
    assert_says(&refusal("kubecfg.parseHelmChart([], 'r', 'n', {})"), &["archive"]);
}

#[test]
fn an_error_carries_its_trace_at_the_lines_as_written() {
    let repo = holding("{a: {b: 1}, c: (import 'lib.libsonnet').f(1)}");
    repo.write("lib.libsonnet", "{\n  g: {a: 1}, f(x): error 'no ' + x,\n}");
    assert_says(&repo.run("build main.jsonnet").refusal(), &["error: no 1", "lib.libsonnet:2:20", "main.jsonnet:2:49"]);
    assert_says(
        &holding("{size: 1}.sise").run("build main.jsonnet").refusal(),
        &["did you mean size?", "main.jsonnet:2:18"],
    );
    assert_says(&holding("{a: 1} 2").run("build main.jsonnet").refusal(), &["expected", "main.jsonnet:2:15"]);
}

#[test]
fn a_program_that_runs_away_is_stopped_and_the_others_go_on() {
    let deep = format!("{}{}", "[".repeat(200_000), "]".repeat(200_000));
    for (code, said) in [
        ("local f(x) = f(x + 1); f(0)", "recursion does not end"),
        ("{a: self.b, b: self.a}", "recursion does not end"),
        ("{a: (self {}).a}", "ran out of stack"),
        ("{a: self}", "nested over"),
        (&deep, "error: the "),
        ("local f(s, n) = if n == 0 then s else f(s + s, n - 1); std.md5(f('xx', 45))", "MB of memory"),
    ] {
        assert_says(&holding(code).run("build main.jsonnet").refusal(), &[said]);
    }
    let repo = holding("local f(n) = if n == 0 then 0 else f(n - 1) + f(n - 1); f(99)");
    repo.write(".overlens.yaml", "targets: {main.jsonnet: {jsonnet: {timeout: 200ms}}}");
    repo.write("other.jsonnet", "{apiVersion: 'v1', kind: 'A', metadata: {name: 'a'}}");
    let checked = repo.run("check");
    assert_says(&(checked.stdout + &checked.stderr), &["time limit of 200ms", "1 error", "2 targets"]);
}

#[test]
fn a_fraction_in_text_has_the_digits_that_go_jsonnet_gives_it() {
    let repo = holding(
        "local r = 0.97; ['errors > ' + r, 'errors > %s' % r, std.manifestYamlDoc({r: r}), std.manifestJsonEx(r, ' '), \
         [r] + '', 0.1 + 0.2 == 0.3]",
    );
    let long = "errors > 0.96999999999999997";
    assert_eq!(value(&repo, ""), json!([long, long, "\"r\": 0.97", "0.97", "[0.96999999999999997]", false]));
    assert_says(&holding("1 + 2 + {}").run("build main.jsonnet").refusal(), &["number + object", "main.jsonnet:2:8"]);
}

#[test]
fn a_binary_import_gives_bytes_and_lists_are_mapped_item_by_item() {
    let repo = holding(
        "[import 'binary://data', kubecfg.deepMap(function(o) 1, {apiVersion: 'v1', kind: 'List', items: [{}]}).items]",
    );
    repo.write("data", [255, 0]);
    assert_eq!(value(&repo, ""), json!([[255, 0], [1]]));
}

#[test]
fn a_remote_kustomization_is_imported_with_its_history() {
    let upstream = Repo::new(&format!(
        "#: k8s/kustomization.yaml\nresources: [a.yaml]\nnamePrefix: my-\n#: k8s/a.yaml\n{}",
        config_map("a")
    ));
    upstream.commit();
    let repo = program("import 'kustomize+https://git.example/acme/shop.git//k8s'");
    repo.git(&format!(
        "config --global url.file://{}.insteadOf https://git.example/acme/shop.git",
        upstream.root.display()
    ));
    assert_says(&repo.run("build main.jsonnet").refusal(), &["--fetch", "main.jsonnet:1:"]);
    assert_eq!(names(&repo, "main.jsonnet --fetch"), ["my-a"]);
    assert_says(&steps(&repo, "main.jsonnet ConfigMap/my-a metadata.name")[1], &["prefix", "k8s/kustomization.yaml:2"]);
}

#[test]
fn an_overlay_is_a_layer() {
    let repo = program(&format!("{OBJECT}\n{{web: o('web') {{spec: {{replicas: 1, port: 80}}}}}}"));
    repo.write("more.jsonnet", "{\n  spec+: {replicas: 3}}");
    repo.write("more.yaml", "web:\n  spec:\n    replicas: 4\n");
    for (flag, replicas, place) in [
        ("--overlay-code '{web+: {spec+: {replicas: 2}}}'", 2, "<overlay-code>:1"),
        ("--overlay-code-file web=more.jsonnet", 3, "more.jsonnet:2"),
        ("--overlay-code-file more.yaml", 4, "more.yaml:3"),
    ] {
        assert_eq!(
            objects(&repo, &format!("main.jsonnet {flag}"))[0]["spec"],
            json!({"port": 80, "replicas": replicas})
        );
        let history = steps(&repo, &format!("main.jsonnet A/web spec.replicas {flag}"));
        assert_eq!(history, ["defined main.jsonnet:2".to_owned(), format!("patched {place}")]);
    }
}

#[test]
fn a_snippet_or_a_mixin_is_a_library_and_a_broken_target_is_not() {
    let repo = program(&format!("{OBJECT} o('a')"));
    repo.write("base.libsonnet", format!("{OBJECT} {{web: o(error 'name it')}}"));
    repo.write(
        "snippets/end.jsonnet",
        "{[name]: kp[name] for name in std.objectFields(kp)} + import 'other.libsonnet'",
    );
    repo.write("more.jsonnet", "local base = import '../base.libsonnet'; {web+: {spec: super.spec}}");
    repo.write("script.jsonnet", "std.join('\\n', std.objectFields(import 'base.libsonnet'))");
    repo.run("check").success();
    assert_says(&repo.run("build script.jsonnet").refusal(), &["$ is a string"]);
    repo.write("web.jsonnet", "import 'base.libsonnet'");
    assert_says(&repo.run("check").stdout, &["error", "name it"]);
}

#[test]
#[ignore = "needs helm"]
fn a_chart_that_helm_packaged_renders() {
    let repo = Repo::example("pipelines");
    Run::of(repo.command("helm").args(["package", "search/chart"])).success();
    let call = "(import 'kubecfg.libsonnet').parseHelmChart(importbin 'search-0.1.0.tgz', 'r', 'books', {replicas: 7})";
    repo.write("main.jsonnet", format!("{call}['search/templates/deployment.yaml']"));
    let deployment = &objects(&repo, "main.jsonnet")[0];
    assert_eq!((&deployment["spec"]["replicas"], text(&deployment["metadata"]["namespace"])), (&7.into(), "books"));
}
