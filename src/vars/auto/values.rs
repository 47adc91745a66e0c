//! What happens to a value on its way into a field.

use crate::trace::{Code, Problem, Result};
use crate::yaml::{Node, Typed, Value};

/// The key whose value is a map for its siblings to be laid over.
pub const PARENT_INLINE: &str = "parent-inline";

/// `local` laid over `inherited`: maps merge, a local scalar wins, and a local null keeps what is inherited.
pub fn lay_over(inherited: &Node, local: &Node) -> Result<Node> {
    let refusal = |what: String| {
        Problem::error(Code::ParentInline, format!("parent-inline cannot lay {what}"))
            .at(local.at)
            .related(inherited.at, "the inlined value")
            .hint("give both the same shape, or inline a smaller map that leaves this field out")
    };
    match (&inherited.value, &local.value) {
        _ if local.is_null() => Ok(inherited.clone()),
        (Value::Map(_), Value::Map(_)) => {
            let mut merged = local.clone();
            for entry in inherited.entries() {
                let own = local.get(&entry.key.text);
                let value = own.map_or_else(|| Ok(entry.value.clone()), |own| lay_over(&entry.value, own))?;
                merged.graft(entry.key.clone(), value);
            }
            Ok(merged)
        }
        (Value::List(_), Value::List(_)) => match [local, inherited].map(|list| list.items().len()) {
            [own, other] if own != other => Err(refusal(format!("a list of {own} over a list of {other}"))),
            _ => Ok(local.clone()),
        },
        _ if local.as_scalar().is_some() || inherited.is_null() => Ok(local.clone()),
        _ => Err(refusal(format!("{} over {}", local.kind_name(), inherited.kind_name()))),
    }
}

/// Adds a value to a longer text as Go prints it: a list as `[a b]`, a map as `map[k:v]`.
pub fn push_text(text: &mut String, node: &Node) {
    let (open, mut children): (_, Vec<_>) = match &node.value {
        Value::Scalar(scalar) if scalar.typed() == Typed::Null => return text.push_str("<nil>"),
        Value::Scalar(scalar) => return text.push_str(&scalar.typed().to_text()),
        Value::List(_) => ("[", node.items().iter().map(|item| (None, item)).collect()),
        Value::Map(map) => ("map[", map.entries().iter().map(|entry| (Some(&entry.key.text), &entry.value)).collect()),
    };
    children.sort_by_key(|(key, _)| *key);
    text.push_str(open);
    for (index, (key, child)) in children.into_iter().enumerate() {
        text.push_str(if index > 0 { " " } else { "" });
        text.extend(key.into_iter().flat_map(|key| [key.as_str(), ":"]));
        push_text(text, child);
    }
    text.push(']');
}

/// Roughly the bytes that a copy takes with its history, and how deeply it nests.
pub fn measure(node: &Node) -> (usize, usize) {
    const NODE_BYTES: usize = 400;
    let keys: usize = node.entries().iter().map(|entry| entry.key.text.len()).sum();
    let own = (NODE_BYTES + keys + node.text().len(), 0);
    node.children().map(measure).fold(own, |(bytes, depth), child| (bytes + child.0, depth.max(child.1 + 1)))
}

/// The same values and places, with no past.
pub fn without_history(node: &Node) -> Node {
    match &node.value {
        Value::Scalar(_) => Node { write: None, ..node.clone() },
        Value::List(_) => Node::list(node.items().iter().map(without_history).collect(), node.at),
        Value::Map(map) => Node::map_of(
            map.entries().iter().map(|entry| (entry.key.text.clone(), without_history(&entry.value))),
            node.at,
        ),
    }
}
