//! Values that hold a variable which nobody could fill in.

use std::fmt::Display;

use crate::trace::{Code, Place, Problem, Result};
use crate::yaml::Node;

/// Ends the detail of a step that had to leave a `${NAME}` as it was.
pub const LEFT_AS_WRITTEN: &str = ", whose value is unknown";

/// The first value at or below `node` that still holds a `${NAME}` for want of a value, and those names.
pub fn unknown_in(node: &Node) -> Option<(Option<Place>, &str)> {
    let mark =
        |version: &'_ Node| version.last_step().cause.is_some_and(|cause| cause.detail.ends_with(LEFT_AS_WRITTEN));
    match node.versions().find(|version| node.text().contains("${") && mark(version)) {
        Some(version) => Some((node.at, &version.last_step().cause?.detail)),
        None => node.children().find_map(unknown_in),
    }
}

/// Fails if `node` holds such a value. `subject` names it in the message.
pub fn refuse_unknown(node: &Node, subject: impl Display) -> Result<()> {
    let Some((at, names)) = unknown_in(node) else { return Ok(()) };
    let problem = Problem::error(Code::UnknownVariable, format!("{subject} needs {names}"));
    Err(problem.at(at).hint("give it with --var NAME=VALUE"))
}
