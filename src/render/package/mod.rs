//! Operator packages.

use std::path::PathBuf;

use crate::render::{Job, Outline, Output, Renderer};
use crate::trace::Result;

pub struct Packages;

impl Renderer for Packages {
    fn discover(&self, _job: &Job, _paths: &[PathBuf]) -> Vec<Outline> {
        Vec::new()
    }

    fn render(&self, _job: &Job) -> Option<Result<Output>> {
        None
    }
}
