//! One entry of `vars`, and the field that it reads.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use crate::kustomize::fields::{Fields, Text};
use crate::kustomize::layer::Layer;
use crate::kustomize::state::State;
use crate::kustomize::{NearMiss, Options, kyaml_path};
use crate::objects::{Gvk, Id, Object, ObjectSet};
use crate::trace::{Code, FileId, OrAt, Place, Problem, Result};
use crate::yaml::{FieldPath, Node, Source};

#[derive(Debug)]
pub struct VarDeclaration {
    pub name: SmolStr,
    pub at: Option<Place>,
    pub layer: FileId,
    /// The object that it reads, as written.
    pub object: Id,
    pub object_at: Option<Place>,
    pub(super) field: Text,
}

/// For each var's name, the positions of the objects that it is tied to.
pub(super) struct Ties(FxHashMap<SmolStr, Vec<usize>>);

impl Ties {
    pub fn of(objects: &[Object]) -> Self {
        let mut ties: FxHashMap<SmolStr, Vec<usize>> = FxHashMap::default();
        for (at, object) in objects.iter().enumerate() {
            for name in &object.lineage().var_names {
                let positions = ties.entry(name.clone()).or_default();
                if positions.last() != Some(&at) {
                    positions.push(at);
                }
            }
        }
        Self(ties)
    }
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
            at: fields.node("name").and_then(|name| name.at).or(fields.at()),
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

    fn named_in(&self, objects: &mut ObjectSet) -> Result<Option<usize>> {
        let mut found = objects.candidates_named(&self.object.name);
        found.retain(|at| objects[*at].all_ids().any(|id| self.names(id)));
        self.only(objects, &found)
    }

    fn only(&self, objects: &[Object], found: &[usize]) -> Result<Option<usize>> {
        if found.len() < 2 {
            return Ok(found.first().copied());
        }
        let problem =
            Problem::error(Code::VarSource, format!("the var {} could read {} objects", self.name, found.len()));
        let objects = found.iter().map(|at| &objects[*at]);
        let problem =
            objects.fold(problem, |problem, object| problem.related(object.place(), format!("now {}", object.id())));
        Err(problem.at(self.object_at).hint("add a namespace, or use the current name of the one that is meant"))
    }

    /// The position of its object in the finished build.
    pub(super) fn object_in(&self, objects: &mut ObjectSet, ties: &Ties, options: &Options) -> Result<usize> {
        let tied = ties.0.get(&self.name).map_or(&[][..], Vec::as_slice);
        let mut found = if options.auto_vars || options.merge_diamonds {
            // A declaration that was reached twice counts once, and may have been tied to two objects.
            self.only(objects, tied)?
        } else {
            tied.first().copied()
        };
        if options.auto_vars && found.is_none() {
            found = self.named_in(objects)?;
        }
        found.ok_or_else(|| {
            let message = format!("the var {} reads {}, which is not there", self.name, self.object);
            let problem = Problem::error(Code::VarSource, message).at(self.object_at);
            let rule = "the object must be in the layer that declares the var, or below it; with --auto-vars, anywhere";
            NearMiss::of_id(&self.object, |_| None, objects)
                .explain(problem)
                .hints((!options.auto_vars).then(|| rule.into()))
        })
    }

    pub(super) fn read(&self, object: &Object) -> Result<Source> {
        // `ports[0]` is a key and then an index.
        let split_index = |part: String| match part.strip_suffix(']').and_then(|part| part.rsplit_once('[')) {
            Some((key, index)) if index.parse::<usize>().is_ok() => vec![key.to_owned(), index.to_owned()],
            _ => vec![part],
        };
        let parts: Vec<String> = kyaml_path::split(&self.field).into_iter().flat_map(split_index).collect();
        let positions = kyaml_path::lookup(object.root(), &parts).or_at(self.field.at)?;
        positions.and_then(|positions| object.source(FieldPath::of_positions(object.root(), &positions))).ok_or_else(
            || {
                Problem::error(Code::VarSource, format!("{} has no field {}", object.id(), self.field))
                    .at(self.field.at)
                    .related(object.place(), "the object")
                    .hint(kyaml_path::missing_hint(object.root(), &parts))
            },
        )
    }
}

/// Ties each of the layer's vars to its object, which it then follows through every rename.
pub(in crate::kustomize) fn declare(layer: &Layer, state: &mut State) -> Result<()> {
    let mut declared = Vec::new();
    for entry in layer.kustomization.fields().children("vars", &["name", "objref", "fieldref"])? {
        let var = Arc::new(VarDeclaration::parse(entry, layer.kustomization.file)?);
        if let Some(at) = var.named_in(&mut state.objects)? {
            state.objects.update(at, |object| object.lineage_mut().var_names.push(var.name.clone()));
        }
        declared.push(var);
    }
    inherit(layer, state, &declared)
}

pub(in crate::kustomize) fn inherit(layer: &Layer, state: &mut State, vars: &[Arc<VarDeclaration>]) -> Result<()> {
    let options = &layer.context.options;
    if vars.is_empty() {
        return Ok(());
    }
    let mut firsts: FxHashMap<SmolStr, _> = state.vars.iter().map(|var| (var.name.clone(), var.clone())).collect();
    for var in vars {
        let Some(first) = firsts.get(&var.name) else {
            firsts.insert(var.name.clone(), var.clone());
            state.vars.push(var.clone());
            continue;
        };
        let reached_twice = first.at == var.at;
        let alike = first.object == var.object && first.field.value == var.field.value;
        if (reached_twice && options.merge_diamonds) || (alike && options.auto_vars) {
            continue;
        }
        let (twice, hint) = match reached_twice {
            true => ("included", "include its layer once, or let it count once with --merge-diamonds"),
            false => ("declared", "a var's name must be unique in the whole build"),
        };
        return Err(Problem::error(Code::VarRepeated, format!("the var {} is {twice} twice", var.name))
            .at(var.at)
            .related(first.at.filter(|_| !reached_twice), "first declared here")
            .hint(hint));
    }
    Ok(())
}
