//! The parameters of a set's rows as variables, each with the fields that it fills.

use indexmap::IndexMap;

use super::fill::ROW;
use super::rows::flattened;
use crate::objects::Object;
use crate::render::Output;
use crate::trace::Action;
use crate::vars::{Kind, Status, Use, Variable};
use crate::yaml::{FieldPath, Node, Segment, walk_leaves};

/// One variable for each name and value, however many rows have it.
pub fn of_rows(made: &[(Object, Node)]) -> Vec<Variable> {
    let mut variables = IndexMap::new();
    for (application, row) in made {
        let mut uses: Vec<(String, Use)> = Vec::new();
        walk_leaves(application.root(), |field, leaf| {
            let steps = leaf.steps();
            let action = steps.iter().rfind(|step| step.action() == Action::Template);
            for step in &steps {
                let cause = step.cause;
                let at = cause.and_then(|cause| cause.entry).or(action.unwrap_or(step).after.at);
                let sources = step.sources.iter().filter(|source| source.object == ROW);
                // A Go template that copies one parameter names it, and gives it no source.
                let copied = cause
                    .filter(|cause| cause.action == Action::Template)
                    .and_then(|cause| FieldPath::parse(&cause.detail).ok());
                for name in sources.map(|source| &source.field).chain(&copied).map(dotted) {
                    if !name.is_empty() && !uses.iter().any(|(known, used)| *known == name && used.field == *field) {
                        uses.push((name, Use::new(application.id().clone(), field.clone(), at)));
                    }
                }
            }
        });
        for entry in flattened(row).entries() {
            let name = &entry.key.text;
            let key = (name.clone(), entry.value.text().to_owned(), entry.value.at);
            let variable = variables.entry(key).or_insert_with(|| Variable {
                value: Some(entry.value.clone()),
                declared: entry.value.at,
                ..Variable::new(name.as_str(), Kind::Parameter, Status::Unused)
            });
            let is_it =
                |used: &str| name.strip_prefix(used).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
            for (_, used) in uses.iter().filter(|(used, _)| is_it(used)) {
                variable.status = Status::Resolved;
                variable.uses.push(used.clone());
            }
        }
    }
    variables.into_values().collect()
}

/// The parameters that filled one of the Applications in a set's output.
pub fn parameters_of(set: &Output, application: &Object) -> Vec<Variable> {
    let own = |variable: &Variable| {
        let uses: Vec<_> = variable.uses.iter().filter(|used| used.object == *application.id()).cloned().collect();
        if uses.is_empty() {
            return None;
        }
        let bare = Variable::new(variable.name.as_str(), variable.kind, variable.status);
        Some(Variable { value: variable.value.clone(), declared: variable.declared, uses, ..bare })
    };
    set.variables.iter().filter(|variable| variable.kind == Kind::Parameter).filter_map(own).collect()
}

fn dotted(field: &FieldPath) -> String {
    let part = |segment: &Segment| match segment {
        Segment::Key(key) => key.to_string(),
        other => other.to_string().trim_matches(['[', ']']).to_owned(),
    };
    field.0.iter().map(part).collect::<Vec<_>>().join(".")
}
