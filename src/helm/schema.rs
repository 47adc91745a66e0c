//! `values.schema.json`.

use std::sync::Arc;

use boon::{ErrorKind, InstanceToken, ValidationError};

use super::dependencies::Installed;
use super::{HelmContext, values};
use crate::files::File;
use crate::trace::{Action, Code, Place, Problem, Result, nearest};
use crate::yaml::{FieldPath, Node, Segment};

pub(super) struct ValuesSchema {
    schemas: boon::Schemas,
    index: boon::SchemaIndex,
}

/// Helm downloads what a `$ref` names. A chart reads nothing outside itself here, so such a part admits anything.
struct Unknown;

impl boon::UrlLoader for Unknown {
    fn load(&self, _: &str) -> std::result::Result<serde_json::Value, Box<dyn std::error::Error>> {
        Ok(true.into())
    }
}

impl ValuesSchema {
    fn compile(file: &File) -> Result<Self> {
        const URL: &str = "file:///values.schema.json";
        let invalid = |reason: String, at| {
            Problem::error(Code::InvalidChart, format!("this schema is not valid: {reason}"))
                .at(at)
                .hint("--skip-schema-validation ignores it")
        };
        let mut json: serde_json::Value = serde_json::from_slice(&file.bytes).map_err(|error| {
            invalid(error.to_string(), Place::new(file.id, error.line() as u32, error.column() as u32))
        })?;
        drop_outside_references(&mut json);
        let mut compiler = boon::Compiler::new();
        let mut schemas = boon::Schemas::new();
        compiler.use_loader(Box::new(Unknown));
        let refused = |error: boon::CompileError| invalid(error.to_string(), Place::whole_file(file.id));
        compiler.add_resource(URL, json).map_err(refused)?;
        Ok(Self { index: compiler.compile(URL, &mut schemas).map_err(refused)?, schemas })
    }
}

/// A pointer into a document that is not there would be an error.
fn drop_outside_references(json: &mut serde_json::Value) {
    match json {
        serde_json::Value::Object(map) => {
            map.retain(|key, value| {
                key != "$ref" || !value.as_str().is_some_and(|url| url.starts_with("http") && url.contains("#/"))
            });
            map.values_mut().for_each(drop_outside_references);
        }
        serde_json::Value::Array(items) => items.iter_mut().for_each(drop_outside_references),
        _ => {}
    }
}

/// Checks the values of a chart and of its subcharts. `path` leads to them from the top.
pub(super) fn check(context: HelmContext, chart: &Installed, values: &Node, path: &FieldPath) -> Result<()> {
    if let Some(file) = &chart.chart.schema {
        let schema = context.cache.schemas.parsed(file.id, file, || ValuesSchema::compile(file).map(Arc::new))?;
        if let Err(error) = schema.schemas.validate(&values::to_json(values), schema.index) {
            return Err(explain(&error, values, path).related(Place::whole_file(file.id), "the chart's schema"));
        }
    }
    for subchart in &chart.subcharts {
        if let Some(own) = values.get(&subchart.name) {
            check(context, subchart, own, &path.join(Segment::Key(subchart.name.clone())))?;
        }
    }
    Ok(())
}

fn has_given_value(node: &Node) -> bool {
    matches!(node.last_step().action(), Action::Value | Action::Set) || node.children().any(has_given_value)
}

/// In words of our own, since the library's quote the value, which may be a secret.
fn explain(error: &ValidationError, values: &Node, prefix: &FieldPath) -> Problem {
    let is_choice = matches!(error.kind, ErrorKind::AnyOf | ErrorKind::OneOf(_));
    if let Some(cause) = error.causes.first().filter(|_| !is_choice) {
        return explain(cause, values, prefix);
    }
    let segments = error.instance_location.tokens.iter().map(|token| match token {
        InstanceToken::Prop(key) => Segment::Key(key.as_ref().into()),
        InstanceToken::Item(index) => Segment::Index(*index),
    });
    let own = FieldPath(segments.collect());
    let node = own.find(values).unwrap_or(values);
    let path = FieldPath([&prefix.0[..], &own.0].concat());
    let child = |key: &str| path.join(Segment::Key(key.into()));
    let invalid = |message: String| Problem::error(Code::InvalidValues, message);
    let name = if path.0.is_empty() { "the values".into() } else { path.to_string() };
    // A default that fails its own schema is one that the user is meant to replace.
    let code = if has_given_value(node) { Code::InvalidValues } else { Code::RequiredValue };
    match &error.kind {
        ErrorKind::Required { want } => {
            let missing = child(want.first().copied().unwrap_or_default());
            Problem::error(Code::RequiredValue, format!("the chart requires the value {missing}"))
                .at(node.at)
                .hint(format!("set {missing}"))
        }
        ErrorKind::AdditionalProperties { got } => {
            let key = got.first().map_or("", |key| key.as_ref());
            let others = node
                .entries()
                .iter()
                .map(|entry| entry.key.text.as_str())
                .filter(|other| !got.iter().any(|bad| bad == other));
            let near = nearest(key, others).first().map(|near| format!("did you mean {}?", child(near)));
            let at = node.entry(key).and_then(|entry| entry.key.at);
            invalid(format!("the chart has no value {}", child(key))).at(at).hint(near.unwrap_or("remove it".into()))
        }
        ErrorKind::Type { .. } | ErrorKind::Enum { .. } | ErrorKind::Const { .. } => {
            Problem::error(code, format!("{name} does not fit the chart's schema: {}", error.kind)).at(node.at)
        }
        kind => {
            let rule = kind.keyword_path().map_or("false".into(), |path| path.keyword.to_string());
            Problem::error(code, format!("{name} breaks the rule `{rule}` of the chart's schema")).at(node.at)
        }
    }
}
