use super::*;
use crate::trace::Code;
use crate::yaml::{FieldPath, Key, check_printable, emit, walk};

fn origin() -> Origin {
    Origin::Shifted { file: FileId::new("t"), lines: 0, columns: 0 }
}

fn resources(bytes: impl Into<Vec<u8>>) -> Result<Vec<Node>> {
    load(&File::new(FileId::new("t"), bytes), Dialect::Resources)
}

fn error(text: &str) -> String {
    resources(text).unwrap_err().to_string()
}

fn describe(root: &Node) -> Vec<String> {
    let mut lines = vec![format!("{:?}", check_printable(root))];
    walk(root, &mut |path, node| {
        let keys: Vec<_> = node.entries().iter().map(|entry| &entry.key).collect();
        lines.push(format!("{path} {} {:?} {:?} {keys:?}", node.kind_name(), node.at, node.as_scalar()));
        true
    });
    lines
}

fn random_text(random: &mut fastrand::Rng) -> String {
    #[rustfmt::skip]
    const STARTS: &[&str] = &["a: ", "b:", "- ", "- k: ", "- - ", "-", "\"q\": ", "'s':", "", "", "é k: ", "# c", "1: "];
    #[rustfmt::skip]
    const PIECES: &[&str] = &[
        "x", "y z", "1", "", "", " ", "|", ">", "|-", ">+", "|+", "|2", "'", "\"", "'a''b'", "\"a\\n\"", "\\", " # c", "#",
        "[", "]", "{", "}", "[a, b]", "{a: 1}", ",", ":", ": ", "-", "\t", "é", "?", "~", "---", "...", "&n ", "*n", "\\u00e9",
        "!t ", "%", "<<", "\"\\u0086\"", ".inf", "\"\\ta\\nb\"",
    ];
    let mut text =
        String::from(["a:\n", "k: |\n  t\n", "k: >\n  t\n", "- u\n", "", "k: |2-\n", "- >+1\n"][random.usize(..7)]);
    for _ in 0..random.usize(1..5) {
        text.push_str(&" ".repeat([0, 0, 2, 2, 2, 4, 1, 3][random.usize(..8)]));
        text.push_str(STARTS[random.usize(..STARTS.len())]);
        (0..random.usize(..3)).for_each(|_| text.push_str(PIECES[random.usize(..PIECES.len())]));
        text.push('\n');
    }
    text.truncate(text.len() - usize::from(random.u8(..4) == 0));
    text
}

#[test]
fn the_quick_reader_agrees_with_the_general_parser_and_neither_panics() {
    let mut random = fastrand::Rng::with_seed(7);
    let mut compared = 0;
    for _ in 0..40_000 {
        let text = random_text(&mut random);
        let general = general::parse(&text, origin(), Dialect::Standard);
        if let Some(quick) = quick::parse(&text, origin(), None) {
            let general = general.unwrap_or_else(|problem| panic!("{text:?}: {problem}"));
            let general: Vec<_> = general.iter().filter(|node| !node.is_null()).map(describe).collect();
            assert_eq!(Vec::from_iter(quick.as_ref().map(describe)), general, "{text:?}");
            compared += 1;
        }
    }
    assert!(compared > 4000, "only {compared} texts were simple enough to compare");
}

#[test]
fn a_deferred_schema_is_the_tree_that_reading_it_at_once_gives() {
    let mut random = fastrand::Rng::with_seed(11);
    let mut deferred = 0;
    for _ in 0..20_000 {
        let schema: String = random_text(&mut random).split_inclusive('\n').map(|line| format!("    {line}")).collect();
        let before = ["", "\u{feff}", "é: 1\n---\n", "c: 1\r\n"][random.usize(..4)];
        let after = ["", "\n# c\n", "\n  z: 1\n", "\nz: 1", "\n---\nz: 1\n"][random.usize(..5)];
        let file = File::new(FileId::new("t"), format!("{before}s:\n  {SCHEMA_KEY}:\n{schema}{after}"));
        let lazily = load_deferring(&file, Dialect::Resources);
        let read = lazily.iter().flatten().filter_map(Node::with_deferred_read);
        deferred += read.count();
        let all =
            |documents: Result<Vec<Node>>| documents.map(|documents| Vec::from_iter(documents.iter().map(describe)));
        assert_eq!(all(lazily), all(load(&file, Dialect::Resources)), "{:?}", file.lossy_text());
    }
    assert!(deferred > 500, "only {deferred} schemas were deferred");
}

#[test]
fn a_deferred_schema_is_kept_only_once_something_looks_inside_and_can_be_edited() {
    let file = File::new(FileId::new("t"), format!("{SCHEMA_KEY}:\n  type: object\n"));
    let root = load_deferring(&file, Dialect::Resources).unwrap().remove(0);
    let schema = root.get(SCHEMA_KEY).unwrap();
    assert!(check_printable(&root).is_ok() && !schema.is_leaf() && root.with_deferred_read().is_some());
    assert!(!schema.as_deferred().unwrap().is_kept());

    let mut edited = root.clone();
    edited.get_mut(SCHEMA_KEY).unwrap().graft(Key::new("title", None), Node::string("x", None));
    assert_eq!(emit(edited.get(SCHEMA_KEY).unwrap()), "title: x\ntype: object\n");
    assert_eq!(emit(schema), "type: object\n");
}

#[test]
fn lines_count_from_the_top_of_the_file() {
    let documents = resources("\u{feff}# c\r\na: 1\r\n--- # two\r\n---\r\nb:\r\n  - é: x").unwrap();
    let leaf = FieldPath::parse("b[0].é").unwrap().find(&documents[1]).unwrap();
    assert_eq!(leaf.at.unwrap().to_string(), "t:6:8");
    assert_eq!(error("a: 1\n---\nb: c: d\n"), "t:3:5: a `: ` is not allowed here");
    assert_eq!(error("a: 1\n---\nb:\n\tc: d\n"), "t:4:1: a tab is used to indent");
    assert_eq!(error("a: 1\n--- b: 2\n"), "t:2:4: only a comment may follow `---` on its line");
}

#[test]
fn a_literal_block_places_the_yaml_inside_it() {
    let outer = &resources("patch: |-\n    spec:\n      replicas: 3\n").unwrap()[0];
    let inner = &load_embedded(outer.get("patch").unwrap(), Dialect::Resources).unwrap()[0];
    assert_eq!(inner.dig(&["spec", "replicas"]).unwrap().at.unwrap().to_string(), "t:3:17");

    let outer = &resources("patch: |\n  values: |\n    a: 1\n").unwrap()[0];
    let middle = &load_embedded(outer.get("patch").unwrap(), Dialect::Resources).unwrap()[0];
    let inner = &load_embedded(middle.get("values").unwrap(), Dialect::Resources).unwrap()[0];
    assert_eq!(inner.get("a").unwrap().at.unwrap().to_string(), "t:3:8");
}

#[test]
fn aliases_and_merge_keys_lead_back_to_the_anchor() {
    let root = &resources("a: &x {p: 1, q: 2}\nb:\n  <<: *x\n  q: 3\nc: *x\n").unwrap()[0];
    assert_eq!(emit(root.get("b").unwrap()), "p: 1\nq: 3\n");
    let last = |keys: &[&str]| {
        let step = root.dig(keys).unwrap().last_step();
        format!("{} {} {}", step.action().name(), step.after.at.unwrap(), step.cause.unwrap().entry.unwrap())
    };
    assert_eq!(last(&["b", "p"]), "merge-key t:1:11 t:3:3");
    assert_eq!(last(&["c", "q"]), "alias t:1:17 t:5:4");
}

#[test]
fn a_merge_key_overwrites_the_keys_above_it_for_helm_and_not_for_resources() {
    let merged = |entries: &str, dialect| {
        let file = File::new(FileId::new("t"), format!("a: &a {{p: 1}}\nb: &b {{p: 2, q: 2}}\nc: {{{entries}}}\n"));
        load(&file, dialect).map(|documents| emit(documents[0].get("c").unwrap()))
    };
    for dialect in [Dialect::Standard, Dialect::FirstDocument] {
        assert_eq!(merged("p: 5, <<: *a", dialect).unwrap(), "p: 1\n");
        assert_eq!(merged("<<: *a, p: 5", dialect).unwrap(), "p: 5\n");
        assert_eq!(merged("<<: *a, <<: *b", dialect).unwrap(), "p: 2\nq: 2\n");
        assert_eq!(merged("p: 5, <<: [*a, *b]", dialect).unwrap(), "p: 1\nq: 2\n");
    }
    for dialect in [Dialect::Resources, Dialect::Specification] {
        assert_eq!(merged("p: 5, <<: *a", dialect).unwrap(), "p: 5\n");
        assert_eq!(merged("<<: *a, <<: *b", dialect).unwrap_err().code, Code::DuplicateKey);
    }
}

#[test]
fn utf16_is_read_and_other_encodings_are_named() {
    let utf16: Vec<u8> = "\u{feff}a: é\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(resources(utf16).unwrap()[0].text_at(&["a"]), "é");
    assert_eq!(
        resources(*b"a: 1\nb: \xe9\n").unwrap_err().to_string(),
        "t:2:4: this is not valid UTF-8 or UTF-16 text"
    );
}

#[test]
fn runaway_nesting_and_aliases_are_refused() {
    assert_eq!(resources(format!("a: {}", "[".repeat(100_000))).unwrap_err().code, Code::Limit);
    let mut laughs = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n".to_owned();
    for n in 1..12 {
        laughs += &format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9));
    }
    assert_eq!(resources(laughs).unwrap_err().code, Code::Limit);
}

#[test]
fn values_print_as_kustomize_prints_them() {
    let long = "word ".repeat(20);
    let text = format!(
        "a10: 0644\na2: 1e3\nB: 1234567.5\n_c: on\nd: 2024-1-2\ne: '1:30'\nf: \"a\\tb\"\ng: ' x'\nh: {long}\ni: {{j: }}\n\
         k: >\n  a\n    b\nl: [[1], [], \"x\\n\\n\"]\n"
    );
    let expected = format!(
        "_c: \"on\"\nB: 1.2345675e+06\na2: 1000\na10: 420\nd: \"2024-01-02T00:00:00Z\"\ne: \"1:30\"\nf: \"a\\tb\"\n\
         g: ' x'\nh: {}\n  word word word word\ni:\n  j: \"\"\nk: |\n  a\n\n    b\nl:\n- - 1\n- []\n- |+\n  x\n\n",
        "word ".repeat(16).trim_end()
    );
    assert_eq!(emit(&resources(text).unwrap()[0]), expected);
}
