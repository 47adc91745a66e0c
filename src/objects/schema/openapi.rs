//! A schema from an OpenAPI 2 document, such as `kustomize openapi fetch` prints.

use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::{ANY_KEY, Schema, Shape, ShapeId};
use crate::objects::Gvk;
use crate::yaml::Node;

const KIND: &str = "x-kubernetes-group-version-kind";

/// The built-in types that custom resources embed, each as a way down from a PodTemplate.
const EMBEDDED: &[(&str, &[&str])] = &[
    ("io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta", &["metadata"]),
    ("io.k8s.api.core.v1.PodTemplateSpec", &["template"]),
    ("io.k8s.api.core.v1.PodSpec", &["template", "spec"]),
    ("io.k8s.api.core.v1.Container", &["template", "spec", "containers"]),
];

struct Converter<'a> {
    schema: Schema,
    definitions: FxHashMap<&'a str, &'a Node>,
    named: FxHashMap<&'a str, ShapeId>,
}

impl Schema {
    /// This schema with the document's kinds added.
    pub fn with_openapi(self, document: &Node) -> Self {
        let entries = document.get("definitions").map(Node::entries).unwrap_or_default();
        let definitions = entries.iter().map(|entry| (entry.key.text.as_str(), &entry.value)).collect();
        let mut converter = Converter { schema: self, definitions, named: FxHashMap::default() };
        converter.name_embedded_types();
        // Every definition gets its number first, since they refer to one another in circles.
        for entry in entries {
            converter.named.insert(&entry.key.text, converter.schema.add(Shape::default()));
        }
        let mut item_types = Vec::new();
        for entry in entries {
            let id = converter.named[entry.key.text.as_str()];
            converter.fill(id, &entry.value, &mut item_types);
            for kind in entry.value.get(KIND).map(Node::items).unwrap_or_default() {
                converter.schema.set_kind(gvk(kind), id);
            }
        }
        let mut schema = converter.schema;
        for (list, item) in item_types {
            schema.shapes[list.0].fields = schema.shapes[item.0].fields.clone();
        }
        schema.cluster_scoped = cluster_scoped(document);
        schema
    }
}

impl<'a> Converter<'a> {
    fn name_embedded_types(&mut self) {
        let top = self.schema.kinds.get(&Gvk::new("v1", "PodTemplate")).copied();
        for (name, way) in EMBEDDED {
            if let Some(shape) = way.iter().fold(top, |shape, key| self.schema.field(shape, key)) {
                self.named.insert(name, shape);
            }
        }
    }

    /// A list's shape holds the fields of its items, which may not be known yet: `item_types` notes where to get them.
    fn fill(&mut self, id: ShapeId, node: &'a Node, item_types: &mut Vec<(ShapeId, ShapeId)>) {
        let properties = node.get("properties").map(Node::entries).unwrap_or_default();
        let named = properties.iter().map(|entry| (entry.key.text.clone(), &entry.value));
        let others = node.get("additionalProperties").filter(|others| others.is_map());
        let fields = named.chain(others.map(|others| (ANY_KEY.into(), others)));
        let fields = fields.filter_map(|(key, field)| Some((key, self.shape(field, item_types)?))).collect();
        *self.schema.shape_mut(id) = Shape { fields, merge_keys: merge_keys(node) };
        if let Some(item) = node.get("items").and_then(|items| self.shape(items, item_types)) {
            item_types.push((id, item));
        }
    }

    fn shape(&mut self, node: &'a Node, item_types: &mut Vec<(ShapeId, ShapeId)>) -> Option<ShapeId> {
        let target = |node: &'a Node| node.get("$ref")?.text().strip_prefix("#/definitions/");
        if let Some(first) = target(node) {
            let aliases = std::iter::successors(Some(first), |name| target(self.definitions.get(name)?));
            return self.named.get(aliases.take(self.definitions.len() + 1).last()?).copied();
        }
        let id = self.schema.add(Shape::default());
        self.fill(id, node, item_types);
        Some(id)
    }
}

fn merge_keys(node: &Node) -> Option<Vec<SmolStr>> {
    let merges = node.text_at(&["x-kubernetes-patch-strategy"]).split(',').any(|strategy| strategy == "merge");
    let one = || node.get("x-kubernetes-patch-merge-key").map(std::slice::from_ref);
    let keys = node.get("x-kubernetes-list-map-keys").map(Node::items).or_else(one).unwrap_or_default();
    merges.then(|| keys.iter().map(|key| key.text().into()).collect())
}

fn gvk(node: &Node) -> Gvk {
    let part = |key| node.text_at(&[key]).into();
    Gvk { group: part("group"), version: part("version"), kind: part("kind") }
}

/// The kinds that are served at no path with a namespace in it.
fn cluster_scoped(document: &Node) -> Vec<Gvk> {
    let mut namespaced: FxHashMap<Gvk, bool> = FxHashMap::default();
    for path in document.get("paths").map(Node::entries).unwrap_or_default() {
        if let Some(kind) = path.value.dig(&["get", KIND]) {
            *namespaced.entry(gvk(kind)).or_default() |= path.key.text.contains("namespaces/{namespace}");
        }
    }
    namespaced.into_iter().filter(|(_, namespaced)| !namespaced).map(|(kind, _)| kind).collect()
}
