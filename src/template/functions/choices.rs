//! Defaults, tests and types.

use super::Function;
use crate::template::{Data, GoValue, Run};
use crate::trace::{Code, Problem, Result};

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("default", "aa*", |run, args| match args.get(1) {
        Some(given) if given.is_true() => Ok(given.clone()),
        _ => Ok(run.chosen(&args[0], &args[1..])),
    }),
    Function::new("coalesce", "a*", |run, args| match args.iter().position(GoValue::is_true) {
        Some(index) => Ok(run.chosen(&args[index], &args[..index])),
        None => Ok(GoValue::new(Data::Nil)),
    }),
    Function::new("ternary", "aab", |run, args| Ok(run.chosen(&args[usize::from(!args[2].is_true())], &args[2..]))),
    Function::new("all", "a*", |run, args| Ok(run.about(args, args.iter().all(GoValue::is_true)))),
    Function::new("any", "a*", |run, args| Ok(run.about(args, args.iter().any(GoValue::is_true)))),
    Function::new("fail", "s", |run, args| Err(Problem::error(Code::RequiredValue, run.shown(&args[0])))),
    Function::new("typeOf", "a", |run, args| Ok(run.about(args, args[0].type_name()))),
    Function::new("kindOf", "a", |run, args| Ok(run.about(args, args[0].kind()))),
    Function::new("typeIs", "sa", |run, args| Ok(run.about(args, args[0].str() == args[1].type_name()))),
    Function::new("kindIs", "sa", |run, args| Ok(run.about(args, args[0].str() == args[1].kind()))),
    Function::new("typeIsLike", "sa", |run, args| {
        let name = args[1].type_name();
        Ok(run.about(args, [name, name.trim_start_matches('*')].contains(&args[0].str())))
    }),
    Function::new("deepEqual", "aa", |run, args| deep_equal(run, &args[0], &args[1]).map(GoValue::from)),
];

/// Go's `reflect.DeepEqual`, for which values of different types always differ.
pub(super) fn deep_equal(run: &mut Run, first: &GoValue, second: &GoValue) -> Result<bool> {
    run.touch(first.origin);
    run.touch(second.origin);
    run.spend(1)?;
    if first.type_name() != second.type_name() {
        return Ok(false);
    }
    let mut all_equal = |pairs: &mut dyn Iterator<Item = (&GoValue, &GoValue)>| {
        for (a, b) in pairs {
            if !run.descend(|run| deep_equal(run, a, b))? {
                return Ok(false);
            }
        }
        Ok(true)
    };
    match (&first.data, &second.data) {
        (Data::List(_, a) | Data::Map(_, a), Data::List(_, b) | Data::Map(_, b)) if a.is_nil != b.is_nil => Ok(false),
        (Data::List(a, _), Data::List(b, _)) => Ok(a.0.len() == b.0.len() && all_equal(&mut a.0.iter().zip(&b.0))?),
        (Data::Map(a, _), Data::Map(b, _)) if std::rc::Rc::ptr_eq(a, b) => Ok(true),
        (Data::Map(a, _), Data::Map(b, _)) => {
            let a = a.entries();
            let b = b.entries();
            let same_keys = a.iter().map(|entry| &entry.0).eq(b.iter().map(|entry| &entry.0));
            Ok(same_keys && all_equal(&mut a.iter().zip(b.iter()).map(|(a, b)| (&a.1, &b.1)))?)
        }
        (Data::Bool(a), Data::Bool(b)) => Ok(a == b),
        (Data::Int(a, _), Data::Int(b, _)) => Ok(a == b),
        (Data::Float(a), Data::Float(b)) => Ok(a == b),
        (Data::Struct(a), Data::Struct(b)) => Ok(a.text() == b.text()),
        _ => Ok(first.str() == second.str()),
    }
}
