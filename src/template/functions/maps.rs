//! Functions on maps. As in Go, `set`, `unset` and the merges change the map that they are given.

use std::rc::Rc;

use super::{Function, fail};
use crate::template::{Data, GoType, GoValue, Run};
use crate::trace::Result;

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("dict", "a*", |run, args| {
        let mut entries = Vec::with_capacity(args.len() / 2);
        for pair in args.chunks(2) {
            let value = pair.get(1).cloned().unwrap_or_else(|| run.about(pair, ""));
            let key = run.stringify(&pair[0])?;
            run.note_key(&key);
            entries.push((smol_str::SmolStr::new(key.str()), value));
        }
        Ok(GoValue::map(entries, GoType::MAP).with_origin(run.here()))
    }),
    Function::new("get", "ms", |run, args| {
        Ok(run.look_up(&args[0], args[1].str()).unwrap_or_else(|origin| GoValue::from("").with_origin(origin)))
    }),
    Function::new("hasKey", "ms", |run, args| match run.look_up(&args[0], args[1].str()) {
        Ok(value) => Ok(run.about(&[value], true)),
        Err(origin) => Ok(GoValue::from(false).with_origin(origin)),
    }),
    Function::new("set", "msa", |run, args| match &args[0].data {
        Data::Map(map, go_type) if !go_type.is_nil => {
            run.note_key(&args[1]);
            run.insert(map, args[1].str(), args[2].clone()).map(|()| args[0].retyped(GoType::MAP))
        }
        _ => Err(fail("set needs a map, and got nothing")),
    }),
    Function::new("unset", "ms", |run, args| {
        args[0].as_map().into_iter().for_each(|map| run.remove(map, args[1].str()));
        Ok(plain(&args[0]))
    }),
    Function::new("pluck", "sm*", |run, args| {
        let found: Vec<GoValue> = args[1..].iter().filter_map(|map| run.look_up(map, args[0].str()).ok()).collect();
        Ok(run.about(args, GoValue::list(found, GoType::LIST)))
    }),
    Function::new("keys", "m*", |run, args| {
        let mut keys = Vec::new();
        for (key, value) in args.iter().flat_map(GoValue::entries) {
            run.touch(value.origin);
            keys.push(run.key_value(&key, &value));
        }
        Ok(run.about(args, GoValue::strings(keys)))
    }),
    Function::new("values", "m", |run, args| {
        Ok(run.about(args, GoValue::list(args[0].entries().into_iter().map(|(_, value)| value), GoType::LIST)))
    }),
    Function::new("pick", "ms*", |run, args| select(run, args, true)),
    Function::new("omit", "ms*", |run, args| select(run, args, false)),
    Function::new("dig", "aaaa*", dig),
    Function::new("merge mustMerge", "mm*", |run, args| merge_all(run, args, false)),
    Function::new("mergeOverwrite mustMergeOverwrite", "mm*", |run, args| merge_all(run, args, true)),
    Function::new("deepCopy mustDeepCopy", "a", |run, args| {
        if args[0].is_nil() { Err(fail("deepCopy needs a value, and got nothing")) } else { deep_copy(run, &args[0]) }
    }),
];

fn is_nil_map(value: &GoValue) -> bool {
    matches!(&value.data, Data::Map(_, go_type) if go_type.is_nil)
}

/// A function that takes a map gives it back without the name of its type.
fn plain(map: &GoValue) -> GoValue {
    if is_nil_map(map) { map.clone() } else { map.retyped(GoType::MAP) }
}

fn select(run: &mut Run, arguments: &[GoValue], keeps_named: bool) -> Result<GoValue> {
    let mut entries = arguments[0].entries();
    run.spend(entries.len())?;
    entries.retain(|(key, _)| arguments[1..].iter().any(|name| name.str() == key) == keeps_named);
    Ok(GoValue::map(entries, GoType::MAP).with_origin(arguments[0].origin))
}

fn dig(run: &mut Run, arguments: &[GoValue]) -> Result<GoValue> {
    let (keys, ends) = arguments.split_at(arguments.len() - 2);
    if keys.iter().any(|key| key.as_str().is_none()) {
        return Err(fail("dig needs strings for its keys"));
    }
    let mut value = ends[1].clone();
    for key in keys {
        if value.type_name() != GoType::MAP.name {
            let hint = value.as_map().map(|_| "pass it through `merge (dict)` first".into());
            return Err(
                fail(format!("dig needs a plain map, and got {} ({})", value.noun(), value.type_name())).hints(hint)
            );
        }
        value = match run.look_up(&value, key.str()) {
            Ok(child) => child,
            Err(origin) => return Ok(run.chosen(&ends[0], &[GoValue { data: Data::Nil, origin }])),
        };
    }
    Ok(value)
}

fn deep_copy(run: &mut Run, value: &GoValue) -> Result<GoValue> {
    let copy = match &value.data {
        Data::List(list, go_type) => run.descend(|run| {
            run.spend(list.0.len())?;
            Ok(GoValue::list(list.0.iter().map(|item| deep_copy(run, item)).collect::<Result<Vec<_>>>()?, go_type))
        })?,
        Data::Map(map, go_type) => run.descend(|run| {
            let entries = map.entries();
            run.spend(entries.len() / 4)?;
            let copies = entries.iter().map(|(key, child)| Ok((key.clone(), deep_copy(run, child)?)));
            Ok(GoValue::map(copies.collect::<Result<Vec<_>>>()?, go_type))
        })?,
        _ => return Ok(value.clone()),
    };
    Ok(copy.with_origin(value.origin))
}

fn merge_all(run: &mut Run, maps: &[GoValue], overwrites: bool) -> Result<GoValue> {
    let mut target = plain(&maps[0]);
    for source in maps[1..].iter().filter(|source| !is_nil_map(source)) {
        if is_nil_map(&target) {
            target = GoValue::map::<&str>([], GoType::MAP).with_origin(run.here());
        }
        merge(run, &target, source, overwrites)?;
    }
    Ok(target)
}

/// Maps merge key by key. Otherwise the source fills what is empty, or with `overwrites` replaces it.
fn merge(run: &mut Run, target: &GoValue, source: &GoValue, overwrites: bool) -> Result<()> {
    let (Some(map), Some(other)) = (target.as_map(), source.as_map()) else { return Ok(()) };
    if Rc::ptr_eq(map, other) || is_nil_map(target) {
        return Ok(());
    }
    for (key, new) in source.entries() {
        let old = map.get(&key);
        let inputs = [Some(&new), old.as_ref()].into_iter().flatten().filter_map(|value| value.origin.input());
        run.reading.compared.extend(inputs);
        let takes_new = match &old {
            _ if new.is_nil() => overwrites,
            Some(old) if old.as_map().is_some() && new.as_map().is_some() => {
                run.descend(|run| merge(run, old, &new, overwrites))?;
                !old.is_true()
            }
            Some(old) => overwrites || !old.is_true(),
            None => true,
        };
        if takes_new {
            run.insert(map, &key, new)?;
        }
    }
    Ok(())
}
