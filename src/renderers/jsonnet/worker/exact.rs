//! Numbers as go-jsonnet has them: in text with 17 digits, and equal only if they are the same.

use std::any::Any;

use jrsonnet_evaluator::error::{ErrorKind, Result};
use jrsonnet_evaluator::function::builtin::Builtin;
use jrsonnet_evaluator::function::{CallLocation, FunctionSignature, ParamDefault, ParamName, ParamParse};
use jrsonnet_evaluator::val::{ArrValue, StrValue, primitive_equals};
use jrsonnet_evaluator::{Thunk, Val};
use jrsonnet_gcmodule::Trace;
use jrsonnet_ir::BinaryOpType;

use super::{format, runtime_error};
use crate::yaml::MAX_DEPTH;

/// Starts the names under which every file has these functions.
pub const PREFIX: &str = "overlens__";
pub const ADD: &str = "overlens__add";
pub const MODULO: &str = "overlens__modulo";
pub const EQUALS: &str = "overlens__equals";
pub const DIFFERS: &str = "overlens__differs";
pub const SHIFT_LEFT: &str = "overlens__shiftLeft";

type Operator = fn(Val, Val) -> Result<Val>;

const OPERATORS: [(&str, Operator); 5] = [
    (ADD, add),
    (MODULO, modulo),
    (SHIFT_LEFT, shift_left),
    (EQUALS, |left, right| equals(&left, &right, 0).map(Val::Bool)),
    (DIFFERS, |left, right| equals(&left, &right, 0).map(|is_equal| Val::Bool(!is_equal))),
];

#[derive(Clone, Trace)]
pub struct Exact {
    /// A position in the table.
    index: usize,
    #[trace(skip)]
    signature: FunctionSignature,
}

pub fn all() -> impl Iterator<Item = (&'static str, Exact)> {
    let parameter = |name: &str| ParamParse::new(ParamName::Named(name.into()), ParamDefault::None);
    let signature = FunctionSignature::new(["a", "b"].into_iter().map(parameter).collect());
    OPERATORS.iter().enumerate().map(move |(index, (name, _))| (*name, Exact { index, signature: signature.clone() }))
}

impl Builtin for Exact {
    fn name(&self) -> &str {
        OPERATORS[self.index].0
    }

    fn params(&self) -> FunctionSignature {
        self.signature.clone()
    }

    fn call(&self, _: CallLocation<'_>, arguments: &[Option<Thunk<Val>>]) -> Result<Val> {
        let [Some(left), Some(right)] = arguments else { return Err(runtime_error("an operand is missing")) };
        OPERATORS[self.index].1(left.evaluate()?, right.evaluate()?)
    }

    fn as_any(&self) -> &dyn Any {
        self
    }
}

fn add(left: Val, right: Val) -> Result<Val> {
    Ok(match (left, right) {
        (Val::Str(left), Val::Str(right)) => Val::Str(StrValue::concat(left, right)),
        (Val::Str(left), right) => Val::Str(StrValue::concat(left, to_text(&right)?.into())),
        (left, Val::Str(right)) => Val::Str(StrValue::concat(to_text(&left)?.into(), right)),
        (Val::Num(left), Val::Num(right)) => Val::try_num(left.get() + right.get())?,
        (Val::Obj(left), Val::Obj(right)) => Val::Obj(right.extend_from(left)),
        (Val::Arr(left), Val::Arr(right)) => {
            Val::Arr(ArrValue::extended(left, right).ok_or_else(|| runtime_error("this array is too large"))?)
        }
        (left, right) => {
            let left_type = left.value_type();
            let right_type = right.value_type();
            return Err(
                ErrorKind::BinaryOperatorDoesNotOperateOnValues(BinaryOpType::Add, left_type, right_type).into()
            );
        }
    })
}

fn modulo(left: Val, right: Val) -> Result<Val> {
    match &left {
        Val::Str(template) => format::format(&template.into_flat(), right).map(Val::string),
        _ => Val::try_mod(&left, &right),
    }
}

/// Bits that leave a 64-bit integer are dropped, where jrsonnet would refuse.
fn shift_left(left: Val, right: Val) -> Result<Val> {
    const LARGEST_EXACT: f64 = ((1_i64 << f64::MANTISSA_DIGITS) - 1) as f64;
    let whole = |operand: &Val| match operand {
        Val::Num(number) if number.get().abs() <= LARGEST_EXACT => Ok(number.get() as i64),
        _ => Err(runtime_error(format!("`<<` takes numbers of at most {LARGEST_EXACT}"))),
    };
    let distance = whole(&right)?;
    if distance < 0 {
        return Err(runtime_error("`<<` cannot shift by a negative number"));
    }
    Ok(Val::try_num((whole(&left)? << (distance % 64)) as f64)?)
}

fn equals(left: &Val, right: &Val, depth: usize) -> Result<bool> {
    check_depth(depth)?;
    match (left, right) {
        (Val::Num(left), Val::Num(right)) => Ok(left.get() == right.get()),
        (Val::Arr(left), Val::Arr(right)) => {
            let pairs = left.iter().zip(right.iter()).map(|(left, right)| Ok((left?, right?)));
            Ok(left.len() == right.len() && all_equal(pairs, depth)?)
        }
        (Val::Obj(left), Val::Obj(right)) => {
            let names = left.fields();
            let pairs =
                names.iter().map(|name| Ok((left.get_or_bail(name.clone())?, right.get_or_bail(name.clone())?)));
            Ok(names == right.fields() && all_equal(pairs, depth)?)
        }
        _ => primitive_equals(left, right),
    }
}

fn all_equal(pairs: impl Iterator<Item = Result<(Val, Val)>>, depth: usize) -> Result<bool> {
    for pair in pairs {
        let (left, right) = pair?;
        if !equals(&left, &right, depth + 1)? {
            return Ok(false);
        }
    }
    Ok(true)
}

fn check_depth(depth: usize) -> Result<()> {
    if depth > MAX_DEPTH { Err(runtime_error(format!("this value is nested over {MAX_DEPTH} deep"))) } else { Ok(()) }
}

/// What `std.toString` gives.
pub fn to_text(value: &Val) -> Result<String> {
    match value {
        Val::Str(text) => Ok(text.to_string()),
        _ => one_line_json(value, 0),
    }
}

fn one_line_json(value: &Val, depth: usize) -> Result<String> {
    check_depth(depth)?;
    let bracketed = |open: char, parts: Vec<String>, close: char| {
        format!("{open}{}{close}", if parts.is_empty() { " ".into() } else { parts.join(", ") })
    };
    Ok(match value {
        Val::Null => "null".into(),
        Val::Bool(value) => value.to_string(),
        Val::Num(number) => number_text(number.get()),
        Val::Str(text) => quoted(&text.into_flat()),
        Val::Arr(items) => {
            bracketed('[', items.iter().map(|item| one_line_json(&item?, depth + 1)).collect::<Result<_>>()?, ']')
        }
        Val::Obj(object) => {
            object.run_assertions()?;
            let field = |name: jrsonnet_evaluator::IStr| {
                Ok(format!("{}: {}", quoted(&name), one_line_json(&object.get_or_bail(name.clone())?, depth + 1)?))
            };
            bracketed('{', object.fields().into_iter().map(field).collect::<Result<_>>()?, '}')
        }
        Val::Func(_) => return Err(runtime_error("a function cannot become text")),
    })
}

/// As JSON, with the control characters of Latin-1 escaped too.
fn quoted(text: &str) -> String {
    let json = serde_json::Value::from(text).to_string();
    let escape = |c: char| if c.is_control() { format!("\\u{:04x}", u32::from(c)) } else { c.to_string() };
    if json.contains(char::is_control) { json.chars().map(escape).collect() } else { json }
}

/// A whole number in full, and any other with 17 significant digits.
fn number_text(number: f64) -> String {
    if number.fract() == 0.0 {
        return format!("{number:.0}");
    }
    let scientific = format!("{number:.16e}");
    let (digits, exponent) = scientific.split_once('e').unwrap_or_default();
    let trimmed = |text: &str| text.trim_end_matches('0').trim_end_matches('.').to_owned();
    match exponent.parse::<i32>().unwrap_or_default() {
        exponent @ ..-4 => format!("{}e-{:02}", trimmed(digits), -exponent),
        exponent => trimmed(&format!("{number:.*}", usize::try_from(16 - exponent).unwrap_or_default())),
    }
}
