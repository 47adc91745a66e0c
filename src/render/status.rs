//! What is known of a target. One that was not rendered is unknown: it is not absent, unchanged or fine.

use std::fmt;

use super::{Output, Render};
use crate::trace::{Code, Need, Problem};

#[derive(Clone, Copy, Debug)]
pub enum TargetStatus<'a> {
    Rendered(&'a Output),
    /// It needs a download or a yes, which only the user can give.
    Waiting(&'a Problem),
    /// The target that deploys it is broken. The problem stands at that one's error.
    Blocked(&'a Problem),
    Broken(&'a Problem),
}

impl Render {
    pub fn status(&self) -> TargetStatus<'_> {
        match &self.outcome {
            Ok(output) => TargetStatus::Rendered(output),
            Err(problem) => TargetStatus::of_failure(problem),
        }
    }
}

impl<'a> TargetStatus<'a> {
    pub fn of_failure(problem: &'a Problem) -> Self {
        match (&problem.need, problem.code) {
            (_, Code::Blocked) => Self::Blocked(problem),
            // A download that was tried and failed still has its need, and is a fault.
            (Some(Need::Consent(_) | Need::Settings(_)), _) | (Some(Need::Fetch(_)), Code::NotFetched) => {
                Self::Waiting(problem)
            }
            _ => Self::Broken(problem),
        }
    }

    pub fn word(self) -> &'static str {
        match self {
            Self::Rendered(_) => "rendered",
            Self::Waiting(_) => "waiting",
            Self::Blocked(_) => "blocked",
            Self::Broken(_) => "broken",
        }
    }
}

/// Targets, by their status.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct StatusCounts {
    pub rendered: usize,
    pub waiting: usize,
    pub blocked: usize,
    pub broken: usize,
}

impl StatusCounts {
    pub fn total(self) -> usize {
        self.rendered + self.waiting + self.blocked + self.broken
    }
}

impl<'a> FromIterator<TargetStatus<'a>> for StatusCounts {
    fn from_iter<I: IntoIterator<Item = TargetStatus<'a>>>(statuses: I) -> Self {
        let mut counts = Self::default();
        for status in statuses {
            match status {
                TargetStatus::Rendered(_) => counts.rendered += 1,
                TargetStatus::Waiting(_) => counts.waiting += 1,
                TargetStatus::Blocked(_) => counts.blocked += 1,
                TargetStatus::Broken(_) => counts.broken += 1,
            }
        }
        counts
    }
}

/// `12 rendered, 3 waiting, 1 broken`.
impl fmt::Display for StatusCounts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} rendered", self.rendered)?;
        for (count, word) in [(self.waiting, "waiting"), (self.blocked, "blocked"), (self.broken, "broken")] {
            if count > 0 {
                write!(f, ", {count} {word}")?;
            }
        }
        Ok(())
    }
}
