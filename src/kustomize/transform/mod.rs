//! Transformers, in the order in which a kustomization's fields take effect.

pub mod affix;
pub mod images;
mod json_patch;
pub mod labels;
mod merge_patch;
pub mod namespace;
pub mod patch;
pub mod replacement;
pub mod replicas;
#[cfg(test)]
mod tests;
pub mod twins;
pub mod value_add;

use affix::{Affix, End};
use images::Images;
use labels::Pairs;
use namespace::Namespace;
use patch::Patch;
use replacement::Replacements;
use replicas::Replicas;

use super::generate::Configured;
use super::layer::Layer;
use super::metadata::{self, Origin};
use super::state::State;
use super::{Specs, Table, plugins};
use crate::trace::{Action, OrAt, Place, Problem, Result};
use crate::yaml::Node;

pub trait Transformer {
    fn apply(&self, layer: &Layer, state: &mut State) -> Result<()>;
}

/// Several in turn, which count as one.
impl<T: Transformer> Transformer for Vec<T> {
    fn apply(&self, layer: &Layer, state: &mut State) -> Result<()> {
        self.iter().try_for_each(|transformer| transformer.apply(layer, state))
    }
}

/// The HashTransformer plugin. The hash that every build ends with is added all the same.
pub struct Hashes;

impl Transformer for Hashes {
    fn apply(&self, _: &Layer, state: &mut State) -> Result<()> {
        super::generate::add_hashes(&mut state.objects)
    }
}

pub fn run(layer: &Layer, state: &mut State) -> Result<()> {
    let mut transformers = own(layer, &state.specs)?;
    transformers.extend(plugins::transformers(layer, "transformers", state)?);
    for Configured { entry, origin, plugin } in transformers {
        layer.context.host.cancel.check()?;
        plugin.apply(layer, state).through(entry)?;
        if let Some(origin) = &origin {
            metadata::add_transformation(&mut state.objects, origin, layer, entry)?;
        }
    }
    Ok(())
}

fn own(layer: &Layer, specs: &Specs) -> Result<Vec<Configured<dyn Transformer>>> {
    let fields = layer.kustomization.fields();
    let place = |key| fields.node(key).and_then(|node| node.at);
    let mut all: Vec<Configured<dyn Transformer>> = Vec::new();
    let mut add = |kind: &str, entry: Option<Place>, plugin: Box<dyn Transformer>| {
        all.push(Configured { entry, origin: Origin::of_builtin(layer, kind), plugin });
    };

    let merge_patches = fields.list("patchesStrategicMerge")?;
    if !merge_patches.is_empty() {
        add("PatchStrategicMergeTransformer", None, Box::new(Patch::merge_list(layer, fields, merge_patches)?));
    }
    for entry in fields.children("patches", patch::FIELDS)? {
        add("PatchTransformer", entry.at(), Box::new(Patch::either(layer, entry)?));
    }
    if let Some(name) = fields.text("namespace")? {
        add("NamespaceTransformer", name.at, Box::new(Namespace::new(name, specs.shared(Table::Namespace))));
    }
    if let Some(text) = fields.text("namePrefix")? {
        add(
            "PrefixTransformer",
            text.at,
            Box::new(Affix { end: End::Front, text, specs: specs.shared(Table::Prefix) }),
        );
    }
    if let Some(text) = fields.text("nameSuffix")? {
        add("SuffixTransformer", text.at, Box::new(Affix { end: End::Back, text, specs: specs.shared(Table::Suffix) }));
    }
    let labels = fields.children("labels", labels::FIELDS)?;
    for entry in &labels {
        add("LabelTransformer", entry.at(), Box::new(Pairs::labels(*entry, specs)?));
    }
    let common = Pairs::new(Action::Label, fields, "commonLabels", specs.shared(Table::CommonLabels))?;
    if !labels.is_empty() || !common.is_empty() {
        add("LabelTransformer", place("commonLabels").or(place("labels")), Box::new(common));
    }
    let annotations = Pairs::new(Action::Annotation, fields, "commonAnnotations", specs.shared(Table::Annotations))?;
    if !annotations.is_empty() {
        add("AnnotationsTransformer", place("commonAnnotations"), Box::new(annotations));
    }
    for entry in fields.children("patchesJson6902", patch::FIELDS)? {
        add("PatchJson6902Transformer", entry.at(), Box::new(Patch::json(layer, entry, "patch")?));
    }
    for entry in fields.children("replicas", replicas::FIELDS)? {
        add("ReplicaCountTransformer", entry.at(), Box::new(Replicas::parse(entry, specs.shared(Table::Replicas))?));
    }
    let images = [fields.children("images", images::FIELDS)?, fields.children("imageTags", images::FIELDS)?].concat();
    // One pass serves all entries, unless each must be noted as a transformer of its own.
    for entries in images.chunks(if layer.inherited.origin.is_some() { 1 } else { usize::MAX }) {
        add("ImageTagTransformer", entries[0].at(), Box::new(Images::parse(entries, specs.shared(Table::Images))?));
    }
    if !fields.list("replacements")?.is_empty() {
        add("ReplacementTransformer", None, Box::new(Replacements::parse(layer, fields)?));
    }
    Ok(all)
}

/// Refuses a map or list where a transformer is about to write text.
fn expect_scalar(node: Option<&Node>, what: &str) -> Result<()> {
    match node.filter(|node| node.as_scalar().is_none()) {
        Some(node) => {
            Err(Problem::error("field-not-text", format!("{what} cannot be written over {}", node.kind_name()))
                .at(node.at)
                .hint("make the field a string, or correct the field spec that names it"))
        }
        None => Ok(()),
    }
}
