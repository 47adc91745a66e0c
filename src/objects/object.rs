//! An object: its tree, its identity, and its way through the layers.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use smol_str::SmolStr;

use super::Id;
use crate::trace::{Action, Cause, FileId, Place, Result};
use crate::yaml::{FieldPath, Node, PastWrite, Pen, Source};

/// Cheap to clone. An edit copies it, so layers that hold the same object never see each other's changes.
#[derive(Clone, Debug)]
pub struct Object(Arc<State>);

#[derive(Clone, Debug)]
struct State {
    root: Node,
    id: Id,
    lineage: Lineage,
    /// Never empty: the first is the birth.
    stages: Vec<Stage>,
    is_harmless: Harmless,
}

/// Set once an object is known to hold no secret that must be masked elsewhere. An edit clears it.
#[derive(Debug, Default)]
struct Harmless(AtomicBool);

impl Clone for Harmless {
    fn clone(&self) -> Self {
        Self::default()
    }
}

/// What a build remembers about an object's names. Kustomize keeps this in hidden annotations.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Lineage {
    /// The identity before each step that might have changed it, oldest first.
    pub past_ids: Vec<Id>,
    /// Whether one such step found it without a name, so that there was no identity to note.
    pub was_nameless: bool,
    pub prefixes: Vec<SmolStr>,
    pub suffixes: Vec<SmolStr>,
    /// Set while the name still waits for its content hash.
    pub hash: Option<Arc<Cause>>,
    /// Whether a generator made it.
    pub generated: bool,
    /// The vars that read from it.
    pub var_names: Vec<SmolStr>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Born,
    Layer,
    /// The steps that run once, after all layers: name hashes, name references and vars.
    Finish,
}

/// A run of writes by one layer, and the object as that run left it.
#[derive(Clone, Debug)]
pub struct Stage {
    pub phase: Phase,
    pub layer: FileId,
    pub causes: Vec<Arc<Cause>>,
    pub root: Node,
}

/// An object that a build dropped on the way.
#[derive(Clone, Debug)]
pub struct RemovedObject {
    pub object: Object,
    pub cause: Arc<Cause>,
    pub at: Option<Place>,
}

impl Object {
    /// An object born in `layer`: the kustomization, or other entry file, that brings it in.
    pub fn new(root: Node, layer: FileId) -> Self {
        let causes = Vec::from_iter(root.write.as_ref().map(|write| write.cause.clone()));
        let birth = Stage { phase: Phase::Born, layer, causes, root: root.clone() };
        let (lineage, is_harmless) = Default::default();
        Self(Arc::new(State { id: Id::of(&root), root, lineage, stages: vec![birth], is_harmless }))
    }

    pub fn root(&self) -> &Node {
        &self.0.root
    }

    pub fn id(&self) -> &Id {
        &self.0.id
    }

    pub fn kind(&self) -> &str {
        &self.0.id.gvk.kind
    }

    pub fn name(&self) -> &str {
        &self.0.id.name
    }

    /// The identity before any renaming step.
    pub fn original_id(&self) -> &Id {
        self.0.lineage.past_ids.first().unwrap_or(&self.0.id)
    }

    /// Every identity that it has had, the current one last.
    pub fn all_ids(&self) -> impl Iterator<Item = &Id> {
        self.0.lineage.past_ids.iter().chain([&self.0.id])
    }

    pub fn lineage(&self) -> &Lineage {
        &self.0.lineage
    }

    pub fn lineage_mut(&mut self) -> &mut Lineage {
        &mut self.state_mut().lineage
    }

    /// Notes the current identity before a step that may change it.
    pub fn remember_id(&mut self) {
        let state = self.state_mut();
        if state.id.name.is_empty() {
            state.lineage.was_nameless = true;
        } else {
            push_exactly(&mut state.lineage.past_ids, state.id.clone());
        }
    }

    pub fn stages(&self) -> &[Stage] {
        &self.0.stages
    }

    pub fn birth(&self) -> &Stage {
        &self.0.stages[0]
    }

    /// Where it is defined: the top of its document, or its generator's entry.
    pub fn place(&self) -> Option<Place> {
        self.birth().root.at
    }

    /// The layer that made a step of one of its fields.
    pub fn layer_of(&self, step: &PastWrite) -> FileId {
        step.cause.and_then(|cause| cause.layer).unwrap_or(self.birth().layer)
    }

    /// One of its fields, as the source of a value elsewhere.
    pub fn source(&self, field: FieldPath) -> Option<Source> {
        Some(Source { object: self.id().label(), node: field.find(self.root())?.clone(), field })
    }

    /// Whether both are the very same object, so that all about them is equal.
    pub fn shares(&self, other: &Object) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// Whether [`Self::note_harmless`] has been called, by any render that shares the object.
    pub fn is_known_harmless(&self) -> bool {
        self.0.is_harmless.0.load(Ordering::Relaxed)
    }

    /// Notes that it is no Secret, and that its name was made from none, so that the next render need not look.
    pub fn note_harmless(&self) {
        self.0.is_harmless.0.store(true, Ordering::Relaxed);
    }

    fn state_mut(&mut self) -> &mut State {
        let state = Arc::make_mut(&mut self.0);
        state.is_harmless = Harmless::default();
        state
    }

    /// Lets `change` write with `pen`. If it fails or writes nothing, the object stays as it was, and stays shared.
    pub fn edit<T>(&mut self, pen: &mut Pen, change: impl FnOnce(&mut Node, &mut Pen) -> Result<T>) -> Result<T> {
        let mut root = self.0.root.clone();
        let writes = pen.writes();
        let result = change(&mut root, pen)?;
        if pen.writes() > writes {
            self.commit(root, pen.cause());
        }
        Ok(result)
    }

    /// Takes a tree that differs from the current one only in spelling or bookkeeping, so that no layer is credited.
    pub fn respell(&mut self, root: Node) {
        let state = self.state_mut();
        if state.id.follow(&root) {
            // Only the kind, namespace and name of a past identity are remembered.
            for past in &mut state.lineage.past_ids {
                past.gvk.group = state.id.gvk.group.clone();
                past.gvk.version = state.id.gvk.version.clone();
            }
        }
        state.root = root;
    }

    /// Lets `change` add to the histories of its scalars, as they are now and as each layer left them.
    pub fn annotate(&mut self, mut change: impl FnMut(&Node) -> Option<Node>) {
        let Some(root) = self.0.root.map_scalars(&mut change) else { return };
        let state = self.state_mut();
        state.root = root;
        for stage in &mut state.stages {
            stage.root = stage.root.map_scalars(&mut change).unwrap_or_else(|| stage.root.clone());
        }
    }

    /// Takes a tree that a pen of `cause` has already written to.
    pub fn commit(&mut self, root: Node, cause: &Arc<Cause>) {
        self.respell(root.clone());
        let layer = cause.layer.unwrap_or(self.birth().layer);
        let finishes = matches!(cause.action, Action::NameHash | Action::NameReference | Action::Var);
        let phase = if finishes { Phase::Finish } else { Phase::Layer };
        let stages = &mut self.state_mut().stages;
        match stages.last_mut().filter(|last| last.phase == phase && (finishes || last.layer == layer)) {
            Some(stage) => {
                stage.root = root;
                if !stage.causes.last().is_some_and(|last| Arc::ptr_eq(last, cause)) {
                    stage.causes.push(cause.clone());
                }
            }
            None => push_exactly(stages, Stage { phase, layer, causes: vec![cause.clone()], root }),
        }
    }
}

/// Every layer keeps a copy of each object that it changes, so spare room in one would be paid for many times over.
fn push_exactly<T>(list: &mut Vec<T>, item: T) {
    const SHORT: usize = 16;
    if list.len() < SHORT {
        list.reserve_exact(1);
    }
    list.push(item);
}
