//! Why a field has its value, why it is not there, and what became of an object.
//!
//! Everything that comes out of here is masked unless `reveal` is set, and owns its data. Text is not yet escaped,
//! except in excerpts.

mod absence;
pub mod across;
mod container;
mod excerpt;
mod field;
mod layers;
mod left_out;
mod lookup;
mod object;
mod referrers;
mod short_field;
mod step;
pub mod variables;

pub use excerpt::{Excerpt, Excerpts};
pub use field::History;
pub use layers::LayerNames;
pub use left_out::omissions;
pub use lookup::Found;
pub use referrers::{Referrer, ReferrerIndex};
pub use short_field::{full_field, short_field};
pub use step::{Link, WhyStep};

use crate::render::Output;

/// Answers questions about one render. Making one costs nothing.
#[derive(Clone, Copy)]
pub struct Explainer<'a> {
    pub output: &'a Output,
    pub reveal: bool,
}

impl<'a> Explainer<'a> {
    pub fn new(output: &'a Output, reveal: bool) -> Self {
        Self { output, reveal }
    }
}
