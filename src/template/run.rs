//! One rendering: its inputs, its named templates, its limits, and what functions may ask of it.

use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::origin::{Derivation, Guard, Input};
use super::syntax::Name;
use super::value::GoMap;
use super::{Data, Document, GoType, GoValue, InputId, Language, Origin, Role, Template, Trace};
use crate::trace::{Action, Cancel, Code, Problem, Result};
use crate::yaml::{self, MAX_DEPTH, Node, Segment, Typed};

/// The longest string, and the longest output of one template.
const MAX_TEXT_BYTES: usize = 64 << 20;
/// A step is an action, a call or a turn of a loop. Every [`BYTES_PER_STEP`] that a function makes count as one more.
const MAX_STEPS: usize = 20_000_000;
const BYTES_PER_STEP: usize = 32;

/// Whether random text, keys and the time are real.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Chance {
    Real,
    /// The same in every run, so that a diff shows only the edit.
    #[default]
    Stable,
}

/// What one execution depended on.
#[derive(Clone, Debug, Default)]
pub struct Reading {
    /// The inputs that it read.
    pub used: Vec<InputId>,
    /// Those that it only looked at while it merged maps.
    pub compared: Vec<InputId>,
    /// The templates whose text it ran, numbered in the order in which they were defined.
    pub templates: Vec<usize>,
    /// Whether it changed a map that later executions see.
    pub has_effects: bool,
}

/// A template's body or one of its definitions, with its place among the run's positions.
#[derive(Clone)]
pub(super) struct Callable {
    pub template: Arc<Template>,
    pub definition: Option<usize>,
    pub base: u32,
    /// Its template's number among those that were defined.
    pub number: Option<usize>,
    /// The string that it was parsed from, if it is in no file.
    pub string: Option<GoValue>,
}

pub struct Run<'a> {
    pub(super) language: &'a Language,
    pub(super) chance: Chance,
    cancel: Cancel,
    pub(super) trace: Trace,
    pub(super) named: FxHashMap<SmolStr, Callable>,
    /// Definitions inside strings, which last while those run.
    pub(super) passing: Vec<(SmolStr, Callable)>,
    pub(super) parsed: FxHashMap<SmolStr, Arc<Template>>,
    pub(super) variables: Vec<(Name, GoValue)>,
    /// The operands that `and` and `or` have passed over in the current condition.
    pub(super) tested: Vec<Origin>,
    pub(super) guard: u32,
    /// The position of the function that is being called, and of its action.
    pub(super) site: u32,
    pub(super) action: u32,
    pub(super) calls: usize,
    steps: usize,
    nesting: usize,
    pub(super) reading: Reading,
    /// For each input, the last execution that used it.
    last_used: Vec<u32>,
    /// The same for each template that was defined.
    pub(super) last_called: Vec<u32>,
    pub(super) execution: u32,
    /// Where stable randomness comes from.
    pub(super) dice: fastrand::Rng,
    /// Maps that may have come to hold themselves.
    changed: Vec<Rc<GoMap>>,
}

/// Runs recursive code on a stack that grows as needed.
pub(super) fn with_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(128 << 10, 2 << 20, work)
}

pub(super) fn limit(message: String) -> Problem {
    Problem::error(Code::Limit, message).hint("look for a template that includes itself, or a count that is too large")
}

impl<'a> Run<'a> {
    pub fn new(language: &'a Language, chance: Chance, cancel: &Cancel) -> Self {
        Self {
            language,
            chance,
            cancel: cancel.clone(),
            trace: Trace::new(language),
            named: FxHashMap::default(),
            passing: Vec::new(),
            parsed: FxHashMap::default(),
            variables: Vec::new(),
            tested: Vec::new(),
            guard: 0,
            site: 0,
            action: 0,
            calls: 0,
            steps: 0,
            nesting: 0,
            reading: Reading::default(),
            last_used: Vec::new(),
            last_called: Vec::new(),
            execution: 1,
            dice: fastrand::Rng::with_seed(0),
            changed: Vec::new(),
        }
    }

    pub fn trace(&self) -> &Trace {
        &self.trace
    }

    /// A node as a value, read by YAML 1.1 as Go's programs do. Histories name it as `label` and a path.
    pub fn input(&mut self, node: &Node, label: &str, role: Role) -> GoValue {
        let value = self.add_input(node, None, Segment::Key(label.into()), role);
        self.last_used.resize(self.trace.inputs.len(), 0);
        value
    }

    fn add_input(&mut self, node: &Node, parent: Option<InputId>, segment: Segment, role: Role) -> GoValue {
        let id = self.trace.input_count();
        self.trace.inputs.push(Input { node: node.clone(), parent, segment, role, description: Default::default() });
        let value = match &node.value {
            yaml::Value::Scalar(scalar) => {
                let was_set = || node.versions().any(|version| version.last_step().action() == Action::Set);
                match scalar.typed_as_setting() {
                    Typed::Int(int) if role == Role::Fact => GoValue::int(int as i64),
                    Typed::Int(int) if self.language.keeps_integers => GoValue::int64(int as i64),
                    Typed::Int(int) if node.last_step().action() != Action::Value && was_set() => {
                        GoValue::int64(int as i64)
                    }
                    _ => scalar_value(scalar),
                }
            }
            yaml::Value::List(_) => {
                let items = node.items().iter().enumerate();
                GoValue::list(
                    items.map(|(at, item)| self.add_input(item, Some(id), Segment::Index(at), role)),
                    GoType::LIST,
                )
            }
            yaml::Value::Map(_) => {
                let entries = node.entries().iter().map(|entry| {
                    let key = entry.key.as_setting();
                    (key.clone(), self.add_input(&entry.value, Some(id), Segment::Key(key), role))
                });
                GoValue::map(entries, GoType::MAP)
            }
        };
        value.with_origin(Origin::of_input(id))
    }

    /// Says that several executions will see this value, so that [`Reading::has_effects`] notices a change to it.
    pub fn share(value: &GoValue) {
        match &value.data {
            Data::Map(map, _) if !map.is_shared.replace(true) => {
                with_stack(|| map.entries().iter().for_each(|(_, child)| Self::share(child)));
            }
            Data::List(list, _) => list.0.iter().filter(|item| item.as_map().is_some()).for_each(Self::share),
            _ => {}
        }
    }

    /// The whole text of a file, whose lines keep their places.
    pub fn file_text(&mut self, document: Arc<Document>) -> Result<GoValue> {
        self.spend_bytes(document.text.len())?;
        let data = Data::Str(document.text.clone());
        Ok(GoValue { data, origin: Origin::literal(self.trace.add_document(document, Vec::new())) })
    }

    /// What the last execution depended on.
    pub fn take_reading(&mut self) -> Reading {
        std::mem::take(&mut self.reading)
    }

    /// The origin of a map or list that the current function puts together.
    pub fn here(&self) -> Origin {
        Origin::literal(self.site)
    }

    /// The origin of what no file holds. `reason` is shown in its history.
    pub fn outside(&mut self, reason: &'static str) -> Origin {
        self.trace.derive(Derivation::Outside(reason))
    }

    pub(super) fn touch(&mut self, origin: Origin) {
        if let Some(id) = origin.input()
            && std::mem::replace(&mut self.last_used[id as usize], self.execution) != self.execution
        {
            self.reading.used.push(id);
        }
    }

    /// A map's value, or `None` and the origin of its absence.
    pub fn look_up(&mut self, map: &GoValue, key: &str) -> std::result::Result<GoValue, Origin> {
        match map.get(key) {
            Some(value) => {
                self.touch(value.origin);
                Ok(value)
            }
            None => Err(self.missing(map.origin, key)),
        }
    }

    pub(super) fn missing(&mut self, parent: Origin, key: &str) -> Origin {
        match self.trace.derivation(parent) {
            Some(Derivation::Missing(..) | Derivation::Outside(_)) => parent,
            None if parent.input().is_some() => self.trace.derive(Derivation::Missing(parent, key.into())),
            _ => self.trace.join(&[]),
        }
    }

    /// One origin for a value, without those of its children.
    pub(super) fn origin_of(&mut self, value: &GoValue) -> Origin {
        let Data::Text(text) = &value.data else { return value.origin };
        let mut origins = Vec::new();
        self.trace.add_origins(text.as_str(), text.pieces_in(0..text.len()), &mut origins);
        self.trace.join(&origins)
    }

    /// `result`, as something that tells about these values but not about their children.
    pub(super) fn about(&mut self, values: &[GoValue], result: impl Into<GoValue>) -> GoValue {
        let origins: smallvec::SmallVec<[Origin; 4]> = values.iter().map(|value| self.origin_of(value)).collect();
        result.into().with_origin(self.trace.join(&origins))
    }

    /// One origin for everything in some values, all of which count as read. The last value comes first.
    pub(super) fn origin_of_all(&mut self, values: &[GoValue]) -> Result<Origin> {
        let mut origins = Vec::new();
        values.iter().rev().try_for_each(|value| self.add_leaf_origins(value, &mut origins))?;
        self.spend(origins.len() / 4)?;
        Ok(self.trace.join(&origins))
    }

    fn add_leaf_origins(&mut self, value: &GoValue, origins: &mut Vec<Origin>) -> Result<()> {
        self.touch(value.origin);
        match &value.data {
            Data::Text(text) => self.trace.add_origins(text.as_str(), text.pieces_in(0..text.len()), origins),
            Data::List(list, _) if value.is_true() => {
                self.descend(|run| list.0.iter().try_for_each(|item| run.add_leaf_origins(item, origins)))?;
            }
            Data::Map(map, _) if value.is_true() => {
                let secret_keys = self.trace.secret_keys.iter().filter(|(key, _)| map.get(key).is_some());
                origins.extend(secret_keys.map(|(_, origin)| *origin));
                self.descend(|run| {
                    map.entries().iter().try_for_each(|(_, child)| run.add_leaf_origins(child, origins))
                })?;
            }
            _ => origins.push(value.origin),
        }
        self.spend(1)
    }

    /// Notes that `value` was taken because of what `tested` is.
    pub(super) fn chosen(&mut self, value: &GoValue, tested: &[GoValue]) -> GoValue {
        if matches!(value.data, Data::Text(_) | Data::Map(..) | Data::List(..)) || tested.is_empty() {
            return value.clone();
        }
        let tested = self.about(tested, false).origin;
        self.trace.guards.push(Guard { outer: 0, site: self.action, tested: Some(tested), skipped: 0..0 });
        let guard = self.trace.guards.len() as u32 - 1;
        value.clone().with_origin(self.trace.derive(Derivation::Chosen { value: value.origin, guard }))
    }

    pub(super) fn insert(&mut self, map: &Rc<GoMap>, key: &str, value: GoValue) -> Result<()> {
        if map.is_shared.get() {
            self.reading.has_effects = true;
            Self::share(&value);
        }
        if matches!(value.data, Data::Map(..) | Data::List(..)) {
            self.changed.push(map.clone());
        }
        map.put(key, value);
        let moved = map.entries().len();
        self.spend(1 + moved / 1024)
    }

    pub(super) fn remove(&mut self, map: &GoMap, key: &str) {
        if let Ok(index) = map.position(key) {
            self.reading.has_effects |= map.is_shared.get();
            map.entries.borrow_mut().remove(index);
        }
    }

    pub(super) fn spend(&mut self, steps: usize) -> Result<()> {
        let before = self.steps;
        self.steps = before.saturating_add(steps);
        if self.steps > MAX_STEPS {
            return Err(limit(format!("the templates take over {MAX_STEPS} steps")));
        }
        if before >> 12 == self.steps >> 12 { Ok(()) } else { self.cancel.check() }
    }

    /// Accounts for a string of this length, before it is made.
    pub(super) fn spend_bytes(&mut self, length: usize) -> Result<()> {
        Self::check_length(length)?;
        self.spend(length / BYTES_PER_STEP)
    }

    pub(super) fn check_length(length: usize) -> Result<()> {
        if length > MAX_TEXT_BYTES {
            return Err(limit(format!("this makes a text of over {} MB", MAX_TEXT_BYTES >> 20)));
        }
        Ok(())
    }

    /// Goes one level down into a value, which may hold itself.
    pub(super) fn descend<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.nesting == MAX_DEPTH {
            return Err(Problem::error(Code::Limit, format!("this value is nested over {MAX_DEPTH} deep"))
                .hint("look for a map that was put into itself"));
        }
        self.spend(1)?;
        self.nesting += 1;
        let result = with_stack(|| work(self));
        self.nesting -= 1;
        result
    }

    /// A string for a message: masked if it was made from a secret.
    pub fn shown(&mut self, string: &GoValue) -> String {
        let origin = self.origin_of(string);
        if self.trace.is_secret(&self.trace.roots(origin)) { crate::secrets::MASK.into() } else { string.str().into() }
    }
}

impl Drop for Run<'_> {
    fn drop(&mut self) {
        for map in &self.changed {
            drop(map.entries.take());
        }
    }
}

/// A scalar as Go has it after a trip through JSON.
pub(super) fn scalar_value(scalar: &yaml::Scalar) -> GoValue {
    match scalar.typed_as_setting() {
        Typed::Null => GoValue::new(Data::Nil),
        Typed::Bool(value) => value.into(),
        Typed::Int(value) => (value as f64).into(),
        Typed::Float(value) => value.into(),
        Typed::Str(_) => GoValue::new(Data::Str(scalar.text.clone())),
    }
}
