//! The commands that look at many targets at once.

pub mod effects;
pub mod find;
pub mod matrix;
pub mod set;

use std::io::{self, Write};

use serde_json::{Value, json};
use unicode_width::UnicodeWidthStr;

use super::output::stderr;
use super::report::{Exit, write_notes};
use crate::objects::Id;
use crate::render::{Render, Target, TargetStatus};
use crate::trace::{Place, count};
use crate::yaml::{FieldPath, Node, to_json};

/// A value is cut to this many characters in a table.
const LONGEST_VALUE: usize = 60;
const MOST_NAMED: usize = 5;

/// Says which targets the answer leaves out. Only a fault of the repository fails the command.
fn note_unrendered(renders: &[&Render]) -> io::Result<Exit> {
    let failed: Vec<_> =
        renders.iter().filter_map(|render| Some((&render.target, render.outcome.as_ref().err()?))).collect();
    let named = failed.iter().take(MOST_NAMED).map(|(target, problem)| format!("{target} did not render: {problem}"));
    let more = failed.len().checked_sub(MOST_NAMED).filter(|more| *more > 0);
    write_notes(&mut stderr(), named.chain(more.map(|more| format!("nor did {}", count(more, "other target")))))?;
    Ok(if failed.iter().any(|(_, problem)| !matches!(TargetStatus::of_failure(problem), TargetStatus::Waiting(_))) {
        Exit::Failed
    } else {
        Exit::Fine
    })
}

/// The keys that `effects` and `find` share: part of the public interface.
fn field_json(target: &Target, object: &Id, field: &FieldPath, value: Option<&Node>, place: Option<Place>) -> Value {
    json!({
        "target": target.to_string(),
        "object": object.label().as_str(),
        "namespace": Some(object.namespace.as_str()).filter(|namespace| !namespace.is_empty()),
        "field": field.to_string(),
        "value": value.map(to_json),
        "file": place.map(|place| place.file.to_string()),
        "line": place.and_then(Place::known_line),
    })
}

fn file_and_line(place: Option<Place>) -> String {
    place.map(|place| Place { column: 0, ..place }.to_string()).unwrap_or_default()
}

/// Rows of escaped text, with each column as wide as its widest cell.
fn write_table(out: &mut impl Write, indent: &str, rows: &[Vec<String>]) -> io::Result<()> {
    let widths = column_widths(rows);
    for row in rows {
        let padded =
            row.iter().zip(&widths).map(|(cell, width)| format!("{cell}{}", " ".repeat(width + 2 - cell.width())));
        writeln!(out, "{indent}{}", padded.collect::<String>().trim_end())?;
    }
    Ok(())
}

fn column_widths(rows: &[Vec<String>]) -> Vec<usize> {
    let widest = |column: usize| rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.width()).max();
    (0..).map_while(widest).collect()
}
