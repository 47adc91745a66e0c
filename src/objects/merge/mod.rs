//! Strategic merge patches, as kustomize applies them.
//!
//! A patch also tidies the parts of the object that it does not mention: keys with no value go, and lists that merge
//! lose their duplicates. Those are writes of the patch like any other.

mod directive;
mod keyed;

use directive::Directive;
use keyed::{Fate, Slot};
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;

use super::{Schema, ShapeId};
use crate::trace::{Code, Place, Problem, Result};
use crate::yaml::{Entry, Node, Pen, Scalar, Style, Tag, Value};

/// The patched tree, or `None` where the patch deletes the whole object. With an empty schema this is a JSON merge patch.
pub fn strategic_merge(object: &Node, patch: &Node, schema: &Schema, pen: &mut Pen) -> Result<Option<Node>> {
    schema.merge_as(None, object, patch, References::AreText, pen)
}

/// What a field that holds only a `$(…)` is to a patch.
#[derive(Clone, Copy, PartialEq)]
pub enum References {
    AreText,
    /// It may stand for a map or a list, so either replaces it, and it replaces either.
    HaveAnyType,
}

impl Schema {
    /// Like [`strategic_merge`], taking the object to have `shape` if one is given.
    pub fn merge_as(
        &self,
        shape: Option<ShapeId>,
        object: &Node,
        patch: &Node,
        references: References,
        pen: &mut Pen,
    ) -> Result<Option<Node>> {
        Ok(match (Merger { schema: self, references, pen }).merge(object, Some(patch), shape, &[])? {
            Merged::Same => Some(object.clone()),
            Merged::New(node) | Merged::Replaced(node) => Some(node),
            Merged::Gone(_) => None,
        })
    }
}

enum Merged {
    Same,
    New(Node),
    /// New by way of `$patch: replace`.
    Replaced(Node),
    Gone(Option<Place>),
}

struct Merger<'a> {
    schema: &'a Schema,
    references: References,
    pen: &'a mut Pen,
}

impl Merger<'_> {
    /// `selectors` are the keys of `patch` that only say which item is meant.
    fn merge(
        &mut self,
        old: &Node,
        patch: Option<&Node>,
        shape: Option<ShapeId>,
        selectors: &[SmolStr],
    ) -> Result<Merged> {
        let Some(patch) = patch else { return self.tidy(old, shape) };
        if patch.is_null() {
            return Ok(Merged::Gone(patch.at));
        }
        match (&old.value, &patch.value) {
            _ if old.is_null() => self.replace(old, patch, shape),
            (Value::Scalar(was), Value::Scalar(new)) => {
                // The field keeps its quotes, so a number patched over a quoted string becomes a string.
                let indent = if was.style == new.style { new.indent } else { 0 };
                let value = Value::Scalar(Scalar { style: was.style, indent, shared: was.shared, ..new.clone() });
                Ok(Merged::New(self.pen.over(Some(old), Node { value, ..patch.clone() })))
            }
            (Value::List(_), Value::List(_)) if self.schema.merge_keys(shape).is_none() => {
                Ok(Merged::New(self.pen.over(Some(old), patch.clone())))
            }
            (Value::Map(_), Value::Map(_)) | (Value::List(_), Value::List(_)) => match Directive::take(patch)? {
                (Directive::Delete(at), _) => Ok(Merged::Gone(at)),
                (Directive::Replace, patch) => self.replace(old, &patch, shape),
                (Directive::Merge, patch) if old.is_map() => self.merge_map(old, Some(&patch), shape, selectors),
                (Directive::Merge, patch) => self.merge_list(old, patch.items(), shape),
            },
            _ if self.references == References::HaveAnyType && (is_reference(old) || is_reference(patch)) => {
                self.replace(old, patch, shape)
            }
            _ => Err(Problem::error(
                Code::PatchTypeMismatch,
                format!("the patch has {} where the object has {}", patch.kind_name(), old.kind_name()),
            )
            .at(patch.at)
            .related(old.at, "the object's field")
            .hint("check the indent and the dashes; to change a field's type, use a JSON patch")),
        }
    }

    fn tidy(&mut self, old: &Node, shape: Option<ShapeId>) -> Result<Merged> {
        match &old.value {
            Value::Scalar(scalar) if scalar.tag == Tag::Null && scalar.text.is_empty() => Ok(Merged::Gone(None)),
            Value::Scalar(scalar) => Ok(with_safe_quotes(old, scalar).map_or(Merged::Same, Merged::New)),
            Value::Map(_) => self.merge_map(old, None, shape, &[]),
            Value::List(_) if self.schema.merge_keys(shape).is_some() => self.merge_list(old, &[], shape),
            Value::List(_) => Ok(Merged::Same),
        }
    }

    fn replace(&mut self, old: &Node, patch: &Node, shape: Option<ShapeId>) -> Result<Merged> {
        let shape = shape.or_else(|| self.schema.shape_of(old));
        Ok(match self.adopt(patch, shape, false)? {
            Some(new) => Merged::Replaced(self.pen.over(Some(old), new)),
            None => Merged::Gone(patch.at),
        })
    }

    fn merge_map(
        &mut self,
        old: &Node,
        patch: Option<&Node>,
        shape: Option<ShapeId>,
        selectors: &[SmolStr],
    ) -> Result<Merged> {
        // An object nested in a custom resource is recognised too.
        let shape = shape.or_else(|| self.schema.shape_of(old)).or_else(|| self.schema.shape_of(patch?));
        let mut new: Option<Node> = None;
        for Entry { key, value } in old.entries() {
            let selects = |wanted: &&Node| selectors.contains(&key.text) && wanted.same_value(value);
            let wanted = patch.and_then(|patch| patch.get(&key.text)).filter(|wanted| !selects(wanted));
            match self.merge(value, wanted, self.schema.field(shape, &key.text), &[])? {
                Merged::Same => {}
                Merged::New(node) | Merged::Replaced(node) => {
                    new.get_or_insert_with(|| old.clone()).graft(key.clone(), node)
                }
                Merged::Gone(at) => drop(self.pen.remove(new.get_or_insert_with(|| old.clone()), &key.text, at)),
            }
        }
        for Entry { key, value } in patch.map(Node::entries).unwrap_or_default() {
            if new.as_ref().unwrap_or(old).get(&key.text).is_none()
                && old.get(&key.text).is_none()
                && let Some(added) = self.adopt(value, self.schema.field(shape, &key.text), false)?
            {
                self.pen.put(new.get_or_insert_with(|| old.clone()), key.clone(), added);
            }
        }
        Ok(new.map_or(Merged::Same, Merged::New))
    }

    fn merge_list(&mut self, old: &Node, patch: &[Node], shape: Option<ShapeId>) -> Result<Merged> {
        let keys = self.schema.merge_keys(shape).unwrap_or_default();
        let mut deletions = FxHashMap::default();
        let slots = keyed::arrange(old.items(), patch, keys, &mut |item, wanted| {
            let Some(item) = item else {
                let added = wanted.map(|wanted| self.adopt(wanted, shape, false)).transpose()?.flatten();
                return Ok(added.map_or(Fate::Gone, |added| Fate::Apart(self.pen.fresh(added))));
            };
            Ok(match self.merge(item, wanted, shape, keys)? {
                Merged::Same => Fate::Same,
                Merged::New(node) => Fate::InPlace(node),
                Merged::Replaced(node) => Fate::Apart(node),
                Merged::Gone(at) => {
                    deletions.entry(item.at).or_insert(at);
                    Fate::Gone
                }
            })
        })?;
        let in_order = slots.iter().map(|slot| slot.from).eq((0..old.items().len()).map(Some));
        if in_order && slots.iter().all(|slot| !slot.changed) {
            return Ok(Merged::Same);
        }
        if !in_order {
            self.pen.note_change();
        }
        let deleted_at = |item: &Node| deletions.get(&item.at).copied().flatten();
        let kept: FxHashSet<usize> = slots.iter().filter_map(|slot| slot.from).collect();
        let dropped = old.items().iter().enumerate().filter(|(at, _)| !kept.contains(at));
        let dropped: Vec<_> = dropped.map(|(at, item)| (at, deleted_at(item))).collect();
        let mut new = old.clone();
        self.pen.rearrange(&mut new, slots.into_iter().map(|Slot { node, .. }| node).collect(), &dropped);
        Ok(Merged::New(new))
    }

    /// A part of the patch as it lands where the object has nothing: without its nulls and directives.
    /// On the outermost list of such a part (`nested` is false), a directive is not seen.
    fn adopt(&self, patch: &Node, shape: Option<ShapeId>, nested: bool) -> Result<Option<Node>> {
        let keys = self.schema.merge_keys(shape);
        let patch = match &patch.value {
            Value::Scalar(_) if patch.is_null() => return Ok(None),
            Value::Scalar(scalar) => return Ok(with_safe_quotes(patch, scalar).or_else(|| Some(patch.clone()))),
            Value::List(_) if keys.is_none() => return Ok(Some(patch.clone())),
            Value::List(_) if !nested => patch.clone(),
            _ => match Directive::take(patch) {
                Ok((Directive::Delete(_), _)) => return Ok(None),
                Ok((_, rest)) => rest,
                Err(problem) if nested => return Err(problem),
                Err(_) => patch.clone(),
            },
        };
        if patch.is_list() {
            let slots = keyed::arrange(patch.items(), &[], keys.unwrap_or_default(), &mut |item, _| {
                let Some(item) = item else { return Ok(Fate::Gone) };
                Ok(self.adopt(item, shape, true)?.map_or_else(|| Fate::Spent(Directive::spend(item)), Fate::InPlace))
            })?;
            return Ok(Some(Node::list(slots.into_iter().map(|slot| slot.node).collect(), patch.at)));
        }
        let shape = shape.or_else(|| self.schema.shape_of(&patch));
        let mut entries = Vec::with_capacity(patch.entries().len());
        for Entry { key, value } in patch.entries() {
            let value = self.adopt(value, self.schema.field(shape, &key.text), true)?;
            entries.extend(value.map(|value| Entry { key: key.clone(), value }));
        }
        Ok(Some(Node::map(entries, patch.at)))
    }
}

fn is_reference(node: &Node) -> bool {
    node.text().strip_prefix("$(").is_some_and(|rest| rest.find(')').map(|end| end + 1) == Some(rest.len()))
}

/// A patch quotes every bare string that looks like another type, which decides what a later patch makes of it.
fn with_safe_quotes(node: &Node, scalar: &Scalar) -> Option<Node> {
    (matches!(scalar.tag, Tag::Str | Tag::Unset)
        && scalar.style == Style::Plain
        && Scalar::is_quoted_when_set(&scalar.text))
    .then(|| Node { value: Value::Scalar(Scalar { style: Style::Double, ..scalar.clone() }), ..node.clone() })
}
