//! The functions of a template: Go's own, Sprig's, and the encodings that Helm adds.

mod builtin;
mod certificates;
mod choices;
mod crypto;
mod dates;
mod json;
mod layouts;
mod lists;
mod maps;
mod numbers;
mod paths;
mod patterns;
mod strings;
mod toml;
mod versions;
mod words;
mod yaml;

pub use yaml::{from_yaml, pretty_string, to_yaml};

use super::{Data, GoType, GoValue, Run};
use crate::trace::{Code, Problem, Result, count};

pub(super) const STANDARD: [&[Function]; 14] = [
    builtin::FUNCTIONS,
    certificates::FUNCTIONS,
    choices::FUNCTIONS,
    crypto::FUNCTIONS,
    dates::FUNCTIONS,
    json::FUNCTIONS,
    lists::FUNCTIONS,
    maps::FUNCTIONS,
    numbers::FUNCTIONS,
    paths::FUNCTIONS,
    patterns::FUNCTIONS,
    strings::FUNCTIONS,
    versions::FUNCTIONS,
    words::FUNCTIONS,
];

/// YAML, TOML and JSON as Helm has them: what cannot be read becomes a value that holds the error.
pub const ENCODINGS: &[Function] = &[
    Function::new("toYaml", "a", |run, args| to_yaml(run, &args[0]).or_else(json::blank_unless_limit)),
    Function::new("mustToYaml", "a", |run, args| to_yaml(run, &args[0])),
    Function::new("toYamlPretty", "a", |run, args| yaml::to_pretty_yaml(run, &args[0])),
    Function::new("fromYaml", "s", |run, args| {
        let empty = GoValue::map::<&str>([], GoType::MAP);
        yaml::map_or_error(yaml::from_yaml_or(run, &args[0], empty), yaml::BY_WAY_OF_JSON)
    }),
    Function::new("fromYamlArray", "s", |run, args| {
        yaml::list_or_error(yaml::from_yaml_or(run, &args[0], GoValue::list([], GoType::LIST)), yaml::BY_WAY_OF_JSON)
    }),
    Function::new("fromJson", "s", |run, args| yaml::map_or_error(json::from_json(run, &args[0]), "")),
    Function::new("fromJsonArray", "s", |run, args| yaml::list_or_error(json::from_json(run, &args[0]), "")),
    Function::new("toToml mustToToml", "a", |run, args| toml::to_toml(run, &args[0])),
    Function::new("fromToml", "s", |_, args| yaml::map_or_error(toml::from_toml(args[0].str()), "")),
];

/// A function, under one or more names. A result with no origin is taken to be made from all of the arguments.
pub struct Function {
    pub(super) names: &'static str,
    parameters: &'static str,
    pub(super) body: Body,
}

type Call = fn(&mut Run, &[GoValue]) -> Result<GoValue>;

#[derive(Clone, Copy)]
pub(super) enum Body {
    Plain(Call),
    /// It gives the first argument that has this truth, and leaves the rest unevaluated.
    StopsAt(bool),
}

impl Function {
    /// `names` are divided by spaces. `parameters` has a letter for each: `s`tring, `i`nt, `n`umber, `b`ool, `m`ap,
    /// `l`ist or `a`ny. A final `*` lets the last come any number of times. `call` only sees arguments that fit.
    pub const fn new(names: &'static str, parameters: &'static str, call: Call) -> Self {
        Self { names, parameters, body: Body::Plain(call) }
    }

    pub(super) fn check(&self, arguments: &mut [GoValue]) -> Result<()> {
        let name = || self.names.split(' ').next().unwrap_or_default();
        let letters = self.parameters.trim_end_matches('*').as_bytes();
        let is_variadic = letters.len() < self.parameters.len();
        let fewest = letters.len() - usize::from(is_variadic);
        if arguments.len() < fewest || (!is_variadic && arguments.len() > fewest) {
            let least = if is_variadic { "at least " } else { "" };
            return Err(fail(format!(
                "{} takes {least}{}, and got {}",
                name(),
                count(fewest, "argument"),
                arguments.len()
            )));
        }
        for (index, argument) in arguments.iter_mut().enumerate() {
            let needed = match (letters[index.min(letters.len() - 1)], &argument.data) {
                (b'a', _)
                | (b's', Data::Str(_) | Data::Text(_))
                | (b'i', Data::Int(_, "int"))
                | (b'b', Data::Bool(_)) => continue,
                (b'n', Data::Int(_, "int") | Data::Float(_)) | (b'l', Data::Absent) => continue,
                (b'l', Data::List(_, go_type)) if go_type.name == GoType::LIST.name => continue,
                (b'm', Data::Map(_, go_type)) if go_type.name != GoType::STRING_MAP.name && !go_type.holds_bytes => {
                    continue;
                }
                // A constant such as `1e3` takes the type that is asked for.
                (b'i', Data::Float(float)) if float.fract() == 0.0 && argument.origin.position().is_some() => {
                    argument.data = Data::Int(*float as i64, "int");
                    continue;
                }
                (b'm', Data::Absent) => {
                    *argument = GoValue::map::<&str>([], GoType::NIL_MAP).with_origin(argument.origin);
                    continue;
                }
                (b's', _) => "a string",
                (b'i', _) => "an int",
                (b'n', _) => "a number",
                (b'b', _) => "a boolean",
                (b'l', _) => "a list",
                _ => "a map",
            };
            let code = if argument.is_nil() { Code::RequiredValue } else { Code::TemplateFailed };
            let hint = match needed {
                _ if argument.is_nil() => None,
                "a string" => Some("put the value in quotes, or pass it through toString".into()),
                "an int" => Some("pass it through int".into()),
                _ => None,
            };
            let message = format!("{} needs {needed} as argument {}, and got {}", name(), index + 1, argument.noun());
            return Err(Problem::error(code, message).hints(hint));
        }
        Ok(())
    }
}

/// The problem of a template that cannot go on. The message must not quote a value.
pub fn fail(message: impl Into<String>) -> Problem {
    Problem::error(Code::TemplateFailed, message)
}
