//! Go's values, each with its origin.

use std::cell::{Cell, Ref, RefCell};
use std::rc::Rc;

use smol_str::SmolStr;

use super::run::with_stack;
use super::{Origin, Run, TracedText, text_of_bytes};
use crate::trace::Result;

/// Cheap to clone. As in Go, clones of a map are one map.
#[derive(Clone)]
pub struct GoValue {
    pub data: Data,
    pub origin: Origin,
}

#[derive(Clone)]
pub enum Data {
    /// No value at all, which is what a pipeline makes of nil. A field of it is absent too.
    Absent,
    /// Nil, as a map or list holds it. A field of it is an error.
    Nil,
    Bool(bool),
    /// With Go's name for its type: functions take an `int` and refuse an `int64`.
    Int(i64, &'static str),
    Float(f64),
    /// A string that has one origin.
    Str(SmolStr),
    /// A string whose pieces have their own.
    Text(Rc<TracedText>),
    List(Rc<GoList>, &'static GoType),
    Map(Rc<GoMap>, &'static GoType),
    Struct(Rc<dyn Struct>),
}

/// Calls the method of this name on a value. `None` if it has none.
pub type Methods = fn(&mut Run, &GoValue, &str, &[GoValue]) -> Option<Result<GoValue>>;

/// The type of a map or list, which `typeOf` prints and a few functions insist on.
pub struct GoType {
    pub name: &'static str,
    /// A nil map or list is empty, but is encoded as null.
    pub is_nil: bool,
    /// Whether it is a map of files, which no function takes for a map of values.
    pub holds_bytes: bool,
    pub methods: Option<Methods>,
}

impl GoType {
    pub const MAP: &Self = &Self::named("map[string]interface {}");
    pub const NIL_MAP: &Self = &Self { is_nil: true, ..*Self::MAP };
    pub const STRING_MAP: &Self = &Self::named("map[string]string");
    pub const NIL_STRING_MAP: &Self = &Self { is_nil: true, ..*Self::STRING_MAP };
    pub const LIST: &Self = &Self::named("[]interface {}");
    pub const NIL_LIST: &Self = &Self { is_nil: true, ..*Self::LIST };
    pub const STRINGS: &Self = &Self::named("[]string");
    pub const NIL_STRINGS: &Self = &Self { is_nil: true, ..*Self::STRINGS };

    pub const fn named(name: &'static str) -> Self {
        Self { name, is_nil: false, holds_bytes: false, methods: None }
    }
}

/// A value of one of Go's own types, such as a time or a version.
pub trait Struct: std::any::Any {
    fn type_name(&self) -> &'static str;

    /// A field, or the result of a method. `None` if it has neither.
    fn member(&self, run: &mut Run, name: &str, arguments: &[GoValue]) -> Option<Result<GoValue>>;

    /// As `printf "%v"` gives it.
    fn text(&self) -> String;

    /// As an action prints it.
    fn printed(&self) -> String {
        self.text()
    }

    /// What stands for it in JSON and YAML: its fields in their order, or one value under no name.
    fn encoded(&self) -> Vec<(&'static str, GoValue)> {
        vec![("", self.text().into())]
    }

    /// Its content, if it is a `[]byte`. The member with no name is then that content as a string.
    fn bytes(&self) -> Option<&[u8]> {
        None
    }
}

pub struct GoList(pub Vec<GoValue>);

/// Entries sorted by key, which is the order of `range`.
#[derive(Default)]
pub struct GoMap {
    pub(super) entries: RefCell<Vec<(SmolStr, GoValue)>>,
    /// Whether later executions can see it, so that changing it is a side effect.
    pub(super) is_shared: Cell<bool>,
}

// A loop can nest values to any depth.
impl Drop for GoList {
    fn drop(&mut self) {
        with_stack(|| self.0.clear());
    }
}

impl Drop for GoMap {
    fn drop(&mut self) {
        with_stack(|| self.entries.get_mut().clear());
    }
}

impl GoMap {
    pub fn entries(&self) -> Ref<'_, Vec<(SmolStr, GoValue)>> {
        self.entries.borrow()
    }

    pub(super) fn position(&self, key: &str) -> std::result::Result<usize, usize> {
        self.entries().binary_search_by(|(known, _)| known.as_str().cmp(key))
    }

    pub fn get(&self, key: &str) -> Option<GoValue> {
        self.position(key).ok().map(|index| self.entries()[index].1.clone())
    }

    /// For setting up a run. A function that changes a map uses [`Run::insert`].
    pub fn put(&self, key: &str, value: GoValue) {
        match self.position(key) {
            Ok(index) => self.entries.borrow_mut()[index].1 = value.stored(),
            Err(index) => self.entries.borrow_mut().insert(index, (key.into(), value.stored())),
        }
    }
}

impl GoValue {
    /// A value with no origin yet. As a function's result, it gets those of all the arguments.
    pub fn new(data: Data) -> Self {
        Self { data, origin: Origin::NONE }
    }

    pub fn int(value: i64) -> Self {
        Self::new(Data::Int(value, "int"))
    }

    pub fn int64(value: i64) -> Self {
        Self::new(Data::Int(value, "int64"))
    }

    pub fn list(items: impl IntoIterator<Item = GoValue>, go_type: &'static GoType) -> Self {
        Self::new(Data::List(Rc::new(GoList(items.into_iter().map(Self::stored).collect())), go_type))
    }

    pub fn strings<T: Into<GoValue>>(items: impl IntoIterator<Item = T>) -> Self {
        Self::list(items.into_iter().map(Into::into), GoType::STRINGS)
    }

    /// Of two entries with one key, the later stays.
    pub fn map<K: Into<SmolStr>>(entries: impl IntoIterator<Item = (K, GoValue)>, go_type: &'static GoType) -> Self {
        let mut entries: Vec<(SmolStr, GoValue)> =
            entries.into_iter().map(|(key, value)| (key.into(), value.stored())).collect();
        if !entries.is_sorted_by(|a, b| a.0 < b.0) {
            entries.reverse();
            entries.sort_by(|a, b| a.0.cmp(&b.0));
            entries.dedup_by(|a, b| a.0 == b.0);
        }
        Self::new(Data::Map(Rc::new(GoMap { entries: RefCell::new(entries), is_shared: Cell::new(false) }), go_type))
    }

    pub fn of_struct(value: impl Struct) -> Self {
        Self::new(Data::Struct(Rc::new(value)))
    }

    pub fn of_bytes(bytes: &[u8]) -> Self {
        text_of_bytes(bytes).as_ref().into()
    }

    pub fn with_origin(self, origin: Origin) -> Self {
        Self { origin, ..self }
    }

    /// The same map or list under another type.
    pub fn retyped(&self, go_type: &'static GoType) -> Self {
        let data = match &self.data {
            Data::Map(map, _) => Data::Map(map.clone(), go_type),
            Data::List(list, _) => Data::List(list.clone(), go_type),
            other => other.clone(),
        };
        Self { data, origin: self.origin }
    }

    fn stored(self) -> Self {
        if matches!(self.data, Data::Absent) { Self { data: Data::Nil, ..self } } else { self }
    }

    pub fn is_nil(&self) -> bool {
        matches!(self.data, Data::Absent | Data::Nil)
    }

    pub fn as_str(&self) -> Option<&str> {
        match &self.data {
            Data::Str(text) => Some(text),
            Data::Text(text) => Some(text.as_str()),
            _ => None,
        }
    }

    /// A string's text; empty for anything else.
    pub fn str(&self) -> &str {
        self.as_str().unwrap_or("")
    }

    /// An integer's value; 0 for anything else.
    pub fn as_int(&self) -> i64 {
        if let Data::Int(value, _) = self.data { value } else { 0 }
    }

    pub fn as_map(&self) -> Option<&Rc<GoMap>> {
        if let Data::Map(map, _) = &self.data { Some(map) } else { None }
    }

    pub fn as_list(&self) -> Option<&[GoValue]> {
        if let Data::List(list, _) = &self.data { Some(&list.0) } else { None }
    }

    pub fn as_struct<T: Struct>(&self) -> Option<&T> {
        let Data::Struct(value) = &self.data else { return None };
        (value.as_ref() as &dyn std::any::Any).downcast_ref()
    }

    pub fn get(&self, key: &str) -> Option<GoValue> {
        self.as_map()?.get(key)
    }

    /// A copy of a map's entries; none for anything else.
    pub fn entries(&self) -> Vec<(SmolStr, GoValue)> {
        self.as_map().map(|map| map.entries().clone()).unwrap_or_default()
    }

    /// Whether `if` takes it for true, and `empty` for not empty.
    pub fn is_true(&self) -> bool {
        match &self.data {
            Data::Absent | Data::Nil => false,
            Data::Bool(value) => *value,
            Data::Int(value, _) => *value != 0,
            Data::Float(value) => *value != 0.0,
            Data::Str(_) | Data::Text(_) => !self.str().is_empty(),
            Data::List(list, _) => !list.0.is_empty(),
            Data::Map(map, _) => !map.entries().is_empty(),
            Data::Struct(value) => value.bytes().is_none_or(|bytes| !bytes.is_empty()),
        }
    }

    pub fn type_name(&self) -> &'static str {
        match &self.data {
            Data::Absent | Data::Nil => "<nil>",
            Data::Bool(_) => "bool",
            Data::Int(_, name) => name,
            Data::Float(_) => "float64",
            Data::Str(_) | Data::Text(_) => "string",
            Data::List(_, go_type) | Data::Map(_, go_type) => go_type.name,
            Data::Struct(value) => value.type_name(),
        }
    }

    /// As Go's `reflect` names it.
    pub fn kind(&self) -> &'static str {
        match &self.data {
            Data::Absent | Data::Nil => "invalid",
            Data::List(..) => "slice",
            Data::Map(..) => "map",
            Data::Struct(value) if value.bytes().is_some() => "slice",
            Data::Struct(value) if value.type_name().starts_with('*') => "ptr",
            Data::Struct(_) => "struct",
            _ => self.type_name(),
        }
    }

    /// "a map", "a string" and so on, for messages.
    pub fn noun(&self) -> String {
        match self.kind() {
            "invalid" => "nothing".into(),
            "slice" => "a list".into(),
            "map" => "a map".into(),
            "bool" => "a boolean".into(),
            "float64" => "a float64 number".into(),
            "int" | "int64" => format!("an {}", self.type_name()),
            _ => format!("a {}", self.type_name()),
        }
    }
}

impl From<bool> for GoValue {
    fn from(value: bool) -> Self {
        Self::new(Data::Bool(value))
    }
}

impl From<f64> for GoValue {
    fn from(value: f64) -> Self {
        Self::new(Data::Float(value))
    }
}

impl From<&str> for GoValue {
    fn from(text: &str) -> Self {
        Self::new(Data::Str(text.into()))
    }
}

impl From<String> for GoValue {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

impl From<TracedText> for GoValue {
    fn from(text: TracedText) -> Self {
        Self { data: Data::Text(Rc::new(text)), origin: Origin::IN_PIECES }
    }
}
