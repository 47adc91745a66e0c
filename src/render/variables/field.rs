//! One field: its text before substitution, and the variable behind each part.

use crate::objects::Object;
use crate::trace::Action;
use crate::vars::{Kind, Variable};
use crate::yaml::FieldPath;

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

pub(super) fn expansion(list: &[Variable], object: &Object, field: &FieldPath, _reveal: bool) -> Option<Expansion> {
    let node = field.find(object.root())?;
    let substitutes = |action| matches!(action, Action::Var | Action::Substitution | Action::Replacement);
    let written = node.versions().find(|version| !substitutes(version.last_step().action()));
    let before = written.map_or("", |written| written.text()).to_owned();
    let parts = list.iter().enumerate().filter_map(|(index, variable)| {
        let usage = variable.uses.iter().position(|usage| usage.object == *object.id() && usage.field == *field)?;
        let written = match variable.kind {
            Kind::Var | Kind::Auto | Kind::Runtime => format!("$({})", variable.name),
            Kind::Flux => format!("${{{}}}", variable.name),
            _ => variable.name.clone(),
        };
        Some(Part { written, variable: index, usage })
    });
    let parts: Vec<_> = parts.collect();
    (!parts.is_empty()).then_some(Expansion { before, parts })
}
