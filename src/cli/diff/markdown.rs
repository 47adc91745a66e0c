//! Differences as a comment for a pull request. Text from files stands only inside code, behind more backticks than
//! it holds.

use std::io::{self, Write};

use super::report::Report;
use super::sections::{Section, sections};
use crate::cli::report::clipped;
use crate::diff::view::{Options, Piece, Role};
use crate::trace::{count, escape_controls};

/// GitHub refuses a comment of over 65,536 characters.
const MOST_CHARACTERS: usize = 65_000;
/// Kept for the title and the last note.
const RESERVED: usize = 2_000;
const LONGEST_LINE: usize = 400;
/// What the folding, the fence and the note on left-out lines take in a section, at most.
const FRAME: usize = 160;

struct Block {
    heading: String,
    lines: Vec<String>,
    is_folded: bool,
}

pub fn write(out: &mut impl Write, report: &Report, options: Options, width: usize) -> io::Result<()> {
    writeln!(out, "## {}", code(&report.title))?;
    report.totals().iter().try_for_each(|totals| writeln!(out, "\n{totals}"))?;

    let mut blocks: Vec<_> = sections(report, options, width).iter().map(Block::of).collect();
    let all = blocks.len();
    // Headings may take half of the room, and the lines share the rest evenly.
    let mut room = MOST_CHARACTERS - RESERVED;
    let mut kept = 0;
    while let Some(cost) = blocks.get(kept).map(Block::frame).filter(|cost| room > cost + MOST_CHARACTERS / 2) {
        room -= cost;
        kept += 1;
    }
    blocks.truncate(kept);
    let share = fair_share(blocks.iter().map(|block| block.lines.iter().map(String::len).sum()).collect(), room);
    blocks.iter().try_for_each(|block| block.write(out, share))?;
    if kept < all {
        let sections = count(all - kept, "more section");
        writeln!(out, "\nThis leaves out {sections}, to fit a comment. `--format text` shows all.")?;
    }
    Ok(())
}

/// The most that each may take of `room`, where those that need less leave the rest to the others.
fn fair_share(mut needs: Vec<usize>, mut room: usize) -> usize {
    needs.sort_unstable();
    for (index, need) in needs.iter().enumerate() {
        let share = room / (needs.len() - index);
        if *need > share {
            return share;
        }
        room -= need;
    }
    usize::MAX
}

impl Block {
    fn of(section: &Section) -> Self {
        let name = |piece: &Piece| match piece.role {
            Role::Field => code(&piece.text),
            _ => piece.text.trim().to_owned(),
        };
        let line = |row: &Vec<Piece>| {
            clipped(&row.iter().map(|piece| piece.text.as_str()).collect::<String>(), LONGEST_LINE) + "\n"
        };
        Self {
            heading: section.heading.iter().map(name).collect::<Vec<_>>().join(" "),
            lines: section.rows.iter().map(line).collect(),
            is_folded: section.is_detail,
        }
    }

    fn frame(&self) -> usize {
        self.heading.len() + FRAME + 2 * backticks_around(&self.lines.concat(), 3).len()
    }

    fn write(&self, out: &mut impl Write, room: usize) -> io::Result<()> {
        if !self.heading.is_empty() {
            writeln!(out, "\n#### {}", self.heading)?;
        }
        if self.lines.is_empty() {
            return Ok(());
        }
        let mut text = String::new();
        let mut shown = 0;
        while let Some(line) = self.lines.get(shown).filter(|line| text.len() + line.len() <= room) {
            text += line;
            shown += 1;
        }
        if shown < self.lines.len() {
            text += &format!("  … {} left out\n", count(self.lines.len() - shown, "line"));
        }
        let fence = backticks_around(&text, 3);
        if self.is_folded {
            writeln!(out, "\n<details><summary>Changes</summary>\n\n{fence}diff\n{text}{fence}\n\n</details>")
        } else {
            writeln!(out, "\n{fence}diff\n{text}{fence}")
        }
    }
}

pub fn code(text: &str) -> String {
    let text = clipped(text, LONGEST_LINE);
    let ticks = backticks_around(&text, 1);
    let space = if text.contains('`') { " " } else { "" };
    format!("{ticks}{space}{}{space}{ticks}", escape_controls(&text))
}

fn backticks_around(text: &str, least: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest + 1))
}
