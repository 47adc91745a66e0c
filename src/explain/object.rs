//! An object's own history: its birth, the layers that touched it, and its names.

use super::{Explainer, WhyStep, container};
use crate::objects::Object;
use crate::secrets;
use crate::yaml::{FieldPath, Node, Segment, item_segments};

#[derive(Clone, Debug)]
pub struct Biography {
    /// Its birth, then each patch and transformer that touched it, with how many fields each wrote.
    pub steps: Vec<WhyStep>,
    /// Each name that it has had, in `after`, with the step that gave it.
    pub names: Vec<WhyStep>,
}

/// An object as one layer left it.
#[derive(Clone, Debug)]
pub struct Snapshot {
    pub root: Node,
    /// The leaves that the layer added or changed. Empty for the birth.
    pub changed: Vec<FieldPath>,
    /// The fields of the snapshot before that are gone.
    pub removed: Vec<FieldPath>,
}

impl Explainer<'_> {
    pub fn biography(&self, object: &Object) -> Biography {
        let name = self.field(object, &FieldPath::of_keys(&["metadata", "name"]));
        let mut names = name.map(|history| history.steps).unwrap_or_default();
        names.retain(|step| step.changed && !step.removed);
        Biography { steps: container::steps(Some(object), object.root()), names }
    }

    /// The object as it was after `object.stages()[index]`.
    pub fn snapshot(&self, object: &Object, index: usize) -> Option<Snapshot> {
        let stage = object.stages().get(index)?;
        let root = if self.reveal { stage.root.clone() } else { secrets::mask(&stage.root) };
        let mut snapshot = Snapshot { root, changed: Vec::new(), removed: Vec::new() };
        if let Some(before) = index.checked_sub(1) {
            snapshot.compare(Some(&object.stages()[before].root), &stage.root, &mut FieldPath::default());
        }
        Some(snapshot)
    }
}

impl Snapshot {
    fn compare(&mut self, old: Option<&Node>, new: &Node, path: &mut FieldPath) {
        if old.is_some_and(|old| old.shares(new)) {
            return;
        }
        if new.is_leaf() && !old.is_some_and(|old| old.same_value(new)) {
            self.changed.push(path.clone());
        }
        let gone = old.into_iter().flat_map(segments).filter(|segment| segment.find(new).is_none());
        self.removed.extend(gone.map(|segment| path.join(segment)));
        for (segment, child) in segments(new).zip(new.children()) {
            let counterpart = old.and_then(|old| segment.find(old));
            path.0.push(segment);
            self.compare(counterpart, child, path);
            path.0.pop();
        }
    }
}

fn segments(node: &Node) -> impl Iterator<Item = Segment> {
    node.entries().iter().map(|entry| Segment::Key(entry.key.text.clone())).chain(item_segments(node.items()))
}
