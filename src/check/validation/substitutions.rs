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
        // A JSON patch drops the quotes of the whole object, so the earlier layers are asked too.
        let earlier =
            object.stages().iter().filter_map(|stage| field.find(&stage.root)).filter(|own| own.at == written.at);
        let mut spellings =
            earlier.chain([written]).filter(|own| own.text() == written.text()).filter_map(Node::as_scalar);
        let is_quoted = spellings.any(|own| matches!(own.style, Style::Single | Style::Double));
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
