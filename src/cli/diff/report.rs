//! The answer of `overlens diff`, before it takes a format.

use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};

use crate::check::Finding;
use crate::diff::{Diff, Risk, TargetDiff};
use crate::files::Reads;
use crate::render::{Destination, Render, Target, TargetStatus, whereabouts};
use crate::trace::{Need, Problem, count};

/// With more reasons to wait than this, one note tells of all.
const MOST_REASONS: usize = 3;

pub struct Report {
    /// The two sides: `old → new`.
    pub title: String,
    /// How many targets there are in all, unless the sides are two targets.
    pub compared: Option<usize>,
    /// Those with something to tell, the unknown ones first.
    pub targets: Vec<Compared>,
    /// Those that wait for a download or a yes and that no change reaches, each with the reason.
    pub skipped: Vec<(Target, String)>,
    /// How many are broken on both sides, and read no changed file.
    pub already_broken: usize,
    /// What `check` finds on the new side alone.
    pub findings: Vec<Finding>,
    /// The values that only a cluster has, in the targets with something to tell.
    pub unknown_values: IndexSet<String>,
}

pub struct Compared {
    pub target: Target,
    pub status: Status,
    pub diff: Diff,
    /// A difference that no object's fields show.
    pub remark: Option<String>,
    /// Whether another target is built on it.
    pub is_base: bool,
    /// Whether it goes to a cluster as it is. An overlay that another builds on may.
    pub is_deployed: bool,
    /// The old side and the new, for their source lines.
    pub renders: [Option<Arc<Render>>; 2],
    /// For a target that was not rendered, its error and the files that it read.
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
    /// It reads a changed file, and waits for a download or a yes.
    Waiting,
    /// What deploys it is broken.
    Blocked,
}

impl Report {
    pub fn new(title: String, compared: Option<usize>, targets: Vec<Compared>) -> Self {
        Self {
            title,
            compared,
            targets,
            skipped: Vec::new(),
            already_broken: 0,
            findings: Vec::new(),
            unknown_values: IndexSet::new(),
        }
    }

    pub fn failed(&self) -> bool {
        self.targets.iter().any(|compared| compared.status == Status::Broken)
    }

    pub fn differs(&self) -> bool {
        self.targets.iter().any(Compared::differs)
    }

    /// Those of the targets that go to a cluster as they are.
    pub fn risks(&self) -> impl Iterator<Item = &Risk> {
        self.targets.iter().filter(|compared| compared.is_deployed).flat_map(|compared| compared.diff.risks())
    }

    /// A line for each reason to skip, with the targets that have it.
    pub fn skips(&self) -> Vec<String> {
        let mut by_reason: IndexMap<&str, Vec<&Target>> = IndexMap::new();
        self.skipped.iter().for_each(|(target, reason)| by_reason.entry(reason).or_default().push(target));
        let line = |(reason, targets): (&str, Vec<&Target>)| match targets.len() - 1 {
            0 => format!("{}: {reason}", targets[0]),
            more => format!("{} and {more} more: {reason}", targets[0]),
        };
        if by_reason.len() > MOST_REASONS {
            let targets = count(self.skipped.len(), "target");
            return vec![format!("{targets} that wait for a download or a command; `overlens check` lists them")];
        }
        by_reason.into_iter().map(line).collect()
    }

    /// How many were rendered on both sides, and have nothing to tell.
    pub fn unchanged(&self) -> usize {
        self.compared.map_or(0, |all| all - self.targets.len() - self.skipped.len() - self.already_broken)
    }

    /// `14 targets: 3 changed, 1 overridden, 8 unchanged, 2 waiting`.
    pub fn totals(&self) -> Option<String> {
        let all = self.compared?;
        let told = |word| self.targets.iter().filter(|target| target.word() == word).count();
        let mut counts = vec![(told("waiting"), "unknown")];
        let words = ["broken", "blocked", "changed", "added", "deleted", "repaired", "overridden"];
        counts.extend(words.map(|word| (told(word), word)));
        counts.push((self.unchanged(), "unchanged"));
        counts.push((self.skipped.len(), "waiting"));
        counts.push((self.already_broken, "already broken"));
        let parts: Vec<_> = counts.iter().filter(|(n, _)| *n > 0).map(|(n, word)| format!("{n} {word}")).collect();
        Some(if all == 0 { "no targets".into() } else { format!("{}: {}", count(all, "target"), parts.join(", ")) })
    }
}

impl Compared {
    pub fn destination(&self) -> Option<&Destination> {
        self.renders.iter().rev().flatten().find_map(|render| render.outcome.as_ref().ok()?.destination.as_deref())
    }

    /// Its target, and where that is deployed if it says so.
    pub fn name(&self) -> String {
        match self.destination() {
            Some(to) => format!("{} {}", self.target, whereabouts(&to.cluster, &to.namespace)),
            None => self.target.to_string(),
        }
    }

    pub fn new(target: &Target, status: Status) -> Self {
        Self {
            target: target.clone(),
            status,
            diff: Diff::default(),
            remark: None,
            is_base: false,
            is_deployed: true,
            renders: [None, None],
            problem: None,
        }
    }

    /// For a target of which `render` did not succeed.
    pub fn failed(render: &Render, status: Status, problem: &Problem) -> Self {
        Self {
            remark: skip_reason(render).or(Some(problem.to_string())),
            problem: Some((problem.clone(), render.reads.clone())),
            ..Self::new(&render.target, status)
        }
    }

    /// Whether it may have changed, through no fault of its own, without that being seen.
    pub fn is_unknown(&self) -> bool {
        matches!(self.status, Status::Waiting | Status::Blocked)
    }

    /// Whether it may have risks that were not seen, as a release has that is deleted before it was ever downloaded.
    pub fn has_unknown_risks(&self) -> bool {
        let waited = self.renders[0].as_ref().is_some_and(|old| matches!(old.status(), TargetStatus::Waiting(_)));
        self.is_unknown() || (self.status == Status::Deleted && waited)
    }

    pub fn as_reviewed(&self) -> TargetDiff<'_> {
        let is_whole = matches!(self.status, Status::Added | Status::Deleted | Status::Repaired);
        TargetDiff { target: &self.target, diff: &self.diff, is_base: self.is_base, is_whole }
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
            Status::Waiting => "waiting",
            Status::Blocked => "blocked",
        }
    }

    /// What became of it, in a few words.
    pub fn news(&self) -> String {
        let counts = self.diff.counts();
        if self.status == Status::Compared && !self.diff.is_empty() { counts.to_string() } else { self.summary() }
    }

    /// Like [`Self::news`], with the objects that are equal.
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
    let TargetStatus::Waiting(problem) = render.status() else { return None };
    Some(match problem.need.as_ref()? {
        Need::Fetch(source) => format!("pass --fetch to download {source}"),
        Need::Consent(line) => format!("pass --allow-exec to run `{line}`"),
        Need::Settings(what) => format!("give {what} in the settings; `overlens check` shows how"),
    })
}
