//! Regular expressions.

use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;
use regex::Regex;
use rustc_hash::FxHashMap;

use super::strings::replace;
use super::{Function, fail};
use crate::objects::go_regex;
use crate::template::text::slice;
use crate::template::{GoType, GoValue, Run};
use crate::trace::Result;

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("regexMatch", "ss", |run, args| {
        Ok(compile(run, &args[0]).is_ok_and(|regex| regex.is_match(args[1].str())).into())
    }),
    Function::new("mustRegexMatch", "ss", |run, args| Ok(compile(run, &args[0])?.is_match(args[1].str()).into())),
    Function::new("regexFind mustRegexFind", "ss", |run, args| {
        Ok(compile(run, &args[0])?.find(args[1].str()).map_or("".into(), |found| slice(&args[1], found.range())))
    }),
    Function::new("regexFindAll mustRegexFindAll", "ssi", |run, args| {
        let regex = compile(run, &args[0])?;
        run.spend(args[1].str().len())?;
        let found: Vec<_> =
            regex.find_iter(args[1].str()).take(most(&args[2])).map(|found| found.as_str().into()).collect();
        let go_type = if found.is_empty() { GoType::NIL_STRINGS } else { GoType::STRINGS };
        Ok(GoValue::list(found, go_type))
    }),
    Function::new("regexReplaceAll mustRegexReplaceAll", "sss", |run, args| {
        let regex = compile(run, &args[0])?;
        let origin = run.about(&[args[1].clone(), args[2].clone()], false).origin;
        let expanded = regex.captures_iter(args[1].str()).map(|captures| {
            let mut new = String::new();
            captures.expand(args[2].str(), &mut new);
            (
                captures.get_match().range(),
                if new == args[2].str() { args[2].clone() } else { GoValue::from(new).with_origin(origin) },
            )
        });
        replace(run, &args[1], expanded)
    }),
    Function::new("regexReplaceAllLiteral mustRegexReplaceAllLiteral", "sss", |run, args| {
        let regex = compile(run, &args[0])?;
        replace(run, &args[1], regex.find_iter(args[1].str()).map(|found| (found.range(), args[2].clone())))
    }),
    Function::new("regexSplit mustRegexSplit", "ssi", split),
    Function::new("regexQuoteMeta", "s", |_, args| {
        let escaped =
            args[0].str().chars().flat_map(|c| r"\.+*?()|[]{}^$".contains(c).then_some('\\').into_iter().chain([c]));
        Ok(escaped.collect::<String>().into())
    }),
];

/// Compiling takes far longer than matching, and charts use a few patterns again and again.
fn compile(run: &mut Run, pattern: &GoValue) -> Result<Arc<Regex>> {
    const MOST_KEPT: usize = 256;
    static COMPILED: LazyLock<Mutex<FxHashMap<String, Arc<Regex>>>> = LazyLock::new(Mutex::default);
    if let Some(regex) = COMPILED.lock().get(pattern.str()) {
        return Ok(regex.clone());
    }
    run.spend(1000)?;
    let regex =
        go_regex(pattern.str(), false).map_err(|reason| fail(format!("this is not a regular expression: {reason}")))?;
    let mut compiled = COMPILED.lock();
    if compiled.len() == MOST_KEPT {
        compiled.clear();
    }
    Ok(compiled.entry(pattern.str().into()).or_insert(Arc::new(regex)).clone())
}

/// A negative count means all.
fn most(count: &GoValue) -> usize {
    usize::try_from(count.as_int()).unwrap_or(usize::MAX)
}

/// An empty match at either end makes no empty part.
fn split(run: &mut Run, arguments: &[GoValue]) -> Result<GoValue> {
    let regex = compile(run, &arguments[0])?;
    let text = arguments[1].str();
    let most = most(&arguments[2]);
    if most == 0 {
        return Ok(GoValue::list([], GoType::NIL_STRINGS));
    }
    run.spend(text.len())?;
    let cuts: Vec<_> = regex.find_iter(text).filter(|found| found.end() > 0).take(most - 1).collect();
    let starts = std::iter::once(0).chain(cuts.iter().map(regex::Match::end));
    let ends = cuts.iter().map(regex::Match::start).chain([text.len()]);
    let mut parts: Vec<&str> = starts.zip(ends).map(|(start, end)| &text[start..end]).collect();
    if cuts.last().map_or(text.is_empty() && arguments[0].str().is_empty(), |last| last.start() == text.len()) {
        parts.pop();
    }
    Ok(GoValue::strings(parts))
}
