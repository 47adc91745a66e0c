//! Differences as coloured text.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};

use super::report::Report;
use super::sections::sections;
use crate::diff::view::{Options, Piece, Role, View};
use crate::trace::escape_controls;

pub fn write(out: &mut impl Write, report: &Report, options: Options, width: usize) -> io::Result<()> {
    let totals = report.totals();
    let mut title = vec![Piece::new(&report.title, Role::Object)];
    title.extend(totals.iter().map(|totals| Piece::new(format!("  {totals}"), Role::Plain)));
    let leads_with_title = options.view == View::Causes;
    if leads_with_title {
        paint(out, &title)?;
    }
    for (index, section) in sections(report, options, width).into_iter().enumerate() {
        if leads_with_title && (index > 0 || !section.heading.is_empty()) {
            writeln!(out)?;
        }
        if !section.heading.is_empty() {
            paint(out, &section.heading)?;
        }
        section.rows.iter().try_for_each(|row| paint(out, row))?;
        if !leads_with_title && totals.is_some() {
            writeln!(out)?;
        }
    }
    if !leads_with_title && totals.is_some() {
        paint(out, &title)?;
    }
    Ok(())
}

fn paint(out: &mut impl Write, pieces: &[Piece]) -> io::Result<()> {
    for Piece { text, role } in pieces {
        let style = match role {
            Role::Plain => Style::new(),
            Role::Muted => Style::new().dimmed(),
            Role::Object => Style::new().bold(),
            Role::Field => AnsiColor::Cyan.on_default(),
            Role::Added => AnsiColor::Green.on_default(),
            Role::Removed => AnsiColor::Red.on_default(),
            Role::Changed => AnsiColor::Yellow.on_default(),
            Role::Overridden => AnsiColor::Magenta.on_default(),
            Role::AddedWord => AnsiColor::Green.on_default().invert(),
            Role::RemovedWord => AnsiColor::Red.on_default().invert(),
        };
        write!(out, "{style}{}{style:#}", escape_controls(text))?;
    }
    writeln!(out)
}
