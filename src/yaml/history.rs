//! A node's past: each write holds the node that it replaced.

use std::sync::Arc;

use smol_str::SmolStr;

use super::{FieldPath, Node, Pen, Segment};
use crate::trace::{Action, Attachment, Cause, Code, Place, Problem, Result};

const MAX_COPIED_VALUES: usize = 200_000;

#[derive(Debug)]
pub struct Write {
    pub cause: Arc<Cause>,
    /// What stood here before, with its own history.
    pub before: Option<Node>,
    /// The fields whose values were copied or followed.
    pub sources: Box<[Source]>,
}

/// A field of some object, as it was when its value was taken.
#[derive(Clone, Debug)]
pub struct Source {
    /// `Kind/name` at that time.
    pub object: SmolStr,
    pub field: FieldPath,
    pub node: Node,
}

/// A child that is no longer there.
#[derive(Clone, Debug)]
pub struct Removal {
    pub segment: Segment,
    pub node: Node,
    pub cause: Arc<Cause>,
    /// The line that deleted it, or that replaced its parent.
    pub at: Option<Place>,
}

/// One write, in a history read from its start.
#[derive(Clone, Copy, Debug)]
pub struct PastWrite<'a> {
    /// `None` for the definition in the file that the object came from.
    pub cause: Option<&'a Arc<Cause>>,
    pub before: Option<&'a Node>,
    /// Its `at` is this step's place.
    pub after: &'a Node,
    pub sources: &'a [Source],
}

impl Source {
    /// A field that is copied into itself doubles each time, so there is a limit to what may be copied.
    pub fn check_copyable(&self) -> Result<()> {
        let (values, depth) = self.node.measure();
        if values <= MAX_COPIED_VALUES && depth <= super::MAX_DEPTH {
            return Ok(());
        }
        Err(Problem::error(Code::Limit, format!("{} of {} is too large to copy", self.field, self.object))
            .hint("look for a field that is copied into itself again and again"))
    }
}

impl PastWrite<'_> {
    pub fn action(&self) -> Action {
        self.cause.map_or(Action::Defined, |cause| cause.action)
    }
}

impl Node {
    /// Every write to this node, oldest first.
    pub fn steps(&self) -> Vec<PastWrite<'_>> {
        let mut steps: Vec<_> = self.versions().map(Node::last_step).collect();
        steps.reverse();
        steps
    }

    pub fn last_step(&self) -> PastWrite<'_> {
        let write = self.write.as_deref();
        PastWrite {
            cause: write.map(|write| &write.cause),
            before: write.and_then(|write| write.before.as_ref()),
            after: self,
            sources: write.map_or(&[], |write| &write.sources),
        }
    }

    /// This node with another past for its last write. It is for learning more of a write, not for making one.
    pub fn with_history(&self, before: Option<Node>, sources: Vec<Source>) -> Node {
        let cause = match &self.write {
            Some(write) => write.cause.clone(),
            None if sources.is_empty() => return self.clone(),
            None => Arc::new(Cause::of(Action::Defined)),
        };
        Pen::new(cause).record(before, self.clone(), &sources)
    }

    /// This text, which a template printed, with the `documents` that it holds and their histories.
    pub fn with_printed_documents(&self, documents: Vec<Node>) -> Node {
        let Some(write) = &self.write else { return self.clone() };
        let cause = Cause { documents: Some(Attachment(Arc::new(documents))), ..Cause::clone(&write.cause) };
        Pen::new(Arc::new(cause)).record(write.before.clone(), self.clone(), &write.sources)
    }

    /// Those of [`Self::with_printed_documents`]. A later write may have changed the text since.
    pub fn printed_documents(&self) -> Option<&[Node]> {
        let attachment = self.versions().find_map(|version| version.write.as_ref()?.cause.documents.as_ref())?;
        attachment.0.downcast_ref::<Vec<Node>>().map(Vec::as_slice)
    }

    /// Whether one and the same write made both, or neither has been written.
    pub fn shares_write(&self, other: &Node) -> bool {
        self.write.as_ref().map(Arc::as_ptr) == other.write.as_ref().map(Arc::as_ptr)
    }

    /// This node and the ones that it replaced, newest first.
    pub fn versions(&self) -> impl Iterator<Item = &Node> {
        std::iter::successors(Some(self), |node| node.write.as_ref()?.before.as_ref())
    }
}
