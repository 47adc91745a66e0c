//! A target's place in the tree.

use super::Target;
use crate::trace::Place;

#[derive(Clone, Debug, PartialEq)]
pub struct Outline {
    pub target: Target,
    /// The tool's name, shown beside the target: `kustomize`, `flux`, `jsonnet` and so on.
    pub tool: &'static str,
    /// A component or a library: it has no output of its own, and is rendered and checked through its users.
    pub is_part: bool,
    pub built_from: Vec<Edge>,
    /// A few words shown beside it, such as its source and what it waits for.
    pub note: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Edge {
    pub target: Target,
    pub relation: Relation,
    /// The entry that makes the link.
    pub at: Option<Place>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    Base,
    Component,
    Import,
    /// The stage before, in a pipeline.
    Stage,
    /// The target whose output holds the object that deploys this one.
    DeployedBy,
}

impl Outline {
    pub fn new(target: Target, tool: &'static str) -> Self {
        Self { target, tool, is_part: false, built_from: Vec::new(), note: String::new() }
    }
}
