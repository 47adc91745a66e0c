//! The three spellings of a patch: reading one, and choosing its objects.

use smol_str::SmolStr;

use super::Transformer;
use super::json_patch::JsonPatch;
use super::merge_patch::MergePatch;
use crate::files::File;
use crate::kustomize::fields::{Fields, SELECTOR, Text};
use crate::kustomize::layer::Layer;
use crate::kustomize::state::State;
use crate::kustomize::{Effect, EffectKind, NearMiss, annotations};
use crate::objects::{Id, References, RemovedObject, Selector, SelectorField, read_objects};
use crate::trace::{Action, Code, OrAt, Place, Problem, Result};
use crate::yaml::{Dialect, Node, Pen, load_embedded};

pub const FIELDS: &[&str] = &["path", "patch", "target", "options"];

pub struct Patch {
    entry: Option<Place>,
    /// Its file, as written; empty for an inline patch.
    path: SmolStr,
    target: Option<Selector>,
    body: Body,
}

enum Body {
    Merge(Vec<MergePatch>),
    /// Whether an object's identity is noted first, which `patchesJson6902` does not do.
    Json {
        patch: JsonPatch,
        remembers_id: bool,
    },
}

enum Source<'a> {
    Inline(&'a Node),
    File(File),
}

impl<'a> Source<'a> {
    fn of(layer: &Layer, fields: Fields<'a>, inline_key: &str) -> Result<(Self, SmolStr)> {
        let inline = fields.text(inline_key)?.filter(|text| !text.trim().is_empty()).and(fields.node(inline_key));
        match (inline, fields.text("path")?) {
            (Some(text), None) => Ok((Self::Inline(text), SmolStr::default())),
            (None, Some(path)) => Ok((Self::File(layer.read(&path)?), path.value)),
            (None, None) => Err(Problem::error(Code::PatchSource, "this patch is empty")
                .hint(format!("give it `path` or `{inline_key}`"))),
            _ => Err(Problem::error(Code::PatchSource, format!("this patch has both `path` and `{inline_key}`"))
                .hint("keep one; a missing dash may have joined two entries")),
        }
    }

    fn documents(&self, layer: &Layer, dialect: Dialect) -> Result<Vec<Node>> {
        match self {
            Self::File(file) => Ok(layer.context.cache.documents(file, dialect)?.to_vec()),
            Self::Inline(text) => load_embedded(text, dialect),
        }
    }

    fn bytes(&self) -> &[u8] {
        match self {
            Self::File(file) => file.bytes.as_slice(),
            Self::Inline(text) => text.text().as_bytes(),
        }
    }

    /// A patch that starts with a bracket must be JSON, and not just YAML that looks like it.
    fn json_patch(&self, layer: &Layer) -> Result<JsonPatch> {
        let text = self.bytes();
        let documents =
            self.documents(layer, if text.starts_with(b"[") { Dialect::Standard } else { Dialect::FirstDocument })?;
        if text.starts_with(b"[")
            && let Err(error) = serde_json::from_slice::<serde::de::IgnoredAny>(text)
        {
            return Err(Problem::error(
                Code::PatchSyntax,
                format!("a patch that starts with [ must be strict JSON: {error} of the patch"),
            )
            .at(documents.first().and_then(|document| document.at))
            .hint("put every key and string in double quotes, or write the list with dashes"));
        }
        JsonPatch::parse(documents.first())
    }
}

impl Patch {
    /// An entry of `patches`, whose text says which kind it is.
    pub fn either(layer: &Layer, fields: Fields) -> Result<Self> {
        Self::read_either(layer, fields).through(fields.at())
    }

    fn read_either(layer: &Layer, fields: Fields) -> Result<Self> {
        let trimmed;
        let (source, path) = match Source::of(layer, fields, "patch")? {
            (Source::Inline(text), path) => {
                trimmed = trim(text);
                (Source::Inline(&trimmed), path)
            }
            file => file,
        };
        let target = fields.child("target", SELECTOR)?.map(|target| target.selector()).transpose()?;
        let options = fields.node("options").map(|node| Fields { node, ..fields });
        if let Some(options) = options {
            let flags = Fields::new(options.node, "options", &[], crate::kustomize::fields::Rigour::Lax)?;
            options.node.entries().iter().try_for_each(|entry| flags.flag(&entry.key.text).map(drop))?;
        }
        let allows = |key| options.map_or(Ok(false), |options| options.flag(key));
        let renames = allows("allowNameChange")?;
        let rekinds = allows("allowKindChange")?;

        let is_json = source.bytes().starts_with(b"[");
        let documents = if is_json { Vec::new() } else { source.documents(layer, Dialect::Resources)? };
        // Of a JSON patch, only the first document is read.
        let body = if is_json || documents.first().is_some_and(Node::is_list) {
            Body::Json { patch: source.json_patch(layer)?, remembers_id: true }
        } else {
            let as_patch = |root| MergePatch::new(layer.accept(&root), renames, rekinds, target.is_some());
            Body::Merge(read_objects(documents).map_err(hint_for_patch)?.into_iter().map(as_patch).collect())
        };
        match (&body, &target) {
            (Body::Json { patch, .. }, None) if !patch.is_empty() => {
                Err(Problem::error(Code::PatchTarget, "a JSON patch needs a target")
                    .hint("add `target:` with the kind and name"))
            }
            (Body::Merge(patches), Some(_)) if patches.len() > 1 => {
                Err(Problem::error(Code::PatchTarget, "a patch of several documents cannot have a target")
                    .hint("remove `target`, or give each document its own entry"))
            }
            _ => Ok(Self { entry: fields.at(), path, target, body }),
        }
    }

    /// An entry of `patchesJson6902`.
    pub fn json(layer: &Layer, fields: Fields, inline_key: &str) -> Result<Self> {
        let read = || {
            let named =
                |target: &Selector| target.criteria.iter().any(|criterion| criterion.field == SelectorField::Name);
            let Some(target) =
                fields.child("target", SELECTOR)?.map(|target| target.selector()).transpose()?.filter(named)
            else {
                return Err(Problem::error(Code::PatchTarget, "this patch needs a target with a name")
                    .hint("add one, or list it under `patches`"));
            };
            let (source, path) = Source::of(layer, fields, inline_key)?;
            let patch = source.json_patch(layer)?;
            if patch.is_empty() {
                return Err(Problem::error(Code::PatchSource, "this patch has no operations")
                    .hint("add one, or remove the entry"));
            }
            Ok(Self { entry: fields.at(), path, target: Some(target), body: Body::Json { patch, remembers_id: false } })
        };
        read().through(fields.at())
    }

    /// The entries of `patchesStrategicMerge`, each a path or a patch's text.
    pub fn merge_list(layer: &Layer, fields: Fields, entries: &[Node]) -> Result<Vec<Self>> {
        let read = |entry: &Node| {
            let text: Text = fields.as_text(entry, "a patch")?;
            let (roots, path) = match load_embedded(entry, Dialect::Resources).and_then(read_objects) {
                Ok(roots) => (roots, SmolStr::default()),
                Err(problem) if text.trim().contains('\n') => return Err(hint_for_patch(problem)),
                Err(_) => {
                    (layer.context.cache.objects(&layer.read(&text)?).map_err(hint_for_patch)?.to_vec(), text.value)
                }
            };
            let body = Body::Merge(
                roots.into_iter().map(|root| MergePatch::new(layer.accept(&root), false, false, true)).collect(),
            );
            Ok(Self { entry: entry.at, path, target: None, body })
        };
        let all: Vec<Self> = entries.iter().map(|entry| read(entry).through(entry.at)).collect::<Result<_>>()?;
        if all.iter().all(|patch| matches!(&patch.body, Body::Merge(documents) if documents.is_empty())) {
            return Err(Problem::error(Code::PatchSource, "there is nothing in these patches")
                .at(entries.first().and_then(|entry| entry.at))
                .hint("remove the entries, or list them under `patches`, where a file may be empty"));
        }
        Ok(all)
    }

    fn selected(&self, target: &Selector, state: &mut State) -> (Vec<usize>, Option<NearMiss>) {
        let mut chosen: Vec<usize> = match target.exact_name() {
            Some(name) => state.objects.candidates_named(name).into_vec(),
            None => (0..state.objects.len()).collect(),
        };
        chosen.retain(|at| target.selects(&state.objects[*at]));
        let near_miss = chosen.is_empty().then(|| NearMiss::of(target, &state.objects));
        (chosen, near_miss)
    }

    fn record(&self, state: &mut State, part: Option<Place>, matched: usize, pen: &Pen, near_miss: Option<NearMiss>) {
        let entry = self.entry;
        let subject = self.path.clone();
        let changes = pen.changes();
        state.log.effects.push(Effect { kind: EffectKind::Patch, entry, part, subject, matched, changes, near_miss });
    }

    fn apply_merge(&self, patch: &MergePatch, layer: &Layer, state: &mut State) -> Result<()> {
        let (chosen, near_miss) = match &self.target {
            Some(target) => self.selected(target, state),
            None => (vec![named_object(&patch.root, state)?], None),
        };
        let mut pen = layer.pen(Action::MergePatch, self.entry);
        let schema = state.schema();
        let references = if layer.context.options.auto_vars { References::HaveAnyType } else { References::AreText };
        let mut deleted = Vec::new();
        for at in &chosen {
            if !state.objects.update(*at, |object| patch.apply(object, &schema, references, &mut pen))? {
                deleted.push(*at);
            }
        }
        for at in deleted.into_iter().rev() {
            pen.note_change();
            let line = patch.root.get("$patch").map_or(self.entry, |directive| directive.at);
            state.log.removed.push(RemovedObject {
                object: state.objects.remove(at),
                cause: pen.cause().clone(),
                at: line,
            });
        }
        self.record(state, patch.root.at, chosen.len(), &pen, near_miss);
        if patch.changes_identity() && self.target.is_some() { state.objects.check_unique() } else { Ok(()) }
    }
}

impl Transformer for Patch {
    fn apply(&self, layer: &Layer, state: &mut State) -> Result<()> {
        match (&self.body, &self.target) {
            (Body::Merge(patches), _) => {
                patches.iter().try_for_each(|patch| self.apply_merge(patch, layer, state)).through(self.entry)
            }
            (Body::Json { patch, remembers_id }, Some(target)) if !patch.is_empty() => {
                let (chosen, near_miss) = self.selected(target, state);
                let mut pen = layer.pen(Action::JsonPatch, self.entry);
                for at in &chosen {
                    state.objects.update(*at, |object| {
                        if *remembers_id {
                            annotations::remember_id(object)?;
                        }
                        patch.apply(object, &mut pen)
                    })?;
                }
                if chosen.is_empty() || !patch.only_tests() {
                    self.record(state, patch.at, chosen.len(), &pen, near_miss);
                }
                Ok(())
            }
            _ => Ok(()),
        }
    }
}

/// The one object that has, or has had, the identity written in a patch.
fn named_object(patch: &Node, state: &mut State) -> Result<usize> {
    let id = Id::of(patch);
    match state.objects.positions_ever(&id).as_slice() {
        [only] => Ok(*only),
        [] => {
            let place = |field| match field {
                SelectorField::Kind => patch.get("kind")?.at,
                SelectorField::Group | SelectorField::Version => patch.get("apiVersion")?.at,
                field => patch.dig(&["metadata", field.key()])?.at,
            };
            let near_miss = NearMiss::of_id(&id, place, &state.objects);
            let problem = Problem::error(Code::PatchTarget, format!("there is no {id} to patch"))
                .at(near_miss.first_place().or(patch.at));
            Err(near_miss
                .explain(problem)
                .hint("without `target`, a patch must match apiVersion, kind, name and namespace"))
        }
        several => {
            let problem =
                Problem::error(Code::PatchTarget, format!("{} objects have gone by the name {id}", several.len()))
                    .at(patch.at);
            let objects = several.iter().map(|at| &state.objects[*at]);
            let problem = objects
                .fold(problem, |problem, object| problem.related(object.place(), format!("now {}", object.id())));
            Err(problem.hint("use the current name of the one that is meant, or add `target` to patch them all"))
        }
    }
}

fn hint_for_patch(mut problem: Problem) -> Problem {
    if problem.code == Code::NotAnObject && !problem.hints.iter().any(|hint| hint.contains("did you mean")) {
        problem.hints = vec![
            "a strategic merge patch needs kind and metadata.name, even with a target; a JSON patch is a list".into(),
        ];
    }
    problem
}

/// Kustomize trims an inline patch, which takes the last newline off a block at its end. Its lines keep their places.
fn trim(text: &Node) -> Node {
    let mut scalar = text.as_scalar().cloned().unwrap_or_else(|| crate::yaml::Scalar::string(""));
    let skipped = scalar.text.len() - scalar.text.trim_start().len();
    let lines = if scalar.indent > 0 { scalar.text[..skipped].matches('\n').count() as u32 } else { 0 };
    scalar.text = scalar.text.trim().into();
    Node::scalar(scalar, text.at.map(|at| Place { line: at.line + lines, ..at }))
}
