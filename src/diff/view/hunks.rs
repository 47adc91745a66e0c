//! Comparing two texts line by line.

use similar::{Algorithm, DiffTag, capture_diff_slices, group_diff_ops};

use super::{Role, Text, words};
use crate::diff::Change;

/// A line of the old text beside one of the new, each with its position.
pub(super) struct Row {
    pub old: Option<(usize, Text)>,
    pub new: Option<(usize, Text)>,
}

/// A run of rows that are all equal, or all changed.
pub(super) struct Run {
    pub changed: bool,
    pub rows: Vec<Row>,
}

/// Each stretch of changes, with `context` equal lines around it.
pub(super) fn hunks(old: &[&str], new: &[&str], context: usize) -> Vec<Vec<Run>> {
    let run = |op: &similar::DiffOp| {
        let (tag, olds, news) = op.as_tag_tuple();
        let changed = tag != DiffTag::Equal;
        let row = |offset: usize| {
            let (at, to) = (olds.clone().nth(offset), news.clone().nth(offset));
            let [was, is] = match (at.map(|at| old[at]), to.map(|to| new[to])) {
                (Some(same), _) if !changed => [Text::of(same, Role::Plain), Text::of(same, Role::Plain)],
                (Some(was), Some(is)) => replaced(was, is),
                (was, is) => [
                    Text::signed(Change::Removed, was.unwrap_or_default()),
                    Text::signed(Change::Added, is.unwrap_or_default()),
                ],
            };
            Row { old: at.map(|at| (at, was)), new: to.map(|to| (to, is)) }
        };
        Run { changed, rows: (0..olds.len().max(news.len())).map(row).collect() }
    };
    let groups = group_diff_ops(capture_diff_slices(Algorithm::Myers, old, new), context);
    groups.iter().map(|ops| ops.iter().map(run).collect()).collect()
}

/// A `-` line and a `+` line, with their changed words marked.
pub(super) fn replaced(old: &str, new: &str) -> [Text; 2] {
    let [was, is] = words::mark(old, new);
    [Text { sign: Some(Change::Removed), pieces: was }, Text { sign: Some(Change::Added), pieces: is }]
}

impl Run {
    /// Its lines in one column: what went, then what came. Each has its position on its own side.
    pub fn stacked(self) -> impl Iterator<Item = (usize, Text)> {
        let (olds, news): (Vec<_>, Vec<_>) = self.rows.into_iter().map(|row| (row.old, row.new)).unzip();
        olds.into_iter().filter(move |_| self.changed).chain(news).flatten()
    }
}
