//! Why is it not there?

use super::{Explainer, History, WhyStep};
use crate::objects::{Object, RemovedObject};
use crate::trace::{Code, Problem, nearest};
use crate::yaml::{FieldPath, Node, Removal, Segment, item_segments, walk};

impl Explainer<'_> {
    /// The history of each field at or below `under` that a layer removed, and that is still gone.
    pub fn removed_fields(&self, object: &Object, under: &FieldPath) -> Vec<History> {
        let mut histories: Vec<History> = Vec::new();
        let Some(top) = under.find(object.root()) else { return histories };
        walk(top, &mut |path, node| {
            for removal in node.removals().iter().rev() {
                let field = FieldPath([&under.0[..], &path.0, std::slice::from_ref(&removal.segment)].concat());
                let is_back = !matches!(removal.segment, Segment::Index(_)) && removal.segment.find(node).is_some();
                if !is_back && histories.iter().all(|known| known.field != field) {
                    histories.push(self.removed_field(object, field, &removal.node, removal));
                }
            }
            true
        });
        histories
    }

    /// The step that took a whole object out of the output.
    pub fn removal(&self, removed: &RemovedObject) -> WhyStep {
        WhyStep { removed: true, ..WhyStep::new(Some(&removed.cause), Some(removed.object.birth().layer), removed.at) }
    }
}

/// What stood at `field` before the latest removal of it, or of a map or list that held it.
pub(super) fn past_life<'a>(root: &'a Node, field: &FieldPath) -> Option<(&'a Node, &'a Removal)> {
    search(root, &field.0)
}

fn search<'a>(node: &'a Node, path: &[Segment]) -> Option<(&'a Node, &'a Removal)> {
    let (segment, rest) = path.split_first()?;
    let child = segment.find(node);
    if let Some(found) = child.and_then(|child| search(child, rest)) {
        return Some(found);
    }
    // An item that moved up into a removed one's position has a past of its own.
    if matches!(segment, Segment::Index(_)) && child.is_some() {
        return None;
    }
    node.removals().iter().rev().filter(|removal| names(segment, removal)).find_map(|removal| {
        match rest.iter().try_fold(&removal.node, |node, segment| segment.find(node)) {
            Some(old) => Some((old, removal)),
            None => search(&removal.node, rest),
        }
    })
}

fn names(segment: &Segment, removal: &Removal) -> bool {
    match segment {
        Segment::Match { key, value } if !matches!(removal.segment, Segment::Key(_)) => {
            removal.node.get(key).is_some_and(|found| found.text() == value)
        }
        _ => *segment == removal.segment,
    }
}

pub(super) fn never_there(object: &Object, field: &FieldPath) -> Problem {
    let mut parent = object.root();
    let mut depth = 0;
    while let Some(child) = field.0.get(depth).and_then(|segment| segment.find(parent)) {
        (parent, depth) = (child, depth + 1);
    }
    if let Some(problem) =
        super::left_out::field(object, field, depth, parent).filter(|problem| problem.place.is_some())
    {
        return problem;
    }
    let problem =
        Problem::error(Code::NoSuchField, format!("{} has no {field}, and no layer removed it", object.id().label()));
    let known = FieldPath(field.0[..depth].to_vec());
    let rest = &field.0[depth..];
    let keys = parent.entries().iter().map(|entry| Segment::Key(entry.key.text.clone()));
    let children: Vec<_> = keys.chain(item_segments(parent.items())).collect();
    let spelled: Vec<_> = children.iter().map(Segment::to_string).collect();

    let dotted: Vec<_> = rest.iter().map(Segment::to_string).collect();
    let slip =
        parent.entry(&dotted.join(".")).map(|entry| known.join(Segment::Key(entry.key.text.clone()))).or_else(|| {
            let near = nearest(dotted.first()?, &spelled).into_iter().next()?;
            let near = known.join(children[spelled.iter().position(|other| other == near)?].clone());
            let whole = FieldPath([&near.0[..], &rest[1..]].concat());
            Some(if whole.find(object.root()).is_some() { whole } else { near })
        });
    let holder = if depth == 0 { "it".into() } else { known.to_string() };
    problem.hint(match slip {
        Some(slip) => format!("did you mean {slip}?"),
        None if spelled.is_empty() => format!("{holder} is {} with nothing below it", parent.kind_name()),
        None if spelled.len() > 12 => {
            format!("{holder} holds {} and {} more", spelled[..10].join(", "), spelled.len() - 10)
        }
        None => format!("{holder} holds {}", spelled.join(", ")),
    })
}
