//! The node tree with its histories: load, write, emit, and field paths.

mod cache;
mod dollars;
mod emit;
pub mod fields;
mod history;
mod json;
mod key_index;
mod load;
mod node;
mod number;
mod path;
mod pen;
mod printable;
mod printed;
mod scalar;

pub use cache::DocumentCache;
pub use emit::{Layout, PlacedField, emit, emit_all, inline, sorted_entries, style_for};
pub use history::{PastWrite, Removal, Source, Write};
pub use json::{from_json, go_json, to_json};
pub use load::{Dialect, MAX_DEPTH, SCHEMA_KEY, load, load_embedded, load_large, load_text};
pub use node::{Entry, Key, Node, Value};
pub use number::format_json_float;
pub use path::{FieldPath, Segment, item_segments, walk, walk_leaves, walk_written_leaves};
pub use pen::Pen;
pub use printable::{check_keys, check_printable};
pub use scalar::{Scalar, Style, Tag, Typed};
