//! What a build saw on its way, from which variables, references and findings are worked out on demand.

use std::path::PathBuf;
use std::sync::Arc;

use rustc_hash::FxHashSet;
use smol_str::SmolStr;

use super::vars::Substitution;
use super::{Kustomization, NearMiss, Specs};
use crate::objects::RemovedObject;
use crate::trace::Place;
use crate::vars::Variable;
use crate::yaml::Node;

#[derive(Debug)]
pub struct Facts {
    /// The field specs in force at the top.
    pub specs: Specs,
    pub vars: Substitution,
    pub top: Arc<Log>,
}

/// What one kustomization did. A base's log is shared by every build that includes it; a component has one per use.
#[derive(Debug)]
pub struct Log {
    pub kustomization: Arc<Kustomization>,
    pub dir: PathBuf,
    pub effects: Vec<Effect>,
    pub replacements: Vec<Variable>,
    pub removed: Vec<RemovedObject>,
    /// What became of the values of its charts.
    pub releases: Vec<Arc<crate::helm::Usage>>,
    /// Its bases and components, and the folders of its plugins' settings.
    included: Vec<Arc<Log>>,
    /// Whether any of those, or any below them, has removed objects or charts.
    includes_removals_or_charts: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum EffectKind {
    Patch,
    Image,
    /// One target of a replacement.
    Replacement,
}

/// What came of one instruction that may well do nothing.
#[derive(Debug)]
pub struct Effect {
    pub kind: EffectKind,
    /// The entry in the kustomization or the plugin's settings.
    pub entry: Option<Place>,
    /// The part of it that this is about: one document of a patch, or one target of a replacement.
    pub part: Option<Place>,
    /// The image's name, or the patch's file.
    pub subject: SmolStr,
    /// How many objects it selected.
    pub matched: usize,
    /// How many values it changed.
    pub changes: usize,
    /// Why it selected nothing.
    pub near_miss: Option<NearMiss>,
}

impl Facts {
    /// Every layer once, each after those that it includes.
    pub fn logs(&self) -> Vec<&Log> {
        self.top.with_included()
    }

    /// Of [`Self::logs`], at least those with removed objects or charts. Most of a large build's have neither.
    pub fn logs_with_removals_or_charts(&self) -> Vec<&Log> {
        self.top.below(|log| log.includes_removals_or_charts)
    }
}

impl Log {
    pub(super) fn new(kustomization: Arc<Kustomization>, dir: PathBuf) -> Self {
        let (effects, replacements, removed, releases, included) = Default::default();
        Self {
            kustomization,
            dir,
            effects,
            replacements,
            removed,
            releases,
            included,
            includes_removals_or_charts: false,
        }
    }

    /// The items of its `resources`, `bases` and `components`.
    pub fn entries(&self) -> impl Iterator<Item = &Node> {
        let lists = ["resources", "bases", "components"].into_iter().filter_map(|key| self.kustomization.root.get(key));
        lists.flat_map(Node::items)
    }

    pub fn included(&self) -> &[Arc<Log>] {
        &self.included
    }

    pub fn include(&mut self, other: Arc<Log>) {
        self.includes_removals_or_charts |=
            other.includes_removals_or_charts || !other.removed.is_empty() || !other.releases.is_empty();
        self.included.push(other);
    }

    pub fn with_included(&self) -> Vec<&Log> {
        self.below(|_| true)
    }

    /// This log and those that it includes, going only into the logs that `enters` accepts.
    fn below(&self, enters: fn(&Log) -> bool) -> Vec<&Log> {
        fn visit<'a>(log: &'a Log, enters: fn(&Log) -> bool, seen: &mut FxHashSet<*const Log>, all: &mut Vec<&'a Log>) {
            for included in if enters(log) { &log.included[..] } else { &[] } {
                if seen.insert(Arc::as_ptr(included)) {
                    visit(included, enters, seen, all);
                }
            }
            all.push(log);
        }
        let mut all = Vec::new();
        visit(self, enters, &mut FxHashSet::default(), &mut all);
        all
    }
}
