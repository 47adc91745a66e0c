//! Short names for layers.

use std::path::Path;

use crate::helm::CHART_FILE;
use crate::kustomize::is_kustomization_file;
use crate::objects::Object;
use crate::trace::{Action, FileId, display_path};
use crate::yaml::Node;

/// A name for each of some layers, as short as tells them apart.
#[derive(Clone, Debug, Default)]
pub struct LayerNames(Vec<(FileId, String)>);

impl LayerNames {
    pub fn new(layers: impl IntoIterator<Item = FileId>) -> Self {
        let layers: indexmap::IndexSet<_> = layers.into_iter().collect();
        let paths: Vec<_> = layers.iter().map(|layer| parts(*layer)).collect();
        Self(layers.iter().zip(&paths).map(|(layer, own)| (*layer, shortest(own, &paths))).collect())
    }

    /// For the layers that an object went through, from its birth on.
    pub fn of(object: &Object) -> Self {
        let layers = object
            .stages()
            .iter()
            .flat_map(|stage| std::iter::once(stage.layer).chain(stage.causes.iter().filter_map(|cause| cause.layer)));
        let mut in_chart = indexmap::IndexSet::new();
        let birth = &object.birth().root;
        if birth.last_step().action() == Action::Template {
            add_layers(birth, &mut in_chart);
        }
        Self::new(in_chart.into_iter().chain(layers))
    }

    /// Any other layer gets its folder's or its file's name.
    pub fn name(&self, layer: FileId) -> String {
        self.position(layer).map_or_else(|| shortest(&parts(layer), &[]), |at| self.0[at].1.clone())
    }

    /// The layer's number in order of appearance, for choosing its colour.
    pub fn position(&self, layer: FileId) -> Option<usize> {
        self.0.iter().position(|(known, _)| *known == layer)
    }

    pub fn iter(&self) -> impl Iterator<Item = (FileId, &str)> {
        self.0.iter().map(|(layer, name)| (*layer, name.as_str()))
    }
}

/// The layers that wrote a tree before it was an object: a chart, and the files of its values.
fn add_layers(node: &Node, layers: &mut indexmap::IndexSet<FileId>) {
    layers.extend(node.steps().iter().filter_map(|step| step.cause?.layer));
    node.children().for_each(|child| add_layers(child, layers));
}

/// The parts of a layer's path, last first. A kustomization or a chart goes by its folder, and `values-prod.yaml` is `prod`.
fn parts(layer: FileId) -> Vec<String> {
    let path = layer.path();
    let is_folder = is_kustomization_file(path) || path.ends_with(CHART_FILE);
    let own = if is_folder { layer.dir() } else { path };
    // The top of a fetched tree goes by its repository, not by its folder in the cache.
    let shown = display_path(own);
    let named = Some(Path::new(&shown)).filter(|shown| shown.file_name().is_some()).unwrap_or(own);
    let name = if is_folder { named.file_name() } else { named.file_stem() };
    let above = own.parent().unwrap_or(Path::new("")).iter().rev();
    let mut parts: Vec<String> =
        name.into_iter().chain(above).map(|part| part.to_string_lossy().into_owned()).collect();
    if let Some(name) = parts.first_mut().filter(|_| !is_folder) {
        *name = name
            .strip_prefix("values-")
            .or(name.strip_prefix("values."))
            .or(name.strip_suffix("-values"))
            .unwrap_or(name)
            .to_owned();
    }
    parts
}

/// The last part, after as few others as tell it from its namesakes.
fn shortest(own: &[String], all: &[Vec<String>]) -> String {
    let mut namesakes: Vec<_> =
        all.iter().filter(|other| other.as_slice() != own && other.first() == own.first()).collect();
    let mut name = own.first().cloned().unwrap_or_default();
    for (depth, part) in own.iter().enumerate().skip(1) {
        let before = namesakes.len();
        namesakes.retain(|other| other.get(depth) == Some(part));
        if namesakes.len() < before {
            name = format!("{part}/{name}");
        }
    }
    name
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fetched_tree_goes_by_its_repository() {
        crate::trace::name_tree(Path::new("/cache/0f3a"), "git.example/shop@v2");
        assert_eq!(LayerNames::default().name(FileId::new("/cache/0f3a/kustomization.yaml")), "shop@v2");
    }

    #[test]
    fn namesakes_gain_the_folder_that_tells_them_apart() {
        let paths = [
            "/r/a/up/base/kustomization.yaml",
            "/r/b/up/base/kustomization.yaml",
            "/r/prod/Kustomization",
            "/r/apps.yaml",
        ];
        let names = LayerNames::new(paths.map(FileId::new));
        assert_eq!(names.iter().map(|(_, name)| name).collect::<Vec<_>>(), ["a/base", "b/base", "prod", "apps"]);
    }
}
