//! The `vars` and `varReference` form.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use rustc_hash::FxHashMap;
use serde_json::json;

use super::{LeftOut, Plan, selector, source_path};
use crate::kustomize::FieldSpec;
use crate::vars::auto::{Mention, Outcome, Resolution, descend};
use crate::vars::{Cover, KeyPath};
use crate::yaml::{FieldPath, Node, Tag};

pub(super) fn plan(resolution: &Resolution, covers: &[Cover], left_out: &mut LeftOut) -> Plan {
    let origins = origins(resolution);
    let mut meanings: FxHashMap<&str, BTreeSet<_>> = FxHashMap::default();
    for (mention, origin) in resolution.mentions.iter().zip(&origins) {
        meanings.entry(&mention.name).or_default().extend(origin.iter().flatten().map(|(object, _)| *object));
    }
    let mut vars = IndexMap::new();
    let mut fields = BTreeSet::new();
    for ((mention, origin), left_out) in resolution.mentions.iter().zip(&origins).zip(left_out) {
        if left_out.is_some() || matches!(mention.outcome, Outcome::Missed(_)) {
            continue;
        }
        let declaration = || {
            check_use(resolution, mention)?;
            let Some((object, field)) = (*origin)? else { return Ok(None) };
            if meanings[mention.name.as_str()].len() > 1 {
                return Err("it means different objects in different places, and a var has one value");
            }
            let fieldpath = source_path(resolution, object, field)?;
            let objref = selector(&resolution.before[object]);
            Ok(Some(json!({"name": mention.name.as_str(), "objref": objref, "fieldref": {"fieldpath": fieldpath}})))
        };
        match declaration() {
            Ok(declaration) => vars.extend(declaration.map(|declaration| (&mention.name, declaration))),
            Err(why) => {
                *left_out = Some(why);
                continue;
            }
        }
        let object = &resolution.before[mention.object];
        let keys = KeyPath::new(object.root(), &mention.positions);
        if keys.cover(&object.id().gvk, covers).is_none() {
            fields.insert((object.kind(), keys.spelled()));
        }
    }
    let var_references = fields.into_iter().map(|(kind, path)| json!({"kind": kind, "path": path})).collect();
    Plan { entries: vars.into_values().collect(), var_references }
}

/// The object and field for a var to read; `None` where a mention needs no new var.
type Origin<'a> = Result<Option<(usize, &'a FieldPath)>, &'static str>;

/// A var reads its field before any substitution, so a chain of whole values is followed to its end.
fn origins(resolution: &Resolution) -> Vec<Origin<'_>> {
    let mut whole_values: FxHashMap<(usize, *const Node), Origin> = FxHashMap::default();
    let origins = resolution.mentions.iter().map(|mention| {
        let Outcome::Found { object, source } = &mention.outcome else { return Ok(None) };
        let origin = match descend(resolution.before[*object].root(), &source.field.0) {
            Some(written) if !written.same_value(&source.node) => {
                let made = Err("its source is itself put together from references, and vars expand only once");
                whole_values.get(&(*object, std::ptr::from_ref(written))).copied().unwrap_or(made)
            }
            _ => Ok(Some((*object, &source.field))),
        };
        let text = resolution.text_of(mention);
        if text.text() == format!("$({})", mention.name) {
            whole_values.insert((mention.object, text), origin);
        }
        origin
    });
    origins.collect()
}

fn check_use(resolution: &Resolution, mention: &Mention) -> Result<(), &'static str> {
    if mention.outcome.source().is_some_and(|source| source.node.as_scalar().is_none()) {
        return Err("its value is a map or a list, and a var holds only a string, a number or a boolean");
    }
    let root = resolution.before[mention.object].root();
    if !KeyPath::new(root, &mention.positions).keys().iter().all(|key| FieldSpec::can_name(key)) {
        return Err("a varReference cannot name a key that reads as a number or an index");
    }
    let parent = mention.positions.split_last().and_then(|(_, parent)| root.at_positions(parent));
    let is_string = |item: &Node| item.as_scalar().is_some_and(|scalar| matches!(scalar.tag, Tag::Str | Tag::Unset));
    if parent.is_some_and(|parent| !parent.items().iter().all(is_string)) {
        return Err("kustomize refuses a varReference to a list that holds more than strings");
    }
    Ok(())
}
