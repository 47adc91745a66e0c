//! The functions behind `std.native`: kubecfg's and Tanka's.

use std::any::Any;
use std::sync::LazyLock;

use jrsonnet_evaluator::error::Result;
use jrsonnet_evaluator::function::builtin::Builtin;
use jrsonnet_evaluator::function::{CallLocation, FunctionSignature, ParamDefault, ParamName, ParamParse};
use jrsonnet_evaluator::{ObjValue, Thunk, Val};
use jrsonnet_gcmodule::Trace;
use regex::Regex;
use serde_json::Value as Json;

use super::document::MARK;
use super::manifest::flatten;
use super::{ask, runtime_error, tanka_yaml};
use crate::exec::fingerprint;
use crate::objects::go_regex;
use crate::renderers::jsonnet::protocol::{MAP_NUMBER, ToHost, ToWorker};
use crate::renderers::jsonnet::tools::{READ_OVERLAY, REMOTE_BUILD};
use crate::trace::FileId;
use crate::yaml::{MAX_DEPTH, Node, Scalar, emit, from_json, go_json, load_text, to_json};

type Answer = Result<Json, String>;
type Function = fn(&[Json]) -> Answer;

#[derive(Clone, Copy)]
enum Body {
    Here(Function),
    /// The host has it.
    Host,
    /// The host has it, and knows the history of its result.
    Tool,
}

/// A name, its parameters and its body.
type Row = (&'static str, &'static [&'static str], Body);

const NATIVES: &[Row] = &[
    ("parseJson", &["json"], Body::Here(|given| parse_json(&given[0]))),
    ("parseYaml", &["yaml"], Body::Here(|given| parse_yaml(&given[0]))),
    ("manifestJson", &["json", "indent"], Body::Here(|given| manifest_json(&given[0], &given[1]))),
    (
        "manifestJsonFromJson",
        &["json", "indent"],
        Body::Here(|given| parse_json(&given[0]).and_then(|_| indented(text(&given[0])?, &given[1]))),
    ),
    ("manifestYaml", &["json"], Body::Here(|given| Ok(emit(&from_json(&given[0], None)).into()))),
    ("manifestYamlFromJson", &["json"], Body::Here(|given| Ok(emit(&from_json(&parse_json(&given[0])?, None)).into()))),
    ("escapeStringRegex", &["str"], Body::Here(|given| Ok(escape_regex(text(&given[0])?).into()))),
    ("regexMatch", &["regex", "string"], Body::Here(|given| Ok(regex(&given[0])?.is_match(text(&given[1])?).into()))),
    (
        "regexSubst",
        &["regex", "src", "repl"],
        Body::Here(|given| Ok(regex(&given[0])?.replace_all(text(&given[1])?, text(&given[2])?).into())),
    ),
    ("sha256", &["str"], Body::Here(|given| Ok(fingerprint(text(&given[0])?.as_bytes()).into()))),
    ("validateJSONSchema", &["obj", "schema"], Body::Here(|given| validate(&given[0], &given[1]))),
    ("overlens.parseYaml", &["str"], Body::Here(|given| parse_yaml_stream(&given[0]))),
    ("resolveImage", &["image"], Body::Host),
    ("parseHelmChart", &["chartData", "releaseName", "namespace", "values", "capabilities"], Body::Host),
    ("helmTemplate", &["name", "chart", "opts"], Body::Tool),
    ("kustomizeBuild", &["path", "opts"], Body::Tool),
    (REMOTE_BUILD, &["url"], Body::Tool),
    (READ_OVERLAY, &["path"], Body::Tool),
];

/// Tanka has a later version of Go's YAML library.
const OF_TANKA: &[Row] = &[
    ("parseYaml", &["yaml"], Body::Here(|given| Ok(documents(&given[0])?.iter().map(to_json).collect()))),
    (
        "manifestYamlFromJson",
        &["json"],
        Body::Here(|given| Ok(tanka_yaml::manifest(&from_json(&parse_json(&given[0])?, None)).into())),
    ),
];

#[derive(Clone, Copy, Trace)]
pub struct Native(#[trace(skip)] &'static Row);

/// Of two with one name, the later counts.
pub fn all(is_tanka: bool) -> impl Iterator<Item = (&'static str, Native)> {
    NATIVES.iter().chain(if is_tanka { OF_TANKA } else { &[] }).map(|row| (row.0, Native(row)))
}

impl Builtin for Native {
    fn name(&self) -> &str {
        self.0.0
    }

    fn params(&self) -> FunctionSignature {
        // Older copies of kubecfg's library do not pass capabilities.
        let parameter = |name: &&str| {
            ParamParse::new(ParamName::Named((*name).into()), ParamDefault::exists(*name == "capabilities"))
        };
        FunctionSignature::new(self.0.1.iter().map(parameter).collect())
    }

    fn call(&self, _: CallLocation<'_>, arguments: &[Option<Thunk<Val>>]) -> Result<Val> {
        let (name, _, body) = *self.0;
        let failed = |reason: String| runtime_error(format!("{name}: {reason}"));
        let evaluate = |argument: &Option<Thunk<Val>>| argument.as_ref().map_or(Ok(Val::Null), Thunk::evaluate);
        let values = arguments.iter().map(evaluate).collect::<Result<Vec<_>>>()?;
        let arguments = values.iter().map(|value| from_value(value, 0)).collect::<Result<Vec<_>>>()?;
        let question = match body {
            Body::Here(function) => return to_value(&function(&arguments).map_err(failed)?, false),
            Body::Host => ToHost::Native { name: name.into(), arguments },
            Body::Tool => {
                let arguments = flatten(&Val::arr(values)).map_err(|_| failed("the arguments are too large".into()))?;
                ToHost::Tool { name: name.into(), arguments }
            }
        };
        match ask(question)? {
            ToWorker::Value(value) => to_value(&value, false),
            ToWorker::Traced { value, adds } => to_value(&value, adds),
            _ => Err(failed("no answer".into())),
        }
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
fn to_value(json: &Json, adds: bool) -> Result<Val> {
    Ok(match json {
        Json::Null => Val::Null,
        Json::Bool(value) => Val::Bool(*value),
        Json::Number(number) => Val::try_num(number.as_f64().unwrap_or_default())?,
        Json::String(text) => Val::from(text.as_str()),
        Json::Array(items) => Val::arr(items.iter().map(|item| to_value(item, false)).collect::<Result<Vec<_>>>()?),
        Json::Object(fields) => {
            let mut object = ObjValue::builder();
            for (name, value) in fields.iter().filter(|(name, _)| *name != MAP_NUMBER) {
                let field = object.field(name.as_str());
                if adds && value.is_object() { field.add() } else { field }.value(to_value(value, adds)?);
            }
            Val::Obj(match fields.get(MAP_NUMBER) {
                Some(number) => {
                    mark(format!("{MARK}:{number}")).extend_from(object.build().extend_from(mark(MARK.into())))
                }
                None => object.build(),
            })
        }
    })
}

/// A layer with one hidden field, as a marked document has around its literals.
fn mark(name: String) -> ObjValue {
    let mut layer = ObjValue::builder();
    layer.field(name).hide().value(Val::Null);
    layer.build()
}

fn text(value: &Json) -> Result<&str, String> {
    value.as_str().ok_or_else(|| "a string is needed".into())
}

fn parse_json(json: &Json) -> Answer {
    serde_json::from_str(text(json)?).map_err(|error| error.to_string())
}

fn documents(yaml: &Json) -> Result<Vec<Node>, String> {
    load_text(FileId::new("<text>"), text(yaml)?).map_err(|problem| problem.to_string())
}

fn parse_yaml(yaml: &Json) -> Answer {
    Ok(documents(yaml)?.iter().map(as_old_yaml).collect())
}

/// In YAML 1.1, a bare `yes` or `off` is a boolean.
fn as_old_yaml(node: &Node) -> Json {
    match node.as_scalar() {
        Some(scalar) => to_json(&Node::scalar(Scalar::from_typed(&scalar.typed_as_setting()), None)),
        None if node.is_list() => node.items().iter().map(as_old_yaml).collect(),
        None => {
            node.entries().iter().map(|entry| (entry.key.as_setting().to_string(), as_old_yaml(&entry.value))).collect()
        }
    }
}

/// `std.parseYaml`: a text with any `---` is an array, in which an empty document is null.
fn parse_yaml_stream(yaml: &Json) -> Answer {
    let mut pieces = vec![String::new()];
    for line in text(yaml)?.split_inclusive('\n') {
        if line.strip_prefix("---").is_some_and(|rest| rest.is_empty() || rest.starts_with(char::is_whitespace)) {
            pieces.push(String::new());
        }
        pieces.last_mut().into_iter().for_each(|piece| piece.push_str(line));
    }
    let read = |piece: &String| Ok(parse_yaml(&piece.as_str().into())?.get(0).cloned().unwrap_or_default());
    match &pieces[..] {
        [only] => read(only),
        _ => pieces.iter().filter(|piece| !piece.is_empty()).map(read).collect(),
    }
}

fn manifest_json(value: &Json, indent: &Json) -> Answer {
    indented(&go_json(&from_json(value, None), 0), indent)
}

/// Valid JSON with a line for each value, and with its order, numbers and escapes as they are.
fn indented(json: &str, indent: &Json) -> Answer {
    const WIDEST: u64 = 64;
    static TOKEN: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#""(?:[^"\\]|\\.)*"|\{\s*\}|\[\s*\]|\S"#).expect("a fixed pattern"));
    let indent = indent.as_u64().filter(|indent| *indent <= WIDEST).ok_or("the indent must be a small whole number")?;
    let new_line = |depth: usize| format!("\n{}", " ".repeat(depth * indent as usize));
    let mut depth = 0;
    let mut text = String::new();
    for token in TOKEN.find_iter(json).map(|found| found.as_str()) {
        match token {
            "{" | "[" | "," => {
                depth += usize::from(token != ",");
                text.extend([token, &new_line(depth)]);
            }
            "}" | "]" => {
                depth -= 1;
                text.extend([&new_line(depth), token]);
            }
            ":" => text += ": ",
            _ if token.starts_with('"') => text += token,
            _ => text.extend(token.split_whitespace()),
        }
    }
    Ok((text + "\n").into())
}

/// Go escapes fewer characters than the regex crate does, and the result may be printed.
fn escape_regex(text: &str) -> String {
    text.chars().flat_map(|c| r"\.+*?()|[]{}^$".contains(c).then_some('\\').into_iter().chain([c])).collect()
}

fn regex(pattern: &Json) -> Result<Regex, String> {
    go_regex(text(pattern)?, false)
}

fn validate(value: &Json, schema: &Json) -> Answer {
    const NAME: &str = "urn:schema";
    let mut compiler = boon::Compiler::new();
    let mut schemas = boon::Schemas::new();
    // The default loader would follow a `$ref` into any file.
    compiler.use_loader(Box::new(boon::SchemeUrlLoader::new()));
    let invalid = |error: boon::CompileError| format!("the schema is not valid: {error:#}");
    compiler.add_resource(NAME, schema.clone()).map_err(invalid)?;
    let compiled = compiler.compile(NAME, &mut schemas).map_err(invalid)?;
    schemas.validate(value, compiled).map(|()| true.into()).map_err(|error| error.to_string())
}
