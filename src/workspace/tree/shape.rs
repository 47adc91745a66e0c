//! The graph as a forest: the roots, each target's children, and the one place where it is unfolded.

use super::Direction;
use crate::workspace::Graph;

/// A longer list of siblings is grouped by folder.
pub(super) const LONG_LIST: usize = 20;

/// All by position in the graph.
pub(super) struct Shape {
    pub roots: Vec<usize>,
    pub children: Vec<Vec<usize>>,
    /// The parent under which each is first met; `None` for a root.
    pub homes: Vec<Option<usize>>,
}

impl Shape {
    pub fn new(graph: &Graph, direction: Direction) -> Self {
        let count = graph.outlines().len();
        let children: Vec<_> = (0..count).map(|node| children_of(graph, direction, node)).collect();
        let mut is_child = vec![false; count];
        // A deployed folder and its deployer each stand below the other, which makes neither's home there.
        let is_pointer = |a: usize, b: usize| {
            let are_whole = !graph.outlines()[a].is_part && !graph.outlines()[b].is_part;
            let points = (graph.deploys(a, b) && !is_only_deployed(graph, b)) || graph.deploys(b, a);
            direction == Direction::UsedBy && are_whole && points
        };
        let own_children = |node: usize| children[node].iter().copied().filter(move |child| !is_pointer(node, *child));
        (0..count).flat_map(own_children).for_each(|child| is_child[child] = true);

        let mut roots = Vec::new();
        let mut homes = vec![None; count];
        let mut met = vec![false; count];
        // What no root leads to hangs from a cycle. One of that cycle's members then stands in as its root.
        let in_cycles = (0..count).filter(|node| !children[*node].is_empty());
        for root in (0..count).filter(|node| !is_child[*node]).chain(in_cycles) {
            if met[root] {
                continue;
            }
            roots.push(root);
            let mut pending = vec![(root, None)];
            while let Some((node, parent)) = pending.pop() {
                if !std::mem::replace(&mut met[node], true) {
                    homes[node] = parent;
                    pending.extend(own_children(node).rev().map(|child| (child, Some(node))));
                }
            }
        }
        Self { roots, children, homes }
    }
}

/// Whether a folder has no base and no overlay, so that its one place in the tree is under what deploys it.
fn is_only_deployed(graph: &Graph, node: usize) -> bool {
    let users = &graph.users[node];
    !users.is_empty()
        && users.iter().all(|user| graph.deploys(*user, node) && !graph.outlines()[*user].is_part)
        && graph.sources[node].iter().all(|source| graph.outlines()[*source].is_part)
}

fn children_of(graph: &Graph, direction: Direction, node: usize) -> Vec<usize> {
    let is_part = |node: &usize| graph.outlines()[*node].is_part;
    let mut children = graph.sources[node].clone();
    if direction == Direction::UsedBy {
        children.retain(|source| is_part(source) || graph.deploys(node, *source));
        if !is_part(&node) && !is_only_deployed(graph, node) {
            children.extend(graph.users_through_parts(node));
        }
    }
    if children.len() > LONG_LIST {
        children.sort_unstable();
    }
    children
}
