//! Git, HTTP and OCI into the cache.

mod address;
mod archive;
mod cache;
mod chart;
mod git;
mod http;
mod logins;
mod oci;
mod registry;
mod remote;
mod request;
mod store;
mod submodules;
mod versions;

pub use address::repository_identity;
pub use archive::files_of_tarball;
pub use remote::{Checkout, Located, is_remote};
pub use request::{GitRef, Layer, OciRef, Request};
pub use store::{Policy, Progress, Sources};
pub use submodules::{submodule_hint, submodule_paths};
pub use versions::{highest, is_in_range, lenient_version};
