//! What decides the output of a target that waits, such as a release whose chart is not downloaded.
//!
//! Such a target reads all that its parents read. Most edits there leave its own object as it was, and so cannot
//! change what it deploys.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::num::NonZeroU64;

use super::{Job, Render, TargetStatus};
use crate::files::Reads;
use crate::yaml::Node;

impl Job<'_> {
    /// Notes that the target's output follows from the values of `trees`, the files of `reads` and `more` alone.
    pub fn note_inputs<'n>(&self, trees: impl IntoIterator<Item = &'n Node>, reads: &Reads, more: impl Hash) {
        let mut hasher = DefaultHasher::new();
        let mut pending = Vec::from_iter(trees);
        while let Some(node) = pending.pop() {
            (node.text(), node.kind_name(), node.children().count()).hash(&mut hasher);
            node.entries().iter().for_each(|entry| entry.key.text.hash(&mut hasher));
            pending.extend(node.children());
        }
        let read = Reads::files_of(std::iter::once(reads));
        let mut files = Vec::from_iter(read.into_iter().map(|file| (file.id.path(), &file.bytes[..])));
        files.sort_unstable_by_key(|(path, _)| *path);
        (files, more).hash(&mut hasher);
        self.files.note_inputs(NonZeroU64::new(hasher.finish()));
    }
}

impl Render {
    /// Whether both wait, and would give the same output if they did not.
    pub fn waits_like(&self, other: &Render) -> bool {
        let inputs =
            |render: &Render| render.reads.inputs().filter(|_| matches!(render.status(), TargetStatus::Waiting(_)));
        inputs(self).is_some() && inputs(self) == inputs(other)
    }
}
