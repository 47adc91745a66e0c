//! A quoted `"${X}"` that is deployed as a number, a boolean or null, because the quotes are gone when it is filled in.

use crate::objects::Object;
use crate::schema::Fault;
use crate::trace::{Action, Code, Problem};
use crate::yaml::{Node, Style, Tag, walk_written_leaves};

/// `validate` gives the faults of an object by its schema. Where that refuses a string, the new type is the wanted one.
pub(super) fn changed_types(object: &Object, validate: impl Fn(&Object) -> Vec<Fault>) -> Vec<Fault> {
    let mut found = Vec::new();
    if object.stages().iter().flat_map(|stage| &stage.causes).all(|cause| cause.action != Action::Substitution) {
        return found;
    }
    walk_written_leaves(object.root(), |field, leaf| {
        let step = leaf.last_step();
        let (Action::Substitution, Some(written), Some(scalar)) = (step.action(), step.before, leaf.as_scalar()) else {
            return;
        };
        let is_quoted =
            written.as_scalar().is_some_and(|written| matches!(written.style, Style::Single | Style::Double));
        if !is_quoted || !matches!(scalar.tag, Tag::Int | Tag::Float | Tag::Bool | Tag::Null) {
            return;
        }
        let mut root = object.root().clone();
        if let Some(slot) = field.find_mut(&mut root) {
            *slot = Node::string(leaf.text(), leaf.at);
        }
        if validate(&Object::new(root, object.birth().layer)).iter().any(|fault| fault.field == *field) {
            return;
        }
        let message = format!("this is quoted, but it is deployed as {}", leaf.kind_name());
        let problem = Problem::warning(Code::SubstitutionChangesType, message)
            .at(written.at)
            .related(leaf.at.filter(|at| Some(*at) != written.at), "the value")
            .hint("the quotes are dropped before the variable is filled in")
            .hint("to keep a string, define the variable `quote: '\"'` and write ${quote}${NAME}${quote}");
        found.push(Fault { field: field.clone(), problem });
    });
    found
}
