//! A target's place in the tree.

use std::path::PathBuf;

use super::Target;
use crate::trace::Place;

#[derive(Clone, Debug, PartialEq)]
pub struct Outline {
    pub target: Target,
    /// The tool's name, shown beside the target: `kustomize`, `flux`, `jsonnet` and so on.
    pub tool: &'static str,
    /// A component or a library: it has no output of its own, and is rendered and checked through its users.
    pub is_part: bool,
    /// Whether its render may reveal more targets.
    pub may_deploy: bool,
    /// Whether it reads only through `Files`, so that any earlier render can be made again from the earlier files.
    pub is_repeatable: bool,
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
    /// The folder that it deploys, which is a target of its own too.
    Source,
}

/// A bare folder means this tool, so the tree does not name it.
const DEFAULT_TOOL: &str = "kustomize";

impl Outline {
    pub fn new(target: Target, tool: &'static str) -> Self {
        Self {
            target,
            tool,
            is_part: false,
            may_deploy: false,
            is_repeatable: false,
            built_from: Vec::new(),
            note: String::new(),
        }
    }

    pub fn kustomization(dir: impl Into<PathBuf>) -> Self {
        Self { is_repeatable: true, ..Self::new(Target::at(dir), DEFAULT_TOOL) }
    }

    /// For a target that only the user named, whose tool is not known.
    pub fn undiscovered(target: Target) -> Self {
        Self { may_deploy: true, ..Self::new(target, "") }
    }

    pub fn is_kustomization(&self) -> bool {
        self.tool == DEFAULT_TOOL
    }
}
