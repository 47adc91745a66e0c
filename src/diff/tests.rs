//! Diffs of real builds, read as the lines that users see.

use super::view::{self, Body, Line, Options, View};
use super::*;
use crate::files::Memory;
use crate::render::{Session, Target};
use crate::renderers::RENDERERS;
use crate::trace::Cancel;

const SHOP: &str = r#"#: base/kustomization.yaml
resources: [web.yaml]
configMapGenerator:
- name: cfg
  literals:
  - MODE=fast
  files:
  - app.conf
secretGenerator:
- name: keys
  literals:
  - TOKEN=hunter2
#: base/app.conf
one
two
three
#: base/web.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  annotations:
    json: '{"a": {"b": 1}, "c": 2}'
spec:
  replicas: 1
  paused: false
  template:
    spec:
      containers:
      - name: web
        image: shop/web:1
        args: [-a, -b]
        envFrom:
        - configMapRef:
            name: cfg
        env:
        - name: A
          value: a
        - name: B
          value: b
#: prod/kustomization.yaml
resources: [../base]
namePrefix: prod-
namespace: prod
patches:
- path: patch.yaml
#: prod/patch.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 5
  paused: null
#: bare/kustomization.yaml
resources: [../base]
patches:
- target: {kind: Deployment}
  patch: |
    - op: replace
      path: /spec/template/spec/containers/0/env
      value:
      - name: B
        value: other
- target: {kind: ConfigMap}
  patch: |
    $patch: delete
    kind: ConfigMap
    metadata: {name: cfg}
"#;

fn output(fixture: &str, target: &str) -> Output {
    let target = Target::at(format!("/repo/{target}"));
    Session::new("/repo", RENDERERS).render(&Memory::fixture(fixture), &target, &Cancel::default()).outcome.unwrap()
}

fn edit(target: &str, old: &str, new: &str) -> Diff {
    assert!(SHOP.contains(old), "{old}");
    compare(&output(SHOP, target), &output(&SHOP.replacen(old, new, 1), target), Sides::Versions)
}

fn text(diff: &Diff, options: Options) -> String {
    let line = |line: Line| {
        let pieces = match &line.body {
            Body::Across(text) => [vec![text.margin()], text.pieces.clone()].concat(),
            Body::Split(sides) => view::side_by_side(sides, 50),
        };
        let words: String = pieces.iter().map(|piece| piece.text.as_str()).collect();
        let place = line.origin.place().filter(|_| line.names_origin);
        let place =
            place.map(|place| format!("  <{}{}:{}>", line.origin_prefix(), place.file.path().display(), place.line));
        format!("{}{}\n", words.trim_end(), place.unwrap_or_default().replace("/repo/", ""))
    };
    let lines = |change| std::iter::once(view::heading(change)).chain(view::lines(change, options));
    diff.objects.iter().flat_map(lines).map(line).collect()
}

fn fields(diff: &Diff) -> String {
    text(diff, Options::default())
}

#[test]
fn shifted_lines_and_new_quotes_are_no_edit() {
    for target in ["base", "prod", "bare"] {
        assert!(edit(target, "#: base/web.yaml\n", "#: base/web.yaml\n# note\n\n").is_empty());
        assert!(edit(target, "value: a", "value: 'a'").is_empty());
        assert!(edit(target, "  replicas: 1\n  paused: false", "  paused: false\n  replicas: 1").is_empty());
    }
}

#[test]
fn objects_pair_through_prefix_and_namespace_and_a_removal_names_its_patch() {
    let diff = compare(&output(SHOP, "base"), &output(SHOP, "prod"), Sides::Targets);
    insta::assert_snapshot!(fields(&diff), @r#"
    ~ ConfigMap/prod/prod-cfg-7dh664549b
      metadata.name  <prod/kustomization.yaml:2>
      cfg-7dh664549b → prod-cfg-7dh664549b
      metadata.namespace  + prod  <prod/kustomization.yaml:3>
      followed by Deployment/prod-web  spec.template.spec.containers[name=web].envFrom[0].configMapRef.name
    ~ Secret/prod/prod-keys-7tc776kkbt
      metadata.name  <prod/kustomization.yaml:2>
      keys-7tc776kkbt → prod-keys-7tc776kkbt
      metadata.namespace  + prod  <prod/kustomization.yaml:3>
    ~ Deployment/prod/prod-web
      metadata.name  web → prod-web  <prod/kustomization.yaml:2>
      metadata.namespace  + prod  <prod/kustomization.yaml:3>
      spec.paused  - false  <prod/patch.yaml:7>
      spec.replicas  1 → 5  <prod/patch.yaml:6>
    "#);
}

#[test]
fn a_new_hash_is_one_edit_with_its_references_under_it() {
    let diff = edit("prod", "two\n", "two and a half\n");
    assert_eq!(diff.counts(), Counts { changed: 1, ..Counts::default() });
    insta::assert_snapshot!(fields(&diff), @r#"
    ~ ConfigMap/prod/prod-cfg-2b7htfhdhh
      data["app.conf"]  <base/app.conf:2>
      one
    - two
    + two and a half
      three
      metadata.name  <base/app.conf:2>
      prod-cfg-7dh664549b → prod-cfg-2b7htfhdhh
      followed by Deployment/prod-web  spec.template.spec.containers[name=web].envFrom[0].configMapRef.name
    "#);
}

#[test]
fn an_item_that_is_named_after_a_renamed_object_follows_it() {
    let pulls = SHOP.replace("          value: b\n", "          value: b\n      imagePullSecrets: [{name: keys}]\n");
    for (old, new) in [("hunter2", "hunter3"), ("name: keys", "name: login")] {
        let diff = compare(&output(&pulls, "prod"), &output(&pulls.replace(old, new), "prod"), Sides::Versions);
        let [secret] = diff.objects.as_slice() else { panic!("{}", fields(&diff)) };
        assert_eq!((secret.object.kind(), secret.followers.len()), ("Secret", 1));
    }
}

#[test]
fn deleting_the_last_line_under_a_key_is_blamed_on_that_line() {
    for target in ["base", "prod"] {
        let shown = fields(&edit(target, "    json: '{\"a\": {\"b\": 1}, \"c\": 2}'\n", ""));
        assert!(shown.contains("<was base/web.yaml:6>"), "{shown}");
    }
}

#[test]
fn a_reference_that_comes_or_goes_is_blamed_on_its_own_line() {
    let reference = "      volumes: [{name: v}]\n";
    let without = SHOP.replace("          value: b\n", &format!("          value: b\n{reference}"));
    let with = without.replace("[{name: v}]", "[{name: v,\n        configMap: {name: cfg}}]");
    let [without, with] = [without, with].map(|tree| output(&tree, "prod"));
    assert!(fields(&compare(&without, &with, Sides::Versions)).contains("<base/web.yaml:25>"));
    assert!(fields(&compare(&with, &without, Sides::Versions)).contains("<was base/web.yaml:25>"));
}

#[test]
fn a_rename_is_blamed_on_the_name_and_not_on_the_prefix() {
    let renamed = SHOP.replace("metadata:\n  name: web", "metadata:\n  name: site");
    insta::assert_snapshot!(fields(&compare(&output(SHOP, "prod"), &output(&renamed, "prod"), Sides::Versions)), @r#"
    ± Deployment/prod/prod-site  is created, and Deployment/prod/prod-web is deleted
      metadata.name  prod-web → prod-site  <base/web.yaml:4>
    "#);
}

#[test]
fn items_pair_by_key_or_by_value_and_a_new_order_shows() {
    let [a, b] = ["        - name: A\n          value: a\n", "        - name: B\n          value: b\n"];
    let diffs = [
        edit("base", a, &format!("        - name: N\n{a}")),
        edit("base", a, ""),
        edit("base", &format!("{a}{b}"), &format!("{b}{a}")),
        edit("base", "[-a, -b]", "[-z, -a, -c]"),
    ];
    insta::assert_snapshot!(diffs.iter().map(fields).collect::<String>(), @r#"
    ~ Deployment/web
      spec.template.spec.containers[name=web].env[name=N]
    + {name: "N"}  <base/web.yaml:20>
    ~ Deployment/web
      spec.template.spec.containers[name=web].env[name=A]
    - {name: A, value: a}  <was base/web.yaml:20>
    ~ Deployment/web
      spec.template.spec.containers[name=web].env  new order
      [A, B] → [B, A]  <base/web.yaml:20>
    ~ Deployment/web
      spec.template.spec.containers[name=web].args[0]
    + -z  <base/web.yaml:15>
      spec.template.spec.containers[name=web].args[2]
      -b → -c  <base/web.yaml:15>
    "#);
}

#[test]
fn each_hunk_of_a_text_names_its_own_line() {
    let long = SHOP.replace("three\n", "3\n4\n5\n6\n7\n8\n9\n10\n11\n12\n");
    let edited = long.replace("one\n", "zero\none\n").replace("\n11\n", "\n");
    let diff = compare(&output(&long, "base"), &output(&edited, "base"), Sides::Versions);
    for view in [View::Fields, View::Unified, View::SideBySide] {
        let shown = text(&diff, Options { view, ..Options::default() });
        assert!(shown.contains("<base/app.conf:1>") && shown.contains("<base/app.conf:12>"), "{shown}");
    }
}

#[test]
fn json_in_a_string_is_compared_by_its_fields() {
    insta::assert_snapshot!(fields(&edit("base", r#""b": 1"#, r#""b": 7"#)), @r#"
    ~ Deployment/web
      metadata.annotations.json
      inside, a.b  1 → 7  <base/web.yaml:6>
    "#);
}

#[test]
fn an_overridden_edit_is_overridden_by_the_line_that_wins() {
    let diffs = [
        edit("prod", "replicas: 1", "replicas: 2"),
        edit("prod", "  replicas: 1\n", ""),
        edit("prod", "paused: false", "paused: true"),
        edit("bare", "value: a", "value: z"),
        edit("bare", "value: b", "value: z"),
        edit("bare", "        - name: B\n", "        - name: N\n        - name: B\n"),
        edit("bare", "MODE=fast", "MODE=slow"),
    ];
    for diff in &diffs {
        assert_eq!(diff.counts(), Counts { overridden: 1, ..Counts::default() });
    }
    insta::assert_snapshot!(diffs.iter().map(fields).collect::<String>(), @r#"
    = Deployment/prod/prod-web  overridden
      spec.replicas  1 → 2  <base/web.yaml:8>
      overridden: set to 5 by  <prod/patch.yaml:6>
    = Deployment/prod/prod-web  overridden
      spec.replicas  - 1  <was base/web.yaml:8>
      overridden: set to 5 by  <prod/patch.yaml:6>
    = Deployment/prod/prod-web  overridden
      spec.paused  false → true  <base/web.yaml:9>
      overridden: dropped by  <prod/patch.yaml:7>
    = Deployment/web  overridden
      spec.template.spec.containers[name=web].env[name=A].value
      a → z  <base/web.yaml:21>
      overridden: dropped by  <bare/kustomization.yaml:7>
    = Deployment/web  overridden
      spec.template.spec.containers[name=web].env[name=B].value
      b → z  <base/web.yaml:23>
      overridden: set to other by  <bare/kustomization.yaml:9>
    = Deployment/web  overridden
      spec.template.spec.containers[name=web].env[name=N].name
    + "N"  <base/web.yaml:22>
      overridden: dropped by  <bare/kustomization.yaml:7>
    = ConfigMap/cfg  overridden
      data.MODE  fast → slow  <base/kustomization.yaml:5>
      overridden: dropped by  <bare/kustomization.yaml:12>
    "#);
}

#[test]
fn a_patch_that_goes_is_named_and_one_that_repeats_a_value_overrides_nothing() {
    insta::assert_snapshot!(fields(&edit("prod", "  replicas: 5\n", "")), @r#"
    ~ Deployment/prod/prod-web
      spec.replicas  5 → 1  <base/web.yaml:8>
      no longer set by  <prod/patch.yaml:6>
    "#);
    assert!(
        edit(
            "prod",
            "  replicas: 5\n",
            "  replicas: 5\n  template: {spec: {containers: [{name: web, image: 'shop/web:1'}]}}\n"
        )
        .is_empty()
    );
}

#[test]
fn a_secret_shows_as_changed_in_every_view_and_its_value_only_when_revealed() {
    let changed = edit("prod", "hunter2", "hunter3");
    let added = compare(&Output::default(), &output(SHOP, "prod"), Sides::Versions);
    for view in [View::Fields, View::Unified, View::SideBySide] {
        let shown = |diff, reveal| text(diff, Options { view, reveal, ..Options::default() });
        assert!(shown(&changed, false).contains("TOKEN") && shown(&changed, false).contains("(chan"));
        assert!(!shown(&changed, false).contains("aHVu") && !shown(&added, false).contains("aHVu"));
        assert!(shown(&changed, true).contains("aHVudGVyMw"));
    }
}

#[test]
fn whole_object_views_open_each_hunk_with_its_causes() {
    let diff = edit("base", "replicas: 1\n  paused: false", "replicas: 3");
    let views = [View::Unified, View::SideBySide].map(|view| text(&diff, Options { view, ..Options::default() }));
    insta::assert_snapshot!(views.concat(), @r#"
    ~ Deployment/web
      @@ spec.paused  <was base/web.yaml:9>
      @@ spec.replicas  <base/web.yaml:8>
          json: '{"a": {"b": 1}, "c": 2}'
        name: web
      spec:
    -   paused: false
    -   replicas: 1
    +   replicas: 3
        template:
          spec:
            containers:
    ~ Deployment/web
      @@ spec.paused  <was base/web.yaml:9>
      @@ spec.replicas  <base/web.yaml:8>
          json: '{"a": {"b… │       json: '{"a": {"b…
        name: web           │     name: web
      spec:                 │   spec:
    -   paused: false       │
    -   replicas: 1         │ +   replicas: 3
        template:           │     template:
          spec:             │       spec:
            containers:     │         containers:
    "#);
}

#[test]
fn random_trees_differ_exactly_when_they_print_differently() {
    use crate::trace::FileId;
    use crate::yaml::{Node, emit};

    fn tree(random: &mut fastrand::Rng, depth: u8) -> Node {
        let word = |random: &mut fastrand::Rng| ["name", "a", "1", "x\ny\n", "{\"a\": 1}"][random.usize(..5)];
        let size = random.usize(..4);
        match random.u8(..if depth == 0 { 1 } else { 3 }) {
            0 => Node::string(word(random), None),
            1 => Node::list((0..size).map(|_| tree(random, depth - 1)).collect(), None),
            _ => Node::map_of(["name", "a", "b"][..size].iter().map(|key| (*key, tree(random, depth - 1))), None),
        }
    }
    let mut random = fastrand::Rng::with_seed(6);
    for _ in 0..1500 {
        let [old, new] = [(); 2].map(|()| Node::map_of([("spec", tree(&mut random, 3))], None));
        let [before, after] = [&old, &new].map(|root| Output::from(vec![Object::new(root.clone(), FileId::new("k"))]));
        let diff = compare(&before, &after, Sides::Versions);
        assert_eq!(diff.is_empty(), emit(&old) == emit(&new), "{}\n{}", emit(&old), emit(&new));
        for view in [View::Fields, View::Unified, View::SideBySide] {
            assert!(diff.is_empty() || text(&diff, Options { view, ..Options::default() }).lines().count() > 1);
        }
    }
}

#[test]
fn overridden_items_pair_by_their_values() {
    let fixture = SHOP.replace("[-a, -b]", "[-a, -b, -c]").replace("/0/env\n", "/0/args\n");
    let [old, new] = [fixture.clone(), fixture.replace("-b, ", "")].map(|fixture| output(&fixture, "bare"));
    let shown = fields(&compare(&old, &new, Sides::Versions));
    assert!(shown.contains("-b") && !shown.contains("-c"), "{shown}");
}

#[test]
fn of_two_writes_that_go_the_one_that_gave_the_old_value_is_named() {
    let both = SHOP.replace("namePrefix: prod-\n", "namePrefix: prod-\nreplicas: [{name: web, count: 9}]\n");
    let diff = compare(&output(&both, "prod"), &output(&SHOP.replace("  replicas: 5\n", ""), "prod"), Sides::Versions);
    let gone = diff.objects[0].fields[0].origin.gone.unwrap();
    assert_eq!((gone.file.path().to_str(), gone.line), (Some("/repo/prod/kustomization.yaml"), 3));
}
