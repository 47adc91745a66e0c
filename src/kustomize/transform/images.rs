//! `images`.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::{Transformer, expect_scalar};
use crate::kustomize::fields::{Fields, Text};
use crate::kustomize::layer::Layer;
use crate::kustomize::specs::{Create, SpecList};
use crate::kustomize::state::State;
use crate::kustomize::{Effect, EffectKind, NearMiss};
use crate::objects::{Object, Pattern};
use crate::trace::{Action, Code, OrAt, Place, Problem, Result, nearest};
use crate::yaml::{Node, Pen, Tag};

pub const FIELDS: &[&str] = &["name", "newName", "newTag", "digest", "tagSuffix"];

pub struct Images {
    entries: Vec<Image>,
    specs: SpecList,
}

struct Image {
    at: Option<Place>,
    name: Text,
    /// Only for a name that is more than plain text and dots.
    pattern: Option<Pattern>,
    new_name: Option<Text>,
    new_tag: Option<Text>,
    digest: Option<Text>,
    tag_suffix: Option<Text>,
}

impl Image {
    fn parse(entry: &Fields) -> Result<Self> {
        let name = entry.text("name")?.unwrap_or_default();
        let pattern =
            || Pattern::anywhere(&format!(r"^{name}(:[a-zA-Z0-9_.\{{}}-]*)?(@sha256:[a-zA-Z0-9_.\{{}}-]*)?$"));
        Ok(Self {
            at: entry.at(),
            pattern: (!Pattern::is_plain(&name)).then(pattern).transpose().or_at(name.at)?,
            name,
            new_name: entry.text("newName")?,
            new_tag: entry.text("newTag")?,
            digest: entry.text("digest")?,
            tag_suffix: entry.text("tagSuffix")?,
        })
    }

    fn matches(&self, image: &str) -> bool {
        if let Some(pattern) = &self.pattern {
            return pattern.matches(image);
        }
        fn past<'a>(text: &'a str, mark: &str) -> &'a str {
            let word = |c: char| c.is_ascii_alphanumeric() || "_.{}-".contains(c);
            text.strip_prefix(mark).map_or(text, |rest| rest.trim_start_matches(word))
        }
        Pattern::strip_plain(&self.name, image).is_some_and(|rest| past(past(rest, ":"), "@sha256:").is_empty())
    }

    fn rewrite(&self, old: &Node, pen: &mut Pen) -> Result<Option<Node>> {
        expect_scalar(Some(old), "an image")?;
        if old.is_null() || !self.matches(old.text()) {
            return Ok(None);
        }
        let (name, tag, digest) = split(old.text());
        let text = |part: &Option<Text>| part.as_ref().map(Text::to_string).unwrap_or_default();
        let (tag, digest) = match &self.tag_suffix {
            _ if self.new_tag.is_some() || self.digest.is_some() => (text(&self.new_tag), text(&self.digest)),
            Some(suffix) => (format!("{tag}{suffix}"), String::new()),
            None => (tag.to_owned(), digest.to_owned()),
        };
        let mut image = self.new_name.as_ref().map_or(name, |name| name.as_str()).to_owned();
        for (mark, part) in [(':', tag), ('@', digest)].iter().filter(|(_, part)| !part.is_empty()) {
            image = format!("{image}{mark}{part}");
        }
        // Kustomize makes two passes, which most fields get both of. The second is no step unless it changes something.
        if image == old.text() && old.write.as_ref().is_some_and(|write| Arc::ptr_eq(&write.cause, pen.cause())) {
            return Ok(None);
        }
        let lines = [&self.new_tag, &self.digest, &self.tag_suffix, &self.new_name];
        let at = lines.into_iter().flatten().next().map_or(old.at, |line| line.at);
        Ok(Some(pen.text_over(Some(old), &image, Tag::Unset, at, &[])))
    }
}

/// The name, tag and digest of an image. A colon before the first slash belongs to the registry's port.
fn split(image: &str) -> (&str, &str, &str) {
    let path = image.find('/').unwrap_or(0);
    let cut = |text: &str, mark| text[path..].find(mark).map_or(text.len(), |at| path + at);
    let (rest, digest) = image.split_at(cut(image, '@'));
    let (name, tag) = rest.split_at(cut(rest, ':'));
    (name, tag.get(1..).unwrap_or_default(), digest.get(1..).unwrap_or_default())
}

/// The `image` of every item of any list called `containers` or `initContainers`, at any depth.
fn container_images<'a>(node: &'a Node, way: &mut Vec<usize>, found: &mut Vec<(Vec<usize>, &'a Node)>) -> Result<()> {
    for (at, child) in node.children().enumerate().filter(|(_, child)| !child.is_leaf()) {
        way.push(at);
        container_images(child, way, found)?;
        let holds_containers = node
            .entries()
            .get(at)
            .is_some_and(|entry| matches!(entry.key.text.as_str(), "containers" | "initContainers"));
        for (index, container) in child.items().iter().enumerate().filter(|_| holds_containers) {
            if !container.is_map() && !container.is_null() {
                return Err(Problem::error(
                    Code::WrongType,
                    format!("this container is {}, not a map", container.kind_name()),
                )
                .at(container.at)
                .hint("`images` looks into every list called containers or initContainers"));
            }
            let image = container.entries().iter().enumerate().find(|(_, entry)| entry.key.text == "image");
            found.extend(image.map(|(position, entry)| ([way.as_slice(), &[index, position]].concat(), &entry.value)));
        }
        way.pop();
    }
    Ok(())
}

impl Images {
    pub fn parse(entries: &[Fields], specs: SpecList) -> Result<Self> {
        Ok(Self { entries: entries.iter().map(Image::parse).collect::<Result<_>>()?, specs })
    }

    /// The positions of the containers' images, and every image that either pass would see.
    fn survey(&self, object: &Object) -> Result<(Vec<Vec<usize>>, Vec<Node>)> {
        let mut found = Vec::new();
        if object.kind() == "CustomResourceDefinition" {
            return Ok(Default::default());
        }
        container_images(object.root(), &mut Vec::new(), &mut found)?;
        let (ways, mut images): (Vec<_>, Vec<_>) = found.into_iter().map(|(way, image)| (way, image.clone())).unzip();
        for spec in self.specs.iter().filter(|spec| spec.gvk.selects(&object.id().gvk)) {
            spec.find(object.root(), &mut |_, image| images.push(image.clone()));
        }
        Ok((ways, images))
    }

    fn apply_one(&self, entry: &Image, object: &mut Object, ways: &[Vec<usize>], pen: &mut Pen) -> Result<()> {
        let gvk = object.id().gvk.clone();
        object.edit(pen, |root, pen| {
            for way in ways {
                let old = root.at_positions(way);
                if let Some(new) = old.map(|old| entry.rewrite(old, pen)).transpose()?.flatten()
                    && let Some(slot) = root.at_positions_mut(way)
                {
                    *slot = new;
                }
            }
            let mut specs = self.specs.iter().filter(|spec| spec.gvk.selects(&gvk));
            specs.try_for_each(|spec| {
                spec.rewrite(root, Create::Never, pen, &mut |old, pen| {
                    old.map_or(Ok(None), |old| entry.rewrite(old, pen))
                })
            })
        })
    }

    fn near_miss(&self, entry: &Image, objects: &[Object]) -> NearMiss {
        let images: Vec<Node> =
            objects.iter().filter_map(|object| self.survey(object).ok()).flat_map(|(_, images)| images).collect();
        let names = || images.iter().map(|image| split(image.text()).0);
        let last_part = |name: &str| split(name).0.rsplit('/').next().map(str::to_owned);
        let near = names()
            .find(|name| last_part(name) == last_part(&entry.name))
            .or_else(|| nearest(&entry.name, names()).first().copied());
        let place = |name: &str| images.iter().find(|image| split(image.text()).0 == name)?.at;
        NearMiss {
            nearest: near.map(|name| (name.to_owned(), place(name))),
            failures: vec![(
                entry.name.at,
                "the name must be the whole image but for its tag, registry included".into(),
            )],
        }
    }
}

impl Transformer for Images {
    fn apply(&self, layer: &Layer, state: &mut State) -> Result<()> {
        let tallies: Vec<_> = self
            .entries
            .iter()
            .map(|entry| (layer.cause(Action::Image, entry.at), AtomicUsize::new(0), AtomicUsize::new(0)))
            .collect();
        state.objects.update_all(|object| {
            if object.kind() == "CustomResourceDefinition" {
                return Ok(());
            }
            let (ways, mut images) = self.survey(object)?;
            for (index, (entry, (cause, matched, changes))) in self.entries.iter().zip(&tallies).enumerate() {
                let matches = images.iter().any(|image| entry.matches(image.text()));
                // The first entry walks every object, since the walk itself refuses some shapes and fills in null lists.
                if matches || index == 0 {
                    let mut pen = Pen::new(cause.clone());
                    self.apply_one(entry, object, &ways, &mut pen)?;
                    if matches {
                        matched.fetch_add(1, Ordering::Relaxed);
                        changes.fetch_add(pen.changes(), Ordering::Relaxed);
                        images = if index + 1 < self.entries.len() { self.survey(object)?.1 } else { Vec::new() };
                    }
                }
            }
            Ok(())
        })?;
        for (entry, (_, matched, changes)) in self.entries.iter().zip(tallies) {
            let matched = matched.into_inner();
            state.log.effects.push(Effect {
                kind: EffectKind::Image,
                entry: entry.at,
                part: entry.name.at,
                subject: entry.name.value.clone(),
                matched,
                changes: changes.into_inner(),
                near_miss: (matched == 0).then(|| self.near_miss(entry, &state.objects)),
            });
        }
        Ok(())
    }
}
