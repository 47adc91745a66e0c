//! What a release's last render can give to the next: the output of every template that read nothing which changed.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::capabilities::Capabilities;
use super::folder::ChartFile;
use super::templates::{Execution, Named};
use crate::template::{InputId, Reading, Trace};
use crate::yaml::Node;

/// All that a release's templates can depend on.
pub(super) struct Basis {
    pub templates: Vec<Named>,
    pub capabilities: Capabilities,
    pub inputs: Inputs,
    /// For each chart, its `.Files` and the input that stands for them.
    pub files: Vec<(Vec<ChartFile>, Option<InputId>)>,
}

pub(super) struct LastRender {
    pub basis: Basis,
    /// For each template; `None` for a partial.
    pub executions: Vec<Option<Execution>>,
}

/// The trees that a run was given. The id of a node is followed by those of its descendants.
pub(super) struct Inputs {
    nodes: Vec<Node>,
    /// For each node, the id after its last descendant.
    ends: Vec<usize>,
}

impl Inputs {
    pub fn of(trace: &Trace) -> Self {
        let ids = 0..trace.input_count();
        let mut ends: Vec<usize> = ids.clone().map(|id| id as usize + 1).collect();
        for id in ids.clone().rev() {
            if let Some(parent) = trace.parent(id) {
                ends[parent as usize] = ends[parent as usize].max(ends[id as usize]);
            }
        }
        Self { nodes: ids.map(|id| trace.node(id).clone()).collect(), ends }
    }

    /// The id `first`, and those of the later children of its parent, whose descendants stop before `end`.
    fn siblings(&self, first: usize, end: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(first), |id| self.ends.get(*id).copied()).take_while(move |id| *id < end)
    }

    fn roots(&self) -> impl Iterator<Item = usize> {
        self.siblings(0, self.nodes.len())
    }

    fn children(&self, id: usize) -> impl Iterator<Item = usize> {
        self.siblings(id + 1, self.ends[id])
    }
}

/// How a release differs from its last render.
pub(super) struct Changes {
    /// For each old input that is still as it was, its new id.
    unchanged: Vec<Option<InputId>>,
    is_edited: Vec<bool>,
}

impl Basis {
    /// Whether every name that a template may include still means the same file.
    pub fn is_comparable(&self, other: &Self) -> bool {
        let is_alike = |(a, b): (&Named, &Named)| a.name == b.name && a.template.defines_same_names(&b.template);
        self.capabilities == other.capabilities
            && self.files.len() == other.files.len()
            && self.templates.len() == other.templates.len()
            && self.templates.iter().zip(&other.templates).all(is_alike)
    }
}

impl Changes {
    pub fn between(old: &Basis, new: &Basis) -> Self {
        let templates = old.templates.iter().zip(&new.templates);
        let is_edited = templates.map(|(a, b)| !Arc::ptr_eq(&a.template, &b.template)).collect();
        let mut changes = Self { unchanged: vec![None; old.inputs.nodes.len()], is_edited };
        for (was, is) in old.inputs.roots().zip(new.inputs.roots()) {
            changes.compare(&old.inputs, was, &new.inputs, is);
        }
        for ((before, id), (now, _)) in old.files.iter().zip(&new.files) {
            let Some(id) = id else { continue };
            let now: FxHashMap<_, _> = now.iter().map(|own| (&own.name, &own.file)).collect();
            for (own, child) in before.iter().zip(old.inputs.children(*id as usize)) {
                if now.get(&own.name) != Some(&&own.file) {
                    changes.unchanged[child] = None;
                }
            }
        }
        changes
    }

    fn compare(&mut self, old: &Inputs, was: usize, new: &Inputs, is: usize) {
        let before = &old.nodes[was];
        let now = &new.nodes[is];
        if same_input(before, now) {
            self.unchanged[was] = Some(is as InputId);
        }
        if before.shares(now) && !before.is_leaf() {
            for offset in 1..old.ends[was] - was {
                self.unchanged[was + offset] = Some((is + offset) as InputId);
            }
        } else if before.is_list() && now.is_list() {
            for (was, is) in old.children(was).zip(new.children(is)) {
                self.compare(old, was, new, is);
            }
        } else {
            let entries = now.entries().iter().zip(new.children(is));
            let by_key: FxHashMap<&str, _> =
                entries.map(|(entry, id)| (&*entry.key.text, (entry.key.at, id))).collect();
            for (entry, was) in before.entries().iter().zip(old.children(was)) {
                let Some((key_at, is)) = by_key.get(&*entry.key.text) else { continue };
                self.compare(old, was, new, *is);
                if *key_at != entry.key.at {
                    self.unchanged[was] = None;
                }
            }
        }
    }

    /// An old reading in the new ids, unless something that it depended on has changed.
    pub fn carry(&self, reading: &Reading) -> Option<Reading> {
        if reading.templates.iter().any(|number| self.is_edited[*number]) {
            return None;
        }
        let renumbered = |ids: &[InputId]| ids.iter().map(|id| self.unchanged[*id as usize]).collect::<Option<_>>();
        Some(Reading {
            used: renumbered(&reading.used)?,
            compared: renumbered(&reading.compared)?,
            templates: reading.templates.clone(),
            has_effects: reading.has_effects,
        })
    }
}

/// Whether both would give a field the same value and the same history. Children are inputs of their own.
fn same_input(old: &Node, new: &Node) -> bool {
    old.at == new.at && (old.shares(new) || same_content(old, new)) && same_history(old, new)
}

fn same_content(old: &Node, new: &Node) -> bool {
    let removals =
        |node: &Node| node.removals().iter().map(|removal| (removal.segment.clone(), removal.at)).collect::<Vec<_>>();
    old.as_scalar() == new.as_scalar()
        && old.is_map() == new.is_map()
        && old.items().len() == new.items().len()
        && old.entries().len() == new.entries().len()
        && old.entries().iter().all(|entry| new.get(&entry.key.text).is_some())
        && removals(old) == removals(new)
}

fn same_history(old: &Node, new: &Node) -> bool {
    if old.shares_write(new) {
        return true;
    }
    let was = old.last_step();
    let is = new.last_step();
    let mut sources = was.sources.iter().zip(is.sources);
    let same_past = match (was.before, is.before) {
        (Some(a), Some(b)) => a.same_value(b) && same_input(a, b),
        (a, b) => a.is_none() && b.is_none(),
    };
    same_past
        && was.cause == is.cause
        && was.sources.len() == is.sources.len()
        && sources.all(|(a, b)| a.object == b.object && a.field == b.field && same_input(&a.node, &b.node))
}
