//! Values that do nothing: those that no template reads, and those that repeat the value below them.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;

use super::Usage;
use crate::trace::{Action, Code, Condition, Observation, Place, Problem, nearest};
use crate::yaml::{self, FieldPath, Node, Segment};

/// The warnings about some releases, each with its release's position. A value that several share, such as one in a
/// common values file, is judged by all of them together. `used_elsewhere` are the places of values that something
/// other than a chart reads.
pub fn idle_values(releases: &[&Usage], used_elsewhere: &FxHashSet<Place>) -> Vec<(usize, Problem)> {
    let is_read =
        |value: &Node| releases.iter().any(|release| release.is_read(value)) || has_place_in(value, used_elsewhere);
    let mut found = Vec::new();
    // For each line that sets a value, its warning; `None` once it has made a difference somewhere.
    let mut repeats: FxHashMap<Place, Option<(usize, Problem)>> = FxHashMap::default();
    for (index, release) in releases.iter().enumerate() {
        yaml::walk(&release.given, &mut |path, node| {
            let is_unused = !path.0.is_empty() && first_given(node).is_some() && !is_read(node);
            // The defaults that kustomize hands back to a chart stand among the user's values.
            if is_unused && !has_default_winner(node) && !release.is_in_own_values_file(node) {
                found.push((index, release.unused(path, node)));
                found.extend(release.strangers_in_switched_off(path, node).into_iter().map(|problem| (index, problem)));
                return false;
            }
            true
        });
        found.extend(release.idle_subchart_values().into_iter().map(|problem| (index, problem)));
        yaml::walk(&release.values, &mut |path, node| {
            if let Some(at) = node.at.filter(|_| node.as_scalar().is_some() && is_given(node) && release.is_read(node))
            {
                let warning = repetition(path, node).map(|problem| (index, problem));
                let is_idle = warning.is_some();
                let known = repeats.entry(at).or_insert(warning);
                known.take_if(|_| !is_idle);
            }
            // A list replaces another whole, so no item of it can be left out.
            node.is_map()
        });
    }
    found.extend(repeats.into_values().flatten());
    found
}

/// A copy that a template made has the place of its original, and is another value.
fn has_place_in(node: &Node, places: &FxHashSet<Place>) -> bool {
    let is_filled = |version: &Node| matches!(version.last_step().action(), Action::Template | Action::Substitution);
    let is_copy = || node.versions().any(is_filled);
    (node.at.is_some_and(|at| places.contains(&at)) && !is_copy())
        || node.children().any(|child| has_place_in(child, places))
}

fn is_given(leaf: &Node) -> bool {
    leaf.last_step().action() != Action::Default && !leaf.is_null() && leaf.at.is_some()
}

fn has_default_winner(node: &Node) -> bool {
    if node.is_leaf() { node.last_step().action() == Action::Default } else { node.children().any(has_default_winner) }
}

/// The keys that lead to the first value that a user gave below a node.
fn first_given(node: &Node) -> Option<Vec<SmolStr>> {
    if node.is_leaf() {
        return is_given(node).then(Vec::new);
    }
    let in_map = node
        .entries()
        .iter()
        .find_map(|entry| Some([vec![entry.key.text.clone()], first_given(&entry.value)?].concat()));
    in_map.or_else(|| node.items().iter().find_map(first_given).map(|_| Vec::new()))
}

fn repetition(path: &FieldPath, leaf: &Node) -> Option<Problem> {
    let step = leaf.last_step();
    let below = step.before.filter(|_| matches!(step.action(), Action::Value | Action::Set))?;
    if below.at == leaf.at || !is_same_setting(below, leaf) {
        return None;
    }
    let role = if below.last_step().action() == Action::Default { "the chart's default" } else { "the value below it" };
    Some(repeated(&path.to_string(), leaf, below, role))
}

fn is_same_setting(a: &Node, b: &Node) -> bool {
    a.as_scalar().zip(b.as_scalar()).is_some_and(|(a, b)| a.typed_as_setting() == b.typed_as_setting())
}

fn repeated(name: &str, leaf: &Node, below: &Node, role: &str) -> Problem {
    let problem = Problem::warning(Code::ValueChangesNothing, format!("{name} is the same as {role}"));
    problem.at(leaf.at).related(below.at, role).hint("remove it, unless it is meant to hold when that changes")
}

fn dotted(keys: &[SmolStr]) -> FieldPath {
    FieldPath(keys.iter().cloned().map(Segment::Key).collect())
}

/// Whether a template's text has `needle` with no more of a name after it. With `is_whole`, no field may follow either.
fn mentions(text: &str, needle: &str, is_whole: bool) -> bool {
    let goes_on = |c: char| c.is_alphanumeric() || c == '_' || (is_whole && c == '.');
    text.match_indices(needle).any(|(at, _)| !text[at + needle.len()..].starts_with(goes_on))
}

impl Usage {
    /// A release may name the chart's own `values.yaml` among its files. Those values are still the defaults.
    fn is_in_own_values_file(&self, node: &Node) -> bool {
        let own_file = self.charts.first().and_then(|(_, top)| top.defaults.at).map(|at| at.file);
        let is_in_it = |node: &Node| own_file.is_some() && node.at.map(|at| at.file) == own_file;
        if node.is_leaf() { is_in_it(node) } else { node.children().all(|child| self.is_in_own_values_file(child)) }
    }

    fn unused(&self, path: &FieldPath, node: &Node) -> Problem {
        let mut keys = leading_keys(path);
        let is_in_list = keys.len() < path.0.len();
        keys.extend(first_given(node).filter(|_| !is_in_list).unwrap_or_default());
        let parent = FieldPath(path.0[..path.0.len() - 1].to_vec());
        let key_at = match path.0.last() {
            Some(Segment::Key(key)) => parent.find(&self.given).and_then(|map| map.entry(key)?.key.at),
            _ => None,
        };
        let warning = |message: String| Problem::warning(Code::UnusedValue, message).at(key_at.or(node.at));
        if let Some(condition) = self.switch_over(&keys).filter(|_| !is_in_list) {
            return warning(format!("{path} is switched off: {condition}")).hints(condition.remedy());
        }
        match self.first_stranger(&keys, &self.defaults).filter(|_| !is_in_list) {
            Some(length) => no_such_value(&keys[..length], &self.defaults).at(key_at.or(node.at)),
            None => warning(format!("no template reads {path} with these values"))
                .hint("remove it, or turn on what uses it"),
        }
    }

    /// The keys that the chart does not have, below a map of the user's that is switched off as a whole.
    fn strangers_in_switched_off(&self, path: &FieldPath, node: &Node) -> Vec<Problem> {
        let keys = leading_keys(path);
        let is_in_list = keys.len() < path.0.len();
        let first = [keys.clone(), first_given(node).unwrap_or_default()].concat();
        if is_in_list || self.switch_over(&first).is_none() {
            return Vec::new();
        }
        self.strangers(&keys, node, &self.defaults)
    }

    /// The keys below `node`, which stands at `keys`, that neither `defaults` nor a template knows.
    fn strangers(&self, keys: &[SmolStr], node: &Node, defaults: &Node) -> Vec<Problem> {
        let mut found = Vec::new();
        for entry in node.entries().iter().filter(|entry| !entry.value.is_null()) {
            let own = [keys, std::slice::from_ref(&entry.key.text)].concat();
            match self.first_stranger(&own, defaults) {
                Some(length) if length == own.len() && !self.is_read(&entry.value) => {
                    found.push(no_such_value(&own, defaults).at(entry.key.at));
                }
                Some(_) => {}
                None => found.extend(self.strangers(&own, &entry.value, defaults)),
            }
        }
        found
    }

    /// What the top chart's own values say to a subchart that does not have the key, or has that value already.
    fn idle_subchart_values(&self) -> Vec<Problem> {
        let mut found = Vec::new();
        let Some((_, top)) = self.charts.first() else { return found };
        for (prefix, subchart) in &self.charts {
            let [name] = &prefix[..] else { continue };
            let Some(given) = top.defaults.get(name) else { continue };
            // The rest is for the top chart's own templates and switches, or for charts further down.
            let is_for_others = |entry: &&yaml::Entry| {
                let key = &entry.key.text;
                let needle = format!("{name}.{key}");
                matches!(key.as_str(), "global" | "enabled")
                    || subchart
                        .about
                        .dependencies
                        .iter()
                        .flatten()
                        .any(|own| ["name", "alias"].iter().any(|field| own.node.text_at(&[field]) == key))
                    || subchart.subcharts.iter().any(|own| own.about.root.text_at(&["name"]) == key)
                    || top.templates.iter().any(|template| template.file.mentions(&needle))
            };
            let own = Node::map(given.entries().iter().filter(|it| !is_for_others(it)).cloned().collect(), None);
            found.extend(self.strangers(
                prefix,
                &own,
                &Node::map_of([(name.clone(), subchart.defaults.clone())], None),
            ));
            yaml::walk(&own, &mut |path, node| {
                let default = path.find(&subchart.defaults);
                if let Some(default) = default.filter(|default| is_same_setting(default, node) && !node.is_null()) {
                    found.push(repeated(&format!("{name}.{path}"), node, default, "the subchart's default"));
                }
                node.is_map()
            });
        }
        found
    }

    /// The condition that keeps a value from being read: its subchart's, or that of a skipped block which names it.
    pub(super) fn switch_over(&self, keys: &[SmolStr]) -> Option<Arc<Condition>> {
        let path = keys.join(".") + ".";
        if let Some(off) = self.switches.off.iter().find(|off| path.starts_with(&format!("{}.", off.path))) {
            return Some(off.condition.clone());
        }
        let (prefix, chart) = self.charts.iter().rfind(|(prefix, _)| keys.starts_with(prefix))?;
        let own = &keys[prefix.len()..];
        let is_own = |at: Place| {
            own.first().is_some_and(|key| key == "global")
                || chart.templates.iter().any(|template| template.file.id == at.file)
        };
        let blocks: Vec<_> = self.skipped().filter(|skipped| skipped.condition.at.is_some_and(is_own)).collect();
        // A block may also name a map that holds the value, unless that map has a fixed set of keys without it.
        let shortest = if self.first_stranger(keys, &self.defaults).is_some() { own.len() } else { 1 };
        let named = (shortest..=own.len()).rev().find_map(|length| {
            let needle = format!(".Values.{}", own[..length].join("."));
            let skipped = blocks.iter().find(|skipped| {
                [skipped.action(), skipped.text()].iter().any(|text| mentions(text, &needle, length < own.len()))
            })?;
            Some(skipped.condition.clone())
        });
        named.or_else(|| self.switch_beside(keys).filter(|_| shortest == 1))
    }

    /// The nearest `enabled` above a value that is off. A block often reaches its values through a variable.
    fn switch_beside(&self, keys: &[SmolStr]) -> Option<Arc<Condition>> {
        (1..keys.len()).rev().find_map(|length| {
            let name = dotted(&keys[..length]).join(Segment::Key("enabled".into())).to_string();
            let is_off = |found: &Observation| found.name == name && found.state != "= true";
            let skipped = self.skipped().find(|skipped| skipped.condition.found.iter().any(is_off))?;
            Some(skipped.condition.clone())
        })
    }

    /// How many of the keys lead to the first that neither the defaults nor any template's text knows.
    fn first_stranger(&self, keys: &[SmolStr], mut defaults: &Node) -> Option<usize> {
        for (index, key) in keys.iter().enumerate() {
            if let Some(child) = defaults.get(key) {
                defaults = child;
                continue;
            }
            // An empty default is there for the user to fill with any keys.
            if index > 0 && defaults.is_leaf() {
                return None;
            }
            // So is a map through whose keys a template goes.
            if dotted(&keys[..=index]).find(&self.values).is_some_and(|value| self.is_visited(value)) {
                return None;
            }
            let (prefix, chart) = self.charts.iter().rfind(|(prefix, _)| keys[..index].starts_with(prefix))?;
            let parent = if index > prefix.len() { keys[index - 1].as_str() } else { "Values" };
            let needles = [format!("{parent}.{key}"), format!(" .{key}"), format!(").{key}"), format!("\"{key}\"")];
            let libraries = chart.subcharts.iter().filter(|subchart| subchart.about.is_library());
            let mut templates = std::iter::once(chart).chain(libraries).flat_map(|chart| &chart.templates);
            let is_named = templates.any(|template| {
                template.file.mentions(key)
                    && needles.iter().any(|needle| mentions(&template.file.lossy_text(), needle, false))
            });
            return (!is_named).then_some(index + 1);
        }
        None
    }
}

fn no_such_value(keys: &[SmolStr], defaults: &Node) -> Problem {
    let near = nearest_value(keys, defaults).map(|near| format!("did you mean {near}?"));
    let problem = Problem::warning(Code::UnusedValue, format!("the chart has no value {}", dotted(keys)));
    problem.hint(near.unwrap_or("remove it".into()))
}

/// The path's keys, as far as its first list.
fn leading_keys(path: &FieldPath) -> Vec<SmolStr> {
    path.0.iter().map_while(|segment| if let Segment::Key(key) = segment { Some(key.clone()) } else { None }).collect()
}

/// A default with a name like this one beside it, or else the nearest one with this very name.
fn nearest_value(keys: &[SmolStr], defaults: &Node) -> Option<FieldPath> {
    let (key, parents) = keys.split_last()?;
    let parent = dotted(parents);
    let siblings = parent.find(defaults)?.entries().iter().map(|entry| entry.key.text.clone());
    if let Some(near) = nearest(key, siblings).into_iter().next() {
        return Some(parent.join(Segment::Key(near)));
    }
    let mut namesakes = Vec::new();
    yaml::walk(defaults, &mut |path, node| {
        if matches!(path.0.last(), Some(Segment::Key(last)) if last == key) {
            namesakes.push(path.clone());
        }
        node.is_map()
    });
    namesakes.into_iter().min_by_key(|path| (!path.0.starts_with(&parent.0), path.0.len()))
}
