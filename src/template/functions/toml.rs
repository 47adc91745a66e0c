//! TOML, in the layout of the Go library that Helm uses.

use super::fail;
use super::yaml::encodable;
use crate::template::format::float_text;
use crate::template::{Data, GoType, GoValue, Run, TracedText};
use crate::trace::{Code, Result};

pub(super) fn to_toml(run: &mut Run, value: &GoValue) -> Result<GoValue> {
    let mut out = TracedText::default();
    let written = match &encodable(value) {
        map if map.as_map().is_some() => write_table(run, map, &mut Vec::new(), &mut out),
        _ if value.is_nil() => return Err(fail("toToml needs a value, and got nothing")),
        list if is_table_list(list) => Err(fail("toml: top-level values must be Go maps or structs")),
        other => write_inline(run, other, &mut out),
    };
    match written {
        Ok(()) => Ok(out.into()),
        Err(problem) if problem.code == Code::TemplateFailed => Ok(problem.message.as_str().into()),
        Err(problem) => Err(problem),
    }
}

fn is_table_list(value: &GoValue) -> bool {
    value.as_list().is_some_and(|items| !items.is_empty() && items.iter().all(|item| item.as_map().is_some()))
}

/// Plain values come before tables, and nil is left out.
fn ordered(run: &mut Run, map: &GoValue) -> Vec<(smol_str::SmolStr, GoValue)> {
    let mut entries: Vec<_> = map.entries().into_iter().map(|(key, value)| (key, encodable(&value))).collect();
    entries.iter().for_each(|(_, value)| run.touch(value.origin));
    entries
        .retain(|(_, value)| !value.is_nil() && !matches!(&value.data, Data::Map(_, t) | Data::List(_, t) if t.is_nil));
    entries.sort_by_key(|(_, value)| value.as_map().is_some() || is_table_list(value));
    entries
}

fn write_table(run: &mut Run, map: &GoValue, path: &mut Vec<String>, out: &mut TracedText) -> Result<()> {
    let indent = "  ".repeat(path.len());
    for (key, value) in ordered(run, map) {
        Run::check_length(out.len())?;
        path.push(key_text(&key));
        let gap = |out: &TracedText, is_wanted: bool| if is_wanted && out.len() > 0 { "\n" } else { "" };
        if value.as_map().is_some() {
            out.pad(&format!("{}{indent}[{}]\n", gap(out, path.len() == 1), path.join(".")));
            run.descend(|run| write_table(run, &value, path, out))?;
        } else if is_table_list(&value) {
            for item in value.as_list().unwrap_or_default() {
                out.pad(&format!("{}{indent}[[{}]]\n", gap(out, true), path.join(".")));
                run.descend(|run| write_table(run, item, path, out))?;
            }
        } else {
            out.pad(&format!("{indent}{} = ", key_text(&key)));
            write_inline(run, &value, out)?;
            out.pad("\n");
        }
        path.pop();
    }
    Ok(())
}

fn write_inline(run: &mut Run, value: &GoValue, out: &mut TracedText) -> Result<()> {
    run.touch(value.origin);
    Run::check_length(out.len())?;
    let text = match &value.data {
        Data::Absent | Data::Nil => return Err(fail("toml: cannot encode array with nil element")),
        Data::List(list, _) => {
            out.pad("[");
            for (index, item) in list.0.iter().enumerate() {
                out.pad(if index > 0 { ", " } else { "" });
                run.descend(|run| write_inline(run, &encodable(item), out))?;
            }
            "]".into()
        }
        Data::Map(..) => {
            out.pad("{");
            for (index, (key, child)) in ordered(run, value).iter().enumerate() {
                out.pad(&format!("{}{} = ", if index > 0 { ", " } else { "" }, key_text(key)));
                run.descend(|run| write_inline(run, child, out))?;
            }
            "}".into()
        }
        Data::Float(float) => {
            let text = float_text(*float);
            if text.contains(['.', 'e']) { text } else { text + ".0" }
        }
        Data::Str(_) | Data::Text(_) => string(value.str()),
        _ => run.stringify(value)?.str().into(),
    };
    let origin = run.origin_of(value);
    out.push_from(&text, origin);
    Ok(())
}

fn string(text: &str) -> String {
    serde_json::Value::from(text).to_string().replace('\u{7f}', "\\u007f")
}

fn key_text(key: &str) -> String {
    let is_bare =
        !key.is_empty() && key.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-');
    if is_bare { key.into() } else { string(key) }
}

pub(super) fn from_toml(text: &str) -> Result<GoValue> {
    let table: toml::Table =
        text.parse().map_err(|error: toml::de::Error| fail(format!("toml: {}", error.message())))?;
    Ok(value_of(&toml::Value::Table(table)))
}

fn value_of(value: &toml::Value) -> GoValue {
    match value {
        toml::Value::String(text) => text.as_str().into(),
        toml::Value::Integer(int) => GoValue::int64(*int),
        toml::Value::Float(float) => (*float).into(),
        toml::Value::Boolean(truth) => (*truth).into(),
        toml::Value::Datetime(time) => time.to_string().into(),
        toml::Value::Array(items) => GoValue::list(items.iter().map(value_of), GoType::LIST),
        toml::Value::Table(table) => {
            GoValue::map(table.iter().map(|(key, child)| (key.as_str(), value_of(child))), GoType::MAP)
        }
    }
}
