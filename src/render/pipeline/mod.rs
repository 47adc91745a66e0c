//! Chains of steps.

use std::path::PathBuf;

use crate::render::{Job, Outline, Output, Renderer};
use crate::trace::Result;

pub struct Pipelines;

impl Renderer for Pipelines {
    fn discover(&self, _job: &Job, _paths: &[PathBuf]) -> Vec<Outline> {
        Vec::new()
    }

    fn render(&self, _job: &Job) -> Option<Result<Output>> {
        None
    }
}
