//! Substitution as kustomize does it: one visit for each `varReference`, with the values from before the first.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::BoundVar;
use crate::kustomize::transform::shared_labels;
use crate::kustomize::{Specs, Table};
use crate::objects::ObjectSet;
use crate::trace::{Action, Cause, Code, FileId, Problem, Result};
use crate::vars::{Piece, pieces};
use crate::yaml::{Node, Pen, Scalar, Source, Style, Tag, Typed, Value};

pub fn all(objects: &mut ObjectSet, bound: &[BoundVar], specs: &Specs, top: FileId) -> Result<()> {
    let is_odd = |scalar: &Scalar| scalar.tag == Tag::Int && scalar.text.parse::<i64>().is_err();
    if let Some(var) = bound.iter().find(|var| var.source.node.as_scalar().is_some_and(is_odd)) {
        return Err(Problem::error(
            Code::VarSource,
            format!("the var {} cannot read this number", var.declaration.name),
        )
        .at(var.source.node.at)
        .related(var.declaration.at, "the var")
        .hint("write it in plain decimal digits, or put it in quotes"));
    }
    let by_name = bound.iter().map(|var| (var.declaration.name.as_str(), var)).collect();
    let expander = Expander { by_name, top };
    objects.update_all(|object| {
        let mut tree = object.root().clone();
        let mut causes = Vec::new();
        for spec in specs.table(Table::Vars).iter().filter(|spec| spec.gvk.selects(&object.id().gvk)) {
            spec.map_existing(&mut tree, &mut |field| expander.field(field, &mut causes))?;
        }
        let before = object.root().clone();
        if !tree.shares(&before) {
            object.respell(tree.clone());
            causes.iter().for_each(|cause| object.commit(tree.clone(), cause));
            shared_labels::follow(object, &before);
        }
        Ok(())
    })
}

struct Expander<'a> {
    by_name: FxHashMap<&'a str, &'a BoundVar>,
    top: FileId,
}

impl Expander<'_> {
    /// A string, or the strings directly inside a map or list.
    fn field(&self, field: &Node, causes: &mut Vec<Arc<Cause>>) -> Result<Option<Node>> {
        if field.as_scalar().is_some() {
            return Ok(self.string(field, causes));
        }
        if let Some(odd) = field.items().iter().find(|item| !is_string(item)) {
            return Err(Problem::error(
                Code::WrongType,
                format!("in a build with vars, this item must be a string, and it is {}", odd.kind_name()),
            )
            .at(odd.at)
            .hint("put it in quotes"));
        }
        let mut new: Option<Node> = None;
        for (at, child) in field.children().enumerate() {
            if let Some(child) = self.string(child, causes)
                && let Some(slot) = new.get_or_insert_with(|| field.clone()).child_mut(at)
            {
                *slot = child;
            }
        }
        Ok(new)
    }

    fn string(&self, old: &Node, causes: &mut Vec<Arc<Cause>>) -> Option<Node> {
        let scalar = old.as_scalar().filter(|_| is_string(old))?;
        // Every string that kustomize visits comes back as a string, and with no style.
        let unchanged = || {
            let bare = Value::Scalar(Scalar::string(scalar.text.clone()));
            (scalar.tag == Tag::Unset || scalar.style == Style::Folded).then(|| Node { value: bare, ..old.clone() })
        };
        if !old.text().contains('$') {
            return unchanged();
        }
        let mut text = String::new();
        let mut used = Vec::new();
        for piece in pieces(old.text()) {
            match piece {
                Piece::Text(part) => text.push_str(part),
                Piece::Escape => text.push('$'),
                Piece::Reference(name) => {
                    match self.by_name.get(name).and_then(|var| Some((*var, value_of(&var.source.node)?))) {
                        Some((var, value)) => {
                            text.push_str(&value.text);
                            used.push((var, value));
                        }
                        None => text.extend(["$(", name, ")"]),
                    }
                }
            }
        }
        if used.is_empty() && text == old.text() {
            return unchanged();
        }
        let (new, at) = match used.as_slice() {
            [(var, value)] if pieces(old.text()).count() == 1 => (value.clone(), var.source.node.at),
            _ => (Scalar::string(text), old.at),
        };
        let new = Node::scalar(Scalar { shared: scalar.shared, ..new }, at);
        let first = used.first().map(|(var, _)| &var.declaration);
        let names: Vec<&str> = used.iter().map(|(var, _)| var.declaration.name.as_str()).collect();
        let cause = Cause::detailed(
            Action::Var,
            first.map_or(self.top, |var| var.layer),
            first.and_then(|var| var.at),
            names.join(", "),
        );
        causes.push(cause.clone());
        let sources: Vec<Source> = used.iter().map(|(var, _)| var.source.clone()).collect();
        let mut slot = old.clone();
        Pen::new(cause).set_from(&mut slot, new, &sources);
        Some(slot)
    }
}

fn is_string(node: &Node) -> bool {
    node.as_scalar().is_some_and(|scalar| matches!(scalar.tag, Tag::Str | Tag::Unset))
}

/// Numbers and booleans keep their type. A map or list is no value, and leaves the reference as written.
fn value_of(node: &Node) -> Option<Scalar> {
    let scalar = node.as_scalar()?;
    Some(match scalar.tag {
        Tag::Int => scalar
            .text
            .parse::<i64>()
            .map_or_else(|_| scalar.clone(), |int| Scalar::from_typed(&Typed::Int(int.into()))),
        Tag::Float | Tag::Bool => Scalar::from_typed(&scalar.typed()),
        _ => Scalar::string(scalar.text.clone()),
    })
}
