//! Filling a user's values from a chart's defaults, and handing globals down.

use super::dependencies::Installed;
use super::values::{self, over};
use crate::trace::{Action, Code, Problem, Result};
use crate::yaml::{Entry, Key, Node};

const GLOBAL: &str = "global";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Nulls {
    /// A null takes away the default under it, and a default that is null is no default.
    Delete,
    /// For a merge that another will follow.
    Keep,
}

/// `values` over the defaults of a chart and, under their names, of its subcharts.
pub(super) fn coalesce(chart: &Installed, mut values: Node, nulls: Nulls) -> Result<Node> {
    for entry in chart.defaults.entries() {
        let key = &entry.key.text;
        let is_for_subchart = chart.subcharts.iter().any(|subchart| subchart.name == *key);
        match values.get(key) {
            None if nulls == Nulls::Delete && entry.value.is_null() => {}
            None => values.graft(entry.key.clone(), defaults_in(&entry.value, nulls)),
            Some(given) if given.is_null() && nulls == Nulls::Delete => delete(&mut values, key),
            Some(_) => {
                let nulls = if is_for_subchart { Nulls::Keep } else { nulls };
                fill_entry(
                    &mut values,
                    &Entry { key: entry.key.clone(), value: defaults_in(&entry.value, nulls) },
                    nulls,
                );
            }
        }
    }
    for subchart in &chart.subcharts {
        let mut own = values.get(&subchart.name).cloned().unwrap_or(Node::map(Vec::new(), subchart.defaults.at));
        if !own.is_map() {
            let message =
                format!("the values of the subchart {} must be a map, and this is {}", subchart.name, own.kind_name());
            return Err(Problem::error(Code::InvalidValues, message).at(own.at).hint("remove the key, or write `{}`"));
        }
        inherit_globals(&mut own, &values);
        values.graft(Key::new(subchart.name.clone(), own.at), coalesce(subchart, own, nulls)?);
    }
    Ok(values)
}

fn defaults_in(node: &Node, nulls: Nulls) -> Node {
    let cleaned = if nulls == Nulls::Delete { without_nulls(node) } else { None };
    cleaned.unwrap_or_else(|| node.clone())
}

/// `None` where a map has no null at any depth. Lists keep theirs.
fn without_nulls(map: &Node) -> Option<Node> {
    let mut copy: Option<Node> = None;
    for entry in map.entries() {
        if entry.value.is_null() {
            delete(copy.get_or_insert_with(|| map.clone()), &entry.key.text);
        } else if let Some(cleaned) = without_nulls(&entry.value) {
            copy.get_or_insert_with(|| map.clone()).graft(entry.key.clone(), cleaned);
        }
    }
    copy
}

fn delete(map: &mut Node, key: &str) {
    let at = map.get(key).and_then(|null| null.at);
    values::pen(Action::Value, at.map(|at| at.file)).remove(map, key, at);
}

/// Gives `above` what only `below` has, at any depth.
pub(super) fn fill(above: &mut Node, below: &Node, nulls: Nulls) {
    if !above.shares(below) {
        below.entries().iter().for_each(|entry| fill_entry(above, entry, nulls));
    }
}

fn fill_entry(map: &mut Node, below: &Entry, nulls: Nulls) {
    let key = &below.key.text;
    match map.get(key) {
        None => map.graft(below.key.clone(), below.value.clone()),
        Some(own) if own.is_null() && !below.value.is_null() && nulls == Nulls::Delete => delete(map, key),
        Some(own) if own.shares(&below.value) => {}
        Some(own) if own.is_map() && below.value.is_map() && !(own.is_leaf() && below.value.is_leaf()) => {
            map.get_mut(key).into_iter().for_each(|own| fill(own, &below.value, nulls));
        }
        Some(own) => {
            if let Some(stacked) = over(own, &below.value) {
                map.graft(below.key.clone(), stacked);
            }
        }
    }
}

/// A parent's globals win over those that its subchart was given, except where only one of the two is a map.
fn inherit_globals(own: &mut Node, parent: &Node) {
    let empty = Node::map(Vec::new(), None);
    let inherited = parent.get(GLOBAL).unwrap_or(&empty);
    let mut globals = own.get(GLOBAL).cloned().unwrap_or(Node::map(Vec::new(), inherited.at));
    if !globals.is_map() || !inherited.is_map() {
        return;
    }
    for entry in inherited.entries() {
        let mut value = entry.value.clone();
        match globals.get(&entry.key.text) {
            Some(old) if old.is_map() != value.is_map() => continue,
            Some(old) if old.is_map() => fill(&mut value, old, Nulls::Keep),
            Some(old) => value = over(&value, old).unwrap_or(value),
            None => {}
        }
        globals.graft(entry.key.clone(), value);
    }
    own.graft(Key::new(GLOBAL, globals.at), globals);
}
