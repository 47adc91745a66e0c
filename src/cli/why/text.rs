//! `overlens why`, for reading.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use unicode_width::UnicodeWidthStr;

use super::{DEEPEST_SOURCE, Subject, leaves};
use crate::cli::report::{BOLD, DIM, PLACE, clipped, escaped, write_excerpt};
use crate::diff::Change;
use crate::diff::view::{Body, brief, text_changes};
use crate::explain::{Excerpts, Explainer, History, LayerNames, ReferrerIndex, WhyStep};
use crate::objects::Object;
use crate::trace::{Action, Place};
use crate::yaml::{FieldPath, inline};

const LAYER: Style = AnsiColor::Magenta.on_default();
const WINNER: Style = AnsiColor::Green.on_default().bold();
/// The most characters of a value in a table, and in a heading of its own.
const SHORT_VALUE: usize = 72;
const LONG_VALUE: usize = 400;

struct Printer<'a, W> {
    out: W,
    explainer: Explainer<'a>,
    referrers: ReferrerIndex,
}

pub(super) fn write(out: impl Write, explainer: Explainer, excerpts: &Excerpts, subject: &Subject) -> io::Result<()> {
    let mut printer = Printer { out, explainer, referrers: ReferrerIndex::default() };
    match subject {
        Subject::Everything => {
            for (index, object) in explainer.output.objects.iter().enumerate() {
                writeln!(printer.out, "{}{BOLD}{}{BOLD:#}", if index > 0 { "\n" } else { "" }, escaped(object.id()))?;
                printer.fields(object, &FieldPath::default())?;
            }
        }
        Subject::Object(object) => printer.object(object)?,
        Subject::Branch(object, history) => {
            writeln!(printer.out, "{}  {BOLD}{}{BOLD:#}\n", escaped(&history.object), escaped(&history.field))?;
            printer.table(&history.steps, &LayerNames::of(object), 0, Marks::None)?;
            printer.conditions(history)?;
            printer.heading("Fields")?;
            printer.fields(object, &history.field)?;
        }
        Subject::Single(object, history) => printer.single(object, history, excerpts)?,
    }
    printer.out.flush()
}

#[derive(Clone, Copy, PartialEq)]
enum Marks {
    None,
    /// Points at the last step, and follows sources: this many have been followed to get here.
    Winner(usize),
}

impl<W: Write> Printer<'_, W> {
    fn single(&mut self, object: &Object, history: &History, excerpts: &Excerpts) -> io::Result<()> {
        let gap = if history.field.0.is_empty() { "" } else { "  " };
        writeln!(self.out, "{}{gap}{}\n", escaped(&history.object), title(history, LONG_VALUE))?;
        self.table(&history.steps, &LayerNames::of(object), 0, Marks::Winner(0))?;
        self.conditions(history)?;
        let place = history.steps.last().and_then(|step| step.place);
        let Some((place, mut excerpt)) = place.and_then(|place| Some((place, excerpts.around(place, 2, 1)?))) else {
            return Ok(());
        };
        let width = (excerpt.line + 1).to_string().len() + 2;
        writeln!(self.out, "\n{:width$} {DIM}┌─{DIM:#} {PLACE}{}{PLACE:#}", "", escaped(place))?;
        let below = excerpt.lines.split_off(excerpt.lines.partition_point(|(number, _)| *number <= excerpt.line));
        write_excerpt(&mut self.out, &excerpt, width)?;
        if let Some(caret) = excerpt.caret {
            writeln!(self.out, "{:width$} {DIM}│{DIM:#} {:caret$}{WINNER}^{WINNER:#}", "", "")?;
        }
        excerpt.lines = below;
        write_excerpt(&mut self.out, &excerpt, width)
    }

    fn object(&mut self, object: &Object) -> io::Result<()> {
        let biography = self.explainer.biography(object);
        let layers = LayerNames::of(object);
        writeln!(self.out, "{BOLD}{}{BOLD:#}\n", escaped(object.id()))?;
        self.table(&biography.steps, &layers, 0, Marks::None)?;
        if let Ok(whole) = self.explainer.field(object, &FieldPath::default()) {
            self.conditions(&whole)?;
        }
        if biography.names.len() > 1 {
            self.heading("Names")?;
            self.table(&biography.names, &layers, 0, Marks::None)?;
        }
        let referrers = self.explainer.referrers(object, &self.referrers);
        if !referrers.is_empty() {
            self.heading("Referred to by")?;
        }
        for referrer in referrers {
            let object = escaped(referrer.object.label());
            let field = escaped(&referrer.field);
            let how = if referrer.action == Action::NameReference { "by name" } else { referrer.action.name() };
            writeln!(
                self.out,
                "  {object}  {field}  {DIM}{how}{DIM:#}  {PLACE}{}{PLACE:#}",
                place_text(referrer.place)
            )?;
        }
        self.heading("Fields")?;
        self.fields(object, &FieldPath::default())
    }

    fn conditions(&mut self, history: &History) -> io::Result<()> {
        for (index, condition) in history.conditions().into_iter().enumerate() {
            writeln!(
                self.out,
                "  {DIM}{}{DIM:#} {}",
                if index == 0 { "present because" } else { "            and" },
                escaped(condition)
            )?;
        }
        Ok(())
    }

    fn heading(&mut self, text: &str) -> io::Result<()> {
        writeln!(self.out, "\n{BOLD}{text}{BOLD:#}")
    }

    /// A field that was only defined takes one line.
    fn fields(&mut self, object: &Object, under: &FieldPath) -> io::Result<()> {
        let layers = LayerNames::of(object);
        for history in
            [leaves(self.explainer, object, under), self.explainer.removed_fields(object, under)].iter().flatten()
        {
            write!(self.out, "  {}", title(history, SHORT_VALUE))?;
            match &history.steps[..] {
                [only] if matches!(only.action, Action::Defined | Action::Template) && only.sources.is_empty() => {
                    writeln!(self.out, "  {PLACE}{}{PLACE:#}", place_text(only.place))?
                }
                steps => {
                    writeln!(self.out)?;
                    self.table(steps, &layers, 4, Marks::Winner(0))?;
                }
            }
        }
        Ok(())
    }

    /// A row for each step: the action, the layer, the place, and the value that it left.
    fn table(&mut self, steps: &[WhyStep], layers: &LayerNames, indent: usize, marks: Marks) -> io::Result<()> {
        let layer = |step: &WhyStep| step.layer.map(|layer| escaped(layers.name(layer))).unwrap_or_default();
        let rows: Vec<_> = steps.iter().map(|step| [step.word().into(), layer(step), place_text(step.place)]).collect();
        let widths = [0, 1, 2].map(|column| rows.iter().map(|row| row[column].width()).max().unwrap_or(0));
        for (index, (step, row)) in steps.iter().zip(&rows).enumerate() {
            let wins = marks == Marks::Winner(0) && index + 1 == steps.len();
            let styles = match (step.shadowed, wins) {
                (true, _) => [DIM; 4],
                (false, true) => [WINNER, LAYER, PLACE, BOLD],
                (false, false) => [Style::new(), LAYER, PLACE, Style::new()],
            };
            write!(self.out, "{:indent$}{WINNER}{}{WINNER:#}", "", if wins { "▶" } else { " " })?;
            let value = clipped(&step.after.as_ref().map_or_else(|| step.outcome(), brief), SHORT_VALUE);
            let notes = notes(step);
            for (column, (text, style)) in row.iter().zip(styles).enumerate() {
                let ends_line = column == 2 && value.is_empty() && notes.is_empty();
                let padding = if ends_line { 0 } else { widths[column] - text.width() + 1 };
                write!(self.out, " {style}{text}{style:#}{:padding$}", "")?;
            }
            let style = styles[3];
            let gap = if value.is_empty() { "" } else { " " };
            writeln!(self.out, "{gap}{style}{value}{style:#}{DIM}{notes}{DIM:#}")?;
            if let Some(entry) = step.entry.filter(|_| !stands_in_its_entry(step)) {
                let margin = indent + widths[0] + widths[1] + 6;
                let style = styles[2];
                let via = "via ";
                writeln!(self.out, "{DIM}{via:>margin$}{DIM:#}{style}{}{style:#}", escaped(entry))?;
            }
            for line in text_changes(step.before.as_ref(), step.after.as_ref()) {
                let Body::Across(text) = line.body else { continue };
                let style = match text.sign {
                    Some(Change::Added) => AnsiColor::Green.on_default(),
                    Some(_) => AnsiColor::Red.on_default(),
                    None => DIM,
                };
                let words: String = text.pieces.iter().map(|piece| piece.text.as_str()).collect();
                writeln!(
                    self.out,
                    "{:indent$}    {style}{}{}{style:#}",
                    "",
                    text.margin().text,
                    clipped(&words, LONG_VALUE)
                )?;
            }
            if let Marks::Winner(depth) = marks {
                self.sources(step, indent + 4, depth)?;
            }
        }
        Ok(())
    }

    fn sources(&mut self, step: &WhyStep, indent: usize, depth: usize) -> io::Result<()> {
        for link in &step.sources {
            writeln!(self.out, "{:indent$}{DIM}from{DIM:#} {}  {}", "", escaped(link.object()), escaped(link.field()))?;
            if depth < DEEPEST_SOURCE && !step.shadowed {
                let layers = self.explainer.owner(link).map(LayerNames::of).unwrap_or_default();
                self.table(&self.explainer.follow(link).steps, &layers, indent, Marks::Winner(depth + 1))?;
            }
        }
        Ok(())
    }
}

fn title(history: &History, longest: usize) -> String {
    let field = escaped(&history.field);
    match &history.value {
        Some(value) => format!("{field} = {BOLD}{}{BOLD:#}", clipped(&inline(value), longest)),
        None => format!("{field} {BOLD}was removed{BOLD:#}"),
    }
}

/// Whether the entry is only the first line of the few that hold the value, and so tells nothing more.
fn stands_in_its_entry(step: &WhyStep) -> bool {
    let is_setting = matches!(
        step.action,
        Action::Image | Action::Label | Action::Annotation | Action::Replicas | Action::Generated
    );
    is_setting && step.entry.map(|entry| entry.file) == step.place.map(|place| place.file)
}

fn place_text(place: Option<Place>) -> String {
    place.map_or_else(|| "(place unknown)".into(), escaped)
}

/// In words, since dimming does not survive a pipe.
fn notes(step: &WhyStep) -> String {
    let remover = step.removed.then(|| match step.action {
        Action::MergePatch => "by a patch".into(),
        action => format!("by {}", action.name()),
    });
    let notes: Vec<String> = [
        remover,
        (!step.detail.is_empty() && step.sources.iter().all(|link| link.object() != step.detail))
            .then(|| clipped(&step.detail, SHORT_VALUE)),
        (!step.changed).then(|| "no change".into()),
        (step.shadowed && !step.removed).then(|| "shadowed".into()),
    ]
    .into_iter()
    .flatten()
    .collect();
    if notes.is_empty() { String::new() } else { format!("  ({})", notes.join(", ")) }
}
