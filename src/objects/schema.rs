//! What strategic merge needs of a schema: which lists merge, and by which keys.

mod openapi;

use std::sync::{Arc, LazyLock};

use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::{Gvk, Id};
use crate::yaml::Node;

/// As the last of a shape's fields, it stands for every other key.
const ANY_KEY: &str = "";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ShapeId(usize);

/// One type. Fields that lead to no merged list can be left out.
#[derive(Clone, Debug, Default)]
pub struct Shape {
    /// For a map; for a list, the fields of its items.
    pub fields: Vec<(SmolStr, ShapeId)>,
    /// For a list that merges, the keys that identify an item: none where the items are scalars.
    pub merge_keys: Option<Vec<SmolStr>>,
}

#[derive(Clone, Debug, Default)]
pub struct Schema {
    shapes: Vec<Shape>,
    kinds: FxHashMap<Gvk, ShapeId>,
    /// Beyond the built-in kinds, whose scope an identity knows.
    cluster_scoped: Vec<Gvk>,
}

static BUILTIN: LazyLock<Arc<Schema>> = LazyLock::new(|| Arc::new(super::builtin_schema::build()));

impl Schema {
    /// Kubernetes 1.21, the schema that kustomize 5.8.1 carries.
    pub fn builtin() -> &'static Self {
        &BUILTIN
    }

    pub fn shared_builtin() -> Arc<Self> {
        BUILTIN.clone()
    }

    pub fn is_cluster_scoped(&self, id: &Id) -> bool {
        id.cluster_scoped || self.cluster_scoped.contains(&id.gvk)
    }

    pub fn shape_of_kind(&self, gvk: &Gvk) -> Option<ShapeId> {
        self.kinds.get(gvk).copied()
    }

    pub fn add(&mut self, shape: Shape) -> ShapeId {
        self.shapes.push(shape);
        ShapeId(self.shapes.len() - 1)
    }

    pub fn shape_mut(&mut self, id: ShapeId) -> &mut Shape {
        &mut self.shapes[id.0]
    }

    pub fn set_kind(&mut self, gvk: Gvk, shape: ShapeId) {
        self.kinds.insert(gvk, shape);
    }

    /// The shape of an object, by its own `apiVersion` and `kind`.
    pub fn shape_of(&self, object: &Node) -> Option<ShapeId> {
        self.kinds.get(&Gvk::new(object.get("apiVersion")?.text(), object.get("kind")?.text())).copied()
    }

    /// The shape under `key` of a map, or of a list's item.
    pub fn field(&self, shape: Option<ShapeId>, key: &str) -> Option<ShapeId> {
        self.shapes[shape?.0].fields.iter().find(|(name, _)| name == key || name == ANY_KEY).map(|(_, field)| *field)
    }

    /// `None` for a list that a patch replaces whole.
    pub fn merge_keys(&self, shape: Option<ShapeId>) -> Option<&[SmolStr]> {
        self.shapes[shape?.0].merge_keys.as_deref()
    }
}
