//! The built-in kinds and their fields, read from `kinds.txt`.

use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use super::Release;
use super::constraints::{self, Constraint};
use super::rules::{self, Rule};
use crate::objects::Gvk;

const TEXT: &str = include_str!("kinds.txt");
const RELEASES: usize = (Release::NEWEST.0 - Release::OLDEST.0 + 1) as usize;

pub struct Table {
    pub release: Release,
    pub kinds: Vec<Kind>,
    structs: Vec<Struct>,
    positions: FxHashMap<&'static str, usize>,
}

pub struct Kind {
    pub group: &'static str,
    pub version: &'static str,
    pub name: &'static str,
    pub is_namespaced: bool,
    pub root: Type,
}

pub struct Struct {
    /// As in `apps.v1.Deployment`.
    pub name: &'static str,
    /// Sorted by name.
    pub fields: Vec<Field>,
    pub rule: Option<Rule>,
}

pub struct Field {
    pub name: &'static str,
    pub kind: Type,
    pub is_required: bool,
    pub constraints: &'static [Constraint],
}

#[derive(Debug)]
pub enum Type {
    Any,
    String,
    /// Its values, with `|` between them.
    Enum(&'static str),
    Base64,
    Time,
    Quantity,
    IntOrString,
    Integer {
        bits: u32,
    },
    Number,
    Boolean,
    List(Box<Type>),
    Map(Box<Type>),
    /// A position for [`Table::structure`].
    Struct(usize),
    /// The first for a map, and the second for anything else.
    MapOr(Box<[Type; 2]>),
}

impl Table {
    pub fn of(release: Release) -> &'static Self {
        static TABLES: [OnceLock<Table>; RELEASES] = [const { OnceLock::new() }; RELEASES];
        let release = release.nearest_known();
        TABLES[(release.0 - Release::OLDEST.0) as usize].get_or_init(|| Self::read(release))
    }

    pub fn kind(&self, gvk: &Gvk) -> Option<&Kind> {
        self.kinds.iter().find(|kind| kind.name == gvk.kind && kind.group == gvk.group && kind.version == gvk.version)
    }

    pub fn has_group(&self, group: &str) -> bool {
        self.kinds.iter().any(|kind| kind.group == group)
    }

    pub fn structure(&self, position: usize) -> &Struct {
        &self.structs[position]
    }

    pub fn named(&self, name: &str) -> Option<&Struct> {
        self.positions.get(name).map(|position| &self.structs[*position])
    }

    #[cfg(test)]
    pub fn structs(&self) -> &[Struct] {
        &self.structs
    }

    fn read(release: Release) -> Self {
        let names = TEXT.lines().filter_map(|line| line.strip_prefix("type "));
        let mut table = Self { release, kinds: Vec::new(), structs: Vec::new(), positions: names.zip(0..).collect() };
        let minor = release.0.to_string();
        for line in TEXT.lines() {
            if let Some(name) = line.strip_prefix("type ") {
                table.structs.push(Struct { name, fields: Vec::new(), rule: rules::for_type(name) });
            }
            let Some(line) = line.strip_prefix(' ') else { continue };
            let (line, minors) = line.split_once(" @").unwrap_or((line, &minor));
            if !minors.split(',').any(|listed| listed == minor) {
                continue;
            }
            if table.structs.is_empty() { table.add_kind(line) } else { table.add_field(line) }
        }
        table.structs.iter_mut().for_each(constraints::apply);
        table
    }

    fn add_kind(&mut self, line: &'static str) {
        let [api_version, name, scope, root] = line.split(' ').collect::<Vec<_>>()[..] else { return };
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        self.kinds.push(Kind { group, version, name, is_namespaced: scope == "namespaced", root: self.parse(root) });
    }

    fn add_field(&mut self, line: &'static str) {
        let Some((name, rest)) = line.split_once(' ') else { return };
        let kind = self.parse(rest.trim_end_matches(" !"));
        if let Some(owner) = self.structs.last_mut() {
            owner.fields.push(Field { name, kind, is_required: rest.ends_with(" !"), constraints: &[] });
        }
    }

    fn parse(&self, text: &'static str) -> Type {
        if let Some(item) = text.strip_prefix("[]") {
            return Type::List(Box::new(self.parse(item)));
        }
        if let Some(value) = text.strip_prefix("{}") {
            return Type::Map(Box::new(self.parse(value)));
        }
        if let Some(values) = text.strip_prefix("enum:") {
            return Type::Enum(values);
        }
        let schema = || self.parse("apiextensions.v1.JSONSchemaProps");
        match text {
            "string" => Type::String,
            "byte" => Type::Base64,
            "time" => Type::Time,
            "quantity" => Type::Quantity,
            "int-or-string" => Type::IntOrString,
            "int32" => Type::Integer { bits: 32 },
            "int64" | "integer" => Type::Integer { bits: 64 },
            "number" => Type::Number,
            "boolean" => Type::Boolean,
            "schema-or-list" => Type::MapOr(Box::new([schema(), Type::List(Box::new(schema()))])),
            "schema-or-boolean" => Type::MapOr(Box::new([schema(), Type::Boolean])),
            name => self.positions.get(name).map_or(Type::Any, |position| Type::Struct(*position)),
        }
    }
}

impl Kind {
    pub fn api_version(&self) -> String {
        Gvk { group: self.group.into(), version: self.version.into(), kind: self.name.into() }.api_version()
    }
}

impl Struct {
    pub fn field(&self, name: &str) -> Option<&Field> {
        self.fields.binary_search_by(|field| field.name.cmp(name)).ok().map(|position| &self.fields[position])
    }

    /// Its name without the group and version.
    pub fn short_name(&self) -> &'static str {
        self.name.rsplit('.').next().unwrap_or(self.name)
    }

    /// Whether `name` is its short name or its whole one.
    pub fn is_called(&self, name: &str) -> bool {
        self.name.strip_suffix(name).is_some_and(|start| start.is_empty() || start.ends_with('.'))
    }
}
