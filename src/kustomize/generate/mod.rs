//! Generators, and how what they make joins the objects that are already there.

mod absorb;
mod data;
mod hash;
mod pairs;

pub use absorb::Behavior;
pub use data::{DataGenerator, GeneratorOptions};
pub use hash::add_hashes;

use super::kustomization::unsupported;
use super::layer::Layer;
use super::metadata::{self, Origin};
use super::plugins;
use super::state::State;
use crate::objects::Object;
use crate::trace::{OrAt, Place, Result};

pub struct Generated {
    pub object: Object,
    pub behavior: Behavior,
}

pub trait Generator {
    fn generate(&self, layer: &Layer) -> Result<Vec<Generated>>;
}

/// A generator or transformer, with the entry that asks for it and the origin that `buildMetadata` gives it.
pub struct Configured<T: ?Sized> {
    pub entry: Option<Place>,
    pub origin: Option<Origin>,
    pub plugin: Box<T>,
}

pub fn run(layer: &Layer, state: &mut State) -> Result<()> {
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
    for key in ["helmCharts", "helmChartInflationGenerator"] {
        if let Some(chart) = fields.list(key)?.first() {
            return Err(unsupported(key, chart.at));
        }
    }
    generators.extend(plugins::generators(layer, state)?);

    for Configured { entry, origin, plugin } in generators {
        for mut generated in plugin.generate(layer).through(entry)? {
            if let Some(origin) = &origin {
                metadata::set_origins(std::slice::from_mut(&mut generated.object), origin, layer, entry)?;
            }
            absorb::absorb(layer, state, generated).through(entry)?;
        }
    }
    Ok(())
}
