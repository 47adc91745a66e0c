//! A target against a baseline.

use std::sync::Arc;

use super::RenderFn;
use super::git_baseline::GitBaseline;
use super::saves::{Earlier, Undo};
use super::slot::knows_its_reads;
use crate::diff::{Diff, Sides, compare};
use crate::files::{Files, Reader};
use crate::render::{Output, Render, Session, Target};
use crate::trace::{Cancel, Code, Problem, Result};
use crate::workspace::survey::{guarded, render_guarded};
use crate::workspace::unknown::{is_absent, render_below};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Baseline {
    LastSave,
    /// What the save with this number changed. The next save leads back to `LastSave`.
    Save(u64),
    Opened,
    Git(String),
    /// All that the selected target's bases render.
    Base,
    Target(Target),
}

impl Baseline {
    /// Whether it is the same target at another time.
    pub fn is_in_time(&self) -> bool {
        !matches!(self, Self::Base | Self::Target(_))
    }
}

#[derive(Debug)]
pub struct Comparison {
    pub target: Target,
    /// `None` for a new target. Before a save, it is the last render that was good.
    pub before: Option<Arc<Render>>,
    /// Whether it is gone on the new side, so that all its objects are removed.
    pub is_deleted: bool,
    pub verdict: Verdict,
}

#[derive(Debug)]
pub enum Verdict {
    /// Nothing that the target reads differs.
    Untouched,
    Compared(Diff),
    Broken(Problem),
    NoBaseline(Problem),
}

/// A target, and renders of it that may save making a new one.
pub(super) struct Subject {
    pub target: Target,
    pub known: Vec<Arc<Render>>,
    pub deployers: Vec<Target>,
}

pub(super) enum Against {
    /// The files before `undo[index]`, compared with those after it or else with the present ones.
    Past {
        undo: Undo,
        index: usize,
        is_until_now: bool,
    },
    Git(Arc<GitBaseline>),
    Others(Vec<Subject>),
}

pub(super) struct Comparer<'a> {
    pub session: &'a Session,
    pub render: &'a RenderFn,
    pub now: &'a dyn Files,
    pub cancel: &'a Cancel,
}

impl Comparer<'_> {
    /// `current` is the subject's render of the present files, if there is one.
    pub fn compare(&self, subject: &Subject, current: Option<Arc<Render>>, against: &Against) -> Comparison {
        let with_absence = |render: Arc<Render>, files: &dyn Files| (is_absent(&render, files), render);
        let (is_deleted, after) = match against {
            Against::Past { undo, index, is_until_now: false } => {
                let then = self.then(undo, index + 1);
                with_absence(self.render_in(subject, &then), &then)
            }
            _ => with_absence(current.unwrap_or_else(|| self.render_in(subject, self.now)), self.now),
        };
        let is_deleted = is_deleted && !matches!(against, Against::Others(_));
        let is_untouched = |before: &dyn Files| {
            let waits_as_before =
                || after.reads.inputs().is_some() && self.render_in(subject, before).waits_like(&after);
            knows_its_reads(&after) && (after.reads.still_hold(before) || waits_as_before())
        };
        let before = match against {
            Against::Past { undo, index, .. } if is_untouched(&self.then(undo, *index)) => Ok(Some(after.clone())),
            Against::Past { .. } if after.outcome.is_err() && !is_deleted => Ok(None),
            Against::Past { undo, index, .. } => self.last_good(subject, undo, *index),
            Against::Git(git) => git.revision(self.session).and_then(|revision| {
                if is_untouched(revision) { Ok(Some(after.clone())) } else { self.good_in(subject, revision) }
            }),
            Against::Others(others) => self.together(&subject.target, others).map(Some),
        };
        let sides = if matches!(against, Against::Others(_)) { Sides::Targets } else { Sides::Versions };
        let nothing = Output::default();
        let verdict = match (&before, if is_deleted { Ok(&nothing) } else { after.outcome.as_ref() }) {
            (Ok(None), _) if is_deleted => Verdict::Untouched,
            (Ok(Some(before)), _) if sides == Sides::Versions && Arc::ptr_eq(before, &after) => Verdict::Untouched,
            (_, Err(error)) => Verdict::Broken(error.clone()),
            (Err(error), _) => Verdict::NoBaseline(error.clone()),
            (Ok(before), Ok(new)) => {
                let old = before.as_ref().and_then(|before| before.outcome.as_ref().ok()).unwrap_or(&nothing);
                guarded(|| compare(old, new, sides)).map_or_else(Verdict::NoBaseline, Verdict::Compared)
            }
        };
        Comparison { target: subject.target.clone(), before: before.ok().flatten(), is_deleted, verdict }
    }

    fn then<'u>(&'u self, undo: &'u Undo, index: usize) -> Earlier<'u> {
        Earlier { undo: &undo[index..], now: self.now }
    }

    fn render_in(&self, subject: &Subject, files: &dyn Files) -> Arc<Render> {
        let known = subject.known.iter().find(|render| render.reads.still_hold(files)).cloned();
        let render =
            |target: &Target| render_guarded(target, || (self.render)(self.session, files, target, self.cancel));
        known.unwrap_or_else(|| Arc::new(render_below(files, &subject.target, &subject.deployers, render)))
    }

    /// `None` if there was no such target.
    fn good_in(&self, subject: &Subject, files: &dyn Files) -> Result<Option<Arc<Render>>> {
        let render = self.render_in(subject, files);
        match &render.outcome {
            Ok(_) => Ok(Some(render)),
            Err(_) if is_absent(&render, files) => Ok(None),
            Err(error) => Err(error.clone()),
        }
    }

    /// The save that mends a build is compared with the last one that rendered.
    fn last_good(&self, subject: &Subject, undo: &Undo, index: usize) -> Result<Option<Arc<Render>>> {
        let mut attempts = (0..=index).rev().map(|index| self.good_in(subject, &self.then(undo, index)));
        match attempts.next().unwrap_or(Ok(None)) {
            Err(error) => attempts.find(Result::is_ok).unwrap_or(Err(error)),
            found => found,
        }
    }

    /// The objects of all `others`, as one render under the name of the first.
    fn together(&self, target: &Target, others: &[Subject]) -> Result<Arc<Render>> {
        let renders: Vec<_> = others.iter().map(|other| self.render_in(other, self.now)).collect();
        let outputs = renders.iter().map(|render| render.outcome.as_ref().map_err(Clone::clone));
        let outputs = outputs.collect::<Result<Vec<_>>>()?;
        match &renders[..] {
            [] => Err(Problem::error(Code::NoBase, format!("{target} has no base")).hint("choose another baseline")),
            [only] => Ok(only.clone()),
            [first, ..] => {
                let reader = Reader::new(self.now);
                renders.iter().for_each(|render| reader.include(render.reads.clone()));
                let output = Output {
                    objects: outputs.iter().flat_map(|output| output.objects.iter().cloned()).collect(),
                    facts: outputs.iter().flat_map(|output| output.facts.iter().cloned()).collect(),
                    ..Output::default()
                };
                Ok(Arc::new(Render { target: first.target.clone(), outcome: Ok(output), reads: reader.finish() }))
            }
        }
    }
}
