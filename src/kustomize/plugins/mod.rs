//! `generators`, `transformers` and `validators`: objects that configure plugins.

mod builtin;
mod exec;
mod external;
mod function;
mod program;

use external::External;
pub use program::Program;

use super::diamonds::{Arrival, Diamonds};
use super::fields::Text;
use super::generate::{Configured, Generator};
use super::include;
use super::layer::Layer;
use super::metadata::{self, Origin};
use super::state::State;
use super::transform::Transformer;
use crate::objects::{Object, read_objects};
use crate::trace::{Action, Code, OrAt, Problem, Result};
use crate::yaml::{Dialect, load_embedded};

pub fn generators(layer: &Layer, state: &mut State) -> Result<Vec<Configured<dyn Generator>>> {
    configure(layer, "generators", state, builtin::generator, |plugin| Box::new(plugin))
}

pub fn transformers(layer: &Layer, key: &str, state: &mut State) -> Result<Vec<Configured<dyn Transformer>>> {
    configure(layer, key, state, builtin::transformer, |plugin| Box::new(plugin))
}

/// Validators are transformers that may change nothing but one label. A program need not print the objects again.
pub fn validate(layer: &Layer, state: &mut State) -> Result<()> {
    for validator in transformers(layer, "validators", state)? {
        let mut trial = State { objects: state.objects.clone(), schema: state.schema.clone(), ..State::new(layer) };
        validator.plugin.apply(layer, &mut trial).through(validator.entry)?;
        let refusal = |object: &Object| {
            let problem = Problem::error(Code::ValidatorChanges, format!("this validator changes {}", object.id()));
            problem.at(validator.entry).hint("list it under transformers")
        };
        if let Some(deleted) = trial.log.removed.iter().find(|removed| removed.cause.action != Action::Program) {
            return Err(refusal(&deleted.object));
        }
        for new in trial.objects.iter() {
            let is_renamed = |old: &Object| old.birth().root.shares(&new.birth().root);
            let known = state.objects.position(new.id()).or_else(|| state.objects.iter().position(is_renamed));
            let Some(at) = known else { continue };
            let mut root = new.root().clone();
            if root.dig_mut(&["metadata", "labels"]).and_then(|labels| labels.discard("validated-by")).is_some() {
                super::annotations::stringify_at(&mut root, &["metadata", "labels"]);
            }
            if !root.same_value(state.objects[at].root()) {
                return Err(refusal(&state.objects[at]));
            }
            state.objects.update(at, |old| *old = new.clone());
        }
    }
    Ok(())
}

fn configure<T: ?Sized>(
    layer: &Layer,
    key: &str,
    state: &mut State,
    builtin: fn(&Layer, &Object) -> Result<Box<T>>,
    external: fn(External) -> Box<T>,
) -> Result<Vec<Configured<T>>> {
    let configure = |config: &Object| {
        let gvk = &config.id().gvk;
        let is_builtin = gvk.group.is_empty() && gvk.version == "builtin";
        let plugin = if is_builtin { builtin(layer, config) } else { External::new(layer, config).map(external) };
        let plugin = plugin.through(config.place())?;
        Ok(Configured { entry: config.place(), origin: Origin::of_plugin(config), plugin })
    };
    configs(layer, key, state)?.iter().map(configure).collect()
}

/// The inline ones first; then those in files and folders, which are built like any resources.
fn configs(layer: &Layer, key: &str, state: &mut State) -> Result<Vec<Object>> {
    let fields = layer.kustomization.fields();
    let entries = fields.list(key)?;
    if entries.is_empty() {
        return Ok(Vec::new());
    }
    let mut gathered = State::new(layer);
    let mut paths = Vec::<Text>::new();
    let mut diamonds = Diamonds::default();
    for entry in entries {
        let text = fields.as_text(entry, key)?;
        let objects: Vec<Object> = match load_embedded(entry, Dialect::Resources).and_then(read_objects) {
            Ok(roots) => roots.into_iter().map(|root| Object::new(root, layer.kustomization.file)).collect(),
            Err(problem) if text.trim().contains('\n') => return Err(problem.through(entry.at)),
            Err(_) => {
                paths.push(text);
                continue;
            }
        };
        for mut object in objects {
            if let Some(origin) = Origin::of_kustomization(layer).filter(|_| !metadata::has_origin(&object)) {
                metadata::set_origin(&mut object, &origin, layer, entry.at)?;
            }
            if let Err(holder) = gathered.objects.push(object.clone()) {
                diamonds.add(layer, &gathered, holder, || None, Arrival { object, entry: entry.at })?;
            }
        }
    }
    diamonds.merge(layer, &mut gathered)?;
    include::resources(layer, &paths, &mut gathered)?;
    gathered.log.included().iter().for_each(|log| state.log.include(log.clone()));
    Ok(gathered.objects.into_vec())
}
