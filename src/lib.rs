//! overlens renders Kubernetes overlays and records why every field has its value.

mod exec;
mod files;
mod sources;
mod trace;
mod yaml;
