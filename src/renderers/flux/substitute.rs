//! `postBuild`: Flux prints each object, expands the text and reads it back. So do we, one string at a time.

use super::envsubst::{self, Outcome};
use super::key::{self, KUSTOMIZE_GROUP};
use super::scope::Scope;
use super::variables::Variables;
use crate::objects::Object;
use crate::render::Output;
use crate::trace::{Action, Cause, Code, FileId, Place, Problem, Result};
use crate::vars::{LEFT_AS_WRITTEN, Use, place_at, refuse_unknown};
use crate::yaml::{Dialect, FieldPath, Key, Node, Pen, Scalar, Source, Style, Tag, emit, load_embedded};

pub fn run(scope: &Scope, kustomization: &Object, variables: Variables, output: &mut Output) -> Result<()> {
    if !variables.matter() {
        return Ok(());
    }
    let entry = key::place(key::spec(kustomization), "postBuild");
    let mut substitution = Substitution { variables, layer: key::layer(kustomization), entry };
    let switch = format!("{KUSTOMIZE_GROUP}/substitute");
    for object in &mut output.objects {
        scope.job.cancel.check()?;
        let is_off = |field: &&str| object.root().text_at(&["metadata", field, &switch]) == "disabled";
        if !["labels", "annotations"].iter().any(is_off) {
            substitution.object(object).map_err(|problem| problem.through(entry))?;
        }
    }
    output.variables = substitution.variables.report(scope);
    Ok(())
}

/// Refuses a part of a Flux object that its parent could not fill in.
pub fn require_known(node: &Node) -> Result<()> {
    refuse_unknown(node, "this")
}

/// Where a string stands in the printed object, which decides how the expanded text is read.
#[derive(Clone, Copy, PartialEq)]
enum Position {
    Key,
    Value,
    Item,
}

struct Substitution {
    variables: Variables,
    layer: FileId,
    entry: Option<Place>,
}

/// A string after expansion, ready to be written.
struct Expansion {
    value: Node,
    pen: Pen,
    sources: Vec<Source>,
    mentions: Vec<(String, Outcome, Option<Place>)>,
}

impl Substitution {
    fn object(&mut self, object: &mut Object) -> Result<()> {
        let mut sites = Vec::new();
        find_dollars(object.root(), &mut Vec::new(), &mut sites);
        let mut mentions = Vec::new();
        for (positions, position) in sites {
            let Some((last, above)) = positions.split_last() else { continue };
            let Some(parent) = above.iter().try_fold(object.root(), |node, index| node.children().nth(*index)) else {
                continue;
            };
            let written = match position {
                Position::Key => parent.entries().get(*last).map(|it| Node::string(it.key.text.clone(), it.key.at)),
                _ => parent.children().nth(*last).cloned(),
            };
            let Some(Expansion { value, mut pen, sources, mentions: found }) =
                written.map(|written| self.expand(&written, position)).transpose()?.flatten()
            else {
                continue;
            };
            mentions.extend(found.into_iter().map(|mention| (positions.clone(), mention)));
            object.edit(&mut pen, |root, pen| {
                let parent = above.iter().try_fold(root, |node, index| node.child_mut(*index));
                match (position, parent) {
                    (Position::Key, Some(parent)) => rename(parent, *last, &value, pen, &sources),
                    (_, Some(parent)) => {
                        parent.child_mut(*last).into_iter().for_each(|slot| pen.set_from(slot, value.clone(), &sources))
                    }
                    (_, None) => {}
                }
                Ok(())
            })?;
        }
        // Only now are the object's own name and those of its list items final.
        for (positions, (name, outcome, at)) in mentions {
            let field = FieldPath::of_positions(object.root(), &positions);
            self.variables.record(&name, Use::new(object.id().clone(), field, at), outcome);
        }
        Ok(())
    }

    /// `None` if the string holds nothing that Flux would expand.
    fn expand(&mut self, written: &Node, position: Position) -> Result<Option<Expansion>> {
        let filler = || Node::string("x", None);
        let printed = emit(&match position {
            Position::Key => Node::map_of([(written.text(), filler())], None),
            Position::Value => Node::map_of([("x", written.clone())], None),
            Position::Item => Node::list(vec![written.clone()], None),
        });
        let expanded = match envsubst::expand(&printed, &|name| self.variables.lookup(name)) {
            Ok(expanded) if expanded.mentions.is_empty() && !(self.variables.active && expanded.text != printed) => {
                return Ok(None);
            }
            Ok(expanded) => expanded,
            Err(_) if !self.variables.active => return Ok(None),
            Err(reason) => {
                return Err(Problem::error(Code::FluxSubstitution, format!("Flux cannot expand this: {reason}"))
                    .at(place_of_refusal(written, &self.variables))
                    .hint(format!(
                        "write $${{ to keep a ${{, or label the object {KUSTOMIZE_GROUP}/substitute: disabled"
                    )));
            }
        };
        expanded.defaults.iter().for_each(|(name, value)| self.variables.note_default(name, value));
        let names_with = |wanted: &[Outcome]| {
            let names = expanded.mentions.iter().filter(|(_, outcome)| wanted.contains(outcome)).map(|(name, _)| *name);
            names.collect::<indexmap::IndexSet<_>>()
        };
        let filled = names_with(&[Outcome::Filled]);
        let lacking = names_with(&[Outcome::Unset, Outcome::Unknown]);
        let definitions: Vec<_> = filled.iter().filter_map(|name| self.variables.winner(name)).collect();
        // The line to edit is the variable's own, where there is just one.
        let is_block =
            written.as_scalar().is_some_and(|scalar| scalar.style == Style::Literal) || written.text().contains('\n');
        let at = match definitions[..] {
            [only] if !is_block && lacking.is_empty() && only.given_by.is_none() => only.at,
            _ => written.at,
        };
        let text = if self.variables.active { &expanded.text } else { &printed };
        let value = read_back(text, position, written, at).ok_or_else(|| {
            let names = filled.iter().copied().collect::<Vec<_>>().join(", ");
            let problem =
                Problem::error(Code::FluxSubstitution, format!("with {names} filled in, this is no longer valid YAML"));
            definitions.iter().fold(problem.at(written.at), |problem, it| problem.related(it.at, "defined here")).hint(
                "Flux substitutes into text from which your quotes are gone: put quotes inside the variable's value",
            )
        })?;

        let spelled = |names: &indexmap::IndexSet<&str>| {
            names.iter().map(|name| format!("${{{name}}}")).collect::<Vec<_>>().join(", ")
        };
        let defaulted = names_with(&[Outcome::Defaulted]);
        let givers = definitions.iter().find_map(|definition| definition.given_by);
        let detail = match () {
            () if !lacking.is_empty() => spelled(&lacking) + LEFT_AS_WRITTEN,
            () if !filled.is_empty() => {
                spelled(&filled) + &givers.map(|giver| format!(" from {giver}")).unwrap_or_default()
            }
            () if !defaulted.is_empty() => format!("the default of {}", spelled(&defaulted)),
            () => "$$ becomes $".into(),
        };
        let mentions =
            expanded.mentions.iter().map(|(name, outcome)| (name.to_string(), *outcome, place_of(name, written)));
        Ok(Some(Expansion {
            value,
            pen: Pen::new(Cause::detailed(Action::Substitution, self.layer, self.entry, detail)),
            sources: definitions.iter().filter_map(|definition| definition.source.clone()).collect(),
            mentions: mentions.collect(),
        }))
    }
}

/// The keys and strings that hold a `${` or `$$`. A key comes after all below it.
fn find_dollars(node: &Node, positions: &mut Vec<usize>, sites: &mut Vec<(Vec<usize>, Position)>) {
    let expands = |text: &str| text.contains('$') && (text.contains("${") || text.contains("$$"));
    for (index, child) in node.children().enumerate() {
        positions.push(index);
        find_dollars(child, positions, sites);
        if expands(child.text()) {
            sites.push((positions.clone(), if node.is_list() { Position::Item } else { Position::Value }));
        }
        if node.entries().get(index).is_some_and(|entry| expands(&entry.key.text)) {
            sites.push((positions.clone(), Position::Key));
        }
        positions.pop();
    }
}

/// Reads expanded text as Flux does, by YAML 1.1, where `on` is a boolean.
fn read_back(text: &str, position: Position, written: &Node, at: Option<Place>) -> Option<Node> {
    let document = load_embedded(&Node::string(text, at), Dialect::Standard).ok()?.pop()?;
    let value = match position {
        Position::Key => return Some(Node::string(document.entries().first()?.key.text.clone(), written.at)),
        _ => document.children().next()?,
    };
    let retyped = value.map_scalars(&mut |node| {
        let scalar = Scalar::from_typed(&node.as_scalar()?.typed_as_setting());
        // A block keeps its lines, so that places inside a patch stay true.
        let block = written.as_scalar().filter(|old| old.style == Style::Literal && scalar.tag == Tag::Str);
        Some(Node::scalar(block.map_or(scalar.clone(), |old| Scalar { text: scalar.text, ..old.clone() }), at))
    });
    Some(Node { at, ..retyped.unwrap_or_else(|| value.clone()) })
}

fn rename(map: &mut Node, index: usize, name: &Node, pen: &mut Pen, sources: &[Source]) {
    let mut entries = map.entries().to_vec();
    let Some(entry) = entries.get_mut(index) else { return };
    entry.key = Key::new(name.text(), entry.key.at);
    if entry.value.is_leaf() && entry.value.last_step().action() != Action::Substitution {
        let same = entry.value.clone();
        pen.set_from(&mut entry.value, same, sources);
    }
    pen.note_change();
    map.value = Node::map(entries, map.at).value;
}

/// The first mention of `name` that is not escaped.
fn place_of(name: &str, written: &Node) -> Option<Place> {
    let text = written.text();
    let mentions_it = |offset: &usize| {
        let rest = text[offset + 2..].trim_start_matches('#').strip_prefix(name);
        let dollars = text[..*offset].bytes().rev().take_while(|byte| *byte == b'$').count();
        rest.is_some_and(|rest| !rest.starts_with(|c: char| c.is_alphanumeric() || c == '_')) && dollars % 2 == 0
    };
    place_at(written, text.match_indices("${").map(|(offset, _)| offset).find(mentions_it))
}

/// The last `${` before which the text is sound.
fn place_of_refusal(written: &Node, variables: &Variables) -> Option<Place> {
    let text = written.text();
    let starts: Vec<_> = text.match_indices("${").map(|(offset, _)| offset).collect();
    let sound =
        starts.partition_point(|offset| envsubst::expand(&text[..*offset], &|name| variables.lookup(name)).is_ok());
    place_at(written, starts[..sound].last().copied())
}
