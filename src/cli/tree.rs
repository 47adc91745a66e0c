//! `overlens tree`.

use std::io::{self, Write};

use anstyle::Style;
use rustc_hash::FxHashSet;
use serde_json::{Value, json};

use super::flags::{Format, RenderFlags};
use super::output::{stderr, stdout};
use super::report::{Exit, Outcome};
use crate::files::{Cached, Disk};
use crate::render::{Edge, Outline, Relation};
use crate::trace::escape_controls;
use crate::workspace::{Direction, Fold, Graph, Row, Tree, map};

const FAINT: Style = Style::new().dimmed();

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// Show the targets in this folder, and what they are built from
    #[arg(default_value = ".")]
    dir: String,
    /// Turn the tree over: from each overlay down to what it is built from
    #[arg(long)]
    built_from: bool,
    /// json prints one array of targets, each with its links in both directions
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    #[command(flatten)]
    flags: RenderFlags,
}

pub fn run(args: Args) -> Outcome {
    let (session, scope) = args.flags.open(&args.dir)?;
    let graph = map(&session, &Cached::new(Disk), &scope);
    if graph.outlines().is_empty() {
        let mut stderr = stderr();
        writeln!(stderr, "note: there are no targets in {}", escape_controls(&scope.to_string()))?;
        writeln!(stderr, "  hint: overlens looks for kustomizations, Flux clusters, jsonnet files and manifests")?;
    }
    let mut out = stdout();
    match args.format {
        Format::Text => {
            let direction = if args.built_from { Direction::BuiltFrom } else { Direction::UsedBy };
            let mut unfolded = FxHashSet::default();
            for row in &Tree::unfolded(&graph, direction) {
                unfolded.extend(row.target().filter(|_| row.fold == Fold::Open));
                let is_above = row.target().is_some_and(|target| unfolded.contains(target));
                write_row(&mut out, &graph, row, if is_above { "see above" } else { "see below" })?;
            }
        }
        Format::Json => {
            let targets: Value = graph.outlines().iter().map(|outline| to_json(&graph, outline)).collect();
            writeln!(out, "{targets:#}")?;
        }
    }
    out.flush()?;
    Ok(Exit::Fine)
}

/// `elsewhere` says where the rows below a closed one are.
fn write_row(out: &mut impl Write, graph: &Graph, row: &Row, elsewhere: &str) -> io::Result<()> {
    let Some(outline) = row.target().and_then(|target| graph.get(target)) else { return Ok(()) };
    let remarks = [
        if outline.is_kustomization() { "" } else { outline.tool },
        &outline.note,
        if row.is_part && row.parent.is_none() && !row.is_repeat && outline.note.is_empty() { "unused" } else { "" },
        if row.is_cycle { "cycle" } else { "" },
        if row.fold == Fold::Closed { elsewhere } else { "" },
    ];
    let remarks = remarks.into_iter().filter(|remark| !remark.is_empty()).collect::<Vec<_>>().join(", ");
    let guide = &row.guide;
    let plus = if row.is_part { "+ " } else { "" };
    write!(out, "{FAINT}{guide}{plus}{FAINT:#}{}", escape_controls(&outline.target.to_string()))?;
    if !remarks.is_empty() {
        write!(out, "  {FAINT}({}){FAINT:#}", escape_controls(&remarks))?;
    }
    writeln!(out)
}

fn to_json(graph: &Graph, outline: &Outline) -> Value {
    let source = |Edge { target, relation, at }: &Edge| {
        json!({
            "target": target.to_string(),
            "relation": match relation {
                Relation::Base => "base",
                Relation::Component => "component",
                Relation::Import => "import",
                Relation::Stage => "stage",
                Relation::DeployedBy => "deployed-by",
                Relation::Source => "source",
            },
            "file": at.map(|at| at.file.to_string()),
            "line": at.and_then(|at| at.known_line()),
        })
    };
    json!({
        "target": outline.target.to_string(),
        "tool": outline.tool,
        "part": outline.is_part,
        "note": (!outline.note.is_empty()).then_some(&outline.note),
        "sources": outline.built_from.iter().map(source).collect::<Value>(),
        "users": graph.users(&outline.target).map(|user| user.target.to_string()).collect::<Value>(),
    })
}
