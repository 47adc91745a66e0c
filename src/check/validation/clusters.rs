//! Which targets go to one cluster.

use std::path::Path;

use rustc_hash::FxHashSet;

use crate::render::{Relation, Render, Target, Via};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum ClusterId<'a> {
    /// By its controller and the name that it has there.
    Named(&'a Target, &'a str),
    /// The one that starts at this entry.
    OfEntry(&'a Path),
    /// Nothing tells what is deployed beside this target.
    Of(&'a Target),
}

pub struct Clusters<'a> {
    /// The targets that deploy others, or that others deploy.
    linked: FxHashSet<&'a Target>,
    /// The charts and folders that another target gives values or a namespace to.
    sources: FxHashSet<Target>,
}

impl<'a> Clusters<'a> {
    pub fn new(renders: &[&'a Render]) -> Self {
        let mut linked = FxHashSet::default();
        let mut sources = FxHashSet::default();
        for render in renders {
            let Ok(output) = &render.outcome else { continue };
            for outline in &output.outlines {
                for edge in &outline.built_from {
                    match edge.relation {
                        Relation::DeployedBy => linked.extend([&outline.target, &edge.target]),
                        Relation::Source | Relation::Base => _ = sources.insert(edge.target.clone()),
                        _ => {}
                    }
                }
            }
            let is_chart = !output.releases.is_empty() && output.facts.is_empty() && output.destination.is_none();
            if is_chart && matches!(render.target.via, Via::Member(_)) {
                sources.insert(Target::at(&render.target.path));
            }
        }
        Self { linked, sources }
    }

    /// Whether a render reaches a cluster only through another, which finishes it.
    pub fn is_source(&self, render: &Render) -> bool {
        self.sources.contains(&render.target) && !self.linked.contains(&render.target)
    }

    pub fn of(&self, render: &'a Render) -> ClusterId<'a> {
        match render.outcome.as_ref().ok().and_then(|output| output.destination.as_deref()) {
            Some(destination) => ClusterId::Named(&destination.installation, &destination.cluster),
            None if self.linked.contains(&render.target) => ClusterId::OfEntry(&render.target.path),
            None => ClusterId::Of(&render.target),
        }
    }
}
