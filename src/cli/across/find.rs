//! `overlens find`.

use std::io::Write;

use serde_json::Value;

use super::{LONGEST_VALUE, field_json, file_and_line, note_unrendered, write_table};
use crate::cli::flags::{Format, RenderFlags};
use crate::cli::output::{stderr, stdout};
use crate::cli::report::{BOLD, Failure, Outcome, clipped, escaped};
use crate::explain::across::{Query, find};
use crate::files::{Cached, Disk};
use crate::trace::count;
use crate::workspace::{Survey, deployed, survey};
use crate::yaml::inline;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// Looked for in keys and values; case counts only if it has a capital
    text: String,
    /// Look in every target in this folder, or in this one target
    #[arg(default_value = ".")]
    dir: String,
    /// json prints one array, with an element for each field
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    #[command(flatten)]
    flags: RenderFlags,
}

pub fn run(args: Args) -> Outcome {
    let query = Query::new(&args.text).ok_or(Failure::Usage("the text to find is empty or too long".into()))?;
    let (session, scope) = args.flags.open(&args.dir)?;
    let Survey { graph, renders } = survey(&session, &Cached::new(Disk), &scope);
    let searched = deployed(&graph, &Vec::from_iter(&renders));
    let found = find(&searched, &query, args.flags.reveal);

    let mut out = stdout();
    if args.format == Format::Json {
        let elements =
            found.iter().map(|own| field_json(own.target, own.object.id(), &own.field, Some(&own.value), own.place));
        writeln!(out, "{:#}", Value::from_iter(elements))?;
    } else {
        for matches in found.chunk_by(|a, b| a.target == b.target) {
            writeln!(out, "{BOLD}{}{BOLD:#}", escaped(matches[0].target))?;
            let rows = matches.iter().map(|own| {
                let line = own.value.text().lines().find(|line| query.is_in(line));
                let value = line.map_or_else(|| inline(&own.value), |line| line.trim().to_owned());
                let label = own.object.id().label();
                vec![
                    escaped(label),
                    escaped(&own.field),
                    clipped(&value, 2 * LONGEST_VALUE),
                    escaped(file_and_line(own.place)),
                ]
            });
            write_table(&mut out, "  ", &Vec::from_iter(rows))?;
        }
    }
    out.flush()?;
    let exit = note_unrendered(&searched)?;
    writeln!(stderr(), "{} in {}", count(found.len(), "field"), count(searched.len(), "deployed target"))?;
    drop(found);
    // Freeing every render node by node takes a good part of the time that rendering took.
    std::mem::forget((renders, session));
    Ok(exit)
}
