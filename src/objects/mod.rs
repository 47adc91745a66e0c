//! Kubernetes objects: identity, the index, selectors, merge keys and merging.

mod builtin_schema;
mod go_regex;
mod id;
mod labels;
mod lists;
mod manifests;
mod merge;
mod object;
mod pattern;
mod schema;
mod selector;
mod set;
mod three_way;
mod transform;

pub use go_regex::go_regex;
pub use id::{Gvk, Id};
pub use labels::{LabelSelector, selector_keys, selects};
pub use lists::read_objects;
pub use manifests::{Manifests, duplicates, not_an_object};
pub use merge::{References, strategic_merge};
pub use object::{Lineage, Object, Phase, RemovedObject};
pub use pattern::Pattern;
pub use schema::{Schema, Shape, ShapeId};
pub use selector::{Criterion, Selector, SelectorField};
pub use set::{ObjectSet, duplicate};
pub use three_way::{merge_three_ways, shared_ancestor, shared_stages};
pub use transform::{Transform, cluster_scoped_custom_kinds};
