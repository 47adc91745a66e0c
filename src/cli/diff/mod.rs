//! `overlens diff`.

mod engine;
mod json;
pub mod markdown;
mod moves;
mod report;
mod revision;
mod sections;
mod text;

use std::io::{self, IsTerminal, Write};
use std::sync::Arc;

use clap::ValueEnum;
use report::{Compared, Report, Status};

use super::flags::RenderFlags;
use super::output::{stderr, stdout};
use super::report::{Exit, Failure, Outcome, output_with_unknowns, write_notes, write_problem};
use crate::diff::view::{Options, View};
use crate::diff::{RiskCode, Sides, compare};
use crate::files::Disk;
use crate::trace::Cancel;

/// The width of a side-by-side view that goes to a file or a pipe.
const DEFAULT_WIDTH: usize = 160;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    Text,
    Json,
    Markdown,
}

#[derive(Clone, Copy, ValueEnum)]
enum ViewName {
    Causes,
    Fields,
    Unified,
    SideBySide,
}

#[derive(clap::Args)]
#[group(skip)]
#[command(override_usage = "overlens diff [OPTIONS] A B
       overlens diff [OPTIONS] --ref REF [DIR]
       overlens diff [OPTIONS] --engine PATH [DIR]")]
pub struct Args {
    /// Two targets; with --ref or --engine, the folder whose targets are compared [default: .]
    #[arg(value_name = "TARGET", num_args = 0..=2)]
    targets: Vec<String>,
    /// Compare the files on disk with this git branch, tag or commit
    #[arg(long = "ref", value_name = "REF")]
    reference: Option<String>,
    /// markdown suits a pull request
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    /// How text and markdown show a change [default: causes for markdown, else fields]
    #[arg(long, value_enum)]
    view: Option<ViewName>,
    /// The columns of the side-by-side view [default: the terminal's]
    #[arg(long, value_name = "COLUMNS", value_parser = clap::value_parser!(u16).range(20..))]
    width: Option<u16>,
    /// Exit with 3 if anything differs, or may differ and was not rendered
    #[arg(long)]
    exit_code: bool,
    /// Exit with 3 on these risks, or if they are unknown: immutable-field, deletes-data, restarts-pods
    #[arg(long, value_name = "CODE", value_delimiter = ',')]
    fail_on: Vec<RiskCode>,
    #[command(flatten)]
    flags: RenderFlags,
}

pub fn run(args: Args) -> Outcome {
    let dir = args.targets.first().map_or(".", String::as_str);
    let report = match (args.targets.as_slice(), &args.reference, &args.flags.engine) {
        ([before, after], None, _) => two_targets(&args.flags, before, after)?,
        ([] | [_], Some(reference), _) => revision::report(&args.flags, reference, dir, args.format != Format::Json)?,
        ([] | [_], None, Some(program)) => engine::report(&args.flags, program, dir)?,
        (_, Some(_), _) => return Err(Failure::Usage("--ref takes one folder, not two targets".into())),
        _ => {
            let forms = "`overlens diff A B`, `overlens diff --ref REF [DIR]` or `overlens diff --engine PATH [DIR]`";
            return Err(Failure::Usage(format!("say what to compare: {forms}")));
        }
    };
    let exit = match () {
        _ if report.failed() => Exit::Failed,
        _ if args.exit_code && report.differs() => Exit::Differs,
        _ if !args.fail_on.is_empty() && report.targets.iter().any(Compared::has_unknown_risks) => Exit::Differs,
        _ if report.risks().any(|risk| args.fail_on.contains(&risk.code)) => Exit::Differs,
        _ => Exit::Fine,
    };
    match print(&args, &report) {
        // A reader that has seen enough does not change the answer.
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => return Err(error.into()),
        _ => print_problems(&report, args.flags.reveal)?,
    }
    // Freeing large renders node by node takes longer than comparing them.
    std::mem::forget(report);
    Ok(exit)
}

fn two_targets(flags: &RenderFlags, before: &str, after: &str) -> Result<Report, Failure> {
    let ((session, before), (other, after)) = (flags.open(before)?, flags.open(after)?);
    if before.is_stdin() && after.is_stdin() {
        return Err(Failure::Usage("standard input can be only one of the two targets".into()));
    }
    // One session builds a shared base once, and then it compares for free.
    let other = if other.root == session.root && other.stdin.is_none() { &session } else { &other };
    let cancel = Cancel::default();
    let old = session.render(&Disk, &before, &cancel);
    let new = other.render(&Disk, &after, &cancel);
    let diff =
        compare(output_with_unknowns(&old, flags.reveal)?, output_with_unknowns(&new, flags.reveal)?, Sides::Targets);
    let renders = [old, new].map(|render| Some(Arc::new(render)));
    let compared = Compared { diff, renders, ..Compared::new(&after, Status::Compared) };
    Ok(Report::new(format!("{before} → {after}"), None, vec![compared]))
}

fn print(args: &Args, report: &Report) -> io::Result<()> {
    let default = if args.format == Format::Markdown { ViewName::Causes } else { ViewName::Fields };
    let view = match args.view.unwrap_or(default) {
        ViewName::Causes => View::Causes,
        ViewName::Fields => View::Fields,
        ViewName::Unified => View::Unified,
        ViewName::SideBySide => View::SideBySide,
    };
    let options = Options { view, reveal: args.flags.reveal, stacked: args.format == Format::Markdown, risks: true };
    let terminal = || io::stdout().is_terminal().then(crossterm::terminal::size)?.ok().map(|(columns, _)| columns);
    let width = args.width.or_else(terminal).filter(|columns| *columns > 0).map_or(DEFAULT_WIDTH, usize::from);
    let mut out = stdout();
    match args.format {
        Format::Text => text::write(&mut out, report, options, width)?,
        Format::Markdown => markdown::write(&mut out, report, options, width)?,
        Format::Json => json::write(&mut out, report, options.reveal)?,
    }
    out.flush()
}

fn print_problems(report: &Report, reveal: bool) -> io::Result<()> {
    let mut stderr = stderr();
    let mut printed = Vec::new();
    for compared in report.targets.iter().filter(|compared| compared.status == Status::Broken) {
        // A broken base breaks every overlay above it in the same way.
        if let Some((problem, reads)) = &compared.problem
            && !printed.contains(&(problem.place, &problem.message))
        {
            printed.push((problem.place, &problem.message));
            write_problem(&mut stderr, problem, Some(reads), reveal)?;
        }
    }
    write_notes(&mut stderr, &report.unknown_values)?;
    write_notes(&mut stderr, report.skips().iter().map(|skip| format!("skipped {skip}")))
}
