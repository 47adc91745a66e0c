//! The conditions that a schema puts on one value of the right type.

use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;
use regex::Regex;
use rustc_hash::FxHashMap;

use crate::objects::go_regex;
use crate::schema::faults::{Faults, Subject};
use crate::schema::syntax::{Syntax, report_choice};
use crate::yaml::{Entry, Node, Scalar, Typed, inline};

pub fn check<'a>(node: &'a Node, schema: &Node, subject: Subject, faults: &mut Faults<'a>) {
    let value = node.as_scalar().map(Scalar::typed);
    let text = match &value {
        Some(Typed::Str(text)) => Some(text.as_ref()),
        _ => None,
    };
    for Entry { key, value: condition } in schema.entries() {
        match (key.text.as_str(), text) {
            ("enum", _) if !condition.is_empty() && !condition.items().iter().any(|choice| choice.same_value(node)) => {
                report_choice(node, condition.items().iter().map(Node::text).collect(), subject, faults);
            }
            ("pattern", Some(text)) if !matches_pattern(condition.text(), text) => {
                faults.invalid(node, format!("{subject} does not match its schema's pattern"));
                faults.related(condition.at, "the pattern");
            }
            ("format", Some(_)) => match condition.text() {
                "date-time" => Syntax::Time.check(node, subject, faults),
                "byte" => Syntax::Base64.check(node, subject, faults),
                "cidr" => Syntax::Cidr.check(node, subject, faults),
                "ipv4" | "ipv6" if text.is_some_and(|text| text.contains(':')) != (condition.text() == "ipv6") => {
                    faults.invalid(node, format!("{subject} is not an {} address", condition.text()));
                }
                "ipv4" | "ipv6" => Syntax::Ip.check(node, subject, faults),
                _ => {}
            },
            ("x-kubernetes-list-type", _) => unique_items(node, schema, condition.text(), subject, faults),
            (keyword, _) => {
                if let Some(demand) = unmet_bound(keyword, condition, node, text, schema) {
                    faults.invalid(node, format!("{subject} must {demand}"));
                }
            }
        }
    }
}

fn unmet_bound(keyword: &str, condition: &Node, node: &Node, text: Option<&str>, schema: &Node) -> Option<String> {
    let (size, unit) = match keyword {
        "minLength" | "maxLength" => (text?.chars().count(), "character"),
        "minItems" | "maxItems" if node.is_list() => (node.items().len(), "item"),
        // Defaults may add fields, so only a map with none to add can be too small.
        "minProperties" if schema.get("properties").is_some() => return None,
        "minProperties" | "maxProperties" if node.is_map() => (node.entries().len(), "field"),
        "minimum" | "maximum" | "multipleOf" => return unmet_number(keyword, condition, number(node)?, schema),
        _ => return None,
    };
    let bound: usize = condition.text().parse().ok()?;
    let (is_unmet, side) = if keyword.starts_with("min") { (size < bound, "least") } else { (size > bound, "most") };
    is_unmet.then(|| format!("have at {side} {}", crate::trace::count(bound, unit)))
}

fn unmet_number(keyword: &str, condition: &Node, value: f64, schema: &Node) -> Option<String> {
    let bound = number(condition)?;
    let excludes = |key| schema.text_at(&[key]) == "true";
    let (is_unmet, demand) = match keyword {
        "minimum" if excludes("exclusiveMinimum") => (value <= bound, "above"),
        "minimum" => (value < bound, "at least"),
        "maximum" if excludes("exclusiveMaximum") => (value >= bound, "below"),
        "maximum" => (value > bound, "at most"),
        _ => (bound.fract() == 0.0 && bound > 0.0 && value % bound != 0.0, "a multiple of"),
    };
    is_unmet.then(|| format!("be {demand} {bound}"))
}

fn number(node: &Node) -> Option<f64> {
    match node.as_scalar()?.typed() {
        Typed::Int(number) => Some(number as f64),
        Typed::Float(number) => Some(number),
        _ => None,
    }
}

fn unique_items<'a>(list: &'a Node, schema: &Node, list_type: &str, subject: Subject, faults: &mut Faults<'a>) {
    let keys: Vec<_> = schema.items_at(&["x-kubernetes-list-map-keys"]).iter().map(Node::text).collect();
    let mut seen = FxHashMap::default();
    for item in list.items() {
        let field = |key: &&str| item.get(key).or(schema.dig(&["items", "properties", key, "default"])).map(inline);
        let (identity, message): (Vec<_>, _) = match list_type {
            "set" => (vec![Some(inline(item))], "comes twice".to_owned()),
            "map" => (keys.iter().map(field).collect(), format!("has the same `{}` as another", keys.join("`, `"))),
            _ => return,
        };
        if let Some(first) = seen.insert(identity, item) {
            faults.invalid(item, format!("{} {message}", subject.item())).related(first.at, "the other one");
        }
    }
}

/// A pattern that does not compile here matches everything.
fn matches_pattern(pattern: &str, text: &str) -> bool {
    static COMPILED: LazyLock<Mutex<FxHashMap<String, Option<Arc<Regex>>>>> = LazyLock::new(Mutex::default);
    let known = COMPILED.lock().get(pattern).cloned();
    let regex = known.unwrap_or_else(|| {
        let regex = go_regex(pattern, false).ok().map(Arc::new);
        COMPILED.lock().insert(pattern.to_owned(), regex.clone());
        regex
    });
    regex.is_none_or(|regex| regex.is_match(text))
}
