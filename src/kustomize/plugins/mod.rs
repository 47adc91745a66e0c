//! `generators`, `transformers` and `validators`: objects that configure plugins.

mod builtin;
mod exec;
mod external;
mod function;
mod program;

use external::External;
pub use program::Program;

use super::fields::Text;
use super::generate::{Configured, Generator};
use super::layer::Layer;
use super::metadata::{self, Origin};
use super::state::State;
use super::transform::Transformer;
use super::{diamonds, include};
use crate::objects::{Object, read_objects};
use crate::trace::{OrAt, Problem, Result};
use crate::yaml::{Dialect, load_embedded};

pub fn generators(layer: &Layer, state: &mut State) -> Result<Vec<Configured<dyn Generator>>> {
    configure(layer, "generators", state, builtin::generator, |plugin| Box::new(plugin))
}

pub fn transformers(layer: &Layer, key: &str, state: &mut State) -> Result<Vec<Configured<dyn Transformer>>> {
    configure(layer, key, state, builtin::transformer, |plugin| Box::new(plugin))
}

/// Validators are transformers that may change nothing but one label.
pub fn validate(layer: &Layer, state: &mut State) -> Result<()> {
    for validator in transformers(layer, "validators", state)? {
        let before = state.objects.to_vec();
        validator.plugin.apply(layer, state).through(validator.entry)?;
        let unchanged = |old: &Object| {
            state.objects.iter().find(|new| new.id().is(old.id())).is_some_and(|new| {
                let mut root = new.root().clone();
                if root.dig_mut(&["metadata", "labels"]).and_then(|labels| labels.discard("validated-by")).is_some() {
                    super::annotations::stringify_at(&mut root, &["metadata", "labels"]);
                }
                root.same_value(old.root())
            })
        };
        if before.len() != state.objects.len() || !before.iter().all(unchanged) {
            return Err(Problem::error("validator-changes", "this validator changes the objects")
                .at(validator.entry)
                .hint("list it under transformers"));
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
    let (mut gathered, mut paths) = (State::new(layer), Vec::<Text>::new());
    for entry in entries {
        let text = fields.as_text(entry, key)?;
        let mut objects: Vec<Object> = match load_embedded(entry, Dialect::Resources).and_then(read_objects) {
            Ok(roots) => roots.into_iter().map(|root| Object::new(root, layer.kustomization.file)).collect(),
            Err(problem) if text.trim().contains('\n') => return Err(problem.through(entry.at)),
            Err(_) => {
                paths.push(text);
                continue;
            }
        };
        if let Some(origin) = Origin::of_kustomization(layer) {
            metadata::set_origins(&mut objects, &origin, layer, entry.at)?;
        }
        for object in objects {
            if let Err(holder) = gathered.objects.push(object.clone()) {
                diamonds::join(layer, &mut gathered, holder, &object, [None, entry.at])?;
            }
        }
    }
    include::resources(layer, &paths, &mut gathered)?;
    state.log.included.append(&mut gathered.log.included);
    Ok(gathered.objects.into_vec())
}
