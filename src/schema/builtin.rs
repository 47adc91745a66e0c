//! Holds an object to the table of built-in kinds, as the server's decoder does, and runs each type's rules.

use super::faults::{Faults, Subject, is_unknown};
use super::quantity::Quantity;
use super::syntax::{self, Syntax};
use super::table::{Kind, Struct, Table, Type};
use super::{Release, rules};
use crate::objects::Object;
use crate::trace::{Code, Problem, nearest};
use crate::yaml::{Entry, Node, Scalar, Typed};

pub fn validate<'a>(object: &'a Object, kind: &Kind, table: &Table, faults: &mut Faults<'a>) {
    let mut walk = Walk { table, faults, ancestors: Vec::new(), judges_values: true, is_strict: true };
    walk.value(object.root(), &kind.root, Subject::Field(kind.name));
    rules::identity(object, rules::name_syntax(kind.name), kind.is_namespaced, faults);
}

/// The `metadata` of a custom resource, or of a resource that is embedded in one.
pub fn validate_metadata<'a>(resource: &'a Node, table: &Table, faults: &mut Faults<'a>) {
    let Some((metadata, fields)) = resource.get("metadata").zip(table.named("meta.v1.ObjectMeta")) else { return };
    let mut walk = Walk { table, faults, ancestors: Vec::new(), judges_values: true, is_strict: true };
    walk.structure(metadata, fields, Subject::Field("metadata"));
}

/// Reports a kind or version that a built-in group does not have, and tells whether it did. An alpha or beta version
/// may be switched on, and a release that is newer than the table may have more.
pub fn report_unserved<'a>(object: &'a Object, release: Release, faults: &mut Faults<'a>) -> bool {
    let gvk = &object.id().gvk;
    let root = object.root();
    if release != release.nearest_known() || gvk.version.contains("alpha") || gvk.version.contains("beta") {
        return false;
    }
    let Some(api_version) = root.get("apiVersion").filter(|_| !gvk.version.is_empty()) else {
        faults.missing(root, "apiVersion");
        return true;
    };
    let message = format!("Kubernetes {release} has no {} in {}", gvk.kind, gvk.api_version());
    let problem = Problem::warning(Code::SchemaInvalidValue, message);
    let kinds = &Table::of(release).kinds;
    let mut later = (release.0..=Release::NEWEST.0).map(Release);
    if let Some(since) = later.find(|later| Table::of(*later).kind(gvk).is_some()) {
        faults.add(api_version, problem.hint(format!("it came with {since}")));
    } else if let Some(served) = kinds.iter().rfind(|kind| kind.name == gvk.kind) {
        faults.add(api_version, problem.hint(format!("write `apiVersion: {}`", served.api_version())));
    } else if let Some(near) = nearest(&gvk.kind, kinds.iter().map(|kind| kind.name)).first()
        && strsim::damerau_levenshtein(&near.to_lowercase(), &gvk.kind.to_lowercase()) <= 2
    {
        faults.add(root.get("kind").unwrap_or(root), problem.hint(format!("did you mean `{near}`?")));
    } else {
        // A kubeconfig says `v1` too, and OpenShift once served its own kinds there.
        return false;
    }
    true
}

struct Walk<'w, 'a> {
    table: &'w Table,
    faults: &'w mut Faults<'a>,
    /// The types around the current value, the nearest last.
    ancestors: Vec<&'w Struct>,
    /// Off inside `status`, which the server decodes and then discards.
    judges_values: bool,
    /// Off below `items` and its like in a CRD, where the server lets unknown fields pass.
    is_strict: bool,
}

impl<'w, 'a> Walk<'w, 'a> {
    fn value(&mut self, node: &'a Node, kind: &'w Type, subject: Subject) {
        match kind {
            Type::Any => {}
            Type::Struct(position) => self.structure(node, self.table.structure(*position), subject),
            _ if node.is_null() => {}
            Type::MapOr(choices) => {
                let was_strict = std::mem::replace(&mut self.is_strict, false);
                self.value(node, &choices[usize::from(!node.is_map())], subject);
                self.is_strict = was_strict;
            }
            Type::List(item) if node.is_list() => {
                node.items().iter().for_each(|child| self.value(child, item, subject.item()));
            }
            Type::Map(value) if node.is_map() => {
                for entry in node.entries() {
                    self.value(&entry.value, value, Subject::Field(&entry.key.text));
                }
            }
            _ => self.scalar(node, kind, subject),
        }
    }

    fn scalar(&mut self, node: &'a Node, kind: &Type, subject: Subject) {
        match (kind, node.as_scalar().map(Scalar::typed)) {
            (Type::String | Type::IntOrString, Some(Typed::Str(_)))
            | (Type::Number | Type::Quantity, Some(Typed::Int(_) | Typed::Float(_)))
            | (Type::Boolean, Some(Typed::Bool(_))) => {}
            (Type::Integer { bits }, Some(Typed::Int(number))) => self.integer(node, number, *bits, subject),
            (Type::IntOrString, Some(Typed::Int(number))) => self.integer(node, number, 32, subject),
            (Type::Enum(values), Some(Typed::Str(_))) if self.judges_values => {
                syntax::check_choice(node, values, subject, self.faults);
            }
            (Type::Enum(_), Some(Typed::Str(_))) => {}
            (Type::Base64, Some(Typed::Str(_))) => Syntax::Base64.check(node, subject, self.faults),
            (Type::Time, Some(Typed::Str(_))) => Syntax::Time.check(node, subject, self.faults),
            (Type::Quantity, Some(Typed::Str(text))) if Quantity::parse(&text).is_some() => {}
            (Type::Quantity, Some(Typed::Str(_))) => {
                self.faults.invalid(node, format!("{subject} is not a quantity"));
                self.faults.hint("write a number with one of m, k, M, G, T, Ki, Mi, Gi or Ti, as in 500m or 1Gi");
            }
            _ => _ = self.faults.wrong_type(node, subject, noun(kind)),
        }
    }

    fn integer(&mut self, node: &'a Node, number: i128, bits: u32, subject: Subject) {
        let limit = 1 << (bits - 1);
        if !(-limit..limit).contains(&number) {
            self.faults.invalid(node, format!("{subject} does not fit in {bits} bits"));
        }
    }

    fn structure(&mut self, node: &'a Node, owner: &'w Struct, subject: Subject) {
        // A null field is an absent one, but a null item is one with no fields.
        if node.is_null() && matches!(subject, Subject::Field(_)) {
            return;
        }
        if !node.is_map() && !node.is_null() {
            self.faults.wrong_type(node, subject, "a map");
            return;
        }
        let misshapen = self.faults.misshapen();
        for entry in node.entries() {
            self.entry(entry, owner);
        }
        if !self.judges_values || self.faults.misshapen() > misshapen {
            return;
        }
        for field in owner.fields.iter().filter(|field| field.is_required) {
            if !node.get(field.name).is_some_and(rules::has_value) {
                self.faults.missing(node, field.name);
            }
        }
        if let Some(rule) = owner.rule {
            rule(node, self.table.release, self.faults);
        }
    }

    fn entry(&mut self, entry: &'a Entry, owner: &'w Struct) {
        let Some(field) = owner.field(&entry.key.text) else { return self.unknown(entry, owner) };
        let subject = Subject::Field(field.name);
        let judged = self.judges_values;
        let misshapen = self.faults.misshapen();
        self.judges_values &= field.name != "status";
        self.ancestors.push(owner);
        self.value(&entry.value, &field.kind, subject);
        self.ancestors.pop();
        if self.judges_values && self.faults.misshapen() == misshapen {
            field.constraints.iter().for_each(|constraint| constraint.check(&entry.value, subject, self.faults));
        }
        self.judges_values = judged;
    }

    fn unknown(&mut self, entry: &'a Entry, owner: &Struct) {
        let key = entry.key.text.as_str();
        // `check` has a finding of its own for a patch's directive.
        if !self.is_strict || is_unknown(key) || (key.starts_with('$') && owner.short_name() != "JSONSchemaProps") {
            return;
        }
        let has_it = |other: &Struct| other.field(key).is_some();
        let below = owner.fields.iter().find(|field| match field.kind {
            Type::Struct(position) => field.name != "status" && has_it(self.table.structure(position)),
            _ => false,
        });
        let above = self.ancestors.iter().rev().take(2).find(|ancestor| has_it(ancestor));
        let mut later = (self.table.release.0 + 1..=Release::NEWEST.0).map(Release);
        let hint = if let Some(since) = later.find(|later| Table::of(*later).named(owner.name).is_some_and(has_it)) {
            format!("it came with Kubernetes {since}")
        } else if let Some(ancestor) = above {
            format!("it is a field of {}, further out: check the indent", ancestor.short_name())
        } else if let Some(field) = below {
            format!("it belongs under `{}`: check the indent", field.name)
        } else {
            self.faults.unknown_field(entry, owner.short_name(), owner.fields.iter().map(|field| field.name));
            return;
        };
        self.faults.unknown_field(entry, owner.short_name(), []).hint(hint);
    }
}

fn noun(kind: &Type) -> &'static str {
    match kind {
        Type::Any | Type::Map(_) | Type::Struct(_) | Type::MapOr(_) => "a map",
        Type::String | Type::Enum(_) | Type::Base64 | Type::Time => "a string",
        Type::Quantity => "a quantity",
        Type::IntOrString => "an integer or a string",
        Type::Integer { .. } => "an integer",
        Type::Number => "a number",
        Type::Boolean => "a boolean",
        Type::List(_) => "a list",
    }
}
