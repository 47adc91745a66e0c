//! Arithmetic, and turning any value into a number.

use rust_decimal::{Decimal, RoundingStrategy};

use super::{Function, fail};
use crate::template::scan::integer;
use crate::template::{Data, GoType, GoValue, Run};
use crate::trace::{Problem, Result};

const INTS: &GoType = &GoType::named("[]int");
/// The most numbers that `until` and its like make.
const LONGEST_RANGE: usize = 1_000_000;

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("int", "a", |_, args| Ok(GoValue::int(to_int(&args[0])))),
    Function::new("int64", "a", |_, args| Ok(GoValue::int64(to_int(&args[0])))),
    Function::new("float64", "a", |_, args| Ok(to_float(&args[0]).into())),
    Function::new("atoi", "s", |_, args| {
        let wide: i128 = args[0].str().parse().unwrap_or(0);
        Ok(GoValue::int(wide.clamp(i64::MIN.into(), i64::MAX.into()) as i64))
    }),
    Function::new("toDecimal", "a", |run, args| {
        Ok(GoValue::int64(i64::from_str_radix(run.stringify(&args[0])?.str(), 8).unwrap_or(0)))
    }),
    Function::new("add1", "a", |_, args| Ok(GoValue::int64(to_int(&args[0]).wrapping_add(1)))),
    Function::new("add", "a*", |_, args| Ok(fold(args, i64::wrapping_add))),
    Function::new("sub", "aa", |_, args| Ok(fold(args, i64::wrapping_sub))),
    Function::new("mul", "aa*", |_, args| Ok(fold(args, i64::wrapping_mul))),
    Function::new("div", "aa", |_, args| divide(args, i64::wrapping_div)),
    Function::new("mod", "aa", |_, args| divide(args, i64::wrapping_rem)),
    Function::new("max biggest", "aa*", |run, args| Ok(picked(run, args, fold(args, i64::max)))),
    Function::new("min", "aa*", |run, args| Ok(picked(run, args, fold(args, i64::min)))),
    Function::new("maxf", "aa*", |_, args| Ok(args.iter().map(to_float).fold(f64::NEG_INFINITY, f64::max).into())),
    Function::new("minf", "aa*", |_, args| Ok(args.iter().map(to_float).fold(f64::INFINITY, f64::min).into())),
    Function::new("add1f", "a", |_, args| decimal(&[args[0].clone(), 1.0.into()], Decimal::checked_add, |a, b| a + b)),
    Function::new("addf", "a*", |_, args| decimal(args, Decimal::checked_add, |a, b| a + b)),
    Function::new("subf", "aa*", |_, args| decimal(args, Decimal::checked_sub, |a, b| a - b)),
    Function::new("mulf", "aa*", |_, args| decimal(args, Decimal::checked_mul, |a, b| a * b)),
    Function::new("divf", "aa*", |_, args| {
        if args[1..].iter().any(|divisor| to_float(divisor) == 0.0) {
            return Err(by_zero());
        }
        let rounded = |quotient: Decimal| quotient.round_dp_with_strategy(16, RoundingStrategy::MidpointAwayFromZero);
        decimal(args, |a, b| a.checked_div(b).map(rounded), |a, b| a / b)
    }),
    Function::new("floor", "a", |_, args| Ok(to_float(&args[0]).floor().into())),
    Function::new("ceil", "a", |_, args| Ok(to_float(&args[0]).ceil().into())),
    Function::new("round", "ain*", |_, args| {
        let scale = 10f64.powf(args[1].as_int() as f64);
        let scaled = to_float(&args[0]) * scale;
        let goes_up = scaled.fract() >= args.get(2).map_or(0.5, to_float);
        Ok((if goes_up { scaled.ceil() } else { scaled.floor() } / scale).into())
    }),
    Function::new("until", "i", |_, args| int_list(0, args[0].as_int(), if args[0].as_int() < 0 { -1 } else { 1 })),
    Function::new("untilStep", "iii", |_, args| int_list(args[0].as_int(), args[1].as_int(), args[2].as_int())),
    Function::new("seq", "i*", sequence),
];

pub(super) fn to_int(value: &GoValue) -> i64 {
    match &value.data {
        Data::Int(int, _) => *int,
        // Go's conversion gives the smallest integer for whatever does not fit.
        Data::Float(float) if float.is_nan() || float.abs() >= i64::MAX as f64 => i64::MIN,
        Data::Float(float) => *float as i64,
        Data::Bool(truth) => i64::from(*truth),
        _ => {
            let text = value.str();
            let without_zeros = text.trim_end_matches('0');
            let whole = without_zeros.strip_suffix('.').filter(|_| without_zeros.len() < text.len());
            integer(whole.unwrap_or(text)).unwrap_or(0)
        }
    }
}

fn to_float(value: &GoValue) -> f64 {
    match &value.data {
        Data::Float(float) => *float,
        Data::Str(_) | Data::Text(_) => value.str().parse().unwrap_or(0.0),
        _ => to_int(value) as f64,
    }
}

fn fold(values: &[GoValue], operation: fn(i64, i64) -> i64) -> GoValue {
    GoValue::int64(values.iter().map(to_int).reduce(operation).unwrap_or(0))
}

/// Gives a result the origin of the argument that it equals.
fn picked(run: &mut Run, values: &[GoValue], result: GoValue) -> GoValue {
    let index = values.iter().position(|value| to_int(value) == result.as_int()).unwrap_or(0);
    let result = run.about(&values[index..=index], result);
    run.chosen(&result, values)
}

fn by_zero() -> Problem {
    fail("this divides by zero")
}

fn divide(values: &[GoValue], operation: fn(i64, i64) -> i64) -> Result<GoValue> {
    if to_int(&values[1]) == 0 { Err(by_zero()) } else { Ok(fold(values, operation)) }
}

/// Sprig counts in decimals, so that 0.1 and 0.2 make 0.3. `rough` stands in past 28 digits.
fn decimal(
    values: &[GoValue],
    exact: impl Fn(Decimal, Decimal) -> Option<Decimal>,
    rough: fn(f64, f64) -> f64,
) -> Result<GoValue> {
    let floats = || values.iter().map(to_float);
    if !floats().all(f64::is_finite) {
        return Err(fail("this is not a finite number"));
    }
    let decimals = floats().map(|float| Decimal::from_str_exact(&float.to_string()).ok());
    let result =
        decimals.reduce(|a, b| exact(a?, b?)).flatten().and_then(|result| result.to_string().parse::<f64>().ok());
    Ok((result.or_else(|| floats().reduce(rough)).unwrap_or(0.0) + 0.0).into())
}

fn steps(start: i64, stop: i64, step: i64) -> Result<impl Iterator<Item = i64>> {
    let distance = i128::from(stop) - i128::from(start);
    let count = if distance.signum() == step.signum().into() && step != 0 {
        distance.unsigned_abs().div_ceil(step.unsigned_abs().into())
    } else {
        0
    };
    if count > LONGEST_RANGE as u128 {
        return Err(crate::template::run::limit(format!("this counts through over {LONGEST_RANGE} numbers")));
    }
    Ok((0..count as i64).map(move |index| start.wrapping_add(index.wrapping_mul(step))))
}

fn int_list(start: i64, stop: i64, step: i64) -> Result<GoValue> {
    Ok(GoValue::list(steps(start, stop, step)?.map(GoValue::int), INTS))
}

/// As the shell's `seq`.
fn sequence(_: &mut Run, arguments: &[GoValue]) -> Result<GoValue> {
    let (start, step, end) = match arguments.iter().map(GoValue::as_int).collect::<Vec<_>>()[..] {
        [end] => (1, None, end),
        [start, end] => (start, None, end),
        [start, step, end] => (start, Some(step), end),
        _ => return Ok("".into()),
    };
    let direction = if end < start { -1 } else { 1 };
    let numbers = steps(start, end.wrapping_add(direction), step.unwrap_or(direction))?;
    Ok(numbers.map(|number| number.to_string()).collect::<Vec<_>>().join(" ").into())
}
