//! A cluster, worked out from its entry folder as the controllers would: round after round, until it settles.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::Arc;

use indexmap::IndexSet;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::key::{self, Key};
use super::memo::{Applied, Memo};
use super::scope::Index;
use super::working_tree::{self, WorkingTree};
use super::{apply, helm, operator, target_of};
use crate::objects::Object;
use crate::render::{Job, Output, Target};
use crate::trace::{Code, Problem, Result, nearest};

const MAX_ROUNDS: usize = 64;
const MAX_KUSTOMIZATIONS: usize = 10_000;

pub struct Cluster<'a> {
    job: &'a Job<'a>,
    tree: WorkingTree,
    /// The entry folder as it is, before any Kustomization has a say.
    entry: Arc<Applied>,
    /// What the entry's FluxInstance makes.
    synced: Vec<Object>,
    /// The Kustomization that deploys the entry folder, and so itself.
    own: Option<Object>,
    applied: FxHashMap<Key, Arc<Applied>>,
    index: Index,
    /// The Kustomizations, ResourceSets and HelmReleases known so far, parents first.
    members: Vec<Object>,
}

impl<'a> Cluster<'a> {
    pub fn open(job: &'a Job<'a>) -> Result<Self> {
        let read_entry = |tree: &WorkingTree| {
            let entry = job.session.cache::<Memo>().get(job, tree, &Index::default(), None, apply::entry);
            job.files.include(entry.reads.clone());
            entry.outcome.as_ref().map_err(Problem::clone)?;
            Ok::<_, Problem>(entry)
        };
        let mut guess = WorkingTree::guess(job);
        let mut entry = read_entry(&guess)?;
        let synced = operator::instance::synced_by(job, objects_of(&entry))?;
        let tree = guess.refined(job, objects_of(&entry), &synced);
        if tree.root != guess.root {
            guess.root.clone_from(&tree.root);
            entry = read_entry(&guess)?;
        }
        let own =
            [objects_of(&entry), &synced].into_iter().find_map(|it| tree.deployer_of(&job.target.path, it)).cloned();
        let mut cluster = Self {
            job,
            tree,
            entry,
            synced,
            own,
            applied: FxHashMap::default(),
            index: Index::default(),
            members: Vec::new(),
        };
        cluster.reindex();
        Ok(cluster)
    }

    pub fn deploys_nothing(&self) -> bool {
        self.members.is_empty()
    }

    pub fn is_entry(&self, key: &Key) -> bool {
        self.own.as_ref().is_some_and(|own| Key::of(own) == *key)
    }

    /// Whether `object` first enters the cluster through `parent`.
    pub fn is_child(&self, object: &Object, parent: Option<&Key>) -> bool {
        let key = Key::of(object);
        self.index.deployer(&key) == parent && !self.is_entry(&key)
    }

    /// What the entry's FluxInstance makes, which is in no output.
    pub fn synced(&self) -> &[Object] {
        &self.synced
    }

    /// The folder that a Kustomization builds, if it is in the working tree.
    pub fn local_folder(&self, kustomization: &Object) -> Option<PathBuf> {
        let key = working_tree::source_of(kustomization);
        let root = self.tree.folder_for(&key, self.index.get(&key).first())?;
        key::is_kustomization(kustomization).then(|| working_tree::deployed_dir(root, kustomization))
    }

    /// The folder of a HelmRelease's chart, if its source is a local folder.
    pub fn local_chart(&self, release: &Object) -> Option<PathBuf> {
        let spec = key::spec(release).dig(&["chart", "spec"])?;
        let key = Key::referred(spec.get("sourceRef")?, release);
        let root = self.tree.folder_for(&key, self.index.get(&key).first())?;
        Some(key::clamp(root, spec.text_at(&["chart"])))
    }

    /// Whether a Kustomization's source includes others.
    pub fn has_includes(&self, kustomization: &Object) -> bool {
        let sources = self.index.get(&working_tree::source_of(kustomization));
        sources.first().is_some_and(|source| !key::items(key::spec(source), "include").is_empty())
    }

    /// Applies Kustomizations until the one called `name`, or else the entry's, is final, and returns its key.
    pub fn reach(&mut self, name: Option<&str>) -> Result<Option<Key>> {
        let Some(name) = name.map(String::from).or_else(|| Some(Key::of(self.own.as_ref()?).member_name())) else {
            return Ok(None);
        };
        for _ in 0..MAX_ROUNDS {
            self.job.cancel.check()?;
            let mut stale: Vec<&Object> = self.kustomizations().filter(|object| !self.is_fresh(object)).collect();
            if let Some(key) = self.kustomizations().map(Key::of).find(|key| key.member_name() == name) {
                if let Some(grounds) = self.final_grounds(&key) {
                    grounds.into_iter().for_each(|applied| self.job.files.include(applied.reads.clone()));
                    return Ok(Some(key));
                }
                // What it rests on goes first. That may be enough, and then no other source is needed.
                let grounds = self.applied.get(&key).map(|applied| self.grounds(&key, applied)).unwrap_or_default();
                let is_needed = |object: &&Object| Key::of(object) == key || grounds.contains(&&Key::of(object));
                if stale.iter().any(is_needed) {
                    stale.retain(is_needed);
                }
            }
            if stale.is_empty() {
                let named = self.named(&name);
                match named.as_ref().ok().and_then(|key| self.release_grounds(key, &name)) {
                    Some(grounds) => grounds.iter().for_each(|applied| self.job.files.include(applied.reads.clone())),
                    None => self.count_all_reads(),
                }
                return named.map(Some);
            }
            if self.members.len() > MAX_KUSTOMIZATIONS {
                break;
            }
            let render = |object: &Object| {
                self.job.session.cache::<Memo>().get(self.job, &self.tree, &self.index, Some(object), |scope| {
                    if operator::is_set(object) {
                        operator::set::render(scope, object)
                    } else {
                        apply::kustomization(scope, object)
                    }
                })
            };
            let results: Vec<_> = stale.into_par_iter().map(|object| (Key::of(object), render(object))).collect();
            self.applied.extend(results);
            self.reindex();
        }
        self.count_all_reads();
        let last = self.kustomizations().find(|object| !self.is_fresh(object));
        Err(Problem::error(
            Code::FluxCycle,
            "this cluster never settles: each round of Kustomizations changes the next",
        )
        .at(last.and_then(Object::place))
        .hint("look for a Kustomization that deploys renamed copies of itself, or a variable made from itself"))
    }

    /// The output of what [`Self::reach`] returned.
    pub fn output_of(&self, key: Option<&Key>) -> Result<Output> {
        let Some(key) = key else { return self.entry.outcome.clone() };
        let applied = self.applied.get(key).cloned().unwrap_or_else(|| self.install(key));
        let is_undefined = |problem: &Problem| problem.code == Code::FluxSourceUndefined;
        let outcome = applied.outcome.clone();
        // A ResourceSet that waits has not yet asked for all that it uses.
        if let Some(object) = self.index.get(key).first().filter(|object| !operator::is_set(object))
            && outcome.as_ref().is_err_and(|problem| problem.need.is_some())
        {
            let used = applied.asked.iter().flat_map(|(_, answer)| answer);
            self.job.note_inputs(used.chain([object]).map(Object::root), &applied.reads, ());
        }
        let mut output = outcome.map_err(|it| if is_undefined(&it) { self.blame_failures(it) } else { it })?;
        let grounds =
            self.grounds(key, &applied).into_iter().filter_map(|key| self.applied.get(key)?.outcome.as_ref().ok());
        output.settings_used.extend(grounds.flat_map(|ground| ground.settings_used.iter().cloned()));
        output.settings_used.sort();
        output.settings_used.dedup();
        Ok(output)
    }

    /// Renders a HelmRelease.
    fn install(&self, key: &Key) -> Arc<Applied> {
        let release = &self.index.get(key)[0];
        let memo = self.job.session.cache::<Memo>();
        let applied = memo.get(self.job, &self.tree, &self.index, Some(release), |scope| helm::render(scope, release));
        self.job.files.include(applied.reads.clone());
        applied
    }

    /// The Kustomizations that a HelmRelease rests on. `None` where any other could change it, by deploying something
    /// that it misses or that `name` spells better.
    fn release_grounds(&mut self, key: &Key, name: &str) -> Option<Vec<Arc<Applied>>> {
        if self.applied.contains_key(key) || key.member_name() != name {
            return None;
        }
        let release = self.install(key);
        self.applied.insert(key.clone(), release.clone());
        let finished = |key: &Key| self.applied.get(key).filter(|applied| !applied.wanting).cloned();
        self.grounds(key, &release).into_iter().chain([key]).map(finished).collect()
    }

    fn kustomizations(&self) -> impl Iterator<Item = &Object> {
        self.members.iter().filter(|object| key::deploys_objects(object))
    }

    fn is_fresh(&self, object: &Object) -> bool {
        let alike = |a: &Object, b: &Object| a.shares(b) || a.root().same_value(b.root());
        self.applied.get(&Key::of(object)).is_some_and(|applied| applied.fits(Some(object), &self.index, alike))
    }

    /// The Kustomizations that `applied` rests on: those that deploy its object or what it read, and so on up.
    fn grounds<'s>(&'s self, key: &Key, applied: &Applied) -> Vec<&'s Key> {
        let direct = |key: &Key, applied: Option<&Applied>| {
            let read = applied.into_iter().flat_map(|applied| &applied.asked).flat_map(|(_, answer)| answer);
            read.map(Key::of).chain([key.clone()]).filter_map(|used| self.index.deployer(&used)).collect::<Vec<_>>()
        };
        let mut grounds = IndexSet::<_>::from_iter(direct(key, Some(applied)));
        let mut next = 0;
        while let Some(ground) = grounds.get_index(next).copied() {
            grounds.extend(direct(ground, self.applied.get(ground).map(Arc::as_ref)));
            next += 1;
        }
        grounds.into_iter().collect()
    }

    /// A Kustomization's result and all that it rests on, if no further round can change any of them.
    fn final_grounds(&self, key: &Key) -> Option<Vec<&Applied>> {
        let finished = |key: &Key| {
            let applied = self.applied.get(key)?;
            (!applied.wanting && self.is_fresh(self.index.get(key).first()?)).then_some(&**applied)
        };
        self.grounds(key, finished(key)?).into_iter().chain([key]).map(finished).collect()
    }

    fn is_in_entry(&self, object: &Object) -> bool {
        objects_of(&self.entry).iter().any(|other| other.id() == object.id())
    }

    fn count_all_reads(&self) {
        self.applied.values().for_each(|applied| self.job.files.include(applied.reads.clone()));
    }

    fn reindex(&mut self) {
        let mut index = Index::default();
        let mut members = Vec::new();
        let mut pending = VecDeque::new();
        match &self.own {
            None => pending.push_back((None, objects_of(&self.entry))),
            Some(own) => {
                index.add(own, None);
                members.push(own.clone());
                match self.applied.get(&Key::of(own)).filter(|applied| applied.outcome.is_ok()) {
                    Some(applied) => pending.push_back((Some(Key::of(own)), objects_of(applied))),
                    // Its patches may change any child, so they wait. Its source and variables are needed now.
                    None => objects_of(&self.entry).iter().for_each(|object| _ = index.add(object, None)),
                }
            }
        }
        pending.push_back((None, &self.synced[..]));
        while let Some((deployer, objects)) = pending.pop_front() {
            for object in objects {
                if operator::is_instance(object) && !self.is_in_entry(object) {
                    operator::instance::unpatched(object)
                        .iter()
                        .take(1)
                        .for_each(|source| _ = index.add(source, deployer.as_ref()));
                }
                if index.add(object, deployer.as_ref()) && (key::deploys_objects(object) || key::is_release(object)) {
                    members.push(object.clone());
                    let key = Key::of(object);
                    pending.extend(self.applied.get(&key).map(|applied| (Some(key.clone()), objects_of(applied))));
                }
            }
        }
        (self.index, self.members) = (index, members);
    }

    /// The member of a settled cluster that `name` spells. A Kustomization wins over a HelmRelease, and that over a set.
    fn named(&self, name: &str) -> Result<Key> {
        let keys: Vec<Key> = self.members.iter().map(Key::of).collect();
        let mut matching: Vec<&Key> = keys.iter().filter(|key| key.spellings().iter().any(|it| it == name)).collect();
        let preferences: [&dyn Fn(&&Key) -> bool; 3] =
            [&|key| key.member_name() == name, &|key| key.kind == "Kustomization", &|key| key.kind == "HelmRelease"];
        for preferred in preferences {
            if matching.iter().any(preferred) {
                matching.retain(preferred);
            }
        }
        let entry = &self.job.target.path;
        let spelled =
            |keys: &[&Key]| keys.iter().map(|key| target_of(self.job, key).to_string()).collect::<Vec<_>>().join(", ");
        match matching[..] {
            [key] => Ok(key.clone()),
            [] => {
                let near = nearest(name, keys.iter().map(|key| key.name.as_str()));
                let near: Vec<_> = keys.iter().filter(|key| near.contains(&key.name.as_str())).collect();
                let hint = match near[..] {
                    [] => format!("it deploys {}", spelled(&keys.iter().take(8).collect::<Vec<_>>())),
                    _ => format!("did you mean {}?", spelled(&near)),
                };
                let message = format!("nothing in {} deploys {name}", Target::at(entry));
                Err(self.blame_failures(Problem::error(Code::UnknownTarget, message).hint(hint)))
            }
            _ => Err(Problem::error(Code::AmbiguousTarget, format!("several objects are called {name}"))
                .hint(format!("choose one of {}", spelled(&matching)))),
        }
    }

    /// Something was not found: says which Kustomizations failed, since it may be in one of them.
    fn blame_failures(&self, mut problem: Problem) -> Problem {
        for key in self.kustomizations().map(Key::of) {
            match self.applied.get(&key).map(|applied| &applied.outcome) {
                Some(Err(failure)) if self.is_entry(&key) => return failure.clone(),
                Some(Err(failure)) if problem.place.is_none() && failure.need.is_none() && failure.place.is_some() => {
                    let target = target_of(self.job, &key);
                    problem.message =
                        format!("{}, unless {target} does, which is broken: {}", problem.message, failure.message);
                    problem.place = failure.place;
                }
                Some(Err(failure)) if failure.code != problem.code && problem.hints.len() < 5 => {
                    problem.need = problem.need.take().or(failure.need.clone());
                    let target = target_of(self.job, &key);
                    problem = problem.hint(format!("it may be in {target}, where {}", failure.message));
                }
                _ => {}
            }
        }
        problem
    }
}

fn objects_of(applied: &Applied) -> &[Object] {
    applied.outcome.as_ref().map_or(&[], |output| &output.objects)
}
