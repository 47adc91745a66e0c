//! The functions behind `std.native`: kubecfg's, and those of Tanka that need no program.

use std::any::Any;

use jrsonnet_evaluator::error::Result;
use jrsonnet_evaluator::function::builtin::Builtin;
use jrsonnet_evaluator::function::{CallLocation, FunctionSignature, ParamDefault, ParamName, ParamParse};
use jrsonnet_evaluator::{ObjValue, Thunk, Val};
use jrsonnet_gcmodule::Trace;
use regex::Regex;
use serde_json::Value as Json;

use super::{ask, runtime_error};
use crate::exec::fingerprint;
use crate::objects::go_regex;
use crate::renderers::jsonnet::protocol::{ToHost, ToWorker};
use crate::trace::FileId;
use crate::yaml::{MAX_DEPTH, Node, Scalar, emit, from_json, go_json, load_text, to_json};

type Answer = Result<Json, String>;
type Function = fn(&[Json]) -> Answer;

/// Each one's name and parameters, and its body unless the host has that.
const NATIVES: [(&str, &[&str], Option<Function>); 16] = [
    ("parseJson", &["json"], Some(|given| parse_json(&given[0]))),
    ("parseYaml", &["yaml"], Some(|given| parse_yaml(&given[0]))),
    ("manifestJson", &["json", "indent"], Some(|given| manifest_json(&given[0], &given[1]))),
    ("manifestJsonFromJson", &["json", "indent"], Some(|given| manifest_json(&parse_json(&given[0])?, &given[1]))),
    ("manifestYaml", &["json"], Some(|given| Ok(emit(&from_json(&given[0], None)).into()))),
    ("manifestYamlFromJson", &["json"], Some(|given| Ok(emit(&from_json(&parse_json(&given[0])?, None)).into()))),
    ("escapeStringRegex", &["str"], Some(|given| Ok(escape_regex(text(&given[0])?).into()))),
    ("regexMatch", &["regex", "string"], Some(|given| Ok(regex(&given[0])?.is_match(text(&given[1])?).into()))),
    (
        "regexSubst",
        &["regex", "src", "repl"],
        Some(|given| Ok(regex(&given[0])?.replace_all(text(&given[1])?, text(&given[2])?).into())),
    ),
    ("sha256", &["str"], Some(|given| Ok(fingerprint(text(&given[0])?.as_bytes()).into()))),
    ("validateJSONSchema", &["obj", "schema"], Some(|given| validate(&given[0], &given[1]))),
    ("overlens.fraction", &["number"], Some(|given| Ok(fraction(given[0].as_f64().unwrap_or_default()).into()))),
    ("resolveImage", &["image"], None),
    ("parseHelmChart", &["chartData", "releaseName", "namespace", "values", "capabilities"], None),
    ("helmTemplate", &["name", "chart", "opts"], Some(|_| Err("it is Tanka's own; use kubecfg.parseHelmChart".into()))),
    (
        "kustomizeBuild",
        &["path", "opts"],
        Some(|_| Err("it is Tanka's own; chain a kustomize step before jsonnet".into())),
    ),
];

/// A position in the table.
#[derive(Clone, Copy, Trace)]
pub struct Native(usize);

pub fn all() -> impl Iterator<Item = (&'static str, Native)> {
    NATIVES.iter().enumerate().map(|(index, (name, ..))| (*name, Native(index)))
}

impl Builtin for Native {
    fn name(&self) -> &str {
        NATIVES[self.0].0
    }

    fn params(&self) -> FunctionSignature {
        // Older copies of kubecfg's library do not pass capabilities.
        let parameter = |name: &&str| {
            ParamParse::new(ParamName::Named((*name).into()), ParamDefault::exists(*name == "capabilities"))
        };
        FunctionSignature::new(NATIVES[self.0].1.iter().map(parameter).collect())
    }

    fn call(&self, _: CallLocation<'_>, arguments: &[Option<Thunk<Val>>]) -> Result<Val> {
        let (name, _, function) = NATIVES[self.0];
        let failed = |reason: String| runtime_error(format!("{name}: {reason}"));
        let as_json = |argument: &Option<Thunk<Val>>| match argument {
            Some(argument) => from_value(&argument.evaluate()?, 0),
            None => Ok(Json::Null),
        };
        let arguments = arguments.iter().map(as_json).collect::<Result<Vec<_>>>()?;
        to_value(&match function {
            Some(function) => function(&arguments).map_err(failed)?,
            None => match ask(ToHost::Native { name: name.into(), arguments })? {
                ToWorker::Value(value) => value,
                _ => return Err(failed("no answer".into())),
            },
        })
    }

    fn as_any(&self) -> &dyn Any {
        self
    }
}

/// jrsonnet's own conversion clips large numbers, and loses the trace of an error.
fn from_value(value: &Val, depth: usize) -> Result<Json> {
    if depth > MAX_DEPTH {
        return Err(runtime_error(format!("this argument is nested over {MAX_DEPTH} deep")));
    }
    match value {
        Val::Null => Ok(Json::Null),
        Val::Bool(value) => Ok(Json::Bool(*value)),
        Val::Num(number) => match number.get() {
            whole if whole.fract() == 0.0 && whole.abs() < 1e18 => Ok(Json::from(whole as i64)),
            other => Ok(Json::from(other)),
        },
        Val::Str(text) => Ok(Json::String(text.to_string())),
        Val::Arr(items) => items.iter().map(|item| from_value(&item?, depth + 1)).collect(),
        Val::Obj(object) => {
            object.iter().map(|(name, field)| Ok((name.to_string(), from_value(&field?, depth + 1)?))).collect()
        }
        Val::Func(_) => Err(runtime_error("a function cannot be passed to a native function")),
    }
}

/// jrsonnet's own conversion turns 64-bit integers into strings.
fn to_value(json: &Json) -> Result<Val> {
    Ok(match json {
        Json::Null => Val::Null,
        Json::Bool(value) => Val::Bool(*value),
        Json::Number(number) => Val::try_num(number.as_f64().unwrap_or_default())?,
        Json::String(text) => Val::from(text.as_str()),
        Json::Array(items) => Val::arr(items.iter().map(to_value).collect::<Result<Vec<_>>>()?),
        Json::Object(fields) => {
            let mut object = ObjValue::builder();
            for (name, value) in fields {
                object.field(name.as_str()).value(to_value(value)?);
            }
            Val::Obj(object.build())
        }
    })
}

fn text(value: &Json) -> Result<&str, String> {
    value.as_str().ok_or_else(|| "a string is needed".into())
}

fn parse_json(json: &Json) -> Answer {
    serde_json::from_str(text(json)?).map_err(|error| error.to_string())
}

fn parse_yaml(yaml: &Json) -> Answer {
    let documents = load_text(FileId::new("<text>"), text(yaml)?).map_err(|problem| problem.to_string())?;
    // Kubecfg reads YAML 1.1, in which a bare `yes` or `off` is a boolean.
    let as_old_yaml = |node: &Node| Some(Node::scalar(Scalar::from_typed(&node.as_scalar()?.typed_as_setting()), None));
    let old = |document: &Node| document.map_scalars(&mut { as_old_yaml }).unwrap_or_else(|| document.clone());
    Ok(documents.iter().map(|document| to_json(&old(document))).collect())
}

fn manifest_json(value: &Json, indent: &Json) -> Answer {
    const WIDEST: u64 = 64;
    let indent = indent.as_u64().filter(|indent| *indent <= WIDEST).ok_or("the indent must be a small whole number")?;
    // With no indent, Go still breaks the lines.
    let text = go_json(&from_json(value, None), indent.max(1) as usize);
    Ok(text
        .lines()
        .flat_map(|line| [if indent == 0 { line.trim_start() } else { line }, "\n"])
        .collect::<String>()
        .into())
}

/// Go escapes fewer characters than the regex crate does, and the result may be printed.
fn escape_regex(text: &str) -> String {
    text.chars().flat_map(|c| r"\.+*?()|[]{}^$".contains(c).then_some('\\').into_iter().chain([c])).collect()
}

/// A number that is not whole, with the 17 significant digits that the reference evaluators print.
fn fraction(number: f64) -> String {
    let scientific = format!("{number:.16e}");
    let (digits, exponent) = scientific.split_once('e').unwrap_or_default();
    let trimmed = |text: &str| text.trim_end_matches('0').trim_end_matches('.').to_owned();
    match exponent.parse::<i32>().unwrap_or_default() {
        exponent @ ..-4 => format!("{}e-{:02}", trimmed(digits), -exponent),
        exponent => trimmed(&format!("{number:.*}", usize::try_from(16 - exponent).unwrap_or_default())),
    }
}

fn regex(pattern: &Json) -> Result<Regex, String> {
    go_regex(text(pattern)?, false)
}

fn validate(value: &Json, schema: &Json) -> Answer {
    const NAME: &str = "urn:schema";
    let (mut compiler, mut schemas) = (boon::Compiler::new(), boon::Schemas::new());
    // The default loader would follow a `$ref` into any file.
    compiler.use_loader(Box::new(boon::SchemeUrlLoader::new()));
    let invalid = |error: boon::CompileError| format!("the schema is not valid: {error:#}");
    compiler.add_resource(NAME, schema.clone()).map_err(invalid)?;
    let compiled = compiler.compile(NAME, &mut schemas).map_err(invalid)?;
    schemas.validate(value, compiled).map(|()| true.into()).map_err(|error| error.to_string())
}
