//! Git, HTTP and OCI into the cache.

mod address;
mod archive;
mod cache;
mod chart;
mod git;
mod http;
mod index;
mod logins;
mod oci;
mod proxy;
mod registry;
mod remote;
mod request;
mod store;
mod submodules;
mod versions;

pub use address::{repository_identity, repository_name};
pub use archive::files_of_tarball;
pub use remote::{Checkout, Located, is_remote};
pub use request::{ChartAccess, GitRef, Layer, OciRef, Request};
pub use store::{Policy, Progress, Sources};
pub use submodules::{submodule_hint, submodule_paths};
pub use versions::{VersionRange, VersionRules, is_in_range, lenient_version};
