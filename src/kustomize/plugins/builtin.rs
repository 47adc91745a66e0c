//! The built-in plugins, configured by an object with `apiVersion: builtin`.

use crate::kustomize::FieldSpec;
use crate::kustomize::fields::{Fields, Rigour};
use crate::kustomize::generate::{Chart, DataGenerator, Generator, GeneratorOptions, IamPolicy};
use crate::kustomize::layer::Layer;
use crate::kustomize::specs::SpecList;
use crate::kustomize::transform::affix::{Affix, End};
use crate::kustomize::transform::images::Images;
use crate::kustomize::transform::labels::Pairs;
use crate::kustomize::transform::namespace::Namespace;
use crate::kustomize::transform::patch::Patch;
use crate::kustomize::transform::replacement::Replacements;
use crate::kustomize::transform::replicas::Replicas;
use crate::kustomize::transform::value_add::ValueAdd;
use crate::kustomize::transform::{Hashes, Transformer};
use crate::objects::Object;
use crate::trace::{Action, Code, Problem, Result, nearest};
use crate::yaml::{Node, check_printable};

const GENERATORS: &[&str] =
    &["ConfigMapGenerator", "SecretGenerator", "HelmChartInflationGenerator", "IAMPolicyGenerator"];
#[rustfmt::skip]
const TRANSFORMERS: &[&str] = &[
    "AnnotationsTransformer", "HashTransformer", "ImageTagTransformer", "LabelTransformer", "NamespaceTransformer",
    "PatchJson6902Transformer", "PatchStrategicMergeTransformer", "PatchTransformer", "PrefixSuffixTransformer",
    "PrefixTransformer", "ReplacementTransformer", "ReplicaCountTransformer", "SuffixTransformer", "ValueAddTransformer",
];

/// A plugin gets its settings as printed, so a bare `on` is already a string.
fn settings(config: &Object) -> Result<Node> {
    check_printable(config.root())?;
    Ok(config.root().through_json())
}

/// The map under `key`, or an empty one.
fn section<'a>(fields: Fields<'a>, key: &str, empty: &'a Node) -> Result<Fields<'a>> {
    Ok(fields.child(key, &[])?.unwrap_or(Fields { node: empty, ..fields }))
}

pub fn generator(_layer: &Layer, config: &Object) -> Result<Box<dyn Generator>> {
    let root = settings(config)?;
    let empty = Node::null(config.place());
    let fields = Fields { node: &root, rigour: Rigour::Lax };
    let data = |kind| {
        DataGenerator::parse(kind, fields, &GeneratorOptions::default())?
            .named_after(section(fields, "metadata", &empty)?)
    };
    Ok(match config.kind() {
        "ConfigMapGenerator" => Box::new(data("ConfigMap")?),
        "SecretGenerator" => Box::new(data("Secret")?),
        "HelmChartInflationGenerator" => Box::new(Chart::parse(fields)?),
        "IAMPolicyGenerator" => Box::new(IamPolicy::parse(fields)?),
        _ => return Err(unknown(config, "generator", GENERATORS)),
    })
}

pub fn transformer(layer: &Layer, config: &Object) -> Result<Box<dyn Transformer>> {
    let root = settings(config)?;
    let empty = Node::null(config.place());
    let fields = Fields { node: &root, rigour: Rigour::Lax };
    let specs = || FieldSpec::list(fields, "fieldSpecs").map(SpecList::from);
    let affix = |end, key| {
        if fields.node("fieldSpecs").is_none() {
            return Err(Problem::error(Code::PluginSettings, format!("a {} needs fieldSpecs", config.kind()))
                .hint("add `fieldSpecs: [{path: metadata/name}]`"));
        }
        Ok(Affix { end, text: fields.text(key)?.unwrap_or_default(), specs: specs()? })
    };
    Ok(match config.kind() {
        "AnnotationsTransformer" => Box::new(Pairs::new(Action::Annotation, fields, "annotations", specs()?)?),
        "LabelTransformer" => Box::new(Pairs::new(Action::Label, fields, "labels", specs()?)?),
        "ImageTagTransformer" => Box::new(Images::parse(&[section(fields, "imageTag", &empty)?], specs()?)?),
        "NamespaceTransformer" => {
            let name = section(fields, "metadata", &empty)?.text("namespace")?.unwrap_or_default();
            Box::new(Namespace::new(name, specs()?).with_options(fields)?)
        }
        "PatchTransformer" => Box::new(Patch::either(layer, fields)?),
        "PatchJson6902Transformer" => Box::new(Patch::json(layer, fields, "jsonOp")?),
        "PatchStrategicMergeTransformer" => {
            let inline = fields.text("patches")?.and(fields.node("patches"));
            let entries: Vec<Node> = fields.list("paths")?.iter().chain(inline).cloned().collect();
            if entries.is_empty() {
                return Err(
                    Problem::error(Code::PatchSource, "this patch is empty").hint("give it `paths` or `patches`")
                );
            }
            Box::new(Patch::merge_list(layer, fields, &entries)?)
        }
        "PrefixTransformer" => Box::new(affix(End::Front, "prefix")?),
        "SuffixTransformer" => Box::new(affix(End::Back, "suffix")?),
        "PrefixSuffixTransformer" => Box::new(vec![affix(End::Front, "prefix")?, affix(End::Back, "suffix")?]),
        "ReplacementTransformer" => Box::new(Replacements::parse(layer, fields)?),
        "ReplicaCountTransformer" => Box::new(Replicas::parse(section(fields, "replica", &empty)?, specs()?)?),
        "HashTransformer" => Box::new(Hashes),
        "ValueAddTransformer" => Box::new(ValueAdd::parse(layer, fields)?),
        _ => return Err(unknown(config, "transformer", TRANSFORMERS)),
    })
}

fn unknown(config: &Object, role: &str, kinds: &[&str]) -> Problem {
    let (kind, at) = (config.kind(), config.root().get("kind").and_then(|kind| kind.at));
    let hint = match nearest(kind, kinds.iter().copied()).first() {
        _ if kind == "SortOrderTransformer" => "use the kustomization's sortOptions".into(),
        _ if GENERATORS.contains(&kind) => "list it under generators".into(),
        _ if TRANSFORMERS.contains(&kind) => "list it under transformers".into(),
        Some(near) => format!("did you mean {near}?"),
        None => format!("the built-in ones are {}", kinds.join(", ")),
    };
    Problem::error(Code::UnknownPlugin, format!("{kind} is not a built-in {role}")).at(at).hint(hint)
}
