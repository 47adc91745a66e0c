//! One field: its text before substitution, and the variable behind each part.

use crate::objects::Object;
use crate::secrets;
use crate::trace::Action;
use crate::vars::{Kind, Use, Variable};
use crate::yaml::{FieldPath, Node};

#[derive(Clone, Debug, PartialEq)]
pub struct Expansion {
    /// The text before substitution.
    pub before: String,
    /// In the order of the text.
    pub parts: Vec<Part>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Part {
    /// The reference as written, such as `$(HOST)`; for a replacement, its name.
    pub written: String,
    /// The position in [`super::Variables::list`] of the variable, which has the value, status and source.
    pub variable: usize,
    /// The position of this field among that variable's uses.
    pub usage: usize,
}

pub(super) fn expansion(list: &[Variable], object: &Object, field: &FieldPath, reveal: bool) -> Option<Expansion> {
    let root = object.root();
    // A field inside a map or list that was copied whole is explained by that copy.
    let is_copy = |field: &FieldPath| field.find(root).is_some_and(substituted);
    let outer = (0..field.0.len()).rev().take_while(|_| is_copy(field)).map(|end| FieldPath(field.0[..end].to_vec()));
    let with_parts = |field: FieldPath| Some((parts(list, object, &field)?, field));
    let (mut parts, field) = std::iter::once(field.clone()).chain(outer).find_map(with_parts)?;

    let node = field.find(root)?;
    let written = match node.versions().filter(|version| substituted(version)).last() {
        Some(first) => first.last_step().before,
        None => Some(node),
    };
    let text = written.map_or("", Node::text);
    parts.sort_by_key(|part| text.find(part.written.trim_end_matches('}')));
    let before = match written.filter(|written| written.as_scalar().is_some()) {
        Some(written) if !reveal => secrets::mask_field(root, &field, written).text().to_owned(),
        Some(_) => text.to_owned(),
        None => parts.iter().map(|part| part.written.as_str()).collect::<Vec<_>>().join(" "),
    };
    Some(Expansion { before, parts })
}

fn substituted(node: &Node) -> bool {
    matches!(node.last_step().action(), Action::Var | Action::Substitution | Action::Replacement)
}

fn parts(list: &[Variable], object: &Object, field: &FieldPath) -> Option<Vec<Part>> {
    let is_here = |usage: &Use| usage.object == *object.id() && usage.field == *field;
    let parts = list.iter().enumerate().filter_map(|(index, variable)| {
        // Why tells the whole of what a template did.
        let usage = variable.uses.iter().position(is_here).filter(|_| variable.kind != Kind::ChartValue)?;
        let written = match variable.kind {
            Kind::Var | Kind::Auto | Kind::Runtime => format!("$({})", variable.name),
            Kind::Flux => format!("${{{}}}", variable.name),
            Kind::Replacement | Kind::JsonnetExternal | Kind::JsonnetArgument | Kind::ChartValue | Kind::Parameter => {
                variable.name.clone()
            }
        };
        Some(Part { written, variable: index, usage })
    });
    Some(parts.collect::<Vec<_>>()).filter(|parts| !parts.is_empty())
}
