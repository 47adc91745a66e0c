use super::*;
use crate::trace::{Cancel, Code, FileId, Result};
use crate::yaml::{FieldPath, Node, load_text};

const VALUES: &str =
    "name: web\ncount: 3\non: false\nlimits:\n  cpu: 1\n  memory: 2Gi\nscript: |\n  a: 1\n  b: {{ .name }}\n";

fn with_output<T>(language: &Language, source: &str, read: impl FnOnce(&Trace, &TracedText) -> Result<T>) -> Result<T> {
    let mut run = Run::new(language, Chance::Stable, &Cancel::default());
    let values = load_text(FileId::new("values"), &VALUES.replace("on:", "enabled:"))?.remove(0);
    let dot = run.input(&values, "Values", Role::Setting);
    let text = run.render(&Template::parse(language, FileId::new("template"), source)?, &dot)?;
    read(run.trace(), &text)
}

fn language() -> Language {
    const TPL: &[Function] =
        &[Function::new("tpl", "sa", |run, args| run.expand(&args[0], &args[1]).map(GoValue::from))];
    Language::new(MissingKey::Zero).with(ENCODINGS).with(TPL)
}

fn printed(source: &str) -> Result<String> {
    with_output(&language(), source, |_, text| Ok(text.as_str().to_owned()))
}

fn loaded(source: &str) -> Node {
    with_output(&language(), source, |trace, text| trace.load(text, FileId::new("layer"))).unwrap().remove(0)
}

fn history(root: &Node, field: &str) -> String {
    let node = FieldPath::parse(field).unwrap().find(root).unwrap();
    let steps = node.steps().into_iter().map(|step| format!("{} {}", step.action().name(), step.after.at.unwrap()));
    steps.collect::<Vec<_>>().join(", ")
}

#[test]
fn values_print_as_in_go() {
    for (source, expected) in [
        ("{{ .count }} {{ mulf .count 1e6 }} {{ .limits }} {{ .absent }}", "3 3e+06 map[cpu:1 memory:2Gi] <no value>"),
        ("{{ 0x1p20 }} {{ -0x1.8P-1 }} {{ 0x1e }}", "1.048576e+06 -0.75 30"),
        (r#"{{ printf "%5.1f|%-4s|%03d|%q|%d" .count "a" 7 .name .name }}"#, r#"  3.0|a   |007|"web"|%!d(string=web)"#),
        ("a {{- range $k, $v := .limits }} {{ $k }}{{ break }}{{ end -}} b", "a cpub"),
        ("{{ $x := 1 }}{{ if .enabled }}{{ $x := 2 }}{{ else if .name }}{{ $x = 3 }}{{ end }}{{ $x }}", "3"),
        (r#"{{ (.absent).deeper | default "d" }} {{ and .enabled (fail "no") }}"#, "d false"),
        (r#"{{ "/w==" | b64dec | b64enc }} {{ addf 0.1 0.2 }}"#, "/w== 0.3"),
    ] {
        assert_eq!(printed(source).unwrap(), expected);
    }
}

#[test]
fn a_field_leads_to_its_value_or_else_to_its_template() {
    let root = loaded(
        "own: x\ncopy: {{ .name | quote }}\nmixed: {{ .name }}-{{ .count }}\nfallback: {{ .absent | default 80 }}\n",
    );
    assert_eq!(history(&root, "own"), "template template:1:6");
    assert_eq!(history(&root, "copy"), "template template:2:7, value values:1:7");
    assert_eq!(history(&root, "mixed"), "template template:3:20, value values:2:8");
    assert_eq!(history(&root, "fallback"), "template template:4:32");
    let sources = root.get("mixed").unwrap().last_step().sources.iter().map(|source| source.field.to_string());
    assert_eq!(sources.collect::<Vec<_>>(), ["name", "count"]);
}

#[test]
fn origins_pass_through_encodings_leaf_by_leaf() {
    for pipeline in
        ["toYaml", "toJson", "toYaml | fromYaml | toYaml", "merge (dict) | toJson | fromJson | toYamlPretty"]
    {
        let root = loaded(&format!("a: {{{{- .limits | {pipeline} | nindent 2 }}}}"));
        assert_eq!(history(&root, "a.memory"), "template template:1:4, value values:6:11", "{pipeline}");
    }
    let root = loaded("{{ tpl .script . }}");
    assert!(history(&root, "a").ends_with("value values:8:6"));
    assert_eq!(history(&root, "b"), "template values:9:6, value values:1:7");
}

#[test]
fn conditions_tell_why_a_field_is_there_and_why_not() {
    let root = loaded("spec:\n  {{- if .enabled }}\n  tls: on\n  {{- else }}\n  port: 80\n  {{- end }}\n");
    let because = "template:2 found enabled = false (values:3)";
    let port = root.dig(&["spec", "port"]).unwrap().last_step();
    assert_eq!(port.cause.unwrap().condition.as_ref().unwrap().to_string(), because);
    let omission = &root.last_step().cause.unwrap().omissions[0];
    assert_eq!(format!("{}.{}: {}", omission.under, omission.name, omission.condition), format!("spec.tls: {because}"));
}

#[test]
fn delimiters_and_missing_keys_are_the_languages() {
    let string = |language: &Language, source| {
        with_output(language, source, |trace, text| Ok(trace.string(text, FileId::new("l"))))
    };
    let angled = Language::new(MissingKey::Invalid).delimiters("<<", ">>");
    assert_eq!(string(&angled, "{{ << .name ->> << .a.b >>").unwrap().text(), "{{ web<no value>");
    assert_eq!(string(&Language::new(MissingKey::Error), "{{ .nmae }}").unwrap_err().hints[0], "did you mean name?");
}

#[test]
fn a_fault_names_its_line_its_callers_and_its_value() {
    let problem = printed("{{ define \"a\" }}\n{{ upper .count }}{{ end }}\n{{ template \"a\" . }}").unwrap_err();
    assert_eq!(problem.to_string(), "template:2:4: upper needs a string as argument 1, and got a float64 number");
    assert_eq!(problem.included_from[0].line, 3);
    assert_eq!(problem.related[0].0.to_string(), "values:2:8");
    let problem =
        with_output(&language(), "a: 1\nb: {{ .name }}: c\n", |trace, text| trace.load(text, FileId::new("l")))
            .unwrap_err();
    assert_eq!(problem.place.unwrap().to_string(), "template:2:15");
    assert_eq!(problem.hints[0], "line 2 of the output is: b: web: c");
    assert_eq!(printed("a\n{{ if .name }}").unwrap_err().to_string(), "template:2:1: this block has no `end`");
}

#[test]
fn runaway_templates_meet_a_limit() {
    for source in [
        r#"{{ define "a" }}{{ template "a" . }}{{ end }}{{ template "a" . }}"#,
        r#"{{ $d := dict "t" "{{ tpl .t . }}" }}{{ tpl $d.t $d }}"#,
        "{{ until 2000000000 }}",
        r#"{{ repeat 2000000000 "ab" }}"#,
        r#"{{ indent 2000000000 "ab" }}"#,
        r#"{{ $s := "ab" }}{{ range 64 }}{{ $s = print $s $s }}{{ end }}"#,
        r#"{{ $d := dict }}{{ set $d "self" $d | toYaml }}"#,
        r#"{{ $l := list }}{{ range 5000 }}{{ $l = list $l }}{{ end }}{{ $l }}"#,
        &format!("{{{{ {} }}}}", "(".repeat(5000)),
    ] {
        assert_eq!(printed(source).unwrap_err().code, Code::Limit, "{source}");
    }
}

#[test]
fn stable_chance_repeats_and_says_so() {
    let source = r#"a: {{ randAlphaNum 12 }}-{{ uuidv4 }}-{{ now | date "2006" }}-{{ (genCA "x" 1).Cert | b64enc }}"#;
    assert_eq!(printed(source), printed(source));
    assert_eq!(loaded(source).get("a").unwrap().last_step().cause.unwrap().detail, "differs at each install");
}
