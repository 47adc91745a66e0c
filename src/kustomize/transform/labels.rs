//! `labels`, `commonLabels` and `commonAnnotations`.

use std::sync::Arc;

use super::{Transformer, shared_labels};
use crate::kustomize::fields::{Fields, Text};
use crate::kustomize::layer::Layer;
use crate::kustomize::specs::{Create, SpecList, extended};
use crate::kustomize::state::State;
use crate::kustomize::{FieldSpec, Specs, Table, annotations};
use crate::objects::{Gvk, Object};
use crate::trace::{Action, Cause, Code, OrAt, Place, Problem, Result};
use crate::yaml::{Key, Node, Pen, Scalar, Style, Tag, Value};

pub const FIELDS: &[&str] = &["pairs", "includeSelectors", "includeTemplates", "fields"];

/// Keys and values to set in every map that the specs name.
pub struct Pairs {
    action: Action,
    at: Option<Place>,
    pairs: Vec<(Text, Text)>,
    specs: SpecList,
}

impl Pairs {
    pub fn new(action: Action, fields: Fields, key: &str, specs: SpecList) -> Result<Self> {
        Ok(Self { action, at: fields.node(key).and_then(|node| node.at), pairs: fields.pairs(key)?, specs })
    }

    /// One entry of `labels`.
    pub fn labels(entry: Fields, specs: &Specs) -> Result<Self> {
        let metadata = [FieldSpec::new(Gvk::default(), "metadata/labels", true, None)];
        let defaults: &[&[FieldSpec]] = match (entry.flag("includeSelectors")?, entry.flag("includeTemplates")?) {
            (true, _) => &[specs.table(Table::CommonLabels)],
            (_, true) => &[specs.table(Table::TemplateLabels), &metadata],
            _ => &[&metadata],
        };
        let mut all = FieldSpec::list(entry, "fields")?;
        for more in [specs.table(Table::Labels)].iter().chain(defaults) {
            all = extended(&all, more).or_at(entry.at())?.unwrap_or(all);
        }
        Self::new(Action::Label, entry, "pairs", all.into())
    }

    pub fn is_empty(&self) -> bool {
        self.pairs.is_empty()
    }

    /// Kustomize takes one pair at a time through all the specs. That shows only where a spec makes a map that an
    /// earlier one looked for in vain: the map then gets every pair but the first.
    fn rounds(&self) -> Vec<&[(Text, Text)]> {
        let makes = |later: &FieldSpec, wanted: &FieldSpec| {
            later.create && later.path.strip_prefix(wanted.path.as_str()).is_some_and(|rest| rest.starts_with('/'))
        };
        let is_made_later =
            |(at, spec): (usize, &FieldSpec)| !spec.create && self.specs[at..].iter().any(|later| makes(later, spec));
        match self.pairs.len() > 1 && self.specs.iter().enumerate().any(is_made_later) {
            true => vec![&self.pairs[..1], &self.pairs[1..]],
            false => vec![&self.pairs],
        }
    }

    fn set_in(&self, old: Option<&Node>, pairs: &[(Text, Text)], pen: &mut Pen) -> Result<Option<Node>> {
        let mut map = match old {
            None => pen.fresh(Node::map(Vec::new(), self.at)),
            Some(map) if map.is_map() => map.clone(),
            Some(null) if null.is_null() => return Ok(None),
            Some(other) => {
                return Err(Problem::error(
                    Code::FieldNotAMap,
                    format!("{}s cannot be added to {}", self.action.name(), other.kind_name()),
                )
                .at(other.at)
                .hint("make this field a map of `key: value` lines"));
            }
        };
        for (key, value) in pairs {
            let new = match map.get(key) {
                None => {
                    pen.fresh(Node::scalar(Scalar { shared: true, ..Scalar::added(value.value.clone()) }, value.at))
                }
                old => pen.text_over(old, value, Tag::Str, value.at, &[]),
            };
            map.graft(Key::untyped(key.value.clone(), key.at), new);
        }
        Ok(Some(map))
    }

    /// The fields that a pair adds are one value, which takes the style of the last field that the pair overwrites.
    /// Only a `>` block's style shows in the output.
    fn share_folding(&self, object: &mut Object, old: &Node, cause: &Arc<Cause>) {
        for (key, value) in &self.pairs {
            let mut style = None;
            for spec in self.specs.iter().filter(|spec| spec.gvk.selects(&object.id().gvk)) {
                spec.find(old, &mut |_, map| {
                    style = map.get(key).and_then(Node::as_scalar).map(|old| old.style).or(style)
                });
            }
            let fold = &mut |leaf: &Node| {
                let is_added = leaf.at == value.at && leaf.last_step().cause.is_some_and(|own| Arc::ptr_eq(own, cause));
                (is_added && leaf.last_step().before.is_none()).then(|| Node {
                    value: Value::Scalar(Scalar {
                        shared: true,
                        ..Scalar::new(value.value.clone(), Tag::Str, Style::Folded)
                    }),
                    ..leaf.clone()
                })
            };
            if style == Some(Style::Folded)
                && let Some(root) = object.root().map_scalars(fold)
            {
                object.respell(root);
            }
        }
    }
}

impl Transformer for Pairs {
    fn apply(&self, layer: &Layer, state: &mut State) -> Result<()> {
        if self.is_empty() {
            return Ok(());
        }
        let cause = layer.cause(self.action, self.at);
        let rounds = self.rounds();
        state.objects.update_all(|object| {
            let gvk = object.id().gvk.clone();
            let mut overwritten = false;
            let old = object.root().clone();
            let has_annotations = annotations::has_bookkeeping(object);
            object.edit(&mut Pen::new(cause.clone()), |root, pen| {
                let specs = || self.specs.iter().filter(|spec| spec.gvk.selects(&gvk));
                for (pairs, spec) in rounds.iter().flat_map(|pairs| specs().map(move |spec| (pairs, spec))) {
                    if !spec.create && has_annotations && spec.path == "metadata/annotations" {
                        root.get_mut("metadata").and_then(|metadata| pen.open_map(metadata, "annotations", self.at));
                    }
                    spec.rewrite(root, Create::At(self.at), pen, &mut |old, pen| {
                        overwritten |= old.is_some_and(|map| pairs.iter().any(|(key, _)| map.get(key).is_some()));
                        self.set_in(old, pairs, pen)
                    })?;
                }
                Ok(())
            })?;
            if overwritten {
                shared_labels::follow(object, &old);
                self.share_folding(object, &old, &cause);
            }
            Ok(())
        })
    }
}
