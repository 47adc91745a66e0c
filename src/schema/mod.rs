//! What the Kubernetes API server accepts, decided offline.
//!
//! Messages name keys and never values, since any value may have come from a Secret.

mod applications;
mod builtin;
mod constraints;
mod custom;
mod faults;
mod quantity;
mod release;
mod removed;
mod rules;
mod schedule;
mod syntax;
mod table;
#[cfg(test)]
mod tests;
mod updates;
mod workload;

pub use custom::{CustomSchema, Definition};
pub use faults::{Fault, Faults, is_unknown};
pub use release::Release;
use syntax::Syntax;
use table::Table;
pub use updates::{refused_updates, stores_same};
pub use workload::{containers, pod_template};

use crate::objects::{Gvk, Object};

/// Whether the API server itself defines the group, so that no CRD can.
pub fn is_builtin(gvk: &Gvk) -> bool {
    Table::of(Release::NEWEST).has_group(&gvk.group) || removed::find(gvk).is_some()
}

/// What the server would refuse in an object of a [built-in](is_builtin) group. `None` if its schema is not at hand,
/// as for an alpha version.
pub fn validate_builtin(object: &Object, release: Release) -> Option<Vec<Fault>> {
    let table = Table::of(release);
    // A CRD is judged once, which is no reason to keep its schemas as trees.
    let mut object = object.clone();
    if object.kind() == "CustomResourceDefinition"
        && let Some(root) = object.root().with_deferred_read()
    {
        object.respell(root);
    }
    let object = &object;
    let mut faults = Faults::new(object);
    match table.kind(&object.id().gvk) {
        _ if removed::report(object, release, &mut faults) => {}
        Some(kind) => builtin::validate(object, kind, table, &mut faults),
        None if builtin::report_unserved(object, release, &mut faults) => {}
        None => return None,
    }
    Some(faults.finish())
}

/// What the server would refuse in a custom resource. With no schema, only its metadata and an
/// Application's slips are judged.
pub fn validate_custom(object: &Object, schema: Option<&CustomSchema>, release: Release) -> Vec<Fault> {
    let table = Table::of(release);
    let mut faults = Faults::new(object);
    builtin::validate_metadata(object.root(), table, &mut faults);
    match schema {
        Some(schema) => {
            rules::identity(object, Syntax::Subdomain, schema.is_namespaced, &mut faults);
            custom::validate(object.root(), schema, table, &mut faults);
        }
        None => {
            // An aggregated API may allow names that a CRD does not, such as those of OpenShift's groups.
            rules::identity(object, Syntax::PathSegment, true, &mut faults);
            applications::validate(object, &mut faults);
        }
    }
    faults.finish()
}
