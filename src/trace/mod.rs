//! Places, causes, steps and problems, as plain data.

mod cancel;
mod cause;
mod code;
mod condition;
mod file_id;
mod place;
mod problem;
mod text;

pub use cancel::Cancel;
pub use cause::{Action, Attachment, Cause};
pub use code::Code;
pub use condition::{Condition, Observation, Omission};
pub use file_id::{FileId, display_path, name_tree, relative_path, shared_path, with_slashes};
pub use place::Place;
pub use problem::{Need, OrAt, Problem, Result, Severity};
pub use text::{count, escape_controls, nearest};
