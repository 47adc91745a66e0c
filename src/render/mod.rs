//! The contract between overlens and a renderer: a target, the job of rendering it, and the output.

mod apply_policy;
mod chart_flags;
mod destination;
mod inputs;
mod job;
mod local_sources;
mod outline;
mod output;
pub mod program_output;
mod renderer;
mod rows;
mod session;
mod status;
mod target;

pub use apply_policy::ApplyPolicy;
pub use chart_flags::ChartFlags;
pub use destination::{Destination, whereabouts};
pub use job::{Given, Handoff, Job};
pub use outline::{Edge, Outline, Relation};
pub use output::{Output, Render, UnknownInput};
pub use renderer::{Claim, Renderer};
pub use rows::{Rows, Selection};
pub use session::{ClusterFlag, Flags, JsonnetFlags, Session};
pub use status::{StatusCounts, TargetStatus};
pub use target::{Target, Via, repository_root};
