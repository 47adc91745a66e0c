//! `overlens build`.

use std::ffi::OsString;
use std::fs;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use clap::ValueEnum;
use rayon::prelude::*;

use super::flags::RenderFlags;
use super::output::stderr;
use super::report::{Exit, Failure, Outcome, output_of, write_problem};
use super::threads::GrowingPool;
use crate::objects::{Id, Object};
use crate::render::Output;
use crate::template::Chance;
use crate::trace::{Cancel, Code, Problem, Severity};
use crate::yaml::{emit, emit_all, to_json};

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    Yaml,
    Json,
}

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// A folder, a file, ENTRY:NAME, DIR:@RENDERER, or - for standard input
    #[arg(default_value = ".")]
    target: String,
    /// Write to this file; to an existing folder, write a file per object
    #[arg(short, long, value_name = "PATH")]
    output: Option<OsString>,
    /// json prints one array of objects
    #[arg(long, value_enum, default_value_t = Format::Yaml)]
    format: Format,
    /// Print only what these templates of the chart print
    #[arg(short, long, value_name = "TEMPLATE", help_heading = super::helm_flags::HELM)]
    show_only: Vec<String>,
    #[command(flatten)]
    flags: RenderFlags,
}

pub fn run(args: Args) -> Outcome {
    let files = GrowingPool::new();
    let (mut session, target) = args.flags.open(&args.target)?;
    session.flags.chart.show_only = args.show_only;
    session.flags.kustomize.refuses_charts = !session.flags.kustomize.enable_helm && !args.flags.allow_exec;
    session.flags.kustomize.helm.chance = Chance::Real;
    session.stdin.iter().for_each(|stdin| files.count(stdin));
    let render = session.render(&files, &target, &Cancel::default());
    let output = output_of(&render, args.flags.reveal)?;

    let mut stderr = stderr();
    for setting in &output.settings_used {
        writeln!(stderr, "note: {setting} changes this output; --no-settings ignores it")?;
    }
    for finding in &output.findings {
        write_problem(&mut stderr, finding, Some(&render.reads), args.flags.reveal)?;
    }
    if output.findings.iter().any(|finding| finding.severity == Severity::Error) {
        return Ok(Exit::Failed);
    }

    match args.output.as_deref().filter(|path| !path.is_empty()).map(Path::new) {
        None => write_stream(io::stdout().lock(), output, args.format)?,
        Some(dir) if dir.is_dir() && args.format == Format::Json => {
            return Err(Failure::Usage("--format json writes one file, and -o names a folder".into()));
        }
        Some(dir) if dir.is_dir() => write_folder(dir, &output.objects)?,
        Some(file) => fs::File::create(file)
            .and_then(|opened| write_stream(opened, output, args.format))
            .map_err(|error| cannot_write(file, &error))?,
    }
    // Freeing a large build node by node takes a good part of the time that building it took.
    std::mem::forget((render, session, files));
    Ok(Exit::Fine)
}

fn write_stream(out: impl Write, output: &Output, format: Format) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, out);
    match (format, &output.verbatim) {
        (Format::Json, _) => {
            let objects: Vec<_> =
                output.objects.par_iter().with_max_len(1).map(|object| to_json(object.root())).collect();
            serde_json::to_writer_pretty(&mut out, &objects)?;
            writeln!(out)?;
        }
        (Format::Yaml, Some(bytes)) => out.write_all(bytes)?,
        (Format::Yaml, None) => write_documents(&mut out, &output.objects)?,
    }
    out.flush()
}

/// One batch is written while the next is printed, so that the whole text is never in memory.
fn write_documents(out: &mut impl Write, objects: &[Object]) -> io::Result<()> {
    const BATCHES: usize = 32;
    let mut batches = objects.chunks(objects.len().div_ceil(BATCHES).max(BATCHES));
    let print = |batch: Option<&[Object]>| emit_all(batch.unwrap_or_default().par_iter().map(Object::root));
    let mut ready = print(batches.next());
    let mut divider = "";
    while !ready.is_empty() {
        let documents = std::mem::take(&mut ready);
        rayon::in_place_scope(|scope| {
            scope.spawn(|_| ready = print(batches.next()));
            documents
                .iter()
                .try_for_each(|document| write!(out, "{}{document}", std::mem::replace(&mut divider, "---\n")))
        })?;
    }
    Ok(())
}

/// Kustomize's names: `apps_v1_deployment_web.yaml`, with the namespace in front if the build has several.
fn write_folder(dir: &Path, objects: &[Object]) -> Result<(), Problem> {
    let mut scopes = objects.iter().map(|object| object.id().scope()).filter(|scope| *scope != Id::CLUSTER);
    let several = scopes.next().is_some_and(|first| scopes.any(|scope| scope != first));
    for object in objects {
        let id = object.id();
        let namespace = if several && !id.cluster_scoped { id.scope() } else { "" };
        let parts = [namespace, &id.gvk.group, &id.gvk.version, &id.gvk.kind, &id.name];
        let name =
            parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("_").to_lowercase() + ".yaml";
        if name.contains(std::path::is_separator) {
            return Err(Problem::error(Code::Output, format!("{id} cannot have a file: its name holds a slash"))
                .at(object.place())
                .hint("write to one file instead of a folder"));
        }
        let path = dir.join(name);
        fs::write(&path, emit(object.root())).map_err(|error| cannot_write(&path, &error))?;
    }
    Ok(())
}

fn cannot_write(path: &Path, error: &io::Error) -> Problem {
    let reason = match error.kind() {
        io::ErrorKind::NotFound => "there is no such folder".into(),
        kind => kind.to_string(),
    };
    Problem::error(Code::Output, format!("cannot write {}: {reason}", path.display()))
        .hint("check that its folder exists and is writable")
}
