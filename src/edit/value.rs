//! The wished value: its type, and the trees that hold it.

use crate::objects::Object;
use crate::schema::{self, Release};
use crate::yaml::{FieldPath, Key, Node, Scalar, Segment, Tag, Typed};

/// A typed text as a value for a field. It keeps the field's type, unless the API server takes only another.
pub fn typed(text: &str, object: &Object, field: &FieldPath) -> Node {
    let string = Node::string(text, None);
    let plain = Scalar::plain(text);
    // What would be printed differently, such as `1.10` or `0755`, is meant as it is written.
    if !matches!(plain.tag, Tag::Int | Tag::Float | Tag::Bool) || plain.typed().to_text() != text {
        return string;
    }
    let plain = Node::scalar(plain, None);
    let now = field.find(object.root()).and_then(Node::as_scalar).map(Scalar::typed);
    let choices = if matches!(now, Some(Typed::Str(_))) { [string, plain] } else { [plain, string] };
    let faults = |value: &&Node| {
        let mut trial = object.clone();
        trial.respell(with_value(object.root(), &field.0, Some(value))?);
        let builtin = schema::validate_builtin(&trial, Release::NEWEST).filter(|_| schema::is_builtin(&trial.id().gvk));
        Some(builtin.unwrap_or_else(|| schema::validate_custom(&trial, None, Release::NEWEST)).len())
    };
    choices.iter().min_by_key(faults).unwrap_or(&choices[0]).clone()
}

/// The smallest tree that has `value` at `path`.
pub fn nested(path: &[Segment], value: Node) -> Node {
    path.iter().rev().fold(value, |inner, segment| match segment {
        Segment::Key(key) => Node::map_of([(key.clone(), inner)], None),
        Segment::Index(_) => Node::list(vec![inner], None),
        Segment::Match { key, value } => {
            let others = inner.entries().iter().filter(|entry| entry.key.text != *key);
            let name = inner.get(key).cloned().unwrap_or_else(|| Node::string(value.clone(), None));
            let entries =
                [(key.clone(), name)].into_iter().chain(others.map(|own| (own.key.text.clone(), own.value.clone())));
            Node::list(vec![Node::map_of(entries, None)], None)
        }
    })
}

/// A copy of `root` with `value` at `path`, or with nothing there. `None` where the path cannot be followed or made.
pub fn with_value(root: &Node, path: &[Segment], value: Option<&Node>) -> Option<Node> {
    let Some((segment, rest)) = path.split_first() else { return value.cloned() };
    let mut copy = root.clone();
    let mut items = root.items().to_vec();
    match (segment.position(root), segment) {
        (Some(index), _) if value.is_some() || !rest.is_empty() => {
            let child = copy.child_mut(index)?;
            *child = with_value(child, rest, value)?;
        }
        (Some(_), Segment::Key(key)) => drop(copy.discard(key)),
        (Some(index), _) => {
            items.remove(index);
            copy = Node::list(items, None);
        }
        (None, _) if rest.iter().any(|later| matches!(later, Segment::Index(1..))) => return None,
        (None, Segment::Index(index)) if *index != items.len() => return None,
        (None, _) if root.is_null() => copy = nested(path, value?.clone()),
        (None, Segment::Key(key)) if root.is_map() => {
            copy.graft(Key::new(key.clone(), None), nested(rest, value?.clone()))
        }
        (None, Segment::Index(_) | Segment::Match { .. }) if root.is_list() => {
            items.extend_from_slice(nested(path, value?.clone()).items());
            copy = Node::list(items, None);
        }
        (None, _) => return None,
    }
    Some(copy)
}

/// The part of `path` that `root` has, with an index for each item.
pub fn existing_part(root: &Node, path: &FieldPath) -> FieldPath {
    let mut node = root;
    let segments = path.0.iter().map_while(|segment| {
        let position = segment.position(node)?;
        let own = if node.is_list() { Segment::Index(position) } else { segment.clone() };
        node = segment.find(node)?;
        Some(own)
    });
    FieldPath(segments.collect())
}
