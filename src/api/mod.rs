//! The library's public types. Each wraps inner ones, which stay free to change.

mod editor;
mod error;
mod object;
mod rendered;
mod tree;

pub use editor::Editor;
pub use error::{Error, Location};
pub use object::{Object, Step};
pub use rendered::Rendered;
pub use tree::Tree;

/// Where the files of every tree lie, since paths are absolute inside the crate.
const ROOT: &str = "/<tree>";
/// How that folder reads in messages, from which it is then taken out.
const ROOT_NAME: &str = "<tree>";
