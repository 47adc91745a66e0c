//! Filling a row's parameters into strings: as `{{name}}`, or as Go templates.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::functions;
use crate::render::Job;
use crate::renderers::argo::member::Member;
use crate::template::{Chance, GoType, GoValue, Language, MissingKey, Role, Run, Template, TracedText, stack};
use crate::trace::{Action, Cancel, Cause, FileId, OrAt, Place, Result};
use crate::yaml::fields::{invalid, is_true, list};
use crate::yaml::{Dialect, Entry, FieldPath, Key, Node, Pen, Scalar, Source, Value, load_embedded};

/// What histories call a row.
pub const ROW: &str = "generator";

/// A string, and where it stands.
type Written = (SmolStr, Option<Place>);

/// How one set's strings are filled.
pub struct Filler<'a> {
    /// `None` for the `{{name}}` form.
    language: Option<&'static Language>,
    layer: FileId,
    cancel: &'a Cancel,
    /// Every row fills the same strings.
    parsed: RefCell<FxHashMap<Written, Arc<Template>>>,
}

pub struct RowFiller<'a> {
    filler: &'a Filler<'a>,
    row: &'a Node,
    go: Option<(Run<'static>, GoValue)>,
}

impl<'a> Filler<'a> {
    pub fn new(job: &Job<'a>, set: &Member) -> Result<Self> {
        let mut missing_key = MissingKey::Invalid;
        for option in list(set.spec(), "goTemplateOptions")? {
            missing_key = match option.text() {
                "missingkey=default" | "missingkey=invalid" => MissingKey::Invalid,
                "missingkey=zero" => MissingKey::Zero,
                "missingkey=error" => MissingKey::Error,
                other => {
                    return Err(invalid(option, format!("{other} is not an option of Go templates"))
                        .hint("write missingkey=error, missingkey=zero or missingkey=invalid"));
                }
            };
        }
        let language = is_true(set.spec(), "goTemplate").then(|| functions::language(missing_key));
        Ok(Self { language, layer: set.layer(), cancel: job.cancel, parsed: RefCell::default() })
    }

    pub fn is_go(&self) -> bool {
        self.language.is_some()
    }

    pub fn with(&'a self, row: &'a Node) -> RowFiller<'a> {
        self.in_language(self.language, row)
    }

    /// Like [`Self::with`], but a parameter that the row lacks is an error, whatever the set's options.
    pub fn strictly_with(&'a self, row: &'a Node) -> RowFiller<'a> {
        self.in_language(self.language.map(|_| functions::language(MissingKey::Error)), row)
    }

    fn in_language(&'a self, language: Option<&'static Language>, row: &'a Node) -> RowFiller<'a> {
        let go = language.map(|language| {
            let mut run = Run::new(language, Chance::Stable, self.cancel);
            let dot = run.input(row, ROW, Role::Setting);
            // These are maps of strings in Go, so `index` gives "" for a key that they lack.
            let metadata = dot.get("metadata");
            for (holder, key) in
                [(metadata.as_ref(), "labels"), (metadata.as_ref(), "annotations"), (Some(&dot), "values")]
            {
                let Some(holder) = holder.and_then(GoValue::as_map) else { continue };
                let is_strings =
                    |map: &GoValue| map.as_map().is_some() && map.entries().iter().all(|(_, it)| it.as_str().is_some());
                if let Some(map) = holder.get(key).filter(is_strings) {
                    holder.put(key, map.retyped(GoType::STRING_MAP));
                }
            }
            (run, dot)
        });
        RowFiller { filler: self, row, go }
    }
}

impl RowFiller<'_> {
    /// A tree with every string and key filled.
    pub fn tree(&mut self, node: &Node) -> Result<Node> {
        if !has_action(node) || self.row.is_empty() {
            return Ok(node.clone());
        }
        let value = if node.is_map() {
            let mut entries = Vec::new();
            for Entry { key, value } in node.entries() {
                let text = self.tree(&Node::string(key.text.clone(), key.at))?;
                entries.push(Entry { key: Key::new(text.text(), key.at), value: self.tree(value)? });
            }
            Node::map(entries, None).value
        } else if node.is_list() {
            Node::list(node.items().iter().map(|item| self.tree(item)).collect::<Result<_>>()?, None).value
        } else {
            // What is filled in stays a string, even if it reads `off`.
            return Ok(self.string(node)?.with_printed_values());
        };
        Ok(Node { value, ..node.clone() })
    }

    /// The YAML documents that a string holds once it is filled.
    pub fn documents(&mut self, node: &Node) -> Result<Vec<Node>> {
        match (self.execute(node)?, &self.go) {
            (Some(text), Some((run, _))) => run.trace().load(&text, self.filler.layer),
            _ => load_embedded(&self.substitute(node), Dialect::Standard),
        }
    }

    fn string(&mut self, node: &Node) -> Result<Node> {
        let (Some(text), Some((run, _))) = (self.execute(node)?, &self.go) else { return Ok(self.substitute(node)) };
        let made = run.trace().string(&text, self.filler.layer);
        let pen = Pen::new(Cause::new(Action::Template, self.filler.layer, node.at));
        let filled = stack(&made, node.write.is_some().then(|| node.clone()), &pen);
        Ok(in_shape_of(node, filled))
    }

    fn execute(&mut self, node: &Node) -> Result<Option<TracedText>> {
        let (Some((run, dot)), Some(language)) = (&mut self.go, self.filler.language) else { return Ok(None) };
        let key = (node.text().into(), node.at);
        let known = self.filler.parsed.borrow().get(&key).cloned();
        let template = known.map_or_else(|| Template::in_node(language, node).or_at(node.at), Ok)?;
        self.filler.parsed.borrow_mut().insert(key, template.clone());
        let text =
            run.render(&template, dot).map_err(|problem| problem.at(node.at).related(self.row.at, "for this row"))?;
        Ok(Some(text))
    }

    /// A name that is no parameter stays as it is written.
    fn substitute(&self, node: &Node) -> Node {
        let template = node.text();
        let mut text = String::new();
        let mut sources = Vec::new();
        let mut names = Vec::new();
        let mut done = 0;
        for (range, name) in tags(template) {
            let Some(value) = self.row.get(name).filter(|value| value.as_str().is_some()) else { continue };
            text += &template[done..range.start];
            text += value.text();
            done = range.end;
            names.push(format!("{{{{{name}}}}}"));
            sources.push(Source { object: ROW.into(), field: FieldPath::of_keys(&[name]), node: value.clone() });
        }
        text += &template[done..];
        let at = match &sources[..] {
            [] => return node.clone(),
            // A string that is one parameter and no more is changed where that parameter is.
            [only] if only.node.text() == text => only.node.at.or(node.at),
            _ => node.at,
        };
        let pen = Pen::new(Cause::detailed(Action::Substitution, self.filler.layer, node.at, names.join(" ")));
        in_shape_of(node, pen.record(Some(node.clone()), Node::string(text, at), &sources))
    }
}

/// A block that kept its lines stays a block, so that the YAML inside it has lines of its own.
fn in_shape_of(template: &Node, filled: Node) -> Node {
    match template.as_scalar() {
        Some(block) if block.indent > 0 && block.text.lines().count() == filled.text().lines().count() => {
            let value = Value::Scalar(Scalar { text: filled.text().into(), ..block.clone() });
            Node { value, at: template.at, ..filled }
        }
        _ => filled,
    }
}

pub fn has_action(node: &Node) -> bool {
    node.text().contains("{{")
        || node.entries().iter().any(|entry| entry.key.text.contains("{{"))
        || node.children().any(has_action)
}

/// Each `{{ name }}` in a text, with its range.
pub fn tags(text: &str) -> impl Iterator<Item = (Range<usize>, &str)> {
    let mut done = 0;
    std::iter::from_fn(move || {
        let start = done + text[done..].find("{{")?;
        done = start + 2 + text[start + 2..].find("}}")? + 2;
        Some((start..done, text[start + 2..done - 2].trim()))
    })
}
