//! Finds the edit to the sources that gives a field a value, and proves it by rendering before it is offered.

mod candidates;
mod changes;
mod promote;
mod proof;
mod reach;
mod spelling;
mod syntax;
mod value;

use candidates::Candidate;
pub use changes::Edit;
use proof::Refusal;
pub use value::typed;

use crate::files::Files;
use crate::objects::Object;
use crate::render::{Render, Session, Target};
use crate::trace::{Code, FileId, Problem, Result};
use crate::workspace::Graph;
use crate::yaml::{FieldPath, Node};

/// What a field is to become.
#[derive(Clone)]
pub struct Wish {
    pub target: Target,
    /// As the target renders it now.
    pub object: Object,
    pub field: FieldPath,
    /// `None` takes the field away.
    pub value: Option<Node>,
    /// Whether a name in the value may yet get the target's prefix or hash.
    pub is_as_written: bool,
}

/// An edit that was rendered, and changed only the field and what follows from it.
pub struct Proposal {
    pub edit: Edit,
    /// What it does, as in "adds an `images` entry".
    pub summary: String,
    /// The kustomization or other file whose layer it goes into.
    pub layer: FileId,
    /// Whether that is the target's own, and not a base's or a component's.
    pub is_own: bool,
    /// The targets that read an edited file, as they render with the edit.
    pub renders: Vec<Render>,
    /// Those whose output changes, the wished one first.
    pub reach: Vec<Target>,
    /// Whether that is only the target, and those built on it.
    pub is_local: bool,
    /// The targets that read an edited file and did not render, so that nothing is known of them.
    pub unproved: Vec<Target>,
}

/// A repository as it is now.
#[derive(Clone, Copy)]
pub struct Planner<'a> {
    pub session: &'a Session,
    pub files: &'a dyn Files,
    pub graph: &'a Graph,
    /// Of every target.
    pub renders: &'a [&'a Render],
}

impl Planner<'_> {
    /// The most natural edit that changes the field in its target alone, or why there is none.
    pub fn local(&self, wish: &Wish) -> Result<Proposal> {
        let candidates = self.candidates(wish)?;
        self.first_local(wish, &candidates)
    }

    /// That edit, and then one for each other layer in which the field can be written, with a wider reach.
    pub fn all(&self, wish: &Wish) -> Result<Vec<Proposal>> {
        let candidates = self.candidates(wish)?;
        let (mut proposals, refusal) = match self.first_local(wish, &candidates) {
            Ok(proposal) => (vec![proposal], None),
            Err(problem) => (Vec::new(), Some(problem)),
        };
        let mut served = Vec::new();
        for candidate in &candidates {
            if served.contains(&candidate.layer) {
                continue;
            }
            let Ok(proposal) = self.prove(wish, candidate) else { continue };
            served.push(candidate.layer);
            if (!proposal.is_local || !candidate.is_own) && proposals.iter().all(|other| other.edit != proposal.edit) {
                proposals.push(proposal);
            }
        }
        refusal.filter(|_| proposals.is_empty()).map_or(Ok(proposals), Err)
    }

    fn first_local(&self, wish: &Wish, candidates: &[Candidate]) -> Result<Proposal> {
        let mut reasons = Vec::new();
        for candidate in candidates.iter().filter(|candidate| candidate.is_own) {
            let reason = match self.prove(wish, candidate) {
                Ok(proposal) if proposal.is_local => return Ok(proposal),
                Ok(proposal) => Refusal::Reaches(self.strangers(wish, &proposal.reach)),
                Err(refusal) => refusal,
            };
            reasons.push(format!("an edit that {} {reason}", candidate.summary));
        }
        if let Some(proposal) = self.image_in_two_steps(wish) {
            return Ok(proposal);
        }
        reasons.dedup();
        if reasons.is_empty() {
            reasons.push(format!("no line of {} alone was found that could hold the value", wish.target));
            reasons.push("where a template joins several values, change one part at a time".into());
        }
        let message =
            format!("no edit gives {} of {} this value in {} alone", wish.field, wish.object.id().label(), wish.target);
        let written = wish.field.find(wish.object.root()).and_then(|node| node.at);
        Err(Problem::error(Code::NoEdit, message).at(written).hints(reasons))
    }

    /// A chart takes an image's name and its tag from two values, so a new pair of them takes two edits.
    fn image_in_two_steps(&self, wish: &Wish) -> Option<Proposal> {
        let now = wish.field.find(wish.object.root())?.as_str()?.rsplit_once(':')?;
        let wanted = wish.value.as_ref()?.as_str()?.rsplit_once(':')?;
        if wish.field.0.last()?.to_string() != "image" || now.0 == wanted.0 || now.1 == wanted.1 {
            return None;
        }
        let halfway = Node::string(format!("{}:{}", wanted.0, now.1), None);
        let first = self.local(&Wish { value: Some(halfway), ..wish.clone() }).ok()?;
        let second = self.after(&first.edit, &first.renders, |planner| {
            planner.local(&Wish { object: planner.counterpart_in(&wish.object, &wish.target)?, ..wish.clone() })
        });
        Some(first.followed_by(second.ok()?))
    }

    /// Runs `work` on the repository as an edit leaves it. `newer` are the renders that the edit changes.
    fn after<T>(&self, edit: &Edit, newer: &[Render], work: impl FnOnce(Planner) -> T) -> T {
        let is_current = |render: &&Render| newer.iter().all(|own| own.target != render.target);
        let renders: Vec<_> = self.renders.iter().copied().filter(is_current).chain(newer).collect();
        let edited = edit.applied_to(self.files);
        let files = if edit.files.is_empty() { self.files } else { &edited };
        work(Planner { files, renders: &renders, ..*self })
    }

    fn render_of(&self, target: &Target) -> Option<&Render> {
        self.renders.iter().copied().find(|render| render.target == *target)
    }
}

impl Proposal {
    /// Both as one, where `next` was worked out on the result of this one.
    fn followed_by(mut self, mut next: Self) -> Self {
        self.edit.extend(next.edit);
        self.renders.retain(|old| next.renders.iter().all(|new| new.target != old.target));
        self.reach.retain(|target| !next.reach.contains(target));
        self.unproved.retain(|target| !next.unproved.contains(target));
        next.renders.append(&mut self.renders);
        next.reach.append(&mut self.reach);
        next.unproved.append(&mut self.unproved);
        Self { edit: self.edit, summary: format!("{}, {}", self.summary, next.summary), ..next }
    }
}

impl Wish {
    pub fn is_met(&self) -> bool {
        match (self.field.find(self.object.root()), &self.value) {
            (Some(now), Some(value)) => now.same_value(value),
            (now, value) => now.is_none() && value.is_none(),
        }
    }
}
