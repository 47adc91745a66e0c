//! A folder for each tool.

mod command;
pub mod flux;
mod jsonnet;
pub mod kapp;
mod kustomize;
mod package;
mod plain;

pub use jsonnet::serve_jsonnet;

use crate::render::Renderer;

/// In the order in which they are offered a target.
pub const RENDERERS: [&dyn Renderer; 7] = [
    &kustomize::Kustomize,
    &command::Commands,
    &kapp::Pipelines,
    &package::Packages,
    &jsonnet::Jsonnet,
    &flux::Flux,
    &plain::Plain,
];
