use std::path::Path;

use super::*;
use crate::render::{Edge, Outline, Relation};

fn target(name: &str) -> Target {
    Target::at(Path::new("/repo").join(name))
}

/// Each line is `TARGET: SOURCE SOURCE`. A name that starts with `parts/` is a component.
fn graph(lines: &str) -> Arc<Graph> {
    let outlines = lines.lines().map(|line| {
        let (name, sources) = line.split_once(':').unwrap();
        let edge = |source| Edge { target: target(source), relation: Relation::Base, at: None };
        let built_from = sources.split_whitespace().map(edge).collect();
        Outline { is_part: name.starts_with("parts/"), built_from, ..Outline::new(target(name), "kustomize") }
    });
    Arc::new(Graph::new(Path::new("/repo"), Arc::default(), outlines.collect()))
}

fn drawn(rows: &[Row]) -> Vec<String> {
    let mark = |row: &Row| match row.fold {
        _ if row.is_cycle => " cycle",
        Fold::Closed => " …",
        _ => "",
    };
    rows.iter().map(|row| format!("{}{}{}", row.guide, row.label, mark(row))).collect()
}

const SHOP: &str =
    "base:\ncache:\nparts/ha: cache\nparts/unused:\nenv/dev: base\nenv/prod: base parts/ha\nenv/eu: env/prod";

#[test]
fn components_stand_under_their_users_and_a_target_unfolds_once() {
    let expected =
        ["base", "├ env/dev", "└ env/prod", "  ├ parts/ha", "  └ eu", "cache", "└ env/prod …", "parts/unused"];
    assert_eq!(drawn(Tree::new(graph(SHOP), Direction::UsedBy).rows()), expected);
}

#[test]
fn flipped_it_leads_from_overlays_to_their_sources() {
    let expected = ["env/dev", "└ base", "env/eu", "└ prod", "  ├ base", "  └ parts/ha", "    └ cache", "parts/unused"];
    assert_eq!(drawn(Tree::new(graph(SHOP), Direction::BuiltFrom).rows()), expected);
}

#[test]
fn all_rows_close_at_once_and_open_a_level_at_a_time() {
    let mut tree = Tree::new(graph(SHOP), Direction::UsedBy);
    tree.set_all_open(false);
    assert_eq!(drawn(tree.rows()), ["base …", "cache …", "parts/unused"]);
    tree.set_all_open(true);
    assert_eq!(drawn(tree.rows())[..3], ["base", "├ env/dev", "└ env/prod …"]);
}

#[test]
fn a_cycle_is_shown_and_ends() {
    let rows = Tree::unfolded(&graph("a: b\nb: c\nc: b\nself: self"), Direction::UsedBy);
    assert_eq!(drawn(&rows), ["b", "├ a", "└ c", "  └ b cycle", "self", "└ self cycle"]);
}

#[test]
fn thousands_of_targets_fold_into_folders_and_any_one_can_be_revealed() {
    let services = (0..1000).map(|n| format!("base/s{n}:\napps/s{n}: base/s{n}\n"));
    let all: String = (0..1000).map(|n| format!(" apps/s{n}")).collect();
    let graph = graph(&format!("{}prod:{all}\ntools/a:\ntools/b:", services.collect::<String>()));
    let mut tree = Tree::new(graph.clone(), Direction::UsedBy);
    assert_eq!(drawn(tree.rows()), ["base/ …", "tools/ …"]);
    assert_eq!(tree.count_beneath(0, |_| true), 2001);
    assert_eq!(tree.count_beneath(0, |own| ["base/s7", "apps/s7", "prod"].map(target).contains(own)), 3);
    assert_eq!(tree.count_beneath(0, |own| ["apps/s7", "prod"].map(target).contains(own)), 0);

    let index = tree.reveal(&target("apps/s7")).unwrap();
    assert_eq!(drawn(&tree.rows()[index - 1..=index + 1]), ["├ s7", "│ └ apps/s7", "│   └ prod"]);
    let key = tree.rows()[index].key;
    tree.set_graph(graph);
    assert_eq!(tree.position(key), Some(index));

    tree.set_direction(Direction::BuiltFrom);
    assert_eq!(drawn(tree.rows()), ["prod …", "tools/a", "tools/b"]);
}
