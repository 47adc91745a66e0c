//! Commands that print objects.

use std::path::PathBuf;

use crate::render::{Job, Outline, Output, Renderer};
use crate::trace::Result;

pub struct Commands;

impl Renderer for Commands {
    fn discover(&self, _job: &Job, _paths: &[PathBuf]) -> Vec<Outline> {
        Vec::new()
    }

    fn render(&self, _job: &Job) -> Option<Result<Output>> {
        None
    }
}
