//! `vars`: declared in any layer, and substituted once, at the top.

mod declaration;
mod substitute;

use std::sync::Arc;

use declaration::Ties;
pub use declaration::VarDeclaration;
pub(super) use declaration::{declare, inherit};
use rustc_hash::FxHashMap;

use super::layer::Layer;
use super::{FieldSpec, Specs, Table};
use crate::objects::{Gvk, ObjectSet};
use crate::trace::{Problem, Result};
use crate::vars::Cover;
use crate::vars::auto::{self, Declared, Resolution, Scope, locate, parse_field};
use crate::yaml::Source;

/// What came of a build's vars.
#[derive(Debug)]
pub struct Substitution {
    pub bound: Vec<BoundVar>,
    /// Set in a build with automatic vars.
    pub automatic: Option<Resolution>,
}

/// A var, and the field that it read once all names were final.
#[derive(Debug)]
pub struct BoundVar {
    pub declaration: Arc<VarDeclaration>,
    pub source: Source,
}

impl Substitution {
    /// The automatic references that stay as written.
    pub fn warnings(&self) -> Vec<Problem> {
        self.automatic.as_ref().map(Resolution::warnings).unwrap_or_default()
    }
}

/// The `varReference` entries in force.
pub fn covers(specs: &Specs) -> Vec<Cover> {
    let cover =
        |spec: &FieldSpec| Cover { gvk: spec.gvk.clone(), keys: spec.keys().map(Into::into).collect(), at: spec.at };
    specs.table(Table::Vars).iter().map(cover).collect()
}

pub(super) fn resolve(
    root: &Layer,
    objects: &mut ObjectSet,
    vars: &[Arc<VarDeclaration>],
    specs: &Specs,
) -> Result<Substitution> {
    let options = &root.context.options;
    if options.auto_vars {
        return resolve_automatically(root, objects, vars, specs);
    }
    let ties = Ties::of(objects);
    let bind = |var: &Arc<VarDeclaration>| {
        let at = var.object_in(objects, &ties, options)?;
        Ok(BoundVar { declaration: var.clone(), source: var.read(&objects[at])? })
    };
    let bound: Vec<BoundVar> = vars.iter().map(bind).collect::<Result<_>>()?;
    if !bound.is_empty() {
        substitute::all(objects, &bound, specs, root.kustomization.file)?;
    }
    Ok(Substitution { bound, automatic: None })
}

fn resolve_automatically(
    root: &Layer,
    objects: &mut ObjectSet,
    vars: &[Arc<VarDeclaration>],
    specs: &Specs,
) -> Result<Substitution> {
    let mut declared = FxHashMap::default();
    let ties = Ties::of(objects);
    for var in vars {
        let object = var.object_in(objects, &ties, &root.context.options)?;
        // A field that is not there yet may be one that a reference inlines.
        let field = var
            .read(&objects[object])
            .map(|source| source.field)
            .or_else(|missing| parse_field(&var.field).ok_or(missing))?;
        declared.insert(var.name.clone(), Declared { object, field });
    }
    let mut covers = covers(specs);
    // The fork of kustomize that had automatic vars added this to the defaults.
    covers.push(Cover { gvk: Gvk::new("", "Service"), keys: vec!["spec".into()], at: None });
    let resolution =
        auto::resolve(&Scope { objects, declared: &declared, covers: &covers, layer: root.kustomization.file })?;

    let bind = |var: &Arc<VarDeclaration>| {
        let Declared { object, field } = &declared[&var.name];
        let object = &resolution.after[*object];
        let source = locate(object.root(), field).and_then(|field| object.source(field));
        Ok(BoundVar { declaration: var.clone(), source: source.map_or_else(|| var.read(object), Ok)? })
    };
    let bound = vars.iter().map(bind).collect::<Result<_>>()?;
    *objects = resolution.after.clone().into();
    Ok(Substitution { bound, automatic: Some(resolution) })
}
