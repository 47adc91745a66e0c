//! The targets of a repository, and which is built from which.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::render::{Edge, Outline, Relation, Target, Via};

#[derive(Debug)]
pub struct Graph {
    root: PathBuf,
    files: Arc<[PathBuf]>,
    outlines: Vec<Outline>,
    positions: FxHashMap<Target, usize>,
    /// By position: what each is built from, in the order of its entries.
    pub(super) sources: Vec<Vec<usize>>,
    /// By position: what is built from each, in order.
    pub(super) users: Vec<Vec<usize>>,
}

impl Graph {
    /// Of two outlines for one target, the first counts.
    pub(super) fn new(root: &Path, files: Arc<[PathBuf]>, mut outlines: Vec<Outline>) -> Self {
        // An edge may name something that no renderer describes. It is shown, and rendered only through its users.
        let known: FxHashSet<_> = outlines.iter().map(|outline| &outline.target).collect();
        let strangers = outlines.iter().flat_map(|user| {
            let unknown = user.built_from.iter().filter(|edge| !known.contains(&edge.target));
            unknown.map(|edge| Outline { is_part: true, ..Outline::new(edge.target.clone(), user.tool) })
        });
        let strangers: Vec<_> = strangers.collect();
        outlines.extend(strangers);
        outlines.sort_by(|a, b| a.target.cmp(&b.target));
        outlines.dedup_by(|a, b| a.target == b.target);

        let positions: FxHashMap<_, _> = outlines.iter().map(|outline| outline.target.clone()).zip(0..).collect();
        let mut sources = vec![Vec::new(); outlines.len()];
        let mut users = vec![Vec::new(); outlines.len()];
        for (user, outline) in outlines.iter().enumerate() {
            for Edge { target, relation, .. } in &outline.built_from {
                let source = positions[target];
                let deploys_itself = source == user && *relation == Relation::DeployedBy;
                if !deploys_itself && users[source].last() != Some(&user) {
                    sources[user].push(source);
                    users[source].push(user);
                }
            }
        }
        Self { root: root.to_owned(), files, outlines, positions, sources, users }
    }

    pub(super) fn empty(root: &Path) -> Self {
        Self::new(root, Arc::default(), Vec::new())
    }

    /// This graph with the outlines that its targets' renders revealed, and those that theirs revealed in turn.
    /// `member` is added if none of them reveals it.
    pub(super) fn with_revealed<'a>(
        self: &Arc<Self>,
        member: Option<&Target>,
        revealed_by: impl Fn(&Target) -> &'a [Outline],
    ) -> Arc<Self> {
        if member.is_none() && self.outlines.iter().all(|outline| revealed_by(&outline.target).is_empty()) {
            return self.clone();
        }
        let mut outlines = self.outlines.clone();
        let mut positions = self.positions.clone();
        let mut next = 0;
        loop {
            if next == outlines.len() {
                let Some(member) = member.filter(|member| !positions.contains_key(member)) else { break };
                positions.insert(member.clone(), next);
                outlines.push(Outline::undiscovered(member.clone()));
            }
            for outline in revealed_by(&outlines[next].target) {
                match positions.get(&outline.target) {
                    Some(&own) if own == next => outlines[own] = outline.clone(),
                    // A render may show that a folder builds only as a part of it.
                    Some(&other) if outline.is_part && !outlines[other].is_part => {
                        (outlines[other].is_part, outlines[other].note) = (true, outline.note.clone());
                    }
                    Some(_) => {}
                    None => {
                        positions.insert(outline.target.clone(), outlines.len());
                        outlines.push(outline.clone());
                    }
                }
            }
            next += 1;
        }
        Arc::new(Self::new(&self.root, self.files.clone(), outlines))
    }

    /// Only `targets`, and all that they are built from.
    pub(super) fn around<'a>(&self, targets: impl Iterator<Item = &'a Target>) -> Self {
        let mut pending: Vec<_> = targets.filter_map(|target| self.position(target)).collect();
        let mut met = vec![false; self.outlines.len()];
        let mut outlines = Vec::new();
        while let Some(node) = pending.pop() {
            if !std::mem::replace(&mut met[node], true) {
                outlines.push(self.outlines[node].clone());
                pending.extend(&self.sources[node]);
            }
        }
        Self::new(&self.root, self.files.clone(), outlines)
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The repository's files, as [`crate::files::list_files`] gives them.
    pub fn files(&self) -> &[PathBuf] {
        &self.files
    }

    /// Sorted by target.
    pub fn outlines(&self) -> &[Outline] {
        &self.outlines
    }

    pub fn get(&self, target: &Target) -> Option<&Outline> {
        self.position(target).map(|position| &self.outlines[position])
    }

    /// The targets in `dir` or below it, parts included.
    pub fn under<'a>(&'a self, dir: &'a Path) -> impl Iterator<Item = &'a Outline> {
        self.outlines.iter().filter(move |outline| outline.target.path.starts_with(dir))
    }

    /// What is built directly from `target`.
    pub fn users(&self, target: &Target) -> impl Iterator<Item = &Outline> {
        let users = self.position(target).map_or(&[][..], |position| &self.users[position]);
        users.iter().map(|user| &self.outlines[*user])
    }

    /// The nearest targets above `target` that have an output of their own.
    pub fn whole_users(&self, target: &Target) -> impl Iterator<Item = &Target> {
        let users = self.position(target).into_iter().flat_map(|node| self.users_through_parts(node));
        users.map(|user| &self.outlines[user].target)
    }

    /// By position: whether the folder `source` is what `user` deploys.
    pub(super) fn deploys(&self, user: usize, source: usize) -> bool {
        let is_it = |edge: &Edge| edge.relation == Relation::Source && edge.target == self.outlines[source].target;
        self.outlines[user].built_from.iter().any(is_it)
    }

    /// A base that a component brings in is a base of that component's users.
    pub(super) fn users_through_parts(&self, node: usize) -> Vec<usize> {
        let mut users = Vec::new();
        let mut parts = Vec::new();
        let mut pending = self.users[node].clone();
        while let Some(user) = pending.pop() {
            if !self.outlines[user].is_part {
                users.push(user);
            } else if !parts.contains(&user) {
                parts.push(user);
                pending.extend(&self.users[user]);
            }
        }
        users.sort_unstable();
        users.dedup();
        users
    }

    /// What `target` is an overlay of: its bases in the order of their entries, or the stage before it.
    pub fn bases(&self, target: &Target) -> impl Iterator<Item = &Target> {
        let edges = self.get(target).into_iter().flat_map(|outline| &outline.built_from);
        edges.filter(|edge| matches!(edge.relation, Relation::Base | Relation::Stage)).map(|edge| &edge.target)
    }

    /// Whether another target is an overlay of `target`.
    pub fn is_base(&self, target: &Target) -> bool {
        self.users(target).any(|user| self.bases(&user.target).any(|base| base == target))
    }

    /// The nearest targets that change `target`'s objects, as opposed to those that it deploys.
    pub fn builders_on<'a>(&'a self, target: &'a Target) -> impl Iterator<Item = &'a Target> {
        let is_deployed_by = |edge: &Edge| edge.relation == Relation::DeployedBy && edge.target == *target;
        let builds_on =
            move |user: &&Target| !self.get(user).is_some_and(|own| own.built_from.iter().any(is_deployed_by));
        self.whole_users(target).filter(builds_on)
    }

    /// All that `target` is built from, by any number of steps, without what deploys it.
    pub fn foundations(&self, target: &Target) -> FxHashSet<&Target> {
        let mut found = FxHashSet::default();
        let mut pending = Vec::from_iter(self.get(target));
        while let Some(outline) = pending.pop() {
            let edges = outline.built_from.iter().filter(|edge| edge.relation != Relation::DeployedBy);
            pending.extend(edges.filter(|edge| found.insert(&edge.target)).filter_map(|edge| self.get(&edge.target)));
        }
        found
    }

    /// The target whose output holds the object that deploys `target`.
    pub fn deployer_of(&self, target: &Target) -> Option<&Target> {
        let edges = self.get(target)?.built_from.iter();
        edges.filter(|edge| edge.relation == Relation::DeployedBy).map(|edge| &edge.target).find(|own| *own != target)
    }

    /// Whether a cluster starts from `target`: it deploys others, and nothing deploys it.
    pub fn is_entry(&self, target: &Target) -> bool {
        self.deployer_of(target).is_none()
            && self.users(target).any(|user| self.deployer_of(&user.target) == Some(target))
    }

    /// The folders that `target` deploys, and that are targets of their own too.
    pub fn deployed_folders(&self, target: &Target) -> impl Iterator<Item = &Target> {
        let edges = self.get(target).into_iter().flat_map(|outline| &outline.built_from);
        edges.filter(|edge| edge.relation == Relation::Source).map(|edge| &edge.target)
    }

    /// The targets that deploy the folder `target`.
    pub fn deployments<'a>(&'a self, target: &'a Target) -> impl Iterator<Item = &'a Target> {
        let users = self.users(target).map(|user| &user.target);
        users.filter(move |user| {
            matches!(user.via, Via::Member(_)) && self.deployed_folders(user).any(|own| own == target)
        })
    }

    /// The first of [`Self::bases`].
    pub fn base_of(&self, target: &Target) -> Option<&Target> {
        self.bases(target).next()
    }

    pub(super) fn position(&self, target: &Target) -> Option<usize> {
        self.positions.get(target).copied()
    }
}

/// Graphs are equal when they show the same; their lists of files may differ.
impl PartialEq for Graph {
    fn eq(&self, other: &Self) -> bool {
        self.outlines == other.outlines
    }
}
