//! The functions of `text/template` itself.

use std::cmp::Ordering;

use super::{Body, Function, fail};
use crate::template::evaluate::zero_of;
use crate::template::format::is_printable;
use crate::template::text::bytes_of;
use crate::template::{Data, GoValue, Run, TracedText};
use crate::trace::{Code, Problem, Result};

pub(super) const FUNCTIONS: &[Function] = &[
    Function { names: "and", parameters: "", body: Body::StopsAt(false) },
    Function { names: "or", parameters: "", body: Body::StopsAt(true) },
    Function::new("not empty", "a", |run, args| Ok(run.about(args, !args[0].is_true()))),
    Function::new("eq", "aaa*", |run, args| equals_any(args).map(|equal| run.about(args, equal))),
    Function::new("ne", "aa", |run, args| equals_any(args).map(|equal| run.about(args, !equal))),
    Function::new("lt", "aa", |_, args| Ok(order(args)?.is_some_and(Ordering::is_lt).into())),
    Function::new("le", "aa", |_, args| Ok(order(args)?.is_some_and(Ordering::is_le).into())),
    Function::new("gt", "aa", |_, args| Ok(order(args)?.is_none_or(Ordering::is_gt).into())),
    Function::new("ge", "aa", |_, args| Ok(order(args)?.is_none_or(Ordering::is_ge).into())),
    Function::new("len", "a", length),
    Function::new("index", "aa*", |run, args| {
        args[1..].iter().try_fold(args[0].clone(), |value, key| index(run, &value, key))
    }),
    Function::new("call", "aa*", |_, _| Err(fail("call needs a function, and no value is one"))),
    Function::new("print", "a*", |run, args| print(run, args, false).map(GoValue::from)),
    Function::new("println", "a*", |run, args| print(run, args, true).map(GoValue::from)),
    Function::new("printf", "sa*", |run, args| run.printf(&args[0], &args[1..]).map(GoValue::from)),
    Function::new("html", "a*", |run, args| escaped(run, args, escape_html)),
    Function::new("js", "a*", |run, args| escaped(run, args, escape_javascript)),
    Function::new("urlquery", "a*", |run, args| escaped(run, args, super::paths::escape_query)),
];

fn equals_any(arguments: &[GoValue]) -> Result<bool> {
    let first = &arguments[0];
    let is_nil = |value: &GoValue| {
        matches!(&value.data, Data::Map(_, go_type) | Data::List(_, go_type) if go_type.is_nil) || value.is_nil()
    };
    for other in &arguments[1..] {
        let equal = match (&first.data, &other.data) {
            _ if first.is_nil() || other.is_nil() => is_nil(first) && is_nil(other),
            (Data::Bool(a), Data::Bool(b)) => a == b,
            (Data::Int(a, _), Data::Int(b, _)) => a == b,
            (Data::Float(a), Data::Float(b)) => a == b,
            (Data::Str(_) | Data::Text(_), Data::Str(_) | Data::Text(_)) => first.str() == other.str(),
            (Data::Struct(a), Data::Struct(b)) if first.kind() == other.kind() => a.text() == b.text(),
            _ if first.kind() == other.kind() && (is_nil(first) || is_nil(other)) => is_nil(first) && is_nil(other),
            _ => return Err(incomparable(first, other)),
        };
        if equal {
            return Ok(true);
        }
    }
    Ok(false)
}

fn order(arguments: &[GoValue]) -> Result<Option<Ordering>> {
    let first = &arguments[0];
    let second = &arguments[1];
    match (&first.data, &second.data) {
        (Data::Int(a, _), Data::Int(b, _)) => Ok(a.partial_cmp(b)),
        (Data::Float(a), Data::Float(b)) => Ok(a.partial_cmp(b)),
        (Data::Str(_) | Data::Text(_), Data::Str(_) | Data::Text(_)) => Ok(first.str().partial_cmp(second.str())),
        _ => Err(incomparable(first, second)),
    }
}

fn incomparable(first: &GoValue, second: &GoValue) -> Problem {
    let code = if first.is_nil() || second.is_nil() { Code::RequiredValue } else { Code::TemplateFailed };
    let has_float = [first, second].iter().any(|value| value.kind() == "float64");
    let hint = has_float.then(|| "a number from YAML is a float64: pass it through int".into());
    Problem::error(code, format!("cannot compare {} with {}", first.noun(), second.noun())).hints(hint)
}

fn length(run: &mut Run, arguments: &[GoValue]) -> Result<GoValue> {
    let value = &arguments[0];
    let length = match &value.data {
        Data::Str(_) | Data::Text(_) => Some(bytes_of(value.str()).len()),
        Data::List(list, _) => Some(list.0.len()),
        Data::Map(map, _) => Some(map.entries().len()),
        Data::Struct(own) => own.bytes().map(<[u8]>::len),
        _ => None,
    };
    let length = length.ok_or_else(|| fail(format!("cannot take the length of {}", value.noun())))?;
    Ok(run.about(arguments, GoValue::int(length as i64)))
}

fn index(run: &mut Run, value: &GoValue, key: &GoValue) -> Result<GoValue> {
    let position = || match key.data {
        Data::Int(index, _) => Ok(usize::try_from(index).unwrap_or(usize::MAX)),
        _ => Err(fail(format!("the index of {} must be an integer, not {}", value.noun(), key.noun()))),
    };
    let byte = |bytes: &[u8]| Ok(bytes.get(position()?).map(|byte| GoValue::new(Data::Int((*byte).into(), "uint8"))));
    let found: Result<Option<GoValue>> = match (&value.data, key.as_str()) {
        (Data::Map(_, go_type), Some(name)) => {
            return Ok(run.look_up(value, name).unwrap_or_else(|origin| zero_of(go_type).with_origin(origin)));
        }
        (Data::Map(..), None) => return Err(fail(format!("the key of a map must be a string, not {}", key.noun()))),
        (Data::List(list, _), _) => Ok(list.0.get(position()?).cloned()),
        (Data::Str(_) | Data::Text(_), _) => byte(&bytes_of(value.str())),
        (Data::Struct(own), _) if own.bytes().is_some() => byte(own.bytes().unwrap_or_default()),
        _ => return Err(fail(format!("cannot index {}", value.noun()))),
    };
    found?.ok_or_else(|| fail("this index is out of range"))
}

/// `print` puts a space only between two values of which neither is a string.
fn print(run: &mut Run, values: &[GoValue], is_line: bool) -> Result<TracedText> {
    let mut out = TracedText::default();
    for (index, value) in values.iter().enumerate() {
        if index > 0 && (is_line || (value.as_str().is_none() && values[index - 1].as_str().is_none())) {
            out.pad(" ");
        }
        run.write_value(value, &mut out)?;
    }
    if is_line {
        out.pad("\n");
    }
    Ok(out)
}

fn escaped(run: &mut Run, values: &[GoValue], escape: fn(&str) -> String) -> Result<GoValue> {
    let shown: Vec<GoValue> =
        values.iter().map(|value| if value.is_nil() { "<no value>".into() } else { value.clone() }).collect();
    Ok(escape(print(run, &shown, false)?.as_str()).into())
}

fn escape_html(text: &str) -> String {
    let escapes = [("&", "&amp;"), ("<", "&lt;"), (">", "&gt;"), ("\"", "&#34;"), ("'", "&#39;"), ("\0", "\u{fffd}")];
    escapes.iter().fold(text.to_owned(), |text, (plain, escape)| text.replace(plain, escape))
}

fn escape_javascript(text: &str) -> String {
    let mut out = String::new();
    for c in text.chars() {
        match c {
            '\\' | '\'' | '"' => out.extend(['\\', c]),
            _ if (is_printable(c) || c == '\u{7f}') && !"<>&=".contains(c) => out.push(c),
            _ => out.push_str(&format!("\\u{:04X}", c as u32)),
        }
    }
    out
}
