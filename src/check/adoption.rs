//! What lets a large repository take up `check`: accepted lines, one summary of all that waits, and only what is new.

use std::sync::LazyLock;

use indexmap::{IndexMap, IndexSet};
use regex::Regex;
use rustc_hash::FxHashMap;

use super::Finding;
use crate::files::{File, Files};
use crate::trace::{Code, FileId, Need, Place, Problem, count};

/// How many of the sources or commands a summary names.
const MOST_NAMED: usize = 5;

static ACCEPTANCE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?:#|//|/\*)\s*overlens:\s*ignore[ =]+([-a-z0-9, ]+)").expect("a fixed pattern"));

/// The lines of files, each file read and split once.
pub(super) struct SourceLines<'a> {
    files: &'a dyn Files,
    texts: FxHashMap<FileId, Vec<String>>,
}

impl<'a> SourceLines<'a> {
    pub fn new(files: &'a dyn Files) -> Self {
        Self { files, texts: FxHashMap::default() }
    }

    /// Empty where there is no such line.
    fn line(&mut self, file: FileId, number: u32) -> &str {
        let split = |file: File| file.lossy_text().lines().map(String::from).collect();
        let lines =
            self.texts.entry(file).or_insert_with(|| self.files.read(file.path()).map(split).unwrap_or_default());
        number.checked_sub(1).and_then(|index| lines.get(index as usize)).map_or("", |line| line.trim())
    }

    /// Whether `# overlens: ignore CODE` ends the problem's line, or stands alone on the line above.
    pub fn accept(&mut self, problem: &Problem) -> bool {
        let Some(Place { file, line: line @ 1.., .. }) = problem.place else { return false };
        let names_it = |text: &str, is_alone: bool| {
            ACCEPTANCE.captures(text).is_some_and(|found| {
                (!is_alone || text.starts_with(&found[0]))
                    && found[1].split([',', ' ']).any(|code| code == problem.code.name())
            })
        };
        names_it(self.line(file, line), false) || names_it(self.line(file, line - 1), true)
    }
}

/// The `findings` of `files` that `old_files` did not have. Lines move, so a finding is known by its line's text.
pub fn added(mut findings: Vec<Finding>, files: &dyn Files, old: &[Finding], old_files: &dyn Files) -> Vec<Finding> {
    let identity = |lines: &mut SourceLines, problem: &Problem| {
        let line = problem.place.map(|place| (place.file, lines.line(place.file, place.line).to_owned()));
        (problem.code, line, problem.message.replace(|c: char| c.is_ascii_digit(), ""))
    };
    let mut known: FxHashMap<_, Vec<&Problem>> = FxHashMap::default();
    let mut old_lines = SourceLines::new(old_files);
    for finding in old {
        known.entry(identity(&mut old_lines, &finding.problem)).or_default().push(&finding.problem);
    }
    // Among equal lines, the hints tell which object a finding is about.
    let rounds: [fn(&Problem, &Problem) -> bool; 2] = [|old, new| old.hints == new.hints, |_, _| true];
    let mut lines = SourceLines::new(files);
    for is_same in rounds {
        findings.retain(|Finding { problem, .. }| {
            let Some(alike) = known.get_mut(&identity(&mut lines, problem)) else { return true };
            let position = alike.iter().position(|old| is_same(old, problem));
            position.map(|position| alike.swap_remove(position)).is_none()
        });
    }
    findings
}

/// Replaces the findings that only wait for a download with one, and likewise those that wait for a yes.
pub fn summarise_waiting(findings: Vec<Finding>) -> Vec<Finding> {
    let waits = |finding: &Finding| matches!(finding.problem.code, Code::NotFetched | Code::NotRun);
    let (waiting, mut others): (Vec<_>, Vec<_>) = findings.into_iter().partition(waits);
    let mut by_code: IndexMap<Code, Vec<Finding>> = IndexMap::new();
    waiting.into_iter().for_each(|finding| by_code.entry(finding.problem.code).or_default().push(finding));
    for (code, mut group) in by_code {
        if group.len() == 1 {
            others.append(&mut group);
        } else {
            others.push(summary(code, &group));
        }
    }
    others
}

fn summary(code: Code, group: &[Finding]) -> Finding {
    let mut targets: Vec<_> = group.iter().flat_map(|finding| finding.targets.iter().cloned()).collect();
    targets.sort_unstable();
    targets.dedup();
    let needs: IndexSet<_> = group.iter().filter_map(|finding| finding.problem.need.as_ref()).collect();
    let (noun, remedy) = match code {
        Code::NotFetched => ("download", "run `overlens fetch`, or pass --fetch"),
        _ => ("command", "pass --allow-exec, or the --enable-* flag of each"),
    };
    let message = format!("{} not checked, for want of {}", count(targets.len(), "target"), count(needs.len(), noun));
    let mut names: Vec<_> = needs
        .iter()
        .take(MOST_NAMED)
        .map(|(Need::Fetch(name) | Need::Consent(name) | Need::Settings(name))| name.clone())
        .collect();
    if needs.len() > MOST_NAMED {
        names.push(format!("and {} more", needs.len() - MOST_NAMED));
    }
    let mut problem = Problem::warning(code, message).hint(names.join("\n")).hint(remedy);
    problem.need = group[0].problem.need.clone();
    Finding { problem, targets }
}
