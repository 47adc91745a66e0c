//! `overlens check`.

use std::io::{self, Write};
use std::path::Path;

use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::{Value, json};

use super::annotations;
use super::flags::RenderFlags;
use super::output::{stderr, stdout};
use super::report::{BOLD, DIM, Exit, Outcome, escaped, write_notes, write_problem_with};
use crate::check::{self, Finding, Inspection, Options, Repository, Version};
use crate::explain::Excerpts;
use crate::files::{Cached, Disk, Files, Reader, Revision};
use crate::render::{Relation, Render, Session, StatusCounts, Target};
use crate::trace::{Code, Place, Severity, count};
use crate::workspace::{Graph, Survey, render_all, survey};

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Github,
    Sarif,
}

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// Check every target in this folder, or this one target
    #[arg(default_value = ".")]
    dir: String,
    /// Fail on warnings too
    #[arg(long)]
    strict: bool,
    /// Do not report the warnings that have this code; check.ignore in .overlens.yaml does the same
    #[arg(long, value_name = "CODE", value_delimiter = ',')]
    ignore: Vec<String>,
    /// Report only the findings that this git branch, tag or commit does not have
    #[arg(long = "ref", value_name = "REF")]
    reference: Option<String>,
    /// Also report what this release of kustomize lacks or treats differently
    #[arg(long, value_name = "VERSION")]
    kustomize_version: Option<Version>,
    /// json prints one array of findings; github and sarif put them on a pull request's lines
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    #[command(flatten)]
    flags: RenderFlags,
}

pub fn run(args: Args) -> Outcome {
    let (session, scope) = args.flags.open(&args.dir)?;
    let files = Cached::new(Disk);
    let options_for = |files: &dyn Files| {
        let mut options = Options { kustomize_version: args.kustomize_version, ..Options::of(&session, files) };
        options.ignore.extend(args.ignore.clone());
        options
    };
    let options = options_for(&files);
    let mut stderr = stderr();
    for code in &options.ignore {
        if let Err(nearest) = Code::parse(code) {
            let hint = nearest.map(|meant| format!("; did you mean {meant}?")).unwrap_or_default();
            writeln!(stderr, "note: no warning has the code {}{hint}", escaped(code))?;
        }
    }
    let open = |reference: &String| Revision::open(&session.root, reference);
    let revision = args.reference.as_ref().map(open).transpose()?;

    let (renders, Inspection { mut findings, gaps, .. }) = check_scope(&session, &files, &scope, &options);
    if let Some(revision) = revision {
        let revision = revision.with_disk_at(session.sources.trees_dir());
        let (old_renders, Inspection { findings: mut old, .. }) =
            check_scope(&session, &revision, &scope, &Options { memo: options.memo.clone(), ..options_for(&revision) });
        // A target that a change reaches has not been checked, however long it has been waiting.
        let reached: FxHashSet<_> = renders
            .iter()
            .filter(|render| render.outcome.is_err() && !render.reads.still_hold(&revision))
            .map(|render| &render.target)
            .collect();
        old.retain(|finding| {
            finding.problem.need.is_none() || !finding.targets.iter().any(|target| reached.contains(target))
        });
        let is_reached_error = |finding: &&Finding| {
            let stops = |render: &Render| {
                let error = render.outcome.as_ref().err().filter(|_| reached.contains(&render.target));
                error.is_some_and(|error| error.place == finding.problem.place)
            };
            finding.problem.severity == Severity::Error && renders.iter().any(stops)
        };
        let mut standing = Vec::from_iter(findings.iter().filter(is_reached_error).cloned());
        findings = check::added(findings, &files, &old, &revision);
        standing.retain(|own| findings.iter().all(|new| new.problem != own.problem));
        findings.extend(standing.into_iter().map(as_obstacle));
        std::mem::forget(old_renders);
    }
    let findings = check::summarise_waiting(findings);

    let mut out = stdout();
    let written = match args.format {
        Format::Json => {
            writeln!(out, "{:#}", Value::from_iter(findings.iter().map(to_json))).and_then(|()| out.flush())
        }
        Format::Sarif => writeln!(out, "{:#}", annotations::sarif(&findings, &session.root)).and_then(|()| out.flush()),
        Format::Github => annotations::write_github(&mut out, &findings, &session.root).and_then(|()| out.flush()),
        Format::Text => write_text(out, &findings, &renders, &files, args.flags.reveal),
    };
    // The exit code must tell of an error even when the reader has stopped listening.
    written.or_else(|error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })?;
    write_notes(&mut stderr, gaps.notes())?;
    let exclusions = options.exclusions();
    let checked = renders.iter().filter(|render| !exclusions.cover(&render.target.path));
    writeln!(stderr, "{}", summary(&findings, checked.map(Render::status).collect(), args.reference.is_some()))?;

    let fails = findings.iter().any(|finding| args.strict || finding.problem.severity == Severity::Error);
    // Freeing every render node by node takes a good part of the time that rendering took.
    std::mem::forget((renders, session, options));
    Ok(if fails { Exit::Failed } else { Exit::Fine })
}

/// An error that the revision had too, in a target that reads a changed file.
fn as_obstacle(mut finding: Finding) -> Finding {
    finding.problem = finding.problem.hint("this error is not new, but it keeps a changed file from being checked");
    finding.problem.severity = Severity::Warning;
    finding
}

fn check_scope(session: &Session, files: &dyn Files, scope: &Target, options: &Options) -> (Vec<Render>, Inspection) {
    let Survey { graph, mut renders } = survey(session, files, scope);
    renders.extend(render_all(session, files, &outside_users(&graph, &scope.path, &renders)));
    let repository = Repository { files, paths: graph.files(), scope: &scope.path };
    let inspection = check::across(&Vec::from_iter(&renders), &repository, options);
    check::tell_secrets(&inspection.findings, files, &session.redactor);
    (renders, inspection)
}

/// The targets outside the scope without which those inside cannot be judged: all that build on them, and all that
/// share a component with them.
fn outside_users(graph: &Graph, scope: &Path, rendered: &[Render]) -> Vec<Target> {
    let mut pending: Vec<&Target> = graph.under(scope).map(|outline| &outline.target).collect();
    let mut below = pending.clone();
    let mut seen = FxHashSet::default();
    while let Some(target) = below.pop() {
        for edge in
            graph.get(target).iter().flat_map(|outline| &outline.built_from).filter(|edge| seen.insert(&edge.target))
        {
            below.push(&edge.target);
            pending.extend((edge.relation == Relation::Component).then_some(&edge.target));
        }
    }
    let mut seen: FxHashSet<_> = rendered.iter().map(|render| &render.target).collect();
    let mut users = Vec::new();
    while let Some(target) = pending.pop() {
        for user in graph.users(target).filter(|user| user.is_kustomization() && seen.insert(&user.target)) {
            pending.push(&user.target);
            users.extend((!user.is_part).then(|| user.target.clone()));
        }
    }
    users
}

fn write_text(
    mut out: impl Write,
    findings: &[Finding],
    renders: &[Render],
    files: &dyn Files,
    reveal: bool,
) -> io::Result<()> {
    let by_target: FxHashMap<_, _> = renders.iter().map(|render| (&render.target, render)).collect();
    let mut excerpts: FxHashMap<&Target, Excerpts> = FxHashMap::default();
    for Finding { problem, targets } in findings {
        let read_all = |target: &&Target| {
            let places = problem.place.iter().chain(problem.related.iter().map(|(place, _)| place));
            places.into_iter().all(|place| by_target[target].reads.file(place.file).is_some())
        };
        match targets.iter().find(read_all).or(targets.first()) {
            Some(target) => {
                let excerpts = excerpts.entry(target).or_insert_with(|| Excerpts::new(by_target[target], reveal));
                write_problem_with(&mut out, problem, excerpts)?;
            }
            None => {
                let reader = Reader::new(files);
                // A file that cannot be read now is shown without its line.
                let _read = problem.place.map(|place| reader.read(place.file.path()));
                write_problem_with(&mut out, problem, &Excerpts::of_reads(&reader.finish(), reveal))?;
            }
        }
        if let Some(first) = targets.first().filter(|_| problem.severity == Severity::Error || problem.need.is_some()) {
            let others = if targets.len() > 1 {
                format!(" and {}", count(targets.len() - 1, "other target"))
            } else {
                String::new()
            };
            writeln!(out, "   {DIM}in {}{others}{DIM:#}", escaped(first))?;
        }
        writeln!(out)?;
    }
    out.flush()
}

fn to_json(Finding { problem, targets }: &Finding) -> Value {
    let related = problem.related.iter().map(|(place, role)| format!("{place}: {role}"));
    let includes = problem.included_from.iter().map(|place| format!("included from {place}"));
    json!({
        "severity": problem.severity.name(),
        "code": problem.code.name(),
        "message": problem.message,
        "file": problem.place.map(|place| place.file.to_string()),
        "line": problem.place.and_then(Place::known_line),
        "column": problem.place.and_then(Place::known_column),
        "hints": Value::from_iter(related.chain(includes).chain(problem.hints.iter().cloned())),
        "targets": Value::from_iter(targets.iter().map(Target::to_string)),
    })
}

fn summary(findings: &[Finding], statuses: StatusCounts, only_new: bool) -> String {
    let errors = findings.iter().filter(|finding| finding.problem.severity == Severity::Error).count();
    let mut targets = count(statuses.total(), "target");
    if statuses.rendered < statuses.total() {
        targets += &format!(": {statuses}");
    }
    let new = if only_new { "new " } else { "" };
    if findings.is_empty() {
        return format!("{BOLD}no {new}problems{BOLD:#} in {targets}");
    }
    let mut by_code: indexmap::IndexMap<&str, usize> = indexmap::IndexMap::new();
    findings[errors..].iter().for_each(|finding| *by_code.entry(finding.problem.code.name()).or_default() += 1);
    by_code.sort_by(|code, count, other_code, other_count| (other_count, code).cmp(&(count, other_code)));
    let table: String =
        by_code.iter().filter(|_| findings.len() > 5).map(|(code, count)| format!("\n{count:>6} {code}")).collect();
    format!(
        "{BOLD}{}, {}{BOLD:#} in {targets}{table}",
        count(errors, &format!("{new}error")),
        count(findings.len() - errors, &format!("{new}warning"))
    )
}
