//! Differences as Markdown. Text from files stands only inside code, behind more backticks than it holds.

use std::io::{self, Write};

use super::report::Report;
use super::text::rows;
use crate::diff::view::{Options, Piece};
use crate::trace::escape_controls;

pub fn write(out: &mut impl Write, report: &Report, options: Options, width: usize) -> io::Result<()> {
    writeln!(out, "## {}", code(&report.title))?;
    let totals = report.totals();
    totals.iter().try_for_each(|totals| writeln!(out, "\n{totals}"))?;
    for compared in &report.targets {
        if totals.is_some() {
            writeln!(out, "\n### {}", code(&compared.target.to_string()))?;
        }
        writeln!(out, "\n{}", compared.summary())?;
        let line = |row: Vec<Piece>| row.iter().map(|piece| escape_controls(&piece.text)).collect::<String>() + "\n";
        let block: String = rows(compared, options, width).map(line).collect();
        if !block.is_empty() {
            let fence = backticks_around(&block, 3);
            writeln!(out, "\n{fence}diff\n{block}{fence}")?;
        }
    }
    if !report.skipped.is_empty() {
        writeln!(out, "\n### Skipped\n")?;
    }
    report.skips().iter().try_for_each(|skip| writeln!(out, "- {}", code(skip)))
}

fn code(text: &str) -> String {
    let (ticks, space) = (backticks_around(text, 1), if text.contains('`') { " " } else { "" });
    format!("{ticks}{space}{}{space}{ticks}", escape_controls(text))
}

fn backticks_around(text: &str, least: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest + 1))
}
