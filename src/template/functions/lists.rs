//! Functions on lists. Items keep their origins.

use super::choices::deep_equal;
use super::numbers::to_int;
use super::{Function, fail};
use crate::template::{Data, GoType, GoValue, Run};
use crate::trace::{Code, Problem, Result};

const LISTS: &GoType = &GoType::named("[][]interface {}");

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("list tuple", "a*", |run, args| {
        Ok(GoValue::list(args.iter().cloned(), GoType::LIST).with_origin(run.here()))
    }),
    Function::new("append push mustAppend mustPush", "aa", |run, args| {
        like(run, &args[0], [items(&args[0])?, &args[1..]].concat())
    }),
    Function::new("prepend mustPrepend", "aa", |run, args| {
        like(run, &args[0], [&args[1..], items(&args[0])?].concat())
    }),
    Function::new("first mustFirst", "a", |_, args| {
        Ok(items(&args[0])?.first().cloned().unwrap_or(GoValue::new(Data::Nil)))
    }),
    Function::new("last mustLast", "a", |_, args| {
        Ok(items(&args[0])?.last().cloned().unwrap_or(GoValue::new(Data::Nil)))
    }),
    Function::new("rest mustRest", "a", |run, args| match items(&args[0])?.split_first() {
        Some((_, rest)) => like(run, &args[0], rest.to_vec()),
        None => Ok(args[0].retyped(GoType::NIL_LIST)),
    }),
    Function::new("initial mustInitial", "a", |run, args| match items(&args[0])?.split_last() {
        Some((_, initial)) => like(run, &args[0], initial.to_vec()),
        None => Ok(args[0].retyped(GoType::NIL_LIST)),
    }),
    Function::new("reverse mustReverse", "a", |run, args| {
        like(run, &args[0], items(&args[0])?.iter().rev().cloned().collect())
    }),
    Function::new("compact mustCompact", "a", |run, args| filter(run, &args[0], |_, item, _| Ok(item.is_true()))),
    Function::new("uniq mustUniq", "a", |run, args| {
        filter(run, &args[0], |run, item, kept| Ok(!has(run, kept, item)?))
    }),
    Function::new("without mustWithout", "aa*", |run, args| {
        filter(run, &args[0], |run, item, _| Ok(!has(run, &args[1..], item)?))
    }),
    Function::new("has mustHas", "aa", |run, args| {
        Ok((!args[1].is_nil() && has(run, items(&args[1])?, &args[0])?).into())
    }),
    Function::new("slice mustSlice", "aa*", slice),
    Function::new("concat", "a*", |run, args| {
        let lists: Vec<&[GoValue]> = args.iter().map(items).collect::<Result<_>>()?;
        let length: usize = lists.iter().map(|list| list.len()).sum();
        run.spend(length)?;
        Ok(run.about(args, GoValue::list(lists.concat(), if length == 0 { GoType::NIL_LIST } else { GoType::LIST })))
    }),
    Function::new("chunk mustChunk", "ia", |run, args| {
        let size = usize::try_from(args[0].as_int()).ok().filter(|size| *size > 0);
        let size = size.ok_or_else(|| fail("the size of a chunk must be at least 1"))?;
        let chunks = items(&args[1])?.chunks(size).map(|chunk| like(run, &args[1], chunk.to_vec()));
        let chunks = GoValue::list(chunks.collect::<Result<Vec<_>>>()?, LISTS);
        Ok(run.about(args, chunks))
    }),
    Function::new("sortAlpha", "a", |run, args| {
        let mut texts = match args[0].as_list() {
            Some(_) => super::strings::texts_of(run, &args[0])?,
            None => vec![run.stringify(&args[0])?],
        };
        texts.sort_by(|a, b| a.str().cmp(b.str()));
        Ok(run.about(args, GoValue::strings(texts)))
    }),
];

fn items(value: &GoValue) -> Result<&[GoValue]> {
    let code = if value.is_nil() { Code::RequiredValue } else { Code::TemplateFailed };
    value.as_list().ok_or_else(|| Problem::error(code, format!("this function needs a list, and got {}", value.noun())))
}

/// A list that was made from `model`.
fn like(run: &mut Run, model: &GoValue, items: Vec<GoValue>) -> Result<GoValue> {
    Ok(run.about(std::slice::from_ref(model), GoValue::list(items, GoType::LIST)))
}

fn has(run: &mut Run, items: &[GoValue], wanted: &GoValue) -> Result<bool> {
    for item in items {
        if deep_equal(run, item, wanted)? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// `keep` sees an item and those that were kept before it.
fn filter(
    run: &mut Run,
    list: &GoValue,
    keep: impl Fn(&mut Run, &GoValue, &[GoValue]) -> Result<bool>,
) -> Result<GoValue> {
    let mut kept = Vec::new();
    for item in items(list)? {
        run.touch(item.origin);
        if keep(run, item, &kept)? {
            kept.push(item.clone());
        }
    }
    like(run, list, kept)
}

fn slice(run: &mut Run, arguments: &[GoValue]) -> Result<GoValue> {
    let all = items(&arguments[0])?;
    let (Data::List(_, go_type), false) = (&arguments[0].data, all.is_empty()) else {
        return Ok(GoValue::new(Data::Nil));
    };
    let bound = |index: usize, default| arguments.get(index).map_or(default, |value| to_int(value) as usize);
    let part = all.get(bound(1, 0)..bound(2, all.len())).ok_or_else(|| fail("this slice lies outside the list"))?;
    Ok(run.about(arguments, GoValue::list(part.iter().cloned(), go_type)))
}
