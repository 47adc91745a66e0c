//! A folder for each tool. None imports another: see [`crate::render::Job::hand_to`].

mod argo;
mod command;
mod flux;
mod helm;
mod jsonnet;
mod kapp;
mod kustomize;
mod package;
mod plain;

pub use jsonnet::serve_jsonnet;

use crate::render::Renderer;

/// The explorer shows the first one's targets while the others are still looking. The order decides nothing else.
pub const RENDERERS: &[&dyn Renderer] = &[
    &kustomize::Kustomize,
    &flux::Flux,
    &argo::Argo,
    &helm::Helm,
    &jsonnet::Jsonnet,
    &kapp::Pipelines,
    &command::Commands,
    &package::Packages,
    &plain::Plain,
];
