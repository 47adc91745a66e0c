//! One step of a chain, as it is written.

use crate::objects::Transform;
use crate::trace::{Place, Result};
use crate::yaml::Node;
use crate::yaml::fields::{invalid, only_keys};

#[derive(Clone, Debug)]
pub enum Tool {
    Ytt,
    Kbld,
    Helm,
    Sops,
    Cue,
    Kustomize,
    Jsonnet,
    Transform(Transform),
}

/// Each step's key and its own keys, in the order in which the controller looks for them.
const TOOLS: [(&str, Tool, &[&str]); 7] = [
    ("ytt", Tool::Ytt, &["ignoreUnknownComments", "strict", "inline", "paths", "fileMarks", "valuesFrom"]),
    ("kbld", Tool::Kbld, &["paths"]),
    ("helmTemplate", Tool::Helm, &["name", "namespace", "path", "valuesFrom", "kubernetesVersion", "kubernetesAPIs"]),
    ("sops", Tool::Sops, &["pgp", "age", "paths"]),
    ("cue", Tool::Cue, &["paths", "valuesFrom", "inputExpression", "outputExpression"]),
    ("kustomize", Tool::Kustomize, &["path", "engine", "input"]),
    ("jsonnet", Tool::Jsonnet, &["path"]),
];

pub struct PipelineStep<'a> {
    pub name: &'a str,
    pub tool: Tool,
    pub body: &'a Node,
    pub at: Option<Place>,
}

impl<'a> PipelineStep<'a> {
    /// A cluster drops the keys of an App that it does not know, so only the settings are read `strictly`.
    pub fn read(node: &'a Node, strictly: bool) -> Result<Self> {
        let names: Vec<_> = TOOLS.iter().map(|(name, ..)| *name).chain(Transform::KEYS).collect();
        let entry = names.iter().find_map(|name| node.entry(name));
        if strictly || entry.is_none() {
            only_keys(node, &names)?;
        }
        let Some(entry) = entry.filter(|_| !strictly || node.entries().len() == 1) else {
            return Err(invalid(node, "a step names exactly one tool").hint(format!("one of: {}", names.join(", "))));
        };
        let name = entry.key.text.as_str();
        let body = &entry.value;
        let tool = match TOOLS.iter().find(|(known, ..)| *known == name) {
            Some((_, tool, keys)) if strictly || !body.is_map() => only_keys(body, keys).map(|()| tool.clone())?,
            Some((_, tool, _)) => tool.clone(),
            None => Tool::Transform(Transform::read(name, body)?.ok_or_else(|| invalid(node, "this is no step"))?),
        };
        Ok(Self { name, tool, body, at: entry.key.at })
    }

    /// Whether kapp-controller would refuse it.
    pub fn is_extension(&self) -> bool {
        matches!(self.tool, Tool::Kustomize | Tool::Jsonnet | Tool::Transform(_))
    }
}
