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
    pub included: Vec<Arc<Log>>,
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
}

impl Log {
    pub fn with_included(&self) -> Vec<&Log> {
        fn visit<'a>(log: &'a Log, seen: &mut FxHashSet<*const Log>, all: &mut Vec<&'a Log>) {
            for included in &log.included {
                if seen.insert(Arc::as_ptr(included)) {
                    visit(included, seen, all);
                }
            }
            all.push(log);
        }
        let mut all = Vec::new();
        visit(self, &mut FxHashSet::default(), &mut all);
        all
    }
}
