//! The answer of `overlens diff`, before it takes a format.

use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};

use crate::diff::{Diff, Risk};
use crate::files::Reads;
use crate::render::{Render, Target};
use crate::trace::{Code, Need, Problem};

pub struct Report {
    /// The two sides: `old → new`.
    pub title: String,
    /// How many targets were compared, unless the sides are two targets.
    pub compared: Option<usize>,
    /// Those with something to tell.
    pub targets: Vec<Compared>,
    /// Those that need a download or a yes, each with the reason.
    pub skipped: Vec<(Target, String)>,
    /// The values that only a cluster has, in the targets with something to tell.
    pub unknown_values: IndexSet<String>,
}

pub struct Compared {
    pub target: Target,
    pub status: Status,
    pub diff: Diff,
    /// A difference that no object's fields show.
    pub remark: Option<String>,
    /// For a broken target, its error and the files that it read.
    pub problem: Option<(Problem, Arc<Reads>)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Status {
    Compared,
    Added,
    Deleted,
    /// It renders now, and did not before.
    Repaired,
    Broken,
}

impl Report {
    pub fn new(title: String, compared: Option<usize>, targets: Vec<Compared>) -> Self {
        Self { title, compared, targets, skipped: Vec::new(), unknown_values: IndexSet::new() }
    }

    pub fn failed(&self) -> bool {
        self.targets.iter().any(|compared| compared.status == Status::Broken)
    }

    pub fn differs(&self) -> bool {
        self.targets.iter().any(Compared::differs)
    }

    pub fn risks(&self) -> impl Iterator<Item = &Risk> {
        self.targets.iter().flat_map(|compared| compared.diff.risks())
    }

    /// A line for each reason to skip, with the targets that have it.
    pub fn skips(&self) -> Vec<String> {
        let mut by_reason: IndexMap<&str, Vec<&Target>> = IndexMap::new();
        self.skipped.iter().for_each(|(target, reason)| by_reason.entry(reason).or_default().push(target));
        let line = |(reason, targets): (&str, Vec<&Target>)| match targets.len() - 1 {
            0 => format!("{}: {reason}", targets[0]),
            more => format!("{} and {more} more: {reason}", targets[0]),
        };
        by_reason.into_iter().map(line).collect()
    }

    /// `14 targets: 3 changed, 1 overridden, 10 unchanged`.
    pub fn totals(&self) -> Option<String> {
        let compared = self.compared?;
        let count = |word| self.targets.iter().filter(|target| target.word() == word).count();
        let told = ["changed", "added", "deleted", "repaired", "broken", "overridden"].map(|word| (count(word), word));
        let rest = [(compared - self.targets.len(), "unchanged"), (self.skipped.len(), "skipped")];
        let parts: Vec<_> =
            told.iter().chain(&rest).filter(|(n, _)| *n > 0).map(|(n, word)| format!("{n} {word}")).collect();
        Some(match compared + self.skipped.len() {
            0 => "no targets".into(),
            1 => format!("1 target: {}", parts.join(", ")),
            all => format!("{all} targets: {}", parts.join(", ")),
        })
    }
}

impl Compared {
    pub fn new(target: &Target, status: Status) -> Self {
        Self { target: target.clone(), status, diff: Diff::default(), remark: None, problem: None }
    }

    pub fn broken(render: &Render, problem: &Problem) -> Self {
        let (remark, problem) = (Some(problem.to_string()), Some((problem.clone(), render.reads.clone())));
        Self { remark, problem, ..Self::new(&render.target, Status::Broken) }
    }

    pub fn differs(&self) -> bool {
        self.status != Status::Compared || self.remark.is_some() || self.diff.counts().differs()
    }

    pub fn has_news(&self) -> bool {
        self.differs() || !self.diff.is_empty()
    }

    /// What became of the target, and the `targetChange` of JSON output: part of the public interface.
    pub fn word(&self) -> &'static str {
        match self.status {
            Status::Compared if self.differs() => "changed",
            Status::Compared => "overridden",
            Status::Added => "added",
            Status::Deleted => "deleted",
            Status::Repaired => "repaired",
            Status::Broken => "broken",
        }
    }

    pub fn summary(&self) -> String {
        let counts = self.diff.counts();
        let equal = self.diff.equal - counts.overridden.min(self.diff.equal);
        match self.status {
            Status::Compared if self.diff.is_empty() && self.remark.is_some() => "differs".into(),
            Status::Compared if equal == 0 => counts.to_string(),
            Status::Compared => format!("{counts}, {equal} equal"),
            _ if self.diff.is_empty() => format!("{} target", self.word()),
            _ => format!("{} target: {counts}", self.word()),
        }
    }
}

/// Why a render could not be tried, if all that it lacks is something that the user can grant.
pub fn skip_reason(render: &Render) -> Option<String> {
    let problem = render.outcome.as_ref().err()?;
    match problem.need.as_ref()? {
        Need::Fetch(source) if problem.code == Code::NotFetched => Some(format!("pass --fetch to download {source}")),
        Need::Fetch(_) => None,
        Need::Consent(line) => Some(format!("pass --allow-exec to run `{line}`")),
    }
}
