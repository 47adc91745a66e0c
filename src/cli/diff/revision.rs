//! `overlens diff --ref`: the files on disk against a git revision.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::moves;
use super::report::{Compared, Report, Status, skip_reason};
use crate::check::{self, Finding, Options, Repository};
use crate::cli::flags::{RenderFlags, current_dir, parse_target};
use crate::cli::report::unknown_values;
use crate::diff::{Diff, Sides, compare};
use crate::files::{Cached, Disk, Files, Revision, normalize};
use crate::kustomize::is_kustomization_file;
use crate::render::{Output, Render, Session, Target, TargetStatus, UnknownInput, Via, repository_root};
use crate::trace::{Code, Result};
use crate::workspace::{TwoRevisions, Versions, deployed, two_revisions};

pub fn report(flags: &RenderFlags, reference: &str, dir: &str, wants_findings: bool) -> Result<Report> {
    let scope = parse_target(dir).or_else(|missing| deleted_scope(reference, dir).map_err(|_| missing))?;
    let (session, scope) = flags.open_target(scope)?;
    let files = Arc::new(Cached::new(Disk));
    let revision = Revision::beside(files.clone(), &session.root, reference)?.with_disk_at(session.sources.trees_dir());
    let both = std::thread::scope(|threads| {
        threads.spawn(|| revision.read_all_folders());
        two_revisions(&session, &revision, &*files, &scope)
    });

    let touched = both.targets.par_iter().filter(|versions| !versions.is_untouched());
    let mut targets = Vec::new();
    let mut total = both.targets.len();
    for compared in touched.filter_map(judge).collect::<Vec<_>>() {
        match moves::split_by_cluster(&compared) {
            Some(halves) => {
                targets.extend(halves);
                total += 1;
            }
            None if compared.has_news() => targets.push(compared),
            None => {}
        }
    }
    tell_roles(&mut targets, &both);
    targets.sort_by_key(|compared| !compared.is_unknown());
    let mut report = Report::new(format!("{reference} → working tree"), Some(total), targets);

    let untouched = both.targets.iter().filter(|versions| versions.is_untouched());
    for render in untouched.filter_map(|versions| versions.new.as_ref()).filter(|render| render.outcome.is_err()) {
        match skip_reason(render) {
            Some(reason) => report.skipped.push((render.target.clone(), reason)),
            None => report.already_broken += 1,
        }
    }
    let outputs = report.targets.iter().filter_map(|compared| compared.renders[1].as_ref()?.outcome.as_ref().ok());
    report.unknown_values = outputs.flat_map(unknown_values).collect();
    if wants_findings {
        report.findings = new_findings(&session, &both, &revision, &*files, &scope);
    }
    // Freeing large renders node by node takes longer than comparing them.
    std::mem::forget((both, session, files));
    Ok(report)
}

/// Tells the bases from what is deployed, and keeps only the risks that a cluster runs.
fn tell_roles(targets: &mut [Compared], both: &TwoRevisions) {
    let touched = || both.targets.iter().filter(|versions| !versions.is_untouched());
    let new = Vec::from_iter(touched().filter_map(|versions| versions.new.as_deref()));
    let deployed: FxHashSet<_> = deployed(&both.graph, &new).into_iter().map(|render| &render.target).collect();
    for compared in targets.iter_mut() {
        compared.is_deployed = compared.status == Status::Deleted || deployed.contains(&compared.target);
        compared.is_base = !compared.is_deployed || both.graph.is_base(&compared.target);
    }
    let old = Vec::from_iter(touched().filter_map(|versions| versions.old.as_deref()));
    moves::drop_risks_of_moved_objects(targets, &old);
}

/// What `check` finds now and did not before, in the targets that a changed file reaches.
fn new_findings(
    session: &Session,
    both: &TwoRevisions,
    old_files: &dyn Files,
    files: &dyn Files,
    scope: &Target,
) -> Vec<Finding> {
    // An edit to one member of a cluster can leave a reference in another dangling.
    let is_member = |versions: &&Versions| matches!(versions.target.via, Via::Member(_));
    let edited = both.targets.iter().filter(|versions| !versions.is_untouched());
    let entries: FxHashSet<_> = edited.filter(is_member).map(|versions| &versions.target.path).collect();
    let is_reached = |versions: &&Versions| !versions.is_untouched() || entries.contains(&versions.target.path);
    let touched = || both.targets.iter().filter(is_reached);
    let memo = check::Memo::default();
    let check = |renders: Vec<&Render>, files, paths| {
        let repository = Repository { files, paths, scope: &scope.path };
        check::across(&renders, &repository, &Options { memo: memo.clone(), ..Options::of(session, files) }).findings
    };
    let folders = folders_reached(both, old_files, files);
    let paths = files_in(&folders, both.graph.files());
    let old_paths = files_in(&folders, &both.old_paths);
    let mut findings = check(touched().filter_map(|versions| versions.new.as_deref()).collect(), files, &paths);
    // The report tells of these already.
    let errors: Vec<_> = touched().filter_map(|versions| versions.new.as_ref()?.outcome.as_ref().err()).collect();
    findings.retain(|Finding { problem, .. }| {
        problem.need.is_none()
            && problem.code != Code::UnknownVariable
            && !errors.iter().any(|error| (error.place, &error.message) == (problem.place, &problem.message))
    });
    if findings.is_empty() {
        return findings;
    }
    let old = check(touched().filter_map(|versions| versions.old.as_deref()).collect(), old_files, &old_paths);
    check::tell_secrets(&findings, files, &session.redactor);
    let mut added = check::added(findings, files, &old, old_files);
    // What these targets lack, an untouched one may deploy or use.
    if !added.is_empty() {
        let all = check(
            both.targets.iter().filter_map(|versions| versions.new.as_deref()).collect(),
            files,
            both.graph.files(),
        );
        added.retain(|own| {
            all.iter().any(|it| (it.problem.code, it.problem.place) == (own.problem.code, own.problem.place))
        });
    }
    added
}

/// The folders in which a finding may have come up: those of the files that changed or that a changed target reads,
/// and the folders above them.
fn folders_reached<'a>(both: &'a TwoRevisions, old_files: &dyn Files, files: &dyn Files) -> FxHashSet<&'a OsStr> {
    let old_paths: FxHashSet<&OsStr> = both.old_paths.iter().map(|path| path.as_os_str()).collect();
    // Of a file that no target reads, only a kustomization has its content checked.
    let has_changed = |path: &&PathBuf| {
        !old_paths.contains(path.as_os_str())
            || (is_kustomization_file(path) && old_files.read(path) != files.read(path))
    };
    let changed: Vec<&Path> = both.graph.files().par_iter().filter(has_changed).map(PathBuf::as_path).collect();
    let touched = both.targets.iter().filter(|versions| !versions.is_untouched());
    let renders = touched.flat_map(|versions| versions.old.iter().chain(&versions.new));
    let read = renders.flat_map(|render| render.reads.files()).map(|file| -> &'a Path { file.id.path() });
    changed.into_iter().chain(read).flat_map(|path| path.ancestors().skip(1)).map(Path::as_os_str).collect()
}

fn files_in(folders: &FxHashSet<&OsStr>, paths: &[PathBuf]) -> Vec<PathBuf> {
    paths.iter().filter(|path| path.parent().is_some_and(|dir| folders.contains(dir.as_os_str()))).cloned().collect()
}

/// What `dir` names in the revision, for a folder that is no longer on disk.
fn deleted_scope(reference: &str, dir: &str) -> Result<Target> {
    let here = current_dir()?;
    Target::parse(dir, &here, &Revision::open(&repository_root(&normalize(&here.join(dir)), &here), reference)?)
}

fn judge(versions: &Versions) -> Option<Compared> {
    use TargetStatus::{Blocked, Broken, Rendered, Waiting};
    let old = versions.old.as_deref();
    let new = versions.new.as_deref();
    let nothing = Output::default();
    let known = |status| Compared {
        renders: [versions.old.clone(), versions.new.clone()],
        ..Compared::new(&versions.target, status)
    };
    let compared = |status, before, after| Compared { diff: compare(before, after, Sides::Versions), ..known(status) };
    Some(match (old.map(Render::status), new.map(Render::status)) {
        (None, None) => return None,
        // A chart that has never rendered without more values is unknown, and no fault of this change.
        (None | Some(Broken(_)), Some(Broken(problem))) if problem.code == Code::RequiredValue => {
            Compared::failed(new?, Status::Waiting, problem)
        }
        (_, Some(Broken(problem))) => Compared::failed(new?, Status::Broken, problem),
        (_, Some(Blocked(problem))) => Compared::failed(new?, Status::Blocked, problem),
        (_, Some(Waiting(problem))) => Compared::failed(new?, Status::Waiting, problem),
        (Some(Waiting(problem)), Some(Rendered(_))) => Compared::failed(old?, Status::Waiting, problem),
        (Some(Blocked(problem)), Some(Rendered(_))) => {
            Compared { remark: Some(format!("it could not be rendered before: {problem}")), ..known(Status::Repaired) }
        }
        (Some(Broken(problem)), Some(Rendered(after))) => {
            let remark = Some(format!("it did not render before, so all its objects are listed: {problem}"));
            Compared { remark, ..compared(Status::Repaired, &nothing, after) }
        }
        (Some(Rendered(before)), Some(Rendered(after))) => {
            let mut compared = compared(Status::Compared, before, after);
            if let Some(name) = changed_unknown_input(before, after, &compared.diff) {
                compared.remark = Some(format!("it uses {name}, whose encrypted or unknown value may be another now"));
                if compared.diff.is_empty() {
                    compared.status = Status::Waiting;
                }
            }
            compared
        }
        (None, Some(Rendered(after))) => compared(Status::Added, &nothing, after),
        (Some(Rendered(before)), None) => compared(Status::Deleted, before, &nothing),
        (Some(_), None) => {
            let remark = Some("it was not rendered before, so its objects are unknown".into());
            Compared { remark, ..known(Status::Deleted) }
        }
    })
}

/// A value that cannot be read, and that may be another now.
fn changed_unknown_input<'a>(before: &'a Output, after: &'a Output, diff: &Diff) -> Option<&'a str> {
    let only_in = |own: &'a Output, other: &'a Output| {
        own.unknown_inputs.iter().filter(|input| !other.unknown_inputs.contains(input))
    };
    // Where it merely comes into use or goes out of it, the changed fields tell.
    let is_news = |input: &&UnknownInput| diff.is_empty() || only_in(before, after).any(|old| old.name == input.name);
    let changed = only_in(after, before).find(is_news).or(only_in(before, after).find(|_| diff.is_empty()));
    changed.map(|input| input.name.as_str())
}
