use super::*;

const WORKLOAD: &str = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec:\n  replicas: 1\n";

fn read(explorer: &Explorer, file: &str) -> String {
    fs::read_to_string(explorer.root.join(file)).unwrap()
}

/// Overlays of one base, of which `region-17` alone has 9 replicas.
fn regions(count: usize) -> Explorer {
    let mut files = vec![
        ("base/kustomization.yaml".to_owned(), "resources: [web.yaml]\n".to_owned()),
        ("base/web.yaml".to_owned(), WORKLOAD.to_owned()),
    ];
    for number in 0..count {
        let replicas = if number == 17 { "replicas: [{name: web, count: 9}]\n" } else { "" };
        files.push((
            format!("regions/region-{number:02}/kustomization.yaml"),
            format!("resources: [../../base]\n{replicas}"),
        ));
    }
    Explorer::of_files(&Vec::from_iter(files.iter().map(|(name, text)| (name.as_str(), text.as_str()))))
}

#[test]
fn the_matrix_goes_from_a_field_to_every_object_stays_live_and_leads_to_why() {
    let mut explorer = Explorer::shop("overlays/prod");
    explorer.press(TO_REPLICAS);
    explorer.press("x");
    explorer.expect(&["preview prod staging", "spec.replicas 1 ›●5 ≠ 1", "prod sets it at"]);
    explorer.press("l");
    explorer.expect(&["staging inherits it from shop//base/web.yaml:6"]);
    explorer.save("base/web.yaml", "replicas: 1", "replicas: 2", "spec.replicas 2 ●5 ≠ › 2");

    explorer.press("- -");
    explorer.expect(&["containers[web].image", "Ingress/web", "data.LOG_LEVEL"]);
    explorer.press("/image enter");
    assert!(!explorer.shows("LOG_LEVEL"));
    explorer.press("enter");
    assert!(explorer.position().starts_with("overlays/staging Deployment/staging-"), "{}", explorer.position());
    explorer.expect(&["4 Why", ".image = shop/"]);
    explorer.press("esc");
    explorer.expect(&["x Matrix"]);
}

#[test]
fn forty_environments_fit_110_columns_and_the_odd_one_is_named() {
    let mut explorer = regions(40);
    explorer.size = (110, 30);
    explorer.expect(&["0 Overview", "Environments (1)", "regions/ region-00, region-01"]);
    explorer.press("enter ]");
    explorer.expect(&["40 environments", "region-17 (18/40)", "· 1 39 of 40", "› A 9 region-17"]);
    assert_eq!(explorer.screen().lines().find(|line| line.contains("▌")).unwrap().matches('·').count(), 39);
}

#[test]
fn a_broken_environment_is_unknown_in_the_matrix() {
    let mut explorer = Explorer::shop("overlays/prod");
    explorer.press(&format!("{TO_REPLICAS} x"));
    explorer.save("overlays/staging/kustomization.yaml", "resources:", "resourses:", "1 not fully rendered");
    explorer.expect(&["›●5 ?"]);
}

#[test]
fn the_source_view_counts_what_each_line_decides() {
    let mut explorer = Explorer::shop("overlays/prod");
    explorer.press("f base/web.yaml:6 enter");
    explorer.expect(&[
        "●2 ○1 6 │ replicas: 1",
        "Line 6 decides 2 fields, and is overridden in 1",
        "kustomization.yaml:16",
    ]);
    explorer.press("enter staging enter");
    assert_eq!(explorer.position(), "overlays/staging Deployment/staging-web spec.replicas");
    explorer.press("f ha/scale.yaml enter");
    explorer.expect(&["replicas: 3 overridden everywhere"]);
}

#[test]
fn no_view_shows_a_secret() {
    let mut explorer = Explorer::of_files(&[
        ("a/kustomization.yaml", "secretGenerator: [{name: s, envs: [s.env]}]\n"),
        ("a/s.env", "PIN=4711\n"),
        ("b/kustomization.yaml", "secretGenerator: [{name: s, literals: [PIN=1234]}]\n"),
    ]);
    for (keys, shown) in
        [("f a/s.env enter", "PIN=••••••"), ("3 /PIN enter x", "•••••• #2"), ("s OTk5OQ== enter", "+ PIN=••••••")]
    {
        explorer.press(keys);
        explorer.expect(&[shown]);
        for secret in ["4711", "NDcxMQ", "1234", "MTIzNA", "9999", "OTk5OQ"] {
            assert!(!explorer.shows(secret), "{}", explorer.screen());
        }
    }
}

#[test]
fn set_offers_each_place_writes_on_a_yes_and_is_undone() {
    let mut explorer = Explorer::shop("overlays/staging");
    let [base, own] = ["base/web.yaml", "overlays/staging/kustomization.yaml"].map(|file| read(&explorer, file));
    explorer.press(&format!("{TO_REPLICAS} s backspace 4 enter"));
    explorer.expect(&[
        "› this target alone reaches 1 target",
        "the base in shop//base/ reaches 3 targets",
        "+ count: 4",
        "1 → 4",
    ]);
    explorer.press("enter down");
    explorer.expect(&["- replicas: 1", "+ replicas: 4", "overlays/preview"]);
    assert_eq!(read(&explorer, "base/web.yaml"), base);

    explorer.press("up y");
    explorer.wait_until(|explorer| explorer.shows("spec.replicas = 4"));
    assert_eq!(read(&explorer, "base/web.yaml"), base);
    explorer.press("u");
    explorer.expect(&["- count: 4"]);
    explorer.press("y");
    assert_eq!(read(&explorer, "overlays/staging/kustomization.yaml"), own);
    explorer.press("u");
    explorer.expect(&["no edit has been written"]);
}

#[test]
fn a_file_that_changed_since_the_preview_is_left_alone() {
    let mut explorer = Explorer::shop("overlays/prod");
    explorer.press(&format!("{TO_REPLICAS} s backspace many enter"));
    explorer.press("esc ctrl-u 7 enter");
    let file = "overlays/prod/kustomization.yaml";
    let edited = read(&explorer, file) + "# mine\n";
    fs::write(explorer.root.join(file), &edited).unwrap();
    explorer.press("y");
    explorer.expect(&["has changed since the edit was worked out; nothing was written"]);
    assert_eq!(read(&explorer, file), edited);
}

#[test]
fn a_preview_says_what_the_cluster_would_refuse() {
    let mut explorer = Explorer::shop("overlays/staging");
    explorer.press(&format!("{TO_REPLICAS} s ctrl-u many enter"));
    explorer.expect(&["the cluster would refuse it"]);
}

#[test]
fn promote_carries_a_value_to_the_chosen_environment() {
    let mut explorer = Explorer::shop("overlays/staging");
    explorer.press(&format!("{TO_REPLICAS} /image: enter P"));
    explorer.expect(&["overlays/prod has shop/web:1.4.2"]);
    explorer.press("down enter");
    explorer.expect(&["shop/web:1.4.2 → shop/web:1.5.0-rc.1"]);
    explorer.press("y");
    assert!(read(&explorer, "overlays/prod/kustomization.yaml").contains("newTag: 1.5.0-rc.1"));
}

#[test]
fn a_search_narrows_the_objects_until_esc() {
    let mut explorer = Explorer::shop("overlays/prod");
    explorer.press("2 /api enter");
    explorer.expect(&["2 of 8 /api"]);
    assert!(!explorer.shows("Ingress"));
    explorer.press("G 1 k 2");
    assert!(explorer.position().starts_with("overlays/preview Deployment/api"), "{}", explorer.position());
    explorer.press("esc");
    explorer.expect(&["ConfigMap", "▌Deployment api"]);
}

#[test]
fn a_folded_row_counts_only_what_its_own_files_changed() {
    let mut files = vec![("all/kustomization.yaml".to_owned(), String::from("resources:\n"))];
    for (group, number) in ["apps", "tools"].into_iter().flat_map(|group| (0..12).map(move |number| (group, number))) {
        files[0].1 += &format!("- ../{group}/n{number}\n");
        files.push((
            format!("{group}/n{number}/kustomization.yaml"),
            format!("configMapGenerator: [{{name: {group}{number}, literals: [A=old]}}]\n"),
        ));
    }
    let mut explorer =
        Explorer::of_files(&Vec::from_iter(files.iter().map(|(name, text)| (name.as_str(), text.as_str()))));
    explorer.press("1 -");
    explorer.save("tools/n3/kustomization.yaml", "old", "new", "tools/ 12 (~2)");
    assert!(!explorer.shows("apps/ 12 (~"), "{}", explorer.screen());
}

#[test]
fn a_flux_app_is_listed_once_found_first_and_reached_from_its_folder() {
    let app = "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {name: site, namespace: flux-system}\n\
        spec: {path: ./apps/web, sourceRef: {kind: GitRepository, name: flux-system}, targetNamespace: live}\n";
    let mut explorer = Explorer::of_files(&[
        ("clusters/one/site.yaml", app),
        ("apps/web/kustomization.yaml", "resources: [web.yaml]\n"),
        ("apps/web/web.yaml", WORKLOAD),
    ]);
    explorer.press("f apps/web enter");
    assert!(explorer.position().starts_with("clusters/one:site "), "{}", explorer.screen());
    explorer.press("1 + G");
    explorer.expect(&["D deployed as clusters/one:site"]);
    assert_eq!(
        explorer.screen().lines().filter(|line| line.starts_with('┃') && line.contains("─ apps/web")).count(),
        1
    );
    explorer.press("D");
    assert!(explorer.position().starts_with("clusters/one:site "));
}
