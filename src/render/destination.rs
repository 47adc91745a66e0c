//! Where a target's objects go, for a tool that deploys to several clusters.

use super::Target;
use crate::objects::{Id, Object};

#[derive(Clone, Debug)]
pub struct Destination {
    /// Equal for the targets that one controller deploys. Two controllers may each have a cluster of one name.
    pub installation: Target,
    pub cluster: String,
    /// The cluster's address, which outlasts a new name. It is empty where that is not known.
    pub server: String,
    /// For the objects that name none. It may be empty.
    pub namespace: String,
    /// The object that asks for the deployment, such as an Application.
    pub owner: Object,
    /// The owner, and those among its objects that are owners in their turn.
    pub declared: Vec<Object>,
    /// Objects that run once and are not owned.
    pub hooks: Vec<Id>,
}

/// `on CLUSTER in NAMESPACE`.
pub fn whereabouts(cluster: &str, namespace: &str) -> String {
    if namespace.is_empty() { format!("on {cluster}") } else { format!("on {cluster} in {namespace}") }
}
