//! `overlens matrix`.

use std::io::{self, IsTerminal, Write};

use indexmap::IndexSet;
use serde_json::{Value, json};

use super::{LONGEST_VALUE, column_widths, note_unrendered, write_table};
use crate::cli::diff::markdown;
use crate::cli::flags::{RenderFlags, parse_field, parse_target};
use crate::cli::output::{stderr, stdout};
use crate::cli::report::{BOLD, Failure, Outcome, clipped, escaped, write_notes};
use crate::explain::across::{Cell, Filter, Matrix, MatrixRow};
use crate::explain::{Explainer, Found, full_field};
use crate::files::{Cached, Disk};
use crate::objects::Object;
use crate::render::{Render, Session, Target};
use crate::trace::{Code, Place, Problem, Result, count};
use crate::workspace::{Survey, baseless_beside, columns, deployed, map, render_all, siblings, survey};
use crate::yaml::{FieldPath, to_json};

/// The width of a table that goes to a file or a pipe.
const DEFAULT_WIDTH: usize = 200;
/// With more columns than this, Markdown lists the targets of each value instead.
const MOST_MARKDOWN_COLUMNS: usize = 8;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Markdown,
}

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// A folder of targets, several targets, or one target to compare with its siblings
    #[arg(value_name = "DIR|TARGET", default_value = ".")]
    targets: Vec<String>,
    /// Only this object, by its rendered or its original name
    #[arg(long, value_name = "KIND/NAME")]
    object: Option<String>,
    /// Only this field, and those below it
    #[arg(long)]
    field: Option<String>,
    /// Also the differences that a prefix, a namespace or a hash alone explains
    #[arg(long)]
    all: bool,
    /// markdown suits a pull request or a wiki
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    #[command(flatten)]
    flags: RenderFlags,
}

pub fn run(args: Args) -> Outcome {
    let field = args.field.as_deref().map(parse_field).transpose()?.unwrap_or_default();
    let (session, first) = args.flags.open(&args.targets[0])?;
    let others = args.targets[1..].iter().map(|text| parse_target(text)).collect::<Result<Vec<_>>>()?;
    let Survey { graph, renders } = compared(&session, first, others);
    let mut shown = Vec::from_iter(&renders);
    if args.targets.len() == 1 && deployed(&graph, &shown).len() > 1 {
        shown = deployed(&graph, &shown);
    }
    if shown.len() < 2 {
        let problem =
            Problem::error(Code::UnknownTarget, format!("there is nothing to compare {} with", args.targets[0]));
        return Err(problem.hint("name a folder of overlays, or two targets; `overlens tree` lists them").into());
    }
    let field = spelled_out(field, args.object.as_deref(), &shown);
    let objects = args.object.as_deref().map(|name| named(name, &field, &shown)).transpose()?;
    let all_objects = || shown.iter().flat_map(|render| &render.outcome).flat_map(|output| &output.objects);
    let failed = shown.iter().filter(|render| render.outcome.is_err()).count();
    if objects.is_none() && failed == 0 && all_objects().all(|object| field.find(object.root()).is_none()) {
        write_notes(&mut stderr(), args.field.iter().map(|field| format!("no object has a field {field}")))?;
    }
    let columns = columns(&graph, &shown);
    let matrix = Matrix::new(&columns, &Filter { objects, field, all: args.all, reveal: args.flags.reveal });

    let outputs = shown.iter().flat_map(|render| &render.outcome);
    let unknown_inputs = IndexSet::<_>::from_iter(outputs.flat_map(|own| &own.unknown_inputs).map(|own| &own.name));
    let unknown_value = unknown_inputs.first().map(|first| match unknown_inputs.len() {
        1 => format!("{first} is unknown, and may differ"),
        all => format!("{all} values are unknown and may differ, such as {first}"),
    });
    let unrendered = (failed > 0).then(|| format!("{} did not render, and may differ", count(failed, "target")));
    let unknown = unrendered.or(unknown_value.clone());
    let mut out = stdout();
    match args.format {
        Format::Json => writeln!(out, "{:#}", Value::from_iter(matrix.rows.iter().map(row_json)))?,
        _ if matrix.rows.is_empty() => {
            let so_far = unknown.map(|unknown| format!(" so far: {unknown}")).unwrap_or_default();
            writeln!(out, "no differences between {}{so_far}", escaped(matrix.columns.join(", ")))?
        }
        Format::Text => write_text(&mut out, &matrix)?,
        Format::Markdown => {
            write_markdown(&mut out, &matrix)?;
            unknown.map_or(Ok(()), |unknown| writeln!(out, "\n{unknown}."))?
        }
    }
    out.flush()?;
    if !matrix.rows.is_empty() || failed > 0 || matches!(args.format, Format::Json) {
        write_notes(&mut stderr(), unknown_value)?;
    }
    if matrix.hidden > 0 {
        let hidden = count(matrix.hidden, "field");
        write_notes(
            &mut stderr(),
            [format!("--all adds {hidden} where only a prefix, a namespace or a hash differs")],
        )?;
    }
    let exit = note_unrendered(&shown)?;
    // Freeing every render node by node takes a good part of the time that rendering took.
    std::mem::forget((renders, session));
    Ok(exit)
}

fn compared(session: &Session, first: Target, others: Vec<Target>) -> Survey {
    let files = Cached::new(Disk);
    if others.is_empty() {
        let inside = survey(session, &files, &first);
        if inside.renders.len() > 1 {
            return inside;
        }
    }
    let graph = map(session, &files, &Target::at(&session.root));
    if !others.is_empty() {
        return Survey { renders: render_all(session, &files, &[vec![first], others].concat()), graph: graph.into() };
    }
    let mut renders = render_all(session, &files, &baseless_beside(&graph, &first));
    renders.retain(|render| render.outcome.is_err());
    renders.extend(render_all(session, &files, &siblings(&graph, &first)));
    renders.sort_by(|a, b| a.target.cmp(&b.target));
    Survey { graph: graph.into(), renders }
}

/// The field that a short one means in the first object that has it, among all or among those of this name.
fn spelled_out(typed: FieldPath, name: Option<&str>, renders: &[&Render]) -> FieldPath {
    let mut objects = Vec::new();
    for output in renders.iter().flat_map(|render| &render.outcome) {
        match name {
            Some(name) => objects.extend(Explainer::new(output, false).find(name).map(Found::object)),
            None => objects.extend(&output.objects),
        }
    }
    if objects.iter().any(|object| typed.find(object.root()).is_some()) {
        return typed;
    }
    let in_object =
        |object: &Object| Some(full_field(&typed, object.root())).filter(|full| full.find(object.root()).is_some());
    objects.into_iter().find_map(in_object).unwrap_or(typed)
}

/// The object of that name in each target that has one.
fn named(name: &str, field: &FieldPath, renders: &[&Render]) -> Result<Vec<Object>, Failure> {
    let explainers = renders.iter().filter_map(|render| Some(Explainer::new(render.outcome.as_ref().ok()?, false)));
    let mut objects = Vec::new();
    let mut miss = None;
    for explainer in explainers {
        match explainer.find(name).and_then(|found| explainer.field(found.object(), field).map(|_| found)) {
            Ok(found) => objects.push(found.object().clone()),
            Err(problem) if problem.code == Code::AmbiguousObject => return Err(problem.into()),
            Err(problem) if problem.code == Code::NoSuchObject => miss = miss.or(Some(problem)),
            Err(problem) => miss = Some(problem),
        }
    }
    miss.filter(|_| objects.is_empty()).map_or(Ok(objects), |problem| Err(problem.into()))
}

fn row_json(row: &MatrixRow) -> Value {
    let cell = |cell: &Cell| {
        json!({
            "target": cell.target.to_string(),
            "value": cell.value.as_ref().map(to_json),
            "file": cell.place.map(|place| place.file.to_string()),
            "line": cell.place.and_then(Place::known_line),
            "object": cell.object.as_ref().map(|id| id.label().to_string()),
            "local": cell.is_local,
            "group": cell.group,
        })
    };
    let field = row.field.as_ref().map(ToString::to_string);
    json!({"object": row.object.as_str(), "field": field, "values": Value::from_iter(row.cells.iter().map(cell))})
}

fn write_text(out: &mut impl Write, matrix: &Matrix) -> io::Result<()> {
    let heading = ["", ""].into_iter().map(String::from).chain(matrix.columns.iter().map(escaped));
    let mut table = vec![Vec::from_iter(heading)];
    for rows in matrix.rows.chunk_by(|a, b| a.object == b.object) {
        for (index, row) in rows.iter().enumerate() {
            let object = if index == 0 { escaped(&row.object) } else { String::new() };
            let values = (0..row.cells.len()).map(|column| clipped(&row.text(column), LONGEST_VALUE));
            table.push([object, escaped(row.short_field())].into_iter().chain(values).collect());
        }
    }
    let terminal = io::stdout().is_terminal().then(crossterm::terminal::size).and_then(Result::ok);
    let room = terminal.map_or(DEFAULT_WIDTH, |(columns, _)| columns.into());
    if column_widths(&table).iter().map(|width| width + 2).sum::<usize>() <= room + 2 {
        return write_table(out, "", &table);
    }
    for row in &matrix.rows {
        writeln!(out, "{BOLD}{}{BOLD:#}  {}", escaped(&row.object), escaped(row.short_field()))?;
        let line =
            |group: &Vec<usize>| vec![clipped(&row.text(group[0]), 2 * LONGEST_VALUE), escaped(matrix.holders(group))];
        write_table(out, "    ", &Vec::from_iter(row.groups().iter().map(line)))?;
    }
    Ok(())
}

fn write_markdown(out: &mut impl Write, matrix: &Matrix) -> io::Result<()> {
    let code = |text: &str| if text.is_empty() { String::new() } else { markdown::code(text).replace('|', "\\|") };
    let is_wide = matrix.columns.len() > MOST_MARKDOWN_COLUMNS;
    let titles = if is_wide {
        vec!["Value".into(), "Targets".into()]
    } else {
        Vec::from_iter(matrix.columns.iter().map(|name| code(name)))
    };
    writeln!(out, "| Object | Field | {} |\n|{}", titles.join(" | "), " --- |".repeat(titles.len() + 2))?;
    for row in &matrix.rows {
        let start = format!("| {} | {} |", code(&row.object), code(&row.short_field()));
        let value = |column: usize| {
            let text = code(&clipped(&row.text(column), 2 * LONGEST_VALUE));
            if row.is_odd(column) { format!("**{text}**") } else { text }
        };
        if !is_wide {
            writeln!(out, "{start} {} |", Vec::from_iter((0..row.cells.len()).map(value)).join(" | "))?;
        }
        for group in row.groups().iter().filter(|_| is_wide) {
            writeln!(out, "{start} {} | {} |", value(group[0]), code(&matrix.holders(group)))?;
        }
    }
    Ok(())
}
