//! Differences as coloured text.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};

use super::report::{Compared, Report};
use crate::diff::view::{self, Body, Line, Options, Piece, Role, Text, side_by_side};
use crate::trace::{Place, escape_controls};

pub fn write(out: &mut impl Write, report: &Report, options: Options, width: usize) -> io::Result<()> {
    let totals = report.totals();
    for compared in &report.targets {
        let name = if totals.is_some() { compared.target.to_string() } else { report.title.clone() };
        paint(out, &[Piece::new(name, Role::Object), Piece::new(format!("  {}", compared.summary()), Role::Muted)])?;
        rows(compared, options, width).try_for_each(|row| paint(out, &row))?;
        if totals.is_some() {
            writeln!(out)?;
        }
    }
    let Some(totals) = totals else { return Ok(()) };
    paint(out, &[Piece::new(&report.title, Role::Object), Piece::new(format!("  {totals}"), Role::Plain)])
}

/// All that is told of one target, line by line.
pub fn rows(compared: &Compared, options: Options, width: usize) -> impl Iterator<Item = Vec<Piece>> {
    let remark = compared.remark.iter().map(|remark| vec![Piece::new(format!("! {remark}"), Role::Changed)]);
    let objects = compared.diff.objects.iter().flat_map(move |change| {
        let lines = view::lines(change, options).into_iter().map(move |line| row(&line, 1, options, width));
        std::iter::once(row(&view::heading(change), 0, options, width)).chain(lines)
    });
    remark.chain(objects)
}

fn row(line: &Line, level: usize, options: Options, width: usize) -> Vec<Piece> {
    let indent = Piece::new("  ".repeat(level + line.depth), Role::Plain);
    let across = |text: &Text| {
        // A sign that is to colour its line stands in the first column.
        let start = if options.stacked { [text.margin(), indent.clone()] } else { [indent.clone(), text.margin()] };
        start.into_iter().chain(text.pieces.iter().cloned()).collect()
    };
    let mut pieces: Vec<Piece> = match &line.body {
        Body::Across(text) => across(text),
        Body::Split(sides) => {
            let columns = side_by_side(sides, width.saturating_sub(indent.text.len()));
            std::iter::once(indent.clone()).chain(columns).collect()
        }
    };
    if let Some(place) = line.origin.place().filter(|_| line.names_origin) {
        pieces.push(Piece::new(format!("  {}{}", line.origin_prefix(), Place { column: 0, ..place }), Role::Muted));
    }
    pieces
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
