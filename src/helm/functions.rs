//! The language of a chart's templates.

use std::sync::LazyLock;

use crate::template::{Data, ENCODINGS, Function, GoType, GoValue, Language, MissingKey, Run, fail, to_yaml};
use crate::trace::{Code, Problem, Result};

/// What Go prints for a missing value, and Helm then takes out.
pub(super) const NO_VALUE: &str = "<no value>";

pub(super) static LANGUAGE: LazyLock<Language> =
    LazyLock::new(|| Language::new(MissingKey::Zero).with(ENCODINGS).with(FUNCTIONS));

const FUNCTIONS: &[Function] = &[
    Function::new("include", "sa", |run, args| run.include(args[0].str(), &args[1]).map(GoValue::from)),
    Function::new("tpl", "sa", |run, args| match args[0].str() {
        text if !text.contains("{{") && !text.contains(NO_VALUE) => Ok(args[0].clone()),
        _ => Ok(run.expand(&args[0], &args[1])?.without(NO_VALUE).into()),
    }),
    Function::new("required", "sa", |run, args| match &args[1] {
        value if value.is_nil() || value.as_str() == Some("") => {
            Err(Problem::error(Code::RequiredValue, run.shown(&args[0])))
        }
        value => Ok(value.clone()),
    }),
    Function::new("lookup", "ssss", |run, _| {
        Ok(GoValue::map::<&str>([], GoType::MAP).with_origin(run.outside("lookup finds nothing without a cluster")))
    }),
];

/// The type of `.Values` and of the top of a template's data.
pub(super) const VALUES: &GoType = &GoType { methods: Some(values_method), ..GoType::named("common.Values") };

fn values_method(run: &mut Run, values: &GoValue, name: &str, arguments: &[GoValue]) -> Option<Result<GoValue>> {
    let mut at_path = |is_table: bool| {
        let path = arguments.first().map_or("", GoValue::str);
        let found = path.split('.').try_fold(values.clone(), |map, key| run.look_up(&map, key).ok());
        found
            .filter(|found| matches!(found.data, Data::Map(..)) == is_table)
            .ok_or_else(|| fail(format!("{name} finds nothing at this path")))
    };
    Some(match name {
        "AsMap" => Ok(values.retyped(GoType::MAP)),
        "Table" => at_path(true).map(|table| table.retyped(VALUES)),
        "PathValue" => at_path(false),
        "YAML" => to_yaml(run, values).map(|text| format!("{}\n", text.str()).into()),
        _ => return None,
    })
}
