//! The repository's settings and the user's.

mod parse;
mod renderers;
mod repository;
pub mod user;

pub use parse::parse;
pub use renderers::{JsonnetSettings, PackageSettings, RendererSettings};
pub use repository::*;
