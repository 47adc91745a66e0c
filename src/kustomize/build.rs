//! The order of a build.

use std::path::Path;
use std::sync::Arc;

use super::layer::{Context, Inherited, Layer};
use super::replay::{Pass, Terms};
use super::state::State;
use super::{Build, Facts, Kustomization, finish, generate, include, name_refs, named_files, plugins, transform, vars};
use crate::files::Reader;
use crate::objects::ObjectSet;
use crate::trace::Result;

/// One kustomization's steps. A base starts from an empty `state`; a component works on its user's.
pub fn layer(layer: &Layer, state: &mut State) -> Result<()> {
    layer.context.host.cancel.check()?;
    include::resources(layer, &layer.kustomization.resources, state)?;
    state.add_specs(&layer.own_specs()?)?;
    generate::run(layer, state)?;
    include::components(layer, state)?;
    transform::run(layer, state)?;
    plugins::validate(layer, state)?;
    vars::declare(layer, state)
}

/// The top layer, and then the steps that run only once. `top` stands in for the folder's own kustomization.
pub fn root(context: &Context, files: &Reader, dir: &Path, top: Option<Arc<Kustomization>>) -> Result<Build> {
    let edited = top.is_some();
    let kustomization = top.map_or_else(|| context.kustomization(files, dir), Ok)?;
    let inherited = Inherited::for_root(&kustomization);
    let root = Layer { context, files, dir, kustomization, inherited, parent: None };
    let finished = if edited { include::finish(&root).map(Arc::new) } else { include::cached(&root) };
    context.host.cancel.check()?;
    let finished = finished.inspect_err(|_| named_files::read(&root, &mut Default::default()));
    // The count was made from the top, whichever base was being loaded at the time.
    context.census.check()?;
    let finished = finished?;
    let specs = &finished.specs;

    let mut objects = ObjectSet::from(finished.objects.clone());
    let terms = || Terms { kustomization: None, specs: specs.clone(), schema: None };
    Pass::Hashes.run(&root, terms(), &mut objects, |objects, _| generate::add_hashes(objects).map(|()| Vec::new()))?;
    Pass::References.run(&root, terms(), &mut objects, |objects, all| name_refs::follow(&root, objects, all, specs))?;
    let vars = vars::resolve(&root, &mut objects, &finished.vars, specs)?;
    let (objects, local) = finish::run(&root, objects)?;

    let facts = Facts { specs: specs.clone(), vars, top: finished.log.clone() };
    let removed = facts
        .logs_with_removals_or_charts()
        .into_iter()
        .flat_map(|log| log.removed.iter().cloned())
        .chain(local)
        .collect();
    Ok(Build { objects, removed, facts: Arc::new(facts) })
}
