//! Every variable of a render, worked out on demand from its objects, their histories and the builds' facts.

mod field;

pub use field::{Expansion, Part};

use super::Output;
use crate::objects::Object;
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
        let mut list = output.variables.clone();
        list.sort_by(|a, b| (a.kind, &a.name).cmp(&(b.kind, &b.name)));
        Self { list, reveal }
    }

    /// How one field was put together; `None` if no variable has a part in it.
    pub fn in_field(&self, object: &Object, field: &FieldPath) -> Option<Expansion> {
        field::expansion(&self.list, object, field, self.reveal)
    }
}

/// Unused, undefined and uncovered variables. Those of [`Output::variables`] are their renderer's to report.
pub fn findings(_output: &Output) -> Vec<Problem> {
    Vec::new()
}
