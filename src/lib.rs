//! overlens renders Kubernetes overlays and records why every field has its value.

mod exec;
mod files;
mod objects;
mod sources;
mod trace;
mod vars;
mod yaml;
