//! Goes down an object and its schema together. The server first drops nulls and fills in defaults, so a null counts
//! as absent here, and a field with a default as present.

use super::{CustomSchema, values};
use crate::schema::builtin::validate_metadata;
use crate::schema::faults::{Faults, Subject, is_unknown};
use crate::schema::table::Table;
use crate::yaml::{Entry, Node, Scalar, Typed};

const PRESERVES: &str = "x-kubernetes-preserve-unknown-fields";

pub fn validate<'a>(root: &'a Node, schema: &CustomSchema, table: &Table, faults: &mut Faults<'a>) {
    let mut walk = Walk { table, faults, root, ignores_status: schema.ignores_status };
    let mode = Mode { prunes: true, judges_values: true, structure: None };
    walk.value(root, &schema.root, Subject::Field(root.text_at(&["kind"])), mode);
}

struct Walk<'w, 'a> {
    table: &'w Table,
    faults: &'w mut Faults<'a>,
    root: &'a Node,
    ignores_status: bool,
}

#[derive(Clone, Copy)]
struct Mode<'s> {
    /// Whether a field that the schema does not name is a fault.
    prunes: bool,
    judges_values: bool,
    /// Inside `anyOf` and its like, which only add conditions: the schema that describes this value.
    structure: Option<&'s Node>,
}

impl<'a> Walk<'_, 'a> {
    fn value(&mut self, node: &'a Node, schema: &Node, subject: Subject, mut mode: Mode) {
        if node.is_null() && is_set(mode.structure.unwrap_or(schema), "nullable") {
            return;
        }
        if let Some(wanted) = unmet_type(node, schema) {
            if mode.judges_values {
                self.faults.wrong_type(node, subject, wanted);
            }
            return;
        }
        mode.prunes &= !is_set(schema, PRESERVES);
        let misshapen = self.faults.misshapen();
        if node.is_map() {
            self.map(node, schema, subject, mode);
        } else if let Some(items) = schema.get("items") {
            let structure = mode.structure.map(|structure| structure.get("items").unwrap_or(items));
            for item in node.items().iter().filter(|item| !item.is_null() || items.get("default").is_none()) {
                self.value(item, items, subject.item(), Mode { structure, ..mode });
            }
        }
        if mode.judges_values && self.faults.misshapen() == misshapen {
            self.required(node, schema, mode.structure.unwrap_or(schema));
            values::check(node, schema, subject, self.faults);
            self.alternatives(node, schema, subject, mode);
        }
    }

    fn map(&mut self, node: &'a Node, schema: &Node, subject: Subject, mode: Mode) {
        let is_root = std::ptr::eq(node, self.root);
        let is_embedded = !is_root && is_set(schema, "x-kubernetes-embedded-resource");
        if is_embedded && mode.judges_values {
            validate_metadata(node, self.table, self.faults);
            for key in ["apiVersion", "kind"].into_iter().filter(|key| !is_present(node, key, schema)) {
                self.faults.missing(node, key);
            }
        }
        for entry in node.entries() {
            let key = entry.key.text.as_str();
            let is_standard = (is_root || is_embedded) && ["apiVersion", "kind", "metadata"].contains(&key);
            if is_standard && key != "metadata" && entry.value.as_scalar().is_none() {
                self.faults.wrong_type(&entry.value, Subject::Field(key), "a string");
                continue;
            }
            let Some(own) = field_schema(schema, key) else {
                if mode.prunes && !is_standard && !is_set(schema, "additionalProperties") {
                    self.unknown(entry, schema, subject);
                }
                continue;
            };
            if entry.value.is_null() {
                continue;
            }
            let inner = Mode {
                prunes: mode.structure.is_none() && !is_standard,
                judges_values: mode.judges_values && !(is_root && key == "status" && self.ignores_status),
                structure: mode.structure.map(|structure| field_schema(structure, key).unwrap_or(own)),
            };
            self.value(&entry.value, own, Subject::Field(key), inner);
        }
    }

    fn unknown(&mut self, entry: &'a Entry, schema: &Node, owner: Subject) {
        if is_unknown(&entry.key.text) || entry.key.text.starts_with('$') {
            return;
        }
        let fields = schema.get("properties").map_or(&[][..], Node::entries);
        let has_it =
            |field: &&Entry| field.key.text != "status" && field.value.dig(&["properties", &entry.key.text]).is_some();
        match fields.iter().find(has_it) {
            Some(field) => {
                self.faults.unknown_field(entry, owner, []);
                self.faults.hint(format!("it belongs under `{}`: check the indent", field.key.text))
            }
            None => self.faults.unknown_field(entry, owner, fields.iter().map(|field| field.key.text.as_str())),
        };
        self.faults.related(schema.at, "the schema that lists the fields");
    }

    fn required(&mut self, node: &'a Node, schema: &Node, structure: &Node) {
        for key in schema.items_at(&["required"]).iter().filter(|_| node.is_map()) {
            if !is_present(node, key.text(), structure) {
                self.faults.missing(node, key.text());
            }
        }
    }

    fn alternatives(&mut self, node: &'a Node, schema: &Node, subject: Subject, mode: Mode) {
        let mode = Mode { prunes: false, judges_values: true, structure: mode.structure.or(Some(schema)) };
        for condition in schema.items_at(&["allOf"]) {
            self.value(node, condition, subject, mode);
        }
        let meets = |condition: &&Node| {
            let mut faults = self.faults.fresh();
            Walk { faults: &mut faults, ..*self }.value(node, condition, subject, mode);
            faults.is_empty()
        };
        let unmet = schema.entries().iter().find(|entry| match entry.key.text.as_str() {
            "anyOf" => !entry.value.is_empty() && !entry.value.items().iter().any(|choice| meets(&choice)),
            "oneOf" => !entry.value.is_empty() && entry.value.items().iter().filter(meets).count() != 1,
            "not" => meets(&&entry.value),
            _ => false,
        });
        if let Some(entry) = unmet.filter(|_| !node.children().any(|child| is_unknown(child.text()))) {
            self.faults.invalid(node, format!("{subject} does not meet the `{}` of its schema", entry.key.text));
            self.faults.related(entry.key.at, "the condition");
        }
    }
}

fn is_set(schema: &Node, key: &str) -> bool {
    schema.text_at(&[key]) == "true"
}

fn field_schema<'s>(schema: &'s Node, key: &str) -> Option<&'s Node> {
    schema.dig(&["properties", key]).or_else(|| schema.get("additionalProperties").filter(|any| any.is_map()))
}

fn is_present(parent: &Node, key: &str, schema: &Node) -> bool {
    let own = field_schema(schema, key);
    let keeps_null = own.is_none_or(|own| is_set(own, "nullable"));
    own.is_some_and(|own| own.get("default").is_some())
        || parent.get(key).is_some_and(|value| !value.is_null() || keeps_null)
}

/// The type that the schema asks for, in words, if the node has another.
fn unmet_type(node: &Node, schema: &Node) -> Option<&'static str> {
    let value = node.as_scalar().map(Scalar::typed);
    let (fits, wanted) = match schema.text_at(&["type"]) {
        _ if is_set(schema, "x-kubernetes-int-or-string") => {
            (matches!(value, Some(Typed::Int(_) | Typed::Str(_))), "an integer or a string")
        }
        "object" => (node.is_map(), "a map"),
        "array" => (node.is_list(), "a list"),
        "string" => (matches!(value, Some(Typed::Str(_))), "a string"),
        "integer" => (matches!(value, Some(Typed::Int(_))), "an integer"),
        "number" => (matches!(value, Some(Typed::Int(_) | Typed::Float(_))), "a number"),
        "boolean" => (matches!(value, Some(Typed::Bool(_))), "a boolean"),
        _ => return None,
    };
    (!fits).then_some(wanted)
}
