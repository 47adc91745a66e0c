//! `configMapGenerator` and `secretGenerator`.

use base64::Engine;

use super::pairs::{Pair, Sources};
use super::{Behavior, Generated, Generator};
use crate::kustomize::fields::{Fields, Text};
use crate::kustomize::layer::Layer;
use crate::objects::Object;
use crate::trace::{Action, Code, Place, Problem, Result};
use crate::yaml::{Entry, Key, Node, Scalar, Style, Tag};

#[derive(Clone, Default)]
pub struct GeneratorOptions {
    labels: Vec<(Text, Text)>,
    annotations: Vec<(Text, Text)>,
    no_hash: bool,
    /// Where it is turned on.
    immutable: Option<Option<Place>>,
}

impl GeneratorOptions {
    pub fn parse(parent: Fields, key: &str) -> Result<Self> {
        let Some(fields) = parent.child(key, &["labels", "annotations", "disableNameSuffixHash", "immutable"])? else {
            return Ok(Self::default());
        };
        Ok(Self {
            labels: fields.pairs("labels")?,
            annotations: fields.pairs("annotations")?,
            no_hash: fields.flag("disableNameSuffixHash")?,
            immutable: fields.flag("immutable")?.then(|| fields.node("immutable").and_then(|flag| flag.at)),
        })
    }

    /// A generator's own pairs win, but it cannot turn off a switch that is on for all.
    fn over(self, shared: &Self) -> Self {
        Self {
            labels: [shared.labels.clone(), self.labels].concat(),
            annotations: [shared.annotations.clone(), self.annotations].concat(),
            no_hash: self.no_hash || shared.no_hash,
            immutable: self.immutable.or(shared.immutable),
        }
    }
}

pub struct DataGenerator {
    kind: &'static str,
    at: Option<Place>,
    name: Option<Text>,
    namespace: Option<Text>,
    secret_type: Option<Text>,
    behavior: Text,
    sources: Sources,
    options: GeneratorOptions,
}

impl DataGenerator {
    pub fn fields(kind: &str) -> &'static [&'static str] {
        let all = &["type", "name", "namespace", "behavior", "literals", "files", "envs", "env", "options"];
        if kind == "Secret" { all } else { &all[1..] }
    }

    pub fn parse(kind: &'static str, fields: Fields, shared: &GeneratorOptions) -> Result<Self> {
        Ok(Self {
            kind,
            at: fields.at(),
            name: fields.text("name")?,
            namespace: fields.text("namespace")?,
            secret_type: fields.text("type")?,
            behavior: fields.text("behavior")?.unwrap_or_default(),
            sources: Sources::parse(fields)?,
            options: GeneratorOptions::parse(fields, "options")?.over(shared),
        })
    }

    /// As a plugin, it takes a missing name or namespace from its own metadata.
    pub fn named_after(mut self, metadata: Fields) -> Result<Self> {
        self.name = self.name.or(metadata.text("name")?);
        self.namespace = self.namespace.or(metadata.text("namespace")?);
        Ok(self)
    }

    fn metadata(&self, name: &Text) -> Node {
        let mut metadata = Node::map_of(
            [("name", name.node())].into_iter().chain(self.namespace.as_ref().map(|text| ("namespace", text.node()))),
            self.at,
        );
        for (key, pairs) in [("labels", &self.options.labels), ("annotations", &self.options.annotations)] {
            if let Some((first, _)) = pairs.first() {
                let mut map = Node::map(Vec::new(), first.at);
                pairs.iter().for_each(|(key, value)| {
                    map.graft(
                        Key::new(key.value.clone(), key.at),
                        Node::scalar(Scalar::added(value.value.clone()), value.at),
                    )
                });
                metadata.graft(Key::new(key, first.at), map);
            }
        }
        metadata
    }
}

impl Generator for DataGenerator {
    fn generate(&self, layer: &Layer) -> Result<Vec<Generated>> {
        let Some(name) = &self.name else {
            return Err(Problem::error(Code::GeneratorName, format!("this {} generator has no name", self.kind))
                .hint("add `name:`"));
        };
        let is_secret = self.kind == "Secret";
        let mut data = Vec::new();
        let mut binary = Vec::new();
        for Pair { key, value, at } in self.sources.load(layer)? {
            let (entries, text) = match str::from_utf8(&value) {
                _ if is_secret => (&mut data, wrapped_base64(&value)),
                Ok(text) => (&mut data, text.to_owned()),
                Err(_) => (&mut binary, wrapped_base64(&value)),
            };
            // Kustomize gives a key no type, so one that looks like a number is refused at the end.
            let key = Key::untyped(key.value, key.at);
            entries.push(Entry { key, value: data_value(&text, at) });
        }
        let word = |text| Node::string(text, self.at);
        let fields = [
            Some(("apiVersion", word("v1"))),
            Some(("kind", word(self.kind))),
            Some(("metadata", self.metadata(name))),
            is_secret.then(|| ("type", self.secret_type.as_ref().map_or(word("Opaque"), Text::node))),
            (is_secret || !data.is_empty()).then(|| ("data", Node::map(data, self.at))),
            (!binary.is_empty()).then(|| ("binaryData", Node::map(binary, self.at))),
            self.options.immutable.map(|at| ("immutable", Node::scalar(Scalar::plain("true"), at))),
        ];
        let root = layer.pen(Action::Generated, self.at).fresh(Node::map_of(fields.into_iter().flatten(), self.at));
        let mut object = Object::new(root, layer.kustomization.file);
        let lineage = object.lineage_mut();
        lineage.generated = true;
        lineage.hash = (!self.options.no_hash).then(|| layer.cause(Action::NameHash, name.at));
        Ok(vec![Generated { object, behavior: Behavior::parse(&self.behavior), behavior_at: self.behavior.at }])
    }
}

pub fn data_value(text: &str, at: Option<Place>) -> Node {
    Node::scalar(
        if text.contains('\n') { Scalar::new(text, Tag::Str, Style::Literal) } else { Scalar::added(text) },
        at,
    )
}

/// From 70 characters on, in lines of that length, each with its newline.
fn wrapped_base64(bytes: &[u8]) -> String {
    let encoded = base64::engine::general_purpose::STANDARD.encode(bytes);
    if encoded.len() < 70 {
        return encoded;
    }
    encoded.as_bytes().chunks(70).flat_map(|line| line.iter().map(|byte| char::from(*byte)).chain(['\n'])).collect()
}
