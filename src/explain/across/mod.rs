//! Questions about many targets at once: how they differ, what a line decides in them, and where a text is deployed.

mod counterparts;
mod effects;
mod entries;
mod find;
mod matrix;

pub use counterparts::{counterpart_of, release_part};
pub use effects::{Effect, effects};
pub use find::{Query, TextSearch, find};
pub use matrix::{Cell, Column, Filter, Matrix, MatrixRow, differences, unrenamed};
