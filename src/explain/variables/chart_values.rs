//! A chart's values as variables: each with its layers, and the fields that it reaches.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::helm::VALUES_LABEL;
use crate::render::Output;
use crate::trace::{Action, Place};
use crate::vars::{Kind, Status, Use, Variable};
use crate::yaml::{FieldPath, Node, Segment, Source, walk, walk_leaves, walk_written_leaves};

pub(super) fn variables(output: &Output) -> Vec<Variable> {
    if output.releases.is_empty() {
        return Vec::new();
    }
    let uses = uses_by_place(output);
    let mut variables = Vec::new();
    for release in &output.releases {
        let prefix = if output.releases.len() > 1 { format!("{}: ", release.release) } else { String::new() };
        walk(&release.values, &mut |path, node| {
            // Each subchart has a copy of the globals.
            if let Some(inherited) = inherited_global(path, &release.values)
                && inherited.at == node.at
                && (node.is_leaf() || !node.is_map())
            {
                return false;
            }
            // A list is set as a whole.
            if (node.is_map() && !node.is_leaf()) || path.0.is_empty() {
                return true;
            }
            let mut own = Vec::new();
            walk_leaves(node, |_, leaf| {
                own.extend(leaf.at.and_then(|at| uses.get(&at)).into_iter().flatten().cloned())
            });
            let mut seen = FxHashSet::default();
            own.retain(|used: &Use| seen.insert((used.object.clone(), used.field.clone())));
            let status = if release.is_read(node) { Status::Resolved } else { Status::Unused };
            let is_only_tested = status == Status::Resolved && own.is_empty();
            variables.push(Variable {
                value: Some(node.clone()),
                declared: node.versions().last().and_then(|first| first.at),
                source: Some(Source { object: VALUES_LABEL.into(), field: path.clone(), node: node.clone() }),
                note: is_only_tested.then(|| "templates read it, but no field holds it".into()),
                uses: own,
                ..Variable::new(format!("{prefix}{path}"), Kind::ChartValue, status)
            });
            false
        });
    }
    variables
}

/// For a path into a subchart's globals, the top chart's value of that name.
fn inherited_global<'a>(path: &FieldPath, values: &'a Node) -> Option<&'a Node> {
    let is_global = |segment: &Segment| matches!(segment, Segment::Key(key) if key == "global");
    let start = path.0.iter().position(is_global).filter(|start| *start > 0)?;
    FieldPath(path.0[start..].to_vec()).find(values)
}

/// The fields that templates made, under the place of each value that had a part in them.
fn uses_by_place(output: &Output) -> FxHashMap<Place, Vec<Use>> {
    let mut uses: FxHashMap<Place, Vec<Use>> = FxHashMap::default();
    for object in &output.objects {
        walk_written_leaves(object.root(), |path, leaf| {
            let Some(printed) = leaf.versions().last().filter(|first| first.last_step().action() == Action::Template)
            else {
                return;
            };
            let sources = leaf
                .versions()
                .flat_map(|version| version.last_step().sources)
                .filter(|source| source.object == VALUES_LABEL);
            let layers = leaf.versions().filter(|version| !version.shares_write(printed));
            let mut places: Vec<Place> =
                sources.map(|source| &source.node).chain(layers).filter_map(|node: &Node| node.at).collect();
            places.sort_unstable_by_key(|at| (at.line, at.column));
            places.dedup();
            for at in places {
                uses.entry(at).or_default().push(Use::new(object.id().clone(), path.clone(), printed.at));
            }
        });
    }
    uses
}
