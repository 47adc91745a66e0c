//! One ResourceSet: its templates, filled with each of its inputs.

use std::cell::RefCell;
use std::sync::{Arc, LazyLock};

use rustc_hash::FxHashMap;

use super::slug::slug;
use super::{GROUP, inputs};
use crate::objects::{Id, Manifests, Object};
use crate::render::{Output, Rows};
use crate::renderers::flux::key::{self, Key};
use crate::renderers::flux::scope::Scope;
use crate::renderers::flux::{config, finish};
use crate::template::{
    Chance, Function, GoType, GoValue, Language, MissingKey, Role, Run, Template, to_yaml, with_line_break,
};
use crate::trace::{Action, Cause, Code, FileId, OrAt, Problem, Result};
use crate::yaml::{self, Entry, Node, Pen, Segment, emit};

thread_local! {
    /// The row being filled in. A template asks for it through a function, which can hold no state of its own.
    static INPUTS: RefCell<Option<GoValue>> = const { RefCell::new(None) };
}

const FUNCTIONS: &[Function] = &[
    Function::new("inputs", "", |_, _| Ok(INPUTS.with_borrow(Clone::clone).unwrap_or_else(no_inputs))),
    Function::new("slugify", "s", |_, args| Ok(slug(args[0].str()).into())),
    Function::new("toYaml mustToYaml", "a", |run, args| Ok(with_line_break(&to_yaml(run, &args[0])?))),
];

static LANGUAGE: LazyLock<Language> =
    LazyLock::new(|| Language::new(MissingKey::Error).delimiters("<<", ">>").keeping_integers().with(FUNCTIONS));

fn no_inputs() -> GoValue {
    GoValue::map::<&str>([], GoType::NIL_MAP)
}

pub fn render(scope: &Scope, set: &Object) -> Result<Output> {
    let spec = key::spec(set);
    let mut rows = inputs::combined(scope, set)?;
    if rows.is_empty() && key::items(spec, "inputsFrom").is_empty() {
        rows.push(Node::map(Vec::new(), None));
    }
    let steps = Some(key::items(spec, "steps")).filter(|steps| !steps.is_empty()).unwrap_or(std::slice::from_ref(spec));
    let mut objects: Vec<Object> = Vec::new();
    let mut positions = FxHashMap::default();
    let mut by_object = FxHashMap::default();
    for step in steps {
        let earlier_steps = objects.len();
        let mut documents = Vec::new();
        for (document, row) in fill(scope, set, step, &rows)? {
            by_object.entry(Id::of(&document)).or_insert_with(|| row.clone());
            documents.push(document);
        }
        for root in Manifests::of(&documents)?.only_objects()? {
            let mut object = Object::new(root, key::layer(set));
            if annotation(&object, "reconcile").is_some_and(|value| value.text() == "disabled") {
                continue;
            }
            // Of two objects with one identity in a step, the first counts.
            let position = *positions.entry((object.id().gvk.group.clone(), Key::of(&object))).or_insert(objects.len());
            if position < earlier_steps {
                return Err(Problem::error(Code::DuplicateObject, format!("two steps make {}", object.id()))
                    .at(object.place())
                    .related(objects[position].place(), "the first")
                    .hint("the operator refuses that: keep it in one step"));
            } else if position == objects.len() {
                copy_data(scope, set, &mut object)?;
                objects.push(object);
            }
        }
    }
    finish::label_owner(&mut objects, set, &format!("resourceset.{GROUP}"))?;
    finish::set_common_metadata(&mut objects, set)?;
    finish::normalize(&mut objects, set)?;
    Ok(Output { rows: Some(Arc::new(Rows { by_object, ..Rows::default() })), ..objects.into() })
}

/// The documents of one step, or of a spec that has no steps, each with its row.
fn fill<'a>(scope: &Scope, set: &Object, step: &Node, rows: &'a [Node]) -> Result<Vec<(Node, &'a Node)>> {
    let mut roots = Vec::new();
    for resource in key::items(step, "resources") {
        for row in rows {
            let root = Filler::new(scope, set, row).tree(resource, &mut Vec::new()).map_err(|it| for_row(it, row))?;
            roots.push((root, row));
        }
    }
    if let Some(template) = step.get("resourcesTemplate") {
        for row in rows {
            let documents = Filler::new(scope, set, row).documents(template).map_err(|it| for_row(it, row))?;
            roots.extend(documents.into_iter().map(|root| (root, row)));
        }
    }
    INPUTS.set(None);
    Ok(roots)
}

fn for_row(problem: Problem, row: &Node) -> Problem {
    problem.related(row.at, "for this input")
}

fn annotation<'a>(object: &'a Object, name: &str) -> Option<&'a Node> {
    object.root().dig(&["metadata", "annotations", &format!("{GROUP}/{name}")])
}

struct Filler {
    run: Run<'static>,
    layer: FileId,
}

impl Filler {
    fn new(scope: &Scope, set: &Object, row: &Node) -> Self {
        let mut run = Run::new(&LANGUAGE, Chance::Stable, scope.job.cancel);
        INPUTS.set(Some(run.input(&row.as_printed(), "inputs", Role::Setting)));
        Self { run, layer: key::layer(set) }
    }

    fn documents(&mut self, text: &Node) -> Result<Vec<Node>> {
        let template = Template::in_node(&LANGUAGE, text).or_at(text.at)?;
        let filled = self.run.render(&template, &no_inputs()).or_at(text.at)?;
        let documents = self.run.trace().load(&filled, self.layer).or_at(text.at)?;
        Ok(documents.iter().map(Node::as_read_by_kubectl).collect())
    }

    /// The operator prints a resource, fills the text and reads it back. Doing so a string at a time keeps the places.
    fn tree(&mut self, node: &Node, path: &mut Vec<Segment>) -> Result<Node> {
        if node.text().contains("<<") {
            return self.string(node, path);
        }
        let mut filled = node.clone();
        if node.is_map() {
            let mut entries = Vec::new();
            for Entry { key, value } in node.entries() {
                let name = self.tree(&Node::string(key.text.clone(), key.at), &mut Vec::new())?;
                // A key's length decides where a long string is folded. A template in it is filled in already.
                path.push(Segment::Key("x".repeat(key.text.chars().count().max(1)).into()));
                entries.push(Entry { key: yaml::Key::new(name.text(), key.at), value: self.tree(value, path)? });
                path.pop();
            }
            filled.value = Node::map(entries, None).value;
        } else if node.is_list() {
            path.push(Segment::Index(0));
            filled.value =
                Node::list(node.items().iter().map(|item| self.tree(item, path)).collect::<Result<_>>()?, None).value;
            path.pop();
        }
        Ok(filled)
    }

    /// The string is printed as deep as it stands, since `nindent` counts from the margin.
    fn string(&mut self, node: &Node, path: &[Segment]) -> Result<Node> {
        let wrap = |inner: Node, segment: &Segment| match segment {
            Segment::Key(key) => Node::map_of([(key.clone(), inner)], None),
            _ => Node::list(vec![inner], None),
        };
        let printed = emit(&path.iter().rev().fold(Node::string(node.text(), None), wrap));
        let document = self.documents(&Node::string(printed, node.at))?.pop();
        let value = document.as_ref().and_then(|root| path.iter().try_fold(root, |node, segment| segment.find(node)));
        Ok(value.cloned().unwrap_or_else(|| Node::null(node.at)))
    }
}

/// `copyFrom` gives a ConfigMap or Secret the data of another in the cluster.
fn copy_data(scope: &Scope, set: &Object, object: &mut Object) -> Result<()> {
    let is_config = object.id().gvk.group.is_empty() && matches!(object.kind(), "ConfigMap" | "Secret");
    let Some(from) = annotation(object, "copyFrom").filter(|_| is_config).cloned() else { return Ok(()) };
    let Some((namespace, name)) = from.text().split_once('/') else {
        return Err(Problem::error(Code::FluxSpec, "copyFrom takes NAMESPACE/NAME").at(from.at));
    };
    let key = Key::new(object.kind(), namespace, name);
    let Some(original) = scope.find(&key).filter(|original| !config::is_encrypted(original)) else {
        let message = format!("the data of {} is unknown: only the cluster has that of {key}", object.id().label());
        scope.report(Problem::error(Code::UnknownVariable, message).at(from.at));
        return Ok(());
    };
    let mut pen = Pen::new(Cause::detailed(Action::Replacement, key::layer(set), from.at, "copyFrom"));
    object.edit(&mut pen, |root, pen| {
        for field in ["data", "stringData", "binaryData", "type"] {
            let Some(source) = original.source(yaml::FieldPath::of_keys(&[field])) else { continue };
            if field != "type" || root.get(field).is_none() {
                let copy = pen.copy_over(root.get(field), &source);
                root.graft(yaml::Key::new(field, from.at), copy);
            }
        }
        Ok(())
    })
}
