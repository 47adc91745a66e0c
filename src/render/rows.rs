//! What a template was filled with, once for each object, so that a diff can tell why an object comes or goes.

use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use crate::objects::Id;
use crate::yaml::Node;

#[derive(Debug, Default)]
pub struct Rows {
    /// The map of parameters that gave each object.
    pub by_object: FxHashMap<Id, Node>,
    /// What selectors made of the candidates for those rows.
    pub selections: Vec<Selection>,
}

/// One selector's verdict on one candidate.
#[derive(Debug)]
pub struct Selection {
    pub selector: Node,
    /// The keys of the candidate that the selector tests.
    pub keys: Vec<SmolStr>,
    /// A flat map. Its other keys tell which candidate it is.
    pub candidate: Node,
    pub is_selected: bool,
}
