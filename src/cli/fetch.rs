//! `overlens fetch`.

use std::io::{IsTerminal, Write};
use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::FxHashSet;

use super::flags::RenderFlags;
use super::output::{stderr, write_status};
use super::report::{Exit, Outcome, clipped, write_problem};
use crate::files::{Cached, Disk};
use crate::render::Render;
use crate::sources::{Policy, Progress, Sources};
use crate::trace::{Need, Problem, count};
use crate::workspace::survey;

/// Short enough not to wrap in any usual terminal, since a line that wraps cannot be drawn over.
const STATUS_WIDTH: usize = 76;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// Download what the targets under this folder need; or what one target needs
    #[arg(default_value = ".")]
    dir: String,
    #[command(flatten)]
    flags: RenderFlags,
}

/// Renders every target with downloads turned on: only a render can tell what a source needs in its turn.
pub fn run(args: Args) -> Outcome {
    let (session, scope) = args.flags.open(&args.dir)?;
    session.sources.set_policy(if args.flags.refresh { Policy::Refresh } else { Policy::Fetch });
    let downloads = show_progress(&session.sources);

    let files = Cached::new(Disk);
    let renders = survey(&session, &files, &scope).renders;

    let mut stderr = stderr();
    let mut failed = FxHashSet::default();
    let mut broken = 0;
    for Render { outcome, reads, .. } in &renders {
        let problems = outcome.as_ref().map_or_else(std::slice::from_ref, |output| &output.findings);
        for problem in problems.iter().filter(|problem| source_of(problem).is_some_and(|source| failed.insert(source)))
        {
            write_problem(&mut stderr, problem, Some(reads), args.flags.reveal)?;
        }
        broken += usize::from(outcome.as_ref().is_err_and(|problem| problem.need.is_none()));
    }
    match (downloads.lock().done, failed.len()) {
        (0, 0) => writeln!(stderr, "nothing new to fetch")?,
        (done, 0) => writeln!(stderr, "fetched {}", count(done, "source"))?,
        (done, failed) => writeln!(stderr, "fetched {}; {failed} failed", count(done, "source"))?,
    }
    if broken > 0 {
        let targets = count(broken, "target");
        writeln!(stderr, "note: {targets} did not render, and may need more; `overlens check` says why")?;
    }
    Ok(if failed.is_empty() { Exit::Fine } else { Exit::Failed })
}

fn source_of(problem: &Problem) -> Option<&str> {
    match &problem.need {
        Some(Need::Fetch(source)) => Some(source),
        _ => None,
    }
}

#[derive(Default)]
pub struct Downloads {
    done: usize,
    running: Vec<String>,
}

/// Prints a line on stderr for each finished download, and on a terminal what is under way.
pub fn show_progress(sources: &Sources) -> Arc<Mutex<Downloads>> {
    let downloads = Arc::new(Mutex::new(Downloads::default()));
    let shared = downloads.clone();
    let is_terminal = std::io::stderr().is_terminal();
    sources.on_progress(move |progress| {
        let mut downloads = shared.lock();
        let mut text = String::from(if is_terminal { "\r\x1b[K" } else { "" });
        let mut status = None;
        match progress {
            Progress::Started { source } => downloads.running.push(source),
            Progress::Working { source, detail } => status = Some(format!("{source}: {detail}")),
            Progress::Failed { source } => downloads.running.retain(|other| *other != source),
            Progress::Finished { source, revision, changed, warnings } => {
                downloads.running.retain(|other| *other != source);
                downloads.done += usize::from(changed);
                let at =
                    if source.ends_with(&format!("@{revision}")) { String::new() } else { format!(" ({revision})") };
                text += &format!("{} {source}{at}\n", if changed { "fetched" } else { "unchanged" });
                text.extend(warnings.iter().map(|warning| format!("warning: {source}: {warning}\n")));
            }
        }
        if let (true, Some(status)) = (is_terminal, status.or(downloads.running.last().cloned())) {
            text += &clipped(&format!("fetching {status}"), STATUS_WIDTH);
        }
        // Progress that cannot be shown is no reason to stop.
        let _ = write_status(&text);
    });
    downloads
}
