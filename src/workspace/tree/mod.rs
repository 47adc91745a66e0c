//! The graph as rows that fold, for `overlens tree` and the Overlays pane.

mod layout;
mod shape;
#[cfg(test)]
mod tests;

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::path::PathBuf;
use std::sync::Arc;

use layout::Layout;
use rustc_hash::FxHashMap;
use shape::Shape;

use super::Graph;
use crate::render::Target;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Direction {
    /// From bases to the overlays that use them, with components under their users.
    UsedBy,
    /// From overlays to what they are built from.
    BuiltFrom,
}

/// Names a row by the way that leads to it, so that it stays the same while other rows come and go.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RowKey(u64);

impl RowKey {
    fn child(self, name: impl Hash) -> Self {
        Self(BuildHasherDefault::<DefaultHasher>::default().hash_one((self.0, name)))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Item {
    Target(Target),
    /// The `count` siblings of a long list that lie in one folder.
    Folder {
        path: PathBuf,
        count: usize,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fold {
    Leaf,
    Open,
    Closed,
}

#[derive(Clone, Debug)]
pub struct Row {
    pub key: RowKey,
    /// The index of the row above it in the tree.
    pub parent: Option<usize>,
    /// The lines that tie it to its parent, such as `│ ├ `.
    pub guide: String,
    /// Its path, less what it shares with its parent's. Safe to print.
    pub label: String,
    pub item: Item,
    pub fold: Fold,
    pub is_part: bool,
    /// It has come before, under another parent.
    pub is_repeat: bool,
    /// It is its own ancestor.
    pub is_cycle: bool,
    /// A target's own position in the graph, or those of a folder's members.
    nodes: Vec<usize>,
}

impl Row {
    pub fn target(&self) -> Option<&Target> {
        match &self.item {
            Item::Target(target) => Some(target),
            Item::Folder { .. } => None,
        }
    }
}

pub struct Tree {
    graph: Arc<Graph>,
    direction: Direction,
    shape: Shape,
    /// The rows that were opened or closed on request.
    opened: FxHashMap<RowKey, bool>,
    rows: Vec<Row>,
}

impl Tree {
    pub fn new(graph: Arc<Graph>, direction: Direction) -> Self {
        let shape = Shape::new(&graph, direction);
        let mut tree = Self { graph, direction, shape, opened: FxHashMap::default(), rows: Vec::new() };
        tree.lay_out();
        tree
    }

    /// The whole tree, for printing: no folders, and each target unfolded where it first comes.
    pub fn unfolded(graph: &Graph, direction: Direction) -> Vec<Row> {
        Layout { graph, direction, shape: &Shape::new(graph, direction), opened: None }.rows()
    }

    pub fn rows(&self) -> &[Row] {
        &self.rows
    }

    pub fn direction(&self) -> Direction {
        self.direction
    }

    pub fn set_graph(&mut self, graph: Arc<Graph>) {
        self.graph = graph;
        self.set_direction(self.direction);
    }

    pub fn set_direction(&mut self, direction: Direction) {
        (self.direction, self.shape) = (direction, Shape::new(&self.graph, direction));
        self.lay_out();
    }

    pub fn set_open(&mut self, index: usize, open: bool) {
        if let Some(row) = self.rows.get(index) {
            self.opened.insert(row.key, open);
            self.lay_out();
        }
    }

    /// Closes every row, or opens one more level: every closed row that shows, repeats aside.
    pub fn set_all_open(&mut self, open: bool) {
        let foldable = self.rows.iter().filter(|row| row.fold != Fold::Leaf && !(open && row.is_repeat));
        self.opened.extend(foldable.map(|row| (row.key, open)));
        self.lay_out();
    }

    pub fn position(&self, key: RowKey) -> Option<usize> {
        self.rows.iter().position(|row| row.key == key)
    }

    /// The first row that shows `target`, after opening whatever hides it.
    pub fn reveal(&mut self, target: &Target) -> Option<usize> {
        let node = self.graph.position(target)?;
        if let Some(shown) = self.rows.iter().position(|row| row.target() == Some(target)) {
            return Some(shown);
        }
        let mut way: Vec<_> = std::iter::successors(Some(node), |node| self.shape.homes[*node]).collect();
        let mut parent = None;
        loop {
            let next = way.last()?;
            let index = self.rows.iter().position(|row| row.parent == parent && row.nodes.contains(next))?;
            if self.rows[index].target().is_some() && way.pop() == Some(node) {
                return Some(index);
            }
            if self.rows[index].fold == Fold::Closed {
                self.set_open(index, true);
            }
            parent = Some(index);
        }
    }

    /// How many marked targets a row stands for: those below it that live in its folder, and those that are built on a
    /// marked one. A target that uses many bases stands under each, and so counts only under the one that changed it.
    pub fn count_beneath(&self, index: usize, is_marked: impl Fn(&Target) -> bool) -> usize {
        let Some(row) = self.rows.get(index) else { return 0 };
        let target = |node: usize| &self.graph.outlines()[node].target;
        let folder = match &row.item {
            Item::Target(own) => &own.path,
            Item::Folder { path, .. } => path,
        };
        let mut met = vec![false; self.shape.children.len()];
        let mut pending = row.nodes.clone();
        let mut count = 0;
        while let Some(node) = pending.pop() {
            if std::mem::replace(&mut met[node], true) {
                continue;
            }
            let has_mark = is_marked(target(node));
            count += usize::from(has_mark && row.target() != Some(target(node)));
            // A deployed folder is the same thing as its deployer, which has been counted.
            let counts = |child: &&usize| {
                !self.graph.deploys(node, **child)
                    && (target(**child).path.starts_with(folder) || (has_mark && is_marked(target(**child))))
            };
            pending.extend(self.shape.children[node].iter().filter(counts));
        }
        count
    }

    fn lay_out(&mut self) {
        let Self { graph, direction, shape, opened, .. } = &*self;
        self.rows = Layout { graph, direction: *direction, shape, opened: Some(opened) }.rows();
    }
}
