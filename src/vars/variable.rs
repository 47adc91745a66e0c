//! A variable of any kind, as the Variables pane and `overlens vars` show it.

use crate::objects::Id;
use crate::trace::Place;
use crate::yaml::{FieldPath, Node, Source};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    /// A kustomization's `vars` entry.
    Var,
    Replacement,
    /// `$(Kind.name.field)`, which needs no declaration.
    Auto,
    /// A `$(NAME)` that Kubernetes expands from a container's environment.
    Runtime,
    /// A Flux `postBuild` variable.
    Flux,
    JsonnetExternal,
    JsonnetArgument,
    /// A value of a Helm chart.
    ChartValue,
    /// A parameter of an ApplicationSet's generator.
    Parameter,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Status {
    Resolved,
    Unused,
    Undefined,
    /// Declared, but used where no `varReference` reaches, so the text stays.
    Uncovered,
    /// Only the cluster has the value, or it is encrypted.
    Unknown,
}

#[derive(Clone, Debug)]
pub struct Use {
    pub object: Id,
    pub field: FieldPath,
    /// Where the reference is written.
    pub at: Option<Place>,
    /// The entry that lets the value in: a `varReference`, or a replacement's field path.
    pub via: Option<Place>,
    /// Set where the text stays as written: why, or what would make it expand.
    pub left_literal: Option<String>,
}

impl Use {
    pub fn new(object: Id, field: FieldPath, at: Option<Place>) -> Self {
        Self { object, field, at, via: None, left_literal: None }
    }
}

#[derive(Clone, Debug)]
pub struct Variable {
    pub name: String,
    pub kind: Kind,
    pub status: Status,
    pub value: Option<Node>,
    /// Nothing defines it, so `value` is the default of its uses: a list, where they have different ones.
    pub is_default: bool,
    pub declared: Option<Place>,
    /// The field that it reads. A value from a Secret is masked by way of this.
    pub source: Option<Source>,
    pub uses: Vec<Use>,
    /// Definitions that lost to the one in effect.
    pub hidden: Vec<(Option<Place>, Option<Source>)>,
    /// What else a reader needs, such as where an unknown value would come from.
    pub note: Option<String>,
}

impl Variable {
    pub fn new(name: impl Into<String>, kind: Kind, status: Status) -> Self {
        Self {
            name: name.into(),
            kind,
            status,
            value: None,
            is_default: false,
            declared: None,
            source: None,
            uses: Vec::new(),
            hidden: Vec::new(),
            note: None,
        }
    }
}

impl Kind {
    /// The `kind` of JSON output: part of the public interface.
    pub fn name(self) -> &'static str {
        match self {
            Self::Var => "var",
            Self::Replacement => "replacement",
            Self::Auto => "auto",
            Self::Runtime => "runtime",
            Self::Flux => "flux",
            Self::JsonnetExternal => "ext-var",
            Self::JsonnetArgument => "top-level-arg",
            Self::ChartValue => "value",
            Self::Parameter => "generator-parameter",
        }
    }
}

impl Status {
    /// The `status` of JSON output: part of the public interface.
    pub fn name(self) -> &'static str {
        match self {
            Self::Resolved => "resolved",
            Self::Unused => "unused",
            Self::Undefined => "undefined",
            Self::Uncovered => "uncovered",
            Self::Unknown => "unknown",
        }
    }
}
