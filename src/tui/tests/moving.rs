use crossterm::event::MouseButton;

use super::*;
use crate::tui::pane::PaneId;

const PROD_REPLICAS: &str = "overlays/prod Deployment/prod-web spec.replicas";

#[test]
fn the_cursor_keeps_its_object_and_field_from_overlay_to_overlay() {
    let mut explorer = Explorer::shop("overlays/prod");
    explorer.press(TO_REPLICAS);
    assert_eq!(explorer.position(), PROD_REPLICAS);
    explorer.press("1 j j");
    assert_eq!(explorer.position(), "overlays/staging Deployment/staging-web spec.replicas");
    explorer.press("v");
    explorer.expect(&["built from", "▾ overlays/staging"]);
}

#[test]
fn a_save_moves_no_cursor_and_a_broken_one_keeps_the_last_good_render() {
    let mut explorer = Explorer::shop("overlays/prod");
    explorer.press(TO_REPLICAS);
    explorer.save("base/web.yaml", "spec:\n", "spec:\n  minReadySeconds: 7\n", "minReadySeconds: 7");
    assert_eq!(explorer.position(), PROD_REPLICAS);
    explorer.save("overlays/prod/kustomization.yaml", "prod-", "live-", "name: live-web");
    assert_eq!(explorer.position(), "overlays/prod Deployment/live-web spec.replicas");

    explorer.save("base/web.yaml", "replicas: 1", "replicas: 1: 2", "✗ stale");
    explorer.expect(&["base/web.yaml:7", "replicas: 5", "✗ broken"]);
    assert!(matches!(explorer.press("e"), Some(Effect::Edit(place)) if place.line == 7));
    explorer.save("base/web.yaml", "replicas: 1: 2", "replicas: 2", "overridden");
    assert!(!explorer.shows("stale"));
    explorer.expect(&["overlays/staging ~1", "overlays/prod overridden"]);
}

#[test]
fn the_finder_reaches_any_value_and_back_and_forward_retrace_the_jump() {
    let mut explorer = Explorer::shop("overlays/prod");
    explorer.press(TO_REPLICAS);
    explorer.press("f shop/web");
    explorer.expect(&["shop/web:1.4.2", "shop/web:latest"]);
    explorer.press(":1.5 enter");
    let image = "overlays/staging Deployment/staging-web spec.template.spec.containers[name=web].image";
    assert_eq!(explorer.position(), image);
    explorer.press("esc");
    assert_eq!(explorer.position(), PROD_REPLICAS);
    explorer.press(">");
    assert_eq!(explorer.position(), image);
    explorer.press("f preview space api space replicas enter");
    assert_eq!(explorer.position(), "overlays/preview Deployment/api-pr-42 spec.replicas");
}

#[test]
fn escape_never_quits() {
    let mut explorer = Explorer::shop("base");
    explorer.press("7 z");
    assert!((0..8).all(|_| explorer.press("esc").is_none()));
    assert_eq!((explorer.app.focused(), explorer.app.zoomed), (PaneId::Overlays, false));
    assert_eq!(explorer.press("q"), Some(Effect::Quit));
}

#[test]
fn folds_outlast_a_save_and_a_search_opens_them() {
    let mut explorer = Explorer::shop("overlays/prod");
    explorer.press(TO_REPLICAS);
    explorer.press("j space");
    explorer.save("overlays/prod/kustomization.yaml", "count: 5", "count: 6", "replicas: 6");
    explorer.expect(&["selector: ▸ 2 lines"]);
    explorer.press("- /healthz enter");
    assert!(explorer.position().ends_with("readinessProbe.httpGet.path"));
    explorer.expect(&["metadata: ▸", "path: /healthz"]);
}

#[test]
fn copying_takes_the_value_the_path_or_the_object() {
    let mut explorer = Explorer::shop("overlays/prod");
    explorer.press(TO_REPLICAS);
    assert_eq!(explorer.press("y"), Some(Effect::Copy("5".into())));
    assert_eq!(explorer.press("p"), Some(Effect::Copy("spec.replicas".into())));
    assert!(matches!(explorer.press("Y"), Some(Effect::Copy(text)) if text.starts_with("apiVersion: apps/v1\n")));
}

#[test]
fn the_mouse_selects_opens_and_can_be_turned_off() {
    let mut explorer = Explorer::shop("overlays/prod");
    let click = MouseEventKind::Down(MouseButton::Left);
    explorer.point(click, "overlays/staging");
    assert!(explorer.position().starts_with("overlays/staging"));
    explorer.point(click, "└─ overlays/staging");
    assert_eq!(explorer.app.focused(), PaneId::Objects);
    explorer.point(MouseEventKind::ScrollDown, "Objects");
    assert!(explorer.position().contains("Deployment/staging-web"));
    assert_eq!(explorer.press("M"), Some(Effect::Mouse(false)));
    explorer.point(click, "Variables");
    assert_eq!(explorer.app.focused(), PaneId::Objects);
}

#[test]
fn a_long_object_scrolls_sideways_wraps_and_reaches_its_end() {
    let keys: String = (0..70_000).map(|index| format!("  k{index}: v\n")).collect();
    let head = format!("apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: big}}\ndata:\n  a: {}END\n", "x".repeat(70));
    let mut explorer = Explorer::of_manifests(&(head + &keys));
    assert!(!explorer.shows("END"));
    explorer.press("3 L L L");
    explorer.expect(&["END"]);
    explorer.press("H H H w");
    explorer.expect(&["END"]);
    explorer.press("G");
    assert_eq!(explorer.position(), ". ConfigMap/big metadata.name");
    explorer.expect(&["70006/70006"]);
}

#[test]
fn the_cursor_returns_with_an_object_that_a_save_took_away() {
    let mut explorer = Explorer::shop("overlays/staging");
    explorer.press(TO_REPLICAS);
    let before = explorer.position();
    explorer.save("base/web.yaml", "kind: Deployment", "kind: Other", "Other");
    explorer.save("base/web.yaml", "kind: Other", "kind: Deployment", "Deployment/staging-web");
    assert_eq!(explorer.position(), before);
}

#[test]
fn the_first_pick_is_never_a_folder_that_only_flux_completes() {
    let folder = TempTree::new().unwrap();
    let example = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/flux/fleet");
    folder.copy(&Disk, &example, "shop", &example.canonicalize().unwrap()).unwrap();
    let mut explorer = Explorer::open(folder, "");
    assert!(explorer.position().starts_with("clusters/"), "{}", explorer.position());
    explorer.press("f apps/production enter");
    explorer.expect(&["This is a part", "clusters/production:apps"]);
}
