//! Turning the forest into rows.

use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use super::shape::{LONG_LIST, Shape};
use super::{Direction, Fold, Item, Row, RowKey};
use crate::render::Target;
use crate::trace::escape_controls;
use crate::workspace::Graph;

pub(super) struct Layout<'a> {
    pub graph: &'a Graph,
    pub direction: Direction,
    pub shape: &'a Shape,
    /// `None` lays out everything, with no folders.
    pub opened: Option<&'a FxHashMap<RowKey, bool>>,
}

/// A row to come: one target, or several in a folder.
struct Pending {
    nodes: Vec<usize>,
    parent: Option<usize>,
    siblings: usize,
    is_last: bool,
}

impl Layout<'_> {
    pub fn rows(&self) -> Vec<Row> {
        let mut rows = Vec::new();
        let mut pending = Vec::new();
        self.queue(&self.shape.roots, None, &mut pending);
        while let Some(next) = pending.pop() {
            let row = self.row(next, &rows);
            if row.fold == Fold::Open {
                let below = if row.target().is_some() { &self.shape.children[row.nodes[0]] } else { &row.nodes };
                self.queue(below, Some(rows.len()), &mut pending);
            }
            rows.push(row);
        }
        rows
    }

    fn queue(&self, nodes: &[usize], parent: Option<usize>, pending: &mut Vec<Pending>) {
        let mut groups = self.grouped(nodes);
        if self.opened.is_some() && self.direction == Direction::UsedBy && parent.is_none() {
            // What is deployed comes before the folders that it is made of.
            groups.sort_by_cached_key(|group| !group.iter().any(|node| self.graph.is_entry(self.target(*node))));
        }
        let siblings = groups.len();
        let last_first = groups.into_iter().rev().enumerate();
        pending.extend(last_first.map(|(index, nodes)| Pending {
            nodes: nodes.to_vec(),
            parent,
            siblings,
            is_last: index == 0,
        }));
    }

    /// Splits a long list, which is sorted, where its paths part.
    fn grouped<'n>(&self, nodes: &'n [usize]) -> Vec<&'n [usize]> {
        if self.opened.is_none() || nodes.len() <= LONG_LIST {
            return nodes.chunks(1).collect();
        }
        let shared = self.shared_folder(nodes).components().count();
        let branch = |node: &usize| self.target(*node).path.components().nth(shared);
        nodes.chunk_by(|a, b| branch(a).is_some() && branch(a) == branch(b)).collect()
    }

    fn row(&self, Pending { nodes, parent, siblings, is_last }: Pending, rows: &[Row]) -> Row {
        let above = parent.map(|parent| &rows[parent]);
        let ancestors = std::iter::successors(above, |row| row.parent.map(|parent| &rows[parent]));
        let mut owners = ancestors.filter(|row| row.target().is_some());
        let guide = above.map_or(String::new(), |above| {
            above.guide.replace('├', "│").replace('└', " ") + if is_last { "└ " } else { "├ " }
        });
        let parent_key = above.map_or(RowKey(0).child(self.direction), |above| above.key);
        let from = above.map_or(self.graph.root(), |above| match &above.item {
            Item::Target(target) => &target.path,
            Item::Folder { path, .. } => path,
        });
        let fold = |key, by_default| match self.opened.and_then(|opened| opened.get(&key)) {
            Some(true) => Fold::Open,
            None if by_default => Fold::Open,
            _ => Fold::Closed,
        };

        let &[node] = &nodes[..] else {
            let path = self.shared_folder(&nodes);
            let key = parent_key.child(&path);
            let label = self.label(&Target::at(&path), from) + "/";
            let item = Item::Folder { path, count: nodes.len() };
            let fold = fold(key, false);
            let is_part = false;
            let is_repeat = false;
            let is_cycle = false;
            return Row { key, parent, guide, label, item, fold, is_part, is_repeat, is_cycle, nodes };
        };
        let target = self.target(node);
        let children = self.shape.children[node].len();
        let owner = owners.clone().next();
        let is_repeat = owner.is_some_and(|owner| owner.is_repeat || self.shape.homes[node] != Some(owner.nodes[0]));
        let is_cycle = is_repeat && owners.any(|owner| owner.nodes[0] == node);
        let crowds = self.opened.is_some() && siblings > 1 && siblings.max(children) > LONG_LIST;
        let is_its_folder = |child: &usize| self.graph.deploys(node, *child) || self.graph.outlines()[*child].is_part;
        let only_repeats_itself = self.opened.is_some()
            && self.graph.deployed_folders(target).next().is_some()
            && self.shape.children[node].iter().all(is_its_folder);
        let key = parent_key.child(target);
        Row {
            fold: if children == 0 || is_cycle {
                Fold::Leaf
            } else {
                fold(key, !is_repeat && !crowds && !only_repeats_itself)
            },
            label: self.label(target, from),
            item: Item::Target(target.clone()),
            is_part: self.graph.outlines()[node].is_part,
            key,
            parent,
            guide,
            is_repeat,
            is_cycle,
            nodes,
        }
    }

    fn label(&self, target: &Target, parent: &Path) -> String {
        let root = self.graph.root();
        let shared = target.path.ancestors().skip(1).find(|folder| parent.starts_with(folder));
        let label = match shared.filter(|folder| folder.starts_with(root)) {
            Some(folder) => target.spelled_from(folder),
            None if target.path.starts_with(root) => target.spelled_from(root),
            None => target.to_string(),
        };
        escape_controls(&label).into_owned()
    }

    fn shared_folder(&self, nodes: &[usize]) -> PathBuf {
        let mut shared = self.target(nodes[0]).path.clone();
        for node in nodes {
            while !self.target(*node).path.starts_with(&shared) && shared.pop() {}
        }
        shared
    }

    fn target(&self, node: usize) -> &Target {
        &self.graph.outlines()[node].target
    }
}
