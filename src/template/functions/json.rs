//! JSON as Go writes and reads it. Each leaf keeps its origin.

use serde_json::Value as Json;

use super::{Function, fail};
use crate::template::format::opening;
use crate::template::text::{Part, Piece, stray_byte};
use crate::template::{Data, GoType, GoValue, Run, TracedText};
use crate::trace::{Code, Problem, Result};

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("toJson", "a", |run, args| to_json(run, &args[0], Spelling::Compact).or_else(blank_unless_limit)),
    Function::new("mustToJson", "a", |run, args| to_json(run, &args[0], Spelling::Compact)),
    Function::new("toPrettyJson", "a", |run, args| {
        to_json(run, &args[0], Spelling::Indented).or_else(blank_unless_limit)
    }),
    Function::new("mustToPrettyJson", "a", |run, args| to_json(run, &args[0], Spelling::Indented)),
    Function::new("toRawJson mustToRawJson", "a", |run, args| to_json(run, &args[0], Spelling::Raw)),
    Function::new("fromJson", "s", |run, args| Ok(from_json(run, &args[0]).unwrap_or(GoValue::new(Data::Nil)))),
    Function::new("mustFromJson", "s", |run, args| from_json(run, &args[0])),
];

#[derive(Clone, Copy, PartialEq)]
enum Spelling {
    Compact,
    Indented,
    /// Compact, with `<`, `>` and `&` as they are.
    Raw,
}

/// What cannot be encoded gives an empty string.
pub(super) fn blank_unless_limit(problem: Problem) -> Result<GoValue> {
    if problem.code == Code::TemplateFailed { Ok("".into()) } else { Err(problem) }
}

fn to_json(run: &mut Run, value: &GoValue, spelling: Spelling) -> Result<GoValue> {
    let mut out = TracedText::default();
    write(run, value, spelling, 0, &mut out)?;
    Ok(out.into())
}

pub(super) fn finite(number: f64) -> Result<f64> {
    if number.is_finite() { Ok(number) } else { Err(fail("JSON cannot hold a number that is not finite")) }
}

fn write(run: &mut Run, value: &GoValue, spelling: Spelling, depth: usize, out: &mut TracedText) -> Result<()> {
    run.touch(value.origin);
    Run::check_length(out.len())?;
    let scalar = match &value.data {
        Data::List(_, go_type) | Data::Map(_, go_type) if go_type.is_nil => "null".into(),
        Data::List(list, _) => {
            let items = list.0.iter().map(|item| (None, item));
            return write_children(run, value, &mut items.into_iter(), spelling, depth, out);
        }
        Data::Map(map, _) => {
            let entries = map.entries();
            let mut children = entries.iter().map(|(key, child)| (Some(key.as_str()), child));
            return write_children(run, value, &mut children, spelling, depth, out);
        }
        Data::Struct(own) => {
            let fields = super::yaml::fields_of(own.as_ref(), value.origin);
            if let [("", only)] = &fields[..] {
                return write(run, only, spelling, depth, out);
            }
            let mut children = fields.iter().map(|(name, field)| (Some(*name), field));
            return write_children(run, value, &mut children, spelling, depth, out);
        }
        Data::Absent | Data::Nil => "null".into(),
        Data::Bool(truth) => truth.to_string(),
        Data::Int(int, _) => int.to_string(),
        Data::Float(float) => crate::yaml::format_json_float(finite(*float)?),
        Data::Str(_) | Data::Text(_) => string(value.str(), spelling),
    };
    let origin = run.origin_of(value);
    out.push_from(&scalar, origin);
    Ok(())
}

fn write_children(
    run: &mut Run,
    parent: &GoValue,
    children: &mut dyn Iterator<Item = (Option<&str>, &GoValue)>,
    spelling: Spelling,
    depth: usize,
    out: &mut TracedText,
) -> Result<()> {
    let new_line = |out: &mut TracedText, depth: usize| {
        if spelling == Spelling::Indented {
            out.pad(&format!("\n{}", "  ".repeat(depth)));
        }
    };
    let (open, close) = if parent.as_list().is_some() { ("[", "]") } else { ("{", "}") };
    out.push(open, opening(parent));
    for (index, (key, child)) in children.enumerate() {
        if index > 0 {
            out.pad(",");
        }
        new_line(out, depth + 1);
        if let Some(key) = key {
            out.push(&string(key, spelling), Piece::of(child.origin, Part::Key));
            out.extend_last(if spelling == Spelling::Indented { ": " } else { ":" });
        }
        run.descend(|run| write(run, child, spelling, depth + 1, out))?;
    }
    if parent.is_true() {
        new_line(out, depth);
    }
    out.pad(close);
    Ok(())
}

fn string(text: &str, spelling: Spelling) -> String {
    let plain = Json::from(text).to_string();
    let is_escaped = |c: char| match c {
        '<' | '>' | '&' => spelling != Spelling::Raw,
        _ => matches!(c, '\u{2028}' | '\u{2029}') || stray_byte(c).is_some(),
    };
    if !plain.contains(is_escaped) {
        return plain;
    }
    let mut escaped = String::with_capacity(plain.len() + 16);
    for c in plain.chars() {
        if is_escaped(c) { escaped.push_str(&format!("\\u{:04x}", (c as u32).min(0xfffd))) } else { escaped.push(c) }
    }
    escaped
}

pub(super) fn from_json(run: &mut Run, string: &GoValue) -> Result<GoValue> {
    let text = string.str();
    run.spend(text.len() / 8)?;
    let json: Json = serde_json::from_str(text).map_err(|error| {
        fail(if error.is_eof() { "unexpected end of JSON input".into() } else { format!("this is not JSON: {error}") })
    })?;
    let value = value_of(&json);
    // JSON is YAML, whose reader knows where each value stands.
    let traced = matches!(string.data, Data::Text(_)).then(|| super::yaml::from_yaml(run, string).ok()).flatten();
    Ok(traced.map_or_else(|| value.clone(), |traced| with_origins(&value, &traced)))
}

fn value_of(json: &Json) -> GoValue {
    match json {
        Json::Null => GoValue::new(Data::Nil),
        Json::Bool(truth) => (*truth).into(),
        Json::Number(number) => number.as_f64().unwrap_or(0.0).into(),
        Json::String(text) => text.as_str().into(),
        Json::Array(items) => GoValue::list(items.iter().map(value_of), GoType::LIST),
        Json::Object(map) => GoValue::map(map.iter().map(|(key, child)| (key.as_str(), value_of(child))), GoType::MAP),
    }
}

fn with_origins(value: &GoValue, counterpart: &GoValue) -> GoValue {
    let copy = match &value.data {
        Data::List(list, go_type) => {
            let counterparts = counterpart.as_list().unwrap_or_default();
            GoValue::list(
                list.0
                    .iter()
                    .enumerate()
                    .map(|(at, item)| with_origins(item, counterparts.get(at).unwrap_or(counterpart))),
                go_type,
            )
        }
        Data::Map(map, go_type) => {
            let child = |(key, child): &(smol_str::SmolStr, GoValue)| {
                (key.clone(), with_origins(child, counterpart.get(key).as_ref().unwrap_or(counterpart)))
            };
            GoValue::map(map.entries().iter().map(child), go_type)
        }
        _ => value.clone(),
    };
    copy.with_origin(counterpart.origin)
}
