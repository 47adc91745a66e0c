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
pub mod shared_labels;
#[cfg(test)]
mod tests;
pub mod value_add;

use std::mem::take;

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
use super::replay::{Pass, Terms};
use super::state::State;
use super::{Specs, Table, plugins};
use crate::trace::{Action, Code, OrAt, Place, Problem, Result};
use crate::yaml::Node;

type Transformers = Vec<Configured<dyn Transformer>>;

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
    let patches = patches(layer)?;
    let metadata = metadata(layer, &state.specs)?;
    let mut rest = after_metadata(layer, &state.specs)?;
    rest.extend(plugins::transformers(layer, "transformers", state)?);

    apply_all(&patches, layer, state)?;
    if !metadata.is_empty() {
        let kustomization = Some(layer.kustomization.clone());
        let mut objects = take(&mut state.objects);
        let terms = Terms { kustomization, specs: state.specs.clone(), schema: state.schema.clone() };
        Pass::Metadata.run(layer, terms, &mut objects, |objects, _| {
            state.objects = take(objects);
            apply_all(&metadata, layer, state)?;
            *objects = take(&mut state.objects);
            Ok(Vec::new())
        })?;
        state.objects = objects;
    }
    apply_all(&rest, layer, state)
}

fn apply_all(transformers: &Transformers, layer: &Layer, state: &mut State) -> Result<()> {
    for Configured { entry, origin, plugin } in transformers {
        layer.context.host.cancel.check()?;
        plugin.apply(layer, state).through(*entry)?;
        if let Some(origin) = origin {
            metadata::add_transformation(&mut state.objects, origin, layer, *entry)?;
        }
    }
    Ok(())
}

/// One of a kustomization's own fields, under the name of the plugin that it stands for.
fn own(
    layer: &Layer,
    kind: &str,
    entry: Option<Place>,
    plugin: impl Transformer + 'static,
) -> Configured<dyn Transformer> {
    Configured { entry, origin: Origin::of_builtin(layer, kind), plugin: Box::new(plugin) }
}

fn patches(layer: &Layer) -> Result<Transformers> {
    let fields = layer.kustomization.fields();
    let mut all = Vec::new();
    let merge_patches = fields.list("patchesStrategicMerge")?;
    if !merge_patches.is_empty() {
        all.push(own(layer, "PatchStrategicMergeTransformer", None, Patch::merge_list(layer, fields, merge_patches)?));
    }
    for entry in fields.children("patches", patch::FIELDS)? {
        all.push(own(layer, "PatchTransformer", entry.at(), Patch::either(layer, entry)?));
    }
    Ok(all)
}

fn metadata(layer: &Layer, specs: &Specs) -> Result<Transformers> {
    let fields = layer.kustomization.fields();
    let mut all = Vec::new();
    let place = |key| fields.node(key).and_then(|node| node.at);
    if let Some(name) = fields.text("namespace")? {
        all.push(own(layer, "NamespaceTransformer", name.at, Namespace::new(name, specs.shared(Table::Namespace))));
    }
    for (key, kind, end, table) in [
        ("namePrefix", "PrefixTransformer", End::Front, Table::Prefix),
        ("nameSuffix", "SuffixTransformer", End::Back, Table::Suffix),
    ] {
        if let Some(text) = fields.text(key)? {
            all.push(own(layer, kind, text.at, Affix { end, text, specs: specs.shared(table) }));
        }
    }
    let labels = fields.children("labels", labels::FIELDS)?;
    for entry in &labels {
        all.push(own(layer, "LabelTransformer", entry.at(), Pairs::labels(*entry, specs)?));
    }
    let common = Pairs::new(Action::Label, fields, "commonLabels", specs.shared(Table::CommonLabels))?;
    if !labels.is_empty() || !common.is_empty() {
        all.push(own(layer, "LabelTransformer", place("commonLabels").or(place("labels")), common));
    }
    let annotations = Pairs::new(Action::Annotation, fields, "commonAnnotations", specs.shared(Table::Annotations))?;
    if !annotations.is_empty() {
        all.push(own(layer, "AnnotationsTransformer", place("commonAnnotations"), annotations));
    }
    Ok(all)
}

fn after_metadata(layer: &Layer, specs: &Specs) -> Result<Transformers> {
    let fields = layer.kustomization.fields();
    let mut all = Vec::new();
    for entry in fields.children("patchesJson6902", patch::FIELDS)? {
        all.push(own(layer, "PatchJson6902Transformer", entry.at(), Patch::json(layer, entry, "patch")?));
    }
    for entry in fields.children("replicas", replicas::FIELDS)? {
        let replicas = Replicas::parse(entry, specs.shared(Table::Replicas))?;
        all.push(own(layer, "ReplicaCountTransformer", entry.at(), replicas));
    }
    let images = [fields.children("images", images::FIELDS)?, fields.children("imageTags", images::FIELDS)?].concat();
    // One pass serves all entries, unless each must be noted as a transformer of its own.
    for entries in images.chunks(if layer.inherited.origin.is_some() { 1 } else { usize::MAX }) {
        let images = Images::parse(entries, specs.shared(Table::Images))?;
        all.push(own(layer, "ImageTagTransformer", entries[0].at(), images));
    }
    if !fields.list("replacements")?.is_empty() {
        all.push(own(layer, "ReplacementTransformer", None, Replacements::parse(layer, fields)?));
    }
    Ok(all)
}

/// Refuses a map or list where a transformer is about to write text.
fn expect_scalar(node: Option<&Node>, what: &str) -> Result<()> {
    match node.filter(|node| node.as_scalar().is_none()) {
        Some(node) => {
            Err(Problem::error(Code::FieldNotText, format!("{what} cannot be written over {}", node.kind_name()))
                .at(node.at)
                .hint("make the field a string, or correct the field spec that names it"))
        }
        None => Ok(()),
    }
}
