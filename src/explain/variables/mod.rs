//! Every variable of a render, worked out on demand from its objects, their histories and the builds' facts.

mod automatic;
mod chart_values;
mod declared;
mod emit;
mod field;
mod masking;
mod replacements;
mod scan;
#[cfg(test)]
mod tests;
mod undeclared;

pub use emit::{Form, emit_sections};
pub use field::Expansion;

use crate::objects::Object;
use crate::render::Output;
use crate::trace::Problem;
use crate::vars::Variable;
use crate::yaml::FieldPath;

/// Making one scans the whole output, so keep it for as long as the render is shown.
#[derive(Clone, Debug, Default)]
pub struct Variables {
    /// By kind, then by name. Secret values are already masked, unless they were to be revealed.
    pub list: Vec<Variable>,
    reveal: bool,
}

impl Variables {
    pub fn of(output: &Output, reveal: bool) -> Self {
        let mut list = scan::of(output).variables;
        list.extend(
            output.facts.iter().filter_map(|facts| facts.vars.automatic.as_ref()).flat_map(automatic::variables),
        );
        list.extend(replacements::variables(output));
        list.extend(chart_values::variables(output));
        list.extend_from_slice(&output.variables);
        list.sort_by(|a, b| (a.kind, &a.name).cmp(&(b.kind, &b.name)));
        if !reveal {
            masking::mask(&mut list, &output.objects);
        }
        Self { list, reveal }
    }

    /// How one field was put together; `None` if no variable has a part in it.
    pub fn in_field(&self, object: &Object, field: &FieldPath) -> Option<Expansion> {
        field::expansion(&self.list, object, field, self.reveal)
    }
}

/// Unused, undefined and uncovered variables. A renderer's own, and what `--auto-vars` could not resolve, are among
/// [`Output::findings`].
pub fn findings(output: &Output) -> Vec<Problem> {
    scan::of(output).findings
}
