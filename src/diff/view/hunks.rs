//! Comparing two texts line by line.

use std::ops::Range;

use similar::{Algorithm, DiffOp, DiffTag, capture_diff_slices, capture_diff_slices_by_key, group_diff_ops};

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
    /// Where it starts in the new text, or would.
    pub start: usize,
    pub rows: Vec<Row>,
}

/// Each stretch of changes, with `context` equal lines around it.
pub(super) fn hunks(old: &[&str], new: &[&str], context: usize) -> Vec<Vec<Run>> {
    let run = |op: &DiffOp| {
        let (tag, olds, news) = op.as_tag_tuple();
        let changed = tag != DiffTag::Equal;
        let row = |(at, to): (Option<usize>, Option<usize>)| {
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
        // Among changed lines, those that set the same key stand side by side.
        let key = |line: &&str| line.split([':', '=']).next().map(String::from);
        let alike = capture_diff_slices_by_key(Algorithm::Myers, &old[olds.clone()], &new[news.clone()], key);
        let positions = alike.iter().map(DiffOp::as_tag_tuple).flat_map(|(_, left, right)| {
            let at = |run: &Range<usize>, start: usize, offset| run.clone().nth(offset).map(|at| start + at);
            (0..left.len().max(right.len()))
                .map(move |offset| (at(&left, olds.start, offset), at(&right, news.start, offset)))
        });
        Run { changed, start: news.start, rows: positions.map(row).collect() }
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
