//! The one place that prints a problem and picks the exit code.

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::Arc;

use anstyle::{AnsiColor, Style};

use super::output::stderr;
use crate::explain::{Excerpt, Excerpts};
use crate::files::Reads;
use crate::render::{Output, Render};
use crate::trace::{Code, Problem, Severity, escape_controls};

pub type Outcome = Result<Exit, Failure>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Fine = 0,
    /// A render failed, or `check` found an error.
    Failed = 1,
    Usage = 2,
    /// `diff --exit-code` found differences, or `diff --fail-on` a risk.
    Differs = 3,
}

pub enum Failure {
    /// With the reads from which its source lines come, and whether to reveal secrets in them.
    Problem(Problem, Option<(Arc<Reads>, bool)>),
    Usage(String),
    Output(io::Error),
}

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Self {
        Self::Problem(problem, None)
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Output(error)
    }
}

/// A render's output, or the failure that shows its error with the source lines.
pub fn output_of(render: &Render, reveal: bool) -> Result<&Output, Failure> {
    render.outcome.as_ref().map_err(|problem| Failure::Problem(problem.clone(), Some((render.reads.clone(), reveal))))
}

/// Like [`output_of`], for a command that goes on without the values that only a cluster has, and so names them.
pub fn output_with_unknowns(render: &Render, reveal: bool) -> Result<&Output, Failure> {
    let output = output_of(render, reveal)?;
    write_notes(&mut stderr(), unknown_values(output))?;
    Ok(output)
}

/// A line for each value that only a cluster has.
pub fn unknown_values(output: &Output) -> impl Iterator<Item = String> {
    output.findings.iter().filter(|finding| finding.code == Code::UnknownVariable).map(|unknown| {
        let place = unknown.place.map(|place| format!(" ({place})")).unwrap_or_default();
        format!("{}{place}", unknown.message)
    })
}

pub fn write_notes(out: &mut impl Write, notes: impl IntoIterator<Item: Display>) -> io::Result<()> {
    notes.into_iter().try_for_each(|note| writeln!(out, "note: {}", escaped(note)))
}

pub fn finish(outcome: Outcome) -> ExitCode {
    let mut stderr = stderr();
    // With stderr closed too, the exit code is all that is left to give.
    let (exit, _printed) = match outcome {
        Ok(exit) => (exit, Ok(())),
        Err(Failure::Output(error)) if error.kind() == io::ErrorKind::BrokenPipe => (Exit::Fine, Ok(())),
        Err(Failure::Output(error)) => (Exit::Failed, writeln!(stderr, "error: cannot write the output: {error}")),
        Err(Failure::Usage(message)) => (Exit::Usage, writeln!(stderr, "error: {message}")),
        Err(Failure::Problem(problem, source)) => {
            let reveal = source.as_ref().is_some_and(|(_, reveal)| *reveal);
            (Exit::Failed, write_problem(&mut stderr, &problem, source.as_ref().map(|(reads, _)| &**reads), reveal))
        }
    };
    ExitCode::from(exit as u8)
}

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const PLACE: Style = AnsiColor::Cyan.on_default();

/// A message or hint longer than this is clipped: it quotes something that nobody will read to its end.
const LONGEST_TEXT: usize = 2000;

/// Prints a problem in colour, for a stream that strips what it cannot show.
pub fn write_problem(out: &mut impl Write, problem: &Problem, reads: Option<&Reads>, reveal: bool) -> io::Result<()> {
    write_problem_with(out, problem, &reads.map(|reads| Excerpts::of_reads(reads, reveal)).unwrap_or_default())
}

/// Like [`write_problem`], for many problems of one render.
pub fn write_problem_with(out: &mut impl Write, problem: &Problem, excerpts: &Excerpts) -> io::Result<()> {
    let (style, code) = match problem.severity {
        Severity::Error => (AnsiColor::Red.on_default().bold(), String::new()),
        Severity::Warning => (AnsiColor::Yellow.on_default().bold(), format!("[{}]", problem.code)),
    };
    let message = clipped(&problem.message, LONGEST_TEXT);
    writeln!(out, "{style}{}{code}{style:#}{BOLD}: {message}{BOLD:#}", problem.severity.name())?;

    let related = problem.related.iter().map(|(place, role)| (*place, role.as_str(), PLACE));
    let places: Vec<_> = problem.place.map(|place| (place, "", style)).into_iter().chain(related).collect();
    let digits = places.iter().map(|(place, ..)| place.line.to_string().len()).max().unwrap_or(0);
    let margin = " ".repeat(digits + 1);
    for (place, role, style) in places {
        let shown = escaped(place);
        let role = clipped(role, LONGEST_TEXT);
        let after_place = if role.is_empty() { String::new() } else { format!(": {role}") };
        let Some(excerpt) = excerpts.around(place, 0, 0) else {
            writeln!(out, "{margin} at {PLACE}{shown}{PLACE:#}{after_place}")?;
            continue;
        };
        writeln!(out, "{margin} {DIM}┌─{DIM:#} {PLACE}{shown}{PLACE:#}")?;
        write_excerpt(out, &excerpt, digits + 1)?;
        let pointer = format!("^ {role}");
        let (indent, pointer) = excerpt.caret.map_or((0, role.as_str()), |caret| (caret, pointer.trim_end()));
        if !pointer.is_empty() {
            writeln!(out, "{margin} {DIM}│{DIM:#} {:indent$}{style}{pointer}{style:#}", "")?;
        }
    }
    for entry in &problem.included_from {
        writeln!(out, "{margin} included from {PLACE}{}{PLACE:#}", escaped(entry))?;
    }
    for hint in &problem.hints {
        for (index, line) in hint.lines().enumerate() {
            let label = if index == 0 { format!("{BOLD}hint:{BOLD:#}") } else { " ".repeat(5) };
            writeln!(out, "{margin} {label} {}", clipped(line, LONGEST_TEXT))?;
        }
    }
    Ok(())
}

/// Numbered source lines, their numbers right-aligned in `width` columns.
pub fn write_excerpt(out: &mut impl Write, excerpt: &Excerpt, width: usize) -> io::Result<()> {
    excerpt.lines.iter().try_for_each(|(number, text)| writeln!(out, "{DIM}{number:>width$} │{DIM:#} {text}"))
}

pub fn escaped(text: impl Display) -> String {
    escape_controls(&text.to_string()).into_owned()
}

/// At most about `length` characters of a text, escaped.
pub fn clipped(text: &str, length: usize) -> String {
    match text.char_indices().nth(length) {
        Some((end, _)) => format!("{}…", escape_controls(&text[..end])),
        None => escape_controls(text).into_owned(),
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::files::{Files, Memory, Reader};
    use crate::trace::{FileId, Place};

    #[test]
    fn a_problem_shows_its_lines_with_secrets_masked_and_controls_escaped() {
        let files = Memory::fixture("#: s.yaml\nkind: Secret\ndata:\n  a: [hunter2\nmetadata: \u{1b}[2J\n");
        let reader = Reader::new(&files);
        let file = reader.read(Path::new("/repo/s.yaml")).unwrap().id;
        let problem = Problem::error(Code::YamlSyntax, "a bracket\u{7} is not closed")
            .at(Place::new(file, 4, 9))
            .related(Place::new(file, 3, 6), "it opens here")
            .through(Place::new(FileId::new("/repo/k.yaml"), 2, 3))
            .hint("close it");
        let mut out = anstream::StripStream::new(Vec::new());
        write_problem(&mut out, &problem, Some(&reader.finish()), false).unwrap();
        let expected = "\
error: a bracket\\u{7} is not closed
   ┌─ /repo/s.yaml:4:9
 4 │ metadata: \\u{1b}[2J
   │         ^
   ┌─ /repo/s.yaml:3:6
 3 │   a: ••••••
   │      ^ it opens here
   included from /repo/k.yaml:2:3
   hint: close it
";
        assert_eq!(String::from_utf8(out.into_inner()).unwrap(), expected);
    }
}
