//! Go's `text/template` and Sprig, on values that remember where they came from. It knows nothing of charts.
//!
//! A [`Language`] fixes the delimiters and functions. A [`Template`] is parsed once, and may be shared by threads.
//! A [`Run`] turns nodes into values and executes templates on them. What comes out is a [`TracedText`], each piece of which
//! names the values that it was made from. The run's [`Trace`] loads such a text as nodes with histories.

mod conditions;
mod document;
mod evaluate;
mod execute;
mod format;
mod functions;
mod history;
mod language;
mod load;
mod omissions;
mod origin;
mod parse;
mod positions;
mod run;
mod scan;
mod secret_keys;
mod syntax;
#[cfg(test)]
mod tests;
mod text;
mod value;

pub use document::Document;
pub use functions::{ENCODINGS, Function, fail, from_yaml, pretty_string, to_yaml};
pub use history::stack;
pub use language::{Language, MissingKey};
pub use omissions::Skipped;
pub use origin::{InputId, Origin, Role, Trace};
pub use run::{Chance, Reading, Run};
pub use syntax::Template;
pub use text::{TracedText, bytes_of, lines_of, text_of_bytes, with_line_break};
pub use value::{Data, GoType, GoValue, Struct};
