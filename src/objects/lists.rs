//! From a file's documents to the objects in it, as kustomize reads them.

use std::collections::VecDeque;

use crate::trace::{Code, Problem, Result, nearest};
use crate::yaml::Node;

/// Unwraps List kinds, drops empty documents, and refuses a document that is not an object.
pub fn read_objects(documents: Vec<Node>) -> Result<Vec<Node>> {
    let mut pending = VecDeque::from(documents);
    pending.retain(|document| !(document.is_map() && document.is_leaf()));
    if let (1, Some(only)) = (pending.len(), pending.front())
        && matches!(only.text_at(&["kind"]), "List" | "ResourceList")
        && (only.get("items").is_some() || only.get("functionConfig").is_some())
    {
        pending = only.get("items").map(Node::items).unwrap_or_default().iter().cloned().collect();
    }
    let mut objects = Vec::with_capacity(pending.len());
    while let Some(node) = pending.pop_front() {
        match node.get("items").filter(|_| node.text_at(&["kind"]).ends_with("List")) {
            // The items go to the back of the queue, after the documents that follow their list.
            Some(items) if items.is_list() || items.is_null() => {
                crate::yaml::check_printable(&node)?;
                pending.extend(items.items().iter().map(Node::as_json_text));
            }
            Some(items) => {
                return Err(Problem::error(Code::NotAnObject, format!("items is {}, not a list", items.kind_name()))
                    .at(items.at)
                    .hint("a kind that ends in List is read as a list of objects"));
            }
            None if node.is_null() || (node.is_map() && node.is_leaf()) => {}
            None => {
                check_object(&node)?;
                objects.push(node);
            }
        }
    }
    Ok(objects)
}

fn check_object(node: &Node) -> Result<()> {
    if !node.is_map() {
        return Err(Problem::error(Code::NotAnObject, format!("this document is {}, not an object", node.kind_name()))
            .at(node.at)
            .hint("an object is a map with apiVersion, kind and metadata"));
    }
    let kind = node.text_at(&["kind"]);
    if kind.is_empty() {
        return Err(missing(node, "kind", "kind"));
    }
    if !kind.ends_with("List") && node.text_at(&["metadata", "name"]).is_empty() {
        return Err(match node.get("metadata") {
            Some(metadata) => missing(metadata, "name", "metadata.name"),
            None => missing(node, "metadata", "metadata.name"),
        });
    }
    Ok(())
}

fn missing(parent: &Node, key: &str, field: &str) -> Problem {
    let problem = Problem::error(Code::NotAnObject, format!("this object has no {field}"));
    let others = parent.entries().iter().map(|entry| entry.key.text.as_str()).filter(|other| *other != key);
    match nearest(key, others).first().and_then(|near| parent.entry(near)) {
        Some(near) if near.key.text == "generateName" => {
            problem.at(near.key.at).hint("kustomize needs a name beside generateName")
        }
        None if parent.get("resources").is_some() => {
            problem.at(parent.at).hint("if this is a kustomization, list its folder instead")
        }
        Some(near) => problem.at(near.key.at).hint(format!("it has `{}`; did you mean `{key}`?", near.key.text)),
        None => problem.at(parent.at).hint(format!("add {field}, or stop listing this file if it is not a manifest")),
    }
}
