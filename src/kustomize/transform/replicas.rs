//! `replicas`.

use super::{Transformer, expect_scalar};
use crate::kustomize::fields::{Fields, Text};
use crate::kustomize::layer::Layer;
use crate::kustomize::specs::{Create, SpecList};
use crate::kustomize::state::State;
use crate::objects::Object;
use crate::trace::{Action, Code, Place, Problem, Result, nearest};
use crate::yaml::Tag;

pub const FIELDS: &[&str] = &["name", "count"];

pub struct Replicas {
    entry: Option<Place>,
    name: Text,
    count: Text,
    specs: SpecList,
}

impl Replicas {
    pub fn parse(entry: Fields, specs: SpecList) -> Result<Self> {
        let count = Text {
            value: entry.integer("count")?.to_string().into(),
            at: entry.node("count").unwrap_or(entry.node).at,
        };
        Ok(Self { entry: entry.at(), name: entry.text("name")?.unwrap_or_default(), count, specs })
    }

    fn not_found(&self, objects: &[Object]) -> Problem {
        let scalable = objects.iter().filter(|object| self.specs.iter().any(|spec| spec.gvk.selects(&object.id().gvk)));
        let hint = match nearest(&self.name, scalable.map(Object::name)).first() {
            Some(near) => format!("did you mean {near}?"),
            None => {
                let kinds: Vec<_> = self.specs.iter().map(|spec| spec.gvk.kind.as_str()).collect();
                format!("replicas covers only {}; patch any other kind", kinds.join(", "))
            }
        };
        Problem::error(Code::ReplicasTarget, format!("nothing that has replicas is named {}", self.name))
            .at(self.name.at)
            .hint(hint)
    }
}

impl Transformer for Replicas {
    fn apply(&self, layer: &Layer, state: &mut State) -> Result<()> {
        let mut pen = layer.pen(Action::Replicas, self.entry);
        let named = |at: &usize| state.objects[*at].all_ids().any(|id| id.name == self.name.value);
        let named: Vec<usize> = (0..state.objects.len()).filter(named).collect();
        let mut found = false;
        for (spec, at) in self.specs.iter().flat_map(|spec| named.iter().map(move |at| (spec, *at))) {
            let object = &state.objects[at];
            if !object.all_ids().any(|id| id.name == self.name.value && spec.gvk.selects(&id.gvk)) {
                continue;
            }
            found = true;
            if spec.gvk.selects(&object.id().gvk) {
                state.objects.update(at, |object| {
                    object.edit(&mut pen, |root, pen| {
                        spec.rewrite(root, Create::At(self.count.at), pen, &mut |old, pen| {
                            expect_scalar(old, "a count")?;
                            Ok(Some(pen.text_over(old, &self.count, Tag::Int, self.count.at, &[])))
                        })
                    })
                })?;
            }
        }
        if found { Ok(()) } else { Err(self.not_found(&state.objects)) }
    }
}
