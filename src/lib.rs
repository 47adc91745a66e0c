//! overlens renders Kubernetes overlays and records why every field has its value.
//!
//! This library is the engine of the `overlens` explorer, for operators and tools: put files in a [`Tree`], render a
//! target, transform the objects, read them, and ask why. It reads no disk, runs no program and downloads nothing.
//!
//! ```
//! let mut tree = overlens::Tree::new();
//! tree.write("base/kustomization.yaml", "resources: [web.yaml]\n")
//!     .write("base/web.yaml", "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec:\n  replicas: 1\n")
//!     .write("prod/kustomization.yaml", "resources: [../base]\nreplicas:\n- name: web\n  count: 5\n");
//!
//! let mut rendered = tree.render("prod")?;
//! rendered.set_default_namespace("shop")?;
//!
//! let web = rendered.object("Deployment/web")?;
//! assert_eq!(web.namespace(), Some("shop"));
//! assert_eq!(web.get("spec.replicas")?, Some(5.into()));
//!
//! let steps: Vec<_> = web.why("spec.replicas")?.iter().map(ToString::to_string).collect();
//! assert_eq!(steps, ["defined base/web.yaml:5:13 1", "replicas prod/kustomization.yaml:4:10 5"]);
//! # Ok::<(), overlens::Error>(())
//! ```

#![warn(missing_docs)]

mod api;
mod check;
mod cli;
mod diff;
mod edit;
mod exec;
mod explain;
mod files;
mod helm;
mod kustomize;
mod objects;
mod render;
mod renderers;
mod schema;
mod secrets;
mod settings;
mod sources;
mod template;
mod trace;
mod tui;
mod vars;
mod workspace;
mod yaml;

pub use api::{Editor, Error, Location, Object, Rendered, Step, Tree};
/// The `overlens` binary. Not part of the library's interface.
#[doc(hidden)]
pub use cli::main as run_command_line;
