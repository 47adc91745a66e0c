//! Jsonnet, as kubecfg renders it.

use std::path::PathBuf;

use crate::render::{Job, Outline, Output, Renderer};
use crate::trace::Result;

pub struct Jsonnet;

impl Renderer for Jsonnet {
    fn discover(&self, _job: &Job, _paths: &[PathBuf]) -> Vec<Outline> {
        Vec::new()
    }

    fn render(&self, _job: &Job) -> Option<Result<Output>> {
        None
    }
}
