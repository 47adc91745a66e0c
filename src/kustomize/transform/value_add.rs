//! The ValueAddTransformer plugin: one value, by default the folder's name, put into fields or into the paths they hold.

use std::path::Path;

use super::namespace::Namespace;
use super::replacement::Matcher;
use super::{Transformer, expect_scalar};
use crate::files::normalize;
use crate::kustomize::fields::{Fields, SELECTOR, Text};
use crate::kustomize::kyaml_path;
use crate::kustomize::layer::Layer;
use crate::kustomize::state::State;
use crate::objects::Selector;
use crate::trace::{Action, Code, OrAt, Problem, Result};
use crate::yaml::{Dialect, Node, Pen, Tag};

pub struct ValueAdd {
    value: Text,
    targets: Vec<Target>,
}

struct Target {
    selector: Selector,
    path: Text,
    /// Where in a file path the value goes, counted from 0. `None` replaces the whole field.
    position: Option<usize>,
}

fn invalid(message: &str, hint: &str) -> Problem {
    Problem::error(Code::PluginSettings, message).hint(hint)
}

impl ValueAdd {
    pub fn parse(layer: &Layer, fields: Fields) -> Result<Self> {
        let value = match fields.text("value")?.filter(|value| !value.trim().is_empty()) {
            Some(value) => Text { value: value.trim().into(), at: value.at },
            None => Text { value: layer.dir.file_name().unwrap_or_default().to_string_lossy().into(), at: fields.at() },
        };
        let read = |path: Text| layer.context.cache.documents(&layer.read(&path)?, Dialect::FirstDocument);
        let shared = fields.text("targetFilePath")?.map(read).transpose()?;
        let mut targets = Vec::new();
        for node in [fields.node].into_iter().chain(shared.as_deref().and_then(<[Node]>::first)) {
            for entry in (Fields { node, ..fields }).children("targets", &[])? {
                targets.push(Target::parse(entry).or_at(entry.at())?);
            }
        }
        if targets.is_empty() {
            return Err(invalid("this transformer has no targets", "add `targets` or `targetFilePath`"));
        }
        Ok(Self { value, targets })
    }
}

impl Target {
    fn parse(fields: Fields) -> Result<Self> {
        let position = usize::try_from(fields.integer("filePathPosition")?);
        let position = position.map_err(|_| invalid("filePathPosition cannot be negative", "1 is the front"))?;
        let missing = || invalid("this target has no fieldPath", "add one, as in `fieldPath: metadata/namespace`");
        Ok(Self {
            selector: fields.child("selector", SELECTOR)?.map(|own| own.selector()).transpose()?.unwrap_or_default(),
            path: fields.text("fieldPath")?.ok_or_else(missing)?,
            position: position.checked_sub(1),
        })
    }

    fn write(&self, root: &mut Node, value: &Text, pen: &mut Pen) -> Result<()> {
        let shape = value.node();
        let mut matcher = Matcher::new(&self.path, true, &shape);
        matcher.parts = kyaml_path::split_escaped(&self.path, '/').into_iter().map(String::from).collect();
        let way = match kyaml_path::lookup(root, &matcher.parts)? {
            Some(way) => Some(way),
            None => matcher.find(root, pen)?.into_iter().flatten().next(),
        };
        let Some(slot) = way.and_then(|way| root.at_positions_mut(&way)) else { return Ok(()) };
        expect_scalar(Some(slot), "a value")?;
        let text = self.position.map_or_else(|| value.to_string(), |at| inserted(slot.text(), at, value));
        *slot = pen.text_over(Matcher::unless_made(slot), &text, Tag::Unset, value.at, &[]);
        Ok(())
    }
}

fn inserted(path: &str, position: usize, part: &str) -> String {
    let mut parts: Vec<&str> = path.split('/').filter(|part| !part.is_empty()).collect();
    parts.insert(position.min(parts.len()), part);
    let root = if path.starts_with('/') { "/" } else { "" };
    normalize(Path::new(&format!("{root}{}", parts.join("/")))).to_string_lossy().into_owned()
}

impl Transformer for ValueAdd {
    fn apply(&self, layer: &Layer, state: &mut State) -> Result<()> {
        let namespace = Namespace::new(self.value.clone(), Default::default());
        let schema = state.schema();
        for target in &self.targets {
            let cause = layer.cause(Action::ValueAdd, target.path.at);
            state.objects.update_all(|object| {
                let pen = &mut Pen::new(cause.clone());
                match target.path.as_str() {
                    _ if !target.selector.selects(object) => Ok(()),
                    "metadata/namespace" => namespace.move_object(object, &schema, pen),
                    _ => object.edit(pen, |root, pen| target.write(root, &self.value, pen)).or_at(target.path.at),
                }
            })?;
        }
        Ok(())
    }
}
