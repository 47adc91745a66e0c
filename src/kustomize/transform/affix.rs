//! `namePrefix` and `nameSuffix`.

use super::{Transformer, expect_scalar};
use crate::kustomize::annotations;
use crate::kustomize::fields::Text;
use crate::kustomize::layer::Layer;
use crate::kustomize::specs::{Create, SpecList};
use crate::kustomize::state::State;
use crate::objects::Gvk;
use crate::trace::{Action, Result};
use crate::yaml::{Node, Pen, Tag};

#[derive(Clone, Copy, PartialEq)]
pub enum End {
    Front,
    Back,
}

pub struct Affix {
    pub end: End,
    pub text: Text,
    pub specs: SpecList,
}

/// These kinds' names mean something to the cluster.
fn keeps_its_name(gvk: &Gvk) -> bool {
    matches!(gvk.kind.as_str(), "CustomResourceDefinition" | "Namespace")
        || (gvk.kind == "APIService" && gvk.group == "apiregistration.k8s.io")
}

impl Transformer for Affix {
    fn apply(&self, layer: &Layer, state: &mut State) -> Result<()> {
        let in_front = self.end == End::Front;
        let affix = &self.text;
        let cause = layer.cause(if in_front { Action::Prefix } else { Action::Suffix }, affix.at);
        state.objects.update_all(|object| {
            let original = object.original_id().gvk.clone();
            for spec in self.specs.iter().filter(|spec| !keeps_its_name(&original) && spec.gvk.selects(&original)) {
                if spec.path == "metadata/name" && !affix.is_empty() {
                    annotations::remember_id(object)?;
                    let lineage = object.lineage_mut();
                    (if in_front { &mut lineage.prefixes } else { &mut lineage.suffixes }).push(affix.value.clone());
                }
                if !spec.gvk.selects(&object.id().gvk) {
                    continue;
                }
                object.edit(&mut Pen::new(cause.clone()), |root, pen| {
                    spec.rewrite(root, Create::At(affix.at), pen, &mut |old, pen| {
                        expect_scalar(old, "a name")?;
                        if affix.at.is_none() && affix.is_empty() && old.is_some() {
                            return Ok(None);
                        }
                        let name = old.map_or("", Node::text);
                        let name = if in_front { [affix.as_str(), name] } else { [name, affix.as_str()] }.concat();
                        Ok(Some(pen.text_over(old, &name, Tag::Unset, affix.at, &[])))
                    })
                })?;
            }
            Ok(())
        })
    }
}
