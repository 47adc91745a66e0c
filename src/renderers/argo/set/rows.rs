//! Rows of parameters. For Go templates a row is a tree; for `{{name}}` it is one map of strings with dotted names.

use super::fill::Filler;
use crate::trace::Result;
use crate::yaml::fields::invalid;
use crate::yaml::{Key, Node, Typed};

/// A tree as one map of strings, with names such as `cluster.zones.0`.
pub fn flattened(tree: &Node) -> Node {
    fn add(name: &str, node: &Node, flat: &mut Node) {
        let below = |part: &str| if name.is_empty() { part.to_owned() } else { format!("{name}.{part}") };
        node.entries().iter().for_each(|entry| add(&below(&entry.key.text), &entry.value, flat));
        node.items().iter().enumerate().for_each(|(index, item)| add(&below(&index.to_string()), item, flat));
        if node.as_scalar().is_some() && !name.is_empty() {
            flat.graft(Key::new(name, node.at), as_go_prints(node));
        }
    }
    let mut flat = Node::map(Vec::new(), tree.at);
    add("", tree, &mut flat);
    flat
}

/// Every number has been through JSON, and so is a float.
fn as_go_prints(node: &Node) -> Node {
    let text = match node.as_scalar().map(|scalar| scalar.typed_as_setting()) {
        Some(Typed::Null) | None => "<nil>".into(),
        Some(Typed::Int(number)) => Typed::Float(number as f64).to_text().into_owned(),
        Some(other) => other.to_text().into_owned(),
    };
    Node { value: Node::string(text, None).value, ..node.clone() }
}

/// Adds a generator's `values`, which may use the row's other parameters.
pub fn with_values(mut row: Node, generator: &Node, filler: &Filler) -> Result<Node> {
    let Some(written) = generator.get("values").filter(|values| !values.is_leaf()) else { return Ok(row) };
    let values = filler.with(&row).tree(written)?;
    if let Some(other) = values.children().find(|value| !is_string(value)) {
        return Err(not_a_string(other));
    }
    if filler.is_go() {
        row.graft(Key::new("values", values.at), values);
    } else {
        for entry in values.entries() {
            row.graft(Key::new(format!("values.{}", entry.key.text), entry.key.at), entry.value.clone());
        }
    }
    Ok(row)
}

/// An element of a list generator, for `{{name}}`: strings, and under `values` more strings.
pub fn of_element(element: &Node) -> Result<Node> {
    for entry in element.entries() {
        let values = if entry.key.text == "values" && entry.value.is_map() {
            entry.value.children().collect()
        } else {
            vec![&entry.value]
        };
        if let Some(other) = values.into_iter().find(|value| !is_string(value)) {
            return Err(not_a_string(other).hint("or set `goTemplate: true`, which takes any value in a list"));
        }
    }
    Ok(flattened(element))
}

fn is_string(node: &Node) -> bool {
    node.as_scalar().is_some_and(|scalar| matches!(scalar.typed_as_setting(), Typed::Str(_)))
}

fn not_a_string(node: &Node) -> crate::trace::Problem {
    let kind = if node.kind_name() == "a string" { "a boolean" } else { node.kind_name() };
    invalid(node, format!("this parameter is {kind}, and Argo CD takes only a string here")).hint("put it in quotes")
}
