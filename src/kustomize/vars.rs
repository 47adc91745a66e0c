//! `vars`: declared in any layer, and substituted once, at the top.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::fields::{Fields, Text};
use super::layer::Layer;
use super::state::State;
use super::{NearMiss, Specs, Table, kyaml_path};
use crate::objects::{Gvk, Id, Object, ObjectSet};
use crate::trace::{Action, Cause, FileId, OrAt, Place, Problem, Result};
use crate::vars::{Piece, pieces};
use crate::yaml::{FieldPath, Node, Pen, Scalar, Source, Tag, Typed};

#[derive(Debug)]
pub struct VarDeclaration {
    pub name: SmolStr,
    pub at: Option<Place>,
    pub layer: FileId,
    /// The object that it reads, as written.
    pub object: Id,
    pub object_at: Option<Place>,
    field: Text,
}

/// A var, and the field that it read once all names were final.
#[derive(Debug)]
pub struct BoundVar {
    pub declaration: Arc<VarDeclaration>,
    pub source: Source,
}

impl VarDeclaration {
    fn parse(fields: Fields, layer: FileId) -> Result<Self> {
        let empty = Node::null(fields.at());
        let object = fields.child("objref", &["apiVersion", "group", "version", "kind", "name", "namespace"])?;
        let object = object.unwrap_or(Fields { node: &empty, ..fields });
        let mut gvk = object.gvk()?;
        if let Some(api_version) = object.text("apiVersion")? {
            let written = Gvk::new(&api_version, &gvk.kind);
            gvk = Gvk { group: if written.group.is_empty() { gvk.group } else { written.group.clone() }, ..written };
        }
        let field =
            fields.child("fieldref", &["fieldPath"])?.map(|field| field.text("fieldPath")).transpose()?.flatten();
        Ok(Self {
            name: fields.string("name")?,
            at: fields.at(),
            layer,
            object: Id::new(gvk, &object.string("namespace")?, &object.string("name")?),
            object_at: object.at(),
            field: field.unwrap_or_else(|| Text { value: "metadata.name".into(), at: fields.at() }),
        })
    }

    fn names(&self, id: &Id) -> bool {
        if self.object.namespace.is_empty() {
            id.name == self.object.name && id.gvk == self.object.gvk
        } else {
            id.is(&self.object)
        }
    }

    fn read(&self, objects: &[Object]) -> Result<Source> {
        let Some(object) = objects.iter().find(|object| object.lineage().var_names.contains(&self.name)) else {
            let problem = Problem::error(
                "var-source",
                format!("the var {} reads {}, which is not there", self.name, self.object),
            )
            .at(self.object_at);
            let problem = NearMiss::of_id(&self.object, |_| None, objects).explain(problem);
            return Err(problem.hint("the object must be in the layer that declares the var, or below it"));
        };
        // `ports[0]` is a key and then an index.
        let split_index = |part: String| match part.strip_suffix(']').and_then(|part| part.rsplit_once('[')) {
            Some((key, index)) if index.parse::<usize>().is_ok() => vec![key.to_owned(), index.to_owned()],
            _ => vec![part],
        };
        let parts: Vec<String> = kyaml_path::split(&self.field).into_iter().flat_map(split_index).collect();
        let positions = kyaml_path::lookup(object.root(), &parts).or_at(self.field.at)?;
        positions.and_then(|positions| object.source(FieldPath::of_positions(object.root(), &positions))).ok_or_else(
            || {
                Problem::error("var-source", format!("{} has no field {}", object.id(), self.field))
                    .at(self.field.at)
                    .related(object.place(), "the object")
                    .hint(kyaml_path::missing_hint(object.root(), &parts))
            },
        )
    }
}

/// Ties each of the layer's vars to its object, which it then follows through every rename.
pub(super) fn declare(layer: &Layer, state: &mut State) -> Result<()> {
    for entry in layer.kustomization.fields().children("vars", &["name", "objref", "fieldref"])? {
        let var = Arc::new(VarDeclaration::parse(entry, layer.kustomization.file)?);
        let found: Vec<usize> =
            (0..state.objects.len()).filter(|at| state.objects[*at].all_ids().any(|id| var.names(id))).collect();
        if found.len() > 1 {
            let problem =
                Problem::error("var-source", format!("the var {} could read {} objects", var.name, found.len()))
                    .at(var.object_at);
            let objects = found.iter().map(|at| &state.objects[*at]);
            let problem = objects
                .fold(problem, |problem, object| problem.related(object.place(), format!("now {}", object.id())));
            return Err(problem.hint("add a namespace, or use the current name of the one that is meant"));
        }
        for at in found {
            state.objects.update(at, |object| object.lineage_mut().var_names.push(var.name.clone()));
        }
        inherit(layer, state, &[var])?;
    }
    Ok(())
}

pub(super) fn inherit(_layer: &Layer, state: &mut State, vars: &[Arc<VarDeclaration>]) -> Result<()> {
    for var in vars {
        if let Some(first) = state.vars.iter().find(|first| first.name == var.name) {
            let twice = if first.at == var.at { "included" } else { "declared" };
            return Err(Problem::error("var-repeated", format!("the var {} is {twice} twice", var.name))
                .at(var.at)
                .related(first.at.filter(|_| first.at != var.at), "first declared here")
                .hint("a var's name must be unique in the whole build"));
        }
        state.vars.push(var.clone());
    }
    Ok(())
}

pub(super) fn resolve(
    root: &Layer,
    objects: &mut ObjectSet,
    vars: &[Arc<VarDeclaration>],
    specs: &Specs,
) -> Result<Vec<BoundVar>> {
    let bind = |var: &Arc<VarDeclaration>| Ok(BoundVar { declaration: var.clone(), source: var.read(objects)? });
    let bound: Vec<BoundVar> = vars.iter().map(bind).collect::<Result<_>>()?;
    if bound.is_empty() {
        return Ok(bound);
    }
    let by_name = bound.iter().map(|var| (var.declaration.name.as_str(), var)).collect();
    let expander = Expander { by_name, top: root.kustomization.file };
    objects.update_all(|object| {
        let (mut tree, mut causes) = (object.root().clone(), Vec::new());
        for spec in specs.table(Table::Vars).iter().filter(|spec| spec.gvk.selects(&object.id().gvk)) {
            spec.map_existing(&mut tree, &mut |field| expander.field(field, &mut causes))?;
        }
        causes.iter().for_each(|cause| object.commit(tree.clone(), cause));
        Ok(())
    })?;
    Ok(bound)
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
                "wrong-type",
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
        if !is_string(old) || !old.text().contains('$') {
            return None;
        }
        let (mut text, mut used) = (String::new(), Vec::new());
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
            return None;
        }
        let new = match used.as_slice() {
            [(var, value)] if pieces(old.text()).count() == 1 => Node::scalar(value.clone(), var.source.node.at),
            _ => Node::string(text, old.at),
        };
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
