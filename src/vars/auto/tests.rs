use std::fmt::Write;

use super::*;
use crate::trace::{Code, Result};
use crate::yaml::{inline, load_text};

fn run(text: &str) -> Result<Resolution> {
    let layer = FileId::new("all.yaml");
    let objects: Vec<_> = load_text(layer, text).unwrap().into_iter().map(|root| Object::new(root, layer)).collect();
    resolve(&Scope { objects: &objects, declared: &FxHashMap::default(), covers: &[], layer })
}

/// Objects of kind V, one a line, each given as its name and its spec.
fn values(objects: &[(&str, &str)]) -> String {
    objects.iter().map(|(name, spec)| format!("--- {{kind: V, metadata: {{name: {name}}}, spec: {spec}}}\n")).collect()
}

/// The spec of the last object, after substitution.
fn last_spec(objects: &[(&str, &str)]) -> String {
    inline(run(&values(objects)).unwrap().after.last().unwrap().root().get("spec").unwrap())
}

fn warnings(objects: &[(&str, &str)]) -> Vec<String> {
    let warnings = run(&values(objects)).unwrap().warnings();
    warnings.iter().map(|warning| format!("{} | {}", warning.message, warning.hints[0])).collect()
}

const SOURCE: (&str, &str) = ("a", "{num: 3, text: '3', list: [x, 1], map: {k: v, b: true}, none: null}");

#[test]
fn a_whole_value_keeps_its_type_and_a_part_prints_as_in_go() {
    let whole = "['$(V.a.spec.num)', '$(V.a.spec.text)', '$(V.a.spec.list)', '$(V.a.spec.map)']";
    assert_eq!(last_spec(&[SOURCE, ("b", whole)]), r#"[3, "3", [x, 1], {b: true, k: v}]"#);
    assert_eq!(last_spec(&[SOURCE, ("b", "'$(V.a.spec.list) $(V.a.spec.map)'")]), "[x 1] map[b:true k:v]");
    assert_eq!(last_spec(&[SOURCE, ("b", "'$(V.a.spec.num)$(V.a.spec.num)'")]), r#""33""#);
}

#[test]
fn names_may_hold_dots_and_two_readings_are_ambiguous() {
    assert_eq!(last_spec(&[("x.example.com", "{k: 1}"), ("b", "'$(V.x.example.com.spec.k)'")]), "1");
    let both = [("a", "{spec: {k: 1}}"), ("a.spec", "{k: 2}"), ("b", "'$(V.a.spec.spec.k)'")];
    assert_eq!(last_spec(&both), "$(V.a.spec.spec.k)");
    assert!(warnings(&both)[0].contains("spec.spec.k of V/a () or spec.k of V/a.spec"));
}

#[test]
fn the_referrers_own_namespace_comes_first() {
    let at = |namespace: &'static str| {
        let user = format!("c, namespace: {namespace}");
        last_spec(&[("a, namespace: one", "{k: 1}"), ("a, namespace: two", "{k: 2}"), (&user, "'$(V.a.spec.k)'")])
    };
    assert_eq!([at("one"), at("two"), at("three")], ["1", "2", "$(V.a.spec.k)"]);
}

#[test]
fn an_escape_is_undone_once_however_often_the_text_is_read() {
    let first = ("b", "{k: '$$(V.a.spec.num) $$$$ $(V.a.spec.num)'}");
    assert_eq!(last_spec(&[SOURCE, first, ("c", "'$(V.b.spec.k)'")]), "$(V.a.spec.num) $$ 3");
    assert_eq!(last_spec(&[("c", "['$$(Build.Repository.Name)']")]), "[$(Build.Repository.Name)]");
}

#[test]
fn other_tools_texts_are_left_alone_in_silence() {
    let foreign = [SOURCE, ("b", "{k: '$(V.a.spec.num)', s: 'echo $$ $$(X) $(date) $(workspaces.source.path)'}")];
    assert_eq!(last_spec(&foreign), "{k: 3, s: echo $$ $$(X) $(date) $(workspaces.source.path)}");
    assert_eq!(warnings(&foreign), [""; 0]);
}

#[test]
fn a_miss_names_the_nearest() {
    let settings = ("settings", "{port: 1, app.conf: x, none: null}");
    let of = |reference: &str| warnings(&[settings, ("b", &format!("'$({reference})'"))]).join("");
    assert!(of("V.setings.spec.port").ends_with("no V is named setings | did you mean $(V.settings.spec.port)?"));
    assert!(of("V.settings.spce.port").ends_with("has no field spce.port | did you mean $(V.settings.spec.port)?"));
    assert!(of("v.settings.spec.port").ends_with("the build has no v | did you mean $(V.settings.spec.port)?"));
    assert!(of("V.settings.spec.app.conf").contains(r#"$(V.settings.spec["app.conf"])"#));
    assert!(of("V.settings.spec.none").contains("spec.none of V/settings is null"));
    assert!(of("cat $(V.settings.spec.port)").contains("inside another $("));
}

#[test]
fn parent_inline_lays_siblings_over_the_map() {
    let base = ("a", "{m: {x: 1, z: 2}, l: [1, 2], s: old, kept: k}");
    let own = "{parent-inline: '$(V.a.spec)', m: {z: 3}, l: [8, 9], s: '$(V.b.spec.m.x)', kept: null}";
    assert_eq!(last_spec(&[base, ("b", own)]), "{kept: k, l: [8, 9], m: {x: 1, z: 3}, s: 1}");
    assert_eq!(last_spec(&[base, ("b", own), ("c", "'$(V.b.spec.m)'")]), "{x: 1, z: 3}");
    assert_eq!(last_spec(&[base, ("b", "[{parent-inline: '$(V.a.spec.m)', x: 0}]")]), "[{x: 0, z: 2}]");
    for wrong in ["'$(V.a.spec)', l: [1]", "'$(V.a.spec)', s: {}", "'$(V.a.spec.s)'"] {
        let problem = run(&values(&[base, ("b", &format!("{{parent-inline: {wrong}}}"))])).unwrap_err();
        assert_eq!((problem.code, problem.place.unwrap().line), (Code::ParentInline, 2), "{wrong}");
    }
}

#[test]
fn a_path_may_lead_through_an_inlined_value() {
    let spec = "{in: '$(V.a.spec.list)', out: '$(V.b.spec.in[1])'}";
    assert_eq!(last_spec(&[SOURCE, ("b", spec)]), "{in: [x, 1], out: 1}");
}

#[test]
fn a_chain_may_be_very_long() {
    let mut text = String::new();
    for link in 0..10_000 {
        writeln!(text, "--- {{kind: V, metadata: {{name: n{link}}}, spec: '$(V.n{}.spec)'}}", link + 1).unwrap();
    }
    text.push_str(&values(&[("n10000", "end")]));
    assert_eq!(run(&text).unwrap().after[0].root().text_at(&["spec"]), "end");
}

#[test]
fn a_cycle_shows_its_loop_and_nothing_else() {
    let ring = [("in", "'$(V.a.spec)'"), ("a", "'$(V.b.spec.k)'"), ("b", "{k: 'x$(V.a.spec)'}")];
    assert_eq!(run(&values(&ring)).unwrap_err().message, "references form a loop: V.a.spec → V.b.spec.k → V.a.spec");
    assert_eq!(run(&values(&[("a", "{self: '$(V.a.spec)'}")])).unwrap_err().code, Code::VarCycle);
}

#[test]
fn runaway_growth_is_refused() {
    for (spec, links) in [("'@@@@'", 40), ("['@', '@', '@', '@']", 40), ("[[[[[[[['@']]]]]]]]", 400)] {
        let mut text = values(&[("n0", "seed")]);
        for link in 1..links {
            text += &values(&[(&format!("n{link}"), &spec.replace('@', &format!("$(V.n{}.spec)", link - 1)))]);
        }
        assert_eq!(run(&text).unwrap_err().code, Code::VarTooLarge, "{spec}");
    }
}

#[test]
fn random_webs_of_references_end_in_values_or_a_refusal() {
    let mut random = fastrand::Rng::with_seed(7);
    let mut resolved = 0;
    let mut refused = 0;
    for _ in 0..1500 {
        let mut value = || {
            let field = ["", ".k", ".m", ".m.k", ".l[0]", ".m.l"][random.usize(..6)];
            let reference = format!("$(V.{}.spec{field})", random.char('a'..='c'));
            ["'@'", "'x@'", "'$@'", "[ '@' ]", "{parent-inline: '@', k: 1}", "1", "x", "{k: 1}", "[2]", "null"]
                [random.usize(..10)]
            .replace('@', &reference)
        };
        let specs = [(); 3].map(|()| format!("{{k: {}, m: {}, l: [1]}}", value(), value()));
        match run(&values(&[("a", &specs[0]), ("b", &specs[1]), ("c", &specs[2])])) {
            Ok(resolution) => {
                for mention in &resolution.mentions {
                    let Outcome::Found { object, source } = &mention.outcome else { continue };
                    let finally = descend(resolution.after[*object].root(), &source.field.0);
                    assert!(finally.is_some_and(|node| node.same_value(&source.node)), "{specs:?}");
                    resolved += 1;
                }
            }
            Err(problem) => {
                assert!(matches!(problem.code, Code::VarCycle | Code::ParentInline) && problem.place.is_some());
                refused += 1;
            }
        }
    }
    assert!(resolved > 100 && refused > 100, "{resolved} resolved, {refused} refused");
}

#[test]
fn a_map_in_an_annotation_becomes_text() {
    let user = "b, annotations: {all: '$(V.a.spec.map)'}";
    let resolution = run(&values(&[SOURCE, (user, "{}")])).unwrap();
    assert_eq!(resolution.after[1].root().text_at(&["metadata", "annotations", "all"]), "map[b:true k:v]");
}
