//! `resources` and `components`: files, bases and their cache, and the rules against cycles.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::cache::LayerKey;
use super::diamonds::{Arrival, Diamonds};
use super::fields::Text;
use super::layer::{Inherited, Layer};
use super::loaded_list::{Loading, load_all};
use super::metadata::{self, Origin};
use super::specs::{ChosenSchema, choose_schema};
use super::state::{Finished, State};
use super::{build, vars};
use crate::files::{Entry, File, Reader, read_following};
use crate::objects::Object;
use crate::sources::{Checkout, Located};
use crate::trace::{Code, OrAt, Problem, Result, display_path};

const MAX_DEPTH: usize = 64;
pub const MAX_OBJECTS: usize = 100_000;
const MAX_COMPONENTS: usize = 10_000;

pub enum Found {
    File(File),
    Folder(PathBuf, Option<Checkout>),
}

#[derive(Clone)]
pub enum Loaded {
    Objects(Arc<[Object]>),
    Base(Arc<Finished>),
}

impl Loaded {
    pub fn objects(&self) -> &[Object] {
        match self {
            Self::Objects(objects) => objects,
            Self::Base(base) => &base.objects,
        }
    }
}

/// Loads the entries in parallel, and adds them in order.
pub fn resources(layer: &Layer, entries: &[Text], state: &mut State) -> Result<()> {
    let schema = state.schema.clone();
    let Loading { loaded, are_distinct } = load_all(layer, entries, schema.as_ref());
    let cannot_collide = are_distinct && state.objects.is_empty();
    let mut diamonds = Diamonds::default();
    for (index, (entry, result)) in entries.iter().zip(&loaded).enumerate() {
        let own = result.as_ref().map_err(Problem::clone)?;
        // A base has chosen the schema, so from here on all must be loaded again with it.
        if let (None, Loaded::Base(base)) = (&schema, own)
            && let Some(chosen) = &base.schema
        {
            diamonds.merge(layer, state)?;
            state.schema = Some(chosen.after(state));
            return resources(layer, &entries[index..], state);
        }
        if state.objects.len() + own.objects().len() > MAX_OBJECTS {
            return Err(over_limit(format!("a build holds at most {MAX_OBJECTS} objects")).at(entry.at));
        }
        for object in own.objects() {
            if cannot_collide {
                state.objects.push_distinct(object.clone());
            } else if let Err(holder) = state.objects.push(object.clone()) {
                let brings_it = |earlier: &Loaded| earlier.objects().iter().any(|other| other.id().is(object.id()));
                let first = || loaded[..=index].iter().flatten().position(brings_it).and_then(|at| entries[at].at);
                diamonds.add(layer, state, holder, first, Arrival { object: object.clone(), entry: entry.at })?;
            }
        }
        if let Loaded::Base(base) = own {
            state.add_specs(&base.specs).through(entry.at)?;
            vars::inherit(layer, state, &base.vars).through(entry.at)?;
            state.charts_took_namespace |= base.charts_took_namespace;
            state.log.include(base.log.clone());
        }
    }
    diamonds.merge(layer, state)
}

pub fn components(layer: &Layer, state: &mut State) -> Result<()> {
    let entries = &layer.kustomization.components;
    // All of a list are counted before the first is applied, so that one which is too long is refused at once.
    if let Some(entry) = entries.get(MAX_COMPONENTS - state.components_applied) {
        return Err(over_limit(format!("a layer applies at most {MAX_COMPONENTS} components")).at(entry.at));
    }
    state.components_applied += entries.len();
    entries.iter().try_for_each(|entry| component(layer, entry, state).through(entry.at))
}

fn component(layer: &Layer, entry: &Text, state: &mut State) -> Result<()> {
    let Found::Folder(dir, checkout) = find(layer, entry)? else {
        return Err(Problem::error(Code::NotAFolder, format!("{entry} is a file, and a component is a folder"))
            .hint("list the folder that holds the component's kustomization; manifests go under resources"));
    };
    let component = child(layer, entry, &dir, checkout.as_ref(), state.schema.as_ref())?;
    if !component.kustomization.is_component {
        return Err(Problem::error(Code::WrongKind, format!("{entry} is not a Component"))
            .related(component.kustomization.kind_place(), "its kustomization")
            .hint(
                "list it under resources, or give it `kind: Component` and apiVersion kustomize.config.k8s.io/v1alpha1",
            ));
    }
    choose_schema(&component, state)?;
    let outer = std::mem::replace(&mut state.log, component.new_log());
    build::layer(&component, state)?;
    let own = std::mem::replace(&mut state.log, outer);
    state.log.include(Arc::new(own));
    // Kustomize moves everything into a fresh layer here, which is when it notices duplicates and weeds its specs.
    let specs = std::mem::take(&mut state.specs);
    state.add_specs(&specs)?;
    state.objects.check_unique()
}

pub fn load(layer: &Layer, entry: &Text, schema: Option<&ChosenSchema>) -> Result<Loaded> {
    match find(layer, entry)? {
        Found::File(file) => {
            let documents = layer.context.cache.objects(&file)?;
            let mut objects: Vec<_> =
                documents.iter().map(|root| Object::new(layer.accept(root), layer.kustomization.file)).collect();
            if let Some(origin) = &layer.inherited.origin {
                let origin = origin.join(entry);
                objects.iter_mut().try_for_each(|object| metadata::set_origin(object, &origin, layer, entry.at))?;
            }
            Ok(Loaded::Objects(objects.into()))
        }
        Found::Folder(dir, checkout) => {
            let base = child(layer, entry, &dir, checkout.as_ref(), schema)?;
            if base.kustomization.is_component {
                return Err(Problem::error(Code::WrongKind, format!("{entry} is a Component"))
                    .related(base.kustomization.kind_place(), "its kustomization")
                    .hint("list it under components"));
            }
            layer.context.census.check()?;
            let finished = cached(&base)?;
            layer.context.census.add(layer, finished.objects.len())?;
            Ok(Loaded::Base(finished))
        }
    }
}

pub fn find(layer: &Layer, entry: &Text) -> Result<Found> {
    if entry.is_empty() {
        return Err(Problem::error(Code::FileMissing, "this entry is empty")
            .hint("name a file or a folder, or remove the dash"));
    }
    let found = match layer.resolve(entry) {
        Ok(found) => found,
        Err(missing) => {
            return match layer.context.host.sources.locate(entry)?.ok_or(missing)? {
                Located::File(path) => read_following(layer.files, &path).map(Found::File),
                Located::Checkout(checkout) => Ok(Found::Folder(checkout.dir.clone(), Some(checkout))),
            };
        }
    };
    if found.entry != Entry::Dir {
        return layer.read_resolved(&found, entry).map(Found::File);
    }
    if Path::new(entry.as_str()).is_absolute() {
        return Err(Problem::error(Code::OutsideRoot, "a folder cannot be named by an absolute path")
            .hint(format!("write {}", crate::trace::relative_path(&found.path, layer.dir).display())));
    }
    layer.check_confined(&found.path)?;
    Ok(Found::Folder(found.path, None))
}

pub fn child<'a>(
    parent: &'a Layer<'a>,
    entry: &Text,
    dir: &'a Path,
    checkout: Option<&Checkout>,
    schema: Option<&ChosenSchema>,
) -> Result<Layer<'a>> {
    if let Some(inner) = encloses(dir, parent) {
        let outer = display_path(dir);
        let inner = display_path(inner);
        let message = if outer == inner {
            format!("{outer} includes itself")
        } else {
            format!("{outer} holds {inner}, which includes it")
        };
        return Err(Problem::error(Code::Cycle, message)
            .hint("a base cannot be, or lie above, a folder that includes it: keep bases and overlays side by side"));
    }
    if parent.chain().count() >= MAX_DEPTH {
        return Err(over_limit(format!("kustomizations nest at most {MAX_DEPTH} deep")));
    }
    let origin =
        parent.inherited.origin.as_ref().map(|origin| checkout.map_or_else(|| origin.join(entry), Origin::of_checkout));
    Ok(Layer {
        context: parent.context,
        files: parent.files,
        dir,
        kustomization: parent.context.kustomization(parent.files, dir)?,
        inherited: Inherited { origin, schema: schema.cloned(), helm_namespace: None },
        parent: Some(parent),
    })
}

/// The folder of `layer`, or of one above it, that is `dir` or lies inside it.
fn encloses<'a>(dir: &Path, layer: &'a Layer) -> Option<&'a Path> {
    let outer = dir.as_os_str().as_encoded_bytes();
    layer
        .chain()
        .map(|layer| layer.dir)
        .find(|inner| inner.as_os_str().as_encoded_bytes().starts_with(outer) && inner.starts_with(dir))
}

/// A finished layer, built only if something that it read last time has changed.
pub fn cached(layer: &Layer) -> Result<Arc<Finished>> {
    let cache = layer.context.cache;
    let files = layer.files.unrecorded();
    let key = layer.key();
    // A layer that was fine under one parent can close a cycle under another.
    let fits_here = |finished: &Finished| {
        finished.log.kustomization.root.shares(&layer.kustomization.root)
            && layer.parent.is_none_or(|parent| {
                finished.log.with_included().iter().all(|log| encloses(&log.dir, parent).is_none())
            })
    };
    // Only a layer with charts depends on the namespace above it. Any other is shared by overlays that differ in theirs.
    let with_namespace = |mut key: LayerKey| {
        key.inherited.get_or_insert_default().helm_namespace = Some(layer.helm_namespace());
        key
    };
    let known = cache.layer(&key, files, fits_here);
    if let Some((reads, finished)) = known.or_else(|| cache.layer(&with_namespace(key.clone()), files, fits_here)) {
        layer.files.include(reads);
        return Ok(finished);
    }
    let reader = Reader::new(files);
    let finished = finish(&Layer { files: &reader, ..layer.clone() });
    let reads = reader.finish();
    layer.files.include(reads.clone());
    let finished = Arc::new(finished?);
    cache.add_layer(if finished.charts_took_namespace { with_namespace(key) } else { key }, reads, finished.clone());
    Ok(finished)
}

pub fn finish(layer: &Layer) -> Result<Finished> {
    let mut state = State::new(layer);
    choose_schema(layer, &mut state).and_then(|()| build::layer(layer, &mut state)).map_err(shorten_chain)?;
    state.charts_took_namespace &= layer.own_namespace().is_none();
    Ok(state.finish())
}

/// Several steps may each add their entry to the chain of includes. One link for each file is enough.
fn shorten_chain(mut problem: Problem) -> Problem {
    let mut file = problem.place.map(|place| place.file);
    problem.included_from.retain(|link| file.replace(link.file) != Some(link.file));
    problem
}

pub fn over_limit(rule: String) -> Problem {
    Problem::error(Code::Limit, rule).hint("look for a folder that is included many times over")
}
