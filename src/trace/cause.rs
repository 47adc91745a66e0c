//! Why something was written.

use std::any::Any;
use std::sync::Arc;

use smol_str::SmolStr;

use super::{Condition, FileId, Omission, Place};

/// A kind of write.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Action {
    Defined,
    Alias,
    MergeKey,
    Generated,
    NameHash,
    MergePatch,
    JsonPatch,
    Namespace,
    Prefix,
    Suffix,
    Label,
    Annotation,
    Image,
    Replicas,
    Replacement,
    Var,
    NameReference,
    ValueAdd,
    BuildMetadata,
    /// Two copies of one object were merged.
    Diamond,
    /// A `${NAME}` was filled in after the build.
    Substitution,
    /// A controller's own rewrite of what it is about to apply.
    Normalized,
    /// An outside program made or changed the value.
    Program,
    /// A pipeline step that has no action of its own.
    Transform,
    /// A template printed it.
    Template,
    /// A chart's own value.
    Default,
    /// A value that was given to a template.
    Value,
    /// A value in the grammar of Helm's `--set`.
    Set,
}

impl Action {
    /// The word shown to users, and the `action` of JSON output: part of the public interface.
    pub fn name(self) -> &'static str {
        match self {
            Self::Defined => "defined",
            Self::Alias => "alias",
            Self::MergeKey => "merge-key",
            Self::Generated => "generated",
            Self::NameHash => "name-hash",
            Self::MergePatch => "patched",
            Self::JsonPatch => "json-patch",
            Self::Namespace => "namespace",
            Self::Prefix => "prefix",
            Self::Suffix => "suffix",
            Self::Label => "label",
            Self::Annotation => "annotation",
            Self::Image => "image",
            Self::Replicas => "replicas",
            Self::Replacement => "replacement",
            Self::Var => "var",
            Self::NameReference => "name-reference",
            Self::ValueAdd => "value-add",
            Self::BuildMetadata => "build-metadata",
            Self::Diamond => "diamond",
            Self::Substitution => "substitution",
            Self::Normalized => "normalized",
            Self::Program => "program",
            Self::Transform => "transform",
            Self::Template => "template",
            Self::Default => "default",
            Self::Value => "value",
            Self::Set => "set",
        }
    }
}

/// One instruction in the configuration, shared by every write that it makes.
#[derive(Clone, Debug, PartialEq)]
pub struct Cause {
    pub action: Action,
    /// The file that defines the layer: a kustomization, a Flux object's file, a jsonnet entry.
    /// `None` is the layer in which the object was born.
    pub layer: Option<FileId>,
    /// The entry that asks for the write, such as the line that lists a patch.
    pub entry: Option<Place>,
    /// What the action alone does not tell: a variable's name, a program, a branch.
    pub detail: SmolStr,
    /// The innermost condition under which a template printed the value.
    pub condition: Option<Arc<Condition>>,
    /// For the write of a whole object, the fields that its template left out.
    pub omissions: Box<[Omission]>,
    /// For the write of a text that holds YAML, its documents with their histories.
    pub documents: Option<Attachment>,
}

/// Data of a type that this folder does not know. It takes no part in comparisons.
#[derive(Clone, Debug)]
pub struct Attachment(pub Arc<dyn Any + Send + Sync>);

impl PartialEq for Attachment {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Cause {
    /// A cause of which only the action is known.
    pub fn of(action: Action) -> Self {
        Self {
            action,
            layer: None,
            entry: None,
            detail: SmolStr::default(),
            condition: None,
            omissions: Box::default(),
            documents: None,
        }
    }

    pub fn new(action: Action, layer: FileId, entry: Option<Place>) -> Arc<Self> {
        Self::detailed(action, layer, entry, "")
    }

    pub fn detailed(action: Action, layer: FileId, entry: Option<Place>, detail: impl Into<SmolStr>) -> Arc<Self> {
        Arc::new(Self { layer: Some(layer), entry, detail: detail.into(), ..Self::of(action) })
    }
}
