//! What Argo CD would deploy.
//!
//! An entry is any target that outputs Applications or ApplicationSets. [`hierarchy`] follows it down: a [`set`] gives
//! more Applications, and an [`application`] gives the objects of its sources, which may hold more of both.

mod application;
mod catalog;
mod clusters;
mod destination;
mod discover;
mod environment;
mod hierarchy;
mod kept;
mod member;
mod merge;
mod outline;
mod project;
mod set;
mod source;
mod tools;
mod waiting;

use std::path::PathBuf;

use hierarchy::Hierarchy;

use crate::render::{Claim, Job, Outline, Output, Renderer, Target, Via};
use crate::trace::Result;

const TOOL: &str = "argo";

pub struct Argo;

impl Renderer for Argo {
    fn name(&self) -> &'static str {
        TOOL
    }

    fn label(&self) -> &'static str {
        "Argo CD Applications and ApplicationSets"
    }

    fn discover(&self, job: &Job, paths: &[PathBuf]) -> Vec<Outline> {
        discover::outlines(job, paths)
    }

    fn claim(&self, job: &Job) -> Claim {
        if split(job.target).is_some() { Claim::Abbreviation } else { Claim::None }
    }

    fn render(&self, job: &Job) -> Result<Output> {
        let (entry, name) = split(job.target).ok_or_else(|| job.unclaimed())?;
        Hierarchy::open(job, entry)?.render(name)
    }
}

/// The ENTRY and the NAME of `ENTRY:NAME`. The entry may have colons of its own.
fn split(target: &Target) -> Option<(Target, &str)> {
    let path = &target.path;
    match (&target.via, target.via.name().rsplit_once(':')) {
        (Via::Member(name), None) => Some((Target::at(path), name)),
        (Via::Member(_), Some((entry, name))) => Some((Target::member(path, entry), name)),
        (Via::Renderer(_), Some((entry, name))) => Some((Target::renderer(path, entry), name)),
        _ => None,
    }
}

fn join(entry: &Target, name: &str) -> Target {
    match &entry.via {
        Via::Itself => Target::member(&entry.path, name),
        Via::Member(own) => Target::member(&entry.path, format!("{own}:{name}")),
        Via::Renderer(own) => Target::renderer(&entry.path, format!("{own}:{name}")),
    }
}
