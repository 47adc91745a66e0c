//! `overlens effects`.

use std::io::{self, Write};

use serde_json::Value;

use super::{LONGEST_VALUE, field_json, file_and_line, note_unrendered, write_table};
use crate::cli::flags::{Format, RenderFlags, parse_file};
use crate::cli::output::{stderr, stdout};
use crate::cli::report::{BOLD, Outcome, clipped, escaped, write_notes};
use crate::explain::Excerpts;
use crate::explain::across::{Effect, effects};
use crate::files::{Cached, Disk};
use crate::render::{Target, TargetStatus};
use crate::trace::{FileId, Place, count};
use crate::workspace::{Survey, deployed, survey};

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// A source file, or one line of it
    #[arg(value_name = "FILE[:LINE]")]
    file: String,
    /// json prints one array, with an element for each field of each target
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    #[command(flatten)]
    flags: RenderFlags,
}

pub fn run(args: Args) -> Outcome {
    let place = parse_file(&args.file)?;
    let (session, _) = args.flags.open_target(Target::at(place.file.path()))?;
    let Survey { graph, renders } = survey(&session, &Cached::new(Disk), &Target::at(&session.root));
    let all = deployed(&graph, &Vec::from_iter(&renders));
    let (readers, mut others): (Vec<_>, Vec<_>) =
        all.into_iter().partition(|render| render.reads.file(place.file).is_some());
    let mut found = effects(&readers, place.file, args.flags.reveal);
    found.retain(|effect| place.known_line().is_none_or(|line| effect.lines.contains(&line)));

    let mut out = stdout();
    match (args.format, readers.iter().find(|render| render.outcome.is_ok())) {
        (Format::Json, _) => writeln!(out, "{:#}", Value::from_iter(found.iter().map(to_json)))?,
        (Format::Text, Some(reader)) => {
            write_text(&mut out, &found, place.file, &Excerpts::new(reader, args.flags.reveal))?
        }
        (Format::Text, None) => {}
    }
    out.flush()?;
    if readers.is_empty() {
        write_notes(&mut stderr(), [format!("no deployed target that rendered reads {}", place.file)])?;
    } else if found.is_empty() {
        write_notes(&mut stderr(), [format!("{place} writes no field")])?;
    }
    // A broken target stopped before it had read all its files, and before it had listed what it deploys.
    others.retain(|render| matches!(render.status(), TargetStatus::Broken(_)));
    if let Some(first) = others.first() {
        let broken = count(others.len(), "broken target");
        write_notes(&mut stderr(), [format!("{broken} may read it too, such as {}", first.target)])?;
    }
    let exit = note_unrendered(&readers)?;
    // Freeing every render node by node takes a good part of the time that rendering took.
    std::mem::forget((renders, session));
    Ok(exit)
}

fn to_json(effect: &Effect) -> Value {
    let mut element = field_json(&effect.target, &effect.object, &effect.field, effect.value.as_ref(), effect.winner);
    element["status"] = effect.status().into();
    element["sourceLine"] = (*effect.lines.start()).into();
    element
}

fn write_text(out: &mut impl Write, found: &[Effect], file: FileId, excerpts: &Excerpts) -> io::Result<()> {
    for of_line in found.chunk_by(|a, b| a.lines.start() == b.lines.start()) {
        let place = Place::new(file, *of_line[0].lines.start(), 0);
        let source = excerpts.around(place, 0, 0).and_then(|mut excerpt| excerpt.lines.pop()).unwrap_or_default().1;
        writeln!(out, "{BOLD}{}{BOLD:#}  {}", escaped(place), source.trim())?;
        let row = |effect: &Effect| {
            let status = match effect.winner {
                Some(_) if !effect.wins => format!("overridden by {}", file_and_line(effect.winner)),
                _ => effect.status().into(),
            };
            vec![
                escaped(&effect.target),
                escaped(effect.object.label()),
                escaped(&effect.field),
                clipped(&effect.outcome(), LONGEST_VALUE),
                escaped(status),
            ]
        };
        write_table(out, "  ", &Vec::from_iter(of_line.iter().map(row)))?;
    }
    Ok(())
}
