//! The Diff pane.

use super::Explorer;

#[test]
fn a_save_shows_its_reach_and_enter_explains_an_overridden_edit() {
    let mut explorer = Explorer::shop("overlays/prod");
    explorer.save("base/web.yaml", "replicas: 1", "replicas: 2", "overlays/prod overridden");
    explorer.press("7 z");
    explorer.expect(&[
        "base/web.yaml:6 2 objects in 2 targets, and in 1 base, overridden in 1 target",
        "spec.replicas 1 → 2",
    ]);
    explorer.press("v");
    explorer.expect(&[
        "overlays/prod 1 overridden",
        "spec.replicas 1 → 2 shop//base/web.yaml:6",
        "overridden: set to 5 by shop//overlays/prod/kustomization.yaml:16",
        "overlays/staging the same as above",
    ]);
    explorer.press("] enter");
    assert_eq!(explorer.position(), "overlays/prod Deployment/prod-web spec.replicas");
    explorer.expect(&["spec.replicas = 5"]);
}

#[test]
fn saves_views_and_baselines_switch_with_a_key() {
    let mut explorer = Explorer::shop("overlays/staging");
    explorer.press("7 z");
    explorer.save("base/web.yaml", "replicas: 1", "replicas: 2", "1 → 2");
    explorer.save("base/web.yaml", "replicas: 2", "replicas: 3", "2 → 3");
    for (keys, shown) in [
        ("{", "spec.replicas 1 → 2"),
        ("}", "spec.replicas 2 → 3"),
        ("b", "spec.replicas 1 → 3"),
        ("v v", "+ replicas: 3"),
        ("v", "- replicas: 1 │ + replicas: 3"),
        ("v b", "web → staging-web"),
        ("d overlays/prod enter", "spec.replicas 5 → 3"),
        ("d nowhere.git enter", "not in a git repository"),
    ] {
        explorer.press(keys);
        explorer.expect(&[shown]);
    }
}

#[test]
fn a_long_diff_is_laid_out_as_the_cursor_comes_near() {
    let object = |n| format!("kind: ConfigMap\napiVersion: v1\nmetadata:\n  name: c{n:03}\n");
    let mut explorer = Explorer::of_manifests(&(0..400).map(object).collect::<Vec<_>>().join("---\n"));
    explorer.press("7 z v");
    explorer.save("kustomization.yaml", "resources", "namespace: far\nresources", "400 recreated");
    explorer.press("G [ ] enter");
    assert_eq!(explorer.position(), ". ConfigMap/c399 metadata.namespace");
}

#[test]
fn a_change_at_the_end_of_a_long_value_stays_on_a_narrow_screen() {
    let head = "kind: ConfigMap\napiVersion: v1\nmetadata: {name: c}\ndata:\n";
    let mut explorer = Explorer::of_manifests(&format!("{head}  url: {}v1\n", "path/".repeat(30)));
    explorer.size = (80, 24);
    explorer.press("7");
    explorer.save("all.yaml", "/v1\n", "/v2\n", "path/v2");
}

#[test]
fn the_children_of_a_broken_parent_keep_their_render_and_show_no_change_once_it_is_mended() {
    let flux = |name: &str| {
        format!(
            "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {{name: {name}}}\nspec:\n  \
             path: ./{name}\n  prune: true\n  sourceRef: {{kind: GitRepository, name: flux-system, namespace: flux-system}}\n"
        )
    };
    let mut explorer = Explorer::of_files(&[
        ("c/apps.yaml", &flux("apps")),
        ("apps/ks.yaml", &flux("web")),
        ("web/map.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: web}\n"),
    ]);
    explorer.press("/web enter esc");
    explorer.save("apps/ks.yaml", "  prune", "   prune", "1 blocked");
    explorer.expect(&["ConfigMap", "stale", "apps/ks.yaml:6"]);
    explorer.press("7");
    explorer.expect(&["blocked, so its changes are unknown"]);
    assert!(!explorer.shows("deleted"), "{}", explorer.screen());
    explorer.save("apps/ks.yaml", "   prune", "  prune", "not reached");
    assert!(!explorer.shows("added") && !explorer.shows("blocked"), "{}", explorer.screen());
}

#[test]
fn the_selection_comes_back_with_its_target() {
    let mut explorer = Explorer::shop("overlays/staging");
    let dir = explorer.root.join("overlays/staging");
    let away = explorer.root.with_file_name("away");
    std::fs::rename(&dir, &away).unwrap();
    explorer.wait_until(|explorer| !explorer.position().starts_with("overlays/staging"));
    std::fs::rename(&away, &dir).unwrap();
    explorer.wait_until(|explorer| explorer.position().starts_with("overlays/staging"));
}
