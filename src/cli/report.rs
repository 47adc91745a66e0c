//! The one place that prints a problem and picks the exit code.

use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::Arc;

use crate::files::Reads;
use crate::render::{Output, Render};
use crate::trace::{Problem, escape_controls};

pub type Outcome = Result<Exit, Failure>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Fine = 0,
    /// A render failed, or `check` found an error.
    Failed = 1,
    Usage = 2,
    /// `diff --exit-code` found differences.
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

pub fn finish(outcome: Outcome) -> ExitCode {
    let mut stderr = anstream::stderr();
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

pub fn write_problem(out: &mut impl Write, problem: &Problem, _reads: Option<&Reads>, _reveal: bool) -> io::Result<()> {
    writeln!(out, "{}: {}", problem.severity.name(), escape_controls(&problem.to_string()))?;
    problem.hints.iter().try_for_each(|hint| writeln!(out, "  hint: {}", escape_controls(hint)))
}
