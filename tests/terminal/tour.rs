//! The tour of docs/tour.md, on the demo. With SCREENSHOTS set to a folder, it saves the manual's pictures there.

use std::fs;
use std::path::Path;

use crate::common::Repo;
use crate::picture;
use crate::pty::{OVERLENS, Terminal};

fn shoot(terminal: &mut Terminal, name: &str) {
    if let Some(folder) = std::env::var_os("SCREENSHOTS") {
        terminal.rest();
        fs::write(Path::new(&folder).join(name).with_extension("svg"), picture::svg(terminal.screen())).unwrap();
    }
}

#[test]
fn the_demo_does_what_the_tour_says() {
    let outside = Repo::new("");
    let mut terminal = Terminal::start(&outside, &[OVERLENS, "demo"], &[("TMPDIR", outside.root.to_str().unwrap())]);
    terminal.wait_for("● replicas prod 5").wait_for("2 problems");
    let copy = fs::read_dir(&outside.root).unwrap().next().unwrap().unwrap().path().join("shop");
    let edit = |file: &str, old: &str, new: &str| {
        let (path, draft) = (copy.join(file), copy.with_file_name("draft"));
        fs::write(&draft, fs::read_to_string(&path).unwrap().replacen(old, new, 1)).unwrap();
        fs::rename(draft, path).unwrap();
    };

    shoot(terminal.press("2").wait_for("Deployment/shop/prod-web"), "browse");
    // The cursor stays on the same field in every overlay, and so does Why.
    terminal.press("1k").wait_for("› overlays/preview").wait_for("spec.replicas = 1");
    terminal.press("j4").wait_for("› overlays/prod").wait_for("spec.replicas = 5");
    shoot(terminal.press("3").resize(80, 24).wait_for("2 Objects 3 YAML"), "small");
    shoot(terminal.resize(160, 38).press("4").wait_for("›16 │ count: 5"), "why");
    terminal.press("o").wait_for("wrote 14 fields").press("o").wait_for("spec.replicas = 5");
    shoot(terminal.press("3...").wait_for("ha ~ replicas: 3"), "layers");
    terminal.press("\x1b").wait_for("prod │ replicas: 5");
    shoot(terminal.press("/api=\r5").wait_for("$(API_SERVICE) = prod-api"), "variables");
    shoot(terminal.press("6").wait_for("name: apis"), "problem");
    shoot(terminal.press("fshop/web").wait_for("shop/web:1.5.0-rc.1"), "find");
    terminal.press("\x1b").wait_for_no("shop/web:1.5.0-rc.1");
    terminal.press("43/replicas\r\x1b").wait_for("spec.replicas = 5").wait_for_no("n next");

    terminal.resize(120, 28).press("1x").wait_for("containers[web].image").press("/spec.replicas\r").wait_for("n next");
    shoot(terminal.press("\x1b").wait_for_no("n next"), "matrix");
    shoot(terminal.press("fweb.yaml:6\r").wait_for("Line 6 decides 2 fields"), "effects");
    terminal.press("fstaging web replicas\r").wait_for("› overlays/staging").wait_for("spec.replicas = 1");
    shoot(terminal.resize(120, 32).press("s\x154\r").wait_for("the base in base/ reaches 3 targets"), "set");
    terminal.press("y").wait_for("spec.replicas = 4").press("u").wait_for("- count: 4");
    terminal.press("y").wait_for("spec.replicas = 1");
    terminal.resize(160, 38).press("fprod web replicas\r").wait_for("spec.replicas = 5");

    edit("base/web.yaml", "replicas: 1", "replicas: 2");
    terminal.wait_for("overlays/prod overridden").wait_for("overlays/staging ~1").wait_for("1 → 2");
    shoot(terminal.press("7"), "diff");
    terminal.press("3");
    for theme in ["light", "high-contrast", "terminal", "mono", "dark"] {
        terminal.press("t").wait_for(&format!("theme: {theme}"));
        shoot(&mut terminal, &format!("theme-{theme}"));
    }

    edit("base/web.yaml", "image: shop", "image: image: shop");
    shoot(terminal.wait_for("✗ stale base/web.yaml:17").press("6").wait_for("›17 │"), "stale");
    edit("base/web.yaml", "image: image: shop", "image: shop");
    terminal.wait_for_no("stale");
    edit("overlays/prod/kustomization.yaml", "name: apis", "name: api");
    terminal.wait_for("1Gi").wait_for("1 problem");
    terminal.press("dHEAD\r").wait_for("HEAD").wait_for("1 → 2");

    terminal.press("fvalues-prod").wait_for("charts/search:values-prod.yaml").press("\r").wait_for("Deployment/search");
    terminal.press("3/replicas\r").wait_for("n next").press("\x1b").wait_for_no("n next");
    terminal.press("4").wait_for("{{ .Values.replicaCount }}");
    terminal.resize(160, 46);
    shoot(terminal.wait_for("autoscaling.enabled = false"), "helm");
    terminal.press("m").wait_for("left out by a condition").press("\r").wait_for("set nodeSelector");

    assert!(terminal.press("q").finish().success());
    assert!(!copy.exists());
}

#[test]
fn the_argo_example_traces_a_field_to_its_cluster() {
    let repo = Repo::example("argo");
    let mut terminal = Terminal::start(&repo, &[OVERLENS, "root.yaml:cache-prod-eu"], &[]);
    terminal.wait_for("StatefulSet").wait_for("watching").resize(160, 46);
    terminal.press("3/replicas\r").wait_for("n next").press("\x1b").wait_for_no("n next");
    terminal.press("4").wait_for("{{ .Values.replicas }}");
    shoot(terminal.wait_for("clusters.yaml"), "argo");
    assert!(terminal.press("q").finish().success());
}
