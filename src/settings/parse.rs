//! Reading settings, themes and key maps. Only this file knows `serde_yaml`.

use serde::de::DeserializeOwned;

use crate::files::File;
use crate::trace::{Code, Place, Problem, Result, nearest};
use crate::yaml::{Dialect, load};

/// Reads a file into a type that denies unknown fields. An empty file gives the default.
pub fn parse<T: DeserializeOwned + Default>(file: &File) -> Result<T> {
    let text = file.utf8()?;
    // Our own loader goes first: its syntax errors are clearer, and it limits nesting and aliases.
    if load(file, Dialect::Specification)?.is_empty() {
        return Ok(T::default());
    }
    serde_yaml::from_str(text.trim_start_matches('\u{feff}')).map_err(|error| {
        let at = error.location().map(|at| Place::new(file.id, at.line() as u32, at.column() as u32));
        explain(&error.to_string()).at(at.unwrap_or(Place::whole_file(file.id)))
    })
}

fn explain(message: &str) -> Problem {
    let message = message.rsplit_once(" at line ").map_or(message, |(message, _)| message);
    let unknown =
        ["field", "variant"].iter().find_map(|what| Some((*what, message.split_once(&format!("unknown {what} "))?.1)));
    let Some((what, names)) = unknown else { return Problem::error(Code::Settings, message) };
    let mut names = names.split('`').skip(1).step_by(2);
    let (wrong, valid): (_, Vec<_>) = (names.next().unwrap_or_default(), names.collect());
    let hint = match nearest(wrong, valid.iter().copied()).first() {
        Some(near) => format!("did you mean `{near}`?"),
        None => format!("valid here: {}", valid.join(", ")),
    };
    let noun = if what == "field" { "key" } else { "value" };
    Problem::error(Code::Settings, format!("`{wrong}` is not a known {noun}")).hint(hint)
}
