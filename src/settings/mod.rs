//! The repository's settings and the user's.

mod parse;
mod repository;
pub mod user;

pub use parse::parse;
pub use repository::*;
