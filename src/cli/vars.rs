//! `overlens vars`.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use clap::ValueEnum;
use serde_json::{Value as Json, json};

use super::flags::{Format, RenderFlags};
use super::output::{stderr, stdout};
use super::report::{
    BOLD, DIM, Exit, Failure, Outcome, PLACE, clipped, escaped, output_with_unknowns, write_problem_with,
};
use crate::explain::variables::{Form, Variables, emit_sections};
use crate::explain::{Excerpts, Explainer, WhyStep};
use crate::files::Disk;
use crate::trace::{Cancel, Place};
use crate::vars::{Status, Use, Variable};
use crate::yaml::{Source, inline, to_json};

/// A longer value is clipped in text; JSON has all of it.
const LONGEST_VALUE: usize = 200;

#[derive(Clone, Copy, ValueEnum)]
enum Emit {
    /// The vars and varReference sections
    Vars,
    /// The replacements section
    Replacements,
}

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// A folder, a file, ENTRY:NAME, DIR:@RENDERER, or - for standard input
    #[arg(default_value = ".")]
    target: String,
    /// Print the sections with which stock kustomize gives what --auto-vars gives
    #[arg(long, value_enum, value_name = "FORM", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "vars")]
    emit: Option<Emit>,
    /// json prints one array of variables
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    #[command(flatten)]
    flags: RenderFlags,
}

pub fn run(args: Args) -> Outcome {
    if args.emit.is_some() && args.format == Format::Json {
        return Err(Failure::Usage("--emit prints YAML for a kustomization, so it takes no --format json".into()));
    }
    let (mut session, target) = args.flags.open(&args.target)?;
    session.flags.kustomize.auto_vars |= args.emit.is_some();
    let render = session.render(&Disk, &target, &Cancel::default());
    let output = output_with_unknowns(&render, args.flags.reveal)?;
    let reveal = args.flags.reveal;

    if let Some(form) = args.emit {
        let form = match form {
            Emit::Vars => Form::Vars,
            Emit::Replacements => Form::Replacements,
        };
        let sections = emit_sections(&session, &Disk, &target, output, form)?;
        let excerpts = Excerpts::new(&render, reveal);
        for warning in &sections.warnings {
            write_problem_with(&mut stderr(), warning, &excerpts)?;
        }
        let mut out = stdout();
        out.write_all(sections.text.as_bytes())?;
        out.flush()?;
        return Ok(Exit::Fine);
    }

    let variables = Variables::of(output, reveal).list;
    let explainer = Explainer::new(output, reveal);
    let history = |source: &Source| explainer.follow(&source.clone().into()).steps;
    let mut out = stdout();
    if args.format == Format::Json {
        let elements: Vec<_> = variables.iter().map(|variable| element(variable, &history)).collect();
        serde_json::to_writer_pretty(&mut out, &elements).map_err(io::Error::from)?;
        writeln!(out)?;
    } else if variables.is_empty() {
        writeln!(stderr(), "{} has no variables", escaped(&target))?;
    } else {
        for (index, variable) in variables.iter().enumerate() {
            out.write_all(if index > 0 { b"\n" } else { b"" })?;
            write_variable(&mut out, variable, &history)?;
        }
    }
    out.flush()?;
    Ok(Exit::Fine)
}

type History<'a> = dyn Fn(&Source) -> Vec<WhyStep> + 'a;

fn write_variable(out: &mut impl Write, variable: &Variable, history: &History) -> io::Result<()> {
    let style = match variable.status {
        Status::Resolved | Status::Unknown => Style::new().dimmed(),
        Status::Unused | Status::Undefined | Status::Uncovered => AnsiColor::Yellow.on_default(),
    };
    let default = if variable.is_default { " (default)" } else { "" };
    let value = variable.value.as_ref().map(|value| format!(" = {}{default}", clipped(&inline(value), LONGEST_VALUE)));
    let name = escaped(&variable.name);
    let kind = variable.kind.name();
    let status = variable.status.name();
    writeln!(out, "{BOLD}{name}{BOLD:#}{}  {style}({kind}, {status}){style:#}", value.unwrap_or_default())?;

    let mut row = |label: &str, text: String| writeln!(out, "  {DIM}{label:<8}{DIM:#}  {text}");
    let place = |place: Option<Place>| match place {
        Some(place) => format!("{PLACE}{}{PLACE:#}", escaped(place)),
        None => "(place unknown)".to_owned(),
    };
    let field = |source: &Source| escaped(format_args!("{}  {}", source.object, source.field));
    if variable.declared.is_some() {
        row("declared", place(variable.declared))?;
    }
    if let Some(source) = &variable.source {
        row("source", field(source))?;
        let steps = history(source);
        let width = steps.iter().map(|step| step.word().len()).max().unwrap_or(0);
        for step in steps {
            let outcome = clipped(&step.outcome(), LONGEST_VALUE);
            row("", format!("  {:<width$}  {}  {outcome}", step.word(), place(step.place)))?;
        }
    }
    for (at, source) in &variable.hidden {
        row("hides", [place(*at)].into_iter().chain(source.as_ref().map(field)).collect::<Vec<_>>().join("  "))?;
    }
    for (index, usage) in variable.uses.iter().enumerate() {
        let via = usage.via.map(|via| format!("  {DIM}via{DIM:#} {}", place(Some(via)))).unwrap_or_default();
        let field = escaped(format_args!("{}  {}", usage.object, usage.field));
        row(if index == 0 { "used" } else { "" }, format!("{field}  {}{via}", place(usage.at)))?;
        if let Some(why) = &usage.left_literal {
            row("", format!("  {style}left as written: {}{style:#}", escaped(why)))?;
        }
    }
    variable.note.iter().try_for_each(|note| row("note", escaped(note)))
}

fn element(variable: &Variable, history: &History) -> Json {
    let source = |source: &Source| {
        let step = |step: &WhyStep| {
            let [before, after] = [&step.before, &step.after].map(|value| value.as_ref().map(to_json));
            placed(json!({"action": step.word(), "before": before, "after": after}), step.place)
        };
        let steps: Vec<_> = history(source).iter().map(step).collect();
        let field = source.field.to_string();
        placed(json!({"object": source.object.as_str(), "field": field, "steps": steps}), source.node.at)
    };
    let place = |at: Option<Place>| at.map(|at| placed(json!({}), Some(at)));
    let usage = |usage: &Use| {
        let object = usage.object.label().to_string();
        let field = usage.field.to_string();
        let namespace = Some(usage.object.namespace.as_str()).filter(|namespace| !namespace.is_empty());
        let via = place(usage.via);
        let literal = &usage.left_literal;
        placed(
            json!({"object": object, "namespace": namespace, "field": field, "via": via, "literal": literal}),
            usage.at,
        )
    };
    let hides =
        variable.hidden.iter().map(|(at, from)| json!({"declared": place(*at), "source": from.as_ref().map(source)}));
    json!({
        "name": variable.name,
        "kind": variable.kind.name(),
        "status": variable.status.name(),
        "value": variable.value.as_ref().map(to_json),
        "default": variable.is_default,
        "declared": place(variable.declared),
        "source": variable.source.as_ref().map(source),
        "uses": variable.uses.iter().map(usage).collect::<Vec<_>>(),
        "hides": hides.collect::<Vec<_>>(),
        "note": variable.note,
    })
}

fn placed(mut object: Json, at: Option<Place>) -> Json {
    object["file"] = json!(at.map(|at| at.file.to_string()));
    object["line"] = json!(at.and_then(Place::known_line));
    object["column"] = json!(at.and_then(Place::known_column));
    object
}
