//! `replacements`: copying one field's value into others.

mod embedded;
mod matcher;

pub use matcher::Matcher;
use smol_str::SmolStr;

use super::Transformer;
use super::merge_patch::{in_braces, is_json};
use crate::kustomize::fields::{Fields, Rigour, SELECTOR, Text};
use crate::kustomize::layer::Layer;
use crate::kustomize::state::State;
use crate::kustomize::{Effect, EffectKind, NearMiss, annotations, kyaml_path};
use crate::objects::{Criterion, Object, Pattern, Selector, SelectorField};
use crate::trace::{Action, Code, OrAt, Place, Problem, Result};
use crate::vars::{Kind, Status, Use, Variable};
use crate::yaml::{Dialect, FieldPath, Node, Pen, Source, Tag};

const FIELDS: &[&str] = &["path", "source", "sourceValue", "targets"];
const SOURCE: &[&str] = &["group", "version", "kind", "name", "namespace", "fieldPath", "options"];

pub struct Replacements(Vec<Replacement>);

struct Replacement {
    at: Option<Place>,
    from: From,
    targets: Vec<Target>,
}

enum From {
    Field { selector: Selector, path: Text, options: Options },
    Value(Text),
}

struct Target {
    at: Option<Place>,
    select: Selector,
    /// An entry's identity and its labels each reject on their own, so each is a selector here.
    reject: Vec<Selector>,
    paths: Vec<Text>,
    options: Options,
}

#[derive(Default)]
struct Options {
    delimiter: SmolStr,
    index: i64,
    create: bool,
    at: Option<Place>,
}

/// The value to copy, and the field that it was read from.
#[derive(Clone)]
struct Value {
    node: Node,
    source: Option<Source>,
    /// The position of the source's object, for as long as the value is that very field: kustomize does not copy it,
    /// so a target that changes the field changes what the later targets get.
    live_in: Option<usize>,
}

impl Value {
    fn follow(&mut self, object: &Object, written: &[FieldPath]) {
        let Some(field) = self.source.as_ref().map(|source| source.field.clone()) else { return };
        let is_cut_off = written.iter().any(|parent| field.0.len() > parent.0.len() && field.0.starts_with(&parent.0));
        match object.source(field).filter(|_| !is_cut_off) {
            Some(source) => (self.node, self.source) = (source.node.clone(), Some(source)),
            None => self.live_in = None,
        }
    }
}

impl Replacements {
    pub fn parse(layer: &Layer, parent: Fields) -> Result<Self> {
        let mut all = Vec::new();
        for entry in parent.children("replacements", FIELDS)? {
            let Some(path) = entry.text("path")? else {
                all.push(Replacement::parse(entry)?);
                continue;
            };
            if entry.node("source").is_some() || !entry.list("targets")?.is_empty() {
                return Err(invalid(
                    "a replacement has either a path or a source and targets",
                    "a missing dash may have joined two entries",
                )
                .at(entry.at()));
            }
            let documents =
                layer.context.cache.documents(&layer.read(&path)?, Dialect::FirstDocument).through(path.at)?;
            let Some(root) = documents.first() else {
                return Err(
                    invalid(&format!("{path} is empty"), "it must hold a replacement or a list of them").at(path.at)
                );
            };
            for node in if root.is_list() { root.items() } else { std::slice::from_ref(root) } {
                all.push(
                    Fields::new(node, "a replacement", FIELDS, Rigour::Lax)
                        .and_then(Replacement::parse)
                        .through(path.at)?,
                );
            }
        }
        Ok(Self(all))
    }
}

fn invalid(message: &str, hint: &str) -> Problem {
    Problem::error(Code::Replacement, message).hint(hint)
}

fn default_path(at: Option<Place>) -> Text {
    Text { value: "metadata.name".into(), at }
}

impl Options {
    fn parse(parent: Fields) -> Result<Self> {
        let Some(fields) = parent.child("options", &["delimiter", "index", "encoding", "create"])? else {
            return Ok(Self::default());
        };
        Ok(Self {
            delimiter: fields.string("delimiter")?,
            index: fields.integer("index")?,
            create: fields.flag("create")?,
            at: fields.at(),
        })
    }

    fn parts<'a>(&self, node: &'a Node) -> Result<Vec<&'a str>> {
        if node.as_scalar().is_none() {
            return Err(invalid(&format!("a delimiter cannot divide {}", node.kind_name()), "remove the delimiter")
                .at(self.at)
                .related(node.at, "the field"));
        }
        Ok(node.text().split(self.delimiter.as_str()).collect())
    }
}

impl Replacement {
    fn parse(fields: Fields) -> Result<Self> {
        let value = fields.node("sourceValue").map(|node| fields.as_text(node, "sourceValue")).transpose()?;
        let from = match (fields.child("source", SOURCE)?, value) {
            (Some(source), None) => {
                let mut criteria = Vec::new();
                for field in SelectorField::IDENTITY {
                    let text = source.of_identity().text(field.key())?;
                    criteria.extend(text.map(|text| Criterion::exact(field, &text, text.at)));
                }
                let path = source.text("fieldPath")?.unwrap_or_else(|| default_path(source.at()));
                From::Field { selector: Selector { criteria, at: source.at() }, path, options: Options::parse(source)? }
            }
            (None, Some(value)) => From::Value(value),
            _ => {
                return Err(invalid("a replacement needs either a source or a sourceValue", "give it exactly one")
                    .at(fields.at()));
            }
        };
        if fields.node("targets").is_none_or(|targets| targets.is_empty() && fields.rigour == Rigour::Strict) {
            return Err(
                invalid("this replacement has no targets", "add `targets:`, level with `source:`").at(fields.at())
            );
        }
        let targets = fields.children("targets", &["select", "reject", "fieldPaths", "options"])?;
        Ok(Self { at: fields.at(), from, targets: targets.into_iter().map(Target::parse).collect::<Result<_>>()? })
    }

    fn value(&self, objects: &[Object]) -> Result<Value> {
        let (selector, path, options) = match &self.from {
            From::Value(text) => return Ok(Value { node: text.node(), source: None, live_in: None }),
            From::Field { selector, path, options } => (selector, path, options),
        };
        let object = only_source(selector, objects)?;
        let parts = kyaml_path::split(path);
        let positions = kyaml_path::lookup(object.root(), &parts).or_at(path.at)?;
        let source = positions.and_then(|positions| object.source(FieldPath::of_positions(object.root(), &positions)));
        let Some(source) = source.filter(|source| !source.node.is_empty()) else {
            return Err(invalid(
                &format!("{} has no value at {path}", object.id()),
                &kyaml_path::missing_hint(object.root(), &parts),
            )
            .at(path.at)
            .related(object.place(), "the object"));
        };
        source.check_copyable().or_at(path.at)?;
        let mut node = source.node.clone();
        if !options.delimiter.is_empty() {
            let parts = options.parts(&source.node)?;
            let part = usize::try_from(options.index).ok().and_then(|at| parts.get(at)).ok_or_else(|| {
                invalid(
                    &format!("the source has {} parts, so no part {}", parts.len(), options.index),
                    "parts are counted from 0",
                )
                .at(options.at)
            })?;
            node = Node::string(*part, node.at);
        }
        let live_in = objects.iter().position(|other| other.shares(object)).filter(|_| options.delimiter.is_empty());
        Ok(Value { node, source: Some(source), live_in })
    }

    fn apply(&self, layer: &Layer, state: &mut State) -> Result<()> {
        let mut value = self.value(&state.objects)?;
        let first_value = value.node.clone();
        let first_source = value.source.clone();
        let mut uses = Vec::new();
        for target in &self.targets {
            let chosen: Vec<usize> =
                (0..state.objects.len()).filter(|at| target.chooses(&state.objects[*at])).collect();
            let mut changes = 0;
            for path in &target.paths {
                let mut pen = layer.pen(Action::Replacement, path.at);
                let matcher = Matcher::new(path, target.options.create, &first_value);
                for at in &chosen {
                    let fields = state
                        .objects
                        .update(*at, |object| {
                            target.write(object, &matcher, &value, value.live_in == Some(*at), &mut pen)
                        })
                        .through(path.at)?;
                    if value.live_in == Some(*at) {
                        value.follow(&state.objects[*at], &fields);
                    }
                    uses.extend(
                        fields.into_iter().map(|field| Use::new(state.objects[*at].id().clone(), field, path.at)),
                    );
                }
                changes += pen.changes();
            }
            let near_miss = chosen.is_empty().then(|| target.near_miss(&state.objects));
            let entry = self.at;
            let part = target.at;
            let matched = chosen.len();
            state.log.effects.push(Effect {
                kind: EffectKind::Replacement,
                entry,
                part,
                subject: SmolStr::default(),
                matched,
                changes,
                near_miss,
            });
        }
        let name =
            value.source.as_ref().map_or("sourceValue".into(), |source| format!("{} {}", source.object, source.field));
        let variable =
            Variable::new(name, Kind::Replacement, if uses.is_empty() { Status::Unused } else { Status::Resolved });
        state.log.replacements.push(Variable {
            value: Some(first_value),
            declared: self.at,
            source: first_source,
            uses,
            ..variable
        });
        Ok(())
    }
}

fn only_source<'a>(selector: &Selector, objects: &'a [Object]) -> Result<&'a Object> {
    let mut found = objects.iter().filter(|object| selector.selects_any_id(object));
    match (found.next(), found.next()) {
        (Some(only), None) => Ok(only),
        (Some(first), Some(second)) => {
            Err(invalid("the source matches more than one object", "narrow it with name, namespace or kind")
                .at(selector.at)
                .related(first.place(), first.id().to_string())
                .related(second.place(), second.id().to_string()))
        }
        (None, _) => {
            let problem = invalid(
                "the source matches no object",
                "a source sees only the objects of this layer and those below it",
            );
            Err(NearMiss::of(selector, objects).explain(problem.at(selector.at)))
        }
    }
}

/// A target goes by the namespace as it is written now, so `default` does not choose an object that has none.
fn aims_at(selector: &Selector, object: &Object) -> bool {
    let holds_now = |criterion: &Criterion| match criterion.field {
        SelectorField::Namespace => {
            Pattern::whole(&criterion.text).is_ok_and(|own| own.matches(&object.id().namespace))
        }
        _ => criterion.holds(object, object.id()),
    };
    let held_once = |id| selector.criteria.iter().all(|criterion| criterion.holds(object, id));
    selector.criteria.iter().all(holds_now) || object.lineage().past_ids.iter().any(held_once)
}

impl Target {
    fn parse(fields: Fields) -> Result<Self> {
        let Some(select) = fields.child("select", SELECTOR)? else {
            return Err(invalid("this target selects nothing", "add `select:` with a kind or a name").at(fields.at()));
        };
        let mut reject = Vec::new();
        for entry in fields.children("reject", SELECTOR)? {
            let (identity, labels): (Vec<_>, Vec<_>) =
                entry.selector()?.criteria.into_iter().partition(Criterion::tests_identity);
            reject.extend(
                [identity, labels]
                    .into_iter()
                    .filter(|criteria| !criteria.is_empty())
                    .map(|criteria| Selector { criteria, at: entry.at() }),
            );
        }
        let mut paths = fields.texts("fieldPaths")?;
        if paths.is_empty() {
            paths.push(default_path(fields.at()));
        }
        Ok(Self { at: fields.at(), select: select.selector()?, reject, paths, options: Options::parse(fields)? })
    }

    fn chooses(&self, object: &Object) -> bool {
        aims_at(&self.select, object) && !self.reject.iter().any(|reject| aims_at(reject, object))
    }

    fn near_miss(&self, objects: &[Object]) -> NearMiss {
        let selected: Vec<&Object> = objects.iter().filter(|object| aims_at(&self.select, object)).collect();
        let Some(first) = selected.first() else { return NearMiss::of(&self.select, objects) };
        let failures = self.reject.iter().filter_map(|reject| {
            let rejected = selected.iter().find(|object| aims_at(reject, object))?;
            let keys: Vec<_> = reject.criteria.iter().map(|criterion| criterion.field.key()).collect();
            Some((
                reject.criteria.first()?.at,
                format!("{} is rejected by {} alone", rejected.id(), keys.join(" and ")),
            ))
        });
        NearMiss { nearest: Some((first.id().to_string(), first.place())), failures: failures.collect() }
    }

    /// Gives the fields that it wrote. A value that `is_live` is a field of this very object.
    fn write(
        &self,
        object: &mut Object,
        matcher: &Matcher,
        value: &Value,
        is_live: bool,
        pen: &mut Pen,
    ) -> Result<Vec<FieldPath>> {
        let id = object.id().clone();
        let place = object.place();
        let old = object.root().clone();
        let has_hidden_map = matcher.parts == annotations::PATH && annotations::has_bookkeeping(object);
        let written = object.edit(pen, |root, pen| {
            if has_hidden_map {
                root.get_mut("metadata").and_then(|metadata| pen.open_map(metadata, "annotations", matcher.path.at));
            }
            if let Some(way) = embedded::replace(root, matcher, value, pen)? {
                return Ok(vec![way]);
            }
            let found = matcher.find(root, pen).or_at(matcher.path.at)?;
            if found.is_empty() {
                let hint = kyaml_path::missing_hint(&old, &matcher.parts);
                let problem = invalid(&format!("{id} has no field {}", matcher.path), &hint)
                    .at(matcher.path.at)
                    .related(place, "the object");
                return Err(if self.options.create {
                    problem
                } else {
                    problem.hint("`create: true` in the target's options adds a missing field")
                });
            }
            let ways: Vec<_> = found.into_iter().flatten().collect();
            let mut value = value.clone();
            for way in &ways {
                let is_source = is_live
                    && value.source.as_ref().is_some_and(|source| source.field == FieldPath::of_positions(root, way));
                if let Some(slot) = root.at_positions_mut(way) {
                    let new = self.replaced(slot, &value, pen)?;
                    *slot = if is_json(&old) { in_braces(&new) } else { new };
                    if is_source {
                        value.node = slot.clone();
                    }
                }
            }
            Ok(ways)
        })?;
        super::shared_labels::follow(object, &old);
        if matcher.parts == annotations::PATH {
            annotations::lose_bookkeeping(object);
        }
        Ok(written.iter().map(|way| FieldPath::of_positions(object.root(), way)).collect())
    }

    /// A scalar takes only the text, and keeps its type. A map or list takes the whole value.
    fn replaced(&self, old: &Node, value: &Value, pen: &mut Pen) -> Result<Node> {
        let mut text = value.node.text().to_owned();
        if !self.options.delimiter.is_empty() {
            let mut parts = self.options.parts(old)?;
            match usize::try_from(self.options.index) {
                Err(_) => parts.insert(0, &text),
                Ok(at) if at >= parts.len() => parts.push(&text),
                Ok(at) => parts[at] = &text,
            }
            text = parts.join(&self.options.delimiter);
        }
        Ok(match (old.as_scalar(), &value.source) {
            (Some(scalar), _) => {
                pen.text_over(Matcher::unless_made(old), &text, scalar.tag, value.node.at, value.source.as_slice())
            }
            (None, Some(source)) => pen.copy_over(Some(old), &Source { node: value.node.clone(), ..source.clone() }),
            (None, None) => pen.text_over(Some(old), &text, Tag::Unset, value.node.at, &[]),
        })
    }
}

impl Transformer for Replacements {
    fn apply(&self, layer: &Layer, state: &mut State) -> Result<()> {
        self.0.iter().try_for_each(|replacement| replacement.apply(layer, state).or_at(replacement.at))
    }
}
