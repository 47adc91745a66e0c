//! The history of one field.

use smol_str::SmolStr;

use super::step::shadows;
use super::{Explainer, Link, WhyStep, absence, container};
use crate::objects::Object;
use crate::secrets;
use crate::trace::{Action, Condition, FileId, Place, Result};
use crate::vars::place_of_filling;
use crate::yaml::{FieldPath, Node, PastWrite, Removal, Segment, Source};

#[derive(Clone, Debug)]
pub struct History {
    /// `Kind/name`.
    pub object: SmolStr,
    pub field: FieldPath,
    /// `None` where a layer removed the field: the last step says which.
    pub value: Option<Node>,
    /// Oldest first. For a map or list, one for each instruction that wrote below it.
    pub steps: Vec<WhyStep>,
}

impl History {
    /// The conditions that let a template print the field, innermost first.
    pub fn conditions(&self) -> Vec<&Condition> {
        let innermost = self.steps.iter().find_map(|step| step.condition.as_deref());
        let mut all: Vec<&Condition> = innermost.into_iter().flat_map(Condition::chain).collect();
        all.dedup_by(|a, b| a.at == b.at && a.found == b.found);
        all
    }
}

/// What the steps of one field have in common.
struct Teller<'a> {
    object: Option<&'a Object>,
    show: &'a dyn Fn(&Node) -> Node,
    is_secret: bool,
}

impl Explainer<'_> {
    /// The history of any field of an object: a leaf, a map or list, or one that a layer removed.
    /// The error is for a field that was never there, and names the nearest that are.
    pub fn field(&self, object: &Object, field: &FieldPath) -> Result<History> {
        let root = object.root();
        let node = field.find(root);
        let past = absence::past_life(root, field);
        if node.is_none() && past.is_none() {
            return Err(absence::never_there(object, field));
        }
        let show = |value: &Node| if self.reveal { value.clone() } else { secrets::mask_field(root, field, value) };
        let teller = Teller { object: Some(object), show: &show, is_secret: secrets::is_secret_field(root, field) };
        let mut steps = Vec::new();
        if let Some((old, removal)) = past.filter(|_| node.is_none_or(Node::is_leaf)) {
            steps = self.removed_field(object, field.clone(), old, removal).steps;
            steps.iter_mut().for_each(|step| step.shadowed |= node.is_some());
        }
        steps.extend(node.into_iter().flat_map(|node| teller.steps(node)));
        Ok(History { object: object.id().label(), field: field.clone(), value: node.map(show), steps })
    }

    pub(super) fn removed_field(&self, object: &Object, field: FieldPath, old: &Node, removal: &Removal) -> History {
        let root = object.root();
        let show = |value: &Node| if self.reveal { value.clone() } else { secrets::mask_field(root, &field, value) };
        let teller = Teller { object: Some(object), show: &show, is_secret: secrets::is_secret_field(root, &field) };
        let mut steps: Vec<_> = teller.steps(old).into_iter().map(|step| WhyStep { shadowed: true, ..step }).collect();
        let before = Some(show(old));
        steps.push(WhyStep { before, removed: true, ..WhyStep::new(Some(&removal.cause), teller.birth(), removal.at) });
        History { object: object.id().label(), field, value: None, steps }
    }

    /// The history of a field that a step copied or followed, up to that moment.
    pub fn follow(&self, link: &Link) -> History {
        let source = &link.source;
        let is_name = source.field.0.first() == Some(&Segment::Key("metadata".into()));
        let feeds_secret = link.feeds_secret && !is_name;
        let show = |value: &Node| match () {
            () if self.reveal => value.clone(),
            () if feeds_secret => secrets::mask_all(value),
            () => secrets::mask_source(&Source { node: value.clone(), ..source.clone() }),
        };
        let teller = Teller { object: self.owner(link), show: &show, is_secret: feeds_secret };
        let steps = teller.steps(&source.node);
        History { object: source.object.clone(), field: source.field.clone(), value: Some(show(&source.node)), steps }
    }
}

impl Teller<'_> {
    fn steps(&self, node: &Node) -> Vec<WhyStep> {
        if !node.is_leaf() {
            return container::steps(self.object, node);
        }
        let writes = node.steps();
        let steps = writes.iter().zip(shadows(&writes)).map(|(write, shadowed)| WhyStep {
            before: write.before.map(self.show),
            after: Some((self.show)(write.after)),
            changed: !write.before.is_some_and(|before| before.same_value(write.after)),
            shadowed,
            sources: (write.sources.iter().cloned())
                .map(|source| Link { source, feeds_secret: self.is_secret })
                .collect(),
            ..WhyStep::new(write.cause.map(AsRef::as_ref), self.birth(), place_of(write))
        });
        steps.collect()
    }

    fn birth(&self) -> Option<FileId> {
        self.object.map(|object| object.birth().layer)
    }
}

/// In a text of many lines, a variable is filled in at its reference.
fn place_of(write: &PastWrite) -> Option<Place> {
    let filled = write.before.filter(|_| matches!(write.action(), Action::Substitution | Action::Var));
    filled.and_then(|before| place_of_filling(before, write.after)).or(write.after.at)
}
