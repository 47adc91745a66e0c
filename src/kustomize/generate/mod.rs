//! Generators, and how what they make joins the objects that are already there.

mod absorb;
mod data;
mod hash;
mod helm;
mod iam_policy;
mod pairs;

pub use absorb::Behavior;
pub use data::{DataGenerator, GeneratorOptions};
pub use hash::add_hashes;
pub use helm::Chart;
pub use iam_policy::IamPolicy;

use super::layer::Layer;
use super::metadata::{self, Origin};
use super::plugins;
use super::state::State;
use crate::objects::Object;
use crate::trace::{OrAt, Place, Result};

pub struct Generated {
    pub object: Object,
    pub behavior: Behavior,
    pub behavior_at: Option<Place>,
}

impl Generated {
    fn new(object: Object) -> Self {
        Self { object, behavior: Behavior::Create, behavior_at: None }
    }
}

pub trait Generator {
    fn generate(&self, layer: &Layer) -> Result<Vec<Generated>>;

    /// For a generator that has more to tell than its objects.
    fn generate_with_log(&self, layer: &Layer, _log: &mut super::Log) -> Result<Vec<Generated>> {
        self.generate(layer)
    }
}

/// A generator or transformer, with the entry that asks for it and the origin that `buildMetadata` gives it.
pub struct Configured<T: ?Sized> {
    pub entry: Option<Place>,
    pub origin: Option<Origin>,
    pub plugin: Box<T>,
}

pub fn run(layer: &Layer, state: &mut State) -> Result<()> {
    for object in &layer.kustomization.given {
        absorb::absorb(layer, state, Generated::new(object.clone()))?;
    }
    let fields = layer.kustomization.fields();
    let options = GeneratorOptions::parse(fields, "generatorOptions")?;
    let mut generators: Vec<Configured<dyn Generator>> = Vec::new();
    for (key, kind) in [("configMapGenerator", "ConfigMap"), ("secretGenerator", "Secret")] {
        for entry in fields.children(key, DataGenerator::fields(kind))? {
            let origin = Origin::of_builtin(layer, &format!("{kind}Generator"));
            generators.push(Configured {
                entry: entry.at(),
                origin,
                plugin: Box::new(DataGenerator::parse(kind, entry, &options)?),
            });
        }
    }
    for mut chart in Chart::all_of(layer)? {
        if chart.namespace.is_none() {
            chart.namespace = layer.chain().find_map(|layer| layer.kustomization.fields().text("namespace").ok()?);
            state.charts_took_namespace = true;
        }
        let origin = Origin::of_builtin(layer, "HelmChartInflationGenerator");
        generators.push(Configured { entry: chart.at, origin, plugin: Box::new(chart) });
    }
    generators.extend(plugins::generators(layer, state)?);

    for Configured { entry, origin, plugin } in generators {
        for mut generated in plugin.generate_with_log(layer, &mut state.log).through(entry)? {
            if let Some(origin) = origin.as_ref().filter(|_| !metadata::has_origin(&generated.object)) {
                metadata::set_origin(&mut generated.object, origin, layer, entry)?;
            }
            absorb::absorb(layer, state, generated).through(entry)?;
        }
    }
    Ok(())
}
