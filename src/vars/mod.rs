//! Reference syntaxes and their resolution.

pub mod auto;
mod coverage;
mod expand;
mod runtime;
mod scan;
mod unknown;
mod variable;

pub use coverage::{Cover, KeyPath};
pub use expand::{Piece, escaped_references, pieces, references};
pub use runtime::{ContainerField, Stores};
pub use scan::{has_dollar, place_at, place_in, place_of_filling, scan};
pub use unknown::{LEFT_AS_WRITTEN, refuse_unknown, unknown_in};
pub use variable::{Kind, Status, Use, Variable};
