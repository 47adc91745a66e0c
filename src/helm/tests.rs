use std::path::Path;
use std::sync::Arc;

use super::*;
use crate::files::{Files, Memory};
use crate::yaml::walk_leaves;

const CHART: &str = "#: Chart.yaml\n{name: c, version: 1.0.0}\n#: values.yaml\na: 1\nb: 1\nm: {}\n#: mine.yaml\na: 2\n\
    #: templates/a.yaml\nkind: A\nv: {{ .Values.a }}\n#: templates/b.yaml\nkind: B\nv: {{ .Values.b }}{{ .Files.Get \"f\" }}\n\
    #: templates/c.yaml\nkind: C\nv: {{ toJson .Values.m }}\n#: templates/_h.tpl\n{{ define \"h\" }}x{{ end }}\n";

fn rendered(files: &Memory, cache: &ChartCache) -> Rendered {
    let reader = Reader::new(files);
    let sources = &Sources::default();
    let options = &HelmOptions::default();
    let context = HelmContext { files: &reader, sources, cancel: &Cancel::default(), cache, options };
    let chart =
        Chart::load(context, ChartPath { files, path: Path::new("/repo"), within: Path::new("/repo") }).unwrap();
    let values = vec![Values::File(files.read(Path::new("/repo/mine.yaml")).unwrap())];
    render(context, &chart, &Release { values, ..Release::default() }).unwrap()
}

/// The output, and every step of every field.
fn described(rendered: &Rendered) -> String {
    let mut text = String::from_utf8(rendered.bytes()).unwrap();
    for document in rendered.documents() {
        walk_leaves(&document, |_, leaf| {
            text += &format!("{:?}\n", leaf.versions().map(|version| version.at).collect::<Vec<_>>())
        });
    }
    text
}

#[test]
fn only_the_templates_that_read_a_change_run_again() {
    let mut files = Memory::fixture(CHART);
    let cache = ChartCache::default();
    let mut before = rendered(&files, &cache);
    for (path, text, expected) in [
        ("mine.yaml", "a: 3\n", "A"),
        ("values.yaml", "a: 1\nb: 2\nm: {}\n", "B"),
        ("f", "x", "B"),
        ("f", "y", "B"),
        ("mine.yaml", "a: 3\nm: {new: 1}\n", "C"),
        ("mine.yaml", "a: 3\nb: 5\n", "BC"),
        ("mine.yaml", "a: 3\n", "B"),
        ("templates/a.yaml", "kind: A\n\nv: {{ .Values.a }}{{ include \"h\" . }}\n", "A"),
        ("templates/_h.tpl", "{{ define \"h\" }}y{{ end }}", "A"),
        ("templates/_h.tpl", "{{ define \"h\" }}y{{ end }}{{ define \"i\" }}{{ end }}", "ABC"),
        ("templates/d.yaml", "{{ $_ := set .Values.m \"k\" .Values.b }}", "ABC"),
        ("mine.yaml", "a: 4\n", "A"),
        ("values.yaml", "a: 1\nb: 3\nm: {}\n", "ABC"),
        ("mine.yaml", "a: 4\nnew: 1\n", "ABC"),
    ] {
        files.write(format!("/repo/{path}"), text);
        let after = rendered(&files, &cache);
        assert_eq!(described(&after), described(&rendered(&files, &ChartCache::default())), "{text}");
        let pairs = before.manifests.iter().zip(&after.manifests);
        let fresh = pairs.filter(|(old, new)| !Arc::ptr_eq(&old.documents, &new.documents));
        assert_eq!(fresh.map(|(_, new)| new.documents[0].text_at(&["kind"])).collect::<String>(), expected, "{text}");
        before = after;
    }
}
