//! The Flux Operator's objects: a FluxInstance stands for what `flux bootstrap` would have committed, and a ResourceSet
//! deploys templates.

mod inputs;
pub mod instance;
pub mod set;
mod slug;

use crate::objects::Object;

pub const GROUP: &str = "fluxcd.controlplane.io";

pub fn is_instance(object: &Object) -> bool {
    object.kind() == "FluxInstance" && object.id().gvk.group == GROUP
}

pub fn is_set(object: &Object) -> bool {
    object.kind() == "ResourceSet" && object.id().gvk.group == GROUP
}
