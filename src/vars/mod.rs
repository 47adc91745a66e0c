//! Reference syntaxes and their resolution.

mod expand;
mod variable;

pub use expand::{Piece, pieces};
pub use variable::{Kind, Status, Use, Variable};
