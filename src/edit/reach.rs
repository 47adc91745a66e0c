//! Which other targets may change with an edit that is meant for one alone.

use std::path::Path;

use rustc_hash::FxHashSet;

use super::{Planner, Wish};
use crate::files::PathSearch;
use crate::objects::Object;
use crate::render::{Render, Target, Via};
use crate::workspace::deployers;

impl Planner<'_> {
    /// Those of `reach` that are neither built on the wished target, nor the way by which it is deployed.
    pub(super) fn strangers(&self, wish: &Wish, reach: &[Target]) -> Vec<Target> {
        let family = Family::of(self, &wish.target);
        reach
            .iter()
            .filter(|target| !family.has(target) && !self.is_deployed_by(&wish.object, target))
            .cloned()
            .collect()
    }

    /// Whether `object`, as any target renders it, deploys `target` or something above that.
    pub(super) fn is_deployed_by(&self, object: &Object, target: &Target) -> bool {
        let way = deployers(self.graph, target).into_iter().chain([target.clone()]);
        let mut owners = way.filter_map(|target| self.deployer(&target));
        owners.any(|(_, owner, _)| owner.place() == object.place() && owner.original_id() == object.original_id())
    }
}

struct Family<'a> {
    planner: &'a Planner<'a>,
    target: &'a Target,
    /// The target, and all that the graph builds on it.
    users: FxHashSet<&'a Target>,
    /// What deploys the target, directly or not, and the target itself.
    deployers: Vec<Target>,
    /// The folders that those deploy, which are also targets of their own.
    folders: Vec<&'a Path>,
}

impl<'a> Family<'a> {
    fn of(planner: &'a Planner<'a>, target: &'a Target) -> Self {
        let graph = planner.graph;
        let mut users = FxHashSet::default();
        let mut pending = vec![target];
        while let Some(user) = pending.pop() {
            if users.insert(user) {
                pending.extend(graph.whole_users(user));
            }
        }
        let mut deployers = deployers(graph, target);
        deployers.push(target.clone());
        let mut folders = Vec::new();
        for deployer in &deployers {
            folders.extend(planner.render_of(deployer).into_iter().flat_map(Render::wrapped_folders));
            folders.extend(graph.deployed_folders(deployer).map(|folder| folder.path.as_path()));
        }
        Self { planner, target, users, deployers, folders }
    }

    fn has(&self, other: &Target) -> bool {
        if self.users.contains(other) || self.deployers.contains(other) || self.is_raw_folder(other) {
            return true;
        }
        let Some(render) = self.planner.render_of(other) else { return false };
        self.builds_a_user(render) || self.reads_values_file(render) || self.lists_owner(render)
    }

    /// Whether `other` is only a deployed folder as it stands in the repository.
    fn is_raw_folder(&self, other: &Target) -> bool {
        let graph = self.planner.graph;
        if graph.deployer_of(other).is_none() && self.folders.contains(&other.path.as_path()) {
            return true;
        }
        // A folder that is only listed for its loose manifests takes in those of its subfolders too.
        *other == Target::renderer(&other.path, "plain")
            && graph.deployments(other).next().is_none()
            && self.folders.iter().any(|folder| folder.starts_with(&other.path))
    }

    /// The graph has no edge where a source is put together from several folders, but the layers tell.
    fn builds_a_user(&self, render: &Render) -> bool {
        let builds = render.outcome.iter().flat_map(|output| &output.facts);
        let layers = builds.flat_map(|facts| facts.logs()).map(|layer| layer.kustomization.file.dir());
        render.wrapped_folders().chain(layers).any(|folder| self.users.contains(&Target::at(folder)))
    }

    /// Where the target is a chart under a values file, whatever reads that file deploys it.
    fn reads_values_file(&self, render: &Render) -> bool {
        let Via::Member(name) = &self.target.via else { return false };
        let file = self.target.path.join(name);
        PathSearch::new(|path| path == file).finds_in(&render.reads)
    }

    /// Whether `render` outputs an object that asks for the target, such as its Application or the set that makes that.
    fn lists_owner(&self, render: &Render) -> bool {
        let outputs = self.deployers.iter().filter_map(|own| self.planner.render_of(own)?.outcome.as_ref().ok());
        let places = Vec::from_iter(outputs.filter_map(|output| output.destination.as_ref()?.owner.place()));
        let mut objects = render.outcome.iter().flat_map(|output| &output.objects);
        objects.any(|object| object.place().is_some_and(|place| places.contains(&place)))
    }
}
