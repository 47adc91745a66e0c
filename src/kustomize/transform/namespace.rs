//! `namespace`.

use super::{Transformer, expect_scalar};
use crate::kustomize::fields::{Fields, Text};
use crate::kustomize::layer::Layer;
use crate::kustomize::specs::{Create, SpecList};
use crate::kustomize::state::State;
use crate::kustomize::{FieldSpec, annotations};
use crate::objects::{Gvk, Object, Schema};
use crate::trace::{Action, Code, Problem, Result};
use crate::yaml::{Key, Node, Pen, Tag};

/// Which subjects of a role binding move with it.
#[derive(Clone, Copy, PartialEq)]
enum Subjects {
    NamedDefault,
    ServiceAccounts,
    None,
}

pub struct Namespace {
    name: Text,
    own: FieldSpec,
    specs: SpecList,
    subjects: Subjects,
    unset_only: bool,
}

impl Namespace {
    pub fn new(name: Text, specs: SpecList) -> Self {
        let own = FieldSpec::new(Gvk::default(), "metadata/namespace", true, None);
        Self { name, own, specs, subjects: Subjects::NamedDefault, unset_only: false }
    }

    /// With the options that only the plugin has.
    pub fn with_options(self, fields: Fields) -> Result<Self> {
        let mode = fields.text("setRoleBindingSubjects")?.unwrap_or_default();
        let subjects = match mode.as_str() {
            "" | "defaultOnly" => Subjects::NamedDefault,
            "allServiceAccounts" => Subjects::ServiceAccounts,
            "none" => Subjects::None,
            _ => {
                return Err(Problem::error(Code::WrongValue, format!("setRoleBindingSubjects cannot be {mode}"))
                    .at(mode.at)
                    .hint("write defaultOnly, allServiceAccounts or none"));
            }
        };
        Ok(Self { subjects, unset_only: fields.flag("unsetOnly")?, ..self })
    }

    fn set(&self, old: Option<&Node>, pen: &mut Pen) -> Result<Option<Node>> {
        expect_scalar(old, "a namespace")?;
        let is_set = old.and_then(Node::as_str).is_some_and(|text| !text.is_empty());
        Ok((!(self.unset_only && is_set)).then(|| pen.text_over(old, &self.name, Tag::Str, self.name.at, &[])))
    }

    pub fn move_object(&self, object: &mut Object, schema: &Schema, pen: &mut Pen) -> Result<()> {
        let id = object.id().clone();
        let is_binding = matches!(id.gvk.kind.as_str(), "RoleBinding" | "ClusterRoleBinding");
        let is_core = id.gvk.group.is_empty() && id.gvk.version == "v1";
        let applies = |spec: &&FieldSpec| match spec.path.as_str() {
            "metadata/namespace" => false,
            "metadata/name" if !is_core => false,
            "subjects/namespace" if is_binding && !spec.gvk.kind.is_empty() => false,
            _ => spec.gvk.selects(&id.gvk),
        };
        let own = (!schema.is_cluster_scoped(&id)).then_some(&self.own);
        object.edit(pen, |root, pen| {
            if is_binding {
                self.move_subjects(root, pen)?;
            }
            own.into_iter().chain(self.specs.iter().filter(applies)).try_for_each(|spec| {
                spec.rewrite(root, Create::At(self.name.at), pen, &mut |old, pen| self.set(old, pen))
            })
        })
    }

    fn move_subjects(&self, root: &mut Node, pen: &mut Pen) -> Result<()> {
        let (key, wanted) = match self.subjects {
            Subjects::NamedDefault => ("name", "default"),
            Subjects::ServiceAccounts => ("kind", "ServiceAccount"),
            Subjects::None => return Ok(()),
        };
        let Some(subjects) = root.get_mut("subjects").filter(|subjects| !subjects.is_null()) else { return Ok(()) };
        if !subjects.is_list() || !subjects.items().iter().all(Node::is_map) {
            return Err(Problem::error(Code::WrongType, "subjects must be a list of maps")
                .at(subjects.at)
                .hint("write `- kind: …` and `name: …`"));
        }
        for subject in subjects.items_mut().iter_mut().filter(|subject| subject.text_at(&[key]) == wanted) {
            if let Some(new) = self.set(subject.get("namespace"), pen)? {
                subject.graft(Key::new("namespace", new.at), new);
            }
        }
        Ok(())
    }
}

impl Transformer for Namespace {
    fn apply(&self, layer: &Layer, state: &mut State) -> Result<()> {
        if self.name.is_empty() {
            return Ok(());
        }
        let cause = layer.cause(Action::Namespace, self.name.at);
        let schema = state.schema();
        state.objects.update_all(|object| {
            // A chart is told the namespace, and places its objects itself.
            if annotations::is_from_helm(object) {
                return Ok(());
            }
            annotations::remember_id(object)?;
            self.move_object(object, &schema, &mut Pen::new(cause.clone()))
        })?;
        state.objects.check_unique().map_err(|problem| {
            let mut problem = problem.at(self.name.at);
            problem.message = format!("once all are moved to {}, {}", self.name, problem.message);
            problem.hints = vec![
                "`namespace` moves every object and renames every Namespace: keep these two in different layers".into(),
            ];
            problem
        })
    }
}
