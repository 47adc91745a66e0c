//! `buildMetadata`: the annotations that say where an object came from and what ran over it.

use std::path::Path;

use smol_str::SmolStr;

use super::fields::Text;
use super::layer::Layer;
use super::{Kustomization, Options, annotations};
use crate::files::normalize;
use crate::objects::{Id, Object, ObjectSet};
use crate::sources::Checkout;
use crate::trace::{Action, Cause, Code, Place, Problem, Result};
use crate::yaml::{Dialect, Key, Node, Pen, inline, load_embedded};

pub const ORIGIN: &str = "config.kubernetes.io/origin";
pub const TRANSFORMATIONS: &str = "alpha.config.kubernetes.io/transformations";

#[derive(Clone, Copy, Debug, Default)]
pub struct BuildMetadata {
    /// Any entry at all makes kustomize track origins, and patches can see them.
    pub requested: bool,
    pub origins: bool,
    pub transformations: bool,
    managed_by: Option<Option<Place>>,
}

impl BuildMetadata {
    pub fn parse(entries: &[Text]) -> Self {
        let find = |name: &str| entries.iter().find(|entry| entry.as_str() == name);
        Self {
            requested: !entries.is_empty(),
            origins: find("originAnnotations").is_some(),
            transformations: find("transformerAnnotations").is_some(),
            managed_by: find("managedByLabel").map(|entry| entry.at),
        }
    }
}

/// A file or folder as seen from the top kustomization, or from the top of a remote repository.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Origin {
    path: String,
    repository: String,
    reference: String,
    /// The generator or transformer that is configured at `path`.
    plugin: Option<Id>,
}

impl Origin {
    pub fn of_checkout(checkout: &Checkout) -> Self {
        let top =
            Self { repository: checkout.repository.clone(), reference: checkout.reference.clone(), ..Self::default() };
        top.join(&checkout.dir.strip_prefix(&checkout.root).unwrap_or(Path::new("")).to_string_lossy())
    }

    /// A built-in generator or transformer that one of a kustomization's own fields stands for.
    pub fn of_builtin(layer: &Layer, kind: &str) -> Option<Self> {
        let file = Self::of_kustomization(layer)?;
        Some(Self { plugin: Some(Id::new(crate::objects::Gvk::new("builtin", kind), "", "")), ..file })
    }

    pub fn of_kustomization(layer: &Layer) -> Option<Self> {
        Some(layer.inherited.origin.as_ref()?.join(&layer.kustomization.file.path().file_name()?.to_string_lossy()))
    }

    /// The plugin whose settings are `config`, going by the origin that was noted on them.
    pub fn of_plugin(config: &Object) -> Option<Self> {
        let noted =
            load_embedded(config.root().dig(&annotations::PATH)?.get(ORIGIN)?, Dialect::FirstDocument).ok()?.pop()?;
        let part = |key| noted.text_at(&[key]).to_owned();
        Some(Self {
            path: part("path"),
            repository: part("repo"),
            reference: part("ref"),
            plugin: Some(config.id().clone()),
        })
    }

    pub fn join(&self, entry: &str) -> Self {
        let path = match self.path.as_str() {
            "" => normalize(Path::new(entry)),
            path => normalize(Path::new(&format!("{path}/{entry}"))),
        };
        Self { path: path.to_string_lossy().into_owned(), ..self.clone() }
    }

    fn lines(&self) -> Vec<String> {
        let line = |key: &str, value: &str| {
            (!value.is_empty()).then(|| format!("{key}: {}", inline(&Node::string(value, None))))
        };
        let remote = [line("repo", &self.repository), line("ref", &self.reference)];
        let lines = match &self.plugin {
            None => [line("path", &self.path)].into_iter().chain(remote).collect::<Vec<_>>(),
            Some(id) => remote
                .into_iter()
                .chain([line("configuredIn", &self.path), Some("configuredBy:".into())])
                .chain([line("  apiVersion", &id.gvk.api_version()), line("  kind", &id.gvk.kind)])
                .chain([line("  name", &id.name), line("  namespace", &id.namespace)])
                .collect(),
        };
        lines.into_iter().flatten().map(|line| line + "\n").collect()
    }
}

pub fn set_origin(object: &mut Object, origin: &Origin, layer: &Layer, entry: Option<Place>) -> Result<()> {
    annotate(object, ORIGIN, &origin.lines().concat(), layer.pen(Action::BuildMetadata, entry))
}

pub fn has_origin(object: &Object) -> bool {
    annotation(object, ORIGIN).is_some()
}

/// Notes on every object that a transformer ran, whether or not it touched that object.
pub fn add_transformation(objects: &mut ObjectSet, origin: &Origin, layer: &Layer, entry: Option<Place>) -> Result<()> {
    let cause = layer.cause(Action::BuildMetadata, entry);
    let lines = origin.lines();
    let item = format!("- {}", lines.join("  "));
    objects.update_all(|object| match annotation(object, ORIGIN) {
        None => annotate(object, ORIGIN, &lines.concat(), Pen::new(cause.clone())),
        Some(_) => {
            let all = format!("{}{item}", annotation(object, TRANSFORMATIONS).unwrap_or_default());
            annotate(object, TRANSFORMATIONS, &all, Pen::new(cause.clone()))
        }
    })
}

pub fn add_managed_by(object: &mut Object, top: &Kustomization, options: &Options) -> Result<()> {
    let Some(at) = top.metadata.managed_by.or(options.managed_by_label.then_some(None)) else { return Ok(()) };
    let pen = Pen::new(Cause::new(Action::BuildMetadata, top.file, at));
    if let Some(odd) = object.root().dig(&["metadata", "labels"]).filter(|labels| !labels.is_map() && !labels.is_null())
    {
        return Err(Problem::error(Code::FieldNotAMap, format!("a label cannot be added to {}", odd.kind_name()))
            .at(odd.at)
            .hint("make this field a map of `key: value` lines"));
    }
    put(object, "labels", "app.kubernetes.io/managed-by", "kustomize-v5.8.1", pen)
}

fn annotation(object: &Object, key: &str) -> Option<SmolStr> {
    Some(object.root().dig(&annotations::PATH)?.get(key)?.text().into())
}

fn annotate(object: &mut Object, key: &str, text: &str, pen: Pen) -> Result<()> {
    annotations::stringify(object);
    put(object, "annotations", key, text, pen)
}

fn put(object: &mut Object, map: &str, key: &str, text: &str, mut pen: Pen) -> Result<()> {
    let at = pen.cause().entry;
    object.edit(&mut pen, |root, pen| {
        if let Some(map) = pen.open_map(root, "metadata", at).and_then(|metadata| pen.open_map(metadata, map, at)) {
            pen.put(map, Key::new(key, at), Node::string(text, at));
        }
        Ok(())
    })
}
