//! Errors, and configuration that does nothing.
//!
//! An instruction is judged by all its uses together: a component's patch that finds its object in one overlay is
//! not dead, and a base's output is judged only once an overlay has finished it.

mod adoption;
mod dangling;
mod directives;
mod effects;
mod images;
mod index;
mod kustomization;
mod ownership;
mod references;
#[cfg(test)]
mod tests;
mod unincluded;
mod validation;
mod variables;
mod versions;

use std::path::{Path, PathBuf};

use adoption::SourceLines;
pub use adoption::{added, summarise_waiting};
use index::{ReadFiles, RenderIndex};
use indexmap::IndexMap;
use rayon::prelude::*;
use rustc_hash::FxHashSet;
use validation::{Clusters, Deployed, Validation};
pub use validation::{Gaps, Mark, Memo};
pub use versions::Version;
use versions::VersionCheck;

use crate::explain::variables as explained;
use crate::files::Files;
use crate::render::{Output, Render, Session, Target};
use crate::schema::Release;
use crate::secrets::Redactor;
use crate::settings::{Exclusions, Settings};
use crate::trace::{Code, Need, Problem, Severity};
use crate::vars::Kind;

/// Their messages name an object as one target renders it, so two at one place are the same finding in other words.
const NAMING_AN_OBJECT: [Code; 4] =
    [Code::LeakedDirective, Code::MissedReference, Code::SubjectLeftBehind, Code::IgnoredSortOptions];

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The codes of warnings that are not reported. Errors always are.
    pub ignore: Vec<String>,
    pub kustomize_version: Option<Version>,
    /// It wins over the settings.
    pub kube_version: Option<Release>,
    pub settings: Settings,
    /// The top of the repository.
    pub root: PathBuf,
    pub memo: Memo,
}

impl Options {
    /// As a session's flags and its repository's settings have them. Broken settings count as none, since they are an
    /// error of every render.
    pub fn of(session: &Session, files: &dyn Files) -> Self {
        let settings = session.settings(files).unwrap_or_default();
        Self {
            ignore: settings.check.ignore.clone(),
            kube_version: session.flags.kube_version.as_ref().and_then(|text| text.parse().ok()),
            settings,
            root: session.root.clone(),
            ..Self::default()
        }
    }

    /// The paths that the settings leave unchecked.
    pub fn exclusions(&self) -> Exclusions {
        Exclusions::new(&self.root, &[&self.settings.exclude[..], &self.settings.check.exclude].concat())
    }
}

/// What there is beside the renders.
#[derive(Clone, Copy)]
pub struct Repository<'a> {
    pub files: &'a dyn Files,
    /// Every file, as sorted absolute paths.
    pub paths: &'a [PathBuf],
    /// Only what concerns a target or a file under this path is reported.
    pub scope: &'a Path,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub problem: Problem,
    /// The targets that it shows in, sorted. Empty for a file that no target reads.
    pub targets: Vec<Target>,
}

pub struct Inspection {
    /// Each once, however many renders share it: errors first, then by place.
    pub findings: Vec<Finding>,
    /// The findings about single fields, once for each object that has them.
    pub marks: Vec<Mark>,
    pub gaps: Gaps,
}

pub fn across(renders: &[&Render], repository: &Repository, options: &Options) -> Inspection {
    let index = RenderIndex::new(renders, repository);
    let of_renders = renders.par_iter().flat_map_iter(|render| {
        of_render(render, &index, options).into_iter().map(|problem| (problem, Some(&render.target)))
    });
    let mut all: Vec<(Problem, Option<&Target>)> = of_renders.collect();
    drop_vars_used_elsewhere(&mut all, &index);
    all.extend(idle_values(renders, &index));
    let finished = renders.iter().filter(|render| !index.is_base(render) && !index.is_part(render));
    let clusters = Clusters::new(renders);
    let finished = finished.filter(|render| !clusters.is_source(render));
    let deployed: Vec<_> = finished.filter_map(|render| Deployed::of(render, &clusters)).collect();
    let Validation { mut marks, problems, gaps } = validation::run(&deployed, renders, repository, options);
    marks.extend(dangling::marks(&deployed));
    all.extend(problems.into_iter().map(|problem| (problem, None)));
    all.extend(marks.iter().map(|mark| (mark.fault.problem.clone(), Some(&mark.target))));
    all.extend(variables::unused(renders));
    all.extend(ownership::findings(renders));
    for problem in of_files(&index, repository, options) {
        let readers = problem.place.map(|place| index.readers(place.file)).unwrap_or_default();
        all.extend(readers.iter().map(|render| (problem.clone(), Some(&render.target))));
        all.push((problem, None));
    }

    let is_silenced = |problem: &Problem| {
        problem.severity == Severity::Warning && options.ignore.iter().any(|code| code == problem.code.name())
    };
    let concerns_scope = |Finding { problem, targets }: &Finding| {
        let paths = targets.iter().map(|target| target.path.as_path());
        paths.chain(problem.place.map(|place| place.file.path())).any(|path| path.starts_with(repository.scope))
    };
    all.retain(|(problem, _)| !is_silenced(problem));
    let mut findings: Vec<_> = merged(all).filter(concerns_scope).collect();
    let exclusions = options.exclusions();
    let mut lines = SourceLines::new(repository.files);
    findings.retain_mut(|Finding { problem, targets }| {
        let had_targets = !targets.is_empty();
        targets.retain(|target| !exclusions.cover(&target.path));
        let is_excluded = problem.place.is_some_and(|place| exclusions.cover(place.file.path()));
        // An error in an excluded file still counts where it breaks a target that is checked.
        match problem.severity {
            Severity::Error => !targets.is_empty() || !(had_targets || is_excluded),
            Severity::Warning => !is_excluded && had_targets != targets.is_empty() && !lines.accept(problem),
        }
    });
    findings.sort_by_cached_key(|Finding { problem, .. }| {
        (
            problem.severity,
            problem.code == Code::DeprecatedField,
            problem.place,
            problem.code.name(),
            problem.message.clone(),
        )
    });
    marks.retain(|mark| !is_silenced(&mark.fault.problem));
    Inspection { findings, marks, gaps }
}

/// Tells `redactor` what the errors may quote of files that no render came to.
pub fn tell_secrets(findings: &[Finding], files: &dyn Files, redactor: &Redactor) {
    for Finding { problem, .. } in findings.iter().filter(|finding| finding.problem.code == Code::YamlSyntax) {
        if let Some(file) = problem.place.and_then(|place| files.read(place.file.path()).ok()) {
            redactor.learn_failure(problem, &[&file]);
        }
    }
}

fn of_render(render: &Render, index: &RenderIndex, options: &Options) -> Vec<Problem> {
    let output = match &render.outcome {
        Ok(output) => output,
        Err(_) if index.is_part(render) => return Vec::new(),
        Err(error) if index.builds_inside_another(render) => return vec![incomplete_base(error)],
        Err(error) => return vec![regraded(error.clone())],
    };
    let mut found: Vec<_> = output.findings.iter().cloned().map(regraded).collect();
    found.extend(effects::ignored_sort_options(output));
    if index.is_base(render) {
        found.retain(|problem| ![Code::UnresolvedAutoVar, Code::AmbiguousAutoVar].contains(&problem.code));
    } else {
        found.extend(of_finished(output, options));
    }
    found
}

/// For an output that nothing else builds on.
fn of_finished(output: &Output, options: &Options) -> Vec<Problem> {
    let mut found = explained::findings(output);
    found.extend(output.objects.iter().flat_map(directives::leaked));
    found.extend(references::missed(output));
    found.extend(output.objects.iter().flat_map(|object| references::subjects_left_behind(object, output)));
    if let Some(mut comparison) = options.kustomize_version.filter(|_| !output.facts.is_empty()).map(VersionCheck::new)
    {
        output.objects.iter().for_each(|object| comparison.object(object));
        found.extend(comparison.found);
    }
    found
}

/// What is found once for a file, and not again for each render that reads it.
fn of_files(index: &RenderIndex, repository: &Repository, options: &Options) -> Vec<Problem> {
    let own = index.kustomizations.par_iter().filter(|own| index.is_ours(own.file.id)).flat_map_iter(|own| {
        let mut found = own.findings(&index.read_files, options.kustomize_version);
        found.extend(directives::ignored(own, index));
        if let Some(mut comparison) = options.kustomize_version.map(VersionCheck::new) {
            comparison.kustomization(own, &index.read_files);
            found.extend(comparison.found);
        }
        found
    });
    let mut found: Vec<_> = own.collect();
    found.extend(effects::dead(index));
    found.extend(index.unreadable.iter().cloned());
    found.extend(unincluded::findings(repository, &index.kustomizations, &index.read_files));
    found
}

/// A renderer's severity says whether `build` can go on, and `check` asks whether the repository is at fault.
/// It is not, where a render only waits for the user's leave or for a value that the cluster has.
fn regraded(mut problem: Problem) -> Problem {
    if matches!(problem.need, Some(Need::Consent(_))) {
        problem.code = Code::NotRun;
    }
    if problem.code == Code::RequiredValue {
        problem = problem.hint("it renders only once it is given that value");
        problem.code = Code::IncompleteBase;
    }
    problem.severity = match problem.code {
        _ if problem.is_advisory => Severity::Warning,
        Code::IncompleteBase | Code::NotRun | Code::NotFetched | Code::UnknownVariable => Severity::Warning,
        Code::MissingName => Severity::Error,
        _ => problem.severity,
    };
    problem
}

/// The values of charts that do nothing, in the repository's own files and in flags.
fn idle_values<'a>(renders: &[&'a Render], index: &RenderIndex) -> Vec<(Problem, Option<&'a Target>)> {
    let outputs = renders.iter().filter_map(|render| Some((render.outcome.as_ref().ok()?, &render.target)));
    let (releases, targets): (Vec<_>, Vec<_>) =
        outputs.flat_map(|(output, target)| output.releases.iter().map(move |release| (&**release, target))).unzip();
    // A file may be both a generator's row and a chart's values.
    let variables = renders.iter().flat_map(|render| &render.outcome).flat_map(|output| &output.variables);
    let parameters = variables.filter(|own| own.kind == Kind::Parameter && !own.uses.is_empty());
    let in_rows = parameters.filter_map(|own| own.declared).collect();
    let found = crate::helm::idle_values(&releases, &in_rows).into_iter();
    let is_ours = |at: crate::trace::Place| index.is_ours(at.file) || !at.file.path().has_root();
    found
        .filter(|(_, problem)| problem.place.is_some_and(is_ours))
        .map(|(at, problem)| (problem, Some(targets[at])))
        .collect()
}

fn incomplete_base(error: &Problem) -> Problem {
    let mut problem = error.clone().hint("it builds as a part of its overlays, but not on its own");
    (problem.severity, problem.code) = (Severity::Warning, Code::IncompleteBase);
    problem
}

/// A base's var is unused only if no target that includes the base uses it.
fn drop_vars_used_elsewhere(all: &mut Vec<(Problem, Option<&Target>)>, index: &RenderIndex) {
    let is_unused = |problem: &Problem| problem.code == Code::UnusedVar;
    let reports: FxHashSet<_> = all
        .iter()
        .filter(|(problem, _)| is_unused(problem))
        .map(|(problem, target)| (problem.place, *target))
        .collect();
    all.retain(|(problem, _)| {
        problem.place.filter(|_| is_unused(problem)).is_none_or(|place| {
            let mut finished = index.readers(place.file).iter().filter(|render| !index.is_base(render));
            !index.has_unseen_users(place.file.dir())
                && finished.all(|render| reports.contains(&(Some(place), Some(&render.target))))
        })
    });
}

/// Of the ways in which one problem was reached, the shortest is kept.
fn merged(all: Vec<(Problem, Option<&Target>)>) -> impl Iterator<Item = Finding> {
    let mut findings: IndexMap<_, Finding> = IndexMap::new();
    for (problem, target) in all {
        let words = (!NAMING_AN_OBJECT.contains(&problem.code)).then(|| problem.message.clone());
        let finding = findings
            .entry((problem.code, problem.place, words))
            .or_insert_with(|| Finding { problem: problem.clone(), targets: Vec::new() });
        if (problem.severity, problem.included_from.len())
            < (finding.problem.severity, finding.problem.included_from.len())
        {
            finding.problem = problem;
        }
        finding.targets.extend(target.cloned());
    }
    findings.into_values().map(|mut finding| {
        finding.targets.sort_unstable();
        finding.targets.dedup();
        finding
    })
}
