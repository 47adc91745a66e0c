use super::*;

fn edited_line(effect: Option<Effect>) -> String {
    let Some(Effect::Edit(place)) = effect else { panic!("{effect:?}") };
    format!("{}:{}", place.file, place.line)
}

#[test]
fn why_lists_each_step_and_edit_opens_the_selected_one() {
    let mut explorer = Explorer::shop("overlays/prod");
    explorer.press(TO_REPLICAS);
    explorer.expect(&["○ defined base 1", "○ patched ha 3", "● replicas prod 5", "›16 │ count: 5"]);
    assert_eq!(edited_line(explorer.press("4 e")), "shop//overlays/prod/kustomization.yaml:16");
    assert_eq!(edited_line(explorer.press("g e")), "shop//base/web.yaml:6");
    assert_eq!(edited_line(explorer.press("3 j e")), "shop//base/web.yaml:7");
}

#[test]
fn one_key_walks_to_a_source_and_back() {
    let mut explorer = Explorer::shop("overlays/prod");
    explorer.press(TO_REPLICAS);
    explorer.press("/api= enter 4 enter");
    explorer.expect(&["metadata.name = prod-api", "● prefix prod prod-api", "← back"]);
    explorer.press("enter");
    explorer.expect(&["▌ → from Service/prod-api"]);
    explorer.press("enter G enter");
    assert_eq!(explorer.position(), "overlays/prod Service/prod-api metadata.name");
}

#[test]
fn variables_show_the_parts_of_the_field_and_lead_to_their_source() {
    let mut explorer = Explorer::shop("overlays/prod");
    explorer.press(TO_REPLICAS);
    explorer.press("/api= enter esc 5");
    explorer.expect(&[
        "written as --api=http://$(API_SERVICE):8080",
        "$(API_SERVICE) = prod-api",
        "CURRENCY EUR runtime",
    ]);
    explorer.press("/metadata.name enter enter");
    assert_eq!(explorer.position(), "overlays/prod Service/prod-api metadata.name");
}

#[test]
fn a_removed_field_names_the_line_that_removed_it() {
    let mut explorer = Explorer::shop("overlays/preview");
    explorer.press(TO_REPLICAS);
    explorer.press("m probe enter");
    explorer.expect(&["readinessProbe is not there"]);
    assert!(edited_line(explorer.press("e")).starts_with("shop//overlays/preview/kustomization.yaml:1"));
    explorer.press("m spec.replica enter");
    explorer.expect(&["did you mean spec.replicas?"]);
}

#[test]
fn an_objects_history_has_its_names_and_who_refers_to_it() {
    let mut explorer = Explorer::shop("overlays/prod");
    explorer.press("2 g /prod-web enter o z");
    explorer.expect(&["Service/shop/prod-web", "Names", "prefix prod prod-web", "Referred to by", "Ingress/prod-web"]);
}

#[test]
fn layers_show_the_object_as_each_left_it() {
    let mut explorer = Explorer::shop("overlays/prod");
    explorer.press(TO_REPLICAS);
    explorer.press(".");
    explorer.expect(&["[as written]", "replicas: 1"]);
    explorer.press(". .");
    explorer.expect(&["[ha]", "ha ~ replicas: 3", "ha + cpu: 500m"]);
    explorer.press("esc");
    explorer.expect(&["prod │ replicas: 5"]);
}

#[test]
fn the_dead_patch_is_a_problem_until_it_is_mended() {
    let mut explorer = Explorer::shop("overlays/prod");
    explorer.press("6 /deprecated-field enter");
    assert!(!explorer.shows("no match"));
    explorer.expect(&["patch-matches-nothing"]);
    explorer.save("overlays/prod/kustomization.yaml", "name: apis", "name: api", "1Gi");
    assert!(!explorer.shows("patch-matches-nothing"));
}

#[test]
fn a_secret_shows_nowhere_until_it_is_revealed() {
    const FORMS: [&str; 2] = ["a-real-token", "bm90LWEtcmVhbC10b2tlbg"];
    let mut explorer = Explorer::shop("overlays/prod");
    let is_exposed = |explorer: &mut Explorer| FORMS.iter().any(|form| explorer.shows(form));
    for keys in ["2 g j", "3 /API_TOKEN enter", "4", "o", ".", "5", "6", "j", "f API_TOKEN", "esc f bm90", "esc 3"] {
        explorer.press(keys);
        assert!(!is_exposed(&mut explorer), "after {keys}:\n{}", explorer.screen());
    }
    assert!(matches!(explorer.press("Y"), Some(Effect::Copy(text)) if !text.contains(FORMS[1])));
    explorer.press("S");
    explorer.expect(&FORMS);
    // Not settled: the very next frame must be masked.
    explorer.app.handle(Input::Key(KeyEvent::from(crossterm::event::KeyCode::Char('S'))));
    assert!(!is_exposed(&mut explorer));
}

#[test]
fn a_reference_that_nothing_fills_in_is_marked() {
    let mut explorer = Explorer::shop("overlays/prod");
    explorer.press(TO_REPLICAS);
    assert!(!explorer.shows("unfilled"));
    explorer.save("base/web.yaml", "$(CURRENCY)", "$(MONEY)", "$(MONEY)");
    explorer.expect(&["$(MONEY) ? unfilled"]);
}

#[test]
fn a_secret_that_a_message_quotes_is_neither_shown_nor_copied() {
    let mut explorer =
        Explorer::of_manifests("apiVersion: v1\nkind: Secret\nmetadata: {name: s}\nstringData:\n  pw: *swordfish\n");
    explorer.press("6");
    explorer.expect(&["the alias *•••••• has"]);
    assert!(matches!(explorer.press("y"), Some(Effect::Copy(text)) if text.contains("*••••••")));
    explorer.press("S");
    explorer.expect(&["the alias *swordfish has"]);
}

#[test]
fn a_text_is_compared_line_by_line_and_the_source_follows_the_cursor() {
    let map = |level: &str| {
        format!(
            "apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: c}}\ndata:\n  a: |\n    one\n    two\n    level {level}\n"
        )
    };
    let mut explorer = Explorer::of_files(&[
        ("kustomization.yaml", "resources: [map.yaml]\npatches: [{path: patch.yaml}]\n"),
        ("map.yaml", &map("info")),
        ("patch.yaml", &map("debug")),
    ]);
    explorer.press("3 /two enter esc");
    explorer.expect(&["- level info", "+ level debug", "›7 │"]);
    assert!(edited_line(explorer.press("e")).ends_with("patch.yaml:7"));
    explorer.press(". .");
    explorer.expect(&["~ level debug"]);
    assert!(!explorer.shows("~ two"), "{}", explorer.screen());
}
