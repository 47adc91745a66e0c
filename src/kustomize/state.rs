//! What a layer gathers and hands up to the layer above.

use std::sync::Arc;

use super::layer::Layer;
use super::specs::ChosenSchema;
use super::vars::VarDeclaration;
use super::{Log, Specs};
use crate::objects::{Object, ObjectSet, Schema};
use crate::trace::Result;

pub struct State {
    pub objects: ObjectSet,
    pub specs: Specs,
    pub vars: Vec<Arc<VarDeclaration>>,
    /// The log of the kustomization whose steps are running.
    pub log: Log,
    /// How many components have been applied, to stop a tree of them that doubles at every level.
    pub components_applied: usize,
    pub schema: Option<ChosenSchema>,
    /// Whether a chart here or below went by [`Layer::helm_namespace`].
    pub charts_took_namespace: bool,
}

/// A layer after its own steps, and before those that run only at the top.
pub struct Finished {
    pub objects: Vec<Object>,
    pub specs: Specs,
    pub vars: Vec<Arc<VarDeclaration>>,
    pub log: Arc<Log>,
    pub schema: Option<ChosenSchema>,
    /// Whether the result depends on the namespace of the layers above.
    pub charts_took_namespace: bool,
}

impl State {
    pub fn new(layer: &Layer) -> Self {
        Self {
            objects: ObjectSet::default(),
            specs: Specs::default(),
            vars: Vec::new(),
            log: layer.new_log(),
            components_applied: 0,
            schema: layer.inherited.schema.clone(),
            charts_took_namespace: false,
        }
    }

    pub fn add_specs(&mut self, specs: &Specs) -> Result<()> {
        self.specs.merge(specs)
    }

    /// The schema by which patches merge.
    pub fn schema(&self) -> Arc<Schema> {
        self.schema.as_ref().map_or_else(Schema::shared_builtin, |chosen| chosen.schema.clone())
    }

    pub fn finish(self) -> Finished {
        Finished {
            objects: self.objects.into_vec(),
            specs: self.specs,
            vars: self.vars,
            log: Arc::new(self.log),
            schema: self.schema,
            charts_took_namespace: self.charts_took_namespace,
        }
    }
}
